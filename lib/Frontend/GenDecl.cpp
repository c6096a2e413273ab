//===- GenDecl.cpp - Names, declarations and assignments ------------------===//

#include "IRGen.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace croq;
using namespace croq::frontend;
using namespace croq::tileflow;
using TypeKind = ast::TypeSpec::Kind;

//===----------------------------------------------------------------------===//
// Names
//===----------------------------------------------------------------------===//

IRGen::Symbol *IRGen::lookup(StringRef name) {
  for (llvm::StringMap<Symbol> &scope : llvm::reverse(scopes))
    if (auto found = scope.find(name); found != scope.end())
      return &found->second;
  return nullptr;
}

IRGen::Symbol *IRGen::resolve(StringRef name) {
  if (Symbol *symbol = lookup(name))
    return symbol;
  SmallVector<StringRef> visible;
  for (const llvm::StringMap<Symbol> &scope : scopes)
    llvm::append_range(visible, scope.keys());
  (void)diags.unknownName(here, "undeclared name", name, visible);
  // One error for a name is enough.
  scopes.back().try_emplace(name, Symbol{Invalid(), here, scopes.size()});
  return nullptr;
}

void IRGen::declare(const ast::Word &name, Entity entity) {
  if (!name || name.is("_"))
    return;
  Symbol &symbol = scopes.back()[name.text];
  if (!isInvalid(symbol.entity))
    (void)diags.error(name.loc, "redefinition of '" + name.text + "'",
                      symbol.loc, "the previous definition is here");
  if (typeDump)
    dumpType(name, entity);
  symbol = {std::move(entity), name.loc, scopes.size()};
}

//===----------------------------------------------------------------------===//
// Variables
//===----------------------------------------------------------------------===//

Entity IRGen::makeVariable(const Scalar &value) {
  if (!value)
    return Invalid();
  Variable variable{nullptr, value.type};
  {
    // A slot inside a loop would not be promoted to a register.
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(kernelBody ? kernelBody.getBody()
                                                : &function.front());
    variable.slot =
        create<memref::AllocaOp>(MemRefType::get({}, value.value.getType()));
  }
  slots.push_back(variable.slot);
  store(variable, value);
  return variable;
}

static bool isCaptured(const Variable &variable, Operation *kernel) {
  return kernel && !kernel->isAncestor(variable.slot.getDefiningOp());
}

/// Of a shared or global scalar.
std::optional<IRGen::Element> IRGen::getElement(const Variable &variable) {
  if (!isa<SpanTypeInterface>(variable.slot.getType()))
    return std::nullopt;
  return Element{variable.slot, {makeIndex(0).value}};
}

Scalar IRGen::load(const Variable &variable) {
  if (std::optional<Element> element = getElement(variable))
    return load(*element);
  // A kernel gets the value that a host variable has at its launch.
  OpBuilder::InsertionGuard guard(builder);
  if (isCaptured(variable, kernel))
    builder.setInsertionPoint(kernel);
  return {create<memref::LoadOp>(variable.slot), variable.type,
          /*isMutable=*/true};
}

Scalar IRGen::store(const Variable &variable, const Scalar &value) {
  if (std::optional<Element> element = getElement(variable))
    return store(*element, value);
  if (isCaptured(variable, kernel)) {
    (error() << "a kernel cannot assign to a variable of the host; declare it "
                "'global', or store to an element of a buffer")
            .attachNote(variable.slot.getLoc())
        << "the variable is declared here";
    return {};
  }
  Scalar converted = convert(value, variable.type);
  if (converted)
    create<memref::StoreOp>(converted.value, variable.slot);
  return converted;
}

//===----------------------------------------------------------------------===//
// Declarations
//===----------------------------------------------------------------------===//

/// Of the scalar types, only these two need `mutable` to be assigned again.
static bool isImmutable(const ast::TypeSpec &type) {
  return !type.isMutable && (type.element.is("int") || type.element.is("bool"));
}

/// What a name declared with `type` stands for. `value` is of that type.
Entity IRGen::bindScalar(const ast::TypeSpec &type, const Scalar &value) {
  if (!value)
    return Invalid();
  if (type.kind == TypeKind::Inferred) {
    if (!type.isMutable && !value.isMutable)
      return value;
    std::optional<int64_t> constant = getConstantIntValue(value.value);
    bool isInt = value.type.isIndex() && constant && llvm::isInt<32>(*constant);
    return makeVariable(isInt ? convert(value, builder.getI32Type()) : value);
  }
  if (!isImmutable(type))
    return makeVariable(value);
  Scalar constant = type.element.is("int") ? toIndex(value) : value;
  constant.isMutable = false;
  return constant;
}

