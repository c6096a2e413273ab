// RUN: croq-opt %s --pass-pipeline='builtin.module(gpu.module(tileflow-narrow-indices,cse))' | FileCheck %s

gpu.module @fast {
  // The loop and the row fit 32 bits, but the offset need not.
  // CHECK-LABEL: @mixed
  // CHECK: scf.for %[[K:.*]] = {{.*}} : i32
  // CHECK: %[[ROW:.*]] = arith.muli %[[K]], {{.*}} : i32
  // CHECK: %[[WIDE:.*]] = arith.index_cast %[[ROW]] : i32 to index
  // CHECK: arith.muli %[[WIDE]], %arg1 : index
  gpu.func @mixed(%n: index {llvm.range = #llvm.constant_range<i64, 0, 2147483648>},
                  %pitch: index, %m: memref<?xf32, 1>, %x: f32) kernel {
    %c64 = arith.constant 64 : index
    %tiles = arith.ceildivsi %n, %c64 : index
    affine.for %k = 0 to %tiles {
      %row = arith.muli %k, %c64 : index
      %offset = arith.muli %row, %pitch : index
      memref.store %x, %m[%offset] : memref<?xf32, 1>
    }
    gpu.return
  }

  // The last step would overflow a 32-bit counter, and the product its result.
  // CHECK-LABEL: @too_large
  // CHECK-NOT: i32
  gpu.func @too_large(%n: index {llvm.range = #llvm.constant_range<i64, 0, 2147483648>},
                      %m: memref<?xf32, 1>, %x: f32) kernel {
    %block = gpu.block_id x
    %c2 = arith.constant 2 : index
    %offset = arith.muli %block, %c2 : index
    affine.for %k = 0 to %n step 2 {
      memref.store %x, %m[%offset] : memref<?xf32, 1>
    }
    gpu.return
  }
}
