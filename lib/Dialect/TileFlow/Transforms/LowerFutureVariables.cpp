//===- LowerFutureVariables.cpp - Rings of buffers and their waits --------===//

#include "BufferPool.h"
#include "Flights.h"
#include "mlir/IR/Dominance.h"
#include "llvm/ADT/EquivalenceClasses.h"

namespace croq::tileflow {
#define GEN_PASS_DEF_LOWERFUTUREVARIABLES
#include "croq/Dialect/TileFlow/Transforms/Passes.h.inc"
} // namespace croq::tileflow

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

static TransferOpInterface getTransfer(FutureAssignOp assign) {
  return cast<TransferOpInterface>(assign->getPrevNode());
}

static void makeSynchronous(FutureAssignOp assign) {
  assign.getFutureMutable().clear();
  setFuture(getTransfer(assign), Type());
}

/// The threads themselves carry out all other transfers, at once.
static bool runsAlongside(TransferOpInterface transfer) {
  return transfer.getEngine() != Engine::Dma ||
         (!isa<AtomicCopyOp>(transfer) &&
          transfer.getSource().getType().isInGlobalMemory() &&
          hasStorage(transfer.getDest(), Storage::Shared));
}

static Operation *getAsyncRegion(Operation *op) {
  for (; op; op = op->getParentOp())
    if (auto region = dyn_cast<InThreadsOp>(op); region && region.getAsync())
      return op;
  return nullptr;
}

namespace {
/// Scalars, one for each variable of a group, that rotate with them.
using Column = DenseMap<Value, Value>;

/// Variables that change places with each other.
class Group {
public:
  explicit Group(SmallVector<Value> members) : variables(std::move(members)) {}

  /// Checks the group, and gives its transfers their buffers.
  LogicalResult prepare(VariableSet &set) {
    collectUsers();
    if (failed(checkUses()))
      return failure();
    findHome();
    if (failed(checkThreads()) || (!reads.empty() && failed(placeData(set))))
      return failure();
    for (FutureAssignOp assign : assigns)
      if (assign.getFuture() && !canStayInFlight(assign))
        makeSynchronous(assign);
    for (Value variable : variables)
      set.homes[variable] = home;
    return success();
  }

  void buildWait(WaitPoint point, ArrayRef<Flight> flights) {
    auto [before, variable] = point;
    ImplicitLocOpBuilder builder(before ? before->getLoc() : variable.getLoc(),
                                 variable.getContext());
    if (before || home->mightHaveTerminator())
      builder.setInsertionPoint(before ? before : home->getTerminator());
    else
      builder.setInsertionPointToEnd(home);
    for (Engine engine : {Engine::Dma, Engine::TmaStore, Engine::TmaLoad}) {
      int64_t pending = INT64_MAX;
      SetVector<Value> sources, dests;
      for (const Flight &flight : flights) {
        auto transfer = cast<TransferOpInterface>(flight.transfer);
        if (transfer.getEngine() != engine)
          continue;
        pending = std::min(pending, flight.age);
        sources.insert(getRootSpan(transfer.getSource()));
        dests.insert(getRootSpan(transfer.getDest()));
      }
      if (dests.empty())
        continue;
      if (engine == Engine::TmaLoad)
        buildEventWait(builder, variable);
      else
        WaitGroupOp::create(builder, engine, pending, sources.getArrayRef(),
                            dests.getArrayRef(), TeamAttr());
    }
  }

  /// Replaces the ops, once all waits are built.
  void finish() {
    for (FutureAssignOp assign : assigns)
      lower(assign);
    for (FutureRotateOp rotate : rotations)
      for (Column *column : {&slots, &positions, &awaited})
        if (!column->empty())
          lower(rotate, *column);
    for (Operation *user : users)
      if (!isa<FutureAssignOp>(user) || !grouped.contains(user))
        user->erase();
    for (Operation *assign : grouped) {
      Operation *transfer = assign->getPrevNode();
      assign->erase();
      makeGrouped(transfer);
    }
    for (Value variable : variables)
      variable.getDefiningOp()->erase();
  }

