"""Kernels to which the compiler adds a producer, persistence, an order and a TMA epilogue."""

import ml_dtypes
import numpy as np
import pytest
from arrays import EXAMPLES, LAYOUTS

SOURCE = """
#define MATRICES global f16 [M, K] a, global f16 [N, K] b
#define STEP(a, b, row, col, k)                                  \\
  ta = dma.copy a.subspan(128, 64).at(row, k) => shared;         \\
  tb = dma.copy b.subspan(128, 64).at(col, k) => shared;         \\
  mma.row.row acc, ta.data, tb.data;

// Three grid indices, and a nest of two loops with a start and a step.
__co__ void batched(global f16 [B, M, K] a, global f16 [N, K] b, global f16 [B, M, N] c) {
  parallel {row, col, n} by [cdiv(M, 128), cdiv(N, 128), B] : block {
    acc = mma.fill 0;
    with side in 3, k in 2 * cdiv(K, 128) foreach side(1:), k(::2) : pipeline(5) {
      STEP(a.subspan(1, M, K).at(n, 0, 0).sqz(), b, row, col, k + (side - 1))
    }
    mma.store acc, c.subspan(1, 128, 128).at(n, row, col).sqz();
  }
}

// A loop of the program's own around the pipeline, with a trip count that it loads.
__co__ void depths(MATRICES, global s32 [T] steps, global f16 [M, N] c) {
  parallel row by cdiv(M, 128) : block
    foreach col in cdiv(N, 128) {
      acc = mma.fill 0;
      int count = steps.at(col);
      foreach k in count : pipeline(5) { STEP(a, b, row, col, k) }
      mma.store acc, c.subspan(128, 128).at(row, col);
    }
}

// Two pipelines, one of which only some blocks run.
__co__ void twice(MATRICES, global f16 [M, N] c) {
  parallel {row, col} by [cdiv(M, 128), cdiv(N, 128)] : block {
    acc = mma.fill 0;
    foreach k in cdiv(K, 64) : pipeline(3) { STEP(a, b, row, col, k) }
    if (row == col)
      foreach k in cdiv(K, 64) : pipeline(2) { STEP(a, b, row, col, k) }
    mma.store acc, c.subspan(128, 128).at(row, col);
  }
}

// The consumers change a buffer before they multiply, and reduce and store afterwards.
__co__ void negated(MATRICES, global f16 [M, N] c, global f32 [R, C] tops) {
  parallel {row, col} by [cdiv(M, 128), cdiv(N, 128)] : block {
    acc = mma.fill 0;
    foreach k in cdiv(K, 64) : pipeline(4) {
      ta = dma.copy a.subspan(128, 64).at(row, k) => shared;
      tb = dma.copy b.subspan(128, 64).at(col, k) => shared;
      apply {i, j} in ta.span ta.data.at(i, j) = -ta.data.at(i, j);
      mma.row.row acc, ta.data, tb.data;
    }
    frag f32 [1] top;
    reduce_max(top, acc, 0, 1);
    tops.at(row, col) = top.at(0);
    mma.store acc, c.subspan(128, 128).at(row, col);
  }
}

// The loop reads what the block has just written, so nothing may load it early.
__co__ void rewritten(MATRICES, global f16 [M, K] copied, global f16 [M, N] c) {
  parallel row by cdiv(M, 128) : block {
    dma.copy a.subspan(128, K).at(row, 0) => copied.subspan(128, K).at(row, 0);
    acc = mma.fill 0;
    foreach k in cdiv(K, 64) : pipeline(5) { STEP(copied, b, row, 0, k) }
    mma.store acc, c.subspan(128, 128).at(row, 0);
  }
}

// The epilogue fits only in the memory of the rings.
__co__ void crowded(MATRICES, global f32 [M, N] c) {
  parallel {row, col} by [cdiv(M, 128), cdiv(N, 128)] : block {
    acc = mma.fill 0;
    foreach k in cdiv(K, 64) : pipeline(6) { STEP(a, b, row, col, k) }
    frag f32 [128, 128] flipped;
    apply {i, j} in flipped.span flipped.at(i, j) = acc.at(127 - i, j);
    copy(c.subspan(128, 128).at(row, col), flipped);
  }
}

// The second store must find the first one done.
__co__ void overwritten(MATRICES, global f16 [M, N] c) {
  parallel {row, col} by [cdiv(M, 128), cdiv(N, 128)] : block {
    acc = mma.fill 0;
    foreach k in cdiv(K, 64) : pipeline(4) {
      STEP(a, b, row, col, k)
      mma.store acc, c.subspan(128, 128).at(row, col);
    }
  }
}
"""


def integers(*shape, dtype=np.float16):
    """Small enough for every sum to be exact."""
    return np.random.default_rng(shape).integers(-2, 3, shape).astype(dtype)


def product(a, b):
    return a.astype(np.float32) @ b.astype(np.float32).T


def unwritten(*shape, dtype=np.float16):
    return np.full(shape, np.nan, dtype)


