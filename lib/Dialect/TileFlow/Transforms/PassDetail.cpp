//===- PassDetail.cpp - What the passes share -----------------------------===//

#include "Planning.h"

#include "croq/Dialect/TileFlow/IR/KernelOps.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

SmallVector<OpOperand *> tileflow::getFinalUses(Value span) {
  SmallVector<OpOperand *> uses;
  SmallVector<Value> worklist{span};
  while (!worklist.empty()) {
    for (OpOperand &use : worklist.pop_back_val().getUses()) {
      Operation *user = use.getOwner();
      if (isa<ViewOp, TileOp, SliceOp, ReshapeOp, AssumeLayoutOp>(user))
        worklist.push_back(user->getResult(0));
      else if (!isa<ExtentOp, StrideOp, GridOp, ShapeOfOp, HasLayoutOp>(user))
        uses.push_back(&use);
    }
  }
  return uses;
}

Level tileflow::getGroupLevel(Operation *op) {
  for (auto level = op->getParentOfType<ParallelOp>(); level;
       level = level->getParentOfType<ParallelOp>())
    if (level.getLevel() != Level::Thread)
      return level.getLevel();
  return Level::Block;
}

static SmallVector<Value> buildZeros(ImplicitLocOpBuilder &builder,
                                     size_t count) {
  return SmallVector<Value>(count, arith::ConstantIndexOp::create(builder, 0));
}

Value tileflow::buildWindow(ImplicitLocOpBuilder &builder, Value span,
                            ArrayRef<OpFoldResult> shape, ValueRange origin) {
  Location loc = builder.getLoc();
  Value view = buildWindowView(builder, loc, span, shape);
  if (!origin.empty())
    return buildTile(builder, loc, view, origin);
  return buildTile(builder, loc, view, buildZeros(builder, shape.size()));
}

Value tileflow::buildPermuted(ImplicitLocOpBuilder &builder, Value span,
                              ArrayRef<int64_t> order) {
  Location loc = builder.getLoc();
  Sizes extents = buildExtents(builder, loc, span), shape;
  for (int64_t dim : order)
    shape.push_back(extents[dim]);
  Value view = buildWindowView(builder, loc, span, shape, {}, order);
  return buildTile(builder, loc, view, buildZeros(builder, order.size()));
}

Value tileflow::buildTeamBuffer(ImplicitLocOpBuilder &builder,
                                ThreadAnalysis &threads, Operation *op,
                                int64_t width, Type elementType,
                                ArrayRef<OpFoldResult> shape) {
  Location loc = builder.getLoc();
  Prover prover;
  Poly first, count = 1;
  const BitVector &mask = threads.getControl(op).mask;
  if (width != 0 && !threads.getThreadCount()) {
    count = prover.ceilDiv(
        prover.get(op->getParentOfType<LaunchOp>().getThreads()), width);
  } else if (width != 0 && mask.any()) {
    first = mask.find_first() / width;
    count = Poly(mask.find_last() / width + 1) - first;
  }
  if (count == 1)
    return buildAlloc(builder, loc, Storage::Shared, elementType, shape);

  IndexEmitter emitter(prover, builder);
  Sizes arrayShape{emitter.emitFolded(count)};
  llvm::append_range(arrayShape, shape);
  AllocOp array =
      buildAlloc(builder, loc, Storage::Shared, elementType, arrayShape);
  Poly team = prover.floorDiv(prover.getThreadId(op), width) - first;
  return array ? SliceOp::create(builder, array, emitter.emit(team)) : Value();
}

LogicalResult tileflow::refreshTypes(Operation *root) {
  WalkResult result = root->walk([](Operation *op) {
    if (auto transfer = dyn_cast<TransferOpInterface>(op);
        transfer && transfer.getFuture())
      transfer.getFuture().setType(
          FutureType::get(transfer.getEngine(), transfer.getDest().getType()));
    if (auto slice = dyn_cast<SliceOp>(op)) {
      SpanTypeInterface base = slice.getBase().getType();
      slice.getResult().setType(
          SpanType::get(base.getStorage(), base.getElementType(),
                        base.getShape().drop_front(slice.getIndices().size())));
    }
    auto view = dyn_cast<ViewOp>(op);
    if (!view || view.getType().getBaseType() == view.getBase().getType())
      return WalkResult::advance();
    Type from = view.getType().getBaseType(), to = view.getBase().getType();
    view.getResult().setType(
        cast<TileViewTypeInterface>(view.getType().replace([&](Type type) {
          return type == from ? std::optional(to) : std::nullopt;
        })));
    if (view.getType().getBaseType() == to)
      return WalkResult::advance();
    view.emitOpError(
        "has a type that does not expose its base type as a sub-element");
    return WalkResult::interrupt();
  });
  return failure(result.wasInterrupted());
}

Operation *tileflow::setFuture(Operation *op, Type future) {
  OperationState state(op->getLoc(), op->getName(), op->getOperands(), {},
                       op->getAttrs());
  if (future)
    state.addTypes(future);
  Operation *replacement = OpBuilder(op).create(state);
  op->erase();
  return replacement;
}

Operation *tileflow::makeGrouped(Operation *op) {
  op = setFuture(op, Type());
  op->setAttr("grouped", UnitAttr::get(op->getContext()));
  return op;
}

SmallVector<Operation *> tileflow::getLoops(Operation *op) {
  SmallVector<Operation *> loops;
  for (op = op->getParentOp(); isInKernel(op); op = op->getParentOp())
    if (isLoop(op))
      loops.push_back(op);
  return loops;
}

bool tileflow::precedes(Operation *first, Operation *second) {
  for (; first; first = first->getParentOp())
    if (Operation *other = first->getBlock()->findAncestorOpInBlock(*second))
      return first != other && first->isBeforeInBlock(other);
  return false;
}

bool tileflow::isSelfContained(LaunchOp launch) {
  return llvm::all_of(collect<Operation *>(launch), [](Operation *op) {
    return isa<LaunchOptionsOp, BarrierOp, SetRegistersOp, ProxyFenceOp,
               gpu::ThreadIdOp, LaunchOp, ParallelOp, InThreadsOp, ForeachOp,
               ApplyOp, scf::IfOp, scf::ForOp, scf::WhileOp, AllocOp, LoadOp,
               StoreOp, FillOp, CopyOp, TmaLoadOp, TmaStoreOp, WaitOp, CommitOp,
               WaitGroupOp, EventAllocOp, EventWaitOp, EventTriggerOp, MmaOp,
               FragmentCopyOp, ReduceOp, ScanOp, AllReduceOp, AssertOp,
               memref::AllocaOp, memref::LoadOp, memref::StoreOp>(op) ||
           op->hasTrait<OpTrait::IsTerminator>() ||
           (isMemoryEffectFree(op) &&
            isa<TileFlowDialect, arith::ArithDialect, math::MathDialect>(
                op->getDialect()));
  });
}

LogicalResult tileflow::emitConflict(Operation *op, const Twine &message,
                                     Operation *other, const Twine &note) {
  InFlightDiagnostic error = emitError(op->getLoc(), message);
  error.attachNote(other->getLoc()) << note;
  return error;
}
