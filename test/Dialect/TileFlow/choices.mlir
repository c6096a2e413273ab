// The ops of ChoiceOps.td and AtomicOps.td.
// RUN: %{round-trip}

module attributes {tileflow.version = 1 : i64} {
  func.func @choices(%arg0: index, %arg1: !tileflow.span<global f32 [8]>, %arg2: !tileflow.span<global f32 [8]>) {
    %0 = tileflow.select %arg0 of %arg1, %arg2 : !tileflow.span<global f32 [8]>, !tileflow.span<global f32 [8]> -> !tileflow.span<global f32 [8]>
    %1 = tileflow.future.variable "f"
    %2 = tileflow.future.variable "g"
    %3 = tileflow.dma.copy %arg1 to %arg2 : !tileflow.span<global f32 [8]>, !tileflow.span<global f32 [8]> -> !tileflow.future<dma, !tileflow.span<global f32 [8]>>
    tileflow.future.assign %1, %arg2 after(%3 : !tileflow.future<dma, !tileflow.span<global f32 [8]>>) : !tileflow.span<global f32 [8]>
    tileflow.future.rotate %1, %2
    tileflow.future.wait %2
    %4 = tileflow.future.data %2 : !tileflow.span<global f32 [8]>
    return
  }
  func.func @atomics(%arg0: index, %arg1: i32, %arg2: !tileflow.span<global ui32 [8]>) {
    %0 = tileflow.atomic max %arg1, %arg2[%arg0] : !tileflow.span<global ui32 [8]>
    %1 = tileflow.atomic exchange %arg1, %arg2[%arg0] if %0 : !tileflow.span<global ui32 [8]>
    tileflow.fence
    tileflow.fence device
    tileflow.named_barrier wait %arg0 threads %arg0
    %2 = tileflow.event.counters global "e" ready arrivals 4 : !tileflow.event<2>
    return
  }
}
