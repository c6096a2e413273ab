//===- Parser.h - The recursive-descent parser ------------------*- C++ -*-===//
//
// A parse method reports its own error and returns null or failure; the
// enclosing statement list then skips to the next statement.
//
//===----------------------------------------------------------------------===//

#ifndef CROQ_LIB_FRONTEND_PARSER_H
#define CROQ_LIB_FRONTEND_PARSER_H

#include "Limits.h"
#include "Preprocessor.h"
#include "croq/Frontend/AST.h"

namespace croq::frontend {

bool isScalarTypeName(llvm::StringRef name);
bool isStorageName(llvm::StringRef name);
bool isKeyword(llvm::StringRef name);

class Parser {
public:
  Parser(const PreprocessedSource &source, Diagnostics &diags,
         ast::TranslationUnit &unit)
      : tokens(source.tokens), intrinsics(source.intrinsics), diags(diags),
        unit(unit) {}

  void parseTranslationUnit();

private:
  using ParseResult = mlir::ParseResult;
  using StringRef = llvm::StringRef;
  using StmtList = llvm::SmallVectorImpl<const ast::Stmt *>;

  // Tokens (Parser.cpp).
  const Token &peek(size_t ahead = 0) const {
    return tokens[std::min(position + ahead, tokens.size() - 1)];
  }
  bool at(StringRef spelling) const { return peek().is(spelling); }
  bool atEnd() const { return peek().is(Token::Kind::End); }
  /// Whether the token `ahead` is an identifier that is free to be a name.
  bool atName(size_t ahead = 0) const;
  ast::Word consume();
  bool consumeIf(StringRef spelling);
  ParseResult expect(StringRef spelling);
  ParseResult expected(const llvm::Twine &what);
  ParseResult parseName(ast::Word &name);
  /// Parses an identifier that must be one of `choices`.
  ParseResult parseChoice(StringRef what, llvm::ArrayRef<StringRef> choices,
                          ast::Word &word);
  ParseResult checkNesting();
  bool isIntrinsic(StringRef name) const;
  /// Ends the pragmas of the block that has just been read from `start` on.
  void dropIntrinsics(size_t start);

  template <typename T>
  T *create(SourceLoc loc) {
    T *node = new (unit.allocator) T();
    node->kind = T::kKind;
    node->loc = loc;
    return node;
  }
  template <typename T>
  llvm::ArrayRef<T> save(const llvm::SmallVectorImpl<T> &elements) {
    return llvm::ArrayRef<T>(elements).copy(unit.allocator);
  }
  /// Parses one or more elements between commas.
  template <typename T, typename ParseFn>
  ParseResult parseList(llvm::ArrayRef<T> &list, ParseFn parseElement) {
    llvm::SmallVector<T, 4> elements;
    do {
      if (mlir::failed(
              std::invoke(parseElement, this, elements.emplace_back())))
        return mlir::failure();
    } while (consumeIf(","));
    list = save(elements);
    return mlir::success();
  }

  // Functions, types and declarations (ParseDecl.cpp).
  ParseResult parseFunction(ast::Function &function);
  ParseResult parseParameter(ast::Parameter &parameter);
  bool atType() const;
  ParseResult parseType(ast::TypeSpec &type);
  ParseResult parseElementType(ast::TypeSpec &type);
  ParseResult parseExtent(const ast::Expr *&extent);
  ParseResult parseCount(ast::TypeSpec &type);
  const ast::Stmt *parseDeclaration();
  ParseResult parseDeclarator(const ast::TypeSpec &type,
                              ast::Declarator &declarator);

  // Statements (ParseStmt.cpp).
  ParseResult parseBlock(ast::Stmts &body);
  ParseResult parseBody(ast::Stmts &body);
  void skipStatement(size_t start);
  ParseResult parseStatement(StmtList &list);
  ParseResult parseBareStatement(StmtList &list);
  ParseResult parseAttributes(llvm::ArrayRef<ast::Modifier> &attributes);
  ParseResult parseSuffix(ast::Modifier &suffix);
  ParseResult parseAssignments(StmtList &list);
  ParseResult parseBinding(StringRef keyword, ast::Binding &binding);
  ParseResult parseInBinding(ast::Binding &binding);
  ParseResult parseLevel(ast::Word &level);
  ParseResult parseParallelLevel(ast::ParallelStmt &stmt);
  ParseResult parseLoopRange(ast::LoopRange &range);
  ParseResult parseTie(std::pair<ast::Word, ast::Word> &tie);
  ParseResult parseCondition(const ast::Expr *&condition);
  ParseResult parseAsmOperand(ast::AsmOperand &operand);
  const ast::Stmt *parseScope();
  const ast::Stmt *parseParallel();
  const ast::Stmt *parseWith();
  const ast::Stmt *parseForeach();
  const ast::Stmt *parseApply();
  const ast::Stmt *parseIf();
  const ast::Stmt *parseWhile();
  const ast::Stmt *parseInThreads();
  const ast::Stmt *parseJump();
  const ast::Stmt *parseSignal();
  const ast::Stmt *parseSync();
  const ast::Stmt *parseRotate();
  const ast::Stmt *parseAsm();

  // Expressions (ParseExpr.cpp).
  ParseResult parseExpr(const ast::Expr *&expr);
  /// An expression, or what may only stand alone or to the right of `=`.
  ParseResult parseValue(const ast::Expr *&expr);
  ParseResult parseExprs(ast::Exprs &exprs);
  /// Parses `open`, any number of expressions, and `close`.
  ParseResult parseEnclosed(StringRef open, ast::Exprs &exprs, StringRef close);
  ParseResult parseTemplateArg(const ast::Expr *&expr);
  ParseResult parseTemplateArgs(ast::Exprs &args);
  ParseResult parseString(StringRef &value);
  const ast::Expr *parseConditional();
  const ast::Expr *parseBinary(int minPrecedence);
  const ast::Expr *parseUnary();
  const ast::Expr *parsePostfix(const ast::Expr *base);
  const ast::Expr *parsePrimary();
  const ast::Expr *parseNumber();
  const ast::Expr *parseQualifiedName();
  const ast::Expr *parseListExpr(const ast::Expr *base);
  ast::CallExpr *parseCall(const ast::Expr *callee);
  const ast::Expr *parseOperation();
  bool takesTemplateArgs(const ast::Expr *callee) const;
  void checkGrouping(const ast::BinaryExpr &expr);
  /// Makes `expr` higher than `children`; null if that is too high.
  template <typename T>
  T *above(T *expr, ast::Exprs children);

  llvm::ArrayRef<Token> tokens;
  std::vector<Intrinsic> intrinsics;
  Diagnostics &diags;
  ast::TranslationUnit &unit;
  size_t position = 0;
  unsigned nesting = 0;
};

} // namespace croq::frontend

#endif // CROQ_LIB_FRONTEND_PARSER_H
