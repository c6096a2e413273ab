//===- TmaRules.h - What an explicit TMA transfer must meet -----*- C++ -*-===//

#ifndef CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_TMARULES_H
#define CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_TMARULES_H

#include "Obligations.h"

namespace croq::tileflow {

/// TMA moves boxes of static shape. Where only the shared side has one, a
/// window of that shape on the global side moves the same elements.
void takeSharedShape(TransferOpInterface op);

/// The launcher checks the addresses, and the strides that are not static.
mlir::LogicalResult checkTmaRules(Prover &prover, Obligations &obligations,
                                  TransferOpInterface op);

} // namespace croq::tileflow

#endif // CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_TMARULES_H
