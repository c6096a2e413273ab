//===- SpecializeWarps.cpp - Producer and consumer roles ------------------===//
//
//                             producer:  foreach i:  wait drained(i)
//   foreach i: pipeline(N)                           import into slot i % N
//     import into buffer  =>                         trigger loaded(i) after it
//     use buffer              consumers: foreach i:  wait loaded(i)
//                                                    use slot i % N
//                                                    trigger drained(i)
//
// In an outer loop the count goes on where it left off, so the producer loads
// the next tile while the consumers finish this one.
//
//===----------------------------------------------------------------------===//

#include "BlockOrder.h"
#include "Planning.h"
#include "ProducerSlice.h"
#include "Resources.h"
#include "croq/Analysis/Remarks.h"
#include "croq/Analysis/TensorCores.h"
#include "croq/Dialect/TileFlow/IR/KernelOps.h"

namespace croq::tileflow {
#define GEN_PASS_DEF_SPECIALIZEWARPS
#include "croq/Dialect/TileFlow/Transforms/Passes.h.inc"
} // namespace croq::tileflow

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

/// More consumers would lose too many of their registers to the producer.
constexpr int64_t kMaxConsumers = 2 * kWarpgroupThreads;
constexpr int64_t kMaxLoopRegisters = 208;
/// Larger clusters cannot be placed on every multiprocessor at once.
constexpr int64_t kMaxPersistentCluster = 2;

namespace {
/// The imports that are first and last needed by the same statements.
struct Channel {
  Operation *firstUse, *lastUse;
  SmallVector<TransferOpInterface> imports = {};
  Value loaded = {}, drained = {};
};

struct Pipeline {
  ForeachOp loop;
  int64_t depth;
  SmallVector<LoopTransfer> imports;
  llvm::MapVector<Operation *, Value> rings = {};
  SmallVector<Channel, 2> channels = {};
};
} // namespace

static bool isMulticast(Operation *op) {
  return isa<TmaLoadOp>(op) && cast<TmaLoadOp>(op).getMulticast();
}

//===----------------------------------------------------------------------===//
// Which launches
//===----------------------------------------------------------------------===//

/// Whether the compiler chose the threads, and may add to them.
static bool mayAddThreads(LaunchOp launch) {
  int64_t threads = getConstantIntValue(launch.getThreads()).value_or(1);
  if (LaunchOptionsOp options = LaunchOptionsOp::find(launch);
      options && (options.getCooperative() || options.getMaxThreads() ||
                  options.getMinBlocks() || options.getMaxRegisters()))
    return false;
  return launch.getVariant() == Variant::Fast && getArch(launch).hasWgmma &&
         threads % kWarpgroupThreads == 0 && threads <= kMaxConsumers &&
         llvm::none_of(collect<Operation *>(launch),
                       [](Operation *op) {
                         auto barrier = dyn_cast<BarrierOp>(op);
                         return isa<ParallelOp, InThreadsOp, EventAllocOp,
                                    gpu::ThreadIdOp>(op) ||
                                (barrier && barrier.getLevel() < Level::Block);
                       }) &&
         isSelfContained(launch);
}

static bool isStream(ForeachOp loop, const LoopTransfers &transfers) {
  return !transfers.imports.empty() && transfers.exports.empty() &&
         llvm::all_of(transfers.imports, [&](LoopTransfer import) {
           return import.usesTma &&
                  import.buffer->getBlock() == loop.getBody() &&
                  import.buffer.getType().hasStaticShape();
         });
}

/// All of the launch's pipelines, or none if one cannot have a producer.
static FailureOr<SmallVector<Pipeline, 1>> findPipelines(LaunchOp launch) {
  SmallVector<Pipeline, 1> pipelines, none;
  int64_t threads = *getConstantIntValue(launch.getThreads());
  for (ForeachOp loop : collect<ForeachOp>(launch)) {
    PipelineAttr pipeline = loop.getPipelineAttr();
    if (!pipeline)
      continue;
    if (pipeline.getScheme() != Scheme::Ring || pipeline.getBuffers() < 2 ||
        pipeline.getBuffers() > EventType::kMaxSlots ||
        (!pipelines.empty() && pipelines.back().loop->isAncestor(loop)) ||
        llvm::none_of(collect<MmaOp>(loop),
                      [&](MmaOp mma) { return canUseWgmma(mma, threads); }))
      return none;
    FailureOr<LoopTransfers> transfers = analyzeTransfers(loop);
    if (failed(transfers))
      return failure();
    if (!isStream(loop, *transfers))
      return none;
    pipelines.push_back({loop, pipeline.getBuffers(), transfers->imports});
  }
  return pipelines;
}

