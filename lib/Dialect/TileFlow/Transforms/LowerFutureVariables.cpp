//===- LowerFutureVariables.cpp - Waits for rotating futures --------------===//

#include "FutureGroup.h"
#include "llvm/ADT/EquivalenceClasses.h"

namespace croq::tileflow {
#define GEN_PASS_DEF_LOWERFUTUREVARIABLES
#include "croq/Dialect/TileFlow/Transforms/Passes.h.inc"
} // namespace croq::tileflow

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

void FutureGroup::buildWait(WaitPoint point, ArrayRef<Flight> flights) {
  auto [before, variable] = point;
  ImplicitLocOpBuilder builder(before ? before->getLoc() : variable.getLoc(),
                               variable.getContext());
  if (before || home->mightHaveTerminator())
    builder.setInsertionPoint(before ? before : home->getTerminator());
  else
    builder.setInsertionPointToEnd(home);
  for (Engine engine : {Engine::Dma, Engine::TmaStore, Engine::TmaLoad}) {
    int64_t pending = INT64_MAX;
    SetVector<Value> sources, dests;
    for (const Flight &flight : flights) {
      auto transfer = cast<TransferOpInterface>(flight.transfer);
      if (transfer.getEngine() != engine)
        continue;
      pending = std::min(pending, flight.age);
      sources.insert(getRootSpan(transfer.getSource()));
      dests.insert(getRootSpan(transfer.getDest()));
    }
    if (dests.empty())
      continue;
    if (engine == Engine::TmaLoad)
      buildEventWait(builder, variable);
    else
      WaitGroupOp::create(builder, engine, pending, sources.getArrayRef(),
                          dests.getArrayRef(), TeamAttr());
  }
}

void FutureGroup::finish() {
  for (FutureAssignOp assign : assigns)
    lower(assign);
  for (FutureRotateOp rotate : rotations)
    for (Column *column : {&slots, &positions, &awaited})
      if (!column->empty())
        lower(rotate, *column);
  for (Operation *user : users)
    if (!isa<FutureAssignOp>(user) || !grouped.contains(user))
      user->erase();
  for (Operation *assign : grouped) {
    Operation *transfer = assign->getPrevNode();
    assign->erase();
    makeGrouped(transfer);
  }
  for (Value variable : variables)
    variable.getDefiningOp()->erase();
}

Value FutureGroup::getEvents() {
  if (events)
    return events;
  auto builder = ImplicitLocOpBuilder::atBlockBegin(variables.front().getLoc(),
                                                    launch.getBody());
  return events = EventAllocOp::create(
             builder,
             EventType::get(builder.getContext(), std::ssize(variables)),
             builder.getStringAttr(getName()), nullptr, nullptr, nullptr);
}

/// Unlike a wait for a group, it would never end if nothing were in flight.
void FutureGroup::buildEventWait(ImplicitLocOpBuilder &builder,
                                 Value variable) {
  Value flag = getCell(awaited, variable, 0);
  Value isInFlight =
      arith::CmpIOp::create(builder, arith::CmpIPredicate::ne,
                            load(builder, flag), anchor->getResult(0));
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPoint(scf::IfOp::create(builder, isInFlight).thenYield());
  EventWaitOp::create(builder, getEvents(), buildSlot(builder, variable),
                      false);
  store(builder, flag, 0);
}

void FutureGroup::lower(FutureAssignOp assign) {
  if (!assign.getFuture())
    return;
  ImplicitLocOpBuilder builder(assign.getLoc(), assign);
  builder.setInsertionPointAfter(assign);
  Engine engine = getTransfer(assign).getEngine();
  if (engine != Engine::TmaLoad) {
    CommitOp::create(builder, engine);
    grouped.insert(assign);
    return;
  }
  Value variable = assign.getVariable();
  EventTriggerOp::create(builder, getEvents(), buildSlot(builder, variable),
                         false, assign.getFuture(), TeamAttr());
  store(builder, getCell(awaited, variable, 0), 1);
}

void FutureGroup::lower(FutureRotateOp rotate, Column &column) {
  ImplicitLocOpBuilder builder(rotate.getLoc(), rotate);
  SmallVector<Value> held;
  for (Value variable : rotate.getVariables())
    held.push_back(load(builder, column.at(variable)));
  for (auto [position, variable] : llvm::enumerate(rotate.getVariables()))
    memref::StoreOp::create(builder, held[(position + 1) % held.size()],
                            column.at(variable));
}

static SmallVector<FutureGroup, 0>
findGroups(ArrayRef<FutureVariableOp> variables) {
  llvm::EquivalenceClasses<Operation *> classes;
  for (FutureVariableOp variable : variables) {
    classes.insert(variable);
    for (Operation *user : variable->getUsers())
      if (isa<FutureRotateOp>(user))
        classes.unionSets(variable, user->getOperand(0).getDefiningOp());
  }
  llvm::MapVector<Operation *, SmallVector<Value>> members;
  for (FutureVariableOp variable : variables)
    members[classes.getLeaderValue(variable)].push_back(variable);
  return llvm::map_to_vector<0>(
      members, [](auto &entry) { return FutureGroup(entry.second); });
}

namespace {
struct LowerFutureVariablesPass
    : tileflow::impl::LowerFutureVariablesBase<LowerFutureVariablesPass> {
  void runOnOperation() override {
    SmallVector<FutureGroup, 0> groups =
        findGroups(collect<FutureVariableOp>(getOperation()));
    if (groups.empty())
      return markAllAnalysesPreserved();
    VariableSet set;
    DenseMap<Value, FutureGroup *> groupOf;
    SetVector<LaunchOp> launches;
    bool isValid = true;
    for (FutureGroup &group : groups) {
      isValid &= succeeded(group.prepare(set));
      for (Value variable : group.variables)
        groupOf[variable] = &group;
      if (group.launch)
        launches.insert(group.launch);
    }
    if (!isValid)
      return signalPassFailure();
    for (LaunchOp launch : launches)
      for (auto &[point, flights] : findWaits(launch, set))
        groupOf.at(point.second)->buildWait(point, flights);
    for (FutureGroup &group : groups)
      group.finish();
  }
};
} // namespace
