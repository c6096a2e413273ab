//===- GenAsm.cpp - Inline assembly ---------------------------------------===//

#include "IRGen.h"
#include "croq/Dialect/TileFlow/IR/ForeignOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace croq;
using namespace croq::frontend;
using namespace croq::tileflow;

/// Respells GNU's placeholders as LLVM's. As for nvcc, a `%` before a letter
/// starts a register's name.
FailureOr<std::string> IRGen::translateTemplate(const ast::AsmStmt &stmt) {
  auto operands =
      llvm::concat<const ast::AsmOperand>(stmt.outputs, stmt.inputs);
  std::string text;
  for (StringRef rest = stmt.text; !rest.empty();) {
    if (rest.consume_front("%%")) {
      text += '%';
    } else if (rest.consume_front("%=")) {
      text += "${:uid}";
    } else if (rest.consume_front("%[")) {
      StringRef name;
      std::tie(name, rest) = rest.split(']');
      auto found = llvm::find_if(operands, [&](const ast::AsmOperand &operand) {
        return operand.name && operand.name.is(name);
      });
      if (found == operands.end())
        return error() << "no operand is named '" << name << "'";
      text += "$" + std::to_string(std::distance(operands.begin(), found));
    } else {
      char c = rest.front();
      rest = rest.drop_front();
      bool isNumbered = c == '%' && !rest.empty() && llvm::isDigit(rest[0]);
      text += isNumbered ? "$" : c == '$' ? "$$" : std::string(1, c);
    }
  }
  return text;
}

Type IRGen::getRegisterType(const ast::AsmOperand &operand, StringRef letter) {
  Type type = AsmOp::getRegisterType(builder.getContext(), letter);
  if (!type)
    diags.error(operand.value->loc)
        << "PTX has no constraint '" << operand.constraint
        << "'; its registers are h, r, l, f, d and b, and n is a constant";
  return type;
}

/// Integers are converted to an integer register. A float and a register of its
/// size exchange their bits, as in C++.
Scalar IRGen::moveBits(const Scalar &value, Type type) {
  if (!value || !type || value.type == type ||
      (value.type.isIntOrIndex() && type.isIntOrIndex()))
    return type ? convert(value, type) : Scalar();
  if (!value.type.isIndex() && !type.isIndex() &&
      value.type.getIntOrFloatBitWidth() == type.getIntOrFloatBitWidth())
    return {fold<arith::BitcastOp>(getSignless(type), value.value), type};
  error() << "the constraint's register and its operand differ in size: "
          << describe(value.type) << " and " << describe(type)
          << "; convert with '__to<...>'";
  return {};
}

Value IRGen::emitAsmInput(const ast::AsmOperand &operand,
                          TypeRange resultTypes) {
  auto guard = at(operand.value->loc);
  Entity entity = emitForeignOperand(operand.value);
  StringRef constraint = operand.constraint;
  if (std::holds_alternative<Span>(entity) && constraint == "l")
    return toSpan(entity);
  Scalar value = toScalar(entity);
  if (constraint == "n" || constraint == "i")
    return convert(toIndex(value), builder.getI64Type()).value;
  unsigned tied = 0;
  bool isTied = !constraint.getAsInteger(10, tied) && tied < resultTypes.size();
  return moveBits(value, isTied ? resultTypes[tied]
                                : getRegisterType(operand, constraint))
      .value;
}

void IRGen::emitAsm(const ast::AsmStmt &stmt) {
  SmallVector<Type> types;
  SmallVector<std::string> constraints, tiedConstraints;
  SmallVector<Value> inputs, tiedInputs;
  for (const ast::AsmOperand &output : stmt.outputs) {
    auto guard = at(output.value->loc);
    StringRef rest = output.constraint;
    bool isRead = rest.consume_front("+");
    if (!isRead && !rest.consume_front("="))
      return void(error() << "an output's constraint starts with '=' or '+'");
    Type type = getRegisterType(output, rest.ltrim('&'));
    if (!type)
      return;
    if (isRead) {
      tiedConstraints.push_back(std::to_string(types.size()));
      tiedInputs.push_back(moveBits(emitScalar(output.value), type).value);
    }
    types.push_back(type);
    constraints.push_back("=" + rest.str());
  }
  for (const ast::AsmOperand &input : stmt.inputs) {
    inputs.push_back(emitAsmInput(input, types));
    constraints.push_back(input.constraint == "i" ? "n"
                                                  : input.constraint.str());
  }
  inputs.append(tiedInputs);
  constraints.append(tiedConstraints);
  FailureOr<std::string> text = translateTemplate(stmt);
  if (failed(text) || llvm::is_contained(inputs, Value()))
    return;
  auto op = verified(create<AsmOp>(
      types, *text,
      builder.getStrArrayAttr(llvm::to_vector_of<StringRef>(constraints)),
      inputs));
  if (!op)
    return;

  for (auto [output, result] : llvm::zip(stmt.outputs, op.getResults())) {
    auto guard = at(output.value->loc);
    Scalar value{result, result.getType()};
    Type wanted = getAssignedType(output.value);
    if (wanted && wanted.isUnsignedInteger() && value.type.isInteger() &&
        !value.type.isInteger(1))
      value.type = builder.getIntegerType(value.type.getIntOrFloatBitWidth(),
                                          /*isSigned=*/false);
    emitUpdate(output.value, "", wanted ? moveBits(value, wanted) : value);
  }
}
