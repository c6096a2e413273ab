//===- ReduceStrength.cpp - Counters for a loop's products ----------------===//

#include "ReduceStrength.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;
using namespace llvm::PatternMatch;

/// Of each kind in a loop, since each takes registers for all of it.
static constexpr size_t kMaxCounters = 4;

static bool isWideProduct(Instruction &instruction) {
  return instruction.getType()->isIntegerTy(64) &&
         match(&instruction, m_Mul(m_Value(), m_Value())) &&
         !isa<Constant>(instruction.getOperand(1));
}

/// The divisor of an unsigned division that is no shift, or else 0.
static uint64_t getDivisor(Instruction &instruction) {
  uint64_t divisor = 0;
  if (match(&instruction, m_UDiv(m_Value(), m_ConstantInt(divisor))) ||
      match(&instruction, m_URem(m_Value(), m_ConstantInt(divisor))))
    return isPowerOf2_64(divisor) || divisor > INT16_MAX ? 0 : divisor;
  return 0;
}

namespace {
class StrengthReducer {
public:
  StrengthReducer(Loop &loop, ScalarEvolution &evolution)
      : loop(loop), evolution(evolution), expander(evolution, "counter"),
        before(loop.getLoopPreheader()->getTerminator()),
        atEnd(loop.getLoopLatch()->getTerminator()) {}

  /// What `instruction` can be replaced with, or null.
  Value *reduce(Instruction &instruction) {
    return isWideProduct(instruction) ? reduceProduct(instruction)
                                      : reduceDivision(instruction);
  }

private:
  const SCEVAddRecExpr *getRecurrence(Value *value) {
    const auto *recurrence = dyn_cast<SCEVAddRecExpr>(evolution.getSCEV(value));
    if (!recurrence || recurrence->getLoop() != &loop ||
        !recurrence->isAffine() ||
        !llvm::all_of(recurrence->operands(), [&](const SCEV *part) {
          return expander.isSafeToExpandAt(part, &*before.GetInsertPoint());
        }))
      return nullptr;
    return recurrence;
  }

  Value *expand(const SCEV *invariant) {
    return expander.expandCodeFor(invariant, invariant->getType(),
                                  before.GetInsertPoint());
  }

  PHINode *addCounter(Value *first) {
    PHINode *counter =
        PHINode::Create(first->getType(), 2, "", loop.getHeader()->begin());
    counter->addIncoming(first, before.GetInsertBlock());
    return counter;
  }
  void setNext(PHINode *counter, Value *next) {
    counter->addIncoming(next, atEnd.GetInsertBlock());
  }

  Value *reduceProduct(Instruction &product) {
    const SCEVAddRecExpr *recurrence = getRecurrence(&product);
    if (!recurrence)
      return nullptr;
    const SCEV *start = recurrence->getStart(),
               *step = recurrence->getStepRecurrence(evolution);
    if (!products.contains(step)) {
      if (products.size() == kMaxCounters)
        return nullptr;
      PHINode *counter = addCounter(expand(start));
      setNext(counter, atEnd.CreateAdd(counter, expand(step)));
      products[step] = {counter, start};
    }
    auto [counter, first] = products[step];
    if (first == start)
      return counter;
    return IRBuilder<>(&product).CreateAdd(
        counter, expand(evolution.getMinusSCEV(start, first)));
  }

  Value *reduceDivision(Instruction &division) {
    uint64_t divisor = getDivisor(division);
    const SCEVAddRecExpr *dividend = getRecurrence(division.getOperand(0));
    if (!dividend || !dividend->getStepRecurrence(evolution)->isOne() ||
        !neverWraps(division.getOperand(0)))
      return nullptr;
    std::pair key(dividend, divisor);
    if (!divisions.contains(key)) {
      if (divisions.size() == kMaxCounters)
        return nullptr;
      divisions[key] = addDivision(expand(dividend->getStart()), divisor);
    }
    auto [quotient, remainder] = divisions[key];
    if (division.getOpcode() == Instruction::UDiv)
      return quotient;
    return IRBuilder<>(&division).CreateZExtOrTrunc(remainder,
                                                    division.getType());
  }

