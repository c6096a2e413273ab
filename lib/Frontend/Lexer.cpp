//===- Lexer.cpp - Tokens of .co source -----------------------------------===//

#include "Lexer.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/raw_ostream.h"

using namespace croq::frontend;
using llvm::StringRef;

static bool isIdentifierChar(char c) { return llvm::isAlnum(c) || c == '_'; }
static bool isNewline(char c) { return c == '\n' || c == '\r'; }

std::string Token::describe() const {
  if (is(Kind::End))
    return "the end of the input";
  std::string result;
  llvm::raw_string_ostream stream(result);
  stream << '\'';
  for (char c : text.take_front(40)) {
    if (llvm::isPrint(c))
      stream << c;
    else
      stream << "\\x" << llvm::toHex(StringRef(&c, 1));
  }
  stream << '\'';
  return result;
}

Lexer::Lexer(StringRef text, Diagnostics &diags) : rest(text), diags(diags) {
  rest.consume_front("\xEF\xBB\xBF");
}

Token Lexer::lex() {
  Token token;
  token.startsLine = skipTrivia() || isAtStart;
  isAtStart = false;
  token.loc = getLoc();
  StringRef start = rest;
  token.kind = skipToken();
  token.text = start.drop_back(rest.size());
  return token;
}

bool Lexer::skipLineSplice() {
  return rest.consume_front("\\\n") || rest.consume_front("\\\r\n");
}

void Lexer::skipLineComment() {
  while (!rest.empty() && !isNewline(rest.front()))
    if (!skipLineSplice())
      rest = rest.drop_front();
}

bool Lexer::skipTrivia() {
  bool sawNewline = false;
  while (!rest.empty()) {
    if (llvm::isSpace(rest.front())) {
      sawNewline |= isNewline(rest.front());
      rest = rest.drop_front();
    } else if (rest.starts_with("//")) {
      skipLineComment();
    } else if (rest.starts_with("/*")) {
      size_t end = rest.find("*/", 2);
      if (end == StringRef::npos)
        diags.error(getLoc()) << "this comment is never closed";
      rest = rest.substr(end).substr(2);
    } else if (!skipLineSplice()) {
      break;
    }
  }
  return sawNewline;
}

void Lexer::skipNumber() {
  size_t size = 1;
  for (; size < rest.size(); ++size) {
    char c = rest[size];
    bool isExponentSign = (c == '+' || c == '-') &&
                          llvm::toLower(rest[size - 1]) ==
                              (rest.starts_with_insensitive("0x") ? 'p' : 'e');
    bool isSeparator =
        c == '\'' && size + 1 < rest.size() && llvm::isAlnum(rest[size + 1]);
    if (!isIdentifierChar(c) && c != '.' && !isExponentSign && !isSeparator)
      break;
  }
  rest = rest.drop_front(size);
}

Token::Kind Lexer::skipQuoted() {
  char quote = rest.front();
  rest = rest.drop_front();
  while (!rest.empty() && !isNewline(rest.front())) {
    if (skipLineSplice())
      continue;
    char c = rest.front();
    rest = rest.substr(c == '\\' ? 2 : 1);
    if (c == quote)
      return quote == '"' ? Token::Kind::String : Token::Kind::Character;
  }
  return Token::Kind::Invalid;
}

Token::Kind Lexer::skipIdentifierOrRawString() {
  StringRef name = rest.take_while(isIdentifierChar);
  rest = rest.drop_front(name.size());
  if (!rest.starts_with("\"") ||
      !llvm::is_contained({"R", "u8R", "uR", "UR", "LR"}, name))
    return Token::Kind::Identifier;

  constexpr size_t kMaxDelimiter = 16;
  size_t open = rest.take_front(kMaxDelimiter + 2).find('(');
  if (open == StringRef::npos)
    return Token::Kind::Identifier;
  std::string closer = (")" + rest.slice(1, open) + "\"").str();
  size_t close = rest.find(closer, open);
  rest = rest.substr(close).substr(closer.size());
  return close == StringRef::npos ? Token::Kind::Invalid : Token::Kind::String;
}

/// The length of the punctuator that starts `text`, or 0.
static size_t matchPunctuator(StringRef text) {
  if (StringRef("(){}[],;~?").contains(text.front()))
    return 1;
  static constexpr llvm::StringLiteral kLongestFirst[] = {
      "<<=", ">>=", "<->", "...", "=>", "==", "!=", "<=", ">=", "<<",
      ">>",  "&&",  "||",  "++",  "--", "+=", "-=", "*=", "/=", "%=",
      "&=",  "|=",  "^=",  "::",  "##", "#+", "#-", "#*", "#/", "#%"};
  for (StringRef spelling : kLongestFirst)
    if (spelling.front() == text.front() && text.starts_with(spelling))
      return spelling.size();
  return StringRef(".:+-*/%&|^!<>=#").contains(text.front()) ? 1 : 0;
}

Token::Kind Lexer::skipToken() {
  if (rest.empty())
    return Token::Kind::End;
  char c = rest.front();
  if (llvm::isDigit(c) ||
      (c == '.' && rest.size() > 1 && llvm::isDigit(rest[1]))) {
    skipNumber();
    return Token::Kind::Number;
  }
  if (isIdentifierChar(c))
    return skipIdentifierOrRawString();
  if (c == '"' || c == '\'')
    return skipQuoted();
  if (size_t size = matchPunctuator(rest)) {
    rest = rest.drop_front(size);
    return Token::Kind::Punctuator;
  }
  rest = rest.drop_front().drop_until(
      [](char next) { return llvm::isASCII(next); });
  return Token::Kind::Invalid;
}

std::optional<IntegerLiteral> croq::frontend::decodeInteger(StringRef text) {
  StringRef digits = text.rtrim("uUlL");
  std::string suffix = text.drop_front(digits.size()).lower();
  if (!llvm::is_contained({"", "u", "l", "ul", "lu", "ll", "ull", "llu"},
                          StringRef(suffix)))
    return std::nullopt;
  std::string plain = digits.str();
  llvm::erase(plain, '\'');
  IntegerLiteral literal;
  if (StringRef(plain).getAsInteger(/*Radix=*/0, literal.value))
    return std::nullopt;
  literal.isUnsigned = StringRef(suffix).contains('u');
  literal.isLong = StringRef(suffix).contains("ll");
  return literal;
}

std::string croq::frontend::decodeString(StringRef text) {
  std::string result;
  if (!text.starts_with("\"")) {
    result = text.slice(text.find('(') + 1, text.rfind(')')).str();
    llvm::erase(result, '\r');
    return result;
  }
  constexpr llvm::StringLiteral kEscapes = "ntr\"'\\";
  constexpr llvm::StringLiteral kMeanings = "\n\t\r\"'\\";
  for (text = text.drop_front().drop_back(); !text.empty();) {
    if (text.consume_front("\\\n") || text.consume_front("\\\r\n"))
      continue;
    size_t escape = text.size() > 1 && text[0] == '\\' ? kEscapes.find(text[1])
                                                       : StringRef::npos;
    result += escape == StringRef::npos ? text[0] : kMeanings[escape];
    text = text.drop_front(escape == StringRef::npos ? 1 : 2);
  }
  return result;
}
