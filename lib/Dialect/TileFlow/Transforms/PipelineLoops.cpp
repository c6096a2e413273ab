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
#include "croq/Analysis/Remarks.h"
#include "mlir/Transforms/RegionUtils.h"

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

/// The events at which one kind of team awaits its TMA loads.
struct Arrivals {
  Value events;
  /// The team's first slot.
  Poly first;
  SmallVector<TransferOpInterface> imports;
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
    getUsedValuesDefinedAbove(loop.getRegion(), captured);
    if (failed(checkSizes()) || failed(allocateRings()) ||
        failed(allocateEvents()))
      return failure();
    buildLoop(lookahead,
              [&](const Poly &iteration) { buildImports(iteration); });
    ForeachOp pipelined = buildLoop(
        tripCount, [&](const Poly &iteration) { buildBody(iteration); });
    pipelined.setUnrollAttr(loop.getUnrollAttr());
    explainChoice(pipelined,
                  "The loop is pipelined to a depth of " + Twine(depth) +
                      ": imports start " + Twine(lookahead) +
                      (lookahead == 1 ? " iteration" : " iterations") +
                      " early.");
    buildFinalWait();
    keepLastImports();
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
    AllocOp array = buildAlloc(builder, like.getLoc(), Storage::Shared,
                               like.getType().getElementType(),
                               IndexEmitter(prover, builder).emitFolded(shape),
                               like.getName().value_or(""), like.getImplicit());
    return array ? array.getResult() : Value();
  }

  LogicalResult checkSizes() {
    for (LoopTransfer &transfer :
         llvm::concat<LoopTransfer>(transfers.imports, transfers.exports))
      for (const Poly &extent : prover.getShape(transfer.buffer))
        if (!isAvailableBefore(prover, extent, loop))
          return emitError(transfer.buffer.getLoc(),
                           "cannot pipeline the loop: the size of this buffer "
                           "must be known before the loop starts");
    return success();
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

  /// The inner levels of which each instance does `import` for itself.
  SmallVector<ParallelOp> getOwnLevels(Operation *import) {
    auto launch = loop->getParentOfType<LaunchOp>();
    SmallVector<ParallelOp> levels;
    for (auto level = loop->getParentOfType<ParallelOp>();
         level && isInKernel(level);
         level = level->getParentOfType<ParallelOp>())
      levels.insert(levels.begin(), level);
    if (launch && !levels.empty()) {
      ThreadAnalysis threads(launch);
      Level finest = std::max(threads.getVariance(import->getOperand(0)),
                              threads.getControl(import).divergence);
      llvm::erase_if(
          levels, [&](ParallelOp level) { return level.getLevel() > finest; });
    }
    return levels;
  }

  LogicalResult allocateEvents() {
    for (LoopTransfer &import : transfers.imports) {
      if (!import.usesTma)
        continue;
      Poly team, teams = 1;
      for (ParallelOp level : getOwnLevels(import.op)) {
        for (auto [index, bound] :
             llvm::zip(level.getBody()->getArguments(), level.getBounds())) {
          team = team * prover.get(bound) + prover.get(index);
          teams *= prover.get(bound);
        }
      }
      Arrivals *known = llvm::find_if(arrivals, [&](const Arrivals &other) {
        return other.first == team * depth;
      });
      if (known != arrivals.end()) {
        known->imports.push_back(import.op);
        continue;
      }
      int64_t slots = std::max(prover.getRange(teams * depth).high, depth);
      if (slots > EventType::kMaxSlots)
        return emitError(import.op.getLoc())
               << "cannot pipeline the loop: the groups or threads here would "
                  "need more than "
               << EventType::kMaxSlots << " TMA buffers in all; use 'dma.copy'";
      Value events = EventAllocOp::create(
          builder, EventType::get(loop.getContext(), slots),
          builder.getStringAttr("imported"), nullptr,
          builder.getDenseI64ArrayAttr(SmallVector<int64_t>(slots, 1)),
          nullptr);
      arrivals.push_back({events, team * depth, {import.op}});
    }
    return success();
  }

  Value emitSlot(const Arrivals &team, const Poly &iteration) {
    return emit(team.first + prover.mod(iteration, depth));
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
    for (auto [index, value] : llvm::zip(loop.getBody()->getArguments(),
                                         iterations.getIndices(iteration)))
      mapping.map(index, emit(value));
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
    for (Value value : captured)
      mapOuterView(value, mapping);
    return mapping;
  }

  /// Rebuilds a view from before the loop, if its buffer has been multiplied.
  bool mapOuterView(Value value, IRMapping &mapping) {
    if (mapping.contains(value))
      return true;
    Operation *op = value.getDefiningOp();
    return isa_and_nonnull<ViewOp, TileOp, SliceOp, ReshapeOp>(op) &&
           mapOuterView(op->getOperand(0), mapping) &&
           builder.clone(*op, mapping);
  }

  void cloneImportSlice(IRMapping &mapping) {
    for (Operation *op : transfers.importSlice)
      builder.clone(*op, mapping);
  }

  void buildTmaExport(TransferOpInterface op, IRMapping &mapping) {
    auto store = TmaStoreOp::create(builder, op.getLoc(),
                                    mapping.lookupOrDefault(op.getSource()),
                                    mapping.lookupOrDefault(op.getDest()));
    store.setSwizzle(op.getSwizzle());
    store.setGrouped(true);
  }

  /// Builds what runs only if the loop has this iteration.
  void ifExists(const Poly &iteration, function_ref<void(IRMapping &)> build) {
    Facts conditions{iteration, tripCount - 1 - iteration};
    llvm::erase_if(conditions, [&](const Poly &condition) {
      return prover.getRange(condition).low >= 0;
    });
    auto branch = scf::IfOp::create(
        builder, IndexEmitter(prover, builder).emitConditions(conditions));
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPoint(branch.thenYield());
    IRMapping mapping = mapIteration(iteration);
    build(mapping);
  }

  void buildImports(const Poly &iteration) {
    if (transfers.imports.empty())
      return;
    ifExists(iteration, [&](IRMapping &mapping) {
      cloneImportSlice(mapping);
      for (const Arrivals &team : arrivals) {
        SmallVector<Value> futures;
        for (TransferOpInterface import : team.imports)
          futures.push_back(
              buildTmaImport(builder, import, mapping).getFuture());
        EventTriggerOp::create(builder, team.events, emitSlot(team, iteration),
                               false, futures, nullptr);
      }
      for (LoopTransfer &import : transfers.imports)
        if (!import.usesTma)
          makeGrouped(builder.clone(*import.op, mapping));
    });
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
    for (const Arrivals &team : arrivals)
      EventWaitOp::create(builder, team.events, emitSlot(team, iteration),
                          false);

    for (Operation &op : *loop.getBody()) {
      auto is = [&](LoopTransfer &transfer) { return transfer.op == &op; };
      LoopTransfer *out = llvm::find_if(transfers.exports, is);
      if (out != transfers.exports.end() && out->usesTma)
        buildTmaExport(out->op, mapping);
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
      if (out.isUsedLater)
        writes.push_back(getRootSpan(out.op.getDest()));
    }
    if (!reads.empty())
      WaitGroupOp::create(builder, Engine::TmaStore, 0, reads, writes, nullptr);
  }

  /// A buffer that outlives the loop gets what the plain loop would leave in
  /// it.
  void keepLastImports() {
    for (LoopTransfer &import : transfers.imports)
      if (import.isUsedLater)
        ifExists(tripCount - 1, [&](IRMapping &mapping) {
          CopyOp::create(builder, mapping.lookup(import.buffer.getResult()),
                         import.buffer);
        });
  }

  ForeachOp loop;
  LoopTransfers transfers;
  SetVector<Value> captured;
  ImplicitLocOpBuilder builder;
  Prover prover;
  bool isSimplex;
  /// Whether an import overwrites a buffer that an export reads.
  bool exportsBlockImports = false;
  /// The buffers of each import, and the exports that may be in flight.
  int64_t depth, exportDepth = 1, lookahead;
  Iterations iterations{prover, loop};
  Poly tripCount = iterations.getCount();
  llvm::MapVector<Operation *, Ring> rings;
  SmallVector<Arrivals, 1> arrivals;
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
        auto launch = loop->getParentOfType<LaunchOp>();
        if (!launch || launch.getVariant() != Variant::General)
          emitWarning(loop.getLoc(),
                      "this loop has nothing to pipeline: no synchronous copy "
                      "between global and shared memory stands directly in it");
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
