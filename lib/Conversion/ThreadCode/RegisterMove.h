//===- RegisterMove.h - What all ways to move a fragment share --*- C++ -*-===//

#ifndef CROQ_LIB_CONVERSION_THREADCODE_REGISTERMOVE_H
#define CROQ_LIB_CONVERSION_THREADCODE_REGISTERMOVE_H

#include "Registers.h"

namespace croq {

/// A load or a store of `registers`, at `origin` of a view.
struct RegisterMove {
  RegisterMove(ThreadCode &code, Registers &registers, mlir::Value view,
               llvm::ArrayRef<Poly> origin, bool isStore,
               mlir::TypedAttr outside);

  void explain(int64_t width, const llvm::Twine &how);
  Polys locate(const Poly &reg, const Poly &thread);
  /// What holds if the run is inside the view's own shape.
  Facts getConditions(const Run &run);
  mlir::Value getForMemory(const Poly &reg);
  /// `count` registers from `first`, as memory holds them.
  llvm::SmallVector<mlir::Value> getStored(const Poly &first, int64_t count);
  Poly getReplica();
  /// Whether the registers reach past the view's own shape.
  bool overhangs();
  /// The dimension and the length of the widest accesses.
  std::pair<unsigned, int64_t> chooseRuns(bool mayBeOutside);

  ThreadCode &code;
  Prover &prover;
  Registers &registers;
  SpanAccessor span;
  Polys origin;
  bool isStore;
  tileflow::SpanTypeInterface memoryType;
  mlir::TypedAttr outside;
};

/// Where accesses can be predicated, the value in memory's type that every
/// masked element reads as.
mlir::TypedAttr findFill(const RegisterMove &move);

/// Moves the whole runs, and then, where an edge cuts through runs, what is
/// left of those. No edge does where `interior` holds.
void emitPredicated(const RegisterMove &move, mlir::TypedAttr fill,
                    const std::optional<Facts> &interior);

} // namespace croq

#endif // CROQ_LIB_CONVERSION_THREADCODE_REGISTERMOVE_H
