//===- CheckWindows.cpp - Parallel stores to windows ----------------------===//
//
// Two windows share no element if they are apart along any one dimension. So
// wherever two instances can store to windows whose indices differ along a
// dimension, the windows must be apart along that one, or along another in
// which their indices then differ too.
//
//===----------------------------------------------------------------------===//

#include "NeighbourWindows.h"
#include "Obligations.h"
#include "PassDetail.h"

#include <set>

namespace croq::tileflow {
#define GEN_PASS_DEF_CHECKWINDOWS
#include "croq/Dialect/TileFlow/Transforms/Passes.h.inc"
} // namespace croq::tileflow

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

constexpr StringLiteral kAdvice =
    "; use 'dma.add' or its kin, or store in a 'foreach'";
/// Bounds the search for the least difference of two indices.
constexpr int64_t kMaxIndexGap = 16;

/// Whether each index moves a tile evenly, along that dimension of it alone.
static bool isAxisAligned(TileViewTypeInterface type) {
  if (type.getIndexRank() != type.getTileType().getRank())
    return false;
  bool isAligned = true;
  for (auto [baseDim, origin] :
       llvm::enumerate(type.getOriginMap().getResults()))
    origin.walk([&](AffineExpr expr) {
      if (auto dim = dyn_cast<AffineDimExpr>(expr))
        isAligned &= type.getBaseDim(dim.getPosition()) == baseDim;
      else if (isa<AffineBinaryOpExpr>(expr))
        isAligned &= llvm::is_contained(
            {AffineExprKind::Add, AffineExprKind::Mul}, expr.getKind());
    });
  return isAligned;
}

namespace {
/// A store to a window, or to a part of it.
struct WindowStore {
  Access access;
  TileOp tile;

  ViewOp getView() const {
    return TileOp(tile).getView().getDefiningOp<ViewOp>();
  }
};

/// How two windows lie along one dimension, in elements.
struct Spacing {
  /// Between the nearest origins.
  Poly distance;
  /// From the first element that is stored to the last.
  Poly reach;
  /// At least 0 if the windows are apart, however many there are.
  Poly slack;
  /// At least 0 if there are too few of them to meet.
  std::optional<Poly> shortfall;
};

/// Checks `first` in one instance of `level` against `second` in another.
class PairChecker {
public:
  PairChecker(Prover &prover, OverlapAnalysis &overlaps, WindowStore first,
              WindowStore second, Operation *level)
      : prover(prover), overlaps(overlaps), first(first), second(second),
        level(level), launch(second.access.op->getParentOfType<LaunchOp>()),
        view(second.getView()),
        instance(prover.get(ValueRange(level->getRegion(0).getArguments()))),
        firstIndices(prover.get(first.tile.getIndices())),
        secondIndices(prover.get(second.tile.getIndices())),
        parameters(prover.get(view.getParameters())),
        rename(prover, [this](const Atom &leaf) { return varies(leaf); }) {}

  LogicalResult run(Obligations &obligations) {
    if (hasOwnParent())
      return success();
    if (!hasFixedShape())
      return checkNeighbours(obligations);
    if (!isChecked(first, firstIndices) || !isChecked(second, secondIndices))
      return success();
    facts = *overlaps.getOverlap(first.access, rename, second.access);
    if (!isAxisAligned(view.getType()))
      return checkAnyView();
    for (unsigned dim : llvm::seq(secondIndices.size()))
      if (failed(checkDimension(dim, obligations)))
        return failure();
    return success();
  }

private:
  bool varies(const Atom &leaf) const {
    return !leaf.value || isDefinedIn(leaf, level);
  }

  /// Like `hasLeaf`, but also looks at where loops start.
  bool mentions(ArrayRef<Poly> polys, function_ref<bool(AtomId)> test) const {
    return llvm::any_of(polys, [&](const Poly &poly) {
      return prover.hasLeaf(poly, [&](AtomId id) {
        return test(id) ||
               (prover[id].lower && mentions(*prover[id].lower, test));
      });
    });
  }