  /// Whether `value`, wherever it is used, has got there without wrapping.
  bool neverWraps(Value *value) {
    const SCEVAddRecExpr *counter = getRecurrence(value);
    if (!counter)
      return false;
    bool isNatural = evolution.isKnownNonNegative(counter->getStart());
    if (counter->hasNoUnsignedWrap() ||
        (counter->hasNoSignedWrap() && isNatural))
      return true;
    // The analysis drops the flags of a sum, as they hold only where it is.
    auto *sum = dyn_cast<AddOperator>(value);
    if (!sum)
      return false;
    Value *inner = sum->getOperand(0), *offset = sum->getOperand(1);
    if (loop.isLoopInvariant(inner))
      std::swap(inner, offset);
    return loop.isLoopInvariant(offset) && neverWraps(inner) &&
           (sum->hasNoUnsignedWrap() ||
            (sum->hasNoSignedWrap() && isNatural &&
             evolution.isKnownNonNegative(evolution.getSCEV(inner))));
  }

  std::pair<PHINode *, PHINode *> addDivision(Value *first, uint64_t divisor) {
    Value *wide = ConstantInt::get(first->getType(), divisor);
    PHINode *quotient = addCounter(before.CreateUDiv(first, wide));
    PHINode *remainder = addCounter(before.CreateZExtOrTrunc(
        before.CreateURem(first, wide), before.getInt32Ty()));
    Value *next = atEnd.CreateAdd(remainder, atEnd.getInt32(1));
    Value *wraps = atEnd.CreateICmpEQ(next, atEnd.getInt32(divisor));
    setNext(remainder, atEnd.CreateSelect(wraps, atEnd.getInt32(0), next));
    setNext(quotient, atEnd.CreateAdd(
                          quotient, atEnd.CreateZExt(wraps, first->getType())));
    return {quotient, remainder};
  }

  Loop &loop;
  ScalarEvolution &evolution;
  SCEVExpander expander;
  IRBuilder<> before, atEnd;
  /// By step: a counter, and its first value.
  DenseMap<const SCEV *, std::pair<PHINode *, const SCEV *>> products;
  DenseMap<std::pair<const SCEVAddRecExpr *, uint64_t>,
           std::pair<PHINode *, PHINode *>>
      divisions;
};

struct ReduceStrength : PassInfoMixin<ReduceStrength> {
  static PreservedAnalyses run(Function &function,
                               FunctionAnalysisManager &analyses) {
    LoopInfo &loops = analyses.getResult<LoopAnalysis>(function);
    MapVector<Loop *, SmallVector<Instruction *>> candidates;
    for (BasicBlock &block : function)
      if (Loop *loop = loops.getLoopFor(&block);
          loop && loop->isLoopSimplifyForm())
        for (Instruction &instruction : block)
          if (isWideProduct(instruction) || getDivisor(instruction) != 0)
            candidates[loop].push_back(&instruction);

    // The analysis must see the function as it was until all are found.
    SmallVector<std::pair<Instruction *, WeakTrackingVH>> replacements;
    for (auto &[loop, instructions] : candidates) {
      StrengthReducer reducer(
          *loop, analyses.getResult<ScalarEvolutionAnalysis>(function));
      for (Instruction *instruction : instructions)
        if (Value *counter = reducer.reduce(*instruction))
          replacements.emplace_back(instruction, counter);
    }
    for (auto &[instruction, counter] : replacements)
      instruction->replaceAllUsesWith(counter);
    return replacements.empty() ? PreservedAnalyses::all()
                                : PreservedAnalyses::allInSet<CFGAnalyses>();
  }
};
} // namespace

void croq::registerReduceStrength(PassBuilder &builder) {
  builder.registerPipelineParsingCallback(
      [](StringRef name, FunctionPassManager &passes,
         ArrayRef<PassBuilder::PipelineElement>) {
        if (name != "croq-reduce-strength")
          return false;
        passes.addPass(ReduceStrength());
        return true;
      });
}
