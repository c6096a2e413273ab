//===- DmaOps.cpp - Transfers, futures and events -------------------------===//

#include "Syntax.h"
#include "croq/Dialect/TileFlow/IR/TileFlowOps.h"
#include "croq/Target/Arch.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

//===----------------------------------------------------------------------===//
// Transfers
//===----------------------------------------------------------------------===//

/// The shape in which a transfer delivers its source, if its lists are valid.
static FailureOr<SmallVector<int64_t>> getMovedShape(TransferOpInterface op) {
  SmallVector<int64_t> shape(op.getSource().getType().getShape());
  if (auto transpose = dyn_cast<TransposeOp>(*op)) {
    if (failed(verifyPermutation([&] { return op->emitError(); },
                                 transpose.getPermutation(), shape.size())))
      return failure();
    return applyPermutation(shape, transpose.getPermutation());
  }
  auto pad = dyn_cast<PadOp>(*op);
  if (!pad)
    return shape;
  for (ArrayRef<int64_t> amounts : {pad.getLow(), pad.getHigh()}) {
    if (amounts.size() != shape.size())
      return op->emitError()
             << "padding needs " << shape.size()
             << " values, one for each dimension, but has " << amounts.size();
    for (auto [extent, amount] : llvm::zip(shape, amounts)) {
      if (amount < 0 || amount > kMaxElements)
        return op->emitError() << "cannot pad by " << amount;
      if (ShapedType::isStatic(extent))
        extent += amount;
    }
  }
  return shape;
}

static LogicalResult verifyMovedShape(TransferOpInterface op) {
  SpanTypeInterface source = op.getSource().getType();
  SpanTypeInterface dest = op.getDest().getType();
  FailureOr<SmallVector<int64_t>> moved = getMovedShape(op);
  if (failed(moved))
    return failure();
  if (source.getRank() != dest.getRank())
    return op->emitError() << "cannot copy " << describe(source) << " to "
                           << describe(dest) << ": the ranks differ";
  bool mayLackRows = dest.getRank() == 2 && isa<CopyOp, TmaLoadOp>(*op) &&
                     source.getStorage() != Storage::Local &&
                     dest.getStorage() != Storage::Local &&
                     source.isInGlobalMemory() != dest.isInGlobalMemory();
  for (auto [dim, from, to] : llvm::enumerate(*moved, dest.getShape())) {
    if (!staticallyDiffer(from, to) || (mayLackRows && dim == 0 && from < to))
      continue;
    return op->emitError() << "cannot copy " << describe(source) << " to "
                           << describe(dest) << ": dimension " << dim
                           << " gets " << from << " elements, but holds " << to;
  }
  return success();
}

LogicalResult tileflow::detail::verifyTransfer(Operation *operation) {
  auto op = cast<TransferOpInterface>(operation);
  // Interfaces are verified before the operand constraints.
  for (Type type : operation->getOperandTypes())
    if (!isa<SpanTypeInterface>(type))
      return op->emitOpError() << "moves spans, not " << type;
  SpanTypeInterface source = op.getSource().getType();
  SpanTypeInterface dest = op.getDest().getType();
  if (source.getElementType() != dest.getElementType())
    return op->emitError() << "cannot copy " << describe(source) << " to "
                           << describe(dest) << ": the element types differ";
  if (source.getStorage() == Storage::Register ||
      dest.getStorage() == Storage::Register)
    return op->emitError("a transfer cannot read or write a fragment");
  if (op.isAsync() && dest.getStorage() == Storage::Local)
    return op->emitError("a copy to local memory cannot be asynchronous");
  if (std::optional<uint64_t> swizzle = op.getSwizzle()) {
    if (!llvm::is_contained({32u, 64u, 128u}, *swizzle))
      return op->emitError() << "a swizzle is 32, 64 or 128 bytes, not "
                             << static_cast<int64_t>(*swizzle);
    if (source.getStorage() != Storage::Shared &&
        dest.getStorage() != Storage::Shared)
      return op->emitError("a swizzle needs an operand in shared memory");
  }
  if (FutureValue future = op.getFuture()) {
    if (op.getGrouped())
      return op->emitOpError("is grouped, so it gives no future");
    if (future.getType().getEngine() != op.getEngine() ||
        future.getType().getDataType() != dest)
      return op->emitOpError()
             << "gives " << FutureType::get(op.getEngine(), dest) << ", not "
             << future.getType();
  }
  return verifyMovedShape(op);
}

