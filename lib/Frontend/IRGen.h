//===- IRGen.h - From the syntax tree to tileflow ---------------*- C++ -*-===//
//
// IR generation names and types things. Whether a program is safe is for the
// dialect's verifiers and passes to say.
//
//===----------------------------------------------------------------------===//

#ifndef CROQ_LIB_FRONTEND_IRGEN_H
#define CROQ_LIB_FRONTEND_IRGEN_H

#include "Flow.h"
#include "ScalarEmitter.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringSet.h"

#include <deque>

namespace croq::tileflow {
class LaunchOptionsOp;
} // namespace croq::tileflow

namespace croq::frontend {

/// Generates one function. A method that fails has reported why, unless it met
/// a name whose declaration had failed.
class IRGen : ScalarEmitter {
public:
  IRGen(mlir::ModuleOp module, const ast::TranslationUnit &unit,
        Diagnostics &diags)
      : ScalarEmitter(module.getContext(), diags), unit(unit) {
    builder.setInsertionPointToEnd(module.getBody());
  }

  void emitFunction(const ast::Function &syntax);

  /// If set, it gets each declared name and its type.
  llvm::raw_ostream *typeDump = nullptr;
  /// Of the function that has been emitted; see `CppInterface`.
  mlir::func::FuncOp getFunction() const { return function; }
  std::string deviceFunctions;

private:
  using LogicalResult = mlir::LogicalResult;
  using StringRef = llvm::StringRef;
  using Type = mlir::Type;
  using Value = mlir::Value;
  template <typename T>
  using FailureOr = mlir::FailureOr<T>;
  using Integers = llvm::SmallVector<int64_t, 4>;
  /// What `_` stands for at a position of a list.
  using Wildcard = llvm::function_ref<Scalar(unsigned)>;

  struct Symbol {
    Entity entity;
    SourceLoc loc;
    size_t depth = 0;
  };

  /// The type of a declaration, evaluated once for all its names.
  struct DeclaredType {
    const ast::TypeSpec *spec;
    Type element;
    tileflow::Sizes extents;
    std::optional<int64_t> count;
  };

  /// Names declared while it lives go out of scope with it.
  class Scope {
  public:
    explicit Scope(IRGen &gen) : gen(gen) { gen.scopes.emplace_back(); }
    Scope(const Scope &) = delete;
    Scope &operator=(const Scope &) = delete;
    ~Scope() { gen.scopes.pop_back(); }

  private:
    IRGen &gen;
  };

  /// Verifies a new op, so that one run reports several errors and no folder
  /// sees an invalid operand. Null if it is invalid, or was null.
  template <typename OpT>
  OpT verified(OpT op) {
    return mlir::succeeded(verifyNewOp(op.getOperation())) ? op : OpT();
  }
  template <typename OpT>
  Value resultOf(OpT op) {
    return verified(op) ? op->getResult(0) : Value();
  }

  // Signatures (GenFunction.cpp).
  LogicalResult verifyNewOp(mlir::Operation *op);
  Type getParameterType(const ast::Parameter &parameter);
  Type getSpanParameterType(const ast::TypeSpec &spec);
  bool isSymbol(const ast::Expr *extent) const;
  void declareParameter(const ast::Parameter &parameter);
  void checkComputedExtents(const ast::Parameter &parameter);
  LogicalResult requireExtents(Value span, ast::Exprs extents,
                               const llvm::Twine &what);
  void simplify();

  // Results (GenResult.cpp).
  Value emitResult(const ast::Expr *expr);
  Value emitReturnValue(const ast::JumpStmt *stmt);
  Value allocateResult(Value span);
  void returnSpan(Value span, bool isAlwaysThis);
  void returnScalar(Value value, bool wasUnsigned);
  void emitEarlyReturn(const ast::JumpStmt &stmt);
  void emitFunctionBody(ast::Stmts body);