  /// Also finds the renamed indices.
  bool mentionsInstance(ArrayRef<Poly> polys) const {
    return mentions(polys, [&](AtomId id) {
      return llvm::is_contained(level->getRegion(0).getArguments(),
                                prover[id].value);
    });
  }

  /// Whether the windows lie in a span that each instance has to itself. That
  /// is easier to prove than anything about the windows.
  bool hasOwnParent() {
    for (Value span = view.getBase(); getParentSpan(span);
         span = getParentSpan(span)) {
      Access whole{span.getDefiningOp(), span, /*isWrite=*/true};
      if (mentionsInstance(overlaps.getFootprint(whole).coordinates) &&
          !overlaps.mayDiffer(*overlaps.getOverlap(whole, rename, whole),
                              instance, rename))
        return true;
    }
    return false;
  }

  /// As opposed to a single window, whose index is its origin.
  bool isCollection() { return view.getType().getTileCount(0).has_value(); }

  /// Whether the windows of all instances have one size and one step.
  bool hasFixedShape() {
    if (secondIndices.empty() || mentionsInstance(parameters))
      return false;
    return isCollection() || llvm::all_of(parameters, [&](const Poly &value) {
             return isInvariant(value);
           });
  }

  /// Where data decides who stores which window, the program is on its own.
  bool isChecked(const WindowStore &store, ArrayRef<Poly> indices) const {
    auto isData = [&](AtomId id) {
      return isDefinedIn(prover[id], level) &&
             prover[id].kind == Atom::Opaque && !prover[id].upper;
    };
    if (mentions(indices, isData))
      return false;
    if (mentionsInstance(indices))
      return true;
    // Within a block, a store that is the same everywhere happens once.
    if (level != launch)
      return false;
    Facts guards = prover.getFacts(store.access.op);
    auto branch = store.access.op->getParentOfType<scf::IfOp>();
    return !branch || !launch->isAncestor(branch) ||
           (mentionsInstance(guards) && !mentions(guards, isData));
  }

  Poly getGap(unsigned dim) {
    return secondIndices[dim] - rename(firstIndices[dim]);
  }

  bool mayMeet(Facts conditions) {
    llvm::append_range(conditions, facts);
    return overlaps.mayDiffer(conditions, instance, rename);
  }

  /// For windows with no even spacing to reason about.
  LogicalResult checkNeighbours(Obligations &obligations) {
    if (first.access == second.access && !std::exchange(hasNeighbours, true))
      requireNeighboursApart(prover, obligations, second.access, level,
                             AssertOp::escape(describeConflict()) +
                                 ": those of {0} and {1} meet" + kAdvice);
    return success();
  }

  /// Another dialect's view has no spacing to reason about.
  LogicalResult checkAnyView() {
    if (llvm::none_of(llvm::seq(secondIndices.size()),
                      [&](unsigned dim) { return mayMeet({getGap(dim) - 1}); }))
      return success();
    return emitConflict(second.access.op, describeConflict() + kAdvice, view,
                        "the tiles of this view are not known to be disjoint");
  }

  Poly getStep(unsigned dim) {
    TileViewTypeInterface type = view.getType();
    AffineExpr origin = type.getOriginMap().getResult(type.getBaseDim(dim));
    Polys zero(type.getIndexRank()), next = zero;
    next[dim] = 1;
    return prover.get(origin, next, parameters) -
           prover.get(origin, zero, parameters);
  }

  Poly getDilation(unsigned dim) {
    return prover.get(view.getType().getElementStep(dim), {}, parameters);
  }

