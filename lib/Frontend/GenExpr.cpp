//===- GenExpr.cpp - Scalar expressions and calls -------------------------===//

#include "IRGen.h"
#include "Parser.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace croq;
using namespace croq::frontend;
using namespace croq::tileflow;

//===----------------------------------------------------------------------===//
// Expectations
//===----------------------------------------------------------------------===//

Invalid IRGen::expected(StringRef what, const Entity &found) {
  if (isInvalid(found))
    return {};
  auto describeFound = llvm::makeVisitor(
      [](const Scalar &scalar) {
        return "a scalar of type " + describe(scalar.type);
      },
      [](const Tuple &tuple) {
        return "a tuple of " + std::to_string(tuple.members.size());
      },
      [](const Span &span) {
        return "the span " + describe(span.value.getType());
      },
      [](const Collection &) { return std::string("a collection of tiles"); },
      [](const Stream &) { return std::string("a stream"); },
      [](const Future &) { return std::string("a future"); },
      [](const Fragments &) { return std::string("an array of fragments"); },
      [](const Events &events) {
        return std::string(events.shape.empty() ? "an event"
                                                : "an array of events");
      },
      [](const auto &) { return std::string("no value"); });
  error() << "expected " << what << ", found "
          << std::visit(describeFound, found);
  return {};
}

/// Reports a `name` that is none of `supported`.
Invalid IRGen::refuseName(StringRef what, StringRef name,
                          ArrayRef<StringRef> supported,
                          ArrayRef<StringRef> planned) {
  if (llvm::is_contained(planned, name))
    return unsupported("the " + what + " '" + name + "'");
  (void)diags.unknownName(
      here, "unknown " + what, name,
      llvm::to_vector(llvm::concat<const StringRef>(supported, planned)));
  return {};
}

LogicalResult IRGen::checkArity(StringRef name, size_t count,
                                size_t expectedCount) {
  if (count == expectedCount)
    return success();
  return error() << "'" << name << "' takes " << expectedCount
                 << (expectedCount == 1 ? " argument" : " arguments")
                 << ", not " << count;
}

Scalar IRGen::toScalar(const Entity &entity) {
  if (const auto *scalar = std::get_if<Scalar>(&entity))
    return *scalar;
  if (const auto *tuple = std::get_if<Tuple>(&entity);
      tuple && tuple->members.size() == 1)
    return tuple->members.front();
  if (std::holds_alternative<Events>(entity))
    unsupported("an event in an expression");
  else
    expected("a scalar", entity);
  return {};
}

Scalar IRGen::emitScalar(const ast::Expr *expr) {
  auto guard = at(expr->loc);
  return toScalar(emit(expr));
}

Scalar IRGen::emitIndex(const ast::Expr *expr) {
  auto guard = at(expr->loc);
  return toIndex(emitScalar(expr));
}

TypedAttr IRGen::emitElementConstant(const ast::Expr *expr, Value span) {
  auto guard = at(expr->loc);
  Scalar value = convert(emitScalar(expr), getSpanType(span).getElementType());
  TypedAttr constant;
  if (value && !matchPattern(value.value, m_Constant(&constant)))
    error() << "this value must be a constant";
  return constant;
}

void IRGen::require(const Scalar &condition, const Twine &message,
                    ValueRange values) {
  if (condition && !matchPattern(condition.value, m_One()))
    create<AssertOp>(condition.value, message.str(), values);
}

//===----------------------------------------------------------------------===//
// Literals and names
//===----------------------------------------------------------------------===//

Entity IRGen::emitInteger(const ast::IntegerExpr &expr) {
  auto bits = static_cast<int64_t>(expr.value);
  if (expr.isUnsigned) {
    unsigned width = expr.isLong || !llvm::isUInt<32>(expr.value) ? 64 : 32;
    return makeInteger(builder.getIntegerType(width, /*isSigned=*/false), bits);
  }
  if (bits >= 0)
    return expr.isLong ? makeInteger(builder.getI64Type(), bits)
                       : makeIndex(bits);
  error() << "this integer does not fit s64; add the suffix 'u'";
  return Invalid();
}

Entity IRGen::emitFloat(const ast::FloatExpr &expr) {
  FloatType type = expr.isSingle ? builder.getF32Type() : builder.getF64Type();
  APFloat value(type.getFloatSemantics(), expr.digits);
  if (!value.isInfinity())
    return makeFloat(type, value);
  error() << "this number does not fit " << describe(type);
  return Invalid();
}

