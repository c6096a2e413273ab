"""The examples that compute with fragments, against float64."""

from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import croq
import references

EXAMPLES = Path(__file__).parents[2] / "examples"


def normal(seed, *shapes, dtype=np.float16):
    rng = np.random.default_rng(seed)
    return [rng.standard_normal(shape).astype(dtype) for shape in shapes]


def wide(array):
    return array.astype(np.float64)


def unwritten(shape, dtype=np.float16):
    return np.full(shape, np.nan, dtype)


@pytest.mark.parametrize("columns", [1, 100, 333, 1024])
def test_softmax(build, arch, columns):
    (x,) = normal(columns, (3, columns), dtype=np.float32)
    x[1] -= 200
    y = unwritten(x.shape, np.float32)
    build(EXAMPLES / "softmax.co", arch).softmax(x, y)
    np.testing.assert_allclose(y, references.softmax(wide(x)), 1e-5)


@pytest.mark.parametrize(
    ("example", "defines"), [("softmax_rows", {}), ("softmax_long", {"TILE": 32, "THREADS": 32})]
)
def test_softmax_of_masked_and_large_values(build, example, defines):
    (x,) = normal(0, (4, 1100), dtype=np.float32)
    x[1] += 3000
    x[2, :1000] = x[3, 7:] = -np.inf
    y = unwritten(x.shape, np.float32)
    build(EXAMPLES / f"{example}.co", defines=defines).softmax(x, y)
    np.testing.assert_allclose(y, references.softmax(wide(x)), 1e-5)


@pytest.mark.parametrize("shape", [(0, 5), (5, 0), (1, 1), (2500, 130)])
def test_row_and_column_sums(build, shape):
    x = np.random.default_rng(0).integers(-9, 10, shape).astype(np.float32)
    rows, columns = (unwritten(extent, np.float32) for extent in shape)
    build(EXAMPLES / "row_sum.co", defines={"ROWS": 32, "TILE": 64}).row_sum(x, rows)
    build(EXAMPLES / "column_sum.co", defines={"BLOCKS": 80}).column_sum(x, columns)
    np.testing.assert_equal((rows, columns), (x.sum(1), x.sum(0)))


@pytest.mark.parametrize("dilation", [1, 3])
def test_other_dilations(build, dilation):
    src, weights = normal(dilation, (2, 70, 140), (2, 3, 3), dtype=np.float32)
    dst = unwritten(src.shape, np.float32)
    build(EXAMPLES / "dilated_conv.co", defines={"D": dilation}).dilated_conv(src, weights, dst)
    expected = references.dilated_conv(wide(src), wide(weights), dilation)
    np.testing.assert_allclose(dst, expected, 1e-5, 1e-5)


def test_softmax_has_one_barrier_for_each_reduction(build):
    assert build(EXAMPLES / "softmax.co").ptx.count("bar.sync") == 2


def test_softmax_refuses_a_long_row(build):
    x = np.zeros((1, 1025), np.float32)
    with pytest.raises(croq.Error, match="a row must fit one tile"):
        build(EXAMPLES / "softmax.co").softmax(x, x.copy())


@pytest.mark.parametrize(
    ("m", "n", "k"), [(128, 256, 256), (130, 264, 72), (65, 7, 131), (5, 8, 0)]
)
def test_gemm_plain(build, arch, m, n, k):
    a, b = normal(k, (m, k), (n, k))
    c = unwritten((m, n))
    build(EXAMPLES / "gemm_plain.co", arch, seed=k).gemm(a, b, c)
    np.testing.assert_allclose(c, wide(a) @ wide(b).T, 1e-3, 1e-3)


def test_gemm_plain_has_one_barrier_in_its_loop(build):
    # There is a loop for the interior, and one for the edges.
    assert build(EXAMPLES / "gemm_plain.co", "sm_80").ptx.count("bar.sync") == 2


@pytest.mark.parametrize("columns", [0, 1, 100, 2048, 4099, 9000])
def test_rmsnorm(build, columns):
    x, weight = normal(columns, (2, columns), columns)
    y = unwritten(x.shape)
    build(EXAMPLES / "rmsnorm.co").rmsnorm(x, weight, 1e-5, y)
    np.testing.assert_allclose(y, references.rmsnorm(wide(x), weight, 1e-5), 1e-3, 1e-4)


@pytest.mark.parametrize("columns", [1, 100, 2048, 4099, 9000])
def test_layernorm(build, columns):
    x, weight, bias = normal(columns, (2, columns), columns, columns)
    x[1] += 1000
    y = unwritten(x.shape)
    build(EXAMPLES / "layernorm.co").layernorm(x, weight, bias, 1e-5, y)
    np.testing.assert_allclose(y, references.layernorm(wide(x), weight, bias, 1e-5), 1e-3, 1e-3)


