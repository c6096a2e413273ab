//===- GenForeign.cpp - Calls to C++ --------------------------------------===//
//
// Each call gets an `extern "C"` function of its own, which makes the call as
// the source spells it. So C++ resolves overloads and instantiates templates.
//
//===----------------------------------------------------------------------===//

#include "CppSource.h"
#include "IRGen.h"
#include "Parser.h"
#include "Rewriter.h"
#include "croq/Dialect/TileFlow/IR/ForeignOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace croq;
using namespace croq::frontend;
using namespace croq::tileflow;

/// The function that stands for one call.
struct IRGen::Thunk {
  /// Returns the name of the new parameter.
  std::string addParameter(Value value, const Twine &type) {
    std::string name = "croq_" + std::to_string(values.size());
    values.push_back(value);
    parameters.push_back((type + " " + name).str());
    return name;
  }

  SmallVector<Value> values;
  SmallVector<std::string> parameters;
  SmallVector<int64_t> readOnly;
};

/// The unsigned integer in which a float of 8 or 16 bits crosses, or else
/// `type`.
static Type getCarrier(Type type) {
  if (!isa<FloatType>(type) || type.getIntOrFloatBitWidth() >= 32)
    return type;
  return IntegerType::get(type.getContext(), type.getIntOrFloatBitWidth(),
                          IntegerType::Unsigned);
}

static std::string writeBitCast(Type from, Type to, const std::string &value) {
  if (from == to)
    return value;
  return "__builtin_bit_cast(" + getCppType(to) + ", static_cast<" +
         getCppType(from) + ">(" + value + "))";
}

//===----------------------------------------------------------------------===//
// Arguments
//===----------------------------------------------------------------------===//

std::string IRGen::passScalar(Thunk &thunk, Scalar scalar) {
  if (scalar.type.isIndex()) {
    if (std::optional<int64_t> constant = getConstantIntValue(scalar.value))
      return std::to_string(*constant);
    // Croqtile's indices are `int`s, which templates and overloads can tell.
    Scalar narrow = convert(scalar, builder.getI32Type());
    if (!scalar.bound || !getConstantIntValue(scalar.bound))
      for (auto [op, limit] : {std::pair(">=", INT32_MIN), {"<=", INT32_MAX}})
        require(applyBinary(op, scalar, makeIndex(limit)),
                "C++ takes an index as an 'int', which cannot hold {0}; pass "
                "'__to<s64>(...)'",
                scalar.value);
    scalar = narrow;
  }
  Type carrier = getCarrier(scalar.type);
  Value value = scalar.value;
  if (carrier != scalar.type)
    value = fold<arith::BitcastOp>(getSignless(carrier), value);
  return writeBitCast(carrier, scalar.type,
                      thunk.addParameter(value, getCppType(carrier)));
}

FailureOr<std::string> IRGen::passSpan(Thunk &thunk, const Entity &entity,
                                       bool isConst) {
  Value span = toSpan(entity);
  if (!span)
    return failure();
  if (isConst)
    thunk.readOnly.push_back(std::ssize(thunk.values));
  return thunk.addParameter(
      span, (isConst ? "const " : "") +
                getCppType(getSpanType(span).getElementType()) + " *");
}

/// `&x.at(i)` is the part of `x` from that element on.
Entity IRGen::emitAddress(const ast::Expr *operand) {
  FailureOr<Element> element = emitElement(operand);
  if (failed(element))
    return Invalid();
  if (isFragment(element->span)) {
    error() << "an element of a fragment has no address";
    return Invalid();
  }
  // The load is there to have the indices checked.
  load(*element);
  Sizes shape;
  for (auto [dim, index] : llvm::enumerate(element->indices))
    shape.push_back(getAsOpFoldResult(
        applyBinary("-", getExtent(element->span, dim), makeIndex(index))
            .value));
  ViewOp view = verified(buildWindowView(builder, loc(), element->span, shape));
  return toEntity(
      view ? resultOf(buildTile(builder, loc(), view, element->indices))
           : nullptr);
}

