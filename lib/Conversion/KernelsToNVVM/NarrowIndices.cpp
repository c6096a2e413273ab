//===- NarrowIndices.cpp - 32-bit indices where they fit ------------------===//

#include "croq/Conversion/Passes.h"
#include "croq/Target/Arch.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Interfaces/InferIntRangeInterface.h"

namespace croq {
#define GEN_PASS_DEF_NARROWINDICES
#include "croq/Conversion/Passes.h.inc"
} // namespace croq

using namespace mlir;
using namespace croq;

constexpr unsigned kIndexBits = IndexType::kInternalStorageBitWidth;
constexpr int64_t kWarpBits = 5;

namespace {
/// One walk in program order infers each range and rewrites at once. Upstream's
/// data-flow solver and greedy rewrites take longer than all of our lowering.
class Narrowing {
public:
  void run(gpu::GPUFuncOp kernel) {
    for (BlockArgument argument : kernel.getArguments())
      if (auto range = kernel.getArgAttrOfType<LLVM::ConstantRangeAttr>(
              argument.getArgNumber(), LLVM::LLVMDialect::getRangeAttrName());
          range && argument.getType().isIndex())
        setRange(argument, ConstantIntRanges::fromSigned(range.getLower(),
                                                         range.getUpper() - 1));
    visit(kernel.getBody());
    for (Operation *op : replaced)
      op->erase();
  }

private:
  void setRange(Value value, const ConstantIntRanges &range) {
    ranges.insert_or_assign(value, range);
  }

  ConstantIntRanges getRange(Value value) const {
    auto known = ranges.find(value);
    return known != ranges.end()
               ? known->second
               : ConstantIntRanges::maxRange(
                     ConstantIntRanges::getStorageBitwidth(value.getType()));
  }

  bool fits(Value value, int64_t least = INT32_MIN,
            int64_t most = INT32_MAX) const {
    ConstantIntRanges range = getRange(value);
    return range.smin().sge(least) && range.smax().sle(most);
  }

  static Value narrow(ImplicitLocOpBuilder &builder, Value value) {
    if (!value.getType().isIndex())
      return value;
    if (auto cast = value.getDefiningOp<arith::IndexCastOp>();
        cast && cast.getIn().getType().isInteger(32))
      return cast.getIn();
    return builder.createOrFold<arith::IndexCastOp>(builder.getI32Type(),
                                                    value);
  }

  /// Makes the users of `wide` take `narrowed` instead.
  void substitute(ImplicitLocOpBuilder &builder, Value wide, Value narrowed,
                  const ConstantIntRanges &range) {
    if (wide.getType().isIndex())
      narrowed = arith::IndexCastOp::create(builder, wide.getType(), narrowed);
    wide.replaceAllUsesWith(narrowed);
    setRange(narrowed, range);
  }

  void visit(Region &region) {
    for (Block &block : region) {
      for (Operation &op : llvm::make_early_inc_range(block)) {
        Operation *current = &op;
        if (isa<affine::AffineForOp, scf::ForOp>(op))
          current = narrowLoop(cast<LoopLikeOpInterface>(op));
        else if (inferRange(current) && canNarrow(current))
          narrowArithmetic(current);
        for (Region &nested : current->getRegions())
          visit(nested);
      }
    }
  }

  bool inferRange(Operation *op) {
    auto infer = dyn_cast<InferIntRangeInterface>(op);
    // The cast of a narrowed loop's index has its range already.
    if (op->getNumResults() == 1 && ranges.contains(op->getResult(0)))
      return false;
    auto isInteger = [](Type type) { return type.isIntOrIndex(); };
    if (!infer || !llvm::all_of(op->getOperandTypes(), isInteger) ||
        !llvm::all_of(op->getResultTypes(), isInteger))
      return false;
    auto operands = llvm::map_to_vector(
        op->getOperands(), [&](Value value) { return getRange(value); });
    infer.inferResultRanges(operands,
                            [&](Value value, const ConstantIntRanges &range) {
                              setRange(value, range);
                            });
    if (auto block = dyn_cast<gpu::BlockIdOp>(op))
      setRange(block,
               getRangeBelow(
                   kMaxGridSize[static_cast<unsigned>(block.getDimension())]));
    if (isa<gpu::ThreadIdOp>(op))
      setRange(op->getResult(0),
               getRange(op->getResult(0))
                   .intersection(getRangeBelow(kMaxThreadsPerBlock)));
    return true;
  }

