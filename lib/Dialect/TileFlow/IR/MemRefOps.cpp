//===- MemRefOps.cpp - Between spans and memrefs --------------------------===//

#include "croq/Dialect/TileFlow/IR/MemRefOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

#define GET_OP_CLASSES
#include "croq/Dialect/TileFlow/IR/MemRefOps.cpp.inc"

void tileflow::detail::registerMemRefOps(TileFlowDialect &dialect) {
  RegisteredOperationName::insert<FromMemRefOp>(dialect);
  RegisteredOperationName::insert<ToMemRefOp>(dialect);
}

static std::optional<Storage> getStorage(Attribute memorySpace) {
  if (!memorySpace)
    return Storage::Host;
  auto number = dyn_cast<IntegerAttr>(memorySpace);
  auto named = dyn_cast<gpu::AddressSpaceAttr>(memorySpace);
  auto is = [&](int64_t ptxSpace, gpu::AddressSpace gpuSpace) {
    return (number && number.getValue() == ptxSpace) ||
           (named && named.getValue() == gpuSpace);
  };
  if (is(1, gpu::AddressSpace::Global))
    return Storage::Global;
  if (is(3, gpu::AddressSpace::Workgroup))
    return Storage::Shared;
  if (is(5, gpu::AddressSpace::Private))
    return Storage::Local;
  return std::nullopt;
}

SpanType tileflow::getSpanTypeFor(MemRefType memref,
                                  std::optional<Location> loc) {
  auto emitError = [&] {
    return loc ? mlir::emitError(*loc) : InFlightDiagnostic();
  };
  std::optional<Storage> storage = getStorage(memref.getMemorySpace());
  Type element = memref.getElementType();
  if (!storage)
    emitError() << "no storage matches the memory space of " << memref;
  else if (!memref.isStrided())
    emitError() << "a span needs a strided layout, unlike " << memref;
  else if (element.isUnsignedInteger())
    emitError() << "a memref's integers must be signless, unlike " << memref;
  else if (succeeded(SpanType::verify(emitError, *storage, element,
                                      memref.getShape(), {}, {}, 0)))
    return SpanType::get(*storage, element, memref.getShape());
  return {};
}

LogicalResult FromMemRefOp::inferReturnTypes(MLIRContext *context,
                                             std::optional<Location> loc,
                                             Adaptor adaptor,
                                             SmallVectorImpl<Type> &types) {
  auto memref = dyn_cast<MemRefType>(adaptor.getSource().getType());
  if (!memref)
    return emitOptionalError(loc, "expected a ranked memref");
  SpanType span = getSpanTypeFor(memref, loc);
  if (span)
    types.push_back(span);
  return success(static_cast<bool>(span));
}

LogicalResult ToMemRefOp::verify() {
  SpanTypeInterface from = getSource().getType();
  SpanType to = getSpanTypeFor(getType(), getLoc());
  if (!to)
    return failure();
  if (from.getStorage() == to.getStorage() &&
      from.getElementType() == to.getElementType() &&
      from.getShape() == to.getShape())
    return success();
  return emitOpError() << "cannot view " << describe(from) << " as "
                       << getType() << ", which holds " << describe(to);
}