  // Names, declarations and assignments (GenDecl.cpp).
  Symbol *lookup(StringRef name);
  Symbol *resolve(StringRef name);
  void declare(const ast::Word &name, Entity entity);
  Entity makeVariable(const Scalar &value);
  Scalar load(const Variable &variable);
  Scalar store(const Variable &variable, const Scalar &value);
  Entity bindScalar(const ast::TypeSpec &type, const Scalar &value);
  void refuseAssignment(StringRef name, const Symbol &symbol);
  void emitDeclaration(const ast::DeclStmt &stmt);
  FailureOr<DeclaredType> emitType(const ast::TypeSpec &spec);
  Entity emitDeclarator(const DeclaredType &type, const ast::Declarator &decl);
  Entity emitScalarDecl(const DeclaredType &type, const ast::Declarator &decl);
  Entity emitTupleDecl(const DeclaredType &type, const ast::Declarator &decl);
  Entity emitStoredScalar(const DeclaredType &type,
                          const ast::Declarator &decl);
  Value makeBuffer(const DeclaredType &type, const ast::Declarator &decl,
                   llvm::ArrayRef<mlir::OpFoldResult> shape);
  Entity emitBufferDecl(const DeclaredType &type, const ast::Declarator &decl);
  void emitAssignment(const ast::AssignStmt &stmt);
  void emitDefinition(const ast::Word &name, const ast::Expr *value);
  /// Stores `value`, or `target op value`. Gives the old and the new value; the
  /// old one only with an `op`.
  std::pair<Scalar, Scalar> emitUpdate(const ast::Expr *target, StringRef op,
                                       const Scalar &value);

  // Statements (GenStmt.cpp).
  struct LoopNest;
  void emitScoped(ast::Stmts stmts);
  void emitBody(mlir::Block *block, ast::Stmts stmts);
  void emitStatement(const ast::Stmt *stmt);
  void emitExprStatement(const ast::Expr *expr);
  Counters bind(const ast::Binding &binding);
  static llvm::SmallVector<Value> getBounds(const Counters &counters);
  static void start(const Counters &counters, mlir::ValueRange indices);
  FailureOr<tileflow::Level> getLevel(const ast::Word &level);
  void emitParallel(const ast::ParallelStmt &stmt);
  void emitWith(const ast::WithStmt &stmt);
  void emitForeach(const ast::ForeachStmt &stmt,
                   llvm::ArrayRef<ast::LoopRange> ranges);
  LogicalResult addRange(const ast::LoopRange &range, LoopNest &nest);
  Counters findIdleCounters(const ast::LoopRange &range);
  void applySuffix(tileflow::ForeachOp loop, const ast::Modifier &suffix);
  void applyPipeline(tileflow::ForeachOp loop, const ast::Expr *argument);
  void applyUnroll(tileflow::ForeachOp loop, ast::Exprs count);
  Value emitCondition(const ast::Expr *expr);
  void emitIf(const ast::IfStmt &stmt);
  void emitInThreads(const ast::InThreadsStmt &stmt);
  void emitSync(const ast::SyncStmt &stmt);

  // Jumps, and the statements that they leave (GenJump.cpp).
  /// The flags that jumps set; null where there is no such jump.
  struct JumpTargets {
    Value broken = nullptr;
    Value continued = nullptr;
    Value left = nullptr;
  };
  Value makeFlag();
  void setFlag(Value flag, bool value);
  Scalar emitGoesOn(Exits exits);
  void skipAfter(Exits exits);
  Exits continueInBranch(const ast::Stmt *stmt, Exits exits);
  void emitStatements(ast::Stmts stmts);
  void emitLevelBody(tileflow::ParallelOp level, ast::Stmts body);
  tileflow::ForeachOp splitInnermost(tileflow::ForeachOp loop,
                                     const Counters &counters);
  void emitLoopBody(tileflow::ForeachOp loop, const Counters &counters,
                    ast::Stmts body);
  void emitWhile(const ast::WhileStmt &stmt);
  void emitJump(const ast::JumpStmt &stmt);

