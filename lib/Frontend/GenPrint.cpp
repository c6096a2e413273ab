//===- GenPrint.cpp - Printing at run time and while compiling ------------===//

#include "IRGen.h"

#include "croq/Dialect/TileFlow/IR/KernelOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace croq;
using namespace croq::frontend;
using namespace croq::tileflow;

static StringRef getOperator(Operation *op) {
  return llvm::TypeSwitch<Operation *, StringRef>(op)
      .Case([](arith::AddIOp) { return " + "; })
      .Case([](arith::SubIOp) { return " - "; })
      .Case([](arith::MulIOp) { return " * "; })
      .Case([](arith::DivSIOp) { return " / "; })
      .Case([](arith::RemSIOp) { return " % "; })
      .Default(StringRef());
}

/// What is known of `value` while compiling: a constant, or arithmetic on
/// symbols. `?` stands for the rest.
static std::string spell(Value value, bool isUnsigned, unsigned depth = 0) {
  constexpr unsigned kMaxDepth = 6;
  APInt integer;
  if (matchPattern(value, m_ConstantInt(&integer)))
    return integer.getBitWidth() == 1
               ? (integer.isOne() ? "true" : "false")
               : llvm::toString(integer, 10, !isUnsigned);
  if (APFloat real(0.0); matchPattern(value, m_ConstantFloat(&real)))
    return llvm::formatv("{0}", llvm::format("%g", real.convertToDouble()));
  if (auto extent = value.getDefiningOp<ExtentOp>())
    if (StringAttr symbol =
            extent.getSpan().getType().getSymbol(extent.getDim()))
      return symbol.str();
  Operation *op = value.getDefiningOp();
  if (!op || getOperator(op).empty() || depth == kMaxDepth)
    return "?";
  std::string text = spell(op->getOperand(0), false, depth + 1) +
                     getOperator(op).str() +
                     spell(op->getOperand(1), false, depth + 1);
  return depth == 0 ? text : "(" + text + ")";
}

/// Gives the strings, the scalars and the punctuation of tuples, in order.
LogicalResult IRGen::visitPrinted(ast::Exprs args,
                                  function_ref<void(StringRef)> addText,
                                  function_ref<void(const Scalar &)> addValue) {
  for (const ast::Expr *arg : args) {
    if (const auto *string = dyn_cast<ast::StringExpr>(arg)) {
      addText(string->value);
      continue;
    }
    auto guard = at(arg->loc);
    Entity entity = emit(arg);
    if (const auto *tuple = std::get_if<Tuple>(&entity)) {
      addText(tuple->isShape ? "[" : "{");
      llvm::interleave(tuple->members, addValue, [&] { addText(", "); });
      addText(tuple->isShape ? "]" : "}");
    } else if (const auto *scalar = std::get_if<Scalar>(&entity)) {
      addValue(*scalar);
    } else {
      return expected("a string, a scalar, a shape or a tuple", entity);
    }
  }
  return success();
}

Entity IRGen::emitStaticPrint(ast::Exprs args) {
  std::string text;
  if (failed(visitPrinted(
          args, [&](StringRef part) { text += part; },
          [&](const Scalar &scalar) {
            text += spell(scalar.value, scalar.type.isUnsignedInteger());
          })))
    return Invalid();
  if (!isLookingAhead)
    emitRemark(loc()) << StringRef(text).rtrim('\n');
  return Nothing();
}

Entity IRGen::emitPrint(StringRef name, ast::Exprs args) {
  if (name.ends_with("!"))
    return emitStaticPrint(args);
  std::string text;
  SmallVector<Value> values;
  auto addValue = [&](const Scalar &scalar) {
    Type type = scalar.type;
    if (isa<FloatType>(type))
      type = builder.getF64Type();
    else if (type.isUnsignedInteger())
      type = builder.getIntegerType(64, /*isSigned=*/false);
    else if (!type.isIndex() && !type.isInteger(1))
      type = builder.getI64Type();
    text += type.isUnsignedInteger() ? "{u}" : "{}";
    values.push_back(convert(scalar, type).value);
  };
  if (failed(visitPrinted(
          args, [&](StringRef part) { text += AssertOp::escape(part); },
          addValue)) ||
      llvm::is_contained(values, nullptr))
    return Invalid();
  if (name == "println")
    text += '\n';
  verified(create<PrintOp>(text, values, /*team=*/nullptr));
  return Nothing();
}
