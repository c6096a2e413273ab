//===- FragmentBuilder.cpp - Statements on one team's fragments -----------===//

#include "FragmentBuilder.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

int64_t FragmentBuilder::getThreads() const {
  // Shuffles need a thread's rank to be its lane.
  if (team.getFirst() % kWarpThreads != 0)
    return 1;
  Prover prover;
  return getTeamSize(prover, op, team).getConstant().value_or(0);
}

Value FragmentBuilder::allocate(Type elementType, ArrayRef<int64_t> shape,
                                const std::optional<Layout> &layout) {
  auto alloc = AllocOp::create(
      *this, SpanType::get(Storage::Register, elementType, shape),
      ValueRange());
  if (layout)
    alloc.setLayoutAttr(layout->getAttr(getContext()));
  return withTeam(alloc, team);
}

Value FragmentBuilder::allocateShared(ThreadAnalysis &threads, Type elementType,
                                      ArrayRef<int64_t> shape) {
  return buildTeamBuffer(*this, threads, op, team.getWidth(), elementType,
                         getAsIndexOpFoldResult(getContext(), shape));
}

Value FragmentBuilder::constant(TypedAttr value) {
  return arith::ConstantOp::create(*this, value);
}

void FragmentBuilder::fill(Value span, TypedAttr value) {
  withTeam(FillOp::create(*this, constant(value), span), team);
}

void FragmentBuilder::copy(Value source, Value dest, TypedAttr outside) {
  if (isFragment(source) || isFragment(dest))
    withTeam(FragmentCopyOp::create(*this, source, dest, outside), team);
  else
    withTeam(CopyOp::create(*this, source, dest), team);
}

ReduceOp FragmentBuilder::reduce(Combiner kind, Value source,
                                 ArrayRef<int64_t> axes, Value dest,
                                 bool accumulate) {
  return withTeam(ReduceOp::create(*this, kind, source, axes, dest, accumulate),
                  team);
}

ApplyOp FragmentBuilder::apply(Value fragment,
                               function_ref<void(ValueRange)> buildBody) {
  auto bounds =
      llvm::map_to_vector(getSpanType(fragment).getShape(),
                          [&](int64_t extent) { return index(extent); });
  ApplyOp result = withTeam(ApplyOp::create(*this, bounds), team);
  InsertionGuard guard(*this);
  setInsertionPointToStart(result.getBody());
  buildBody(result.getBody()->getArguments());
  return result;
}

ApplyOp FragmentBuilder::assign(Value fragment,
                                function_ref<Value(ValueRange)> compute) {
  return apply(fragment, [&](ValueRange indices) {
    store(compute(indices), fragment, indices);
  });
}

void FragmentBuilder::store(Value value, Value span, ValueRange indices) {
  withTeam(StoreOp::create(*this, value, span, indices),
           TeamAttr::get(getContext(), 1, 0, 0, false));
}

SmallVector<Value> FragmentBuilder::dropAxes(ValueRange indices,
                                             ArrayRef<int64_t> axes) {
  return getKept<Value>(llvm::to_vector(indices), axes, index(0));
}
