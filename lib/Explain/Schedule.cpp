//===- Schedule.cpp - What a block's threads and engines do, in order -----===//
//
// One thread of each role is traced through the planned kernel. The traces then
// run against each other, each step as early as its waits allow.
//
//===----------------------------------------------------------------------===//

#include "Schedule.h"

#include "croq/Analysis/Accesses.h"
#include "croq/Analysis/Threads.h"
#include "llvm/ADT/StringExtras.h"

#include <deque>

using namespace mlir;
using namespace croq;
using namespace croq::report;
using namespace croq::tileflow;

constexpr size_t kMaxRoles = 6, kMaxSlotLanes = 24;

namespace {
/// A shared buffer, or one slot of it.
struct Slot {
  /// The buffer's position among the kernel's.
  unsigned buffer;
  std::vector<int64_t> indices;
  auto operator<=>(const Slot &) const = default;
};

struct Step {
  Operation *op;
  /// With whether it is written.
  SmallVector<std::pair<Slot, bool>, 2> slots = {};
  /// Of an event: its slot and, for a wait, the triggers that must have come.
  int64_t eventSlot = 0, triggers = 0;
};

/// Asynchronous work. Its bars last until it is waited for.
struct Flight {
  int64_t ready = 0;
  SmallVector<Bar *, 2> bars = {};

  void join(const Flight &other) {
    ready = std::max(ready, other.ready);
    llvm::append_range(bars, other.bars);
  }
  /// Returns the time at which a wait from `now` ends.
  int64_t land(int64_t now) {
    now = std::max(now, ready);
    for (Bar *bar : std::exchange(bars, {}))
      bar->end = now;
    return now;
  }
};

using EventKey = std::pair<Operation *, int64_t>;

struct Role {
  BitVector threads;
  std::deque<Step> steps = {};
  int64_t now = 0, tensorCoresFree = 0, number = -1;
  bool canExtendWork = false;
  std::deque<Bar> own = {}, tensorCores = {};
  std::map<Engine, Flight> uncommitted = {};
  std::map<Engine, std::deque<Flight>> groups = {};
  /// It has a key for each slot that the role will ever trigger.
  std::map<EventKey, std::vector<Flight>> triggers = {};
};

class Scheduler {
public:
  Scheduler(LaunchOp launch, const Sizes &sizes)
      : launch(launch), example(sizes), threads(launch) {}

  std::vector<Lane> run(int64_t limit);

private:
  void findRoles();
  void trace(Role &role);
  std::optional<Slot> findSlot(Value span);
  bool advance(Role &role, const Step &step);
  bool waitForEvent(Role &role, const Step &step);
  void waitUntil(Role &role, int64_t time, Operation *op);
  void start(Role &role, const Step &step, Engine engine);
  void work(Role &role, const Step &step, std::deque<Bar> &lane, int64_t start);
  std::vector<Lane> getLanes();

  LaunchOp launch;
  Example example;
  ThreadAnalysis threads;
  std::deque<Role> roles;
  SetVector<Operation *> buffers;
  std::map<Slot, std::deque<Bar>> slotBars;
  std::map<Slot, int64_t> numbers;
  std::map<unsigned, int64_t> importCounts;
  DenseSet<unsigned> asyncBuffers;
};
} // namespace

/// Empty unless `op` starts asynchronous work.
static std::optional<Engine> getEngine(Operation *op) {
  if (auto transfer = dyn_cast<TransferOpInterface>(op);
      transfer && transfer.isAsync())
    return transfer.getEngine();
  if (auto mma = dyn_cast<MmaOp>(op); mma && mma.getGrouped())
    return Engine::Mma;
  return std::nullopt;
}

static bool isScheduled(Operation *op) {
  return getEngine(op) ||
         isa<CommitOp, WaitGroupOp, EventWaitOp, EventTriggerOp>(op);
}

/// What a statement, or all in a region, mainly does; empty if next to nothing.
static StringRef describeWork(Operation *root) {
  StringRef label;
  root->walk([&](CollectiveOpInterface op) {
    if (auto fill = dyn_cast<FillOp>(*op); fill && isFragment(fill.getSpan()))
      return;
    StringRef own = isa<MmaOp>(op) ? "mma" : "work";
    if (isa<TransferOpInterface, FragmentCopyOp>(*op))
      own = "copy";
    label = label.empty() || label == own || own == "mma" ? own
            : label == "mma"                              ? label
                                                          : "work";
  });
  return label;
}

//===----------------------------------------------------------------------===//
// Tracing
//===----------------------------------------------------------------------===//

