//===- FragmentBuilder.h - Statements on one team's fragments ---*- C++ -*-===//

#ifndef CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_FRAGMENTBUILDER_H
#define CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_FRAGMENTBUILDER_H

#include "PassDetail.h"
#include "croq/Dialect/TileFlow/IR/Scalars.h"

namespace croq::tileflow {

/// Builds planned statements before a collective, for that collective's team.
class FragmentBuilder : public mlir::ImplicitLocOpBuilder {
public:
  FragmentBuilder(mlir::Operation *op, TeamAttr team)
      : ImplicitLocOpBuilder(op->getLoc(), op), op(op), team(team) {}

  TeamAttr getTeam() const { return team; }
  /// The threads that a fragment can be spread over; 0 if that is symbolic.
  int64_t getThreads() const;

  mlir::Value allocate(mlir::Type elementType, llvm::ArrayRef<int64_t> shape,
                       const std::optional<Layout> &layout = std::nullopt);
  /// A shared buffer for this team alone.
  mlir::Value allocateShared(ThreadAnalysis &threads, mlir::Type elementType,
                             llvm::ArrayRef<int64_t> shape);

  mlir::Value constant(mlir::TypedAttr value);
  mlir::Value index(int64_t value) { return constant(getIndexAttr(value)); }
  void fill(mlir::Value span, mlir::TypedAttr value);
  void copy(mlir::Value source, mlir::Value dest, mlir::TypedAttr outside = {});
  ReduceOp reduce(Combiner kind, mlir::Value source,
                  llvm::ArrayRef<int64_t> axes, mlir::Value dest,
                  bool accumulate = false);

  /// Sets each element of `fragment` to what `compute` gives for its indices.
  ApplyOp assign(mlir::Value fragment,
                 llvm::function_ref<mlir::Value(mlir::ValueRange)> compute);
  /// An `apply` over the shape of `fragment`.
  ApplyOp apply(mlir::Value fragment,
                llvm::function_ref<void(mlir::ValueRange)> buildBody);
  mlir::Value load(mlir::Value span, mlir::ValueRange indices) {
    return LoadOp::create(*this, span, indices);
  }
  void store(mlir::Value value, mlir::Value span, mlir::ValueRange indices);

  /// `indices` without `axes`, as a reduction's result has them.
  llvm::SmallVector<mlir::Value> dropAxes(mlir::ValueRange indices,
                                          llvm::ArrayRef<int64_t> axes);

private:
  mlir::Operation *op;
  TeamAttr team;
};

/// `values` without those at `axes`, or `{none}` if that leaves nothing.
template <typename T>
llvm::SmallVector<T> getKept(llvm::ArrayRef<T> values,
                             llvm::ArrayRef<int64_t> axes, T none) {
  llvm::SmallVector<T> kept;
  for (auto [dim, value] : llvm::enumerate(values))
    if (!llvm::is_contained(axes, dim))
      kept.push_back(value);
  if (kept.empty())
    kept.push_back(none);
  return kept;
}

} // namespace croq::tileflow

#endif // CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_FRAGMENTBUILDER_H
