//===- ProverValues.cpp - From IR to polynomials and facts ----------------===//

#include "croq/Analysis/Prover.h"

#include "croq/Analysis/Threads.h"
#include "croq/Dialect/TileFlow/IR/TileFlowOps.h"
#include "croq/Target/Arch.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

// Values beyond these limits stay opaque, which keeps the work linear.
constexpr unsigned kMaxDepth = 48;
constexpr size_t kMaxTerms = 24;
constexpr size_t kMaxDegree = 8;
constexpr size_t kMaxAssertions = 64;

static bool isSmall(const Poly &poly) {
  return !poly.hasOverflowed() && poly.getTerms().size() <= kMaxTerms &&
         llvm::all_of(poly.getTerms(), [](const Poly::Term &term) {
           return term.atoms.size() <= kMaxDegree;
         });
}

static Interval getTypeRange(Value value) {
  if (auto cast = value.getDefiningOp<arith::IndexCastUIOp>())
    if (Type from = cast.getIn().getType();
        from.isInteger() && from.getIntOrFloatBitWidth() < 64)
      return {0, llvm::maxIntN(from.getIntOrFloatBitWidth() + 1)};
  if (auto integer = dyn_cast<IntegerType>(value.getType());
      integer && integer.getWidth() <= 64)
    return {llvm::minIntN(integer.getWidth()),
            llvm::maxIntN(integer.getWidth())};
  return {};
}

Poly Prover::get(Value value) {
  if (auto known = values.find(value); known != values.end())
    return known->second;
  llvm::SaveAndRestore nested(depth, depth + 1);
  std::optional<Poly> poly;
  if (std::optional<int64_t> constant = getConstantIntValue(value))
    poly = *constant;
  else if (depth > kMaxDepth || !value.getType().isIndex())
    poly = std::nullopt;
  else if (auto argument = dyn_cast<BlockArgument>(value))
    poly = translateArgument(argument);
  else
    poly = translate(value.getDefiningOp());
  if (!poly || !isSmall(*poly))
    poly = addLeaf({.value = value, .range = getTypeRange(value)});
  return values[value] = *poly;
}

Polys Prover::get(ValueRange range) {
  return llvm::map_to_vector<2>(range, [&](Value value) { return get(value); });
}

Poly Prover::get(AffineExpr expr, ArrayRef<Poly> dims, ArrayRef<Poly> symbols) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return constant.getValue();
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return dims[dim.getPosition()];
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
    return symbols[symbol.getPosition()];
  auto binary = cast<AffineBinaryOpExpr>(expr);
  Poly lhs = get(binary.getLHS(), dims, symbols);
  Poly rhs = get(binary.getRHS(), dims, symbols);
  switch (expr.getKind()) {
  case AffineExprKind::Add:
    return lhs + rhs;
  case AffineExprKind::Mul:
    return lhs * rhs;
  case AffineExprKind::FloorDiv:
    return floorDiv(lhs, rhs);
  case AffineExprKind::CeilDiv:
    return ceilDiv(lhs, rhs);
  default:
    return mod(lhs, rhs);
  }
}

std::optional<Poly> Prover::translateDivision(Operation *op) {
  Poly lhs = get(op->getOperand(0)), rhs = get(op->getOperand(1));
  bool truncates = isa<arith::DivSIOp, arith::RemSIOp>(op);
  auto isNonNegative = [&](const Poly &poly) {
    return proves(poly) || proves(poly, getFacts(op));
  };
  // A count below 1 fails a check, and then stands as 1.
  if (isa<ChunkExtentOp>(op) && !isNonNegative(rhs))
    rhs = max(rhs, 1);
  // Dividing by zero is checked elsewhere.
  if (rhs == 0 || !isNonNegative(rhs) || (truncates && !isNonNegative(lhs)))
    return std::nullopt;
  if (isa<arith::RemSIOp>(op))
    return mod(lhs, rhs);
  return isa<arith::CeilDivSIOp>(op) ? ceilDiv(lhs, rhs) : floorDiv(lhs, rhs);
}

