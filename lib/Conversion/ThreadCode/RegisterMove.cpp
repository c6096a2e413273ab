//===- RegisterMove.cpp - What all ways to move a fragment share ----------===//

#include "RegisterMove.h"

#include "croq/Analysis/Remarks.h"
#include "croq/Dialect/TileFlow/IR/Scalars.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

using Input = Layout::Input;

RegisterMove::RegisterMove(ThreadCode &code, Registers &registers, Value view,
                           ArrayRef<Poly> origin, bool isStore,
                           TypedAttr outside)
    : code(code), prover(code.prover), registers(registers), span(code, view),
      origin(origin), isStore(isStore), memoryType(span.getType()),
      outside(outside ? outside
                      : code.getZeroAttr(registers.getType().getScalarType())) {
}

void RegisterMove::explain(int64_t width, const Twine &how) {
  explainChoice(code.op,
                "Each thread " + Twine(isStore ? "stores " : "loads ") +
                    Twine(width * memoryType.getElementBytes()) + " bytes of " +
                    (memoryType.isInGlobalMemory()
                         ? "global"
                         : stringifyStorage(memoryType.getStorage())) +
                    " memory at a time" + how + ".");
}

Polys RegisterMove::locate(const Poly &reg, const Poly &thread) {
  Polys coordinates = registers.getCoordinates(reg, thread);
  for (auto [coordinate, start] : llvm::zip(coordinates, origin))
    coordinate += start;
  return coordinates;
}

Facts RegisterMove::getConditions(const Run &run) {
  Facts conditions;
  for (auto [last, extent] :
       llvm::zip(run.at(run.length - 1), span.getChain().getShape()))
    conditions.push_back(extent - 1 - last);
  return conditions;
}

Value RegisterMove::getForMemory(const Poly &reg) {
  return buildConversion(code, registers.get(reg),
                         registers.getType().getElementType(),
                         memoryType.getElementType());
}

SmallVector<Value> RegisterMove::getStored(const Poly &first, int64_t count) {
  Type narrow = memoryType.getElementType();
  SmallVector<Value> values;
  if (count % 2 != 0 || !registers.getType().getElementType().isF32() ||
      !isa<Float16Type, BFloat16Type, Float8E4M3FNType, Float8E5M2Type>(
          narrow)) {
    for (int64_t lane : llvm::seq(count))
      values.push_back(toStored(code, getForMemory(first + lane)));
    return values;
  }
  // One instruction rounds two values.
  for (int64_t lane : llvm::seq(count))
    values.push_back(registers.get(first + lane));
  values = regroup(code, values, 2);
  for (Value &pair : values) {
    pair = arith::TruncFOp::create(code, VectorType::get(2, narrow), pair);
    if (memoryType.getElementBytes() == 1)
      pair = arith::BitcastOp::create(
          code, VectorType::get(2, code.getI8Type()), pair);
  }
  return regroup(code, values, 1);
}

Poly RegisterMove::getReplica() {
  return isStore ? registers.getLayout().getReplica(prover, code.getRank()) : 0;
}

bool RegisterMove::overhangs() {
  Polys any =
      locate(prover.addIndex(registers.size()),
             prover.addIndex(registers.getLayout().getSize(Input::Thread)));
  return !code.dropProved(getConditions({any, 0, 1})).empty();
}

std::pair<unsigned, int64_t> RegisterMove::chooseRuns(bool mayBeOutside) {
  unsigned dim = 0;
  int64_t width = 1;
  for (unsigned other : llvm::seq(registers.getType().getRank())) {
    int64_t length = registers.getLayout().getRunLength(other);
    if (length > 1 && memoryType.getStorage() != Storage::Local &&
        prover.isMultipleOf(origin[other], length & -length))
      std::tie(dim, width) = std::pair(
          other,
          span.getChain().getVectorWidth(
              other, std::min(length & -length,
                              kMaxAccessBytes / memoryType.getElementBytes())));
  }
  // At an edge, only the widest accesses are worth a second copy of the code.
  if (mayBeOutside && width * memoryType.getElementBytes() < kMaxAccessBytes)
    width = 1;
  return {dim, width};
}
