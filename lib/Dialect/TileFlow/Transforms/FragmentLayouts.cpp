//===- FragmentLayouts.cpp - Inferring the layouts of fragments -----------===//

#include "FragmentLayouts.h"

#include "croq/Analysis/TensorCores.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

OpOperand &tileflow::getSpanOperand(Operation *access) {
  auto load = dyn_cast<LoadOp>(access);
  return load ? load.getSpanMutable() : cast<StoreOp>(access).getSpanMutable();
}

SmallVector<Operation *> tileflow::getFragmentAccesses(Operation *op) {
  return llvm::filter_to_vector(
      collect<Operation *>(op), [](Operation *nested) {
        return isa<LoadOp, StoreOp>(nested) &&
               isFragment(getSpanOperand(nested).get());
      });
}

static std::optional<SmallVector<int64_t>> getStaticShape(ApplyOp apply) {
  return getConstantIntValues(getAsOpFoldResult(ValueRange(apply.getBounds())));
}

std::optional<SmallVector<int64_t>>
tileflow::getFollowedDims(ApplyOp apply, Operation *access) {
  std::optional<SmallVector<int64_t>> bounds = getStaticShape(apply);
  if (!bounds || llvm::any_of(*bounds, [](int64_t bound) { return bound < 1; }))
    return std::nullopt;
  OpOperand &span = getSpanOperand(access);
  SmallVector<int64_t> dims;
  for (auto [extent, index] : llvm::zip(
           getSpanType(span.get()).getShape(),
           access->getOperands().drop_front(span.getOperandNumber() + 1))) {
    auto argument = dyn_cast<BlockArgument>(index);
    if (extent != 1 && (!argument || argument.getOwner() != apply.getBody() ||
                        (*bounds)[argument.getArgNumber()] != extent ||
                        llvm::is_contained(dims, argument.getArgNumber())))
      return std::nullopt;
    dims.push_back(extent == 1 ? -1 : int64_t{argument.getArgNumber()});
  }
  return dims;
}

bool tileflow::isRepeatedStore(ApplyOp apply, Operation *access) {
  auto store = dyn_cast<StoreOp>(access);
  if (!store)
    return false;
  llvm::SmallDenseSet<Value> used;
  for (Value index : store.getIndices()) {
    // Any other index may tell the visits apart.
    if (index.getDefiningOp() && !getConstantIntValue(index))
      return false;
    used.insert(index);
  }
  return llvm::any_of(apply.getBody()->getArguments(), [&](BlockArgument own) {
    return !used.contains(own) &&
           !isOneInteger(apply.getBounds()[own.getArgNumber()]);
  });
}

bool tileflow::holdsPartialSums(Value fragment) {
  return llvm::any_of(fragment.getUsers(), llvm::IsaPred<AllReduceOp>) &&
         llvm::any_of(fragment.getUsers(), [](Operation *user) {
           auto apply = user->getParentOfType<ApplyOp>();
           return apply && isRepeatedStore(apply, user);
         });
}

static SmallVector<int64_t> getKeptDims(Value source, ArrayRef<int64_t> axes) {
  return getKept<int64_t>(
      llvm::to_vector(llvm::seq<int64_t>(getSpanType(source).getRank())), axes,
      -1);
}

Layout tileflow::getReducedLayout(Value source, ArrayRef<int64_t> axes) {
  return getFragmentLayout(source).project(getKeptDims(source, axes));
}

namespace {
/// Nodes are fragments and `apply` ops.
class LayoutInference {
public:
  explicit LayoutInference(LaunchOp launch) : launch(launch) {}

  void run() {
    launch.walk([&](Operation *op) { addEdges(op); });
    SmallVector<MmaOp> products = collect<MmaOp>(launch);
    for (MmaOp mma : products)
      offer(mma.getAccumulator().getDefiningOp(),
            getAccumulatorLayout(
                mma, FragmentBuilder(mma, mma.getTeamAttr()).getThreads()));
    for (MmaOp mma : products) {
      int64_t depth =
          mma.getA().getType().getShape()[MmaOp::getKDim(mma.getAMajor())];
      for (auto [value, operand] : {std::pair(mma.getA(), MmaOperand::A),
                                    std::pair(mma.getB(), MmaOperand::B)})
        if (isFragment(value))
          offer(value.getDefiningOp(), getOperandLayout(mma, operand, depth));
    }
    propagate();

    // Large shapes go first, since smaller ones can follow them but not lead.
    std::multimap<int64_t, Operation *, std::greater<>> bySize;
    for (auto &[node, shape] : shapes)
      bySize.emplace(llvm::product_of(shape), node);
    for (Operation *node : llvm::make_second_range(bySize)) {
      if (node->hasAttr(kLayout) || leaders.contains(node))
        continue;
      FragmentBuilder team(node, node->getAttrOfType<TeamAttr>("team"));
      offer(node, getBlockedLayout(shapes[node], team.getThreads(),
                                   getVectorWidth(node)));
      propagate();
    }
  }

private:
  static constexpr StringLiteral kLayout = "layout";

