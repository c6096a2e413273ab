//===- GenMma.cpp - Tensor cores ------------------------------------------===//

#include "IRGen.h"
#include "Parser.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace croq;
using namespace croq::frontend;
using namespace croq::tileflow;

/// Drops the first of `modifiers` if it is `name`.
static bool consumeIf(ArrayRef<ast::Modifier> &modifiers, StringRef name) {
  if (modifiers.empty() || !modifiers.front().name.is(name))
    return false;
  modifiers = modifiers.drop_front();
  return true;
}

LogicalResult IRGen::refuseModifiers(ArrayRef<ast::Modifier> modifiers) {
  if (modifiers.empty())
    return success();
  auto guard = at(modifiers.front().name.loc);
  return unsupported("the modifier '" + modifiers.front().name.text + "' here");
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
    target = makeAccumulator(name, element, &expr);
  if (!target || failed(fill(target, expr.operands.back())))
    return Invalid();
  return Span{target};
}

/// `name = mma.load span`, or `mma.load span, fragment`.
Entity IRGen::emitMmaLoad(const ast::OperationExpr &expr, StringRef name) {
  ArrayRef<ast::Modifier> modifiers = expr.modifiers.drop_front();
  bool inRegisters = consumeIf(modifiers, "frag");
  bool isSwizzled =
      consumeIf(modifiers, "swiz") || consumeIf(modifiers, "swizzle");
  if (failed(refuseModifiers(modifiers)) ||
      failed(
          checkArity("mma.load", expr.operands.size(), name.empty() ? 2 : 1)))
    return Invalid();
  Value source = emitSpan(expr.operands[0]);
  if (!source)
    return Invalid();
  if (name.empty())
    return copyFragment(source, emitFragment(expr.operands[1]));

  // This names a shared operand of wgmma, whose layout is the compiler's to
  // know.
  SpanTypeInterface type = getSpanType(source);
  if (isSwizzled && !inRegisters && type.getStorage() == Storage::Shared)
    return Span{source};
  Value target = findOuterFragment(name);
  if (!target || (!unshaped.contains(target) &&
                  getSpanType(target).getShape() != type.getShape()))
    target = resultOf(buildAlloc(builder, loc(), Storage::Register,
                                 type.getElementType(),
                                 buildExtents(builder, loc(), source), name,
                                 /*implicit=*/true));
  return isInvalid(copyFragment(source, target)) ? Entity() : Span{target};
}

/// The part of `span` before `counts`; the rest of its shape is outside.
Value IRGen::emitMasked(Value span, ast::Exprs counts) {
  Sizes whole = buildExtents(builder, loc(), span);
  if (counts.size() > whole.size()) {
    error() << describe(span.getType())
            << " has too few dimensions for this mask";
    return nullptr;
  }
  Sizes valid = whole;
  for (auto [dim, count] : llvm::enumerate(counts)) {
    Scalar atMost =
        applyBuiltin("__min", {emitIndex(count), getExtent(span, dim)});
    Scalar clamped = applyBuiltin("__max", {atMost, makeIndex(0)});
    if (!clamped)
      return nullptr;
    valid[dim] = clamped.value;
  }
  for (const Sizes &shape : {valid, whole})
    if (span)
      span =
          emitTile(verified(buildWindowView(builder, loc(), span, shape)), {});
  return span;
}

/// `mma.store fragment, span`, and for `.mask` the valid rows and columns.
Entity IRGen::emitMmaStore(const ast::OperationExpr &expr) {
  ArrayRef<ast::Modifier> modifiers = expr.modifiers.drop_front();
  // With no future to wait for, the store completes in program order anyway.
  consumeIf(modifiers, "async");
  bool isTransposed = consumeIf(modifiers, "transp");
  bool isMasked = !isTransposed && consumeIf(modifiers, "mask");
  size_t count = expr.operands.size();
  if (failed(refuseModifiers(modifiers)) ||
      failed(checkArity("mma.store", count,
                        isMasked ? std::clamp<size_t>(count, 3, 4) : 2)))
    return Invalid();
  Value fragment = emitFragment(expr.operands[0]);
  Value dest = emitSpan(expr.operands[1]);
  if (dest && isMasked)
    dest = emitMasked(dest, expr.operands.drop_front(2));
  if (dest && isTransposed) {
    Sizes shape = buildExtents(builder, loc(), dest);
    std::ranges::reverse(shape);
    dest = emitTile(verified(buildWindowView(builder, loc(), dest, shape,
                                             /*strides=*/{}, /*order=*/{1, 0})),
                    {});
  }
  return copyFragment(fragment, dest);
}

//===----------------------------------------------------------------------===//
// Multiplications
//===----------------------------------------------------------------------===//

/// Makes `products`, which the current block holds, add to a new fragment that
/// starts as 0 instead of to `accumulator`.
Value IRGen::separateProducts(Value accumulator, ArrayRef<MmaOp> products) {
  Operation *first = nullptr;
  for (MmaOp product : products) {
    Operation *statement = builder.getBlock()->findAncestorOpInBlock(*product);
    if (!first || statement->isBeforeInBlock(first))
      first = statement;
  }
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPoint(first);
  Value partial =
      create<AllocOp>(accumulator.getType(), ValueRange(), "unscaled");
  create<FillOp>(
      convert(makeIndex(0), getSpanType(partial).getElementType()).value,
      partial);
  for (MmaOp product : products)
    product.getAccumulatorMutable().assign(partial);
  return partial;
}

