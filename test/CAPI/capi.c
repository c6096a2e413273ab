//===- capi.c - The C API, from C -----------------------------------------===//

#include "croq-c/Compiler.h"
#include "croq-c/TileFlow.h"
#include "mlir-c/BuiltinTypes.h"
#include "mlir-c/Diagnostics.h"
#include "mlir-c/Pass.h"

#include <stdio.h>

static const char source[] = "__co__ void scale(s32 [N] x) {\n"
                             "  parallel i by N : block\n"
                             "    x.at(i + SHIFT) = x.at(i) * 3;\n"
                             "}\n";

static MlirStringRef ref(const char *text) {
  return mlirStringRefCreateFromCString(text);
}

static void print(MlirStringRef text, void *unused) {
  fwrite(text.data, 1, text.length, stdout);
}

static MlirLogicalResult printDiagnostic(MlirDiagnostic diagnostic,
                                         void *unused) {
  mlirLocationPrint(mlirDiagnosticGetLocation(diagnostic), print, NULL);
  mlirDiagnosticPrint(diagnostic, print, NULL);
  puts("");
  return mlirLogicalResultSuccess();
}

static MlirModule import(MlirContext context, const char *define) {
  MlirStringRef defines[] = {ref(define)};
  return croqImportCo(context, ref(source), ref("scale.co"), 1, defines);
}

static void testTypes(MlirContext context) {
  MlirLocation loc = mlirLocationUnknownGet(context);
  MlirType f16 = mlirF16TypeGet(context);
  int64_t shape[] = {mlirShapedTypeGetDynamicSize(), 64}, tile[] = {16, 8};
  MlirType span = croqSpanTypeGetChecked(loc, CroqStorageGlobal, f16, 2, shape);
  MlirType view = croqPartitionViewTypeGetChecked(loc, span, 2, tile);
  // CHECK: !tileflow.span<global f16 [16, 8]>
  mlirTypePrint(croqTileViewTypeGetTileType(view), print, NULL);
  // CHECK-SAME: (d0, d1) -> (d0 * 16, d1 * 8)
  mlirAffineMapPrint(croqTileViewTypeGetOriginMap(view), print, NULL);
  // CHECK-NEXT: kinds 1 0 1 0, rank 2, extent 64, same 1 1 1
  printf("\nkinds %d %d %d %d, rank %d, extent %d, same %d %d %d\n",
         croqTypeIsASpan(span), croqTypeIsASpan(view),
         croqTypeIsATileView(view), croqTypeIsAFuture(span),
         (int)croqSpanTypeGetRank(span), (int)croqSpanTypeGetDimSize(span, 1),
         croqSpanTypeGetStorage(span) == CroqStorageGlobal,
         mlirTypeEqual(croqSpanTypeGetElementType(span), f16),
         mlirTypeEqual(croqTileViewTypeGetBaseType(view), span));
  // CHECK-NEXT: needs 2 extents, but has 1
  // CHECK-NEXT: null 1
  printf("null %d\n",
         mlirTypeIsNull(croqPartitionViewTypeGetChecked(loc, span, 1, tile)));
  // CHECK-NEXT: !tileflow.span<shared f32 [4]>
  MlirType future = mlirTypeParseGet(
      context, ref("!tileflow.future<dma, !tileflow.span<shared f32 [4]>>"));
  mlirTypePrint(croqFutureTypeGetDataType(future), print, NULL);
  puts("");
}

static void testPipeline(MlirContext context, MlirModule module) {
  MlirPassManager passes = mlirPassManagerCreate(context);
  mlirParsePassPipeline(mlirPassManagerGetAsOpPassManager(passes),
                        ref("builtin.module(tileflow-plan{arch=sm_80})"), print,
                        NULL);
  mlirPassManagerRunOnOp(passes, mlirModuleGetOperation(module));
  mlirPassManagerDestroy(passes);
  // CHECK: tileflow.stage = "planned"
  // CHECK: tileflow.launch
  mlirOperationPrint(mlirModuleGetOperation(module), print, NULL);
}

static void testCompilation(MlirModule module) {
  CroqCompilation compilation = croqCompilationCreate(module, ref(""));
  // CHECK: .target sm_80
  croqCompilationEmit(compilation, CroqOutputPtx, print, NULL);
  // CHECK: host::HostSpan<int32_t, 1> x_
  croqCompilationEmit(compilation, CroqOutputHeader, print, NULL);

  CroqContext *device;
  croqCreateContext("sim", &device);
  int32_t x[] = {1, 2, 3};
  CroqSpan span = {x, CROQ_S32, 1, {3}, {1}};
  void *arguments[] = {&span};
  CroqStatus status =
      croqCompilationGetEntry(compilation, ref("scale"))(device, arguments);
  // CHECK: status 0: 3 6 9
  printf("status %d: %d %d %d\n", status, x[0], x[1], x[2]);
  // CHECK: missing
  // CHECK: null 1
  printf("null %d\n", !croqCompilationGetEntry(compilation, ref("missing")));
  croqDestroyContext(device);
  croqCompilationDestroy(compilation);
}

static void testErrors(MlirContext context) {
  // CHECK: "scale.co":3:{{.*}}nothing
  // CHECK-NEXT: null 1
  printf("null %d\n", mlirModuleIsNull(import(context, "SHIFT=nothing")));
  // CHECK: "scale.co":3:
  // CHECK: null 1
  MlirModule module = import(context, "SHIFT=N");
  printf("null %d\n",
         croqCompilationIsNull(croqCompilationCreate(module, ref("sm_90a"))));
  mlirModuleDestroy(module);
}

int main(void) {
  MlirDialectRegistry registry = mlirDialectRegistryCreate();
  croqRegisterAllDialects(registry);
  croqRegisterAllPasses();
  MlirContext context = mlirContextCreateWithRegistry(registry, false);
  mlirDialectRegistryDestroy(registry);
  mlirDialectHandleLoadDialect(mlirGetDialectHandle__tileflow__(), context);
  mlirContextAttachDiagnosticHandler(context, printDiagnostic, NULL, NULL);

  testTypes(context);
  MlirModule module = import(context, "SHIFT=0");
  testPipeline(context, module);
  testCompilation(module);
  mlirModuleDestroy(module);
  testErrors(context);
  mlirContextDestroy(context);
  return 0;
}