@pytest.mark.parametrize(("length", "k"), [(1024, 8), (100, 5), (7, 7), (3, 0)])
def test_topk(build, length, k):
    (x,) = normal(length, (6, length), dtype=np.float32)
    x[1] = np.round(x[1])
    x[2] = -np.inf
    x[3] = -1 - abs(x[3])
    x[4, 1::50] = np.nan
    values, columns = unwritten((6, k), np.float32), np.full((6, k), -1, np.int32)
    build(EXAMPLES / "topk.co").topk(x, values, columns)
    np.testing.assert_equal((values, columns), references.topk(x, k))


@pytest.mark.parametrize(("m", "n", "k"), [(130, 136, 200), (33, 131, 77)])
def test_gemm_fused(build, arch, m, n, k):
    a, b, bias, residual = normal(k, (m, k), (n, k), n, (m, n))
    a /= 8
    c = unwritten((m, n))
    build(EXAMPLES / "gemm_fused.co", arch).gemm_fused(a, b, bias, residual, c)
    np.testing.assert_allclose(
        c, references.gelu(wide(a) @ wide(b).T + bias) + residual, 1e-3, 1e-3
    )


@pytest.mark.parametrize(
    ("example", "arch", "m", "n", "k"),
    [
        *(("gemm_fp8", arch, 130, 136, 528) for arch in ["sm_89", "sm_90a"]),
        *(("gemm_fp8", arch, 20, 131, 135) for arch in ["sm_89", "sm_90a"]),
        ("gemm_fp8_hopper", "sm_90a", 130, 131, 912),
    ],
)
def test_gemm_fp8(build, example, arch, m, n, k):
    a, b = normal(k, (m, k), (n, k), dtype=ml_dtypes.float8_e4m3fn)
    blocks = -(-k // 128)
    a_scales, b_scales = normal(m, (blocks, m), (-(-n // 128), blocks), dtype=np.float32)
    c = unwritten((m, n), ml_dtypes.bfloat16)
    build(EXAMPLES / f"{example}.co", arch).gemm_fp8(a, a_scales, b, b_scales, c)
    expected = references.block_scaled_gemm(wide(a), a_scales, wide(b), b_scales)
    # Hardware sums fp8 products with fewer bits than f32 has.
    np.testing.assert_allclose(wide(c), expected, 1e-2, 0.1)


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("head", [64, 128])
@pytest.mark.parametrize(
    ("example", "arch"),
    [
        ("flash_attention", "sm_80"),
        ("flash_attention", "sm_90a"),
        ("flash_attention_hopper", "sm_90a"),
    ],
)
def test_flash_attention(build, example, arch, head, causal):
    defines = {"HEAD": head, "CAUSAL": int(causal)}
    kernels = build(EXAMPLES / f"{example}.co", arch, defines, seed=head)
    for heads, queries, keys in [(2, 100, 100), (1, 385, 385), (1, 1, 1), (1, 130, 64)]:
        q, k, v = normal(keys, (heads, queries, head), *[(heads, keys, head)] * 2)
        o = unwritten(q.shape)
        q *= 3
        kernels.attention(q, k, v, o)
        expected = references.attention(wide(q), wide(k), wide(v), causal)
        np.testing.assert_allclose(o, expected, 2e-3, 2e-3)


@pytest.mark.parametrize(
    ("head", "page", "group", "blocks"),
    [(128, 64, 4, None), (64, 16, 1, None), (128, 64, 4, 16), (64, 16, 16, 1024)],
)
def test_paged_attention(build, arch, head, page, group, blocks):
    lengths = np.array([1, page, 0, 4 * page + 5], np.int32)
    table = np.random.default_rng(0).permutation(20).reshape(4, 5).astype(np.int32)
    q, *caches = normal(page, (4, 2, group, head), *[(20, 2, page, head)] * 2)
    for pages, length in zip(table, lengths, strict=True):
        for cache in caches:
            for n, number in enumerate(pages):
                cache[number, :, max(length - n * page, 0) :] = np.nan
    o = unwritten(q.shape)
    pieces = {"BLOCKS": blocks, "KEYS": 16} if blocks else {}
    example = "paged_decode.co" if blocks else "paged_attention.co"
    kernels = build(EXAMPLES / example, arch, {"HEAD": head, "PAGE": page, **pieces})
    kernels.paged_attention(q, *caches, table, lengths, o)
    expected = references.paged_attention(*map(wide, [q, *caches]), table, lengths)
    np.testing.assert_allclose(o, expected, 2e-3, 2e-3)
