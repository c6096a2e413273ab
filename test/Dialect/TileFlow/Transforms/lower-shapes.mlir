// RUN: croq-opt --tileflow-lower-shapes %s | FileCheck %s --implicit-check-not=tileflow.tuple

!span = !tileflow.span<global f32 [M, 8]>
!tiles = !tileflow.partition_view<!span, tile [16, 4]>

// CHECK-LABEL: @tuples(
// CHECK: %[[M:.*]] = tileflow.extent %arg0, 0
// CHECK: %[[ROWS:.*]] = arith.divsi %[[M]], %arg1
// CHECK: %[[COLUMNS:.*]] = arith.divsi %c8{{.*}}, %arg1
// CHECK: %[[ALL:.*]] = arith.muli %[[ROWS]], %[[COLUMNS]]
// CHECK: return %[[COLUMNS]], %[[ALL]]
func.func @tuples(%a: !span, %n: index) -> (index, index) {
  %shape = tileflow.shape_of %a : !span
  %factors = tileflow.tuple(%n, %n) : index, index
  %tile = tileflow.tuple_arith div %shape, %factors : !tileflow.tuple<2>
  %columns = tileflow.tuple_get %tile[1] : !tileflow.tuple<2>
  %all = tileflow.volume %tile : !tileflow.tuple<2>
  return %columns, %all : index, index
}

// CHECK-LABEL: @narrowing(
// CHECK: arith.index_cast %arg0 : index to i64
// CHECK-NEXT: arith.trunci %{{.*}} : i64 to i8
func.func @narrowing(%i: index) -> i8 {
  %low = arith.index_cast %i : index to i8
  return %low : i8
}

// CHECK-LABEL: @indices(
// CHECK: %[[M:.*]] = tileflow.extent %arg0, 0
// CHECK: %[[TILES:.*]] = arith.ceildivsi %[[M]], %c16
// CHECK: %[[START:.*]] = arith.muli %arg1, %[[TILES]]
// CHECK: %[[INDEX:.*]] = arith.addi %[[START]], %arg2
// CHECK: return %[[INDEX]]
func.func @indices(%a: !span, %i: index, %j: index) -> index {
  %view = tileflow.view %a : !tiles
  %rows = tileflow.grid %view, 0 : !tiles
  %index = tileflow.compose %i, %j in %rows
  return %index : index
}
