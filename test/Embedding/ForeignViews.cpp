//===- ForeignViews.cpp - View types that get the interface wrong ---------===//
//
// Verifies a file in which `tensor<i1, {...}>` is a tile view, whose methods
// answer with whatever its dictionary holds.
//
//===----------------------------------------------------------------------===//

#include "croq/Dialect/TileFlow/IR/TileFlowOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"

using namespace mlir;
using namespace croq::tileflow;

namespace {
struct DictionaryView
    : TileViewTypeInterface::ExternalModel<DictionaryView, RankedTensorType> {
  template <typename T>
  static T get(Type type, StringRef name) {
    return cast<DictionaryAttr>(cast<RankedTensorType>(type).getEncoding())
        .getAs<T>(name);
  }
  static AffineExpr getExpr(Type type, StringRef name) {
    auto map = get<AffineMapAttr>(type, name);
    return map ? map.getValue().getResult(0)
               : getAffineConstantExpr(1, type.getContext());
  }

  SpanTypeInterface getBaseType(Type type) const {
    return cast<SpanTypeInterface>(get<TypeAttr>(type, "base").getValue());
  }
  unsigned getNumParameters(Type type) const {
    return get<UnitAttr>(type, "parameter") ? 1 : 0;
  }
  AffineMap getTileShapeMap(Type type) const {
    return get<AffineMapAttr>(type, "shape").getValue();
  }
  AffineMap getOriginMap(Type type) const {
    return get<AffineMapAttr>(type, "origin").getValue();
  }
  AffineExpr getElementStep(Type type, unsigned) const {
    return getExpr(type, "step");
  }
  std::optional<TileCount> getTileCount(Type type, unsigned) const {
    return TileCount{getExpr(type, "count"), {}};
  }
  TypedAttr getFill(Type type) const { return get<TypedAttr>(type, "fill"); }
};
} // namespace

int main(int argc, char **argv) {
  DialectRegistry registry;
  registry.insert<func::FuncDialect, TileFlowDialect>();
  registry.addExtension(+[](MLIRContext *context, TileFlowDialect *) {
    RankedTensorType::attachInterface<DictionaryView>(*context);
  });
  return asMainReturnCode(MlirOptMain(argc, argv, "", registry));
}