  SmallVector<Value> variables;
  /// Null on the host.
  LaunchOp launch;

private:
  void collectUsers() {
    for (Value variable : variables)
      users.insert_range(llvm::reverse(llvm::to_vector(variable.getUsers())));
    for (Operation *user : users) {
      if (auto assign = dyn_cast<FutureAssignOp>(user))
        assigns.push_back(assign);
      else if (auto rotate = dyn_cast<FutureRotateOp>(user))
        rotations.push_back(rotate);
      else if (auto read = dyn_cast<FutureDataOp>(user))
        reads.push_back(read);
    }
  }

  StringRef getName() {
    return variables.front().getDefiningOp<FutureVariableOp>().getName();
  }

  LogicalResult checkUses() {
    Location loc = variables.front().getLoc();
    if (assigns.empty())
      return emitError(loc) << "'" << getName() << "' never gets a transfer";
    if (std::ssize(variables) > EventType::kMaxSlots)
      return emitError(loc) << "at most " << EventType::kMaxSlots
                            << " futures can change places with each other";
    bool isWaitedFor = llvm::any_of(users, llvm::IsaPred<FutureWaitOp>);
    for (FutureAssignOp assign : assigns) {
      if (assign.getFuture() && !isWaitedFor)
        return emitError(getTransfer(assign).getLoc(),
                         "nothing waits for this asynchronous operation");
      if (assign.getFuture() && !assign.getFuture().hasOneUse())
        return emitError(assign.getLoc(), "this future is consumed twice");
    }
    return success();
  }

  /// The group lives as close to its users as it can, but it must last through
  /// the iterations of a loop that it is declared outside of.
  void findHome() {
    Block *declared = variables.front().getParentBlock();
    home = findCommonBlock(users.getArrayRef());
    for (Block *block = home; block != declared;) {
      Operation *parent = block->getParentOp();
      if (isa<LaunchOp>(parent))
        break;
      block = parent->getBlock();
      if (isLoop(parent))
        home = block;
    }
    anchor = findFirstIn(home, users.getArrayRef());
    // A transfer, and its buffer, come before its assignment.
    if (auto assign = dyn_cast<FutureAssignOp>(anchor)) {
      auto alloc = getImplicit(assign);
      anchor = alloc ? alloc : getTransfer(assign);
    }
    launch = anchor->getParentOfType<LaunchOp>();
    // The anchor must outlast the ops that are replaced.
    OpBuilder builder(anchor);
    anchor = arith::ConstantIndexOp::create(builder, anchor->getLoc(), 0);
  }

  /// The buffer that the compiler made for this one transfer, if any.
  static AllocOp getImplicit(FutureAssignOp assign) {
    auto alloc = assign.getData().getDefiningOp<AllocOp>();
    return alloc && alloc.getImplicit() &&
                   alloc->getBlock() == assign->getBlock() &&
                   findFirstIn(alloc->getBlock(),
                               llvm::to_vector(alloc->getUsers())) ==
                       getTransfer(assign)
               ? alloc
               : nullptr;
  }

  LogicalResult checkThreads() {
    if (!launch) {
      for (Operation *user : users)
        if (isa<FutureAssignOp, FutureRotateOp>(user) && isInKernel(user))
          return emitError(user->getLoc())
                 << "'" << getName() << "' is used outside this kernel too, so "
                 << "the kernel cannot change it";
      return success();
    }
    ThreadAnalysis threads(launch);
    isDivergent = threads.getControl(anchor).divergence != Level::Block;
    for (Operation *user : users)
      if (findNarrowing(threads, user, home))
        narrowed.insert(user);
    for (FutureRotateOp rotate : rotations)
      if (narrowed.contains(rotate))
        return emitError(rotate.getLoc(),
                         "all threads that use these futures must reach this "
                         "statement together");
    for (FutureAssignOp assign : assigns)
      if (failed(checkThreads(threads, assign)))
        return failure();
    return success();
  }

