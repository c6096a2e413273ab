//===- ShapeOps.cpp - Extents, tuples and assertions ----------------------===//

#include "Syntax.h"
#include "croq/Dialect/TileFlow/IR/Assertions.h"
#include "croq/Dialect/TileFlow/IR/TileFlowOps.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Matchers.h"
#include "llvm/Support/CheckedArithmetic.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

static OpFoldResult getIndexAttr(Operation *op, std::optional<int64_t> value) {
  if (!value)
    return {};
  return IntegerAttr::get(IndexType::get(op->getContext()), *value);
}

static std::optional<int64_t> getConstant(OpFoldResult value) {
  return value ? getConstantIntValue(value) : std::nullopt;
}

LogicalResult tileflow::verifyDim(Operation *op, SpanTypeInterface span,
                                  uint64_t dim) {
  if (dim < span.getRank())
    return success();
  return op->emitError() << describe(span) << " has no dimension "
                         << static_cast<int64_t>(dim);
}

//===----------------------------------------------------------------------===//
// Extents
//===----------------------------------------------------------------------===//

/// An extent that is static, or that the span's op has as an operand.
static OpFoldResult findExtent(Value span, unsigned dim) {
  ArrayRef<int64_t> shape = getSpanType(span).getShape();
  if (ShapedType::isStatic(shape[dim]))
    return IntegerAttr::get(IndexType::get(span.getContext()), shape[dim]);
  size_t position =
      llvm::count_if(shape.take_front(dim), ShapedType::isDynamic);
  if (auto alloc = span.getDefiningOp<AllocOp>())
    return alloc.getDynamicExtents()[position];
  if (auto reshape = span.getDefiningOp<ReshapeOp>())
    return reshape.getDynamicExtents()[position];
  auto tile = span.getDefiningOp<TileOp>();
  auto view = tile ? tile.getView().getDefiningOp<ViewOp>() : ViewOp();
  if (!view)
    return {};
  auto parameter = dyn_cast<AffineSymbolExpr>(
      view.getType().getTileShapeMap().getResult(dim));
  return parameter ? view.getParameters()[parameter.getPosition()]
                   : OpFoldResult();
}

LogicalResult ExtentOp::verify() {
  return verifyDim(*this, getSpan().getType(), getDim());
}

OpFoldResult ExtentOp::fold(FoldAdaptor adaptor) {
  if (OpFoldResult extent = findExtent(getSpan(), getDim()))
    return extent;
  auto slice = getSpan().getDefiningOp<SliceOp>();
  if (!slice)
    return {};
  setDim(getDim() + slice.getIndices().size());
  getSpanMutable().assign(slice.getBase());
  return getResult();
}

OpFoldResult ChunkExtentOp::fold(FoldAdaptor adaptor) {
  std::optional<int64_t> extent = getConstant(adaptor.getExtent());
  std::optional<int64_t> count = getConstant(adaptor.getCount());
  if (count == 1)
    return getExtent();
  if (!extent || count.value_or(0) <= 0 || *extent % *count != 0)
    return {};
  return getIndexAttr(*this, *extent / *count);
}

OpFoldResult ComposeOp::fold(FoldAdaptor adaptor) {
  std::optional<int64_t> outer = getConstant(adaptor.getOuter());
  std::optional<int64_t> inner = getConstant(adaptor.getInner());
  std::optional<int64_t> bound = getConstant(adaptor.getBound());
  if (outer == 0)
    return getInner();
  if (!outer || !inner || !bound)
    return {};
  return getIndexAttr(*this, llvm::checkedMulAdd(*outer, *bound, *inner));
}

//===----------------------------------------------------------------------===//
// Tuples
//===----------------------------------------------------------------------===//

static unsigned countMembers(Type type) {
  auto tuple = dyn_cast<IndexTupleType>(type);
  return tuple ? tuple.getRank() : 1;
}

static std::optional<int64_t> evaluate(TupleOperator kind, int64_t lhs,
                                       int64_t rhs) {
  switch (kind) {
  case TupleOperator::Add:
    return llvm::checkedAdd(lhs, rhs);
  case TupleOperator::Sub:
    return llvm::checkedSub(lhs, rhs);
  case TupleOperator::Mul:
    return llvm::checkedMul(lhs, rhs);
  case TupleOperator::Div:
  case TupleOperator::Rem:
    if (rhs == 0 || lhs == INT64_MIN)
      return std::nullopt;
    return kind == TupleOperator::Div ? lhs / rhs : lhs % rhs;
  }
  llvm_unreachable("unknown operator");
}