Entity IRGen::emitName(StringRef name) {
  if (name == "true" || name == "false")
    return makeInteger(builder.getI1Type(), name == "true");
  if (name == "inf" || name == "nan")
    return makeFloat(builder.getF32Type(),
                     name == "inf" ? APFloat::getInf(APFloat::IEEEsingle())
                                   : APFloat::getQNaN(APFloat::IEEEsingle()));
  if (name == "_" || name.starts_with("?") || isKeyword(name)) {
    error() << "'" << name << "' cannot be used here";
    return Invalid();
  }

  Symbol *symbol = resolve(name);
  if (!symbol)
    return Invalid();
  if (const auto *variable = std::get_if<Variable>(&symbol->entity))
    return load(*variable);
  const auto *bounded = std::get_if<Counters>(&symbol->entity);
  if (!bounded)
    return symbol->entity;
  if (bounded->size() == 1)
    return bounded->front()->current;
  return Tuple{
      llvm::map_to_vector<0>(*bounded, [](Counter *c) { return c->current; })};
}

//===----------------------------------------------------------------------===//
// Operators
//===----------------------------------------------------------------------===//

Entity IRGen::emitUnary(const ast::UnaryExpr &expr) {
  if (expr.op == "|")
    return emitCount(expr.operand);
  if (expr.op == "#")
    return emitBounds(expr.operand);
  if (expr.op == "&")
    return unsupported(
        "an address other than as an argument of C++ or assembly");
  if (expr.op != "++" && expr.op != "--")
    return toEntity(applyUnary(expr.op, emitScalar(expr.operand)));
  auto [before, after] =
      emitUpdate(expr.operand, expr.op.take_front(), makeIndex(1));
  return after ? toEntity(expr.isPostfix ? before : after) : Invalid();
}

/// `a # b`, `a #+ n` and `a #- n`.
Scalar IRGen::applyBoundOperator(StringRef op, const Scalar &lhs,
                                 const Scalar &rhs) {
  if (!lhs || !rhs)
    return {};
  if (op != "#" && op != "#+" && op != "#-")
    return unsupported("'" + op + "'");
  if (!lhs.bound || (op == "#" && !rhs.bound)) {
    error() << "the " << (lhs.bound ? "right" : "left") << " operand of '" << op
            << "' must be a bounded variable";
    return {};
  }
  Scalar bound = makeIndex(lhs.bound);
  Scalar result = makeIndex(lhs.value);
  if (op != "#") {
    result.bound =
        toIndex(applyBinary(op.drop_front(), bound, toIndex(rhs))).value;
    return result.bound ? result : Scalar();
  }
  Scalar innerBound = makeIndex(rhs.bound);
  result.value = fold<ComposeOp>(lhs.value, rhs.value, rhs.bound);
  result.bound = applyBinary("*", bound, innerBound).value;
  result.boundChunking = lhs.boundChunking;
  Value &parts = result.boundChunking.parts;
  parts =
      parts ? applyBinary("*", makeIndex(parts), innerBound).value : rhs.bound;
  return result;
}

Entity IRGen::emitBinary(StringRef op, const ast::Expr *lhsExpr,
                         const ast::Expr *rhsExpr) {
  Entity lhs = emit(lhsExpr);
  Entity rhs = emit(rhsExpr);
  bool hasTuple =
      std::holds_alternative<Tuple>(lhs) || std::holds_alternative<Tuple>(rhs);
  if (hasTuple && llvm::is_contained({"+", "-", "*", "/", "%", "cdiv"}, op))
    return applyToTuples(op, lhs, rhs);
  Scalar a = toScalar(lhs);
  Scalar b = a ? toScalar(rhs) : Scalar();
  return toEntity(op.starts_with("#") ? applyBoundOperator(op, a, b)
                                      : applyBinary(op, a, b));
}

/// Whether `op` may run where the source would have skipped it.
static bool isHarmless(Operation &op) {
  return isPure(&op) || isa<memref::LoadOp, GridOp>(op);
}