  LogicalResult checkThreads(ThreadAnalysis &threads, FutureAssignOp assign) {
    if (Operation *own = getAsyncRegion(assign))
      for (Operation *user : users)
        if (Operation *other = getAsyncRegion(user); other && other != own)
          return emitConflict(user,
                              "a future cannot pass between 'inthreads.async' "
                              "regions; trigger an event instead",
                              assign, "the transfer starts here");
    if (!reads.empty() && getImplicit(assign) &&
        !hasStorage(assign.getData(), Storage::Local) &&
        threads.getVariance(getTransfer(assign).getSource()) != Level::Block &&
        assign->getParentOfType<ParallelOp>() !=
            anchor->getParentOfType<ParallelOp>())
      return emitError(assign.getLoc())
             << "each instance of this level needs a buffer of its own, so '"
             << getName() << "' cannot be used outside the level";
    return success();
  }

  /// A wait names the arrays of its transfers, so it must see them.
  bool makeVisible(Value span) {
    Operation *root = getRootSpan(span).getDefiningOp();
    Operation *statement = root ? home->findAncestorOpInBlock(*root) : nullptr;
    if (!statement || statement->isBeforeInBlock(anchor))
      return true;
    auto alloc = dyn_cast<AllocOp>(root);
    if (!alloc || alloc->getNumOperands() != 0 ||
        (alloc.getImplicit() && alloc->getParentOfType<ParallelOp>() !=
                                    anchor->getParentOfType<ParallelOp>()))
      return false;
    alloc->moveBefore(anchor);
    return true;
  }

  bool canStayInFlight(FutureAssignOp assign) {
    TransferOpInterface transfer = getTransfer(assign);
    // Teams that part ways cannot share the generations of an event.
    return launch && runsAlongside(transfer) && !narrowed.contains(assign) &&
           !(isDivergent && isa<TmaLoadOp>(transfer)) &&
           makeVisible(transfer.getSource()) && makeVisible(transfer.getDest());
  }

  /// The scalar of `variable` in `column`. They start as `step` times their
  /// variable's number.
  Value getCell(Column &column, Value variable, int64_t step) {
    if (!column.empty())
      return column.at(variable);
    ImplicitLocOpBuilder builder(variables.front().getLoc(), anchor);
    for (auto [number, member] : llvm::enumerate(variables)) {
      Value cell = column[member] = memref::AllocaOp::create(
          builder, MemRefType::get({}, builder.getIndexType()));
      store(builder, cell, static_cast<int64_t>(number) * step);
    }
    return column.at(variable);
  }

  static void store(ImplicitLocOpBuilder &builder, Value cell, int64_t value) {
    memref::StoreOp::create(
        builder, arith::ConstantIndexOp::create(builder, value), cell);
  }

  /// A kernel gets the value that a cell of the host has at its launch.
  Value load(ImplicitLocOpBuilder &builder, Value cell) {
    OpBuilder::InsertionGuard guard(builder);
    if (auto user =
            builder.getBlock()->getParent()->getParentOfType<LaunchOp>();
        user && !launch)
      builder.setInsertionPoint(user);
    return memref::LoadOp::create(builder, cell);
  }

  /// Which buffer and which event `variable` owns at the moment.
  Value buildSlot(ImplicitLocOpBuilder &builder, Value variable) {
    if (rotations.empty())
      return anchor->getResult(0);
    return buildClamped(builder, load(builder, getCell(slots, variable, 1)),
                        std::ssize(variables));
  }

  LogicalResult refuseData() {
    return emitError(reads.front().getLoc())
           << "cannot tell which span this is: the transfers that '"
           << getName()
           << "' may hold must all go to new buffers, or all to whole buffers, "
              "of one type and shape";
  }

  /// Whether it goes to the buffer that its variable has already.
  static bool refills(FutureAssignOp assign) {
    auto read = assign.getData().getDefiningOp<FutureDataOp>();
    return read && read.getVariable() == assign.getVariable() &&
           read->getBlock() == assign->getBlock() &&
           llvm::none_of(
               llvm::make_range(read->getIterator(), assign->getIterator()),
               [](Operation &op) {
                 return op.getNumRegions() != 0 ||
                        isa<FutureAssignOp, FutureRotateOp>(op);
               });
  }

