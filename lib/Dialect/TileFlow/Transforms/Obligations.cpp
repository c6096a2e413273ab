//===- Obligations.cpp - Proving, refuting or checking --------------------===//

#include "Obligations.h"

#include "croq/Dialect/TileFlow/IR/Assertions.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

/// A few terms of this size still add up within 64 bits.
constexpr int64_t kMaxTerm = int64_t{1} << 60;

std::string Obligations::describeValue(const Poly &value) const {
  std::string text;
  for (const Poly::Term &term : llvm::reverse(value.getTerms())) {
    SmallVector<std::string> factors;
    std::string magnitude =
        StringRef(std::to_string(term.coefficient)).ltrim('-').str();
    if (term.atoms.empty() || magnitude != "1")
      factors.push_back(magnitude);
    for (AtomId id : term.atoms) {
      const Atom &atom = prover[id];
      StringAttr symbol = atom.kind == Atom::Extent
                              ? getSpanType(atom.value).getSymbol(atom.dim)
                              : nullptr;
      if (!symbol)
        return "a run-time value";
      factors.push_back(symbol.str());
    }
    if (!text.empty())
      text += term.coefficient < 0 ? " - " : " + ";
    else if (term.coefficient < 0)
      text = "-";
    text += llvm::join(factors, " * ");
  }
  return text.empty() ? "0" : text;
}

std::string Obligations::format(const Obligation &obligation) const {
  auto values = llvm::map_to_vector(
      obligation.values, [&](const Poly &poly) { return describeValue(poly); });
  return formatMessage(obligation.message, values).value_or(obligation.message);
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
  if (!prover.provesEmpty(facts)) {
    emitError(obligation.loc) << format(obligation);
    failed = true;
  }
  return true;
}

/// Adds the terms of `poly`, at any depth, that a caller's scalars can drive
/// past 64 bits. The extents of its arrays are tamer.
static void addRiskyTerms(Prover &prover, const Poly &poly, Polys &terms) {
  for (const Poly::Term &term : poly.getTerms()) {
    for (AtomId id : term.atoms)
      for (const Poly &inner : {prover[id].lhs, prover[id].rhs})
        addRiskyTerms(prover, inner, terms);
    Poly magnitude = Poly::ofTerm(term.atoms, std::abs(term.coefficient));
    if (!magnitude.getAtom() && !llvm::is_contained(terms, magnitude) &&
        !prover.getRange(magnitude).isWithin(-kMaxTerm, kMaxTerm) &&
        prover.hasLeaf(magnitude, [&](AtomId id) {
          return prover[id].kind == Atom::Opaque;
        }))
      terms.push_back(magnitude);
  }
}

/// Whether a product is in range, worked out in floats, which do not wrap.
static Value emitIsInRange(ImplicitLocOpBuilder &builder, IndexEmitter &emitter,
                           const Poly::Term &term) {
  auto constant = [&](int64_t value) -> Value {
    return arith::ConstantOp::create(
        builder, builder.getF64FloatAttr(static_cast<double>(value)));
  };
  Value product = constant(term.coefficient);
  for (AtomId id : term.atoms) {
    Value factor = arith::IndexCastOp::create(builder, builder.getI64Type(),
                                              emitter.emit(Poly::ofTerm({id})));
    product = arith::MulFOp::create(
        builder, product,
        arith::SIToFPOp::create(builder, product.getType(), factor));
  }
  Value size = arith::MaximumFOp::create(
      builder, product, arith::NegFOp::create(builder, product));
  return arith::CmpFOp::create(builder, arith::CmpFPredicate::OLE, size,
                               constant(kMaxTerm));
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
  // Kernels rely on what the host has checked, which a wrapped product fakes.
  Polys products;
  if (!isInKernel(op))
    for (const Poly &condition : obligation.conditions)
      addRiskyTerms(prover, condition, products);
  for (const Poly &product : products)
    require(emitIsInRange(builder, emitter, product.getTerms()[0]),
            "a size or an index here is past 2^60", {});
  return require(emitter.emitConditions(obligation.conditions),
                 obligation.message, obligation.values);
}

void Obligations::requireBefore(Operation *op, Obligation obligation,
                                Facts premises) {
  Facts facts = prover.getFacts(op);
  llvm::erase_if(premises, [&](const Poly &premise) {
    return prover.proves(premise, facts);
  });
  llvm::append_range(facts, premises);
  if (!settle(obligation, facts))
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

Value Obligations::require(Operation *op, Obligation obligation) {
  llvm::erase_if(obligation.conditions, [&](const Poly &condition) {
    return prover.getRange(condition).low >= 0;
  });
  if (obligation.conditions.empty())
    return {};
  if (!op->getParentOfType<LaunchOp>()) {
    requireBefore(op, obligation);
    return {};
  }
  Facts facts = prover.getFacts(op);
  if (settle(obligation, facts) || hoist(op, obligation, facts))
    return {};
  return emitCheck(op, obligation, {});
}
