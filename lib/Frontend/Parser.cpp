//===- Parser.cpp - Files, and the parser's handling of tokens ------------===//

#include "Parser.h"

#include "CppScanner.h"
#include "croq/Frontend/Parse.h"

#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace croq;
using namespace croq::frontend;

bool frontend::isScalarTypeName(StringRef name) {
  return llvm::StringSwitch<bool>(name)
#define SCALAR_TYPE(SPELLING, BITS, TYPE) .Case(SPELLING, true)
#include "ScalarTypes.def"
      .Default(false);
}

bool frontend::isStorageName(StringRef name) {
  return name == "global" || name == "shared" || name == "local";
}

bool frontend::isKeyword(StringRef name) {
  static constexpr StringRef kKeywords[] = {
      "__co__",   "after",  "auto",    "break", "by",        "call",
      "continue", "dma",    "else",    "event", "false",     "foreach",
      "frag",     "if",     "in",      "inf",   "inthreads", "ituple",
      "mdspan",   "mma",    "mutable", "nan",   "nullptr",   "parallel",
      "return",   "stream", "sync",    "tma",   "trigger",   "true",
      "void",     "wait",   "where",   "while", "with",      "yield"};
  return llvm::is_contained(kKeywords, name) || isStorageName(name) ||
         isScalarTypeName(name);
}

bool Parser::atName(size_t ahead) const {
  return peek(ahead).is(Token::Kind::Identifier) &&
         !isKeyword(peek(ahead).text);
}

ast::Word Parser::consume() {
  const Token &token = peek();
  if (!atEnd())
    ++position;
  return {token.text, token.loc};
}

bool Parser::consumeIf(StringRef spelling) {
  if (!at(spelling))
    return false;
  ++position;
  return true;
}

ParseResult Parser::expected(const Twine &what) {
  const Token &token = peek();
  if (token.is(Token::Kind::Invalid) && token.text.contains('"'))
    return diags.error(token.loc) << "this string is never closed";
  return diags.error(token.loc)
         << "expected " << what << ", found " << token.describe();
}

ParseResult Parser::expect(StringRef spelling) {
  if (consumeIf(spelling))
    return success();
  if (spelling != ";" || !peek().startsLine)
    return expected("'" + spelling + "'");
  // A forgotten ';' belongs to the line before, and the next one is intact.
  const Token &last = tokens[position - 1];
  SourceLoc loc = last.loc;
  if (!loc.expansion)
    loc.position = SMLoc::getFromPointer(last.text.end());
  diags.error(loc) << "expected ';' after the statement";
  return success();
}

ParseResult Parser::parseName(ast::Word &name) {
  if (!atName() && peek().is(Token::Kind::Identifier))
    return diags.error(peek().loc)
           << "expected a name, but " << peek().describe() << " is a keyword";
  if (!atName())
    return expected("a name");
  name = consume();
  return success();
}

ParseResult Parser::parseChoice(StringRef what, ArrayRef<StringRef> choices,
                                ast::Word &word) {
  if (!peek().is(Token::Kind::Identifier))
    return expected("a " + what);
  word = consume();
  if (llvm::is_contained(choices, word.text))
    return success();
  return diags.unknownName(word.loc, "unknown " + what, word.text, choices);
}

ParseResult Parser::checkNesting() {
  if (nesting <= kMaxNesting)
    return success();
  diags.error(peek().loc) << "statements and expressions nest more than "
                          << kMaxNesting << " deep";
  // Whatever follows is as deep, and would give the same error again.
  position = tokens.size() - 1;
  return failure();
}

bool Parser::isIntrinsic(StringRef name) const {
  return llvm::any_of(intrinsics, [&](const Intrinsic &intrinsic) {
    return intrinsic.position < position && name.starts_with(intrinsic.prefix);
  });
}

void Parser::dropIntrinsics(size_t start) {
  llvm::erase_if(intrinsics, [&](const Intrinsic &intrinsic) {
    return intrinsic.position > start && intrinsic.position < position;
  });
}

void Parser::parseTranslationUnit() {
  while (!atEnd() && !diags.isSaturated()) {
    if (at("__co__")) {
      ast::Function function;
      if (succeeded(parseFunction(function)))
        unit.functions.push_back(function);
      continue;
    }
    if (at("#") && peek().startsLine && !peek().loc.expansion &&
        peek(1).is(Token::Kind::Identifier) && !peek(1).startsLine)
      (void)diags.unknownName(peek(1).loc, "unknown directive", peek(1).text,
                              {"define", "undef", "include", "ifdef", "ifndef",
                               "elif", "else", "endif", "error", "pragma"});
    consume();
  }
}

LogicalResult frontend::parse(const PreprocessedSource &source,
                              Diagnostics &diags, ast::TranslationUnit &unit) {
  Parser(source, diags, unit).parseTranslationUnit();
  unit.cppFunctions = scanCppFunctions(source.tokens);
  return failure(diags.hadError());
}
