//===- Remarks.cpp - What passes tell `croq explain` ----------------------===//

#include "croq/Analysis/Remarks.h"

#include "mlir/IR/Remarks.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;

static void emit(StringRef name, Operation *op, Location loc,
                 const Twine &text) {
  if (!croq::isExplaining(op))
    return;
  auto function = op->getParentOfType<FunctionOpInterface>();
  remark::analysis(loc, remark::RemarkOpts::name(name)
                            .category(croq::kRemarkCategory)
                            .function(function ? function.getName() : ""))
      << StringRef(text.str());
}

void croq::explainChoice(Operation *op, const Twine &text) {
  emit(kChoiceRemark, op, op->getLoc(), text);
}

void croq::explainCheck(StringRef outcome, Operation *op, Location loc,
                        StringRef message) {
  emit(outcome, op, loc, message);
}

std::string croq::describeLine(Operation *op) {
  auto place = op->getLoc()->findInstanceOf<FileLineColLoc>();
  return place ? "line " + std::to_string(place.getLine()) : "an unknown line";
}