std::optional<Poly> Prover::translate(Operation *op) {
  auto operand = [&](unsigned index) { return get(op->getOperand(index)); };
  return TypeSwitch<Operation *, std::optional<Poly>>(op)
      .Case([&](arith::AddIOp) { return operand(0) + operand(1); })
      .Case([&](arith::SubIOp) { return operand(0) - operand(1); })
      .Case([&](arith::MulIOp) { return operand(0) * operand(1); })
      .Case([&](arith::MinSIOp) { return min(operand(0), operand(1)); })
      .Case([&](arith::MaxSIOp) { return max(operand(0), operand(1)); })
      .Case([&](arith::IndexCastOp) { return operand(0); })
      .Case<arith::DivSIOp, arith::RemSIOp, arith::CeilDivSIOp,
            arith::FloorDivSIOp, ChunkExtentOp>(
          [&](Operation *) { return translateDivision(op); })
      // IndexEmitter writes these; their operands are not negative.
      .Case<arith::DivUIOp, arith::RemUIOp>(
          [&](Operation *) -> std::optional<Poly> {
            if (!proves(operand(0)) || !proves(operand(1)) || operand(1) == 0)
              return std::nullopt;
            return isa<arith::DivUIOp>(op) ? floorDiv(operand(0), operand(1))
                                           : mod(operand(0), operand(1));
          })
      .Case<arith::ShLIOp, arith::ShRSIOp>(
          [&](Operation *) -> std::optional<Poly> {
            std::optional<int64_t> bits = operand(1).getConstant();
            if (!bits || *bits < 0 || *bits > 48)
              return std::nullopt;
            Poly scale = int64_t{1} << *bits;
            return isa<arith::ShLIOp>(op) ? operand(0) * scale
                                          : floorDiv(operand(0), scale);
          })
      .Case([&](arith::AndIOp) -> std::optional<Poly> {
        std::optional<int64_t> mask = operand(1).getConstant();
        if (!mask || *mask >= kMaxElements || *mask < 0 ||
            !llvm::isMask_64(*mask))
          return std::nullopt;
        return mod(operand(0), *mask + 1);
      })
      .Case([&](ComposeOp) { return operand(0) * operand(2) + operand(1); })
      .Case([&](ExtentOp extent) {
        return getExtent(extent.getSpan(), extent.getDim());
      })
      .Case([&](StrideOp stride) {
        return getStride(stride.getSpan(), stride.getDim());
      })
      .Case([&](gpu::ThreadIdOp id) -> std::optional<Poly> {
        if (id.getDimension() != gpu::Dimension::x)
          return std::nullopt;
        return getThreadId(op);
      })
      .Default(std::nullopt);
}

Poly Prover::translateArgument(BlockArgument argument) {
  Operation *owner = argument.getOwner()->getParentOp();
  unsigned position = argument.getArgNumber();
  Poly start, step = 1, end;
  if (auto region = dyn_cast<IndexedRegionOpInterface>(owner)) {
    end = get(region.getBounds()[position]);
    auto loop = dyn_cast<ForeachOp>(owner);
    if (loop && !loop.getStarts().empty())
      start = get(loop.getStarts()[position]);
    if (loop && !loop.getSteps().empty())
      step = get(loop.getSteps()[position]);
  } else if (auto loop = dyn_cast<scf::ForOp>(owner); loop && position == 0) {
    start = get(loop.getLowerBound());
    end = get(loop.getUpperBound());
    step = get(loop.getStep());
  } else if (auto loop = dyn_cast<affine::AffineForOp>(owner);
             loop && position == 0) {
    auto getBound = [&](affine::AffineBound bound) {
      Polys operands = get(bound.getOperands());
      size_t numDims = bound.getMap().getNumDims();
      return get(bound.getMap().getResult(0),
                 ArrayRef(operands).take_front(numDims),
                 ArrayRef(operands).drop_front(numDims));
    };
    start = getBound(loop.getLowerBound());
    end = getBound(loop.getUpperBound());
    step = loop.getStepAsInt();
  } else {
    return addLeaf({.value = argument});
  }
  if (end - start == 1)
    return start;
  // A constant step makes the last value exact.
  if (step.getConstant().value_or(0) > 1)
    end = start + floorDiv(end - 1 - start, step) * step + 1;
  Interval range;
  if (isa<LaunchOp>(owner))
    range.high = kMaxGridSize[position] - 1;
  return addLeaf({.value = argument,
                  .lower = start,
                  .upper = end - 1,
                  .range = range,
                  .divisor = std::max<int64_t>(
                      std::gcd(getDivisor(start), getDivisor(step)), 1)});
}

