//===- BlockOrder.h - Which block takes which tile, and when ----*- C++ -*-===//

#ifndef CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_BLOCKORDER_H
#define CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_BLOCKORDER_H

#include "PassDetail.h"

namespace croq::tileflow {

/// The height, along x, of the bands in which to walk the grid so that blocks
/// that run together share the most reads. 0 if the grid's own order is best.
int64_t chooseBand(LaunchOp launch);

/// Whether the blocks can be renumbered without breaking up a cluster.
bool canFlattenGrid(LaunchOp launch);

/// Replaces the grid by a row of blocks that walk it in bands. With `persist`,
/// there are no more of them than multiprocessors, and each takes its tiles in
/// a loop.
void flattenGrid(LaunchOp launch, int64_t band, bool persist);

/// Whether the iterations of `loop` are what the program calls blocks.
bool isTileLoop(mlir::Operation *loop);

} // namespace croq::tileflow

#endif // CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_BLOCKORDER_H
