//===- Dependences.h - Distances to the nearest earlier access --*- C++ -*-===//
//
// MLIR's own dependence check bounds the distances between all pairs of
// instances: for `y[i] += ...` in a nest over (i, j) it gives (0, [1, n - 1]).
// A channel needs the distance to the nearest one, (0, 1).
//
// The least distance in a set of iterations is the nearest one for each of them
// that has it. Taking those out and repeating gives the others, with small
// integer programs whose number can be limited. Presburger's parametric minimum
// has no such limit, and takes minutes on some subscripts with a remainder.
//
//===----------------------------------------------------------------------===//

#ifndef CROQ_LIB_SYSTOLIC_DEPENDENCES_H
#define CROQ_LIB_SYSTOLIC_DEPENDENCES_H

#include "Nest.h"

namespace croq::systolic {

/// In some iterations of `sink`, the nearest earlier read, or write, of its
/// element is by `source`. A pair of accesses may have several of these.
struct Dependence {
  enum Kind { Flow, Anti, Output, Reuse };

  Kind getKind() const {
    if (source->isWrite)
      return sink->isWrite ? Output : Flow;
    return sink->isWrite ? Anti : Reuse;
  }
  llvm::StringRef getKindName() const {
    return std::array{"flow", "anti", "output", "reuse"}[getKind()];
  }

  const ElementAccess *source, *sink;
  /// What holds of the sink's iteration and of the distance.
  Facts instances;
  /// Each component is a constant, or a constant less the loop's trip count.
  /// Absent where the search gave up; the instances are then all pairs.
  std::optional<Polys> distance;
};
using Dependences = llvm::SmallVector<Dependence, 0>;

/// How many distances the search finds for an access before it gives up.
enum class Effort { Quick = 12, Thorough = 64 };

/// The flow, anti and output dependences of an array that is written, and the
/// reuse of one that is not.
Dependences findDependences(Nest &nest, const Array &array, Effort effort);
Dependences findReuse(Nest &nest, const Array &array, Effort effort);

/// As in "(1, 1 - n)", where `n` is that loop's trip count.
std::string formatDistance(const Nest &nest, llvm::ArrayRef<Poly> distance);

} // namespace croq::systolic

#endif // CROQ_LIB_SYSTOLIC_DEPENDENCES_H
