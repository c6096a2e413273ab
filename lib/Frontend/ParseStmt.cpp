//===- ParseStmt.cpp - Statements -----------------------------------------===//

#include "Parser.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace croq::frontend;
using namespace croq::frontend::ast;

//===----------------------------------------------------------------------===//
// Lists of statements
//===----------------------------------------------------------------------===//

/// Moves past the broken statement at `start`: to its `;`, or the end of its
/// body, or the `}` of the enclosing block.
void Parser::skipStatement(size_t start) {
  unsigned braces = 0;
  for (const Token &token : tokens.slice(start, position - start))
    braces += token.is("{") - (token.is("}") && braces > 0);
  // Braces that the statement left open hold lists, which no ';' stands in.
  unsigned listBraces = braces;
  while (!atEnd() && !at("__co__")) {
    if (at("}") && braces == 0)
      return;
    Word word = consume();
    braces += word.is("{") - word.is("}");
    listBraces = std::min(listBraces, braces);
    if (word.is(";") && braces == listBraces && !at("else"))
      return;
    if (word.is("}") && braces == 0 && peek().startsLine && !at("else"))
      return;
  }
}

ParseResult Parser::parseBlock(Stmts &body) {
  SourceLoc open = peek().loc;
  size_t first = position;
  if (expect("{"))
    return failure();
  SmallVector<const Stmt *> list;
  while (!consumeIf("}")) {
    if (diags.isSaturated())
      return failure();
    if (atEnd() || at("__co__"))
      return diags.error(peek().loc, "expected '}', found " + peek().describe(),
                         open, "to match this '{'");
    size_t start = position;
    if (succeeded(parseStatement(list)))
      continue;
    if (atEnd() || at("__co__"))
      return failure();
    skipStatement(start);
  }
  dropIntrinsics(first);
  body = save(list);
  return success();
}

ParseResult Parser::parseBody(Stmts &body) {
  if (at("{"))
    return parseBlock(body);
  SmallVector<const Stmt *, 1> list;
  if (parseStatement(list))
    return failure();
  body = save(list);
  return success();
}

ParseResult Parser::parseSuffix(Modifier &suffix) {
  return failure(parseName(suffix.name) ||
                 (at("(") && parseEnclosed("(", suffix.args, ")")));
}

ParseResult Parser::parseAttributes(ArrayRef<Modifier> &attributes) {
  SmallVector<Modifier> list;
  while (at("[") && peek(1).is("["))
    if (expect("[") || expect("[") || parseSuffix(list.emplace_back()) ||
        expect("]") || expect("]"))
      return failure();
  attributes = save(list);
  return success();
}

ParseResult Parser::parseStatement(StmtList &list) {
  llvm::SaveAndRestore nested(nesting, nesting + 1);
  ArrayRef<Modifier> attributes;
  if (checkNesting() || parseAttributes(attributes))
    return failure();
  if (attributes.empty() && consumeIf(";"))
    return success();
  size_t first = list.size();
  if (parseBareStatement(list))
    return failure();
  const_cast<Stmt *>(list[first])->attributes = attributes;
  return success();
}

ParseResult Parser::parseBareStatement(StmtList &list) {
  using ParseFn = const Stmt *(Parser::*)();
  // `apply`, `swap` and `rotate` are also good names for variables.
  bool isCommand =
      peek(1).is(Token::Kind::Identifier) || peek(1).is("(") || peek(1).is("{");
  ParseFn parseFn =
      llvm::StringSwitch<ParseFn>(peek().text)
          .Case("{", &Parser::parseScope)
          .Case("parallel", &Parser::parseParallel)
          .Case("with", &Parser::parseWith)
          .Case("foreach", &Parser::parseForeach)
          .Case("if", &Parser::parseIf)
          .Case("while", &Parser::parseWhile)
          .Case("inthreads", &Parser::parseInThreads)
          .Cases({"return", "break", "continue", "yield"}, &Parser::parseJump)
          .Cases({"wait", "trigger"}, &Parser::parseSignal)
          .Case("sync", &Parser::parseSync)
          .Cases({"__asm__", "asm"}, &Parser::parseAsm)
          .Case("apply", isCommand ? &Parser::parseApply : nullptr)
          .Cases({"swap", "rotate"}, isCommand ? &Parser::parseRotate : nullptr)
          .Default(nullptr);
  if (!parseFn && (atType() || (atName() && peek(1).is(":"))))
    parseFn = &Parser::parseDeclaration;
  if (parseFn) {
    const Stmt *stmt = (this->*parseFn)();
    if (stmt)
      list.push_back(stmt);
    return success(stmt != nullptr);
  }
  if (at("for")) {
    diags.error(peek().loc) << "there is no 'for' loop; write 'foreach i in n'";
    // Its header holds the ';' that recovery would stop at.
    while (!at(")") && !at("{") && !atEnd())
      consume();
    return failure();
  }
  if (atName() && !peek(1).startsLine &&
      (atName(1) || isScalarTypeName(peek(1).text)))
    return diags.unknownName(peek().loc, "unknown statement or type",
                             peek().text,
                             {"parallel", "foreach", "with", "wait", "trigger",
                              "return", "mutable", "shared", "local", "global",
                              "int", "float", "f16", "f32", "s32", "bool"});
  return parseAssignments(list);
}

