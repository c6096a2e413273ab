//===- LoopTransfers.cpp - The imports and exports of a loop --------------===//

#include "LoopTransfers.h"

#include "croq/Analysis/Remarks.h"
#include "croq/Analysis/Tma.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

static StringRef findReasonAgainstTma(Prover &prover, TransferOpInterface op,
                                      Value global, Value shared) {
  SpanTypeInterface type = getSpanType(shared);
  if (!getArch(op).hasTma)
    return "it needs sm_90a";
  if (!isa<CopyOp>(op))
    return "this is no plain copy";
  if (!shared.getDefiningOp<AllocOp>() ||
      type.getShape() != getSpanType(global).getShape())
    return "the shared side is not a whole buffer of the tile's shape";
  if (op->getParentOfType<ParallelOp>())
    return "the copy is inside an inner level";
  if (!alwaysSuitsTma(prover, op, global))
    return "the tile is not sure to be a plain box of aligned rows";
  if (llvm::any_of(type.getShape().drop_back(),
                   [](int64_t extent) { return extent > kMaxTmaBoxExtent; }))
    return "a box has at most 256 rows";
  return "";
}

bool tileflow::suitsTma(Prover &prover, TransferOpInterface op, Value global,
                        Value shared) {
  if (isa<TmaLoadOp, TmaStoreOp>(op))
    return true;
  StringRef reason = findReasonAgainstTma(prover, op, global, shared);
  if (reason.empty())
    explainChoice(op, "The copy uses TMA, since no call of this variant can "
                      "break its rules.");
  else
    explainChoice(op, "No TMA: " + reason + ".");
  return reason.empty();
}

namespace {
class TransferAnalysis {
public:
  explicit TransferAnalysis(ForeachOp loop)
      : loop(loop), body(loop.getBody()), accesses(getNestedAccesses(loop)) {
    // A wait names no more than the transfers that it completes.
    llvm::erase_if(accesses, [](const Access &access) {
      return isa<WaitGroupOp>(access.op);
    });
    loop.walk([&](Operation *op) {
      if (isa<EventWaitOp, EventTriggerOp>(op) &&
          !loop->isAncestor(op->getOperand(0).getDefiningOp()))
        usesEvents = true;
    });
  }

  FailureOr<LoopTransfers> run() {
    SmallVector<TransferOpInterface> exports;
    for (auto op : body->getOps<TransferOpInterface>()) {
      if (op.isAsync())
        continue;
      if (op.getSource().getType().isInGlobalMemory() &&
          hasStorage(op.getDest(), Storage::Shared) && !isa<AtomicCopyOp>(op))
        result.imports.push_back(
            {op, getRootSpan(op.getDest()).getDefiningOp<AllocOp>(),
             suitsTma(prover, op, op.getSource(), op.getDest())});
      else if (hasStorage(op.getSource(), Storage::Shared) &&
               op.getDest().getType().isInGlobalMemory())
        exports.push_back(op);
    }
    for (TransferOpInterface op : exports)
      if (failed(addExport(op)))
        return failure();
    for (LoopTransfer &import : result.imports)
      if (failed(checkRead({import.op, import.op.getSource()})) ||
          failed(checkBuffer(import)) ||
          failed(addToSlice(import.op, import.op)))
        return failure();
    for (Operation &op : *body)
      if (slice.contains(&op))
        result.importSlice.push_back(&op);
    return result;
  }

private:
  Operation *getStatement(Operation *op) {
    return body->findAncestorOpInBlock(*op);
  }

  Operation *getKernel() {
    Operation *kernel = loop;
    while (isInKernel(kernel))
      kernel = kernel->getParentOp();
    return kernel;
  }

  bool isImport(Operation *op) {
    return llvm::any_of(result.imports,
                        [&](LoopTransfer import) { return import.op == op; });
  }

  /// Whether `value` comes from inside an inner level, and is no index of a
  /// loop around this one.
  bool variesWithinBlock(Value value) {
    Operation *owner = value.getParentBlock()->getParentOp();
    if (isa<BlockArgument>(value) && isa<ForeachOp>(owner) &&
        owner->isAncestor(loop))
      return false;
    Operation *level =
        isa<ParallelOp>(owner) ? owner : owner->getParentOfType<ParallelOp>();
    return level && isInKernel(level);
  }

  /// Like `OverlapAnalysis::mayOverlap`, but the threads may differ too.
  bool mayOverlap(const Access &first, const Access &second,
                  bool isFromEarlierIteration) {
    Renamer rename(prover, [&](const Atom &leaf) {
      return !leaf.value || variesWithinBlock(leaf.value) ||
             (isFromEarlierIteration && isDefinedIn(leaf, loop));
    });
    std::optional<Facts> facts = overlaps.getOverlap(first, rename, second);
    return facts &&
           overlaps.mayPrecede(*facts, isFromEarlierIteration ? loop : nullptr,
                               rename);
  }

