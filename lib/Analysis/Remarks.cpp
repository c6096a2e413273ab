//===- Remarks.cpp - What passes tell `croq explain` ----------------------===//

#include "croq/Analysis/Remarks.h"

#include "mlir/IR/Remarks.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;

static bool emit(StringRef name, Operation *op, Location loc,
                 const Twine &text) {
  if (!croq::isExplaining(op))
    return false;
  auto function = op->getParentOfType<FunctionOpInterface>();
  auto remark =
      remark::analysis(loc, remark::RemarkOpts::name(name)
                                .category(croq::kRemarkCategory)
                                .function(function ? function.getName() : ""));
  remark << StringRef(text.str());
  return static_cast<bool>(remark);
}

void croq::explainChoice(Operation *op, const Twine &text) {
  emit(kChoiceRemark, op, op->getLoc(), text);
}

void croq::explainCheck(StringRef outcome, Operation *op, Location loc,
                        StringRef message) {
  emit(outcome, op, loc, message);
}

bool croq::explainPlacement(Operation *buffer) {
  return emit("placed", buffer, buffer->getLoc(), "It lies in shared memory.");
}

std::string croq::describeLine(Operation *op) {
  auto place = op->getLoc()->findInstanceOf<FileLineColLoc>();
  return place ? "line " + std::to_string(place.getLine()) : "an unknown line";
}
