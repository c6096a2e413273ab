//===- Entry.cpp - The way into and out of a function ---------------------===//

#include "HostBuilder.h"
#include "croq/Dialect/TileFlow/IR/KernelOps.h"
#include "croq/Target/Signature.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

//===----------------------------------------------------------------------===//
// Signatures
//===----------------------------------------------------------------------===//

static Parameter::Extent describeExtent(SpanTypeInterface span, unsigned dim) {
  if (ShapedType::isStatic(span.getShape()[dim]))
    return span.getShape()[dim];
  if (StringAttr symbol = span.getSymbol(dim))
    return symbol.str();
  return {};
}

static FailureOr<Parameter> describeValue(Location loc, Type type,
                                          DictionaryAttr attrs) {
  auto has = [&](StringRef name) { return attrs && attrs.contains(name); };
  auto span = dyn_cast<SpanTypeInterface>(type);
  Type element = span ? span.getElementType() : type;
  if (element.isSignlessInteger() && has(TileFlowDialect::kUnsignedAttr))
    element =
        IntegerType::get(type.getContext(), element.getIntOrFloatBitWidth(),
                         IntegerType::Unsigned);

  Parameter parameter;
  parameter.type = lookupElementType(element);
  if (!parameter.type || (span && !span.isInGlobalMemory()))
    return emitError(loc, "a function cannot take or return ") << type;
  parameter.isStream = has(kStreamAttr);
  if (!span)
    return parameter;
  parameter.storage = span.getStorage() == Storage::Host
                          ? Parameter::Storage::Host
                          : Parameter::Storage::Global;
  parameter.written = has(TileFlowDialect::kWrittenAttr);
  for (unsigned dim : llvm::seq(span.getRank()))
    parameter.shape.push_back(describeExtent(span, dim));
  return parameter;
}

/// Names the extents that a returned buffer takes from the parameters, so that
/// a tracing host knows the result's shape without a call.
static void nameResultExtents(func::FuncOp function, Parameter &result) {
  auto returns = function.getOps<func::ReturnOp>();
  if (!llvm::hasSingleElement(returns))
    return;
  auto buffer = (*returns.begin()).getOperand(0).getDefiningOp<AllocOp>();
  if (!buffer)
    return;
  auto dynamicExtents =
      llvm::make_filter_range(result.shape, [](Parameter::Extent &extent) {
        return !std::holds_alternative<int64_t>(extent);
      });
  for (auto [extent, value] : zip(dynamicExtents, buffer.getDynamicExtents())) {
    auto source = value.getDefiningOp<ExtentOp>();
    if (source && isa<BlockArgument>(source.getSpan()))
      extent = describeExtent(getSpanType(source.getSpan()), source.getDim());
  }
}

static FailureOr<Signature> describeFunction(func::FuncOp function) {
  if (function.getNumResults() > 1)
    return function.emitError("a function has at most one result");
  Signature signature;
  signature.name = function.getName();
  for (BlockArgument argument : function.getArguments()) {
    unsigned index = argument.getArgNumber();
    FailureOr<Parameter> parameter = describeValue(
        argument.getLoc(), argument.getType(), function.getArgAttrDict(index));
    if (failed(parameter))
      return failure();
    auto name = function.getArgAttrOfType<StringAttr>(
        index, TileFlowDialect::kNameAttr);
    parameter->name = name ? name.str() : "arg" + std::to_string(index);
    signature.parameters.push_back(*parameter);
  }
  if (function.getNumResults() == 0)
    return signature;
  signature.result =
      describeValue(function.getLoc(), function.getResultTypes().front(),
                    function.getResultAttrDict(0));
  if (!signature.result)
    return failure();
  nameResultExtents(function, *signature.result);
  return signature;
}

//===----------------------------------------------------------------------===//
// Entries
//===----------------------------------------------------------------------===//

namespace {
class EntryBuilder {
public:
  EntryBuilder(func::FuncOp function, const Signature &signature,
               const LLVMTypeConverter &converter, HostGlobals &globals)
      : function(function), signature(signature), converter(converter),
        rewriter(function), builder(function.getLoc(), rewriter, globals) {}