namespace {
/// Finds the members of tuples that exist without new ops. Tuples may share
/// operands, so results are remembered.
class MemberFinder {
public:
  OpFoldResult find(Value tuple, unsigned position) {
    if (auto known = found.find({tuple, position}); known != found.end())
      return known->second;
    OpFoldResult member = compute(tuple, position);
    return found[{tuple, position}] = member;
  }

private:
  OpFoldResult compute(Value tuple, unsigned position) {
    if (auto shape = tuple.getDefiningOp<ShapeOfOp>())
      return findExtent(shape.getSpan(), position);
    if (auto arith = tuple.getDefiningOp<TupleArithOp>()) {
      std::optional<int64_t> lhs = getConstant(find(arith.getLhs(), position));
      std::optional<int64_t> rhs = getConstant(find(arith.getRhs(), position));
      if (!lhs || !rhs)
        return {};
      return getIndexAttr(arith, evaluate(arith.getKind(), *lhs, *rhs));
    }
    if (auto concat = tuple.getDefiningOp<TupleOp>()) {
      for (Value part : concat.getParts()) {
        unsigned count = countMembers(part.getType());
        if (position < count)
          return part.getType().isIndex() ? part : find(part, position);
        position -= count;
      }
    }
    return {};
  }

  DenseMap<std::pair<Value, unsigned>, OpFoldResult> found;
};
} // namespace

LogicalResult ShapeOfOp::inferReturnTypes(MLIRContext *context,
                                          std::optional<Location> loc,
                                          Adaptor adaptor,
                                          SmallVectorImpl<Type> &types) {
  auto span = dyn_cast<SpanTypeInterface>(adaptor.getSpan().getType());
  if (!span)
    return emitOptionalError(loc, "only a span has a shape");
  types.push_back(IndexTupleType::get(context, span.getRank()));
  return success();
}

LogicalResult TupleOp::inferReturnTypes(MLIRContext *context,
                                        std::optional<Location> loc,
                                        Adaptor adaptor,
                                        SmallVectorImpl<Type> &types) {
  // Each concatenation could otherwise double the work of lowering it.
  constexpr uint64_t kMaxMembers = 64;
  uint64_t rank = 0;
  for (Value part : adaptor.getParts())
    rank += countMembers(part.getType());
  if (rank > kMaxMembers)
    return emitOptionalError(loc, "a tuple has at most ", kMaxMembers,
                             " members, not ", rank);
  types.push_back(IndexTupleType::get(context, rank));
  return success();
}

LogicalResult TupleGetOp::verify() {
  unsigned rank = getTuple().getType().getRank();
  if (getPosition() < rank)
    return success();
  return emitError() << "a tuple of " << rank << " has no member "
                     << getPositionAttr().getInt();
}

OpFoldResult TupleGetOp::fold(FoldAdaptor adaptor) {
  return MemberFinder().find(getTuple(), getPosition());
}

OpFoldResult VolumeOp::fold(FoldAdaptor adaptor) {
  MemberFinder finder;
  std::optional<int64_t> volume = 1;
  for (unsigned position : llvm::seq(getTuple().getType().getRank())) {
    std::optional<int64_t> member =
        getConstant(finder.find(getTuple(), position));
    if (!member || !(volume = llvm::checkedMul(*volume, *member)))
      return {};
  }
  return getIndexAttr(*this, volume);
}

//===----------------------------------------------------------------------===//
// AssertOp
//===----------------------------------------------------------------------===//

std::string AssertOp::escape(StringRef text) {
  return llvm::join(llvm::split(text, '{'), "{{");
}

LogicalResult AssertOp::verify() {
  if (getValues().size() > kMaxValues)
    return emitOpError() << "shows at most " << kMaxValues << " values, not "
                         << getValues().size();
  if (!formatMessage(getMessage(),
                     SmallVector<std::string>(getValues().size())))
    return emitOpError() << "has a '{' that names none of its "
                         << getValues().size()
                         << " values; write '{{' for a brace";
  return success();
}

LogicalResult AssertOp::canonicalize(AssertOp op, PatternRewriter &rewriter) {
  if (!matchPattern(op.getCondition(), m_One()))
    return failure();
  rewriter.eraseOp(op);
  return success();
}