  LogicalResult placeData(VariableSet &set) {
    llvm::copy_if(assigns, std::back_inserter(placements),
                  std::not_fn(refills));
    if (placements.empty())
      return refuseData();
    SmallVector<Value> spans =
        llvm::map_to_vector(placements, [](FutureAssignOp assign) -> Value {
          return assign.getData();
        });
    if (llvm::any_of(reads, [&](FutureDataOp read) {
          return read.getType() != spans.front().getType();
        }))
      return refuseData();
    if (llvm::all_of(placements, getImplicit))
      return buildRing(spans, set);
    if (!llvm::all_equal(spans) || !llvm::all_of(reads, [&](FutureDataOp read) {
          return DominanceInfo().dominates(spans.front(), read);
        }))
      return buildPool(spans, set);
    for (FutureDataOp read : reads)
      read.replaceAllUsesWith(spans.front());
    return success();
  }

  LogicalResult buildRing(ArrayRef<Value> spans, VariableSet &set) {
    AllocOp ring = buildArrayLike(spans, std::ssize(variables), anchor,
                                  getName(), /*implicit=*/true);
    if (!ring)
      return refuseData();
    auto replace = [&](Operation *op, Value variable) {
      ImplicitLocOpBuilder builder(op->getLoc(), op);
      Value own = SliceOp::create(builder, ring, buildSlot(builder, variable));
      op->getResult(0).replaceAllUsesWith(own);
      set.owners[own] = variable;
    };
    for (FutureDataOp read : reads)
      replace(read, read.getVariable());
    for (auto [assign, span] : llvm::zip(placements, spans)) {
      replace(span.getDefiningOp(), assign.getVariable());
      span.getDefiningOp()->erase();
    }
    return success();
  }

  /// Each variable remembers the position of its destination in one array.
  LogicalResult buildPool(ArrayRef<Value> spans, VariableSet &set) {
    for (FutureAssignOp assign : placements)
      if (narrowed.contains(assign))
        return emitConflict(reads.front(),
                            "cannot tell which span this is, since not all "
                            "threads may have seen the assignment",
                            assign, "the assignment is here");
    std::optional<BufferPool> pool = mergeBuffers(spans, anchor);
    if (!pool)
      return refuseData();
    bool isOwned = givesEachItsOwn(pool->positions);
    auto buildMember = [&](ImplicitLocOpBuilder &builder, Value position,
                           Value variable) {
      Value member = SliceOp::create(builder, pool->array, position);
      if (isOwned)
        set.owners[member] = variable;
      return member;
    };
    for (auto [assign, position] : llvm::zip(placements, pool->positions)) {
      ImplicitLocOpBuilder builder(assign.getLoc(), getTransfer(assign));
      memref::StoreOp::create(builder, position,
                              getCell(positions, assign.getVariable(), 0));
      if (!isOwned)
        continue;
      Value member = buildMember(builder, position, assign.getVariable());
      getTransfer(assign)->setOperand(1, member);
      assign.getDataMutable().assign(member);
    }
    for (FutureDataOp read : reads) {
      ImplicitLocOpBuilder builder(read.getLoc(), read);
      Value position = buildClamped(
          builder, load(builder, getCell(positions, read.getVariable(), 0)),
          pool->array.getType().getShape().front());
      read.replaceAllUsesWith(
          buildMember(builder, position, read.getVariable()));
    }
    return success();
  }

  /// Whether each variable gets one buffer at the start, and no two the same.
  bool givesEachItsOwn(ArrayRef<Value> placed) {
    DenseSet<int64_t> taken;
    DenseSet<Value> owners;
    for (auto [assign, position] : llvm::zip(placements, placed)) {
      std::optional<int64_t> constant = getConstantIntValue(position);
      if (!constant || !taken.insert(*constant).second ||
          !owners.insert(assign.getVariable()).second ||
          assign->getBlock() != home ||
          llvm::any_of(rotations, [&](Operation *rotate) {
            return findFirstIn(home, rotate)->isBeforeInBlock(assign);
          }))
        return false;
    }
    return owners.size() == variables.size();
  }

  Value getEvents() {
    if (events)
      return events;
    auto builder = ImplicitLocOpBuilder::atBlockBegin(
        variables.front().getLoc(), launch.getBody());
    return events = EventAllocOp::create(
               builder,
               EventType::get(builder.getContext(), std::ssize(variables)),
               builder.getStringAttr(getName()), nullptr, nullptr, nullptr);
  }

