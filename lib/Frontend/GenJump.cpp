//===- GenJump.cpp - break, continue, yield and early returns -------------===//
//
// A jump sets a flag, and what it skips stands in a branch on that flag. So
// control flow stays structured, and the analyses need to know of no jumps.
//
//===----------------------------------------------------------------------===//

#include "IRGen.h"
#include "Limits.h"
#include "croq/Analysis/Jumps.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace croq;
using namespace croq::frontend;
using namespace croq::tileflow;

/// A flag is declared where it starts, so that the branches around that place
/// do not make it seem to differ between threads.
Value IRGen::makeFlag() {
  Value flag =
      create<memref::AllocaOp>(MemRefType::get({}, builder.getI1Type()));
  setFlag(flag, false);
  return flag;
}

void IRGen::setFlag(Value flag, bool value) {
  create<memref::StoreOp>(makeInteger(builder.getI1Type(), value).value, flag);
}

/// Whether none of `exits` was taken. Null if they have nowhere to go, which
/// has been reported.
Scalar IRGen::emitGoesOn(Exits exits) {
  Scalar hasJumped;
  for (Value flag : {exits.breaks ? targets.broken : Value(),
                     exits.continues ? targets.continued : Value(),
                     exits.leaves ? targets.left : Value()}) {
    if (!flag)
      continue;
    Scalar isSet{create<memref::LoadOp>(flag), builder.getI1Type()};
    hasJumped = hasJumped ? applyBinary("|", hasJumped, isSet) : isSet;
  }
  return applyUnary("!", hasJumped);
}

static void markIfEndsThreads(scf::IfOp branch, Exits exits) {
  if (!exits.breaks && !exits.continues)
    branch->setDiscardableAttr(kEndsThreadsAttr,
                               UnitAttr::get(branch.getContext()));
}

/// What is generated next runs only if none of `exits` was taken.
void IRGen::skipAfter(Exits exits) {
  Scalar goesOn = emitGoesOn(exits);
  if (!goesOn)
    return;
  auto branch = create<scf::IfOp>(goesOn.value, /*withElseRegion=*/false);
  if (kernel)
    markIfEndsThreads(branch, exits);
  builder.setInsertionPoint(branch.thenYield());
}

/// After `if (c) break;`, the rest goes into the other branch, where the prover
/// knows that `c` does not hold. Returns the exits that are left to skip after.
Exits IRGen::continueInBranch(const ast::Stmt *stmt, Exits exits) {
  const auto *branch = dyn_cast<ast::IfStmt>(stmt);
  if (!branch || diags.hadErrorInFunction() ||
      alwaysJumps(branch->thenBody) == alwaysJumps(branch->elseBody))
    return exits;
  auto op = cast<scf::IfOp>(*std::prev(builder.getInsertionPoint()));
  if (kernel)
    markIfEndsThreads(op, exits);
  if (alwaysJumps(branch->elseBody)) {
    builder.setInsertionPoint(op.thenYield());
    return getExits(branch->thenBody, kernel);
  }
  scf::IfOp::ensureTerminator(op.getElseRegion(), builder, loc());
  builder.setInsertionPoint(op.elseYield());
  return getExits(branch->elseBody, kernel);
}

void IRGen::emitStatements(ast::Stmts stmts) {
  std::optional<OpBuilder::InsertionGuard> guard;
  llvm::SaveAndRestore depth(jumpDepth);
  Exits exits;
  for (const ast::Stmt *stmt : stmts) {
    if (diags.isSaturated())
      return;
    // Threads that have left still meet the others between two levels.
    bool isLevel = kernel && isa<ast::ParallelStmt>(stmt) && exits.leaves &&
                   !exits.breaks && !exits.continues;
    if (!isLevel)
      skipAfter(std::exchange(exits, {}));
    skipsLevel = isLevel;
    emitStatement(stmt);
    Exits own = stmt == stmts.back() ? Exits() : getExits(stmt, kernel);
    if (!own)
      continue;
    if (++jumpDepth > kMaxNesting)
      return void(diags.error(stmt->loc)
                  << "more than " << kMaxNesting
                  << " statements here may jump over those after them");
    if (!guard)
      guard.emplace(builder);
    exits = continueInBranch(stmt, own);
  }
}

