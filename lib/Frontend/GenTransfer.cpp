//===- GenTransfer.cpp - Transfers, futures and events --------------------===//

#include "IRGen.h"
#include "Parser.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace croq;
using namespace croq::frontend;
using namespace croq::tileflow;

//===----------------------------------------------------------------------===//
// Transfers
//===----------------------------------------------------------------------===//

/// What the modifiers of a `dma` or `tma` statement ask for.
struct IRGen::Transfer {
  Value source;
  bool isTma = false;
  StringRef kind;
  std::optional<Combiner> combiner;
  Integers permutation, low, high;
  TypedAttr padding;
  IntegerAttr swizzle;
  EvictionAttr eviction;
  bool isAsync = false;
  bool isMulticast = false;
  /// Of `async<event>`.
  std::optional<Events> event;
};

LogicalResult IRGen::readPadding(ast::Exprs args, Transfer &transfer) {
  if (args.size() != 4)
    return error() << "write 'pad<{low...}, {high...}, {between...}, value>'";
  FailureOr<Integers> low = emitConstants(args[0]);
  FailureOr<Integers> high = emitConstants(args[1]);
  FailureOr<Integers> between = emitConstants(args[2]);
  transfer.padding = emitElementConstant(args[3], transfer.source);
  if (failed(low) || failed(high) || failed(between) || !transfer.padding)
    return failure();
  transfer.low = *low;
  transfer.high = *high;
  if (*between != Integers(low->size(), 0))
    return diags.error(args[2]->loc) << "the padding between elements must be "
                                     << low->size() << " zeros";
  return success();
}

LogicalResult IRGen::readKind(const ast::Modifier &kind, Transfer &transfer) {
  auto guard = at(kind.name.loc);
  static constexpr StringRef kDmaKinds[] = {
      "copy", "transp", "pad", "add", "min", "max", "and", "or", "xor"};
  static constexpr StringRef kTmaKinds[] = {"copy", "load"};
  StringRef name = transfer.kind = kind.name.text;
  if (transfer.isTma && !llvm::is_contained(kTmaKinds, name))
    return refuseName("TMA transfer", name, kTmaKinds, {"transp", "pad"});
  if (!transfer.isTma && !llvm::is_contained(kDmaKinds, name))
    return refuseName("DMA transfer", name, kDmaKinds, {});
  if (name == "pad")
    return readPadding(kind.args, transfer);
  if (name == "transp") {
    FailureOr<Integers> permutation = emitConstants(kind.args);
    transfer.permutation = permutation.value_or(Integers());
    return permutation;
  }
  transfer.combiner = symbolizeCombiner(name);
  return checkArity(name, kind.args.size(), 0);
}

LogicalResult IRGen::readModifier(const ast::Modifier &modifier,
                                  Transfer &transfer) {
  auto guard = at(modifier.name.loc);
  StringRef name = modifier.name.text;
  if (name == "swiz" || name == "swizzle") {
    if (transfer.swizzle)
      return error() << "'" << name << "' is given twice";
    constexpr int64_t kDefaultBytes = 128;
    FailureOr<int64_t> bytes = kDefaultBytes;
    if (modifier.args.size() > 1)
      return checkArity(name, modifier.args.size(), 1);
    if (!modifier.args.empty())
      bytes = emitConstant(modifier.args.front());
    // Croqtile's tutorial counts in levels: none, then 64 bytes and up.
    if (bytes == 0)
      return success();
    if (bytes == 1 || bytes == 2 || bytes == 3)
      bytes = bytes == 1 ? 64 : kDefaultBytes;
    transfer.swizzle = builder.getI64IntegerAttr(bytes.value_or(0));
    return bytes;
  }
  if (StringRef policy = name;
      policy.consume_front("evict_") && symbolizeEviction(policy)) {
    if (transfer.eviction)
      return error() << "a transfer takes one eviction hint";
    transfer.eviction =
        EvictionAttr::get(builder.getContext(), *symbolizeEviction(policy));
    return checkArity(name, modifier.args.size(), 0);
  }
  transfer.isAsync |= name == "async";
  if (name == "async" && modifier.args.size() == 1) {
    Entity entity = emit(modifier.args.front());
    const auto *event = std::get_if<Events>(&entity);
    if (!event || !event->shape.empty())
      return expected("a single event", entity);
    transfer.event = *event;
    return success();
  }
  // L2 promotion is a hint, and the runtime has chosen its own.
  if (name == "promote") {
    FailureOr<Integers> bytes = emitConstants(modifier.args);
    if (succeeded(bytes) &&
        (bytes->size() != 1 ||
         !llvm::is_contained({64, 128, 256}, bytes->front())))
      return error() << "'promote' takes 64, 128 or 256 bytes";
    return bytes;
  }
  // Every transfer fills what lies outside its source, so `zfill` adds nothing.
  transfer.isMulticast |= name == "multicast";
  if (name == "async" || name == "zfill" || name == "multicast")
    return checkArity(name, modifier.args.size(), 0);
  return refuseName("modifier", name,
                    {"async", "swiz", "swizzle", "zfill", "evict_first",
                     "evict_last", "multicast", "promote"},
                    {"sp"});
}

