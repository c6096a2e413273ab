//===- PipelineLoops.cpp - Overlapping transfers and compute --------------===//
//
// With a lookahead of L iterations, a loop of n becomes
//
//   foreach i in L:  if i < n: import(i)
//   foreach i in n:  wait for the export that last used this iteration's buffer
//                    wait for import(i)
//                    if i + L < n: import(i + L)
//                    compute(i), starting export(i)
//   wait for all exports
//
// With one buffer, import(i + 1) stands at the end of the body, next to
// export(i).
//
//===----------------------------------------------------------------------===//

#include "LoopTransfers.h"
#include "PassDetail.h"

namespace croq::tileflow {
#define GEN_PASS_DEF_PIPELINELOOPS
#include "croq/Dialect/TileFlow/Transforms/Passes.h.inc"
} // namespace croq::tileflow

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

namespace {
/// An array of buffers, of which iteration `i` has number `(i + shift) %
/// count`.
struct Ring {
  Value array;
  int64_t count;
  int64_t shift = 0;
};

class LoopPipeliner {
public:
  LoopPipeliner(ForeachOp loop, LoopTransfers transfers)
      : loop(loop), transfers(std::move(transfers)),
        builder(loop.getLoc(), loop) {
    PipelineAttr pipeline = loop.getPipelineAttr();
    isSimplex = pipeline.getScheme() == Scheme::Simplex;
    depth = pipeline.getScheme() == Scheme::Ring ? pipeline.getBuffers()
            : isSimplex                          ? 2
                                                 : 1;
    lookahead = std::max<int64_t>(depth - 1, 1);
  }

  LogicalResult run() {
    if (failed(allocateRings()))
      return failure();
    measureLoop();
    if (usesTma(transfers.imports))
      events = EventAllocOp::create(
          builder, EventType::get(loop.getContext(), depth),
          builder.getStringAttr("imported"), nullptr, nullptr, nullptr);
    buildLoop(lookahead,
              [&](const Poly &iteration) { buildImports(iteration); });
    ForeachOp pipelined = buildLoop(
        tripCount, [&](const Poly &iteration) { buildBody(iteration); });
    pipelined.setUnrollAttr(loop.getUnrollAttr());
    buildFinalWait();
    loop.erase();
    return success();
  }

private:
  static bool usesTma(ArrayRef<LoopTransfer> list) {
    return llvm::any_of(
        list, [](const LoopTransfer &transfer) { return transfer.usesTma; });
  }
  bool usesCpAsync() const {
    return !llvm::all_of(transfers.imports, [](const LoopTransfer &transfer) {
      return transfer.usesTma;
    });
  }

  Value emit(const Poly &poly) {
    return IndexEmitter(prover, builder).emit(poly);
  }

  Value allocateArray(AllocOp like, int64_t count, Polys shape) {
    shape.insert(shape.begin(), count);
    return buildAlloc(builder, like.getLoc(), Storage::Shared,
                      like.getType().getElementType(),
                      IndexEmitter(prover, builder).emitFolded(shape),
                      like.getName().value_or(""));
  }

  /// The buffer of an export becomes that of the import two iterations later.
  bool shareRing(LoopTransfer &import, LoopTransfer &out) {
    SpanTypeInterface lhs = import.buffer.getType(), rhs = out.buffer.getType();
    if (import.buffer == out.buffer ||
        out.buffer->getBlock() != loop.getBody() ||
        lhs.getElementType() != rhs.getElementType() ||
        lhs.getRank() != rhs.getRank())
      return false;
    Polys shape = prover.getShape(import.buffer),
          other = prover.getShape(out.buffer);
    // TMA needs rows as long as the tile's own.
    if (shape != other && (import.usesTma || out.usesTma))
      return false;
    for (auto [extent, size] : llvm::zip(shape, other))
      extent = prover.max(extent, size);
    Value array = allocateArray(import.buffer, 3, shape);
    if (!array)
      return false;
    rings.insert({import.buffer, {array, 3}});
    rings.insert({out.buffer, {array, 3, /*shift=*/2}});
    return true;
  }

