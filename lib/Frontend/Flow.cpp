//===- Flow.cpp - What statements do to control and futures ---------------===//

#include "Flow.h"

#include "IRGen.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace croq::frontend;
using namespace croq::frontend::ast;

static SmallVector<Stmts, 2> getBodies(const Stmt *stmt) {
  using Bodies = SmallVector<Stmts, 2>;
  return llvm::TypeSwitch<const Stmt *, Bodies>(stmt)
      .Case<BlockStmt, ParallelStmt, WithStmt, ForeachStmt, ApplyStmt,
            WhileStmt, InThreadsStmt>([](auto *s) { return Bodies{s->body}; })
      .Case([](const IfStmt *s) { return Bodies{s->thenBody, s->elseBody}; })
      .Default(Bodies());
}

Exits croq::frontend::getExits(Stmts stmts, bool isInKernel) {
  Exits exits;
  for (const Stmt *stmt : stmts) {
    if (const auto *jump = dyn_cast<JumpStmt>(stmt)) {
      exits.breaks |= jump->keyword == "break";
      exits.continues |= jump->keyword == "continue";
      exits.leaves |= jump->keyword == (isInKernel ? "yield" : "return");
    }
    bool isLoop = isa<ForeachStmt, WhileStmt, ParallelStmt, ApplyStmt>(stmt);
    for (Stmts body : getBodies(stmt)) {
      Exits inner = getExits(body, isInKernel);
      exits.breaks |= inner.breaks && !isLoop;
      exits.continues |= inner.continues && !isLoop;
      exits.leaves |= inner.leaves;
    }
  }
  return exits;
}

bool croq::frontend::alwaysJumps(Stmts stmts) {
  return llvm::any_of(stmts, [](const Stmt *stmt) {
    if (const auto *loop = dyn_cast<WhileStmt>(stmt))
      return getBareName(loop->condition) == "true" &&
             !getExits(loop->body, /*isInKernel=*/false).breaks;
    return isa<JumpStmt>(stmt) || (isa<IfStmt, BlockStmt, WithStmt>(stmt) &&
                                   llvm::all_of(getBodies(stmt), alwaysJumps));
  });
}

SmallVector<const JumpStmt *> croq::frontend::findReturns(Stmts stmts) {
  SmallVector<const JumpStmt *> returns;
  for (const Stmt *stmt : stmts) {
    if (const auto *jump = dyn_cast<JumpStmt>(stmt);
        jump && jump->keyword == "return")
      returns.push_back(jump);
    for (Stmts body : getBodies(stmt))
      llvm::append_range(returns, findReturns(body));
  }
  return returns;
}

/// Whether every way through `stmts` has a `wait` that names `name`.
static bool alwaysWaits(Stmts stmts, StringRef name) {
  return llvm::any_of(stmts, [&](const Stmt *stmt) {
    if (const auto *signal = dyn_cast<SignalStmt>(stmt))
      return !signal->isTrigger &&
             llvm::is_contained(llvm::map_range(signal->operands, getBareName),
                                name);
    return isa<IfStmt, BlockStmt, WithStmt>(stmt) &&
           llvm::all_of(getBodies(stmt),
                        [&](Stmts body) { return alwaysWaits(body, name); });
  });
}

namespace {
class FutureScanner {
public:
  void scan(Stmts stmts) {
    scopes.emplace_back();
    for (const Stmt *stmt : stmts) {
      llvm::TypeSwitch<const Stmt *>(stmt)
          .Case<AssignStmt, ExprStmt, SignalStmt, RotateStmt, JumpStmt, IfStmt>(
              [&](auto *typed) { scan(*typed); });
      for (Stmts body : getBodies(stmt))
        scan(body);
    }
    for (const auto &entry : scopes.back())
      pending.erase(entry.second);
    scopes.pop_back();
  }

  DenseSet<const Expr *> variables;

private:
  static bool isAsync(const OperationExpr *transfer) {
    return llvm::any_of(transfer->modifiers, [](const Modifier &modifier) {
      return modifier.name.is("async");
    });
  }

  const OperationExpr *lookup(const Expr *name) {
    for (auto &scope : llvm::reverse(scopes))
      if (const OperationExpr *transfer = scope.lookup(getBareName(name)))
        return transfer;
    return nullptr;
  }

  void markIfAsync(Exprs names) {
    for (const Expr *name : names)
      if (const OperationExpr *transfer = lookup(name);
          transfer && isAsync(transfer))
        variables.insert(transfer);
  }

  void scanValue(const Expr *value) {
    if (const auto *operation = dyn_cast<OperationExpr>(value))
      markIfAsync(operation->after);
    if (const auto *call = dyn_cast<CallExpr>(value);
        call && getBareName(call->callee) == "select")
      markIfAsync(call->args);
  }

  void scan(const ExprStmt &stmt) { scanValue(stmt.expr); }

  void scan(const AssignStmt &stmt) {
    scanValue(stmt.value);
    const auto *transfer = dyn_cast<OperationExpr>(stmt.value);
    StringRef name = getBareName(stmt.target);
    if (!transfer || transfer->family == "mma" || name.empty())
      return;
    const OperationExpr *earlier = lookup(stmt.target);
    if (earlier && transfer->destination &&
        (variables.contains(earlier) || !scopes.back().contains(name)))
      return void(variables.insert(earlier));
    scopes.back()[name] = transfer;
    if (!transfer->destination)
      variables.insert(transfer);
    else if (isAsync(transfer))
      pending.insert(transfer);
  }

  void scan(const SignalStmt &stmt) {
    for (const Expr *operand : stmt.isTrigger ? stmt.after : stmt.operands) {
      scanValue(operand);
      // A wait in an inner scope may be one of several.
      if (stmt.isTrigger || scopes.back().contains(getBareName(operand)))
        pending.erase(lookup(operand));
    }
  }

  void scan(const RotateStmt &stmt) {
    for (const Expr *operand : stmt.operands)
      variables.insert(lookup(operand));
  }

  /// Each branch may have a wait of its own.
  void scan(const IfStmt &stmt) {
    if (stmt.elseBody.empty())
      return;
    for (auto &scope : scopes)
      for (auto &[name, transfer] : scope)
        if (pending.contains(transfer) && alwaysWaits(stmt.thenBody, name) &&
            alwaysWaits(stmt.elseBody, name))
          variables.insert(transfer);
  }

  /// It may skip the wait.
  void scan(const JumpStmt &) {
    variables.insert_range(pending);
    pending.clear();
  }

  SmallVector<llvm::StringMap<const OperationExpr *>> scopes;
  DenseSet<const OperationExpr *> pending;
};
} // namespace

DenseSet<const Expr *> croq::frontend::findFutureVariables(Stmts body) {
  FutureScanner scanner;
  scanner.scan(body);
  return std::move(scanner.variables);
}
