//===- AssignFragmentLayouts.cpp - Making uses agree ----------------------===//

#include "FragmentLayouts.h"
#include "Planning.h"
#include "croq/Analysis/TensorCores.h"

namespace croq::tileflow {
#define GEN_PASS_DEF_ASSIGNFRAGMENTLAYOUTS
#include "croq/Dialect/TileFlow/Transforms/Passes.h.inc"
} // namespace croq::tileflow

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

using Input = Layout::Input;

/// Far past the register file, but it bounds the code that is generated.
constexpr int64_t kMaxElementsPerThread = 1024;

static bool isWarpDigit(const Layout::Digit &digit) {
  return digit.input == Input::Thread && digit.inputStride >= kWarpThreads;
}

static bool hasCopies(const Layout &layout) {
  return llvm::any_of(layout.getDigits(), [](const Layout::Digit &digit) {
    return digit.dim == Layout::kReplicated;
  });
}

/// Whether `use` sets every element of its fragment, and reads none.
static bool isOverwrite(OpOperand *use) {
  Operation *op = use->getOwner();
  if (auto reduce = dyn_cast<ReduceOp>(op))
    return use == &reduce.getDestMutable() && !reduce.getAccumulate();
  if (auto scan = dyn_cast<ScanOp>(op))
    return use == &scan.getDestMutable();
  auto apply = dyn_cast<ApplyOp>(op->getParentOp());
  return apply && isa<StoreOp>(op) && getFollowedDims(apply, op);
}

static TeamAttr getTeam(Value fragment) {
  return fragment.getDefiningOp<AllocOp>().getTeamAttr();
}

namespace {
/// Inserts the exchanges that make each op local to a thread, or to a warp.
class LayoutResolver {
public:
  explicit LayoutResolver(LaunchOp launch) : launch(launch), threads(launch) {}

  LogicalResult run() {
    // Without partial sums, the copies of an element are equal already.
    for (AllReduceOp op : collect<AllReduceOp>(launch))
      if (!holdsPartialSums(op.getFragment()))
        op.erase();
    for (ApplyOp apply : collect<ApplyOp>(launch))
      if (failed(resolve(apply)))
        return failure();
    if (failed(spillScalarAccesses()))
      return failure();
    for (MmaOp mma : collect<MmaOp>(launch))
      resolve(mma);
    for (AllReduceOp op : collect<AllReduceOp>(launch))
      resolve(op);
    for (ReduceOp op : collect<ReduceOp>(launch))
      resolve(op);
    for (ScanOp op : collect<ScanOp>(launch))
      resolve(op);
    for (FragmentCopyOp op : collect<FragmentCopyOp>(launch))
      resolve(op);
    return success();
  }

private:
  /// Has `uses`, which are all in `statement`, refer to a copy of their
  /// fragment.
  void
  redirect(Operation *statement, ArrayRef<OpOperand *> uses,
           function_ref<Value(FragmentBuilder &, SpanTypeInterface)> allocate) {
    Value fragment = uses[0]->get();
    FragmentBuilder builder(statement, getTeam(fragment));
    Value substitute = allocate(builder, getSpanType(fragment));
    if (!llvm::all_of(uses, isOverwrite))
      builder.copy(fragment, substitute);
    bool isWritten = false;
    for (OpOperand *use : uses) {
      isWritten |= hasEffect<MemoryEffects::Write>(use->getOwner(), fragment);
      use->set(substitute);
    }
    builder.setInsertionPointAfter(statement);
    if (isWritten)
      builder.copy(substitute, fragment);
  }

  void requireLayout(Operation *statement, ArrayRef<OpOperand *> uses,
                     const Layout &layout) {
    if (!getFragmentLayout(uses[0]->get()).matches(layout))
      redirect(statement, uses,
               [&](FragmentBuilder &builder, SpanTypeInterface type) {
                 return builder.allocate(type.getElementType(), type.getShape(),
                                         layout);
               });
  }

