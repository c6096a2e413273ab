//===- InsertBarriers.cpp - Barriers for program order --------------------===//
//
// Each block is summarised by the accesses that its start exposes and those
// that are pending at its end. A barrier goes before a statement that exposes
// an access in conflict with a pending one, and a loop's end meets its own
// start. A barrier inside a region that only some threads enter counts only in
// there.
//
//===----------------------------------------------------------------------===//

#include "Hazards.h"
#include "PassDetail.h"
#include "croq/Analysis/Remarks.h"
#include "croq/Dialect/TileFlow/IR/ForeignOps.h"

namespace croq::tileflow {
#define GEN_PASS_DEF_INSERTBARRIERS
#include "croq/Dialect/TileFlow/Transforms/Passes.h.inc"
} // namespace croq::tileflow

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

namespace {
struct Entry {
  Access access;
  /// The widest barrier between the access and the edge of the summary.
  Level synced = Level::Thread;
  /// The region within which element accesses are not ordered.
  Operation *unordered = nullptr;
  /// The asynchronous region around the access, and `synced` as seen inside it.
  InThreadsOp path = nullptr;
  Level syncedOnPath = Level::Thread;
  /// The statement of the summarised block that holds the access.
  Operation *statement = nullptr;
};
using Entries = SmallVector<Entry, 0>;

struct Summary {
  Entries exposed, pending;
  /// The widest barrier that every run passes.
  Level synced = Level::Thread;
};

class BarrierInserter {
public:
  explicit BarrierInserter(LaunchOp launch)
      : threads(launch), hazards(threads) {}

  Summary visit(Block &block) {
    Summary summary;
    for (Operation &op : block) {
      if (auto barrier = dyn_cast<BarrierOp>(op)) {
        synchronize(summary, barrier.getLevel());
        continue;
      }
      Summary own =
          op.getNumRegions() == 0 ? summarizeLeaf(&op) : summarizeRegions(&op);
      Level level = Level::Thread;
      for (Entry &later : own.exposed)
        level = std::min(level,
                         getNeededLevel(summary.pending, later, &op, nullptr));
      if (level != Level::Thread) {
        revocable.insert(insertBarrier(&op, level));
        // Before a run of asynchronous regions, it does not order what they do.
        Entries concurrent = getRunEntries(summary.pending, &op);
        synchronize(summary, level);
        llvm::append_range(summary.pending, concurrent);
      }
      append(summary, std::move(own), &op);
    }
    return summary;
  }

  /// Of a barrier that this has inserted; otherwise it says nothing.
  void explain(BarrierOp barrier) {
    auto found = causes.find(barrier);
    if (found == causes.end())
      return;
    auto [earlier, later, isCarried] = found->second;
    if (!earlier.span)
      return explainChoice(barrier,
                           "A barrier first, so that no thread misses a "
                           "generation of the event that " +
                               describeLine(earlier.op) + " waits for.");
    explainChoice(
        barrier,
        "A barrier first: " + Twine(describeLine(later.op)) +
            (later.isWrite ? " writes " : " reads ") +
            (hasStorage(later.span, Storage::Shared) ? "shared" : "global") +
            " memory that other threads " +
            (earlier.isWrite ? "write" : "read") +
            (describeLine(earlier.op) == describeLine(later.op)
                 ? " there"
                 : " at " + describeLine(earlier.op)) +
            (isCarried ? " in an earlier iteration." : "."));
  }

private:
  /// The accesses that a barrier orders.
  struct Cause {
    Access earlier, later;
    bool isCarried;
  };

  static void raise(Entries &entries, Level level) {
    for (Entry &entry : entries) {
      entry.synced = std::min(entry.synced, level);
      entry.syncedOnPath = std::min(entry.syncedOnPath, level);
    }
    llvm::erase_if(entries, [](const Entry &entry) {
      return entry.synced <= Level::Block;
    });
  }

  static void synchronize(Summary &summary, Level level) {
    raise(summary.pending, level);
    summary.synced = std::min(summary.synced, level);
  }

  static void append(Summary &summary, Summary own, Operation *statement) {
    for (Entry &entry : llvm::concat<Entry>(own.exposed, own.pending))
      entry.statement = statement;
    raise(own.exposed, summary.synced);
    llvm::append_range(summary.exposed, own.exposed);
    synchronize(summary, own.synced);
    llvm::append_range(summary.pending, own.pending);
  }

  static bool isAsyncRegion(Operation *op) {
    return isa<InThreadsOp>(op) && cast<InThreadsOp>(op).getAsync();
  }

