//===- PlanSharedMemory.cpp - Offsets in shared memory --------------------===//

#include "Obligations.h"
#include "Planning.h"
#include "Spelling.h"
#include "croq/Analysis/Remarks.h"

namespace croq::tileflow {
#define GEN_PASS_DEF_PLANSHAREDMEMORY
#include "croq/Dialect/TileFlow/Transforms/Passes.h.inc"
} // namespace croq::tileflow

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

/// Sharing the compiler's own buffers up to this size is not worth a barrier.
constexpr int64_t kMaxUnsharedBytes = 256;

namespace {
struct Slot {
  Operation *alloc;
  Poly bytes;
  int64_t alignment;
  /// In the numbering of the launch's ops.
  Interval lifetime;
  Poly offset = 0;

  bool isLiveWith(const Slot &other) const {
    return lifetime.low <= other.lifetime.high &&
           other.lifetime.low <= lifetime.high;
  }
};

class MemoryPlanner {
public:
  explicit MemoryPlanner(LaunchOp launch) : launch(launch), threads(launch) {}

  /// Places the buffers without changing the IR, and returns their total.
  Poly measure() {
    number();
    launch.walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (auto events = dyn_cast<EventAllocOp>(op))
        slots.push_back({op,
                         events.getType().getSlots() * kMBarrierBytes,
                         kMBarrierBytes,
                         {}});
      else if (auto alloc = dyn_cast<AllocOp>(op);
               alloc && hasStorage(alloc, Storage::Shared))
        slots.push_back({op, getBytes(alloc), getBufferAlignment(alloc),
                         getLifetime(alloc)});
    });
    return place();
  }

  LogicalResult run() {
    Poly total = measure();
    if (slots.empty())
      return success();
    if (failed(checkTotal(total)))
      return failure();

    ImplicitLocOpBuilder builder(launch.getLoc(), launch);
    launch.getSharedBytesMutable().assign(
        IndexEmitter(prover, builder).emit(total));
    for (Slot &slot : slots) {
      if (explainPlacement(slot.alloc))
        recordLifetime(slot);
      builder.setInsertionPoint(slot.alloc);
      Value offset = IndexEmitter(prover, builder).emit(slot.offset);
      if (auto alloc = dyn_cast<AllocOp>(slot.alloc))
        alloc.getOffsetMutable().assign(offset);
      else
        cast<EventAllocOp>(slot.alloc).getOffsetMutable().assign(offset);
    }
    return success();
  }