  LogicalResult checkDimension(unsigned dim, Obligations &obligations) {
    // The prover does not multiply facts by a run-time step itself.
    Poly excess = getGap(dim) - 1;
    Facts ordered{excess, excess * getStep(dim)};
    if (!mayMeet(ordered))
      return success();

    std::optional<Poly> leastGap = getLeastGap(dim);
    if (!leastGap)
      return checkNeighbours(obligations);
    Spacing own = getSpacing(dim, *leastGap);
    SmallVector<Spacing, 2> spacings{own};
    for (unsigned other : llvm::seq(secondIndices.size())) {
      Facts inLine = ordered;
      addEquality(inLine, getGap(other), 0);
      if (other == dim || mayMeet(inLine))
        continue;
      // The check of the dimension that is in parallel covers this one.
      if (mentionsInstance(secondIndices[other]) &&
          !mentionsInstance(secondIndices[dim]) &&
          !mentionsInstance(firstIndices[dim]))
        return success();
      spacings.push_back(getSpacingEitherWay(other));
    }
    Poly isApart = own.slack;
    for (const Spacing &spacing : spacings)
      isApart = prover.max(isApart, spacing.slack);
    if (prover.getRange(isApart).high < 0)
      return refuse(dim, own);
    for (const Spacing &spacing : spacings)
      if (spacing.shortfall)
        isApart = prover.max(isApart, *spacing.shortfall);
    require(obligations, isApart, dim, own);
    return success();
  }

  /// Whether the prover reasons about `poly` exactly, whatever the arguments.
  bool isPlain(const Poly &poly) const {
    return llvm::all_of(
               poly.getTerms(),
               [](const Poly::Term &term) { return term.atoms.size() <= 1; }) &&
           !mentions(poly, [&](AtomId id) { return !varies(prover[id]); });
  }

  /// The least positive difference of the indices along `dim`. Empty where a
  /// guess could refuse a correct program.
  std::optional<Poly> getLeastGap(unsigned dim) {
    Poly gap = getGap(dim);
    int64_t bound = 1;
    while (bound < kMaxIndexGap && !mayMeetAt(gap, bound))
      ++bound;
    bound = std::max(bound, prover.getDivisor(gap));

    // With `p * n + j` for an index, it is `n` less the range of `j`.
    for (const Poly &index : instance) {
      if (!index.getAtom())
        continue;
      Poly factor = prover.substitute(gap, index, index + 1) - gap;
      Poly rest = gap - factor * (index - rename(index));
      if (factor == 0 || !isInvariant(factor) || !isPlain(rest) ||
          mentionsInstance(rest))
        continue;
      std::optional<Poly> least = getLeast(rest);
      if (!least || (factor.getConstant() && least->getConstant()))
        continue;
      Facts known = prover.getFacts(second.access.op);
      if (!prover.proves(factor, known))
        factor = prover.max(factor, -factor);
      return prover.max(factor + *least, bound);
    }
    if (isPlain(gap) || (isCollection() && first.access == second.access))
      return bound;
    return std::nullopt;
  }

  /// Whether the indices can differ by `value`, wherever the windows then lie.
  bool mayMeetAt(const Poly &gap, int64_t value) {
    Facts conditions;
    addEquality(conditions, gap, value);
    llvm::append_range(conditions, rename(prover.getFacts(first.access.op)));
    llvm::append_range(conditions, prover.getFacts(second.access.op));
    return overlaps.mayDiffer(conditions, instance, rename);
  }

  bool isInvariant(const Poly &poly) const {
    return !prover.hasLeaf(poly, [&](AtomId id) { return varies(prover[id]); });
  }

  /// A lower bound of `poly` over all instances.
  std::optional<Poly> getLeast(const Poly &poly) {
    std::set<AtomId> ids;
    mentions(poly, [&](AtomId id) {
      if (varies(prover[id]))
        ids.insert(id);
      return false;
    });
    Polys leaves = llvm::map_to_vector<2>(
        ids, [](AtomId id) { return Poly::ofTerm({id}); });
    std::optional<Poly> least =
        prover.getLowerBound(poly, leaves, prover.getFacts(second.access.op));
    return least && isInvariant(*least) ? least : std::nullopt;
  }