/// As `emit`, where an address may stand too.
Entity IRGen::emitForeignOperand(const ast::Expr *expr) {
  auto guard = at(expr->loc);
  const auto *unary = dyn_cast<ast::UnaryExpr>(expr);
  return unary && unary->op == "&" ? emitAddress(unary->operand) : emit(expr);
}

/// The `T` of `__to<"T">(x)`; null if `expr` is anything else.
static const ast::StringExpr *getForeignCast(const ast::Expr *expr) {
  const auto *call = dyn_cast<ast::CallExpr>(expr);
  if (!call || getBareName(call->callee) != "__to" ||
      call->templateArgs.size() != 1 || call->args.size() != 1)
    return nullptr;
  return dyn_cast<ast::StringExpr>(call->templateArgs[0]);
}

FailureOr<std::string> IRGen::passArgument(Thunk &thunk, const ast::Expr *expr,
                                           bool isConst) {
  auto guard = at(expr->loc);
  if (const auto *string = dyn_cast<ast::StringExpr>(expr))
    return quoteForCpp(string->value);
  StringRef name = getBareName(expr);
  if (name == "nullptr" || name.contains("::"))
    return name.str();
  if (const ast::StringExpr *type = getForeignCast(expr)) {
    StringRef text = type->value.trim();
    FailureOr<std::string> operand = passArgument(
        thunk, cast<ast::CallExpr>(expr)->args[0],
        isConst || (text.starts_with("const ") && text.count('*') == 1));
    if (failed(operand))
      return failure();
    return ("((" + text + ")" + *operand + ")").str();
  }

  Entity entity = emitForeignOperand(expr);
  const auto *tuple = std::get_if<Tuple>(&entity);
  if (std::holds_alternative<Span>(entity))
    return passSpan(thunk, entity, isConst);
  if (std::holds_alternative<Scalar>(entity) ||
      (tuple && tuple->members.size() == 1))
    return passScalar(thunk, toScalar(entity));
  return expected(std::holds_alternative<Future>(entity)
                      ? "a scalar or a span, such as the future's '.data'"
                      : "a scalar or a span to pass to C++",
                  entity);
}

FailureOr<std::string> IRGen::writeTemplateArg(const ast::Expr *expr) {
  StringRef name = getBareName(expr);
  if (isScalarTypeName(name)) {
    Type type = getScalarType({name, expr->loc});
    if (!type)
      return failure();
    return getCppType(type);
  }
  if (!name.empty() && !lookup(name))
    return name.str();
  if (const auto *text = dyn_cast<ast::StringExpr>(expr))
    return text->value.str();
  auto guard = at(expr->loc);
  Scalar value = emitScalar(expr);
  if (!value)
    return failure();
  std::optional<int64_t> constant = getConstantIntValue(value.value);
  if (!constant)
    return error() << "a template's argument is a type or a constant integer";
  if (value.type.isInteger(1))
    return std::string(*constant ? "true" : "false");
  return value.type.isIndex()
             ? std::to_string(*constant)
             : getCppType(value.type) + "(" + std::to_string(*constant) + ")";
}

//===----------------------------------------------------------------------===//
// Calls
//===----------------------------------------------------------------------===//

/// `body` is an expression if there is a `result`, and otherwise statements.
Entity IRGen::emitThunk(const Thunk &thunk, const std::string &body,
                        Type result, bool isUniform) {
  std::string symbol =
      ("croq_call_" + source->name.text + "_" + Twine(thunkCount++)).str();
  Type carrier = result ? getCarrier(result) : nullptr;
  auto call = verified(create<DeviceCallOp>(
      result ? getSignless(carrier) : nullptr, symbol, thunk.values,
      thunk.readOnly.empty() ? nullptr
                             : builder.getDenseI64ArrayAttr(thunk.readOnly),
      isUniform));
  if (!call)
    return Invalid();

  std::string marker = writeLineMarker(loc());
  deviceFunctions +=
      marker + "extern \"C\" __device__ " +
      (result ? getCppType(carrier) : "void") + " " + symbol + "(" +
      llvm::join(thunk.parameters, ", ") + ") { " +
      (result ? "return " + writeBitCast(result, carrier, marker + body)
              : marker + body) +
      marker + "; }";
  if (!result)
    return Nothing();
  return Scalar{carrier == result
                    ? call.getResult()
                    : fold<arith::BitcastOp>(result, call.getResult()),
                result, /*isMutable=*/true};
}

