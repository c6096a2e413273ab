//===- GenView.cpp - Views and elements -----------------------------------===//

#include "IRGen.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace croq;
using namespace croq::frontend;
using namespace croq::tileflow;

//===----------------------------------------------------------------------===//
// Spans
//===----------------------------------------------------------------------===//

/// A transfer's future stands for its destination.
Value IRGen::toSpan(const Entity &entity) {
  if (const auto *future = std::get_if<Future>(&entity); future && future->data)
    return future->data;
  const auto *span = std::get_if<Span>(&entity);
  if (!span)
    expected("a span", entity);
  else if (span->arrayRank > 0)
    error() << "this is an array of buffers; pick one with '[...]'";
  else if (succeeded(ensureShape(span->value)))
    return span->value;
  return nullptr;
}

Value IRGen::emitSpan(const ast::Expr *expr) {
  auto guard = at(expr->loc);
  return toSpan(emit(expr));
}

Entity IRGen::emitSlice(const Span &array, ast::Exprs indices) {
  if (failed(checkArity("[]", indices.size(), 1)))
    return Invalid();
  Scalar index = emitIndex(indices.front());
  if (!index)
    return Invalid();
  return Span{create<SliceOp>(array.value, index.value), array.arrayRank - 1};
}

Entity IRGen::emitMember(const ast::MemberExpr &member) {
  Entity base = emit(member.base);
  if (isInvalid(base))
    return Invalid();
  if (member.name == "grid") {
    if (const auto *collection = std::get_if<Collection>(&base))
      return getGrid(*collection);
    return expected("a collection from 'eachtile'", base);
  }
  if (member.name != "span" && member.name != "data")
    return refuseName("member", member.name, {"span", "data", "grid"},
                      {"mdata"});

  // The buffers of an array share one shape.
  const auto *array = std::get_if<Span>(&base);
  if (array && array->arrayRank > 0 && member.name == "span")
    return Tuple{llvm::to_vector<0>(
        llvm::drop_begin(getShape(array->value).members, array->arrayRank))};
  Value span = toSpan(base);
  return span && member.name == "span" ? getShape(span) : toEntity(span);
}

//===----------------------------------------------------------------------===//
// Tiles
//===----------------------------------------------------------------------===//

/// Without `indices`, it is the first tile.
Value IRGen::emitTile(ViewOp view, ast::Exprs indices) {
  FailureOr<Tuple> index =
      emitTuple(indices, [&](unsigned) { return makeIndex(0); });
  if (!view || failed(index))
    return nullptr;
  if (indices.empty())
    index->members.assign(view.getType().getIndexRank(), makeIndex(0));
  return resultOf(buildTile(builder, loc(), view, getValues(*index)));
}

/// `_` is the whole of a dimension.
FailureOr<Sizes> IRGen::emitTileShape(Value base, ast::Exprs extents) {
  if (!base)
    return failure();
  return emitSizes(extents, [&](unsigned dim) {
    // A list that is too long is refused with the view.
    return dim < getSpanType(base).getRank() ? getExtent(base, dim)
                                             : makeIndex(1);
  });
}

/// `base.subspan(...)`, perhaps followed by `.step(...)`.
ViewOp IRGen::emitSubspans(const ast::CallExpr &call) {
  const ast::CallExpr *subspan = &call;
  if (isMethodCall(subspan, "step"))
    subspan = cast<ast::CallExpr>(getMethod(subspan)->base);
  auto guard = at(subspan->loc);
  if (!subspan->strides.empty() || !call.strides.empty())
    return unsupported("a list of strides in 'subspan'");
  Value base = emitSpan(getMethod(subspan)->base);
  FailureOr<Sizes> tile = emitTileShape(base, subspan->args);
  if (failed(tile))
    return nullptr;
  if (subspan == &call)
    return verified(buildPartitionView(builder, loc(), base, *tile));

  here = call.loc;
  StridedViewSpec spec;
  spec.tile = *tile;
  if (failed(applyModifier(call, base, spec)))
    return nullptr;
  return verified(buildStridedView(builder, loc(), base, spec));
}

/// `base.view(extents : strides)`.
ViewOp IRGen::emitWindows(const ast::CallExpr &call) {
  auto guard = at(call.loc);
  Value base = emitSpan(getMethod(&call)->base);
  FailureOr<Sizes> tile = emitTileShape(base, call.args);
  FailureOr<Sizes> strides = emitSizes(call.strides);
  if (failed(tile) || failed(strides))
    return nullptr;
  if (!strides->empty() && getSpanType(base).getRank() != 1)
    base = resultOf(
        buildReshape(builder, loc(), base, {getVolume(getShape(base)).value}));
  if (!base)
    return nullptr;
  return verified(buildWindowView(builder, loc(), base, *tile, *strides));
}

