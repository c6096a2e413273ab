//===- Assertions.cpp - Messages and levels of run-time checks ------------===//

#include "croq/Dialect/TileFlow/IR/Assertions.h"

#include "croq/Dialect/TileFlow/IR/TileFlowOps.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

/// A check that a thread makes less often than this is `low` or `medium`.
constexpr double kLowRuns = 50, kMediumRuns = 500;

std::optional<std::string>
tileflow::formatMessage(StringRef message, ArrayRef<std::string> values) {
  std::string text;
  while (message.contains('{')) {
    auto [literal, rest] = message.split('{');
    text += literal;
    unsigned position = 0;
    if (rest.consume_front("{"))
      text += '{';
    else if (!rest.consumeInteger(10, position) && rest.consume_front("}") &&
             position < values.size())
      text += values[position];
    else
      return std::nullopt;
    message = rest;
  }
  return text + message.str();
}

std::optional<RuntimeCheck> tileflow::parseRuntimeCheck(StringRef name) {
  return StringSwitch<std::optional<RuntimeCheck>>(name)
      .Case("none", RuntimeCheck::None)
      .Case("entry", RuntimeCheck::Entry)
      .Case("low", RuntimeCheck::Low)
      .Case("medium", RuntimeCheck::Medium)
      .Cases({"high", "all"}, RuntimeCheck::All)
      .Default(std::nullopt);
}

std::string tileflow::describeUnknownRuntimeCheck(StringRef name) {
  return "unknown level of run-time checks '" + name.str() +
         "'; expected none, entry, low, medium, high or all";
}

RuntimeCheck tileflow::getRuntimeCheck(Operation *op) {
  for (; op; op = op->getParentOp())
    if (auto name = op->getAttrOfType<StringAttr>(kRuntimeCheckAttr))
      return parseRuntimeCheck(name).value_or(RuntimeCheck::All);
  return RuntimeCheck::All;
}

/// The product of the bounds of the loops around `op` in its kernel.
static double estimateRuns(Operation *op) {
  double runs = 1;
  for (op = op->getParentOp(); isInKernel(op); op = op->getParentOp()) {
    if (isa<LoopLikeOpInterface>(op))
      return kMediumRuns;
    if (isa<ForeachOp, ApplyOp>(op))
      for (Value bound : cast<IndexedRegionOpInterface>(op).getBounds())
        runs *= getConstantIntValue(bound).value_or(kMediumRuns);
  }
  return runs;
}

bool tileflow::isCheckedAtRunTime(Operation *op) {
  RuntimeCheck level = getRuntimeCheck(op);
  if (level == RuntimeCheck::All || !isInKernel(op))
    return level != RuntimeCheck::None;
  return level >= RuntimeCheck::Low &&
         estimateRuns(op) <
             (level == RuntimeCheck::Low ? kLowRuns : kMediumRuns);
}
