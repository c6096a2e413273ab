//===- ThreadCode.cpp - Building the code of one thread -------------------===//

#include "ThreadCode.h"
#include "croq/Dialect/TileFlow/IR/KernelOps.h"
#include "croq/Dialect/TileFlow/IR/Origins.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Iterators.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

ThreadCode::ThreadCode(Prover &prover, Operation *op)
    : ImplicitLocOpBuilder(op->getLoc(), op), prover(prover), op(op),
      emitter(prover, *this), facts(prover.getFacts(op)) {}

Value ThreadCode::emitI32(const Poly &poly) {
  return createOrFold<arith::IndexCastOp>(getI32Type(), emit(poly));
}

Facts ThreadCode::dropProved(Facts conditions) {
  Facts left;
  for (const Poly &condition : conditions)
    if (!llvm::is_contained(left, condition) && !proves(condition))
      left.push_back(condition);
  return left;
}

void ThreadCode::assuming(ArrayRef<Poly> conditions, Block *block, Body body) {
  InsertionGuard guard(*this);
  setInsertionPointToStart(block);
  llvm::append_range(facts, conditions);
  body();
  facts.pop_back_n(conditions.size());
}

void ThreadCode::when(Facts conditions, Body then, Body otherwise) {
  conditions = dropProved(std::move(conditions));
  if (conditions.empty())
    return then();
  if (llvm::any_of(conditions, [&](const Poly &condition) {
        return prover.getRange(condition).high < 0;
      }))
    return otherwise ? otherwise() : void();
  auto branch = scf::IfOp::create(*this, emitConditions(conditions),
                                  static_cast<bool>(otherwise));
  assuming(conditions, branch.thenBlock(), then);
  if (otherwise)
    assuming({}, branch.elseBlock(), otherwise);
}

void ThreadCode::whenTrue(Value condition, Body then) {
  assuming({}, scf::IfOp::create(*this, condition).thenBlock(), then);
}

Value ThreadCode::select(Facts conditions, function_ref<Value()> then,
                         Value otherwise) {
  conditions = dropProved(std::move(conditions));
  if (conditions.empty())
    return then();
  if (llvm::any_of(conditions, [&](const Poly &condition) {
        return prover.getRange(condition).high < 0;
      }))
    return otherwise;
  auto branch = scf::IfOp::create(*this, otherwise.getType(),
                                  emitConditions(conditions), true);
  assuming(conditions, branch.thenBlock(),
           [&] { scf::YieldOp::create(*this, then()); });
  assuming({}, branch.elseBlock(),
           [&] { scf::YieldOp::create(*this, otherwise); });
  return branch.getResult(0);
}

/// Local memory stays in registers only if its indices become constants.
static bool mayTouchLocalMemory(Operation *op) {
  return op->getNumRegions() != 0 ||
         llvm::any_of(op->getOperandTypes(), [](Type type) {
           auto span = dyn_cast<SpanTypeInterface>(type);
           return span && span.getStorage() == Storage::Local;
         });
}

void ThreadCode::loop(const Poly &count, Unroll unroll, LoopBody body) {
  loop(0, count, 1, unroll, body);
}

void ThreadCode::loop(const Poly &start, const Poly &end, const Poly &step,
                      Unroll unroll, LoopBody body) {
  if (end - start == 1)
    return body(start);
  if (prover.getRange(end - start).high <= 0)
    return;
  Value first = emit(start), last = emit(end);
  LoopLikeOpInterface loop = buildLoop(*this, first, last, emit(step));
  if (unroll == Unroll::Fully)
    requestUnrolling(loop);
  // Unrolled, a rarely taken loop would keep its addresses in registers.
  else if ((end - start).getConstant() && !mayTouchLocalMemory(op))
    requestUnrolling(loop, 1);
  Value index = *loop.getSingleInductionVar();
  assuming({}, index.getParentBlock(), [&] {
    body(prover.addLeaf({.value = index, .lower = start, .upper = end - 1}));
  });
}

TeamAttr ThreadCode::getTeam() const {
  TeamAttr team = op->getAttrOfType<TeamAttr>("team");
  return team ? team : TeamAttr::get(getContext(), 1, 0, 0, false);
}

Poly ThreadCode::getRank() { return getRankInTeam(prover, op, getTeam()); }

Poly ThreadCode::getTeamSize() {
  return croq::getTeamSize(prover, op, getTeam());
}

void ThreadCode::inTeam(Body body, std::optional<Poly> count) {
  if (!count && !getTeam().getOthers())
    return body();
  when({getRank(), count.value_or(getTeamSize()) - 1 - getRank()}, body);
}

