//===- ExpandFolds.h - Reductions and scans on fragments --------*- C++ -*-===//

#ifndef CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_EXPANDFOLDS_H
#define CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_EXPANDFOLDS_H

#include "PassDetail.h"

namespace croq::tileflow {

/// Leave only plain folds between fragments of one element type.
void expandReduction(ReduceOp op);
void expandScan(ScanOp op);

} // namespace croq::tileflow

#endif // CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_EXPANDFOLDS_H
