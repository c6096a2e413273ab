//===- ForeignOps.cpp - C++ functions and inline PTX ----------------------===//

#include "croq/Dialect/TileFlow/IR/ForeignOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

#define GET_OP_CLASSES
#include "croq/Dialect/TileFlow/IR/ForeignOps.cpp.inc"

using Effects = SmallVectorImpl<MemoryEffects::EffectInstance>;

void tileflow::detail::registerForeignOps(TileFlowDialect &dialect) {
  RegisteredOperationName::insert<DeviceCallOp>(dialect);
  RegisteredOperationName::insert<AsmOp>(dialect);
}

/// Lowering replaces a span by a pointer of the LLVM dialect.
static bool isAddress(Type type) {
  return isa<SpanTypeInterface>(type) ||
         type.getAbstractType().getName() == "llvm.ptr";
}

static void addEffects(Operation *op, ArrayRef<int64_t> readOnly,
                       Effects &effects) {
  effects.emplace_back(MemoryEffects::Read::get());
  effects.emplace_back(MemoryEffects::Write::get());
  for (OpOperand &operand : op->getOpOperands()) {
    if (!isa<SpanTypeInterface>(operand.get().getType()))
      continue;
    effects.emplace_back(MemoryEffects::Read::get(), &operand);
    if (!llvm::is_contained(readOnly, operand.getOperandNumber()))
      effects.emplace_back(MemoryEffects::Write::get(), &operand);
  }
}

static LogicalResult verifyOnDevice(Operation *op, StringRef what) {
  if (isInKernel(op) || op->getParentOfType<gpu::GPUModuleOp>())
    return success();
  return emitError(op->getLoc()) << what << " must be inside a 'parallel'";
}

//===----------------------------------------------------------------------===//
// DeviceCallOp
//===----------------------------------------------------------------------===//

void DeviceCallOp::getEffects(Effects &effects) {
  addEffects(*this, getReadOnly().value_or(ArrayRef<int64_t>()), effects);
}

static bool isCppScalar(Type type) {
  return type.isF32() || type.isF64() ||
         (type.isSignlessInteger() &&
          llvm::is_contained({1, 8, 16, 32, 64}, type.getIntOrFloatBitWidth()));
}

LogicalResult DeviceCallOp::verify() {
  for (Type type : getArguments().getTypes())
    if (!isCppScalar(type) && !isAddress(type))
      return emitOpError("cannot pass ") << type;
  if (getResult() && !isCppScalar(getResult().getType()))
    return emitOpError("cannot return ") << getResult().getType();
  if (getCallee().empty() || !llvm::all_of(getCallee(), [](char c) {
        return llvm::isAlnum(c) || c == '_';
      }))
    return emitOpError("needs the name of a C function");
  return verifyOnDevice(*this, "a call to C++");
}

//===----------------------------------------------------------------------===//
// AsmOp
//===----------------------------------------------------------------------===//

void AsmOp::getEffects(Effects &effects) { addEffects(*this, {}, effects); }

Type AsmOp::getRegisterType(MLIRContext *context, StringRef letter) {
  Builder builder(context);
  return llvm::StringSwitch<Type>(letter)
      .Case("b", builder.getI1Type())
      .Case("h", builder.getI16Type())
      .Case("r", builder.getI32Type())
      .Case("l", builder.getI64Type())
      .Case("f", builder.getF32Type())
      .Case("d", builder.getF64Type())
      .Default(nullptr);
}

static bool fitsResult(StringRef constraint, Value result) {
  return (constraint.consume_front("=&") || constraint.consume_front("=")) &&
         result.getType() ==
             AsmOp::getRegisterType(result.getContext(), constraint);
}

static bool fitsArgument(AsmOp op, StringRef constraint, Value argument) {
  Type type = argument.getType();
  if (unsigned tied = 0; !constraint.getAsInteger(10, tied))
    return tied < op.getNumResults() && type == op.getType(tied) &&
           llvm::count(op.getConstraints().getAsValueRange<StringAttr>(),
                       constraint) == 1;
  if (constraint == "n")
    return isCppScalar(type) && type.isInteger() &&
           matchPattern(argument, m_Constant());
  return isAddress(type)
             ? constraint == "l"
             : type == AsmOp::getRegisterType(op.getContext(), constraint);
}

static LogicalResult verifyPlaceholders(AsmOp op) {
  for (StringRef rest = op.getText(); rest.contains('$');) {
    rest = rest.split('$').second;
    if (rest.consume_front("$") || rest.consume_front("{:uid}"))
      continue;
    size_t position = 0, count = op.getConstraints().size();
    if (rest.consumeInteger(10, position))
      return op.emitOpError("needs a number or '$' after each '$'");
    if (position >= count)
      return emitError(op.getLoc())
             << "the text names operand " << position
             << ", counted from 0, but there are " << count;
  }
  return success();
}

LogicalResult AsmOp::verify() {
  if (getConstraints().size() != getNumResults() + getArguments().size())
    return emitOpError("needs a constraint for each result and argument");
  for (auto [position, constraint] :
       llvm::enumerate(getConstraints().getAsValueRange<StringAttr>())) {
    bool isResult = position < getNumResults();
    Value value = isResult ? Value(getResult(position))
                           : getArguments()[position - getNumResults()];
    if (isResult ? !fitsResult(constraint, value)
                 : !fitsArgument(*this, constraint, value))
      return mlir::emitError(getLoc())
             << "operand " << position << ", of type " << value.getType()
             << ", does not fit the constraint '" << constraint << "'";
  }
  if (failed(verifyPlaceholders(*this)))
    return failure();
  return verifyOnDevice(*this, "inline assembly");
}
