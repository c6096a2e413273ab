//===- CheckBounds.cpp - Obligations of indices and sizes -----------------===//

#include "Obligations.h"
#include "Overflow.h"
#include "PassDetail.h"
#include "Spelling.h"
#include "TmaRules.h"
#include "Valuation.h"
#include "croq/Dialect/TileFlow/IR/Assertions.h"
#include "croq/Dialect/TileFlow/IR/ForeignOps.h"
#include "llvm/ADT/TypeSwitch.h"

namespace croq::tileflow {
#define GEN_PASS_DEF_CHECKBOUNDS
#include "croq/Dialect/TileFlow/Transforms/Passes.h.inc"
} // namespace croq::tileflow

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

/// The room that each thread has for a local buffer of run-time size.
constexpr int64_t kDynamicLocalBytes = 2048;

static std::string quote(Value span) {
  return "'" + AssertOp::escape(getSpanName(span)) + "'";
}

/// Runs `op` only if `condition` holds. A load gives 0 otherwise.
static void skipUnless(Operation *op, Value condition) {
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  auto branch = scf::IfOp::create(builder, op->getResultTypes(), condition,
                                  /*withElseRegion=*/op->getNumResults() != 0);
  op->replaceAllUsesWith(branch.getResults());
  op->moveBefore(branch.thenBlock(), branch.thenBlock()->begin());
  if (op->getNumResults() == 0)
    return;
  builder.setInsertionPointAfter(op);
  scf::YieldOp::create(builder, op->getResults());
  builder.setInsertionPointToEnd(branch.elseBlock());
  Value zero = arith::ConstantOp::create(
      builder, builder.getZeroAttr(op->getResult(0).getType()));
  scf::YieldOp::create(builder, zero);
}

/// Makes a local buffer of run-time size a view of one of static size.
static void reserveRoom(AllocOp alloc) {
  ImplicitLocOpBuilder builder(alloc.getLoc(), alloc);
  Prover prover;
  SpanTypeInterface type = alloc.getType();
  Poly size = product(prover.getShape(alloc));
  int64_t room =
      std::clamp<int64_t>(prover.getRange(size).high, 1,
                          kDynamicLocalBytes / type.getElementBytes());
  Value buffer =
      buildAlloc(builder, alloc.getLoc(), Storage::Local, type.getElementType(),
                 {builder.getIndexAttr(room)}, alloc.getName().value_or(""));
  Value used = buildWindow(builder, buffer,
                           IndexEmitter(prover, builder).emitFolded(size));
  IRRewriter(builder).replaceOpWithNewOp<ReshapeOp>(alloc, type, used,
                                                    alloc.getDynamicExtents());
}

namespace {
class BoundsChecker {
public:
  LogicalResult run(func::FuncOp function) {
    for (TransferOpInterface op : collect<TransferOpInterface>(function))
      if (isa<TmaLoadOp, TmaStoreOp>(op))
        takeSharedShape(op);
    for (Operation *op : collect<Operation *>(function))
      check(op);
    // The IR changes only now, since the prover remembers it.
    for (Operation *assertion : settled)
      assertion->erase();
    for (auto [op, condition] : skips)
      if (isCheckedAtRunTime(op))
        skipUnless(op, condition);
    for (auto [operand, condition, harmless] : replacements) {
      ImplicitLocOpBuilder builder(operand->getOwner()->getLoc(),
                                   operand->getOwner());
      Value constant = arith::ConstantOp::create(
          builder, builder.getIntegerAttr(operand->get().getType(), harmless));
      operand->set(arith::SelectOp::create(builder, condition, operand->get(),
                                           constant));
    }
    for (ChunkExtentOp chunk : collect<ChunkExtentOp>(function)) {
      IRRewriter rewriter(chunk);
      rewriter.replaceOpWithNewOp<arith::DivSIOp>(chunk, chunk.getExtent(),
                                                  chunk.getCount());
    }
    for (AllocOp alloc : collect<AllocOp>(function))
      if (hasStorage(alloc, Storage::Local) &&
          !alloc.getType().hasStaticShape())
        reserveRoom(alloc);
    return failure(hasError || obligations.hasFailed());
  }

private:
  Value require(Operation *op, Facts conditions, const Twine &message,
                Polys values) {
    return obligations.require(op, {op->getLoc(), std::move(conditions),
                                    message.str(), std::move(values)});
  }