LogicalResult PadOp::verify() {
  Type expected = getSource().getType().getScalarType();
  if (isa<IntegerAttr, FloatAttr>(getValue()) &&
      getValue().getType() == expected)
    return success();
  return emitError() << "the padding must be a constant of type " << expected
                     << ", not " << getValue();
}

LogicalResult AtomicCopyOp::verify() {
  SpanTypeInterface dest = getDest().getType();
  if (dest.getStorage() == Storage::Local)
    return emitError("an atomic transfer writes global or shared memory");
  if (getKind() == Combiner::Mul)
    return emitError("there is no atomic product");
  return verifyAtomicElement(*this, stringifyCombiner(getKind()), dest);
}

static LogicalResult verifyTma(Operation *op, SpanTypeInterface global,
                               SpanTypeInterface shared, StringRef direction) {
  if (!global.isInGlobalMemory() || shared.getStorage() != Storage::Shared)
    return op->emitError() << "this TMA transfer goes from " << direction
                           << " memory, but its operands are "
                           << describe(op->getOperand(0).getType()) << " and "
                           << describe(op->getOperand(1).getType());
  if (global.getRank() == 0 || global.getRank() > kMaxTmaRank)
    return op->emitError() << "TMA moves spans of rank 1 to " << kMaxTmaRank
                           << ", not " << global.getRank();
  return success();
}

LogicalResult TmaLoadOp::verify() {
  if (getGrouped())
    return emitOpError("completes on an event, and cannot be grouped");
  return verifyTma(*this, getSource().getType(), getDest().getType(),
                   "global to shared");
}

LogicalResult TmaStoreOp::verify() {
  return verifyTma(*this, getDest().getType(), getSource().getType(),
                   "shared to global");
}

//===----------------------------------------------------------------------===//
// Waits
//===----------------------------------------------------------------------===//

LogicalResult WaitOp::verify() {
  if (getFutures().empty())
    return emitOpError("needs a future to wait for");
  return success();
}

static LogicalResult verifyHasGroups(Operation *op, Engine engine) {
  if (engine == Engine::TmaLoad)
    return op->emitOpError("cannot group TMA loads: they complete on events");
  return success();
}

LogicalResult CommitOp::verify() { return verifyHasGroups(*this, getEngine()); }

LogicalResult WaitGroupOp::verify() {
  return verifyHasGroups(*this, getEngine());
}

//===----------------------------------------------------------------------===//
// Events
//===----------------------------------------------------------------------===//

void EventAllocOp::getAsmResultNames(OpAsmSetValueNameFn setName) {
  if (getName())
    setName(getResult(), *getName());
}

LogicalResult EventAllocOp::verify() {
  if (!getArrivals())
    return success();
  ArrayRef<int64_t> arrivals = getArrivalsAttr();
  if (std::ssize(arrivals) != getType().getSlots())
    return emitOpError() << "needs " << getType().getSlots()
                         << " arrival counts, one for each slot, but has "
                         << arrivals.size();
  constexpr int64_t kMaxArrivals = (1 << 20) - 1;
  for (int64_t count : arrivals)
    if (count < 1 || count > kMaxArrivals)
      return emitError() << "an event takes 1 to " << kMaxArrivals
                         << " arrivals, not " << count;
  return success();
}

LogicalResult EventTriggerOp::verify() {
  if (getCluster() && !getFutures().empty())
    return emitError("a load completes an event in its own block, so a trigger "
                     "for the cluster takes no future");
  for (Value future : getFutures()) {
    if (cast<FutureTypeInterface>(future.getType()).getEngine() ==
        Engine::TmaLoad)
      continue;
    InFlightDiagnostic error =
        emitError("only a TMA load can complete an event; wait for this "
                  "future, then trigger");
    error.attachNote(future.getLoc()) << "the future comes from here";
    return error;
  }
  return success();
}
