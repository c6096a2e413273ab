//===- TileFlowOps.cpp - Generated op code, and queries on spans ----------===//

#include "croq/Dialect/TileFlow/IR/TileFlowOps.h"
#include "mlir/IR/Builders.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

#include "croq/Dialect/TileFlow/IR/TileFlowOpInterfaces.cpp.inc"

#define GET_OP_CLASSES
#include "croq/Dialect/TileFlow/IR/TileFlowOps.cpp.inc"

bool tileflow::isInKernel(Operation *op) {
  return op->getParentOfType<LaunchOp>() || op->getParentOfType<ParallelOp>();
}

Value tileflow::getParentSpan(Value span) {
  if (auto tile = span.getDefiningOp<TileOp>()) {
    auto view = tile.getView().getDefiningOp<ViewOp>();
    return view ? view.getBase() : Value();
  }
  if (isa_and_nonnull<SliceOp, ReshapeOp>(span.getDefiningOp()))
    return span.getDefiningOp()->getOperand(0);
  return {};
}

Value tileflow::getRootSpan(Value span) {
  while (Value parent = getParentSpan(span))
    span = parent;
  if (auto assume = span.getDefiningOp<AssumeLayoutOp>())
    return getRootSpan(assume.getBase());
  return span;
}

std::string tileflow::getSpanName(Value span) {
  span = getRootSpan(span);
  if (auto alloc = span.getDefiningOp<AllocOp>())
    return alloc.getName().value_or("buffer").str();
  auto argument = dyn_cast<BlockArgument>(span);
  auto function =
      dyn_cast<FunctionOpInterface>(span.getParentBlock()->getParentOp());
  if (!argument || !function || !argument.getOwner()->isEntryBlock())
    return "span";
  if (auto name = function.getArgAttrOfType<StringAttr>(
          argument.getArgNumber(), TileFlowDialect::kNameAttr))
    return name.str();
  return "arg" + std::to_string(argument.getArgNumber());
}
