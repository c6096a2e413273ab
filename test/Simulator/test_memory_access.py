"""State spaces, atomics and invalid accesses."""

import ml_dtypes
import numpy as np
import pytest
from ptx_snippets import FIRST_LINE, per_thread, run

import croq


def test_fresh_memory_is_poisoned(unsanitized):
    fresh = unsanitized.allocate(10_000).view_like(np.zeros(2500, np.int32))
    code = """.local .b32 own; ld.local.b32 %r0, [own];
        ld.shared.b32 %r1, [%s]; ld.global.b32 %r2, [%a0+9996];
        st.local.b32 [own], 0; st.shared.b32 [%s], 0; lop3.b32 %r0, %r0, %r1, %r2, 0x80;"""
    np.testing.assert_array_equal(per_thread(unsanitized, code, fresh, grid=9, threads=1), -1)


def test_memory_is_committed_lazily(simulator):
    size = 64 << 30
    memory = simulator.allocate(size)
    run(
        simulator,
        f"add.s64 %d0, %a0, {size - 4}; st.global.b32 [%d0], 7;",
        np.uint64(memory.address),
    )
    assert memory.read(size - 8, 8).view(np.int32).tolist() == [-1, 7]


def test_generic_addresses(context):
    module = ".const .s16 table[3] = {5, -6}; .global .u64 pointer = generic(table)+2;"
    code = """.local .b32 own;
        cvta.local.u64 %d1, own; st.b32 [%d1], 100; ld.local.b32 %r1, [own];
        cvta.shared.u64 %d2, smem; st.b32 [%d2+4], 20; ld.shared.b32 %r2, [%s+4];
        ld.global.u64 %d3, [pointer]; ld.s16 %r3, [%d3];
        add.s32 %r0, %r1, %r2; add.s32 %r0, %r0, %r3;
        isspacep.shared %p0, %d2; isspacep.global %p1, %d2; @%p1 trap; @!%p0 trap;"""
    assert per_thread(context, code, threads=1, module=module)[0] == 114


@pytest.mark.parametrize(
    ("code", "dtype", "expected"),
    [
        ("atom.global.add.u64 %d1, [%a0], 0x100000000;", np.uint64, [2 + (200 << 32)]),
        ("sub.s32 %r0, %i, 50; red.global.min.s32 [%a0], %r0;", np.int32, [-50]),
        ("sub.s32 %r0, %i, 50; red.global.max.u32 [%a0], %r0;", np.int32, [-1]),
        ("atom.global.inc.u32 %r0, [%a0], 9;", np.uint32, [2]),
        ("atom.global.dec.u32 %r0, [%a0], 6;", np.uint32, [5]),
        ("red.global.add.f64 [%a0], 0.5;", np.float64, [102]),
        (
            "mov.b32 %r0, 0x3f000000; red.global.v2.f32.add [%a0], {%r0, %r0};",
            np.float32,
            [102, 102],
        ),
        ("mov.b32 %r0, 0x3c004000; red.global.add.noftz.f16x2 [%a0], %r0;", np.float16, [402, 202]),
        ("mov.b16 %h0, 0x4000; atom.add.noftz.bf16 %h1, [%a0], %h0;", ml_dtypes.bfloat16, [402]),
    ],
)
def test_atomic(context, code, dtype, expected):
    cell = np.full(len(expected), 2, dtype)
    run(context, code, cell, grid=5, threads=40)
    assert cell.tolist() == expected


@pytest.mark.parametrize("trans", ["", ".trans"])
def test_matrix_store_and_load(context, trans):
    code = f"""mad.lo.u32 %r1, %t, 0x20002, 0x10000; mad.lo.u32 %r2, %t, 16, %s;
        stmatrix.sync.aligned.m8n8.x1{trans}.shared.b16 [%r2], {{%r1}}; bar.warp.sync -1;
        ldmatrix.sync.aligned.m8n8.x1.shared.b16 {{%r1}}, [%r2];
        movmatrix.sync.aligned.m8n8.trans.b16 %r0, %r1;"""
    matrix = np.arange(64).reshape(8, 8)
    actual = per_thread(context, code).view(np.uint16).reshape(8, 8)
    np.testing.assert_array_equal(actual, matrix if trans else matrix.T)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (
            "ld.global.b32 %r0, [%a0+8];",
            "invalid read of 4 bytes at offset 8 of a global allocation of 10 bytes",
        ),
        ("st.b8 [%a0+-1], 0;", "invalid write of 1 bytes at offset"),
        ("mov.b64 %d0, 0; atom.add.u32 %r0, [%d0], 1;", "address 0x0, which is in no global"),
        ("ld.global.v2.b16 {%h0, %h1}, [%a0+2];", "misaligned read .* aligned to 4 bytes"),
        ("st.shared.b32 [%s+1024], 0;", "offset 1024 of the 1024 bytes of shared memory"),
        ("st.shared.b32 [%s+-4], 0;", "offset -4 of the 1024 bytes of shared memory"),
        (".local .b32 own; ld.local.b32 %r0, [own+4];", "offset 4 of the 4 bytes of local"),
        ("ld.param.b32 %r0, [p0+8];", "offset 8 of the 8 bytes of read-only param"),
        ("cvta.param.u64 %d0, p0; st.b32 [%d0], 0;", "invalid write .* read-only param"),
        ("cvta.shared.u64 %d0, smem; ld.global.b32 %r0, [%d0];", "in no global allocation"),
        ("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r0}, [%s];", "needs all 32 lanes"),
    ],
)
def test_invalid_access(simulator, code, message):
    with pytest.raises(croq.Error, match=message):
        run(simulator, code, np.zeros(10, np.uint8))


def test_freed_memory_is_invalid(simulator):
    address = np.uint64(simulator.allocate(64).address)
    with pytest.raises(croq.Error, match="invalid read"):
        run(simulator, "ld.global.b32 %r0, [%a0];", address)


def test_the_first_block_to_fail_is_reported(unsanitized):
    # Block 3 takes far longer to fail than the blocks after it.
    code = """mov.b32 %r1, %ctaid.x; setp.eq.u32 %p0, %r1, 3; selp.b32 %r1, 100000, 1, %p0;
        delay: sub.s32 %r1, %r1, 1; setp.ne.u32 %p0, %r1, 0; @%p0 bra delay;
        mad.wide.u32 %d0, %i, 4, %a0; st.global.b32 [%d0], 0;"""
    with pytest.raises(croq.Error) as error:
        run(unsanitized, code, np.zeros(101, np.int32), grid=50, threads=32)
    assert str(error.value) == (
        "error: kernel 'snippet', block (3, 0, 0), thread (5, 0, 0), 'st.global.b32' at PTX line "
        f"{FIRST_LINE + 2}: invalid write of 4 bytes at offset 404 of a global allocation of "
        "404 bytes"
    )
