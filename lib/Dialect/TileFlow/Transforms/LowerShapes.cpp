//===- LowerShapes.cpp - Tuples and grids to arithmetic -------------------===//

#include "PassDetail.h"
#include "llvm/ADT/TypeSwitch.h"

namespace croq::tileflow {
#define GEN_PASS_DEF_LOWERSHAPES
#include "croq/Dialect/TileFlow/Transforms/Passes.h.inc"
} // namespace croq::tileflow

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

namespace {
class ShapeLowering {
public:
  explicit ShapeLowering(MLIRContext *context)
      : builder(UnknownLoc::get(context), context) {}

  /// Whether `op` is no longer needed. Ops come in program order.
  bool lower(Operation *op) {
    builder.setLoc(op->getLoc());
    builder.setInsertionPoint(op);
    if (isa<ShapeOfOp, TupleOp, TupleArithOp>(op)) {
      SmallVector<Value> unpacked = buildMembers(op);
      members[op->getResult(0)] = std::move(unpacked);
      return true;
    }
    Value index = buildIndex(op);
    if (index)
      op->getResult(0).replaceAllUsesWith(index);
    return static_cast<bool>(index);
  }

private:
  SmallVector<Value> buildMembers(Operation *op) {
    SmallVector<Value> result;
    if (auto shape = dyn_cast<ShapeOfOp>(op))
      return getValueOrCreateConstantIndexOp(
          builder, op->getLoc(),
          buildExtents(builder, op->getLoc(), shape.getSpan()));
    if (auto arith = dyn_cast<TupleArithOp>(op)) {
      for (auto [lhs, rhs] :
           llvm::zip(members.at(arith.getLhs()), members.at(arith.getRhs())))
        result.push_back(combine(arith.getKind(), lhs, rhs));
      return result;
    }
    for (Value part : op->getOperands()) {
      if (part.getType().isIndex())
        result.push_back(part);
      else
        llvm::append_range(result, members.at(part));
    }
    return result;
  }

  Value buildIndex(Operation *op) {
    return TypeSwitch<Operation *, Value>(op)
        .Case([&](TupleGetOp get) {
          return members.at(get.getTuple())[get.getPosition()];
        })
        .Case([&](VolumeOp volume) {
          Value product = arith::ConstantIndexOp::create(builder, 1);
          for (Value member : members.at(volume.getTuple()))
            product = combine(TupleOperator::Mul, product, member);
          return product;
        })
        .Case([&](ComposeOp compose) {
          return combine(TupleOperator::Add,
                         combine(TupleOperator::Mul, compose.getOuter(),
                                 compose.getBound()),
                         compose.getInner());
        })
        .Case([&](GridOp grid) {
          return buildTileCount(builder, grid.getLoc(),
                                grid.getView().getDefiningOp<ViewOp>(),
                                grid.getDim());
        })
        .Default(Value());
  }

  Value combine(TupleOperator kind, Value lhs, Value rhs) {
    switch (kind) {
    case TupleOperator::Add:
      return builder.createOrFold<arith::AddIOp>(lhs, rhs);
    case TupleOperator::Sub:
      return builder.createOrFold<arith::SubIOp>(lhs, rhs);
    case TupleOperator::Mul:
      return builder.createOrFold<arith::MulIOp>(lhs, rhs);
    case TupleOperator::Div:
      return builder.createOrFold<arith::DivSIOp>(lhs, rhs);
    case TupleOperator::Rem:
      return builder.createOrFold<arith::RemSIOp>(lhs, rhs);
    }
    llvm_unreachable("unknown operator");
  }

  ImplicitLocOpBuilder builder;
  DenseMap<Value, SmallVector<Value>> members;
};
} // namespace

/// Upstream canonicalization drops a cast from an index and back, even one that
/// cut bits off. It keeps a truncation.
static void exposeTruncation(Operation *op) {
  if (!isa<arith::IndexCastOp, arith::IndexCastUIOp>(op))
    return;
  auto type = dyn_cast<IntegerType>(op->getResult(0).getType());
  if (!type || type.getWidth() >= 64)
    return;
  IRRewriter rewriter(op);
  Value wide = arith::IndexCastOp::create(
      rewriter, op->getLoc(), rewriter.getI64Type(), op->getOperand(0));
  rewriter.replaceOpWithNewOp<arith::TruncIOp>(op, type, wide);
}

namespace {
struct LowerShapesPass : tileflow::impl::LowerShapesBase<LowerShapesPass> {
  void runOnOperation() override {
    ShapeLowering lowering(&getContext());
    SmallVector<Operation *> lowered;
    getOperation().walk([&](Operation *op) {
      if (lowering.lower(op))
        lowered.push_back(op);
    });
    for (Operation *op : llvm::reverse(lowered))
      op->erase();
    getOperation().walk(exposeTruncation);
  }
};
} // namespace
