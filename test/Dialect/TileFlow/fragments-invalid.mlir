// RUN: croq-opt --split-input-file --verify-diagnostics %s

func.func @f(%a: !tileflow.span<shared f32 [4, 8]>) {
  // expected-error @below {{an accumulator is a fragment, not shared f32 [4, 8]}}
  tileflow.mma row %a, row %a into %a : !tileflow.span<shared f32 [4, 8]>, !tileflow.span<shared f32 [4, 8]>, !tileflow.span<shared f32 [4, 8]>
  return
}

// -----

func.func @f(%a: !tileflow.span<global f32 [M, N]>, %c: !tileflow.span<register f32 [4, 8]>) {
  // expected-error @below {{MMA multiplies matrices of static shape, not global f32 [M, N]}}
  tileflow.mma row %a, row %a into %c : !tileflow.span<global f32 [M, N]>, !tileflow.span<global f32 [M, N]>, !tileflow.span<register f32 [4, 8]>
  return
}

// -----

func.func @f(%a: !tileflow.span<shared f32 [4, 8]>, %c: !tileflow.span<register f32 [4, 8]>) {
  // expected-error @below {{the operands disagree on K: shared f32 [4, 8] has 8, and shared f32 [4, 8] has 4}}
  tileflow.mma row %a, col %a into %c : !tileflow.span<shared f32 [4, 8]>, !tileflow.span<shared f32 [4, 8]>, !tileflow.span<register f32 [4, 8]>
  return
}

// -----

func.func @f(%a: !tileflow.span<shared f32 [4, 8]>, %c: !tileflow.span<register f32 [4, 8]>) {
  // expected-error @below {{the product is [4, 4], but the accumulator is register f32 [4, 8]}}
  tileflow.mma row %a, row %a into %c : !tileflow.span<shared f32 [4, 8]>, !tileflow.span<shared f32 [4, 8]>, !tileflow.span<register f32 [4, 8]>
  return
}

// -----

func.func @f(%a: !tileflow.span<shared f32 [4, 8]>, %c: !tileflow.span<register f32 [4, 4]>) {
  // expected-error @below {{gives '!tileflow.future<mma, !tileflow.span<register f32 [4, 4]>>', and only if it is not grouped}}
  %0 = tileflow.mma row %a, row %a into %c : !tileflow.span<shared f32 [4, 8]>, !tileflow.span<shared f32 [4, 8]>, !tileflow.span<register f32 [4, 4]> -> !tileflow.future<dma, !tileflow.span<shared f32 [4, 8]>>
  return
}

// -----

func.func @f(%a: !tileflow.span<shared f32 [4, 8]>, %b: !tileflow.span<global f32 [4, 8]>) {
  // expected-error @below {{neither shared f32 [4, 8] nor global f32 [4, 8] is a fragment}}
  tileflow.fragment.copy %a to %b : !tileflow.span<shared f32 [4, 8]>, !tileflow.span<global f32 [4, 8]>
  return
}

// -----

func.func @f(%a: !tileflow.span<shared f32 [4, 8]>, %b: !tileflow.span<register f32 [4]>) {
  // expected-error @below {{the shapes of shared f32 [4, 8] and register f32 [4] differ}}
  tileflow.fragment.copy %a to %b : !tileflow.span<shared f32 [4, 8]>, !tileflow.span<register f32 [4]>
  return
}

// -----

func.func @f(%a: !tileflow.span<shared f32 [4, 8]>, %b: !tileflow.span<register f32 [4, 8]>) {
  // expected-error @below {{needs an outside value of type 'f32'}}
  tileflow.fragment.copy %a to %b outside(0 : i32) : !tileflow.span<shared f32 [4, 8]>, !tileflow.span<register f32 [4, 8]>
  return
}

// -----

func.func @f() {
  // expected-error @below {{'apply' has 1 to 8 indices, not 0}}
  tileflow.apply () in () {}
  return
}

// -----

func.func @f(%n: index) {
  // expected-error @below {{has no index 1, which its layout names}}
  tileflow.apply (%i) in (%n) layout <[<4, thread * 1, dim 1 * 1>]> {}
  return
}

// -----

