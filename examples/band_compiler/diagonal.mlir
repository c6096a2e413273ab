// Each function copies the tiles of one diagonal of `a` to the main diagonal of
// `b`. What lies outside `a` reads as 0, and nothing outside `b` is written.

!matrix = !tileflow.span<host f32 [?, ?]>
!tile = !tileflow.span<host f32 [4, 4]>
!buffer = !tileflow.span<shared f32 [4, 4]>
!main = !band.diagonal<!matrix, size = 4, step = 4, shift = 0>
!below = !band.diagonal<!matrix, size = 4, step = 4, shift = -1>
!above = !band.diagonal<!matrix, size = 4, step = 4, shift = 4>

// One block, which loads a tile ahead.
func.func @with_dma(%a: memref<?x?xf32>, %b: memref<?x?xf32>) {
  %source = tileflow.from_memref %a : memref<?x?xf32>
  %dest = tileflow.from_memref %b : memref<?x?xf32>
  %from = tileflow.view %source : !below
  %to = tileflow.view %dest : !main
  %tiles = tileflow.grid %to, 0 : !main
  %c1 = arith.constant 1 : index
  tileflow.parallel block (%block) in (%c1) {
    tileflow.foreach (%i) in (%tiles) pipeline <ring, 2> {
      %in = tileflow.tile %from[%i] : !below
      %out = tileflow.tile %to[%i] : !main
      %buffer = tileflow.alloc implicit : !buffer
      tileflow.dma.copy %in to %buffer : !tile, !buffer
      tileflow.dma.copy %buffer to %out : !buffer, !tile
    }
  }
  return
}

// A block for each tile.
func.func @with_tma(%a: memref<?x?xf32>, %b: memref<?x?xf32>) {
  %source = tileflow.from_memref %a : memref<?x?xf32>
  %dest = tileflow.from_memref %b : memref<?x?xf32>
  %from = tileflow.view %source : !above
  %to = tileflow.view %dest : !main
  %tiles = tileflow.grid %to, 0 : !main
  tileflow.parallel block (%i) in (%tiles) {
    %in = tileflow.tile %from[%i] : !above
    %out = tileflow.tile %to[%i] : !main
    %buffer = tileflow.alloc : !buffer
    tileflow.tma.load %in to %buffer : !tile, !buffer
    tileflow.tma.store %buffer to %out : !buffer, !tile
  }
  return
}