  struct Edge {
    Operation *to;
    SmallVector<int64_t> dims;
  };

  /// `to` can take the layout of `from`, projected. With no dimension lost, the
  /// reverse holds too.
  void connect(Operation *from, Operation *to, ArrayRef<int64_t> dims) {
    edges[from].push_back({to, SmallVector<int64_t>(dims)});
    SmallVector<int64_t> inverse;
    for (auto [dim, extent] : llvm::enumerate(shapes[from])) {
      const int64_t *found = llvm::find(dims, dim);
      if (found == dims.end() && extent != 1)
        return;
      inverse.push_back(found == dims.end() ? -1 : found - dims.begin());
    }
    edges[to].push_back({from, inverse});
  }

  void addEdges(ApplyOp apply, Operation *access) {
    std::optional<SmallVector<int64_t>> dims = getFollowedDims(apply, access);
    if (!dims)
      return;
    Value fragment = getSpanOperand(access).get();
    shapes[apply] = *getStaticShape(apply);
    connect(apply, fragment.getDefiningOp(), *dims);
    // Partial sums cannot be moved, so they stay where they are made, and
    // whatever updates them comes there.
    if (!isa<StoreOp>(access) || !holdsPartialSums(fragment))
      return;
    if (isRepeatedStore(apply, access))
      leaders.try_emplace(fragment.getDefiningOp(), apply);
    else
      leaders.try_emplace(apply, fragment.getDefiningOp());
  }

  void addEdges(Operation *op) {
    if (auto alloc = dyn_cast<AllocOp>(op); alloc && isFragment(alloc)) {
      shapes[op] = SmallVector<int64_t>(alloc.getType().getShape());
    } else if (auto apply = dyn_cast<ApplyOp>(op)) {
      for (Operation *access : getFragmentAccesses(apply))
        addEdges(apply, access);
    } else if (auto reduce = dyn_cast<ReduceOp>(op)) {
      connect(reduce.getSource().getDefiningOp(),
              reduce.getDest().getDefiningOp(),
              getKeptDims(reduce.getSource(), reduce.getAxes()));
    } else if (isa<ScanOp, FragmentCopyOp>(op) &&
               llvm::all_of(op->getOperands(), isFragment)) {
      connect(op->getOperand(0).getDefiningOp(),
              op->getOperand(1).getDefiningOp(),
              getKeptDims(op->getOperand(0), {}));
    }
  }

  void offer(Operation *node, const Layout &layout) {
    if (node->hasAttr(kLayout))
      return;
    node->setAttr(kLayout, layout.getAttr(node->getContext()));
    worklist.push_back(node);
  }

  void propagate() {
    for (; !worklist.empty(); worklist.pop_front()) {
      Layout layout(worklist.front()->getAttrOfType<LayoutAttr>(kLayout));
      for (const Edge &edge : edges[worklist.front()])
        if (leaders.lookup_or(edge.to, worklist.front()) == worklist.front())
          offer(edge.to, layout.project(edge.dims));
    }
  }

  /// Enough elements for 16 bytes of the narrowest memory that the node's shape
  /// meets.
  int64_t getVectorWidth(Operation *node) {
    int64_t bytes = 8;
    launch.walk([&](FragmentCopyOp copy) {
      for (Value span : copy->getOperands())
        if (!isFragment(span) &&
            getSpanType(span).getShape() == ArrayRef(shapes[node]))
          bytes = std::min(bytes, getSpanType(span).getElementBytes());
    });
    return kMaxAccessBytes / bytes;
  }

  LaunchOp launch;
  llvm::MapVector<Operation *, SmallVector<int64_t>> shapes;
  DenseMap<Operation *, SmallVector<Edge, 0>> edges;
  /// For some nodes, the only one that they may follow.
  DenseMap<Operation *, Operation *> leaders;
  std::deque<Operation *> worklist;
};
} // namespace

void tileflow::inferFragmentLayouts(LaunchOp launch) {
  LayoutInference(launch).run();
}
