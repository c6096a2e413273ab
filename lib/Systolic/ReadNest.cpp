//===- ReadNest.cpp - The loops, accesses and conditions of a band --------===//

#include "Nest.h"
#include "PrepareNest.h"

using namespace mlir;
using namespace croq;
using namespace croq::systolic;
using namespace croq::tileflow;

// These bound the time of the dependence analysis.
constexpr unsigned kMaxAccesses = 64;
constexpr unsigned kMaxConditionDepth = 6;
/// Keeps sums of coefficients far from wrapping.
constexpr int64_t kMaxCoefficient = int64_t{1} << 48;

/// Whether which buffer `root` is depends on a `select` or a future's variable.
static bool isPicked(Value root) {
  return root.getDefiningOp() && !root.getDefiningOp<AllocOp>();
}

/// Whether a picked span may turn out to be `other`.
static bool mayBe(Value picked, Value other) {
  auto choices = llvm::filter_to_vector(
      picked.getDefiningOp()->getOperands(),
      [](Value operand) { return isa<SpanTypeInterface>(operand.getType()); });
  if (choices.empty() || isPicked(other) ||
      llvm::any_of(llvm::map_range(choices, getRootSpan), isPicked))
    return getSpanType(picked).isInGlobalMemory() ==
           getSpanType(other).isInGlobalMemory();
  return llvm::is_contained(llvm::map_range(choices, getRootSpan), other);
}

namespace croq::systolic {
class NestReader {
public:
  NestReader(const Band &band, Nest &nest)
      : band(band), nest(nest), prover(nest.prover) {}

  LogicalResult run() {
    nest.op = band.op;
    nest.ownsKernel = band.ownsKernel;
    if (failed(readLoops()))
      return failure();
    WalkResult result = nest.op.getBody()->walk<WalkOrder::PreOrder>(
        [&](Operation *op) -> WalkResult { return read(op); });
    if (result.wasInterrupted() || failed(readRequests()))
      return failure();
    for (const Loop &loop : nest.loops)
      nest.columns.push_back({*loop.distance.getAtom()});
    return success();
  }

private:
  LogicalResult readLoops() {
    for (auto [loop, value, bound] : llvm::zip_equal(
             band.loops, getIndices(nest.op), nest.op.getBounds())) {
      Poly count = prover.get(bound), index = prover.get(value);
      // The prover knows the index of a single iteration as 0.
      if (!index.getAtom())
        index = prover.addLeaf({.value = value, .lower = 0, .upper = 0});
      bool isTiled = loop.pes != 0 && prover.getRange(count).high > loop.pes;
      nest.loops.push_back({loop, index, count, prover.addLeaf({}), isTiled});
      nest.columns.push_back({*index.getAtom()});
    }
    for (const Loop &loop : nest.loops)
      if (!admit(loop.count))
        return emitError(nest.op.getLoc(),
                         "an unfolded nest's trip counts are below 2^48");
    return success();
  }

  bool varies(const Poly &poly) {
    return !isAvailableBefore(prover, poly, nest.op);
  }

  void addSymbol(const Monomial &atoms) {
    nest.columns.push_back(atoms);
    Poly symbol = Poly::ofTerm(atoms);
    Interval range = prover.getRange(symbol);
    if (range.low > INT32_MIN)
      nest.context.push_back(symbol - range.low);
    if (range.high < INT32_MAX - 1)
      nest.context.push_back(range.high - symbol);
  }

  /// Whether `poly` is affine. What does not vary in it becomes a symbol.
  bool admit(const Poly &poly) {
    return !poly.hasOverflowed() &&
           llvm::all_of(poly.getTerms(), [&](const Poly::Term &term) {
             if (term.coefficient < -kMaxCoefficient ||
                 term.coefficient > kMaxCoefficient)
               return false;
             if (term.atoms.empty() ||
                 llvm::is_contained(nest.columns, term.atoms))
               return true;
             if (!varies(Poly::ofTerm(term.atoms))) {
               addSymbol(term.atoms);
               return true;
             }
             const Atom &atom = prover[term.atoms.front()];
             return term.atoms.size() == 1 &&
                    (atom.kind == Atom::FloorDiv || atom.kind == Atom::Mod) &&
                    atom.rhs.getConstant() > 0 && admit(atom.rhs) &&
                    admit(atom.lhs);
           });
  }

