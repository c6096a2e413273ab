//===- Events.cpp - Events as mbarriers -----------------------------------===//

#include "Lowerings.h"

#include "croq/Target/Arch.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

static EventAllocOp getAlloc(Value events) {
  return events.getDefiningOp<EventAllocOp>();
}

static Value emitBarrier(ThreadCode &code, Value events, const Poly &slot) {
  Value base = memref::ExtractAlignedPointerAsIndexOp::create(
      code, buildSharedMemory(code));
  Poly address = code.prover.get(base) +
                 code.prover.get(getAlloc(events).getOffset()) +
                 slot * kMBarrierBytes;
  return LLVM::IntToPtrOp::create(
      code, LLVM::LLVMPointerType::get(code.getContext(), 3),
      code.emitI32(address));
}

template <typename OpT>
static Poly getSlot(Prover &prover, OpT op) {
  Poly index = prover.get(op.getIndex());
  return op.getCyclic() ? prover.mod(index, op.getEvent().getType().getSlots())
                        : index;
}

/// Whether an op that passes `test` is sure to have run before `op`.
template <typename OpT>
static bool follows(Operation *op, function_ref<bool(OpT)> test) {
  for (; !isa<LaunchOp>(op); op = op->getParentOp())
    for (Operation *other = op; other; other = other->getPrevNode())
      if (isa<OpT>(other) && test(cast<OpT>(other)))
        return true;
  return false;
}

namespace {
/// What must follow the first thread's initialisation of the events, and is not
/// among the kernel's own statements before their first uses.
struct Publication {
  explicit Publication(LaunchOp launch) {
    launch.walk([&](Operation *op) {
      if (!isa<EventWaitOp, EventTriggerOp>(op))
        return;
      auto trigger = dyn_cast<EventTriggerOp>(op);
      bool isFirstThread = trigger && trigger.getTeamAttr().isWholeBlock();
      needsBarrier |=
          !isFirstThread && !follows<BarrierOp>(op, [](BarrierOp barrier) {
            return barrier.getLevel() == Level::Block && !barrier.getThreads();
          });
      if (trigger && !trigger.getFutures().empty())
        needsFence |= !isFirstThread || launch.getClusterSize() > 1 ||
                      !follows<ProxyFenceOp>(op, [](auto) { return true; });
    });
  }

  bool needsBarrier = false, needsFence = false;
};
} // namespace

Events::Events(Prover &prover, LaunchOp launch) {
  SmallVector<EventAllocOp> arrays;
  launch.walk([&](EventAllocOp events) { arrays.push_back(events); });
  if (arrays.empty())
    return;
  ThreadCode code(prover, &launch.getBody()->front());
  for (EventAllocOp events : arrays) {
    Value bits = memref::AllocaOp::create(
        code, MemRefType::get({}, code.getIndexType()));
    memref::StoreOp::create(code, code.emit(0), bits);
    phases[events] = bits;
  }
  Publication publication(launch);
  code.when({-prover.getThreadId(code.op)}, [&] {
    for (EventAllocOp events : arrays) {
      for (int64_t slot : llvm::seq(events.getType().getSlots())) {
        Poly count = events.getArrivals() ? (*events.getArrivals())[slot]
                                          : prover.get(launch.getThreads());
        Value barrier = emitBarrier(code, events, slot);
        NVVM::MBarrierInitOp::create(code, barrier, code.emitI32(count),
                                     Value());
      }
    }
    // TMA updates the barriers from its own proxy.
    if (publication.needsFence)
      ProxyFenceOp::create(code, false);
    if (launch.getClusterSize() > 1)
      NVVM::FenceMbarrierInitOp::create(code);
  });
  if (launch.getClusterSize() == 1) {
    if (publication.needsBarrier)
      gpu::BarrierOp::create(code);
    return;
  }
  // The fence above has released all that there is so far.
  NVVM::ClusterArriveRelaxedOp::create(code, UnitAttr());
  NVVM::ClusterWaitOp::create(code, UnitAttr());
}

void Events::lower(ThreadCode &code, EventWaitOp wait) {
  Prover &prover = code.prover;
  Poly slot = getSlot(prover, wait), generation;
  if (wait.getCyclic()) {
    generation = prover.floorDiv(prover.get(wait.getIndex()),
                                 wait.getEvent().getType().getSlots());
  } else {
    Value variable = phases.at(wait.getEvent()), position = code.emit(slot);
    Value bits = memref::LoadOp::create(code, variable);
    generation =
        prover.get(arith::ShRUIOp::create(code, bits, position).getResult());
    Value flip = arith::ShLIOp::create(code, code.emit(1), position);
    memref::StoreOp::create(code, arith::XOrIOp::create(code, bits, flip),
                            variable);
  }
  // A new mbarrier counts the phase before its first as complete.
  Value parity = code.emitI32(
      prover.mod(generation + getAlloc(wait.getEvent()).getReady(), 2));
  StringRef test = getArch(wait).hasTma ? "try_wait" : "test_wait";
  code.emitPtx(
      "{\n.reg .pred done;\nWAIT:\nmbarrier." + test +
          ".parity.shared::cta.b64 done, [$0], $1;\n@!done bra WAIT;\n}",
      "r,r,~{memory}", {emitBarrier(code, wait.getEvent(), slot), parity});
}

static void arriveInCluster(ThreadCode &code, Value barrier) {
  for (int64_t block :
       llvm::seq(code.op->getParentOfType<LaunchOp>().getClusterSize()))
    code.emitPtx("{\n.reg .b32 remote;\nmapa.shared::cluster.u32 remote, $0, " +
                     Twine(block) +
                     ";\nmbarrier.arrive.shared::cluster.b64 _, [remote];\n}",
                 "r,~{memory}", barrier);
}

LogicalResult Events::lower(ThreadCode &code, EventTriggerOp trigger) {
  LogicalResult result = success();
  auto arrive = [&] {
    Value barrier =
        emitBarrier(code, trigger.getEvent(), getSlot(code.prover, trigger));
    if (trigger.getCluster())
      return arriveInCluster(code, barrier);
    if (trigger.getFutures().empty())
      return void(
          NVVM::MBarrierArriveOp::create(code, Type(), barrier, Value()));
    int64_t bytes = 0;
    for (Value future : trigger.getFutures()) {
      SpanTypeInterface data =
          cast<FutureTypeInterface>(future.getType()).getDataType();
      bytes += data.getNumElements() * data.getElementBytes();
    }
    NVVM::MBarrierArriveExpectTxOp::create(
        code, Type(), barrier, code.emitI32(bytes), NVVM::MemScopeKind::CTA,
        false, Value());
    for (Value future : trigger.getFutures())
      if (failed(emitTmaLoad(code, future.getDefiningOp<TmaLoadOp>(), barrier)))
        result = failure();
  };
  code.inTeam(arrive, 1);
  return result;
}
