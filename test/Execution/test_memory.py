"""Aliasing, the planning of shared memory, and addresses past 2^32."""

import numpy as np
import pytest
from arrays import EXAMPLES, blank, numbers
from numpy.testing import assert_array_equal

import croq

SOURCE = """
__co__ void doubled(global s32 [N] a, global s32 [N] b) {
  parallel i by cdiv(N, 32), t by 32
    if (i # t < N) b.at(i # t) = 2 * a.at(i # t);
}
__co__ void tilewise(global s32 [N] a, global s32 [N] b) {
  parallel i by cdiv(N, 64) : block {
    f = dma.copy a.subspan(64).at(i) => shared;
    parallel t by 64 : thread b.subspan(64).at(i).at(t) = f.data.at(63 - t);
  }
}
__co__ void copied(global s32 [N] a, global s32 [N] b) {
  parallel i by cdiv(N, 64) : block dma.copy a.subspan(64).at(i) => b.subspan(64).at(i);
}
__co__ void mirrored(global s32 [N] a, global s32 [N] b) {
  parallel t by N b.at(t) = a.at(N - 1 - t);
}
__co__ void read_again(global s32 [N] a, global s32 [N] b) {
  parallel t by N {
    b.at(t) = a.at(t) + 1;
    b.at(t) *= a.at(t);
  }
}
__co__ void on_host(s32 [N] a, s32 [N] b) {
  parallel t by N b.at(t) = a.at(N - 1 - t);
}
__co__ void one_after_another(global s32 [3, 256] a) {
  parallel by 1 : block {
    shared s32 [256] kept;
    dma.copy a.subspan(1, _).at(0, 0).sqz() => kept;
    foreach round in 2 {
      shared s32 [100, 256] first;
      shared s32 [256, 100] second;
      parallel t by 256 : thread first.at(0, t) = kept.at(t) + round;
      parallel t by 256 : thread a.at(1, t) += first.at(0, 255 - t);
      parallel t by 256 : thread second.at(t / 100, t % 100) = a.at(1, t);
      parallel t by 256 : thread a.at(2, 255 - t) += second.at(t / 100, t % 100) + kept.at(t);
    }
  }
}
__co__ void of_any_size(global u8 [2] a, int size) {
  parallel by 1 : block {
    shared u8 [size] s;
    s.at(size - 1) = a.at(0);
    a.at(1) = s.at(size - 1);
  }
}
__co__ void two_of_any_size(global u8 [2] a, int size) {
  parallel by 1 : block {
    shared u8 [size] first;
    shared u8 [size] second;
    first.at(size - 1) = a.at(0);
    a.at(0) = first.at(size - 1) + 1;
    second.at(size - 1) = a.at(1);
    a.at(1) = second.at(size - 1) + 1;
  }
}
__co__ void far_rows(global u8 [M, N] a, global u8 [M, 64] b) {
  parallel i by M : block {
    f = dma.copy.async a.view(1, 64).from(i, N - 64) => shared;
    wait f;
    dma.copy f.data => b.subspan(1, 64).at(i, 0);
    a.at(i, N - 1) = i;
  }
}
__co__ void far_product(global u8 [N] a, int row, int pitch, global s32 [1] rows) {
  parallel by 1 {
    a.at(row * pitch) = 1;
    a.at(rows.at(0) * pitch + 1) = 2;
  }
}
"""

FULL = """
__co__ void full(global u8 [2] a) {
  parallel by 1 : block {
    shared u8 [SIZE] s;
    s.at(SIZE - 1) = a.at(0);
    a.at(1) = s.at(SIZE - 1);
  }
}
"""
SHARED_BYTES = {"sm_80": 163 * 1024, "sm_90a": 227 * 1024}


@pytest.fixture
def kernels(build, arch):
    return build(SOURCE, arch=arch)


