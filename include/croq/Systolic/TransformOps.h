//===- TransformOps.h - Systolic requests in a script -----------*- C++ -*-===//

#ifndef CROQ_SYSTOLIC_TRANSFORMOPS_H
#define CROQ_SYSTOLIC_TRANSFORMOPS_H

#include "mlir/Dialect/Transform/IR/TransformDialect.h"
#include "mlir/Dialect/Transform/Interfaces/TransformInterfaces.h"

#define GET_OP_CLASSES
#include "croq/Systolic/TransformOps.h.inc"

#endif // CROQ_SYSTOLIC_TRANSFORMOPS_H
