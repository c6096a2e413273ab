//===- Example.cpp - A function at example sizes --------------------------===//

#include "Example.h"

#include "croq/Analysis/Threads.h"
#include "croq/Dialect/TileFlow/IR/KernelOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace croq;
using namespace croq::report;
using namespace croq::tileflow;

constexpr unsigned kMaxDepth = 200;
constexpr int64_t kMaxSteps = 20'000;
constexpr int64_t kUnknownTrips = 4;
/// Those of an H100.
constexpr int64_t kMultiprocessors = 132;
constexpr int64_t kPlainExtent = 32, kPlainScalar = 4;

static std::string getName(BlockArgument parameter) {
  auto function = cast<func::FuncOp>(parameter.getOwner()->getParentOp());
  auto name = function.getArgAttrOfType<StringAttr>(parameter.getArgNumber(),
                                                    TileFlowDialect::kNameAttr);
  return name ? name.str() : "arg" + std::to_string(parameter.getArgNumber());
}

static bool isParameter(Value value) {
  return isa<BlockArgument>(value) &&
         isa<func::FuncOp>(value.getParentBlock()->getParentOp());
}

/// Empty unless `span` is a parameter.
static std::string getExtentName(Value span, unsigned dim) {
  if (auto assume = span.getDefiningOp<AssumeLayoutOp>())
    span = assume.getBase();
  if (!isParameter(span))
    return "";
  if (StringAttr symbol = getSpanType(span).getSymbol(dim))
    return symbol.str();
  return getName(cast<BlockArgument>(span)) + ".span(" + std::to_string(dim) +
         ")";
}

//===----------------------------------------------------------------------===//
// Values
//===----------------------------------------------------------------------===//

std::optional<int64_t> Example::lookUp(StringRef name) const {
  for (const auto &[known, size] : sizes)
    if (known == name)
      return size;
  return std::nullopt;
}

void Example::bind(Value value, std::optional<int64_t> number) {
  bound[value] = number;
  derived.clear();
}

std::optional<int64_t> Example::fold(Operation *op) {
  if (op->getNumResults() != 1 || op->getNumRegions() != 0 ||
      !isMemoryEffectFree(op))
    return std::nullopt;
  SmallVector<Attribute> operands;
  for (Value operand : op->getOperands()) {
    std::optional<int64_t> number = get(operand);
    if (!number)
      return std::nullopt;
    Type type = operand.getType();
    unsigned bits = type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
    operands.push_back(IntegerAttr::get(type, APInt(64, *number).trunc(bits)));
  }
  SmallVector<OpFoldResult> results;
  if (failed(op->fold(operands, results)) || results.empty())
    return std::nullopt;
  if (auto same = dyn_cast<Value>(results[0]))
    return get(same);
  return getConstantIntValue(results[0]);
}

std::optional<int64_t> Example::compute(Value value) {
  Operation *op = value.getDefiningOp();
  if (!op)
    return isParameter(value) ? lookUp(getName(cast<BlockArgument>(value)))
                              : std::nullopt;
  if (auto branch = dyn_cast<scf::IfOp>(op)) {
    std::optional<int64_t> condition = get(branch.getCondition());
    scf::YieldOp yield =
        condition != 0 ? branch.thenYield() : branch.elseYield();
    return get(yield.getOperand(cast<OpResult>(value).getResultNumber()));
  }
  if (isa<gpu::ThreadIdOp>(op))
    return thread;
  if (isa<MultiprocessorsOp>(op))
    return kMultiprocessors;
  if (isa<HasLayoutOp>(op))
    return 1;
  if (isa<ExtentOp, GridOp>(op))
    return get(prover.get(value));
  return fold(op);
}

std::optional<int64_t> Example::get(Value value) {
  if (auto found = bound.find(value); found != bound.end())
    return found->second;
  if (!value.getType().isIntOrIndex() || depth == kMaxDepth)
    return std::nullopt;
  auto [entry, isNew] = derived.try_emplace(value);
  if (!isNew)
    return entry->second;
  llvm::SaveAndRestore nested(depth, depth + 1);
  std::optional<int64_t> result = compute(value);
  return derived[value] = result;
}

