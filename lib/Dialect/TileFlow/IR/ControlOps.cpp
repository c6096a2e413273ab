//===- ControlOps.cpp - Parallel levels, loops and barriers ---------------===//

#include "croq/Dialect/TileFlow/IR/KernelOps.h"
#include "croq/Dialect/TileFlow/IR/TileFlowOps.h"
#include "croq/Target/Arch.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/DialectImplementation.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

//===----------------------------------------------------------------------===//
// The syntax `(%i, %j) in (%m, %n) ... { ... }`
//===----------------------------------------------------------------------===//

using Indices = SmallVector<OpAsmParser::Argument>;

static void addBody(OpBuilder &builder, OperationState &state,
                    size_t numIndices) {
  Block &body = state.addRegion()->emplaceBlock();
  for (size_t i = 0; i < numIndices; ++i)
    body.addArgument(builder.getIndexType(), state.location);
}

static ParseResult parseIndexOperands(OpAsmParser &parser,
                                      OperationState &state,
                                      OpAsmParser::Delimiter delimiter,
                                      int32_t &count) {
  SmallVector<OpAsmParser::UnresolvedOperand> operands;
  if (parser.parseOperandList(operands, delimiter))
    return failure();
  count = static_cast<int32_t>(operands.size());
  return parser.resolveOperands(operands, parser.getBuilder().getIndexType(),
                                state.operands);
}

/// Parses `keyword operands` if the keyword is there.
static ParseResult parseOptionalClause(OpAsmParser &parser,
                                       OperationState &state, StringRef keyword,
                                       OpAsmParser::Delimiter delimiter,
                                       int32_t &count) {
  count = 0;
  if (failed(parser.parseOptionalKeyword(keyword)))
    return success();
  return parseIndexOperands(parser, state, delimiter, count);
}

static ParseResult parseIndices(OpAsmParser &parser, OperationState &state,
                                Indices &indices, int32_t &numBounds) {
  if (parser.parseArgumentList(indices, OpAsmParser::Delimiter::Paren) ||
      parser.parseKeyword("in"))
    return failure();
  for (OpAsmParser::Argument &index : indices)
    index.type = parser.getBuilder().getIndexType();
  return parseIndexOperands(parser, state, OpAsmParser::Delimiter::Paren,
                            numBounds);
}

static ParseResult parseBody(OpAsmParser &parser, OperationState &state,
                             ArrayRef<OpAsmParser::Argument> indices) {
  Region *body = state.addRegion();
  if (parser.parseOptionalAttrDictWithKeyword(state.attributes) ||
      parser.parseRegion(*body, indices))
    return failure();
  if (body->empty())
    body->emplaceBlock();
  return success();
}

static void printIndices(OpAsmPrinter &printer, IndexedRegionOpInterface op) {
  printer << " (" << op.getIndices() << ") in (" << op.getBounds() << ')';
}

static void printBody(OpAsmPrinter &printer, Operation *op) {
  printer.printOptionalAttrDictWithKeyword(
      op->getDiscardableAttrDictionary().getValue());
  printer << ' ';
  printer.printRegion(op->getRegion(0), /*printEntryBlockArgs=*/false);
}

template <typename Enum>
static ParseResult parseEnum(OpAsmParser &parser, Enum &value) {
  FailureOr<Enum> parsed = FieldParser<Enum>::parse(parser);
  if (failed(parsed))
    return failure();
  value = *parsed;
  return success();
}

LogicalResult tileflow::detail::verifyIndexedRegion(Operation *operation) {
  auto op = cast<IndexedRegionOpInterface>(operation);
  if (operation->getRegion(0).empty())
    return op->emitOpError("needs a body");
  if (op.getIndices().size() != op.getBounds().size() ||
      !llvm::all_of(op.getIndices(),
                    [](Value index) { return index.getType().isIndex(); }))
    return op->emitOpError() << "needs one index for each of its "
                             << op.getBounds().size() << " bounds";
  return success();
}

//===----------------------------------------------------------------------===//
// ParallelOp
//===----------------------------------------------------------------------===//

void ParallelOp::build(OpBuilder &builder, OperationState &state, Level level,
                       ValueRange bounds) {
  state.addOperands(bounds);
  state.getOrAddProperties<Properties>().setLevel(
      LevelAttr::get(builder.getContext(), level));
  addBody(builder, state, bounds.size());
}

ParseResult ParallelOp::parse(OpAsmParser &parser, OperationState &state) {
  Level level = Level::Auto;
  Indices indices;
  int32_t numBounds = 0;
  if (parseEnum(parser, level) ||
      parseIndices(parser, state, indices, numBounds))
    return failure();
  state.getOrAddProperties<Properties>().setLevel(
      LevelAttr::get(parser.getContext(), level));
  return parseBody(parser, state, indices);
}

void ParallelOp::print(OpAsmPrinter &printer) {
  printer << ' ' << stringifyLevel(getLevel());
  printIndices(printer, *this);
  printBody(printer, *this);
}