private:
  /// An atomic on a byte swaps the pair that it is in.
  Poly getBytes(AllocOp alloc) {
    Poly bytes = getBufferBytes(prover, alloc);
    bool hasAtomics = alloc.getType().getElementBytes() == 1 &&
                      llvm::any_of(getFinalUses(alloc), [](OpOperand *use) {
                        return isa<AtomicOp, AtomicCopyOp>(use->getOwner());
                      });
    return hasAtomics ? prover.ceilDiv(bytes, 2) * 2 : bytes;
  }

  void number() {
    int64_t next = 0;
    launch.walk([&](Operation *op, const WalkStage &stage) {
      if (stage.isBeforeAllRegions())
        ranges[op].low = next++;
      if (stage.isAfterAllRegions())
        ranges[op].high = next++;
    });
    for (InThreadsOp region : collect<InThreadsOp>(launch))
      if (region.getAsync())
        extend(concurrent, ranges[region]);
  }

  void recordLifetime(const Slot &slot) {
    Builder builder(launch);
    auto [low, high] = slot.lifetime;
    SmallVector<Attribute, 4> fields{builder.getI64IntegerAttr(low),
                                     builder.getI64IntegerAttr(high), nullptr,
                                     nullptr};
    for (auto [op, range] : ranges) {
      if (range.low == low)
        fields[2] = LocationAttr(op->getLoc());
      if (range.high != high)
        continue;
      // A loop lasts until the last line of its body.
      Operation *last = op;
      op->walk([&](CollectiveOpInterface nested) { last = nested; });
      fields[3] = LocationAttr(last->getLoc());
    }
    if (fields[2] && fields[3])
      slot.alloc->setDiscardableAttr(kLifetimeAttr,
                                     builder.getArrayAttr(fields));
  }

  static void extend(Interval &range, Interval other) {
    range = {std::min(range.low, other.low), std::max(range.high, other.high)};
  }

  void addUse(Interval &lifetime, Operation *user, Operation *alloc) {
    extend(lifetime, ranges[user]);
    for (Operation *op = user; op != launch; op = op->getParentOp()) {
      Operation *parent = op->getParentOp();
      const Control &control = threads.getControl(op);
      // Where threads part ways, no barrier could separate two owners of a
      // byte.
      bool isSplit = parent != launch && (control.divergence != Level::Block ||
                                          !control.mask.all());
      bool isCarried = isLoop(parent) && !parent->isAncestor(alloc);
      if (isSplit || isCarried)
        extend(lifetime, ranges[parent]);
      if (auto region = dyn_cast<InThreadsOp>(parent);
          region && region.getAsync())
        extend(lifetime, concurrent);
    }
  }

  Interval getLifetime(AllocOp alloc) {
    if (!alloc.getName() && !alloc.getImplicit() &&
        prover.getRange(getBufferBytes(prover, alloc)).high <=
            kMaxUnsharedBytes)
      return {};
    Interval lifetime{INT64_MAX, INT64_MIN};
    for (OpOperand *use : getFinalUses(alloc)) {
      Operation *user = use->getOwner();
      addUse(lifetime, user, alloc);
      // Another block decides when a multicast writes.
      if (auto load = dyn_cast<TmaLoadOp>(user); load && load.getMulticast())
        return {};
      // A TMA load writes until its event is waited for.
      for (Operation *trigger : user->getUsers())
        if (auto bound = dyn_cast<EventTriggerOp>(trigger))
          for (Operation *wait : bound.getEvent().getUsers())
            addUse(lifetime, wait, alloc);
    }
    return lifetime;
  }

  /// The lowest offset at which `slot` meets none of `placed`, which is sorted
  /// by offset.
  static int64_t findGap(const Slot &slot, ArrayRef<Slot *> placed) {
    int64_t offset = 0;
    for (const Slot *other : placed) {
      if (!slot.isLiveWith(*other))
        continue;
      if (offset + *slot.bytes.getConstant() <= *other->offset.getConstant())
        break;
      offset = std::max<int64_t>(
          offset, llvm::alignTo(*(other->offset + other->bytes).getConstant(),
                                slot.alignment));
    }
    return offset;
  }

  /// The first offset past all of `placed` that are live together with `slot`.
  Poly findEnd(const Slot &slot, ArrayRef<Slot *> placed) {
    Poly end;
    for (const Slot *other : placed)
      if (slot.isLiveWith(*other))
        end = prover.max(end, other->offset + other->bytes);
    return prover.ceilDiv(end, slot.alignment) * slot.alignment;
  }

  /// Strictly aligned and large buffers go first, and those of run-time size
  /// last.
  Poly place() {
    SmallVector<Slot *> order(llvm::make_pointer_range(slots)), placed;
    llvm::sort(order, [](const Slot *lhs, const Slot *rhs) {
      auto getKey = [](const Slot *slot) {
        return std::tuple(!slot->bytes.getConstant(), -slot->alignment,
                          -slot->bytes.getConstant().value_or(0), slot);
      };
      return getKey(lhs) < getKey(rhs);
    });
    Poly end;
    for (Slot *slot : order) {
      if (!slot->bytes.getConstant()) {
        slot->offset = findEnd(*slot, placed);
        end = prover.max(end, slot->offset + slot->bytes);
        placed.push_back(slot);
        continue;
      }
      int64_t offset = findGap(*slot, placed);
      slot->offset = offset;
      end = prover.max(end, slot->offset + slot->bytes);
      placed.insert(
          llvm::partition_point(placed,
                                [&](const Slot *other) {
                                  return *other->offset.getConstant() <= offset;
                                }),
          slot);
    }
    return end;
  }

  static std::string getName(const Slot &slot) {
    auto alloc = dyn_cast<AllocOp>(slot.alloc);
    return alloc ? "'" + getSpanName(alloc) + "'" : "events";
  }

  /// Lists the buffers, as far as a message has values for those of run-time
  /// size.
  LogicalResult checkAtEntry(const Poly &total) {
    const Arch &arch = getArch(launch);
    Obligation fits{
        launch.getLoc(), {arch.maxSharedBytes - total}, "", {total}};
    SmallVector<std::string> parts;
    for (const Slot &slot : slots) {
      std::string bytes = spell(prover, slot.bytes);
      if (!slot.bytes.getConstant() &&
          fits.values.size() < AssertOp::kMaxValues) {
        bytes = "{" + std::to_string(fits.values.size()) + "}";
        fits.values.push_back(slot.bytes);
      }
      parts.push_back(bytes + " for " + AssertOp::escape(getName(slot)));
    }
    fits.message = "this kernel needs {0} bytes of shared memory, but " +
                   arch.name.str() + " has " +
                   std::to_string(arch.maxSharedBytes) + ": " +
                   llvm::join(parts, ", ");
    Obligations obligations(prover);
    obligations.requireBefore(launch, fits);
    return failure(obligations.hasFailed());
  }

  LogicalResult checkTotal(const Poly &total) {
    const Arch &arch = getArch(launch);
    Interval range = prover.getRange(total);
    if (range.high <= arch.maxSharedBytes)
      return success();
    if (range.low <= arch.maxSharedBytes)
      return checkAtEntry(total);
    InFlightDiagnostic error = emitError(launch.getLoc());
    error << "this kernel needs " << (total.getConstant() ? "" : "at least ")
          << range.low << " bytes of shared memory, but " << arch.name
          << " has " << arch.maxSharedBytes;
    Poly padding = total;
    for (const Slot &slot : slots) {
      padding = padding - slot.bytes;
      Diagnostic &note = error.attachNote(slot.alloc->getLoc());
      note << spell(prover, slot.bytes) << " bytes for " << getName(slot);
      if (auto alloc = dyn_cast<AllocOp>(slot.alloc))
        note << ", " << describe(alloc.getType());
    }
    if (padding.getConstant() > 0)
      error.attachNote(launch.getLoc())
          << *padding.getConstant() << " bytes for alignment";
    return error;
  }

  LaunchOp launch;
  ThreadAnalysis threads;
  Prover prover;
  SmallVector<Slot, 0> slots;
  DenseMap<Operation *, Interval> ranges;
  /// From the first asynchronous region to the last.
  Interval concurrent{INT64_MAX, INT64_MIN};
};
} // namespace

std::optional<int64_t> tileflow::measureSharedMemory(LaunchOp launch) {
  return MemoryPlanner(launch).measure().getConstant();
}

namespace {
struct PlanSharedMemoryPass
    : tileflow::impl::PlanSharedMemoryBase<PlanSharedMemoryPass> {
  void runOnOperation() override {
    for (LaunchOp launch : collect<LaunchOp>(getOperation()))
      if (failed(MemoryPlanner(launch).run()))
        return signalPassFailure();
  }
};
} // namespace
