//===- TileFlowToAffine.cpp - One thread's loops and memrefs --------------===//

#include "Addresses.h"
#include "Atomics.h"
#include "Copies.h"
#include "Registers.h"
#include "croq/Analysis/Jumps.h"
#include "croq/Analysis/Leaders.h"
#include "croq/Conversion/Passes.h"
#include "croq/Dialect/TileFlow/IR/KernelOps.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

namespace croq {
#define GEN_PASS_DEF_CONVERTTILEFLOWTOAFFINE
#include "croq/Conversion/Passes.h.inc"
} // namespace croq

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

/// Moves the body of `op` to the insertion point, with `indices` for its
/// arguments.
static void inlineBody(OpBuilder &builder, Operation *op, ValueRange indices) {
  IRRewriter(builder).inlineBlockBefore(&op->getRegion(0).front(),
                                        builder.getInsertionBlock(),
                                        builder.getInsertionPoint(), indices);
}

//===----------------------------------------------------------------------===//
// Apply
//===----------------------------------------------------------------------===//

/// `coordinates` are those of the `apply` in thread 0, whose registers are
/// everyone's.
static void accessRegister(Prover &prover, Operation *access, Value fragment,
                           ValueRange indices, ArrayRef<Poly> coordinates) {
  // An index is one of the `apply`'s own, perhaps shifted by a constant.
  auto getCoordinate = [&](AtomId id) {
    return coordinates[cast<BlockArgument>(prover[id].value).getArgNumber()];
  };
  Polys element;
  for (auto [index, extent] :
       llvm::zip(indices, getSpanType(fragment).getShape()))
    element.push_back(
        extent == 1 ? 0 : prover.substitute(prover.get(index), getCoordinate));
  ThreadCode code(prover, access);
  Registers registers(code, fragment);
  if (auto store = dyn_cast<StoreOp>(access))
    registers.set(registers.find(element), store.getValue());
  else
    access->getResult(0).replaceAllUsesWith(
        registers.get(registers.find(element)));
}

static void lowerApplyBody(ThreadCode &code, ApplyOp apply,
                           const Layout &layout, const Poly &reg) {
  Prover &prover = code.prover;
  unsigned rank = apply.getBounds().size();
  Polys inFirstThread = layout.getCoordinates(prover, rank, reg, 0);
  Poly replica = layout.getReplica(prover, code.getRank());
  SmallVector<Operation *> lowered;
  apply.getBody()->walk([&](Operation *op) {
    if (isa<AtomicOp, PrintOp>(op) && replica != 0) {
      ThreadCode first(prover, op);
      first.when({-replica}, [&] { first.clone(*op); });
      lowered.push_back(op);
    }
    auto load = dyn_cast<LoadOp>(op);
    auto store = dyn_cast<StoreOp>(op);
    if (!load && !store)
      return;
    Value span = load ? load.getSpan() : store.getSpan();
    // Threads that hold copies of an element leave its effects to the first.
    // Adding it to a partial sum is one.
    SpanTypeInterface type = getSpanType(span);
    bool isEffect =
        store && replica != 0 && type.getStorage() != Storage::Local &&
        (!isFragment(span) ||
         product(prover.get(apply.getBounds())) != type.getNumElements());
    if (!isEffect && !isFragment(span))
      return;
    lowered.push_back(op);
    if (isEffect) {
      ThreadCode first(prover, op);
      first.when({-replica}, [&] { op = first.clone(*op); });
      if (isFragment(span))
        lowered.push_back(op);
    }
    if (isFragment(span))
      accessRegister(prover, op, span,
                     load ? load.getIndices() : store.getIndices(),
                     inFirstThread);
  });
  for (Operation *op : lowered)
    op->erase();
}

