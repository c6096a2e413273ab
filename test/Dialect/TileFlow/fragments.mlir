// The ops of FragmentOps.td.
// RUN: %{round-trip}

module attributes {tileflow.version = 1 : i64} {
  func.func @products(%arg0: !tileflow.span<shared f16 [4, 16]>, %arg1: !tileflow.span<shared f16 [16, 8]>, %arg2: !tileflow.span<register f32 [4, 8]>) {
    %0 = tileflow.mma row %arg0, col %arg1 into %arg2 : !tileflow.span<shared f16 [4, 16]>, !tileflow.span<shared f16 [16, 8]>, !tileflow.span<register f32 [4, 8]> -> !tileflow.future<mma, !tileflow.span<register f32 [4, 8]>>
    tileflow.mma grouped warpgroup row %arg0, col %arg1 into %arg2 schedule [0] team <width = 128> : !tileflow.span<shared f16 [4, 16]>, !tileflow.span<shared f16 [16, 8]>, !tileflow.span<register f32 [4, 8]>
    return
  }

  func.func @elements(%arg0: !tileflow.span<global f32 [4, 8]>, %arg1: !tileflow.span<register f32 [4, 8]>, %arg2: index) {
    tileflow.fragment.copy %arg1 to %arg0 : !tileflow.span<register f32 [4, 8]>, !tileflow.span<global f32 [4, 8]>
    tileflow.fragment.copy %arg0 to %arg1 outside(1.000000e+00 : f32) team <> : !tileflow.span<global f32 [4, 8]>, !tileflow.span<register f32 [4, 8]>
    tileflow.apply (%arg3, %arg4) in (%arg2, %arg2) {
      %0 = tileflow.load %arg1[%arg3, %arg4] : !tileflow.span<register f32 [4, 8]>
    }
    tileflow.apply (%arg3) in (%arg2) layout <[<4, thread * 1, dim 0 * 1>]> team <> {
    }
    return
  }

  func.func @folds(%arg0: !tileflow.span<global f32 [4, 8]>, %arg1: !tileflow.span<register f32 [4, 8]>, %arg2: !tileflow.span<register f32 [4]>, %arg3: !tileflow.span<register i32 [4]>) {
    tileflow.reduce add accumulate %arg1 times(%arg0 : !tileflow.span<global f32 [4, 8]>) axes [1] to %arg2 : !tileflow.span<register f32 [4, 8]>, !tileflow.span<register f32 [4]>
    tileflow.reduce max %arg0 axes [1] to %arg2 position(%arg3 : !tileflow.span<register i32 [4]>) : !tileflow.span<global f32 [4, 8]>, !tileflow.span<register f32 [4]>
    tileflow.reduce min partial %arg1 axes [1] to %arg1 team <> : !tileflow.span<register f32 [4, 8]>, !tileflow.span<register f32 [4, 8]>
    tileflow.scan mul %arg0 axis 0 to %arg1 : !tileflow.span<global f32 [4, 8]>, !tileflow.span<register f32 [4, 8]>
    tileflow.scan add partial %arg1 axis 1 to %arg1 team <> : !tileflow.span<register f32 [4, 8]>, !tileflow.span<register f32 [4, 8]>
    tileflow.all_reduce %arg2 team <> : !tileflow.span<register f32 [4]>
    return
  }
}