  /// After a failed check on the device, `operand` becomes `harmless`.
  void defuse(OpOperand &operand, Value check, int64_t harmless) {
    if (check && isCheckedAtRunTime(operand.getOwner()))
      replacements.push_back({&operand, check, harmless});
  }

  InFlightDiagnostic reportError(Operation *op) {
    hasError = true;
    return emitError(op->getLoc());
  }

  void check(Operation *op) {
    TypeSwitch<Operation *>(op)
        .Case<LoadOp, StoreOp, AtomicOp>([&](auto access) {
          checkElement(access, access.getSpan(), access.getIndices());
        })
        .Case<DeviceCallOp, AsmOp>([&](Operation *) {
          for (Value operand : op->getOperands())
            if (isa<SpanTypeInterface>(operand.getType()))
              requireContiguous(op, getRootSpan(operand), "taking an address");
        })
        .Case<EventWaitOp, EventTriggerOp>([&](auto event) {
          if (event.getCyclic())
            checkOrder(event.getIndexMutable(), event.getEvent());
          else
            checkSlot(event.getIndexMutable(), event.getEvent().getType());
        })
        .Case<arith::DivSIOp, arith::RemSIOp, arith::CeilDivSIOp,
              arith::FloorDivSIOp, arith::DivUIOp, arith::RemUIOp>(
            [&](Operation *) { checkDivisor(op); })
        .Case<SliceOp, ViewOp, TileOp, ReshapeOp, AllocOp, ChunkExtentOp,
              ForeachOp, AssertOp, LaunchOp, NamedBarrierOp, ReduceOp>(
            [&](auto typed) { checkOp(typed); })
        .Case<TmaLoadOp, TmaStoreOp>([&](auto transfer) {
          hasError |= failed(checkTmaRules(prover, obligations, transfer));
        })
        .Case<ScanOp, FragmentCopyOp>([&](auto typed) {
          checkSameShape(op, prover.getShape(typed.getSource()),
                         typed.getDest());
        });
  }

  Value requireIndex(Operation *op, Value span, unsigned dim, Value value) {
    Poly index = prover.get(value), extent = prover.getExtent(span, dim);
    return obligations.require(
        op, {op->getLoc(),
             {index, extent - 1 - index},
             "index {0} is outside dimension " + std::to_string(dim) + " of " +
                 (getParentSpan(span) ? "a view of " : "") + quote(span) +
                 ", whose extent is {1}",
             {index, extent},
             {{span.getLoc(), "the extent comes from here"}}});
  }

  void checkElement(Operation *op, Value span, ValueRange indices) {
    for (auto [dim, index] : llvm::enumerate(indices))
      if (Value check = requireIndex(op, span, dim, index))
        skips.push_back({op, check});
  }

  void checkOp(SliceOp slice) {
    for (auto [dim, index] : llvm::enumerate(slice.getIndicesMutable()))
      defuse(index, requireIndex(slice, slice.getBase(), dim, index.get()), 0);
  }

  /// The generation before the first counts as complete, unless `ready` has
  /// taken its place.
  void checkOrder(OpOperand &operand, Value events) {
    if (!events.getDefiningOp<EventAllocOp>().getReady())
      return;
    Poly order = prover.get(operand.get());
    defuse(operand,
           require(operand.getOwner(), {order},
                   "an event that starts ready has no order {0}", {order}),
           0);
  }