//===----------------------------------------------------------------------===//
// Spans and threads
//===----------------------------------------------------------------------===//

Poly Prover::getSpanLeaf(Atom atom) {
  auto [entry, isNew] =
      spanLeaves.try_emplace({atom.value, atom.kind, atom.dim});
  if (isNew)
    entry->second = addLeaf(std::move(atom));
  return entry->second;
}

/// All extents of one name are that of the first parameter to have it.
Poly Prover::getSymbol(Value span, unsigned dim) {
  Atom atom{
      .kind = Atom::Extent, .value = span, .dim = dim, .range = {.low = 0}};
  StringAttr name = getSpanType(span).getSymbol(dim);
  if (!name || !isa<BlockArgument>(span))
    return getSpanLeaf(atom);
  for (Value argument : span.getParentBlock()->getArguments()) {
    auto type = dyn_cast<SpanTypeInterface>(argument.getType());
    for (unsigned other = 0; type && other < type.getRank(); ++other) {
      if (type.getSymbol(other) != name)
        continue;
      atom.value = argument;
      atom.dim = other;
      return getSpanLeaf(atom);
    }
  }
  llvm_unreachable("the span itself has the symbol");
}

Poly Prover::getExtent(Value span, unsigned dim) {
  ArrayRef<int64_t> shape = getSpanType(span).getShape();
  if (ShapedType::isStatic(shape[dim]))
    return shape[dim];
  size_t position =
      llvm::count_if(shape.take_front(dim), ShapedType::isDynamic);
  if (auto alloc = span.getDefiningOp<AllocOp>())
    return get(alloc.getDynamicExtents()[position]);
  if (auto reshape = span.getDefiningOp<ReshapeOp>())
    return get(reshape.getDynamicExtents()[position]);
  if (auto assume = span.getDefiningOp<AssumeLayoutOp>())
    return getExtent(assume.getBase(), dim);
  if (auto slice = span.getDefiningOp<SliceOp>())
    return getExtent(slice.getBase(), dim + slice.getIndices().size());
  if (auto tile = span.getDefiningOp<TileOp>())
    if (auto view = tile.getView().getDefiningOp<ViewOp>())
      return get(view.getType().getTileShapeMap().getResult(dim), {},
                 get(view.getParameters()));
  return getSymbol(span, dim);
}

Polys Prover::getShape(Value span) {
  return llvm::map_to_vector<2>(
      llvm::seq(getSpanType(span).getRank()),
      [&](unsigned dim) { return getExtent(span, dim); });
}

Poly Prover::getStride(Value root, unsigned dim) {
  SpanTypeInterface type = getSpanType(root);
  if (ShapedType::isStatic(type.getStride(dim)))
    return type.getStride(dim);
  auto assume = root.getDefiningOp<AssumeLayoutOp>();
  Value memory = assume ? assume.getBase() : root;
  // The runtime makes its copies of host spans dense.
  bool isDense =
      memory.getDefiningOp<AllocOp>() || type.getStorage() == Storage::Host;
  Poly dense = isDense ? getDenseStrides(getShape(root))[dim] : Poly();
  if (isDense && (!assume || dense.getConstant()))
    return dense;
  Atom atom{.kind = Atom::Stride, .value = root, .dim = dim};
  if (assume) {
    atom.range.low = 0;
    atom.divisor =
        std::max<int64_t>(type.getAlignment() / type.getElementBytes(), 1);
  }
  return getSpanLeaf(atom);
}

Poly Prover::getOffset(Value root) {
  if (!isa<BlockArgument>(root) ||
      getSpanType(root).getStorage() == Storage::Host)
    return 0;
  return getSpanLeaf(
      {.kind = Atom::Offset, .value = root, .range = {.low = 0}});
}