  LogicalResult allocateRings() {
    if (isSimplex && transfers.imports.size() == 1 &&
        transfers.exports.size() == 1)
      exportsBlockImports =
          shareRing(transfers.imports[0], transfers.exports[0]);
    auto addRing = [&](AllocOp buffer, int64_t count) {
      if (rings.contains(buffer))
        return true;
      Value array = allocateArray(buffer, count, prover.getShape(buffer));
      rings.insert({buffer, {array, count}});
      return static_cast<bool>(array);
    };
    for (LoopTransfer &import : transfers.imports)
      if (!addRing(import.buffer, depth))
        return failure();
    exportDepth = isSimplex ? 1 : depth;
    for (LoopTransfer &out : transfers.exports) {
      if (!out.usesTma)
        continue;
      exportsBlockImports |= rings.contains(out.buffer);
      // A buffer from outside may carry values from one iteration to the next.
      if (out.buffer->getBlock() != loop.getBody() || exportsBlockImports)
        exportDepth = 1;
    }
    for (LoopTransfer &out : transfers.exports)
      if (out.buffer->getBlock() == loop.getBody() &&
          !addRing(out.buffer, isSimplex ? 1 : depth))
        return failure();
    return success();
  }

  void measureLoop() {
    size_t rank = loop.getBounds().size();
    starts =
        loop.getStarts().empty() ? Polys(rank) : prover.get(loop.getStarts());
    steps =
        loop.getSteps().empty() ? Polys(rank, 1) : prover.get(loop.getSteps());
    for (auto [bound, start, step] :
         llvm::zip(prover.get(loop.getBounds()), starts, steps))
      counts.push_back(prover.max(prover.ceilDiv(bound - start, step), 0));
    tripCount = product(counts);
  }

  ForeachOp buildLoop(const Poly &count,
                      function_ref<void(const Poly &)> buildIteration) {
    auto result = ForeachOp::create(builder, emit(count));
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(result.getBody());
    buildIteration(prover.get(result.getBody()->getArgument(0)));
    return result;
  }

  /// Maps the loop's indices and buffers to those of an iteration.
  IRMapping mapIteration(const Poly &iteration) {
    IRMapping mapping;
    for (auto [index, position, start, step] :
         llvm::zip(loop.getBody()->getArguments(),
                   prover.delinearize(iteration, counts), starts, steps))
      mapping.map(index, emit(start + position * step));
    for (auto [buffer, ring] : rings) {
      Value slot =
          SliceOp::create(builder, ring.array,
                          emit(prover.mod(iteration + ring.shift, ring.count)));
      Value original = buffer->getResult(0);
      Polys shape = prover.getShape(original);
      if (prover.getShape(slot) != shape)
        slot = buildWindow(builder, slot,
                           IndexEmitter(prover, builder).emitFolded(shape));
      mapping.map(original, slot);
    }
    return mapping;
  }

  void cloneImportSlice(IRMapping &mapping) {
    for (Operation *op : transfers.importSlice)
      builder.clone(*op, mapping);
  }

  template <typename TmaOp>
  TmaOp buildTma(TransferOpInterface op, IRMapping &mapping, bool withFuture) {
    auto tma = TmaOp::create(builder, op.getLoc(),
                             mapping.lookupOrDefault(op.getSource()),
                             mapping.lookupOrDefault(op.getDest()), withFuture);
    tma.setSwizzle(op.getSwizzle());
    return tma;
  }

  void buildImports(const Poly &iteration) {
    if (transfers.imports.empty())
      return;
    auto exists = scf::IfOp::create(
        builder, IndexEmitter(prover, builder)
                     .emitConditions({tripCount - 1 - iteration}));
    {
      OpBuilder::InsertionGuard guard(builder);
      builder.setInsertionPoint(exists.thenYield());
      IRMapping mapping = mapIteration(iteration);
      cloneImportSlice(mapping);
      SmallVector<Value> futures;
      for (LoopTransfer &import : transfers.imports) {
        if (!import.usesTma) {
          makeGrouped(builder.clone(*import.op, mapping));
          continue;
        }
        auto load =
            buildTma<TmaLoadOp>(import.op, mapping, /*withFuture=*/true);
        if (auto original = dyn_cast<TmaLoadOp>(*import.op)) {
          load.setEvictAttr(original.getEvictAttr());
          load.setMulticast(original.getMulticast());
        }
        futures.push_back(load.getFuture());
      }
      if (!futures.empty())
        EventTriggerOp::create(builder, events,
                               emit(prover.mod(iteration, depth)), false,
                               futures, nullptr);
    }
    // An empty group keeps the count of groups in flight the same to the end.
    if (usesCpAsync())
      CommitOp::create(builder, Engine::Dma);
  }