/// A shared or global scalar is a buffer of one element.
Entity IRGen::emitStoredScalar(const DeclaredType &type,
                               const ast::Declarator &decl) {
  if (!type.element) {
    error() << "a " << type.spec->storage.text << " scalar needs a type";
    return Invalid();
  }
  Value buffer = makeBuffer(type, decl, {builder.getIndexAttr(1)});
  if (!buffer)
    return Invalid();
  if (!decl.init)
    create<FillOp>(convert(makeIndex(0), type.element).value, buffer);
  return Variable{buffer, type.element};
}

Entity IRGen::emitScalarDecl(const DeclaredType &type,
                             const ast::Declarator &decl) {
  const ast::TypeSpec &spec = *type.spec;
  if (!decl.arrayExtents.empty()) {
    error()
        << "a scalar cannot be an array; declare a buffer, such as 'f32 [8] "
        << decl.name.text << "'";
    return Invalid();
  }
  if (spec.storage && !spec.storage.is("local"))
    return emitStoredScalar(type, decl);
  if (!decl.init && (isImmutable(spec) || !type.element)) {
    error() << "'" << decl.name.text << "' needs an initial value";
    return Invalid();
  }
  Scalar value =
      decl.init ? emitScalarFor(decl.init, type.element) : makeIndex(0);
  // An immutable `int` keeps all that is known of an index.
  bool staysIndex = value && value.type.isIndex() && isImmutable(spec) &&
                    spec.element.is("int");
  return bindScalar(
      spec, type.element && !staysIndex ? convert(value, type.element) : value);
}

Entity IRGen::emitTupleDecl(const DeclaredType &type,
                            const ast::Declarator &decl) {
  FailureOr<Tuple> tuple = emitTuple(decl.init);
  if (failed(tuple))
    return Invalid();
  if (type.count && *type.count != std::ssize(tuple->members))
    error() << "'" << decl.name.text << "' is declared with rank "
            << *type.count << ", but its value has rank "
            << tuple->members.size();
  return *tuple;
}

/// An empty `shape` is that of an accumulator.
Value IRGen::makeBuffer(const DeclaredType &type, const ast::Declarator &decl,
                        ArrayRef<OpFoldResult> shape) {
  Storage storage =
      type.spec->kind == TypeKind::Fragment
          ? Storage::Register
          : symbolizeStorage(type.spec->storage.text).value_or(Storage::Host);
  Value buffer =
      shape.empty() ? makeAccumulator(decl.name.text, type.element, &decl)
                    : resultOf(buildAlloc(builder, loc(), storage, type.element,
                                          shape, decl.name.text));
  if (buffer && decl.init)
    (void)fill(buffer, decl.init);
  return buffer;
}

Entity IRGen::emitBufferDecl(const DeclaredType &type,
                             const ast::Declarator &decl) {
  if (type.count) {
    error() << "a buffer needs its extents, not only a rank";
    return Invalid();
  }
  if (type.spec->kind == TypeKind::Fragment && !decl.arrayExtents.empty())
    return emitFragmentArray(type, decl);
  FailureOr<Tuple> counts = emitTuple(decl.arrayExtents);
  if (failed(counts))
    return Invalid();
  for (const Scalar &count : counts->members)
    if (count.bound) {
      error()
          << "a bounded variable cannot size an array; its bound is '#name'";
      return Invalid();
    }
  Sizes shape(getAsOpFoldResult(getValues(*counts)));
  unsigned arrayRank = shape.size();
  llvm::append_range(shape, type.extents);
  Value buffer = makeBuffer(type, decl, shape);
  return buffer ? Span{buffer, arrayRank} : Entity();
}

Entity IRGen::emitDeclarator(const DeclaredType &type,
                             const ast::Declarator &decl) {
  switch (type.spec->kind) {
  case TypeKind::Inferred:
  case TypeKind::Scalar:
    return emitScalarDecl(type, decl);
  case TypeKind::Span:
  case TypeKind::Fragment:
    return emitBufferDecl(type, decl);
  case TypeKind::Shape:
  case TypeKind::Tuple:
    return emitTupleDecl(type, decl);
  case TypeKind::Event:
    return emitEventDecl(type, decl);
  case TypeKind::Void:
  case TypeKind::Stream:
    error() << "a variable cannot have this type";
    return Invalid();
  }
  llvm_unreachable("unknown kind of type");
}

FailureOr<IRGen::DeclaredType> IRGen::emitType(const ast::TypeSpec &spec) {
  bool isScalar =
      spec.kind == TypeKind::Scalar || spec.kind == TypeKind::Inferred;
  if (spec.isMutable && !isScalar)
    return error() << "only a scalar can be 'mutable'";
  if (spec.storage && !isScalar && spec.kind != TypeKind::Span &&
      spec.kind != TypeKind::Event)
    return error() << "only a buffer or an event has a storage";

  Type element = spec.element ? getScalarType(spec.element) : nullptr;
  FailureOr<Sizes> extents = emitSizes(spec.extents);
  FailureOr<int64_t> count = spec.count ? emitConstant(spec.count) : 0;
  if ((spec.element && !element) || failed(extents) || failed(count))
    return failure();
  return DeclaredType{&spec, element, *extents,
                      spec.count ? std::optional(*count) : std::nullopt};
}

