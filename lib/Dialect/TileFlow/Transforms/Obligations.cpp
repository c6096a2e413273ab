//===- Obligations.cpp - Proving, refuting or checking --------------------===//

#include "Obligations.h"

#include "Overflow.h"
#include "Spelling.h"
#include "Valuation.h"
#include "croq/Analysis/Remarks.h"
#include "croq/Dialect/TileFlow/IR/Assertions.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

Facts tileflow::getLaunchPremises(Prover &prover, LaunchOp launch) {
  Facts premises{prover.get(launch.getThreads()) - 1};
  for (Value bound : launch.getBounds())
    premises.push_back(prover.get(bound) - 1);
  return premises;
}

void Obligations::refute(const Obligation &obligation) {
  auto values = llvm::map_to_vector(
      obligation.values, [&](const Poly &poly) { return spell(prover, poly); });
  InFlightDiagnostic error = emitError(obligation.loc);
  error
      << formatMessage(obligation.message, values).value_or(obligation.message);
  for (const auto &[loc, text] : obligation.notes)
    error.attachNote(loc) << text;
  failed = true;
}

bool Obligations::settle(Obligation &obligation, const Facts &facts) {
  llvm::erase_if(obligation.conditions, [&](const Poly &condition) {
    return prover.proves(condition, facts);
  });
  if (llvm::none_of(obligation.conditions, [&](const Poly &condition) {
        return prover.proves(-condition - 1, facts);
      }))
    return obligation.conditions.empty();
  // Code that never runs breaks no rule.
  if (!prover.provesEmpty(facts))
    refute(obligation);
  return true;
}

/// An upper bound on the size of a factor, from what the host knows.
static std::optional<Poly> getLargest(Prover &prover, Poly factor,
                                      LaunchOp launch) {
  if (isAvailableBefore(prover, factor, launch))
    return factor;
  Interval range = prover.getRange(factor);
  std::optional<AtomId> id = factor.getAtom();
  if (id && range.low >= 0 && prover[*id].upper &&
      isAvailableBefore(prover, *prover[*id].upper, launch))
    return prover[*id].upper;
  return std::nullopt;
}

bool Obligations::requireInRangeOnHost(Operation *op, Polys factors) {
  Operation *onHost = op;
  if (auto launch = op->getParentOfType<LaunchOp>()) {
    onHost = launch;
    for (Poly &factor : factors) {
      std::optional<Poly> largest = getLargest(prover, factor, launch);
      if (!largest)
        return false;
      factor = *largest;
    }
  }
  if (llvm::is_contained(checkedProducts, std::pair(onHost, factors)))
    return true;
  checkedProducts.push_back({onHost, factors});
  ImplicitLocOpBuilder builder(op->getLoc(), onHost);
  AssertOp::create(builder, emitIsInRange(builder, prover, factors),
                   kOverflowMessage, ValueRange());
  return true;
}

Value Obligations::requireInRange(Operation *op, ArrayRef<Polys> products) {
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  Value all;
  for (const Polys &factors : products) {
    if (requireInRangeOnHost(op, factors))
      continue;
    Value holds = emitIsInRange(builder, prover, factors);
    all = all ? arith::AndIOp::create(builder, all, holds) : holds;
  }
  if (all)
    AssertOp::create(builder, all, kOverflowMessage, ValueRange());
  return all;
}

Value Obligations::emitCheck(Operation *op, const Obligation &obligation,
                             const Facts &premises) {
  ImplicitLocOpBuilder builder(obligation.loc, op);
  IndexEmitter emitter(prover, builder);
  auto require = [&](Value holds, StringRef message, ArrayRef<Poly> values) {
    for (const Poly &premise : premises)
      holds = arith::OrIOp::create(builder, holds,
                                   emitter.emitConditions({-premise - 1}));
    AssertOp::create(builder, holds, message, emitter.emit(values));
    return holds;
  };
  // A sum that has wrapped around would fake the check.
  SmallVector<Polys> products;
  for (const Poly &condition : obligation.conditions)
    for (const Poly &term : findRiskyTermsOfTest(prover, condition))
      if (!llvm::is_contained(products, getFactors(term)) &&
          !llvm::is_contained(products, getFactors(-term)))
        products.push_back(getFactors(term));
  Value isExact;
  if (isInKernel(op))
    isExact = requireInRange(op, products);
  else
    for (const Polys &factors : products)
      require(emitIsInRange(builder, prover, factors), kOverflowMessage, {});
  Value holds = require(emitter.emitConditions(obligation.conditions),
                        obligation.message, obligation.values);
  return isExact ? arith::AndIOp::create(builder, isExact, holds) : holds;
}

static void explainProof(Operation *op, const Obligation &obligation) {
  explainCheck(kProvedRemark, op, obligation.loc, obligation.message);
}

void Obligations::requireIfKnownBefore(Operation *op, Obligation obligation,
                                       Facts premises) {
  if (llvm::all_of(llvm::concat<Poly>(obligation.conditions, obligation.values,
                                      premises),
                   [&](const Poly &poly) {
                     return isAvailableBefore(prover, poly, op);
                   }))
    return requireBefore(op, obligation, premises);
  llvm::append_range(premises, prover.getFacts(op));
  settle(obligation, premises);
}

void Obligations::requireBefore(Operation *op, Obligation obligation,
                                Facts premises) {
  if (llvm::all_of(obligation.conditions, [&](const Poly &condition) {
        return prover.getRange(condition).low >= 0;
      }))
    return explainProof(op, obligation);
  Facts facts = prover.getFacts(op);
  llvm::erase_if(premises, [&](const Poly &premise) {
    return prover.proves(premise, facts);
  });
  llvm::append_range(facts, premises);
  if (settle(obligation, facts))
    return explainProof(op, obligation);
  emitCheck(op, obligation, premises);
}

