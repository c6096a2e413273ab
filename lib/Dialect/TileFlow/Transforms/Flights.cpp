//===- Flights.cpp - What future variables may hold -----------------------===//
//
// A forward data-flow analysis over structured control flow. Each loop keeps
// what its iterations have started with, and the kernel is walked until none of
// that changes.
//
//===----------------------------------------------------------------------===//

#include "Flights.h"

#include "llvm/ADT/SetOperations.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

Operation *tileflow::findNarrowing(ThreadAnalysis &threads, Operation *op,
                                   Block *home) {
  const Control &outer = threads.getControl(home->getParent());
  Operation *narrowing = nullptr;
  for (; op->getBlock() != home; op = op->getParentOp()) {
    const Control &inner = threads.getControl(op);
    if (inner.divergence != outer.divergence || inner.mask != outer.mask)
      narrowing = op->getParentOp();
  }
  return narrowing;
}

static Engine getEngine(Operation *transfer) {
  return cast<TransferOpInterface>(transfer).getEngine();
}

/// Returns whether `flights` changed.
static bool addFlights(Flights &flights, ArrayRef<Flight> others) {
  bool changed = false;
  for (const Flight &other : others) {
    Flight *same = llvm::find_if(flights, [&](const Flight &flight) {
      return flight.transfer == other.transfer && flight.loop == other.loop;
    });
    if (same != flights.end() && same->age <= other.age)
      continue;
    changed = true;
    if (same == flights.end())
      flights.push_back(other);
    else
      same->age = other.age;
  }
  return changed;
}

namespace {
struct State {
  /// Returns whether it changed.
  bool join(const State &other) {
    bool changed = false;
    for (const auto &[variable, theirs] : other.flights)
      changed |= addFlights(flights[variable], theirs);
    size_t count = current.size();
    llvm::set_intersect(current, other.current);
    return changed || current.size() != count;
  }

  llvm::MapVector<Value, Flights> flights;
  /// The spans that are still their owner's buffer.
  DenseSet<Value> current;
};

class FlightAnalysis {
public:
  FlightAnalysis(LaunchOp launch, const VariableSet &variables)
      : variables(variables), threads(launch) {
    do {
      changed = false;
      State state;
      visit(*launch.getBody(), state);
    } while (changed);
    for (auto [op, variable] : earlyUses)
      emitWarning(op->getLoc())
          << "the transfer of '"
          << variable.getDefiningOp<FutureVariableOp>().getName()
          << "' may be in flight, so this waits for it; write a 'wait' before";
  }

  llvm::MapVector<WaitPoint, Flights> waits;

private:
  void complete(WaitPoint point, State &state) {
    if (auto *held = state.flights.find(point.second);
        held != state.flights.end() && !held->second.empty())
      addFlights(waits[point], std::exchange(held->second, {}));
  }

  /// All threads that hold a transfer must wait for it, so the wait may have to
  /// stand before a branch. The next walk finds it there.
  void demand(Operation *op, Value variable, State &state) {
    if (state.flights.lookup(variable).empty())
      return;
    Operation *narrowing =
        findNarrowing(threads, op, variables.homes.lookup(variable));
    if (!narrowing)
      return complete({op, variable}, state);
    changed |= hoisted[narrowing].insert(variable);
    state.flights[variable].clear();
  }

  /// The span of `owners` that `span` is a view of, if any.
  Value findOwned(Value span) {
    while (span && !variables.owners.contains(span))
      span = getParentSpan(span);
    return span;
  }

  bool conflicts(const Flight &flight, const Access &access, bool isOwned) {
    Operation *loop = flight.loop && flight.loop->isAncestor(access.op)
                          ? flight.loop
                          : nullptr;
    return llvm::any_of(getAccesses(flight.transfer), [&](const Access &moved) {
      // No two variables own one buffer.
      if ((!moved.isWrite && !access.isWrite) ||
          (isOwned && moved.isWrite && findOwned(moved.span)))
        return false;
      return overlaps.mayOverlap(moved, access, loop);
    });
  }

