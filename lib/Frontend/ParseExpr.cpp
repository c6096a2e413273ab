//===- ParseExpr.cpp - Expressions ----------------------------------------===//

#include "Parser.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace croq::frontend;
using namespace croq::frontend::ast;

namespace {
/// C's order, but with the bitwise operators above the comparisons.
enum Precedence : uint8_t {
  None,
  LogicalOr,
  LogicalAnd,
  Equality,
  Relational,
  BitOr,
  BitXor,
  BitAnd,
  Shift,
  Additive,
  Multiplicative,
  BoundAdditive,
  BoundMultiplicative,
  Compose,
};
} // namespace

static Precedence getPrecedence(StringRef op) {
  return llvm::StringSwitch<Precedence>(op)
      .Case("||", LogicalOr)
      .Case("&&", LogicalAnd)
      .Cases({"==", "!="}, Equality)
      .Cases({"<", ">", "<=", ">="}, Relational)
      .Case("|", BitOr)
      .Case("^", BitXor)
      .Case("&", BitAnd)
      .Cases({"<<", ">>"}, Shift)
      .Cases({"+", "-"}, Additive)
      .Cases({"*", "/", "%"}, Multiplicative)
      .Cases({"#+", "#-"}, BoundAdditive)
      .Cases({"#*", "#/", "#%"}, BoundMultiplicative)
      .Case("#", Compose)
      .Default(None);
}

template <typename T>
T *Parser::above(T *expr, Exprs children) {
  if (!expr)
    return nullptr;
  for (const Expr *child : children) {
    if (!child)
      return nullptr;
    expr->height = std::max(expr->height, child->height + 1);
  }
  if (expr->height <= kMaxExprHeight)
    return expr;
  diags.error(expr->loc) << "this expression chains more than "
                         << kMaxExprHeight << " operations; name a part of it";
  return nullptr;
}

//===----------------------------------------------------------------------===//
// Lists
//===----------------------------------------------------------------------===//

ParseResult Parser::parseExpr(const Expr *&expr) {
  expr = parseConditional();
  return success(expr != nullptr);
}

ParseResult Parser::parseExprs(Exprs &exprs) {
  return parseList(exprs, &Parser::parseExpr);
}

ParseResult Parser::parseEnclosed(StringRef open, Exprs &exprs,
                                  StringRef close) {
  return failure(expect(open) || (!at(close) && parseExprs(exprs)) ||
                 expect(close));
}

ParseResult Parser::parseTemplateArg(const Expr *&expr) {
  expr = parseBinary(Additive);
  return success(expr != nullptr);
}

ParseResult Parser::parseTemplateArgs(Exprs &args) {
  if (expect("<") || (!at(">") && parseList(args, &Parser::parseTemplateArg)))
    return failure();
  // The ratio in `.sp<2:4>`.
  if (args.size() == 1 && consumeIf(":")) {
    SmallVector<const Expr *> ratio(args);
    if (parseTemplateArg(ratio.emplace_back()))
      return failure();
    args = save(ratio);
  }
  return expect(">");
}

//===----------------------------------------------------------------------===//
// Operations and foreign calls
//===----------------------------------------------------------------------===//

const Expr *Parser::parseOperation() {
  auto *expr = create<OperationExpr>(peek().loc);
  expr->family = consume().text;
  SmallVector<Modifier> modifiers;
  do {
    if (expect(".") ||
        (!peek().is(Token::Kind::Identifier) && expected("a modifier's name")))
      return nullptr;
    Modifier &modifier = modifiers.emplace_back(Modifier{consume(), {}});
    if (at("<") && parseTemplateArgs(modifier.args))
      return nullptr;
  } while (at("."));
  expr->modifiers = save(modifiers);

  if (expr->family == "mma")
    return !at(";") && parseExprs(expr->operands) ? nullptr : expr;
  if (modifiers.front().name.is("any"))
    return expr;
  SmallVector<const Expr *, 1> source(1);
  if (parseExpr(source.front()) || expect("=>") ||
      parseExpr(expr->destination) ||
      (consumeIf("after") && parseExprs(expr->after)))
    return nullptr;
  expr->operands = save(source);
  return expr;
}

ParseResult Parser::parseValue(const Expr *&expr) {
  if (at("dma") || at("tma") || at("mma")) {
    expr = parseOperation();
  } else if (consumeIf("call")) {
    if (!atName())
      return expected("a function's name");
    CallExpr *call = parseCall(parseQualifiedName());
    if (call)
      call->isForeign = true;
    expr = call;
  } else if (atName() && peek(1).is("{")) {
    expr = parseListExpr(parseQualifiedName());
  } else {
    return parseExpr(expr);
  }
  return success(expr != nullptr);
}

