//===- GenShape.cpp - Shapes and tuples -----------------------------------===//

#include "IRGen.h"
#include "Limits.h"
#include "Parser.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace croq;
using namespace croq::frontend;
using namespace croq::tileflow;

//===----------------------------------------------------------------------===//
// Lists of indices
//===----------------------------------------------------------------------===//

/// An integer counts as a tuple of one.
FailureOr<Tuple> IRGen::toTuple(const Entity &entity) {
  if (const auto *tuple = std::get_if<Tuple>(&entity))
    return *tuple;
  const auto *scalar = std::get_if<Scalar>(&entity);
  if (!scalar)
    return expected("an integer, a shape or a tuple", entity);
  if (Scalar index = toIndex(*scalar))
    return Tuple{{index}};
  return failure();
}

/// Concatenates integers, shapes and tuples.
FailureOr<Tuple> IRGen::emitTuple(ast::Exprs exprs, Wildcard wildcard) {
  Tuple result;
  for (const ast::Expr *expr : exprs) {
    auto guard = at(expr->loc);
    FailureOr<Tuple> part = toTuple(wildcard && getBareName(expr) == "_"
                                        ? wildcard(result.members.size())
                                        : emit(expr));
    if (failed(part) || exprs.size() == 1)
      return part;
    llvm::append_range(result.members, part->members);
    if (result.members.size() > kMaxTupleSize)
      return error() << "a shape or tuple has at most " << kMaxTupleSize
                     << " members";
  }
  return result;
}

SmallVector<Value> IRGen::getValues(const Tuple &tuple) {
  return llvm::map_to_vector(tuple.members,
                             [](const Scalar &member) { return member.value; });
}

FailureOr<Sizes> IRGen::emitSizes(ast::Exprs exprs, Wildcard wildcard) {
  FailureOr<Tuple> tuple = emitTuple(exprs, wildcard);
  if (failed(tuple))
    return failure();
  return Sizes(getAsOpFoldResult(getValues(*tuple)));
}

FailureOr<IRGen::Integers> IRGen::emitConstants(ast::Exprs exprs) {
  Integers constants;
  for (const ast::Expr *expr : exprs) {
    FailureOr<Sizes> sizes = emitSizes(expr);
    if (failed(sizes))
      return failure();
    std::optional<SmallVector<int64_t>> values = getConstantIntValues(*sizes);
    if (!values)
      return diags.error(expr->loc) << "this value must be a constant";
    if (llvm::is_contained(*values, ShapedType::kDynamic))
      return diags.error(expr->loc) << "this value is out of range";
    llvm::append_range(constants, *values);
  }
  return constants;
}

FailureOr<int64_t> IRGen::emitConstant(const ast::Expr *expr) {
  FailureOr<Integers> values = emitConstants(expr);
  if (failed(values))
    return failure();
  if (values->size() != 1)
    return diags.error(expr->loc)
           << "expected one integer, found " << values->size();
  return values->front();
}

//===----------------------------------------------------------------------===//
// Shapes of spans
//===----------------------------------------------------------------------===//

Scalar IRGen::getExtent(Value span, unsigned dim) {
  Value extent = parameterExtents.lookup({span, dim});
  return makeIndex(extent ? extent : fold<ExtentOp>(span, dim));
}

Tuple IRGen::getShape(Value span) {
  Tuple shape{{}, create<ShapeOfOp>(span), /*isShape=*/true};
  for (unsigned dim : llvm::seq(getSpanType(span).getRank()))
    shape.members.push_back(getExtent(span, dim));
  return shape;
}

Value IRGen::pack(const Tuple &tuple) {
  return tuple.packed ? tuple.packed : create<TupleOp>(getValues(tuple));
}

Scalar IRGen::getVolume(const Tuple &tuple) {
  return makeIndex(fold<VolumeOp>(pack(tuple)));
}

//===----------------------------------------------------------------------===//
// Operators
//===----------------------------------------------------------------------===//

/// `|x|`: the elements of a shape or a span, or the bytes of a type.
Entity IRGen::emitCount(const ast::Expr *operand) {
  if (StringRef name = getBareName(operand); isScalarTypeName(name))
    return makeIndex(llvm::divideCeil(getBitWidth(name), 8));
  Entity entity = emit(operand);
  if (std::holds_alternative<Span>(entity) ||
      std::holds_alternative<Future>(entity)) {
    Value span = toSpan(entity);
    return span ? getVolume(getShape(span)) : Entity();
  }
  FailureOr<Tuple> tuple = toTuple(entity);
  return succeeded(tuple) ? getVolume(*tuple) : Entity();
}

/// `#x`.
Entity IRGen::emitBounds(const ast::Expr *operand) {
  Entity entity = emit(operand);
  FailureOr<Tuple> tuple = toTuple(entity);
  if (failed(tuple))
    return Invalid();
  Tuple bounds;
  for (const Scalar &member : tuple->members) {
    if (!member.bound) {
      error() << "'#' needs a bounded variable, such as one from 'parallel', "
                 "'with' or 'foreach'";
      return Invalid();
    }
    bounds.members.push_back(getBound(member));
  }
  return std::holds_alternative<Scalar>(entity) ? Entity(bounds.members.front())
                                                : bounds;
}

