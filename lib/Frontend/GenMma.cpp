//===- GenMma.cpp - Fragments and tensor cores ----------------------------===//

#include "IRGen.h"
#include "Parser.h"

using namespace mlir;
using namespace croq;
using namespace croq::frontend;
using namespace croq::tileflow;

//===----------------------------------------------------------------------===//
// Accumulators
//===----------------------------------------------------------------------===//

/// The buffer has a provisional type until `giveShape`.
Value IRGen::makeAccumulator(StringRef name, Type elementType) {
  Value accumulator = create<AllocOp>(
      SpanType::get(Storage::Register, builder.getF32Type(), {1}), ValueRange(),
      name);
  unshaped[accumulator].elementType = elementType;
  return accumulator;
}

LogicalResult IRGen::fill(Value span, const ast::Expr *expr) {
  Scalar value = emitScalar(expr);
  auto *pending = unshaped.find(span);
  if (pending == unshaped.end())
    value = convert(value, getSpanType(span).getElementType());
  if (!value)
    return failure();
  auto op = create<FillOp>(value.value, span);
  if (pending != unshaped.end())
    pending->second.fills.emplace_back(op, value);
  return success();
}

LogicalResult IRGen::giveShape(Value accumulator, ArrayRef<int64_t> shape,
                               Type operandType) {
  auto *pending = unshaped.find(accumulator);
  if (pending == unshaped.end())
    return success();
  if (ShapedType::isDynamicShape(shape))
    return error() << "an accumulator takes its shape from here, so that must "
                      "be static";
  Type element = pending->second.elementType;
  if (!element && isa<FloatType>(operandType))
    element = operandType.isF64() ? operandType : builder.getF32Type();
  else if (!element)
    element = builder.getI32Type();
  if (failed(SpanType::verify([&] { return error(); }, Storage::Register,
                              element, shape, {}, {}, 0)))
    return failure();

  accumulator.setType(SpanType::get(Storage::Register, element, shape));
  OpBuilder::InsertionGuard guard(builder);
  for (auto [op, value] : pending->second.fills) {
    builder.setInsertionPoint(op);
    op.getValueMutable().assign(convert(value, element).value);
  }
  unshaped.erase(pending);
  return success();
}

/// Nothing has read an accumulator that never got a shape.
void IRGen::eraseUnshaped() {
  for (auto &[accumulator, pending] : unshaped) {
    for (auto [op, value] : pending.fills)
      op.erase();
    accumulator.getDefiningOp()->erase();
  }
}

/// The fragment that `name` stands for already, if any.
Value IRGen::findFragment(StringRef name) {
  Symbol *symbol = lookup(name);
  const Span *span = symbol ? std::get_if<Span>(&symbol->entity) : nullptr;
  return span && getSpanType(span->value).getStorage() == Storage::Register
             ? span->value
             : nullptr;
}

/// Assigning to it keeps its buffer, so that the enclosing scope sees the
/// change.
Value IRGen::findOuterFragment(StringRef name) {
  return scopes.back().contains(name) ? nullptr : findFragment(name);
}

/// Unlike `emitSpan`, it accepts an accumulator that has no shape yet.
Value IRGen::emitFragment(const ast::Expr *expr) {
  if (Value named = findFragment(getBareName(expr)))
    return named;
  Entity entity = emit(expr);
  auto guard = at(expr->loc);
  expected("a fragment", entity);
  return nullptr;
}

Entity IRGen::copyFragment(Value source, Value dest) {
  if (!source || !dest)
    return Invalid();
  for (auto [side, other] : {std::pair(source, dest), std::pair(dest, source)})
    if (failed(giveShape(side, getSpanType(other).getShape(),
                         getSpanType(other).getElementType())))
      return Invalid();
  if (!verified(create<FragmentCopyOp>(source, dest)))
    return Invalid();
  return Nothing();
}

//===----------------------------------------------------------------------===//
// Statements
//===----------------------------------------------------------------------===//

LogicalResult IRGen::refuseModifiers(ArrayRef<ast::Modifier> modifiers) {
  if (modifiers.empty())
    return success();
  auto guard = at(modifiers.front().name.loc);
  return refuseName(
      "modifier", modifiers.front().name.text, {},
      {"async", "mask", "scale", "sp", "swiz", "swizzle", "transp"});
}

