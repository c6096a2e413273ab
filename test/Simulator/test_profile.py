"""The profile's counts, against values worked out from the hardware's rules."""

import numpy as np
import pytest
from ptx_snippets import FIRST_LINE, run

COLUMNS = ["instructions", "read", "written", "sector use", "requests", "conflicts"]


def profile(context, code, *arguments, **options):
    """The cells of each row, by its label."""
    context.start_profile()
    data = np.zeros(2048, np.int32)
    run(context, code, data, *arguments, shared=8192, module='.file 1 "a.co"', **options)
    rows = (line.split(maxsplit=6) for line in context.profile().splitlines()[2:])
    return {row[6]: dict(zip(COLUMNS, row, strict=False)) for row in rows}


def strided(context, instruction, stride):
    code = f"mad.lo.u32 %r1, %t, {stride}, %s; mad.wide.u32 %d1, %t, {stride}, %a0;\n{instruction}"
    return profile(context, code, threads=32)[f"PTX line {FIRST_LINE + 1}"]


@pytest.mark.parametrize(
    ("instruction", "stride", "read", "written", "use"),
    [
        ("ld.global.b32 %r0, [%d1];", 4, "128", "-", "100%"),
        ("ld.global.b32 %r0, [%d1+4];", 4, "128", "-", "80%"),
        ("ld.b32 %r0, [%d1];", 0, "4", "-", "12%"),
        ("st.global.b16 [%d1], 0;", 8, "-", "64", "25%"),
        ("red.global.add.u32 [%d1], 1;", 64, "128", "128", "12%"),
        ("cp.async.cg.shared.global [%r1], [%d1], 16;", 32, "512", "-", "50%"),
    ],
)
def test_global(simulator, instruction, stride, read, written, use):
    row = strided(simulator, instruction, stride)
    assert (row["read"], row["written"], row["sector use"]) == (read, written, use)


@pytest.mark.parametrize(
    ("instruction", "stride", "requests", "conflicts"),
    [
        ("ld.shared.b32 %r0, [%r1];", 0, 1, 0),
        ("ld.shared.b32 %r0, [%r1];", 8, 1, 1),
        ("ld.shared.b32 %r0, [%r1];", 128, 1, 31),
        ("ld.shared.b32 %r0, [%r1];", 132, 1, 0),
        ("st.shared.b8 [%r1], 0;", 1, 1, 0),
        ("st.shared.b64 [%r1], 0;", 8, 2, 0),
        ("st.shared.v2.b64 [%r1], {0, 0};", 32, 4, 4),
        ("cp.async.cg.shared.global [%r1], [%d1], 16;", 16, 4, 0),
        ("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%r2, %r3, %r4, %r5}, [%r1];", 128, 4, 28),
        ("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%r2, %r3, %r4, %r5}, [%r1];", 144, 4, 0),
        ("stmatrix.sync.aligned.m8n8.x1.shared.b16 [%r1], {%t};", 64, 1, 3),
    ],
)
def test_shared(unsanitized, instruction, stride, requests, conflicts):
    row = strided(unsanitized, instruction, stride)
    assert (row["requests"], row["conflicts"]) == (str(requests), str(conflicts))


def test_source_lines_sum_over_warps_and_blocks(unsanitized):
    code = """.loc 1 3 1
        mov.b32 %r1, 0; setp.eq.u32 %p1, %t, 0;
        .loc 1 4 1
        loop: add.s32 %r1, %r1, 1; setp.lt.u32 %p0, %r1, 10; @%p0 bra loop;
        .loc 1 5 1
        @%p1 cp.async.bulk.global.shared::cta.bulk_group [%a0], [%s], 256;
        .loc 1 6 1
        cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"""
    rows = profile(unsanitized, code, grid=5, threads=64)
    assert [rows[f"a.co:{line}"]["instructions"] for line in (3, 4, 5)] == ["20", "300", "10"]
    assert list(rows["a.co:5"].values())[1:] == ["-", "1280", "100%", "-", "-"]
    assert list(rows)[-3:] == ["a.co:6", "no source line", "total"]
    assert rows["total"]["written"] == "1280"


def test_a_multicast_reads_once(simulator):
    code = """mbarrier.init.shared.b64 [%s+64], 1; fence.proxy.async;
        mbarrier.arrive.expect_tx.shared.b64 _, [%s+64], 32;
        barrier.cluster.arrive; barrier.cluster.wait; setp.eq.u32 %p1, %i, 0;
        @%p1 cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster
            [%s], [%a0], 32, [%s+64], 3;
        wait: mbarrier.try_wait.parity.shared.b64 %p0, [%s+64], 0; @!%p0 bra wait;"""
    assert (
        profile(simulator, code, grid=2, attributes=".reqnctapercluster 2")["total"]["read"] == "32"
    )
