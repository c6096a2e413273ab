//===- AST.h - The syntax tree of .co source --------------------*- C++ -*-===//
//
// The tree records how a program is spelled; IR generation gives it meaning.
// Nodes live in the translation unit's allocator and are never destroyed.
//
//===----------------------------------------------------------------------===//

#ifndef CROQ_FRONTEND_AST_H
#define CROQ_FRONTEND_AST_H

#include "croq/Frontend/Diagnostics.h"

#include "llvm/ADT/SmallBitVector.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Allocator.h"

#include <optional>
#include <vector>

namespace croq::frontend::ast {

using llvm::ArrayRef;
using llvm::StringRef;

/// A name, keyword or operator as written. Empty where it is left out.
struct Word {
  explicit operator bool() const { return !text.empty(); }
  bool is(StringRef spelling) const { return text == spelling; }

  StringRef text;
  SourceLoc loc;
};

/// Gives the node class with kind `K` what `isa` and `dyn_cast` need.
template <typename Base, typename Base::Kind K>
struct Node : Base {
  static constexpr typename Base::Kind kKind = K;
  static bool classof(const Base *node) { return node->kind == K; }
};

//===----------------------------------------------------------------------===//
// Expressions
//===----------------------------------------------------------------------===//

struct Expr {
  enum class Kind : uint8_t {
    Integer,
    Float,
    String,
    Name,
    Paren,
    Unary,
    Binary,
    Conditional,
    List,
    Member,
    Call,
    Operation,
  };

  SourceLoc loc;
  Kind kind{};
  /// Of the tree below, which bounds the recursion of whatever walks it.
  unsigned height = 1;
};
using Exprs = ArrayRef<const Expr *>;

/// `name`, `name<args>` or `name(args)`: the modifier of an operation, a loop's
/// suffix or an attribute.
struct Modifier {
  Word name;
  Exprs args;
};

struct IntegerExpr : Node<Expr, Expr::Kind::Integer> {
  uint64_t value = 0;
  bool isUnsigned = false;
  bool isLong = false;
};

struct FloatExpr : Node<Expr, Expr::Kind::Float> {
  /// Without the suffix, so that it is rounded only once.
  StringRef digits;
  bool isSingle = false;
};

struct StringExpr : Node<Expr, Expr::Kind::String> {
  StringRef value;
};

/// A name, perhaps qualified. Also `_`, `?`, and the names of types, storages
/// and constants such as `true` and `inf`.
struct NameExpr : Node<Expr, Expr::Kind::Name> {
  StringRef name;
};

struct ParenExpr : Node<Expr, Expr::Kind::Paren> {
  const Expr *inner = nullptr;
};

/// One of `- + ! ~ # & ++ --`, or `|` for `|x|`.
struct UnaryExpr : Node<Expr, Expr::Kind::Unary> {
  StringRef op;
  const Expr *operand = nullptr;
  bool isPostfix = false;
};

struct BinaryExpr : Node<Expr, Expr::Kind::Binary> {
  StringRef op;
  const Expr *lhs = nullptr;
  const Expr *rhs = nullptr;
};

struct ConditionalExpr : Node<Expr, Expr::Kind::Conditional> {
  const Expr *condition = nullptr;
  const Expr *ifTrue = nullptr;
  const Expr *ifFalse = nullptr;
};

/// `[a, b]` or `{a, b}`. After a `base`, it derives a shape or tuple from it or
/// picks the member of an array.
struct ListExpr : Node<Expr, Expr::Kind::List> {
  const Expr *base = nullptr;
  Exprs elements;
  bool isBraced = false;
};

struct MemberExpr : Node<Expr, Expr::Kind::Member> {
  const Expr *base = nullptr;
  StringRef name;
};

/// `callee<templateArgs>(args : strides)`.
struct CallExpr : Node<Expr, Expr::Kind::Call> {
  const Expr *callee = nullptr;
  Exprs templateArgs;
  Exprs args;
  Exprs strides;
  /// Whether it starts with `call`, and so names a C++ function.
  bool isForeign = false;
  /// Whether a `#pragma croq intrinsic` that is in force covers its name.
  bool isIntrinsic = false;
};

/// `family.modifier... operands => destination after futures`, where the family
/// is `dma`, `tma` or `mma`.
struct OperationExpr : Node<Expr, Expr::Kind::Operation> {
  StringRef family;
  ArrayRef<Modifier> modifiers;
  Exprs operands;
  const Expr *destination = nullptr;
  Exprs after;
};

//===----------------------------------------------------------------------===//
// Types
//===----------------------------------------------------------------------===//

struct TypeSpec {
  enum class Kind : uint8_t {
    /// `auto`, or no type at all.
    Inferred,
    Void,
    Scalar,
    Span,
    Fragment,
    Shape,
    Tuple,
    Event,
    Stream,
  };

  Kind kind = Kind::Inferred;
  SourceLoc loc;
  Word storage;
  bool isMutable = false;
  Word element;
  /// The N of `mdspan<N>`, `ituple<N>` or `event<N>`.
  const Expr *count = nullptr;
  Exprs extents;
};

//===----------------------------------------------------------------------===//
// Statements
//===----------------------------------------------------------------------===//

struct Stmt {
  enum class Kind : uint8_t {
    Block,
    Decl,
    Assign,
    Expr,
    Parallel,
    With,
    Foreach,
    Apply,
    If,
    While,
    InThreads,
    Jump,
    Signal,
    Sync,
    Rotate,
    Asm,
  };

