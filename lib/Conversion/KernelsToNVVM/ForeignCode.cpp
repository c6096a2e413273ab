//===- ForeignCode.cpp - Calls to C++, and inline PTX ---------------------===//

#include "KernelsToNVVM.h"
#include "croq/Dialect/TileFlow/IR/ForeignOps.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

static LogicalResult lower(IRRewriter &rewriter, gpu::GPUModuleOp module,
                           DeviceCallOp call) {
  auto type = LLVM::LLVMFunctionType::get(
      call.getResult() ? call.getResult().getType()
                       : rewriter.getType<LLVM::LLVMVoidType>(),
      llvm::to_vector(call.getArguments().getTypes()));
  Operation *known = module.lookupSymbol(call.getCalleeAttr());
  auto callee = dyn_cast_if_present<LLVM::LLVMFuncOp>(known);
  if (known &&
      (!callee || !callee.isExternal() || callee.getFunctionType() != type))
    return call.emitError() << "'" << call.getCallee()
                            << "' is a kernel, or has been called as another "
                               "type";
  if (!callee) {
    auto builder = OpBuilder::atBlockBegin(module.getBody());
    callee = LLVM::LLVMFuncOp::create(builder, call.getLoc(), call.getCallee(),
                                      type);
    callee.setConvergent(true);
    callee->setAttr(kCalleeAttr, rewriter.getUnitAttr());
  }
  if (call.getUniform())
    callee->setAttr(kUniformAttr, rewriter.getUnitAttr());
  rewriter.replaceOpWithNewOp<LLVM::CallOp>(call, callee, call.getArguments());
  return success();
}

static void lower(IRRewriter &rewriter, AsmOp op) {
  auto constraints =
      llvm::to_vector(op.getConstraints().getAsValueRange<StringAttr>());
  constraints.push_back("~{memory}");
  SmallVector<Type> types(op.getResultTypes());
  bool isStruct = types.size() > 1;
  if (isStruct)
    types = {LLVM::LLVMStructType::getLiteral(op.getContext(), types)};
  auto ptx = LLVM::InlineAsmOp::create(
      rewriter, op.getLoc(), types, op.getArguments(), op.getText(),
      llvm::join(constraints, ","), /*has_side_effects=*/true,
      /*is_align_stack=*/false, LLVM::TailCallKind::None, nullptr, nullptr);
  for (OpResult result : op.getResults())
    result.replaceAllUsesWith(
        isStruct
            ? LLVM::ExtractValueOp::create(rewriter, op.getLoc(), ptx.getRes(),
                                           result.getResultNumber())
            : ptx.getRes());
  rewriter.eraseOp(op);
}

LogicalResult croq::lowerForeignCode(gpu::GPUModuleOp module) {
  IRRewriter rewriter(module.getContext());
  WalkResult result = module.walk([&](Operation *op) -> WalkResult {
    if (!isForeignCode(op))
      return success();
    if (llvm::any_of(op->getOperandTypes(), llvm::IsaPred<SpanTypeInterface>))
      return op->emitOpError(
          "takes a span; run --tileflow-lower-to-nvgpu first");
    rewriter.setInsertionPoint(op);
    if (auto call = dyn_cast<DeviceCallOp>(op))
      return lower(rewriter, module, call);
    lower(rewriter, cast<AsmOp>(op));
    return success();
  });
  return failure(result.wasInterrupted());
}