  void spill(Operation *statement, ArrayRef<OpOperand *> uses) {
    redirect(statement, uses,
             [&](FragmentBuilder &builder, SpanTypeInterface type) {
               if (builder.getTeam().getWidth() == 1)
                 return AllocOp::create(builder,
                                        SpanType::get(Storage::Local,
                                                      type.getElementType(),
                                                      type.getShape()),
                                        ValueRange())
                     .getResult();
               return cast<SpanValue>(builder.allocateShared(
                   threads, type.getElementType(), type.getShape()));
             });
  }

  LogicalResult resolve(ApplyOp apply) {
    llvm::MapVector<Value, SmallVector<OpOperand *>> uses;
    for (Operation *access : getFragmentAccesses(apply))
      uses[getSpanOperand(access).get()].push_back(&getSpanOperand(access));
    if (apply.getLayout() && racesWithItsCopies(apply))
      apply.removeLayoutAttr();
    for (auto &[fragment, own] : uses)
      if (failed(resolve(apply, own)))
        return failure();
    return success();
  }

  /// Threads that visit the same element would read what the first one writes.
  static bool racesWithItsCopies(ApplyOp apply) {
    if (!hasCopies(Layout(apply.getLayoutAttr())))
      return false;
    Prover prover;
    OverlapAnalysis overlaps(prover);
    SmallVector<Access> accesses = getNestedAccesses(apply);
    return llvm::any_of(accesses, [&](const Access &write) {
      return write.isWrite && llvm::any_of(accesses, [&](const Access &read) {
               return !read.isWrite && overlaps.mayOverlap(read, write);
             });
    });
  }

  /// The layout in which `uses`, of one fragment, are all local to a thread.
  static std::optional<Layout> findLocalLayout(ApplyOp apply,
                                               ArrayRef<OpOperand *> uses) {
    std::optional<SmallVector<int64_t>> dims =
        getFollowedDims(apply, uses[0]->getOwner());
    if (!dims || !apply.getLayout() || llvm::any_of(uses, [&](OpOperand *use) {
          return getFollowedDims(apply, use->getOwner()) != dims;
        }))
      return std::nullopt;
    return Layout(apply.getLayoutAttr()).project(*dims);
  }

  LogicalResult resolve(ApplyOp apply, ArrayRef<OpOperand *> uses) {
    Value fragment = uses[0]->get();
    Operation *store = nullptr;
    bool isRead = false, isRepeated = false;
    for (OpOperand *use : uses) {
      isRead |= isa<LoadOp>(use->getOwner());
      isRepeated |= isRepeatedStore(apply, use->getOwner());
      store = isa<StoreOp>(use->getOwner()) ? use->getOwner() : store;
    }
    auto refuse = [&](StringRef why) {
      return emitConflict(store, "'" + getSpanName(fragment) + "' " + why,
                          fragment.getDefiningOp(),
                          "the fragment is declared here");
    };

    std::optional<Layout> local = findLocalLayout(apply, uses);
    if (store && holdsPartialSums(fragment)) {
      if (!local || !getFragmentLayout(fragment).matches(*local))
        return refuse("holds partial sums, which cannot move to the threads "
                      "that run this; use a reduction");
      return success();
    }
    // A thread would update only its own copy of the element.
    bool splitsCopies = isRepeated && (!local || hasCopies(*local));
    if (splitsCopies && isRead)
      return refuse("is updated by several threads for each element; use a "
                    "reduction, or add up a sum with 'all_reduce_sum'");
    if (local && !splitsCopies)
      requireLayout(apply, uses, *local);
    else
      spill(apply, uses);
    return success();
  }

  /// Whether every thread that runs `load` holds the element, in a known
  /// register.
  bool isHeldByAll(Operation *access) {
    auto load = dyn_cast<LoadOp>(access);
    if (!load || getSpanType(load.getSpan()).getNumElements() != 1)
      return false;
    TeamAttr team = getTeam(load.getSpan());
    Layout layout = getFragmentLayout(load.getSpan());
    Prover prover;
    return !team.getOthers() && isInTeam(access, team) &&
           getTeamSize(prover, access, team) == layout.getSize(Input::Thread) &&
           layout.getExtent(0) == 1 &&
           llvm::all_of(layout.getDigits(), [](const Layout::Digit &digit) {
             return digit.dim == Layout::kReplicated;
           });
  }