/// `base.modspan(extents)`: what whole tiles leave over.
Value IRGen::emitLeftover(Value base, ast::Exprs extents) {
  FailureOr<Tuple> tile = emitTuple(extents);
  if (failed(tile) || failed(checkRank("modspan", base, *tile)))
    return nullptr;
  Sizes rest;
  SmallVector<Value> origin;
  for (auto [dim, size] : llvm::enumerate(tile->members)) {
    Scalar extent = getExtent(base, dim);
    Scalar remainder = applyBinary("%", extent, size);
    if (!remainder)
      return nullptr;
    rest.push_back(remainder.value);
    origin.push_back(applyBinary("-", extent, remainder).value);
  }
  ViewOp view = verified(buildWindowView(builder, loc(), base, rest));
  return view ? resultOf(buildTile(builder, loc(), view, origin)) : nullptr;
}

Value IRGen::emitSqueeze(Value base) {
  Sizes shape;
  for (auto [dim, extent] : llvm::enumerate(getSpanType(base).getShape()))
    if (extent != 1)
      shape.push_back(getExtent(base, dim).value);
  if (shape.empty())
    shape.push_back(builder.getIndexAttr(1));
  return resultOf(buildReshape(builder, loc(), base, shape));
}

//===----------------------------------------------------------------------===//
// Chunks
//===----------------------------------------------------------------------===//

LogicalResult IRGen::checkRank(StringRef method, Value base,
                               const Tuple &list) {
  unsigned rank = getSpanType(base).getRank();
  if (list.members.size() == rank)
    return success();
  return error() << "'" << method << "' on " << describe(base.getType())
                 << " needs " << rank
                 << " values, one for each dimension, but has "
                 << list.members.size();
}

/// Without its extent, a chunk's type would lead to errors beside the point.
Value IRGen::divideExactly(Value extent, Value count) {
  Value result = fold<ChunkExtentOp>(extent, count);
  std::optional<int64_t> elements = getConstantIntValue(extent);
  std::optional<int64_t> chunks = getConstantIntValue(count);
  if (!elements || !chunks || getConstantIntValue(result))
    return result;
  error()
      << "cannot cut " << *elements << " elements into " << *chunks
      << " equal chunks; for tiles of T that may overhang, count them as 'cdiv("
      << *elements << ", T)'";
  return nullptr;
}

/// A count written `cdiv(N, T)` means tiles of T, for any extent that takes as
/// many of them as N does. Any other count must divide the extent.
Value IRGen::getChunkExtent(Value base, unsigned dim, const Scalar &count) {
  Scalar extent = getExtent(base, dim);
  const Chunking &chunking = count.chunking;
  if (!chunking)
    return divideExactly(extent.value, count.value);

  if (extent.value != chunking.extent) {
    Scalar tile = makeIndex(chunking.tile);
    Scalar needed = applyBinary("cdiv", extent, tile);
    Scalar counted = applyBinary("cdiv", makeIndex(chunking.extent), tile);
    Scalar covers = applyBinary("==", needed, counted);
    if (!covers || matchPattern(covers.value, m_Zero()))
      return divideExactly(extent.value, count.value);
    require(covers,
            "dimension " + Twine(dim) + " of " +
                AssertOp::escape(getSpanName(base)) +
                " has {0} elements, which {1} chunks of {2} do not match",
            {extent.value, counted.value, tile.value});
  }
  return chunking.parts ? divideExactly(chunking.tile, chunking.parts)
                        : chunking.tile;
}

ViewOp IRGen::buildChunks(StringRef method, Value base, const Tuple &counts) {
  if (failed(checkRank(method, base, counts)))
    return nullptr;
  Sizes tile;
  for (auto [dim, count] : llvm::enumerate(counts.members))
    if (!tile.emplace_back(getChunkExtent(base, dim, count)))
      return nullptr;
  return verified(buildPartitionView(builder, loc(), base, tile));
}

/// `base.chunk(counts)`.
ViewOp IRGen::emitChunks(const ast::CallExpr &call) {
  auto guard = at(call.loc);
  Value base = emitSpan(getMethod(&call)->base);
  FailureOr<Tuple> counts =
      emitTuple(call.args, [&](unsigned) { return makeIndex(1); });
  return base && succeeded(counts) ? buildChunks("chunk", base, *counts)
                                   : nullptr;
}

Value IRGen::emitChunkAt(Value base, ast::Exprs indices) {
  FailureOr<Tuple> index = emitTuple(indices, [&](unsigned) {
    Scalar whole = makeIndex(0);
    whole.bound = makeIndex(1).value;
    return whole;
  });
  if (failed(index))
    return nullptr;
  Tuple counts;
  for (const Scalar &member : index->members) {
    if (!member.bound) {
      error()
          << "index " << counts.members.size()
          << " of 'chunkat' is no bounded variable, so the number of chunks "
             "is unknown; use 'chunk(...).at(...)'";
      return nullptr;
    }
    counts.members.push_back(getBound(member));
  }
  ViewOp view = buildChunks("chunkat", base, counts);
  return view ? resultOf(buildTile(builder, loc(), view, getValues(*index)))
              : nullptr;
}

