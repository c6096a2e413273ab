//===- GenFunction.cpp - Signatures ---------------------------------------===//

#include "IRGen.h"
#include "Parser.h"
#include "croq/Dialect/TileFlow/IR/KernelOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Iterators.h"
#include "mlir/IR/Verifier.h"

using namespace mlir;
using namespace croq;
using namespace croq::frontend;
using namespace croq::tileflow;
using TypeKind = ast::TypeSpec::Kind;

LogicalResult IRGen::verifyNewOp(Operation *op) {
  if (op && succeeded(op->getName().verifyInvariants(op)))
    return success();
  diags.countError();
  return failure();
}

//===----------------------------------------------------------------------===//
// Parameters
//===----------------------------------------------------------------------===//

static bool isAnonymous(const ast::Expr *extent) {
  return getBareName(extent).starts_with("?") || getBareName(extent) == "auto";
}

/// Whether `expr` is arithmetic on literals, which needs no parameter's value.
static bool isLiteral(const ast::Expr *expr) {
  if (const auto *paren = dyn_cast<ast::ParenExpr>(expr))
    return isLiteral(paren->inner);
  if (const auto *unary = dyn_cast<ast::UnaryExpr>(expr))
    return isLiteral(unary->operand);
  if (const auto *binary = dyn_cast<ast::BinaryExpr>(expr))
    return isLiteral(binary->lhs) && isLiteral(binary->rhs);
  if (const auto *choice = dyn_cast<ast::ConditionalExpr>(expr))
    return llvm::all_of(
        ArrayRef{choice->condition, choice->ifTrue, choice->ifFalse},
        isLiteral);
  if (const auto *call = dyn_cast<ast::CallExpr>(expr))
    return isa<ast::NameExpr>(call->callee) &&
           llvm::all_of(call->args, isLiteral);
  if (const auto *list = dyn_cast<ast::ListExpr>(expr))
    return !list->base && llvm::all_of(list->elements, isLiteral);
  return isa<ast::IntegerExpr, ast::FloatExpr>(expr);
}

/// Whether `extent` is a name that the signature gives no other meaning.
bool IRGen::isSymbol(const ast::Expr *extent) const {
  return isa<ast::NameExpr>(extent) && !isAnonymous(extent) &&
         !isKeyword(getBareName(extent)) &&
         !parameterNames.contains(getBareName(extent));
}

Type IRGen::getSpanParameterType(const ast::TypeSpec &spec) {
  Type element = getScalarType(spec.element);
  Integers shape;
  SmallVector<StringAttr> symbols;
  if (spec.count) {
    FailureOr<int64_t> rank = emitConstant(spec.count);
    if (failed(rank))
      return nullptr;
    if (*rank < 1 || *rank > tileflow::kMaxRank) {
      error() << "a span has 1 to " << tileflow::kMaxRank << " dimensions, not "
              << *rank;
      return nullptr;
    }
    shape.assign(*rank, ShapedType::kDynamic);
  }
  for (const ast::Expr *extent : spec.extents) {
    if (getBareName(extent) == "??" && !spec.storage) {
      diags.error(extent->loc)
          << "only a 'global' parameter can have the extent '\?\?'";
      return nullptr;
    }
    FailureOr<Integers> values = isLiteral(extent)
                                     ? emitConstants(extent)
                                     : Integers{ShapedType::kDynamic};
    if (failed(values))
      return nullptr;
    llvm::append_range(shape, *values);
    symbols.resize(shape.size());
    if (isSymbol(extent))
      symbols.back() = builder.getStringAttr(getBareName(extent));
  }
  if (!element)
    return nullptr;
  Storage storage = spec.storage ? Storage::Global : Storage::Host;
  if (failed(SpanType::verify([&] { return error(); }, storage, element, shape,
                              symbols, {}, 0)))
    return nullptr;
  return SpanType::get(storage, element, shape, symbols);
}

Type IRGen::getParameterType(const ast::Parameter &parameter) {
  const ast::TypeSpec &spec = parameter.type;
  bool isSpan = spec.kind == TypeKind::Span;
  bool isStream = spec.kind == TypeKind::Stream;
  if (!isSpan && !isStream && spec.kind != TypeKind::Scalar)
    error() << "a parameter is a scalar or a span, such as 'f32 [M, N] a'";
  else if (spec.storage && !(isSpan && spec.storage.is("global")))
    error() << (isSpan ? "a" : "a scalar") << " parameter cannot be '"
            << spec.storage.text << "'";
  else if (parameter.isReference && (!isSpan || spec.storage))
    error() << "'&' applies only to a span in host memory";
  else if (isStream)
    return builder.getIntegerType(64, /*isSigned=*/false);
  else
    return isSpan ? getSpanParameterType(spec) : getScalarType(spec.element);
  return nullptr;
}

