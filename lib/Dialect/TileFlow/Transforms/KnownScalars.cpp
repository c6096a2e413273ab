//===- KnownScalars.cpp - Variables along one path ------------------------===//

#include "KnownScalars.h"

#include "mlir/Interfaces/InferIntRangeInterface.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

constexpr unsigned kMaxDepth = 8;

/// Whether `memory` is an integer of a kernel that only loads and stores see.
static bool isVariable(Value memory) {
  auto alloca = memory.getDefiningOp<memref::AllocaOp>();
  return alloca && isInKernel(alloca) && alloca.getType().getRank() == 0 &&
         alloca.getType().getElementType().isIntOrIndex() &&
         llvm::all_of(alloca->getUsers(),
                      llvm::IsaPred<memref::LoadOp, memref::StoreOp>);
}

void tileflow::addControlSlice(ArrayRef<Operation *> seeds,
                               DenseSet<Operation *> &slice) {
  SetVector<Value> needed;
  auto add = [&](Operation *op) {
    for (; isInKernel(op) && slice.insert(op).second; op = op->getParentOp())
      needed.insert_range(op->getOperands());
  };
  llvm::for_each(seeds, add);
  for (size_t next = 0; next < needed.size(); ++next) {
    Operation *op = needed[next].getDefiningOp();
    if (isa_and_nonnull<InferIntRangeInterface>(op))
      needed.insert_range(op->getOperands());
    auto load = dyn_cast_or_null<memref::LoadOp>(op);
    if (load && !slice.contains(load) && isVariable(load.getMemRef()))
      llvm::for_each(load.getMemRef().getUsers(), add);
  }
}

void KnownScalars::load(memref::LoadOp op) {
  loaded.erase(op);
  if (auto known = variables.find(op.getMemRef()); known != variables.end())
    loaded.try_emplace(op, known->second);
}

void KnownScalars::store(memref::StoreOp op) {
  variables.erase(op.getMemRef());
  if (std::optional<APInt> value = compute(op.getValue(), 0))
    variables.try_emplace(op.getMemRef(), *value);
}

void KnownScalars::mayRun(function_ref<void()> body) {
  auto before = variables;
  body();
  auto after = variables;
  variables.clear();
  for (auto &[variable, value] : before)
    if (auto known = after.find(variable);
        known != after.end() && known->second == value)
      variables.try_emplace(variable, value);
}

void KnownScalars::forgetStoresIn(Operation *op) {
  op->walk([&](memref::StoreOp store) { variables.erase(store.getMemRef()); });
}

std::optional<APInt> KnownScalars::compute(Value value, unsigned depth) {
  unsigned bits = ConstantIntRanges::getStorageBitwidth(value.getType());
  if (!value.getType().isIntOrIndex() || depth == kMaxDepth)
    return std::nullopt;
  if (auto known = loaded.find(value); known != loaded.end())
    return known->second;
  if (std::optional<int64_t> known = source(value))
    return APInt(bits, *known, /*isSigned=*/true, /*implicitTrunc=*/true);
  auto op = value.getDefiningOp<InferIntRangeInterface>();
  if (!op || !isa<arith::ArithDialect>(op->getDialect()))
    return std::nullopt;
  SmallVector<ConstantIntRanges> operands;
  for (Value operand : op->getOperands()) {
    std::optional<APInt> known = compute(operand, depth + 1);
    if (!known)
      return std::nullopt;
    operands.push_back(ConstantIntRanges::constant(*known));
  }
  // Unlike folding, inferring a range leaves the op as it is.
  std::optional<APInt> result;
  op.inferResultRanges(operands, [&](Value, const ConstantIntRanges &range) {
    result = range.getConstantValue();
  });
  return result;
}

std::optional<int64_t> KnownScalars::evaluate(Value value) {
  std::optional<APInt> known = compute(value, 0);
  if (!known)
    return std::nullopt;
  return known->getBitWidth() == 1 ? known->getBoolValue()
                                   : known->getSExtValue();
}
