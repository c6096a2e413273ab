//===- Example.h - A function at example sizes ------------------*- C++ -*-===//

#ifndef CROQ_LIB_EXPLAIN_EXAMPLE_H
#define CROQ_LIB_EXPLAIN_EXAMPLE_H

#include "croq/Analysis/Prover.h"
#include "croq/Dialect/TileFlow/IR/TileFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace croq::report {

using Integers = llvm::SmallVector<int64_t, 4>;

/// The value of each symbolic extent and integer parameter, in the order of the
/// signature. An extent with no symbol has a name such as `a.span(1)`.
using Sizes = std::vector<std::pair<std::string, int64_t>>;

/// Takes what is `given`, and picks the rest so that there are a few tiles
/// along each dimension, the last one ragged if the checks at entry allow it.
Sizes chooseSizes(mlir::func::FuncOp checked,
                  const llvm::StringMap<int64_t> &given);

/// Works out a function's indices for its first block. Whatever depends on the
/// elements of arrays is unknown.
class Example {
public:
  explicit Example(const Sizes &sizes) : sizes(sizes) {}

  std::optional<int64_t> get(mlir::Value value);
  std::optional<int64_t> get(const Poly &poly);
  std::optional<Integers> get(mlir::ValueRange values);
  std::optional<Integers> get(llvm::ArrayRef<Poly> polys);
  std::optional<Integers> getShape(mlir::Value span) {
    return get(prover.getShape(span));
  }

  /// Runs the body of `root`: as `thread` if that is given, and otherwise each
  /// instance of an inner level in turn. It goes into the regions that hold a
  /// `wanted` op, and calls `visit` with all other ops, until a budget is
  /// spent. An unknown condition holds, and an unknown loop runs a few times.
  void run(mlir::Operation *root, std::optional<int64_t> thread,
           llvm::function_ref<bool(mlir::Operation *)> wanted,
           llvm::function_ref<void(mlir::Operation *)> visit);

  Prover prover;

private:
  struct Walk;

  std::optional<int64_t> compute(mlir::Value value);
  std::optional<int64_t> fold(mlir::Operation *op);
  std::optional<int64_t> lookUp(llvm::StringRef name) const;
  void bind(mlir::Value value, std::optional<int64_t> number);

  const Sizes &sizes;
  std::optional<int64_t> thread;
  /// Indices, variables, and what was loaded from variables.
  llvm::DenseMap<mlir::Value, std::optional<int64_t>> bound;
  /// What follows from those.
  llvm::DenseMap<mlir::Value, std::optional<int64_t>> derived;
  unsigned depth = 0;
};

} // namespace croq::report

#endif // CROQ_LIB_EXPLAIN_EXAMPLE_H