Poly Prover::getThreadId(Operation *op) {
  auto launch = op->getParentOfType<LaunchOp>();
  if (auto known = threadIds.find(launch); known != threadIds.end())
    return known->second;
  Poly threads = launch ? get(launch.getThreads()) : kMaxThreadsPerBlock;
  if (threads == 1)
    return 0;
  return threadIds[launch] = addLeaf({.kind = Atom::ThreadId,
                                      .lower = 0,
                                      .upper = threads - 1,
                                      .range = {0, kMaxThreadsPerBlock - 1}});
}

//===----------------------------------------------------------------------===//
// Facts
//===----------------------------------------------------------------------===//

void Prover::addCondition(Facts &facts, Value condition, bool holds,
                          unsigned nesting) {
  if (std::optional<int64_t> constant = getConstantIntValue(condition)) {
    if ((*constant != 0) != holds)
      facts.push_back(-1);
    return;
  }
  Operation *op = condition.getDefiningOp();
  if (!op || nesting > 8)
    return;
  if (holds ? isa<arith::AndIOp>(op) : isa<arith::OrIOp>(op)) {
    for (Value operand : op->getOperands())
      addCondition(facts, operand, holds, nesting + 1);
    return;
  }
  auto compare = dyn_cast<arith::CmpIOp>(op);
  if (!compare || compare.getLhs().getType().isInteger(1))
    return;
  Poly excess = get(compare.getLhs()) - get(compare.getRhs());
  using enum arith::CmpIPredicate;
  switch (holds ? compare.getPredicate()
                : arith::invertPredicate(compare.getPredicate())) {
  case eq:
    return addEquality(facts, excess, 0);
  case ne:
    if (proves(excess) || proves(-excess))
      facts.push_back((proves(excess) ? excess : -excess) - 1);
    return;
  case slt:
    return facts.push_back(-excess - 1);
  case sle:
    return facts.push_back(-excess);
  case sgt:
    return facts.push_back(excess - 1);
  case sge:
    return facts.push_back(excess);
  default:
    return;
  }
}

void Prover::addRegionFacts(Facts &facts, Region *region) {
  Operation *op = region->getParentOp();
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return addCondition(facts, branch.getCondition(),
                        region == &branch.getThenRegion());
  if (auto masked = dyn_cast<InThreadsOp>(op))
    return addCondition(facts, masked.getCondition(), true);
  if (!isa<IndexedRegionOpInterface, scf::ForOp, affine::AffineForOp>(op))
    return;

  // Inside a loop, the loop is not empty.
  for (Value index : region->getArguments()) {
    std::optional<AtomId> id = get(index).getAtom();
    if (id && (*this)[*id].value == index && (*this)[*id].upper)
      facts.push_back(*(*this)[*id].upper - *(*this)[*id].lower);
  }
  auto parallel = dyn_cast<ParallelOp>(op);
  if (!parallel || !op->getParentOfType<LaunchOp>())
    return;
  addEquality(facts, getInstanceNumber(*this, parallel),
              dot(get(ValueRange(region->getArguments())),
                  getDenseStrides(get(parallel.getBounds()))));
}

/// A failed assertion ends a call on the host, so what follows may rely on it.
void Prover::addAssertions(Facts &facts, Operation *op) {
  auto [entry, isNew] = assertions.try_emplace(op->getBlock());
  if (isNew)
    for (AssertOp assertion : op->getBlock()->getOps<AssertOp>())
      if (entry->second.size() < kMaxAssertions)
        entry->second.push_back(assertion);
  for (Operation *assertion : llvm::to_vector(entry->second))
    if (assertion->isBeforeInBlock(op))
      addCondition(facts, cast<AssertOp>(assertion).getCondition(), true);
}

Facts Prover::getFacts(Operation *op) {
  Facts facts;
  for (; op->getParentOp() && !op->hasTrait<OpTrait::IsIsolatedFromAbove>();
       op = op->getParentOp()) {
    if (!isInKernel(op))
      addAssertions(facts, op);
    addRegionFacts(facts, op->getParentRegion());
  }
  llvm::erase_if(facts,
                 [&](const Poly &fact) { return getRange(fact).low >= 0; });
  return facts;
}
