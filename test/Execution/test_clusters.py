"""Clusters, multicast loads, and registers that move between roles."""

from pathlib import Path

import numpy as np
import pytest

import croq

GEMM = Path(__file__).parents[2] / "examples" / "gemm_cluster.co"

SOURCE = """
__co__ void ranks(global s32 [X, Y] out) {
  parallel {cx, cy} by [2, 3] : cluster
    parallel {x, y} by [X, Y] : block {
      sync.barrier : cluster;
      out.at(x, y) = cx * 10 + cy;
    }
}

// Every block names its own rows, and gets those of the first in its cluster.
__co__ void first_wins(global f32 [B, N] x, global f32 [B, N] y) {
  parallel rank by 4 : cluster
    parallel b by B : block
      foreach k in cdiv(N, 64) {
        row = tma.load.multicast x.subspan(1, 64).at(b, k) => shared;
        dma.copy row.data => y.subspan(1, 64).at(b, k);
      }
}

__co__ void pipelined(global f32 [B, N] x, global f32 [B, N] y) {
  parallel rank by 4 : cluster
    parallel b by B : block
      foreach k in cdiv(N, 64) : pipeline(3) {
        row = tma.load.multicast x.subspan(1, 64).at(b, k) => shared;
        dma.copy row.data => y.subspan(1, 64).at(b, k);
      }
}

__co__ void alone(global f32 [1, 64] x, global f32 [1, 64] y) {
  parallel b by 1 : block {
    row = tma.load.multicast x => shared;
    dma.copy row.data => y;
  }
}
"""


def test_ranks(build):
    out = np.zeros((4, 6), np.int32)
    build(SOURCE).ranks(out)
    x, y = np.indices(out.shape)
    np.testing.assert_array_equal(out, x % 2 * 10 + y % 3)


def test_grid_must_hold_whole_clusters(build):
    with pytest.raises(croq.Error, match="5 blocks do not make whole clusters of 3"):
        build(SOURCE).ranks(np.zeros((4, 5), np.int32))


@pytest.mark.parametrize("seed", [None, 1, 2])
@pytest.mark.parametrize("function", ["first_wins", "pipelined"])
def test_multicast(build, function, seed):
    x = np.random.default_rng(0).standard_normal((8, 300)).astype(np.float32)
    y = np.zeros_like(x)
    getattr(build(SOURCE, seed=seed), function)(x, y)
    np.testing.assert_array_equal(y, x[::4].repeat(4, axis=0))


def test_multicast_without_a_cluster(build):
    x, y = np.arange(64, dtype=np.float32)[None], np.zeros((1, 64), np.float32)
    build(SOURCE).alone(x, y)
    np.testing.assert_array_equal(y, x)


@pytest.mark.parametrize("seed", [None, 1, 2])
@pytest.mark.parametrize(("m", "n", "k"), [(256, 256, 640), (300, 264, 328), (1, 8, 64)])
def test_gemm(build, m, n, k, seed):
    rng = np.random.default_rng(m)
    a = rng.standard_normal((m, k)).astype(np.float16)
    b = rng.standard_normal((n, k)).astype(np.float16)
    c = np.zeros((m, n), np.float16)
    build(GEMM, seed=seed).gemm(a, b, c)
    np.testing.assert_allclose(c, a.astype(np.float64) @ b.astype(np.float64).T, 1e-3, 1e-3)


def test_gemm_moves_registers_and_shares_loads(build):
    ptx = build(GEMM).ptx
    assert "setmaxnreg.dec.sync.aligned.u32 40" in ptx.replace("\t", "")
    assert "setmaxnreg.inc.sync.aligned.u32 232" in ptx.replace("\t", "")
    assert "multicast::cluster" in ptx


def test_unpaced_multicast_is_refused(compile_error):
    source = GEMM.read_text().replace("trigger.cluster", "trigger")
    assert "may overwrite a buffer that another block still uses" in compile_error(source)


@pytest.mark.parametrize(
    ("levels", "message"),
    [
        ("parallel c by 16 : cluster parallel b by 16 : block", "static size of 1 to 8"),
        ("parallel c by 4 : cluster parallel b by 6 : block", "6 blocks do not make whole"),
        ("parallel c by 2 : cluster parallel b by 2 + c : block", "cannot depend on"),
        ("parallel c by 2 : cluster parallel b by 2 : thread", "holds one 'block' level"),
    ],
)
def test_bad_cluster(compile_error, levels, message):
    assert message in compile_error(f"__co__ void f(global s32 [1] x) {{ {levels} x.at(0) = 1; }}")