  void build();

private:
  struct SpanArgument {
    const Parameter &parameter;
    BlockArgument original;
    Value span;
  };

  void createEntry();
  Value loadArgumentPointer(unsigned index);
  void checkShape(const SpanArgument &argument);
  void checkOverlaps(const SpanArgument &argument);
  void checkLayout(const SpanArgument &argument);
  void stage(SpanArgument &argument);
  void lowerReturn(func::ReturnOp op);
  Value isEqual(Value left, Value right) {
    return LLVM::ICmpOp::create(builder, LLVM::ICmpPredicate::eq, left, right);
  }

  func::FuncOp function;
  const Signature &signature;
  const LLVMTypeConverter &converter;
  IRRewriter rewriter;
  HostBuilder builder;
  LLVM::LLVMFuncOp entry;
  SmallVector<SpanArgument> spans;
  /// The first extent of each symbol, and the words that say where it is.
  llvm::StringMap<std::pair<Value, std::string>> symbols;
};
} // namespace

void EntryBuilder::createEntry() {
  Type pointer = builder.getPointerType(), status = builder.getI32Type();
  builder.setInsertionPointToEnd(builder.getGlobals().getModule().getBody());
  entry = LLVM::LLVMFuncOp::create(
      builder, (kEntryPrefix + signature.name).str(),
      LLVM::LLVMFunctionType::get(status, {pointer, pointer}));
  Block *start = entry.addEntryBlock(builder);
  Block *exit = builder.createBlock(&entry.getBody(), entry.end(), status,
                                    builder.getLoc());
  LLVM::ReturnOp::create(builder,
                         builder.call("croqEndCall", exit->getArgument(0)));
  builder.setInsertionPointToStart(start);
  builder.checkedCall("croqBeginCall", {});
}

Value EntryBuilder::loadArgumentPointer(unsigned index) {
  return builder.load(
      builder.getPointerType(),
      builder.offset(entry.getArgument(1), index * sizeof(void *)));
}

void EntryBuilder::checkShape(const SpanArgument &argument) {
  const Parameter &parameter = argument.parameter;
  builder.checkedCall(
      "croqCheckSpan",
      {builder.where(), builder.string(parameter.name), argument.span,
       builder.i32(parameter.type->code),
       builder.i32(static_cast<int64_t>(parameter.shape.size()))});

  for (auto [dim, expected] : llvm::enumerate(parameter.shape)) {
    Value actual = builder.extent(argument.span, dim);
    std::string place = AssertOp::escape(
        llvm::formatv("dimension {0} of parameter '{1}'", dim, parameter.name)
            .str());
    if (const auto *fixed = std::get_if<int64_t>(&expected))
      builder.require(isEqual(actual, builder.i64(*fixed)),
                      place + " must be " + std::to_string(*fixed) +
                          ", but is {0}",
                      actual);
    const auto *symbol = std::get_if<std::string>(&expected);
    if (!symbol)
      continue;
    auto [known, isNew] = symbols.try_emplace(*symbol, actual, place);
    auto &[first, firstPlace] = known->second;
    if (!isNew)
      builder.require(isEqual(actual, first),
                      AssertOp::escape(*symbol) + " is {0} in " + firstPlace +
                          ", but {1} in " + place,
                      {first, actual});
  }
}

void EntryBuilder::checkOverlaps(const SpanArgument &argument) {
  const Parameter &parameter = argument.parameter;
  if (!parameter.written)
    return;
  auto inPlace = function.getArgAttrOfType<DenseI64ArrayAttr>(
      argument.original.getArgNumber(), TileFlowDialect::kInPlaceAttr);
  // A host span may be a device array too: see croqAdoptSpan.
  for (const SpanArgument &other : spans) {
    bool mayBeIdentical =
        inPlace &&
        is_contained(inPlace.asArrayRef(), other.original.getArgNumber());
    builder.checkedCall("croqCheckOverlap",
                        {builder.where(), builder.string(parameter.name),
                         argument.span, builder.string(other.parameter.name),
                         &other == &argument ? builder.null() : other.span,
                         builder.i32(mayBeIdentical)});
  }
}

