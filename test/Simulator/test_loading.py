"""Malformed PTX, and the limits of a launch."""

import random

import numpy as np
import pytest
from ptx_snippets import FIRST_LINE, make_ptx, per_thread, run

import croq


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("frobnicate.b32 %r0;", "unknown instruction 'frobnicate.b32'"),
        ("add.quickly.s32 %r0, 1, 2;", "unknown instruction 'add.quickly.s32'"),
        ("mma.sync.aligned.m16n8k7.row.col.f32.f16.f16.f32;", "unknown instruction 'mma.sync"),
        ("add.s32 %r0, 1;", "'add.s32' has too few operands"),
        ("add.s32 %r0, 1, 2, 3;", "'add.s32' has too many operands"),
        ("add.s64 %r0, 1, 2;", "'add.s64' needs a register of 64 bits, not '%r0'"),
        ("@%r0 trap;", "'trap' needs a predicate, not '%r0'"),
        ("mov.b32 %r32, 0;", "'%r32' is not a known register or variable"),
        ("ld.v2.b32 {%r0}, [%d0];", "'ld.v2.b32' needs a vector of 2 operands"),
        ("ld.global.b32 %r0, [smem];", "'ld.global.b32' cannot reach 'smem' in shared memory"),
        ("{ inner: } bra inner;", "'inner' is not a known label"),
        ("mov.b32 %r0, 0x1ffffffffffffffff;", "expected a number"),
        ("mov.b32 %r0 1;", "expected ';', found '1'"),
        ("/* never closed", "unterminated comment"),
        ("{" * 10_000, "nesting is deeper than 256"),
        ("call missing;", "the function 'missing' is not defined"),
        (".shared .b8 big[49153];", "the kernel's shared variables take 49153 bytes"),
    ],
    ids=lambda text: text[:30],
)
def test_malformed(simulator, code, message):
    with pytest.raises(croq.Error, match=f"PTX line {FIRST_LINE}: {message}"):
        run(simulator, code)


@pytest.mark.parametrize(
    ("code", "options", "message"),
    [
        ("elect.sync _|%p0, -1;", {"arch": "sm_80"}, "needs .target sm_90"),
        ("wgmma.fence.sync.aligned;", {"arch": "sm_90"}, "needs .target sm_90a"),
        ("call f;", {"module": ".func f() { call f; }"}, "recursive call of 'f'"),
        ("", {"attributes": ".reqnctapercluster 2", "grid": 3}, "not a multiple of the cluster"),
        ("", {"attributes": ".reqnctapercluster 3, 3"}, "3x3x1 is not from 1 to 8 blocks"),
        ("", {"attributes": ".reqnctapercluster 0"}, "0x1x1 is not from 1 to 8 blocks"),
        ("", {"attributes": ".reqnctapercluster 1", "arch": "sm_80"}, "needs .target sm_90"),
        ("", {"attributes": ".explicitcluster"}, "needs .reqnctapercluster"),
        ("", {"attributes": ".reqntid 64", "threads": 32}, "differs from .reqntid 64x1x1"),
        ("", {"attributes": ".maxntid 8, 4", "threads": 33}, "33 threads exceeds .maxntid 8x4x1"),
        (".shared .b8 own[1];", {"shared": 227 * 1024}, "exceed the 232448 of sm_90"),
        ("", {"arch": "sm_80", "shared": 163 * 1024 + 1}, "exceed the 166912 of sm_80"),
        ("", {"arch": "sm_86", "shared": 99 * 1024 + 1}, "exceed the 101376 of sm_86"),
        ("trap;", {}, "the kernel trapped"),
    ],
)
def test_refused(simulator, code, options, message):
    with pytest.raises(croq.Error, match=message):
        run(simulator, code, **options)


def test_scopes_have_their_own_names(context):
    scope = "{ .reg .b32 %r1; mov.b32 %r1, 5; bra over; trap; over: add.s32 %r0, %r0, %r1; }\r\n"
    code = f"mov.b32 %r0, 0; mov.b32 %r1, 100; {scope} {scope} add.s32 %r0, %r0, %r1;"
    assert per_thread(context, code, threads=1)[0] == 110


def test_damaged_ptx_runs_or_is_an_error(simulator):
    code = """.local .align 8 .b8 own [ 16 ] ; st.local.v2.b32 [ own + 8 ] , { %t , %i } ;
        { .param .b32 x ; st.param.b32 [ x ] , 1 ; call f , ( x ) ; }
        setp.lt.u32 %p0 | %p1 , %t , 5 ; @ ! %p0 bra end ; mov.b64 %d0 , { %t , %i } ;
        cvt.rn.f16x2.f32 %r0 , 1.5 , 0f3f800000 ; atom.global.cas.b32 %r0 , [ %a0 + 4 ] , 0 , 1 ;
        end : cp.async.ca.shared.global [ %s ] , [ %a0 ] , 4 , %p0 ;
        bar.red.popc.u32 %r0 , 0 , %p0 ;"""
    module = ".const .b32 c [ 2 ] = { 1 , 2 } ; .func f ( .param .b32 y ) { ret ; }"
    data = simulator.upload(np.zeros(4, np.int32))
    ptx = make_ptx(code, [data], module=module)
    croq.PtxKernel(ptx).launch(simulator, 1, 32, data, shared_bytes=16)

    start = ptx.index(".local")
    words, rng, errors = ptx[start:].split(), random.Random(0), 0
    for _ in range(1000):
        damaged = words.copy()
        damaged[rng.randrange(len(words))] = rng.choice(["", "_", "-1", *words])
        try:
            kernel = croq.PtxKernel(ptx[:start] + " ".join(damaged))
            kernel.launch(simulator, 1, 32, data, shared_bytes=16)
        except croq.Error:
            errors += 1
    assert 500 < errors < 1000
