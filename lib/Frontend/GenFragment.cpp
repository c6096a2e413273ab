//===- GenFragment.cpp - Fragments, apply and reductions ------------------===//

#include "IRGen.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace croq;
using namespace croq::frontend;
using namespace croq::tileflow;

//===----------------------------------------------------------------------===//
// Accumulators
//===----------------------------------------------------------------------===//

/// The buffer has a provisional type until `giveShape`.
Value IRGen::makeAccumulator(StringRef name, Type elementType,
                             const void *declaration) {
  Value accumulator = create<AllocOp>(
      SpanType::get(Storage::Register, builder.getF32Type(), {1}), ValueRange(),
      name);
  unshaped[accumulator] = {declaration, elementType, {}};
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

  auto type = SpanType::get(Storage::Register, element, shape);
  const void *declaration = pending->second.declaration;
  laterTypes[declaration] = type;
  // The members of an array, and the choices among them, share a declaration.
  OpBuilder::InsertionGuard guard(builder);
  unshaped.remove_if([&](std::pair<Value, Unshaped> &entry) {
    if (entry.second.declaration != declaration)
      return false;
    entry.first.setType(type);
    for (auto [op, value] : entry.second.fills) {
      builder.setInsertionPoint(op);
      op.getValueMutable().assign(convert(value, element).value);
    }
    return true;
  });
  return success();
}

/// Generates the function once more, silently and for nothing but the types
/// that its accumulators and future variables get. Returns whether it learnt of
/// any.
bool IRGen::lookAhead() {
  size_t known = laterTypes.size();
  ScopedDiagnosticHandler silence(builder.getContext(),
                                  [](Diagnostic &) { return success(); });
  Diagnostics scratchDiags = diags;
  OwningOpRef<ModuleOp> scratch = ModuleOp::create(loc());
  IRGen probe(*scratch, unit, scratchDiags);
  probe.isLookingAhead = true;
  probe.laterTypes = laterTypes;
  probe.emitFunction(*source);
  laterTypes = std::move(probe.laterTypes);
  return laterTypes.size() > known;
}

/// The type that a later statement gives to what `declaration` declares.
SpanTypeInterface IRGen::findLaterType(const void *declaration) {
  // One accumulator's operands may be shaped like another; the bound keeps a
  // long chain of them from taking quadratic time.
  constexpr unsigned kMaxLookAheads = 8;
  while (!isLookingAhead && !laterTypes.contains(declaration) &&
         lookAheads++ < kMaxLookAheads)
    if (!lookAhead())
      break;
  return laterTypes.lookup(declaration);
}

/// A use before the first multiplication needs the shape that it will give.
LogicalResult IRGen::ensureShape(Value span) {
  auto *pending = unshaped.find(span);
  if (pending == unshaped.end())
    return success();
  if (SpanTypeInterface type = findLaterType(pending->second.declaration))
    return giveShape(span, type.getShape(), type.getElementType());
  if (!isLookingAhead)
    error() << "no multiplication gives this accumulator a shape; declare it "
               "with one, as in 'frag f32 [64, 128] acc {0}'";
  return failure();
}

/// Nothing has read an accumulator that never got a shape.
void IRGen::eraseUnshaped() {
  for (auto &[accumulator, pending] : llvm::reverse(unshaped)) {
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
  Entity entity = emit(expr);
  if (const auto *span = std::get_if<Span>(&entity);
      span && isFragment(span->value))
    return span->value;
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
  bool hasFragment = getSpanType(source).getStorage() == Storage::Register ||
                     getSpanType(dest).getStorage() == Storage::Register;
  Operation *op = hasFragment
                      ? create<FragmentCopyOp>(source, dest).getOperation()
                      : create<CopyOp>(source, dest).getOperation();
  return succeeded(verifyNewOp(op)) ? Nothing() : Entity();
}

//===----------------------------------------------------------------------===//
// apply
//===----------------------------------------------------------------------===//

void IRGen::emitApply(const ast::ApplyStmt &stmt) {
  Scope scope(*this);
  Counters indices = bind(stmt.binding);
  auto op = create<ApplyOp>(getBounds(indices));
  start(indices, op.getBody()->getArguments());
  llvm::SaveAndRestore inApply(targets, JumpTargets());
  emitBody(op.getBody(), stmt.body);
}

/// Replaces each element of `span` by what `update` makes of it.
void IRGen::updateElements(Value span,
                           function_ref<Scalar(const Element &)> update) {
  auto op = create<ApplyOp>(getValues(getShape(span)));
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(op.getBody());
  Element element{span, SmallVector<Value>(op.getBody()->getArguments())};
  store(element, update(element));
}

//===----------------------------------------------------------------------===//
// Reductions
//===----------------------------------------------------------------------===//

/// `reduce_*` and `scan_*`: the spans come first, and then the axes.
Entity IRGen::emitReduction(StringRef name, ast::Exprs args, bool accumulates) {
  auto [family, what] = name.split('_');
  bool isScan = family == "scan";
  bool hasPosition = what.consume_front("arg");
  bool hasFactor = what == "dot";
  size_t spanCount = hasPosition || hasFactor ? 3 : 2;
  if (args.size() <= spanCount) {
    error() << "'" << name << "' takes " << spanCount
            << " spans, and then an axis";
    return Invalid();
  }
  SmallVector<Value> spans =
      llvm::map_to_vector(args.take_front(spanCount),
                          [&](const ast::Expr *arg) { return emitSpan(arg); });
  FailureOr<Integers> axes = emitConstants(args.drop_front(spanCount));
  if (llvm::is_contained(spans, Value()) || failed(axes))
    return Invalid();
  Combiner kind = llvm::StringSwitch<Combiner>(what)
                      .Case("prod", Combiner::Mul)
                      .Case("max", Combiner::Max)
                      .Case("min", Combiner::Min)
                      .Default(Combiner::Add);

  Operation *op = nullptr;
  if (!isScan)
    op = create<ReduceOp>(kind, spans[hasPosition ? 2 : 1], *axes, spans[0],
                          accumulates, hasFactor ? spans[2] : nullptr,
                          hasPosition ? spans[1] : nullptr);
  else if (accumulates || axes->size() != 1)
    error() << "a scan has one axis, and does not accumulate";
  else
    op = create<ScanOp>(kind, spans[1], axes->front(), spans[0]);
  return op && succeeded(verifyNewOp(op)) ? Nothing() : Entity();
}

Entity IRGen::emitAllReduce(const ast::Expr *fragment) {
  Value span = emitSpan(fragment);
  return span && verified(create<AllReduceOp>(span)) ? Nothing() : Entity();
}
