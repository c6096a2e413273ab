//===- EventOrder.cpp - Waits that block their own triggers ---------------===//
//
// Threads that agree on all their conditions and slots share one trace: their
// waits, triggers and barriers, with the first iterations of each loop written
// out. The traces then run in the program's favour. Whatever may be skipped is
// both skipped and entered, and the rest of a long loop triggers without limit.
// A wait that still does not pass cannot pass on any input.
//
//===----------------------------------------------------------------------===//

#include "EventChecks.h"
#include "KnownScalars.h"
#include "Valuation.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

// Past these, less is checked.
constexpr size_t kMaxTraces = 40;
constexpr size_t kMaxVisits = 512;

constexpr int64_t kAnySlot = -1;
constexpr int64_t kUnlimited = int64_t{1} << 40;

namespace {
struct Step {
  enum Kind { Wait, Trigger, Endless, Barrier, Optional } kind;
  Operation *op;
  /// The innermost `Optional` step around this one.
  std::optional<size_t> scope = {};
  int64_t slot = kAnySlot;
  /// Of a wait, the least that it can be.
  int64_t generation = 0;
  /// Of a barrier, the iteration of each loop around it.
  SmallVector<int64_t, 2> iterations = {};
  /// Of an `Optional` step: where it ends, and at least 0 if it is entered.
  size_t end = 0;
  std::optional<Poly> truth = {};
  bool isReached = false, hasPassed = false;
};

struct Trace {
  BitVector threads;
  SmallVector<Step, 0> steps;
};

using OpSet = DenseSet<Operation *>;

class Tracer {
public:
  Tracer(EventContext &context, const OpSet &relevant, int64_t rounds,
         const BitVector &left)
      : context(context), relevant(relevant), rounds(rounds),
        thread(left.find_first()), trace{left, {}},
        scalars([this](Value value) { return ask(value); }),
        values(context.prover,
               [this](Value value) { return scalars.evaluate(value); }) {}

  /// The trace of the first thread that is left, and of all like it.
  Trace run() {
    visit(context.launch.getRegion());
    return std::move(trace);
  }

private:
  std::optional<int64_t> ask(Value value) {
    if (const Poly *index = values.lookup(value))
      return index->getConstant();
    if (context.threads.getVariance(value) == Level::Block)
      return std::nullopt;
    const auto &known = context.threads.evaluate(value);
    if (!known)
      return std::nullopt;
    if (asked.insert(value).second)
      for (auto [other, its] : llvm::enumerate(*known))
        if (its != (*known)[thread])
          trace.threads.reset(other);
    return (*known)[thread];
  }

  Step &add(Step::Kind kind, Operation *op) {
    return trace.steps.emplace_back(Step{kind, op, scope});
  }

  void when(std::optional<Poly> truth, function_ref<void()> body) {
    if (std::optional<bool> holds =
            truth ? values.decide(*truth) : std::nullopt)
      return *holds ? body() : void();
    size_t position = trace.steps.size();
    add(Step::Optional, nullptr).truth = std::move(truth);
    llvm::SaveAndRestore inner(scope, std::optional(position));
    llvm::SaveAndRestore counts(waited);
    scalars.mayRun(body);
    trace.steps[position].end = trace.steps.size();
  }

  void visit(Region &region) {
    for (Operation &op : region.getOps())
      if (relevant.contains(&op))
        visit(&op);
  }

  void visit(Operation *op) {
    if (auto load = dyn_cast<memref::LoadOp>(op))
      return scalars.load(load);
    if (auto store = dyn_cast<memref::StoreOp>(op))
      return scalars.store(store);
    ++visits;
    if (auto wait = dyn_cast<EventWaitOp>(op))
      return visitWait(wait);
    if (auto trigger = dyn_cast<EventTriggerOp>(op)) {
      int64_t slot = findSlot(values.get(trigger.getIndex()), trigger);
      add(Step::Trigger, op).slot = slot;
    } else if (isa<BarrierOp>(op)) {
      add(Step::Barrier, op).iterations = iterations;
    } else if (isa<ParallelOp>(op)) {
      visit(op->getRegion(0));
    } else if (isBranch(op)) {
      for (Region &region : op->getRegions())
        when(values.getTruth(&region), [&] { visit(region); });
    } else if (auto loop = dyn_cast<ForeachOp>(op)) {
      visitLoop(loop, 0);
    } else {
      when(std::nullopt, [&] {
        for (Region &region : op->getRegions())
          when(std::nullopt, [&] { visit(region), addRest(op); });
      });
    }
  }

  template <typename OpT>
  int64_t findSlot(const Poly &index, OpT op) {
    int64_t count = op.getEvent().getType().getSlots();
    return context.prover.mod(index, count).getConstant().value_or(kAnySlot);
  }

