//===- ResolveSelections.cpp - Choices among spans ------------------------===//

#include "BufferPool.h"
#include "Obligations.h"
#include "mlir/IR/IRMapping.h"

namespace croq::tileflow {
#define GEN_PASS_DEF_RESOLVESELECTIONS
#include "croq/Dialect/TileFlow/Transforms/Passes.h.inc"
} // namespace croq::tileflow

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

/// Bounds the code that repeating statements makes, which selections from
/// selections would double again and again.
constexpr int64_t kMaxRepeats = 1 << 14;

static LogicalResult checkSelection(SelectSpanOp select) {
  Prover prover;
  Obligations obligations(prover);
  Poly index = prover.get(select.getIndex());
  auto count = static_cast<int64_t>(select.getSpans().size());
  obligations.require(select, {select.getLoc(),
                               {index, count - 1 - index},
                               "index {0} is outside a choice of {1}",
                               {index, count}});
  Polys shape = prover.getShape(select.getSpans().front());
  for (Value span : select.getSpans().drop_front())
    for (auto [extent, first] : llvm::zip(prover.getShape(span), shape))
      obligations.require(select,
                          {select.getLoc(),
                           {extent - first, first - extent},
                           "the choices of 'select' must be alike, but one "
                           "has an extent of {0} and another {1}",
                           {first, extent}});
  return failure(obligations.hasFailed());
}

static Value buildIsChosen(ImplicitLocOpBuilder &builder, SelectSpanOp select,
                           int64_t choice) {
  return builder.createOrFold<arith::CmpIOp>(
      arith::CmpIPredicate::eq, select.getIndex(),
      arith::ConstantIndexOp::create(builder, choice));
}

/// The prover sees through the arithmetic that evenly spaced positions allow,
/// also around a ring, and so can tell two selections apart.
static Value buildPosition(ImplicitLocOpBuilder &builder, SelectSpanOp select,
                           ArrayRef<Value> positions, int64_t count) {
  Prover prover;
  Polys each = prover.get(ValueRange(positions));
  Poly step = each[1 % each.size()] - each[0];
  auto fits = [&](auto formula) {
    return llvm::all_of(llvm::seq(std::ssize(each)), [&](int64_t choice) {
      return formula(Poly(choice)) == each[choice];
    });
  };
  auto line = [&](const Poly &choice) { return each[0] + step * choice; };
  auto ring = [&](const Poly &choice) {
    return prover.mod(line(choice), count);
  };
  Poly index = prover.get(select.getIndex());
  if (fits(line) || fits(ring))
    return IndexEmitter(prover, builder)
        .emit(fits(line) ? line(index) : ring(index));
  Value position = positions.front();
  for (auto [choice, own] : llvm::drop_begin(llvm::enumerate(positions)))
    position = arith::SelectOp::create(
        builder, buildIsChosen(builder, select, choice), own, position);
  return position;
}

/// One array keeps transfers asynchronous, and the code short.
static bool indexArray(SelectSpanOp select) {
  if (!hasStorage(select, Storage::Shared))
    return false;
  std::optional<BufferPool> pool =
      mergeBuffers(SmallVector<Value>(select.getSpans()), select);
  if (!pool)
    return false;
  ImplicitLocOpBuilder builder(select.getLoc(), select);
  int64_t count = pool->array.getType().getShape().front();
  Value position = buildClamped(
      builder, buildPosition(builder, select, pool->positions, count), count);
  select.replaceAllUsesWith(
      SliceOp::create(builder, pool->array, position).getResult());
  return true;
}

/// A future cannot leave a branch, so the work ends inside it.
static FailureOr<Operation *> makeSynchronous(Operation *op) {
  if (op->getNumResults() != 1 ||
      !isa<FutureTypeInterface>(op->getResult(0).getType()))
    return op;
  for (OpOperand &use : llvm::make_early_inc_range(op->getUses())) {
    Operation *user = use.getOwner();
    if (!isa<WaitOp>(user))
      return emitConflict(user,
                          "this needs the transfer to go to one span, or to a "
                          "choice of whole shared buffers",
                          op, "the transfer is here");
    user->eraseOperand(use.getOperandNumber());
    if (user->getNumOperands() == 0)
      user->erase();
  }
  return setFuture(op, Type());
}

namespace {
/// Repeats the statements that use one selection, for each of its choices.
class Repeater {
public:
  Repeater(SelectSpanOp select, int64_t &repeats)
      : select(select), repeats(repeats) {}

