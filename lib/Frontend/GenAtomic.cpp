//===- GenAtomic.cpp - Atomics, fences and numbered barriers --------------===//

#include "IRGen.h"

using namespace mlir;
using namespace croq;
using namespace croq::frontend;
using namespace croq::tileflow;

/// `__atomic_add(element, value)` and its kin.
Entity IRGen::emitAtomic(StringRef name, ast::Exprs args) {
  StringRef update = name.rsplit('_').second;
  bool compares = update == "cas";
  if (failed(checkArity(name, args.size(), compares ? 3 : 2)))
    return Invalid();
  FailureOr<Element> element = emitAtomicTarget(name, args.front());
  if (failed(element))
    return Invalid();
  SpanTypeInterface span = getSpanType(element->span);
  Type type = span.getElementType();
  Scalar expected = compares ? convert(emitScalar(args[1]), type) : Scalar();
  Scalar value = convert(emitScalar(args.back()), type);
  if (update == "sub") {
    value = convert(applyUnary("-", value), type);
    update = "add";
  }
  if (!value || (compares && !expected))
    return Invalid();
  AtomicKind kind = symbolizeAtomicKind(update).value_or(AtomicKind::Exchange);
  return toEntity(
      Scalar{resultOf(create<AtomicOp>(span.getScalarType(), kind, value.value,
                                       element->span, element->indices,
                                       expected.value, TeamAttr())),
             type, /*isMutable=*/true});
}

FailureOr<IRGen::Element> IRGen::emitAtomicTarget(StringRef name,
                                                  const ast::Expr *expr) {
  if (isMethodCall(expr, "at"))
    return emitElement(expr);
  Symbol *symbol = lookup(getBareName(expr));
  const auto *variable =
      symbol ? std::get_if<Variable>(&symbol->entity) : nullptr;
  if (std::optional<Element> element =
          variable ? getElement(*variable) : std::nullopt)
    return *element;
  if (isInvalid(emit(expr)))
    return failure();
  return diags.error(expr->loc)
         << "'" << name
         << "' works on an element in global or shared memory, such as "
            "'a.at(i)'";
}

/// `__bar_sync(id, threads)` and `__bar_arrive(id, threads)`.
Entity IRGen::emitNamedBarrier(StringRef name, ast::Exprs args) {
  if (failed(checkArity(name, args.size(), 2)))
    return Invalid();
  Scalar id = emitIndex(args[0]);
  Scalar threads = emitIndex(args[1]);
  if (!id || !threads)
    return Invalid();
  create<NamedBarrierOp>(id.value, threads.value, name == "__bar_sync");
  return Nothing();
}

/// The level names who must see the order: all blocks, or all groups or threads
/// of this one. It always covers both shared and global memory.
void IRGen::emitFence(const ast::SyncStmt &stmt) {
  if (stmt.level.is("term"))
    return void(unsupported("the level 'term'"));
  create<FenceOp>(
      llvm::is_contained({"device", "cluster", "block"}, stmt.level.text));
}
