//===- Nest.h - A band as sets of integers ----------------------*- C++ -*-===//

#ifndef CROQ_LIB_SYSTOLIC_NEST_H
#define CROQ_LIB_SYSTOLIC_NEST_H

#include "Band.h"

namespace croq::systolic {

inline Facts join(Facts facts, llvm::ArrayRef<Poly> more) {
  llvm::append_range(facts, more);
  return facts;
}

struct Loop : BandLoop {
  Poly index, count;
  /// The unknown that stands for this component of a distance.
  Poly distance;
  /// Whether there may be more iterations than PEs.
  bool isTiled = false;
};

/// A load or a store, in terms of the nest's indices.
struct ElementAccess {
  mlir::Operation *op;
  /// Its place among the accesses of the body.
  unsigned number;
  bool isWrite;
  /// In the parameter or buffer.
  Polys coordinates = {};
  /// What holds in the iterations that run it.
  Facts conditions = {};
  /// What holds if the element is inside the views that lead to it.
  Facts guards = {};
  /// Whether `conditions` is all that decides whether it runs.
  bool isExact = true;
  /// The number of loops that were around it.
  unsigned depth = 0;
};

/// A parameter or a buffer that the nest accesses.
struct Array {
  std::string name;
  bool isWritten = false;
  llvm::SmallVector<ElementAccess, 0> accesses;
  llvm::SmallVector<tileflow::ToOp> requests;
};

/// Facts here are affine in an iteration's indices, in the symbols of the nest,
/// and in a distance back to an earlier iteration. Unlike the prover's, the
/// answers about them are exact.
class Nest {
public:
  /// Null after an error: a statement that PEs cannot carry out, or a subscript
  /// that is not affine.
  static std::unique_ptr<Nest> read(const Band &band);

  /// `poly` in the iteration that is `distance` earlier.
  Poly shift(const Poly &poly, llvm::ArrayRef<Poly> distance);
  Facts shift(llvm::ArrayRef<Poly> facts, llvm::ArrayRef<Poly> distance);
  /// The unknowns for a distance.
  Polys getDistance() const;

  /// What holds in the iterations in which `access` touches memory.
  Facts getDomain(const ElementAccess &access) const;
  /// What holds if, `distance` earlier, `source` touched what `sink` touches.
  Facts getMeeting(const ElementAccess &source, const ElementAccess &sink,
                   llvm::ArrayRef<Poly> distance);
  /// What holds if the first component of the distance that is not 0 is a
  /// positive one at `level`. Past the last loop, all are 0.
  Facts getCarriedBy(unsigned level) const;

  /// The positions of the unfolded loops, and the PEs along each.
  llvm::SmallVector<unsigned, 2> getAxes() const;
  llvm::SmallVector<int64_t, 2> getShape() const;
  /// An iteration's PE and tile along an unfolded loop.
  Poly getPosition(const Loop &loop);
  Poly getTile(const Loop &loop);
  /// The row-major number of an iteration's PE.
  Poly getPE();

  /// Whether some integers satisfy both lists.
  bool admits(llvm::ArrayRef<Poly> facts, llvm::ArrayRef<Poly> more = {});
  /// The rational bounds of a distance's component, where `facts` can hold.
  Interval getRange(llvm::ArrayRef<Poly> facts, const Poly &component);
  /// Where `facts` hold and `removed` do not, in disjoint parts.
  llvm::SmallVector<Facts, 0> subtract(Facts facts,
                                       llvm::ArrayRef<Poly> removed);

  tileflow::ForeachOp op;
  bool ownsKernel = false;
  Prover prover;
  llvm::SmallVector<Loop, 4> loops;
  /// By root.
  llvm::MapVector<mlir::Value, Array> arrays;

private:
  friend class NestReader;

  mlir::AffineExpr getExpr(const Poly &poly);
  mlir::IntegerSet getSet(llvm::ArrayRef<Poly> facts);

  /// What each dimension of a set stands for.
  llvm::SmallVector<Monomial> columns;
  /// The bounds of the symbols.
  Facts context;
};

} // namespace croq::systolic

#endif // CROQ_LIB_SYSTOLIC_NEST_H
