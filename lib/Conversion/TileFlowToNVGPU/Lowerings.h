//===- Lowerings.h - The parts of the lowering to nvgpu ---------*- C++ -*-===//

#ifndef CROQ_LIB_CONVERSION_TILEFLOWTONVGPU_LOWERINGS_H
#define CROQ_LIB_CONVERSION_TILEFLOWTONVGPU_LOWERINGS_H

#include "Registers.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

namespace croq {

constexpr llvm::StringLiteral kSharedMemoryName = "croq_shared";

/// All of the block's shared memory, as bytes.
mlir::Value buildSharedMemory(mlir::ImplicitLocOpBuilder &builder);

void buildClusterBarrier(mlir::ImplicitLocOpBuilder &builder);

void lowerGridBarrier(ThreadCode &code);

/// The mbarriers of one launch.
class Events {
public:
  /// Initialises them at the start of the kernel.
  Events(Prover &prover, tileflow::LaunchOp launch);

  void lower(ThreadCode &code, tileflow::EventWaitOp wait);
  mlir::LogicalResult lower(ThreadCode &code, tileflow::EventTriggerOp trigger);

private:
  /// For each array, a variable with one bit for each slot's next phase.
  llvm::DenseMap<mlir::Value, mlir::Value> phases;
};

/// The calling thread starts the load, which completes on `barrier`.
mlir::LogicalResult emitTmaLoad(ThreadCode &code, tileflow::TmaLoadOp load,
                                mlir::Value barrier);
void lowerTmaStore(ThreadCode &code, tileflow::TmaStoreOp store);

mlir::LogicalResult lowerMma(ThreadCode &code, tileflow::MmaOp op);
void lowerMmaWait(ThreadCode &code, tileflow::WaitGroupOp wait);

void lowerFragmentCopy(ThreadCode &code, tileflow::FragmentCopyOp op);
void lowerReduce(ThreadCode &code, tileflow::ReduceOp op);
void lowerScan(ThreadCode &code, tileflow::ScanOp op);

} // namespace croq

#endif // CROQ_LIB_CONVERSION_TILEFLOWTONVGPU_LOWERINGS_H
