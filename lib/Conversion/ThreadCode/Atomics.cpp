//===- Atomics.cpp - Combining elements in place --------------------------===//

#include "Atomics.h"

#include "croq/Dialect/TileFlow/IR/Scalars.h"
#include "croq/Target/Arch.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

/// The narrowest compare-and-swap.
constexpr unsigned kMinSwapBits = 16;

static bool isHopper(ThreadCode &code) {
  return getArch(code.op).version >= 90;
}

int64_t croq::getAtomicWidth(ThreadCode &code, Combiner kind,
                             const SpanAccessor &dest) {
  SpanTypeInterface type = dest.getType();
  bool hasVectors =
      isHopper(code) && kind == Combiner::Add && type.isInGlobalMemory() &&
      isa<Float32Type, Float16Type, BFloat16Type>(type.getElementType());
  return hasVectors ? kMaxAccessBytes / type.getElementBytes() : 1;
}

static std::optional<LLVM::AtomicBinOp>
findInstruction(ThreadCode &code, Combiner kind, Type type) {
  using enum LLVM::AtomicBinOp;
  unsigned bits = type.getIntOrFloatBitWidth();
  if (isa<FloatType>(type)) {
    if (kind != Combiner::Add || bits == 8 ||
        (type.isBF16() && !isHopper(code)))
      return std::nullopt;
    return fadd;
  }
  if (bits < 32)
    return std::nullopt;
  switch (kind) {
  case Combiner::Add:
    return add;
  case Combiner::Min:
    return type.isUnsignedInteger() ? umin : min;
  case Combiner::Max:
    return type.isUnsignedInteger() ? umax : max;
  case Combiner::And:
    return _and;
  case Combiner::Or:
    return _or;
  default:
    return _xor;
  }
}

static Value toBits(ThreadCode &code, Value value) {
  return code.createOrFold<arith::BitcastOp>(
      code.getIntegerType(value.getType().getIntOrFloatBitWidth()), value);
}

static std::string getConstraint(Type type) {
  unsigned bits = type.getIntOrFloatBitWidth();
  return bits == 16 ? "h" : bits == 32 ? "r" : "l";
}

static void emitVectorAdd(ThreadCode &code, Value pointer, Value vector) {
  Type element = cast<VectorType>(vector.getType()).getElementType();
  SmallVector<Value> operands{pointer};
  SmallVector<std::string> names;
  std::string constraints = "l,";
  for (Value lane : regroup(code, vector, 1)) {
    names.push_back("$" + std::to_string(operands.size()));
    operands.push_back(toBits(code, lane));
    constraints += getConstraint(element) + ",";
  }
  code.emitPtx(llvm::formatv("red.global.add{0}.v{1}.{2} [$0], {{{3}};",
                             element.isF32() ? "" : ".noftz", names.size(),
                             element, llvm::join(names, ", ")),
               constraints + "~{memory}", operands);
}

/// Combines the bits of two stored elements.
static Value combineBits(ThreadCode &code, Combiner kind,
                         SpanTypeInterface type, Value lhs, Value rhs) {
  Type element = type.getElementType(), working = element;
  if (isa<FloatType>(element) && type.getElementBytes() == 1)
    working = code.getF32Type();
  auto decode = [&](Value bits) {
    return buildConversion(code, fromStored(code, bits, type.getScalarType()),
                           element, working);
  };
  Value left = decode(lhs), right = decode(rhs);
  Value result = buildCombine(code, kind, working, left, right);
  return toBits(
      code, toStored(code, buildConversion(code, result, working, element)));
}

/// LLVM's own loop starts with a plain load, which is a race in PTX's model,
/// and it swaps whole words where halves would do.
static void emitSwapLoop(ThreadCode &code, Combiner kind, Value value,
                         SpanAccessor &dest, Value index) {
  SpanTypeInterface type = dest.getType();
  Value operand = toBits(code, value);
  unsigned bits = operand.getType().getIntOrFloatBitWidth();
  IntegerType word = code.getIntegerType(std::max(bits, kMinSwapBits));
  auto constant = [&](int64_t number) {
    return code.constant(code.getIntegerAttr(word, number));
  };
  Value shift;
  if (bits < kMinSwapBits) {
    Value isOdd = arith::AndIOp::create(
        code, arith::AddIOp::create(code, dest.emitBaseAddress(), index),
        code.emit(1));
    index = arith::SubIOp::create(code, index, isOdd);
    shift = arith::MulIOp::create(
        code, arith::IndexCastOp::create(code, word, isOdd), constant(bits));
  }
  auto update = [&](Value old) -> Value {
    if (!shift)
      return combineBits(code, kind, type, old, operand);
    Value own = arith::TruncIOp::create(
        code, operand.getType(), arith::ShRUIOp::create(code, old, shift));
    Value change = arith::XOrIOp::create(
        code, own, combineBits(code, kind, type, own, operand));
    change = arith::ExtUIOp::create(code, word, change);
    return arith::XOrIOp::create(code, old,
                                 arith::ShLIOp::create(code, change, shift));
  };

  Value pointer = dest.emitPointer(index);
  bool isGlobal = type.isInGlobalMemory();
  std::string space = isGlobal ? "relaxed.gpu.global" : "relaxed.cta.shared",
              size = ".b" + std::to_string(word.getWidth()),
              data = getConstraint(word),
              constraints = "=" + data + (isGlobal ? ",l," : ",r,");
  // A load would race with stores to the other byte; a failed swap does not.
  Value first = shift ? constant(0)
                      : code.emitPtx("ld." + space + size + " $0, [$1];",
                                     constraints + "~{memory}", pointer, word);
  auto loop =
      scf::WhileOp::create(code, TypeRange{word}, first, nullptr,
                           [](OpBuilder &body, Location loc, ValueRange seen) {
                             scf::YieldOp::create(body, loc, seen);
                           });
  OpBuilder::InsertionGuard guard(code);
  code.setInsertionPointToStart(loop.getBeforeBody());
  Value expected = loop.getBeforeArguments()[0];
  Value seen =
      code.emitPtx("atom." + space + ".cas" + size + " $0, [$1], $2, $3;",
                   constraints + data + "," + data + ",~{memory}",
                   {pointer, expected, update(expected)}, word);
  scf::ConditionOp::create(
      code,
      arith::CmpIOp::create(code, arith::CmpIPredicate::ne, seen, expected),
      seen);
}

void croq::emitAtomic(ThreadCode &code, Combiner kind, Value value,
                      SpanAccessor &dest, ArrayRef<Poly> start) {
  Value index = dest.emitIndex(start);
  if (isa<VectorType>(value.getType()))
    return emitVectorAdd(code, dest.emitPointer(index), value);
  std::optional<LLVM::AtomicBinOp> instruction =
      findInstruction(code, kind, dest.getType().getElementType());
  if (!instruction)
    return emitSwapLoop(code, kind, value, dest, index);
  // memref.atomic_rmw would also order other accesses, which costs fences.
  LLVM::AtomicRMWOp::create(code, *instruction, dest.emitPointer(index), value,
                            LLVM::AtomicOrdering::monotonic,
                            dest.getType().isInGlobalMemory() ? "device"
                                                              : "block");
}