/// At least the bytes of `alloc` in any layout, with what aligns the next.
static std::optional<int64_t> getPaddedBytes(AllocOp alloc) {
  SpanTypeInterface type = alloc.getType();
  if (!type.hasStaticShape())
    return std::nullopt;
  SmallVector<int64_t> shape(type.getShape());
  if (shape.size() > 1)
    shape.end()[-2] = static_cast<int64_t>(llvm::alignTo(shape.end()[-2], 8));
  return llvm::alignTo(llvm::product_of(shape) * type.getElementBytes(),
                       getSwizzleAlignment(128));
}

/// Whether a block has no neighbour on its multiprocessor to fill its waits,
/// and still fits when the roles keep it from reusing memory. Later steps add
/// buffers, so this tries them on a copy.
static FailureOr<bool> isWorthwhile(LaunchOp launch,
                                    ArrayRef<Pipeline> pipelines) {
  IRMapping mapping;
  OwningOpRef<LaunchOp> trial =
      cast<LaunchOp>(OpBuilder(launch).clone(*launch, mapping));
  if (failed(assignTeams(*trial)) || failed(expandCollectives(*trial)) ||
      failed(assignFragmentLayouts(*trial)))
    return failure();
  DenseMap<Operation *, int64_t> depths;
  int64_t registers = 0, bytes = getSwizzleAlignment(128);
  for (const Pipeline &pipeline : pipelines) {
    registers = std::max(
        registers, countFragmentRegisters(mapping.lookup(
                       static_cast<Operation *>(ForeachOp(pipeline.loop)))));
    for (LoopTransfer import : pipeline.imports)
      depths[mapping.lookup(import.buffer.getOperation())] = pipeline.depth;
  }
  int64_t bytesInLoops = 0;
  for (AllocOp alloc : collect<AllocOp>(*trial)) {
    if (!hasStorage(alloc, Storage::Shared))
      continue;
    std::optional<int64_t> own = getPaddedBytes(alloc);
    if (!own || *own > getArch(launch).maxSharedBytes)
      return false;
    *own *= depths.lookup_or(alloc, 1);
    bytes += *own;
    if (llvm::any_of(getFinalUses(alloc), [](OpOperand *use) {
          return !getLoops(use->getOwner()).empty();
        }))
      bytesInLoops += *own;
  }
  return bytes <= getArch(launch).maxSharedBytes &&
         registers <= kMaxLoopRegisters &&
         countResidentBlocks(getArch(launch),
                             *getConstantIntValue(launch.getThreads()),
                             registers, bytesInLoops) == 1;
}

/// Whether all blocks import as much. Otherwise the hardware, which hands out
/// blocks as others end, balances them better.
static bool hasEvenWork(LaunchOp launch, ArrayRef<Pipeline> pipelines) {
  Prover prover;
  for (const Pipeline &pipeline : pipelines)
    for (Operation *op = pipeline.loop; op != launch; op = op->getParentOp())
      if (!isa<ForeachOp>(op) ||
          !llvm::all_of(op->getOperands(), [&](Value operand) {
            return isAvailableBefore(prover, prover.get(operand), launch);
          }))
        return false;
  return true;
}

//===----------------------------------------------------------------------===//
// The roles
//===----------------------------------------------------------------------===//

static void findChannels(Pipeline &pipeline) {
  Block *body = pipeline.loop.getBody();
  for (LoopTransfer &import : pipeline.imports) {
    SmallVector<Operation *> statements;
    for (OpOperand *use : getFinalUses(import.buffer)) {
      Operation *user = use->getOwner();
      if (llvm::any_of(pipeline.imports,
                       [&](LoopTransfer other) { return other.op == user; }))
        continue;
      statements.push_back(body->findAncestorOpInBlock(*user));
      // Asynchronous work goes on reading until a later wait.
      if (llvm::any_of(user->getResultTypes(),
                       llvm::IsaPred<FutureTypeInterface>))
        statements.push_back(&body->back());
    }
    if (statements.empty())
      statements.push_back(&body->back());
    llvm::sort(statements, [](Operation *lhs, Operation *rhs) {
      return lhs->isBeforeInBlock(rhs);
    });
    Channel *channel = llvm::find_if(pipeline.channels, [&](Channel &known) {
      return known.firstUse == statements.front() &&
             known.lastUse == statements.back();
    });
    if (channel == pipeline.channels.end())
      channel = &pipeline.channels.emplace_back(
          Channel{statements.front(), statements.back()});
    channel->imports.push_back(import.op);
  }
}