/// A storage's name asks for a buffer of the shape that the transfer gives.
Value IRGen::emitDestination(const ast::Expr *expr, const Transfer &transfer) {
  StringRef storage = getBareName(expr);
  if (!isStorageName(storage))
    return emitSpan(expr);

  // A list that does not fit the source is refused with the transfer.
  auto guard = at(expr->loc);
  SmallVector<Value> shape = getValues(getShape(transfer.source));
  const Integers &permutation = transfer.permutation;
  Integers identity = llvm::to_vector<4>(llvm::seq<int64_t>(shape.size()));
  if (std::ranges::is_permutation(permutation, identity))
    shape = applyPermutation(shape, permutation);
  for (auto [extent, low, high] : llvm::zip(shape, transfer.low, transfer.high))
    for (int64_t amount : {low, high})
      extent = applyBinary("+", makeIndex(extent),
                           makeIndex(std::max<int64_t>(amount, 0)))
                   .value;
  return resultOf(buildAlloc(builder, loc(), *symbolizeStorage(storage),
                             getSpanType(transfer.source).getElementType(),
                             getAsOpFoldResult(shape), /*name=*/"",
                             /*implicit=*/true));
}

Operation *IRGen::createTransfer(const Transfer &transfer, Value dest) {
  auto createOp = [&]<typename OpT>(std::type_identity<OpT>, auto... extra) {
    Type future = transfer.isAsync
                      ? FutureType::get(OpT::getEngine(), getSpanType(dest))
                      : Type();
    return create<OpT>(future, transfer.source, dest, extra...,
                       transfer.swizzle,
                       /*grouped=*/false, /*team=*/TeamAttr())
        .getOperation();
  };
  if (transfer.isTma)
    return transfer.kind == "load" ||
                   getSpanType(dest).getStorage() == Storage::Shared
               ? createOp(std::type_identity<TmaLoadOp>(), transfer.eviction,
                          transfer.isMulticast)
               : createOp(std::type_identity<TmaStoreOp>());
  if (transfer.combiner)
    return createOp(std::type_identity<AtomicCopyOp>(), *transfer.combiner);
  if (transfer.kind == "transp")
    return createOp(std::type_identity<TransposeOp>(),
                    ArrayRef(transfer.permutation));
  if (transfer.kind == "pad")
    return createOp(std::type_identity<PadOp>(), ArrayRef(transfer.low),
                    ArrayRef(transfer.high), transfer.padding);
  return createOp(std::type_identity<CopyOp>());
}

