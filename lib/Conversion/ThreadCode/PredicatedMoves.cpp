//===- PredicatedMoves.cpp - Masked accesses with no branch ---------------===//

#include "PredicatedMoves.h"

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

Value croq::emitLoadIf(ThreadCode &code, Value condition, SpanAccessor &span,
                       ArrayRef<Poly> start, Value otherwise) {
  Payload payload(code, otherwise.getType());
  int64_t size = payload.size();
  SmallVector<Value> operands = payload.split(otherwise);
  operands.append({condition, span.emitPointer(span.emitIndex(start))});
  std::string outputs, inputs;
  for (int64_t position : llvm::seq(size)) {
    outputs += ("=" + payload.getConstraint() + ",").str();
    inputs += std::to_string(position) + ",";
  }
  Type type = payload.getRegisterType();
  if (size > 1)
    type = LLVM::LLVMStructType::getLiteral(code.getContext(),
                                            SmallVector<Type>(size, type));
  bool isConstant = isReadOnly(span.getChain().getRoot());
  Value result =
      code.emitPtx(llvm::formatv("@${0} ld.global{1}{2} {3}, [${4}];", 2 * size,
                                 isConstant ? ".nc" : "", payload.getSuffix(),
                                 payload.getList(0), 2 * size + 1),
                   outputs + inputs + (isConstant ? "b,l" : "b,l,~{memory}"),
                   operands, type);
  if (size == 1)
    return payload.join(result);
  return payload.join(
      llvm::map_to_vector(llvm::seq(size), [&](int64_t position) -> Value {
        return LLVM::ExtractValueOp::create(code, result, position);
      }));
}

void croq::emitStoreIf(ThreadCode &code, Value condition, SpanAccessor &span,
                       ArrayRef<Poly> start, Value value) {
  Payload payload(code, value.getType());
  SmallVector<Value> operands{condition,
                              span.emitPointer(span.emitIndex(start))};
  std::string constraints = "b,l,";
  for (Value word : payload.split(value)) {
    operands.push_back(word);
    constraints += (payload.getConstraint() + ",").str();
  }
  code.emitPtx(llvm::formatv("@$0 st.global{0} [$1], {1};", payload.getSuffix(),
                             payload.getList(2)),
               constraints + "~{memory}", operands);
}