static void allocate(ImplicitLocOpBuilder &builder, Pipeline &pipeline) {
  for (LoopTransfer &import : pipeline.imports) {
    Value &ring = pipeline.rings[import.buffer];
    if (ring)
      continue;
    SmallVector<int64_t> shape{pipeline.depth};
    llvm::append_range(shape, import.buffer.getType().getShape());
    ring = buildAlloc(builder, import.buffer.getLoc(), Storage::Shared,
                      import.buffer.getType().getElementType(),
                      getAsIndexOpFoldResult(builder.getContext(), shape),
                      import.buffer.getName().value_or(""),
                      import.buffer.getImplicit());
  }
  auto buildEvents = [&](StringRef name, bool isReady) {
    auto events = EventAllocOp::create(
        builder, pipeline.loop.getLoc(),
        EventType::get(builder.getContext(), pipeline.depth),
        builder.getStringAttr(name), isReady ? builder.getUnitAttr() : nullptr,
        nullptr, nullptr);
    events->setDiscardableAttr(kInOrderAttr, builder.getUnitAttr());
    return events;
  };
  for (Channel &channel : pipeline.channels) {
    channel.loaded = buildEvents("loaded", /*isReady=*/false);
    channel.drained = buildEvents("drained", /*isReady=*/true);
  }
}

/// Puts one role's copy of a loop on the rings. Returns the number of an
/// iteration among all that the role has run, modulo two laps.
static Value attachRings(const Pipeline &pipeline, const IRMapping &role) {
  auto loop = cast<ForeachOp>(
      role.lookupOrDefault(static_cast<Operation *>(ForeachOp(pipeline.loop))));
  loop.removePipelineAttr();
  Prover prover;
  Iterations iterations(prover, loop);
  ImplicitLocOpBuilder builder(loop.getLoc(), loop);
  auto emit = [&](const Poly &poly) {
    return IndexEmitter(prover, builder).emit(poly);
  };
  Poly earlier;
  if (!getLoops(loop).empty()) {
    // The narrow type tells later proofs the range.
    Type type = builder.getI16Type();
    builder.setInsertionPointToStart(
        loop->getParentOfType<InThreadsOp>().getBody());
    Value counter =
        memref::AllocaOp::create(builder, MemRefType::get({}, type));
    auto assign = [&](const Poly &count) {
      memref::StoreOp::create(
          builder, arith::IndexCastOp::create(builder, type, emit(count)),
          counter);
    };
    assign(0);
    builder.setInsertionPoint(loop);
    Value count = memref::LoadOp::create(builder, counter);
    earlier = prover.get(
        arith::IndexCastUIOp::create(builder, builder.getIndexType(), count)
            .getResult());
    assign(prover.mod(earlier + iterations.getCount(), 2 * pipeline.depth));
  }
  builder.setInsertionPointToStart(loop.getBody());
  Poly order = earlier +
               iterations.getNumber(prover.get(loop.getBody()->getArguments()));
  Value slot = emit(prover.mod(order, pipeline.depth));
  for (auto [buffer, ring] : pipeline.rings)
    role.lookupOrDefault(buffer->getResult(0))
        .replaceAllUsesWith(SliceOp::create(builder, ring, slot));
  return emit(order);
}

static void buildProducer(const Pipeline &pipeline, const IRMapping &producer) {
  Value order = attachRings(pipeline, producer);
  auto builder = ImplicitLocOpBuilder::atBlockEnd(
      order.getLoc(),
      producer.lookup(static_cast<Operation *>(pipeline.imports.front().op))
          ->getBlock());
  for (const Channel &channel : pipeline.channels) {
    builder.setLoc(channel.imports.front()->getLoc());
    EventWaitOp::create(builder, channel.drained, order, /*cyclic=*/true);
    SmallVector<Value> futures;
    for (Operation *import : channel.imports) {
      auto own = cast<TransferOpInterface>(producer.lookup(import));
      futures.push_back(buildTmaImport(builder, own).getFuture());
      own.erase();
    }
    EventTriggerOp::create(builder, channel.loaded, order, /*cyclic=*/true,
                           futures, nullptr);
  }
}

static void buildConsumer(const Pipeline &pipeline) {
  Value order = attachRings(pipeline, {});
  for (const Channel &channel : pipeline.channels) {
    ImplicitLocOpBuilder builder(channel.imports.front()->getLoc(),
                                 channel.firstUse);
    EventWaitOp::create(builder, channel.loaded, order, /*cyclic=*/true);
    builder.setInsertionPointAfter(channel.lastUse);
    EventTriggerOp::create(builder, channel.drained, order, /*cyclic=*/true,
                           ValueRange(), nullptr)
        .setCluster(llvm::any_of(channel.imports, isMulticast));
  }
  for (LoopTransfer import : pipeline.imports)
    import.op.erase();
}

