"""Explicit TMA loads and stores."""

import numpy as np
import pytest
from arrays import LAYOUTS, blank, numbers, paste, window
from numpy.testing import assert_array_equal

import croq
from croq._capi import dtype_of

# Threads read and change the tile, so the swizzle cannot cancel out between the two transfers.
TILED = """
__co__ void tiled_{0}(global {1} [M, N] a, global {1} [M, N] seen, global {1} [M, N] b) {{
  parallel {{i, j}} by [cdiv(M, {2}), cdiv(N, {3})] : block {{
    f = tma.load{4} a.subspan({2}, {3}).at(i, j) => shared;
    {5}
    parallel t by 32 : thread
      foreach k in {2} * {3} / 32 {{
        y = k # t / {3};
        x = k # t % {3};
        seen.subspan({2}, {3}).at(i, j).at(y, x) = f.data.at(y, x);
        f.data.at(y, x) += x % 5;
      }}
    g = tma.copy{4} f.data => b.subspan({2}, {3}).at(i, j);
    {6}
  }}
}}
"""
TILES = [
    ("f16", 8, 16, ""),
    ("f16", 8, 16, ".async.swiz<32>"),
    ("f32", 16, 16, ".swiz<64>"),
    ("u8", 8, 128, ".async.swiz<128>"),
    ("f64", 4, 16, ".swiz<128>"),
    ("f16", 16, 192, ".async.swiz<128>"),
    ("s32", 8, 24, ".swiz<32>"),
    ("f16", 12, 8, ".swiz<128>"),
    ("s16", 2, 528, ".async"),
    ("s32", 264, 4, ""),
]

RANKED = """
__co__ void rank_{0}(global s32 mdspan<{0}> a, int at, global s32 [{1}] b,
                     global s32 mdspan<{0}> c) {{
  parallel by 1 : block {{
    f = tma.load a.subspan({1}).at({2}) => shared;
    dma.copy f.data => b;
    tma.copy f.data => c.subspan({1}).at({2});
  }}
}}
"""
BOX = (2, 3, 2, 3, 8)

SOURCE = """
__co__ void from_window(global s32 [M, N] a, int y, int x, global s32 [4, 8] b,
                        global s32 [M, N] c) {
  parallel by 1 : block {
    f = tma.load a.view(4, 8).from(y, x) => shared;
    dma.copy f.data => b;
    tma.copy f.data => c.view(4, 8).from(y, x);
  }
}
__co__ void planes(f32 [P, M, N] a, f32 [P, M, N] b) {
  parallel by 1 : block {
    shared f32 [8, 32] ring[2];
    foreach p in P {
      tma.copy.swiz<128> a.subspan(1, 8, 32).at(p, 0, 0).sqz() => ring[p % 2];
      tma.copy.swiz<128> ring[p % 2] => b.subspan(1, 8, 32).at(P - 1 - p, 0, 0).sqz();
    }
  }
}
__co__ void heads(global f16 [S, H, 16] a, global f16 [S, H, 16] b) {
  parallel {h, i} by [H, cdiv(S, 8)] : block {
    from = a.subspan(S, 1, 16).at(0, h, 0).sqz();
    to = b.subspan(S, 1, 16).at(0, H - 1 - h, 0).sqz();
    f = tma.load from.subspan(8, 16).at(i, 0) => shared;
    tma.copy f.data => to.subspan(8, 16).at(i, 0);
  }
}
__co__ void each_group(global s32 [M, N] a, global s32 [M, N] b) {
  parallel by 1 : block, g by 3 : group {
    f = tma.load.async a.subspan(4, 8).at(g, 0) => shared;
    wait f;
    parallel t by 32 : thread f.data.at(t / 8, t % 8) += g;
    tma.copy f.data => b.subspan(4, 8).at(g, 0);
  }
}
__co__ void halves(global s32 [4, 8] a, global s32 [4, 8] b, global s32 [8, 8] c) {
  parallel by 1 : block {
    shared s32 [8, 8] s {5};
    fa = tma.load.async a => s.subspan(4, 8).at(1, 0);
    fb = tma.load.async b => s.subspan(4, 8).at(0, 0);
    wait fb, fa;
    tma.copy s => c;
  }
}
__co__ void unequal(global s32 [M, 8] a, global s32 [4, 8] b, global s32 [2, 8, 8] c,
                    global s32 [M, 8] d) {
  parallel by 1 : block {
    shared s32 [8, 8] s {5};
    tma.load a => s;
    tma.copy s => c.subspan(1, 8, 8).at(0, 0, 0).sqz();
    tma.copy s => d;
    tma.load b => s;
    tma.copy s => c.subspan(1, 8, 8).at(1, 0, 0).sqz();
  }
}
__co__ void through_memory(global s32 [4, 8] a, global s32 [4, 8] b) {
  parallel by 1 : block {
    parallel {y, x} by [4, 8] : thread a.at(y, x) += 1;
    f = tma.load a => shared;
    tma.copy f.data => b;
    parallel {y, x} by [4, 8] : thread a.at(y, x) += b.at(3 - y, x);
  }
}
"""


def ranked(rank):
    return RANKED.format(rank, ", ".join(map(str, BOX[-rank:])), ", ".join(["at"] * rank))


def tiled(index):
    waits = ("wait f;", "wait g;") if "async" in TILES[index][3] else ("", "")
    return TILED.format(index, *TILES[index], *waits)