def test_in_place_where_that_is_safe(kernels):
    a = numbers(128)
    kernels.doubled(a, a)
    assert_array_equal(a, 2 * numbers(128))
    kernels.tilewise(a, a)
    kernels.copied(a, a)
    assert_array_equal(a, 2 * numbers(128).reshape(2, 64)[:, ::-1].ravel())


def test_the_add_example_in_place(build, arch):
    a = numbers(3, 1100, dtype="f4")
    build(EXAMPLES / "add.co", arch=arch).add(a, a, a)
    assert_array_equal(a, 2 * numbers(3, 1100))


@pytest.mark.parametrize("function", ["mirrored", "read_again", "on_host"])
def test_in_place_is_refused_elsewhere(kernels, function):
    a = numbers(64)
    with pytest.raises(croq.Error, match="'b'.*overlap.*'a'|'a'.*'b'.*overlap"):
        getattr(kernels, function)(a, a)
    assert_array_equal(a, numbers(64))


def test_other_overlaps_are_refused(kernels):
    a = numbers(64)
    for source, dest in [(a[1:], a[:-1]), (a[::-1], a), (a[:32], a[::2])]:
        with pytest.raises(croq.Error, match="overlap"):
            kernels.doubled(source, dest)
    with pytest.raises(croq.Error, match="'b'.*overlaps itself"):
        kernels.doubled(numbers(8), np.lib.stride_tricks.as_strided(a, (8,), (0,)))


def test_interleaved_slices_do_not_overlap(kernels):
    a = numbers(64)
    kernels.mirrored(a[::2], a[1::2])
    assert_array_equal(a[1::2], numbers(64)[::2][::-1])


def test_buffers_that_are_never_live_together_share_memory(kernels):
    a, expected = numbers(3, 256), numbers(3, 256)
    kernels.one_after_another(a)
    for round_ in range(2):
        expected[1] += expected[0, ::-1] + round_
        expected[2] += (expected[1] + expected[0])[::-1]
    assert_array_equal(a, expected)


def test_so_do_buffers_of_run_time_size(kernels, arch):
    a = np.uint8([3, 5])
    kernels.two_of_any_size(a, SHARED_BYTES[arch])
    assert a.tolist() == [4, 6]


def test_the_limit_of_shared_memory(build, compile_error, kernels, arch):
    limit, a, b = SHARED_BYTES[arch], np.uint8([9, 0]), np.uint8([9, 0])
    build(FULL, arch=arch, defines={"SIZE": limit}).full(a)
    kernels.of_any_size(b, limit)
    assert a[1] == b[1] == 9

    message = f"needs {limit + 1} bytes of shared memory, but {arch} has {limit}"
    assert message in compile_error(FULL, arch=arch, defines={"SIZE": limit + 1})
    with pytest.raises(croq.Error, match=f"{message}: {limit + 1} for '"):
        kernels.of_any_size(a, limit + 1)


@pytest.mark.parametrize("shape", [(5, 2**30 + 16), (5, 2**30 + 1), (1, 2**32 + 80)])
def test_offsets_past_32_bits(kernels, shape):
    rows, columns = shape
    memory, ends, b = kernels.context.allocate(rows * columns), numbers(rows, 64), blank(rows, 64)
    ends, b = ends.astype("u1"), b.astype("u1")
    for i, end in enumerate(ends):
        memory.write(end, (i + 1) * columns - 64)
    kernels.far_rows(croq.DeviceArray(memory.address, b.dtype, shape, (columns, 1), memory), b)
    assert_array_equal(b, ends)
    assert [memory.read((i + 1) * columns - 1, 1)[0] for i in range(rows)] == list(range(rows))


def test_products_of_indices_do_not_wrap(kernels):
    size = 70_000**2
    memory = kernels.context.allocate(size + 2)
    memory.write(np.uint8([0, 0]), size)
    a = croq.DeviceArray(memory.address, np.dtype("u1"), (size + 2,), (1,), memory)
    kernels.far_product(a, 70_000, 70_000, np.int32([70_000]))
    assert memory.read(size, 2).tolist() == [1, 2]
