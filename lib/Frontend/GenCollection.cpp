//===- GenCollection.cpp - eachtile and its modifiers ---------------------===//

#include "IRGen.h"

using namespace mlir;
using namespace croq;
using namespace croq::frontend;
using namespace croq::tileflow;

/// Records one modifier. Its values are for the view's verifier to judge.
LogicalResult IRGen::applyModifier(const ast::CallExpr &call, Value base,
                                   StridedViewSpec &spec) {
  StringRef name = getMethod(&call)->name;
  ast::Exprs args = call.args;
  auto twice = [&]() -> LogicalResult {
    return error() << "'" << name << "' is given twice";
  };
  auto setList = [&](Sizes &list, ast::Exprs exprs) -> LogicalResult {
    if (!list.empty())
      return twice();
    FailureOr<Sizes> sizes = emitSizes(exprs);
    list = sizes.value_or(Sizes());
    return sizes;
  };
  if (args.empty() || !call.strides.empty())
    return error() << "'" << name << "' needs a list of values";

  if (name == "step")
    return setList(spec.step, args);
  if (name == "overlap")
    return setList(spec.overlap, args);
  if (name == "dilate")
    return setList(spec.dilate, args);
  if (name == "halo") {
    if (args.size() != 2)
      return error() << "'halo' takes two lists, as in 'halo({1, 1}, {1, 1})'";
    return failure(failed(setList(spec.low, args[0])) ||
                   failed(setList(spec.high, args[1])));
  }
  if (name == "order") {
    if (!spec.order.empty())
      return twice();
    FailureOr<Integers> order = emitConstants(args);
    spec.order = order.value_or(Integers());
    return order;
  }

  if (failed(checkArity(name, args.size(), 1)))
    return failure();
  if (name == "fill")
    return spec.fill
               ? twice()
               : success((spec.fill = emitElementConstant(args[0], base)) !=
                         nullptr);
  if (spec.border != Border::Fill)
    return twice();
  StringRef border = getBareName(args[0]);
  spec.border = symbolizeBorder(border).value_or(Border::Fill);
  if (spec.border == Border::Fill)
    return diags.error(args[0]->loc)
           << "a border is 'clamp', 'reflect' or 'wrap'";
  return success();
}

/// `call` ends a chain of modifiers, which starts at `eachtile` or at a named
/// collection. The whole chain makes one view.
Entity IRGen::emitCollection(const ast::CallExpr &call) {
  SmallVector<const ast::CallExpr *> modifiers;
  const ast::Expr *root = &call;
  for (; getMethod(root) &&
         llvm::is_contained(kCollectionModifiers, getMethod(root)->name);
       root = getMethod(root)->base)
    modifiers.push_back(cast<ast::CallExpr>(root));

  Value base;
  StridedViewSpec spec;
  auto guard = at(root->loc);
  if (isMethodCall(root, "eachtile") &&
      cast<ast::CallExpr>(root)->strides.empty()) {
    base = emitSpan(getMethod(root)->base);
    FailureOr<Sizes> tile = emitSizes(cast<ast::CallExpr>(root)->args);
    if (!base || failed(tile))
      return Invalid();
    spec.tile = *tile;
  } else {
    Entity named = emit(root);
    auto *collection = std::get_if<Collection>(&named);
    if (!collection)
      return expected("a collection from 'eachtile'", named);
    base = collection->view.getBase();
    spec = *collection->spec;
  }

  // Each prefix of the chain is a view too, so that an error points at the
  // modifier that brought it in.
  ViewOp view = verified(buildStridedView(builder, loc(), base, spec));
  for (const ast::CallExpr *modifier : llvm::reverse(modifiers)) {
    here = modifier->loc;
    if (!view || failed(applyModifier(*modifier, base, spec)))
      return Invalid();
    // An overlap is judged against the reach, which a later `dilate` extends.
    if (!spec.overlap.empty() && spec.dilate.empty() &&
        llvm::any_of(modifiers,
                     [](auto *m) { return isMethodCall(m, "dilate"); }))
      continue;
    view.erase();
    view = verified(buildStridedView(builder, loc(), base, spec));
  }
  if (!view)
    return Invalid();
  return Collection{view, std::make_shared<StridedViewSpec>(std::move(spec))};
}

Tuple IRGen::getGrid(const Collection &collection) {
  ViewOp view = collection.view;
  Tuple grid;
  for (unsigned dim : llvm::seq(view.getType().getIndexRank()))
    grid.members.push_back(makeIndex(fold<GridOp>(view, dim)));
  return grid;
}