@pytest.fixture(params=[None, 1], ids=["late", "seeded"])
def kernels(request, build):
    parts = [SOURCE, *map(tiled, range(len(TILES))), *map(ranked, range(1, 6))]
    return build("".join(parts), seed=request.param)


def pitched(array):
    """An equal array whose rows start at multiples of 16 bytes."""
    *outer, columns = array.shape
    view = np.zeros((*outer, columns // 16 * 16 + 16), array.dtype)[..., :columns]
    view[...] = array
    return view


@pytest.mark.parametrize("index", range(len(TILES)), ids=map(str, TILES))
def test_tiles_and_swizzles(kernels, index):
    name, rows, columns, _ = TILES[index]
    dtype = dtype_of(name)
    # Whole tiles; rows that end on a 16-byte boundary; and rows that end off one.
    for shape in [(rows, 2 * columns), (rows + 3, columns + 16), (rows - 1, columns + 3)]:
        a, seen = pitched(numbers(*shape, dtype=dtype)), blank(*shape, dtype=dtype)
        b = pitched(blank(*shape, dtype=dtype))
        getattr(kernels, f"tiled_{index}")(a, seen, b)
        assert_array_equal(seen, a)
        assert_array_equal(b, a + np.arange(shape[1]) % columns % 5)


@pytest.mark.parametrize("rank", range(1, 6))
def test_ranks(kernels, rank):
    box, shape = BOX[-rank:], (3, 4, 4, 5, 12)[-rank:]
    for at in (0, 1):
        a, b, c, origin = numbers(*shape), blank(*box), blank(*shape), np.multiply(box, at)
        getattr(kernels, f"rank_{rank}")(a, at, b, c)
        assert_array_equal(b, window(a, box, origin))
        assert_array_equal(c, paste(blank(*shape), b, origin))


@pytest.mark.parametrize("shape", [(6, 16), (0, 16)])
def test_windows_over_every_edge(kernels, shape):
    for origin in [(1, 4), (-2, -4), (4, 12), (9, 0), (0, -8)]:
        a, b, c = numbers(*shape), blank(4, 8), blank(*shape)
        kernels.from_window(a, *origin, b, c)
        assert_array_equal(b, window(a, (4, 8), origin))
        assert_array_equal(c, paste(blank(*shape), b, origin))


def test_a_window_must_start_on_a_16_byte_boundary(kernels):
    with pytest.raises(croq.Error, match="multiple of 16 bytes in its row.* element 3"):
        kernels.from_window(numbers(6, 16), 0, 3, blank(4, 8), blank(6, 16))


@pytest.mark.parametrize("layout", ["offset", "sliced", "transposed", "reversed"])
def test_other_layouts_are_refused(kernels, layout):
    a, b, other = numbers(6, 16), blank(4, 8), LAYOUTS[layout](blank(6, 16))
    with pytest.raises(croq.Error, match="TMA cannot take 'a'.*(16 bytes|stride)"):
        kernels.from_window(other, 1, 4, b, a)
    with pytest.raises(croq.Error, match="TMA cannot take 'c'.*(16 bytes|stride)"):
        kernels.from_window(a, 1, 4, b, other)


def test_host_spans_in_a_loop(kernels):
    a, b = numbers(5, 7, 28, dtype="f4"), blank(5, 7, 28, dtype="f4")
    kernels.planes(a, b)
    assert_array_equal(b, a[::-1])


def test_views_that_end_where_the_array_does(kernels):
    a, b = numbers(11, 3, 16, dtype="f2"), blank(11, 3, 16, dtype="f2")
    kernels.heads(a, b)
    assert_array_equal(b, a[:, ::-1])


def test_other_views_are_refused(compile_error):
    source = SOURCE.replace("a.subspan(S, 1, 16)", "a.subspan(S - 1, 1, 16)")
    assert "it may overhang another view" in compile_error(source)


def test_each_group_moves_its_own_tile(kernels):
    a, b = numbers(11, 8), blank(11, 8)
    kernels.each_group(a, b)
    assert_array_equal(b, a + np.c_[:11] // 4)


def test_parts_of_one_buffer(kernels):
    a, c = numbers(4, 8), blank(8, 8)
    kernels.halves(a, -a, c)
    assert_array_equal(c, np.vstack([-a, a]))


@pytest.mark.parametrize("rows", [3, 8, 11])
def test_missing_rows_are_filled(kernels, rows):
    a, b, c, d = numbers(rows, 8), numbers(4, 8), blank(2, 8, 8), blank(rows, 8)
    kernels.unequal(a, b, c, d)
    assert_array_equal(d, paste(blank(rows, 8), a[:8], (0, 0)))
    assert_array_equal(c, [window(a, (8, 8), (0, 0)), window(b, (8, 8), (0, 0))])


def test_tma_and_threads_see_each_other(kernels):
    a, b = numbers(4, 8), blank(4, 8)
    kernels.through_memory(a, b)
    assert_array_equal(b, numbers(4, 8) + 1)
    assert_array_equal(a, b + b[::-1])


def test_both_directions_use_the_engine(kernels):
    for rank in range(1, 6):
        assert f"cp.async.bulk.tensor.{rank}d.shared::cluster.global" in kernels.ptx
        assert f"cp.async.bulk.tensor.{rank}d.global.shared::cta" in kernels.ptx


def test_older_targets_have_no_tma(compile_error):
    assert "TMA needs sm_90a, but the target is sm_80" in compile_error(ranked(1), arch="sm_80")
