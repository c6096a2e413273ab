"""Each program is clean, and is reported without any one of its parts in <angle brackets>."""

import re

import numpy as np
import pytest
from ptx_snippets import FIRST_LINE, run

import croq

# %p1 picks thread 0, %p2 thread 33 and %p3 thread 1. %r1 is the thread's word of shared memory.
PROLOGUE = """.shared .align 8 .b64 full, empty; setp.eq.u32 %p1, %t, 0; setp.eq.u32 %p2, %t, 33;
    setp.eq.u32 %p3, %t, 1; mad.lo.u32 %r1, %t, 4, %s;""".replace("\n", "")
INIT = """@%p1 mbarrier.init.shared.b64 [full], 1; @%p1 mbarrier.init.shared.b64 [empty], 1;
    @%p1 fence.proxy.async;"""
WRITE, READ = "@%p1 st.shared.b32 [%s], 1;", "@%p2 ld.shared.b32 %r0, [%s];"
OVERWRITE = "@%p2 st.shared.b32 [%s], 2;"
COPY = "@%p1 cp.async.ca.shared.global [%s], [%a0], 4;"
LOAD = """@%p1 mbarrier.arrive.expect_tx.shared.b64 _, [full], 16; @%p1
    cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%s], [%a0], 16, [full];"""
STORE = """@%p1 cp.async.bulk.global.shared::cta.bulk_group [%a0], [%s], 16;
    cp.async.bulk.commit_group;"""
DRAIN = "cp.async.bulk.wait_group 0;"
FILL = "st.shared.b32 [%r1], 0;"
PROXY = "fence.proxy.async;"
WGMMA = """shr.u32 %r9, %s, 4; cvt.u64.u32 %d1, %r9; wgmma.fence.sync.aligned;
    wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%r4, %r5, %r6, %r7}, %d1, %d1, 0, 1, 1, 0, 0;
    wgmma.commit_group.sync.aligned;"""
WGMMA_WAIT = "wgmma.wait_group.sync.aligned 0;"


def until(test, who):
    return f"{{ @!{who} bra go; again: {test} @!%p0 bra again; go: }}"


def wait(barrier, parity=0, who="%p2"):
    return until(f"mbarrier.try_wait.parity.shared.b64 %p0, [{barrier}], {parity};", who)


def poll(load, who="%p2"):
    return until(f"{load} %r0, [%a0+64]; setp.ne.u32 %p0, %r0, 0;", who)


def launch(code, seed=None, grid=1, threads=128):
    context = croq.Context("sim", seed)
    fresh = context.allocate(256).view_like(np.zeros(64, np.int32))
    data = np.zeros(64, np.int32)
    run(context, PROLOGUE + code, data, fresh, grid=grid, threads=threads, module='.file 1 "a.co"')


def check(code, message, **options):
    parts = re.split("<(.*?)>", code, flags=re.DOTALL)
    launch("".join(parts), **options)
    for index in range(1, len(parts), 2):
        with pytest.raises(croq.Error, match=f"(?s){message}"):
            launch("".join(parts[:index] + parts[index + 1 :]), **options)