  /// Whether `first` can touch an element before `second` does.
  bool mayPrecede(const Access &first, const Access &second) {
    return mayOverlap(first, second, /*isFromEarlierIteration=*/true) ||
           (getStatement(first.op)->isBeforeInBlock(getStatement(second.op)) &&
            mayOverlap(first, second, /*isFromEarlierIteration=*/false));
  }

  /// `read` is to happen some iterations early.
  LogicalResult checkRead(const Access &read) {
    for (const Access &write : accesses)
      if (write.isWrite && mayPrecede(write, read))
        return emitConflict(
            read.op,
            "cannot pipeline the loop: this reads elements of '" +
                getSpanName(read.span) +
                "' that the loop may have written before",
            write.op, "they are written here");
    return usesEvents ? checkAgainstOtherThreads(read) : success();
  }

  /// An event may be what tells the loop that its data is there.
  LogicalResult checkAgainstOtherThreads(const Access &read) {
    for (const Access &write : getNestedAccesses(getKernel()))
      if (write.isWrite && !loop->isAncestor(write.op) &&
          write.op->getParentOfType<InThreadsOp>() &&
          mayOverlap(write, read, /*isFromEarlierIteration=*/false))
        return emitConflict(read.op,
                            "cannot pipeline the loop: this reads elements of "
                            "'" +
                                getSpanName(read.span) +
                                "' that other threads write while it runs",
                            write.op, "they are written here");
    return success();
  }

  /// Each iteration must get all it uses of the buffer from its own imports.
  LogicalResult checkBuffer(LoopTransfer &import) {
    bool isPrivate =
        import.buffer->getBlock() == body || holdsOnlyImports(import.buffer);
    if (!isPrivate && import.op.getDest() != import.buffer.getResult())
      return emitConflict(
          import.op,
          "cannot pipeline the loop: this import fills part of a buffer that "
          "outlives the iteration",
          import.buffer, "declare the buffer inside the loop");
    for (OpOperand *use : getFinalUses(import.buffer)) {
      Operation *user = use->getOwner(), *statement = getStatement(user);
      if (user == import.op ||
          (isImport(user) && !mayPrecedeImport(user, import)))
        continue;
      if (statement ? isImport(user) || statement->isBeforeInBlock(import.op)
                    : usesEvents)
        return emitConflict(
            import.op,
            "cannot pipeline the loop: this import cannot "
            "start early, because '" +
                getSpanName(import.buffer) + "' is also used " +
                (statement ? "elsewhere in the iteration" : "outside the loop"),
            user, "it is used here");
      import.isUsedLater |=
          !statement && hasEffect<MemoryEffects::Read>(user, use->get());
    }
    return success();
  }

  /// Whether only this loop uses `buffer`, and only imports write it, to the
  /// same parts each time.
  bool holdsOnlyImports(AllocOp buffer) {
    return llvm::all_of(getFinalUses(buffer), [&](OpOperand *use) {
      Operation *user = use->getOwner();
      if (!isImport(user))
        return loop->isAncestor(user) &&
               !hasEffect<MemoryEffects::Write>(user, use->get());
      ViewChain dest(prover, use->get());
      Polys place = dest.locate(dest.getShape()).coordinates;
      return llvm::none_of(place, [&](const Poly &coordinate) {
        return prover.hasLeaf(coordinate, [&](AtomId id) {
          return isDefinedIn(prover[id], loop);
        });
      });
    });
  }

  bool mayPrecedeImport(Operation *other, LoopTransfer import) {
    return overlaps.mayOverlap(
        {other, cast<TransferOpInterface>(other).getDest(), true},
        {import.op, import.op.getDest(), true});
  }

  /// Checks that an op gives the same result when it runs early.
  LogicalResult checkMovable(Operation *op, Operation *import) {
    if (auto load = dyn_cast<LoadOp>(op);
        load && load.getSpan().getType().getStorage() != Storage::Local &&
        !isFragment(load.getSpan()) &&
        !loop->isAncestor(
            getRootSpan(load.getSpan()).getParentBlock()->getParentOp()))
      return checkRead({load, load.getSpan()});
    if (op->getNumRegions() != 0 || isMemoryEffectFree(op))
      return success();
    Operation *writer = op;
    if (isa<memref::LoadOp, LoadOp>(op)) {
      Value memory = op->getOperand(0);
      SmallVector<OpOperand *> uses =
          getFinalUses(isa<LoadOp>(op) ? getRootSpan(memory) : memory);
      auto *write = llvm::find_if(uses, [&](OpOperand *use) {
        return loop->isAncestor(use->getOwner()) &&
               hasEffect<MemoryEffects::Write>(use->getOwner(), use->get());
      });
      if (write == uses.end())
        return success();
      writer = (*write)->getOwner();
    }
    return emitConflict(import,
                        "cannot pipeline the loop: this import cannot start "
                        "early, because where it "
                        "reads or writes depends on the loop's own work",
                        writer, "it depends on this");
  }