  void checkSlot(OpOperand &operand, EventType type) {
    Poly slot = prover.get(operand.get());
    defuse(operand,
           require(operand.getOwner(), {slot, type.getSlots() - 1 - slot},
                   "slot {0} is outside an array of {1} events",
                   {slot, type.getSlots()}),
           0);
  }

  void checkDivisor(Operation *op) {
    OpOperand &operand = op->getOpOperand(1);
    if (!operand.get().getType().isIntOrIndex())
      return void(reportError(op) << "only scalars can be divided");
    Poly divisor = prover.get(operand.get());
    if (prover.getRange(divisor).low > 0)
      return;
    if (prover.proves(divisor, prover.getFacts(op)))
      return defuse(operand, require(op, {divisor - 1}, "division by zero", {}),
                    1);

    ImplicitLocOpBuilder builder(op->getLoc(), op);
    Type type = operand.get().getType();
    auto differs = [&](Value value, const APInt &from) -> Value {
      return builder.createOrFold<arith::CmpIOp>(
          arith::CmpIPredicate::ne, value,
          arith::ConstantOp::create(builder,
                                    builder.getIntegerAttr(type, from)));
    };
    unsigned bits = type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
    Value holds = differs(operand.get(), APInt::getZero(bits));
    AssertOp::create(builder, holds, "division by zero", ValueRange());
    if (isInKernel(op))
      return defuse(operand, holds, 1);
    // The host's processor traps on this one too.
    if (!isa<arith::DivUIOp, arith::RemUIOp>(op))
      AssertOp::create(
          builder,
          builder.createOrFold<arith::OrIOp>(
              differs(operand.get(), APInt::getAllOnes(bits)),
              differs(op->getOperand(0), APInt::getSignedMinValue(bits))),
          "the quotient overflows", ValueRange());
  }

  void checkOp(ChunkExtentOp chunk) {
    Poly extent = prover.get(chunk.getExtent()),
         count = prover.get(chunk.getCount());
    defuse(chunk.getCountMutable(),
           require(chunk, {count - 1}, "cannot split into {0} chunks", {count}),
           1);
    if (count != 0)
      require(
          chunk, {-prover.mod(extent, count)},
          "an extent of {0} does not split into {1} equal chunks; write the "
          "count as cdiv(extent, tile) to let the last one overhang",
          {extent, count});
  }

  void checkOp(ViewOp view) {
    Polys parameters = prover.get(view.getParameters());
    for (const ViewRequirement &rule : view.getType().getRequirements()) {
      Poly value = prover.get(rule.value, {}, parameters);
      Value check =
          require(view, {value - rule.minimum}, rule.message, {value});
      if (auto parameter = dyn_cast<AffineSymbolExpr>(rule.value))
        defuse(view.getParametersMutable()[parameter.getPosition()], check,
               rule.minimum);
    }
  }

  /// A tile may be outside at run time, but one that always is, is a mistake.
  void checkOp(TileOp tile) {
    auto view = tile.getView().getDefiningOp<ViewOp>();
    TileViewTypeInterface type = view.getType();
    Polys parameters = prover.get(view.getParameters());
    Polys indices = prover.get(tile.getIndices());
    Polys extents = prover.getShape(view.getBase()),
          shape = prover.getShape(tile);
    Facts facts = prover.getFacts(tile);
    auto always = [&](const Poly &goal) {
      return prover.proves(goal, facts) && !prover.provesEmpty(facts);
    };
    if (llvm::is_contained(extents, 0) || llvm::is_contained(shape, 0))
      return;
    for (auto [dim, index] : llvm::enumerate(indices)) {
      std::optional<TileCount> rule = type.getTileCount(dim);
      if (!rule)
        continue;
      Poly count = prover.get(rule->count, extents, parameters);
      if (!always(-index - 1) &&
          !always(index - (rule->covered ? prover.max(count, 1) : count)))
        continue;
      InFlightDiagnostic error = reportError(tile);
      error << "the index of dimension " << dim
            << " is always outside the grid";
      if (count.getConstant() && index.getConstant())
        error << ": it is " << *index.getConstant() << ", and there are "
              << std::max<int64_t>(*count.getConstant(), 1) << " tiles";
      else
        error << ", whose number of tiles is " << spell(prover, count);
      error.attachNote(view.getBase().getLoc())
          << "the tiles are those of " << describe(view.getBase().getType());
      return;
    }
    if (indices.empty() || type.getTileCount(0))
      return;
    Polys last = llvm::map_to_vector<2>(
        type.getOriginMap().getResults(), [&](AffineExpr start) {
          return prover.get(start, indices, parameters);
        });
    Polys first = last;
    for (auto [dim, extent] : llvm::enumerate(shape))
      last[type.getBaseDim(dim)] +=
          (extent - 1) * prover.get(type.getElementStep(dim), {}, parameters);
    for (unsigned dim : llvm::seq(extents.size()))
      if (always(product(shape) - 1) &&
          (always(first[dim] - extents[dim]) || always(-last[dim] - 1)))
        return void(reportError(tile)
                    << "this window is always wholly outside dimension " << dim
                    << " of " << describe(view.getBase().getType()));
  }