LogicalResult ParallelOp::verify() {
  if (getBounds().empty() || getBounds().size() > 3)
    return emitError() << "a parallel level has 1 to 3 indices, not "
                       << getBounds().size();
  return success();
}

//===----------------------------------------------------------------------===//
// ForeachOp
//===----------------------------------------------------------------------===//

void ForeachOp::build(OpBuilder &builder, OperationState &state,
                      ValueRange bounds, ValueRange starts, ValueRange steps) {
  auto &sizes = state.getOrAddProperties<Properties>().operandSegmentSizes;
  for (auto [size, operands] :
       llvm::zip(sizes, std::array{bounds, starts, steps})) {
    size = static_cast<int32_t>(operands.size());
    state.addOperands(operands);
  }
  addBody(builder, state, bounds.size());
}

ParseResult ForeachOp::parse(OpAsmParser &parser, OperationState &state) {
  auto &properties = state.getOrAddProperties<Properties>();
  auto &[bounds, starts, steps] = properties.operandSegmentSizes;
  constexpr auto paren = OpAsmParser::Delimiter::Paren;
  Indices indices;
  if (parseIndices(parser, state, indices, bounds) ||
      parseOptionalClause(parser, state, "from", paren, starts) ||
      parseOptionalClause(parser, state, "step", paren, steps))
    return failure();
  if (succeeded(parser.parseOptionalKeyword("pipeline")) &&
      parser.parseCustomAttributeWithFallback(properties.pipeline))
    return failure();
  if (succeeded(parser.parseOptionalKeyword("unroll")) &&
      parser.parseAttribute(properties.unroll,
                            parser.getBuilder().getI64Type()))
    return failure();
  return parseBody(parser, state, indices);
}

void ForeachOp::print(OpAsmPrinter &printer) {
  printIndices(printer, *this);
  if (!getStarts().empty())
    printer << " from (" << getStarts() << ')';
  if (!getSteps().empty())
    printer << " step (" << getSteps() << ')';
  if (getPipeline()) {
    printer << " pipeline ";
    printer.printStrippedAttrOrType(getPipelineAttr());
  }
  if (getUnroll())
    printer << " unroll " << *getUnroll();
  printBody(printer, *this);
}

static LogicalResult verifyUnrolling(ForeachOp innermost) {
  constexpr uint64_t kMaxCopies = 1024;
  uint64_t copies = 1;
  for (ForeachOp loop = innermost; loop;
       loop = loop->getParentOfType<ForeachOp>()) {
    uint64_t trips =
        getConstantIntValue(loop.getBounds().back()).value_or(INT64_MAX);
    copies = llvm::SaturatingMultiply(
        copies, std::min(trips, loop.getUnroll().value_or(1)));
  }
  if (copies <= kMaxCopies)
    return success();
  return emitError(innermost.getLoc(), "unrolling would make more than ")
         << kMaxCopies << " copies of this loop's body";
}

LogicalResult ForeachOp::verify() {
  if (getBounds().empty())
    return emitOpError("needs an index");
  for (ValueRange list : {getStarts(), getSteps()})
    if (!list.empty() && list.size() != getBounds().size())
      return emitOpError() << "needs a start and a step for each of its "
                           << getBounds().size() << " indices, or for none";
  return getUnroll() ? verifyUnrolling(*this) : success();
}

//===----------------------------------------------------------------------===//
// ApplyOp
//===----------------------------------------------------------------------===//

void ApplyOp::build(OpBuilder &builder, OperationState &state,
                    ValueRange bounds) {
  state.addOperands(bounds);
  addBody(builder, state, bounds.size());
}

ParseResult ApplyOp::parse(OpAsmParser &parser, OperationState &state) {
  auto &properties = state.getOrAddProperties<Properties>();
  Indices indices;
  int32_t numBounds = 0;
  if (parseIndices(parser, state, indices, numBounds) ||
      (succeeded(parser.parseOptionalKeyword("layout")) &&
       parser.parseCustomAttributeWithFallback(properties.layout)) ||
      (succeeded(parser.parseOptionalKeyword("team")) &&
       parser.parseCustomAttributeWithFallback(properties.team)))
    return failure();
  return parseBody(parser, state, indices);
}

void ApplyOp::print(OpAsmPrinter &printer) {
  printIndices(printer, *this);
  if (getLayout()) {
    printer << " layout ";
    printer.printStrippedAttrOrType(getLayoutAttr());
  }
  if (getTeam()) {
    printer << " team ";
    printer.printStrippedAttrOrType(getTeamAttr());
  }
  printBody(printer, *this);
}