  void visit(const Access &access, State &state) {
    Value owned = findOwned(access.span);
    bool isOwned = owned && state.current.contains(owned);
    Value owner = isOwned ? variables.owners.lookup(owned) : Value();
    auto isItsData = [&](Value variable, const Flight &flight) {
      return variable == owner ||
             (!flight.loop && access.span == flight.transfer->getOperand(1));
    };
    for (auto &[variable, flights] : state.flights) {
      bool isEarly = llvm::any_of(flights, [&](const Flight &flight) {
        return isItsData(variable, flight);
      });
      if (isEarly)
        earlyUses.insert({access.op, variable});
      if (isEarly || llvm::any_of(flights, [&](const Flight &flight) {
            return conflicts(flight, access, isOwned);
          }))
        demand(access.op, variable, state);
    }
  }

  void visit(FutureAssignOp assign, State &state) {
    if (!assign.getFuture())
      return;
    Operation *transfer = assign.getFuture().getDefiningOp();
    for (Flights &flights : llvm::make_second_range(state.flights))
      for (Flight &flight : flights)
        flight.age += getEngine(flight.transfer) == getEngine(transfer);
    state.flights[assign.getVariable()].push_back({transfer});
  }

  void visit(FutureRotateOp rotate, State &state) {
    SmallVector<Flights> held;
    for (Value variable : rotate.getVariables())
      held.push_back(state.flights.lookup(variable));
    for (auto [position, variable] : llvm::enumerate(rotate.getVariables()))
      state.flights[variable] = held[(position + 1) % held.size()];
    for (Value span : llvm::to_vector(state.current))
      if (llvm::is_contained(rotate.getVariables(),
                             variables.owners.lookup(span)))
        state.current.erase(span);
  }

  void visitLoop(Operation *loop, State &state) {
    auto [entry, isNew] = heads.try_emplace(loop, state);
    if (!isNew)
      state.join(entry->second);
    heads[loop] = state;
    // A `while` ends after its condition.
    if (isa<scf::WhileOp>(loop))
      visit(loop->getRegion(0).front(), state);
    State end = state;
    visit(loop->getRegions().back().front(), end);
    for (Flights &flights : llvm::make_second_range(end.flights))
      for (Flight &flight : flights)
        if (loop->isAncestor(flight.transfer) &&
            (!flight.loop || loop->isAncestor(flight.loop)))
          flight.loop = loop;
    changed |= heads[loop].join(end);
  }

  void visitRegions(Operation *op, State &state) {
    if (isLoop(op))
      return visitLoop(op, state);
    State other = state;
    visit(op->getRegion(0).front(), state);
    if (auto branch = dyn_cast<scf::IfOp>(op); branch && branch.elseBlock())
      visit(*branch.elseBlock(), other);
    if (!isa<ParallelOp>(op))
      state.join(other);
  }

  /// A variable's last transfer ends before its next one starts.
  void visitTransfer(TransferOpInterface transfer, State &state) {
    for (Operation *user : transfer.getDest().getUsers()) {
      auto assign = dyn_cast<FutureAssignOp>(user);
      if (assign && assign->getPrevNode() == transfer)
        demand(transfer, assign.getVariable(), state);
    }
  }

  void visit(Block &block, State &state) {
    for (Operation &op : block) {
      for (Value variable : hoisted.lookup(&op))
        complete({&op, variable}, state);
      if (op.getNumRegions() != 0) {
        visitRegions(&op, state);
        continue;
      }
      if (op.getNumResults() == 1 && variables.owners.contains(op.getResult(0)))
        state.current.insert(op.getResult(0));
      TypeSwitch<Operation *>(&op)
          .Case<FutureAssignOp, FutureRotateOp>(
              [&](auto typed) { visit(typed, state); })
          .Case([&](FutureWaitOp wait) {
            demand(wait, wait.getVariable(), state);
          })
          .Case(
              [&](TransferOpInterface typed) { visitTransfer(typed, state); });
      for (const Access &access : getAccesses(&op))
        visit(access, state);
    }
    for (auto [variable, home] : variables.homes)
      if (home == &block)
        complete({nullptr, variable}, state);
  }

  const VariableSet &variables;
  ThreadAnalysis threads;
  Prover prover;
  OverlapAnalysis overlaps{prover};
  DenseMap<Operation *, State> heads;
  DenseMap<Operation *, llvm::SmallSetVector<Value, 2>> hoisted;
  SetVector<WaitPoint> earlyUses;
  bool changed = false;
};
} // namespace

llvm::MapVector<WaitPoint, Flights>
tileflow::findWaits(LaunchOp launch, const VariableSet &variables) {
  return FlightAnalysis(launch, variables).waits;
}
