"""Each kind of view, read and written, inside its parent and over its edges."""

import numpy as np
import pytest
from arrays import LAYOUTS, blank, numbers, paste, window
from numpy.testing import assert_array_equal

import croq

SOURCE = """
__co__ void chunks(global s32 [M, N] a, global s32 [M, N] b) {
  parallel {i, j} by [2, 3] : block {
    f = dma.copy a.chunkat(i, j) => shared;
    dma.copy f.data => b.chunk(2, 3).at(1 - i, 2 - j);
  }
}
__co__ void ragged_chunks(global s32 [M, N] a, global s32 [M, N] b) {
  parallel i by cdiv(M, 8) : block, t by 4 : thread
    foreach j in cdiv(N, 5) {
      f = dma.copy a.chunkat(i # t, j) => local;
      foreach {y, x} in f.span f.data.at(y, x) += i * 1000 + t * 100;
      dma.copy f.data => b.chunkat(i # t, j);
    }
}
__co__ void whole_rows(global s32 [M, N] a, global s32 [M, N] b) {
  parallel i by cdiv(M, 3) : block
    dma.copy a.chunkat(i, _) => b.subspan(3, _).at(i, 0);
}
__co__ void read_tile(global s32 [M, N] a, int i, int j, global s32 [4, 8] b) {
  parallel by 1 : block dma.copy a.subspan(4, 8).at(i, j) => b;
}
__co__ void read_stepped(global s32 [M, N] a, int i, int j, global s32 [4, 8] b) {
  parallel by 1 : block dma.copy a.subspan(4, 8).step(3, 10).at(i, j) => b;
}
__co__ void read_window(global s32 [M, N] a, int y, int x, global s32 [3, 5, 24] b) {
  parallel by 1 : block {
    w = a.view(5, 24).from(y, x);
    f = dma.copy w => shared;
    g = dma.copy.async w => shared;
    wait g;
    parallel {i, j} by [5, 24] : thread {
      b.at(0, i, j) = f.data.at(i, j);
      b.at(1, i, j) = g.data.at(i, j);
      b.at(2, i, j) = w.at(i, j);
    }
  }
}
__co__ void write_window(global s32 [5, 24] a, int y, int x, global s32 [M, N] b,
                         global s32 [M, N] c) {
  parallel by 1 : block {
    dma.copy a => b.view(5, 24).from(y, x);
    parallel {i, j} by [5, 24] : thread c.view(5, 24).from(y, x).at(i, j) = a.at(i, j);
  }
}
__co__ void nested(global s32 [M, N] a, int y, int x, int v, int u, global s32 [4, 8] b,
                   global s32 [M, N] c) {
  outer = a.view(6, 12).from(y, x);
  parallel by 1 : block {
    f = dma.copy.async outer.view(4, 8).from(v, u) => shared;
    wait f;
    dma.copy f.data => b;
    dma.copy f.data => c.view(6, 12).from(y, x).view(4, 8).from(v, u);
  }
}
__co__ void shared_edges(global s32 [6, 12] a, int y, int x, global s32 [4, 8] b,
                         global s32 [6, 12] c) {
  parallel by 1 : block {
    f = dma.copy a => shared;
    shared s32 [6, 12] s {7};
    dma.copy f.data.view(4, 8).from(y, x) => b;
    dma.copy f.data.view(4, 8).from(y, x) => s.view(4, 8).from(y, x);
    dma.copy s => c;
  }
}
__co__ void strided(global s32 [M, N] a, int y, int x, global s32 [2, 3] b) {
  parallel by 1 : block dma.copy a.view(2, 3 : 20, 2).from(y, x) => b;
}
__co__ void leftover(global s32 [N] a, global s32 [N] b) {
  parallel by 1 : block dma.copy a.modspan(4) => b.modspan(4);
}
__co__ void flattened(global s32 [M, N] a, global s32 [L] b) {
  parallel i by cdiv(L, 32) : block
    dma.copy a.span_as(L).subspan(32).at(i) => b.subspan(32).at(i);
}
__co__ void reshaped_tile(global s32 [M, N] a, int i, int j, global s32 [2, 16] b,
                          global s32 [8, 4] c) {
  parallel by 1 : block {
    dma.copy a.subspan(4, 8).at(i, j).span_as(2, 16) => b;
    f = dma.copy a.subspan(4, 8).at(i, j) => shared;
    dma.copy f.data.span_as(8, 4) => c;
  }
}
__co__ void squeezed(global s32 [P, M, N] a, global s32 [P, N] b, int row) {
  parallel p by P : block
    dma.copy a.subspan(1, 1, _).at(p, row, 0).sqz() => b.subspan(1, _).at(p, 0).sqz();
}
__co__ void run_time_tiles(global s32 [M, N] a, int rows, int columns, global s32 [M, N] b) {
  parallel {i, j} by [cdiv(M, rows), cdiv(N, columns)] : block {
    f = dma.copy.async a.subspan(rows, columns).at(i, j) => shared;
    wait f;
    dma.copy f.data => b.subspan(rows, columns).at(i, j);
  }
}
__co__ void segments(global s32 [N] a, global s32 [S] starts, global s32 [S] lengths,
                     global s32 [S, 16] b, global s32 [S] sums) {
  parallel s by S : block {
    shared s32 [16] buffer;
    start = starts.at(s);
    length = lengths.at(s);
    dma.copy a.view(length).from(start) => buffer;
    dma.copy buffer => b.subspan(1, 16).at(s, 0).sqz();
    foreach i in length sums.at(s) += buffer.at(i);
  }
}
"""
ORIGINS = [(0, 0), (2, 4), (1, 3), (-2, -5), (7, 20), (-1, 30), (10, 0), (0, -24), (-99, 99)]