def kernel_text(kernels, name):
    return kernels.ptx.split(f".entry {name}(")[1].split(".entry ")[0]


@pytest.fixture(params=[None, 1])
def kernels(request, build):
    return build(SOURCE, seed=request.param)


def test_which_kernels_get_a_producer(build):
    kernels = build(SOURCE)
    names = ["batched", "depths", "twice", "negated", "rewritten", "crowded", "overwritten"]
    without = [name for name in names if ".reqntid 384" not in kernel_text(kernels, name)]
    assert without == ["rewritten", "crowded"]


def test_batched(kernels):
    a, b, c = integers(3, 130, 200), integers(136, 200), unwritten(3, 130, 136)
    kernels.batched(a, b, c)
    np.testing.assert_array_equal(c, product(a, b))


def test_loaded_trip_counts(kernels):
    a, b, c = integers(130, 448), integers(512, 448), unwritten(130, 512)
    steps = np.array([7, 0, 1, 4], np.int32)
    kernels.depths(a, b, steps, c)
    for part, own, count in zip(np.hsplit(c, 4), np.vsplit(b, 4), steps, strict=True):
        np.testing.assert_array_equal(part, product(a[:, : 64 * count], own[:, : 64 * count]))


def test_two_pipelines(kernels):
    a, b, c = integers(200, 200), integers(136, 200), unwritten(200, 136)
    kernels.twice(a, b, c)
    is_diagonal = np.arange(200)[:, None] // 128 == np.arange(136) // 128
    np.testing.assert_array_equal(c, product(a, b) * (1 + is_diagonal))


def test_consumers_write_buffers(kernels):
    a, b, c = integers(384, 136), integers(256, 136), unwritten(384, 256)
    tops = unwritten(3, 2, dtype=np.float32)
    kernels.negated(a, b, c, tops)
    np.testing.assert_array_equal(c, -product(a, b))
    np.testing.assert_array_equal(tops, c.reshape(3, 128, 2, 128).max((1, 3)))


def test_source_written_by_the_kernel(kernels):
    a, b, c = integers(130, 136), integers(120, 136), unwritten(130, 120)
    kernels.rewritten(a, b, unwritten(130, 136), c)
    np.testing.assert_array_equal(c, product(a, b))


def test_epilogue_that_needs_the_rings(kernels):
    a, b, c = integers(128, 136), integers(136, 136), unwritten(128, 136, dtype=np.float32)
    kernels.crowded(a, b, c)
    np.testing.assert_array_equal(c, product(a, b)[::-1])


def test_repeated_store(kernels):
    a, b, c = integers(130, 200), integers(136, 200), unwritten(130, 136)
    kernels.overwritten(a, b, c)
    np.testing.assert_array_equal(c, product(a, b))


TUNINGS = {
    "default": {},
    "alone": {"CLUSTER": 1, "STAGES": 3, "TYPE": "bf16"},
    "tall": {"CLUSTER": 1, "TILE_M": 256, "TILE_N": 128},
    "skinny": {"CLUSTER": 1, "TILE_M": 64, "TILE_N": 32, "TILE_K": 128, "STAGES": 8},
    "shared": {"CLUSTER": 1, "TILE_N": 128, "STAGES": 3},
    "fp8": {"TYPE": "f8_e4m3", "OUT": "bf16", "TILE_K": 128},
}
TYPES = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "f8_e4m3": ml_dtypes.float8_e4m3fn}


@pytest.mark.parametrize("shape", [(600, 520, 208), (130, 203, 16), (5, 7, 0), (0, 8, 64)])
@pytest.mark.parametrize("defines", TUNINGS.values(), ids=TUNINGS)
def test_tunable_gemm(build, defines, shape):
    """The pitch is aligned, so TMA stores meet rows that end off a 16-byte boundary."""
    m, n, k = shape
    given = defines.get("TYPE", "f16")
    a, b = (integers(rows, k, dtype=TYPES[given]) for rows in (m, n))
    frame = np.full((m + 1, 528), 7, TYPES[defines.get("OUT", given)])
    expected = frame.copy()
    expected[:m, :n] = product(a, b)
    build(EXAMPLES / "gemm.co", defines=defines, seed=m or None).gemm(a, b, frame[:m, :n])
    np.testing.assert_array_equal(frame, expected)


def test_every_tile_of_a_banded_grid_is_taken_once(build):
    """Bands are 16 and 8 tiles high, so the last is short."""
    a, b = integers(128 * 18 + 1, 8), integers(264, 8)
    for source in ("gemm_plain.co", "gemm_hopper.co"):
        c = unwritten(len(a), len(b))
        build(EXAMPLES / source).gemm(a, b, c)
        np.testing.assert_array_equal(c, product(a, b))


@pytest.mark.parametrize("layout", ["offset", "transposed"])
def test_general_variant(build, layout):
    a, b, c = integers(130, 72), integers(136, 72), LAYOUTS[layout](unwritten(130, 136))
    build(EXAMPLES / "gemm_plain.co").gemm(a, b, c)
    np.testing.assert_array_equal(c, product(a, b))
