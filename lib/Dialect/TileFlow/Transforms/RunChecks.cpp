//===- RunChecks.cpp - All checks of launches, in one run -----------------===//

#include "PassDetail.h"
#include "croq/Dialect/TileFlow/Transforms/Checks.h"
#include "mlir/Pass/PassManager.h"

namespace croq::tileflow {
#define GEN_PASS_DEF_RUNCHECKS
#include "croq/Dialect/TileFlow/Transforms/Checks.h.inc"
} // namespace croq::tileflow

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

namespace {
struct RunChecksPass : tileflow::impl::RunChecksBase<RunChecksPass> {
  RunChecksPass() {
    add(createCheckBounds());
    add(createCheckFutures());
    add(createCheckWindows());
    add(createCheckEvents());
    add(createCheckBarriers());
    add(createCheckOrigins());
  }

  void add(std::unique_ptr<Pass> check) {
    checks.emplace_back(func::FuncOp::getOperationName())
        .addPass(std::move(check));
  }

  void getDependentDialects(DialectRegistry &registry) const override {
    for (const OpPassManager &check : checks)
      check.getDependentDialects(registry);
  }

  void runOnOperation() override {
    for (OpPassManager &check : checks)
      if (failed(runPipeline(check, getOperation())))
        signalPassFailure();
  }

  /// A pipeline stops at its first failure, so each check has its own.
  SmallVector<OpPassManager> checks;
};
} // namespace
