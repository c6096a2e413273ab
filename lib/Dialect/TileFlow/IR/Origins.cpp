//===- Origins.cpp - Where spans and other handles come from --------------===//

#include "croq/Dialect/TileFlow/IR/Origins.h"
#include "croq/Dialect/TileFlow/IR/TileFlowOps.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

bool tileflow::isHandleType(Type type) {
  return isa<SpanTypeInterface, TileViewTypeInterface, FutureTypeInterface,
             FutureVariableType, EventType, IndexTupleType>(type);
}

static bool isParameterInMemory(Value value) {
  auto argument = dyn_cast<BlockArgument>(value);
  auto span = dyn_cast<SpanTypeInterface>(value.getType());
  return argument && span && span.getStorage() != Storage::Register &&
         argument.getOwner()->isEntryBlock() &&
         isa<FunctionOpInterface>(argument.getOwner()->getParentOp());
}

static LogicalResult verifyOrigin(Operation *user, Value handle) {
  if (isParameterInMemory(handle))
    return success();
  Operation *origin = handle.getDefiningOp();
  if (!origin || !isa_and_nonnull<TileFlowDialect>(origin->getDialect()))
    return user->emitOpError()
           << "needs its " << handle.getType() << " to come from a tileflow op";
  if (isa<FutureTypeInterface>(handle.getType()) && isInKernel(user) &&
      !isInKernel(origin))
    return emitError(user->getLoc(), "the host started this work, so the host "
                                     "must wait for it, not a kernel");
  return success();
}

LogicalResult tileflow::verifyOrigins(Operation *root) {
  WalkResult result = root->walk([](Operation *op) {
    for (Value operand : op->getOperands())
      if (isHandleType(operand.getType()) && failed(verifyOrigin(op, operand)))
        return WalkResult::interrupt();
    return WalkResult::advance();
  });
  return failure(result.wasInterrupted());
}