  void waitForCopies(IRMapping &mapping) {
    SmallVector<Value> reads, writes;
    for (LoopTransfer &import : transfers.imports) {
      if (import.usesTma)
        continue;
      reads.push_back(mapping.lookupOrDefault(import.op.getSource()));
      writes.push_back(mapping.lookupOrDefault(import.op.getDest()));
    }
    if (!reads.empty())
      WaitGroupOp::create(builder, Engine::Dma, lookahead - 1, reads, writes,
                          nullptr);
  }

  /// Waits until the buffers that are about to be written are free.
  void waitForExports() {
    SmallVector<Value> reads;
    for (LoopTransfer &out : transfers.exports)
      if (out.usesTma)
        reads.push_back(getMemory(out.buffer));
    if (!reads.empty())
      WaitGroupOp::create(builder, Engine::TmaStore, exportDepth - 1, reads,
                          ValueRange(), nullptr);
  }

  Value getMemory(AllocOp buffer) {
    const auto *ring = rings.find(buffer);
    return ring == rings.end() ? buffer.getResult() : ring->second.array;
  }

  void buildBody(const Poly &iteration) {
    IRMapping mapping = mapIteration(iteration);
    cloneImportSlice(mapping);
    waitForExports();
    // One barrier then shows this iteration's data and frees the last one's.
    waitForCopies(mapping);
    if (depth > 1)
      buildImports(iteration + lookahead);
    if (events)
      EventWaitOp::create(builder, events, emit(prover.mod(iteration, depth)),
                          false);

    for (Operation &op : *loop.getBody()) {
      auto is = [&](LoopTransfer &transfer) { return transfer.op == &op; };
      LoopTransfer *out = llvm::find_if(transfers.exports, is);
      if (out != transfers.exports.end() && out->usesTma)
        buildTma<TmaStoreOp>(out->op, mapping, /*withFuture=*/false)
            .setGrouped(true);
      else if (!rings.contains(&op) && llvm::none_of(transfers.imports, is) &&
               !llvm::is_contained(transfers.importSlice, &op))
        builder.clone(op, mapping);
    }
    if (usesTma(transfers.exports))
      CommitOp::create(builder, Engine::TmaStore);
    if (depth > 1)
      return;
    if (exportsBlockImports)
      waitForExports();
    buildImports(iteration + 1);
  }

  void buildFinalWait() {
    SmallVector<Value> reads, writes;
    for (LoopTransfer &out : transfers.exports) {
      if (!out.usesTma)
        continue;
      reads.push_back(getMemory(out.buffer));
      writes.push_back(getRootSpan(out.op.getDest()));
    }
    if (!reads.empty())
      WaitGroupOp::create(builder, Engine::TmaStore, 0, reads, writes, nullptr);
  }

  ForeachOp loop;
  LoopTransfers transfers;
  ImplicitLocOpBuilder builder;
  Prover prover;
  bool isSimplex;
  /// Whether an import overwrites a buffer that an export reads.
  bool exportsBlockImports = false;
  /// The buffers of each import, and the exports that may be in flight.
  int64_t depth, exportDepth = 1, lookahead;
  Polys starts, steps, counts;
  Poly tripCount;
  llvm::MapVector<Operation *, Ring> rings;
  Value events;
};
} // namespace

/// Moves a new event array out of loops and conditions, where none may stand.
static void hoistEvents(Operation *root) {
  for (EventAllocOp events : collect<EventAllocOp>(root)) {
    Operation *statement = events;
    while (isInKernel(statement->getParentOp()))
      statement = statement->getParentOp();
    if (statement != events)
      events->moveBefore(statement);
  }
}

namespace {
struct PipelineLoopsPass
    : tileflow::impl::PipelineLoopsBase<PipelineLoopsPass> {
  void runOnOperation() override {
    // Inner loops first, so that outer ones copy the result.
    SmallVector<ForeachOp> loops = collect<ForeachOp>(getOperation());
    for (ForeachOp loop : llvm::reverse(loops)) {
      if (!loop.getPipeline())
        continue;
      FailureOr<LoopTransfers> transfers = analyzeTransfers(loop);
      if (failed(transfers))
        return signalPassFailure();
      if (transfers->imports.empty() && transfers->exports.empty()) {
        loop.removePipelineAttr();
        continue;
      }
      if (failed(LoopPipeliner(loop, *transfers).run()))
        return signalPassFailure();
    }
    hoistEvents(getOperation());
    if (failed(refreshTypes(getOperation())))
      signalPassFailure();
  }
};
} // namespace
