//===- Tma.cpp - Bulk tensor copies ---------------------------------------===//

#include "croq/Analysis/Tma.h"
#include "Copies.h"
#include "Lowerings.h"
#include "croq/Analysis/Remarks.h"
#include "croq/Target/Arch.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

/// Past every array that TMA takes, yet a legal, aligned 32-bit coordinate.
constexpr int64_t kMaxCoordinate = (int64_t{1} << 31) - 16;

constexpr unsigned kClusterAddressSpace = 7;

// The results of `createpolicy.fractional.L2::evict_first` and `::evict_last`.
constexpr int64_t kEvictFirstPolicy = 0x12F0000000000000;
constexpr int64_t kEvictLastPolicy = 0x14F0000000000000;

namespace {
/// A transfer, cut into the boxes that single instructions move.
class TmaTransfer {
public:
  TmaTransfer(ThreadCode &code, Value globalSpan, Value sharedSpan)
      : code(code), prover(code.prover), global(prover, globalSpan),
        shared(code, sharedSpan), box(getTmaBox(prover, shared.getChain())) {}

  /// TMA writes and reads all of its boxes in shared memory.
  bool isPossible() {
    std::optional<Facts> interior = shared.getInteriorConditions();
    return box && interior && interior->empty() &&
           getMemoryDims(prover, global);
  }

  Polys getOrigin() const {
    return global.locate(Polys(box->size())).coordinates;
  }
  const ViewChain &getGlobal() const { return global; }

  void forEachBox(
      bool isStore,
      function_ref<void(Value map, Value pointer, ValueRange coordinates)>
          issue) {
    Value map = buildTensorMap(isStore);
    Polys counts;
    for (auto [extent, size] : llvm::zip(global.getShape(), *box))
      counts.push_back(prover.floorDiv(extent, size));
    if (isExplaining(map.getDefiningOp()))
      explainChoice(
          map.getDefiningOp(),
          llvm::formatv("One thread has TMA {0} the tile in {1} of {2:$[ × ]}; "
                        "the hardware minds the array's edges.",
                        isStore ? "store" : "load",
                        product(counts) == 1 ? "one box" : "several boxes",
                        llvm::iterator_range(*box)));
    code.loop(product(counts), Unroll::No, [&](const Poly &number) {
      Polys start = prover.delinearize(number, counts);
      for (auto [coordinate, size] : llvm::zip(start, *box))
        coordinate *= size;
      SmallVector<Value> coordinates;
      Polys origin = global.locate(start).coordinates;
      for (auto [coordinate, extent] :
           llvm::reverse(llvm::zip(origin, global.getMemoryShape()))) {
        // The extent fits 32 bits, but a tile that is far outside need not.
        if (!code.proves(extent + kMaxTmaBoxExtent - coordinate))
          coordinate = prover.min(coordinate, kMaxCoordinate);
        if (!code.proves(coordinate + kMaxCoordinate))
          coordinate = prover.max(coordinate, -kMaxCoordinate);
        coordinates.push_back(code.emitI32(coordinate));
      }
      // The hardware applies the swizzle.
      issue(map,
            shared.emitPointer(code.emit(shared.getChain().getOffset(start))),
            coordinates);
    });
  }

private:
  Value buildTensorMap(bool isStore) {
    SmallVector<int64_t> memoryBox(global.getMemoryShape().size(), 1);
    SmallVector<int64_t> dims = *getMemoryDims(prover, global);
    for (auto [dim, size] : llvm::zip(dims, *box))
      if (dim >= 0)
        memoryBox[dim] = size;
    ImplicitLocOpBuilder host(code.getLoc(),
                              code.op->getParentOfType<LaunchOp>());
    IndexEmitter emitter(prover, host);
    SmallVector<Value> shape = emitter.emit(global.getMemoryShape());
    return TensorMapOp::create(
        host, LLVM::LLVMPointerType::get(host.getContext()),
        getSpanName(global.getRoot()), getRootSpan(global.getRoot()), shape,
        emitter.emit(global.getMemoryStrides()), memoryBox,
        shared.getChain().getLayout()->getSwizzle(), isStore);
  }