  /// The first of the asynchronous regions that stand together with `op`. A
  /// barrier between them would keep one from starting until another has ended.
  static Operation *getRunStart(Operation *op) {
    Operation *start = op;
    if (!isAsyncRegion(op))
      return start;
    for (Operation *other = op->getPrevNode(); other;
         other = other->getPrevNode()) {
      if (isAsyncRegion(other))
        start = other;
      else if (isa<BarrierOp>(other) || !getNestedAccesses(other).empty())
        break;
    }
    return start;
  }

  static Entries getRunEntries(const Entries &pending, Operation *op) {
    Operation *start = getRunStart(op);
    return llvm::filter_to_vector<0>(pending, [&](const Entry &entry) {
      return start != op && !entry.statement->isBeforeInBlock(start);
    });
  }

  BarrierOp insertBarrier(Operation *before, Level level) {
    OpBuilder builder(getRunStart(before));
    auto barrier = BarrierOp::create(builder, before->getLoc(), level);
    causes[barrier] = cause;
    return barrier;
  }

  /// Asynchronous work is checked when it starts, and pending once it is waited
  /// for.
  Summary summarizeLeaf(Operation *op) {
    SmallVector<Access, 2> accesses = getAccesses(op);
    // The thread that starts an event's next generation must not lap the
    // others.
    if (isa<EventWaitOp, TmaLoadOp>(op))
      accesses.push_back({op, Value(), /*isWrite=*/isa<TmaLoadOp>(op)});
    Summary summary;
    for (const Access &access : accesses) {
      Entry entry{access};
      if (access.isElement() || isForeignCode(op))
        entry.unordered = getUnorderedRegion(op);
      if (!isa<WaitGroupOp>(op))
        summary.exposed.push_back(entry);
      if (!isa<TmaLoadOp>(op) && !op->hasAttr("grouped"))
        summary.pending.push_back(entry);
    }
    return summary;
  }

  static Operation *getUnorderedRegion(Operation *op) {
    if (auto apply = op->getParentOfType<ApplyOp>())
      return apply;
    auto parallel = op->getParentOfType<ParallelOp>();
    return parallel && parallel.getLevel() == Level::Thread ? parallel
                                                            : nullptr;
  }

  /// The barrier that must stand before `statement`, if one can.
  Level getNeededLevel(Entries &pending, Entry &later, Operation *statement,
                       Operation *loop) {
    hazards.renewBudget();
    Level level = Level::Thread;
    for (Entry &earlier : pending)
      if (level != Level::Block)
        if (Level own = getNeededLevel(earlier, later, statement, loop);
            own < level) {
          level = own;
          cause = {earlier.access, later.access, loop != nullptr};
        }
    return level;
  }

  Level getNeededLevel(Entry &earlier, Entry &later, Operation *statement,
                       Operation *loop) {
    if (earlier.unordered && earlier.unordered == later.unordered &&
        earlier.access.getRoot() == later.access.getRoot())
      return Level::Thread;
    if (earlier.path && later.path) {
      orderOnPath(earlier, later, loop);
      return Level::Thread;
    }
    Level divergence = threads.getControl(statement).divergence;
    Level synced = std::min(earlier.synced, later.synced);
    if (synced <= divergence)
      return crossesLevels(earlier, later, statement, loop) ? Level::Block
                                                            : Level::Thread;
    Level level = std::max(hazards.getLevel(earlier.access, later.access, loop),
                           divergence);
    return synced <= level ? Level::Thread : level;
  }

  /// Threads that have parted ways each carry out the collectives for
  /// themselves, but not the instances of a level. If those must be ordered,
  /// the barrier that this asks for is refused.
  bool crossesLevels(Entry &earlier, Entry &later, Operation *statement,
                     Operation *loop) {
    auto isInLevel = [&](const Entry &entry) {
      auto level = entry.access.op->getParentOfType<ParallelOp>();
      return level && entry.access.isElement() &&
             statement->getParentOp()->isProperAncestor(level);
    };
    Level synced = std::min(earlier.synced, later.synced);
    return synced != Level::Block && isInLevel(earlier) && isInLevel(later) &&
           hazards.getLevel(earlier.access, later.access, loop) < synced;
  }

