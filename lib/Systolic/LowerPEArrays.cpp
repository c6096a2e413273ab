//===- LowerPEArrays.cpp - Each processing element becomes a thread -------===//
//
// All threads go through every step together. A PE with no iteration in a step,
// during the fill and the drain, skips the body but still passes values on.
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"
#include "croq/Dialect/TileFlow/IR/Origins.h"
#include "mlir/Transforms/RegionUtils.h"

namespace croq::systolic {
#define GEN_PASS_DEF_LOWERPEARRAYS
#include "croq/Systolic/Passes.h.inc"
} // namespace croq::systolic

using namespace mlir;
using namespace croq;
using namespace croq::systolic;
using namespace croq::tileflow;

/// The `value` of `lane`, in a warp of `lanes` threads. A shuffle moves 32
/// bits.
static Value buildShuffle(ImplicitLocOpBuilder &builder, Value value,
                          Value lane, Value lanes) {
  unsigned width = value.getType().getIntOrFloatBitWidth();
  Type word = builder.getI32Type(), integer = builder.getIntegerType(width);
  auto shuffle = [&](Value bits) {
    bits = convertScalarToDtype(builder, builder.getLoc(), bits, word, true);
    bits = gpu::ShuffleOp::create(builder, bits, lane, lanes,
                                  gpu::ShuffleMode::IDX)
               .getShuffleResult();
    return convertScalarToDtype(builder, builder.getLoc(), bits, integer, true);
  };
  Value bits = builder.createOrFold<arith::BitcastOp>(integer, value);
  Value result = shuffle(bits);
  if (width > 32) {
    Value half = arith::ConstantIntOp::create(builder, integer, 32);
    Value high = shuffle(arith::ShRUIOp::create(builder, bits, half));
    result = arith::OrIOp::create(builder, result,
                                  arith::ShLIOp::create(builder, high, half));
  }
  return builder.createOrFold<arith::BitcastOp>(value.getType(), result);
}

static LogicalResult checkPlacement(PEArrayOp array) {
  auto launch = array->getParentOfType<LaunchOp>();
  if (!launch || array->getParentOfType<ParallelOp>())
    return emitError(array.getLoc(),
                     "an array of PEs stands at a kernel's level of blocks");
  ThreadAnalysis threads(launch);
  const Control &control = threads.getControl(array);
  SetVector<Value> used(array->operand_begin(), array->operand_end());
  getUsedValuesDefinedAbove(array.getRegion(), used);
  for (Value value : llvm::to_vector(used))
    for (Operation *user : value.getUsers())
      if (isa<StoreOp>(user) && user->hasAttr(kHandOverAttr))
        used.insert(cast<StoreOp>(user).getValue());
  if (control.divergence != Level::Block || !control.mask.all() ||
      threads.getVariance(used.getArrayRef()) != Level::Block)
    return emitError(array.getLoc(),
                     "all threads of the block must reach an unfolded nest, "
                     "with the same values");
  return success();
}

/// Gives the block a thread for each PE, unless the program fixes their number.
static LogicalResult provideThreads(PEArrayOp array) {
  auto launch = array->getParentOfType<LaunchOp>();
  int64_t pes = llvm::product_of(array.getShape());
  std::optional<int64_t> threads = getConstantIntValue(launch.getThreads());
  if (threads >= pes)
    return success();
  ImplicitLocOpBuilder builder(array.getLoc(), launch);
  std::string message = "the array has " + std::to_string(pes) +
                        " PEs, but the block's threads are only ";
  if (!threads) {
    Value isEnough = arith::CmpIOp::create(
        builder, arith::CmpIPredicate::sge, launch.getThreads(),
        arith::ConstantIndexOp::create(builder, pes));
    AssertOp::create(builder, isEnough, message + "{0}", launch.getThreads());
    return success();
  }
  if (!collect<ParallelOp>(launch).empty())
    return emitError(array.getLoc()) << message << *threads;
  // Copies and multiplications are spread over a power of two.
  int64_t enough = collect<CollectiveOpInterface>(launch).size() ==
                           collect<StoreOp>(launch).size()
                       ? llvm::alignTo(pes, kWarpThreads)
                       : llvm::bit_ceil<uint64_t>(pes);
  launch.getThreadsMutable().set(
      arith::ConstantIndexOp::create(builder, enough));
  return success();
}

