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

static StringRef getScope(SpanAccessor &dest) {
  return dest.getType().isInGlobalMemory() ? "relaxed.gpu.global"
                                           : "relaxed.cta.shared";
}

/// An instruction that gives a `word`, from a pointer and more such words.
static Value emitOnWord(ThreadCode &code, const Twine &name, Type word,
                        SpanAccessor &dest, ValueRange operands) {
  std::string constraints = "=" + getConstraint(word) +
                            (dest.getType().isInGlobalMemory() ? ",l," : ",r,");
  std::string text =
      llvm::formatv("{0}.b{1} $0, [$1]", name, word.getIntOrFloatBitWidth());
  for (size_t position : llvm::seq<size_t>(1, operands.size())) {
    constraints += getConstraint(word) + ",";
    text += ", $" + std::to_string(position + 1);
  }
  return code.emitPtx(text + ";", constraints + "~{memory}", operands, word);
}

static Value emitSwap(ThreadCode &code, SpanAccessor &dest, Value pointer,
                      Value expected, Value bits) {
  return emitOnWord(code, "atom." + getScope(dest) + ".cas", bits.getType(),
                    dest, {pointer, expected, bits});
}

/// Replaces the bits of an element by what `combine` makes of them, and gives
/// the old ones. LLVM's own loop starts with a plain load, which is a race in
/// PTX's model, and it swaps whole words where halves would do.
static Value emitSwapLoop(ThreadCode &code, SpanAccessor &dest, Value index,
                          function_ref<Value(Value)> combine) {
  unsigned bits = dest.getType().getElementBytes() * 8;
  IntegerType word = code.getIntegerType(std::max(bits, kMinSwapBits));
  Value shift;
  if (bits < kMinSwapBits) {
    Value isOdd = arith::AndIOp::create(
        code, arith::AddIOp::create(code, dest.emitBaseAddress(), index),
        code.emit(1));
    index = arith::SubIOp::create(code, index, isOdd);
    shift = arith::MulIOp::create(
        code, arith::IndexCastOp::create(code, word, isOdd),
        code.constant(code.getIntegerAttr(word, bits)));
  }
  auto extract = [&](Value whole) -> Value {
    if (!shift)
      return whole;
    return arith::TruncIOp::create(code, code.getIntegerType(bits),
                                   arith::ShRUIOp::create(code, whole, shift));
  };
  auto update = [&](Value old) -> Value {
    Value own = extract(old);
    if (!shift)
      return combine(own);
    Value change = arith::XOrIOp::create(code, own, combine(own));
    change = arith::ExtUIOp::create(code, word, change);
    return arith::XOrIOp::create(code, old,
                                 arith::ShLIOp::create(code, change, shift));
  };

  Value pointer = dest.emitPointer(index);
  // A load would race with stores to the other byte; a failed swap does not.
  Value first =
      shift ? code.constant(code.getZeroAttr(word))
            : emitOnWord(code, "ld." + getScope(dest), word, dest, pointer);
  auto loop =
      scf::WhileOp::create(code, TypeRange{word}, first, nullptr,
                           [](OpBuilder &body, Location loc, ValueRange seen) {
                             scf::YieldOp::create(body, loc, seen);
                           });
  code.setInsertionPointToStart(loop.getBeforeBody());
  Value expected = loop.getBeforeArguments()[0];
  Value seen = emitSwap(code, dest, pointer, expected, update(expected));
  scf::ConditionOp::create(
      code,
      arith::CmpIOp::create(code, arith::CmpIPredicate::ne, seen, expected),
      seen);
  code.setInsertionPointAfter(loop);
  return extract(loop.getResult(0));
}

/// memref.atomic_rmw would also order other accesses, which costs fences.
static Value emitInstruction(ThreadCode &code, LLVM::AtomicBinOp instruction,
                             Value value, SpanAccessor &dest, Value index) {
  return LLVM::AtomicRMWOp::create(code, instruction, dest.emitPointer(index),
                                   value, LLVM::AtomicOrdering::monotonic,
                                   dest.getType().isInGlobalMemory() ? "device"
                                                                     : "block");
}

Value croq::emitAtomic(ThreadCode &code, Combiner kind, Value value,
                       SpanAccessor &dest, ArrayRef<Poly> start) {
  Value index = dest.emitIndex(start);
  if (isa<VectorType>(value.getType())) {
    emitVectorAdd(code, dest.emitPointer(index), value);
    return nullptr;
  }
  if (std::optional<LLVM::AtomicBinOp> instruction =
          findInstruction(code, kind, dest.getType().getElementType()))
    return emitInstruction(code, *instruction, value, dest, index);
  Value operand = toBits(code, value);
  Value old = emitSwapLoop(code, dest, index, [&](Value own) {
    return combineBits(code, kind, dest.getType(), own, operand);
  });
  return code.createOrFold<arith::BitcastOp>(value.getType(), old);
}

Value croq::emitExchange(ThreadCode &code, Value value, Value expected,
                         SpanAccessor &dest, ArrayRef<Poly> element) {
  Value index = dest.emitIndex(element), bits = toBits(code, value), old;
  unsigned width = bits.getType().getIntOrFloatBitWidth();
  if (expected)
    expected = toBits(code, expected);
  if (!expected && width >= 32)
    old = emitInstruction(code, LLVM::AtomicBinOp::xchg, bits, dest, index);
  else if (expected && width >= kMinSwapBits)
    old = emitSwap(code, dest, dest.emitPointer(index), expected, bits);
  else
    old = emitSwapLoop(code, dest, index, [&](Value own) -> Value {
      if (!expected)
        return bits;
      return arith::SelectOp::create(
          code,
          arith::CmpIOp::create(code, arith::CmpIPredicate::eq, own, expected),
          bits, own);
    });
  return code.createOrFold<arith::BitcastOp>(value.getType(), old);
}
