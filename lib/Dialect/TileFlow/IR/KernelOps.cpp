//===- KernelOps.cpp - Launch options, the grid, printing -----------------===//

#include "croq/Dialect/TileFlow/IR/KernelOps.h"
#include "croq/Target/Arch.h"
#include "mlir/IR/Builders.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

#define GET_OP_CLASSES
#include "croq/Dialect/TileFlow/IR/KernelOps.cpp.inc"

constexpr uint64_t kMaxThreadRegisters = 255;
constexpr uint64_t kMaxResidentBlocks = 32;

void tileflow::detail::registerKernelOps(TileFlowDialect &dialect) {
  RegisteredOperationName::insert<GridBarrierOp>(dialect);
  RegisteredOperationName::insert<MultiprocessorsOp>(dialect);
  RegisteredOperationName::insert<LaunchOptionsOp>(dialect);
  RegisteredOperationName::insert<PrintOp>(dialect);
  RegisteredOperationName::insert<SynchronizeOp>(dialect);
}

//===----------------------------------------------------------------------===//
// Launches
//===----------------------------------------------------------------------===//

LaunchOptionsOp LaunchOptionsOp::find(Operation *kernel) {
  for (Operation &op : kernel->getRegion(0).front()) {
    if (auto options = dyn_cast<LaunchOptionsOp>(op))
      return options;
    if (auto options = isa<ParallelOp>(op) ? find(&op) : nullptr)
      return options;
  }
  return nullptr;
}

static Operation *getKernel(Operation *op) {
  while (isInKernel(op))
    op = op->getParentOp();
  return op;
}

LogicalResult LaunchOptionsOp::verify() {
  Operation *kernel = getKernel(*this);
  if (kernel == *this || find(kernel) != *this)
    return emitOpError("must stand once in a kernel, outside its loops and "
                       "branches");
  if (getStream() &&
      kernel->isAncestor(getStream().getParentBlock()->getParentOp()))
    return emitOpError("needs a stream from outside its kernel");
  if (getMaxThreads().value_or(0) > kMaxThreadsPerBlock)
    return emitError() << "a block has at most " << kMaxThreadsPerBlock
                       << " threads, not " << *getMaxThreads();
  if (getMinBlocks().value_or(0) > kMaxResidentBlocks)
    return emitError() << "an SM holds at most " << kMaxResidentBlocks
                       << " blocks, not " << *getMinBlocks();
  if (getMaxRegisters().value_or(0) > kMaxThreadRegisters)
    return emitError() << "a thread has at most " << kMaxThreadRegisters
                       << " registers, not " << *getMaxRegisters();
  return success();
}

LogicalResult SynchronizeOp::verify() {
  if (isInKernel(*this))
    return emitError("only the host can wait for launches; to join all blocks, "
                     "use 'sync.barrier : block' in a cooperative launch");
  return success();
}

LogicalResult GridBarrierOp::verify() {
  LaunchOptionsOp options =
      isInKernel(*this) ? LaunchOptionsOp::find(getKernel(*this)) : nullptr;
  if (!options || !options.getCooperative())
    return emitError("a barrier for all blocks needs a cooperative launch; "
                     "write 'parallel ... : block<cooperative>'");
  for (Operation *op = *this; isInKernel(op); op = op->getParentOp())
    if (auto loop = dyn_cast<ForeachOp>(op); loop && loop.getPipeline())
      return emitError("a barrier for all blocks cannot be in a pipelined "
                       "loop, whose imports would start before it");
  return success();
}

//===----------------------------------------------------------------------===//
// PrintOp
//===----------------------------------------------------------------------===//

static StringRef getConversion(Type type) {
  return type.isInteger(1) ? "%s" : type.isF64() ? "%f" : "%lld";
}

FailureOr<std::string> PrintOp::getPrintfFormat() {
  std::string format;
  ValueRange values = getValues();
  for (StringRef rest = getText(); !rest.empty();) {
    if (rest.consume_front("{{")) {
      format += '{';
    } else if (rest.consume_front("%")) {
      format += "%%";
    } else if (!rest.starts_with("{")) {
      format += rest.front();
      rest = rest.drop_front();
    } else {
      Type type = values.empty() ? nullptr : values.front().getType();
      if (type && rest.consume_front("{}"))
        format += getConversion(type);
      else if (type && type.isInteger(64) && rest.consume_front("{u}"))
        format += "%llu";
      else
        return failure();
      values = values.drop_front();
    }
  }
  if (!values.empty())
    return failure();
  return format;
}

LogicalResult PrintOp::verify() {
  if (getValues().size() > kMaxValues)
    return emitError() << "one statement prints at most " << kMaxValues
                       << " values, not " << getValues().size();
  if (getText().contains('\0'))
    return emitError("cannot print the character '\\0'");
  if (failed(getPrintfFormat()))
    return emitOpError() << "needs a '{}' for each of its "
                         << getValues().size()
                         << " values, or a '{u}' for an i64; write '{{' for a "
                            "brace";
  return success();
}
