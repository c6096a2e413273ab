"""`dma` transfers: who makes them, between which memories, and of which shapes and types."""

import re

import numpy as np
import pytest
from arrays import LAYOUTS, blank, numbers, paste, window
from numpy.testing import assert_array_equal

import croq
from croq._capi import dtype_of

SOURCE = """
__co__ void per_thread(global s32 [M, N] a, global s32 [M, N] b) {
  parallel i by cdiv(M, 8) : block {
    shared s32 [8, 12] s;
    parallel t by 8 : thread {
      dma.copy a.subspan(1, 12).at(i # t, 0) => s.subspan(1, 12).at(t, 0);
      dma.copy s.subspan(1, 12).at(7 - t, 0) => b.subspan(1, 12).at(i * 8 + 7 - t, 0);
    }
  }
}
__co__ void own_buffers(global s32 [M, N] a, global s32 [M, N] b, global s32 [M, N] c) {
  parallel by 1 : block, g by 3 : group {
    f = dma.copy.async a.subspan(4, 12).at(g, 0) => shared;
    wait f;
    dma.copy f.data => b.subspan(4, 12).at(g, 0);
    parallel t by 32 : thread {
      own = dma.copy f.data.subspan(1, 2).at(t / 8, t % 8) => shared;
      dma.copy own.data => c.subspan(4, 12).at(g, 0).subspan(1, 2).at(t / 8, t % 8);
    }
  }
}
__co__ void one_for_all(global s32 [48] a, global s32 [48] b) {
  parallel t by 48 {
    f = dma.copy a => shared;
    shared s32 [48] twice;
    twice.at(t) = 2 * f.data.at(47 - t);
    dma.copy twice => b;
  }
}
__co__ void some_threads(global s32 [2, 100] a, global s32 [2, 100] b, int limit) {
  parallel t by 96 {
    inthreads (t >= 8 && t < 50) dma.copy a.subspan(1, _).at(0, 0) => b.subspan(1, _).at(0, 0);
    if (t > limit) dma.copy a.subspan(1, _).at(1, 0) => b.subspan(1, _).at(1, 0);
  }
}
__co__ void parted(global s32 [2, 8] a, global s32 [64] b) {
  parallel t by 64
    if (b.at(t) > 50)
      foreach k in 2 {
        f = dma.copy a.subspan(1, 8).at(k, 0) => shared;
        b.at(t) += f.data.at(0, t % 8);
      }
}
__co__ void many_transposes(global s32 [M, 16] a, global s32 [16, M] b) {
  parallel t by 256 dma.transp<1, 0> a.subspan(16, 16).at(t, 0) => b.subspan(16, 16).at(0, t);
}
__co__ void through_local(global s32 [M, 6] a, global s32 [6, M] b, global s32 [M, 8] c) {
  parallel i by cdiv(M, 64), t by 32 {
    own = dma.copy a.subspan(2, 6).at(i # t, 0) => local;
    turned = dma.transp<1, 0> own.data => local;
    dma.copy turned.data => b.subspan(6, 2).at(0, i # t);
    padded = dma.pad<{0, 1}, {0, 1}, {0, 0}, 9> own.data => local;
    dma.copy padded.data => c.subspan(2, 8).at(i # t, 0);
  }
}
__co__ void local_chunks(global s32 [M, N] a, global s32 [N, M] b) {
  parallel i by 2, j by 3 {
    own = dma.copy a.chunkat(i, j) => local;
    local s32 [own.span] offsets {100};
    foreach {y, x} in own.span own.data.at(y, x) += offsets.at(y, x) * j;
    dma.transp<1, 0> own.data => b.chunkat(j, i);
  }
}
__co__ void local_table(global s32 [16] table, global s32 [N] a) {
  parallel by 1 : block {
    own = dma.copy table => local;
    parallel t by N : thread a.at(t) = own.data.at(a.at(t) % 16);
    own.data.at(0) = -1;
    dma.copy own.data => table;
  }
}
__co__ void in_flight(global s32 [N] a, global s32 [N] b, global s32 [N] c) {
  parallel by 1 : block
    foreach k in cdiv(N, 64) {
      fa = dma.copy.async a.subspan(64).at(k) => shared;
      fb = dma.copy.async b.subspan(64).at(k) => shared;
      shared s32 [64] sum;
      wait fb;
      parallel t by 64 : thread sum.at(t) = fb.data.at(63 - t);
      wait fa;
      parallel t by 64 : thread sum.at(63 - t) += fa.data.at(t);
      out = dma.copy.async sum => shared;
      wait out;
      parallel t by 64 : thread sum.at(t) = out.data.at(63 - t);
      done = dma.copy.async sum => c.subspan(64).at(k);
      wait done;
    }
}
__co__ void unequal(global s32 [M, N] a, global s32 [2, 6, 8] b, global s32 [P, Q] c) {
  parallel by 1 : block {
    shared s32 [6, 8] s {5};
    dma.copy a => s;
    dma.copy s => b.subspan(1, 6, 8).at(0, 0, 0).sqz();
    shared s32 [6, 8] r {5};
    f = dma.copy.async a => r;
    wait f;
    dma.copy r => b.subspan(1, 6, 8).at(1, 0, 0).sqz();
    dma.copy a => c;
  }
}
__co__ void fewer_rows(global s32 [3, 8] a, global s32 [5, 8] b, global s32 [7, 8] c) {
  parallel by 1 : block {
    shared s32 [5, 8] s {5};
    dma.copy a => s;
    dma.copy s => b;
    dma.copy s => c;
  }
}
__co__ void permuted(global s32 [P, M, N] a, global s32 [N, P, M] b, global s32 [N, P, M] c) {
  parallel {p, i, j} by [cdiv(P, 2), cdiv(M, 8), cdiv(N, 12)] : block {
    f = dma.transp<2, 0, 1>.async a.subspan(2, 8, 12).at(p, i, j) => shared;
    wait f;
    dma.copy f.data => b.subspan(12, 2, 8).at(j, p, i);
    g = dma.copy a.subspan(2, 8, 12).at(p, i, j) => shared;
    dma.transp<2, 0, 1> g.data => c.subspan(12, 2, 8).at(j, p, i);
  }
}
__co__ void padded(global f32 [M, N] a, global f32 [M + 3, N + 7] b, global f32 [7, 15] c) {
  parallel by 1 : block {
    f = dma.pad<{1, 4}, {2, 3}, {0, 0}, -0.5f>.async a => shared;
    wait f;
    dma.copy f.data => b;
    dma.pad<{1, 4}, {2, 3}, {0, 0}, -0.5f> a.subspan(4, 8).at(1, 1) => c;
  }
}
__co__ void onto_itself(global s32 [N] a, global s32 [24, 24] b) {
  parallel by 1 : block {
    dma.copy a.view(300).from(0) => a.view(300).from(3);
    dma.transp<1, 0> b => b;
  }
  dma.copy a.view(N).from(1) => a;
}
"""

