//===- Lexer.h - PTX tokens -------------------------------------*- C++ -*-===//

#ifndef CROQ_LIB_SIMULATOR_LEXER_H
#define CROQ_LIB_SIMULATOR_LEXER_H

#include <cstdint>
#include <string_view>

namespace croq::sim::syntax {

struct Token {
  enum Form : uint8_t { End, Name, Directive, Number, String, Punctuation };
  Form form = End;
  /// With a directive's dot and a string's quotes. `ld.global.f32` is a name
  /// and two directives.
  std::string_view text;
  uint32_t line = 1;
};

class Lexer {
public:
  explicit Lexer(std::string_view text) : text(text) {}
  Token next();

private:
  char peek(size_t ahead = 0) const {
    return position + ahead < text.size() ? text[position + ahead] : '\0';
  }
  void skipBlanks();
  void skipBlockComment();
  void skipWord();
  void skipNumber();
  void skipString();

  std::string_view text;
  size_t position = 0;
  uint32_t line = 1;
};

} // namespace croq::sim::syntax

#endif // CROQ_LIB_SIMULATOR_LEXER_H
