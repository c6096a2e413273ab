// The ops of SpanOps.td.
// RUN: %{round-trip}

module attributes {tileflow.version = 1 : i64} {
  func.func @buffers(%arg0: index, %arg1: index) {
    %0 = tileflow.alloc : !tileflow.span<local f32 [4, 8]>
    %row = tileflow.alloc "row" (%arg0) : !tileflow.span<global ui8 [2, ?]>
    %1 = tileflow.alloc implicit (%arg0) at %arg1 : !tileflow.span<shared f32 [?]>
    %acc = tileflow.alloc "acc" layout <[<4, thread * 1, dim 0 * 1>]> team <width = 32> : !tileflow.span<register f32 [4]>
    return
  }

  func.func @views(%arg0: !tileflow.span<global f32 [M, N]>, %arg1: index) {
    %0 = tileflow.view %arg0 (%arg1) : !tileflow.partition_view<!tileflow.span<global f32 [M, N]>, tile [4, ?]>
    %1 = tileflow.grid %0, 1 : !tileflow.partition_view<!tileflow.span<global f32 [M, N]>, tile [4, ?]>
    %2 = tileflow.tile %0[%arg1, %1] : !tileflow.partition_view<!tileflow.span<global f32 [M, N]>, tile [4, ?]>
    %3 = tileflow.slice %2[%arg1] : !tileflow.span<global f32 [4, ?]>
    %4 = tileflow.reshape %3 (%arg1) : !tileflow.span<global f32 [?]> to !tileflow.span<global f32 [1, ?]>
    %5 = tileflow.view %arg0 : !tileflow.window_view<!tileflow.span<global f32 [M, N]>, tile [4, 8]>
    return
  }

  func.func @elements(%arg0: !tileflow.span<global ui8 [N]>, %arg1: !tileflow.span<shared i8 []>, %arg2: index) {
    %0 = tileflow.load %arg0[%arg2] : !tileflow.span<global ui8 [N]>
    tileflow.store %0, %arg1[] : !tileflow.span<shared i8 []>
    tileflow.store %0, %arg0[%arg2] team <width = 1> : !tileflow.span<global ui8 [N]>
    tileflow.fill %0, %arg1 : !tileflow.span<shared i8 []>
    tileflow.fill %0, %arg0 team <> : !tileflow.span<global ui8 [N]>
    return
  }
}
