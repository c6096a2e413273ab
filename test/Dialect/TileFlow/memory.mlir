// The ops of MemoryOps.td.
// RUN: %{round-trip}

module attributes {tileflow.version = 1 : i64} {
  func.func @addresses(%arg0: !tileflow.span<global f32 [M, N]>, %arg1: !tileflow.span<shared i1 [4]>, %arg2: !tileflow.span<local f32 [4, 8]>) {
    %0 = tileflow.stride %arg0, 0 : !tileflow.span<global f32 [M, N]>
    %1 = tileflow.offset %arg0 : !tileflow.span<global f32 [M, N]>
    %2 = tileflow.memory %arg0 : !tileflow.span<global f32 [M, N]> -> memref<?xf32, 1>
    %3 = tileflow.memory %arg1 : !tileflow.span<shared i1 [4]> -> memref<?xi8, 3>
    %4 = tileflow.memory %arg2 : !tileflow.span<local f32 [4, 8]> -> memref<?xf32>
    %5 = tileflow.has_layout %arg0 align 16 : !tileflow.span<global f32 [M, N]>
    %6 = tileflow.assume_layout %arg0 : !tileflow.span<global f32 [M, N]> to !tileflow.span<global f32 [M, N], strides [?, 1], align 16>
    return
  }

  func.func @tensor_maps(%arg0: !tileflow.span<global f32 [M, N]>, %arg1: index, %arg2: index) {
    %0 = tileflow.tensor_map "a" %arg0 shape [%arg1, %arg1] strides [%arg1, %arg2] box [8, 32] swizzle 128 : !tileflow.span<global f32 [M, N]> -> !llvm.ptr
    %1 = tileflow.tensor_map store "a" %arg0 shape [%arg1] strides [%arg2] box [256] swizzle 0 : !tileflow.span<global f32 [M, N]> -> !llvm.ptr
    return
  }
}
