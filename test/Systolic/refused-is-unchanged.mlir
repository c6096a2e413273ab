// RUN: not croq-opt %s --tileflow-generate-pe-arrays --mlir-print-ir-after-failure 2>&1 | FileCheck %s

// The first nest is legal, and stays as it is all the same.
// CHECK: error: the flow dependence
// CHECK: IR Dump After
// CHECK-NEXT: func.func @f(%arg0: memref<10xf32>) {
// CHECK-NEXT: affine.for %[[I:.*]] = 0 to 8 {
// CHECK-NEXT: tileflow.unfold %[[I]]
// CHECK-NEXT: affine.load %arg0[%[[I]]]
// CHECK-NEXT: affine.store
// CHECK-NEXT: }
// CHECK-NEXT: affine.for
func.func @f(%x: memref<10xf32>) {
  affine.for %i = 0 to 8 {
    tileflow.unfold %i
    %v = affine.load %x[%i] : memref<10xf32>
    affine.store %v, %x[%i + 1] : memref<10xf32>
  }
  affine.for %i = 0 to 8 {
    tileflow.unfold %i
    %v = affine.load %x[%i] : memref<10xf32>
    affine.store %v, %x[%i + 2] : memref<10xf32>
  }
  return
}
