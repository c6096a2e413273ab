//===- Lexer.h - Tokens of .co source ---------------------------*- C++ -*-===//
//
// The lexer yields C++'s preprocessing tokens, plus the `#` operators, so that
// it can also step over the C++ around `__co__` functions.
//
//===----------------------------------------------------------------------===//

#ifndef CROQ_LIB_FRONTEND_LEXER_H
#define CROQ_LIB_FRONTEND_LEXER_H

#include "croq/Frontend/Diagnostics.h"

#include <optional>

namespace croq::frontend {

struct Token {
  enum class Kind : uint8_t {
    End,
    Identifier,
    Number,
    String,
    Character,
    Punctuator,
    /// A stray character or an unclosed quote: an error only if it is parsed.
    Invalid,
  };

  bool is(Kind other) const { return kind == other; }
  bool is(llvm::StringRef spelling) const { return text == spelling; }
  /// How a diagnostic refers to this token.
  std::string describe() const;

  llvm::StringRef text;
  SourceLoc loc;
  Kind kind = Kind::End;
  bool startsLine = false;
  /// Set on a macro's name inside its own expansion.
  bool neverExpands = false;
};

class Lexer {
public:
  Lexer(llvm::StringRef text, Diagnostics &diags);

  Token lex();

private:
  /// Skips blanks and comments; returns whether a line ended among them.
  bool skipTrivia();
  void skipLineComment();
  bool skipLineSplice();
  Token::Kind skipToken();
  Token::Kind skipIdentifierOrRawString();
  Token::Kind skipQuoted();
  void skipNumber();
  SourceLoc getLoc() const {
    return {llvm::SMLoc::getFromPointer(rest.data())};
  }

  llvm::StringRef rest;
  Diagnostics &diags;
  bool isAtStart = true;
};

struct IntegerLiteral {
  uint64_t value = 0;
  bool isUnsigned = false;
  /// Whether it has the suffix `ll`.
  bool isLong = false;
};

/// The value of a number token, if it is an integer that fits 64 bits.
std::optional<IntegerLiteral> decodeInteger(llvm::StringRef text);

/// The characters that a string token stands for.
std::string decodeString(llvm::StringRef text);

} // namespace croq::frontend

#endif // CROQ_LIB_FRONTEND_LEXER_H
