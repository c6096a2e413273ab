//===- TileFlowToNVGPU.cpp - The hardware's own instructions --------------===//

#include "Copies.h"
#include "Lowerings.h"
#include "croq/Analysis/Accesses.h"
#include "croq/Conversion/Passes.h"
#include "croq/Dialect/TileFlow/IR/KernelOps.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

namespace croq {
#define GEN_PASS_DEF_CONVERTTILEFLOWTONVGPU
#include "croq/Conversion/Passes.h.inc"
} // namespace croq

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

/// Half of what the hardware gives a thread.
constexpr int64_t kMaxLocalBytes = 256 * 1024;

static MemRefType getSharedMemoryType(Builder &builder) {
  return MemRefType::get({0}, builder.getI8Type(), MemRefLayoutAttrInterface(),
                         builder.getI64IntegerAttr(3));
}

Value croq::buildSharedMemory(ImplicitLocOpBuilder &builder) {
  return memref::GetGlobalOp::create(builder, getSharedMemoryType(builder),
                                     kSharedMemoryName);
}

static void lowerCommit(ThreadCode &code, CommitOp commit) {
  if (commit.getEngine() == Engine::Dma)
    NVVM::CpAsyncCommitGroupOp::create(code);
  else if (commit.getEngine() == Engine::TmaStore)
    NVVM::CpAsyncBulkCommitGroupOp::create(code);
  else
    NVVM::WgmmaGroupSyncAlignedOp::create(code);
}

/// Where every copy fell back on ordinary loads, there is nothing to wait for.
static void eraseEmptyGroups(LaunchOp launch) {
  if (launch
          .walk(
              [](nvgpu::DeviceAsyncCopyOp) { return WalkResult::interrupt(); })
          .wasInterrupted())
    return;
  launch.walk([](Operation *op) {
    if (isa<NVVM::CpAsyncCommitGroupOp, NVVM::CpAsyncWaitGroupOp>(op))
      op->erase();
  });
}

static void lowerWait(ThreadCode &code, WaitGroupOp wait) {
  if (wait.getEngine() == Engine::Dma)
    NVVM::CpAsyncWaitGroupOp::create(code, wait.getPending());
  else if (wait.getEngine() == Engine::TmaStore)
    NVVM::CpAsyncBulkWaitGroupOp::create(
        code, wait.getPending(),
        wait.getWrites().empty() ? code.getUnitAttr() : nullptr);
  else
    lowerMmaWait(code, wait);
}

void croq::buildClusterBarrier(ImplicitLocOpBuilder &builder) {
  NVVM::ClusterArriveOp::create(builder, UnitAttr());
  NVVM::ClusterWaitOp::create(builder, UnitAttr());
}

static void lowerSetRegisters(ThreadCode &code, SetRegistersOp op) {
  NVVM::SetMaxRegisterOp::create(code, op.getCount(),
                                 op.getIncrease()
                                     ? NVVM::SetMaxRegisterAction::increase
                                     : NVVM::SetMaxRegisterAction::decrease);
}

static void lowerBarrier(ThreadCode &code, BarrierOp barrier) {
  if (barrier.getLevel() == Level::Cluster)
    return buildClusterBarrier(code);
  if (!barrier.getThreads())
    return void(gpu::BarrierOp::create(code));
  Value threads = code.emitI32(llvm::SignExtend64<32>(*barrier.getThreads()));
  if (!barrier.getId())
    return void(NVVM::SyncWarpOp::create(code, threads));
  Poly id = barrier.getIdAttr().getInt();
  if (int64_t width = getLevelWidth(barrier.getLevel()))
    id += code.prover.floorDiv(code.prover.getThreadId(barrier), width);
  NVVM::BarrierOp::create(code, Type(), code.emitI32(id), threads, nullptr,
                          Value());
}

static void lowerNamedBarrier(ThreadCode &code, NamedBarrierOp barrier) {
  Value id = code.emitI32(code.prover.get(barrier.getId()));
  Value threads = code.emitI32(code.prover.get(barrier.getThreads()));
  if (barrier.getWait())
    NVVM::BarrierOp::create(code, Type(), id, threads, nullptr, Value());
  else
    NVVM::BarrierArriveOp::create(code, id, threads);
}

static void lowerFence(ProxyFenceOp fence) {
  IRRewriter rewriter(fence);
  if (fence.getGlobal())
    rewriter.replaceOpWithNewOp<NVVM::FenceProxyOp>(
        fence, NVVM::ProxyKind::async, nullptr);
  else
    rewriter.replaceOpWithNewOp<NVVM::FenceProxyOp>(
        fence, NVVM::ProxyKind::async_shared,
        NVVM::SharedSpaceAttr::get(fence.getContext(),
                                   NVVM::SharedSpace::shared_cta));
}