void IRGen::declareParameter(const ast::Parameter &parameter) {
  auto guard = at(parameter.type.loc);
  const ast::Word &name = parameter.name;
  Type type = getParameterType(parameter);
  if (!type) {
    declare(name, Invalid());
    for (const ast::Expr *extent : parameter.type.extents)
      if (isSymbol(extent) && !lookup(getBareName(extent)))
        declare({getBareName(extent), extent->loc}, Invalid());
    return;
  }

  here = name ? name.loc : here;
  NamedAttrList attrs;
  if (name)
    attrs.set(TileFlowDialect::kNameAttr, builder.getStringAttr(name.text));
  if (type.isUnsignedInteger())
    attrs.set(TileFlowDialect::kUnsignedAttr, builder.getUnitAttr());
  bool isStream = parameter.type.kind == TypeKind::Stream;
  if (isStream)
    attrs.set(kStreamAttr, builder.getUnitAttr());
  argumentAttrs.push_back(attrs.getDictionary(builder.getContext()));
  Value argument = function.front().addArgument(getSignless(type), loc());

  auto span = dyn_cast<SpanTypeInterface>(type);
  if (!span) {
    declare(name, isStream ? Stream{argument}
                           : bindScalar(parameter.type, {argument, type}));
    return;
  }
  declare(name, Span{argument});
  for (unsigned dim : llvm::seq(span.getRank())) {
    StringAttr symbol = span.getSymbol(dim);
    Symbol *known = symbol ? lookup(symbol) : nullptr;
    const Scalar *first = known ? std::get_if<Scalar>(&known->entity) : nullptr;
    Scalar extent = first ? *first : getExtent(argument, dim);
    parameterExtents[{argument, dim}] = extent.value;
    if (symbol && !known)
      declare({symbol, here}, extent);
  }
}

/// Asserts that the extents of `span` are `extents`, where those say anything.
LogicalResult IRGen::requireExtents(Value span, ast::Exprs extents,
                                    const Twine &what) {
  SmallVector<Scalar> wanted;
  for (const ast::Expr *extent : extents) {
    if (getBareName(extent) == "auto")
      return success();
    FailureOr<Tuple> values =
        isAnonymous(extent) ? Tuple{{Scalar()}} : emitTuple(extent);
    if (failed(values))
      return failure();
    llvm::append_range(wanted, values->members);
  }
  if (wanted.size() != getSpanType(span).getRank())
    return error() << what << " is declared with " << wanted.size()
                   << " dimensions, but is " << describe(span.getType());
  for (auto [dim, extent] : llvm::enumerate(wanted)) {
    if (!extent)
      continue;
    Scalar actual = getExtent(span, dim);
    std::optional<int64_t> found = getConstantIntValue(actual.value);
    std::optional<int64_t> declared = getConstantIntValue(extent.value);
    if (found && declared && found != declared)
      return error() << "dimension " << dim << " of " << what << " is "
                     << *found << ", but is declared as " << *declared;
    require(applyBinary("==", actual, extent),
            "dimension " + Twine(dim) + " of " + what +
                " is {0}, but is declared as {1}",
            {actual.value, extent.value});
  }
  return success();
}

/// An extent such as `2 * N` is `?` in the type, and is checked at entry.
void IRGen::checkComputedExtents(const ast::Parameter &parameter) {
  Symbol *symbol = lookup(parameter.name.text);
  const Span *span = symbol ? std::get_if<Span>(&symbol->entity) : nullptr;
  if (!span || parameter.type.extents.empty())
    return;
  auto guard = at(parameter.name.loc);
  (void)requireExtents(span->value, parameter.type.extents,
                       "'" + parameter.name.text + "'");
}

//===----------------------------------------------------------------------===//
// Functions
//===----------------------------------------------------------------------===//

/// Replaces a variable that only its declaration stores to by that value.
static void forwardSoleStore(memref::AllocaOp slot) {
  SmallVector<Operation *> users(slot->getUsers());
  auto stores = llvm::make_filter_range(users, llvm::IsaPred<memref::StoreOp>);
  if (!llvm::hasSingleElement(stores))
    return;
  Value value = cast<memref::StoreOp>(*stores.begin()).getValue();
  for (Operation *user : users) {
    if (auto load = dyn_cast<memref::LoadOp>(user))
      load.replaceAllUsesWith(value);
    user->erase();
  }
  slot.erase();
}

/// Views and accesses stay even if unused, for the passes to check.
static bool isLeftOver(Operation *op) {
  return op->use_empty() &&
         (isa<arith::ArithDialect>(op->getDialect()) ||
          isa<ExtentOp, ShapeOfOp, TupleOp, TupleArithOp, TupleGetOp, VolumeOp,
              ComposeOp, GridOp, FutureDataOp>(op));
}

/// Removes what generating in one pass leaves behind.
void IRGen::simplify() {
  eraseUnshaped();
  for (Value slot : slots)
    forwardSoleStore(slot.getDefiningOp<memref::AllocaOp>());

  llvm::MapVector<Attribute, arith::ConstantOp> constants;
  function.walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    if (isLeftOver(op))
      op->erase();
  });
  function.walk([&](arith::ConstantOp constant) {
    auto [first, isNew] = constants.try_emplace(constant.getValue(), constant);
    if (isNew)
      return;
    constant.replaceAllUsesWith(first->second.getResult());
    constant.erase();
  });
  for (auto [value, constant] : llvm::reverse(constants))
    constant->moveBefore(&function.front().front());
}

void IRGen::emitFunction(const ast::Function &syntax) {
  source = &syntax;
  here = syntax.name.loc;
  function =
      create<func::FuncOp>(syntax.name.text, builder.getFunctionType({}, {}));
  builder.setInsertionPointToStart(function.addEntryBlock());

  Scope scope(*this);
  for (const ast::Parameter &parameter : syntax.parameters)
    parameterNames.insert(parameter.name.text);
  for (const ast::Parameter &parameter : syntax.parameters)
    declareParameter(parameter);
  function.setType(
      builder.getFunctionType(function.front().getArgumentTypes(), {}));
  function.setAllArgAttrs(argumentAttrs);
  for (const ast::Parameter &parameter : syntax.parameters)
    checkComputedExtents(parameter);

  futureDeclarations = findFutureVariables(syntax.body);
  emitFunctionBody(syntax.body);
  if (!diags.hadErrorInFunction() && !isLookingAhead)
    simplify();
}
