//===- NeighbourWindows.h - Windows at uneven distances ---------*- C++ -*-===//

#ifndef CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_NEIGHBOURWINDOWS_H
#define CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_NEIGHBOURWINDOWS_H

#include "Obligations.h"

namespace croq::tileflow {

/// Requires that `store`, if it writes a whole window, misses that of the next
/// instance of `level`. Origins and extents may be any arithmetic on indices;
/// where they grow with the instance, that keeps all the windows apart.
void requireNeighboursApart(Prover &prover, Obligations &obligations,
                            const Access &store, mlir::Operation *level,
                            const llvm::Twine &message);

} // namespace croq::tileflow

#endif // CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_NEIGHBOURWINDOWS_H
