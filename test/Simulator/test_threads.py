"""Divergence, barriers, collectives and deadlocks."""

import numpy as np
import pytest
from ptx_snippets import FIRST_LINE, per_thread, run

import croq

LANES = np.arange(32)


@pytest.fixture(params=[(None, "1"), (1, "1"), (None, "0"), (2, "0")], ids=str)
def simulator(request, monkeypatch):
    """Blocks run side by side only with the sanitizer off."""
    seed, sanitize = request.param
    monkeypatch.setenv("CROQ_SIM_SANITIZE", sanitize)
    return croq.Context("sim", seed)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("shfl.sync.up.b32 %r0, %t, 3, 0, -1;", np.where(LANES < 3, LANES, LANES - 3)),
        ("shfl.sync.down.b32 %r0, %t, 2, 0x181f, -1;", np.where(LANES % 8 < 6, LANES + 2, LANES)),
        ("shfl.sync.idx.b32 %r0, %t, 5, 0x101f, -1;", LANES // 16 * 16 + 5),
        ("shfl.sync.up.b32 %r1|%p0, %t, 3, 0, -1; selp.b32 %r0, 1, 0, %p0;", LANES >= 3),
        ("setp.lt.u32 %p0, %t, 5; vote.sync.ballot.b32 %r0, !%p0, -1;", -32),
        ("setp.lt.u32 %p0, %t, 5; vote.sync.all.pred %p1, %p0, -1; selp.b32 %r0, 1, 0, %p1;", 0),
        ("setp.lt.u32 %p0, %t, 5; vote.sync.any.pred %p1, %p0, -1; selp.b32 %r0, 1, 0, %p1;", 1),
        ("setp.lt.u32 %p0, %t, 0; vote.sync.uni.pred %p1, %p0, -1; selp.b32 %r0, 1, 0, %p1;", 1),
        ("sub.s32 %r1, %t, 7; redux.sync.min.s32 %r0, %r1, -1;", -7),
        (
            "and.b32 %r1, %t, 16; shl.b32 %r1, 0xffff, %r1; redux.sync.add.u32 %r0, %t, %r1;",
            np.repeat([120, 376], 16),
        ),
        ("shr.u32 %r1, %t, 4; match.any.sync.b32 %r0, %r1, -1;", np.repeat([0xFFFF, -65536], 16)),
        ("elect.sync _|%p0, -1; vote.sync.ballot.b32 %r0, %p0, -1; popc.b32 %r0, %r0;", 1),
        ("mov.b32 %r0, %lanemask_lt; popc.b32 %r0, %r0;", LANES),
        ("setp.lt.u32 %p0, %t, 5; bar.red.popc.u32 %r0, 0, %p0;", 5),
        ("setp.lt.u32 %p0, %t, 5; bar.red.and.pred %p1, 1, 32, %p0; selp.b32 %r0, 1, 0, %p1;", 0),
    ],
)
def test_collective(context, code, expected):
    np.testing.assert_array_equal(per_thread(context, code), expected)


def test_lanes_reconverge_after_a_loop():
    code = """mov.b32 %r1, %t;
        loop: sub.s32 %r1, %r1, 1; setp.gt.s32 %p0, %r1, 0; @%p0 bra loop;
        activemask.b32 %r0;"""
    np.testing.assert_array_equal(per_thread(croq.Context("sim"), code), -1)


def test_indexed_branch(simulator):
    code = """rem.u32 %r1, %t, 3;
        targets: .branchtargets a, b, c;
        brx.idx %r1, targets;
        c: mov.b32 %r0, 30; bra end;
        a: mov.b32 %r0, 10; bra end;
        b: mov.b32 %r0, 20;
        end:"""
    np.testing.assert_array_equal(per_thread(simulator, code), LANES % 3 * 10 + 10)


