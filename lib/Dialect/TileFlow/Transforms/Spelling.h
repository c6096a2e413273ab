//===- Spelling.h - Polynomials in messages ---------------------*- C++ -*-===//

#ifndef CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_SPELLING_H
#define CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_SPELLING_H

#include "PassDetail.h"

namespace croq::tileflow {

/// In the source's names, as in `2 * N + 1`, or else "a run-time value".
std::string spell(Prover &prover, const Poly &value);

} // namespace croq::tileflow

#endif // CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_SPELLING_H
