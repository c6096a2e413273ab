//===- Assertions.h - Messages and levels of run-time checks ----*- C++ -*-===//

#ifndef CROQ_DIALECT_TILEFLOW_IR_ASSERTIONS_H
#define CROQ_DIALECT_TILEFLOW_IR_ASSERTIONS_H

#include "mlir/IR/Operation.h"

namespace croq::tileflow {

/// Puts `values[i]` for `{i}`, and a brace for `{{`. Fails on any other `{`.
std::optional<std::string> formatMessage(llvm::StringRef message,
                                         llvm::ArrayRef<std::string> values);

/// The attribute of a module that names its level; `all` if it is absent.
constexpr llvm::StringLiteral kRuntimeCheckAttr = "tileflow.runtime_check";

/// Which checks are made at run time. Each level adds to the one before.
enum class RuntimeCheck { None, Entry, Low, Medium, All };

std::optional<RuntimeCheck> parseRuntimeCheck(llvm::StringRef name);

/// The error for a name that is no level. It lists the levels.
std::string describeUnknownRuntimeCheck(llvm::StringRef name);

RuntimeCheck getRuntimeCheck(mlir::Operation *op);

/// Whether the level keeps a check that stands where `op` does.
bool isCheckedAtRunTime(mlir::Operation *op);

} // namespace croq::tileflow

#endif // CROQ_DIALECT_TILEFLOW_IR_ASSERTIONS_H
