//===- MacroExpander.h - Macro definitions and their expansion --*- C++ -*-===//
//
// Macros follow C, except that `#` keeps its meaning in .co (a variable's
// bound) and never makes a string.
//
//===----------------------------------------------------------------------===//

#ifndef CROQ_LIB_FRONTEND_MACROEXPANDER_H
#define CROQ_LIB_FRONTEND_MACROEXPANDER_H

#include "Lexer.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Allocator.h"

#include <deque>
#include <vector>

namespace croq::frontend {

class MacroExpander {
public:
  MacroExpander(Diagnostics &diags, llvm::BumpPtrAllocator &allocator)
      : diags(diags), allocator(allocator) {}

  /// Defines a macro from the tokens after `#define`, which start with its
  /// name.
  void define(llvm::ArrayRef<Token> line);
  void undefine(llvm::StringRef name) { macros.erase(name); }
  bool isDefined(llvm::StringRef name) const {
    return macros.contains(name) || isBuiltin(name);
  }
  /// `#pragma push_macro` and `pop_macro`.
  void save(llvm::StringRef name);
  void restore(llvm::StringRef name);

  /// Appends the expansion of `input` to `output`.
  mlir::LogicalResult expand(llvm::ArrayRef<Token> input,
                             std::vector<Token> &output);

private:
  struct Macro {
    Token name;
    llvm::StringMap<unsigned> parameters;
    std::vector<Token> body;
    bool takesArguments = false;
    bool isVariadic = false;
    bool isExpanding = false;
  };
  using Arguments = llvm::SmallVector<std::vector<Token>, 4>;
  class Rescanner;

  mlir::LogicalResult parseParameters(Macro &macro,
                                      llvm::ArrayRef<Token> &rest);
  mlir::LogicalResult collectArguments(const Macro &macro, const Token &use,
                                       Rescanner &input, Arguments &arguments);
  mlir::LogicalResult substitute(const Macro &macro, const Token &use,
                                 const Arguments &arguments,
                                 std::vector<Token> &result);
  mlir::LogicalResult paste(Token &left, const Token &right);
  static bool isBuiltin(llvm::StringRef name) {
    return name == "__LINE__" || name == "__FILE__" || name == "__COUNTER__";
  }
  Token expandBuiltin(Token use);
  Token instantiate(const Macro &macro, const Token &use, Token token);
  /// Counts `tokens` against the limit on expansion.
  mlir::LogicalResult charge(llvm::ArrayRef<Token> tokens, SourceLoc loc);

  Diagnostics &diags;
  llvm::BumpPtrAllocator &allocator;
  std::deque<Macro> definitions;
  llvm::StringMap<Macro *> macros;
  llvm::StringMap<llvm::SmallVector<Macro *>> saved;
  unsigned depth = 0;
  unsigned counter = 0;
  size_t bytesHandled = 0;
};

} // namespace croq::frontend

#endif // CROQ_LIB_FRONTEND_MACROEXPANDER_H