  /// Asynchronous regions are ordered only where the same threads run both.
  void orderOnPath(Entry &earlier, Entry &later, Operation *loop) {
    const Control &control = threads.getControl(&later.path.getRegion());
    if (control.mask != threads.getControl(&earlier.path.getRegion()).mask)
      return;
    Level level = std::max(hazards.getLevel(earlier.access, later.access, loop),
                           control.divergence);
    Block *body = later.path.getBody();
    auto first = dyn_cast<BarrierOp>(body->front());
    if (std::min({earlier.syncedOnPath, later.syncedOnPath,
                  first ? first.getLevel() : Level::Thread}) <= level)
      return;
    auto builder = OpBuilder::atBlockBegin(body);
    BarrierOp::create(builder, later.path.getLoc(), level);
  }

  /// Inserts one barrier that an iteration needs against an earlier one.
  bool orderIterations(Summary &body, Operation *loop) {
    for (Entry &later : body.exposed) {
      Level level = getNeededLevel(body.pending, later, later.statement, loop);
      if (level != Level::Thread) {
        // It may do the work of later ones. The next visit restores the rest.
        for (Operation *op = insertBarrier(later.statement, level); op;)
          if (Operation *current = std::exchange(op, op->getNextNode());
              revocable.erase(current)) {
            causes.erase(current);
            current->erase();
          }
        return true;
      }
    }
    return false;
  }

  Summary visitRegions(Operation *op) {
    Summary summary;
    for (Region &region : op->getRegions()) {
      if (region.empty())
        continue;
      Summary own = visit(region.front());
      // The body of a `while` follows its condition.
      if (isa<scf::WhileOp>(op) && region.getRegionNumber() == 1)
        for (Entry &later : own.exposed)
          if (Level level = getNeededLevel(summary.pending, later,
                                           later.statement, nullptr);
              level != Level::Thread) {
            insertBarrier(later.statement, level);
            return visitRegions(op);
          }
      llvm::append_range(summary.exposed, own.exposed);
      llvm::append_range(summary.pending, own.pending);
      if (isa<ParallelOp>(op))
        summary.synced = own.synced;
    }
    return summary;
  }

  bool isNarrower(Operation *op) {
    const Control &outer = threads.getControl(op);
    return llvm::any_of(op->getRegions(), [&](Region &region) {
      const Control &inner = threads.getControl(&region);
      return inner.divergence != outer.divergence || inner.mask != outer.mask;
    });
  }

  static bool isAwaitedWithin(Operation *load, Operation *region) {
    auto trigger = isa<TmaLoadOp>(load) && !load->use_empty()
                       ? dyn_cast<EventTriggerOp>(*load->user_begin())
                       : nullptr;
    return trigger &&
           llvm::all_of(trigger.getEvent().getUsers(), [&](Operation *user) {
             return region->isAncestor(user);
           });
  }

  /// Every access in `op`, with `synced` as `inside` has it.
  Entries getAll(Operation *op, const Entries &inside, Entries Summary::*side) {
    Entries entries;
    op->walk<WalkOrder::PreOrder>([&](Operation *nested) {
      if (nested->getNumRegions() != 0)
        return;
      Summary leaf = summarizeLeaf(nested);
      // Only the threads that wait for a load know that it is complete.
      if (isAwaitedWithin(nested, op))
        for (const Access &access : getAccesses(nested))
          leaf.pending.push_back({access});
      for (Entry &entry : leaf.*side) {
        for (Operation *parent = nested; parent != op->getParentOp();
             parent = parent->getParentOp()) {
          if (isa<InThreadsOp>(parent) || parent == entry.unordered)
            entry.unordered = nullptr;
          if (isAsyncRegion(parent))
            entry.path = cast<InThreadsOp>(parent);
          else if (isa<ParallelOp>(parent))
            entry.path = nullptr;
        }
        const Entry *seen = llvm::find_if(inside, [&](const Entry &other) {
          return other.access == entry.access;
        });
        entry.syncedOnPath = seen == inside.end() ? Level::Block : seen->synced;
        entries.push_back(entry);
      }
    });
    return entries;
  }

  Summary summarizeRegions(Operation *op) {
    Summary summary = visitRegions(op);
    while (isLoop(op) && orderIterations(summary, op))
      summary = visitRegions(op);
    if (isNarrower(op) || isa<InThreadsOp>(op))
      return {getAll(op, summary.exposed, &Summary::exposed),
              getAll(op, summary.pending, &Summary::pending)};
    // What is concurrent inside a level is over when the level is.
    for (Entry &entry : llvm::concat<Entry>(summary.exposed, summary.pending)) {
      if (entry.unordered == op)
        entry.unordered = nullptr;
      if (isa<ParallelOp>(op))
        entry.path = nullptr;
    }
    return summary;
  }

