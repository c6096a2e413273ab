//===- DropAssertions.cpp - The levels of run-time checks -----------------===//

#include "PassDetail.h"
#include "croq/Analysis/Remarks.h"
#include "croq/Dialect/TileFlow/IR/Assertions.h"
#include "croq/Dialect/TileFlow/Transforms/Checks.h"

namespace croq::tileflow {
#define GEN_PASS_DEF_DROPASSERTIONS
#include "croq/Dialect/TileFlow/Transforms/Checks.h.inc"
} // namespace croq::tileflow

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

namespace {
struct DropAssertionsPass
    : tileflow::impl::DropAssertionsBase<DropAssertionsPass> {
  using Base::Base;

  void runOnOperation() override {
    if (getRuntimeCheck(getOperation()) == RuntimeCheck::All)
      return markAllAnalysesPreserved();
    for (AssertOp assertion : collect<AssertOp>(getOperation()))
      if ((host || isInKernel(assertion)) && !isCheckedAtRunTime(assertion)) {
        explainCheck(kDroppedRemark, assertion, assertion.getLoc(),
                     assertion.getMessage());
        assertion.erase();
      }
  }
};
} // namespace