Entity IRGen::emitTransfer(const ast::OperationExpr &expr) {
  if (!expr.destination) {
    error() << "'" << expr.family
            << ".any' declares a future, as in 'next = " << expr.family
            << ".any'";
    return Invalid();
  }
  if (failed(awaitPredecessors(expr.after)))
    return Invalid();
  Transfer transfer;
  transfer.isTma = expr.family == "tma";
  transfer.source = emitSpan(expr.operands.front());
  if (!transfer.source || failed(readKind(expr.modifiers.front(), transfer)))
    return Invalid();
  for (const ast::Modifier &modifier : expr.modifiers.drop_front())
    if (failed(readModifier(modifier, transfer)))
      return Invalid();
  if (transfer.combiner && isStorageName(getBareName(expr.destination))) {
    diags.error(expr.destination->loc)
        << "'dma." << transfer.kind << "' needs a destination to combine into";
    return Invalid();
  }

  Value dest = emitDestination(expr.destination, transfer);
  Operation *op = dest ? createTransfer(transfer, dest) : nullptr;
  if (!op || failed(verifyNewOp(op)))
    return Invalid();
  if (transfer.eviction && !isa<TmaLoadOp>(op))
    error() << "only a TMA load takes an eviction hint";
  if (transfer.isMulticast && !isa<TmaLoadOp>(op))
    error() << "only a TMA load can be multicast";
  Future future{cast<TransferOpInterface>(op).getFuture(), dest};
  if (transfer.event) {
    // An assignment to a future variable directly follows its transfer.
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPoint(op);
    announced[{builder.getBlock(), transfer.event->array}].emplace_back(
        getSlots(*transfer.event).front(), future.completion);
  }
  return future;
}

//===----------------------------------------------------------------------===//
// Events
//===----------------------------------------------------------------------===//

Entity IRGen::emitEventDecl(const DeclaredType &type,
                            const ast::Declarator &decl) {
  if (decl.init && getBareName(decl.init) != "ready") {
    diags.error(decl.init->loc) << "an event can only start as 'ready'";
    return Invalid();
  }
  FailureOr<Integers> shape = emitConstants(decl.arrayExtents);
  if (failed(shape))
    return Invalid();
  int64_t slots = 1;
  for (int64_t extent : *shape)
    if (extent < 1 || llvm::MulOverflow(slots, extent, slots))
      slots = 0;
  auto eventType = EventType::getChecked([&] { return error(); },
                                         builder.getContext(), slots);
  if (!eventType)
    return Invalid();

  Storage storage = symbolizeStorage(type.spec->storage.text)
                        .value_or(kernel ? Storage::Shared : Storage::Global);
  bool isReady = decl.init != nullptr;
  Value array =
      storage != Storage::Shared
          ? resultOf(create<EventCountersOp>(eventType, storage, decl.name.text,
                                             isReady, type.count.value_or(1)))
          : resultOf(create<EventAllocOp>(
                eventType, builder.getStringAttr(decl.name.text), isReady,
                type.count
                    ? builder.getDenseI64ArrayAttr(Integers(slots, *type.count))
                    : nullptr,
                /*offset=*/nullptr));
  if (!array)
    return Invalid();
  return Events{array, llvm::to_vector<2>(*shape)};
}

/// `events[index]`.
Entity IRGen::emitEventIndex(Events events, const ast::Expr *expr) {
  if (events.shape.empty()) {
    error() << "this is a single event, not an array";
    return Invalid();
  }
  Scalar index = emitIndex(expr);
  if (!index)
    return Invalid();
  Scalar extent = makeIndex(events.shape.front());
  events.shape.erase(events.shape.begin());
  // The dialect sees only the flat slot, and checks that.
  if (events.position || !events.shape.empty()) {
    Scalar isNatural = applyBinary(">=", index, makeIndex(0));
    require(applyBinary("&", isNatural, applyBinary("<", index, extent)),
            "the index {0} is outside an array of {1} events",
            {index.value, extent.value});
  }
  if (events.position)
    index = applyBinary(
        "+", applyBinary("*", makeIndex(events.position), extent), index);
  events.position = index.value;
  return events;
}

