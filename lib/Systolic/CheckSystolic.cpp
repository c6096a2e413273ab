//===- CheckSystolic.cpp - Check the requests of a function ---------------===//

#include "Requests.h"
#include "croq/Conversion/Passes.h"
#include "mlir/Pass/PassManager.h"

namespace croq::systolic {
#define GEN_PASS_DEF_CHECKSYSTOLIC
#include "croq/Systolic/Passes.h.inc"
} // namespace croq::systolic

using namespace mlir;
using namespace croq;
using namespace croq::systolic;
using namespace croq::tileflow;

bool RequestAnalysis::hasRequests(func::FuncOp function) {
  return function
      .walk([](Operation *op) {
        return isa<UnfoldOp, ToOp>(op) ? WalkResult::interrupt()
                                       : WalkResult::advance();
      })
      .wasInterrupted();
}

/// A pipeline has done this already, but the passes also run alone.
static void buildNormalization(OpPassManager &passes) {
  passes.addPass(createExpandAffine());
  passes.addPass(createConvertMemRefToTileFlow());
  passes.addPass(createCheckPlacement());
  passes.addPass(createLowerShapes());
}

void RequestAnalysis::getDependentDialects(DialectRegistry &registry) {
  OpPassManager passes;
  buildNormalization(passes);
  passes.getDependentDialects(registry);
}

RequestAnalysis::RequestAnalysis(Operation *function)
    : copy(cast<func::FuncOp>(function).clone()) {
  PassManager passes(function->getName());
  passes.enableVerifier(false);
  buildNormalization(passes);
  if (failed(passes.run(*copy)))
    return;
  FailureOr<SmallVector<LoopChain>> chains = findNests(*copy);
  if (failed(chains))
    return;
  // The IR changes only before a nest's prover has seen it.
  auto bands = llvm::map_to_vector<0>(*chains, formBand);
  isLegal = true;
  for (const FailureOr<Band> &band : bands) {
    std::unique_ptr<Nest> nest = succeeded(band) ? Nest::read(*band) : nullptr;
    if (!nest) {
      isLegal = false;
      continue;
    }
    CheckedNest &checked = nests.emplace_back(std::move(nest));
    for (const Array &array : llvm::make_second_range(checked.nest->arrays)) {
      Dependences dependences =
          findDependences(*checked.nest, array, Effort::Quick);
      FailureOr<Routes> routes =
          checkRequests(*checked.nest, array, dependences);
      isLegal &= succeeded(routes);
      checked.arrays.push_back(
          {array, std::move(dependences), routes.value_or(Routes())});
    }
  }
}

static void emitRemarks(Nest &nest, const Array &array,
                        const Dependences &dependences) {
  std::map<std::pair<unsigned, unsigned>,
           std::pair<const Dependence *, std::set<std::string>>>
      pairs;
  for (const Dependence &dependence : dependences) {
    auto &[first, texts] =
        pairs[{dependence.sink->number, dependence.source->number}];
    first = &dependence;
    texts.insert(dependence.distance
                     ? formatDistance(nest, *dependence.distance)
                     : "...");
  }
  for (const auto &[dependence, texts] : llvm::make_second_range(pairs))
    emitRemark(dependence->sink->op->getLoc())
        << dependence->getKindName() << " dependence of '" << array.name
        << "' from access " << dependence->source->number << " to access "
        << dependence->sink->number << ": " << llvm::join(texts, ", ");
}

namespace {
struct CheckSystolicPass
    : systolic::impl::CheckSystolicBase<CheckSystolicPass> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    RequestAnalysis::getDependentDialects(registry);
  }

  void runOnOperation() override {
    markAllAnalysesPreserved();
    if (!RequestAnalysis::hasRequests(getOperation()))
      return;
    auto &analysis = getAnalysis<RequestAnalysis>();
    if (report)
      for (CheckedNest &checked : analysis.nests)
        reportNest(checked);
    if (!analysis.isLegal)
      signalPassFailure();
  }

  static void reportNest(CheckedNest &checked) {
    Nest &nest = *checked.nest;
    for (const Array &array : llvm::make_second_range(nest.arrays)) {
      emitRemarks(nest, array, findDependences(nest, array, Effort::Thorough));
      // No rule depends on this, so only a report computes it.
      if (array.isWritten)
        emitRemarks(nest, array, findReuse(nest, array, Effort::Thorough));
    }
  }
};
} // namespace
