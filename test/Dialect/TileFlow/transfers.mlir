// The ops of DmaOps.td.
// RUN: %{round-trip}

module attributes {tileflow.version = 1 : i64} {
  func.func @copies(%arg0: !tileflow.span<global f32 [4, 8]>, %arg1: !tileflow.span<shared f32 [4, 8]>, %arg2: !tileflow.span<local f32 [8, 4]>, %arg3: !tileflow.span<shared f32 [6, 10]>) {
    tileflow.dma.copy %arg0 to %arg1 : !tileflow.span<global f32 [4, 8]>, !tileflow.span<shared f32 [4, 8]>
    %0 = tileflow.dma.copy %arg0 to %arg1 swizzle 32 team <> : !tileflow.span<global f32 [4, 8]>, !tileflow.span<shared f32 [4, 8]> -> !tileflow.future<dma, !tileflow.span<shared f32 [4, 8]>>
    tileflow.dma.transpose %arg0 to %arg2 permutation [1, 0] : !tileflow.span<global f32 [4, 8]>, !tileflow.span<local f32 [8, 4]>
    tileflow.dma.pad %arg0 to %arg3 low [1, 0] high [1, 2] value(5.000000e-01 : f32) : !tileflow.span<global f32 [4, 8]>, !tileflow.span<shared f32 [6, 10]>
    %1 = tileflow.dma.atomic max %arg1 to %arg0 : !tileflow.span<shared f32 [4, 8]>, !tileflow.span<global f32 [4, 8]> -> !tileflow.future<dma, !tileflow.span<global f32 [4, 8]>>
    tileflow.wait %0, %1 : !tileflow.future<dma, !tileflow.span<shared f32 [4, 8]>>, !tileflow.future<dma, !tileflow.span<global f32 [4, 8]>>
    return
  }

  func.func @groups(%arg0: !tileflow.span<global f32 [4, 8]>, %arg1: !tileflow.span<shared f32 [4, 8]>) {
    tileflow.dma.copy grouped %arg0 to %arg1 : !tileflow.span<global f32 [4, 8]>, !tileflow.span<shared f32 [4, 8]>
    tileflow.dma.commit dma
    tileflow.dma.wait_group dma pending 1 reads(%arg0 : !tileflow.span<global f32 [4, 8]>) writes(%arg1 : !tileflow.span<shared f32 [4, 8]>) team <>
    tileflow.tma.store grouped %arg1 to %arg0 swizzle 64 : !tileflow.span<shared f32 [4, 8]>, !tileflow.span<global f32 [4, 8]>
    tileflow.dma.commit tma_store
    tileflow.dma.wait_group tma_store pending 0
    return
  }

  func.func @events(%arg0: !tileflow.span<global f32 [4, 8]>, %arg1: !tileflow.span<shared f32 [4, 8]>, %arg2: index) {
    %0 = tileflow.event.alloc : !tileflow.event<1>
    %full = tileflow.event.alloc "full" ready arrivals [1, 128] at %arg2 : !tileflow.event<2>
    %1 = tileflow.tma.load %arg0 to %arg1 evict first multicast swizzle 128 : !tileflow.span<global f32 [4, 8]>, !tileflow.span<shared f32 [4, 8]> -> !tileflow.future<tma_load, !tileflow.span<shared f32 [4, 8]>>
    tileflow.event.trigger cyclic %full[%arg2] after(%1 : !tileflow.future<tma_load, !tileflow.span<shared f32 [4, 8]>>) team <size = 1> : !tileflow.event<2>
    tileflow.event.wait cyclic %full[%arg2] : !tileflow.event<2>
    tileflow.event.trigger cluster %0[%arg2] : !tileflow.event<1>
    tileflow.event.wait %0[%arg2] : !tileflow.event<1>
    return
  }
}
