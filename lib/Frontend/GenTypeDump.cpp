//===- GenTypeDump.cpp - The inferred type of each name -------------------===//

#include "IRGen.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/STLForwardCompat.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace croq;
using namespace croq::frontend;
using namespace croq::tileflow;

/// A constant, the symbol of a parameter's extent, or `?`.
static std::string describeIndex(Value value) {
  if (std::optional<int64_t> constant = getConstantIntValue(value))
    return std::to_string(*constant);
  auto extent = value.getDefiningOp<ExtentOp>();
  StringAttr symbol =
      extent ? getSpanType(extent.getSpan()).getSymbol(extent.getDim())
             : nullptr;
  return symbol ? symbol.str() : "?";
}

template <typename Range, typename Getter>
static std::string describeList(const Range &members, Getter getValue) {
  auto parts = llvm::map_to_vector(members, [&](const auto &member) {
    return describeIndex(getValue(member));
  });
  return "[" + llvm::join(parts, ", ") + "]";
}

void IRGen::dumpType(const ast::Word &name, const Entity &entity) {
  auto describeEntity = llvm::makeVisitor(
      [](const Scalar &scalar) {
        std::string value =
            scalar.type.isIndex() ? describeIndex(scalar.value) : "?";
        return describe(scalar.type) + (value == "?" ? "" : " = " + value);
      },
      [](const Variable &variable) {
        return "mutable " + describe(variable.type);
      },
      [](const Tuple &tuple) {
        return "tuple " + describeList(tuple.members, [](const Scalar &member) {
                 return member.value;
               });
      },
      [](const Counters &counters) {
        return "index in " + describeList(counters, [](const Counter *counter) {
                 return counter->current.bound;
               });
      },
      [&](const Span &span) {
        return unshaped.contains(span.value) ? std::string("accumulator")
                                             : describe(span.value.getType());
      },
      [](const Future &future) {
        return future.data ? "future of " + describe(future.data.getType())
                           : std::string("future");
      },
      [](const Collection &collection) {
        ViewOp view = collection.view;
        return "tiles of " + describe(view.getType().getTileType());
      },
      [](const Events &events) {
        std::string text = "event";
        for (int64_t extent : events.shape)
          text += "[" + std::to_string(extent) + "]";
        return text;
      },
      [](const Stream &) { return std::string("stream"); },
      [](const auto &) { return std::string(); });
  std::string type = std::visit(describeEntity, entity);
  if (type.empty())
    return;
  auto place = diags.getLocation(name.loc)->findInstanceOf<FileLineColLoc>();
  *typeDump << place.getFilename().getValue() << ':' << place.getLine() << ':'
            << place.getColumn() << ": " << source->name.text
            << "::" << name.text << ": " << type << '\n';
}
