//===- Registers.cpp - A thread's share of a fragment ---------------------===//

#include "Registers.h"

#include "croq/Analysis/TensorCores.h"
#include "croq/Dialect/TileFlow/IR/Scalars.h"
#include "croq/Target/Arch.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

Registers::Registers(ThreadCode &code, Value fragment)
    : code(code), type(getSpanType(fragment)),
      layout(getFragmentLayout(fragment)),
      memory(MemoryOp::create(code, fragment)),
      isPacked(type.getElementBytes() < kWordBytes &&
               size() * type.getElementBytes() % kWordBytes == 0 &&
               llvm::any_of(fragment.getUsers(), llvm::IsaPred<MmaOp>)) {}

static Value allocateFragment(ThreadCode &code, Type elementType,
                              ArrayRef<int64_t> shape, const Layout &layout) {
  auto alloc = AllocOp::create(
      code, SpanType::get(Storage::Register, elementType, shape), ValueRange());
  alloc.setLayoutAttr(layout.getAttr(code.getContext()));
  return alloc;
}

Registers::Registers(ThreadCode &code, Type elementType,
                     ArrayRef<int64_t> shape, Layout layout)
    : Registers(code, allocateFragment(code, elementType, shape, layout)) {}

Facts Registers::getConditions(ArrayRef<Poly> coordinates) const {
  Facts conditions;
  for (auto [dim, extent] : llvm::enumerate(type.getShape()))
    if (layout.getExtent(static_cast<int64_t>(dim)) > extent)
      conditions.push_back(extent - 1 - coordinates[dim]);
  return conditions;
}

Value Registers::get(const Poly &reg) {
  return fromStored(code, memref::LoadOp::create(code, memory, code.emit(reg)),
                    type.getScalarType());
}

void Registers::set(const Poly &reg, Value value) {
  value = toStored(code, value);
  if (!isPacked) {
    memref::StoreOp::create(code, value, memory, code.emit(reg));
    return;
  }
  int64_t packing = kWordBytes / type.getElementBytes();
  Value first = code.emit(code.prover.floorDiv(reg, packing) * packing);
  Value word = loadWord(first),
        lane = code.emitI32(code.prover.mod(reg, packing));
  word = LLVM::InsertElementOp::create(code, word, value, lane);
  vector::StoreOp::create(code, word, memory, first);
}

Value Registers::getOr(const Poly &reg, TypedAttr padding) {
  Facts conditions = code.dropProved(getConditions(getCoordinates(reg)));
  Value value = get(reg);
  if (conditions.empty())
    return value;
  Value isReal = code.emitConditions(conditions);
  return arith::SelectOp::create(code, isReal, value, code.constant(padding));
}

Value Registers::loadWord(Value index) {
  auto packed =
      VectorType::get(kWordBytes / type.getElementBytes(),
                      cast<MemRefType>(memory.getType()).getElementType());
  return vector::LoadOp::create(code, packed, memory, index);
}

Value Registers::getWord(const Poly &first) {
  return LLVM::BitcastOp::create(code, code.getI32Type(),
                                 loadWord(code.emit(first)));
}

void Registers::assign(Registers &source) {
  code.loop(size(), Unroll::Fully, [&](const Poly &reg) {
    Value value = source.get(source.find(getCoordinates(reg, 0)));
    set(reg, buildConversion(code, value, source.type.getElementType(),
                             type.getElementType()));
  });
}

Value croq::emitLaneMask(ThreadCode &code, int64_t lanes) {
  return code.emitI32(llvm::SignExtend64<32>((uint64_t{1} << lanes) - 1));
}

Value croq::exchangeLanes(ThreadCode &code, Value value, int64_t bit,
                          int64_t lanes) {
  Type word = code.getI32Type();
  auto shuffle = [&](Value bits) -> Value {
    Value members = emitLaneMask(code, lanes), distance = code.emitI32(bit);
    return NVVM::ShflOp::create(code, word, members, bits, distance,
                                code.emitI32(kWarpThreads - 1),
                                NVVM::ShflKind::bfly, nullptr);
  };
  unsigned width = value.getType().getIntOrFloatBitWidth();
  Type integer = code.getIntegerType(width);
  Value bits = code.createOrFold<arith::BitcastOp>(integer, value);
  if (width == 32) {
    bits = shuffle(bits);
  } else if (width < 32) {
    bits = shuffle(arith::ExtUIOp::create(code, word, bits));
    bits = arith::TruncIOp::create(code, integer, bits);
  } else {
    Value pair = LLVM::BitcastOp::create(code, VectorType::get(2, word), bits);
    auto halves = llvm::map_to_vector(regroup(code, pair, 1), shuffle);
    bits = LLVM::BitcastOp::create(code, integer, regroup(code, halves, 2)[0]);
  }
  return code.createOrFold<arith::BitcastOp>(value.getType(), bits);
}

Value croq::packWord(ThreadCode &code, ValueRange scalars) {
  auto stored = llvm::map_to_vector(
      scalars, [&](Value scalar) { return toStored(code, scalar); });
  return code.createOrFold<LLVM::BitcastOp>(
      code.getI32Type(), regroup(code, stored, std::ssize(stored))[0]);
}

SmallVector<Value> croq::unpackWord(ThreadCode &code, Value word,
                                    Type scalarType) {
  int64_t bytes = llvm::divideCeil(scalarType.getIntOrFloatBitWidth(), 8);
  Type stored = bytes == 1 ? code.getI8Type() : scalarType;
  Type packed = bytes == kWordBytes
                    ? stored
                    : VectorType::get(kWordBytes / bytes, stored);
  return llvm::map_to_vector(
      regroup(code, code.createOrFold<LLVM::BitcastOp>(packed, word), 1),
      [&](Value value) { return fromStored(code, value, scalarType); });
}