RACES = {
    "read after write": f"{WRITE} <bar.sync 0;> {READ}",
    "write after read": f"{FILL} bar.sync 0; {READ} <bar.sync 0;> {WRITE}",
    "write after write": f"{WRITE} <bar.sync 0;> {OVERWRITE}",
    "early read": "@%p2 st.shared.b32 [%s], 1; <bar.sync 0;> @%p1 ld.shared.b32 %r0, [%s];",
    "one byte": "@%p1 st.shared.b8 [%s+3], 1; <bar.sync 0;>" + OVERWRITE,
    "lanes": f"""{WRITE} shfl.sync.idx.b32 %r2, %t, 0, 31, -1; <bar.warp.sync -1;>
        @%p3 ld.shared.b32 %r0, [%s];""",
    "other warp": f"{WRITE} bar.warp.sync -1; <bar.sync 0;> {READ}",
    "one of many readers": f"""{FILL} bar.sync 0; {READ} setp.lt.u32 %p4, %t, 64; mov.b32 %r2, 0;
        <@%p4 bar.sync 1, 64;> @%p2 exit; loop: ld.shared.b32 %r0, [%s]; bar.warp.sync -1;
        add.s32 %r2, %r2, 1; setp.lt.u32 %p0, %r2, 50; @%p0 bra loop; bar.sync 0; {WRITE}""",
    "subsets chain": f"""shr.u32 %r2, %t, 5; setp.eq.u32 %p4, %r2, 0; setp.eq.u32 %p5, %r2, 1;
        setp.eq.u32 %p6, %r2, 2; {WRITE} <@%p4 bar.arrive 1, 64; @%p6 bar.sync 1, 64;>
        <@%p6 bar.arrive 2, 64; @%p5 bar.sync 2, 64;> {READ}""",
    "arrival acquires nothing": f"""setp.lt.u32 %p4, %t, 32; {WRITE} @%p4 bar.sync 1, 128;
        @!%p4 bar.arrive 1, 128; <bar.sync 0;> {READ}""",
    "mbarrier": f"""{INIT} bar.sync 0; {WRITE} @%p1 mbarrier.arrive.shared.b64 _, [full];
        <{wait("full")}> {READ}""",
    "mbarrier is cumulative": f"""{INIT} bar.sync 0; {WRITE} <bar.warp.sync -1;>
        @%p3 mbarrier.arrive.shared.b64 _, [full]; {wait("full")} {READ}""",
    "relaxed arrival": f"""{INIT} bar.sync 0; {WRITE} <fence.acq_rel.cta;>
        @%p1 mbarrier.arrive.relaxed.cta.shared.b64 _, [full]; {wait("full")} {READ}""",
    "cp.async": f"{COPY} <cp.async.commit_group;> <cp.async.wait_group 0;> <bar.sync 0;> {READ}",
    "newer group": f"""{COPY} cp.async.commit_group; <cp.async.commit_group;>
        cp.async.wait_group 1; bar.sync 0; {READ}""",
    "another's wait": f"{COPY} bar.sync 0; @%p2 cp.async.wait_all; <cp.async.wait_all; bar.sync 0;>"
    + READ,
    "cp.async's source": f"{COPY} <cp.async.wait_all;> @%p1 st.global.b32 [%a0], 1;",
    "cp.async's mbarrier": f"""{INIT} bar.sync 0; {COPY}
        @%p1 cp.async.mbarrier.arrive.noinc.shared.b64 [full]; <{wait("full")}> {READ}""",
    "bulk load": f"{INIT} bar.sync 0; {LOAD} <{wait('full')}> {READ} {wait('full')}",
    "refill": f"""{INIT} bar.sync 0; {LOAD} {wait("full")} {wait("full", who="%p1")} {READ}
        @%p2 mbarrier.arrive.shared.b64 _, [empty]; <{wait("empty", who="%p1")}> {WRITE}""",
    "bulk store's source": f"""{FILL} {PROXY} <bar.sync 0;> {STORE}
        <cp.async.bulk.wait_group.read 0;> <bar.sync 0;> {OVERWRITE} {DRAIN}""",
    "bulk store's target": f"""{FILL} {PROXY} bar.sync 0; {STORE} cp.async.bulk.wait_group.read 0;
        <{DRAIN}> @%p1 ld.global.b32 %r0, [%a0];""",
    "wgmma": f"{FILL} {PROXY} bar.sync 0; {WGMMA} <{WGMMA_WAIT}> <bar.sync 0;> {WRITE}",
    "atomic and plain": f"{FILL} <bar.sync 0;> red.shared.add.u32 [%s], 1; <bar.sync 0;> {READ}",
    "release and acquire": f"""{WRITE} @%p1 st.release.cta.global.b32 [%a0+64], 1;
        <{poll("ld.acquire.cta.global.b32")}> {READ}""",
    "fences": f"""{WRITE} <membar.cta;> @%p1 st.volatile.global.b32 [%a0+64], 1;
        {poll("ld.volatile.global.b32")} <fence.sc.cta;> {READ}""",
}


@pytest.mark.parametrize("seed", [None, 1, 2])
@pytest.mark.parametrize("name", RACES)
def test_race(name, seed):
    check(RACES[name], "race: this", seed=seed)


def test_use_of_an_mbarrier_follows_its_init():
    check(INIT + "<bar.sync 0;> @%p2 mbarrier.arrive.shared.b64 _, [full];", "race: this use")


@pytest.mark.parametrize(
    "code",
    [
        f"{FILL} <{PROXY}> bar.sync 0; {WGMMA} {WGMMA_WAIT}",
        f"{FILL} {PROXY} bar.sync 0; {OVERWRITE} bar.sync 0; <{PROXY}> {WGMMA} {WGMMA_WAIT}",
        f"{FILL} @%p1 {PROXY} bar.sync 0; @%p2 {PROXY} <@%p1 {PROXY}> {STORE} {DRAIN}",
        f"""cp.async.ca.shared.global [%r1], [%a0], 4; {PROXY} cp.async.wait_all; <{PROXY}>
        bar.sync 0; {WGMMA} {WGMMA_WAIT}""",
        f"""stmatrix.sync.aligned.m8n8.x1.shared.b16 [%s], {{0}}; <{PROXY}> bar.sync 0;
        {STORE} {DRAIN}""",
        f"{INIT} {OVERWRITE} <{PROXY}> bar.sync 0; {LOAD} {wait('full')}",
        f"{INIT} @%p2 st.global.b32 [%a0], 1; <{PROXY}> bar.sync 0; {LOAD} {wait('full')}",
    ],
    ids=["writer", "issuer", "bystander", "cp.async", "stmatrix", "overwritten", "global"],
)
def test_proxy_fence(code):
    check(code, "missing proxy fence")


