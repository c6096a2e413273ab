"""Functions of another compiler: memrefs, with tileflow ops among them."""

import numpy as np
import pytest

import croq

SOURCE = """
!matrix = memref<?x?xf32, strided<[?, ?], offset: ?>, 1>
!part = memref<3x4xf32, strided<[?, ?], offset: ?>, 1>
!row = memref<4xf32, strided<[?], offset: ?>, 1>

func.func @subviews(%a: !matrix, %out: memref<3x4xf32, 1>, %last: memref<4xf32, 1>, %i: index) {
  %c1 = arith.constant 1 : index
  %part = memref.subview %a[%i, 1] [3, 4] [2, 3] : !matrix to !part
  %row = memref.subview %a[%i, 2] [1, 4] [1, 1] : !matrix to !row
  %from = tileflow.from_memref %part : !part
  tileflow.parallel block (%b) in (%c1) {
    %buffer = memref.alloc() : memref<3x4xf32, 3>
    %staged = tileflow.from_memref %buffer : memref<3x4xf32, 3>
    tileflow.dma.copy %from to %staged
        : !tileflow.span<global f32 [3, 4]>, !tileflow.span<shared f32 [3, 4]>
    memref.copy %buffer, %out : memref<3x4xf32, 3> to memref<3x4xf32, 1>
    memref.copy %row, %last : !row to memref<4xf32, 1>
    memref.dealloc %buffer : memref<3x4xf32, 3>
  }
  return
}

func.func @reverse(%a: !tileflow.span<host i32 [N]>) -> memref<?xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = tileflow.to_memref %a : !tileflow.span<host i32 [N]> to memref<?xi32>
  %n = memref.dim %m, %c0 : memref<?xi32>
  %result = memref.alloc(%n) : memref<?xi32>
  %again = tileflow.from_memref %m : memref<?xi32>
  %end = arith.subi %n, %c1 : index
  tileflow.parallel block (%i) in (%n) {
    %x = tileflow.load %again[%i] : !tileflow.span<host i32 [?]>
    %j = arith.subi %end, %i : index
    memref.store %x, %result[%j] : memref<?xi32>
  }
  return %result : memref<?xi32>
}

func.func @element(%a: memref<5xi32>, %i: index) -> i32 {
  %any = memref.cast %a : memref<5xi32> to memref<?xi32>
  %x = memref.load %any[%i] : memref<?xi32>
  return %x : i32
}
"""


@pytest.fixture
def kernels(build, arch):
    return build(SOURCE, arch=arch, suffix=".mlir")


@pytest.mark.parametrize("order", ["C", "F"])
def test_subviews(kernels, order):
    a = np.asarray(np.arange(9 * 12, dtype=np.float32).reshape(9, 12), order=order)
    out, last = np.zeros((3, 4), np.float32), np.zeros(4, np.float32)
    kernels.subviews(a, out, last, 3)
    np.testing.assert_array_equal(out, a[3:9:2, 1::3])
    np.testing.assert_array_equal(last, a[3, 2:6])


def test_a_round_trip_and_a_result(kernels):
    a = np.arange(14, dtype=np.int32)[::2]
    np.testing.assert_array_equal(kernels.reverse(a), a[::-1])


def test_loads_are_checked(kernels):
    a = np.arange(10, 15, dtype=np.int32)
    assert kernels.element(a, 4) == 14
    with pytest.raises(croq.Error, match="5"):
        kernels.element(a, 5)