@pytest.mark.parametrize("work", ["", "add.s32 %r5, %r5, 1;"])
def test_spinning_lanes_let_the_others_run(simulator, work):
    code = f"""st.shared.b32 [%s], 0; bar.sync 0;
        setp.eq.u32 %p0, %t, 31; @%p0 bra signal;
        spin: {work} ld.volatile.shared.b32 %r0, [%s]; setp.eq.u32 %p1, %r0, 0; @%p1 bra spin;
        bra end;
        signal: mov.b32 %r0, 7; st.volatile.shared.b32 [%s], %r0;
        end:"""
    np.testing.assert_array_equal(per_thread(simulator, code), 7)


def test_polling_lanes_let_the_others_run(simulator):
    code = """setp.eq.u32 %p0, %t, 31; @%p0 mbarrier.init.shared.b64 [%s], 1; bar.sync 0;
        @%p0 bra signal;
        wait: mbarrier.try_wait.parity.shared.b64 %p1, [%s], 0; @!%p1 bra wait;
        bra end;
        signal: st.shared.b32 [%s+8], 7; mbarrier.arrive.shared.b64 _, [%s];
        end: ld.shared.b32 %r0, [%s+8];"""
    np.testing.assert_array_equal(per_thread(simulator, code), 7)


def test_lock_among_lanes_and_blocks(simulator):
    code = """take: atom.acquire.gpu.global.cas.b32 %r0, [%a0], 0, 1;
        setp.ne.u32 %p0, %r0, 0; @%p0 bra take;
        ld.global.b32 %r0, [%a0+4]; add.s32 %r0, %r0, 1; st.global.b32 [%a0+4], %r0;
        st.release.gpu.global.b32 [%a0], 0;"""
    state = np.zeros(2, np.int32)
    run(simulator, code, state, grid=8, threads=40)
    assert state.tolist() == [0, 320]


def test_block_waits_for_an_earlier_block(simulator):
    code = """wait: ld.acquire.gpu.global.b32 %r0, [%a0]; setp.ne.u32 %p0, %r0, %i; @%p0 bra wait;
        red.release.gpu.global.add.u32 [%a0], 1;"""
    turn = np.zeros(1, np.int32)
    run(simulator, code, turn, grid=200)
    assert turn[0] == 200


@pytest.mark.parametrize("barrier", ["bar.warp.sync -1;", "barrier.sync 0;"])
def test_lanes_meet_at_different_instructions(simulator, barrier):
    code = f"""setp.eq.u32 %p0, %t, 9; @%p0 bra writer;
        {barrier} ld.shared.b32 %r0, [%s]; bra end;
        writer: mov.b32 %r0, 7; st.shared.b32 [%s], %r0; {barrier}
        end:"""
    np.testing.assert_array_equal(per_thread(simulator, code), 7)


def test_named_barrier_with_a_count(simulator):
    code = """mov.b32 %r0, 0; shr.u32 %r1, %t, 5;
        setp.eq.u32 %p0, %r1, 2; @%p0 st.shared.b32 [%s], 7; @%p0 bar.arrive 3, 64;
        setp.eq.u32 %p0, %r1, 0; @%p0 bar.sync 3, 64; @%p0 ld.shared.b32 %r0, [%s];"""
    np.testing.assert_array_equal(per_thread(simulator, code, threads=96), np.repeat([7, 0, 0], 32))


def test_barrier_does_not_wait_for_exited_threads(simulator):
    code = "setp.ge.u32 %p0, %t, 40; @%p0 exit; bar.red.popc.u32 %r0, 0, !%p0;"
    np.testing.assert_array_equal(per_thread(simulator, code, threads=100)[:40], 40)


def test_loop_through_a_barrier_is_no_deadlock(simulator):
    code = """setp.ge.u32 %p0, %t, 32; mov.b32 %r0, 0;
        loop: @%p0 add.s32 %r0, %r0, 1; setp.eq.u32 %p1, %r0, 2000;
        bar.red.or.pred %p2, 0, %p1; @!%p2 bra loop;"""
    np.testing.assert_array_equal(per_thread(simulator, code, threads=64)[32:], 2000)