/// Evaluates only the operand that `condition` picks, or both where no one can
/// tell: the analyses see through a select, but not through a branch.
Scalar IRGen::emitChoice(const Scalar &condition, function_ref<Scalar()> ifTrue,
                         function_ref<Scalar()> ifFalse) {
  if (!condition)
    return {};
  auto scratch =
      create<scf::IfOp>(TypeRange(), condition.value,
                        /*addThenBlock=*/true, /*addElseBlock=*/true);
  std::array blocks{scratch.thenBlock(), scratch.elseBlock()};
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToEnd(blocks[0]);
  Scalar first = ifTrue();
  builder.setInsertionPointToEnd(blocks[1]);
  Scalar second = ifFalse();
  if (!first || !second)
    return {};

  Scalar result;
  if (llvm::all_of(*blocks[0], isHarmless) &&
      llvm::all_of(*blocks[1], isHarmless)) {
    for (Block *block : blocks)
      scratch->getBlock()->getOperations().splice(scratch->getIterator(),
                                                  block->getOperations());
    builder.setInsertionPoint(scratch);
    result = select(condition, first, second);
  } else {
    Type type = getCommonType(first, second);
    for (auto [block, value] : llvm::zip(blocks, std::array{first, second})) {
      builder.setInsertionPointToEnd(block);
      create<scf::YieldOp>(convert(value, type).value);
    }
    builder.setInsertionPoint(scratch);
    auto branch = create<scf::IfOp>(getSignless(type), condition.value,
                                    /*addThenBlock=*/false,
                                    /*addElseBlock=*/false);
    branch.getThenRegion().takeBody(scratch.getThenRegion());
    branch.getElseRegion().takeBody(scratch.getElseRegion());
    result = {branch.getResult(0), type,
              condition.isMutable || first.isMutable || second.isMutable};
  }
  scratch.erase();
  return result;
}

Scalar IRGen::emitLogical(const ast::BinaryExpr &expr) {
  Scalar lhs = toBool(emitScalar(expr.lhs));
  auto emitRhs = [&] { return toBool(emitScalar(expr.rhs)); };
  auto known = [&] {
    return makeInteger(builder.getI1Type(), expr.op == "||");
  };
  return expr.op == "&&" ? emitChoice(lhs, emitRhs, known)
                         : emitChoice(lhs, known, emitRhs);
}

//===----------------------------------------------------------------------===//
// Calls
//===----------------------------------------------------------------------===//

Entity IRGen::emitCast(const ast::CallExpr &call) {
  if (call.templateArgs.size() == 1 &&
      isa<ast::StringExpr>(call.templateArgs[0]))
    return unsupported("a cast to a C++ type other than as an argument of C++");
  StringRef name =
      call.templateArgs.size() == 1 ? getBareName(call.templateArgs[0]) : "";
  if (!isScalarTypeName(name)) {
    error() << "'__to' needs a scalar type, as in '__to<f32>(x)'";
    return Invalid();
  }
  if (failed(checkArity("__to", call.args.size(), 1)))
    return Invalid();
  Type type = getScalarType({name, call.templateArgs[0]->loc});
  return toEntity(convert(emitScalarFor(call.args[0], type), type));
}

Entity IRGen::emitAssert(const ast::CallExpr &call) {
  const auto *message =
      call.args.size() == 2 ? dyn_cast<ast::StringExpr>(call.args[1]) : nullptr;
  if (!message) {
    error() << "'assert' takes a condition and a string";
    return Invalid();
  }
  require(toBool(emitScalar(call.args[0])), AssertOp::escape(message->value));
  return Nothing();
}

