//===- GenSystolic.cpp - The loop suffixes `unfold` and `to` --------------===//

#include "IRGen.h"

#include "croq/Dialect/TileFlow/IR/SystolicOps.h"

using namespace mlir;
using namespace croq;
using namespace croq::frontend;
using namespace croq::tileflow;

/// The index of `loop` that `expr` names, or null after an error.
Value IRGen::getLoopIndex(ForeachOp loop, const ast::Expr *expr) {
  auto guard = at(expr->loc);
  Scalar index = emitScalar(expr);
  if (!index)
    return {};
  if (llvm::is_contained(loop.getBody()->getArguments(), index.value))
    return index.value;
  error() << "expected an index of this 'foreach'";
  return {};
}

void IRGen::emitUnfold(ForeachOp loop, ast::Exprs args) {
  if (args.empty() || args.size() > 2)
    return void(error() << "'unfold' takes an index and, if its loop is to be "
                           "tiled, the number of PEs");
  Value index = getLoopIndex(loop, args[0]);
  FailureOr<int64_t> factor = args.size() == 2 ? emitConstant(args[1]) : 1;
  if (!index || failed(factor))
    return;
  if (*factor < 1)
    return void(error() << "cannot unfold a loop into " << *factor << " PEs");
  create<UnfoldOp>(index, builder.getStringAttr(getBareName(args[0])),
                   args.size() == 2 ? builder.getI64IntegerAttr(*factor)
                                    : nullptr);
}

/// Null after an error.
Operation *IRGen::emitTo(ForeachOp loop, ast::Exprs args) {
  if (failed(checkArity("to", args.size(), 2)))
    return nullptr;
  const auto *call = dyn_cast<ast::CallExpr>(args[0]);
  ToOp earlier;
  if (call && getBareName(call->callee) == "to") {
    auto guard = at(call->callee->loc);
    if (!(earlier = cast_or_null<ToOp>(emitTo(loop, call->args))))
      return nullptr;
  }
  Value buffer = earlier ? earlier.getBuffer() : emitSpan(args[0]);
  if (!buffer)
    return nullptr;

  bool isList = isa<ast::ListExpr>(args[1]);
  if (Symbol *symbol = lookup(getBareName(args[1])))
    isList = std::holds_alternative<Tuple>(symbol->entity);
  if (earlier && !(isList && earlier.getPes())) {
    error() << "a 'to' takes the result of another only if both list PEs";
    return nullptr;
  }
  if (!isList) {
    Value index = getLoopIndex(loop, args[1]);
    return index ? create<ToOp>(buffer, index, nullptr, nullptr) : nullptr;
  }
  FailureOr<Integers> pes = emitConstants(args.drop_front());
  if (failed(pes))
    return nullptr;
  return verified(create<ToOp>(buffer, Value(),
                               builder.getDenseI64ArrayAttr(*pes),
                               earlier ? earlier.getPesAttr() : nullptr));
}

/// The requests stand first in the loop's body.
void IRGen::applySystolicSuffix(ForeachOp loop, const ast::Modifier &suffix) {
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToEnd(loop.getBody());
  if (suffix.name.is("unfold"))
    emitUnfold(loop, suffix.args);
  else
    emitTo(loop, suffix.args);
}
