//===- CheckOrigins.cpp - Origins that would wrap around ------------------===//

#include "Obligations.h"
#include "Overflow.h"
#include "croq/Dialect/TileFlow/IR/Assertions.h"
#include "croq/Dialect/TileFlow/Transforms/Checks.h"

namespace croq::tileflow {
#define GEN_PASS_DEF_CHECKORIGINS
#include "croq/Dialect/TileFlow/Transforms/Checks.h.inc"
} // namespace croq::tileflow

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

namespace {
class OriginChecker {
public:
  LogicalResult run(func::FuncOp function) {
    for (ViewOp view : collect<ViewOp>(function))
      checkParameters(view);
    for (TileOp tile : collect<TileOp>(function))
      for (unsigned dim : llvm::seq(tile.getIndices().size()))
        checkIndex(tile, dim);
    // The IR changes only now, since the prover remembers it.
    for (auto [operand, value] : replacements)
      operand->set(value);
    return failure(obligations.hasFailed());
  }

private:
  /// After a failed check on the device, `operand` becomes `harmless`.
  void defuse(OpOperand &operand, Value value, Value check, int64_t harmless) {
    ImplicitLocOpBuilder builder(operand.getOwner()->getLoc(),
                                 operand.getOwner());
    if (check && isCheckedAtRunTime(operand.getOwner()))
      value = arith::SelectOp::create(
          builder, check, value,
          arith::ConstantIndexOp::create(builder, harmless));
    replacements.push_back({&operand, value});
  }

  void checkParameters(ViewOp view) {
    for (OpOperand &operand : view.getParametersMutable()) {
      Poly value = prover.get(operand.get());
      if (isWild(prover, value) && getMagnitude(prover, value) > kMaxTerm)
        defuse(operand, operand.get(),
               obligations.require(
                   view, {view.getLoc(),
                          {kMaxTame - value},
                          "a tile's extents and steps are at most 2^40, but "
                          "one is {0}",
                          {value}}),
               1);
    }
  }

  /// How many elements one step of an index moves the tile, at most.
  Poly getStep(TileOp tile, unsigned dim) {
    auto view = tile.getView().getDefiningOp<ViewOp>();
    Polys parameters = prover.get(view.getParameters());
    Polys zero(tile.getIndices().size()), next = zero;
    next[dim] = 1;
    Poly step;
    for (AffineExpr start : view.getType().getOriginMap().getResults())
      step += prover.get(start, next, parameters) -
              prover.get(start, zero, parameters);
    return step;
  }

  /// `term` with its wildest factor cut off where the origin is far outside
  /// every array, if the other factors cannot overflow by themselves.
  std::optional<Poly> saturate(const Poly &term, const Poly &step) {
    Polys factors = getFactors(term);
    Poly *wild = llvm::max_element(factors, [&](auto &lhs, auto &rhs) {
      return std::pair(isWild(prover, lhs), getMagnitude(prover, lhs)) <
             std::pair(isWild(prover, rhs), getMagnitude(prover, rhs));
    });
    Poly value = std::exchange(*wild, 1), scale = product(factors) * step;
    if (scale.hasOverflowed() || mayOverflow(prover, scale))
      return std::nullopt;
    Poly limit = prover.max(
        prover.floorDiv(kMaxTerm, prover.max(prover.max(scale, -scale), 1)), 1);
    return prover.max(prover.min(value, limit), -limit) * product(factors);
  }

  void checkIndex(TileOp tile, unsigned dim) {
    OpOperand &operand = tile.getIndicesMutable()[dim];
    Poly index = prover.get(operand.get()), step = getStep(tile, dim);
    SmallVector<Polys> products;
    Polys terms;
    for (const Poly &term : findRiskyTerms(prover, index))
      if (!llvm::is_contained(index.getTerms(), term.getTerms()[0]))
        products.push_back(getFactors(term));
    if (mayOverflow(prover, index * step))
      for (const Poly::Term &term : index.getTerms())
        if (Poly part = Poly::ofTerm(term.atoms, term.coefficient);
            isWild(prover, part * step) &&
            getMagnitude(prover, part * step) > kMaxTerm)
          terms.push_back(part);

    // Far tiles are all alike unless they repeat the array, or terms cancel.
    Border border = tile.getView().getType().getBorder();
    bool canSaturate = terms.size() == 1 &&
                       (border == Border::Fill || border == Border::Clamp);
    Value value = operand.get();
    for (const Poly &term : terms) {
      Polys factors = getFactors(term);
      factors.push_back(step);
      bool isCheap = factors.size() == 3 && step.getConstant();
      if (!(canSaturate && isCheap) &&
          obligations.requireInRangeOnHost(tile, factors))
        continue;
      // A loop would have to run 2^32 times to get there.
      bool isCounter = !isWild(prover, term);
      if (isCounter && getMagnitude(prover, step) <= -double{INT32_MIN})
        continue;
      std::optional<Poly> cut =
          canSaturate && !isCounter ? saturate(term, step) : std::nullopt;
      ImplicitLocOpBuilder builder(tile.getLoc(), tile);
      if (cut)
        value = IndexEmitter(prover, builder).emit(index - term + *cut);
      else
        products.push_back(factors);
    }
    if (!terms.empty() || !products.empty())
      defuse(operand, value, obligations.requireInRange(tile, products),
             step.getConstant()
                 ? -kMaxTerm / std::max<int64_t>(*step.getConstant(), 1)
                 : -kMaxTerm / kMaxTame);
  }

  Prover prover;
  Obligations obligations{prover};
  SmallVector<std::pair<OpOperand *, Value>> replacements;
};

struct CheckOriginsPass : tileflow::impl::CheckOriginsBase<CheckOriginsPass> {
  void runOnOperation() override {
    if (failed(OriginChecker().run(getOperation())))
      signalPassFailure();
  }
};
} // namespace
