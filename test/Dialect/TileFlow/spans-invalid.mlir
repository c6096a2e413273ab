// RUN: croq-opt --split-input-file --verify-diagnostics %s

func.func @f(%n: index) {
  // expected-error @below {{needs 1 extents for shared f32 [?], but has 2}}
  %0 = tileflow.alloc (%n, %n) : !tileflow.span<shared f32 [?]>
  return
}

// -----

func.func @f(%n: index) {
  // expected-error @below {{cannot state symbols, strides or an alignment in its result}}
  %0 = tileflow.alloc (%n) : !tileflow.span<shared f32 [N]>
  return
}

// -----

func.func @f(%n: index) {
  // expected-error @below {{a register buffer needs a static shape, but this is register f32 [?]}}
  %0 = tileflow.alloc (%n) : !tileflow.span<register f32 [?]>
  return
}

// -----

func.func @f(%n: index) {
  // expected-error @below {{has an offset, but is not in shared memory}}
  %0 = tileflow.alloc at %n : !tileflow.span<local f32 [4, 8]>
  return
}

// -----

func.func @f(%n: index) {
  // expected-error @below {{has a layout, which needs a static shape}}
  %0 = tileflow.alloc (%n) layout <[]> : !tileflow.span<shared f32 [?]>
  return
}

// -----

func.func @f() {
  // expected-error @below {{register f32 [4] has no dimension 1}}
  %0 = tileflow.alloc layout <[<4, thread * 1, dim 1 * 1>]> : !tileflow.span<register f32 [4]>
  return
}

// -----

func.func @f() {
  // expected-error @below {{has a layout for 2 of the 4 elements along dimension 0}}
  %0 = tileflow.alloc layout <[<2, thread * 1, dim 0 * 1>]> : !tileflow.span<register f32 [4]>
  return
}

// -----

func.func @f(%a: !tileflow.span<global f32 [M, N]>) {
  // expected-error @below {{needs 1 parameters for its type, but has 0}}
  %0 = tileflow.view %a : !tileflow.partition_view<!tileflow.span<global f32 [M, N]>, tile [4, ?]>
  return
}

// -----

func.func @f(%a: !tileflow.span<shared f32 [4, 8]>) {
  // expected-error @below {{failed to verify that the base is the view's}}
  %0 = "tileflow.view"(%a) : (!tileflow.span<shared f32 [4, 8]>) -> !tileflow.partition_view<!tileflow.span<global f32 [4, 8]>, tile [4, 4]>
  return
}

// -----

func.func @f(%a: !tileflow.span<shared f32 [4, 8]>) {
  // expected-error @below {{invalid kind of type specified}}
  %0 = tileflow.view %a : !tileflow.span<shared f32 [4, 8]>
  return
}

// -----

func.func @f(%v: !tileflow.partition_view<!tileflow.span<global f32 [M, N]>, tile [4, 8]>, %i: index) {
  // expected-error @below {{a tile of this view needs 2 indices, but has 1}}
  %0 = tileflow.tile %v[%i] : !tileflow.partition_view<!tileflow.span<global f32 [M, N]>, tile [4, 8]>
  return
}

// -----

func.func @f(%v: !tileflow.partition_view<!tileflow.span<global f32 [M, N]>, tile [4, 8]>, %i: index) {
  // expected-error @below {{failed to verify that the result is a tile of the view}}
  %0 = "tileflow.tile"(%v, %i, %i) : (!tileflow.partition_view<!tileflow.span<global f32 [M, N]>, tile [4, 8]>, index, index) -> !tileflow.span<shared f32 [4, 8]>
  return
}

// -----

func.func @f(%v: !tileflow.partition_view<!tileflow.span<global f32 [M, N]>, tile [4, 8]>) {
  // expected-error @below {{a grid of rank 2 has no dimension 2}}
  %0 = tileflow.grid %v, 2 : !tileflow.partition_view<!tileflow.span<global f32 [M, N]>, tile [4, 8]>
  return
}

// -----

func.func @f(%v: !tileflow.window_view<!tileflow.span<global f32 [M, N]>, tile [4, 8]>) {
  // expected-error @below {{this view has no grid: its index is not bounded}}
  %0 = tileflow.grid %v, 0 : !tileflow.window_view<!tileflow.span<global f32 [M, N]>, tile [4, 8]>
  return
}

// -----

func.func @f(%a: !tileflow.span<shared f32 [4, 8]>, %i: index) {
  // expected-error @below {{shared f32 [4, 8] takes at most 2 indices, not 3}}
  %0 = tileflow.slice %a[%i, %i, %i] : !tileflow.span<shared f32 [4, 8]>
  return
}

// -----

func.func @f(%a: !tileflow.span<register f32 [4, 8]>, %i: index) {
  // expected-error @below {{only a span in memory has slices}}
  %0 = tileflow.slice %a[%i] : !tileflow.span<register f32 [4, 8]>
  return
}

// -----

func.func @f(%a: !tileflow.span<shared f32 [4, 8]>) {
  // expected-error @below {{cannot view shared f32 [4, 8] (32 elements) as shared f32 [33] (33 elements)}}
  %0 = tileflow.reshape %a : !tileflow.span<shared f32 [4, 8]> to !tileflow.span<shared f32 [33]>
  return
}

// -----

func.func @f(%a: !tileflow.span<shared f32 [4, 8]>) {
  // expected-error @below {{cannot change the storage or the element type}}
  %0 = tileflow.reshape %a : !tileflow.span<shared f32 [4, 8]> to !tileflow.span<global f32 [4, 8]>
  return
}

// -----

func.func @f(%a: !tileflow.span<register f32 [4, 8]>) {
  // expected-error @below {{views of a fragment are not supported}}
  %0 = tileflow.reshape %a : !tileflow.span<register f32 [4, 8]> to !tileflow.span<register f32 [32]>
  return
}

// -----

func.func @f(%a: !tileflow.span<shared f32 [4, 8]>, %i: index) {
  // expected-error @below {{an element of shared f32 [4, 8] needs 2 indices, but has 1}}
  %0 = tileflow.load %a[%i] : !tileflow.span<shared f32 [4, 8]>
  return
}

// -----

func.func @f(%a: !tileflow.span<shared f32 [4, 8]>, %i: index) {
  // expected-error @below {{failed to verify that the result is an element}}
  %0 = "tileflow.load"(%a, %i, %i) : (!tileflow.span<shared f32 [4, 8]>, index, index) -> f16
  return
}

// -----

func.func @f(%a: !tileflow.span<shared f32 [4, 8]>, %x: f32) {
  // expected-error @below {{an element of shared f32 [4, 8] needs 2 indices, but has 0}}
  tileflow.store %x, %a[] : !tileflow.span<shared f32 [4, 8]>
  return
}

// -----

func.func @f(%a: !tileflow.span<shared f32 [4, 8]>, %x: i32) {
  // expected-error @below {{failed to verify that the value is an element}}
  "tileflow.fill"(%x, %a) : (i32, !tileflow.span<shared f32 [4, 8]>) -> ()
  return
}