  bool isInTeam(Operation *op, TeamAttr team) {
    int64_t run = team.getWidth() != 0 ? team.getWidth() : kMaxThreadsPerBlock;
    return team.getSize() == 0 ||
           llvm::all_of(
               threads.getControl(op).mask.set_bits(), [&](unsigned thread) {
                 return thread % run >= team.getFirst() &&
                        thread % run < team.getFirst() + team.getSize();
               });
  }

  /// Outside `apply`, elements of a fragment are reached through shared memory.
  LogicalResult spillScalarAccesses() {
    llvm::MapVector<std::pair<Operation *, Value>, SmallVector<OpOperand *>>
        groups;
    for (Operation *access : getFragmentAccesses(launch)) {
      if (access->getParentOfType<ApplyOp>() || isHeldByAll(access))
        continue;
      Value fragment = getSpanOperand(access).get();
      auto isCollectiveUse = [&](Operation *user) {
        return !isa<LoadOp, StoreOp>(user) ||
               user->getParentOfType<ApplyOp>() || isHeldByAll(user);
      };
      // One copy serves all the accesses of a loop or a branch.
      Operation *statement = access;
      for (Operation *parent = access->getParentOp();
           !parent->isAncestor(fragment.getDefiningOp()) &&
           llvm::none_of(fragment.getUsers(),
                         [&](Operation *user) {
                           return parent->isAncestor(user) &&
                                  isCollectiveUse(user);
                         });
           parent = parent->getParentOp())
        statement = parent;
      TeamAttr team = getTeam(fragment);
      if (team.getWidth() != 1 &&
          threads.getTeam(statement, getLevelOf(team)) != team)
        return emitConflict(
            access,
            "an element of a fragment can be used only where all the threads "
            "that hold it are",
            fragment.getDefiningOp(), "the fragment is declared here");
      groups[{statement, fragment}].push_back(&getSpanOperand(access));
    }
    for (auto &[key, uses] : groups)
      spill(key.first, uses);
    return success();
  }

  static Level getLevelOf(TeamAttr team) {
    return team.getWidth() == kWarpgroupThreads ? Level::Warpgroup
           : team.getWidth() == kWarpThreads    ? Level::Warp
                                                : Level::Block;
  }

  void resolve(MmaOp mma) {
    int64_t depth =
        mma.getA().getType().getShape()[MmaOp::getKDim(mma.getAMajor())];
    if (isFragment(mma.getA()))
      requireLayout(mma, &mma.getAMutable(),
                    getOperandLayout(mma, MmaOperand::A, depth));
    if (isFragment(mma.getB()))
      requireLayout(mma, &mma.getBMutable(),
                    getOperandLayout(mma, MmaOperand::B, depth));
  }

  /// Makes the copies one more dimension, and reduces along it.
  void resolve(AllReduceOp op) {
    SpanTypeInterface type = op.getFragment().getType();
    auto last = static_cast<int64_t>(type.getRank());
    Layout layout = getFragmentLayout(op.getFragment()), spread;
    for (Layout::Digit digit : layout.getDigits()) {
      if (digit.dim == Layout::kReplicated)
        std::tie(digit.dim, digit.dimStride) =
            std::pair(last, spread.getExtent(last));
      spread.append(digit);
    }
    SmallVector<int64_t> shape(type.getShape());
    shape.push_back(spread.getExtent(last));
    FragmentBuilder builder(op, op.getTeamAttr());
    Value copies = builder.allocate(type.getElementType(), shape, spread);
    builder
        .assign(copies,
                [&](ValueRange at) {
                  return builder.load(op.getFragment(), at.drop_back());
                })
        .setLayoutAttr(spread.getAttr(op.getContext()));
    builder.reduce(Combiner::Add, copies, last, op.getFragment());
    op.erase();
  }

