// RUN: croq-opt --split-input-file --verify-diagnostics %s

func.func @f(%a: !tileflow.span<global f32 [M, N]>) {
  // expected-error @below {{global f32 [M, N] has no dimension 2}}
  %0 = tileflow.stride %a, 2 : !tileflow.span<global f32 [M, N]>
  return
}

// -----

func.func @f(%a: !tileflow.span<global f32 [M, N]>) {
  // expected-error @below {{inferred type(s) 'memref<?xf32, 1>' are incompatible with return type(s) of operation 'memref<?xf32, 3>'}}
  // expected-error @below {{failed to infer returned types}}
  %0 = tileflow.memory %a : !tileflow.span<global f32 [M, N]> -> memref<?xf32, 3>
  return
}

// -----

func.func @f(%a: index) {
  // expected-error @below {{operand #0 must be a span}}
  %0 = "tileflow.offset"(%a) : (index) -> index
  return
}

// -----

func.func @f(%a: !tileflow.span<global f32 [M, N]>) {
  // expected-error @below {{needs a power of two as its alignment, not 24}}
  %0 = tileflow.has_layout %a align 24 : !tileflow.span<global f32 [M, N]>
  return
}

// -----

func.func @f(%a: !tileflow.span<global f32 [M, N]>) {
  // expected-error @below {{can add only strides and an alignment to a type}}
  %0 = tileflow.assume_layout %a : !tileflow.span<global f32 [M, N]> to !tileflow.span<global f32 [4, 8]>
  return
}

// -----

func.func @f(%a: !tileflow.span<global f32 [M, N]>, %n: index) {
  // expected-error @below {{needs 1 to 5 dimensions, each with an extent, a stride and a box extent}}
  %0 = tileflow.tensor_map "a" %a shape [%n] strides [%n] box [8, 8] swizzle 0 : !tileflow.span<global f32 [M, N]> -> !llvm.ptr
  return
}

// -----

func.func @f(%a: !tileflow.span<global f32 [M, N]>, %n: index) {
  // expected-error @below {{has a box extent of 257, outside 1 to 256}}
  %0 = tileflow.tensor_map "a" %a shape [%n] strides [%n] box [257] swizzle 0 : !tileflow.span<global f32 [M, N]> -> !llvm.ptr
  return
}

// -----

func.func @f(%a: !tileflow.span<global f32 [M, N]>, %n: index) {
  // expected-error @below {{has a swizzle of 0, 32, 64 or 128 bytes, not 16}}
  %0 = tileflow.tensor_map "a" %a shape [%n] strides [%n] box [8] swizzle 16 : !tileflow.span<global f32 [M, N]> -> !llvm.ptr
  return
}