  /// How far along `dim` a stored element is from the origin of its window.
  std::optional<Poly> getOffset(const WindowStore &store, unsigned dim) {
    ViewChain chain(prover, store.tile->getResult(0));
    Polys at(chain.getShape().size());
    if (at.size() != view.getBase().getType().getRank())
      return std::nullopt;
    Polys origin = chain.locate(at).coordinates;
    at[dim] = 1;
    for (auto [start, next, element] :
         llvm::zip(origin, chain.locate(at).coordinates,
                   overlaps.getFootprint(store.access).coordinates))
      if (next - start == getDilation(dim))
        return element - start;
    return std::nullopt;
  }

  Poly getReach(const WindowStore &lower, const WindowStore &upper,
                unsigned dim) {
    Poly whole =
        (prover.getExtent(second.tile, dim) - 1) * getDilation(dim) + 1;
    std::optional<Poly> last = getOffset(lower, dim),
                        start = getOffset(upper, dim);
    std::optional<Poly> least =
        last && start ? getLeast(*start - rename(*last)) : std::nullopt;
    return least ? prover.min(1 - *least, whole) : whole;
  }

  /// Dilated windows interleave, unless their origins are a multiple of the
  /// dilation apart.
  Poly getPeriod(unsigned dim) {
    Poly step = getStep(dim), dilation = getDilation(dim);
    if (dilation == 1 || dilation == step)
      return step;
    if (step.getConstant() && dilation.getConstant())
      return std::lcm(*step.getConstant(), *dilation.getConstant());
    if (!isAvailableBefore(prover, step * dilation, launch))
      return step;
    ImplicitLocOpBuilder builder(view.getLoc(), launch);
    SmallVector<Value> pair =
        IndexEmitter(prover, builder)
            .emit({prover.max(step, 1), prover.max(dilation, 1)});
    Value zero = arith::ConstantIndexOp::create(builder, 0);
    auto euclid = scf::WhileOp::create(
        builder, ValueRange(pair).getTypes(), pair,
        [&](OpBuilder &body, Location loc, ValueRange values) {
          Value goesOn = arith::CmpIOp::create(
              body, loc, arith::CmpIPredicate::ne, values[1], zero);
          scf::ConditionOp::create(body, loc, goesOn, values);
        },
        [&](OpBuilder &body, Location loc, ValueRange values) {
          Value rest = arith::RemUIOp::create(body, loc, values[0], values[1]);
          scf::YieldOp::create(body, loc, ValueRange{values[1], rest});
        });
    return step * prover.floorDiv(dilation, prover.get(euclid.getResult(0)));
  }

  Spacing getSpacing(unsigned dim, const Poly &leastGap) {
    Poly step = getStep(dim), distance = leastGap * step;
    Poly meeting =
        leastGap == 1 ? getPeriod(dim) : prover.max(distance, getPeriod(dim));
    Poly reach = getReach(first, second, dim);
    Spacing spacing{distance, reach, meeting - reach, std::nullopt};
    if (std::optional<Poly> least = getLeast(-getGap(dim)))
      spacing.shortfall = meeting + *least * step - 1;
    return spacing;
  }

  /// For indices that differ, in either direction.
  Spacing getSpacingEitherWay(unsigned dim) {
    if (first.access == second.access)
      if (std::optional<Poly> leastGap = getLeastGap(dim))
        return getSpacing(dim, *leastGap);
    Poly reach =
        prover.max(getReach(first, second, dim), getReach(second, first, dim));
    return {getStep(dim), reach, getPeriod(dim) - reach, std::nullopt};
  }

  std::string describeConflict() const {
    return "parallel instances store to overlapping windows of '" +
           getSpanName(second.access.span) + "'";
  }

  LogicalResult refuse(unsigned dim, const Spacing &spacing) {
    InFlightDiagnostic error =
        emitError(second.access.op->getLoc(), describeConflict() + kAdvice);
    Diagnostic &note = error.attachNote(view.getLoc());
    note << "the windows overlap along dimension " << dim;
    if (spacing.reach.getConstant() && spacing.distance.getConstant())
      note << ": they reach over " << *spacing.reach.getConstant()
           << " elements, but start " << *spacing.distance.getConstant()
           << " apart";
    if (first.access.op != second.access.op)
      error.attachNote(first.access.op->getLoc()) << "the other store is here";
    return error;
  }

