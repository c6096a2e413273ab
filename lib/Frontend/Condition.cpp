//===- Condition.cpp - The conditions of #if ------------------------------===//

#include "Condition.h"

#include "Limits.h"

#include "llvm/ADT/APSInt.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace croq::frontend;
using llvm::APSInt;

namespace {
class ConditionEvaluator {
public:
  ConditionEvaluator(const Token &directive, ArrayRef<Token> tokens,
                     Diagnostics &diags)
      : tokens(tokens), diags(diags) {
    end.loc = directive.loc;
  }

  FailureOr<bool> run() {
    FailureOr<APSInt> value = evaluateTernary();
    if (failed(value) || (!tokens.empty() && failed(expected("an operator"))))
      return failure();
    return !value->isZero();
  }

private:
  const Token &peek() const { return tokens.empty() ? end : tokens.front(); }
  bool consumeIf(StringRef spelling) {
    if (!peek().is(spelling))
      return false;
    tokens = tokens.drop_front();
    return true;
  }
  LogicalResult expected(StringRef what) {
    return diags.error(peek().loc)
           << "expected " << what << " in the condition, found "
           << (tokens.empty() ? "the end of the line" : peek().describe());
  }

  FailureOr<APSInt> evaluateTernary();
  FailureOr<APSInt> evaluateBinary(int minPrecedence);
  FailureOr<APSInt> evaluateUnary();
  FailureOr<APSInt> evaluatePrimary();
  FailureOr<APSInt> apply(const Token &op, APSInt lhs, APSInt rhs);

  ArrayRef<Token> tokens;
  Diagnostics &diags;
  Token end;
  unsigned depth = 0;
  /// False in an operand that `&&`, `||` or `?:` skips.
  bool isLive = true;
};
} // namespace

static int getPrecedence(const Token &token) {
  return llvm::StringSwitch<int>(token.text)
      .Cases({"*", "/", "%"}, 10)
      .Cases({"+", "-"}, 9)
      .Cases({"<<", ">>"}, 8)
      .Cases({"<", ">", "<=", ">="}, 7)
      .Cases({"==", "!="}, 6)
      .Case("&", 5)
      .Case("^", 4)
      .Case("|", 3)
      .Case("&&", 2)
      .Case("||", 1)
      .Default(0);
}

FailureOr<APSInt> ConditionEvaluator::apply(const Token &op, APSInt lhs,
                                            APSInt rhs) {
  if (op.is("<<") || op.is(">>")) {
    unsigned amount = rhs.getLimitedValue(64);
    return op.is("<<") ? lhs << amount : lhs >> amount;
  }
  bool isUnsigned = lhs.isUnsigned() || rhs.isUnsigned();
  lhs.setIsUnsigned(isUnsigned);
  rhs.setIsUnsigned(isUnsigned);
  if (op.is("/") || op.is("%")) {
    if (!rhs.isZero())
      return op.is("/") ? lhs / rhs : lhs % rhs;
    if (isLive)
      return diags.error(op.loc) << "division by zero in the condition";
    return rhs;
  }
  return llvm::StringSwitch<APSInt>(op.text)
      .Case("*", lhs * rhs)
      .Case("+", lhs + rhs)
      .Case("-", lhs - rhs)
      .Case("&", lhs & rhs)
      .Case("^", lhs ^ rhs)
      .Case("|", lhs | rhs)
      .Case("<", APSInt::get(lhs < rhs))
      .Case(">", APSInt::get(lhs > rhs))
      .Case("<=", APSInt::get(lhs <= rhs))
      .Case(">=", APSInt::get(lhs >= rhs))
      .Case("==", APSInt::get(lhs == rhs))
      .Case("!=", APSInt::get(lhs != rhs))
      .Case("&&", APSInt::get(!lhs.isZero() && !rhs.isZero()))
      .Default(APSInt::get(!lhs.isZero() || !rhs.isZero()));
}

FailureOr<APSInt> ConditionEvaluator::evaluateTernary() {
  FailureOr<APSInt> condition = evaluateBinary(1);
  if (failed(condition) || !consumeIf("?"))
    return condition;
  auto evaluateArm = [&](bool isChosen) {
    llvm::SaveAndRestore nested(depth, depth + 1);
    llvm::SaveAndRestore live(isLive, isLive && isChosen);
    return evaluateTernary();
  };
  FailureOr<APSInt> ifTrue = evaluateArm(!condition->isZero());
  if (failed(ifTrue) || (!consumeIf(":") && failed(expected("':'"))))
    return failure();
  FailureOr<APSInt> ifFalse = evaluateArm(condition->isZero());
  return failed(ifFalse) || condition->isZero() ? ifFalse : ifTrue;
}

FailureOr<APSInt> ConditionEvaluator::evaluateBinary(int minPrecedence) {
  FailureOr<APSInt> lhs = evaluateUnary();
  while (succeeded(lhs) && getPrecedence(peek()) >= minPrecedence) {
    const Token &op = tokens.consume_front();
    llvm::SaveAndRestore live(isLive,
                              isLive && !op.is(lhs->isZero() ? "&&" : "||"));
    FailureOr<APSInt> rhs = evaluateBinary(getPrecedence(op) + 1);
    if (failed(rhs))
      return failure();
    lhs = apply(op, *lhs, *rhs);
  }
  return lhs;
}

FailureOr<APSInt> ConditionEvaluator::evaluateUnary() {
  llvm::SaveAndRestore nested(depth, depth + 1);
  if (depth > kMaxNesting)
    return diags.error(peek().loc)
           << "the condition nests more than " << kMaxNesting << " deep";
  const Token &op = peek();
  if (!consumeIf("!") && !consumeIf("-") && !consumeIf("~") && !consumeIf("+"))
    return evaluatePrimary();
  FailureOr<APSInt> value = evaluateUnary();
  if (failed(value) || op.is("+"))
    return value;
  if (op.is("!"))
    return APSInt::get(value->isZero());
  return op.is("-") ? -*value : ~*value;
}

FailureOr<APSInt> ConditionEvaluator::evaluatePrimary() {
  if (consumeIf("(")) {
    FailureOr<APSInt> value = evaluateTernary();
    if (failed(value) || (!consumeIf(")") && failed(expected("')'"))))
      return failure();
    return value;
  }
  if (peek().is(Token::Kind::Identifier)) {
    const Token &name = tokens.consume_front();
    // Feature tests of the C++ compiler, such as __has_include(<x>), are false.
    if (name.text.starts_with("__has_") && consumeIf("("))
      tokens = tokens.drop_until([](const Token &t) { return t.is(")"); });
    if (name.text.starts_with("__has_"))
      consumeIf(")");
    return APSInt::get(name.is("true"));
  }
  std::optional<IntegerLiteral> literal = decodeInteger(peek().text);
  if (!literal)
    return expected("an integer");
  tokens = tokens.drop_front();
  return APSInt(APInt(64, literal->value), literal->isUnsigned);
}

FailureOr<bool> croq::frontend::evaluateCondition(const Token &directive,
                                                  ArrayRef<Token> tokens,
                                                  Diagnostics &diags) {
  return ConditionEvaluator(directive, tokens, diags).run();
}