TYPED = """
__co__ void move_{0}(global {0} [N] a, int x, global {0} [N] b) {{
  parallel i by cdiv(N, 128) : block {{
    f = dma.copy.async a.view(128).from(i * 128 + x) => shared;
    wait f;
    parallel t by 64 : thread f.data.at(2 * t) = f.data.at(2 * t + 1);
    dma.copy f.data => b.subspan(128).at(i);
  }}
}}
"""
TYPES = [sign + str(bits) for sign in "su" for bits in (8, 16, 32, 64)]
TYPES += ["bool", "f8_e4m3", "f8_e5m2", "f16", "bf16", "f32", "f64"]


@pytest.fixture(params=[None, 1], ids=["late", "seeded"])
def kernels(request, build, arch):
    return build(SOURCE, arch=arch, seed=request.param)


@pytest.mark.parametrize("shape", [(12, 12), (11, 7)])
def test_each_thread_and_group_moves_its_own_part(kernels, shape):
    a, (b, c, d) = numbers(*shape), blank(3, *shape)
    kernels.per_thread(a, b)
    kernels.own_buffers(a, c, d)
    assert_array_equal([b, c, d], [a] * 3)


def test_a_buffer_inside_a_level_is_one_per_block(kernels):
    a, b = numbers(48), blank(48)
    kernels.one_for_all(a, b)
    assert_array_equal(b, 2 * a[::-1])


@pytest.mark.parametrize("limit", [94, 95])
def test_a_copy_is_whole_if_any_thread_reaches_it(kernels, limit):
    a, b = numbers(2, 100), blank(2, 100)
    kernels.some_threads(a, b, limit)
    assert_array_equal(b, [a[0], a[1] if limit < 95 else blank(100)])


def test_threads_that_part_ways_have_their_own_buffers(kernels):
    a, b = numbers(2, 8), numbers(64)
    expected = b + (b > 50) * np.tile(a.sum(0), 8)
    kernels.parted(a, b)
    assert_array_equal(b, expected)


def test_a_transposition_needs_no_shared_memory(kernels):
    a, b = numbers(40, 16), blank(16, 40)
    kernels.many_transposes(a, b)
    assert_array_equal(b, a.T)