  void checkOp(AllocOp alloc) {
    auto launch = alloc->getParentOfType<LaunchOp>();
    for (const Poly &extent : prover.get(alloc.getDynamicExtents())) {
      if (launch && !isAvailableBefore(prover, extent, launch))
        return void(reportError(alloc)
                    << "the size of a "
                    << stringifyStorage(alloc.getType().getStorage())
                    << " buffer must be known before the kernel starts");
      obligations.requireBefore(launch ? launch : alloc.getOperation(),
                                {alloc.getLoc(),
                                 {extent},
                                 "an extent cannot be negative, but one is {0}",
                                 {extent}});
    }
    if (!launch || !hasStorage(alloc, Storage::Local) ||
        alloc.getType().hasStaticShape())
      return;
    Poly bytes = getBufferBytes(prover, alloc);
    obligations.requireBefore(
        launch, {alloc.getLoc(),
                 {kDynamicLocalBytes - bytes},
                 "a local buffer of run-time size has at most {0} "
                 "bytes, but this one needs {1}",
                 {kDynamicLocalBytes, bytes}});
  }

  void checkOp(ReshapeOp reshape) {
    if (isSqueeze(prover, reshape))
      return;
    Polys from = prover.getShape(reshape.getBase());
    Poly before = product(from), after = product(prover.getShape(reshape));
    auto launch = reshape->getParentOfType<LaunchOp>();
    Operation *onHost = launch ? launch : reshape.getOperation();
    // A view larger than its memory could not be made harmless on the device.
    Polys extents = prover.get(reshape.getDynamicExtents());
    if (!llvm::all_of(llvm::concat<Poly>(from, extents),
                      [&](const Poly &extent) {
                        return isAvailableBefore(prover, extent, onHost);
                      }))
      return void(reportError(reshape)
                  << "the shapes of a 'span_as' must be known "
                     "before the kernel starts");
    Facts conditions(extents.begin(), extents.end());
    addEquality(conditions, before, after);
    obligations.requireBefore(onHost,
                              {reshape.getLoc(),
                               conditions,
                               "cannot view {0} elements as a shape of {1}",
                               {before, after}});
    requireContiguous(reshape, reshape.getBase(), "'span_as'");
  }

  /// Only a parameter can have other strides than the dense ones.
  void requireContiguous(Operation *op, Value span, StringRef user) {
    if (!isa<BlockArgument>(span))
      return;
    auto launch = op->getParentOfType<LaunchOp>();
    Polys shape = prover.getShape(span);
    for (auto [dim, dense] : llvm::enumerate(getDenseStrides(shape))) {
      Poly stride = prover.getStride(span, dim);
      obligations.requireBefore(launch ? launch : op,
                                {op->getLoc(),
                                 {stride - dense, dense - stride},
                                 user.str() + " needs " + quote(span) +
                                     " to be contiguous, but dimension " +
                                     std::to_string(dim) +
                                     " has a stride of {0}, not {1}",
                                 {stride, dense}},
                                {shape[dim] - 2, product(shape) - 1});
    }
  }

