//===- SplitLoops.cpp - A loop of its own for the interior tiles ----------===//
//
// A tile is inside its array if some polynomials are at least 0. Most are
// linear in a loop's index, so they hold over one range of it, which is known
// before the loop. That range gets a copy of the loop, whose body stands under
// those conditions, so that the lowerings prove its masks away.
//
//===----------------------------------------------------------------------===//

#include "Copies.h"
#include "croq/Analysis/Jumps.h"
#include "croq/Conversion/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace croq {
#define GEN_PASS_DEF_SPLITLOOPS
#include "croq/Conversion/Passes.h.inc"
} // namespace croq

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

/// Fewer trips do not pay for a second copy of the code.
constexpr int64_t kMinTrips = 3;
/// Past these the work could outgrow the program.
constexpr size_t kMaxConditions = 16;
constexpr unsigned kMaxExpansions = 32;

/// What holds just if `test` does; -1 stands for what the prover cannot read.
static Facts getParts(Prover &prover, Value test) {
  Facts parts;
  for (SmallVector<Value> pending{test}; !pending.empty();) {
    Operation *op = pending.pop_back_val().getDefiningOp();
    auto compare = dyn_cast_if_present<arith::CmpIOp>(op);
    if (isa_and_present<arith::AndIOp>(op))
      llvm::append_range(pending, op->getOperands());
    else if (compare && compare.getLhs().getType().isIndex() &&
             compare.getPredicate() == arith::CmpIPredicate::slt)
      parts.push_back(prover.get(compare.getRhs()) -
                      prover.get(compare.getLhs()) - 1);
    else
      parts.push_back(-1);
    if (parts.size() + pending.size() > kMaxConditions)
      return {-1};
  }
  return parts;
}

namespace {
/// `rest + slope * index >= 0`.
struct Condition {
  Poly rest;
  int64_t slope;
};

/// Finds what must hold of a loop's index for its body to need no masks.
class InteriorFinder {
public:
  InteriorFinder(Prover &prover, ThreadAnalysis &threads, ForeachOp loop)
      : prover(prover), threads(threads), loop(loop),
        index(prover.get(loop.getBody()->getArgument(0))) {}

  /// Empty unless the masks of a whole tile's transfer would go.
  SmallVector<Condition> run() {
    loop.getBody()->walk([&](Operation *op) {
      if (isa<CopyOp, AtomicCopyOp, FragmentCopyOp, TmaStoreOp>(op))
        for (Value span : op->getOperands())
          addView(op, span);
    });
    if (conditions.empty())
      return {};
    loop.getBody()->walk([&](Operation *op) {
      if (auto assertion = dyn_cast<AssertOp>(op))
        addTest(op, assertion.getCondition());
      else if (auto branch = dyn_cast<scf::IfOp>(op); branch && isMask(branch))
        addTest(op, branch.getCondition());
    });
    return conditions;
  }

private:
  /// Whether `branch` only guards the load of an element.
  static bool isMask(scf::IfOp branch) {
    return branch.getNumResults() == 1 &&
           llvm::hasSingleElement(branch.thenBlock()->without_terminator()) &&
           isa<LoadOp>(branch.thenBlock()->front());
  }

  /// The indices that a block's threads, or one iteration, range over at `op`.
  Polys getInnerIndices(Operation *op) {
    Polys indices;
    while (!isa<LaunchOp>(op = op->getParentOp()))
      if (isa<ParallelOp>(op) ||
          (isa<IndexedRegionOpInterface>(op) && loop->isProperAncestor(op)))
        for (Value argument : llvm::reverse(op->getRegion(0).getArguments()))
          indices.push_back(prover.get(argument));
    return Polys(llvm::reverse(indices));
  }

  void addView(Operation *op, Value span) {
    auto type = dyn_cast<SpanTypeInterface>(span.getType());
    if (!type || !type.isInGlobalMemory())
      return;
    ViewChain chain(prover, span);
    Polys own = chain.addIndices(), indices = getInnerIndices(op);
    llvm::append_range(indices, own);
    addAll(op, chain.locate(own).getConditions(), indices);
  }

  void addTest(Operation *op, Value test) {
    addAll(op, getParts(prover, test), getInnerIndices(op));
  }

  void addAll(Operation *op, const Facts &goals, const Polys &indices) {
    Facts facts = prover.getFacts(op);
    for (const Poly &goal : goals) {
      if (prover.proves(goal, facts))
        continue;
      Facts pending{goal};
      for (unsigned step = 0; step < kMaxExpansions && !pending.empty(); ++step)
        if (Poly next = pending.pop_back_val(); !expand(next, pending))
          if (std::optional<Poly> least =
                  prover.getLowerBound(next, indices, facts);
              least && !prover.proves(*least, facts))
            add(*least);
    }
  }

