// RUN: croq-opt --split-input-file --tileflow-outline-kernels --verify-diagnostics %s | FileCheck %s

!span = !tileflow.span<global f32 [N]>

// CHECK: module attributes {gpu.container_module}
// CHECK: %[[N:.*]] = tileflow.extent %arg0, 0
// CHECK-NEXT: %[[A:.*]] = tileflow.memory %arg0
// CHECK-NEXT: %[[B:.*]] = tileflow.memory %arg1
// CHECK: gpu.launch_func @fast::@copy blocks in (%[[N]], %c1, %c1) threads in (%c32, %c1, %c1)
// CHECK-SAME: args(%[[N]] : index, %[[A]] : memref<?xf32, 1>, %[[B]] : memref<?xf32, 1>)
// CHECK: gpu.launch_func @general::@copy

// CHECK: gpu.module @fast
// CHECK-NEXT: gpu.func @copy(%arg0: index {llvm.range = {{[^}]*}}},
// CHECK-SAME: %arg1: memref<?xf32, 1> {llvm.noalias, llvm.readonly}, %arg2: memref<?xf32, 1>)
// CHECK-SAME: known_block_size = array<i32: 32, 1, 1>
// CHECK: gpu.block_id x
// CHECK: gpu.module @general
// CHECK-NEXT: gpu.func @copy() kernel {
func.func @copy(%a: !span, %b: !span {tileflow.written}, %threads: index) {
  %c32 = arith.constant 32 : index
  %n = tileflow.extent %a, 0 : !span
  tileflow.launch fast "copy" (%i) in (%n) threads %c32 {
    %again = tileflow.extent %a, 0 : !span
    %j = arith.remui %i, %n : index
    %k = arith.remui %c32, %again : index
    %from = tileflow.memory %a : !span -> memref<?xf32, 1>
    %to = tileflow.memory %b : !span -> memref<?xf32, 1>
    %x = memref.load %from[%j] : memref<?xf32, 1>
    memref.store %x, %to[%k] : memref<?xf32, 1>
  }
  tileflow.launch general "copy" () in () threads %threads {}
  return
}