func.func @f(%n: index) {
  tileflow.apply (%i) in (%n) {
    // expected-error @below {{the body of an 'apply' holds scalar statements only}}
    tileflow.barrier block
  }
  return
}

// -----

func.func @f(%a: !tileflow.span<register f32 [4, 8]>, %b: !tileflow.span<register f32 [4]>) {
  // expected-error @below {{register f32 [4, 8] has no dimension 2}}
  tileflow.reduce add %a axes [2] to %b : !tileflow.span<register f32 [4, 8]>, !tileflow.span<register f32 [4]>
  return
}

// -----

func.func @f(%a: !tileflow.span<register f32 [4, 8]>, %b: !tileflow.span<register f32 [4]>) {
  // expected-error @below {{axis 1 is named twice}}
  tileflow.reduce add %a axes [1, 1] to %b : !tileflow.span<register f32 [4, 8]>, !tileflow.span<register f32 [4]>
  return
}

// -----

func.func @f(%a: !tileflow.span<register f32 [4, 8]>) {
  // expected-error @below {{a reduction needs an axis}}
  tileflow.reduce add %a axes [] to %a : !tileflow.span<register f32 [4, 8]>, !tileflow.span<register f32 [4, 8]>
  return
}

// -----

func.func @f(%a: !tileflow.span<register f32 [4, 8]>, %b: !tileflow.span<register f32 [4]>) {
  // expected-error @below {{reducing register f32 [4, 8] along [0] gives register f32 [8], but the destination is register f32 [4]}}
  tileflow.reduce add %a axes [0] to %b : !tileflow.span<register f32 [4, 8]>, !tileflow.span<register f32 [4]>
  return
}

// -----

func.func @f(%a: !tileflow.span<register f32 [4, 8]>, %b: !tileflow.span<register f32 [4]>) {
  // expected-error @below {{folds with add, mul, min or max}}
  tileflow.reduce xor %a axes [1] to %b : !tileflow.span<register f32 [4, 8]>, !tileflow.span<register f32 [4]>
  return
}

// -----

func.func @f(%a: !tileflow.span<register f32 [4, 8]>, %b: !tileflow.span<register f32 [4]>) {
  // expected-error @below {{takes a factor only for a sum}}
  tileflow.reduce max %a times(%a : !tileflow.span<register f32 [4, 8]>) axes [1] to %b : !tileflow.span<register f32 [4, 8]>, !tileflow.span<register f32 [4]>
  return
}

// -----

func.func @f(%a: !tileflow.span<register f32 [4, 8]>, %b: !tileflow.span<register f32 [4]>) {
  // expected-error @below {{a position is that of a minimum or a maximum along one axis, and does not accumulate}}
  tileflow.reduce add %a axes [1] to %b position(%b : !tileflow.span<register f32 [4]>) : !tileflow.span<register f32 [4, 8]>, !tileflow.span<register f32 [4]>
  return
}

// -----

func.func @f(%a: !tileflow.span<register f32 [4, 8]>, %b: !tileflow.span<register f32 [4]>) {
  // expected-error @below {{positions are 32 or 64-bit integers, not f32}}
  tileflow.reduce max %a axes [1] to %b position(%b : !tileflow.span<register f32 [4]>) : !tileflow.span<register f32 [4, 8]>, !tileflow.span<register f32 [4]>
  return
}

// -----

func.func @f(%a: !tileflow.span<register f32 [4, 8]>) {
  // expected-error @below {{register f32 [4, 8] has no dimension 2}}
  tileflow.scan add %a axis 2 to %a : !tileflow.span<register f32 [4, 8]>, !tileflow.span<register f32 [4, 8]>
  return
}

// -----

func.func @f(%a: !tileflow.span<shared i1 [4]>) {
  // expected-error @below {{cannot fold into shared bool [4]: use a wider element type}}
  tileflow.scan add %a axis 0 to %a : !tileflow.span<shared i1 [4]>, !tileflow.span<shared i1 [4]>
  return
}

// -----

func.func @f(%a: !tileflow.span<shared f32 [4, 8]>) {
  // expected-error @below {{only a fragment has partial sums, not shared f32 [4, 8]}}
  tileflow.all_reduce %a : !tileflow.span<shared f32 [4, 8]>
  return
}