std::optional<int64_t> Example::get(const Poly &poly) {
  auto getLeaf = [&](AtomId id) -> std::optional<Poly> {
    const Atom &leaf = prover[id];
    if (leaf.kind == Atom::Extent)
      return lookUp(getExtentName(leaf.value, leaf.dim));
    if (leaf.kind == Atom::Opaque && leaf.value)
      return get(leaf.value);
    return leaf.kind == Atom::ThreadId ? thread : std::nullopt;
  };
  Poly result = prover.substitute(poly, getLeaf);
  return result.hasOverflowed() ? std::nullopt : result.getConstant();
}

template <typename Range>
static std::optional<Integers> getAll(Example &example, Range range) {
  Integers numbers;
  for (const auto &element : range) {
    std::optional<int64_t> number = example.get(element);
    if (!number)
      return std::nullopt;
    numbers.push_back(*number);
  }
  return numbers;
}

std::optional<Integers> Example::get(ValueRange values) {
  return getAll(*this, values);
}
std::optional<Integers> Example::get(ArrayRef<Poly> polys) {
  return getAll(*this, polys);
}

//===----------------------------------------------------------------------===//
// Control flow
//===----------------------------------------------------------------------===//

struct Example::Walk {
  void runRegion(Region &region) {
    for (Operation &op : region.getOps())
      if (--steps > 0)
        entered.contains(&op) ? enter(&op) : pass(&op);
  }

  void pass(Operation *op) {
    if (auto load = dyn_cast<memref::LoadOp>(op))
      example.bind(load, example.get(load.getMemRef()));
    op->walk([&](memref::StoreOp store) {
      example.bind(store.getMemRef(),
                   store == op ? example.get(store.getValue()) : std::nullopt);
    });
    visit(op);
  }

  void enter(Operation *op) {
    TypeSwitch<Operation *>(op)
        .Case([&](LaunchOp launch) {
          for (Value index : launch.getBody()->getArguments())
            example.bind(index, 0);
          runRegion(launch.getRegion());
        })
        .Case([&](ParallelOp level) { runLevel(level); })
        .Case([&](ForeachOp loop) {
          runNest(op, 0, loop.getStarts(), loop.getBounds(), loop.getSteps());
        })
        .Case([&](scf::ForOp loop) {
          runNest(op, 0, loop.getLowerBound(), loop.getUpperBound(),
                  loop.getStep());
        })
        .Case([&](scf::WhileOp loop) { runWhile(loop); })
        .Case<scf::IfOp, InThreadsOp>([&](auto branch) {
          unsigned taken = example.get(branch.getCondition()) != 0 ? 0 : 1;
          if (taken < op->getNumRegions())
            runRegion(op->getRegion(taken));
        })
        .Default([&](Operation *) { pass(op); });
  }

  void runLevel(ParallelOp level) {
    if (!example.thread)
      return runNest(level, 0, {}, level.getBounds(), {});
    Prover &prover = example.prover;
    Polys indices = prover.delinearize(getInstanceNumber(prover, level),
                                       prover.get(level.getBounds()));
    for (auto [index, value] :
         llvm::zip(level.getBody()->getArguments(), indices))
      example.bind(index, example.get(value));
    runRegion(level.getRegion());
  }

  void runNest(Operation *loop, unsigned dim, ValueRange starts,
               ValueRange ends, ValueRange strides) {
    Region &body = loop->getRegion(0);
    if (dim == ends.size())
      return runRegion(body);
    int64_t index = starts.empty() ? 0 : example.get(starts[dim]).value_or(0);
    int64_t stride =
        strides.empty() ? 1 : example.get(strides[dim]).value_or(1);
    std::optional<int64_t> end = example.get(ends[dim]);
    for (int64_t trip = 0;
         (end ? index < *end : trip < kUnknownTrips) && --steps > 0; ++trip) {
      example.bind(body.getArgument(dim), index);
      runNest(loop, dim + 1, starts, ends, strides);
      if (llvm::AddOverflow(index, stride, index))
        return;
    }
  }

  void runWhile(scf::WhileOp loop) {
    for (int64_t trip = 0; --steps > 0; ++trip) {
      runRegion(loop.getBefore());
      if (!example.get(loop.getConditionOp().getCondition())
               .value_or(trip < kUnknownTrips))
        return;
      runRegion(loop.getAfter());
    }
  }