/// `name = mma.fill.type value`, or `mma.fill fragment, value`.
Entity IRGen::emitMmaFill(const ast::OperationExpr &expr, StringRef name) {
  ArrayRef<ast::Modifier> modifiers = expr.modifiers.drop_front();
  bool hasType = !name.empty() && !modifiers.empty() &&
                 isScalarTypeName(modifiers.front().name.text);
  Type element =
      hasType ? getScalarType(modifiers.consume_front().name) : nullptr;
  if ((hasType && !element) || failed(refuseModifiers(modifiers)) ||
      failed(
          checkArity("mma.fill", expr.operands.size(), name.empty() ? 2 : 1)))
    return Invalid();

  Value target =
      name.empty() ? emitFragment(expr.operands[0]) : findOuterFragment(name);
  if (!name.empty() && target && hasType) {
    auto *pending = unshaped.find(target);
    if (element != (pending == unshaped.end()
                        ? getSpanType(target).getElementType()
                        : pending->second.elementType))
      target = nullptr;
  }
  if (!name.empty() && !target)
    target = makeAccumulator(name, element);
  if (!target || failed(fill(target, expr.operands.back())))
    return Invalid();
  return Span{target};
}

/// `name = mma.load span`, or `mma.load span, fragment`.
Entity IRGen::emitMmaLoad(const ast::OperationExpr &expr, StringRef name) {
  ArrayRef<ast::Modifier> modifiers = expr.modifiers.drop_front();
  if (!modifiers.empty() && modifiers.front().name.is("frag"))
    modifiers = modifiers.drop_front();
  if (failed(refuseModifiers(modifiers)) ||
      failed(
          checkArity("mma.load", expr.operands.size(), name.empty() ? 2 : 1)))
    return Invalid();
  Value source = emitSpan(expr.operands[0]);
  if (!source)
    return Invalid();
  if (name.empty())
    return copyFragment(source, emitFragment(expr.operands[1]));

  SpanTypeInterface type = getSpanType(source);
  Value target = findOuterFragment(name);
  if (!target || (!unshaped.contains(target) &&
                  getSpanType(target).getShape() != type.getShape()))
    target = resultOf(buildAlloc(builder, loc(), Storage::Register,
                                 type.getElementType(),
                                 buildExtents(builder, loc(), source), name,
                                 /*implicit=*/true));
  return isInvalid(copyFragment(source, target)) ? Entity() : Span{target};
}

/// `mma.major.major accumulator, a, b`.
Entity IRGen::emitMultiply(const ast::OperationExpr &expr) {
  ArrayRef<ast::Modifier> modifiers = expr.modifiers;
  Major aMajor = *symbolizeMajor(modifiers.consume_front().name.text);
  std::optional<Major> bMajor =
      modifiers.empty() ? std::nullopt
                        : symbolizeMajor(modifiers.consume_front().name.text);
  if (!bMajor) {
    error() << "a multiplication names the shapes of both operands, as in "
               "'mma.row.col'";
    return Invalid();
  }
  bool isAsync = !modifiers.empty() && modifiers.front().name.is("async");
  if (failed(refuseModifiers(modifiers.drop_front(isAsync))) ||
      failed(checkArity("mma", expr.operands.size(), 3)))
    return Invalid();
  Value accumulator = emitFragment(expr.operands[0]);
  Value a = emitSpan(expr.operands[1]);
  Value b = emitSpan(expr.operands[2]);
  if (!accumulator || !a || !b)
    return Invalid();

  // Operands that are no static matrices are refused with the op.
  auto getOuterExtent = [](Value operand, Major major) {
    SpanTypeInterface type = getSpanType(operand);
    return type.getRank() == 2 && type.hasStaticShape()
               ? type.getShape()[1 - MmaOp::getKDim(major)]
               : 1;
  };
  if (failed(giveShape(accumulator,
                       {getOuterExtent(a, aMajor), getOuterExtent(b, *bMajor)},
                       getSpanType(a).getElementType())))
    return Invalid();
  Type future =
      isAsync ? FutureType::get(Engine::Mma, getSpanType(accumulator)) : Type();
  MmaOp op =
      verified(create<MmaOp>(accumulator, a, b, aMajor, *bMajor, future));
  if (!op)
    return Invalid();
  return isAsync ? Entity(Future{op.getFuture(), nullptr}) : Nothing();
}

/// `name` is what the statement assigns to, if anything.
Entity IRGen::emitMma(const ast::OperationExpr &expr, StringRef name) {
  auto guard = at(expr.loc);
  for (const ast::Modifier &modifier : expr.modifiers)
    if (!modifier.args.empty())
      return unsupported("'" + modifier.name.text + "<...>' in 'mma'");
  const ast::Word &kind = expr.modifiers.front().name;
  if (kind.is("fill"))
    return emitMmaFill(expr, name);
  if (kind.is("load"))
    return emitMmaLoad(expr, name);
  if (symbolizeMajor(kind.text))
    return emitMultiply(expr);
  if (!kind.is("store")) {
    here = kind.loc;
    return refuseName("MMA operation", kind.text,
                      {"fill", "load", "store", "row", "col"},
                      {"scale", "commit", "wait"});
  }
  if (failed(refuseModifiers(expr.modifiers.drop_front())) ||
      failed(checkArity("mma.store", expr.operands.size(), 2)))
    return Invalid();
  Value accumulator = emitFragment(expr.operands[0]);
  return copyFragment(accumulator, emitSpan(expr.operands[1]));
}