  /// Replaces one compound atom of the loop's index, by conditions without it
  /// that imply `goal`.
  bool expand(const Poly &goal, Facts &pending) {
    for (const Poly::Term &term : goal.getTerms()) {
      Poly part = Poly::ofTerm(term.atoms, term.coefficient);
      if (term.atoms.size() != 1 || prover[term.atoms[0]].isLeaf() ||
          !prover.dependsOn(part, index))
        continue;
      Atom atom = prover[term.atoms[0]];
      Poly rest = goal - part;
      int64_t factor = term.coefficient;
      if (atom.kind == Atom::Min || atom.kind == Atom::Max) {
        bool needsBoth = (atom.kind == Atom::Min) == (factor > 0);
        for (const Poly &side : {atom.lhs, atom.rhs})
          if (needsBoth || prover.dependsOn(side, index))
            pending.push_back(rest + side * factor);
      } else if (atom.rhs.getConstant()) {
        Poly most = atom.rhs - 1;
        pending.push_back(atom.kind == Atom::Mod
                              ? rest + most * std::min<int64_t>(factor, 0)
                              : rest * atom.rhs +
                                    (atom.lhs - (factor > 0 ? most : 0)) *
                                        factor);
      }
      return true;
    }
    return false;
  }

  void add(const Poly &condition) {
    Poly rest = prover.substitute(condition, index, 0);
    std::optional<int64_t> slope =
        (prover.substitute(condition, index, 1) - rest).getConstant();
    // A block's threads must agree on the loop that they meet at barriers in.
    auto varies = [&](AtomId id) {
      Value value = prover[id].value;
      return !value || threads.getVariance(value) != Level::Block;
    };
    if (!slope || condition != rest + index * *slope ||
        condition.hasOverflowed() || prover.getRange(condition).high < 0 ||
        !isAvailableBefore(prover, rest, loop) || prover.hasLeaf(rest, varies))
      return;
    for (Condition &known : conditions) {
      std::optional<int64_t> excess = (rest - known.rest).getConstant();
      if (known.slope == *slope && excess)
        return void(known.rest += std::min<int64_t>(*excess, 0));
    }
    if (conditions.size() < kMaxConditions)
      conditions.push_back({rest, *slope});
  }

  Prover &prover;
  ThreadAnalysis &threads;
  ForeachOp loop;
  Poly index;
  SmallVector<Condition> conditions;
};
} // namespace

/// Whether `loop` runs often, and holds only loops that are fixed and short.
static bool isInnermost(ForeachOp loop) {
  if (loop.getBounds().size() != 1 || loop.getUnroll() ||
      getConstantIntValue(loop.getBounds()[0]).value_or(kMinTrips) <
          kMinTrips ||
      !llvm::all_of(loop.getSteps(), isOneInteger))
    return false;
  // A `break` ends its loop only while its test stands directly in the body.
  if (findLoopGuard(*loop.getBody(), llvm::IsaPred<BarrierOp>))
    return false;
  WalkResult result = loop.getBody()->walk([](Operation *op) {
    auto inner = dyn_cast<ForeachOp>(op);
    if (isa<scf::WhileOp>(op) ||
        (inner && !llvm::all_of(inner.getBounds(), [](Value bound) {
           return getConstantIntValue(bound).has_value();
         })))
      return WalkResult::interrupt();
    return WalkResult::advance();
  });
  return !result.wasInterrupted();
}

static bool movesTiles(ForeachOp loop) {
  WalkResult result = loop.walk([](Operation *op) {
    return WalkResult(
        failure(isa<CopyOp, AtomicCopyOp, FragmentCopyOp, TmaStoreOp>(op) &&
                llvm::any_of(op->getOperandTypes(), [](Type type) {
                  auto span = dyn_cast<SpanTypeInterface>(type);
                  return span && span.isInGlobalMemory();
                })));
  });
  return result.wasInterrupted();
}

/// Takes the tests that the facts around them decide out of `loop`.
static void foldTests(ForeachOp loop) {
  Prover prover;
  SmallVector<std::pair<Operation *, bool>> decided;
  loop.walk([&](Operation *op) {
    if (!isa<AssertOp, scf::IfOp>(op) || op->hasAttr(kAlwaysTakenAttr))
      return;
    Facts facts = prover.getFacts(op),
          parts = getParts(prover, op->getOperand(0));
    auto holds = [&](const Poly &part) { return prover.proves(part, facts); };
    if (llvm::all_of(parts, holds))
      decided.emplace_back(op, true);
    else if (llvm::any_of(parts, [&](const Poly &part) {
               return part != -1 && holds(-part - 1);
             }))
      decided.emplace_back(op, false);
  });
  for (auto [op, outcome] : decided) {
    OpBuilder builder(op);
    if (isa<scf::IfOp>(op))
      op->setOperand(
          0, arith::ConstantIntOp::create(builder, op->getLoc(), outcome, 1));
    else if (outcome)
      op->erase();
  }
}