  LogicalResult run() {
    SetVector<Operation *> statements;
    views.insert(select);
    for (size_t i = 0; i < views.size(); ++i)
      for (Operation *user : llvm::to_vector(views[i]->getUsers())) {
        if (isa<ViewOp, TileOp, SliceOp, ReshapeOp>(user))
          views.insert(user);
        else
          statements.insert(getStatement(user));
      }
    for (Operation *statement : statements)
      if (failed(repeat(statement)))
        return failure();
    for (Operation *view : llvm::reverse(views.getArrayRef().drop_front()))
      if (view->use_empty())
        view->erase();
    return success();
  }

private:
  /// An `apply` must name its fragments outright.
  Operation *getStatement(Operation *user) {
    auto apply = user->getParentOfType<ApplyOp>();
    return apply && !apply->isAncestor(select) && isFragment(select) ? apply
                                                                     : user;
  }

  /// Makes the chain of views from `choice` that `value` is from the selection.
  void rebuild(OpBuilder &builder, Value value, IRMapping &mapping) {
    Operation *view = value.getDefiningOp();
    if (mapping.contains(value) || !views.contains(view))
      return;
    rebuild(builder, view->getOperand(0), mapping);
    builder.clone(*view, mapping);
  }

  Operation *cloneFor(OpBuilder &builder, Operation *statement, Value choice) {
    IRMapping mapping;
    mapping.map(select.getResult(), choice);
    statement->walk([&](Operation *op) {
      for (Value operand : op->getOperands())
        rebuild(builder, operand, mapping);
    });
    return builder.clone(*statement, mapping);
  }

  ValueRange buildBranches(ImplicitLocOpBuilder &builder, Operation *statement,
                           size_t choice) {
    Value span = select.getSpans()[choice];
    if (choice + 1 == select.getSpans().size() || isa<ExtentOp>(statement))
      return cloneFor(builder, statement, span)->getResults();
    auto branch =
        scf::IfOp::create(builder, statement->getResultTypes(),
                          buildIsChosen(builder, select, choice),
                          /*addThenBlock=*/true, /*addElseBlock=*/true);
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToEnd(branch.thenBlock());
    scf::YieldOp::create(builder,
                         cloneFor(builder, statement, span)->getResults());
    builder.setInsertionPointToEnd(branch.elseBlock());
    scf::YieldOp::create(builder,
                         buildBranches(builder, statement, choice + 1));
    return branch.getResults();
  }

  LogicalResult repeat(Operation *statement) {
    if (isa<FutureAssignOp, func::ReturnOp>(statement))
      return emitConflict(statement,
                          "this needs one span, or a choice of whole shared "
                          "buffers",
                          select, "the choice is here");
    repeats += static_cast<int64_t>(select.getSpans().size());
    if (repeats > kMaxRepeats)
      return emitError(select.getLoc())
             << "the choices of this function make more than " << kMaxRepeats
             << " statements";
    statement = makeSynchronous(statement).value_or(nullptr);
    if (!statement)
      return failure();
    ImplicitLocOpBuilder builder(statement->getLoc(), statement);
    statement->replaceAllUsesWith(buildBranches(builder, statement, 0));
    statement->erase();
    return success();
  }

  SelectSpanOp select;
  int64_t &repeats;
  SetVector<Operation *> views;
};

struct ResolveSelectionsPass
    : tileflow::impl::ResolveSelectionsBase<ResolveSelectionsPass> {
  void runOnOperation() override {
    SmallVector<SelectSpanOp> selections =
        collect<SelectSpanOp>(getOperation());
    if (selections.empty())
      return markAllAnalysesPreserved();
    bool isValid = true;
    for (SelectSpanOp select : selections)
      isValid &= succeeded(checkSelection(select));
    if (!isValid || failed(resolve(selections)) ||
        failed(refreshTypes(getOperation())))
      signalPassFailure();
  }

  /// Those that choose among others go first, and so are no one's statements.
  static LogicalResult resolve(ArrayRef<SelectSpanOp> selections) {
    int64_t repeats = 0;
    for (SelectSpanOp select : llvm::reverse(selections)) {
      if (std::optional<int64_t> choice =
              getConstantIntValue(select.getIndex()))
        select.replaceAllUsesWith(select.getSpans()[std::min<size_t>(
            *choice, select.getSpans().size() - 1)]);
      else if (!indexArray(select) && failed(Repeater(select, repeats).run()))
        return failure();
      select.erase();
    }
    return success();
  }
};
} // namespace
