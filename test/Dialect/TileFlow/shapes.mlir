// The ops of ShapeOps.td.
// RUN: %{round-trip}

module attributes {tileflow.version = 1 : i64} {
  func.func @tuples(%arg0: !tileflow.span<global f32 [M, N]>, %arg1: index) {
    %0 = tileflow.extent %arg0, 1 : !tileflow.span<global f32 [M, N]>
    %1 = tileflow.shape_of %arg0 : !tileflow.span<global f32 [M, N]>
    %2 = tileflow.tuple()
    %3 = tileflow.tuple(%1, %arg1) : !tileflow.tuple<2>, index
    %4 = tileflow.tuple_arith add %3, %3 : !tileflow.tuple<3>
    %5 = tileflow.tuple_arith sub %4, %3 : !tileflow.tuple<3>
    %6 = tileflow.tuple_arith mul %5, %3 : !tileflow.tuple<3>
    %7 = tileflow.tuple_arith div %6, %3 : !tileflow.tuple<3>
    %8 = tileflow.tuple_arith rem %7, %3 : !tileflow.tuple<3>
    %9 = tileflow.tuple_get %8[2] : !tileflow.tuple<3>
    %10 = tileflow.volume %8 : !tileflow.tuple<3>
    return
  }

  func.func @indices(%arg0: index, %arg1: index, %arg2: index, %arg3: i1) {
    %0 = tileflow.compose %arg0, %arg1 in %arg2
    %1 = tileflow.chunk_extent %arg2 by %arg1
    tileflow.assert %arg3, "plain"
    tileflow.assert %arg3, "{1} is not in {{{0}}" (%0, %1)
    return
  }
}