/// `events.at(order)`.
Entity IRGen::emitGeneration(Events events, ast::Exprs order) {
  if (events.position || events.shape.size() > 1) {
    error() << "'at' needs a whole array of events, with one dimension";
    return Invalid();
  }
  if (failed(checkArity("at", order.size(), 1)))
    return Invalid();
  Scalar index = emitIndex(order.front());
  if (!index)
    return Invalid();
  return Events{events.array, {}, index.value, /*isCyclic=*/true};
}

/// An array, or a row of one, stands for each of its events.
SmallVector<Value> IRGen::getSlots(const Events &events) {
  int64_t count = llvm::product_of(events.shape);
  Scalar first = events.position ? makeIndex(events.position) : makeIndex(0);
  first = applyBinary("*", first, makeIndex(count));
  return llvm::map_to_vector(llvm::seq(count), [&](int64_t slot) {
    return applyBinary("+", first, makeIndex(slot)).value;
  });
}

Value IRGen::toCompletion(const Entity &entity) {
  if (FutureVariable *variable = getFutureVariable(entity))
    return takeCompletion(*variable);
  const auto *future = std::get_if<Future>(&entity);
  if (!future)
    expected("a future", entity);
  else if (!future->completion)
    error() << "this transfer is not '.async', so it is already complete";
  return future ? future->completion : nullptr;
}

void IRGen::emitWait(const ast::SignalStmt &stmt) {
  // Futures that stand side by side are waited for together.
  SmallVector<Value> futures;
  auto waitForFutures = [&] {
    auto guard = at(stmt.loc);
    if (!futures.empty())
      create<WaitOp>(std::exchange(futures, {}));
  };
  for (const ast::Expr *operand : stmt.operands) {
    auto guard = at(operand->loc);
    Entity entity = emit(operand);
    if (const auto *events = std::get_if<Events>(&entity)) {
      waitForFutures();
      for (Value slot : getSlots(*events))
        create<EventWaitOp>(events->array, slot, events->isCyclic);
    } else if (!std::holds_alternative<Future>(entity)) {
      expected("a future or an event", entity);
    } else if (const auto &variables = std::get<Future>(entity).variables;
               !variables.empty()) {
      for (FutureVariable *variable : variables)
        create<FutureWaitOp>(variable->handle);
    } else if (Value completion = toCompletion(entity)) {
      futures.push_back(completion);
    }
  }
  waitForFutures();
}

/// It also binds the transfers of this body that named the event in
/// `async<...>`.
LogicalResult IRGen::trigger(const Events &events, Value slot,
                             SmallVector<Value> futures, bool isForCluster) {
  for (auto [named, future] :
       std::exchange(announced[{builder.getBlock(), events.array}], {})) {
    require(applyBinary("==", makeIndex(named), makeIndex(slot)),
            "a transfer names event {0} of the array, but the next trigger is "
            "for event {1}",
            {named, slot});
    futures.push_back(future);
  }
  return verifyNewOp(create<EventTriggerOp>(events.array, slot, events.isCyclic,
                                            futures, /*team=*/nullptr,
                                            isForCluster));
}

void IRGen::emitTrigger(const ast::SignalStmt &stmt) {
  bool isForCluster = stmt.scope.is("cluster");
  if (stmt.scope && !stmt.scope.is("block") && !isForCluster)
    return void(unsupported("'trigger." + stmt.scope.text + "'"));
  SmallVector<Value> futures;
  for (const ast::Expr *future : stmt.after) {
    auto guard = at(future->loc);
    if (!futures.emplace_back(toCompletion(emit(future))))
      return;
  }
  for (const ast::Expr *operand : stmt.operands) {
    auto guard = at(operand->loc);
    Entity entity = emit(operand);
    const auto *events = std::get_if<Events>(&entity);
    if (!events)
      return void(expected("an event", entity));
    for (Value slot : getSlots(*events))
      if (failed(trigger(*events, slot, futures, isForCluster)))
        return;
  }
}
