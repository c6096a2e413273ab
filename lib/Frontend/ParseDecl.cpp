//===- ParseDecl.cpp - Functions, types and declarations ------------------===//

#include "Parser.h"

#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace croq::frontend;
using namespace croq::frontend::ast;
using TypeKind = TypeSpec::Kind;

/// The kind of type that a keyword other than a scalar type's starts.
static std::optional<TypeKind> getKeywordKind(StringRef keyword) {
  return llvm::StringSwitch<std::optional<TypeKind>>(keyword)
      .Case("auto", TypeKind::Inferred)
      .Case("void", TypeKind::Void)
      .Case("frag", TypeKind::Fragment)
      .Case("mdspan", TypeKind::Shape)
      .Case("ituple", TypeKind::Tuple)
      .Case("event", TypeKind::Event)
      .Case("stream", TypeKind::Stream)
      .Default(std::nullopt);
}

bool Parser::atType() const {
  StringRef word = peek().text;
  return word == "mutable" || isStorageName(word) || isScalarTypeName(word) ||
         getKeywordKind(word);
}

ParseResult Parser::parseCount(TypeSpec &type) {
  return failure(consumeIf("<") &&
                 (parseTemplateArg(type.count) || expect(">")));
}

ParseResult Parser::parseExtent(const Expr *&extent) {
  if (!at("?") && !at("auto"))
    return parseExpr(extent);
  auto *name = create<NameExpr>(peek().loc);
  name->name = consume().text;
  if (name->name == "?" && consumeIf("?"))
    name->name = "??";
  extent = name;
  return success();
}

/// element (`mdspan`? `[` extents `]` | `mdspan<N>`)?
ParseResult Parser::parseElementType(TypeSpec &type) {
  static constexpr StringRef kNames[] = {
#define SCALAR_TYPE(SPELLING, BITS, TYPE) SPELLING,
#include "ScalarTypes.def"
      "void", "auto", "global", "shared"};
  if (!isScalarTypeName(peek().text))
    return atName() ? parseChoice("type", kNames, type.element)
                    : expected("a type");
  type.element = consume();
  type.kind = at("mdspan") || at("[") ? TypeKind::Span : TypeKind::Scalar;
  if (type.kind == TypeKind::Scalar)
    return success();
  if (consumeIf("mdspan") && at("<"))
    return parseCount(type);
  if (expect("["))
    return failure();
  bool isDoubled = at("[") && peek(1).is("?") && consumeIf("[");
  return failure(parseList(type.extents, &Parser::parseExtent) ||
                 (isDoubled && expect("]")) || expect("]"));
}

ParseResult Parser::parseType(TypeSpec &type) {
  type.loc = peek().loc;
  if (isStorageName(peek().text))
    type.storage = consume();
  type.isMutable = consumeIf("mutable");
  if (type.isMutable && atName() && !atName(1))
    return success();

  std::optional<TypeKind> kind = getKeywordKind(peek().text);
  if (!kind)
    return parseElementType(type);
  consume();
  if (kind == TypeKind::Fragment && (consumeIf(".") || !atName()) &&
      parseElementType(type))
    return failure();
  type.kind = *kind;
  if (kind == TypeKind::Shape || kind == TypeKind::Tuple ||
      kind == TypeKind::Event)
    return parseCount(type);
  return success();
}

ParseResult Parser::parseDeclarator(const TypeSpec &type,
                                    Declarator &declarator) {
  if (parseName(declarator.name))
    return failure();
  if (type.kind == TypeKind::Shape)
    return failure(expect(":") || parseExpr(declarator.init));
  if (type.kind == TypeKind::Tuple)
    return failure(expect("=") || parseValue(declarator.init));

  SmallVector<const Expr *> extents;
  while (consumeIf("["))
    if (parseExpr(extents.emplace_back()) || expect("]"))
      return failure();
  declarator.arrayExtents = save(extents);
  if (consumeIf("{"))
    return failure(parseExpr(declarator.init) || expect("}"));
  if (type.kind == TypeKind::Span && at("="))
    return diags.error(peek().loc) << "a buffer's initial value is written '"
                                   << declarator.name.text << " {value}'";
  return failure(consumeIf("=") && parseValue(declarator.init));
}

/// type declarator (`,` declarator)* `;` | name `:` shape `;`
const Stmt *Parser::parseDeclaration() {
  auto *stmt = create<DeclStmt>(peek().loc);
  if (atName() && peek(1).is(":")) {
    stmt->type.kind = TypeKind::Shape;
    stmt->type.loc = stmt->loc;
  } else if (parseType(stmt->type)) {
    return nullptr;
  }
  auto parseOne = [&](Parser *, Declarator &declarator) {
    return parseDeclarator(stmt->type, declarator);
  };
  return parseList(stmt->declarators, parseOne) || expect(";") ? nullptr : stmt;
}

ParseResult Parser::parseParameter(Parameter &parameter) {
  if (parseType(parameter.type))
    return failure();
  parameter.isReference = consumeIf("&");
  return failure(!at(",") && !at(")") && parseName(parameter.name));
}

ParseResult Parser::parseFunction(Function &function) {
  function.begin = consume().loc;
  bool isBroken =
      parseType(function.resultType) || parseName(function.name) ||
      expect("(") ||
      (!at(")") && parseList(function.parameters, &Parser::parseParameter)) ||
      expect(")");
  // The body's errors are worth reporting even after a bad signature.
  while (isBroken && !at("{") && !at("__co__") && !atEnd())
    consume();
  if ((isBroken && !at("{")) || parseBlock(function.body))
    return failure();
  function.end = tokens[position - 1].loc;
  return failure(isBroken);
}