Scalar IRGen::getBound(const Scalar &bounded) {
  Scalar bound = makeIndex(bounded.bound);
  bound.chunking = bounded.boundChunking;
  return bound;
}

/// `t(i)`: a member of a tuple, or one value of a bounded variable.
Entity IRGen::emitMemberOf(const Entity &base, const ast::Expr *position) {
  if (const auto *tuple = std::get_if<Tuple>(&base)) {
    FailureOr<int64_t> i = emitConstant(position);
    if (failed(i))
      return Invalid();
    if (*i >= 0 && *i < static_cast<int64_t>(tuple->members.size()))
      return tuple->members[*i];
    diags.error(position->loc)
        << "a shape or tuple of rank " << tuple->members.size()
        << " has no member " << *i;
    return Invalid();
  }
  const auto *bounded = std::get_if<Scalar>(&base);
  if (!bounded || !bounded->bound)
    return expected("a shape, a tuple or a bounded variable", base);
  Scalar i = emitIndex(position);
  Scalar fromEnd = applyBinary("+", makeIndex(bounded->bound), i);
  Scalar result = select(applyBinary("<", i, makeIndex(0)), fromEnd, i);
  result.bound = bounded->bound;
  result.boundChunking = bounded->boundChunking;
  return toEntity(result);
}

Entity IRGen::emitList(const ast::ListExpr &list) {
  Entity base = list.base ? emit(list.base) : Nothing();
  const auto *span = std::get_if<Span>(&base);
  if (span && span->arrayRank > 0 && !list.isBraced)
    return emitSlice(*span, list.elements);
  if (const auto *events = std::get_if<Events>(&base))
    return succeeded(checkArity("[]", list.elements.size(), 1))
               ? emitEventIndex(*events, list.elements.front())
               : Invalid();

  if (const auto *fragments = std::get_if<Fragments>(&base))
    return succeeded(checkArity("[]", list.elements.size(), 1))
               ? emitFragmentIndex(*fragments, list.elements.front())
               : Invalid();

  // `a[i]` is far more often meant as an element than as a derived shape.
  if (span && !isa<ast::ParenExpr>(list.elements.front()) &&
      list.elements.size() == 1) {
    error() << "this is no array of buffers; an element is '.at(...)'";
    return Invalid();
  }
  if (span) {
    Value value = toSpan(base);
    base = value ? getShape(value) : Entity();
  }
  if (list.base && !std::holds_alternative<Tuple>(base))
    return expected("a shape, a tuple or an array", base);
  llvm::SaveAndRestore derived(derivationBase,
                               list.base ? &base : derivationBase);
  FailureOr<Tuple> tuple = emitTuple(list.elements);
  if (succeeded(tuple))
    tuple->isShape = !list.isBraced;
  return succeeded(tuple) ? *tuple : Entity();
}

/// Works member by member; a scalar applies to each.
Entity IRGen::applyToTuples(StringRef op, const Entity &lhs,
                            const Entity &rhs) {
  FailureOr<Tuple> a = toTuple(lhs);
  FailureOr<Tuple> b = toTuple(rhs);
  if (failed(a) || failed(b))
    return Invalid();
  size_t rank = std::max(a->members.size(), b->members.size());
  if (std::holds_alternative<Scalar>(lhs))
    a->members.resize(rank, a->members.front());
  if (std::holds_alternative<Scalar>(rhs))
    b->members.resize(rank, b->members.front());
  if (a->members.size() != b->members.size()) {
    error() << "the operands of '" << op << "' have ranks " << a->members.size()
            << " and " << b->members.size();
    return Invalid();
  }

  Tuple result;
  result.isShape = a->isShape || b->isShape;
  for (auto [x, y] : llvm::zip(a->members, b->members))
    if (!result.members.emplace_back(applyBinary(op, x, y)))
      return Invalid();
  auto kind = llvm::StringSwitch<std::optional<TupleOperator>>(op)
                  .Case("+", TupleOperator::Add)
                  .Case("-", TupleOperator::Sub)
                  .Case("*", TupleOperator::Mul)
                  .Case("/", TupleOperator::Div)
                  .Case("%", TupleOperator::Rem)
                  .Default(std::nullopt);
  if (!kind)
    return result;
  // The members above carry the bounds and the constants; what is left to run
  // time stays whole-tuple arithmetic.
  Value packedLhs = pack(*a);
  result.packed = create<TupleArithOp>(*kind, packedLhs, pack(*b));
  for (auto [position, member] : llvm::enumerate(result.members))
    if (!getConstantIntValue(member.value))
      member.value = create<TupleGetOp>(result.packed, position);
  return result;
}