  ThreadAnalysis threads;
  HazardAnalysis hazards;
  /// The barriers that `visit` has inserted.
  DenseSet<Operation *> revocable;
  /// That of the last level that was needed, and that of each barrier.
  Cause cause = {};
  DenseMap<Operation *, Cause> causes;
};

/// Picks the hardware barrier for each set of threads.
class BarrierResolver {
public:
  explicit BarrierResolver(LaunchOp launch) : threads(launch) {
    Prover prover;
    launch.walk([&](NamedBarrierOp barrier) {
      Interval range = prover.getRange(prover.get(barrier.getId()));
      for (int64_t id : llvm::seq<int64_t>(kNumNamedBarriers))
        if (id >= range.low && id <= range.high)
          reserved.set(id);
    });
  }

  LogicalResult resolve(BarrierOp barrier) {
    const Control &control = threads.getControl(barrier);
    if (barrier.getLevel() == Level::Cluster &&
        control.divergence == Level::Block && control.mask.all())
      return success();
    if (control.divergence > barrier.getLevel())
      return emitError(barrier.getLoc(), "not all of the threads that this "
                                         "barrier joins are sure to reach it");
    const BitVector &mask = control.mask;
    if ((threads.getThreadCount() && mask.count() < 2) ||
        isImpliedByWgmmaWait(threads, barrier)) {
      barrier.erase();
      return success();
    }
    if (mask.all() && barrier.getLevel() == Level::Block)
      return success();
    if (!threads.getThreadCount())
      return assign(barrier, BitVector(kMaxThreadsPerBlock, true));
    if (mask.find_first() / kWarpThreads == mask.find_last() / kWarpThreads)
      barrier.setLevel(Level::Warp);
    return assign(barrier, mask);
  }

private:
  LogicalResult assign(BarrierOp barrier, BitVector mask) {
    mask.resize(llvm::alignTo(mask.size(), kWarpThreads));
    int64_t width = barrier.getLevel() == Level::Block
                        ? mask.size()
                        : getLevelWidth(barrier.getLevel());
    // For each instance with a thread: the lanes of a warp, or else the count.
    std::map<int64_t, int64_t> members;
    bool hasWholeWarps = true;
    for (unsigned thread : mask.set_bits()) {
      members[thread / width] += barrier.getLevel() == Level::Warp
                                     ? int64_t{1} << (thread % kWarpThreads)
                                     : 1;
      hasWholeWarps &= mask.find_first_unset_in(thread - thread % kWarpThreads,
                                                thread - thread % kWarpThreads +
                                                    kWarpThreads) < 0;
    }
    if (!llvm::all_equal(llvm::make_second_range(members)) ||
        (barrier.getLevel() != Level::Warp && !hasWholeWarps))
      return emitError(
          barrier.getLoc(),
          "the threads here must wait for each other, so they must be "
          "whole warps or lie within one warp");
    barrier.setThreads(members.begin()->second);
    if (barrier.getLevel() == Level::Warp)
      return success();

    // Instance `i` uses barrier `id + i`.
    std::vector<unsigned> key(mask.set_bits_begin(), mask.set_bits_end());
    key.push_back(width);
    auto [entry, isNew] = ids.try_emplace(key);
    if (isNew) {
      int64_t count = members.rbegin()->first - members.begin()->first + 1;
      while (nextId + count <= kNumNamedBarriers &&
             reserved.find_first_in(nextId, nextId + count) >= 0)
        ++nextId;
      entry->second = nextId - members.begin()->first;
      nextId += count;
    }
    if (nextId > kNumNamedBarriers)
      return emitError(barrier.getLoc())
             << "a block has " << kNumNamedBarriers
             << " barriers, and this kernel's groups of threads need more";
    barrier.setId(entry->second);
    return success();
  }

  ThreadAnalysis threads;
  std::map<std::vector<unsigned>, int64_t> ids;
  /// The numbers that the program may use itself.
  BitVector reserved{kNumNamedBarriers};
  int64_t nextId = 1;
};
} // namespace

namespace {
struct InsertBarriersPass
    : tileflow::impl::InsertBarriersBase<InsertBarriersPass> {
  void runOnOperation() override {
    for (LaunchOp launch : collect<LaunchOp>(getOperation())) {
      BarrierInserter inserter(launch);
      inserter.visit(*launch.getBody());
      BarrierResolver resolver(launch);
      for (BarrierOp barrier : collect<BarrierOp>(launch))
        if (failed(resolver.resolve(barrier)))
          return signalPassFailure();
      if (isExplaining(launch))
        launch.walk([&](BarrierOp barrier) { inserter.explain(barrier); });
    }
  }
};
} // namespace
