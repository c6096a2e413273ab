"""The warp-specialised GEMM, on TMA and wgmma."""

from pathlib import Path

import numpy as np
import pytest

import croq

EXAMPLES = Path(__file__).parents[2] / "examples"
SHAPES = [(256, 256, 256), (130, 200, 328), (1, 8, 64)]

RING = """
__co__ void gemm(global f16 [M, K] a, global f16 [N, K] b, global f16 [M, N] c) {
  parallel {row, col} by [cdiv(M, 64 * CONSUMERS), cdiv(N, TN)] : block {
    shared event loaded[DEPTH], drained[DEPTH] = ready;
    shared f16 [64 * CONSUMERS, TK] a_ring[DEPTH];
    shared f16 [TN, TK] b_ring[DEPTH];
    parallel role by CONSUMERS + 1 : group-4, lane by 128 : thread {
      inthreads.async (role == 0) {
        foreach k in cdiv(K, TK) {
          wait drained.at(k);
          fa = tma.load.async.swiz<SWIZZLE> a.subspan(64 * CONSUMERS, TK).at(row, k)
              => a_ring[k % DEPTH];
          fb = tma.load.async.swiz<SWIZZLE> b.subspan(TN, TK).at(col, k) => b_ring[k % DEPTH];
          trigger loaded.at(k) after fa, fb;
        }
      }
      inthreads.async (role > 0) {
        acc = mma.fill.f32 0.0f;
        foreach k in cdiv(K, TK) {
          wait loaded.at(k);
          mma.row.row acc, a_ring[k % DEPTH].subspan(64, TK).at(role - 1, 0), b_ring[k % DEPTH];
          trigger drained.at(k);
        }
        mma.store acc, c.subspan(64, TN).at(row * CONSUMERS + (role - 1), col);
      }
    }
  }
}
"""


def check_gemm(kernels, m, n, k):
    rng = np.random.default_rng(m + n + k)
    a = rng.standard_normal((m, k)).astype(np.float16)
    b = rng.standard_normal((n, k)).astype(np.float16)
    c = np.full((m, n), np.nan, np.float16)
    kernels.gemm(a, b, c)
    np.testing.assert_allclose(c, a.astype(np.float64) @ b.astype(np.float64).T, 1e-3, 1e-3)


@pytest.mark.parametrize("shape", [*SHAPES, (65, 131, 72), (5, 7, 0), (0, 8, 64)])
def test_example(build, shape):
    check_gemm(build(EXAMPLES / "gemm_hopper.co"), *shape)


@pytest.mark.parametrize("seed", range(3))
def test_example_in_any_order(build, seed):
    check_gemm(build(EXAMPLES / "gemm_hopper.co", seed=seed), 130, 200, 648)


def test_example_uses_the_hopper_engines(build):
    ptx = build(EXAMPLES / "gemm_hopper.co").ptx
    assert "wgmma.mma_async" in ptx
    assert "cp.async.bulk.tensor" in ptx


@pytest.mark.parametrize(
    ("consumers", "tn", "tk", "swizzle", "depth"),
    [
        (1, 8, 16, 32, 1),
        (1, 24, 32, 64, 2),
        (2, 192, 64, 128, 3),
        (1, 256, 64, 64, 5),
        (3, 72, 128, 128, 2),
        (2, 40, 48, 32, 4),
        (1, 136, 32, 128, 3),
    ],
)
def test_other_tiles_swizzles_and_depths(build, consumers, tn, tk, swizzle, depth):
    defines = {"CONSUMERS": consumers, "TN": tn, "TK": tk, "SWIZZLE": swizzle, "DEPTH": depth}
    kernels = build(RING, defines=defines)
    for shape in SHAPES:
        check_gemm(kernels, *shape)


def test_mismatched_symbol_is_named(build):
    a, b = np.zeros((8, 64), np.float16), np.zeros((8, 72), np.float16)
    with pytest.raises(croq.Error) as failure:
        build(EXAMPLES / "gemm_hopper.co").gemm(a, b, np.zeros((8, 8), np.float16))
    for part in ("K", "'a'", "'b'", "64", "72"):
        assert part in str(failure.value)


def test_operand_that_tma_cannot_take_is_refused(build):
    a = np.zeros((8, 63), np.float16)
    with pytest.raises(croq.Error, match="16 bytes"):
        build(EXAMPLES / "gemm_hopper.co").gemm(a, a.copy(), np.zeros((8, 8), np.float16))
