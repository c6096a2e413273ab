// Stock mlir-opt inlines a helper and lowers affine loops, with its own passes,
// around tileflow ops.

// RUN: mlir-opt %s --load-dialect-plugin=%lib/libTileFlowPlugin.so \
// RUN:   -o %t.mlir \
// RUN:   --pass-pipeline='builtin.module(lower-affine,inline,tileflow-to-nvvm-pipeline{arch=sm_80})'
// RUN: mlir-opt %s --load-dialect-plugin=%lib/libTileFlowPlugin.so \
// RUN:   --load-pass-plugin=%lib/libTileFlowPlugin.so \
// RUN:   --pass-pipeline='builtin.module(lower-affine,inline,tileflow-to-nvvm-pipeline{arch=sm_80})' \
// RUN:   | diff - %t.mlir
// RUN: croq-translate --mlir-to-ptx %t.mlir | FileCheck %s --check-prefix=PTX
// RUN: croq run %t.mlir --device sim --arg arg0=1.5 | FileCheck %s

// PTX: .target sm_80
// CHECK: 12

func.func private @double(%m: memref<8xf32>) {
  %c8 = arith.constant 8 : index
  %x = tileflow.from_memref %m : memref<8xf32>
  tileflow.parallel thread (%i) in (%c8) {
    %old = tileflow.load %x[%i] : !tileflow.span<host f32 [8]>
    %new = arith.addf %old, %old : f32
    tileflow.store %new, %x[%i] : !tileflow.span<host f32 [8]>
  }
  return
}

func.func @main(%m: memref<8xf32>) -> f32 {
  affine.for %i = 0 to 3 {
    func.call @double(%m) : (memref<8xf32>) -> ()
  }
  %last = affine.load %m[7] : memref<8xf32>
  return %last : f32
}
