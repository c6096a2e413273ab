//===- BufferPool.cpp - Several buffers as one array ----------------------===//

#include "BufferPool.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

Block *tileflow::findCommonBlock(ArrayRef<Operation *> ops) {
  Block *block = ops.front()->getBlock();
  for (Operation *op : ops)
    while (!block->findAncestorOpInBlock(*op))
      block = block->getParentOp()->getBlock();
  return block;
}

Operation *tileflow::findFirstIn(Block *block, ArrayRef<Operation *> ops) {
  Operation *first = &block->back();
  for (Operation *op : ops)
    if (Operation *statement = block->findAncestorOpInBlock(*op);
        statement->isBeforeInBlock(first))
      first = statement;
  return first;
}

AllocOp tileflow::buildArrayLike(ArrayRef<Value> spans, int64_t count,
                                 Operation *anchor, StringRef name,
                                 bool implicit) {
  Prover prover;
  SpanTypeInterface type = getSpanType(spans.front());
  Polys shape = prover.getShape(spans.front());
  if (type.getRank() == kMaxRank ||
      (type.isInGlobalMemory() ? isInKernel(anchor) && !implicit
                               : !isInKernel(anchor)) ||
      !llvm::all_of(spans,
                    [&](Value span) {
                      return span.getType() == type &&
                             prover.getShape(span) == shape;
                    }) ||
      !llvm::all_of(shape, [&](const Poly &extent) {
        return isAvailableBefore(prover, extent, anchor);
      }))
    return nullptr;
  ImplicitLocOpBuilder builder(spans.front().getLoc(), anchor);
  IndexEmitter emitter(prover, builder);
  Sizes sizes{builder.getIndexAttr(count)};
  // An extent that is dynamic in the type must stay so.
  for (auto [extent, size] : llvm::zip(shape, type.getShape()))
    if (ShapedType::isDynamic(size) && extent.getConstant())
      return nullptr;
  llvm::append_range(sizes, emitter.emitFolded(shape));
  return buildAlloc(builder, builder.getLoc(), type.getStorage(),
                    type.getElementType(), sizes, name, implicit);
}

namespace {
/// A whole buffer, or the member of an array at `index`.
struct Member {
  AllocOp alloc;
  Value index;
};
} // namespace

static Member getMember(Value span) {
  auto slice = span.getDefiningOp<SliceOp>();
  if (!slice)
    return {span.getDefiningOp<AllocOp>(), nullptr};
  if (slice.getIndices().size() != 1 ||
      ShapedType::isDynamic(slice.getBase().getType().getShape().front()))
    return {};
  return {slice.getBase().getDefiningOp<AllocOp>(), slice.getIndices().front()};
}

static bool canMerge(AllocOp alloc, AllocOp other, Operation *anchor) {
  // The level of an implicit buffer decides how many of it there are.
  return alloc.getImplicit() == other.getImplicit() &&
         (!alloc.getImplicit() || alloc->getParentOfType<ParallelOp>() ==
                                      anchor->getParentOfType<ParallelOp>()) &&
         llvm::none_of(alloc->getUsers(), llvm::IsaPred<func::ReturnOp>);
}

/// Replaces `alloc` by the members of `array` from `first`.
static void moveInto(AllocOp alloc, AllocOp array, int64_t first) {
  ImplicitLocOpBuilder builder(alloc.getLoc(), alloc);
  Value start = arith::ConstantIndexOp::create(builder, first), part;
  if (alloc.getType().getRank() < array.getType().getRank()) {
    part = SliceOp::create(builder, array, start);
  } else {
    SmallVector<Value> origin(array.getType().getRank(),
                              arith::ConstantIndexOp::create(builder, 0));
    origin.front() = start;
    Sizes shape = buildExtents(builder, alloc.getLoc(), array);
    shape.front() = builder.getIndexAttr(alloc.getType().getShape().front());
    part = buildWindow(builder, array, shape, origin);
  }
  alloc.replaceAllUsesWith(part);
  alloc.erase();
}

std::optional<BufferPool> tileflow::mergeBuffers(ArrayRef<Value> spans,
                                                 Operation *user) {
  SmallVector<Member> members = llvm::map_to_vector(spans, getMember);
  llvm::MapVector<AllocOp, int64_t> starts;
  SmallVector<Operation *> ops{user};
  SmallVector<std::string> names;
  int64_t count = 0;
  for (auto [alloc, index] : members) {
    if (!alloc)
      return std::nullopt;
    if (!starts.try_emplace(alloc, count).second)
      continue;
    count += index ? alloc.getType().getShape().front() : 1;
    ops.push_back(alloc);
    if (alloc.getName())
      names.push_back(alloc.getName()->str());
  }
  Operation *anchor = findFirstIn(findCommonBlock(ops), ops);
  AllocOp first = members.front().alloc;
  if (starts.size() == 1 && members.front().index && anchor == first)
    return BufferPool{first, llvm::map_to_vector(members, [](Member member) {
                        return member.index;
                      })};
  if (!llvm::all_of(llvm::make_first_range(starts), [&](AllocOp alloc) {
        return canMerge(alloc, first, anchor);
      }))
    return std::nullopt;
  BufferPool pool{buildArrayLike(spans, count, anchor,
                                 llvm::join(names, " or "),
                                 first.getImplicit()),
                  {}};
  if (!pool.array)
    return std::nullopt;

  for (auto [span, member] : llvm::zip(spans, members)) {
    ImplicitLocOpBuilder builder(span.getLoc(), span.getDefiningOp());
    Value start = arith::ConstantIndexOp::create(builder, starts[member.alloc]);
    pool.positions.push_back(
        member.index ? builder.createOrFold<arith::AddIOp>(member.index, start)
                     : start);
  }
  for (auto [alloc, start] : starts)
    moveInto(alloc, pool.array, start);
  return pool;
}

Value tileflow::buildClamped(ImplicitLocOpBuilder &builder, Value index,
                             int64_t count) {
  Value natural = builder.createOrFold<arith::MaxSIOp>(
      index, arith::ConstantIndexOp::create(builder, 0));
  return builder.createOrFold<arith::MinSIOp>(
      natural, arith::ConstantIndexOp::create(builder, count - 1));
}
