//===- Flow.h - What statements do to control and futures -------*- C++ -*-===//

#ifndef CROQ_LIB_FRONTEND_FLOW_H
#define CROQ_LIB_FRONTEND_FLOW_H

#include "croq/Frontend/AST.h"

#include "llvm/ADT/DenseSet.h"

namespace croq::frontend {

/// The jumps by which control may leave some statements.
struct Exits {
  explicit operator bool() const { return stopsLoop() || continues; }
  bool stopsLoop() const { return breaks || leaves; }

  bool breaks = false;
  bool continues = false;
  /// By `yield` or `return`.
  bool leaves = false;
};

/// The rest of a kernel is skipped by `yield`, and that of the host's code by
/// `return`.
Exits getExits(ast::Stmts stmts, bool isInKernel);

/// Whether control never reaches the end of `stmts`.
bool alwaysJumps(ast::Stmts stmts);

/// The `return` statements among `stmts`, at any depth.
llvm::SmallVector<const ast::JumpStmt *> findReturns(ast::Stmts stmts);

/// The transfers of a function that give their name to a future variable: one
/// that is assigned again, changes places, or may be waited for more or less
/// than once.
llvm::DenseSet<const ast::Expr *> findFutureVariables(ast::Stmts body);

} // namespace croq::frontend

#endif // CROQ_LIB_FRONTEND_FLOW_H