@pytest.mark.parametrize(
    "code",
    [
        "st.shared.b32 [%s], 7; ld.shared.b32 %r0, [%s]; st.global.b32 [%a0], %r0;",
        "cp.async.ca.shared.global [%s], [%a0], 4; cp.async.wait_all; bar.sync 0;" + READ,
        "add.s32 %r2, %s, %t; st.shared.b8 [%r2], %t; ld.shared.b8 %r0, [%r2];",
        "atom.global.add.u32 %r0, [%a0], 1; ld.relaxed.gpu.global.b32 %r0, [%a0];",
        "ld.global.b32 %r0, [%a0]; cp.async.ca.shared.global [%r1], [%a1], 4; cp.async.wait_all;",
    ],
    ids=["same store", "same copy", "neighbours", "atomics", "reads"],
)
def test_no_race(code):
    launch(code, grid=3)


FIRST_BLOCK = "setp.eq.u32 %p4, %i, 1; setp.eq.u32 %p5, %i, 128; setp.eq.u32 %p6, %i, 0;"


@pytest.mark.parametrize(
    "first", ["@%p4 st.global.b32 [%a0], 1;", "@%p4 ld.global.b32 %r0, [%a0];"]
)
def test_blocks_are_ordered_only_by_release_and_acquire(first):
    code = f"""{FIRST_BLOCK} {first} <bar.sync 0;> fence.sc.cta; <fence.sc.gpu;>
        @%p6 red.global.add.u32 [%a0+64], 1;
        <{poll("ld.acquire.gpu.global.b32", "%p5")}> @%p5 st.global.b32 [%a0], 2;"""
    check(code, r"block \(1, 0, 0\).*race.*\n  block \(0, 0, 0\), thread \(1, 0, 0\)", grid=2)


@pytest.mark.parametrize(
    "code",
    [
        f"@%p1 st.shared.b16 [%s], 0; <@%p1 st.shared.b16 [%s+2], 0;> bar.sync 0; {READ}",
        f"<{FILL}> {PROXY} bar.sync 0; {WGMMA} {WGMMA_WAIT}",
        f"<{FILL}> bar.sync 0; ldmatrix.sync.aligned.m8n8.x1.shared.b16 {{%r0}}, [%s];",
        f"<{FILL}> bar.sync 0; red.shared.add.u32 [%s], 1;",
        "<st.global.b8 [%a1+5], 0;> ld.global.b64 %d0, [%a1];",
        f"""st.global.b16 [%a1+4], 0; <st.global.b8 [%a1+6], 0;> bar.sync 0;
        @%p1 cp.async.ca.shared.global [%s], [%a1+4], 4, 3; cp.async.wait_all; bar.sync 0;
        {READ}""",
        f"""<{FILL}> {PROXY} bar.sync 0; {STORE} {DRAIN} bar.sync 0; ld.global.b32 %r0, [%a0];""",
    ],
    ids=["part", "wgmma", "ldmatrix", "atomic", "global", "through cp.async", "through a store"],
)
def test_uninitialised(code):
    check(code, "uninitialised memory")


def test_launches_are_ordered_and_only_global_memory_stays_initialised(simulator):
    data = simulator.allocate(4).view_like(np.zeros(1, np.int32))
    run(simulator, "st.global.b32 [%a0], 1; st.shared.b32 [%s], 1;", data)
    run(simulator, "ld.global.b32 %r0, [%a0];", data, grid=2)
    code = "setp.eq.u32 %p0, %i, 0; @%p0 st.shared.b32 [%s], 1; ld.shared.b32 %r0, [%s];"
    with pytest.raises(croq.Error, match=r"block \(1, 0, 0\).*uninitialised memory"):
        run(simulator, code, grid=2)


def test_report_names_both_accesses():
    with pytest.raises(croq.Error) as error:
        launch(f"\n.loc 1 12 5\n{COPY} bar.sync 0;\n.loc 1 14 9\n{READ}")
    assert str(error.value).splitlines() == [
        "error: kernel 'snippet', block (0, 0, 0), thread (33, 0, 0), 'ld.shared.b32' at PTX line "
        f"{FIRST_LINE + 4} (a.co:14:9): race: this read of shared offset 1024 is not ordered after "
        "the write by",
        "  block (0, 0, 0), thread (0, 0, 0), 'cp.async.ca.shared.global' at PTX line "
        f"{FIRST_LINE + 2} (a.co:12:5), which no cp.async.wait_group or mbarrier has covered",
    ]


def test_switch(monkeypatch):
    monkeypatch.setenv("CROQ_SIM_SANITIZE", "0")
    launch(WRITE + READ)
    monkeypatch.setenv("CROQ_SIM_SANITIZE", "off")
    with pytest.raises(croq.Error, match="must be 0, 1 or lenient, but is 'off'"):
        croq.Context("sim")