namespace {
/// Brings an output register to the PE that is `length` further on.
struct Wire {
  Type type;
  /// `stages[k]` holds what was sent `k + 1` steps ago.
  SmallVector<Value> stages = {};
  /// For values that leave their warp: two rows, which steps use in turn.
  Value mailbox = {};
};

class ArrayLowering {
public:
  explicit ArrayLowering(PEArrayOp array)
      : array(array), launch(array->getParentOfType<LaunchOp>()),
        builder(array.getLoc(), array), shape(array.getShape()),
        pes(llvm::product_of(shape)),
        threads(getConstantIntValue(launch.getThreads())) {}

  void run() {
    for (Value bound : array.getBounds())
      counts.push_back(prover.max(prover.get(bound), 0));
    passes.resize(counts.size());
    spreadOverBlocks();
    collectWires();
    enterThreads();
    buildRegisters();
    enterPasses();
    buildSteps();
    // The next pass may start with the row that this one ended with.
    if (hasMailboxes && hasPasses)
      buildBarrier();
    lowerPorts();
    array.erase();
  }

private:
  Value emit(const Poly &poly) {
    return IndexEmitter(prover, builder).emit(poly);
  }

  Value emitConditions(Facts conditions) {
    llvm::erase_if(conditions,
                   [&](const Poly &poly) { return prover.proves(poly); });
    return IndexEmitter(prover, builder).emitConditions(conditions);
  }

  Value emitI32(const Poly &poly) {
    return builder.createOrFold<arith::IndexCastOp>(builder.getI32Type(),
                                                    emit(poly));
  }

  bool isSerial(int64_t loop) {
    return llvm::is_contained(array.getSerial(), loop);
  }

  /// The passes that the array makes along `loop`.
  Poly countPasses(int64_t loop) {
    if (isSerial(loop))
      return counts[loop];
    int64_t along = array.getPes()[loop];
    return along == 0 || prover.getRange(counts[loop]).high <= along
               ? 1
               : prover.ceilDiv(counts[loop], along);
  }

  /// Makes the independent tiles the grid of a kernel that has one block.
  void spreadOverBlocks() {
    Polys tiles = llvm::map_to_vector<2>(
        array.getSpread(), [&](int64_t loop) { return countPasses(loop); });
    if (tiles.empty() || launch.getBounds().size() != 1 ||
        getConstantIntValue(launch.getBounds()[0]) != 1 ||
        !isAvailableBefore(prover, product(tiles), launch))
      return;
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPoint(launch);
    launch.getBoundsMutable().assign(emit(product(tiles)));
    Poly block = prover.get(launch.getBody()->getArgument(0));
    for (auto [loop, tile] :
         llvm::zip(array.getSpread(), prover.delinearize(block, tiles)))
      passes[loop] = tile;
  }

  std::pair<int64_t, int64_t> getWireKey(ChannelOp channel) const {
    return {channel.getPort(), getHopLength(channel.getHop(), shape)};
  }

  void collectWires() {
    for (ChannelOp channel : collect<ChannelOp>(array)) {
      auto [port, length] = getWireKey(channel);
      Wire &wire = wires[{port, length}];
      wire.type = channel.getType();
      if (wire.stages.size() < channel.getDelay())
        wire.stages.resize(channel.getDelay());
      if (wire.mailbox || !channel.leavesWarp())
        continue;
      hasMailboxes = true;
      wire.mailbox =
          buildAlloc(builder, channel.getLoc(), Storage::Shared, wire.type,
                     {builder.getIndexAttr(2), builder.getIndexAttr(pes)},
                     channel.getName());
    }
  }

  /// Goes on in the warps that have a PE.
  void enterThreads() {
    auto level =
        ParallelOp::create(builder, Level::Thread, launch.getThreads());
    builder.setInsertionPointToEnd(level.getBody());
    thread = prover.get(level.getBody()->getArgument(0));
    busy = prover.get(launch.getThreads());
    int64_t needed = llvm::alignTo(pes, kWarpThreads);
    if (threads > needed) {
      busy = needed;
      enterIf(builder, emitConditions({busy - 1 - thread}));
    }
  }

