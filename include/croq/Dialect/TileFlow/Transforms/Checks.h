//===- Checks.h - More checks, and their levels -----------------*- C++ -*-===//

#ifndef CROQ_DIALECT_TILEFLOW_TRANSFORMS_CHECKS_H
#define CROQ_DIALECT_TILEFLOW_TRANSFORMS_CHECKS_H

#include "croq/Dialect/TileFlow/Transforms/Passes.h"

namespace croq::tileflow {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "croq/Dialect/TileFlow/Transforms/Checks.h.inc"

} // namespace croq::tileflow

#endif // CROQ_DIALECT_TILEFLOW_TRANSFORMS_CHECKS_H