  // Expressions (GenExpr.cpp).
  Entity emit(const ast::Expr *expr);
  Scalar emitScalar(const ast::Expr *expr);
  Scalar emitIndex(const ast::Expr *expr);
  FailureOr<int64_t> emitConstant(const ast::Expr *expr);
  /// A constant of the scalar type of `span`; null after an error.
  mlir::TypedAttr emitElementConstant(const ast::Expr *expr, Value span);
  Scalar toScalar(const Entity &entity);
  Invalid expected(StringRef what, const Entity &found);
  Invalid refuseName(StringRef what, StringRef name,
                     llvm::ArrayRef<StringRef> supported,
                     llvm::ArrayRef<StringRef> planned);
  void require(const Scalar &condition, const llvm::Twine &message,
               mlir::ValueRange values = {});
  Entity emitInteger(const ast::IntegerExpr &expr);
  Entity emitFloat(const ast::FloatExpr &expr);
  Entity emitName(StringRef name);
  Entity emitUnary(const ast::UnaryExpr &expr);
  Entity emitBinary(StringRef op, const ast::Expr *lhs, const ast::Expr *rhs);
  Scalar applyBoundOperator(StringRef op, const Scalar &lhs, const Scalar &rhs);
  Scalar emitChoice(const Scalar &condition,
                    llvm::function_ref<Scalar()> ifTrue,
                    llvm::function_ref<Scalar()> ifFalse);
  Scalar emitLogical(const ast::BinaryExpr &expr);
  Entity emitCall(const ast::CallExpr &call);
  Entity emitFunctionCall(StringRef name, const ast::CallExpr &call);
  Entity emitCast(const ast::CallExpr &call);
  Entity emitAssert(const ast::CallExpr &call);
  LogicalResult checkArity(StringRef name, size_t count, size_t expectedCount);

  // Streams and launch options (GenLaunch.cpp).
  static bool isLaunchAttribute(const ast::Modifier &attribute);
  mlir::IntegerAttr emitLaunchLimit(const ast::Expr *expr, bool mayBeOpen);
  void applyLaunchAttribute(tileflow::LaunchOptionsOp options,
                            const ast::Modifier &attribute);
  Value findStream(const ast::Word &name);
  void emitLaunchOptions(const ast::ParallelStmt &stmt,
                         tileflow::ParallelOp level);
  bool emitGridBarrier(const ast::SyncStmt &stmt);

  // Printing (GenPrint.cpp).
  LogicalResult visitPrinted(ast::Exprs args,
                             llvm::function_ref<void(StringRef)> addText,
                             llvm::function_ref<void(const Scalar &)> addValue);
  Entity emitStaticPrint(ast::Exprs args);
  Entity emitPrint(StringRef name, ast::Exprs args);

  // Calls to C++ (GenForeign.cpp).
  struct Thunk;
  std::string passScalar(Thunk &thunk, Scalar scalar);
  FailureOr<std::string> passSpan(Thunk &thunk, const Entity &entity,
                                  bool isConst);
  FailureOr<std::string> passArgument(Thunk &thunk, const ast::Expr *expr,
                                      bool isConst);
  Entity emitAddress(const ast::Expr *operand);
  Entity emitForeignOperand(const ast::Expr *expr);
  FailureOr<std::string> writeTemplateArg(const ast::Expr *expr);
  Entity emitThunk(const Thunk &thunk, const std::string &body, Type result,
                   bool isUniform = false);
  Entity emitReservedCall(const ast::CallExpr &call);
  /// Null unless `expr` is a `call` or an intrinsic.
  const ast::CallExpr *getForeignCall(const ast::Expr *expr);
  /// With a null `result`, any value is dropped.
  Entity emitForeignCall(const ast::CallExpr &call, Type result);
  Entity emitForeignValue(const ast::CallExpr &call, Type wanted);
  /// As `emitScalar`. If `expr` is a call to C++, it gives `wanted`.
  Scalar emitScalarFor(const ast::Expr *expr, Type wanted);
  /// The type of the variable or element `target`; null if it is neither.
  Type getAssignedType(const ast::Expr *target);
  Entity emitCppStatement(const ast::CallExpr &call);

  // Inline assembly (GenAsm.cpp).
  FailureOr<std::string> translateTemplate(const ast::AsmStmt &stmt);
  Type getRegisterType(const ast::AsmOperand &operand, StringRef letter);
  Scalar moveBits(const Scalar &value, Type type);
  Value emitAsmInput(const ast::AsmOperand &operand,
                     mlir::TypeRange resultTypes);
  void emitAsm(const ast::AsmStmt &stmt);