  void visitWait(EventWaitOp wait) {
    Poly index = values.get(wait.getIndex());
    int64_t slot = findSlot(index, wait), generation = 0;
    if (wait.getCyclic()) {
      int64_t least = context.prover.getRange(index).low;
      if (least < 0)
        return;
      generation = least / wait.getEvent().getType().getSlots();
    } else if (slot != kAnySlot) {
      generation = waited[{wait.getEvent(), slot}]++;
    }
    Step &step = add(Step::Wait, wait);
    step.slot = slot;
    step.generation = generation;
  }

  void visitLoop(ForeachOp loop, unsigned dim) {
    if (dim == loop.getBounds().size())
      return visit(loop.getRegion());
    visitFrom(loop, dim, LoopRange(values, loop, dim), 0);
    values.unset(loop.getBody()->getArgument(dim));
  }

  void visitFrom(ForeachOp loop, unsigned dim, const LoopRange &range,
                 int64_t iteration) {
    Poly index = range.start + range.step * iteration;
    when(range.bound - 1 - index, [&] {
      if (iteration == rounds || ++visits > kMaxVisits)
        return addRest(loop);
      values.set(loop.getBody()->getArgument(dim), index);
      iterations.push_back(iteration);
      visitLoop(loop, dim + 1);
      iterations.pop_back();
      visitFrom(loop, dim, range, iteration + 1);
    });
  }

  void addRest(Operation *loop) {
    scalars.forgetStoresIn(loop);
    loop->walk([&](EventTriggerOp trigger) { add(Step::Endless, trigger); });
  }

  EventContext &context;
  const OpSet &relevant;
  int64_t rounds;
  unsigned thread;
  Trace trace;
  KnownScalars scalars;
  Valuation values;
  DenseSet<Value> asked;
  std::optional<size_t> scope;
  SmallVector<int64_t, 2> iterations;
  /// The waits that the thread is sure to have made at each slot.
  DenseMap<std::pair<Value, int64_t>, int64_t> waited;
  size_t visits = 0;
};

class Protocol {
public:
  explicit Protocol(EventContext &context) : context(context) {}

  LogicalResult check() {
    if (!buildTraces())
      return success();
    run();
    OpSet passed;
    SmallVector<std::pair<Trace *, Step *>> stuck;
    for (Trace &trace : traces)
      for (Step &step : trace.steps)
        if (step.hasPassed)
          passed.insert(step.op);
        else if (step.kind == Step::Wait && step.isReached)
          stuck.push_back({&trace, &step});
    for (auto [trace, step] : stuck)
      if (!step->scope || !passed.contains(step->op))
        if (!context.prover.provesEmpty(context.prover.getFacts(step->op)))
          return report(*step, stuck);
    OpSet checked;
    for (auto [trace, step] : stuck)
      if (checked.insert(step->op).second)
        requireUnreached(*trace, *step);
    return failure(context.obligations.hasFailed());
  }

private:
  struct Counts {
    SmallVector<int64_t> expected, arrived;
  };
  using BarrierKey = std::pair<Operation *, SmallVector<int64_t, 2>>;

  bool buildTraces() {
    SmallVector<Operation *> synchronising;
    int64_t slots = 1;
    context.launch.walk([&](Operation *op) {
      if (auto events = dyn_cast<EventAllocOp>(op)) {
        slots = std::max(slots, events.getType().getSlots());
        counts[events] = {
            getExpectedArrivals(context.threads, events),
            SmallVector<int64_t>(events.getType().getSlots(),
                                 context.canCount(events) ? 0 : kUnlimited)};
      }
      auto barrier = dyn_cast<BarrierOp>(op);
      if (isa<EventWaitOp, EventTriggerOp>(op) ||
          (barrier && barrier.getLevel() <= Level::Block))
        synchronising.push_back(op);
    });
    OpSet relevant;
    addControlSlice(synchronising, relevant);
    // Twice around the ring shows whether slots are handed back.
    BitVector left(context.threads.getThreadCount().value_or(1), true);
    while (left.any() && traces.size() < kMaxTraces) {
      traces.push_back(Tracer(context, relevant, 2 * slots + 1, left).run());
      left.reset(traces.back().threads);
    }
    return left.none();
  }

  void run() {
    for (Trace &trace : traces)
      for (Step &step : trace.steps)
        if (step.kind == Step::Barrier)
          ++absent[{step.op, step.iterations}];
    for (Trace &trace : traces)
      reach(trace, 0);
    for (bool changed = true; changed;) {
      changed = false;
      for (auto [trace, position] : std::exchange(blocked, {})) {
        Step &step = trace->steps[position];
        step.hasPassed = canPass(step);
        changed |= step.hasPassed;
        if (step.hasPassed)
          reach(*trace, position + 1);
        else
          blocked.push_back({trace, position});
      }
    }
  }