//===----------------------------------------------------------------------===//
// Simple statements
//===----------------------------------------------------------------------===//

static bool isAssignment(const Token &token) {
  return llvm::is_contained(
      {"=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="},
      token.text);
}

ParseResult Parser::parseAssignments(StmtList &list) {
  do {
    const Expr *target = nullptr;
    SourceLoc start = peek().loc;
    if (isAssignment(peek(1)) && isKeyword(peek().text))
      return diags.error(start)
             << "cannot assign to the keyword " << peek().describe();
    if (parseValue(target))
      return failure();
    if (!isAssignment(peek())) {
      auto *stmt = create<ExprStmt>(start);
      stmt->expr = target;
      list.push_back(stmt);
      break;
    }
    auto *stmt = create<AssignStmt>(peek().loc);
    stmt->target = target;
    stmt->op = consume().text.drop_back();
    if (parseValue(stmt->value))
      return failure();
    list.push_back(stmt);
  } while (consumeIf(","));
  return expect(";");
}

const Stmt *Parser::parseJump() {
  auto *stmt = create<JumpStmt>(peek().loc);
  stmt->keyword = consume().text;
  if (stmt->keyword == "return" && !at(";") && parseExpr(stmt->value))
    return nullptr;
  return expect(";") ? nullptr : stmt;
}

const Stmt *Parser::parseSignal() {
  auto *stmt = create<SignalStmt>(peek().loc);
  stmt->isTrigger = consume().is("trigger");
  if ((stmt->isTrigger && consumeIf(".") && parseLevel(stmt->scope)) ||
      parseExprs(stmt->operands) ||
      (stmt->isTrigger && consumeIf("after") && parseExprs(stmt->after)))
    return nullptr;
  return expect(";") ? nullptr : stmt;
}

const Stmt *Parser::parseSync() {
  auto *stmt = create<SyncStmt>(consume().loc);
  if (expect(".") ||
      parseChoice("kind of 'sync'",
                  {"barrier", "fence", "shared", "global", "local"},
                  stmt->what))
    return nullptr;
  if (!isStorageName(stmt->what.text) &&
      (expect(":") || parseLevel(stmt->level)))
    return nullptr;
  if (stmt->what.is("fence") && consumeIf("<") &&
      (parseChoice("storage", {"global", "shared", "local"}, stmt->storage) ||
       expect(">")))
    return nullptr;
  return expect(";") ? nullptr : stmt;
}

const Stmt *Parser::parseRotate() {
  auto *stmt = create<RotateStmt>(peek().loc);
  stmt->keyword = consume().text;
  if (at("(") ? parseEnclosed("(", stmt->operands, ")")
              : parseExprs(stmt->operands))
    return nullptr;
  return expect(";") ? nullptr : stmt;
}

ParseResult Parser::parseAsmOperand(AsmOperand &operand) {
  return failure((consumeIf("[") && (parseName(operand.name) || expect("]"))) ||
                 parseString(operand.constraint) ||
                 parseCondition(operand.value));
}

const Stmt *Parser::parseAsm() {
  auto *stmt = create<AsmStmt>(consume().loc);
  stmt->isVolatile = consumeIf("volatile") || consumeIf("__volatile__");
  if (expect("(") || parseString(stmt->text))
    return nullptr;
  for (unsigned section = 0; at(":") || at("::");) {
    section += consume().text.size();
    if (at(":") || at("::") || at(")"))
      continue;
    if (section > 3    ? expect(")")
        : section == 3 ? parseList(stmt->clobbers, &Parser::parseString)
                       : parseList(section == 1 ? stmt->outputs : stmt->inputs,
                                   &Parser::parseAsmOperand))
      return nullptr;
  }
  return expect(")") || expect(";") ? nullptr : stmt;
}

//===----------------------------------------------------------------------===//
// Statements with a body
//===----------------------------------------------------------------------===//

const Stmt *Parser::parseScope() {
  auto *stmt = create<BlockStmt>(peek().loc);
  return parseBlock(stmt->body) ? nullptr : stmt;
}

/// (name | name `=` `{` names `}` | `{` names `}`) keyword bounds
ParseResult Parser::parseBinding(StringRef keyword, Binding &binding) {
  binding.loc = peek().loc;
  bool isAnonymous = keyword == "by" && at("by");
  if (!isAnonymous && !at("{") && parseName(binding.name))
    return failure();
  if (!isAnonymous && (!binding.name || consumeIf("=")) &&
      (expect("{") || parseList(binding.members, &Parser::parseName) ||
       expect("}")))
    return failure();
  return failure(expect(keyword) || parseExpr(binding.bounds));
}

