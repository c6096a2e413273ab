//===- SystolicOps.cpp - Arrays of processing elements --------------------===//

#include "croq/Dialect/TileFlow/IR/SystolicOps.h"
#include "croq/Target/Arch.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

static ParseResult
parseIndexedBody(OpAsmParser &parser,
                 SmallVectorImpl<OpAsmParser::UnresolvedOperand> &bounds,
                 Region &body) {
  SmallVector<OpAsmParser::Argument> indices;
  if (parser.parseArgumentList(indices, OpAsmParser::Delimiter::Paren) ||
      parser.parseKeyword("in") ||
      parser.parseOperandList(bounds, OpAsmParser::Delimiter::Paren))
    return failure();
  for (OpAsmParser::Argument &index : indices)
    index.type = parser.getBuilder().getIndexType();
  return parser.parseRegion(body, indices);
}

static void printIndexedBody(OpAsmPrinter &printer, Operation *,
                             OperandRange bounds, Region &body) {
  printer << '(' << body.getArguments() << ") in (" << bounds << ") ";
  printer.printRegion(body, /*printEntryBlockArgs=*/false);
}

#define GET_OP_CLASSES
#include "croq/Dialect/TileFlow/IR/SystolicOps.cpp.inc"

template <typename... Ops>
static void registerOps(TileFlowDialect &dialect) {
  (RegisteredOperationName::insert<Ops>(dialect), ...);
}

void tileflow::detail::registerSystolicOps(TileFlowDialect &dialect) {
  registerOps<
#define GET_OP_LIST
#include "croq/Dialect/TileFlow/IR/SystolicOps.cpp.inc"
      >(dialect);
}

int64_t tileflow::getHopLength(ArrayRef<int64_t> hop, ArrayRef<int64_t> shape) {
  return linearize(hop, computeStrides(shape));
}

bool tileflow::isForwardHop(ArrayRef<int64_t> hop, ArrayRef<int64_t> shape) {
  return llvm::equal(hop, shape,
                     [](int64_t distance, int64_t extent) {
                       return distance > -extent && distance < extent;
                     }) &&
         getHopLength(hop, shape) >= 0;
}

std::optional<int64_t> tileflow::followHop(int64_t pe, ArrayRef<int64_t> hop,
                                           ArrayRef<int64_t> shape) {
  for (auto [position, distance, extent] :
       llvm::zip_equal(delinearize(pe, computeStrides(shape)), hop, shape))
    if (position + distance < 0 || position + distance >= extent)
      return std::nullopt;
  return pe + getHopLength(hop, shape);
}

LogicalResult ToOp::verify() {
  if (static_cast<bool>(getAlong()) == getPes().has_value())
    return emitOpError("needs either a loop or a list of PEs");
  if (getFrom() && !getPes())
    return emitOpError("can pass a value on only to a list of PEs");
  if ((getPes() && getPes()->empty()) || (getFrom() && getFrom()->empty()))
    return emitOpError("needs at least one PE in each list");
  return success();
}

SmallVector<int64_t, 2> PEArrayOp::getShape() {
  return llvm::filter_to_vector<2>(getPes(),
                                   [](int64_t count) { return count != 0; });
}

/// Each output register has one sender, of the type that its channels give.
static LogicalResult verifyPorts(PEArrayOp array) {
  std::map<int64_t, Type> types;
  WalkResult result = array.walk([&](SendOp send) -> WalkResult {
    if (!types.try_emplace(send.getPort(), send.getValue().getType()).second)
      return send.emitOpError("is not the only one for its register");
    return success();
  });
  if (result.wasInterrupted())
    return failure();
  result = array.walk([&](ChannelOp channel) -> WalkResult {
    if (types[channel.getPort()] != channel.getType())
      return channel.emitOpError() << "needs a " << channel.getType()
                                   << " to be sent to its register";
    return success();
  });
  return failure(result.wasInterrupted());
}

LogicalResult PEArrayOp::verify() {
  int64_t depth = std::ssize(getBounds());
  if (std::ssize(getPes()) != depth || std::ssize(getSkew()) != depth ||
      std::ssize(getNames()) != depth)
    return emitOpError("needs PEs, a skew and a name for each loop");
  auto isWithin = [](ArrayRef<int64_t> values, int64_t last) {
    return llvm::all_of(
        values, [&](int64_t value) { return value >= 0 && value <= last; });
  };
  if (!isWithin(getPes(), kMaxThreadsPerBlock) || getShape().empty() ||
      getShape().size() > 2 ||
      llvm::product_of(getShape()) > kMaxThreadsPerBlock)
    return emitOpError() << "needs 1 to " << kMaxThreadsPerBlock
                         << " PEs, along one or two loops";
  if (!isWithin(getSkew(), INT32_MAX))
    return emitOpError("has a skew that is negative or too large");
  if (!isWithin(getSerial(), depth - 1) || !isWithin(getSpread(), depth - 1))
    return emitOpError("lists a loop that it does not have");
  if ((*this)->getParentOfType<PEArrayOp>())
    return emitOpError("cannot be inside another array");
  return verifyPorts(*this);
}

static LogicalResult verifyIsInArray(Operation *op) {
  if (!op->getParentOfType<PEArrayOp>())
    return op->emitOpError("must be inside a 'tileflow.pe.array'");
  return success();
}

LogicalResult SendOp::verify() { return verifyIsInArray(*this); }

LogicalResult DrainOp::verify() { return verifyIsInArray(*this); }

LogicalResult ReceiveOp::verify() {
  auto yield =
      getBody()->empty() ? nullptr : dyn_cast<PEYieldOp>(getBody()->back());
  if (!yield || yield.getValue().getType() != getType())
    return emitOpError() << "must end by yielding a " << getType();
  return verifyIsInArray(*this);
}

bool ChannelOp::leavesWarp() {
  auto shape = (*this)->getParentOfType<PEArrayOp>().getShape();
  return llvm::any_of(llvm::seq(llvm::product_of(shape)), [&](int64_t pe) {
    int64_t receiver = followHop(pe, getHop(), shape).value_or(pe);
    return receiver / kWarpThreads != pe / kWarpThreads;
  });
}

LogicalResult ChannelOp::verify() {
  if (failed(verifyIsInArray(*this)))
    return failure();
  auto shape = (*this)->getParentOfType<PEArrayOp>().getShape();
  if (!isForwardHop(getHop(), shape))
    return emitOpError("must lead to the same PE or to a later one");
  int64_t least = getHopLength(getHop(), shape) == 0 ? 0 : 1;
  int64_t delay = getDelayAttr().getInt();
  if (delay < least || delay > kMaxDelay)
    return emitOpError() << "needs a delay of " << least << " to " << kMaxDelay;
  return success();
}