/// The imports that the consumers keep cost them one instruction with TMA.
static void importByTma(LaunchOp launch) {
  Prover prover;
  for (CopyOp copy : collect<CopyOp>(launch)) {
    auto transfer = cast<TransferOpInterface>(*copy);
    if (transfer.isAsync() || !copy.getSource().getType().isInGlobalMemory() ||
        !hasStorage(copy.getDest(), Storage::Shared) ||
        !suitsTma(prover, transfer, copy.getSource(), copy.getDest()))
      continue;
    OpBuilder builder(copy);
    setFuture(buildTmaImport(builder, transfer), Type());
    copy.erase();
  }
}

static void splitIntoRoles(LaunchOp launch, MutableArrayRef<Pipeline> pipelines,
                           const ProducerSlice &slice) {
  int64_t consumers = *getConstantIntValue(launch.getThreads());
  ImplicitLocOpBuilder builder(launch.getLoc(), launch);
  // Only a whole warpgroup can give up its registers.
  launch.getThreadsMutable().assign(arith::ConstantIndexOp::create(
      builder, consumers + (consumers == kMaxConsumers ? kWarpgroupThreads
                                                       : kWarpThreads)));
  Block *body = launch.getBody();
  Block::iterator first = body->begin();
  builder.setInsertionPointToStart(body);
  for (Pipeline &pipeline : pipelines) {
    findChannels(pipeline);
    allocate(builder, pipeline);
  }
  Value thread = gpu::ThreadIdOp::create(builder, gpu::Dimension::x);
  Value end = arith::ConstantIndexOp::create(builder, consumers);
  auto buildRole = [&](arith::CmpIPredicate predicate) {
    return InThreadsOp::create(
               builder, arith::CmpIOp::create(builder, predicate, thread, end),
               /*async=*/true)
        .getBody();
  };
  // After the producer's waits, ptxas would not count on whole warps.
  Block *consumer = buildRole(arith::CmpIPredicate::slt);
  Block *producer = buildRole(arith::CmpIPredicate::eq);
  consumer->getOperations().splice(consumer->end(), body->getOperations(),
                                   first, body->end());
  IRMapping mapping;
  builder.setInsertionPointToStart(producer);
  slice.clone(*consumer, builder, mapping);
  for (Pipeline &pipeline : pipelines) {
    buildProducer(pipeline, mapping);
    buildConsumer(pipeline);
    for (Operation *buffer : llvm::make_first_range(pipeline.rings)) {
      mapping.lookup(buffer)->erase();
      buffer->erase();
    }
  }
}

static LogicalResult specialize(LaunchOp launch) {
  if (collect<MmaOp>(launch).empty() || !mayAddThreads(launch))
    return success();
  FailureOr<SmallVector<Pipeline, 1>> pipelines = findPipelines(launch);
  if (failed(pipelines) || pipelines->empty())
    return pipelines;
  SmallVector<LoopTransfer> imports;
  for (Pipeline &pipeline : *pipelines)
    llvm::append_range(imports, pipeline.imports);
  // Any other multicast would need a barrier that the producer reaches too.
  if (llvm::count_if(collect<TmaLoadOp>(launch), isMulticast) !=
          llvm::count_if(
              imports, [](LoopTransfer one) { return isMulticast(one.op); }) ||
      !ProducerSlice::compute(launch, imports))
    return success();
  FailureOr<bool> pays = isWorthwhile(launch, *pipelines);
  if (failed(pays))
    return failure();
  explainChoice(
      pipelines->front().loop,
      *pays
          ? "A producer thread of its own issues the imports, as far ahead as "
            "the buffers allow, since no other block on the SM would fill this "
            "one's waits."
          : "No producer thread: several blocks share an SM and fill each "
            "other's waits, or the roles would not fit.");
  if (!*pays)
    return success();

  LaunchOptionsOp options = LaunchOptionsOp::find(launch);
  if (canFlattenGrid(launch) &&
      launch.getClusterSize() <= kMaxPersistentCluster &&
      hasEvenWork(launch, *pipelines))
    flattenGrid(launch, chooseBand(launch), /*persist=*/true);
  splitIntoRoles(launch, *pipelines, *ProducerSlice::compute(launch, imports));
  importByTma(launch);
  if (options)
    options->moveBefore(launch.getBody(), launch.getBody()->begin());
  return refreshTypes(launch);
}

namespace {
struct SpecializeWarpsPass
    : tileflow::impl::SpecializeWarpsBase<SpecializeWarpsPass> {
  void runOnOperation() override {
    for (LaunchOp launch : collect<LaunchOp>(getOperation()))
      if (failed(specialize(launch)))
        return signalPassFailure();
  }
};
} // namespace
