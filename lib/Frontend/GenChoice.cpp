//===- GenChoice.cpp - Future variables and selections --------------------===//

#include "IRGen.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace croq;
using namespace croq::frontend;
using namespace croq::tileflow;

//===----------------------------------------------------------------------===//
// Future variables
//===----------------------------------------------------------------------===//

/// The variable that `entity` is, if any.
FutureVariable *IRGen::getFutureVariable(const Entity &entity) {
  const auto *future = std::get_if<Future>(&entity);
  return future && !future->data && !future->variables.empty()
             ? future->variables.front()
             : nullptr;
}

void IRGen::setDataType(FutureVariable &variable, SpanTypeInterface type) {
  variable.type = type;
  laterTypes.try_emplace(variable.declaration, type);
}

/// Returns false if the statement is about no future variable.
bool IRGen::assignFuture(const ast::Word &name, const ast::Expr *value) {
  const auto *operation = dyn_cast<ast::OperationExpr>(value);
  if (!operation || operation->family == "mma")
    return false;
  Symbol *symbol = lookup(name.text);
  FutureVariable *variable =
      symbol ? getFutureVariable(symbol->entity) : nullptr;
  bool isNew = futureDeclarations.contains(value);
  if (!isNew && !variable)
    return false;

  auto guard = at(name.loc);
  if (isNew)
    variable = &futureVariables.emplace_back(
        FutureVariable{create<FutureVariableOp>(name.text).getResult(), value});
  Entity result = operation->destination ? emit(value) : Nothing();
  if (const auto *future = std::get_if<Future>(&result)) {
    // The trigger that follows takes the future of `async<event>`.
    bool isBound = llvm::any_of(operation->modifiers, [](const auto &modifier) {
      return modifier.name.is("async") && !modifier.args.empty();
    });
    variable->latest = create<FutureAssignOp>(
        variable->handle, future->data, isBound ? Value() : future->completion);
    setDataType(*variable, getSpanType(future->data));
  }
  if (isNew && symbol && symbol->depth == scopes.size() &&
      std::holds_alternative<Future>(symbol->entity))
    symbol->entity = Invalid();
  if (isNew)
    declare(name,
            isInvalid(result) ? result : Future{nullptr, nullptr, {variable}});
  else if (isInvalid(result) && !variable->type)
    symbol->entity = Invalid();
  return true;
}

/// Whether nothing can have come between `op` and the current statement.
static bool surelyPrecedes(Operation *op, Block *current) {
  for (; op && current != op->getBlock();
       current = current->getParentOp()->getBlock())
    if (!isa<scf::IfOp, ParallelOp, InThreadsOp, ApplyOp>(
            current->getParentOp()))
      return false;
  return op;
}

Value IRGen::emitData(FutureVariable &variable) {
  if (surelyPrecedes(variable.latest, builder.getBlock()))
    return variable.latest.getData();
  if (!variable.type)
    variable.type = findLaterType(variable.declaration);
  if (variable.type)
    return create<FutureDataOp>(variable.type, variable.handle);
  if (!isLookingAhead)
    error() << "this future never gets a transfer, so it has no data";
  return nullptr;
}

/// Takes the future of the transfer that `variable` has just been given.
Value IRGen::takeCompletion(FutureVariable &variable) {
  FutureAssignOp assign = variable.latest;
  if (!assign || assign->getBlock() != builder.getBlock() ||
      !assign.getFuture()) {
    error() << "only an asynchronous transfer of this same body can be bound "
               "to an event";
    return nullptr;
  }
  Value completion = assign.getFuture();
  assign.getFutureMutable().clear();
  return completion;
}

/// The `after` of a transfer: it starts when these are complete.
LogicalResult IRGen::awaitPredecessors(ast::Exprs futures) {
  for (const ast::Expr *expr : futures) {
    auto guard = at(expr->loc);
    Entity entity = emit(expr);
    const auto *future = std::get_if<Future>(&entity);
    if (!future)
      return expected("a future", entity);
    if (future->completion)
      create<WaitOp>(future->completion);
    for (FutureVariable *variable : future->variables)
      create<FutureWaitOp>(variable->handle);
  }
  return success();
}

void IRGen::emitRotate(const ast::RotateStmt &stmt) {
  if (stmt.keyword == "swap" &&
      failed(checkArity("swap", stmt.operands.size(), 2)))
    return;
  SmallVector<FutureVariable *> variables;
  SmallVector<size_t> depths;
  for (const ast::Expr *operand : stmt.operands) {
    auto guard = at(operand->loc);
    Entity entity = emit(operand);
    Symbol *symbol = lookup(getBareName(operand));
    if (!symbol || !variables.emplace_back(getFutureVariable(entity)))
      return void(expected("the name of a transfer", entity));
    depths.push_back(symbol->depth);
  }
  if (!llvm::all_equal(depths))
    return void(error() << "futures that change places must be declared in the "
                           "same scope");
  SpanTypeInterface type;
  for (FutureVariable *variable : variables) {
    if (type && variable->type && describe(type) != describe(variable->type))
      return void(error() << "futures that change places must be alike, but "
                          << "one holds " << describe(type) << " and another "
                          << describe(variable->type));
    type = type ? type : variable->type;
  }
  for (FutureVariable *variable : variables) {
    variable->latest = nullptr;
    if (type)
      setDataType(*variable, type);
  }
  verified(create<FutureRotateOp>(llvm::map_to_vector(
      variables, [](FutureVariable *variable) { return variable->handle; })));
}