  /// Goes on from `position` up to each next wait or barrier.
  void reach(Trace &trace, size_t position) {
    for (; position < trace.steps.size(); ++position) {
      Step &step = trace.steps[position];
      if (std::exchange(step.isReached, true))
        return;
      if (step.kind == Step::Barrier)
        --absent[{step.op, step.iterations}];
      if (step.kind == Step::Barrier || step.kind == Step::Wait)
        return blocked.push_back({&trace, position});
      if (step.kind == Step::Optional)
        reach(trace, step.end);
      else
        arrive(trace, step);
    }
  }

  void arrive(const Trace &trace, const Step &step) {
    auto trigger = cast<EventTriggerOp>(step.op);
    auto [entry, isNew] = arriving.try_emplace(trigger);
    if (isNew)
      entry->second = getArrivingThreads(context.threads, trigger);
    BitVector threads = entry->second;
    threads &= trace.threads;
    int64_t amount = step.kind == Step::Endless && threads.any()
                         ? kUnlimited
                         : threads.count() * getArrivalWeight(trigger);
    for (auto [slot, arrived] :
         llvm::enumerate(counts[trigger.getEvent()].arrived))
      if (step.slot == kAnySlot || step.slot == static_cast<int64_t>(slot))
        arrived += amount;
  }

  static EventAllocOp getEvents(const Step &wait) {
    return cast<EventWaitOp>(wait.op).getEvent().getDefiningOp<EventAllocOp>();
  }

  bool canPass(const Step &step) {
    if (step.kind == Step::Barrier)
      return absent[{step.op, step.iterations}] == 0;
    EventAllocOp events = getEvents(step);
    const Counts &its = counts[events];
    return llvm::any_of(llvm::seq(std::ssize(its.arrived)), [&](int64_t slot) {
      return (step.slot == kAnySlot || step.slot == slot) &&
             (its.arrived[slot] >= kUnlimited ||
              its.arrived[slot] / its.expected[slot] + events.getReady() >
                  step.generation);
    });
  }

  std::string describe(const Step &wait) {
    EventAllocOp events = getEvents(wait);
    int64_t slot = std::max<int64_t>(wait.slot, 0);
    int64_t expected = counts[events].expected[slot];
    std::string place = describeEvent(events);
    if (wait.slot != kAnySlot && events.getType().getSlots() > 1)
      place = "slot " + std::to_string(slot) + " of " + place;
    int64_t arrived = counts[events].arrived[slot];
    std::string text =
        llvm::formatv("generation {0} of {1} gets ",
                      arrived / expected + events.getReady(), place);
    if (arrived % expected == 0)
      return text + "no arrival";
    return llvm::formatv("{0}at most {1} of its {2} arrivals", text,
                         arrived % expected, expected);
  }

  LogicalResult report(const Step &wait,
                       ArrayRef<std::pair<Trace *, Step *>> stuck) {
    EventAllocOp events = getEvents(wait);
    InFlightDiagnostic error = emitError(wait.op->getLoc());
    error << "this waits forever: " << describe(wait);
    OpSet noted{wait.op};
    bool isCircular = false;
    for (EventTriggerOp trigger : getUsers<EventTriggerOp>(events)) {
      if (arriving.contains(trigger))
        continue;
      error.attachNote(trigger.getLoc()) << "no thread gets to this trigger";
      isCircular = true;
    }
    for (const Step *other : llvm::make_second_range(stuck))
      if (isCircular && noted.insert(other->op).second)
        error.attachNote(other->op->getLoc()) << "threads also wait here";
    Diagnostic &note = error.attachNote(events.getLoc());
    note << "the event is declared here";
    if (isCircular && !events.getReady() && wait.generation == 0)
      note << "; write '= ready' if it is free at the start";
    return error;
  }

  /// Has the host refuse the sizes for which a thread would get to `wait`.
  void requireUnreached(const Trace &trace, const Step &wait) {
    Facts entered;
    for (auto scope = wait.scope; scope; scope = trace.steps[*scope].scope) {
      const std::optional<Poly> &truth = trace.steps[*scope].truth;
      if (!truth || !isAvailableBefore(context.prover, *truth, context.launch))
        return;
      entered.push_back(*truth);
    }
    Poly avoids = -entered.pop_back_val() - 1;
    for (const Poly &truth : entered)
      avoids = context.prover.max(avoids, -truth - 1);
    context.obligations.requireBefore(
        context.launch,
        {wait.op->getLoc(),
         {avoids},
         "with these sizes, this would wait forever: " +
             AssertOp::escape(describe(wait)),
         {}},
        getLaunchPremises(context.prover, context.launch));
  }

  EventContext &context;
  SmallVector<Trace, 0> traces;
  DenseMap<Value, Counts> counts;
  /// For each trigger that has been reached.
  DenseMap<Operation *, BitVector> arriving;
  std::map<BarrierKey, int64_t> absent;
  SmallVector<std::pair<Trace *, size_t>> blocked;
};
} // namespace

LogicalResult tileflow::checkEventOrder(EventContext &context) {
  return Protocol(context).check();
}