/// Makes `products` add to row i of `accumulator` their sum, times
/// `rowScales[i] * scale`.
Entity IRGen::scaleProducts(Value accumulator, ArrayRef<MmaOp> products,
                            const ast::Expr *rowScalesExpr,
                            const ast::Expr *scaleExpr) {
  Value rowScales = emitSpan(rowScalesExpr);
  Scalar scale = emitScalar(scaleExpr);
  if (!rowScales || !scale)
    return Invalid();
  ArrayRef<int64_t> shape = getSpanType(rowScales).getShape();
  int64_t rows = getSpanType(accumulator).getShape().front();
  const int64_t *rowDim = llvm::find(shape, rows);
  if (rowDim == shape.end() || !getSpanType(rowScales).hasStaticShape() ||
      getSpanType(rowScales).getNumElements() != rows) {
    diags.error(rowScalesExpr->loc)
        << "expected one scale for each of " << rows << " rows, found "
        << describe(rowScales.getType());
    return Invalid();
  }

  Value partial = separateProducts(accumulator, products);
  updateElements(accumulator, [&](const Element &element) {
    Element row{rowScales,
                SmallVector<Value>(shape.size(), makeIndex(0).value)};
    row.indices[rowDim - shape.begin()] = element.indices.front();
    Scalar factor = applyBinary("*", load(row), scale);
    return applyBuiltin("__fmaf", {load(Element{partial, element.indices}),
                                   factor, load(element)});
  });
  return Nothing();
}

/// `mma.scale accumulator, rowScales, scale`, which applies to the products
/// before it in the same body.
Entity IRGen::emitMmaScale(const ast::OperationExpr &expr) {
  if (failed(refuseModifiers(expr.modifiers.drop_front())) ||
      failed(checkArity("mma.scale", expr.operands.size(), 3)))
    return Invalid();
  Value accumulator = emitFragment(expr.operands[0]);
  if (!accumulator)
    return Invalid();
  SmallVector<MmaOp> products;
  for (Operation *user : accumulator.getUsers())
    if (auto product = dyn_cast<MmaOp>(user);
        product && product.getAccumulator() == accumulator &&
        builder.getBlock()->findAncestorOpInBlock(*user))
      products.push_back(product);
  // After an error, a product may be missing or ill-shaped.
  if (diags.hadErrorInFunction())
    return Invalid();
  if (!products.empty())
    return scaleProducts(accumulator, products, expr.operands[1],
                         expr.operands[2]);
  error() << "no multiplication into this accumulator comes before 'mma.scale' "
             "in its body";
  return Invalid();
}

/// `[[schedule(k_tiles(order...))]]`, before `stmt`. Null after an error.
DenseI64ArrayAttr IRGen::emitSchedule(const ast::Stmt *stmt, ast::Exprs args) {
  const ast::Expr *value = nullptr;
  if (const auto *assignment = dyn_cast<ast::AssignStmt>(stmt))
    value = assignment->value;
  else if (const auto *plain = dyn_cast<ast::ExprStmt>(stmt))
    value = plain->expr;
  const auto *operation = dyn_cast_if_present<ast::OperationExpr>(value);
  const auto *tiles =
      args.size() == 1 ? dyn_cast<ast::CallExpr>(args[0]) : nullptr;
  if (!operation || !symbolizeMajor(operation->modifiers.front().name.text))
    error() << "'schedule' applies to a multiplication";
  else if (!tiles || getBareName(tiles->callee) != "k_tiles" ||
           tiles->args.empty())
    error() << "write 'schedule(k_tiles(order...))'";
  else if (FailureOr<Integers> order = emitConstants(tiles->args);
           succeeded(order))
    return builder.getDenseI64ArrayAttr(*order);
  return nullptr;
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
  bool isAsync = consumeIf(modifiers, "async");
  bool isScaled = !isAsync && consumeIf(modifiers, "scale");
  if (failed(refuseModifiers(modifiers)) ||
      failed(checkArity("mma", expr.operands.size(), isScaled ? 5 : 3)))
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
  auto op = create<MmaOp>(accumulator, a, b, aMajor, *bMajor, future);
  op.setScheduleAttr(schedule);
  if (!verified(op))
    return Invalid();
  if (isScaled)
    return scaleProducts(accumulator, op, expr.operands[3], expr.operands[4]);
  return isAsync ? Entity(Future{op.getFuture(), nullptr}) : Nothing();
}

/// `name` is what the statement assigns to, if anything.
Entity IRGen::emitMma(const ast::OperationExpr &expr, StringRef name) {
  auto guard = at(expr.loc);
  for (const ast::Modifier &modifier : expr.modifiers)
    if (!modifier.args.empty() &&
        !llvm::is_contained({"swiz", "swizzle", "wait"}, modifier.name.text))
      return unsupported("'" + modifier.name.text + "<...>' in 'mma'");
  const ast::Word &kind = expr.modifiers.front().name;
  if (kind.is("fill"))
    return emitMmaFill(expr, name);
  if (kind.is("load"))
    return emitMmaLoad(expr, name);
  if (kind.is("store"))
    return emitMmaStore(expr);
  if (kind.is("scale"))
    return emitMmaScale(expr);
  if (symbolizeMajor(kind.text))
    return emitMultiply(expr);
  // A multiplication without a future takes effect in program order already.
  if (kind.is("commit") || kind.is("wait"))
    return succeeded(refuseModifiers(expr.modifiers.drop_front())) &&
                   succeeded(checkArity(kind.text, expr.operands.size(), 0))
               ? Nothing()
               : Entity();
  here = kind.loc;
  return refuseName(
      "MMA operation", kind.text,
      {"fill", "load", "store", "scale", "row", "col", "commit", "wait"}, {});
}
