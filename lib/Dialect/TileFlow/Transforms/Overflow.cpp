//===- Overflow.cpp - Index arithmetic that could pass 64 bits ------------===//

#include "Overflow.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

/// The product of two 32-bit values, which leaves room for tame terms.
constexpr double kMaxWildSum = 0x1.1p62;
/// Bounds the recursion through the bounds of loops and through quotients.
constexpr unsigned kMaxDepth = 6;

static bool hasRunTimeStep(Value index) {
  auto argument = dyn_cast_or_null<BlockArgument>(index);
  auto loop = dyn_cast_or_null<ForeachOp>(
      argument ? argument.getOwner()->getParentOp() : nullptr);
  return loop && !loop.getSteps().empty() &&
         !getConstantIntValue(loop.getSteps()[argument.getArgNumber()]);
}

/// The values that an atom is about as large as, at most; none if it is a
/// source.
static Polys getParts(Prover &prover, const Atom &atom) {
  if (atom.kind == Atom::FloorDiv || atom.kind == Atom::Mod)
    return {atom.kind == Atom::Mod ? atom.rhs : atom.lhs};
  if (!atom.isLeaf())
    return {atom.lhs, atom.rhs};
  if (atom.lower && atom.upper)
    return {*atom.lower, *atom.upper};
  Operation *op = atom.kind == Atom::Opaque && atom.value
                      ? atom.value.getDefiningOp()
                      : nullptr;
  if (isa_and_nonnull<arith::SelectOp>(op))
    return prover.get(op->getOperands().drop_front());
  if (isa_and_nonnull<arith::DivSIOp, arith::CeilDivSIOp, arith::FloorDivSIOp,
                      arith::RemSIOp, arith::ShRSIOp, arith::ExtSIOp>(op))
    return {prover.get(op->getOperand(0))};
  if (isa_and_nonnull<arith::AndIOp, arith::OrIOp, arith::XOrIOp>(op))
    return prover.get(op->getOperands());
  return {};
}

static bool isWild(Prover &prover, const Poly &poly, unsigned depth);

static bool isWild(Prover &prover, const Atom &atom, unsigned depth) {
  Polys parts = getParts(prover, atom);
  if (parts.empty() || depth == kMaxDepth)
    return atom.kind == Atom::Opaque || !atom.isLeaf();
  // A loop takes too long to count up to a wild bound in small steps.
  if (atom.lower && !hasRunTimeStep(atom.value))
    parts.pop_back();
  return llvm::any_of(
      parts, [&](const Poly &part) { return isWild(prover, part, depth + 1); });
}

static bool isWild(Prover &prover, const Poly &poly, unsigned depth) {
  return llvm::any_of(poly.getTerms(), [&](const Poly::Term &term) {
    return llvm::any_of(term.atoms, [&](AtomId id) {
      return isWild(prover, prover[id], depth);
    });
  });
}

bool tileflow::isWild(Prover &prover, const Poly &poly) {
  return ::isWild(prover, poly, 0);
}

static double measure(Prover &prover, const Poly &poly, unsigned depth);

static double measure(Prover &prover, AtomId id, unsigned depth) {
  const Atom &atom = prover[id];
  double bound = std::max(std::abs(static_cast<double>(atom.range.low)),
                          std::abs(static_cast<double>(atom.range.high)));
  if (bound <= kMaxTame || depth == kMaxDepth)
    return bound;
  if (!isWild(prover, atom, depth))
    return kMaxTame;
  Polys parts = getParts(prover, atom);
  double largest = parts.empty() ? bound : 0;
  for (const Poly &part : parts)
    largest = std::max(largest, measure(prover, part, depth + 1));
  return std::min(bound, largest);
}

static double measure(Prover &prover, const Poly &poly, unsigned depth) {
  double sum = 0;
  for (const Poly::Term &term : poly.getTerms()) {
    double size = std::abs(static_cast<double>(term.coefficient));
    for (AtomId id : term.atoms)
      size *= measure(prover, id, depth);
    sum += size;
  }
  return sum;
}

double tileflow::getMagnitude(Prover &prover, const Poly &poly) {
  return measure(prover, poly, 0);
}

static Polys getWildTerms(Prover &prover, const Poly &poly) {
  Polys terms;
  for (const Poly::Term &term : poly.getTerms())
    if (isWild(prover, Poly::ofTerm(term.atoms)))
      terms.push_back(Poly::ofTerm(term.atoms, term.coefficient));
  return terms;
}

bool tileflow::mayOverflow(Prover &prover, const Poly &poly) {
  double sum = 0;
  for (const Poly &term : getWildTerms(prover, poly))
    sum += getMagnitude(prover, term);
  return sum > kMaxWildSum;
}

static void addRiskyTerms(Prover &prover, const Poly &poly, Polys &risky,
                          DenseSet<AtomId> &seen) {
  for (const Poly::Term &term : poly.getTerms())
    for (AtomId id : term.atoms)
      if (!prover[id].isLeaf() && seen.insert(id).second)
        for (const Poly &inner : {prover[id].lhs, prover[id].rhs})
          addRiskyTerms(prover, inner, risky, seen);
  if (poly.getAtom() || !mayOverflow(prover, poly))
    return;
  for (const Poly &term : getWildTerms(prover, poly))
    if (getMagnitude(prover, term) > kMaxTerm &&
        !llvm::is_contained(risky, term))
      risky.push_back(term);
}

Polys tileflow::findRiskyTerms(Prover &prover, const Poly &poly) {
  Polys risky;
  DenseSet<AtomId> seen;
  addRiskyTerms(prover, poly, risky, seen);
  return risky;
}

Polys tileflow::findRiskyTermsOfTest(Prover &prover, const Poly &condition) {
  Poly larger, strict = condition + 1;
  for (const Poly::Term &term : strict.getTerms())
    if (term.coefficient > 0)
      larger += Poly::ofTerm(term.atoms, term.coefficient);
  // Should `x + 1` wrap, the test only fails.
  Polys risky = findRiskyTerms(
      prover, larger.getConstantTerm() == 1 ? larger - 1 : larger);
  llvm::append_range(risky, findRiskyTerms(prover, larger - strict));
  return risky;
}

Polys tileflow::getFactors(const Poly &term) {
  Polys factors{term.getTerms()[0].coefficient};
  for (AtomId id : term.getTerms()[0].atoms)
    factors.push_back(Poly::ofTerm({id}));
  return factors;
}

/// Floats do not wrap. A NaN comes only from infinity times 0.
Value tileflow::emitIsInRange(ImplicitLocOpBuilder &builder, Prover &prover,
                              ArrayRef<Poly> factors) {
  IndexEmitter emitter(prover, builder);
  auto constant = [&](int64_t value) -> Value {
    return arith::ConstantOp::create(
        builder, builder.getF32FloatAttr(static_cast<float>(value)));
  };
  Value product = constant(1);
  for (const Poly &factor : factors) {
    Value integer = builder.createOrFold<arith::IndexCastOp>(
        builder.getI64Type(), emitter.emit(factor));
    product = builder.createOrFold<arith::MulFOp>(
        builder.createOrFold<arith::SIToFPOp>(product.getType(), integer),
        product);
  }
  return arith::AndIOp::create(
      builder,
      arith::CmpFOp::create(builder, arith::CmpFPredicate::ULE, product,
                            constant(kMaxTerm)),
      arith::CmpFOp::create(builder, arith::CmpFPredicate::UGE, product,
                            constant(-kMaxTerm)));
}
