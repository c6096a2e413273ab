//===- Compiler.h - The C API of the compiler ---------------------*- C -*-===//
//
// Errors go to the diagnostic handlers of the MlirContext, which must have the
// dialects of croqRegisterAllDialects.
//
//===----------------------------------------------------------------------===//

#ifndef CROQ_C_COMPILER_H
#define CROQ_C_COMPILER_H

#include "croq/Runtime/CAPI.h"
#include "mlir-c/IR.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Translates `.co` source to a module that the caller owns, or a null one.
/// Included files are found beside `fileName`. A define is NAME or NAME=VALUE.
MLIR_CAPI_EXPORTED MlirModule croqImportCo(MlirContext context,
                                           MlirStringRef source,
                                           MlirStringRef fileName,
                                           intptr_t numDefines,
                                           const MlirStringRef *defines);

typedef struct CroqCompilation {
  void *ptr;
} CroqCompilation;

typedef enum CroqOutputKind {
  CroqOutputPtx,
  CroqOutputCubin,
  CroqOutputObject,
  CroqOutputHeader
} CroqOutputKind;

/// Compiles a copy of a module from any stage; the result is null on an error.
/// An empty `arch` is the module's, or else sm_90a. The module's context must
/// outlive the result.
MLIR_CAPI_EXPORTED CroqCompilation croqCompilationCreate(MlirModule module,
                                                         MlirStringRef arch);
MLIR_CAPI_EXPORTED void croqCompilationDestroy(CroqCompilation compilation);

static inline bool croqCompilationIsNull(CroqCompilation compilation) {
  return !compilation.ptr;
}

/// Gives the whole output to one call of `callback`.
MLIR_CAPI_EXPORTED MlirLogicalResult
croqCompilationEmit(CroqCompilation compilation, CroqOutputKind kind,
                    MlirStringCallback callback, void *userData);

/// Loads a function into this process, for as long as the compilation lives.
/// Returns null on an error.
MLIR_CAPI_EXPORTED CroqEntry
croqCompilationGetEntry(CroqCompilation compilation, MlirStringRef function);

#ifdef __cplusplus
}
#endif

#endif // CROQ_C_COMPILER_H