void EntryBuilder::stage(SpanArgument &argument) {
  if (argument.parameter.storage != Parameter::Storage::Host)
    return;
  Value host = std::exchange(argument.span, builder.reserveSpan());
  builder.checkedCall(
      "croqStage",
      {host, builder.i32(argument.parameter.written), argument.span});
}

/// Checks the strides and the alignment that the parameter's type states.
void EntryBuilder::checkLayout(const SpanArgument &argument) {
  SpanTypeInterface type = getSpanType(argument.original);
  std::string name =
      "parameter '" + AssertOp::escape(argument.parameter.name) + "'";
  for (unsigned dim : llvm::seq(type.getRank())) {
    int64_t expected = type.getStride(dim);
    if (ShapedType::isDynamic(expected))
      continue;
    Value stride = builder.stride(argument.span, dim);
    Value isRight = isEqual(stride, builder.i64(expected));
    Value extent = builder.extent(argument.span, dim);
    Value isUnused = LLVM::ICmpOp::create(builder, LLVM::ICmpPredicate::sle,
                                          extent, builder.i64(1));
    builder.require(LLVM::OrOp::create(builder, isRight, isUnused),
                    llvm::formatv("stride {0} of {1} must be {2}, but is {{0}",
                                  dim, name, expected)
                        .str(),
                    stride);
  }
  if (int64_t alignment = type.getAlignment())
    builder.require(buildIsAligned(builder, argument.span, type, alignment),
                    "the rows of " + name + " must be aligned to " +
                        std::to_string(alignment) + " bytes",
                    {});
}

void EntryBuilder::lowerReturn(func::ReturnOp op) {
  builder.setLoc(op.getLoc());
  builder.setInsertionPoint(op);
  for (Value operand : op.getOperands()) {
    Value value =
        buildCast(builder, converter.convertType(operand.getType()), operand);
    Value result = loadArgumentPointer(signature.parameters.size());
    Parameter::Storage storage = signature.result->storage;
    if (storage == Parameter::Storage::Scalar)
      builder.store(value, result);
    else
      builder.checkedCall(
          "croqReturnSpan",
          {value, builder.i32(storage == Parameter::Storage::Host), result});
  }
  builder.leave(builder.i32(CROQ_OK));
  op.erase();
}

void EntryBuilder::build() {
  createEntry();
  SmallVector<Value> values;
  for (auto [parameter, original] :
       zip_equal(signature.parameters, function.getArguments())) {
    Value value = loadArgumentPointer(original.getArgNumber());
    if (parameter.storage == Parameter::Storage::Scalar)
      value = builder.load(converter.convertType(original.getType()), value);
    else
      spans.push_back({parameter, original, value});
    values.push_back(value);
  }

  auto forEachSpan = [&](function_ref<void(SpanArgument &)> action) {
    for (SpanArgument &argument : spans) {
      builder.setLoc(argument.original.getLoc());
      action(argument);
    }
  };
  forEachSpan([&](SpanArgument &argument) { checkShape(argument); });
  forEachSpan([&](SpanArgument &argument) { checkOverlaps(argument); });
  forEachSpan([&](SpanArgument &argument) {
    stage(argument);
    checkLayout(argument);
    values[argument.original.getArgNumber()] = argument.span;
  });

  for (auto [value, type] : zip_equal(values, function.getArgumentTypes()))
    value = buildCast(builder, type, value);
  Block *body = &function.front();
  rewriter.inlineRegionBefore(function.getBody(), &entry.getBody().back());
  rewriter.mergeBlocks(body, builder.getInsertionBlock(), values);
  for (func::ReturnOp op : llvm::to_vector(entry.getOps<func::ReturnOp>()))
    lowerReturn(op);
}

FailureOr<Signature> croq::buildEntry(func::FuncOp function,
                                      const LLVMTypeConverter &converter,
                                      HostGlobals &globals) {
  if (function.isExternal() || !function.isPublic())
    return function.emitError(
        "only public functions with a body are supported");
  FailureOr<Signature> signature = describeFunction(function);
  if (succeeded(signature))
    EntryBuilder(function, *signature, converter, globals).build();
  return signature;
}
