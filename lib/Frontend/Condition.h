//===- Condition.h - The conditions of #if ----------------------*- C++ -*-===//

#ifndef CROQ_LIB_FRONTEND_CONDITION_H
#define CROQ_LIB_FRONTEND_CONDITION_H

#include "Lexer.h"

namespace croq::frontend {

/// Evaluates the macro-expanded condition of `directive` by C's rules.
mlir::FailureOr<bool> evaluateCondition(const Token &directive,
                                        llvm::ArrayRef<Token> tokens,
                                        Diagnostics &diags);

} // namespace croq::frontend

#endif // CROQ_LIB_FRONTEND_CONDITION_H
