//===- Npy.h - NumPy's .npy format ------------------------------*- C++ -*-===//

#ifndef CROQ_TOOLS_NPY_H
#define CROQ_TOOLS_NPY_H

#include "croq/Tools/Array.h"

namespace croq {

/// Reads a file of version 1 to 3, in either byte order and either C or Fortran
/// order, whose elements must be of `type`. NumPy has no bf16 or fp8: these are
/// read from raw or unsigned elements of their size, as ml_dtypes writes them.
llvm::Expected<Array> parseNpy(llvm::StringRef file, const ElementType &type);

/// Writes bf16 and fp8 as raw elements.
void printNpy(const Array &array, llvm::raw_ostream &os);

} // namespace croq

#endif // CROQ_TOOLS_NPY_H
