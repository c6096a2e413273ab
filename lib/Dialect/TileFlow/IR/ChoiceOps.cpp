//===- ChoiceOps.cpp - Spans and futures picked late ----------------------===//

#include "croq/Dialect/TileFlow/IR/TileFlowOps.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

LogicalResult SelectSpanOp::verify() {
  if (getSpans().empty())
    return emitError("'select' needs something to choose from");
  SpanTypeInterface result = getType();
  for (auto [position, span] : llvm::enumerate(getSpans())) {
    SpanTypeInterface type = getSpanType(span);
    if (type.getElementType() != result.getElementType() ||
        type.getShape() != result.getShape() ||
        type.getStorage() != result.getStorage())
      return emitError() << "the choices of 'select' must be alike, but choice "
                         << position << " is " << describe(type) << ", not "
                         << describe(result);
  }
  return success();
}

LogicalResult FutureAssignOp::verify() {
  auto transfer = dyn_cast_or_null<TransferOpInterface>((*this)->getPrevNode());
  if (!transfer || transfer.getDest() != getData() ||
      (getFuture() && getFuture() != transfer.getFuture()))
    return emitOpError("must directly follow the transfer that it names");
  return success();
}

LogicalResult FutureRotateOp::verify() {
  if (getVariables().size() < 2)
    return emitError("a rotation needs at least two futures");
  llvm::SmallDenseSet<Value> seen;
  for (Value variable : getVariables()) {
    if (!seen.insert(variable).second)
      return emitError("a rotation names each future once");
    if (variable.getParentBlock() != getVariables().front().getParentBlock())
      return emitError("futures that change places must be declared in the "
                       "same scope");
  }
  return success();
}