  /// Adds `fact` as far as it is affine, and returns whether that is all of it.
  bool addFact(Facts &facts, const Poly &fact) {
    bool isExact = true;
    for (const Poly &part : splitExtrema(
             prover, fact, [&](const Poly &atom) { return varies(atom); })) {
      if (!admit(part))
        isExact = false;
      else if (!prover.proves(part))
        facts.push_back(part);
    }
    return isExact;
  }

  bool addComparison(Facts &facts, arith::CmpIOp compare, bool holds) {
    if (compare.getLhs().getType().isInteger(1))
      return false;
    Poly excess = prover.get(compare.getLhs()) - prover.get(compare.getRhs());
    using enum arith::CmpIPredicate;
    switch (holds ? compare.getPredicate()
                  : arith::invertPredicate(compare.getPredicate())) {
    case eq:
      return addFact(facts, excess) && addFact(facts, -excess);
    case ne:
      if (prover.proves(excess))
        return addFact(facts, excess - 1);
      return prover.proves(-excess) && addFact(facts, -excess - 1);
    case slt:
      return addFact(facts, -excess - 1);
    case sle:
      return addFact(facts, -excess);
    case sgt:
      return addFact(facts, excess - 1);
    case sge:
      return addFact(facts, excess);
    default:
      return false;
    }
  }

  /// Adds what follows if `condition` is `holds`. Unlike the prover's facts,
  /// the result says whether the converse is true too.
  bool addCondition(Facts &facts, Value condition, bool holds, unsigned depth) {
    if (std::optional<int64_t> constant = getConstantIntValue(condition))
      return addFact(facts, (*constant != 0) == holds ? 0 : -1);
    Operation *op = condition.getDefiningOp();
    if (!op || depth == kMaxConditionDepth)
      return false;
    auto both = [&](Value lhs, bool lhsHolds, Value rhs) {
      bool isExact = addCondition(facts, lhs, lhsHolds, depth + 1);
      return addCondition(facts, rhs, holds, depth + 1) && isExact;
    };
    if (holds ? isa<arith::AndIOp>(op) : isa<arith::OrIOp>(op))
      return both(op->getOperand(0), holds, op->getOperand(1));
    if (isa<arith::XOrIOp>(op) && matchPattern(op->getOperand(1), m_One()))
      return addCondition(facts, op->getOperand(0), !holds, depth + 1);
    // `a && b` is `a ? b : false`, and `a || b` is `a ? true : b`.
    if (isa<arith::SelectOp>(op))
      for (bool taken : {true, false})
        if (auto other = getConstantIntValue(op->getOperand(taken ? 2 : 1));
            other && (*other != 0) != holds)
          return both(op->getOperand(0), taken, op->getOperand(taken ? 1 : 2));
    auto compare = dyn_cast<arith::CmpIOp>(op);
    return compare && addComparison(facts, compare, holds);
  }

  LogicalResult readConditions(ElementAccess &access) {
    for (Region *region = access.op->getParentRegion();
         region->getParentOp() != nest.op; region = region->getParentRegion()) {
      auto branch = dyn_cast<scf::IfOp>(region->getParentOp());
      if (!branch)
        return emitConflict(region->getParentOp(),
                            "a loop that accesses memory in an unfolded nest "
                            "must be a counted one, and the only one directly "
                            "inside the loop around it",
                            access.op, "the access is here");
      access.isExact &= addCondition(access.conditions, branch.getCondition(),
                                     region == &branch.getThenRegion(), 0);
    }
    return success();
  }

  LogicalResult readSubscripts(ElementAccess &access, Value span,
                               ValueRange indices) {
    ViewChain chain(prover, span);
    Value root = getRootSpan(span);
    Element element = chain.locate(prover.get(indices));
    access.coordinates = element.coordinates;
    // Under two shapes, only the place in memory tells elements apart.
    if (isReshaped(root, chain))
      access.coordinates = {
          dot(element.coordinates, getDenseStrides(chain.getMemoryShape()))};
    bool isAffine =
        llvm::all_of(access.coordinates,
                     [&](const Poly &subscript) { return admit(subscript); }) &&
        llvm::all_of(element.getConditions(), [&](const Poly &condition) {
          return addFact(access.guards, condition);
        });
    if (!isAffine)
      return emitError(access.op->getLoc())
             << "a subscript of '" << getSpanName(span)
             << "' is not affine in the indices of the unfolded nest";
    if (!access.isWrite && written.contains(root) &&
        llvm::any_of(element.guards,
                     [](const Guard &guard) { return guard.hasBorder; }))
      return emitError(access.op->getLoc())
             << "a border makes this subscript of '" << getSpanName(span)
             << "', which the nest writes, not affine";
    return success();
  }