static const ast::CppFunction *lookupCallee(const ast::TranslationUnit &unit,
                                            const ast::CallExpr &call) {
  StringRef name = getBareName(call.callee);
  auto found = unit.cppFunctions.find(name.substr(name.rfind(':') + 1));
  return found == unit.cppFunctions.end() ? nullptr : &found->second;
}

Entity IRGen::emitReservedCall(const ast::CallExpr &call) {
  static constexpr StringRef kHints[] = {"croq::cuda::setreg_inc",
                                         "croq::cuda::setreg_dec"};
  StringRef name = getBareName(call.callee);
  if (!llvm::is_contained(kHints, name)) {
    (void)diags.unknownName(here, "unknown built-in", name, kHints);
    return Invalid();
  }
  if (failed(checkArity(name, call.args.size(), 1)) ||
      failed(emitConstant(call.args[0])))
    return Invalid();
  diags.warning(here) << "this has no effect: the compiler moves registers "
                         "from producers to consumers by itself";
  return Nothing();
}

Entity IRGen::emitForeignCall(const ast::CallExpr &call, Type result) {
  auto guard = at(call.loc);
  std::string text = getBareName(call.callee).str();
  if (StringRef(text).starts_with("croq::"))
    return emitReservedCall(call);
  bool isValid = true;
  auto append = [&](const FailureOr<std::string> &part, size_t position) {
    isValid &= succeeded(part);
    text += (position == 0 ? "" : ", ") + part.value_or("");
  };

  if (!call.templateArgs.empty()) {
    text += '<';
    for (auto [position, arg] : llvm::enumerate(call.templateArgs))
      append(writeTemplateArg(arg), position);
    text += '>';
  }
  Thunk thunk;
  const ast::CppFunction *callee = lookupCallee(unit, call);
  text += '(';
  for (auto [position, arg] : llvm::enumerate(call.args))
    append(passArgument(thunk, arg,
                        callee && position < callee->constPointers.size() &&
                            callee->constPointers[position]),
           position);
  if (!isValid)
    return Invalid();
  return emitThunk(thunk, text + ')', result, callee && callee->isUniform);
}

const ast::CallExpr *IRGen::getForeignCall(const ast::Expr *expr) {
  const auto *call = dyn_cast<ast::CallExpr>(expr);
  if (!call || call->isForeign)
    return call;
  StringRef name = getBareName(call->callee);
  bool isOurs = lookup(name) || getBuiltinArity(name) != 0 || name == "__to" ||
                name == "__cpp__";
  return call->isIntrinsic && !isOurs ? call : nullptr;
}

Entity IRGen::emitForeignValue(const ast::CallExpr &call, Type wanted) {
  const ast::CppFunction *callee = lookupCallee(unit, call);
  Type type = !wanted && callee && !callee->resultType.empty()
                  ? getScalarType({callee->resultType, call.loc})
                  : wanted;
  if (type)
    return emitForeignCall(call, type.isIndex() ? builder.getI64Type() : type);
  diags.error(call.loc) << "cannot tell what '" << getBareName(call.callee)
                        << "' returns; give it to a variable with a type, as "
                           "in 'f32 x = ...'";
  return Invalid();
}

