//===- Lexer.cpp - PTX tokens ---------------------------------------------===//

#include "Lexer.h"

#include "Syntax.h"

#include <algorithm>

namespace croq::sim::syntax {

static bool isDigit(char c) { return c >= '0' && c <= '9'; }
static bool isWordCharacter(char c) {
  return isDigit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
         c == '_' || c == '$';
}

void Lexer::skipBlockComment() {
  size_t end = text.find("*/", position + 2);
  if (end == std::string_view::npos)
    reject(line, "unterminated comment");
  line += std::count(text.begin() + position, text.begin() + end, '\n');
  position = end + 2;
}

void Lexer::skipBlanks() {
  while (true) {
    char c = peek();
    if (c == ' ' || c == '\t' || c == '\r' || c == '\n') {
      line += c == '\n';
      ++position;
    } else if (c == '/' && peek(1) == '/') {
      position = std::min(text.find('\n', position), text.size());
    } else if (c == '/' && peek(1) == '*') {
      skipBlockComment();
    } else {
      return;
    }
  }
}

void Lexer::skipWord() {
  while (isWordCharacter(peek()) || (peek() == ':' && peek(1) == ':'))
    position += peek() == ':' ? 2 : 1;
}

void Lexer::skipNumber() {
  skipWord();
  if (peek() != '.')
    return;
  ++position;
  skipWord();
  char last = text[position - 1];
  if ((last == 'e' || last == 'E') && (peek() == '+' || peek() == '-')) {
    ++position;
    skipWord();
  }
}

void Lexer::skipString() {
  while (peek() != '"') {
    if (peek() == '\0' || peek() == '\n')
      reject(line, "unterminated string");
    position += peek() == '\\' ? 2 : 1;
  }
  ++position;
}

Token Lexer::next() {
  skipBlanks();
  if (position >= text.size())
    return {Token::End, "", line};
  size_t start = position;
  char first = text[position++];
  Token::Form form = Token::Punctuation;
  if (isDigit(first)) {
    form = Token::Number;
    skipNumber();
  } else if (first == '"') {
    form = Token::String;
    skipString();
  } else if (first == '.' || first == '%' || isWordCharacter(first)) {
    form = first == '.' ? Token::Directive : Token::Name;
    skipWord();
  } else if (first < '!' || first > '~') {
    reject(line, "unexpected byte ", unsigned(uint8_t(first)));
  }
  return {form, text.substr(start, position - start), line};
}

} // namespace croq::sim::syntax
