//===- AtomicOps.cpp - Atomics, fences and counters -----------------------===//

#include "Syntax.h"
#include "croq/Dialect/TileFlow/IR/TileFlowOps.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

LogicalResult tileflow::verifyAtomicElement(Operation *op, StringRef kind,
                                            SpanTypeInterface span) {
  Type element = span.getElementType();
  bool isBitwise = llvm::is_contained({"and", "or", "xor"}, kind);
  if (isa<FloatType>(element) ? !isBitwise : isBitwise || !element.isInteger(1))
    return success();
  return op->emitError() << "an atomic " << kind << " cannot combine "
                         << describe(element) << " elements";
}

LogicalResult AtomicOp::verify() {
  SpanTypeInterface span = getSpan().getType();
  if (!span.isInGlobalMemory() && span.getStorage() != Storage::Shared)
    return emitError() << "an atomic works on global or shared memory, not on "
                       << describe(span);
  if (failed(verifyIndices(*this, getSpan(), getIndices())))
    return failure();
  if (getKind() == AtomicKind::Exchange)
    return success();
  if (getExpected())
    return emitOpError("takes an expected value only for an exchange");
  return verifyAtomicElement(*this, stringifyAtomicKind(getKind()), span);
}

LogicalResult EventCountersOp::verify() {
  if (getStorage() != Storage::Global && getStorage() != Storage::Local)
    return emitOpError("keeps its events in global or local memory");
  if (getArrivals() < 1 || getArrivals() > INT32_MAX)
    return emitError() << "an event takes 1 to " << INT32_MAX
                       << " arrivals, not " << getArrivalsAttr().getInt();
  return success();
}