  SourceLoc loc;
  Kind kind{};
  /// The `[[...]]` before it.
  ArrayRef<Modifier> attributes;
};
using Stmts = ArrayRef<const Stmt *>;

struct BlockStmt : Node<Stmt, Stmt::Kind::Block> {
  Stmts body;
};

struct Declarator {
  Word name;
  Exprs arrayExtents;
  const Expr *init = nullptr;
};

struct DeclStmt : Node<Stmt, Stmt::Kind::Decl> {
  TypeSpec type;
  ArrayRef<Declarator> declarators;
};

/// `target = value` or `target op= value`. The former also declares a new name.
struct AssignStmt : Node<Stmt, Stmt::Kind::Assign> {
  const Expr *target = nullptr;
  /// The operator without its `=`.
  StringRef op;
  const Expr *value = nullptr;
};

struct ExprStmt : Node<Stmt, Stmt::Kind::Expr> {
  const Expr *expr = nullptr;
};

/// `name = {members} in bounds`, where the name or the members may be left out.
struct Binding {
  SourceLoc loc;
  Word name;
  ArrayRef<Word> members;
  const Expr *bounds = nullptr;
};

/// One level. `parallel a by 2, b by 3` is two nested statements.
struct ParallelStmt : Node<Stmt, Stmt::Kind::Parallel> {
  Binding binding;
  Word level;
  /// The `x` of `: level(x)`.
  Word levelArgument;
  Word stream;
  bool isAsync = false;
  bool isCooperative = false;
  Stmts body;
};

struct WithStmt : Node<Stmt, Stmt::Kind::With> {
  ArrayRef<Binding> bindings;
  /// The pairs of `where a <-> b`.
  ArrayRef<std::pair<Word, Word>> ties;
  Stmts body;
};

/// A new binding, or `alias = variable(lower : upper : stride)` over an old
/// one.
struct LoopRange {
  std::optional<Binding> binding;
  Word alias;
  Word variable;
  const Expr *lower = nullptr;
  const Expr *upper = nullptr;
  const Expr *stride = nullptr;
};

struct ForeachStmt : Node<Stmt, Stmt::Kind::Foreach> {
  ArrayRef<LoopRange> ranges;
  ArrayRef<Modifier> suffixes;
  Stmts body;
};

struct ApplyStmt : Node<Stmt, Stmt::Kind::Apply> {
  Binding binding;
  Stmts body;
};

struct IfStmt : Node<Stmt, Stmt::Kind::If> {
  const Expr *condition = nullptr;
  Stmts thenBody;
  Stmts elseBody;
};

struct WhileStmt : Node<Stmt, Stmt::Kind::While> {
  const Expr *condition = nullptr;
  Stmts body;
};

struct InThreadsStmt : Node<Stmt, Stmt::Kind::InThreads> {
  const Expr *condition = nullptr;
  bool isAsync = false;
  Stmts body;
};

/// `return`, `break`, `continue` or `yield`.
struct JumpStmt : Node<Stmt, Stmt::Kind::Jump> {
  StringRef keyword;
  const Expr *value = nullptr;
};

/// `wait operands` or `trigger.scope operands after futures`.
struct SignalStmt : Node<Stmt, Stmt::Kind::Signal> {
  bool isTrigger = false;
  Word scope;
  Exprs operands;
  Exprs after;
};

/// `sync.what : level<storage>`.
struct SyncStmt : Node<Stmt, Stmt::Kind::Sync> {
  Word what;
  Word level;
  Word storage;
};

/// `swap` or `rotate`.
struct RotateStmt : Node<Stmt, Stmt::Kind::Rotate> {
  StringRef keyword;
  Exprs operands;
};

struct AsmOperand {
  Word name;
  StringRef constraint;
  const Expr *value = nullptr;
};

struct AsmStmt : Node<Stmt, Stmt::Kind::Asm> {
  StringRef text;
  bool isVolatile = false;
  ArrayRef<AsmOperand> outputs;
  ArrayRef<AsmOperand> inputs;
  ArrayRef<StringRef> clobbers;
};

//===----------------------------------------------------------------------===//
// Files
//===----------------------------------------------------------------------===//

struct Parameter {
  TypeSpec type;
  Word name;
  bool isReference = false;
};

struct Function {
  Word name;
  TypeSpec resultType;
  ArrayRef<Parameter> parameters;
  Stmts body;
  /// Its `__co__` and its last `}`.
  SourceLoc begin;
  SourceLoc end;
};

/// What all the C++ declarations of a name have in common.
struct CppFunction {
  /// The parameters that are pointers to `const`.
  llvm::SmallBitVector constPointers;
  /// A scalar type of `.co`; empty if it is not known to be one.
  StringRef resultType;
  /// Whether it is defined, with no sign that it tells threads apart.
  bool isUniform = false;
};

struct TranslationUnit {
  std::vector<Function> functions;
  llvm::StringMap<CppFunction> cppFunctions;
  llvm::BumpPtrAllocator allocator;
};

} // namespace croq::frontend::ast

#endif // CROQ_FRONTEND_AST_H
