//===- ThreadCode.h - Building the code of one thread -----------*- C++ -*-===//

#ifndef CROQ_LIB_CONVERSION_THREADCODE_THREADCODE_H
#define CROQ_LIB_CONVERSION_THREADCODE_THREADCODE_H

#include "croq/Analysis/IndexEmitter.h"
#include "croq/Analysis/Threads.h"
#include "croq/Analysis/ViewChain.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace croq {

enum class Unroll { No, Fully };

/// Builds what replaces one op, in terms of polynomials. It tracks what is
/// known at the insertion point, and leaves out each test that this decides.
class ThreadCode : public mlir::ImplicitLocOpBuilder {
public:
  using Body = llvm::function_ref<void()>;
  using LoopBody = llvm::function_ref<void(const Poly &)>;

  ThreadCode(Prover &prover, mlir::Operation *op);

  mlir::Value emit(const Poly &poly) { return emitter.emit(poly); }
  mlir::Value emitI32(const Poly &poly);
  mlir::Value emitConditions(llvm::ArrayRef<Poly> conditions) {
    return emitter.emitConditions(conditions);
  }
  mlir::Value constant(mlir::TypedAttr value) {
    return mlir::arith::ConstantOp::create(*this, value);
  }

  bool proves(const Poly &goal) { return prover.proves(goal, facts); }
  Facts dropProved(Facts conditions);
  const Facts &getFacts() const { return facts; }

  /// Runs `then` where all `conditions` are at least 0.
  void when(Facts conditions, Body then, Body otherwise = nullptr);
  void whenTrue(mlir::Value condition, Body then);
  mlir::Value select(Facts conditions, llvm::function_ref<mlir::Value()> then,
                     mlir::Value otherwise);

  void loop(const Poly &count, Unroll unroll, LoopBody body);
  void loop(const Poly &start, const Poly &end, const Poly &step, Unroll unroll,
            LoopBody body);

  /// The thread's position in the op's team.
  Poly getRank();
  Poly getTeamSize();
  /// Runs `body` in the first `count` threads of the team, or in all of them.
  void inTeam(Body body, std::optional<Poly> count = std::nullopt);

  /// Inline PTX that has effects. Several results come as a struct.
  mlir::Value emitPtx(const llvm::Twine &text, llvm::StringRef constraints,
                      mlir::ValueRange operands, mlir::Type result = {});

  Prover &prover;
  mlir::Operation *const op;

private:
  tileflow::TeamAttr getTeam() const;
  void assuming(llvm::ArrayRef<Poly> conditions, mlir::Block *block, Body body);

  IndexEmitter emitter;
  Facts facts;
};

/// A loop from `start` to `end`: `affine.for` where the bounds allow it.
mlir::LoopLikeOpInterface buildLoop(mlir::ImplicitLocOpBuilder &builder,
                                    mlir::Value start, mlir::Value end,
                                    mlir::Value step);

/// Asks LLVM to unroll `loop`; fully if `count` is 0.
void requestUnrolling(mlir::Operation *loop, int64_t count = 0);

/// Checks that planning has been through `root`, and reports the first sign
/// that it has not.
mlir::LogicalResult verifyPlanned(mlir::Operation *root);

/// Erases the views, buffers and arithmetic under `root` that nothing uses.
void eraseDeadOps(mlir::Operation *root);

} // namespace croq

#endif // CROQ_LIB_CONVERSION_THREADCODE_THREADCODE_H