/// If `op` runs for every value of the indices around it, the worst of them
/// decides, and the host can check that one.
bool Obligations::hoist(Operation *op, const Obligation &obligation,
                        const Facts &facts) {
  auto launch = op->getParentOfType<LaunchOp>();
  Polys indices;
  Facts premises{prover.get(launch.getThreads()) - 1};
  for (Operation *parent = op; parent != launch;) {
    parent = parent->getParentOp();
    auto region = dyn_cast<IndexedRegionOpInterface>(parent);
    if (!region)
      return false;
    auto loop = dyn_cast<ForeachOp>(parent);
    for (auto [dim, bound] : llvm::enumerate(region.getBounds())) {
      if (loop && !loop.getSteps().empty() &&
          !getConstantIntValue(loop.getSteps()[dim]))
        return false;
      Poly start = loop && !loop.getStarts().empty()
                       ? prover.get(loop.getStarts()[dim])
                       : 0;
      premises.push_back(prover.get(bound) - start - 1);
      if (prover.get(bound) - start != 1)
        indices.push_back(prover.get(region.getIndices()[dim]));
    }
  }

  auto isKnownToHost = [&](const Poly &poly) {
    return isAvailableBefore(prover, poly, launch);
  };
  SmallVector<Obligation, 2> worstCases;
  for (const Poly &condition : obligation.conditions) {
    std::optional<Polys> worst = prover.findMinimum(condition, indices, facts);
    if (!worst)
      return false;
    Obligation &check = worstCases.emplace_back(obligation);
    check.conditions = {condition};
    for (Poly &poly : llvm::concat<Poly>(check.conditions, check.values)) {
      for (auto [index, value] : llvm::zip(indices, *worst))
        poly = prover.substitute(poly, index, value);
      if (!isKnownToHost(poly))
        return false;
    }
  }
  if (!llvm::all_of(premises, isKnownToHost))
    return false;
  for (const Obligation &check : worstCases)
    requireBefore(launch, check, premises);
  return true;
}

/// Values of the static indices among `leaves` at which `facts` may hold.
static void pickExample(Prover &prover, ArrayRef<AtomId> leaves, Facts facts,
                        Valuation &example) {
  for (AtomId id : leaves) {
    Poly index = Poly::ofTerm({id});
    auto [low, high] = prover[id].range;
    while (low < high) {
      int64_t middle = low + (high - low) / 2;
      Facts below = facts;
      below.push_back(middle - index);
      prover.provesEmpty(below) ? low = middle + 1 : high = middle;
    }
    addEquality(facts, index, low);
    example.set(prover[id].value, low);
  }
}

/// Where static indices alone decide whether `op` runs and whether it fails,
/// one instance in which it does both is an error.
bool Obligations::refuteByExample(Operation *op, const Obligation &obligation,
                                  const Facts &facts) {
  Valuation example(prover);
  Facts reached;
  for (Operation *inner = op; !isa<LaunchOp>(inner->getParentOp());
       inner = inner->getParentOp()) {
    auto loop = dyn_cast<ForeachOp>(inner->getParentOp());
    if (isBranch(inner->getParentOp()))
      reached.push_back(example.getTruth(inner->getParentRegion()));
    else if (!isa<IndexedRegionOpInterface>(inner->getParentOp()) ||
             (loop && !loop.getSteps().empty()))
      return false;
  }
  SetVector<AtomId> leaves;
  auto isDynamic = [&](AtomId id) {
    leaves.insert(id);
    const Atom &leaf = prover[id];
    return !leaf.value || !leaf.lower || !leaf.lower->getConstant() ||
           !leaf.upper || !leaf.upper->getConstant();
  };
  for (const Poly &poly :
       llvm::concat<const Poly>(obligation.conditions, reached))
    if (prover.hasLeaf(poly, isDynamic))
      return false;
  for (const Poly &condition : obligation.conditions) {
    Facts fails{-condition - 1};
    llvm::append_range(fails, llvm::concat<const Poly>(reached, facts));
    if (prover.provesEmpty(fails))
      continue;
    pickExample(prover, leaves.getArrayRef(), fails, example);
    auto holds = [&](const Poly &poly) {
      return example.decide(example.get(poly)) == true;
    };
    if (!holds(-condition - 1) || !llvm::all_of(reached, holds))
      continue;
    Obligation instance = obligation;
    for (Poly &value : instance.values)
      value = example.get(value);
    refute(instance);
    return true;
  }
  return false;
}

bool Obligations::requireOffDevice(Operation *op, Obligation &obligation) {
  Facts facts = prover.getFacts(op);
  bool isSettled = settle(obligation, facts);
  if (isSettled)
    explainProof(op, obligation);
  return op->getParentOfType<LaunchOp>() &&
         (isSettled || hoist(op, obligation, facts) ||
          refuteByExample(op, obligation, facts));
}

Value Obligations::require(Operation *op, Obligation obligation) {
  llvm::erase_if(obligation.conditions, [&](const Poly &condition) {
    return prover.getRange(condition).low >= 0;
  });
  if (obligation.conditions.empty() || !op->getParentOfType<LaunchOp>()) {
    requireBefore(op, obligation);
    return {};
  }
  if (requireOffDevice(op, obligation))
    return {};
  return emitCheck(op, obligation, {});
}
