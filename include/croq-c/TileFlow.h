//===- TileFlow.h - The C API of the dialect ----------------------*- C -*-===//
//
// Ops are built, and passes run, with MLIR's own C API.
//
//===----------------------------------------------------------------------===//

#ifndef CROQ_C_TILEFLOW_H
#define CROQ_C_TILEFLOW_H

#include "mlir-c/AffineMap.h"
#include "mlir-c/IR.h"

#ifdef __cplusplus
extern "C" {
#endif

MLIR_DECLARE_CAPI_DIALECT_REGISTRATION(TileFlow, tileflow);

/// Adds every dialect that appears at some stage.
MLIR_CAPI_EXPORTED void croqRegisterAllDialects(MlirDialectRegistry registry);

/// Makes the passes and pipelines available to mlirParsePassPipeline.
MLIR_CAPI_EXPORTED void croqRegisterAllPasses(void);

typedef enum CroqStorage {
  CroqStorageHost,
  CroqStorageGlobal,
  CroqStorageShared,
  CroqStorageLocal,
  CroqStorageRegister
} CroqStorage;

// A function that makes a type gives a null one, after an error at `loc`, if
// the type is not valid. A size of mlirShapedTypeGetDynamicSize() is a `?`.

MLIR_CAPI_EXPORTED bool croqTypeIsASpan(MlirType type);
MLIR_CAPI_EXPORTED MlirType croqSpanTypeGetChecked(MlirLocation loc,
                                                   CroqStorage storage,
                                                   MlirType elementType,
                                                   intptr_t rank,
                                                   const int64_t *shape);
MLIR_CAPI_EXPORTED CroqStorage croqSpanTypeGetStorage(MlirType span);
MLIR_CAPI_EXPORTED MlirType croqSpanTypeGetElementType(MlirType span);
MLIR_CAPI_EXPORTED intptr_t croqSpanTypeGetRank(MlirType span);
MLIR_CAPI_EXPORTED int64_t croqSpanTypeGetDimSize(MlirType span, intptr_t dim);

/// True of any dialect's type that implements TileViewTypeInterface.
MLIR_CAPI_EXPORTED bool croqTypeIsATileView(MlirType type);
MLIR_CAPI_EXPORTED MlirType croqPartitionViewTypeGetChecked(
    MlirLocation loc, MlirType span, intptr_t rank, const int64_t *tile);
MLIR_CAPI_EXPORTED MlirType croqTileViewTypeGetBaseType(MlirType view);
MLIR_CAPI_EXPORTED MlirType croqTileViewTypeGetTileType(MlirType view);
MLIR_CAPI_EXPORTED MlirAffineMap croqTileViewTypeGetOriginMap(MlirType view);

MLIR_CAPI_EXPORTED bool croqTypeIsAFuture(MlirType type);
MLIR_CAPI_EXPORTED MlirType croqFutureTypeGetDataType(MlirType future);

#ifdef __cplusplus
}
#endif

#endif // CROQ_C_TILEFLOW_H
