//===- PredicatedAccess.cpp - Masked accesses with no branch --------------===//

#include "PredicatedAccess.h"

#include "croq/Analysis/Accesses.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace croq;

namespace {
/// A value as the registers that one instruction moves.
class Payload {
public:
  Payload(ThreadCode &code, Type type) : code(code), type(type) {
    auto vector = dyn_cast<VectorType>(type);
    bits = getElementTypeOrSelf(type).getIntOrFloatBitWidth() *
           (vector ? vector.getNumElements() : 1);
  }

  int64_t size() const { return std::max<int64_t>(bits / 32, 1); }
  Type getRegisterType() const {
    return code.getIntegerType(isWide() ? 32 : 16);
  }
  StringRef getConstraint() const { return isWide() ? "r" : "h"; }

  std::string getSuffix() const {
    return size() > 1 ? llvm::formatv(".v{0}.b32", size()).str()
                      : llvm::formatv(".b{0}", bits).str();
  }
  /// The registers, if they are the operands from number `first` on.
  std::string getList(int64_t first) const {
    std::string list = llvm::join(
        llvm::map_range(llvm::seq(first, first + size()),
                        [](int64_t at) { return "$" + std::to_string(at); }),
        ", ");
    return size() > 1 ? "{" + list + "}" : list;
  }

  SmallVector<Value> split(Value value) const {
    value = code.createOrFold<LLVM::BitcastOp>(getPackedType(), value);
    if (bits == 8)
      value = arith::ExtUIOp::create(code, getRegisterType(), value);
    return regroup(code, value, 1);
  }
  Value join(ValueRange registers) const {
    Value value = regroup(code, registers, size())[0];
    if (bits == 8)
      value = arith::TruncIOp::create(code, getPackedType(), value);
    return code.createOrFold<LLVM::BitcastOp>(type, value);
  }

private:
  bool isWide() const { return bits >= 32; }
  Type getPackedType() const {
    if (size() > 1)
      return VectorType::get(size(), code.getI32Type());
    return code.getIntegerType(bits);
  }

  ThreadCode &code;
  Type type;
  int64_t bits;
};
} // namespace

static Value emitAddress(SpanAccessor &span, ArrayRef<Poly> start) {
  return span.emitPointer(span.emitIndex(start));
}

static std::string getLoad(SpanAccessor &span, const Payload &payload) {
  return (isReadOnly(span.getChain().getRoot()) ? "ld.global.nc"
                                                : "ld.global") +
         payload.getSuffix();
}

/// PTX whose first operands are `registers`, which it may change. Two more
/// follow as many again: `control` and the address.
static SmallVector<Value> emitUpdate(ThreadCode &code, const Twine &text,
                                     const Payload &payload,
                                     SmallVector<Value> registers,
                                     Value control, Value address) {
  int64_t size = std::ssize(registers);
  // With `&`, no result shares a register with a later instruction's input.
  std::string outputs, inputs;
  for (int64_t position : llvm::seq(size)) {
    outputs += ("=&" + payload.getConstraint() + ",").str();
    inputs += std::to_string(position) + ",";
  }
  inputs += control.getType().isInteger(1) ? "b,l,~{memory}" : "r,l,~{memory}";
  Type type = payload.getRegisterType();
  if (size > 1)
    type = LLVM::LLVMStructType::getLiteral(code.getContext(),
                                            SmallVector<Type>(size, type));
  registers.append({control, address});
  Value result = code.emitPtx(text, outputs + inputs, registers, type);
  if (size == 1)
    return {result};
  return llvm::map_to_vector(llvm::seq(size), [&](int64_t position) -> Value {
    return LLVM::ExtractValueOp::create(code, result, position);
  });
}

/// PTX whose operands are `control`, the address, and `registers`.
static void emitStore(ThreadCode &code, const Twine &text,
                      const Payload &payload, SmallVector<Value> registers,
                      Value control, Value address) {
  std::string constraints = control.getType().isInteger(1) ? "b,l," : "r,l,";
  for (size_t i = 0; i < registers.size(); ++i)
    constraints += (payload.getConstraint() + ",").str();
  registers.insert(registers.begin(), {control, address});
  code.emitPtx(text, constraints + "~{memory}", registers);
}

Value croq::emitLoadIf(ThreadCode &code, Value condition, SpanAccessor &span,
                       ArrayRef<Poly> start, Value otherwise) {
  Payload payload(code, otherwise.getType());
  SmallVector<Value> registers = payload.split(otherwise);
  std::string text = llvm::formatv("@${0} {1} {2}, [${3}];", 2 * payload.size(),
                                   getLoad(span, payload), payload.getList(0),
                                   2 * payload.size() + 1);
  return payload.join(emitUpdate(code, text, payload, registers, condition,
                                 emitAddress(span, start)));
}

void croq::emitStoreIf(ThreadCode &code, Value condition, SpanAccessor &span,
                       ArrayRef<Poly> start, Value value) {
  Payload payload(code, value.getType());
  SmallVector<Value> registers = payload.split(value);
  emitStore(code,
            llvm::formatv("@$0 st.global{0} [$1], {1};", payload.getSuffix(),
                          payload.getList(2)),
            payload, registers, condition, emitAddress(span, start));
}

/// Runs the instruction for each of `lanes` that is below the operand `count`.
static std::string forFirstLanes(size_t lanes, size_t count,
                                 function_ref<std::string(int64_t)> getAccess) {
  std::string text = "{\n.reg .pred inside;";
  for (int64_t lane : llvm::seq<int64_t>(lanes))
    text += llvm::formatv("\nsetp.gt.s32 inside, ${0}, {1};\n@inside {2};",
                          count, lane, getAccess(lane));
  return text + "\n}";
}

static SmallVector<Value> splitAll(const Payload &payload,
                                   ValueRange elements) {
  SmallVector<Value> registers;
  for (Value element : elements)
    llvm::append_range(registers, payload.split(element));
  return registers;
}

SmallVector<Value> croq::emitLoadFirst(ThreadCode &code, Value count,
                                       SpanAccessor &span, ArrayRef<Poly> start,
                                       ValueRange otherwise) {
  Payload payload(code, otherwise[0].getType());
  SmallVector<Value> registers = splitAll(payload, otherwise);
  size_t control = 2 * registers.size();
  std::string load = getLoad(span, payload);
  std::string text =
      forFirstLanes(otherwise.size(), control, [&](int64_t lane) {
        return llvm::formatv(
            "{0} {1}, [${2}+{3}]", load, payload.getList(lane * payload.size()),
            control + 1, lane * span.getType().getElementBytes());
      });
  registers = emitUpdate(code, text, payload, registers, count,
                         emitAddress(span, start));
  return llvm::map_to_vector(llvm::seq(otherwise.size()), [&](size_t lane) {
    return payload.join(
        ArrayRef(registers).slice(lane * payload.size(), payload.size()));
  });
}

void croq::emitStoreFirst(ThreadCode &code, Value count, SpanAccessor &span,
                          ArrayRef<Poly> start, ValueRange values) {
  Payload payload(code, values[0].getType());
  SmallVector<Value> registers = splitAll(payload, values);
  std::string text = forFirstLanes(values.size(), 0, [&](int64_t lane) {
    return llvm::formatv("st.global{0} [$1+{1}], {2}", payload.getSuffix(),
                         lane * span.getType().getElementBytes(),
                         payload.getList(2 + lane * payload.size()));
  });
  emitStore(code, text, payload, registers, count, emitAddress(span, start));
}