static LogicalResult lowerStatements(LaunchOp launch) {
  SmallVector<Operation *> ops;
  launch.walk([&](Operation *op) {
    if (isa<CollectiveOpInterface, CommitOp, BarrierOp, EventWaitOp,
            SetRegistersOp, GridBarrierOp, NamedBarrierOp, FenceOp>(op) &&
        !isa<PrintOp>(op))
      ops.push_back(op);
  });
  Prover prover;
  Events events(prover, launch);
  for (Operation *op : ops) {
    ThreadCode code(prover, op);
    LogicalResult result = success();
    TypeSwitch<Operation *>(op)
        .Case([&](CopyOp copy) {
          emitCopy(code, copy.getSource(), copy.getDest(), /*useCpAsync=*/true);
        })
        .Case([&](TmaStoreOp store) { lowerTmaStore(code, store); })
        .Case([&](CommitOp commit) { lowerCommit(code, commit); })
        .Case([&](WaitGroupOp wait) { lowerWait(code, wait); })
        .Case([&](BarrierOp barrier) { lowerBarrier(code, barrier); })
        .Case([&](GridBarrierOp) { lowerGridBarrier(code); })
        .Case([&](NamedBarrierOp barrier) { lowerNamedBarrier(code, barrier); })
        .Case([&](FenceOp fence) {
          NVVM::MembarOp::create(code, fence.getDevice()
                                           ? NVVM::MemScopeKind::GPU
                                           : NVVM::MemScopeKind::CTA);
        })
        .Case([&](SetRegistersOp set) { lowerSetRegisters(code, set); })
        .Case([&](EventWaitOp wait) { events.lower(code, wait); })
        .Case([&](EventTriggerOp trigger) {
          result = events.lower(code, trigger);
        })
        // A load is issued with the trigger that it is bound to.
        .Case([&](TmaLoadOp) {})
        .Case([&](MmaOp mma) { result = lowerMma(code, mma); })
        .Case([&](FragmentCopyOp copy) { lowerFragmentCopy(code, copy); })
        .Case([&](ReduceOp reduce) { lowerReduce(code, reduce); })
        .Case([&](ScanOp scan) { lowerScan(code, scan); })
        .Default([&](Operation *) {
          result =
              op->emitOpError("should have been lowered to affine loops first");
        });
    if (failed(result))
      return failure();
  }
  for (Operation *op : llvm::reverse(ops))
    op->erase();
  launch.walk(lowerFence);
  eraseEmptyGroups(launch);
  launch.walk([](scf::IfOp branch) {
    OpBuilder builder(branch);
    if (branch->removeAttr(kAlwaysTakenAttr))
      branch.getConditionMutable().assign(
          arith::ConstantIntOp::create(builder, branch.getLoc(), 1, 1));
  });
  return success();
}

static LogicalResult lowerBuffer(AllocOp alloc) {
  SmallVector<MemoryOp> users;
  for (Operation *user : alloc->getUsers())
    if (auto memory = dyn_cast<MemoryOp>(user))
      users.push_back(memory);
  if (users.empty())
    return success();
  Prover prover;
  ImplicitLocOpBuilder builder(alloc.getLoc(), alloc);
  SpanTypeInterface span = alloc.getType();
  MemRefType type = users[0].getType();
  Value memory;
  if (span.getStorage() == Storage::Shared) {
    Value size = IndexEmitter(prover, builder)
                     .emit(prover.floorDiv(getBufferBytes(prover, alloc),
                                           span.getElementBytes()));
    memory = memref::ViewOp::create(builder, type, buildSharedMemory(builder),
                                    alloc.getOffset(), size);
  } else {
    int64_t size =
        alloc.getLayout()
            ? Layout(alloc.getLayoutAttr()).getSize(LayoutInput::Register)
            : span.getNumElements();
    if (size * span.getElementBytes() > kMaxLocalBytes)
      return emitError(alloc.getLoc())
             << "a local buffer has at most " << kMaxLocalBytes
             << " bytes, but this one has " << size * span.getElementBytes();
    memory = memref::AllocaOp::create(
        builder, MemRefType::get({size}, type.getElementType()));
  }
  for (MemoryOp user : users)
    user.replaceAllUsesWith(memory);
  return success();
}

namespace {
struct ConvertTileFlowToNVGPUPass
    : croq::impl::ConvertTileFlowToNVGPUBase<ConvertTileFlowToNVGPUPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (failed(verifyPlanned(module)))
      return signalPassFailure();
    SmallVector<LaunchOp> launches;
    module.walk([&](LaunchOp launch) { launches.push_back(launch); });
    for (LaunchOp launch : launches)
      if (failed(lowerStatements(launch)) ||
          launch
              .walk(
                  [](AllocOp alloc) { return WalkResult(lowerBuffer(alloc)); })
              .wasInterrupted())
        return signalPassFailure();
    eraseDeadOps(module);

    if (llvm::none_of(launches, [](LaunchOp launch) {
          return launch.getSharedBytes() != nullptr;
        }))
      return;
    if (Operation *other = module.lookupSymbol(kSharedMemoryName)) {
      emitError(other->getLoc())
          << "the name '" << kSharedMemoryName << "' is reserved";
      return signalPassFailure();
    }
    auto builder =
        ImplicitLocOpBuilder::atBlockBegin(module.getLoc(), module.getBody());
    memref::GlobalOp::create(
        builder, kSharedMemoryName, nullptr, getSharedMemoryType(builder),
        nullptr, false, builder.getI64IntegerAttr(getSwizzleAlignment(128)));
  }
};
} // namespace