Value ThreadCode::emitPtx(const Twine &text, StringRef constraints,
                          ValueRange operands, Type result) {
  auto call = LLVM::InlineAsmOp::create(
      *this, result, operands, text.str(), constraints,
      /*has_side_effects=*/true, /*is_align_stack=*/false,
      LLVM::TailCallKind::None, nullptr, nullptr);
  return call.getRes();
}

LoopLikeOpInterface croq::buildLoop(ImplicitLocOpBuilder &builder, Value start,
                                    Value end, Value step) {
  std::optional<int64_t> stride = getConstantIntValue(step);
  if (stride.value_or(0) < 1 || !affine::isValidSymbol(start) ||
      !affine::isValidSymbol(end))
    return scf::ForOp::create(builder, start, end, step);
  auto getBound =
      [&](Value value) -> std::pair<SmallVector<Value, 1>, AffineMap> {
    if (std::optional<int64_t> constant = getConstantIntValue(value))
      return {{}, builder.getConstantAffineMap(*constant)};
    return {{value}, builder.getSymbolIdentityMap()};
  };
  auto [lowOperands, low] = getBound(start);
  auto [highOperands, high] = getBound(end);
  return affine::AffineForOp::create(builder, lowOperands, low, highOperands,
                                     high, *stride);
}

void croq::requestUnrolling(Operation *loop, int64_t count) {
  Builder builder(loop->getContext());
  BoolAttr yes = builder.getBoolAttr(true);
  auto unroll = LLVM::LoopUnrollAttr::get(
      loop->getContext(), count == 1 ? yes : nullptr,
      count > 1 ? builder.getI32IntegerAttr(
                      static_cast<int32_t>(std::min<int64_t>(count, 1024)))
                : nullptr,
      nullptr, count == 0 ? yes : nullptr, nullptr, nullptr, nullptr);
  loop->setAttr("loop_annotation",
                LLVM::LoopAnnotationAttr::get(loop->getContext(), {}, {}, {},
                                              unroll, {}, {}, {}, {}, {}, {},
                                              {}, {}, {}, {}, {}));
}

/// Whether an element of a fragment is in a register that the code can name.
static bool isAtHand(Operation *access, Value span, ValueRange indices) {
  if (getSpanType(span).getStorage() != Storage::Register)
    return true;
  auto apply = access->getParentOfType<ApplyOp>();
  auto isOwnIndex = [&](Value index, int64_t extent) {
    if (auto shift = index.getDefiningOp<arith::AddIOp>();
        shift && getConstantIntValue(shift.getRhs()))
      index = shift.getLhs();
    return extent == 1 ||
           (apply && apply.getLayout() &&
            llvm::is_contained(apply.getBody()->getArguments(), index));
  };
  return llvm::all_of_zip(indices, getSpanType(span).getShape(), isOwnIndex);
}

static bool isPlanned(Operation *op) {
  if (auto load = dyn_cast<LoadOp>(op))
    return isAtHand(op, load.getSpan(), load.getIndices());
  if (auto store = dyn_cast<StoreOp>(op);
      store && !isAtHand(op, store.getSpan(), store.getIndices()))
    return false;
  if (isa<PadOp, TransposeOp, WaitOp, AllReduceOp>(op))
    return false;
  if (auto launch = dyn_cast<LaunchOp>(op))
    return getConstantIntValue(launch.getThreads()).value_or(1) > 0;
  auto launch = op->getParentOfType<LaunchOp>();
  bool isLaunched = launch, hasSharedMemory = launch && launch.getSharedBytes();
  if (auto alloc = dyn_cast<AllocOp>(op)) {
    Storage storage = alloc.getType().getStorage();
    return storage == Storage::Shared
               ? hasSharedMemory && alloc.getOffset()
               : storage != Storage::Register || alloc.getLayout();
  }
  if (auto events = dyn_cast<EventAllocOp>(op))
    return hasSharedMemory && events.getOffset();
  if (auto collective = dyn_cast<CollectiveOpInterface>(op))
    return isLaunched ? collective.getTeamAttr() != nullptr
                      : isa<StoreOp, PrintOp>(op);
  return isLaunched || !isa<ParallelOp>(op);
}

LogicalResult croq::verifyPlanned(Operation *root) {
  WalkResult result = root->walk<WalkOrder::PreOrder>([](Operation *op) {
    if (isPlanned(op))
      return WalkResult::advance();
    op->emitOpError("has not been planned; run --tileflow-plan first");
    return WalkResult::interrupt();
  });
  return failure(result.wasInterrupted() || failed(verifyOrigins(root)));
}

void croq::eraseDeadOps(Operation *root) {
  root->walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
    if (op->getNumRegions() == 0 && op->getNumResults() != 0 &&
        isOpTriviallyDead(op))
      op->erase();
  });
}