def test_local_buffers(kernels):
    a, b, c = numbers(71, 6), blank(6, 71), blank(71, 8)
    kernels.through_local(a, b, c)
    assert_array_equal(b, a.T)
    assert_array_equal(c, np.pad(a, ((0, 0), (1, 1)), constant_values=9))


@pytest.mark.parametrize("shape", [(6, 15), (32, 96), (0, 3)])
def test_local_buffers_of_run_time_size(kernels, shape):
    a, b = numbers(*shape), blank(*shape[::-1])
    kernels.local_chunks(a, b)
    assert_array_equal(b.T, a + np.arange(shape[1]) * 3 // shape[1] * 100)


def test_their_limit(kernels):
    with pytest.raises(croq.Error, match="at most 2048 bytes, but this one needs 2052"):
        kernels.local_chunks(numbers(2, 3 * 513), blank(3 * 513, 2))


def test_local_buffer_at_block_level(kernels):
    table, a = numbers(16), numbers(40)
    kernels.local_table(table, a)
    assert_array_equal(a, numbers(16)[numbers(40) % 16])
    assert_array_equal(table, [-1, *numbers(16)[1:]])


@pytest.mark.parametrize("layout", ["dense", "offset", "sliced"])
def test_several_copies_in_flight(kernels, layout):
    a, b, c = map(LAYOUTS[layout], [numbers(203), numbers(203) * 100, blank(203)])
    kernels.in_flight(a, b, c)
    assert_array_equal(c, a + b)


@pytest.mark.parametrize("shape", [(6, 8), (3, 4), (4, 5), (9, 12), (2, 11), (0, 0)])
def test_unequal_shapes_move_their_overlap(kernels, shape):
    a, b, c = numbers(*shape), blank(2, 6, 8), blank(5, 8)
    kernels.unequal(a, b, c)
    assert_array_equal(b, [window(a, (6, 8), (0, 0))] * 2)
    assert_array_equal(c, paste(blank(5, 8), a, (0, 0)))


def test_a_static_source_may_lack_rows(kernels):
    a, b, c = numbers(3, 8), blank(5, 8), blank(7, 8)
    kernels.fewer_rows(a, b, c)
    assert_array_equal(b, window(a, (5, 8), (0, 0)))
    assert_array_equal(c, paste(blank(7, 8), b, (0, 0)))


@pytest.mark.parametrize("shape", [(2, 8, 24), (3, 9, 13)])
def test_permutation_of_three_dimensions(kernels, shape):
    a = numbers(*shape)
    b, c = blank(2, *a.transpose(2, 0, 1).shape)
    kernels.permuted(a, b, c)
    assert_array_equal([b, c], [a.transpose(2, 0, 1)] * 2)


@pytest.mark.parametrize("shape", [(8, 16), (6, 13), (0, 2)])
def test_padding(kernels, shape):
    a = numbers(*shape, dtype="f4")
    b, c = blank(shape[0] + 3, shape[1] + 7, dtype="f4"), blank(7, 15, dtype="f4")
    kernels.padded(a, b, c)
    for actual, inside in [(b, a), (c, window(a, (4, 8), (4, 8)))]:
        assert_array_equal(actual, np.pad(inside, ((1, 2), (4, 3)), constant_values=-0.5))


def test_a_copy_reads_before_it_writes(kernels):
    a, b = numbers(9000), numbers(24, 24)
    moved = paste(a, a[:300], [3])
    kernels.onto_itself(a, b)
    assert_array_equal(a, window(moved, [9000], [1]))
    assert_array_equal(b, numbers(24, 24).T)


@pytest.mark.parametrize("name", TYPES)
def test_every_element_type_keeps_its_bits(build, arch, name):
    kernels = build("".join(map(TYPED.format, TYPES)), arch=arch)
    dtype = dtype_of(name)
    bits, limit = f"u{dtype.itemsize}", 2 if name == "bool" else 256**dtype.itemsize
    for size, x in [(256, 0), (202, 3), (78, -2)]:
        a, b = np.random.default_rng(0).integers(0, limit, size, bits), np.ones(size, bits)
        getattr(kernels, f"move_{name}")(a.view(dtype), x, b.view(dtype))
        assert_array_equal(b, window(a, [size], [x])[1::2].repeat(2))


def test_asynchronous_copies_use_cp_async(build, arch):
    assert re.search(r"cp\.async\.cg\.shared\.global .*, 16", build(SOURCE, arch=arch).ptx)
