//===- TileFlowTypes.h - Spans, views, futures and events -------*- C++ -*-===//

#ifndef CROQ_DIALECT_TILEFLOW_IR_TILEFLOWTYPES_H
#define CROQ_DIALECT_TILEFLOW_IR_TILEFLOWTYPES_H

#include "croq/Dialect/TileFlow/IR/TileFlowInterfaces.h"

#define GET_TYPEDEF_CLASSES
#include "croq/Dialect/TileFlow/IR/TileFlowTypes.h.inc"

namespace croq::tileflow {

constexpr unsigned kMaxRank = 8;
/// Bounds static extents and their products, so that no size overflows.
constexpr int64_t kMaxElements = int64_t{1} << 48;

/// A type as `.co` spells it, such as "u8" or "shared f16 [128, K]".
std::string describe(mlir::Type type);

} // namespace croq::tileflow

#endif // CROQ_DIALECT_TILEFLOW_IR_TILEFLOWTYPES_H
