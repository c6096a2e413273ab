//===- TileFlowTypes.cpp - Types and type interfaces ----------------------===//

#include "croq/Dialect/TileFlow/IR/TileFlowTypes.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

#include "croq/Dialect/TileFlow/IR/TileFlowTypeInterfaces.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "croq/Dialect/TileFlow/IR/TileFlowTypes.cpp.inc"

void TileFlowDialect::registerTypes() {
  addTypes<
#define GET_TYPEDEF_LIST
#include "croq/Dialect/TileFlow/IR/TileFlowTypes.cpp.inc"
      >();
}

Storage SpanType::getStorage() const { return getImpl()->storage; }
Type SpanType::getElementType() const { return getImpl()->elementType; }
ArrayRef<int64_t> SpanType::getShape() const { return getImpl()->shape; }
ArrayRef<StringAttr> SpanType::getSymbols() const { return getImpl()->symbols; }
ArrayRef<int64_t> SpanType::getStrides() const { return getImpl()->strides; }
int64_t SpanType::getAlignment() const { return getImpl()->alignment; }

LogicalResult EventType::verify(function_ref<InFlightDiagnostic()> emitError,
                                int64_t slots) {
  if (slots < 1 || slots > kMaxSlots)
    return emitError() << "an event array has 1 to " << kMaxSlots
                       << " slots, not " << slots;
  return success();
}

bool SpanTypeInterface::hasStaticShape() const {
  return ShapedType::isStaticShape(getShape());
}

int64_t SpanTypeInterface::getNumElements() const {
  return ShapedType::getNumElements(getShape());
}

int64_t SpanTypeInterface::getElementBytes() const {
  return llvm::divideCeil(getElementType().getIntOrFloatBitWidth(), 8);
}

Type SpanTypeInterface::getScalarType() const {
  if (auto integer = dyn_cast<IntegerType>(getElementType()))
    return IntegerType::get(getContext(), integer.getWidth());
  return getElementType();
}

bool SpanTypeInterface::isContiguous() const {
  int64_t dense = 1;
  for (unsigned dim : llvm::reverse(llvm::seq(getRank()))) {
    int64_t extent = getShape()[dim];
    if (extent == 1)
      continue;
    if (ShapedType::isDynamic(dense) || getStride(dim) != dense)
      return false;
    dense = ShapedType::isDynamic(extent) ? extent : dense * extent;
  }
  return true;
}

bool SpanTypeInterface::isInGlobalMemory() const {
  return getStorage() == Storage::Global || getStorage() == Storage::Host;
}

SpanTypeInterface TileViewTypeInterface::getTileType() const {
  SmallVector<int64_t> shape;
  for (AffineExpr extent : getTileShapeMap().getResults()) {
    auto constant = dyn_cast<AffineConstantExpr>(extent);
    shape.push_back(constant ? constant.getValue() : ShapedType::kDynamic);
  }
  SpanTypeInterface base = getBaseType();
  return SpanType::get(base.getStorage(), base.getElementType(), shape);
}

std::string tileflow::describe(Type type) {
  std::string text;
  llvm::raw_string_ostream os(text);
  if (auto span = dyn_cast<SpanTypeInterface>(type)) {
    if (span.getStorage() != Storage::Host)
      os << stringifyStorage(span.getStorage()) << ' ';
    os << describe(span.getElementType()) << " [";
    llvm::interleaveComma(llvm::seq(span.getRank()), os, [&](unsigned dim) {
      if (StringAttr symbol = span.getSymbol(dim))
        os << symbol.getValue();
      else if (ShapedType::isDynamic(span.getShape()[dim]))
        os << '?';
      else
        os << span.getShape()[dim];
    });
    os << ']';
  } else if (type.isInteger(1)) {
    os << "bool";
  } else if (auto integer = dyn_cast<IntegerType>(type)) {
    os << (integer.isUnsigned() ? 'u' : 's') << integer.getWidth();
  } else if (isa<Float8E4M3FNType>(type)) {
    os << "f8_e4m3";
  } else if (isa<Float8E5M2Type>(type)) {
    os << "f8_e5m2";
  } else {
    os << type;
  }
  return text;
}
