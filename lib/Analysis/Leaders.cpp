//===- Leaders.cpp - Accesses that one thread makes for a team ------------===//

#include "croq/Analysis/Leaders.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

/// Bounds the search from a load to the stores that use it.
constexpr size_t kMaxDependents = 32;

TeamAttr croq::getLeaderTeam(Operation *op) {
  if (isa<StoreOp, AtomicOp, TmaLoadOp>(op))
    return cast<CollectiveOpInterface>(op).getTeamAttr();
  if (!isa<LoadOp>(op))
    return nullptr;
  // The other threads compute on with some value, so that must be harmless.
  TeamAttr team;
  SetVector<Operation *> dependents(op->user_begin(), op->user_end());
  for (size_t i = 0; i < dependents.size(); ++i) {
    Operation *user = dependents[i];
    auto store = dyn_cast<StoreOp>(user);
    if (i == kMaxDependents || user->getBlock() != op->getBlock() ||
        (store ? team && team != store.getTeamAttr()
               : user->getNumResults() == 0 || user->getNumRegions() != 0 ||
                     !isPure(user)))
      return nullptr;
    if (store)
      team = store.getTeamAttr();
    dependents.insert(user->user_begin(), user->user_end());
  }
  return team;
}

Facts croq::getLeaderFacts(Prover &prover, Operation *op) {
  TeamAttr team = getLeaderTeam(op);
  Facts facts;
  if (!team || team.getWidth() == 1)
    return facts;
  Poly thread = prover.getThreadId(op);
  addEquality(facts,
              team.getWidth() == 0 ? thread
                                   : prover.mod(thread, team.getWidth()),
              team.getFirst());
  return facts;
}