  /// Each warp reduces what it has, and then all read the results of all.
  void resolve(ReduceOp op) {
    Layout result = getReducedLayout(op.getSource(), op.getAxes());
    requireLayout(op, &op.getDestMutable(), result);

    SpanTypeInterface type = op.getDest().getType();
    auto last = static_cast<int64_t>(type.getRank());
    Layout source = getFragmentLayout(op.getSource()), perWarp;
    for (Layout::Digit digit : result.getDigits()) {
      if (isWarpDigit(digit) &&
          llvm::any_of(source.getDigits(), [&](const Layout::Digit &own) {
            return isWarpDigit(own) && own.inputStride == digit.inputStride &&
                   llvm::is_contained(op.getAxes(), own.dim);
          }))
        std::tie(digit.dim, digit.dimStride) =
            std::pair(last, perWarp.getExtent(last));
      perWarp.append(digit);
    }
    int64_t warps = perWarp.getExtent(last);
    if (warps == 1)
      return;
    SmallVector<int64_t> shape(type.getShape());
    shape.push_back(warps);
    FragmentBuilder builder(op, op.getTeamAttr());
    Value partial = builder.allocate(type.getElementType(), shape, perWarp);
    builder.reduce(op.getKind(), op.getSource(), op.getAxes(), partial)
        .setPartial(true);
    builder.reduce(op.getKind(), gather(builder, partial, result), last,
                   op.getDest(), op.getAccumulate());
    op.erase();
  }

  /// Gives each thread what all warps, along the last dimension of `partial`,
  /// have for its elements of `result`.
  Value gather(FragmentBuilder &builder, Value partial, const Layout &result) {
    SpanTypeInterface type = getSpanType(partial);
    SmallVector<int64_t> shape(type.getShape());
    int64_t last = type.getRank() - 1, warps = shape.back();
    bool lanesDiffer = llvm::any_of(result.getDigits(), [](const auto &digit) {
      return digit.input == Input::Thread && !isWarpDigit(digit) &&
             digit.dim != Layout::kReplicated;
    });
    Layout layout;
    if (!lanesDiffer)
      layout.append(warps, Input::Register, last);
    for (Layout::Digit digit : result.getDigits()) {
      digit.inputStride *=
          digit.input == Input::Register && !lanesDiffer ? warps : 1;
      layout.append(digit);
    }
    if (lanesDiffer)
      layout.append(warps, Input::Register, last);
    Value gathered = builder.allocate(type.getElementType(), shape, layout);
    if (lanesDiffer) {
      // With a row for each warp, neighbouring lanes use neighbouring banks.
      std::rotate(shape.begin(), shape.end() - 1, shape.end());
      auto order = llvm::to_vector(llvm::seq<int64_t>(1, last + 1));
      order.push_back(0);
      Value rows = buildPermuted(
          builder,
          builder.allocateShared(threads, type.getElementType(), shape), order);
      builder.copy(std::exchange(partial, rows), rows);
    }
    builder.copy(partial, gathered);
    return gathered;
  }

  /// Each warp scans one stretch of the axis, and then adds those before it.
  void resolve(ScanOp op) {
    auto axis = static_cast<int64_t>(op.getAxis());
    SmallVector<Layout::Digit> digits(
        getFragmentLayout(op.getSource()).getDigits());
    auto getRank = [&](const Layout::Digit &digit) {
      return std::pair(isWarpDigit(digit), digit.dimStride);
    };
    std::multimap<std::pair<bool, int64_t>, Layout::Digit *> alongAxis;
    for (Layout::Digit &digit : digits)
      if (digit.dim == axis)
        alongAxis.emplace(getRank(digit), &digit);
    int64_t extent = 1, warps = 1;
    for (Layout::Digit *digit : llvm::make_second_range(alongAxis)) {
      digit->dimStride = std::exchange(extent, extent * digit->size);
      warps *= isWarpDigit(*digit) ? digit->size : 1;
    }
    Layout layout;
    for (const Layout::Digit &digit : digits)
      layout.append(digit);
    if (op.getSource() == op.getDest()) {
      requireLayout(op, {&op.getSourceMutable(), &op.getDestMutable()}, layout);
    } else {
      requireLayout(op, &op.getSourceMutable(), layout);
      requireLayout(op, &op.getDestMutable(), layout);
    }
    if (warps != 1)
      addEarlierWarps(op, layout, warps, extent / warps);
  }