Entity IRGen::emitFunctionCall(StringRef name, const ast::CallExpr &call) {
  ast::Exprs args = call.args;
  if (name == "__to")
    return emitCast(call);
  if (llvm::is_contained({"print", "println", "print!", "println!"}, name))
    return emitPrint(name, args);
  if (name == "__cpp__")
    return emitCppStatement(call);
  if (name == "select")
    return emitSelect(args);
  if (llvm::is_contained(kAtomics, name))
    return emitAtomic(name, args);
  if (name == "__bar_sync" || name == "__bar_arrive")
    return emitNamedBarrier(name, args);
  if (name == "assert")
    return emitAssert(call);
  if (llvm::is_contained(kReductions, name))
    return emitReduction(name, args, /*accumulates=*/false);
  unsigned arity = llvm::StringSwitch<unsigned>(name)
                       .Cases({"cdiv", "copy"}, 2)
                       .Case("all_reduce_sum", 1)
                       .Default(getBuiltinArity(name));
  if (arity == 0) {
    SmallVector<StringRef> known = getBuiltinNames();
    known.append(
        {"cdiv", "copy", "assert", "all_reduce_sum", "print", "println"});
    known.append({"select", "__bar_sync", "__bar_arrive"});
    llvm::append_range(known, kAtomics);
    llvm::append_range(known, kReductions);
    if (name.starts_with("__lib_"))
      error() << "'" << name
              << "' belongs to library mode, which is not supported";
    else if (unit.cppFunctions.contains(name) || name.contains("::"))
      error() << "write 'call " << name << "(...)' to call a C++ function";
    else
      refuseName("function", name, known, {});
    return Invalid();
  }
  if (failed(checkArity(name, args.size(), arity)))
    return Invalid();
  if (name == "cdiv")
    return emitBinary(name, args[0], args[1]);
  if (name == "all_reduce_sum")
    return emitAllReduce(args[0]);
  if (name == "copy") {
    Value dest = emitSpan(args[0]);
    return copyFragment(emitSpan(args[1]), dest);
  }
  return toEntity(applyBuiltin(
      name, llvm::map_to_vector<3>(
                args, [&](const ast::Expr *arg) { return emitScalar(arg); })));
}

Entity IRGen::emitCall(const ast::CallExpr &call) {
  StringRef name = getBareName(call.callee);
  if (getForeignCall(&call))
    return emitForeignValue(call, /*wanted=*/nullptr);
  if (!name.empty() && !lookup(name))
    return emitFunctionCall(name, call);

  const auto *method = dyn_cast<ast::MemberExpr>(call.callee);
  if (method && !call.strides.empty() &&
      !llvm::is_contained({"view", "subspan", "modspan"}, method->name)) {
    error() << "'" << method->name << "' takes no strides";
    return Invalid();
  }
  if (method && method->name != "span" && method->name != "grid")
    return emitMethod(*method, call);
  Entity base = emit(call.callee);
  if (isInvalid(base))
    return Invalid();
  if (call.args.size() == 1)
    return emitMemberOf(base, call.args[0]);
  error() << "'(...)' picks one member of a tuple; an element is '.at(...)'";
  return Invalid();
}

Entity IRGen::emit(const ast::Expr *expr) {
  using Kind = ast::Expr::Kind;
  auto guard = at(expr->loc);
  if (diags.isSaturated())
    return Invalid();
  switch (expr->kind) {
  case Kind::Integer:
    return emitInteger(*cast<ast::IntegerExpr>(expr));
  case Kind::Float:
    return emitFloat(*cast<ast::FloatExpr>(expr));
  case Kind::String:
    error() << "a string cannot be used here";
    return Invalid();
  case Kind::Name:
    return emitName(getBareName(expr));
  case Kind::Paren: {
    const ast::Expr *inner = cast<ast::ParenExpr>(expr)->inner;
    return derivationBase && isa<ast::IntegerExpr>(inner)
               ? emitMemberOf(*derivationBase, inner)
               : emit(inner);
  }
  case Kind::Unary:
    return emitUnary(*cast<ast::UnaryExpr>(expr));
  case Kind::Binary: {
    const auto *binary = cast<ast::BinaryExpr>(expr);
    return binary->op == "&&" || binary->op == "||"
               ? toEntity(emitLogical(*binary))
               : emitBinary(binary->op, binary->lhs, binary->rhs);
  }
  case Kind::Conditional: {
    const auto *choice = cast<ast::ConditionalExpr>(expr);
    return toEntity(emitChoice(
        toBool(emitScalar(choice->condition)),
        [&] { return emitScalar(choice->ifTrue); },
        [&] { return emitScalar(choice->ifFalse); }));
  }
  case Kind::List:
    return emitList(*cast<ast::ListExpr>(expr));
  case Kind::Member:
    return emitMember(*cast<ast::MemberExpr>(expr));
  case Kind::Call:
    return emitCall(*cast<ast::CallExpr>(expr));
  case Kind::Operation: {
    const auto *operation = cast<ast::OperationExpr>(expr);
    return operation->family == "mma" ? emitMma(*operation, /*name=*/"")
                                      : emitTransfer(*operation);
  }
  }
  llvm_unreachable("unknown expression");
}
