"""Clusters: their registers and barrier, and one block reaching into another."""

import numpy as np
import pytest
from ptx_snippets import per_thread, run

import croq

PAIR = {"attributes": ".explicitcluster .reqnctapercluster 2", "grid": 4}
# %p1 picks thread 0. %r2 is the other block's rank, and %r3 its shared memory.
PROLOGUE = """setp.eq.u32 %p1, %t, 0; mov.b32 %r1, %cluster_ctarank; xor.b32 %r2, %r1, 1;
    mapa.shared::cluster.u32 %r3, %s, %r2;"""
SYNC = "barrier.cluster.arrive.aligned; barrier.cluster.wait.aligned;"
RELAXED = "barrier.cluster.arrive.relaxed; barrier.cluster.wait;"
INIT = """@%p1 mbarrier.init.shared.b64 [%s+512], 1;
    fence.proxy.async; fence.mbarrier_init.release.cluster;"""
WAIT = """{ wait: mbarrier.try_wait.parity.acquire.cluster.shared::cta.b64 %p0, [%s+512], 0;
    @!%p0 bra wait; }"""
ARRIVE = "@%p1 mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%r3+512];"
WRITE = "mov.b32 %r4, %ctaid.x; @%p1 st.shared.b32 [%s], %r4;"
READ = "ld.shared::cluster.b32 %r0, [%r3];"
BULK = "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"


@pytest.fixture(params=[None, 1, 2])
def simulator(request):
    return croq.Context("sim", request.param)


@pytest.mark.parametrize(
    "code",
    [
        WRITE + SYNC + READ + RELAXED,
        INIT + RELAXED + WRITE + ARRIVE + WAIT + READ + SYNC,
        f"""{SYNC} mov.b32 %r4, %ctaid.x; cvta.shared.u64 %d1, smem; mapa.u64 %d1, %d1, %r2;
        st.b32 [%d1], %r4; {SYNC} ld.shared.b32 %r0, [%s];""",
    ],
    ids=["barrier", "mbarrier", "generic"],
)
def test_exchange(context, code):
    out = per_thread(context, PROLOGUE + code, threads=40, **PAIR)
    np.testing.assert_array_equal(out, np.repeat([1, 0, 3, 2], 40))


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("mov.b32 %r0, %clusterid.x;", [0, 0, 1, 1]),
        ("mov.b32 %r0, %nclusterid.x;", 2),
        ("mov.b32 %r0, %cluster_ctaid.x;", [0, 1, 0, 1]),
        ("mov.b32 %r0, %cluster_nctaid.x;", 2),
        ("getctarank.shared::cluster.u32 %r0, %r3;", [1, 0, 1, 0]),
        ("getctarank.shared::cluster.u32 %r0, %s;", [0, 1, 0, 1]),
        (
            """cvta.shared.u64 %d1, smem; mapa.u64 %d1, %d1, 1; isspacep.shared::cta %p0, %d1;
            isspacep.shared::cluster %p2, %d1; selp.b32 %r0, 2, 1, %p0; @!%p2 trap;""",
            [1, 2, 1, 2],
        ),
    ],
)
def test_position(context, code, expected):
    np.testing.assert_array_equal(per_thread(context, PROLOGUE + code, threads=1, **PAIR), expected)


def multicast(sync):
    """Each block loads one of the two rows for both."""
    return f"""{PROLOGUE} {INIT} @%p1 mbarrier.arrive.expect_tx.shared.b64 _, [%s+512], 256; {sync}
        mad.lo.u32 %r4, %r1, 128, %s; mov.b16 %h0, 3; mov.b32 %r5, 0; mov.b32 %r6, %ctaid.x;
        createpolicy.range.global.L2::evict_last.b64 %d1, [%a1], 16, 32;
        createpolicy.fractional.L2::evict_first.b64 %d1, 1.0;
        @%p1 {BULK.replace("bulk", "bulk.tensor.2d")}.multicast::cluster.L2::cache_hint
            [%r4], [%a0, {{%r5, %r6}}], [%s+512], %h0, %d1;
        {WAIT} mad.lo.u32 %r4, %t, 4, %s; ld.shared.b32 %r0, [%r4]; {SYNC}"""


def run_multicast(context, sync):
    rows = context.upload(np.arange(128, dtype=np.int32).reshape(4, 32))
    map = croq.TensorMap(context, rows, (1, 32))
    return per_thread(context, multicast(sync), map, threads=64, **PAIR)


def test_tensor_multicast(context):
    expected = np.arange(128).reshape(2, 64).repeat(2, 0).ravel()
    np.testing.assert_array_equal(run_multicast(context, SYNC), expected)


def test_multicast_follows_the_other_blocks_init(simulator):
    with pytest.raises(croq.Error, match="not initialised|race: this use"):
        run_multicast(simulator, "bar.sync 0;")


def test_barrier_does_not_wait_for_exited_threads(simulator):
    code = f"setp.ge.u32 %p0, %i, 50; @%p0 exit; {RELAXED} {RELAXED} mov.b32 %r0, 1;"
    np.testing.assert_array_equal(per_thread(simulator, code, **PAIR), np.arange(128) < 50)


def test_a_block_runs_ahead_to_its_exit():
    with pytest.raises(croq.Error, match="'mbarrier.arrive.*rank ., which has exited"):
        run(croq.Context("sim"), PROLOGUE + INIT + SYNC + ARRIVE, **PAIR)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (WRITE + RELAXED + READ + SYNC, r"race: this read of shared offset 0 of block \(., 0, 0\)"),
        (WRITE + SYNC + READ + "st.shared.b32 [%s], 9;" + SYNC, "race: this"),
        ("ld.shared.b32 %r0, [%r3];", "in the block of rank ., but must be in this one"),
        (INIT + SYNC + WAIT.replace("%s+", "%r3+"), "but must be in this one"),
        (INIT + SYNC + ARRIVE.replace("_", "%d0"), "but must be in this one"),
        ("ld.shared::cluster.b32 %r0, [%r3+1024];", "offset 1024 of the 1024 bytes"),
        ("mapa.shared::cluster.u32 %r0, %s, 2;", "rank 2 is outside the cluster of 2 blocks"),
        (f"{BULK}.multicast::cluster [%s], [%a0], 16, [%s+512], 5;", "mask 5 names a block"),
        (f"{BULK} [%r3], [%a0], 16, [%s+512];", "in different blocks"),
        (f"{INIT} {SYNC} @%p1 {BULK} [%r3], [%a0], 16, [%r3+512]; {SYNC}", "may still be writing"),
        ("barrier.cluster.wait;", "waits before its barrier.cluster.arrive"),
        ("barrier.cluster.arrive;" * 2, "arrives again"),
        (
            f"{INIT} bar.sync 0; setp.eq.u32 %p2, %r1, 0; @%p2 bra on; {WAIT} on: {SYNC}",
            r"deadlock:\n.*the rest of the cluster\nand in block \(1, 0, 0\):\n.*the mbarrier",
        ),
    ],
)
def test_misuse(code, message):
    with pytest.raises(croq.Error, match=message):
        run(croq.Context("sim"), PROLOGUE + code, np.zeros(4, np.int32), threads=32, **PAIR)
