//===- LoopTransfers.cpp - The imports and exports of a loop --------------===//

#include "LoopTransfers.h"

#include "croq/Analysis/Tma.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

namespace {
class TransferAnalysis {
public:
  explicit TransferAnalysis(ForeachOp loop)
      : loop(loop), body(loop.getBody()), accesses(getNestedAccesses(loop)) {}

  FailureOr<LoopTransfers> run() {
    SmallVector<TransferOpInterface> exports;
    for (auto op : body->getOps<TransferOpInterface>()) {
      if (op.isAsync())
        continue;
      if (op.getSource().getType().isInGlobalMemory() &&
          hasStorage(op.getDest(), Storage::Shared) && !isa<AtomicCopyOp>(op))
        result.imports.push_back(
            {op, getRootSpan(op.getDest()).getDefiningOp<AllocOp>(),
             suitsTma(op, op.getSource(), op.getDest())});
      else if (hasStorage(op.getSource(), Storage::Shared) &&
               op.getDest().getType().isInGlobalMemory())
        exports.push_back(op);
    }
    for (LoopTransfer import : result.imports)
      if (failed(checkRead({import.op, import.op.getSource()})) ||
          failed(checkBuffer(import)) ||
          failed(addToSlice(import.op, import.op)))
        return failure();
    for (TransferOpInterface op : exports)
      if (failed(addExport(op)))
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

  bool isImport(Operation *op) {
    return llvm::any_of(result.imports,
                        [&](LoopTransfer import) { return import.op == op; });
  }

  /// Whether `first` can touch an element before `second` does.
  bool mayPrecede(const Access &first, const Access &second) {
    return overlaps.mayOverlap(first, second, loop) ||
           (getStatement(first.op)->isBeforeInBlock(getStatement(second.op)) &&
            overlaps.mayOverlap(first, second));
  }

  /// The compiler picks TMA only where no call can break its rules.
  bool suitsTma(TransferOpInterface op, Value global, Value shared) {
    if (isa<TmaLoadOp, TmaStoreOp>(op))
      return true;
    SpanTypeInterface type = getSpanType(shared);
    if (!isa<CopyOp>(op) || !getArch(op).hasTma ||
        !shared.getDefiningOp<AllocOp>() ||
        type.getShape() != getSpanType(global).getShape() ||
        op->getParentOfType<ParallelOp>() ||
        findTmaObstacle(prover, op, global) ||
        llvm::any_of(type.getShape().drop_back(),
                     [](int64_t extent) { return extent > kMaxTmaBoxExtent; }))
      return false;
    ViewChain chain(prover, global);
    Polys strides = chain.getMemoryStrides();
    int64_t multiple = kTmaGlobalAlignment / type.getElementBytes();
    return chain.getRootType().getAlignment() % kTmaGlobalAlignment == 0 &&
           chain.getRoot().getDefiningOp<AssumeLayoutOp>() &&
           strides.pop_back_val() == 1 && chain.getSkew(multiple) == 0 &&
           llvm::all_of(strides,
                        [&](const Poly &stride) {
                          return prover.isMultipleOf(stride, multiple);
                        }) &&
           chain.getMemoryShape() == prover.getShape(chain.getRoot());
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
    return success();
  }

  /// Each iteration must get all it uses of the buffer from its own imports.
  LogicalResult checkBuffer(LoopTransfer import) {
    bool isLocal = import.buffer->getBlock() == body;
    for (OpOperand *use : getFinalUses(import.buffer)) {
      Operation *user = use->getOwner(), *statement = getStatement(user);
      if (user == import.op ||
          (isLocal && isImport(user) && !mayPrecedeImport(user, import)))
        continue;
      if (!statement || statement->isBeforeInBlock(import.op) || isImport(user))
        return emitConflict(import.op,
                            "cannot pipeline the loop: this import cannot "
                            "start early, because '" +
                                getSpanName(import.buffer) + "' is also used " +
                                (statement ? "before it" : "outside the loop"),
                            user, "it is used here");
    }
    if (!isLocal && import.op.getDest() != import.buffer.getResult())
      return emitConflict(
          import.op,
          "cannot pipeline the loop: this import fills part of a buffer that "
          "outlives the iteration",
          import.buffer, "declare the buffer inside the loop");
    return success();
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
      if (!other.isWrite && overlaps.mayOverlap(write, other, loop))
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
    result.exports.push_back(
        {op, buffer, !isOrdered && suitsTma(op, op.getDest(), op.getSource())});
    return success();
  }

  ForeachOp loop;
  Block *body;
  SmallVector<Access> accesses;
  Prover prover;
  OverlapAnalysis overlaps{prover};
  DenseSet<Operation *> slice;
  LoopTransfers result;
};
} // namespace

FailureOr<LoopTransfers> tileflow::analyzeTransfers(ForeachOp loop) {
  return TransferAnalysis(loop).run();
}