  static ConstantIntRanges getRangeBelow(int64_t end) {
    return ConstantIntRanges::fromSigned(APInt(kIndexBits, 0),
                                         APInt(kIndexBits, end - 1));
  }

  bool canNarrow(Operation *op) const {
    bool isUnsigned = isa<arith::DivUIOp, arith::RemUIOp, arith::ShRUIOp>(op);
    if (!isUnsigned &&
        !isa<arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::DivSIOp,
             arith::RemSIOp, arith::AndIOp, arith::OrIOp, arith::XOrIOp,
             arith::ShLIOp, arith::ShRSIOp, arith::MinSIOp, arith::MaxSIOp,
             arith::CmpIOp, arith::SelectOp>(op))
      return false;
    Value last = op->getOperands().back();
    if (!last.getType().isIndex() ||
        (isa<arith::ShLIOp, arith::ShRSIOp, arith::ShRUIOp>(op) &&
         !fits(last, 0, 30)))
      return false;
    // Leaving out the least value keeps a division by -1 from overflowing.
    return fits(op->getResult(0)) &&
           llvm::all_of(op->getOperands(), [&](Value value) {
             return fits(value, isUnsigned ? 0 : INT32_MIN + 1);
           });
  }

  void narrowArithmetic(Operation *op) {
    ImplicitLocOpBuilder builder(op->getLoc(), op);
    Value result = op->getResult(0);
    auto operands = llvm::map_to_vector(
        op->getOperands(), [&](Value value) { return narrow(builder, value); });
    Operation *narrowed = builder.clone(*op);
    narrowed->setOperands(operands);
    if (result.getType().isIndex())
      narrowed->getResult(0).setType(builder.getI32Type());
    substitute(builder, result, narrowed->getResult(0), getRange(result));
    replaced.push_back(op);
  }

  /// The start, the end and the step, if each is one value.
  std::optional<std::array<Value, 3>> getBounds(ImplicitLocOpBuilder &builder,
                                                LoopLikeOpInterface loop) {
    if (auto plain = dyn_cast<scf::ForOp>(*loop))
      return std::array<Value, 3>{plain.getLowerBound(), plain.getUpperBound(),
                                  plain.getStep()};
    auto nest = cast<affine::AffineForOp>(*loop);
    auto constant = [&](int64_t number) {
      auto op = arith::ConstantIndexOp::create(builder, number);
      inferRange(op);
      return op.getResult();
    };
    auto getValue = [&](affine::AffineBound bound) -> Value {
      if (bound.getMap().isSingleConstant())
        return constant(bound.getMap().getSingleConstantResult());
      return bound.getMap() == builder.getSymbolIdentityMap()
                 ? bound.getOperand(0)
                 : Value();
    };
    std::array<Value, 3> bounds{getValue(nest.getLowerBound()),
                                getValue(nest.getUpperBound()),
                                constant(nest.getStepAsInt())};
    return bounds[0] && bounds[1] ? std::optional(bounds) : std::nullopt;
  }

  /// Returns the loop that holds the body now.
  Operation *narrowLoop(LoopLikeOpInterface loop) {
    ImplicitLocOpBuilder builder(loop.getLoc(), loop);
    Value index = *loop.getSingleInductionVar();
    std::optional<std::array<Value, 3>> bounds = getBounds(builder, loop);
    if (!bounds || !index.getType().isIndex() || !loop.getInits().empty())
      return loop;
    auto [start, end, step] = *bounds;
    APInt first = getRange(start).smin(), last = getRange(end).smax();
    ConstantIntRanges range = ConstantIntRanges::fromSigned(
        first, last.sgt(first) ? last - 1 : first);
    setRange(index, range);
    if (!fits(start) || !fits(step, 1) ||
        !fits(end, INT32_MIN,
              int64_t{INT32_MAX} + 1 - getRange(step).smax().getSExtValue()) ||
        !fits(end))
      return loop;

    Value from = narrow(builder, start), to = narrow(builder, end);
    auto narrowed =
        scf::ForOp::create(builder, from, to, narrow(builder, step));
    narrowed->setDiscardableAttrs(loop->getDiscardableAttrDictionary());
    Block *body = index.getParentBlock();
    builder.setInsertionPointToStart(narrowed.getBody());
    substitute(builder, index, narrowed.getInductionVar(), range);
    narrowed.getBody()->getOperations().splice(
        std::prev(narrowed.getBody()->end()), body->getOperations(),
        body->begin(), std::prev(body->end()));
    replaced.push_back(loop);
    return narrowed;
  }