//===----------------------------------------------------------------------===//
// Operators
//===----------------------------------------------------------------------===//

const Expr *Parser::parseConditional() {
  const Expr *condition = parseBinary(LogicalOr);
  if (!condition || !at("?"))
    return condition;
  llvm::SaveAndRestore nested(nesting, nesting + 1);
  auto *expr = create<ConditionalExpr>(consume().loc);
  expr->condition = condition;
  if (parseExpr(expr->ifTrue) || expect(":") || parseExpr(expr->ifFalse))
    return nullptr;
  return above(expr, {condition, expr->ifTrue, expr->ifFalse});
}

/// Croqtile's compiler gives `&`, `|` and `^` one level, above arithmetic and
/// `!`. Where that and C group differently, the source has to choose.
void Parser::checkGrouping(const BinaryExpr &expr) {
  if (getPrecedence(expr.op) < BitOr || getPrecedence(expr.op) > BitAnd)
    return;
  auto findClash = [](const Expr *operand, Precedence lowest) -> StringRef {
    const auto *binary = dyn_cast<BinaryExpr>(operand);
    if (binary && getPrecedence(binary->op) >= lowest && binary->op != "#")
      return binary->op;
    return {};
  };
  StringRef left = findClash(expr.lhs, Shift);
  StringRef right = findClash(expr.rhs, BitOr);
  if (const auto *unary = dyn_cast<UnaryExpr>(expr.lhs);
      unary && unary->op == "!")
    diags.error(expr.loc) << "'!' and '" << expr.op
                          << "' need parentheses: write '(!a) " << expr.op
                          << " b' or '!(a " << expr.op << " b)'";
  if (left.empty() && right.empty())
    return;
  StringRef first = left.empty() ? expr.op : left;
  StringRef second = left.empty() ? right : expr.op;
  diags.error(expr.loc) << "'" << first << "' and '" << second
                        << "' need parentheses: write '(a " << first << " b) "
                        << second << " c' or 'a " << first << " (b " << second
                        << " c)'";
}

const Expr *Parser::parseBinary(int minPrecedence) {
  const Expr *lhs = parseUnary();
  while (lhs && getPrecedence(peek().text) >= minPrecedence) {
    auto *expr = create<BinaryExpr>(peek().loc);
    expr->op = consume().text;
    expr->lhs = lhs;
    expr->rhs = parseBinary(getPrecedence(expr->op) + 1);
    lhs = above(expr, {expr->lhs, expr->rhs});
    if (lhs)
      checkGrouping(*expr);
  }
  return lhs;
}

const Expr *Parser::parseUnary() {
  llvm::SaveAndRestore nested(nesting, nesting + 1);
  if (checkNesting())
    return nullptr;
  if (!llvm::is_contained({"-", "+", "!", "~", "#", "&", "++", "--", "|"},
                          peek().text))
    return parsePostfix(parsePrimary());
  auto *expr = create<UnaryExpr>(peek().loc);
  expr->op = consume().text;
  expr->operand = expr->op == "|" ? parseBinary(Shift) : parseUnary();
  if (expr->operand && expr->op == "|" && expect("|"))
    return nullptr;
  return above(expr, expr->operand);
}

//===----------------------------------------------------------------------===//
// Postfix and primary expressions
//===----------------------------------------------------------------------===//

CallExpr *Parser::parseCall(const Expr *callee) {
  auto *expr = create<CallExpr>(callee->loc);
  expr->callee = callee;
  if (const auto *name = dyn_cast<NameExpr>(callee))
    expr->isIntrinsic = isIntrinsic(name->name);
  if ((at("<") && parseTemplateArgs(expr->templateArgs)) || expect("(") ||
      (!at(")") && parseExprs(expr->args)) ||
      (isa<MemberExpr>(callee) && consumeIf(":") &&
       parseExprs(expr->strides)) ||
      expect(")"))
    return nullptr;
  for (Exprs children :
       {Exprs(expr->callee), expr->templateArgs, expr->args, expr->strides})
    expr = above(expr, children);
  return expr;
}