namespace {
class LoopSplitter {
public:
  LoopSplitter(Prover &prover, ForeachOp loop, ArrayRef<Condition> conditions)
      : prover(prover), loop(loop), conditions(conditions),
        builder(loop.getLoc(), loop), emitter(prover, builder),
        start(loop.getStarts().empty() ? emitter.emit(0) : loop.getStarts()[0]),
        end(loop.getBounds()[0]) {}

  /// Returns the interior's loop. The original takes the other iterations.
  ForeachOp run() {
    Poly low = prover.get(start), high = prover.get(end);
    Facts invariants;
    for (const auto &[rest, slope] : conditions) {
      if (slope > 0)
        low = prover.max(low, prover.ceilDiv(-rest, slope));
      else if (slope < 0)
        high = prover.min(high, prover.floorDiv(rest, -slope) + 1);
      else
        invariants.push_back(rest);
    }
    Value first = emitter.emit(low), holds = emitter.emitConditions(invariants);
    Value last = builder.createOrFold<arith::SelectOp>(
        holds, emitter.emit(prover.max(low, high)), first);
    if (low == prover.get(start)) {
      ForeachOp interior = buildInterior(first, last);
      setRange(loop, last, end);
      return interior;
    }

    // One copy of the body serves both before the interior and after it.
    auto phases = ForeachOp::create(builder, emitter.emit(2));
    phases.setUnroll(1);
    builder.setInsertionPointToStart(phases.getBody());
    Value isFirst =
        emitter.emitConditions({-prover.get(phases.getBody()->getArgument(0))});
    Value from = arith::SelectOp::create(builder, isFirst, start, last);
    Value to = arith::SelectOp::create(builder, isFirst, first, end);
    auto branch = scf::IfOp::create(builder, isFirst);
    builder.setInsertionPoint(branch.thenYield());
    ForeachOp interior = buildInterior(first, last);
    loop->moveBefore(branch);
    setRange(loop, from, to);
    return interior;
  }

private:
  /// The prover must still see that the index is within the old bounds.
  void setRange(ForeachOp part, Value from, Value to) {
    ImplicitLocOpBuilder before(part.getLoc(), part);
    part.getStartsMutable().assign(
        before.createOrFold<arith::MaxSIOp>(from, start));
    part.getBoundsMutable().assign(
        before.createOrFold<arith::MinSIOp>(to, end));
  }

  ForeachOp buildInterior(Value from, Value to) {
    auto interior = cast<ForeachOp>(builder.clone(*loop));
    setRange(interior, from, to);
    Block *body = interior.getBody();
    Operation *firstStatement = &body->front();
    Poly index = prover.addLeaf({.value = body->getArgument(0)});
    builder.setInsertionPointToStart(body);
    for (const auto &[rest, slope] : conditions) {
      auto branch = scf::IfOp::create(
          builder, emitter.emitConditions({rest + index * slope}));
      branch->setDiscardableAttr(kAlwaysTakenAttr, builder.getUnitAttr());
      builder.setInsertionPoint(branch.thenYield());
    }
    builder.getInsertionBlock()->getOperations().splice(
        builder.getInsertionPoint(), body->getOperations(),
        firstStatement->getIterator(), body->end());
    return interior;
  }

  Prover &prover;
  ForeachOp loop;
  ArrayRef<Condition> conditions;
  ImplicitLocOpBuilder builder;
  IndexEmitter emitter;
  Value start, end;
};
} // namespace

static void splitLoops(LaunchOp launch) {
  SmallVector<ForeachOp> loops;
  launch.walk<WalkOrder::PreOrder>([&](ForeachOp loop) {
    if (!isInnermost(loop))
      return WalkResult::advance();
    if (movesTiles(loop))
      loops.push_back(loop);
    return WalkResult::skip();
  });
  if (loops.empty())
    return;
  ThreadAnalysis threads(launch);
  Prover prover;
  // The analysis knows only the values that there are now.
  auto conditions = llvm::map_to_vector(loops, [&](ForeachOp loop) {
    return prover.get(loop.getBody()->getArgument(0)).getAtom()
               ? InteriorFinder(prover, threads, loop).run()
               : SmallVector<Condition>();
  });
  SmallVector<ForeachOp> interiors;
  for (auto [loop, own] : llvm::zip(loops, conditions))
    if (!own.empty())
      interiors.push_back(LoopSplitter(prover, loop, own).run());
  llvm::for_each(interiors, foldTests);
}

namespace {
struct SplitLoopsPass : croq::impl::SplitLoopsBase<SplitLoopsPass> {
  void runOnOperation() override {
    // The general variant is for being right, and for compiling quickly.
    getOperation().walk<WalkOrder::PreOrder>([](LaunchOp launch) {
      if (launch.getVariant() != Variant::General)
        splitLoops(launch);
      return WalkResult::skip();
    });
  }
};
} // namespace