LogicalResult ApplyOp::verify() {
  if (getBounds().empty() || getBounds().size() > kMaxRank)
    return emitError() << "'apply' has 1 to " << kMaxRank << " indices, not "
                       << getBounds().size();
  if (getLayout())
    for (DigitAttr digit : getLayoutAttr().getDigits())
      if (digit.getDim() >= std::ssize(getBounds()))
        return emitOpError() << "has no index " << digit.getDim()
                             << ", which its layout names";
  WalkResult result = getBody()->walk([](Operation *op) {
    if (isa<StoreOp, AtomicOp, PrintOp>(op) ||
        !isa<CollectiveOpInterface, ParallelOp, InThreadsOp, BarrierOp, AllocOp,
             WaitOp, EventAllocOp, EventWaitOp, EventCountersOp, NamedBarrierOp,
             FutureWaitOp, FutureRotateOp>(op))
      return WalkResult::advance();
    op->emitError("the body of an 'apply' holds scalar statements only");
    return WalkResult::interrupt();
  });
  return failure(result.wasInterrupted());
}

//===----------------------------------------------------------------------===//
// InThreadsOp and BarrierOp
//===----------------------------------------------------------------------===//

void InThreadsOp::build(OpBuilder &builder, OperationState &state,
                        Value condition, bool async) {
  state.addOperands(condition);
  if (async)
    state.getOrAddProperties<Properties>().setAsync(builder.getUnitAttr());
  addBody(builder, state, 0);
}

LogicalResult InThreadsOp::verify() {
  if (!isInKernel(*this))
    return emitError("'inthreads' must be inside a 'parallel'");
  auto outer = (*this)->getParentOfType<InThreadsOp>();
  if (!getAsync() || !outer)
    return success();
  InFlightDiagnostic error =
      emitError("only an outermost 'inthreads' can be asynchronous");
  error.attachNote(outer.getLoc()) << "the enclosing one is here";
  return error;
}

LogicalResult BarrierOp::verify() {
  if (getLevel() == Level::Auto || getLevel() == Level::Thread)
    return emitError(
        "a barrier joins a cluster, a block, a group-4 or a group");
  if (getId() && (*getId() >= kNumNamedBarriers || !getThreads()))
    return emitOpError() << "needs an id below " << kNumNamedBarriers
                         << ", and a number of threads with it";
  return success();
}

LogicalResult SetRegistersOp::verify() {
  if (getCount() % 8 != 0)
    return emitOpError() << "needs a multiple of 8, not " << getCount();
  return success();
}

//===----------------------------------------------------------------------===//
// LaunchOp
//===----------------------------------------------------------------------===//

void LaunchOp::build(OpBuilder &builder, OperationState &state, StringRef name,
                     ValueRange bounds, Value threads) {
  state.addOperands(bounds);
  state.addOperands(threads);
  auto &properties = state.getOrAddProperties<Properties>();
  properties.setVariant(VariantAttr::get(builder.getContext(), Variant::Fast));
  properties.setName(builder.getStringAttr(name));
  properties.operandSegmentSizes = {static_cast<int32_t>(bounds.size()), 1, 0};
  addBody(builder, state, bounds.size());
}

ParseResult LaunchOp::parse(OpAsmParser &parser, OperationState &state) {
  auto &properties = state.getOrAddProperties<Properties>();
  auto &[bounds, threads, shared] = properties.operandSegmentSizes;
  constexpr auto bare = OpAsmParser::Delimiter::None;
  Variant variant = Variant::Fast;
  Indices indices;
  if (parseEnum(parser, variant) || parser.parseAttribute(properties.name) ||
      parseIndices(parser, state, indices, bounds) ||
      parseOptionalClause(parser, state, "threads", bare, threads) ||
      parseOptionalClause(parser, state, "shared", bare, shared))
    return failure();
  if (succeeded(parser.parseOptionalKeyword("cluster")) &&
      parser.parseCustomAttributeWithFallback(properties.cluster))
    return failure();
  properties.setVariant(VariantAttr::get(parser.getContext(), variant));
  return parseBody(parser, state, indices);
}

void LaunchOp::print(OpAsmPrinter &printer) {
  printer << ' ' << stringifyVariant(getVariant()) << ' ' << getNameAttr();
  printIndices(printer, *this);
  printer << " threads " << getThreads();
  if (getSharedBytes())
    printer << " shared " << getSharedBytes();
  if (getCluster()) {
    printer << " cluster ";
    printer.printStrippedAttrOrType(getClusterAttr());
  }
  printBody(printer, *this);
}

LogicalResult LaunchOp::verify() {
  if (auto [bounds, threads, shared] = getProperties().operandSegmentSizes;
      threads != 1)
    return emitOpError("needs one count of threads");
  if (getBounds().size() > 3)
    return emitOpError() << "has a grid of at most 3 dimensions, not "
                         << getBounds().size();
  if (isInKernel(*this))
    return emitOpError("cannot be inside a kernel");
  if (getCluster() && (getCluster()->size() != 3 ||
                       llvm::any_of(getClusterAttr().asArrayRef(),
                                    [](int64_t size) {
                                      return size < 1 || size > kMaxClusterSize;
                                    }) ||
                       getClusterSize() > kMaxClusterSize))
    return emitOpError() << "needs three cluster sizes, for 1 to "
                         << kMaxClusterSize << " blocks in all";
  return success();
}
