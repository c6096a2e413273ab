module attributes {tileflow.version = 1 : i64} {
  func.func @version1(%arg0: !tileflow.span<global i32 [M, 8]> {tileflow.name = "a"}, %arg1: i32 {tileflow.name = "parts"}) -> i32 {
    %c0_i32 = arith.constant 0 : i32
    %c1 = arith.constant 1 : index
    %c0 = arith.constant 0 : index
    %c10 = arith.constant 10 : index
    %c2_i32 = arith.constant 2 : i32
    %c32 = arith.constant 32 : index
    %c16 = arith.constant 16 : index
    %cst = arith.constant 1.000000e+00 : f16
    %cst_0 = arith.constant 0.000000e+00 : f32
    %c9 = arith.constant 9 : index
    %0 = tileflow.extent %arg0, 0 : !tileflow.span<global i32 [M, 8]>
    %1 = arith.index_cast %arg1 : i32 to index
    %sums = tileflow.alloc "sums" : !tileflow.span<host i32 [10]>
    tileflow.fill %c0_i32, %sums : !tileflow.span<host i32 [10]>
    %2 = tileflow.shape_of %arg0 : !tileflow.span<global i32 [M, 8]>
    %3 = tileflow.tuple(%1, %c1) : index, index
    %4 = tileflow.tuple_arith div %2, %3 : !tileflow.tuple<2>
    tileflow.parallel block (%arg2) in (%c1) {
      %loaded = tileflow.event.alloc "loaded" : !tileflow.event<1>
      %done = tileflow.event.alloc "done" ready : !tileflow.event<2>
      %tile = tileflow.alloc "tile" : !tileflow.span<shared i32 [4, 8]>
      %7 = tileflow.view %arg0 : !tileflow.partition_view<!tileflow.span<global i32 [M, 8]>, tile [4, 8]>
      %8 = tileflow.tile %7[%c0, %c0] : !tileflow.partition_view<!tileflow.span<global i32 [M, 8]>, tile [4, 8]>
      %9 = tileflow.tma.load %8 to %tile swizzle 32 : !tileflow.span<global i32 [4, 8]>, !tileflow.span<shared i32 [4, 8]> -> !tileflow.future<tma_load, !tileflow.span<shared i32 [4, 8]>>
      tileflow.event.trigger %loaded[%c0] after(%9 : !tileflow.future<tma_load, !tileflow.span<shared i32 [4, 8]>>) : !tileflow.event<1>
      tileflow.event.wait %loaded[%c0] : !tileflow.event<1>
      tileflow.event.wait cyclic %done[%c1] : !tileflow.event<2>
      %10 = tileflow.alloc implicit : !tileflow.span<shared i32 [5, 10]>
      tileflow.dma.pad %tile to %10 low [1, 0] high [0, 2] value(7 : i32) : !tileflow.span<shared i32 [4, 8]>, !tileflow.span<shared i32 [5, 10]>
      %11 = tileflow.alloc implicit : !tileflow.span<shared i32 [10, 5]>
      %12 = tileflow.dma.transpose %10 to %11 permutation [1, 0] : !tileflow.span<shared i32 [5, 10]>, !tileflow.span<shared i32 [10, 5]> -> !tileflow.future<dma, !tileflow.span<shared i32 [10, 5]>>
      tileflow.wait %12 : !tileflow.future<dma, !tileflow.span<shared i32 [10, 5]>>
      %rows = tileflow.alloc "rows" : !tileflow.span<register i32 [10]>
      tileflow.reduce add %11 axes [1] to %rows : !tileflow.span<shared i32 [10, 5]>, !tileflow.span<register i32 [10]>
      tileflow.apply (%arg3) in (%c10) {
        %15 = tileflow.load %rows[%arg3] : !tileflow.span<register i32 [10]>
        %16 = arith.muli %15, %c2_i32 : i32
        tileflow.store %16, %rows[%arg3] : !tileflow.span<register i32 [10]>
      }
      tileflow.fragment.copy %rows to %sums : !tileflow.span<register i32 [10]>, !tileflow.span<host i32 [10]>
      %13 = tileflow.view %arg0 : !tileflow.partition_view<!tileflow.span<global i32 [M, 8]>, tile [4, 8]>
      %14 = tileflow.tile %13[%c1, %c0] : !tileflow.partition_view<!tileflow.span<global i32 [M, 8]>, tile [4, 8]>
      tileflow.tma.store %tile to %14 : !tileflow.span<shared i32 [4, 8]>, !tileflow.span<global i32 [4, 8]>
    }
    tileflow.parallel block (%arg2) in (%1) {
      %7 = tileflow.chunk_extent %0 by %1
      %8 = tileflow.view %arg0 (%7) : !tileflow.partition_view<!tileflow.span<global i32 [M, 8]>, tile [?, 8]>
      %9 = tileflow.tile %8[%arg2, %c0] : !tileflow.partition_view<!tileflow.span<global i32 [M, 8]>, tile [?, 8]>
      %10 = tileflow.volume %4 : !tileflow.tuple<2>
      %11 = tileflow.reshape %9 (%10) : !tileflow.span<global i32 [?, 8]> to !tileflow.span<global i32 [?]>
      %12 = tileflow.view %11 : !tileflow.strided_view<!tileflow.span<global i32 [?]>, tile [10], overlap [2], border clamp>
      %13 = tileflow.grid %12, 0 : !tileflow.strided_view<!tileflow.span<global i32 [?]>, tile [10], overlap [2], border clamp>
      tileflow.foreach (%arg3) in (%13) pipeline <ring, 2> {
        %14 = tileflow.tile %12[%arg3] : !tileflow.strided_view<!tileflow.span<global i32 [?]>, tile [10], overlap [2], border clamp>
        %15 = tileflow.alloc implicit : !tileflow.span<shared i32 [10]>
        tileflow.dma.copy %14 to %15 : !tileflow.span<global i32 [10]>, !tileflow.span<shared i32 [10]>
        tileflow.dma.atomic add %15 to %sums : !tileflow.span<shared i32 [10]>, !tileflow.span<host i32 [10]>
      }
    }
    tileflow.parallel block (%arg2) in (%c1) {
      %ones = tileflow.alloc "ones" : !tileflow.span<shared f16 [2, 16, 16]>
      %product = tileflow.alloc "product" : !tileflow.span<shared i32 [16, 16]>
      tileflow.parallel group (%arg3) in (%c1) {
        tileflow.parallel thread (%arg4) in (%c32) {
          %15 = arith.cmpi slt, %arg4, %c16 : index
          tileflow.inthreads %15 {
            tileflow.foreach (%arg5) in (%c16) {
              %18 = tileflow.slice %ones[%c1] : !tileflow.span<shared f16 [2, 16, 16]>
              %19 = tileflow.compose %arg3, %arg4 in %c32
              tileflow.store %cst, %18[%19, %arg5] : !tileflow.span<shared f16 [16, 16]>
            }
          }
          %acc = tileflow.alloc "acc" : !tileflow.span<register f32 [16, 16]>
          tileflow.fill %cst_0, %acc : !tileflow.span<register f32 [16, 16]>
          %16 = tileflow.slice %ones[%c1] : !tileflow.span<shared f16 [2, 16, 16]>
          %17 = tileflow.slice %ones[%c1] : !tileflow.span<shared f16 [2, 16, 16]>
          tileflow.mma row %16, col %17 into %acc : !tileflow.span<shared f16 [16, 16]>, !tileflow.span<shared f16 [16, 16]>, !tileflow.span<register f32 [16, 16]>
          tileflow.fragment.copy %acc to %product : !tileflow.span<register f32 [16, 16]>, !tileflow.span<shared i32 [16, 16]>
        }
      }
      %7 = tileflow.view %product : !tileflow.partition_view<!tileflow.span<shared i32 [16, 16]>, tile [1, 10]>
      %8 = tileflow.tile %7[%c1, %c0] : !tileflow.partition_view<!tileflow.span<shared i32 [16, 16]>, tile [1, 10]>
      %9 = tileflow.reshape %8 : !tileflow.span<shared i32 [1, 10]> to !tileflow.span<shared i32 [10]>
      %10 = tileflow.view %sums : !tileflow.window_view<!tileflow.span<host i32 [10]>, tile [10]>
      %11 = tileflow.tile %10[%c0] : !tileflow.window_view<!tileflow.span<host i32 [10]>, tile [10]>
      tileflow.scan add %11 axis 0 to %9 : !tileflow.span<host i32 [10]>, !tileflow.span<shared i32 [10]>
      %12 = tileflow.load %product[%c1, %c9] : !tileflow.span<shared i32 [16, 16]>
      %13 = tileflow.load %product[%c0, %c0] : !tileflow.span<shared i32 [16, 16]>
      %14 = arith.addi %12, %13 : i32
      tileflow.store %14, %sums[%c0] : !tileflow.span<host i32 [10]>
    }
    %5 = arith.cmpi sgt, %1, %c0 : index
    tileflow.assert %5, "there must be a part"
    %6 = tileflow.load %sums[%c0] : !tileflow.span<host i32 [10]>
    return %6 : i32
  }
}
