// RUN: croq-opt %s --convert-memref-to-tileflow --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: @signature(
// CHECK-SAME: %[[A:.*]]: !tileflow.span<global f16 [?, 8]>) -> !tileflow.span<host f16 [?]>
// CHECK: %[[N:.*]] = tileflow.extent %[[A]], 0
// CHECK: %[[B:.*]] = tileflow.alloc (%[[N]])
// CHECK: %[[X:.*]] = tileflow.load %[[A]]
// CHECK: tileflow.store %[[X]], %[[B]]
// CHECK-NEXT: return %[[B]]
func.func @signature(%a: memref<?x8xf16, strided<[?, 2], offset: ?>, #gpu.address_space<global>>)
    -> memref<?xf16> {
  %c0 = arith.constant 0 : index
  %n = memref.dim %a, %c0 : memref<?x8xf16, strided<[?, 2], offset: ?>, #gpu.address_space<global>>
  %b = memref.alloc(%n) : memref<?xf16>
  %x = memref.load %a[%c0, %c0] : memref<?x8xf16, strided<[?, 2], offset: ?>, #gpu.address_space<global>>
  memref.store %x, %b[%c0] : memref<?xf16>
  return %b : memref<?xf16>
}

// CHECK-LABEL: @variable
// CHECK: memref.alloca() : memref<f32>
func.func @variable() {
  %x = memref.alloca() : memref<f32>
  return
}

// -----

// expected-error @+1 {{no storage matches the memory space}}
func.func @space(%a: memref<4xf32, 7>) {
  return
}

// -----

func.func @layout(%a: memref<4xf32, affine_map<(i) -> (i floordiv 2)>>) {
  // expected-error @+2 {{a span needs a strided layout}}
  // expected-error @+1 {{failed to infer returned types}}
  %b = "tileflow.from_memref"(%a) : (memref<4xf32, affine_map<(i) -> (i floordiv 2)>>) -> !tileflow.span<host f32 [4]>
  return
}

// -----

func.func @storage(%a: !tileflow.span<global f32 [4]>) {
  // expected-error @+1 {{cannot view global f32 [4] as 'memref<4xf32>', which holds f32 [4]}}
  %m = tileflow.to_memref %a : !tileflow.span<global f32 [4]> to memref<4xf32>
  return
}

// -----

func.func @address(%a: memref<4xf32>) {
  // expected-error @+1 {{'memref.extract_aligned_pointer_as_index' cannot take a memref in a tile program}}
  %p = memref.extract_aligned_pointer_as_index %a : memref<4xf32> -> index
  return
}

// -----

memref.global @table : memref<4xf32>

func.func @global() {
  %m = memref.get_global @table : memref<4xf32>
  // expected-error @+1 {{this memref must come from a parameter, a buffer or a span}}
  %a = tileflow.from_memref %m : memref<4xf32>
  return
}