void Scheduler::findRoles() {
  std::map<int, BitVector> byFirstThread;
  launch.walk([&](Operation *op) {
    const BitVector *mask =
        isScheduled(op) ? &threads.getControl(op).mask : nullptr;
    if (!mask || mask->none())
      return;
    BitVector &known =
        byFirstThread.try_emplace(mask->find_first(), *mask).first->second;
    // What all threads do says nothing of their roles.
    if (known.all())
      known = *mask;
    else if (!mask->all())
      known |= *mask;
  });
  for (auto &[first, mask] : byFirstThread)
    if (roles.size() < kMaxRoles)
      roles.push_back({mask});
}

std::optional<Slot> Scheduler::findSlot(Value span) {
  auto buffer = getRootSpan(span).getDefiningOp<AllocOp>();
  if (!buffer || !hasStorage(buffer, Storage::Shared))
    return std::nullopt;
  Integers indices;
  for (; span; span = getParentSpan(span))
    if (auto slice = span.getDefiningOp<SliceOp>();
        slice && slice.getBase() == buffer.getResult())
      indices = example.get(slice.getIndices()).value_or(Integers());
  buffers.insert(buffer);
  return Slot{
      static_cast<unsigned>(llvm::find(buffers, buffer) - buffers.begin()),
      {indices.begin(), indices.end()}};
}

void Scheduler::trace(Role &role) {
  int thread = role.threads.find_first();
  std::map<EventKey, int64_t> waits;
  example.run(launch, thread, isScheduled, [&](Operation *op) {
    if (!isScheduled(op) && describeWork(op).empty())
      return;
    // A transfer that several roles reach belongs to the first.
    if (isa<TransferOpInterface>(op) && getEngine(op) &&
        threads.getControl(op).mask.find_first() != thread)
      return;
    Step &step = role.steps.emplace_back(Step{op});
    for (const Access &access : getNestedAccesses(op))
      if (std::optional<Slot> slot = findSlot(access.span))
        step.slots.emplace_back(*slot, access.isWrite);
    if (!isa<EventWaitOp, EventTriggerOp>(op))
      return;
    auto events = op->getOperand(0).getDefiningOp<EventAllocOp>();
    int64_t index = example.get(op->getOperand(1)).value_or(0);
    step.eventSlot = llvm::mod(index, events.getType().getSlots());
    auto wait = dyn_cast<EventWaitOp>(op);
    if (!wait)
      return void(role.triggers[{events, step.eventSlot}]);
    int64_t generation =
        wait.getCyclic()
            ? llvm::divideFloorSigned(index, events.getType().getSlots())
            : waits[{events, step.eventSlot}]++;
    step.triggers = generation + (events.getReady() ? 0 : 1);
  });
}

//===----------------------------------------------------------------------===//
// Running
//===----------------------------------------------------------------------===//

void Scheduler::waitUntil(Role &role, int64_t time, Operation *op) {
  if (time == role.now)
    return;
  if (!role.own.empty() && role.own.back().kind == Bar::Wait)
    role.own.back().end = time;
  else
    role.own.push_back(
        {Bar::Wait, role.now, time, -1, "wait", Place(op->getLoc())});
  role.now = time;
}

bool Scheduler::waitForEvent(Role &role, const Step &step) {
  EventKey key{step.op->getOperand(0).getDefiningOp(), step.eventSlot};
  SmallVector<Flight *> arrivals;
  for (Role &other : roles) {
    auto found = other.triggers.find(key);
    if (found == other.triggers.end() || step.triggers <= 0)
      continue;
    if (std::ssize(found->second) < step.triggers)
      return false;
    arrivals.push_back(&found->second[step.triggers - 1]);
  }
  for (Flight *flight : arrivals)
    waitUntil(role, flight->land(role.now), step.op);
  return true;
}

void Scheduler::work(Role &role, const Step &step, std::deque<Bar> &lane,
                     int64_t start) {
  for (const auto &[slot, isWrite] : step.slots)
    if (!isWrite && numbers.contains(slot))
      role.number = numbers[slot];
  Bar bar{Bar::Work,
          start,
          start + 1,
          role.number,
          describeWork(step.op).str(),
          Place(step.op->getLoc())};
  if (lane.empty() || lane.back().end <= start)
    lane.push_back(bar);
  lane.back().number = role.number;
  bar.kind = Bar::Use;
  for (const auto &[slot, isWrite] : step.slots) {
    bar.number = numbers.contains(slot) ? numbers[slot] : role.number;
    bar.label = isWrite ? "write" : "read";
    if (std::deque<Bar> &bars = slotBars[slot];
        bars.empty() || bars.back().start < start)
      bars.push_back(bar);
  }
}

