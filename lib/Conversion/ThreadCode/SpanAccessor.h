//===- SpanAccessor.h - Loads and stores through any view -------*- C++ -*-===//

#ifndef CROQ_LIB_CONVERSION_THREADCODE_SPANACCESSOR_H
#define CROQ_LIB_CONVERSION_THREADCODE_SPANACCESSOR_H

#include "ThreadCode.h"
#include "croq/Target/Arch.h"

namespace croq {

/// `length` elements of a span from `start`, along `dim`.
struct Run {
  Polys start;
  unsigned dim;
  int64_t length;

  Polys at(const Poly &lane) const {
    Polys coordinates = start;
    if (!coordinates.empty())
      coordinates[dim] += lane;
    return coordinates;
  }
};

/// Reads and writes the elements of a span in memory. Values have the type that
/// `tileflow.memory` holds; see `toStored` and `fromStored`.
class SpanAccessor {
public:
  SpanAccessor(ThreadCode &code, mlir::Value span);

  const ViewChain &getChain() const { return chain; }
  tileflow::SpanTypeInterface getType() const { return chain.getRootType(); }
  mlir::Value getMemory() const { return memory; }

  /// What holds if all of the span is inside its parents, if that can be said.
  std::optional<Facts> getInteriorConditions();
  /// Likewise for a run.
  std::optional<Facts> getConditions(const Run &run);

  /// Where a view sets no fill, cells outside it read as `outside`, or as 0.
  /// `convert` is applied to all other values.
  mlir::Value
  read(llvm::ArrayRef<Poly> coordinates, mlir::Value outside = {},
       llvm::function_ref<mlir::Value(mlir::Value)> convert = nullptr);
  void write(mlir::Value value, llvm::ArrayRef<Poly> coordinates);

  /// These need the run to be inside. They move `width` elements at a time.
  llvm::SmallVector<mlir::Value> readPieces(const Run &run, int64_t width);
  void writePieces(mlir::ValueRange pieces, const Run &run);

  /// The position in `getMemory`, swizzled.
  mlir::Value emitIndex(llvm::ArrayRef<Poly> coordinates) {
    return emitIndex(chain.getOffset(coordinates));
  }
  mlir::Value emitIndex(const Poly &offset);
  /// The address of position 0 of `getMemory`, as an index.
  mlir::Value emitBaseAddress();
  mlir::Value emitPointer(mlir::Value index);

private:
  std::optional<Facts> getLowerBounds(const Element &element,
                                      llvm::ArrayRef<Poly> indices);

  ThreadCode &code;
  ViewChain chain;
  mlir::Value memory;
};

/// Between an element's scalar type and the type in which memory holds it.
mlir::Value toStored(mlir::ImplicitLocOpBuilder &builder, mlir::Value value);
mlir::Value fromStored(mlir::ImplicitLocOpBuilder &builder, mlir::Value value,
                       mlir::Type scalarType);

/// Regroups scalars and vectors into vectors of `width`, or scalars if that
/// is 1.
llvm::SmallVector<mlir::Value> regroup(mlir::ImplicitLocOpBuilder &builder,
                                       mlir::ValueRange pieces, int64_t width);

} // namespace croq

#endif // CROQ_LIB_CONVERSION_THREADCODE_SPANACCESSOR_H