def test_mbarrier_tokens(simulator):
    code = """setp.eq.u32 %p0, %t, 0; @%p0 mbarrier.init.shared.b64 [%s], 64; bar.sync 0;
        mov.b32 %r1, 0;
        round: setp.eq.u32 %p0, %t, %r1; mad.lo.u32 %r2, %r1, 4, %s; @%p0 st.shared.b32 [%r2+8], %t;
        mbarrier.arrive.shared.b64 %d1, [%s];
        wait: mbarrier.test_wait.shared.b64 %p1, [%s], %d1; @!%p1 bra wait;
        ld.shared.b32 %r0, [%r2+8];
        add.s32 %r1, %r1, 9; setp.lt.u32 %p0, %r1, 64; @%p0 bra round;"""
    np.testing.assert_array_equal(per_thread(simulator, code, threads=64, arch="sm_80"), 63)


def test_deadlock_says_who_waits_for_what(simulator):
    code = """setp.eq.u32 %p0, %t, 0; @%p0 mbarrier.init.shared.b64 [%s+16], 2; bar.sync 0;
        @%p0 mbarrier.arrive.expect_tx.shared.b64 _, [%s+16], 512;
        setp.lt.u32 %p0, %t, 64; @%p0 bra wait;
        bar.sync 5;
        .loc 1 12 3
        wait: mbarrier.try_wait.parity.shared.b64 %p1, [%s+16], 0; @!%p1 bra wait;"""
    with pytest.raises(croq.Error) as error:
        run(simulator, code, grid=5, threads=96, module='.file 1 "caf\\303\\251.co"')
    assert str(error.value).splitlines() == [
        "error: kernel 'snippet', block (0, 0, 0): deadlock:",
        f"  threads 0-63 at 'mbarrier.try_wait.parity.shared.b64' at PTX line {FIRST_LINE + 5} "
        "(café.co:12:3), waiting for the mbarrier at shared offset 16, whose phase 0 lacks "
        "1 of 2 arrivals and 512 bytes",
        f"  threads 64-95 at 'bar.sync' at PTX line {FIRST_LINE + 3}, waiting for barrier 5, "
        "which 32 of 96 threads have reached",
    ]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("loop: bra loop;", "threads 0-255 at 'bra'.* in a loop that changes no memory"),
        (
            "loop: ld.volatile.global.b32 %r0, [%a0]; setp.eq.u32 %p0, %r0, 0; @%p0 bra loop;",
            "in a loop that changes no memory",
        ),
        (
            "setp.lt.u32 %p0, %t, 5; @%p0 bar.sync 0;\n@!%p0 bar.sync 0;",
            "threads 0-4 at 'bar.sync'.* other lanes of the warp",
        ),
        (
            "setp.lt.u32 %p0, %t, 5; @%p0 shfl.sync.idx.b32 %r0, %t, 0, 31, -1; bar.sync 0;",
            "threads 0-4 at 'shfl.sync.idx.b32'.* other lanes of the warp",
        ),
        (
            "setp.lt.u32 %p0, %t, 32; @%p0 wgmma.commit_group.sync.aligned;"
            "wgmma.wait_group.sync.aligned 0;",
            "threads 0-31 .* the rest of the warpgroup",
        ),
        ("setmaxnreg.inc.sync.aligned.u32 136;", "other warps to release registers"),
    ],
)
def test_deadlock(simulator, code, message):
    with pytest.raises(croq.Error, match=f"(?s)block \\(0, 0, 0\\): deadlock.*{message}"):
        run(simulator, code, np.zeros(1, np.int32), grid=3, threads=256, attributes=".maxnreg 128")


def test_endless_loop_with_a_counter_ends():
    with pytest.raises(croq.Error, match="instructions have changed no memory"):
        run(croq.Context("sim"), "loop: add.s64 %d0, %d0, 1;" + "@%p0 trap;" * 100 + "bra loop;")