void Scheduler::start(Role &role, const Step &step, Engine engine) {
  Flight flight{role.now + 1};
  if (engine == Engine::Mma) {
    int64_t begin = std::max(role.now, role.tensorCoresFree);
    work(role, step, role.tensorCores, begin);
    flight.ready = role.tensorCoresFree = begin + 1;
    return role.uncommitted[engine].join(flight);
  }
  for (const auto &[slot, isWrite] : step.slots) {
    asyncBuffers.insert(slot.buffer);
    std::deque<Bar> &bars = slotBars[slot];
    // Several transfers may fill one slot together.
    if (!bars.empty() && bars.back().start == role.now &&
        bars.back().kind != Bar::Use)
      continue;
    if (isWrite)
      numbers[slot] = importCounts[slot.buffer]++;
    flight.bars.push_back(&bars.emplace_back(Bar{
        isWrite ? Bar::Fill : Bar::Drain, role.now, flight.ready,
        isWrite ? numbers[slot] : role.number,
        engine == Engine::Dma ? "cp.async" : "TMA", Place(step.op->getLoc())}));
  }
  role.uncommitted[engine].join(flight);
}

/// Returns false if the role must wait for another to get further.
bool Scheduler::advance(Role &role, const Step &step) {
  Operation *op = step.op;
  bool canExtend = std::exchange(role.canExtendWork, !isScheduled(op));
  if (isa<EventWaitOp>(op))
    return waitForEvent(role, step);
  if (std::optional<Engine> engine = getEngine(op)) {
    start(role, step, *engine);
  } else if (auto trigger = dyn_cast<EventTriggerOp>(op)) {
    Flight flight{role.now};
    if (!trigger.getFutures().empty())
      flight.join(std::exchange(role.uncommitted[Engine::TmaLoad], {}));
    role.triggers[{trigger.getEvent().getDefiningOp(), step.eventSlot}]
        .push_back(flight);
  } else if (auto commit = dyn_cast<CommitOp>(op)) {
    role.groups[commit.getEngine()].push_back(
        std::exchange(role.uncommitted[commit.getEngine()], {}));
  } else if (auto wait = dyn_cast<WaitGroupOp>(op)) {
    for (auto &groups = role.groups[wait.getEngine()];
         groups.size() > wait.getPending(); groups.pop_front())
      waitUntil(role, groups.front().land(role.now), op);
  } else {
    if (!canExtend || role.own.back().label != describeWork(op))
      ++role.now;
    work(role, step, role.own, role.now - 1);
  }
  return true;
}

static std::string describeThreads(const BitVector &mask) {
  if (mask.all())
    return "all threads";
  if (mask.count() == 1)
    return "thread " + llvm::itostr(mask.find_first());
  return "threads " + llvm::itostr(mask.find_first()) + "–" +
         llvm::itostr(mask.find_last());
}

std::vector<Lane> Scheduler::getLanes() {
  std::vector<Lane> lanes;
  auto add = [&](std::string name, const std::deque<Bar> &bars) {
    lanes.push_back({std::move(name), {bars.begin(), bars.end()}});
  };
  for (Role &role : roles) {
    add(describeThreads(role.threads), role.own);
    if (!role.tensorCores.empty())
      add("their wgmma", role.tensorCores);
  }
  size_t end = lanes.size() + kMaxSlotLanes;
  for (const auto &[slot, bars] : slotBars) {
    std::string name = getBufferName(cast<AllocOp>(buffers[slot.buffer]));
    for (int64_t index : slot.indices)
      name += " [" + llvm::itostr(index) + "]";
    if (asyncBuffers.contains(slot.buffer) && lanes.size() < end)
      add(name, bars);
  }
  return lanes;
}

std::vector<Lane> Scheduler::run(int64_t limit) {
  findRoles();
  for (Role &role : roles)
    trace(role);
  for (bool hasAdvanced = true; std::exchange(hasAdvanced, false);)
    for (Role &role : roles)
      for (; !role.steps.empty() && role.now <= limit &&
             advance(role, role.steps.front());
           role.steps.pop_front())
        hasAdvanced = true;
  return asyncBuffers.empty() && roles.size() < 2 ? std::vector<Lane>()
                                                  : getLanes();
}

std::vector<Lane> report::findSchedule(LaunchOp planned, const Sizes &sizes,
                                       int64_t steps) {
  return Scheduler(planned, sizes).run(steps);
}
