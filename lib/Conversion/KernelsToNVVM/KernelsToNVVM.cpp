//===- KernelsToNVVM.cpp - The last step for kernels ----------------------===//

#include "KernelsToNVVM.h"
#include "croq/Conversion/Passes.h"

#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/NVGPUToNVVM/NVGPUToNVVM.h"
#include "mlir/Conversion/NVVMToLLVM/NVVMToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/Transforms/LoweringPatterns.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

namespace croq {
#define GEN_PASS_DEF_CONVERTKERNELSTONVVM
#include "croq/Conversion/Passes.h.inc"
} // namespace croq

using namespace mlir;
using namespace croq;

static LogicalResult convertBodies(gpu::GPUModuleOp module,
                                   const LLVMTypeConverter &converter) {
  MLIRContext *context = module.getContext();
  RewritePatternSet patterns(context);
  populateScalarToLLVMPatterns(converter, patterns);
  populateVectorToLLVMConversionPatterns(converter, patterns);
  vector::populateVectorBroadcastLoweringPatterns(patterns);
  populateNVGPUToNVVMConversionPatterns(converter, patterns);
  populateGpuToNVVMConversionPatterns(converter, patterns, kScalarBenefit + 1);
  populateDeviceMathPatterns(converter, patterns, kScalarBenefit + 2);

  ConversionTarget target(*context);
  target.addLegalDialect<NVVM::NVVMDialect>();
  return convertToLLVM(module, target, std::move(patterns));
}

/// Some NVVM ops have no intrinsic, and become inline PTX.
static void lowerToInlinePtx(gpu::GPUModuleOp module) {
  RewritePatternSet patterns(module.getContext());
  populateNVVMToLLVMConversionPatterns(patterns);
  walkAndApplyPatterns(module, std::move(patterns));
}

namespace {
struct ConvertKernelsToNVVM
    : croq::impl::ConvertKernelsToNVVMBase<ConvertKernelsToNVVM> {
  void runOnOperation() override {
    gpu::GPUModuleOp module = getOperation();
    LLVMTypeConverter converter(&getContext());
    configureGpuToNVVMTypeConverter(converter);
    converter.addConversion([](nvgpu::DeviceAsyncTokenType type) -> Type {
      return IntegerType::get(type.getContext(), 32);
    });

    for (auto kernel : make_early_inc_range(module.getOps<gpu::GPUFuncOp>()))
      if (failed(lowerKernelABI(kernel, converter)))
        return signalPassFailure();
    if (failed(lowerPrints(module, converter)) ||
        failed(lowerForeignCode(module)) ||
        failed(lowerStructuredOps(module)) ||
        failed(convertBodies(module, converter)))
      return signalPassFailure();
    lowerToInlinePtx(module);
  }
};
} // namespace
