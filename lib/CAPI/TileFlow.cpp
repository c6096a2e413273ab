//===- TileFlow.cpp - The C API of the dialect ----------------------------===//

#include "croq-c/TileFlow.h"
#include "croq/Dialect/TileFlow/IR/TileFlowTypes.h"
#include "croq/InitAll.h"

#include "mlir/CAPI/AffineMap.h"
#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Registration.h"

using namespace mlir;
using namespace croq::tileflow;

MLIR_DEFINE_CAPI_DIALECT_REGISTRATION(TileFlow, tileflow, TileFlowDialect)

void croqRegisterAllDialects(MlirDialectRegistry registry) {
  croq::registerAllDialects(*unwrap(registry));
}

void croqRegisterAllPasses() { croq::registerAllPasses(); }

/// Indexed by CroqStorage.
static constexpr Storage kStorages[] = {Storage::Host, Storage::Global,
                                        Storage::Shared, Storage::Local,
                                        Storage::Register};

static SpanTypeInterface unwrapSpan(MlirType type) {
  return cast<SpanTypeInterface>(unwrap(type));
}

static TileViewTypeInterface unwrapView(MlirType type) {
  return cast<TileViewTypeInterface>(unwrap(type));
}

bool croqTypeIsASpan(MlirType type) {
  return isa<SpanTypeInterface>(unwrap(type));
}

MlirType croqSpanTypeGetChecked(MlirLocation loc, CroqStorage storage,
                                MlirType elementType, intptr_t rank,
                                const int64_t *shape) {
  unwrap(loc).getContext()->getOrLoadDialect<TileFlowDialect>();
  ArrayRef<int64_t> extents(shape, rank);
  if (failed(SpanType::verify([&] { return emitError(unwrap(loc)); },
                              kStorages[storage], unwrap(elementType), extents,
                              {}, {}, 0)))
    return {nullptr};
  return wrap(SpanType::get(kStorages[storage], unwrap(elementType), extents));
}

CroqStorage croqSpanTypeGetStorage(MlirType span) {
  return static_cast<CroqStorage>(
      llvm::find(kStorages, unwrapSpan(span).getStorage()) - kStorages);
}

MlirType croqSpanTypeGetElementType(MlirType span) {
  return wrap(unwrapSpan(span).getElementType());
}

intptr_t croqSpanTypeGetRank(MlirType span) {
  return unwrapSpan(span).getRank();
}

int64_t croqSpanTypeGetDimSize(MlirType span, intptr_t dim) {
  return unwrapSpan(span).getShape()[dim];
}

bool croqTypeIsATileView(MlirType type) {
  return isa<TileViewTypeInterface>(unwrap(type));
}

MlirType croqPartitionViewTypeGetChecked(MlirLocation loc, MlirType span,
                                         intptr_t rank, const int64_t *tile) {
  return wrap(PartitionViewType::getChecked(
      [&] { return emitError(unwrap(loc)); }, unwrap(loc).getContext(),
      unwrapSpan(span), ArrayRef<int64_t>(tile, rank), TypedAttr()));
}

MlirType croqTileViewTypeGetBaseType(MlirType view) {
  return wrap(unwrapView(view).getBaseType());
}

MlirType croqTileViewTypeGetTileType(MlirType view) {
  return wrap(unwrapView(view).getTileType());
}

MlirAffineMap croqTileViewTypeGetOriginMap(MlirType view) {
  return wrap(unwrapView(view).getOriginMap());
}

bool croqTypeIsAFuture(MlirType type) {
  return isa<FutureTypeInterface>(unwrap(type));
}

MlirType croqFutureTypeGetDataType(MlirType future) {
  return wrap(cast<FutureTypeInterface>(unwrap(future)).getDataType());
}
