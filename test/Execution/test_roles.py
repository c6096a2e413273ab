"""Producers and consumers, in the several ways in which people write them."""

import numpy as np
import pytest

SOURCE = """
#define GEMM(name) __co__ void name(global f16 [M, K] a, global f16 [N, K] b, global f16 [M, N] c)

// Tiles in a loop, a counter that both roles step, and an epilogue by the whole block.
GEMM(persistent) {
  parallel p by 2 : block {
    shared event full[2], empty[2] = ready;
    shared f16 [128, 64] sa[2];
    shared f16 [64, 64] sb[2];
    shared f16 [128, 64] out;
    mutable int order = 0;
    columns = cdiv(N, 64);
    foreach round in cdiv(cdiv(M, 128) * columns, 2) {
      tile = round * 2 + p;
      if (tile < cdiv(M, 128) * columns) {
        parallel role by 3 : group-4 {
          inthreads.async (role == 0)
            foreach k in cdiv(K, 64) {
              wait empty.at(order);
              fa = tma.load.async a.subspan(128, 64).at(tile / columns, k) => sa[order % 2];
              fb = tma.load.async b.subspan(64, 64).at(tile % columns, k) => sb[order % 2];
              trigger full.at(order++) after fa, fb;
            }
          inthreads.async (role > 0) {
            acc = mma.fill.f32 0.0f;
            foreach k in cdiv(K, 64) {
              wait full.at(order);
              mma.row.row acc, sa[order % 2].subspan(64, 64).at(role - 1, 0), sb[order % 2];
              trigger empty.at(order++);
            }
            mma.store acc, out.subspan(64, 64).at(role - 1, 0);
          }
        }
        tma.copy out => c.subspan(128, 64).at(tile / columns, tile % columns);
      }
    }
  }
}

// No events: two warpgroups share one buffer, which every iteration reuses.
GEMM(shared_operand) {
  parallel {row, col} by [cdiv(M, 128), cdiv(N, 64)] : block {
    shared f16 [128, 64] sa;
    shared f16 [64, 64] sb;
    acc = mma.fill.f32 0.0f;
    foreach k in cdiv(K, 64) {
      tma.load a.subspan(128, 64).at(row, k) => sa;
      dma.copy b.subspan(64, 64).at(col, k) => sb;
      parallel g by 2 : group-4 mma.row.row acc, sa.chunkat(g, _), sb;
    }
    parallel g by 2 : group-4 mma.store acc, c.subspan(64, 64).at(row # g, col);
  }
}

// One warp produces with plain copies, and each consumer has events of its own.
GEMM(by_warps) {
  parallel {row, col} by [cdiv(M, 32), cdiv(N, 32)] : block, w by 3 : group {
    shared event full[2], empty[2] = ready;
    shared f16 [16, 32] sa[2];
    shared f16 [32, 32] sb[2];
    inthreads.async (w == 2)
      foreach k in cdiv(K, 32), side in 2 {
        wait empty[side];
        dma.copy a.subspan(16, 32).at(row # side, k) => sa[side];
        dma.copy b.subspan(32, 32).at(col, k) => sb[side];
        trigger full[side];
      }
    inthreads.async (w < 2) {
      acc = mma.fill.f32 0.0f;
      foreach k in cdiv(K, 32) {
        wait full[w];
        mma.row.row acc, sa[w], sb[w];
        trigger empty[w];
      }
      mma.store acc, c.subspan(16, 32).at(row * 2 + w, col);
    }
  }
}
"""


@pytest.mark.parametrize("seed", [None, 1])
@pytest.mark.parametrize("function", ["persistent", "shared_operand", "by_warps"])
def test_gemm(build, function, seed):
    rng = np.random.default_rng(0)
    a = rng.standard_normal((200, 200)).astype(np.float16)
    b = rng.standard_normal((136, 200)).astype(np.float16)
    c = np.zeros((200, 136), np.float16)
    getattr(build(SOURCE, seed=seed), function)(a, b, c)
    np.testing.assert_allclose(c, a.astype(np.float64) @ b.astype(np.float64).T, 1e-3, 1e-3)
