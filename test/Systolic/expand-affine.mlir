// RUN: croq-opt %s --tileflow-expand-affine | FileCheck %s --implicit-check-not=affine. --implicit-check-not=arith.select

// CHECK: scf.for
// CHECK: arith.floordivsi
// CHECK: scf.if
// CHECK: arith.floordivsi
// CHECK: memref.load
// CHECK: arith.ceildivsi
// CHECK: memref.store
func.func @f(%x: memref<8xf32>) {
  affine.for %i = 0 to 8 {
    affine.if affine_set<(i) : (i mod 3 == 0)>(%i) {
      %v = affine.load %x[%i floordiv 2] : memref<8xf32>
      affine.store %v, %x[%i ceildiv 3] : memref<8xf32>
    }
  }
  return
}
