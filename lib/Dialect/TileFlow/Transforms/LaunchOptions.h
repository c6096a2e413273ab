//===- LaunchOptions.h - What a kernel asks of its launch -------*- C++ -*-===//

#ifndef CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_LAUNCHOPTIONS_H
#define CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_LAUNCHOPTIONS_H

#include "croq/Dialect/TileFlow/IR/KernelOps.h"

namespace croq::tileflow {

/// Holds a new launch to its options, and puts a block's barrier on each side
/// of its grid barriers.
mlir::LogicalResult applyLaunchOptions(LaunchOp launch);

/// The most threads that the options of `kernel` allow a block.
int64_t getMaxThreads(mlir::Operation *kernel);

} // namespace croq::tileflow

#endif // CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_LAUNCHOPTIONS_H