  void require(Obligations &obligations, const Poly &isApart, unsigned dim,
               const Spacing &spacing) {
    Operation *store = second.access.op;
    Obligation obligation{store->getLoc(),
                          {isApart},
                          AssertOp::escape(describeConflict()) +
                              ": along dimension " + std::to_string(dim) +
                              " they reach over {0} elements, but start {1} "
                              "apart" +
                              kAdvice.str(),
                          {spacing.reach, spacing.distance}};
    auto isKnownBefore = [&](Operation *op) {
      return llvm::all_of(
          llvm::concat<Poly>(obligation.conditions, obligation.values),
          [&](const Poly &poly) {
            return isAvailableBefore(prover, poly, op);
          });
    };
    if (isKnownBefore(launch))
      obligations.requireBefore(launch, obligation, getPremises());
    else if (isKnownBefore(store))
      obligations.require(store, obligation);
  }

  /// What the host can tell of whether two instances store at all.
  Facts getPremises() {
    Facts premises{
        product(prover.get(cast<IndexedRegionOpInterface>(level).getBounds())) -
        2};
    for (Operation *store : {first.access.op, second.access.op})
      llvm::append_range(premises, prover.getFacts(store));
    llvm::erase_if(premises, [&](const Poly &premise) {
      return !isAvailableBefore(prover, premise, launch);
    });
    return premises;
  }

  Prover &prover;
  OverlapAnalysis &overlaps;
  WindowStore first, second;
  Operation *level;
  LaunchOp launch;
  ViewOp view;
  Polys instance, firstIndices, secondIndices, parameters;
  Renamer rename;
  /// What holds if both store one element.
  Facts facts;
  bool hasNeighbours = false;
};
} // namespace

static SmallVector<WindowStore> findWindowStores(LaunchOp launch) {
  SmallVector<WindowStore> stores;
  for (const Access &access : getNestedAccesses(launch)) {
    if (!access.isWrite || isa<AtomicOp, AtomicCopyOp>(access.op))
      continue;
    for (Value span = access.span; span; span = getParentSpan(span))
      if (auto tile = span.getDefiningOp<TileOp>();
          tile && tile.getView().getType().mayOverlap())
        stores.push_back({access, tile});
  }
  return stores;
}

static bool isSameView(Prover &prover, ViewOp lhs, ViewOp rhs) {
  return lhs.getBase() == rhs.getBase() && lhs.getType() == rhs.getType() &&
         prover.get(lhs.getParameters()) == prover.get(rhs.getParameters());
}

/// The parallel levels around both stores whose instances share their memory.
static SmallVector<Operation *> getCommonLevels(const Access &first,
                                                const Access &second) {
  SmallVector<Operation *> levels;
  for (Operation *op = second.op; op; op = op->getParentOp())
    if (op->isAncestor(first.op) &&
        (isa<ParallelOp>(op) ||
         (isa<LaunchOp>(op) && getSpanType(first.span).isInGlobalMemory())))
      levels.push_back(op);
  return levels;
}

static LogicalResult checkLaunch(LaunchOp launch) {
  Prover prover;
  OverlapAnalysis overlaps(prover);
  Obligations obligations(prover);
  SmallVector<WindowStore> stores = findWindowStores(launch);
  for (const WindowStore &second : stores)
    for (const WindowStore &first : stores)
      if (isSameView(prover, first.getView(), second.getView()))
        for (Operation *level : getCommonLevels(first.access, second.access))
          if (failed(PairChecker(prover, overlaps, first, second, level)
                         .run(obligations)) ||
              obligations.hasFailed())
            return failure();
  return success();
}

namespace {
struct CheckWindowsPass : tileflow::impl::CheckWindowsBase<CheckWindowsPass> {
  void runOnOperation() override {
    for (LaunchOp launch : collect<LaunchOp>(getOperation()))
      if (failed(checkLaunch(launch)))
        signalPassFailure();
  }
};
} // namespace
