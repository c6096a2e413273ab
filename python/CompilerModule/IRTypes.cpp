//===- IRTypes.cpp - Types and attributes, for Python ---------------------===//

#include "IRHandles.h"
#include "croq/Dialect/TileFlow/IR/TileFlowTypes.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Support/DebugStringHelper.h"
#include "llvm/ADT/StringExtras.h"

#include <pybind11/stl.h>

namespace py = pybind11;
using namespace mlir;
using namespace croq::python;
using namespace croq::tileflow;

using Integers = std::vector<int64_t>;

template <typename Parse>
static auto parseOrRaise(const std::string &text, Parse parse) {
  if (llvm::count_if(text, [](char c) {
        return StringRef("([{<").contains(c);
      }) > kMaxNesting)
    throw py::value_error("a type or an attribute has at most " +
                          std::to_string(kMaxNesting) + " brackets");
  decltype(parse(text)) result;
  runOrRaise([&](llvm::SourceMgr &) {
    result = parse(text);
    return success(static_cast<bool>(result));
  });
  return result;
}

template <typename Interface>
static Interface expect(Type type, const char *what) {
  if (auto result = dyn_cast<Interface>(type))
    return result;
  throw py::type_error(debugString(type) + " is not " + what);
}

static SpanTypeInterface asSpan(Type type) {
  return expect<SpanTypeInterface>(type, "a span");
}

static TileViewTypeInterface asView(Type type) {
  return expect<TileViewTypeInterface>(type, "a tile view");
}

static py::tuple getShape(Type type) {
  py::list shape;
  for (int64_t extent : asSpan(type).getShape())
    shape.append(ShapedType::isDynamic(extent) ? py::object(py::none())
                                               : py::int_(extent));
  return shape;
}

//===----------------------------------------------------------------------===//
// Views with known parameters
//===----------------------------------------------------------------------===//

static void checkCount(const Integers &values, size_t count, const char *what) {
  if (values.size() != count)
    throw py::value_error("this view needs " + std::to_string(count) + " " +
                          what + ", but got " + std::to_string(values.size()));
}

namespace {
class ViewEvaluator {
public:
  ViewEvaluator(Type type, Integers values)
      : view(asView(type)), parameters(std::move(values)) {
    checkCount(parameters, view.getNumParameters(), "parameters");
    for (const ViewRequirement &requirement : view.getRequirements()) {
      int64_t value = evaluate(requirement.value, {});
      auto [before, after] = StringRef(requirement.message).split("{0}");
      if (value < requirement.minimum)
        throw py::value_error((before + Twine(value) + after).str());
    }
  }

  Integers getTileShape() const { return evaluate(view.getTileShapeMap(), {}); }

  Integers getOrigin(const Integers &index) const {
    checkCount(index, view.getIndexRank(), "indices");
    return evaluate(view.getOriginMap(), index);
  }

  Integers getGrid(const Integers &extents) const {
    checkCount(extents, view.getBaseType().getRank(), "extents");
    Integers grid;
    for (unsigned dim : llvm::seq(view.getIndexRank())) {
      std::optional<TileCount> rule = view.getTileCount(dim);
      if (!rule)
        throw py::value_error("this view has no grid");
      int64_t count = evaluate(rule->count, extents);
      if (rule->covered)
        count = evaluate(rule->covered, extents) == 0
                    ? 0
                    : std::max<int64_t>(count, 1);
      grid.push_back(count);
    }
    return grid;
  }

private:
  int64_t evaluate(AffineExpr expr, ArrayRef<int64_t> dims) const {
    auto result = dyn_cast<AffineConstantExpr>(expr.replaceDimsAndSymbols(
        getAffineConstantExprs(dims, getContext()),
        getAffineConstantExprs(parameters, getContext())));
    if (!result)
      throw py::value_error("these values overflow, or divide by zero");
    return result.getValue();
  }

  Integers evaluate(AffineMap map, ArrayRef<int64_t> dims) const {
    Integers results;
    for (AffineExpr expr : map.getResults())
      results.push_back(evaluate(expr, dims));
    return results;
  }

  TileViewTypeInterface view;
  Integers parameters;
};
} // namespace

//===----------------------------------------------------------------------===//
// Bindings
//===----------------------------------------------------------------------===//

static py::object getValue(Attribute attribute) {
  if (auto flag = dyn_cast<BoolAttr>(attribute))
    return py::bool_(flag.getValue());
  if (auto integer = dyn_cast<IntegerAttr>(attribute))
    return py::int_(py::str(llvm::toString(
        integer.getValue(), 10, !integer.getType().isUnsignedInteger())));
  if (auto real = dyn_cast<FloatAttr>(attribute))
    return py::float_(real.getValueAsDouble());
  if (auto text = dyn_cast<StringAttr>(attribute))
    return py::str(text.str());
  if (auto type = dyn_cast<TypeAttr>(attribute))
    return py::cast(type.getValue());
  throw py::type_error(debugString(attribute) + " has no Python value");
}

template <typename Uniqued>
static py::class_<Uniqued> bindUniqued(py::module_ &module, const char *name) {
  auto print = [](Uniqued self) { return debugString(self); };
  return py::class_<Uniqued>(module, name)
      .def("__eq__", isSame<Uniqued>, py::is_operator())
      .def("__hash__", [](Uniqued self) -> size_t { return hash_value(self); })
      .def("__repr__", print);
}

void croq::python::populateTypes(py::module_ &module) {
  bindUniqued<Type>(module, "Type")
      .def(py::init([](const std::string &text) {
        return parseOrRaise(
            text, [](StringRef text) { return parseType(text, getContext()); });
      }))
      .def_property_readonly("shape", getShape)
      .def_property_readonly(
          "storage",
          [](Type self) {
            return stringifyStorage(asSpan(self).getStorage()).str();
          })
      .def_property_readonly(
          "element_type",
          [](Type self) { return asSpan(self).getElementType(); })
      .def_property_readonly(
          "scalar_type", [](Type self) { return asSpan(self).getScalarType(); })
      .def_property_readonly(
          "base_type",
          [](Type self) -> Type { return asView(self).getBaseType(); })
      .def_property_readonly("tile_type", [](Type self) -> Type {
        return asView(self).getTileType();
      });

  bindUniqued<Attribute>(module, "Attribute")
      .def(py::init([](const std::string &text) {
        return parseOrRaise(text, [](StringRef text) {
          return parseAttribute(text, getContext());
        });
      }))
      .def_static("string",
                  [](const std::string &text) -> Attribute {
                    return StringAttr::get(getContext(), text);
                  })
      .def_property_readonly("value", getValue);

  py::class_<ViewEvaluator>(module, "ViewEvaluator")
      .def(py::init<Type, Integers>())
      .def("tile_shape", &ViewEvaluator::getTileShape)
      .def("origin", &ViewEvaluator::getOrigin)
      .def("grid", &ViewEvaluator::getGrid);
}