/// The body of a level. No loop around it can be left from inside.
void IRGen::emitLevelBody(ParallelOp level, ast::Stmts body) {
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToEnd(level.getBody());
  bool isFirst = !kernelBody || kernelBody.getLevel() == Level::Cluster;
  llvm::SaveAndRestore inKernel(kernelBody, isFirst ? level : kernelBody);
  llvm::SaveAndRestore inLevel(
      targets, JumpTargets{.left = isFirst ? Value() : targets.left});
  if (isFirst && level.getLevel() != Level::Cluster &&
      getExits(body, /*isInKernel=*/true).leaves)
    targets.left = makeFlag();
  skipAfter({.leaves = std::exchange(skipsLevel, false)});
  emitScoped(body);
}

/// Makes the last index a loop of its own, which is the one that `break` ends.
ForeachOp IRGen::splitInnermost(ForeachOp loop, const Counters &counters) {
  auto last = [](OperandRange values) { return values.take_back(); };
  builder.setInsertionPointToStart(loop.getBody());
  auto inner = create<ForeachOp>(last(loop.getBounds()), last(loop.getStarts()),
                                 last(loop.getSteps()));
  inner.setUnrollAttr(loop.getUnrollAttr());
  loop.removeUnrollAttr();
  unsigned position = counters.size() - 1;
  if (!loop.getSteps().empty()) {
    loop.getStepsMutable().erase(position);
    loop.getStartsMutable().erase(position);
  }
  loop.getBoundsMutable().erase(position);
  // What the suffixes have put into the body goes with the index.
  for (Operation &op :
       llvm::make_early_inc_range(llvm::drop_begin(*loop.getBody())))
    op.moveBefore(inner.getBody(), inner.getBody()->end());
  loop.getBody()->getArgument(position).replaceAllUsesWith(
      inner.getBody()->getArgument(0));
  loop.getBody()->eraseArgument(position);
  counters.back()->current.value = inner.getBody()->getArgument(0);
  return inner;
}

void IRGen::emitLoopBody(ForeachOp loop, const Counters &counters,
                         ast::Stmts body) {
  Exits exits = getExits(body, kernel);
  OpBuilder::InsertionGuard guard(builder);
  llvm::SaveAndRestore inLoop(targets, JumpTargets{.left = targets.left});
  if (exits && loop.getPipeline())
    error() << "the iterations of a pipelined loop overlap, so no jump can "
               "leave it or cut one short";
  if (exits.breaks) {
    if (counters.size() > 1)
      loop = splitInnermost(loop, counters);
    builder.setInsertionPoint(loop);
    targets.broken = makeFlag();
  }
  builder.setInsertionPointToEnd(loop.getBody());
  skipAfter(exits);
  if (exits.continues)
    targets.continued = makeFlag();
  emitScoped(body);
}

void IRGen::emitWhile(const ast::WhileStmt &stmt) {
  Exits exits = getExits(stmt.body, kernel);
  llvm::SaveAndRestore inLoop(
      targets, JumpTargets{.broken = exits.breaks ? makeFlag() : Value(),
                           .left = targets.left});
  auto loop = create<scf::WhileOp>(TypeRange(), ValueRange());
  OpBuilder::InsertionGuard guard(builder);
  builder.createBlock(&loop.getBefore());
  auto emitTest = [&] {
    return Scalar{emitCondition(stmt.condition), builder.getI1Type()};
  };
  Scalar goesOn = emitGoesOn(exits);
  goesOn = goesOn ? emitChoice(goesOn, emitTest,
                               [&] { return makeInteger(goesOn.type, 0); })
                  : emitTest();
  create<scf::ConditionOp>(goesOn.value, ValueRange());
  builder.createBlock(&loop.getAfter());
  if (exits.continues)
    targets.continued = makeFlag();
  emitScoped(stmt.body);
  create<scf::YieldOp>();
}

void IRGen::emitJump(const ast::JumpStmt &stmt) {
  StringRef keyword = stmt.keyword;
  Value flag = keyword == "break"      ? targets.broken
               : keyword == "continue" ? targets.continued
                                       : targets.left;
  if (keyword == "return" && kernel)
    error()
        << "a kernel cannot return from the function; 'yield' ends a thread";
  else if (keyword == "yield" && !kernel)
    error() << "'yield' ends a thread, so it must be inside a 'parallel'";
  else if (builder.getBlock()->getParent()->getParentOfType<ApplyOp>() &&
           (!flag || keyword == "yield"))
    error() << "'" << keyword << "' cannot leave an 'apply'";
  else if (!flag)
    error() << "'" << keyword << "' must be inside a 'foreach' or 'while'"
            << (kernel ? " of the same 'parallel'" : "");
  else if (keyword == "return")
    emitEarlyReturn(stmt);
  if (flag)
    setFlag(flag, true);
}