  LogicalResult addToSlice(Operation *root, Operation *import) {
    SmallVector<Value> worklist(root->getOperands());
    while (!worklist.empty()) {
      Operation *definition = worklist.pop_back_val().getDefiningOp();
      if (!definition || definition->getBlock() != body ||
          (isa<AllocOp>(definition) &&
           definition->getResult(0) == getRootSpan(import->getOperand(1))) ||
          !slice.insert(definition).second)
        continue;
      WalkResult walk = definition->walk([&](Operation *op) {
        llvm::append_range(worklist, op->getOperands());
        return isa<AssertOp>(op) || succeeded(checkMovable(op, import))
                   ? WalkResult::advance()
                   : WalkResult::interrupt();
      });
      if (walk.wasInterrupted())
        return failure();
    }
    return success();
  }

  LogicalResult addExport(TransferOpInterface op) {
    Access write{op, op.getDest(), true};
    // TMA keeps no order between its stores, nor against ordinary ones.
    bool isOrdered = false;
    for (const Access &other : accesses) {
      if (!other.isWrite &&
          mayOverlap(write, other, /*isFromEarlierIteration=*/true))
        return emitConflict(
            other.op,
            "cannot pipeline the loop: this reads elements of '" +
                getSpanName(other.span) + "' that an earlier iteration exports",
            op, "they are exported here");
      isOrdered |= mayPrecede(write, other);
    }
    auto buffer = getRootSpan(op.getSource()).getDefiningOp<AllocOp>();
    for (OpOperand *use : getFinalUses(buffer)) {
      Operation *statement = getStatement(use->getOwner());
      isOrdered |= statement && op->isBeforeInBlock(statement) &&
                   hasEffect<MemoryEffects::Write>(use->getOwner(), use->get());
    }
    bool isUsedLater =
        !getLoops(loop).empty() ||
        llvm::any_of(getNestedAccesses(getKernel()), [&](const Access &other) {
          return !loop->isAncestor(other.op) &&
                 overlaps.mayAlias(write.getRoot(), other.getRoot());
        });
    result.exports.push_back(
        {op, buffer,
         !isOrdered && suitsTma(prover, op, op.getDest(), op.getSource()),
         isUsedLater});
    return success();
  }

  ForeachOp loop;
  Block *body;
  SmallVector<Access> accesses;
  /// Whether the loop waits for other threads, or they for it.
  bool usesEvents = false;
  Prover prover;
  OverlapAnalysis overlaps{prover};
  DenseSet<Operation *> slice;
  LoopTransfers result;
};
} // namespace

FailureOr<LoopTransfers> tileflow::analyzeTransfers(ForeachOp loop) {
  return TransferAnalysis(loop).run();
}

Iterations::Iterations(Prover &prover, ForeachOp loop) : prover(prover) {
  size_t rank = loop.getBounds().size();
  starts =
      loop.getStarts().empty() ? Polys(rank) : prover.get(loop.getStarts());
  steps =
      loop.getSteps().empty() ? Polys(rank, 1) : prover.get(loop.getSteps());
  for (auto [bound, start, step] :
       llvm::zip(prover.get(loop.getBounds()), starts, steps))
    counts.push_back(prover.max(prover.ceilDiv(bound - start, step), 0));
}

Polys Iterations::getIndices(const Poly &number) const {
  Polys indices = prover.delinearize(number, counts);
  for (auto [index, start, step] : llvm::zip(indices, starts, steps))
    index = start + index * step;
  return indices;
}

Poly Iterations::getNumber(Polys indices) const {
  for (auto [index, start, step] : llvm::zip(indices, starts, steps))
    index = prover.floorDiv(index - start, step);
  return dot(indices, getDenseStrides(counts));
}

TmaLoadOp tileflow::buildTmaImport(OpBuilder &builder,
                                   TransferOpInterface import,
                                   const IRMapping &mapping) {
  auto load = TmaLoadOp::create(
      builder, import.getLoc(), mapping.lookupOrDefault(import.getSource()),
      mapping.lookupOrDefault(import.getDest()), /*withFuture=*/true);
  load.setSwizzle(import.getSwizzle());
  if (auto original = dyn_cast<TmaLoadOp>(*import)) {
    load.setEvictAttr(original.getEvictAttr());
    load.setMulticast(original.getMulticast());
  }
  return load;
}