  // The dump of types (GenTypeDump.cpp).
  void dumpType(const ast::Word &name, const Entity &entity);

  // Shapes and tuples (GenShape.cpp).
  FailureOr<Tuple> toTuple(const Entity &entity);
  FailureOr<Tuple> emitTuple(ast::Exprs exprs, Wildcard wildcard = nullptr);
  FailureOr<Integers> emitConstants(ast::Exprs exprs);
  FailureOr<tileflow::Sizes> emitSizes(ast::Exprs exprs,
                                       Wildcard wildcard = nullptr);
  static llvm::SmallVector<Value> getValues(const Tuple &tuple);
  Value pack(const Tuple &tuple);
  Scalar getExtent(Value span, unsigned dim);
  Tuple getShape(Value span);
  Scalar getVolume(const Tuple &tuple);
  Entity emitCount(const ast::Expr *operand);
  Entity emitBounds(const ast::Expr *operand);
  Scalar getBound(const Scalar &bounded);
  Entity emitList(const ast::ListExpr &list);
  Entity emitMemberOf(const Entity &base, const ast::Expr *position);
  Entity applyToTuples(StringRef op, const Entity &lhs, const Entity &rhs);

  // Views and elements (GenView.cpp).
  struct Element {
    Value span;
    llvm::SmallVector<Value> indices;
  };
  Value toSpan(const Entity &entity);
  Value emitSpan(const ast::Expr *expr);
  Entity emitMember(const ast::MemberExpr &member);
  Entity emitMethod(const ast::MemberExpr &method, const ast::CallExpr &call);
  Entity emitAt(const ast::Expr *base, ast::Exprs indices);
  Entity emitSlice(const Span &array, ast::Exprs indices);
  FailureOr<Element> getElement(const Entity &base, ast::Exprs indices);
  std::optional<Element> getElement(const Variable &variable);
  FailureOr<Element> emitElement(const ast::Expr *expr);
  Scalar load(const Element &element);
  Scalar store(const Element &element, const Scalar &value);
  Value emitTile(tileflow::ViewOp view, ast::Exprs indices);
  FailureOr<tileflow::Sizes> emitTileShape(Value base, ast::Exprs extents);
  Value emitSubspan(const ast::CallExpr &call, ast::Exprs indices);
  Value emitTileAsWindow(const ast::CallExpr &call, tileflow::ViewOp tiles,
                         const tileflow::StridedViewSpec &spec,
                         ast::Exprs indices);
  tileflow::ViewOp buildWindows(Value base, const tileflow::Sizes &tile,
                                ast::Exprs strides);
  tileflow::ViewOp emitWindows(const ast::CallExpr &call);
  tileflow::ViewOp emitChunks(const ast::CallExpr &call);
  LogicalResult checkRank(StringRef method, Value base, const Tuple &list);
  Value emitReshape(const Entity &base, ast::Exprs extents);
  Value emitChunkAt(Value base, ast::Exprs indices);
  tileflow::ViewOp buildChunks(StringRef method, Value base,
                               const Tuple &counts);
  Value divideExactly(Value extent, Value count);
  Value getChunkExtent(Value base, unsigned dim, const Scalar &count);
  Value emitSqueeze(Value base);

  // Tile collections (GenCollection.cpp).
  static constexpr StringRef kCollectionModifiers[] = {
      "step", "overlap", "halo", "order", "dilate", "fill", "border"};
  Entity emitCollection(const ast::CallExpr &call);
  LogicalResult applyModifier(const ast::CallExpr &call, Value base,
                              tileflow::StridedViewSpec &spec);
  Tuple getGrid(const Collection &collection);