  DenseMap<Value, ConstantIntRanges> ranges;
  SmallVector<Operation *> replaced;
};
} // namespace

/// Whether a thread's number could be that of its warp's first in `use`.
static bool ignoresLane(OpOperand &use) {
  Operation *user = use.getOwner();
  if (!isa<arith::ShRSIOp, arith::CmpIOp>(user))
    return false;
  bool isLeft = use.getOperandNumber() == 0;
  std::optional<int64_t> other = getConstantIntValue(user->getOperand(isLeft));
  auto compare = dyn_cast<arith::CmpIOp>(user);
  if (!compare)
    return isLeft && other >= kWarpBits;
  return other && compare.getPredicate() == arith::CmpIPredicate::slt &&
         (*other & (kWarpThreads - 1)) == (isLeft ? 0 : kWarpThreads - 1);
}

/// Finds the uses of `number` that ignore its lane, also through a mask.
static void findWarpUses(Value number, SmallVectorImpl<OpOperand *> &uses) {
  for (OpOperand &use : number.getUses()) {
    auto mask = dyn_cast<arith::AndIOp>(use.getOwner());
    if (ignoresLane(use))
      uses.push_back(&use);
    else if (mask && getConstantIntValue(mask.getRhs()))
      findWarpUses(mask, uses);
  }
}

/// `number` as it is in the thread `first`.
static Value rebuildFor(OpBuilder &builder, Value number, Value first) {
  auto mask = number.getDefiningOp<arith::AndIOp>();
  if (!mask)
    return first;
  return arith::AndIOp::create(builder, mask.getLoc(),
                               rebuildFor(builder, mask.getLhs(), first),
                               mask.getRhs());
}

/// A value from a shuffle is known to ptxas to be the same in all lanes, so
/// that wgmma descriptors that depend on the warp stay in uniform registers.
static void makeWarpNumberUniform(gpu::GPUFuncOp kernel) {
  SmallVector<OpOperand *> uses;
  bool usesWgmma = false;
  kernel.walk([&](Operation *op) {
    usesWgmma |= isa<NVVM::WgmmaGroupSyncAlignedOp>(op);
    if (isa<gpu::ThreadIdOp>(op))
      findWarpUses(op->getResult(0), uses);
  });
  if (!usesWgmma || uses.empty() || !kernel.getKnownBlockSize() ||
      (*kernel.getKnownBlockSize())[0] % kWarpThreads != 0)
    return;
  auto builder =
      ImplicitLocOpBuilder::atBlockBegin(kernel.getLoc(), &kernel.front());
  Type word = builder.getI32Type();
  auto constant = [&](int64_t value) -> Value {
    return arith::ConstantIntOp::create(builder, word, value);
  };
  Value thread = arith::IndexCastOp::create(
      builder, word, gpu::ThreadIdOp::create(builder, gpu::Dimension::x));
  Value all = constant(-1), lane = constant(0),
        clamp = constant(kWarpThreads - 1);
  Value first = NVVM::ShflOp::create(builder, word, all, thread, lane, clamp,
                                     NVVM::ShflKind::idx, nullptr);
  // The mask gives back the range that the shuffle hides.
  first =
      arith::AndIOp::create(builder, first, constant(kMaxThreadsPerBlock - 1));
  first = arith::IndexCastOp::create(builder, builder.getIndexType(), first);
  for (OpOperand *use : uses) {
    builder.setInsertionPoint(use->getOwner());
    use->set(rebuildFor(builder, use->get(), first));
  }
}

namespace {
struct NarrowIndicesPass : croq::impl::NarrowIndicesBase<NarrowIndicesPass> {
  void runOnOperation() override {
    for (auto kernel : getOperation().getOps<gpu::GPUFuncOp>()) {
      makeWarpNumberUniform(kernel);
      Narrowing().run(kernel);
    }
  }
};
} // namespace