  ThreadCode &code;
  Prover &prover;
  ViewChain global;
  SpanAccessor shared;
  std::optional<SmallVector<int64_t>> box;
};
} // namespace

LogicalResult croq::emitTmaLoad(ThreadCode &code, TmaLoadOp load,
                                Value barrier) {
  code.setLoc(load.getLoc());
  TmaTransfer transfer(code, load.getSource(), load.getDest());
  if (!transfer.isPossible())
    return emitError(
        load.getLoc(),
        "TMA cannot write this part of a shared buffer: it must have a static "
        "shape, lie inside the buffer, and start at a multiple of 128 bytes; "
        "use 'dma.copy'");
  Value policy;
  if (load.getEvict())
    policy = code.constant(code.getI64IntegerAttr(
        load.getEvict() == Eviction::First ? kEvictFirstPolicy
                                           : kEvictLastPolicy));
  Facts issues;
  Value receivers;
  if (load.getMulticast()) {
    auto launch = load->getParentOfType<LaunchOp>();
    receivers = arith::ConstantIntOp::create(
        code, (1 << launch.getClusterSize()) - 1, 16);
    for (auto [index, size] : llvm::zip(launch.getBody()->getArguments(),
                                        launch.getClusterAttr().asArrayRef()))
      issues.push_back(-code.prover.mod(code.prover.get(index), size));
  }
  auto issue = [&](Value map, Value pointer, ValueRange coordinates) {
    // A block's own addresses are valid in the cluster's window as they are,
    // and older drivers know only that form of the instruction.
    pointer = LLVM::IntToPtrOp::create(
        code,
        LLVM::LLVMPointerType::get(code.getContext(), kClusterAddressSpace),
        LLVM::PtrToIntOp::create(code, code.getI32Type(), pointer).getResult());
    NVVM::CpAsyncBulkTensorGlobalToSharedClusterOp::create(
        code, pointer, map, coordinates, barrier, ValueRange(), receivers,
        policy, NVVM::TMALoadMode::TILE, /*isCTAOnly=*/false, nullptr, Value());
  };
  code.when(issues, [&] { transfer.forEachBox(/*isStore=*/false, issue); });
  return success();
}

void croq::lowerTmaStore(ThreadCode &code, TmaStoreOp store) {
  TmaTransfer transfer(code, store.getDest(), store.getSource());
  if (!transfer.isPossible()) {
    explainChoice(store,
                  "No TMA: no box covers this part of the shared buffer.");
    return emitCopy(code, store.getSource(), store.getDest());
  }

  Prover &prover = code.prover;
  Polys origin = transfer.getOrigin();
  int64_t multiple =
      kTmaGlobalAlignment / store.getDest().getType().getElementBytes();
  Facts isSafe(origin.begin(), origin.end());
  isSafe.push_back(-prover.mod(origin.back(), multiple));
  // A store that is cut off may run on to the next 16-byte boundary.
  Poly row = transfer.getGlobal().getMemoryShape().back();
  isSafe.push_back(
      prover.max(-prover.mod(row, multiple),
                 row - origin.back() - transfer.getGlobal().getShape().back()));
  if (isExplaining(store) && !code.dropProved(isSafe).empty())
    explainChoice(
        store,
        "A tile that starts outside the array, or is cut off a 16-byte "
        "boundary, takes ordinary stores, since TMA could write past it.");
  auto issue = [&](Value map, Value pointer, ValueRange coordinates) {
    NVVM::CpAsyncBulkTensorSharedCTAToGlobalOp::create(
        code, map, pointer, coordinates, Value(), NVVM::TMAStoreMode::TILE,
        Value());
  };
  code.when(
      isSafe,
      [&] {
        code.inTeam([&] { transfer.forEachBox(/*isStore=*/true, issue); }, 1);
      },
      [&] { emitEdgeCopy(code, store.getSource(), store.getDest()); });
}
