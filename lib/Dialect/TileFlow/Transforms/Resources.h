//===- Resources.h - What a block takes of a multiprocessor -----*- C++ -*-===//

#ifndef CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_RESOURCES_H
#define CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_RESOURCES_H

#include "PassDetail.h"

namespace croq::tileflow {

/// What a thread needs beside its fragments.
constexpr int64_t kWorkingRegisters = 48;

/// The registers of a thread that the fragments used under `root` fill.
int64_t countFragmentRegisters(mlir::Operation *root);

/// How many blocks a multiprocessor holds at a time; at least 1.
int64_t countResidentBlocks(const Arch &arch, int64_t threads,
                            int64_t fragmentRegisters, int64_t sharedBytes);

} // namespace croq::tileflow

#endif // CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_RESOURCES_H
