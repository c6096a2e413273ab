//===- KnownScalars.h - Variables along one path ----------------*- C++ -*-===//

#ifndef CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_KNOWNSCALARS_H
#define CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_KNOWNSCALARS_H

#include "PassDetail.h"

namespace croq::tileflow {

/// Adds `seeds`, the ops around them in their kernel, and the loads and stores
/// of the integer variables that any of those depend on.
void addControlSlice(llvm::ArrayRef<mlir::Operation *> seeds,
                     llvm::DenseSet<mlir::Operation *> &slice);

/// The constants that a thread's variables hold, as it runs through a slice.
class KnownScalars {
public:
  /// Knows values that come from no variable, such as the indices of loops.
  using Source = std::function<std::optional<int64_t>(mlir::Value)>;

  explicit KnownScalars(Source source) : source(std::move(source)) {}

  void load(mlir::memref::LoadOp op);
  void store(mlir::memref::StoreOp op);
  /// Runs `body`, and keeps what holds whether or not it ran.
  void mayRun(llvm::function_ref<void()> body);
  void forgetStoresIn(mlir::Operation *op);

  /// True is 1.
  std::optional<int64_t> evaluate(mlir::Value value);

private:
  std::optional<llvm::APInt> compute(mlir::Value value, unsigned depth);

  Source source;
  llvm::SmallDenseMap<mlir::Value, llvm::APInt> variables, loaded;
};

} // namespace croq::tileflow

#endif // CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_KNOWNSCALARS_H