  // Transfers and events (GenTransfer.cpp).
  struct Transfer;
  LogicalResult readModifier(const ast::Modifier &modifier, Transfer &transfer);
  LogicalResult readPadding(ast::Exprs args, Transfer &transfer);
  LogicalResult readKind(const ast::Modifier &kind, Transfer &transfer);
  Value emitDestination(const ast::Expr *expr, const Transfer &transfer);
  mlir::Operation *createTransfer(const Transfer &transfer, Value dest);
  Entity emitTransfer(const ast::OperationExpr &expr);
  Entity emitEventDecl(const DeclaredType &type, const ast::Declarator &decl);
  Entity emitEventIndex(Events events, const ast::Expr *index);
  Entity emitGeneration(Events events, ast::Exprs order);
  llvm::SmallVector<Value> getSlots(const Events &events);
  Value toCompletion(const Entity &entity);
  void emitWait(const ast::SignalStmt &stmt);
  LogicalResult trigger(const Events &events, Value slot,
                        llvm::SmallVector<Value> futures, bool isForCluster);
  void emitTrigger(const ast::SignalStmt &stmt);

  // Future variables, selections and arrays of fragments (GenChoice.cpp).
  static FutureVariable *getFutureVariable(const Entity &entity);
  void setDataType(FutureVariable &variable, tileflow::SpanTypeInterface type);
  bool assignFuture(const ast::Word &name, const ast::Expr *value);
  Value emitData(FutureVariable &variable);
  Value takeCompletion(FutureVariable &variable);
  LogicalResult awaitPredecessors(ast::Exprs futures);
  void emitRotate(const ast::RotateStmt &stmt);
  Value selectSpan(const Scalar &index, llvm::ArrayRef<Value> spans);
  Entity selectScalar(const Scalar &index, llvm::ArrayRef<Entity> choices);
  Entity emitSelect(ast::Exprs args);
  Entity emitFragmentArray(const DeclaredType &type,
                           const ast::Declarator &decl);
  Entity emitFragmentIndex(const Fragments &array, const ast::Expr *expr);

  // Atomics, fences and numbered barriers (GenAtomic.cpp).
  static constexpr StringRef kAtomics[] = {
      "__atomic_add", "__atomic_sub", "__atomic_exch",
      "__atomic_min", "__atomic_max", "__atomic_and",
      "__atomic_or",  "__atomic_xor", "__atomic_cas"};
  Entity emitAtomic(StringRef name, ast::Exprs args);
  FailureOr<Element> emitAtomicTarget(StringRef name, const ast::Expr *expr);
  Entity emitNamedBarrier(StringRef name, ast::Exprs args);
  void emitFence(const ast::SyncStmt &stmt);

  // Fragments, `apply` and reductions (GenFragment.cpp).
  /// An accumulator that its first use has yet to give a shape.
  struct Unshaped {
    /// The node that declares it.
    const void *declaration;
    /// Null if the operands are to decide.
    Type elementType;
    llvm::SmallVector<std::pair<tileflow::FillOp, Scalar>, 1> fills;
  };
  static constexpr StringRef kReductions[] = {
      "reduce_sum", "reduce_prod",   "reduce_max",    "reduce_min",
      "reduce_dot", "reduce_argmax", "reduce_argmin", "scan_sum",
      "scan_prod",  "scan_max",      "scan_min"};
  Value makeAccumulator(StringRef name, Type elementType,
                        const void *declaration);
  LogicalResult fill(Value span, const ast::Expr *value);
  LogicalResult giveShape(Value accumulator, llvm::ArrayRef<int64_t> shape,
                          Type operandType);
  bool lookAhead();
  tileflow::SpanTypeInterface findLaterType(const void *declaration);
  LogicalResult ensureShape(Value span);
  void eraseUnshaped();
  Value emitFragment(const ast::Expr *expr);
  Value findFragment(StringRef name);
  Value findOuterFragment(StringRef name);
  Entity copyFragment(Value source, Value dest);
  void emitApply(const ast::ApplyStmt &stmt);
  void updateElements(Value span,
                      llvm::function_ref<Scalar(const Element &)> update);
  Entity emitReduction(StringRef name, ast::Exprs args, bool accumulates);
  Entity emitAllReduce(const ast::Expr *fragment);

  // Systolic loops (GenSystolic.cpp).
  Value getLoopIndex(tileflow::ForeachOp loop, const ast::Expr *expr);
  void emitUnfold(tileflow::ForeachOp loop, ast::Exprs args);
  mlir::Operation *emitTo(tileflow::ForeachOp loop, ast::Exprs args);
  void applySystolicSuffix(tileflow::ForeachOp loop,
                           const ast::Modifier &suffix);

