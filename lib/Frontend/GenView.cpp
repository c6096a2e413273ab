//===- GenView.cpp - Views and elements -----------------------------------===//

#include "IRGen.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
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
  if (FutureVariable *variable = getFutureVariable(entity))
    return emitData(*variable);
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

/// With `strides`, they count elements of the flat array.
ViewOp IRGen::buildWindows(Value base, const Sizes &tile, ast::Exprs strides) {
  FailureOr<Sizes> sizes = emitSizes(strides);
  if (failed(sizes))
    return nullptr;
  if (!sizes->empty() && getSpanType(base).getRank() != 1)
    base = resultOf(
        buildReshape(builder, loc(), base, {getVolume(getShape(base)).value}));
  return base ? verified(buildWindowView(builder, loc(), base, tile, *sizes))
              : nullptr;
}

/// `base.view(extents : strides)`.
ViewOp IRGen::emitWindows(const ast::CallExpr &call) {
  auto guard = at(call.loc);
  Value base = emitSpan(getMethod(&call)->base);
  FailureOr<Sizes> tile = emitTileShape(base, call.args);
  return succeeded(tile) ? buildWindows(base, *tile, call.strides) : nullptr;
}

/// `base.subspan(...)` or `base.modspan(...)`, perhaps followed by
/// `.step(...)`, at `indices` if there are any.
Value IRGen::emitSubspan(const ast::CallExpr &call, ast::Exprs indices) {
  const ast::CallExpr *subspan = &call;
  if (isMethodCall(subspan, "step"))
    subspan = cast<ast::CallExpr>(getMethod(subspan)->base);
  SourceLoc indexLoc = here;
  auto guard = at(subspan->loc);
  Value base = emitSpan(getMethod(subspan)->base);
  FailureOr<Sizes> tile = emitTileShape(base, subspan->args);
  if (failed(tile))
    return nullptr;
  StridedViewSpec spec;
  spec.tile = *tile;
  here = call.loc;
  if (subspan != &call && failed(applyModifier(call, base, spec)))
    return nullptr;
  ViewOp view = verified(spec.step.empty()
                             ? buildPartitionView(builder, loc(), base, *tile)
                             : buildStridedView(builder, loc(), base, spec));
  here = indexLoc;
  if (view && (isMethodCall(subspan, "modspan") || !subspan->strides.empty()))
    return emitTileAsWindow(*subspan, view, spec, indices);
  return emitTile(view, indices);
}

/// A tile with strides, or with the extents that `modspan` gives: what whole
/// tiles leave over. That is also where it starts, unless it has `indices`.
Value IRGen::emitTileAsWindow(const ast::CallExpr &call, ViewOp tiles,
                              const StridedViewSpec &spec, ast::Exprs indices) {
  Value base = tiles.getBase();
  tiles.erase();
  FailureOr<Tuple> index =
      emitTuple(indices, [&](unsigned) { return makeIndex(0); });
  if (failed(index) ||
      (!indices.empty() && failed(checkRank("at", base, *index))))
    return nullptr;
  auto toScalar = [&](OpFoldResult size) {
    return makeIndex(getValueOrCreateConstantIndexOp(builder, loc(), size));
  };
  Sizes shape = spec.tile;
  SmallVector<Value> origin;
  for (auto [dim, size] : llvm::enumerate(spec.tile)) {
    Scalar extent = getExtent(base, dim), start = makeIndex(0);
    bool isWhole =
        call.args.size() == shape.size() && getBareName(call.args[dim]) == "_";
    if (isMethodCall(&call, "modspan") && !isWhole) {
      Scalar rest = applyBinary("%", extent, toScalar(size));
      if (!rest)
        return nullptr;
      shape[dim] = rest.value;
      start = applyBinary("-", extent, rest);
    }
    if (!indices.empty())
      start = applyBinary("*", index->members[dim],
                          toScalar(spec.step.empty() ? size : spec.step[dim]));
    origin.push_back(start.value);
  }
  ViewOp view = buildWindows(base, shape, call.strides);
  return view ? resultOf(buildTile(builder, loc(), view, origin)) : nullptr;
}

/// `base.span_as(extents)`. An array of buffers stands for all its elements,
/// or where the extents hold just one buffer, for the first.
Value IRGen::emitReshape(const Entity &entity, ast::Exprs extents) {
  const auto *array = std::get_if<Span>(&entity);
  Value base = array && array->arrayRank > 0 ? array->value : toSpan(entity);
  FailureOr<Tuple> shape = emitTuple(extents);
  if (!base || failed(shape))
    return nullptr;
  if (array && array->arrayRank > 0 && getSpanType(base).hasStaticShape() &&
      getConstantIntValue(getVolume(*shape).value) ==
          llvm::product_of(
              getSpanType(base).getShape().drop_front(array->arrayRank)))
    base = create<SliceOp>(
        base, SmallVector<Value>(array->arrayRank, makeIndex(0).value));
  return resultOf(
      buildReshape(builder, loc(), base, getAsOpFoldResult(getValues(*shape))));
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
  if (isMethodCall(expr, "step"))
    expr = getMethod(expr)->base;
  return isMethodCall(expr, "subspan") || isMethodCall(expr, "modspan");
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
    return toEntity(emitSubspan(*cast<ast::CallExpr>(baseExpr), indices));
  if (isMethodCall(baseExpr, "chunk") &&
      cast<ast::CallExpr>(baseExpr)->strides.empty())
    return toEntity(
        emitTile(emitChunks(*cast<ast::CallExpr>(baseExpr)), indices));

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
    return toEntity(emitSubspan(call, {}));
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
  if (name == "span_as")
    return toEntity(emitReshape(entity, call.args));
  Value base = toSpan(entity);
  if (!base)
    return Invalid();
  if (name == "chunkat")
    return toEntity(emitChunkAt(base, call.args));
  if (name == "sqz")
    return succeeded(checkArity(name, call.args.size(), 0))
               ? toEntity(emitSqueeze(base))
               : Invalid();
  return refuseName("method", name,
                    {"at", "chunk", "chunkat", "eachtile", "modspan", "span_as",
                     "sqz", "subspan", "view"},
                    {"map", "remap"});
}
