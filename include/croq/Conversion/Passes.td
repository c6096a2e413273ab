//===- Passes.td - Conversion passes -----------------------*- tablegen -*-===//

#ifndef CROQ_CONVERSION_PASSES_TD
#define CROQ_CONVERSION_PASSES_TD

include "mlir/Pass/PassBase.td"

def ConvertMemRefToTileFlow
    : Pass<"convert-memref-to-tileflow", "::mlir::func::FuncOp"> {
  let summary = "Turns another compiler's memrefs into spans";
  let description = [{
    Memref parameters, buffers and results become spans, and the loads, stores,
    copies, subviews, casts and extents on them become `tileflow` ops, which get
    the same checks as any others. No `from_memref` or `to_memref` is left.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
    "::croq::tileflow::TileFlowDialect"];
}

def SplitLoops : Pass<"tileflow-split-loops", "::mlir::func::FuncOp"> {
  let summary = "Gives the interior tiles of a loop a loop with no masks";
  let description = [{
    Before an innermost loop that moves tiles of global memory, it computes the
    range of the index in which they are all inside their arrays. A copy of the
    loop runs over that range, and the original over the rest. The general
    variant stays as it is.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
    "::mlir::scf::SCFDialect"];
}

def ConvertTileFlowToAffine
    : Pass<"convert-tileflow-to-affine", "::mlir::func::FuncOp"> {
  let summary = "Lowers levels, loops, element accesses and plain copies";
  let description = [{
    The body of each launch becomes the code of one thread: `affine.for` loops
    over flat memrefs, with masks where a view may overhang. Asynchronous work,
    events, barriers and the collectives on fragments stay.
  }];
  let dependentDialects = ["::mlir::affine::AffineDialect",
    "::mlir::arith::ArithDialect", "::mlir::gpu::GPUDialect",
    "::mlir::LLVM::LLVMDialect", "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect", "::mlir::vector::VectorDialect"];
}

def ConvertTileFlowToNVGPU
    : Pass<"convert-tileflow-to-nvgpu", "::mlir::ModuleOp"> {
  let summary = "Lowers what needs the hardware's own instructions";
  let description = [{
    Grouped copies become `nvgpu.device_async_copy`. TMA, events, barriers,
    shuffles and the tensor cores go to `nvvm` or inline PTX, and buffers become
    memrefs. Tensor maps are built on the host, before the launch.
  }];
  let dependentDialects = ["::mlir::affine::AffineDialect",
    "::mlir::arith::ArithDialect", "::mlir::gpu::GPUDialect",
    "::mlir::LLVM::LLVMDialect", "::mlir::memref::MemRefDialect",
    "::mlir::nvgpu::NVGPUDialect", "::mlir::NVVM::NVVMDialect",
    "::mlir::scf::SCFDialect", "::mlir::vector::VectorDialect"];
}

def OutlineKernels : Pass<"tileflow-outline-kernels", "::mlir::ModuleOp"> {
  let summary = "Moves each launch into the `gpu.module` of its variant";
  let dependentDialects = ["::mlir::arith::ArithDialect",
    "::mlir::gpu::GPUDialect", "::mlir::LLVM::LLVMDialect"];
}

def ConvertHostToLauncher
    : Pass<"convert-tileflow-host-to-launcher", "::mlir::ModuleOp"> {
  let summary = "Lowers host code to calls of the runtime's C ABI";
  let description = [{
    Each public function `f` becomes the `CroqEntry` `croq_entry_f`. It checks
    its arguments against the signature and against each other, copies host
    spans to the device, and runs the body. Every way out, failed or not, goes
    through `croqEndCall`. The JSON string `croq_signatures` describes the
    functions.

    The pass reads the kernels' parameters and device checks, so it runs before
    they are converted. It declares a `CroqImage` for each `gpu.module`, which
    code generation defines.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
    "::mlir::cf::ControlFlowDialect", "::mlir::func::FuncDialect",
    "::mlir::LLVM::LLVMDialect", "::mlir::scf::SCFDialect",
    "::croq::tileflow::TileFlowDialect"];
}

def DropHostCode : Pass<"tileflow-drop-host-code", "::mlir::ModuleOp"> {
  let summary = "Keeps only the fast variant of the kernels";
  let description = "Without a fast variant, it keeps the general one.";
}

def NarrowIndices : Pass<"tileflow-narrow-indices", "::mlir::gpu::GPUModuleOp"> {
  let summary = "Computes in 32 bits the indices whose ranges fit";
  let description = [{
    A GPU's registers have 32 bits, so a wider index takes two of them, and two
    or more instructions. In a kernel with wgmma, the warp's number is also made
    a value that ptxas knows to be uniform.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
    "::mlir::NVVM::NVVMDialect", "::mlir::scf::SCFDialect"];
}

def ConvertKernelsToNVVM
    : Pass<"convert-tileflow-kernels-to-nvvm", "::mlir::gpu::GPUModuleOp"> {
  let summary = "Lowers kernels to the LLVM and NVVM dialects";
  let description = [{
    A memref parameter becomes one pointer, and a tensor map is passed by value.
    A kernel with a `tileflow.assert` gets two more parameters, through which
    the first thread that fails writes a `CroqFault`.

    Conversions from floats to integers saturate, and take NaN to 0. Conversions
    to 8-bit floats saturate too, and need sm_89.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
    "::mlir::cf::ControlFlowDialect", "::mlir::LLVM::LLVMDialect",
    "::mlir::NVVM::NVVMDialect", "::mlir::scf::SCFDialect"];
}

#endif // CROQ_CONVERSION_PASSES_TD