  Example &example;
  function_ref<void(Operation *)> visit;
  DenseSet<Operation *> entered = {};
  int64_t steps = kMaxSteps;
};

void Example::run(Operation *root, std::optional<int64_t> newThread,
                  function_ref<bool(Operation *)> wanted,
                  function_ref<void(Operation *)> visit) {
  thread = newThread;
  bound.clear();
  derived.clear();
  Walk walk{*this, visit};
  root->walk([&](Operation *op) {
    if (op != root && (wanted(op) || walk.entered.contains(op)))
      walk.entered.insert(op->getParentOp());
  });
  if (isa<LaunchOp>(root))
    return walk.enter(root);
  // Each statement of the host has a budget of its own.
  for (Operation &op : root->getRegion(0).getOps()) {
    walk.steps = kMaxSteps;
    walk.entered.contains(&op) ? walk.enter(&op) : walk.pass(&op);
  }
}

//===----------------------------------------------------------------------===//
// Sizes
//===----------------------------------------------------------------------===//

/// The widest static tile along each named extent.
static llvm::StringMap<int64_t> findTileExtents(func::FuncOp function) {
  llvm::StringMap<int64_t> widest;
  function.walk([&](ViewOp view) {
    TileViewTypeInterface type = view.getType();
    for (auto [dim, extent] : llvm::enumerate(type.getTileType().getShape())) {
      int64_t &known =
          widest[getExtentName(view.getBase(), type.getBaseDim(dim))];
      known = std::max(known, std::min<int64_t>(extent, INT32_MAX));
    }
  });
  return widest;
}

static Sizes getFirstSizes(func::FuncOp function,
                           const llvm::StringMap<int64_t> &tiles) {
  Sizes sizes;
  auto add = [&](const std::string &name, int64_t size) {
    if (!llvm::is_contained(llvm::make_first_range(sizes), name))
      sizes.emplace_back(name, size);
  };
  for (BlockArgument parameter : function.getArguments()) {
    auto span = dyn_cast<SpanTypeInterface>(parameter.getType());
    if (parameter.getType().isIntOrIndex() &&
        !parameter.getType().isInteger(1) &&
        !function.getArgAttr(parameter.getArgNumber(), kStreamAttr))
      add(getName(parameter), kPlainScalar);
    for (unsigned dim = 0; span && dim < span.getRank(); ++dim) {
      std::string name = getExtentName(parameter, dim);
      int64_t tile = tiles.lookup(name);
      if (ShapedType::isDynamic(span.getShape()[dim]))
        add(name, tile > 0 ? 6 * tile - tile / 2 : kPlainExtent);
    }
  }
  return sizes;
}

/// How many checks fail. Adds the numbers in their messages to `hints`.
static unsigned countFailures(ArrayRef<AssertOp> checks, const Sizes &sizes,
                              Integers *hints = nullptr) {
  Example example(sizes);
  return llvm::count_if(checks, [&](AssertOp check) {
    bool fails = example.get(check.getCondition()) == 0;
    if (fails && hints)
      llvm::append_range(*hints,
                         example.get(check.getValues()).value_or(Integers()));
    return fails;
  });
}

report::Sizes report::chooseSizes(func::FuncOp function,
                                  const llvm::StringMap<int64_t> &given) {
  constexpr size_t kMaxCandidates = 16;
  llvm::StringMap<int64_t> tiles = findTileExtents(function);
  Sizes sizes = getFirstSizes(function, tiles);
  for (auto &[name, size] : sizes)
    if (given.contains(name))
      size = given.at(name);
  auto checks = llvm::to_vector(function.getOps<AssertOp>());
  for (auto &[name, size] : sizes) {
    int64_t unit = tiles.lookup(name) > 0 ? tiles.lookup(name) : kPlainExtent;
    Integers candidates{6 * unit, 4 * unit, 2 * unit, unit};
    unsigned fewest = countFailures(checks, sizes, &candidates);
    if (fewest == 0 || given.contains(name))
      continue;
    for (int64_t candidate : ArrayRef(candidates).take_front(kMaxCandidates)) {
      int64_t before = std::exchange(size, candidate);
      unsigned failures = candidate > 0 ? countFailures(checks, sizes) : fewest;
      if (failures < fewest)
        fewest = failures;
      else
        size = before;
    }
  }
  return sizes;
}