  /// Unlike a wait for a group, it would never end if nothing were in flight.
  void buildEventWait(ImplicitLocOpBuilder &builder, Value variable) {
    Value flag = getCell(awaited, variable, 0);
    Value isInFlight =
        arith::CmpIOp::create(builder, arith::CmpIPredicate::ne,
                              load(builder, flag), anchor->getResult(0));
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPoint(
        scf::IfOp::create(builder, isInFlight).thenYield());
    EventWaitOp::create(builder, getEvents(), buildSlot(builder, variable),
                        false);
    store(builder, flag, 0);
  }

  void lower(FutureAssignOp assign) {
    if (!assign.getFuture())
      return;
    ImplicitLocOpBuilder builder(assign.getLoc(), assign);
    builder.setInsertionPointAfter(assign);
    Engine engine = getTransfer(assign).getEngine();
    if (engine != Engine::TmaLoad) {
      CommitOp::create(builder, engine);
      grouped.insert(assign);
      return;
    }
    Value variable = assign.getVariable();
    EventTriggerOp::create(builder, getEvents(), buildSlot(builder, variable),
                           false, assign.getFuture(), TeamAttr());
    store(builder, getCell(awaited, variable, 0), 1);
  }

  void lower(FutureRotateOp rotate, Column &column) {
    ImplicitLocOpBuilder builder(rotate.getLoc(), rotate);
    SmallVector<Value> held;
    for (Value variable : rotate.getVariables())
      held.push_back(load(builder, column.at(variable)));
    for (auto [position, variable] : llvm::enumerate(rotate.getVariables()))
      memref::StoreOp::create(builder, held[(position + 1) % held.size()],
                              column.at(variable));
  }

  SetVector<Operation *> users, grouped;
  SmallVector<FutureAssignOp> assigns;
  /// Those that give their variable another buffer.
  SmallVector<FutureAssignOp> placements;
  SmallVector<FutureRotateOp> rotations;
  SmallVector<FutureDataOp> reads;
  /// The users that not all threads of the home reach together.
  DenseSet<Operation *> narrowed;
  Block *home = nullptr;
  /// The constant 0, before all users.
  Operation *anchor = nullptr;
  bool isDivergent = false;
  Column slots, positions, awaited;
  Value events;
};
} // namespace

static SmallVector<Group, 0> findGroups(ArrayRef<FutureVariableOp> variables) {
  llvm::EquivalenceClasses<Operation *> classes;
  for (FutureVariableOp variable : variables) {
    classes.insert(variable);
    for (Operation *user : variable->getUsers())
      if (isa<FutureRotateOp>(user))
        classes.unionSets(variable, user->getOperand(0).getDefiningOp());
  }
  llvm::MapVector<Operation *, SmallVector<Value>> members;
  for (FutureVariableOp variable : variables)
    members[classes.getLeaderValue(variable)].push_back(variable);
  return llvm::map_to_vector<0>(
      members, [](auto &entry) { return Group(entry.second); });
}

namespace {
struct LowerFutureVariablesPass
    : tileflow::impl::LowerFutureVariablesBase<LowerFutureVariablesPass> {
  void runOnOperation() override {
    SmallVector<Group, 0> groups =
        findGroups(collect<FutureVariableOp>(getOperation()));
    if (groups.empty())
      return markAllAnalysesPreserved();
    VariableSet set;
    DenseMap<Value, Group *> groupOf;
    SetVector<LaunchOp> launches;
    bool isValid = true;
    for (Group &group : groups) {
      isValid &= succeeded(group.prepare(set));
      for (Value variable : group.variables)
        groupOf[variable] = &group;
      if (group.launch)
        launches.insert(group.launch);
    }
    if (!isValid)
      return signalPassFailure();
    for (LaunchOp launch : launches)
      for (auto &[point, flights] : findWaits(launch, set))
        groupOf.at(point.second)->buildWait(point, flights);
    for (Group &group : groups)
      group.finish();
  }
};
} // namespace