  Value buildRegister(Type type) {
    Value variable = buildVariable(builder, type);
    buildSet(builder, variable,
             arith::ConstantOp::create(builder, builder.getZeroAttr(type)));
    return variable;
  }

  void buildRegisters() {
    for (SendOp send : collect<SendOp>(array))
      ports[send.getPort()] = buildRegister(send.getValue().getType());
    for (Wire &wire : llvm::make_second_range(wires))
      for (Value &stage : wire.stages)
        stage = buildRegister(wire.type);
  }

  Poly enterLoop(const Poly &count) {
    if (count == 1)
      return 0;
    auto loop = ForeachOp::create(builder, emit(count));
    builder.setInsertionPointToEnd(loop.getBody());
    return prover.get(loop.getBody()->getArgument(0));
  }

  void enterPasses() {
    for (auto [loop, pass] : llvm::enumerate(passes)) {
      if (pass)
        continue;
      hasPasses |= countPasses(loop) != 1;
      pass = enterLoop(countPasses(loop));
    }
  }

  void buildSteps() {
    SmallVector<unsigned> timeLoops;
    Polys timeShape, indices(counts.size());
    Poly lag, drain;
    Facts isActive{pes - 1 - thread};
    Polys positions = prover.delinearize(prover.mod(thread, pes),
                                         Polys(shape.begin(), shape.end()));
    const Poly *position = positions.begin();
    for (auto [loop, along, skew] :
         llvm::enumerate(array.getPes(), array.getSkew())) {
      if (isSerial(loop)) {
        indices[loop] = *passes[loop];
        if (along != 0)
          addEquality(isActive, *position++, prover.mod(indices[loop], along));
      } else if (along != 0) {
        indices[loop] = *passes[loop] * along + *position;
        isActive.push_back(counts[loop] - 1 - indices[loop]);
        lag += *position++ * skew;
        drain += (along - 1) * skew;
      } else {
        timeLoops.push_back(loop);
        timeShape.push_back(counts[loop]);
      }
    }

    OpBuilder::InsertionGuard guard(builder);
    Poly step = enterLoop(product(timeShape) + drain), time = step - lag;
    isActive.append({time, product(timeShape) - 1 - time});
    if (!timeLoops.empty())
      for (auto [loop, index] :
           llvm::zip(timeLoops, prover.delinearize(time, timeShape)))
        indices[loop] = index;
    {
      OpBuilder::InsertionGuard inStep(builder);
      enterIf(builder, emitConditions(isActive));
      SmallVector<Value> values = IndexEmitter(prover, builder).emit(indices);
      sends = collect<SendOp>(array);
      channels = collect<ChannelOp>(array);
      array.walk([&](Operation *op) {
        if (isa<ReceiveOp, DrainOp>(op))
          choices.push_back(op);
      });
      IRRewriter(builder).inlineBlockBefore(
          array.getBody(), builder.getInsertionBlock(),
          builder.getInsertionPoint(), values);
    }
    buildExchange(prover.mod(step, 2));
  }

  void buildBarrier() {
    BarrierOp::create(builder, threads && pes <= kWarpThreads ? Level::Warp
                                                              : Level::Block);
  }

  /// Ends a step: each wire takes in what its register holds now.
  void buildExchange(const Poly &row) {
    Poly lane = prover.mod(thread, kWarpThreads);
    for (auto &[key, wire] : wires) {
      auto [port, length] = key;
      if (!wire.mailbox)
        continue;
      OpBuilder::InsertionGuard guard(builder);
      enterIf(builder, emitConditions({lane + length - kWarpThreads,
                                       pes - 1 - length - thread}));
      StoreOp::create(builder, buildGet(builder, ports[port]), wire.mailbox,
                      ValueRange{emit(row), emit(thread + length)});
    }
    if (hasMailboxes || array.getSynchronized())
      buildBarrier();

    for (auto &[key, wire] : wires) {
      auto [port, length] = key;
      if (wire.stages.empty())
        continue;
      for (size_t stage = wire.stages.size() - 1; stage != 0; --stage)
        buildSet(builder, wire.stages[stage],
                 buildGet(builder, wire.stages[stage - 1]));
      Value value = buildGet(builder, ports[port]);
      if (length != 0 && length < kWarpThreads)
        value =
            buildShuffle(builder, value, emitI32(prover.max(lane - length, 0)),
                         emitI32(countLanes()));
      buildSet(builder, wire.stages.front(), value);
      if (!wire.mailbox)
        continue;
      OpBuilder::InsertionGuard guard(builder);
      enterIf(builder, emitConditions({length - 1 - lane, thread - length,
                                       pes - 1 - thread}));
      buildSet(builder, wire.stages.front(),
               LoadOp::create(builder, wire.type, wire.mailbox,
                              ValueRange{emit(row), emit(thread)}));
    }
  }