  bool isReshaped(Value root, const ViewChain &chain) {
    return llvm::any_of(accesses, [&](const Access &other) {
      return other.getRoot() == root &&
             ViewChain(prover, other.span).getMemoryShape() !=
                 chain.getMemoryShape();
    });
  }

  /// Dependences are found between the accesses of one root.
  LogicalResult checkRoot(Operation *op, Value root) {
    if (!isPicked(root))
      return success();
    if (isInside(root, nest.op))
      return emitError(op->getLoc(), "a span that is picked at run time must "
                                     "be named before an unfolded nest");
    for (const Access &other : accesses)
      if (other.getRoot() != root && mayBe(root, other.getRoot()) &&
          (other.isWrite || written.contains(root)))
        return emitConflict(op,
                            "this span is picked at run time, and may be one "
                            "that the unfolded nest uses by another name",
                            other.op, "the other use is here");
    return success();
  }

  LogicalResult readAccess(Operation *op, Value span, ValueRange indices) {
    bool isWrite = isa<StoreOp>(op);
    if (isFragment(span))
      return emitError(op->getLoc(), "an unfolded nest cannot use a fragment");
    if (hasStorage(span, Storage::Local)) {
      if (isWrite && !band.owned.contains(getRootSpan(span)))
        return emitError(op->getLoc())
               << "each PE would write its own copy of the local buffer '"
               << getSpanName(span) << "'; make it 'shared'";
      return success();
    }
    if (count == kMaxAccesses)
      return emitError(op->getLoc()) << "an unfolded nest has at most "
                                     << kMaxAccesses << " loads and stores";
    ElementAccess access{op, count++, isWrite};
    access.depth = band.depths.lookup(op);
    if (failed(checkRoot(op, getRootSpan(span))) ||
        failed(readConditions(access)) ||
        failed(readSubscripts(access, span, indices)))
      return failure();
    Array &array = nest.arrays[getRootSpan(span)];
    array.name = getSpanName(span);
    array.isWritten |= isWrite;
    array.accesses.push_back(std::move(access));
    return success();
  }

  LogicalResult read(Operation *op) {
    if (auto load = dyn_cast<LoadOp>(op))
      return readAccess(op, load.getSpan(), load.getIndices());
    if (auto store = dyn_cast<StoreOp>(op))
      return readAccess(op, store.getSpan(), store.getIndices());
    if (isa<ToOp, AssertOp, ForeachOp, scf::IfOp, scf::ForOp, scf::WhileOp,
            memref::AllocaOp, memref::LoadOp, memref::StoreOp>(op) ||
        (isa<AllocOp>(op) && hasStorage(op->getResult(0), Storage::Local)) ||
        (isa<FillOp>(op) &&
         band.owned.contains(getRootSpan(op->getOperand(1)))) ||
        (op->getNumRegions() == 0 && isMemoryEffectFree(op)))
      return success();
    return emitError(op->getLoc())
           << "a PE computes on scalars and elements, so an unfolded nest "
              "cannot hold '"
           << op->getName() << "'";
  }

  LogicalResult readRequests() {
    for (ToOp request : collect<ToOp>(nest.op)) {
      auto *array = nest.arrays.find(getRootSpan(request.getBuffer()));
      if (array == nest.arrays.end())
        return emitError(request.getLoc()) << "the nest does not access '"
                                           << getSpanName(request.getBuffer())
                                           << "' in global or shared memory";
      array->second.requests.push_back(request);
    }
    return success();
  }

  static DenseSet<Value> getWrittenRoots(ArrayRef<Access> accesses) {
    DenseSet<Value> roots;
    for (const Access &access : accesses)
      if (access.isWrite)
        roots.insert(access.getRoot());
    return roots;
  }

  const Band &band;
  Nest &nest;
  Prover &prover;
  SmallVector<Access> accesses = getNestedAccesses(band.op);
  DenseSet<Value> written = getWrittenRoots(accesses);
  unsigned count = 0;
};
} // namespace croq::systolic

std::unique_ptr<Nest> Nest::read(const Band &band) {
  auto nest = std::make_unique<Nest>();
  if (failed(NestReader(band, *nest).run()))
    return nullptr;
  return nest;
}
