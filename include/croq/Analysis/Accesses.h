//===- Accesses.h - What ops read and write ---------------------*- C++ -*-===//

#ifndef CROQ_ANALYSIS_ACCESSES_H
#define CROQ_ANALYSIS_ACCESSES_H

#include "croq/Analysis/ViewChain.h"

namespace croq {

/// An op's reading or writing of shared or global memory.
struct Access {
  mlir::Operation *op;
  mlir::Value span;
  bool isWrite = false;
  /// Atomic writes may meet each other.
  bool isAtomic = false;
  /// Whether TMA or wgmma does it. They see ordinary stores only after a fence.
  bool isAsyncProxy = false;

  mlir::Value getRoot() const { return tileflow::getRootSpan(span); }
  /// Whether it is a load, store or atomic update of one element.
  bool isElement() const {
    return llvm::isa<tileflow::LoadOp, tileflow::StoreOp, tileflow::AtomicOp>(
        op);
  }
  bool operator==(const Access &) const = default;
};

/// The accesses that `op` declares on its operands, without nested ops.
llvm::SmallVector<Access, 2> getAccesses(mlir::Operation *op);
llvm::SmallVector<Access> getNestedAccesses(mlir::Operation *op);

/// The bytes of a shared buffer, and what its address must be a multiple of.
Poly getBufferBytes(Prover &prover, tileflow::AllocOp alloc);
int64_t getBufferAlignment(tileflow::AllocOp alloc);

/// Whether no launch of the function writes the array, under any name.
bool isReadOnly(mlir::Value span);

/// Whether a leaf takes a new value each time the body of `scope` runs.
bool isDefinedIn(const Atom &leaf, mlir::Operation *scope);

/// Decides whether two accesses can touch the same memory.
class OverlapAnalysis {
public:
  explicit OverlapAnalysis(Prover &prover) : prover(prover) {}

  /// Any element that an access touches, and what holds when it does.
  struct Footprint {
    Polys coordinates;
    Polys shape;
    Facts facts;
  };
  const Footprint &getFootprint(const Access &access);

  /// Whether the roots are the same, may be passed as one array, or were given
  /// the same shared memory.
  bool mayAlias(mlir::Value lhsRoot, mlir::Value rhsRoot);

  /// What holds if `first`, with its leaves renamed, touches an element that
  /// `second` touches. Empty if their memory is different.
  std::optional<Facts> getOverlap(const Access &first, Renamer &rename,
                                  const Access &second);

  /// Whether they can meet, where `first` ran in an earlier iteration of
  /// `loop`, or if that is null, with the same indices as `second`.
  bool mayOverlap(const Access &first, const Access &second,
                  mlir::Operation *loop = nullptr);

  /// Whether `facts` can hold with the renamed iteration of `loop` before the
  /// other one.
  bool mayPrecede(Facts facts, mlir::Operation *loop, Renamer &rename);

  /// Whether `facts` can hold with some index different from its renamed copy.
  bool mayDiffer(const Facts &facts, llvm::ArrayRef<Poly> indices,
                 Renamer &rename);

private:
  Prover &prover;
  std::map<std::tuple<mlir::Operation *, void *, bool>, Footprint> footprints;
};

} // namespace croq

#endif // CROQ_ANALYSIS_ACCESSES_H
