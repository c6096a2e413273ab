// Every type, with each of its clauses.
// RUN: %{round-trip}

module attributes {tileflow.version = 1 : i64} {
  func.func private @tuples(!tileflow.tuple<0>, !tileflow.tuple<3>)
  func.func private @storages(!tileflow.span<host f32 []>, !tileflow.span<global f32 [M, "two words"]>, !tileflow.span<shared f32 [?, 8]>, !tileflow.span<local f32 [0]>, !tileflow.span<register f32 [4]>)
  func.func private @integers(!tileflow.span<global i1 [1]>, !tileflow.span<global i8 [1]>, !tileflow.span<global ui16 [1]>, !tileflow.span<global i32 [1]>, !tileflow.span<global ui64 [1]>)
  func.func private @floats(!tileflow.span<global f8E4M3FN [1]>, !tileflow.span<global f8E5M2 [1]>, !tileflow.span<global f16 [1]>, !tileflow.span<global bf16 [1]>, !tileflow.span<global f64 [1]>)
  func.func private @strides(!tileflow.span<global f16 [M, K], strides [?, 1], align 16>, !tileflow.span<global f16 [4], strides [-2]>)
  func.func private @partition(!tileflow.partition_view<!tileflow.span<global f32 [M, N]>, tile [64, ?], fill 1.500000e+00 : f32>)
  func.func private @stepped(!tileflow.strided_view<!tileflow.span<global f32 [M, N]>, tile [4, ?], step [?, 9], dilate [2, 1], order [1, 0], fill 0xFF800000 : f32>)
  func.func private @overlapping(!tileflow.strided_view<!tileflow.span<global f32 [M, N]>, tile [6, 6], overlap [2, ?], low [1, 0], high [?, 3], border clamp>)
  func.func private @borders(!tileflow.strided_view<!tileflow.span<global f32 [4, 8]>, tile [2, 2], border reflect>, !tileflow.strided_view<!tileflow.span<global f32 [4, 8]>, tile [2, 2], border wrap>)
  func.func private @window(!tileflow.window_view<!tileflow.span<global f32 [M, N]>, tile [16, ?], order [1, 0], fill 2.000000e+00 : f32>)
  func.func private @flat_window(!tileflow.window_view<!tileflow.span<global i32 [?]>, tile [2, 3], strides [?, 2]>)
  func.func private @loads(!tileflow.future<dma, !tileflow.span<shared f32 [4, 8]>>, !tileflow.future<tma_load, !tileflow.span<shared f32 [4, 8]>>)
  func.func private @other_work(!tileflow.future<tma_store, !tileflow.span<global f32 [4, 8]>>, !tileflow.future<mma, !tileflow.span<register f32 [4, 8]>>)
  func.func private @events(!tileflow.event<1>, !tileflow.event<64>)
}
