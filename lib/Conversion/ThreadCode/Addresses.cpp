//===- Addresses.cpp - Spans as pointers, for foreign code ----------------===//

#include "Addresses.h"
#include "SpanAccessor.h"
#include "croq/Dialect/TileFlow/IR/ForeignOps.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

/// Whether the span's elements lie as they would in a plain array.
static bool hasPlainLayout(const ViewChain &chain) {
  if (!chain.getLayout())
    return true;
  Element first = chain.locate(Polys(chain.getShape().size()));
  Element any = chain.locate(chain.addIndices());
  Polys strides = getDenseStrides(chain.getMemoryShape());
  return chain.getLayout()->getSwizzle() == 0 &&
         chain.getOffset(any) - chain.getOffset(first) ==
             dot(any.coordinates, strides) - dot(first.coordinates, strides);
}

static LogicalResult passByAddress(OpOperand &operand) {
  Prover prover;
  ThreadCode code(prover, operand.getOwner());
  SpanAccessor span(code, operand.get());
  const ViewChain &chain = span.getChain();
  bool isInRegisters = isFragment(operand.get());
  if (!isInRegisters && !hasPlainLayout(chain))
    return emitError(code.getLoc())
           << "cannot take the address of '" << getSpanName(operand.get())
           << "', which is swizzled or laid out for the tensor cores; copy it "
              "to another buffer first";
  Value pointer = span.emitPointer(
      isInRegisters ? code.emit(0)
                    : span.emitIndex(Polys(chain.getShape().size())));
  auto generic = LLVM::LLVMPointerType::get(code.getContext());
  if (pointer.getType() != generic)
    pointer = LLVM::AddrSpaceCastOp::create(code, generic, pointer);
  operand.set(pointer);
  return success();
}

LogicalResult croq::passSpansByAddress(Operation *root) {
  WalkResult result = root->walk([](Operation *op) {
    if (isForeignCode(op))
      for (OpOperand &operand : op->getOpOperands())
        if (isa<SpanTypeInterface>(operand.get().getType()) &&
            failed(passByAddress(operand)))
          return WalkResult::interrupt();
    return WalkResult::advance();
  });
  return failure(result.wasInterrupted());
}