static void lowerApply(ApplyOp apply) {
  Prover prover;
  ThreadCode code(prover, apply);
  Polys shape = prover.get(apply.getBounds());
  auto runBody = [&](ArrayRef<Poly> coordinates) {
    inlineBody(code, apply,
               llvm::map_to_vector(coordinates, [&](const Poly &poly) {
                 return code.emit(poly);
               }));
  };
  if (!apply.getLayout()) {
    for (Poly &extent : shape)
      extent = prover.max(extent, 0);
    code.inTeam([&] {
      code.loop(code.getRank(), product(shape), code.getTeamSize(), Unroll::No,
                [&](const Poly &number) {
                  runBody(prover.delinearize(number, shape));
                });
    });
    return;
  }

  Layout layout(apply.getLayoutAttr());
  auto visit = [&](const Poly &reg) {
    Polys coordinates =
        layout.getCoordinates(prover, shape.size(), reg, code.getRank());
    Facts isReal;
    for (auto [coordinate, extent] : llvm::zip(coordinates, shape))
      isReal.push_back(extent - 1 - coordinate);
    code.when(isReal, [&] {
      lowerApplyBody(code, apply, layout, reg);
      runBody(coordinates);
    });
  };
  code.inTeam(
      [&] {
        code.loop(layout.getSize(LayoutInput::Register), Unroll::Fully, visit);
      },
      layout.getSize(LayoutInput::Thread));
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

static void lower(ThreadCode &code, LoadOp load) {
  // Outside `apply`, planning leaves only fragments of one element.
  if (isFragment(load.getSpan()))
    return load.replaceAllUsesWith(Registers(code, load.getSpan()).get(0));
  SpanAccessor span(code, load.getSpan());
  auto read = [&] {
    return fromStored(code, span.read(code.prover.get(load.getIndices())),
                      load.getType());
  };
  // No barrier orders the load in threads that do not use its value.
  Facts isLeader = getLeaderFacts(code.prover, load);
  load.replaceAllUsesWith(
      isLeader.empty()
          ? read()
          : code.select(isLeader, read,
                        code.constant(code.getZeroAttr(load.getType()))));
}

static void lower(ThreadCode &code, StoreOp store) {
  SpanAccessor span(code, store.getSpan());
  code.inTeam(
      [&] {
        span.write(toStored(code, store.getValue()),
                   code.prover.get(store.getIndices()));
      },
      1);
}

/// It stays, for one thread of its team to carry out.
static void lower(ThreadCode &code, PrintOp print) {
  code.inTeam([&] { code.clone(*print); }, 1);
}

/// Only the first thread of the team gets a result.
static void lower(ThreadCode &code, AtomicOp atomic) {
  SpanAccessor span(code, atomic.getSpan());
  Polys element = code.prover.get(atomic.getIndices());
  Value value = toStored(code, atomic.getValue());
  Value expected = atomic.getExpected();
  auto update = [&] {
    if (atomic.getKind() == AtomicKind::Exchange)
      return emitExchange(code, value,
                          expected ? toStored(code, expected) : Value(), span,
                          element);
    return emitAtomic(code,
                      *symbolizeCombiner(stringifyAtomicKind(atomic.getKind())),
                      value, span, element);
  };
  Facts conditions = span.getChain().locate(element).getConditions();
  addEquality(conditions, code.getRank(), 0);
  Value old = code.select(conditions, update,
                          code.constant(code.getZeroAttr(value.getType())));
  atomic.replaceAllUsesWith(fromStored(code, old, atomic.getType()));
}

/// The statement that next uses what `fill` writes, if its block has one.
static Operation *findNextUse(FillOp fill) {
  Operation *next = nullptr;
  for (Operation *user : fill.getSpan().getUsers()) {
    Operation *statement = fill->getBlock()->findAncestorOpInBlock(*user);
    if (statement && fill->isBeforeInBlock(statement) &&
        (!next || statement->isBeforeInBlock(next)))
      next = statement;
  }
  return next;
}

/// Whether the kernel does no more with registers than to sum products in
/// `accumulator` and store it.
static bool onlyAccumulates(LaunchOp launch, Value accumulator) {
  WalkResult result = launch.walk([&](Operation *op) {
    auto mma = dyn_cast<MmaOp>(op);
    auto copy = dyn_cast<FragmentCopyOp>(op);
    auto memory = dyn_cast<MemoryOp>(op);
    return (mma && mma.getAccumulator() != accumulator) ||
                   (copy && isFragment(copy.getDest())) ||
                   (memory && memory.getSpan() == accumulator &&
                    !llvm::all_of(op->getUsers(),
                                  llvm::IsaPred<memref::LoadOp>))
               ? WalkResult::interrupt()
               : WalkResult::advance();
  });
  return !result.wasInterrupted();
}

/// The wgmma with which each iteration of `loop` first uses `accumulator`.
/// Registers that nothing clears stay alive throughout an outer loop, so no
/// other work may want them.
static MmaOp findFirstProduct(ForeachOp loop, Value accumulator) {
  auto products = loop.getBody()->getOps<MmaOp>();
  if (loop.getBounds().size() != 1 || products.empty())
    return nullptr;
  MmaOp first = *products.begin();
  bool isFirst = llvm::none_of(accumulator.getUsers(), [&](Operation *user) {
    Operation *statement = loop.getBody()->findAncestorOpInBlock(*user);
    return statement && statement->isBeforeInBlock(first);
  });
  return isFirst && first.getWarpgroup() &&
                 onlyAccumulates(loop->getParentOfType<LaunchOp>(), accumulator)
             ? first
             : nullptr;
}

static void lower(ThreadCode &code, FillOp fill) {
  if (!isFragment(fill.getSpan()))
    return emitFill(code, fill.getValue(), fill.getSpan());
  bool isZero = matchPattern(fill.getValue(), m_PosZeroFloat()) ||
                matchPattern(fill.getValue(), m_Zero());
  Operation *next = isZero ? findNextUse(fill) : nullptr;
  if (auto mma = dyn_cast_if_present<MmaOp>(next); mma && mma.getWarpgroup())
    return mma->setDiscardableAttr(kOverwriteAttr, code.getUnitAttr());
  Facts isNeeded;
  if (auto loop = dyn_cast_if_present<ForeachOp>(next)) {
    Poly end = code.prover.get(loop.getBounds()[0]);
    MmaOp mma = findFirstProduct(loop, fill.getSpan());
    if (mma && loop.getStarts().empty() &&
        isAvailableBefore(code.prover, end, fill)) {
      mma->setDiscardableAttr(kOverwriteFirstAttr, code.getUnitAttr());
      isNeeded.push_back(-end);
    }
  }
  code.when(isNeeded, [&] {
    Registers registers(code, fill.getSpan());
    code.loop(registers.size(), Unroll::Fully,
              [&](const Poly &reg) { registers.set(reg, fill.getValue()); });
  });
}

static void lower(ThreadCode &code, CopyOp copy) {
  emitCopy(code, copy.getSource(), copy.getDest());
}

static void lower(ThreadCode &code, AtomicCopyOp copy) {
  emitAtomicCopy(code, copy.getKind(), copy.getSource(), copy.getDest());
}

static bool needsCpAsync(CopyOp copy) {
  return copy.getGrouped() && copy.getSource().getType().isInGlobalMemory() &&
         copy.getDest().getType().getStorage() == Storage::Shared;
}

static void lowerMemoryOps(func::FuncOp function) {
  SmallVector<Operation *> ops;
  function.walk([&](Operation *op) {
    if (isa<LoadOp, StoreOp, AtomicOp, FillOp, AtomicCopyOp, PrintOp>(op) ||
        (isa<CopyOp>(op) && !needsCpAsync(cast<CopyOp>(op))))
      ops.push_back(op);
  });
  Prover prover;
  for (Operation *op : ops) {
    ThreadCode code(prover, op);
    TypeSwitch<Operation *>(op)
        .Case<LoadOp, StoreOp, AtomicOp, FillOp, CopyOp, AtomicCopyOp, PrintOp>(
            [&](auto typed) { lower(code, typed); });
  }
  for (Operation *op : ops)
    op->erase();
}

//===----------------------------------------------------------------------===//
// Control flow
//===----------------------------------------------------------------------===//

static void lowerControl(ImplicitLocOpBuilder &builder, ParallelOp parallel) {
  Prover prover;
  Polys indices = prover.delinearize(getInstanceNumber(prover, parallel),
                                     prover.get(parallel.getBounds()));
  inlineBody(builder, parallel, IndexEmitter(prover, builder).emit(indices));
}

static void lowerControl(ImplicitLocOpBuilder &builder, ForeachOp nest) {
  Value zero = arith::ConstantIndexOp::create(builder, 0),
        one = arith::ConstantIndexOp::create(builder, 1);
  SmallVector<Value> indices;
  LoopLikeOpInterface loop;
  for (auto [dim, bound] : llvm::enumerate(nest.getBounds())) {
    loop = buildLoop(
        builder, nest.getStarts().empty() ? zero : nest.getStarts()[dim], bound,
        nest.getSteps().empty() ? one : nest.getSteps()[dim]);
    indices.push_back(*loop.getSingleInductionVar());
    builder.setInsertionPointToStart(indices.back().getParentBlock());
  }
  if (nest.getUnroll())
    requestUnrolling(loop, static_cast<int64_t>(*nest.getUnroll()));
  inlineBody(builder, nest, indices);
}

/// Where all threads leave a loop together, the iterations that they skip need
/// no barriers, and so need not run.
static void sinkBarriersIntoGuard(ForeachOp loop) {
  auto isBarrier = llvm::IsaPred<BarrierOp, ProxyFenceOp>;
  SmallVector<Operation *> barriers = llvm::filter_to_vector(
      llvm::make_pointer_range(*loop.getBody()), isBarrier);
  scf::IfOp guard =
      barriers.empty() ? nullptr : findLoopGuard(*loop.getBody(), isBarrier);
  if (!guard)
    return;
  ThreadAnalysis threads(loop->getParentOfType<LaunchOp>());
  if (threads.getVariance(guard.getCondition()) != Level::Block)
    return;
  for (Operation *barrier : llvm::reverse(barriers))
    barrier->moveBefore(&guard.thenBlock()->front());
}

static void lowerControl(ImplicitLocOpBuilder &builder, InThreadsOp region) {
  builder.setInsertionPoint(
      scf::IfOp::create(builder, region.getCondition()).thenYield());
  inlineBody(builder, region, {});
}

namespace {
struct ConvertTileFlowToAffinePass
    : croq::impl::ConvertTileFlowToAffineBase<ConvertTileFlowToAffinePass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (failed(verifyPlanned(function)))
      return signalPassFailure();
    function.walk(sinkBarriersIntoGuard);
    function.walk([](ApplyOp apply) {
      lowerApply(apply);
      apply.erase();
    });
    if (failed(passSpansByAddress(function)))
      return signalPassFailure();
    lowerMemoryOps(function);
    // Inner levels go first, since they ask for the width of the outer ones.
    function.walk([](Operation *op) {
      TypeSwitch<Operation *>(op).Case<ParallelOp, ForeachOp, InThreadsOp>(
          [](auto typed) {
            ImplicitLocOpBuilder builder(typed.getLoc(), typed);
            lowerControl(builder, typed);
            typed.erase();
          });
    });
    eraseDeadOps(function);
  }
};
} // namespace