  void addEarlierWarps(ScanOp op, const Layout &layout, int64_t warps,
                       int64_t stretch) {
    op.setPartial(true);
    Value sums = op.getDest();
    Type type = op.getDest().getType().getElementType();
    SmallVector<int64_t> shape(op.getDest().getType().getShape());
    shape[op.getAxis()] = warps;
    FragmentBuilder builder(op, op.getTeamAttr());
    Value totals = builder.allocateShared(threads, type, shape);
    builder.setInsertionPointAfter(op);
    auto getWarp = [&](ValueRange at) -> Value {
      return arith::DivSIOp::create(builder, at[op.getAxis()],
                                    builder.index(stretch));
    };
    auto withWarp = [&](ValueRange at, Value warp) {
      SmallVector<Value> indices(at);
      indices[op.getAxis()] = warp;
      return indices;
    };
    ApplyOp publish = builder.apply(sums, [&](ValueRange at) {
      Value inStretch = arith::RemSIOp::create(builder, at[op.getAxis()],
                                               builder.index(stretch));
      auto atEnd = scf::IfOp::create(
          builder,
          arith::CmpIOp::create(builder, arith::CmpIPredicate::eq, inStretch,
                                builder.index(stretch - 1)));
      builder.setInsertionPoint(atEnd.thenYield());
      builder.store(builder.load(sums, at), totals, withWarp(at, getWarp(at)));
    });
    ApplyOp add = builder.assign(sums, [&](ValueRange at) {
      Value zero = builder.index(0), one = builder.index(1), warp = getWarp(at);
      auto loop =
          scf::ForOp::create(builder, zero, warp, one,
                             builder.constant(getIdentity(op.getKind(), type)));
      builder.setInsertionPointToStart(loop.getBody());
      Value total = builder.load(totals, withWarp(at, loop.getInductionVar()));
      scf::YieldOp::create(builder,
                           buildCombine(builder, op.getKind(), type,
                                        loop.getRegionIterArg(0), total));
      builder.setInsertionPointAfter(loop);
      return buildCombine(builder, op.getKind(), type, loop.getResult(0),
                          builder.load(sums, at));
    });
    for (ApplyOp apply : {publish, add})
      apply.setLayoutAttr(layout.getAttr(op.getContext()));
  }

  void resolve(FragmentCopyOp op) {
    if (!isFragment(op.getSource()) || !isFragment(op.getDest()) ||
        getFragmentLayout(op.getSource())
            .matches(getFragmentLayout(op.getDest())))
      return;
    FragmentBuilder builder(op, op.getTeamAttr());
    SpanTypeInterface type = op.getDest().getType();
    Value buffer =
        builder.allocateShared(threads, type.getElementType(), type.getShape());
    builder.copy(op.getSource(), buffer);
    op.getSourceMutable().assign(buffer);
  }

  LaunchOp launch;
  ThreadAnalysis threads;
};
} // namespace

static LogicalResult checkSizes(LaunchOp launch) {
  for (AllocOp alloc : collect<AllocOp>(launch)) {
    if (!isFragment(alloc))
      continue;
    int64_t threads = FragmentBuilder(alloc, alloc.getTeamAttr()).getThreads();
    if (alloc.getType().getNumElements() > threads * kMaxElementsPerThread)
      return emitError(alloc.getLoc())
             << describe(alloc.getType()) << " is too large for " << threads
             << " threads: each holds at most " << kMaxElementsPerThread
             << " elements";
  }
  return success();
}

LogicalResult tileflow::assignFragmentLayouts(LaunchOp launch) {
  if (failed(checkSizes(launch)))
    return failure();
  inferFragmentLayouts(launch);
  return LayoutResolver(launch).run();
}

namespace {
struct AssignFragmentLayoutsPass
    : tileflow::impl::AssignFragmentLayoutsBase<AssignFragmentLayoutsPass> {
  void runOnOperation() override {
    for (LaunchOp launch : collect<LaunchOp>(getOperation()))
      if (failed(assignFragmentLayouts(launch)))
        return signalPassFailure();
  }
};
} // namespace