void IRGen::emitDeclaration(const ast::DeclStmt &stmt) {
  FailureOr<DeclaredType> type = emitType(stmt.type);
  for (const ast::Declarator &decl : stmt.declarators) {
    auto guard = at(decl.name.loc);
    if (!diags.isSaturated())
      declare(decl.name,
              succeeded(type) ? emitDeclarator(*type, decl) : Entity());
  }
}

//===----------------------------------------------------------------------===//
// Assignments
//===----------------------------------------------------------------------===//

static bool isFragment(const Entity &entity) {
  const auto *span = std::get_if<Span>(&entity);
  return span && getSpanType(span->value).getStorage() == Storage::Register;
}

/// Reports an assignment to a name that stands for no variable.
void IRGen::refuseAssignment(StringRef name, const Symbol &symbol) {
  if (isInvalid(symbol.entity))
    return;
  (void)diags.error(here, "cannot assign to '" + name + "', which is immutable",
                    symbol.loc,
                    std::holds_alternative<Scalar>(symbol.entity)
                        ? "declare it 'mutable' here to change it"
                        : "it is declared here");
}

std::pair<Scalar, Scalar> IRGen::emitUpdate(const ast::Expr *target,
                                            StringRef op, const Scalar &value) {
  auto combine = [&](const Scalar &old) {
    return op.empty() ? value : applyBinary(op, old, value);
  };
  if (StringRef name = getBareName(target); !name.empty()) {
    auto guard = at(target->loc);
    Symbol *symbol = resolve(name);
    if (!symbol)
      return {};
    if (const auto *variable = std::get_if<Variable>(&symbol->entity)) {
      Scalar old = op.empty() ? Scalar() : load(*variable);
      return {old, store(*variable, combine(old))};
    }
    refuseAssignment(name, *symbol);
    return {};
  }

  FailureOr<Element> element = emitElement(target);
  if (failed(element))
    return {};
  auto guard = at(target->loc);
  Scalar old = op.empty() ? Scalar() : load(*element);
  return {old, store(*element, combine(old))};
}

/// `name = value`, where `name` is no variable.
void IRGen::emitDefinition(const ast::Word &name, const ast::Expr *value) {
  if (assignFuture(name, value))
    return;
  const auto *operation = dyn_cast<ast::OperationExpr>(value);
  Entity entity = operation && operation->family == "mma"
                      ? emitMma(*operation, name.text)
                      : emit(value);
  auto guard = at(name.loc);
  if (std::holds_alternative<Nothing>(entity)) {
    diags.error(value->loc) << "this gives no value for '" << name.text << "'";
    entity = Invalid();
  } else if (getFutureVariable(entity)) {
    error() << "this future is given other transfers, so it cannot have a "
               "second name; use 'swap', or name its '.data'";
    entity = Invalid();
  }

  Symbol *previous = lookup(name.text);
  if (previous && !isInvalid(previous->entity)) {
    if (isInvalid(entity))
      return;
    bool isLocal = previous->depth == scopes.size();
    bool areFutures = std::holds_alternative<Future>(entity) &&
                      std::holds_alternative<Future>(previous->entity);
    bool areFragments = isFragment(entity) && isFragment(previous->entity);
    if (areFragments &&
        std::get<Span>(entity).value == std::get<Span>(previous->entity).value)
      return;
    if (isLocal && !areFutures && !(operation && isFragment(previous->entity)))
      return refuseAssignment(name.text, *previous);
    if (isLocal)
      previous->entity = Invalid();
    else
      (diags.warning(here) << "this declares a new '" << name.text
                           << "', and leaves the outer one as it is")
              .attachNote(diags.getLocation(previous->loc))
          << "the outer one is immutable";
  }
  if (const auto *scalar = std::get_if<Scalar>(&entity))
    entity = bindScalar(ast::TypeSpec(), *scalar);
  declare(name, std::move(entity));
}

void IRGen::emitAssignment(const ast::AssignStmt &stmt) {
  StringRef name = getBareName(stmt.target);
  Symbol *symbol = lookup(name);
  if (!stmt.op.empty() && symbol && isFragment(symbol->entity)) {
    Scalar operand = emitScalar(stmt.value);
    if (Value fragment = emitSpan(stmt.target))
      updateElements(fragment, [&](const Element &element) {
        return applyBinary(stmt.op, load(element), operand);
      });
    return;
  }
  if (!name.empty() && stmt.op.empty() &&
      !(symbol && std::holds_alternative<Variable>(symbol->entity)))
    emitDefinition({name, stmt.target->loc}, stmt.value);
  else
    emitUpdate(stmt.target, stmt.op,
               emitScalarFor(stmt.value, getAssignedType(stmt.target)));
}