//===----------------------------------------------------------------------===//
// Elements and methods
//===----------------------------------------------------------------------===//

static bool isSubspan(const ast::Expr *expr) {
  return isMethodCall(expr, "subspan") ||
         (isMethodCall(expr, "step") &&
          isMethodCall(getMethod(expr)->base, "subspan"));
}

FailureOr<IRGen::Element> IRGen::getElement(const Entity &base,
                                            ast::Exprs indices) {
  Value span = toSpan(base);
  FailureOr<Tuple> index = emitTuple(indices);
  if (!span || failed(index))
    return failure();
  return Element{span, getValues(*index)};
}

FailureOr<IRGen::Element> IRGen::emitElement(const ast::Expr *expr) {
  auto guard = at(expr->loc);
  const ast::Expr *base =
      isMethodCall(expr, "at") ? getMethod(expr)->base : nullptr;
  if (!base || isSubspan(base) || isMethodCall(base, "chunk") ||
      !cast<ast::CallExpr>(expr)->strides.empty())
    return error()
           << "only a variable or an element, such as 'a.at(i)', can be "
              "assigned";
  return getElement(emit(base), cast<ast::CallExpr>(expr)->args);
}

Scalar IRGen::load(const Element &element) {
  SpanTypeInterface type = getSpanType(element.span);
  return {resultOf(create<LoadOp>(type.getScalarType(), element.span,
                                  element.indices)),
          type.getElementType(), /*isMutable=*/true};
}

Scalar IRGen::store(const Element &element, const Scalar &value) {
  Scalar converted = convert(value, getSpanType(element.span).getElementType());
  if (!converted || !verified(create<StoreOp>(converted.value, element.span,
                                              element.indices)))
    return {};
  return converted;
}

/// `.at` picks a tile right after a tiling, and otherwise goes by its operand.
Entity IRGen::emitAt(const ast::Expr *baseExpr, ast::Exprs indices) {
  if (indices.empty()) {
    error() << "'at' needs an index";
    return Invalid();
  }
  if (isSubspan(baseExpr))
    return toEntity(
        emitTile(emitSubspans(*cast<ast::CallExpr>(baseExpr)), indices));
  if (isMethodCall(baseExpr, "chunk") &&
      cast<ast::CallExpr>(baseExpr)->strides.empty())
    return toEntity(
        emitTile(emitChunks(*cast<ast::CallExpr>(baseExpr)), indices));
  if (isMethodCall(baseExpr, "modspan"))
    return unsupported("'.at' right after 'modspan'");

  Entity base = emit(baseExpr);
  if (const auto *collection = std::get_if<Collection>(&base))
    return toEntity(emitTile(collection->view, indices));
  if (const auto *events = std::get_if<Events>(&base))
    return emitGeneration(*events, indices);
  FailureOr<Element> element = getElement(base, indices);
  return succeeded(element) ? toEntity(load(*element)) : Invalid();
}

Entity IRGen::emitMethod(const ast::MemberExpr &method,
                         const ast::CallExpr &call) {
  StringRef name = method.name;
  if (name == "at")
    return emitAt(method.base, call.args);
  if (isSubspan(&call))
    return toEntity(emitTile(emitSubspans(call), {}));
  if (name == "eachtile" || llvm::is_contained(kCollectionModifiers, name))
    return emitCollection(call);
  if (name == "from" && isMethodCall(method.base, "view") && !call.args.empty())
    return toEntity(
        emitTile(emitWindows(*cast<ast::CallExpr>(method.base)), call.args));
  if (name == "view" || name == "from" || name == "chunk") {
    error() << "write "
            << (name == "chunk" ? "'chunk(counts).at(index)'"
                                : "'view(extents).from(origin)'");
    return Invalid();
  }
  if (StringRef callee = getBareName(method.base);
      name == "acc" && llvm::is_contained(kReductions, callee))
    return emitReduction(callee, call.args, /*accumulates=*/true);

  Entity entity = emit(method.base);
  if (std::holds_alternative<Collection>(entity))
    return refuseName("modifier", name, kCollectionModifiers, {});
  Value base = toSpan(entity);
  if (!base)
    return Invalid();
  if (name == "chunkat")
    return toEntity(emitChunkAt(base, call.args));
  if (name == "modspan")
    return toEntity(emitLeftover(base, call.args));
  if (name == "sqz")
    return succeeded(checkArity(name, call.args.size(), 0))
               ? toEntity(emitSqueeze(base))
               : Invalid();
  if (name != "span_as")
    return refuseName("method", name,
                      {"at", "chunk", "chunkat", "eachtile", "modspan",
                       "span_as", "sqz", "subspan", "view"},
                      {"map", "remap"});
  FailureOr<Sizes> shape = emitSizes(call.args);
  if (failed(shape))
    return Invalid();
  return toEntity(resultOf(buildReshape(builder, loc(), base, *shape)));
}