  void checkOp(ForeachOp loop) {
    for (OpOperand &operand : loop.getStepsMutable()) {
      Poly step = prover.get(operand.get());
      defuse(operand,
             require(loop, {step - 1},
                     "a loop's step must be at least 1, but is {0}", {step}),
             1);
    }
  }

  void checkOp(NamedBarrierOp barrier) {
    Poly id = prover.get(barrier.getId()),
         count = prover.get(barrier.getThreads());
    Poly all = prover.get(barrier->getParentOfType<LaunchOp>().getThreads());
    for (Value check :
         {require(barrier, {id, kNumNamedBarriers - 1 - id},
                  "a block has the barriers 0 to {0}, not {1}",
                  {kNumNamedBarriers - 1, id}),
          require(barrier,
                  {count - 1, -prover.mod(count, kWarpThreads),
                   all + kWarpThreads - 1 - count},
                  "a barrier joins whole warps of the block's {0} threads, "
                  "not {1} threads",
                  {all, count})})
      if (check)
        skips.push_back({barrier, check});
  }

  /// One in a kernel that needs nothing of the kernel's goes to the host.
  void checkOp(AssertOp assertion) {
    Poly truth = Valuation(prover).getTruth(assertion.getCondition());
    Obligation obligation{assertion.getLoc(),
                          {truth},
                          assertion.getMessage().str(),
                          prover.get(assertion.getValues())};
    if (!findRiskyTermsOfTest(prover, truth).empty())
      return;
    if (obligations.requireOffDevice(assertion, obligation))
      settled.push_back(assertion);
  }

  void checkOp(LaunchOp launch) {
    for (auto [bound, limit, axis] : llvm::zip(prover.get(launch.getBounds()),
                                               kMaxGridSize, StringRef("xyz")))
      if (bound.getConstant() || prover.getRange(bound).low > limit)
        require(launch, {bound, limit - bound},
                "a grid has 0 to {0} blocks along " + Twine(axis) +
                    ", but this one has {1}" +
                    (axis == 'x' ? "" : "; put the largest count first"),
                {limit, bound});
  }

  void checkSameShape(Operation *op, const Polys &expected, Value span) {
    for (auto [dim, extent] : llvm::enumerate(prover.getShape(span)))
      require(op, {extent - expected[dim], expected[dim] - extent},
              "dimension " + Twine(dim) + " of " + quote(span) +
                  " should have {0} elements here, but has {1}",
              {expected[dim], extent});
  }

  void checkOp(ReduceOp reduce) {
    Polys shape = prover.getShape(reduce.getSource()), kept;
    for (auto [dim, extent] : llvm::enumerate(shape))
      if (!llvm::is_contained(reduce.getAxes(), dim))
        kept.push_back(extent);
    if (kept.empty())
      kept.push_back(1);
    if (reduce.getFactor())
      checkSameShape(reduce, shape, reduce.getFactor());
    for (Value result : {Value(reduce.getDest()), Value(reduce.getPosition())})
      if (result && !reduce.getPartial())
        checkSameShape(reduce, kept, result);
  }

  Prover prover;
  Obligations obligations{prover};
  SmallVector<std::pair<Operation *, Value>> skips;
  SmallVector<std::tuple<OpOperand *, Value, int64_t>> replacements;
  SmallVector<Operation *> settled;
  bool hasError = false;
};
} // namespace

namespace {
struct CheckBoundsPass : tileflow::impl::CheckBoundsBase<CheckBoundsPass> {
  void runOnOperation() override {
    if (failed(BoundsChecker().run(getOperation())))
      signalPassFailure();
  }
};
} // namespace