Scalar IRGen::emitScalarFor(const ast::Expr *expr, Type wanted) {
  const ast::CallExpr *call = getForeignCall(expr);
  auto guard = at(expr->loc);
  return toScalar(call ? emitForeignValue(*call, wanted) : emit(expr));
}

Type IRGen::getAssignedType(const ast::Expr *target) {
  while (true) {
    if (const auto *call = dyn_cast<ast::CallExpr>(target))
      target = call->callee;
    else if (const auto *member = dyn_cast<ast::MemberExpr>(target))
      target = member->base;
    else if (const auto *list = dyn_cast<ast::ListExpr>(target);
             list && list->base)
      target = list->base;
    else
      break;
  }
  Symbol *symbol = lookup(getBareName(target));
  if (!symbol)
    return nullptr;
  if (const auto *variable = std::get_if<Variable>(&symbol->entity))
    return variable->type;
  if (const auto *span = std::get_if<Span>(&symbol->entity))
    return getSpanType(span->value).getElementType();
  const auto *future = std::get_if<Future>(&symbol->entity);
  return future && future->data ? getSpanType(future->data).getElementType()
                                : nullptr;
}

//===----------------------------------------------------------------------===//
// Statements of C++
//===----------------------------------------------------------------------===//

/// The names in `code` that are no members and are not qualified, each once.
static SetVector<StringRef> getFreeNames(StringRef code, MLIRContext *context) {
  // The text is in no file, and its errors are the C++ compiler's to report.
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(code, "", false),
                             SMLoc());
  ScopedDiagnosticHandler silence(context,
                                  [](Diagnostic &) { return success(); });
  Diagnostics ignored(sources, context);
  Lexer lexer(code, ignored);
  SetVector<StringRef> names;
  StringRef previous;
  for (Token token = lexer.lex(); !token.is(Token::Kind::End);
       previous = token.text, token = lexer.lex())
    if (token.is(Token::Kind::Identifier) && previous != "." &&
        previous != "::")
      names.insert(token.text);
  return names;
}

Entity IRGen::emitCppStatement(const ast::CallExpr &call) {
  const auto *code =
      call.args.size() == 1 ? dyn_cast<ast::StringExpr>(call.args[0]) : nullptr;
  if (!code || !kernel) {
    error() << (code ? "'__cpp__' must be inside a 'parallel'"
                     : "'__cpp__' takes a string of C++ statements");
    return Invalid();
  }
  Thunk thunk;
  std::string bindings;
  // A variable goes there and back through a buffer, which LLVM removes.
  SmallVector<std::pair<Variable, Element>> shared;
  for (StringRef name : getFreeNames(code->value, builder.getContext())) {
    Symbol *symbol = lookup(name);
    Entity entity = symbol ? emitName(name) : Entity();
    const auto *scalar = std::get_if<Scalar>(&entity);
    const auto *variable =
        scalar ? std::get_if<Variable>(&symbol->entity) : nullptr;
    std::string declaration = "const auto ", value;
    if (variable && kernel->isAncestor(variable->slot.getDefiningOp())) {
      Element cell{buildAlloc(builder, loc(), Storage::Local,
                              scalar->type.isIndex() ? builder.getI64Type()
                                                     : scalar->type,
                              {builder.getIndexAttr(1)}),
                   {makeIndex(0).value}};
      store(cell, *scalar);
      shared.emplace_back(*variable, cell);
      declaration = "auto &";
      value = "*" + *passSpan(thunk, Span{cell.span}, false);
    } else if (scalar) {
      value = passScalar(thunk, *scalar);
    } else if (std::holds_alternative<Span>(entity)) {
      value = passSpan(thunk, entity, false).value_or("nullptr");
    } else {
      continue;
    }
    bindings += (declaration + name + " = " + value + "; ").str();
  }
  Entity result = emitThunk(thunk,
                            bindings + "{" + writeLineMarker(loc()) +
                                code->value.str() + "\n;}",
                            nullptr);
  for (auto &[variable, cell] : shared)
    store(variable, load(cell));
  return result;
}