@pytest.fixture
def kernels(build, arch):
    return build(SOURCE, arch=arch)


@pytest.fixture(params=["dense", "offset", "reversed"])
def place(request):
    return LAYOUTS[request.param]


def test_equal_chunks(kernels, place):
    a, b = place(numbers(6, 24)), place(blank(6, 24))
    kernels.chunks(a, b)
    assert_array_equal(b, a.reshape(2, 3, 3, 8)[::-1, :, ::-1].reshape(6, 24))


def test_a_count_must_divide_the_extent(kernels):
    with pytest.raises(croq.Error, match="an extent of 10 does not split into 3 equal chunks"):
        kernels.chunks(numbers(6, 10), blank(6, 10))


@pytest.mark.parametrize("shape", [(19, 13), (1, 1), (16, 10), (0, 3)])
def test_cdiv_chunks_overhang(kernels, shape):
    a, b, c = numbers(*shape), blank(*shape), blank(*shape)
    kernels.ragged_chunks(a, b)
    rows = np.arange(shape[0])[:, None]
    assert_array_equal(b, a + rows // 8 * 1000 + rows % 8 // 2 * 100)
    kernels.whole_rows(a, c)
    assert_array_equal(c, a)


def test_tiles_and_steps(kernels, place):
    a = place(numbers(10, 28))
    for i, j in [(0, 0), (1, 2), (2, 3), (3, 2), (-1, 0), (0, 9)]:
        b = blank(4, 8)
        kernels.read_tile(a, i, j, b)
        assert_array_equal(b, window(a, (4, 8), (4 * i, 8 * j)))
        kernels.read_stepped(a, i, j, b)
        assert_array_equal(b, window(a, (4, 8), (3 * i, 10 * j)))


@pytest.mark.parametrize("shape", [(10, 36), (9, 33), (0, 4)])
def test_windows_read_zeros_and_write_nothing_outside(kernels, place, shape):
    a, tile = place(numbers(*shape)), numbers(5, 24)
    for origin in ORIGINS:
        read, copied, stored = blank(3, 5, 24), place(blank(*shape)), place(blank(*shape))
        kernels.read_window(a, *origin, read)
        assert_array_equal(read, [window(a, (5, 24), origin)] * 3)
        kernels.write_window(tile, *origin, copied, stored)
        assert_array_equal([copied, stored], [paste(blank(*shape), tile, origin)] * 2)


def test_a_nested_view_ends_at_each_parent(kernels, place):
    a = place(numbers(10, 20))
    for outer in [(0, 0), (2, 4), (-2, -3), (7, 13)]:
        for inner in [(0, 0), (4, 8), (-1, -2), (3, 5), (6, 0)]:
            b, c = blank(4, 8), place(blank(10, 20))
            kernels.nested(a, *outer, *inner, b, c)
            assert_array_equal(b, window(window(a, (6, 12), outer), (4, 8), inner))
            before = blank(10, 20)
            assert_array_equal(
                c, paste(before, paste(window(before, (6, 12), outer), b, inner), outer)
            )


def test_edges_of_a_shared_buffer(kernels):
    a = numbers(6, 12)
    for origin in [(0, 0), (4, 8), (-1, -3), (3, 5), (6, 0)]:
        b, c = blank(4, 8), blank(6, 12)
        kernels.shared_edges(a, *origin, b, c)
        assert_array_equal(b, window(a, (4, 8), origin))
        assert_array_equal(c, paste(np.full((6, 12), 7), b, origin))


def test_strides_count_elements_and_scale_the_origin(kernels):
    a = numbers(5, 10)
    flat = np.pad(a.ravel(), (0, 40))
    for y, x in [(0, 0), (1, 1), (1, 4), (2, 3)]:
        b = blank(2, 3)
        kernels.strided(a, y, x, b)
        assert_array_equal(b, flat[(y + np.c_[:2]) * 20 + (x + np.r_[:3]) * 2])


@pytest.mark.parametrize("size", [10, 8, 3])
def test_modspan_is_what_whole_tiles_leave(kernels, size):
    a, b = numbers(size), blank(size)
    kernels.leftover(a, b)
    assert_array_equal(b, np.where(np.arange(size) < size - size % 4, 111, a))


def test_span_as(kernels):
    for shape in [(7, 11), (1, 40), (8, 8), (0, 3)]:
        a = numbers(*shape)
        b = blank(a.size)
        kernels.flattened(a, b)
        assert_array_equal(b, a.ravel())


def test_span_as_refuses_what_it_cannot_take(kernels):
    with pytest.raises(croq.Error, match="cannot view 12 elements as a shape of 13"):
        kernels.flattened(numbers(3, 4), blank(13))
    with pytest.raises(croq.Error, match="needs 'a' to be contiguous.* stride of 8, not 4"):
        kernels.flattened(numbers(3, 8)[:, :4], blank(12))


def test_span_as_of_a_tile_keeps_its_edges(kernels, place):
    a = place(numbers(7, 12))
    for i, j in [(0, 0), (1, 1)]:
        b, c = blank(2, 16), blank(8, 4)
        kernels.reshaped_tile(a, i, j, b, c)
        assert_array_equal([b.ravel(), c.ravel()], [window(a, (4, 8), (4 * i, 8 * j)).ravel()] * 2)


def test_sqz(kernels, place):
    a, b = place(numbers(3, 4, 20)), place(blank(3, 20))
    kernels.squeezed(a, b, 2)
    assert_array_equal(b, a[:, 2])
    kernels.squeezed(a, b, 4)
    assert_array_equal(b, 0)


@pytest.mark.parametrize("tile", [(1, 7), (4, 8), (5, 3), (40, 40)])
def test_run_time_tile_extents(kernels, tile):
    a, b = numbers(11, 20), blank(11, 20)
    kernels.run_time_tiles(a, *tile, b)
    assert_array_equal(b, a)


def test_loaded_origins_extents_and_bounds(kernels):
    a, b, sums = numbers(30), blank(5, 16), np.zeros(5, np.int32)
    starts, lengths = np.int32([0, 3, 25, 7, -2]), np.int32([16, 5, 9, 0, 4])
    kernels.segments(a, starts, lengths, b, sums)
    for row, start, length in zip(b, starts, lengths, strict=True):
        assert_array_equal(row, window(window(a, [length], [start]), [16], [0]))
    assert_array_equal(sums, b.sum(1))