  // Tensor cores (GenMma.cpp).
  Entity emitMma(const ast::OperationExpr &expr, StringRef name);
  Entity emitMmaFill(const ast::OperationExpr &expr, StringRef name);
  Entity emitMmaLoad(const ast::OperationExpr &expr, StringRef name);
  Value emitMasked(Value span, ast::Exprs counts);
  Entity emitMmaStore(const ast::OperationExpr &expr);
  Value separateProducts(Value accumulator,
                         llvm::ArrayRef<tileflow::MmaOp> products);
  Entity scaleProducts(Value accumulator,
                       llvm::ArrayRef<tileflow::MmaOp> products,
                       const ast::Expr *rowScalesExpr,
                       const ast::Expr *scaleExpr);
  Entity emitMmaScale(const ast::OperationExpr &expr);
  mlir::DenseI64ArrayAttr emitSchedule(const ast::Stmt *stmt, ast::Exprs args);
  Entity emitMultiply(const ast::OperationExpr &expr);

  LogicalResult refuseModifiers(llvm::ArrayRef<ast::Modifier> modifiers);

  const ast::TranslationUnit &unit;
  const ast::Function *source = nullptr;
  mlir::func::FuncOp function;
  /// The outermost `parallel` around the current statement, if any.
  tileflow::ParallelOp kernel;
  /// The level that holds its variables: the same, unless that is a cluster.
  tileflow::ParallelOp kernelBody;
  std::deque<llvm::StringMap<Symbol>> scopes;
  std::deque<Counter> counters;
  size_t loopDepth = 0;
  /// Of all variables, in the order of their declarations.
  llvm::SmallVector<Value> slots;
  llvm::StringSet<> parameterNames;
  llvm::SmallVector<mlir::DictionaryAttr> argumentAttrs;
  /// What the function returns, or the variable that holds it.
  Value returned;
  bool returnsUnsigned = false;
  bool returnsOneName = false;
  JumpTargets targets;
  /// How many statements before the current one may jump over it.
  unsigned jumpDepth = 0;
  /// Whether the `parallel` that comes next must skip threads that have left.
  bool skipsLevel = false;
  llvm::DenseSet<const ast::Expr *> futureDeclarations;
  std::deque<FutureVariable> futureVariables;
  /// One value for each extent of the parameters, shared by equal symbols.
  llvm::DenseMap<std::pair<Value, unsigned>, Value> parameterExtents;
  llvm::MapVector<Value, Unshaped> unshaped;
  /// Of accumulators and future variables, by the node that declares them.
  llvm::DenseMap<const void *, tileflow::SpanTypeInterface> laterTypes;
  bool isLookingAhead = false;
  unsigned lookAheads = 0;
  unsigned thunkCount = 0;
  /// Of the current statement.
  mlir::DenseI64ArrayAttr schedule;
  /// For a block and an array of events: the slot and the future of each
  /// `async<event>` that no trigger has followed yet.
  llvm::DenseMap<std::pair<mlir::Block *, Value>,
                 llvm::SmallVector<std::pair<Value, Value>, 2>>
      announced;
  /// The shape or tuple whose members `(0)`, `(1)`... name at the moment.
  const Entity *derivationBase = nullptr;
};

/// The name that `expr` consists of; empty if it is anything else.
inline llvm::StringRef getBareName(const ast::Expr *expr) {
  const auto *name = llvm::dyn_cast<ast::NameExpr>(expr);
  return name ? name->name : llvm::StringRef();
}

/// The `base.name` of `base.name(...)`; null if `expr` is anything else.
inline const ast::MemberExpr *getMethod(const ast::Expr *expr) {
  const auto *call = llvm::dyn_cast<ast::CallExpr>(expr);
  return call ? llvm::dyn_cast<ast::MemberExpr>(call->callee) : nullptr;
}

inline bool isMethodCall(const ast::Expr *expr, llvm::StringRef name) {
  const ast::MemberExpr *method = getMethod(expr);
  return method && method->name == name;
}

} // namespace croq::frontend

#endif // CROQ_LIB_FRONTEND_IRGEN_H
