//===- IndexEmitter.cpp - From polynomials back to IR ---------------------===//

#include "croq/Analysis/IndexEmitter.h"

#include "croq/Dialect/TileFlow/IR/TileFlowOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

constexpr auto kNoOverflow = arith::IntegerOverflowFlags::nsw;

Value IndexEmitter::buildDivision(const Atom &atom) {
  bool isQuotient = atom.kind == Atom::FloorDiv;
  Value lhs = emit(atom.lhs);
  int64_t constant = atom.rhs.getConstant().value_or(0);
  if (constant > 0 && llvm::isPowerOf2_64(constant)) {
    if (isQuotient)
      return arith::ShRSIOp::create(builder, lhs,
                                    emit(llvm::Log2_64(constant)));
    return arith::AndIOp::create(builder, lhs, emit(constant - 1));
  }
  // The divisor is positive wherever the result matters, but this may run
  // elsewhere too, as a loop bound's guard does.
  Value rhs = emit(prover.max(atom.rhs, 1));
  if (prover.getRange(atom.lhs).low >= 0) {
    if (isQuotient)
      return arith::DivUIOp::create(builder, lhs, rhs);
    return arith::RemUIOp::create(builder, lhs, rhs);
  }
  Value quotient = arith::FloorDivSIOp::create(builder, lhs, rhs);
  if (isQuotient)
    return quotient;
  return arith::SubIOp::create(builder, lhs,
                               arith::MulIOp::create(builder, quotient, rhs));
}

Value IndexEmitter::buildAtom(const Atom &atom) {
  switch (atom.kind) {
  case Atom::Opaque:
    assert(atom.value && "a mere variable has no value at run time");
    if (atom.value.getType().isIndex())
      return atom.value;
    return arith::IndexCastOp::create(builder, builder.getIndexType(),
                                      atom.value);
  case Atom::Extent:
    return ExtentOp::create(builder, atom.value, atom.dim);
  case Atom::Stride:
    return StrideOp::create(builder, atom.value, atom.dim);
  case Atom::Offset:
    return OffsetOp::create(builder, atom.value);
  case Atom::ThreadId:
    return gpu::ThreadIdOp::create(builder, gpu::Dimension::x);
  case Atom::FloorDiv:
  case Atom::Mod:
    return buildDivision(atom);
  case Atom::Min:
  case Atom::Max: {
    Value lhs = emit(atom.lhs), rhs = emit(atom.rhs);
    if (atom.kind == Atom::Min)
      return arith::MinSIOp::create(builder, lhs, rhs);
    return arith::MaxSIOp::create(builder, lhs, rhs);
  }
  }
  llvm_unreachable("unknown kind of atom");
}

Value IndexEmitter::emitAtom(AtomId id) {
  Value known = atoms.lookup(id);
  if (known && known.getParentRegion()->isAncestor(
                   builder.getInsertionBlock()->getParent()))
    return known;
  Value value = buildAtom(prover[id]);
  return atoms[id] = value;
}

/// The nesting depth of the innermost value that `poly` depends on.
static unsigned getDepth(Prover &prover, const Poly &poly) {
  unsigned deepest = 0;
  prover.hasLeaf(poly, [&](AtomId id) {
    unsigned depth = 0;
    if (Value value = prover[id].value)
      for (Region *region = value.getParentRegion(); region;
           region = region->getParentRegion())
        ++depth;
    deepest = std::max(deepest, depth);
    return false;
  });
  return deepest;
}

Value IndexEmitter::emit(const Poly &poly) {
  auto constant = [&](int64_t value) -> Value {
    return arith::ConstantIndexOp::create(builder, value);
  };
  // Outer terms come first so that their sum leaves loops, and the constant
  // last so that it becomes an address's immediate.
  SmallVector<std::pair<unsigned, const Poly::Term *>> terms;
  for (const Poly::Term &term : poly.getTerms())
    if (!term.atoms.empty())
      terms.push_back({getDepth(prover, Poly::ofTerm(term.atoms)), &term});
  llvm::sort(terms);

  Value sum;
  auto add = [&](Value value) {
    sum = sum ? arith::AddIOp::create(builder, sum, value, kNoOverflow) : value;
  };
  for (const Poly::Term *term : llvm::make_second_range(terms)) {
    bool subtracts = sum && term->coefficient == -1;
    Value value;
    for (AtomId id : term->atoms) {
      Value factor = emitAtom(id);
      value = value ? arith::MulIOp::create(builder, value, factor, kNoOverflow)
                    : factor;
      if (value == factor && term->coefficient != 1 && !subtracts)
        value = arith::MulIOp::create(builder, value,
                                      constant(term->coefficient), kNoOverflow);
    }
    if (subtracts)
      sum = arith::SubIOp::create(builder, sum, value, kNoOverflow);
    else
      add(value);
  }
  if (!sum || poly.getConstantTerm() != 0)
    add(constant(poly.getConstantTerm()));
  return sum;
}

SmallVector<Value> IndexEmitter::emit(ArrayRef<Poly> polys) {
  return llvm::map_to_vector(polys,
                             [&](const Poly &poly) { return emit(poly); });
}

OpFoldResult IndexEmitter::emitFolded(const Poly &poly) {
  if (std::optional<int64_t> constant = poly.getConstant())
    return builder.getIndexAttr(*constant);
  return emit(poly);
}

SmallVector<OpFoldResult, 4> IndexEmitter::emitFolded(ArrayRef<Poly> polys) {
  return llvm::map_to_vector<4>(
      polys, [&](const Poly &poly) { return emitFolded(poly); });
}

Value IndexEmitter::emitConditions(ArrayRef<Poly> conditions) {
  Value all;
  for (const Poly &condition : conditions) {
    // `n - 1 - i >= 0` reads, and compiles, better as `i < n`.
    Poly positive, strict = condition + 1;
    for (const Poly::Term &term : strict.getTerms())
      if (term.coefficient > 0)
        positive += Poly::ofTerm(term.atoms, term.coefficient);
    Value lhs = emit(positive - strict), rhs = emit(positive);
    Value holds = builder.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::slt,
                                                      lhs, rhs);
    all = all ? builder.createOrFold<arith::AndIOp>(all, holds) : holds;
  }
  return all ? all : arith::ConstantIntOp::create(builder, 1, 1);
}

bool croq::isAvailableBefore(Prover &prover, const Poly &poly, Operation *op) {
  return !prover.hasLeaf(poly, [&](AtomId id) {
    Value value = prover[id].value;
    if (!value)
      return prover[id].kind != Atom::ThreadId || !isInKernel(op);
    Operation *user = value.getParentBlock()->findAncestorOpInBlock(*op);
    Operation *definition = value.getDefiningOp();
    return !user || (definition && !definition->isBeforeInBlock(user));
  });
}
