//===- UnrollArrayLoops.cpp - Keep small arrays in registers --------------===//

#include "UnrollArrayLoops.h"
#include "croq/Target/Arch.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

static constexpr uint64_t kMaxArrayBytes = 4 * croq::kMaxRegistersPerThread;
/// Bounds the growth of code: the copies made of one access.
static constexpr uint64_t kMaxCopies = 1024;

static bool pointsIntoSmallArray(Value *pointer) {
  auto *array = dyn_cast<AllocaInst>(getUnderlyingObject(pointer));
  if (!array)
    return false;
  std::optional<TypeSize> bytes =
      array->getAllocationSize(array->getDataLayout());
  return bytes && *bytes <= kMaxArrayBytes;
}

/// Whether `pointer` changes with the iterations of `loop` itself, rather than
/// only with those of a loop inside it.
static bool variesWith(const SCEV *pointer, const Loop *loop) {
  return SCEVExprContains(pointer, [&](const SCEV *term) {
    if (auto *recurrence = dyn_cast<SCEVAddRecExpr>(term))
      return recurrence->getLoop() == loop;
    auto *unknown = dyn_cast<SCEVUnknown>(term);
    return unknown && !loop->isLoopInvariant(unknown->getValue());
  });
}

/// Marks the loops that move `pointer`, outwards until one cannot unroll.
static void markLoopsOver(Value *pointer, Loop *innermost,
                          ScalarEvolution &evolution) {
  SmallVector<Loop *> loops;
  uint64_t copies = 1;
  for (Loop *loop = innermost; loop; loop = loop->getParentLoop()) {
    if (!variesWith(evolution.getSCEV(pointer), loop))
      continue;
    uint64_t trips = evolution.getSmallConstantTripCount(loop);
    if (trips == 0 || copies * trips > kMaxCopies)
      break;
    copies *= trips;
    loops.push_back(loop);
  }
  for (Loop *loop : loops)
    if (hasUnrollTransformation(loop) == TM_Unspecified)
      addStringMetadataToLoop(loop, "llvm.loop.unroll.full", 1);
}

namespace {
struct UnrollArrayLoops : PassInfoMixin<UnrollArrayLoops> {
  static PreservedAnalyses run(Function &function,
                               FunctionAnalysisManager &analyses) {
    LoopInfo &loops = analyses.getResult<LoopAnalysis>(function);
    for (Instruction &access : instructions(function)) {
      Loop *loop = loops.getLoopFor(access.getParent());
      Value *pointer = getLoadStorePointerOperand(&access);
      if (loop && pointer && pointsIntoSmallArray(pointer))
        markLoopsOver(pointer, loop,
                      analyses.getResult<ScalarEvolutionAnalysis>(function));
    }
    return PreservedAnalyses::all();
  }
};
} // namespace

void croq::registerUnrollArrayLoops(PassBuilder &builder) {
  builder.registerPipelineParsingCallback(
      [](StringRef name, FunctionPassManager &passes,
         ArrayRef<PassBuilder::PipelineElement>) {
        if (name != "croq-unroll-array-loops")
          return false;
        passes.addPass(UnrollArrayLoops());
        return true;
      });
}
