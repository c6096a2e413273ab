//===- FutureGroup.cpp - Where rotating futures keep their data -----------===//

#include "FutureGroup.h"

#include "BufferPool.h"
#include "mlir/IR/Dominance.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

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

LogicalResult FutureGroup::prepare(VariableSet &set) {
  collectUsers();
  if (failed(checkUses()))
    return failure();
  findHome();
  if (failed(checkThreads()) || (!reads.empty() && failed(placeData(set))))
    return failure();
  for (FutureAssignOp assign : assigns)
    if (assign.getFuture() && !canStayInFlight(assign)) {
      assign.getFutureMutable().clear();
      setFuture(getTransfer(assign), Type());
    }
  for (Value variable : variables)
    set.homes[variable] = home;
  return success();
}

void FutureGroup::collectUsers() {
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

StringRef FutureGroup::getName() {
  return variables.front().getDefiningOp<FutureVariableOp>().getName();
}

LogicalResult FutureGroup::checkUses() {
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
void FutureGroup::findHome() {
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
AllocOp FutureGroup::getImplicit(FutureAssignOp assign) {
  auto alloc = assign.getData().getDefiningOp<AllocOp>();
  return alloc && alloc.getImplicit() &&
                 alloc->getBlock() == assign->getBlock() &&
                 findFirstIn(alloc->getBlock(),
                             llvm::to_vector(alloc->getUsers())) ==
                     getTransfer(assign)
             ? alloc
             : nullptr;
}

LogicalResult FutureGroup::checkThreads() {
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

LogicalResult FutureGroup::checkThreads(ThreadAnalysis &threads,
                                        FutureAssignOp assign) {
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
bool FutureGroup::makeVisible(Value span) {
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

bool FutureGroup::canStayInFlight(FutureAssignOp assign) {
  TransferOpInterface transfer = getTransfer(assign);
  // Teams that part ways cannot share the generations of an event.
  return launch && runsAlongside(transfer) && !narrowed.contains(assign) &&
         !(isDivergent && isa<TmaLoadOp>(transfer)) &&
         makeVisible(transfer.getSource()) && makeVisible(transfer.getDest());
}

/// The scalar of `variable` in `column`. They start as `step` times their
/// variable's number.
Value FutureGroup::getCell(Column &column, Value variable, int64_t step) {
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

void FutureGroup::store(ImplicitLocOpBuilder &builder, Value cell,
                        int64_t value) {
  memref::StoreOp::create(builder,
                          arith::ConstantIndexOp::create(builder, value), cell);
}

/// A kernel gets the value that a cell of the host has at its launch.
Value FutureGroup::load(ImplicitLocOpBuilder &builder, Value cell) {
  OpBuilder::InsertionGuard guard(builder);
  if (auto user = builder.getBlock()->getParent()->getParentOfType<LaunchOp>();
      user && !launch)
    builder.setInsertionPoint(user);
  return memref::LoadOp::create(builder, cell);
}

/// Which buffer and which event `variable` owns at the moment.
Value FutureGroup::buildSlot(ImplicitLocOpBuilder &builder, Value variable) {
  if (rotations.empty())
    return anchor->getResult(0);
  return buildClamped(builder, load(builder, getCell(slots, variable, 1)),
                      std::ssize(variables));
}

LogicalResult FutureGroup::refuseData() {
  return emitError(reads.front().getLoc())
         << "cannot tell which span this is: the transfers that '" << getName()
         << "' may hold must all go to new buffers, or all to whole buffers, "
            "of one type and shape";
}

/// Whether it goes to the buffer that its variable has already.
bool FutureGroup::refills(FutureAssignOp assign) {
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

LogicalResult FutureGroup::placeData(VariableSet &set) {
  llvm::copy_if(assigns, std::back_inserter(placements), std::not_fn(refills));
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

LogicalResult FutureGroup::buildRing(ArrayRef<Value> spans, VariableSet &set) {
  AllocOp ring = buildArrayLike(spans, std::ssize(variables), anchor, getName(),
                                /*implicit=*/true);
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
LogicalResult FutureGroup::buildPool(ArrayRef<Value> spans, VariableSet &set) {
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
    read.replaceAllUsesWith(buildMember(builder, position, read.getVariable()));
  }
  return success();
}

/// Whether each variable gets one buffer at the start, and no two the same.
bool FutureGroup::givesEachItsOwn(ArrayRef<Value> placed) {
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
