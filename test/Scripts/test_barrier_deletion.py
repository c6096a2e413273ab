"""The simulator misses no barrier, wait or fence of these examples."""

import re

import pytest

import barrier_deletion


@pytest.mark.parametrize(
    ("source", "arch", "kinds"),
    [
        ("gemm_cluster.co", "sm_90a", "barrier.cluster fence.mbarrier mbarrier.try wgmma.fence"),
        ("stencil.co", "sm_80", "bar.sync cp.async.wait_group"),
        ("stencil.co", "sm_90a", "fence.proxy.async cp.async.bulk.wait_group"),
    ],
)
def test_each_deletion_is_reported_at_a_source_line(toolchain, source, arch, kinds):
    deletions = list(barrier_deletion.delete_each(toolchain, source, arch))
    for kind in kinds.split():
        assert any(mutant.instruction.startswith(kind) for mutant, _ in deletions), kind
    for mutant, report in deletions:
        assert re.search(rf"\({source}:[1-9]", report), (mutant.instruction, report)
