//===- MemoryOps.cpp - From spans to addresses ----------------------------===//

#include "Syntax.h"
#include "croq/Dialect/TileFlow/IR/TileFlowOps.h"
#include "croq/Target/Arch.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

LogicalResult StrideOp::verify() {
  return verifyDim(*this, getSpan().getType(), getDim());
}

OpFoldResult StrideOp::fold(FoldAdaptor adaptor) {
  int64_t stride = getSpan().getType().getStride(getDim());
  if (ShapedType::isDynamic(stride))
    return {};
  return IntegerAttr::get(getType(), stride);
}

LogicalResult MemoryOp::inferReturnTypes(MLIRContext *context,
                                         std::optional<Location> loc,
                                         Adaptor adaptor,
                                         SmallVectorImpl<Type> &types) {
  auto span = dyn_cast<SpanTypeInterface>(adaptor.getSpan().getType());
  if (!span)
    return emitOptionalError(loc, "only a span has memory");
  Builder builder(context);
  Type element =
      span.getElementBytes() == 1 ? builder.getI8Type() : span.getScalarType();
  // NVPTX's numbers; local memory is reached through generic pointers.
  Attribute space;
  if (span.isInGlobalMemory() || span.getStorage() == Storage::Shared)
    space = builder.getI64IntegerAttr(span.isInGlobalMemory() ? 1 : 3);
  types.push_back(MemRefType::get({ShapedType::kDynamic}, element,
                                  MemRefLayoutAttrInterface(), space));
  return success();
}

OpFoldResult OffsetOp::fold(FoldAdaptor adaptor) {
  if (!isa_and_nonnull<AllocOp, AssumeLayoutOp>(getSpan().getDefiningOp()))
    return {};
  return IntegerAttr::get(getType(), 0);
}

LogicalResult HasLayoutOp::verify() {
  if (llvm::isPowerOf2_64(getAlignment()))
    return success();
  return emitOpError() << "needs a power of two as its alignment, not "
                       << getAlignmentAttr().getInt();
}

LogicalResult AssumeLayoutOp::verify() {
  SpanTypeInterface from = getBase().getType(), to = getType();
  if (from.getStorage() != to.getStorage() ||
      from.getElementType() != to.getElementType() ||
      from.getShape() != to.getShape())
    return emitOpError("can add only strides and an alignment to a type");
  return success();
}

LogicalResult TensorMapOp::verify() {
  size_t rank = getBox().size();
  if (rank == 0 || rank > kMaxTmaRank || getShape().size() != rank)
    return emitOpError() << "needs 1 to " << kMaxTmaRank
                         << " dimensions, each with an extent, a stride and a "
                            "box extent";
  for (int64_t extent : getBox())
    if (extent < 1 || extent > kMaxTmaBoxExtent)
      return emitOpError() << "has a box extent of " << extent
                           << ", outside 1 to " << kMaxTmaBoxExtent;
  if (!llvm::is_contained({0u, 32u, 64u, 128u}, getSwizzle()))
    return emitOpError() << "has a swizzle of 0, 32, 64 or 128 bytes, not "
                         << getSwizzleAttr().getInt();
  return success();
}