  /// The threads of this warp.
  Poly countLanes() {
    if (prover.isMultipleOf(busy, kWarpThreads))
      return kWarpThreads;
    return prover.min(busy -
                          prover.floorDiv(thread, kWarpThreads) * kWarpThreads,
                      kWarpThreads);
  }

  /// Runs the region of a `receive` or a `drain` unless its condition holds.
  void lowerChoice(IRRewriter &rewriter, Operation *op) {
    auto branch = scf::IfOp::create(builder, op->getResultTypes(),
                                    op->getOperands().back(),
                                    /*addThenBlock=*/true,
                                    /*addElseBlock=*/false);
    builder.setInsertionPointToEnd(branch.thenBlock());
    scf::YieldOp::create(builder, op->getOperands().drop_back());
    branch.getElseRegion().takeBody(op->getRegion(0));
    builder.setInsertionPointToEnd(branch.elseBlock());
    Operation *yield =
        isa<ReceiveOp>(op) ? branch.elseBlock()->getTerminator() : nullptr;
    scf::YieldOp::create(builder, yield ? yield->getOperands() : ValueRange());
    if (yield)
      yield->erase();
    rewriter.replaceOp(op, branch);
  }

  void lowerPorts() {
    IRRewriter rewriter(builder);
    auto moveTo = [&](Operation *op) {
      builder.setLoc(op->getLoc());
      builder.setInsertionPoint(op);
    };
    for (SendOp send : sends) {
      moveTo(send);
      buildSet(builder, ports[send.getPort()], send.getValue());
      send.erase();
    }
    for (ChannelOp channel : channels) {
      moveTo(channel);
      Value stage =
          channel.getDelay() == 0
              ? ports[channel.getPort()]
              : wires[getWireKey(channel)].stages[channel.getDelay() - 1];
      rewriter.replaceOp(channel, buildGet(builder, stage));
    }
    for (Operation *op : choices) {
      moveTo(op);
      lowerChoice(rewriter, op);
    }
  }

  PEArrayOp array;
  LaunchOp launch;
  ImplicitLocOpBuilder builder;
  Prover prover;
  SmallVector<int64_t, 2> shape;
  int64_t pes;
  std::optional<int64_t> threads;

  Polys counts;
  /// For each loop, the tile or the serial index that is being worked on.
  SmallVector<std::optional<Poly>> passes;
  /// This thread, and how many take part.
  Poly thread, busy;
  bool hasPasses = false, hasMailboxes = false;
  std::map<int64_t, Value> ports;
  /// By port and length.
  std::map<std::pair<int64_t, int64_t>, Wire> wires;
  SmallVector<SendOp> sends;
  SmallVector<ChannelOp> channels;
  SmallVector<Operation *> choices;
};

struct LowerPEArraysPass
    : systolic::impl::LowerPEArraysBase<LowerPEArraysPass> {
  void runOnOperation() override {
    SmallVector<PEArrayOp> arrays = collect<PEArrayOp>(getOperation());
    if (arrays.empty())
      return markAllAnalysesPreserved();
    if (failed(verifyOrigins(getOperation())))
      return signalPassFailure();
    for (PEArrayOp array : arrays)
      if (failed(checkPlacement(array)) || failed(provideThreads(array)))
        return signalPassFailure();
    for (PEArrayOp array : arrays)
      ArrayLowering(array).run();
  }
};
} // namespace
