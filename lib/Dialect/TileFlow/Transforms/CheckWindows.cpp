//===- CheckWindows.cpp - Parallel stores to windows ----------------------===//

#include "Obligations.h"
#include "PassDetail.h"

namespace croq::tileflow {
#define GEN_PASS_DEF_CHECKWINDOWS
#include "croq/Dialect/TileFlow/Transforms/Passes.h.inc"
} // namespace croq::tileflow

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

constexpr StringLiteral kAdvice =
    "; use 'dma.add' or its kin, or store in a 'foreach'";

namespace {
class WindowChecker {
public:
  LogicalResult run(LaunchOp launch) {
    for (const Access &access : getNestedAccesses(launch)) {
      if (!access.isWrite || access.isAtomic)
        continue;
      for (Value span = access.span; span; span = getParentSpan(span)) {
        auto tile = span.getDefiningOp<TileOp>();
        if (tile && tile.getView().getType().mayOverlap() &&
            failed(check(access, tile)))
          return failure();
      }
    }
    return failure(obligations.hasFailed());
  }

private:
  LogicalResult check(const Access &access, TileOp tile) {
    Polys indices = prover.get(tile.getIndices());
    for (Operation *level = access.op->getParentOp(); level;
         level = level->getParentOp()) {
      if (!isa<ParallelOp, LaunchOp>(level))
        continue;
      // Blocks have shared memory of their own.
      if (isa<LaunchOp>(level) && !getSpanType(access.span).isInGlobalMemory())
        continue;
      Polys instance =
          prover.get(ValueRange(level->getRegion(0).getArguments()));
      auto selectsTile = [&](const Poly &own) {
        return llvm::any_of(indices, [&](const Poly &index) {
          return prover.dependsOn(index, own);
        });
      };
      // Origins that come from data are the program's own business.
      auto isData = [&](AtomId id) {
        return isDefinedIn(prover[id], level) &&
               prover[id].kind == Atom::Opaque && !prover[id].upper;
      };
      if (llvm::none_of(instance, selectsTile) ||
          llvm::any_of(indices, [&](const Poly &index) {
            return prover.hasLeaf(index, isData);
          }))
        continue;
      if (failed(checkInstances(access, tile, level, instance)))
        return failure();
    }
    return success();
  }

  LogicalResult checkInstances(const Access &access, TileOp tile,
                               Operation *level, const Polys &instance) {
    Renamer rename(prover, [&](const Atom &leaf) {
      return !leaf.value || isDefinedIn(leaf, level);
    });
    Facts facts = *overlaps.getOverlap(access, rename, access);
    Polys indices = prover.get(tile.getIndices());
    auto view = tile.getView().getDefiningOp<ViewOp>();
    Polys parameters = prover.get(view.getParameters());
    for (auto [dim, index] : llvm::enumerate(indices)) {
      Facts apart = facts;
      apart.push_back(index - rename(index) - 1);
      if (index == rename(index) ||
          !overlaps.mayDiffer(apart, instance, rename))
        continue;
      auto launch = access.op->getParentOfType<LaunchOp>();
      Poly distance = getDistance(view, dim, index, level);
      Poly reach =
          (prover.getExtent(tile, dim) - 1) *
              prover.get(view.getType().getElementStep(dim), {}, parameters) +
          1;
      Poly slack = distance - reach;
      if (slack.getConstant() && *slack.getConstant() >= 0)
        continue;
      if (slack.getConstant())
        return emitConflict(
            access.op,
            "parallel instances store to overlapping windows of '" +
                getSpanName(access.span) + "'" + kAdvice,
            view,
            "the windows reach over " + describeReach(reach) +
                "along dimension " + Twine(dim));
      if (isAvailableBefore(prover, slack, launch))
        obligations.requireBefore(
            launch,
            {access.op->getLoc(),
             {slack},
             "parallel instances store to overlapping windows of '" +
                 AssertOp::escape(getSpanName(access.span)) +
                 "': they reach over {0} elements, but start {1} apart" +
                 kAdvice.str(),
             {reach, distance}},
            getPremises(launch, instance));
    }
    return success();
  }

  static std::string describeReach(const Poly &reach) {
    return (reach.getConstant()
                ? std::to_string(*reach.getConstant()) + " elements, "
                : std::string()) +
           "more than their step, ";
  }

  /// The least distance between the origins of two different tiles along `dim`.
  Poly getDistance(ViewOp view, unsigned dim, const Poly &index,
                   Operation *level) {
    Poly varying;
    for (const Poly::Term &term : index.getTerms()) {
      Poly part = Poly::ofTerm(term.atoms, term.coefficient);
      if (prover.hasLeaf(
              part, [&](AtomId id) { return isDefinedIn(prover[id], level); }))
        varying += part;
    }
    // With one varying index, its factor is the distance, static or not.
    Poly unit = prover.getDivisor(varying);
    if (varying.getTerms().size() == 1 &&
        varying.getTerms()[0].atoms.size() > 1) {
      const Poly::Term &term = varying.getTerms()[0];
      Monomial factor = term.atoms;
      llvm::erase_if(factor,
                     [&](AtomId id) { return isDefinedIn(prover[id], level); });
      unit = Poly::ofTerm(factor, std::abs(term.coefficient));
    }
    TileViewTypeInterface type = view.getType();
    AffineExpr origin = type.getOriginMap().getResult(type.getBaseDim(dim));
    Polys parameters = prover.get(view.getParameters());
    Polys zero(type.getIndexRank()), next = zero;
    next[dim] = unit;
    return prover.get(origin, next, parameters) -
           prover.get(origin, zero, parameters);
  }

  /// A single instance overlaps nothing.
  Facts getPremises(LaunchOp launch, const Polys &instance) {
    Poly count = 1;
    for (const Poly &index : instance)
      if (std::optional<AtomId> id = index.getAtom())
        count *= *prover[*id].upper + 1;
    return isAvailableBefore(prover, count, launch) ? Facts{count - 2}
                                                    : Facts();
  }

  Prover prover;
  OverlapAnalysis overlaps{prover};
  Obligations obligations{prover};
};
} // namespace

namespace {
struct CheckWindowsPass : tileflow::impl::CheckWindowsBase<CheckWindowsPass> {
  void runOnOperation() override {
    for (LaunchOp launch : collect<LaunchOp>(getOperation()))
      if (failed(WindowChecker().run(launch)))
        signalPassFailure();
  }
};
} // namespace