//===----------------------------------------------------------------------===//
// Selections
//===----------------------------------------------------------------------===//

/// A choice among accumulators gets its shape when they do.
Value IRGen::selectSpan(const Scalar &index, ArrayRef<Value> spans) {
  SpanTypeInterface first = getSpanType(spans.front());
  Value result = resultOf(create<SelectSpanOp>(
      SpanType::get(first.getStorage(), first.getElementType(),
                    first.getShape()),
      index.value, spans));
  if (auto *pending = unshaped.find(spans.front());
      result && pending != unshaped.end())
    unshaped.insert(
        {result,
         {pending->second.declaration, pending->second.elementType, {}}});
  return result;
}

Entity IRGen::selectScalar(const Scalar &index, ArrayRef<Entity> choices) {
  Scalar count = makeIndex(std::ssize(choices));
  require(applyBinary("&", applyBinary(">=", index, makeIndex(0)),
                      applyBinary("<", index, count)),
          "index {0} is outside a choice of {1}", {index.value, count.value});
  Scalar result = toScalar(choices.back());
  for (int64_t choice : llvm::reverse(llvm::seq(std::ssize(choices) - 1)))
    result = select(applyBinary("==", index, makeIndex(choice)),
                    toScalar(choices[choice]), result);
  return toEntity(result);
}

/// `select(index, choices...)`.
Entity IRGen::emitSelect(ast::Exprs args) {
  if (args.size() < 2) {
    error() << "'select' takes an index, and then what to choose from";
    return Invalid();
  }
  Scalar index = emitIndex(args.consume_front());
  SmallVector<Entity, 0> choices = llvm::map_to_vector<0>(
      args, [&](const ast::Expr *arg) { return emit(arg); });
  if (!index)
    return Invalid();
  if (std::holds_alternative<Scalar>(choices.front()))
    return selectScalar(index, choices);

  Future result;
  SmallVector<Value> spans;
  for (auto [arg, choice] : llvm::zip(args, choices)) {
    auto guard = at(arg->loc);
    if (!spans.emplace_back(toSpan(choice)))
      return Invalid();
    if (const auto *future = std::get_if<Future>(&choice))
      llvm::append_range(result.variables, future->variables);
  }
  result.data = selectSpan(index, spans);
  return result.data && std::holds_alternative<Future>(choices.front())
             ? result
             : toEntity(result.data);
}

//===----------------------------------------------------------------------===//
// Arrays of fragments
//===----------------------------------------------------------------------===//

/// Registers have no addresses, so each member is a fragment of its own.
Entity IRGen::emitFragmentArray(const DeclaredType &type,
                                const ast::Declarator &decl) {
  constexpr int64_t kMaxMembers = 64;
  FailureOr<Integers> shape = emitConstants(decl.arrayExtents);
  if (failed(shape))
    return Invalid();
  int64_t count = 1;
  for (int64_t extent : *shape) {
    if (extent < 1 || extent > kMaxMembers / count) {
      error() << "an array has 1 to " << kMaxMembers << " fragments";
      return Invalid();
    }
    count *= extent;
  }
  Fragments array{{}, llvm::to_vector<2>(*shape)};
  while (std::ssize(array.members) < count) {
    Value member = makeBuffer(type, decl, type.extents);
    if (!member)
      return Invalid();
    array.members.push_back(member);
  }
  return array;
}

/// `array[index]`.
Entity IRGen::emitFragmentIndex(const Fragments &array, const ast::Expr *expr) {
  Scalar index = emitIndex(expr);
  if (!index)
    return Invalid();
  int64_t extent = array.shape.front();
  int64_t stride = std::ssize(array.members) / extent;
  std::optional<int64_t> known = getConstantIntValue(index.value);
  if (known && (*known < 0 || *known >= extent)) {
    diags.error(expr->loc) << "index " << *known << " is outside an array of "
                           << extent << " fragments";
    return Invalid();
  }
  Fragments part{{}, llvm::to_vector<2>(llvm::drop_begin(array.shape))};
  for (int64_t member : llvm::seq(stride)) {
    SmallVector<Value> choices;
    for (int64_t choice : llvm::seq(extent))
      choices.push_back(array.members[choice * stride + member]);
    part.members.push_back(known ? choices[*known]
                                 : selectSpan(index, choices));
  }
  return part.shape.empty() ? toEntity(part.members.front()) : part;
}