const Expr *Parser::parseListExpr(const Expr *base) {
  auto *expr = create<ListExpr>(peek().loc);
  expr->base = base;
  expr->isBraced = consume().is("{");
  if (parseExprs(expr->elements) || expect(expr->isBraced ? "}" : "]"))
    return nullptr;
  return above(base ? above(expr, base) : expr, expr->elements);
}

/// Whether a `<` after `callee` opens a list, and is no comparison.
bool Parser::takesTemplateArgs(const Expr *callee) const {
  if (const auto *member = dyn_cast<MemberExpr>(callee))
    return member->name == "map" || member->name == "remap";
  const auto *name = dyn_cast<NameExpr>(callee);
  return name && (name->name == "__to" || name->name.contains("::") ||
                  isIntrinsic(name->name));
}

const Expr *Parser::parsePostfix(const Expr *base) {
  // A body without braces may follow an expression directly, and may start with
  // `[[attribute]]` or `++name`.
  while (base) {
    if (at("(") || (at("<") && takesTemplateArgs(base))) {
      base = parseCall(base);
    } else if (at("[") && !peek(1).is("[")) {
      base = parseListExpr(base);
    } else if (consumeIf(".")) {
      if (!peek().is(Token::Kind::Identifier) && expected("a member's name"))
        return nullptr;
      auto *expr = create<MemberExpr>(peek().loc);
      expr->base = base;
      expr->name = consume().text;
      base = above(expr, base);
    } else if ((at("++") || at("--")) && !atName(1)) {
      auto *expr = create<UnaryExpr>(peek().loc);
      expr->op = consume().text;
      expr->operand = base;
      expr->isPostfix = true;
      base = above(expr, base);
    } else {
      break;
    }
  }
  return base;
}

const Expr *Parser::parseNumber() {
  const Token &token = peek();
  consume();
  if (std::optional<IntegerLiteral> literal = decodeInteger(token.text)) {
    auto *expr = create<IntegerExpr>(token.loc);
    expr->value = literal->value;
    expr->isUnsigned = literal->isUnsigned;
    expr->isLong = literal->isLong;
    return expr;
  }
  auto *expr = create<FloatExpr>(token.loc);
  expr->digits = token.text;
  expr->isSingle = expr->digits.consume_back_insensitive("f");
  bool isHex = token.text.starts_with_insensitive("0x");
  APFloat value(APFloat::IEEEdouble());
  constexpr size_t kMaxDigits = 1024;
  if (expr->digits.size() <= kMaxDigits &&
      expr->digits.find_first_of(isHex ? "pP" : ".eE") != StringRef::npos &&
      (llvm::isDigit(expr->digits.back()) || expr->digits.ends_with(".")) &&
      llvm::expectedToOptional(
          value.convertFromString(expr->digits, APFloat::rmNearestTiesToEven)))
    return expr;
  diags.error(token.loc) << token.describe()
                         << " is neither a 64-bit integer nor a float";
  return nullptr;
}

ParseResult Parser::parseString(StringRef &value) {
  if (!peek().is(Token::Kind::String))
    return expected("a string");
  std::string text;
  while (peek().is(Token::Kind::String))
    text += decodeString(consume().text);
  value = StringRef(text).copy(unit.allocator);
  return success();
}

const Expr *Parser::parseQualifiedName() {
  auto *expr = create<NameExpr>(peek().loc);
  std::string name = consume().text.str();
  while (at("::") && peek(1).is(Token::Kind::Identifier)) {
    name += consume().text;
    name += consume().text;
  }
  // `print!` and `println!` print while compiling.
  if ((name == "print" || name == "println") && at("!"))
    name += consume().text;
  expr->name = StringRef(name).copy(unit.allocator);
  return expr;
}

const Expr *Parser::parsePrimary() {
  const Token &token = peek();
  if (token.is(Token::Kind::Number))
    return parseNumber();
  if (token.is(Token::Kind::String)) {
    auto *expr = create<StringExpr>(token.loc);
    return parseString(expr->value) ? nullptr : expr;
  }
  if (at("[") || at("{"))
    return parseListExpr(nullptr);
  if (consumeIf("(")) {
    auto *expr = create<ParenExpr>(token.loc);
    if (parseExpr(expr->inner) || expect(")"))
      return nullptr;
    return above(expr, expr->inner);
  }
  if (atName() || isScalarTypeName(token.text) || isStorageName(token.text) ||
      llvm::is_contained({"true", "false", "inf", "nan", "nullptr"},
                         token.text))
    return parseQualifiedName();
  (void)expected("an expression");
  return nullptr;
}
