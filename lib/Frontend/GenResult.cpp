//===- GenResult.cpp - What a function returns ----------------------------===//

#include "IRGen.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace croq;
using namespace croq::frontend;
using namespace croq::tileflow;
using TypeKind = ast::TypeSpec::Kind;

Value IRGen::emitResult(const ast::Expr *expr) {
  const ast::TypeSpec &spec = source->resultType;
  Entity entity = emit(expr);
  auto guard = at(expr->loc);
  if (spec.kind == TypeKind::Scalar ||
      (spec.kind == TypeKind::Inferred &&
       std::holds_alternative<Scalar>(entity))) {
    Scalar scalar = toScalar(entity);
    if (spec.element)
      scalar = convert(scalar, getScalarType(spec.element));
    else if (scalar.type.isIndex())
      scalar = convert(scalar, builder.getI32Type());
    returnsUnsigned = scalar && scalar.type.isUnsignedInteger();
    return scalar.value;
  }

  Value span = toSpan(entity);
  if (!span || spec.kind == TypeKind::Inferred)
    return span;
  Type element = getScalarType(spec.element);
  if (element && element != getSpanType(span).getElementType()) {
    (void)diags.error(
        here, "cannot return " + describe(span.getType()), spec.loc,
        "the result's elements are declared " + describe(element));
    return nullptr;
  }
  if (!spec.count)
    return failed(requireExtents(span, spec.extents, "the result")) ? nullptr
                                                                    : span;
  FailureOr<int64_t> rank = emitConstant(spec.count);
  if (succeeded(rank) && *rank != getSpanType(span).getRank())
    error() << "the result is declared with " << *rank << " dimensions, but is "
            << describe(span.getType());
  return span;
}

/// `stmt` is null if the body just ends. Null if it gives nothing.
Value IRGen::emitReturnValue(const ast::JumpStmt *stmt) {
  auto guard = at(stmt ? stmt->loc : source->end);
  const ast::TypeSpec &spec = source->resultType;
  const ast::Expr *expr = stmt ? stmt->value : nullptr;
  bool needsResult =
      spec.kind == TypeKind::Scalar || spec.kind == TypeKind::Span;
  if (!needsResult && spec.kind != TypeKind::Void &&
      spec.kind != TypeKind::Inferred)
    diags.error(spec.loc) << "a result is a scalar, a span, 'auto' or 'void'";
  else if (spec.storage)
    diags.error(spec.loc) << "a result has the storage of what is returned; "
                             "remove '"
                          << spec.storage.text << "'";
  else if (expr ? spec.kind == TypeKind::Void : needsResult)
    (void)diags.error(here,
                      "'" + source->name.text + (expr ? "' cannot" : "' must") +
                          " return a value",
                      spec.loc, "its result is declared here");
  else if (expr)
    return emitResult(expr);
  return nullptr;
}

/// A buffer like `span` that lasts to the end of the function.
Value IRGen::allocateResult(Value span) {
  Block &body = function.front();
  Sizes shape = getAsOpFoldResult(getValues(getShape(span)));
  OpBuilder::InsertionGuard guard(builder);
  if (builder.getBlock() != &body)
    builder.setInsertionPoint(
        body.findAncestorOpInBlock(*builder.getBlock()->getParentOp()));
  for (OpFoldResult extent : shape) {
    if (auto value = dyn_cast<Value>(extent);
        value && value.getParentBlock() != &body) {
      error() << "the shape of the result must be known before the first "
                 "statement that may return";
      return nullptr;
    }
  }
  SpanTypeInterface type = getSpanType(span);
  return resultOf(buildAlloc(builder, loc(), type.getStorage(),
                             type.getElementType(), shape, "result"));
}

/// The caller owns the result, so all but the function's own buffer is copied.
void IRGen::returnSpan(Value span, bool isAlwaysThis) {
  auto alloc = span.getDefiningOp<AllocOp>();
  if (!returned && alloc && isAlwaysThis && alloc->getParentOp() == function)
    returned = span;
  if (span == returned)
    return;
  if (!getSpanType(span).isInGlobalMemory())
    return void(error() << "cannot return " << describe(span.getType()));
  if (!returned && !(returned = allocateResult(span)))
    return;
  if (failed(verifyNewOp(create<CopyOp>(span, returned))))
    return;
  for (unsigned dim : llvm::seq(getSpanType(span).getRank())) {
    Scalar own = getExtent(span, dim), first = getExtent(returned, dim);
    if (own.value != first.value)
      require(applyBinary("==", own, first),
              "dimension " + Twine(dim) +
                  " of the result is {0} here, but {1} in the first 'return'",
              {own.value, first.value});
  }
}

/// A scalar waits in a variable for the function's end.
void IRGen::returnScalar(Value value, bool wasUnsigned) {
  auto type = MemRefType::get({}, value.getType());
  if (!returned) {
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(&function.front());
    returned = create<memref::AllocaOp>(type);
  } else if (returned.getType() != type || wasUnsigned != returnsUnsigned) {
    return void(error() << "this has another type than the first 'return'; "
                           "declare the function's result");
  }
  create<memref::StoreOp>(value, returned);
}

void IRGen::emitEarlyReturn(const ast::JumpStmt &stmt) {
  bool wasUnsigned = returnsUnsigned;
  Value value = emitReturnValue(&stmt);
  if (!value)
    return;
  if (!isa<SpanTypeInterface>(value.getType()))
    returnScalar(value, wasUnsigned);
  else if (returned && isa<MemRefType>(returned.getType()))
    error() << "this is a span, but the first 'return' gives a scalar";
  else
    returnSpan(value, returnsOneName);
}

static bool giveOneName(ArrayRef<const ast::JumpStmt *> returns) {
  return llvm::all_equal(
      llvm::map_range(returns, [](const ast::JumpStmt *stmt) {
        return stmt->value ? getBareName(stmt->value) : StringRef();
      }));
}

void IRGen::emitFunctionBody(ast::Stmts body) {
  SmallVector<const ast::JumpStmt *> returns = findReturns(body);
  returnsOneName = giveOneName(returns);
  auto hasValue = [](const ast::JumpStmt *stmt) { return stmt->value; };
  const auto *bare = llvm::find_if_not(returns, hasValue);
  bool givesValue = llvm::any_of(returns, hasValue);

  if (returns.size() == 1 && returns.front() == body.back() &&
      body.back()->attributes.empty()) {
    emitStatements(body.drop_back());
    here = body.back()->loc;
    Value value = emitReturnValue(returns.front());
    if (value && isa<SpanTypeInterface>(value.getType()))
      returnSpan(value, /*isAlwaysThis=*/true);
    else
      returned = value;
  } else {
    targets.left = returns.empty() ? Value() : makeFlag();
    emitStatements(body);
    here = source->end;
    if (source->resultType.kind == TypeKind::Inferred && givesValue &&
        (bare != returns.end() || !alwaysJumps(body)))
      diags.error(bare != returns.end() ? (*bare)->loc : here)
          << "'" << source->name.text << "' must return a value here too";
    else if (!alwaysJumps(body))
      emitReturnValue(nullptr);
    if (returned && isa<MemRefType>(returned.getType()))
      returned = create<memref::LoadOp>(returned);
  }

  ValueRange results = returned ? ValueRange(returned) : ValueRange();
  create<func::ReturnOp>(results);
  function.setType(builder.getFunctionType(function.front().getArgumentTypes(),
                                           results.getTypes()));
  if (returnsUnsigned && returned)
    function.setResultAttr(0, TileFlowDialect::kUnsignedAttr,
                           builder.getUnitAttr());
}