ParseResult Parser::parseInBinding(Binding &binding) {
  return parseBinding("in", binding);
}

ParseResult Parser::parseLevel(Word &level) {
  if (parseChoice("parallel level",
                  {"block", "group", "thread", "cluster", "device", "term"},
                  level))
    return failure();
  if (!level.is("group") || !consumeIf("-"))
    return success();
  level.text = "group-4";
  return expect("4");
}

ParseResult Parser::parseParallelLevel(ParallelStmt &stmt) {
  llvm::SaveAndRestore nested(nesting, nesting + 1);
  if (checkNesting() || parseBinding("by", stmt.binding))
    return failure();
  if (consumeIf(":")) {
    if (parseLevel(stmt.level) ||
        (consumeIf("(") && (parseName(stmt.levelArgument) || expect(")"))))
      return failure();
    stmt.isCooperative = consumeIf("<");
    if (stmt.isCooperative && (expect("cooperative") || expect(">")))
      return failure();
  }
  if (!consumeIf(","))
    return parseBody(stmt.body);
  auto *inner = create<ParallelStmt>(peek().loc);
  stmt.body = save(SmallVector<const Stmt *, 1>{inner});
  return parseParallelLevel(*inner);
}

const Stmt *Parser::parseParallel() {
  auto *stmt = create<ParallelStmt>(consume().loc);
  stmt->isAsync = consumeIf(".");
  if ((stmt->isAsync && expect("async")) ||
      (consumeIf("<") && (parseName(stmt->stream) || expect(">"))))
    return nullptr;
  return parseParallelLevel(*stmt) ? nullptr : stmt;
}

ParseResult Parser::parseTie(std::pair<Word, Word> &tie) {
  return failure(parseName(tie.first) || expect("<->") ||
                 parseName(tie.second));
}

const Stmt *Parser::parseWith() {
  auto *stmt = create<WithStmt>(consume().loc);
  if (parseList(stmt->bindings, &Parser::parseInBinding) ||
      (consumeIf("where") && parseList(stmt->ties, &Parser::parseTie)))
    return nullptr;
  return parseBody(stmt->body) ? nullptr : stmt;
}

ParseResult Parser::parseLoopRange(LoopRange &range) {
  if (at("{") || peek(1).is("in") || (peek(1).is("=") && peek(2).is("{")))
    return parseInBinding(range.binding.emplace());
  if (peek(1).is("=") && (parseName(range.alias) || expect("=")))
    return failure();
  if (parseName(range.variable))
    return failure();
  if (!consumeIf("("))
    return success();

  std::array fields{&range.lower, &range.upper, &range.stride};
  for (size_t field = 0;;) {
    if (!at(":") && !at("::") && !at(")") && parseExpr(*fields[field]))
      return failure();
    if (!at(":") && !at("::"))
      return field == 0 ? expect(":") : expect(")");
    if (field + peek().text.size() >= fields.size())
      return expect(")");
    field += consume().text.size();
  }
}

const Stmt *Parser::parseForeach() {
  auto *stmt = create<ForeachStmt>(consume().loc);
  if (parseList(stmt->ranges, &Parser::parseLoopRange) ||
      (consumeIf(":") && parseList(stmt->suffixes, &Parser::parseSuffix)))
    return nullptr;
  return parseBody(stmt->body) ? nullptr : stmt;
}

const Stmt *Parser::parseApply() {
  auto *stmt = create<ApplyStmt>(consume().loc);
  return parseInBinding(stmt->binding) || parseBody(stmt->body) ? nullptr
                                                                : stmt;
}

ParseResult Parser::parseCondition(const Expr *&condition) {
  return failure(expect("(") || parseValue(condition) || expect(")"));
}

const Stmt *Parser::parseIf() {
  auto *stmt = create<IfStmt>(consume().loc);
  if (parseCondition(stmt->condition) || parseBody(stmt->thenBody))
    return nullptr;
  return consumeIf("else") && parseBody(stmt->elseBody) ? nullptr : stmt;
}

const Stmt *Parser::parseWhile() {
  auto *stmt = create<WhileStmt>(consume().loc);
  return parseCondition(stmt->condition) || parseBody(stmt->body) ? nullptr
                                                                  : stmt;
}

const Stmt *Parser::parseInThreads() {
  auto *stmt = create<InThreadsStmt>(consume().loc);
  stmt->isAsync = consumeIf(".");
  if ((stmt->isAsync && expect("async")) || parseCondition(stmt->condition))
    return nullptr;
  return parseBody(stmt->body) ? nullptr : stmt;
}
