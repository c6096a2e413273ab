//===- FormBand.cpp - From a nest to one rectangular loop -----------------===//
//
// A statement before an inner loop runs in that loop's first iteration, and one
// after it in the last. Bounds that depend on outer indices become conditions
// within a box. A variable that several PEs would share becomes a buffer, so
// that the dependence analysis sees it.
//
//===----------------------------------------------------------------------===//

#include "PrepareNest.h"

using namespace mlir;
using namespace croq;
using namespace croq::systolic;
using namespace croq::tileflow;

/// The most elements of shared memory that one variable is expanded to.
constexpr int64_t kMaxSharedCopies = 1024;
constexpr size_t kMaxExtrema = 16;

Polys systolic::splitExtrema(Prover &prover, const Poly &poly,
                             function_ref<bool(const Poly &)> varies) {
  Polys parts{poly};
  for (const Poly::Term &term : poly.getTerms()) {
    if (term.atoms.size() != 1 || !varies(Poly::ofTerm(term.atoms)))
      continue;
    const Atom &atom = prover[term.atoms[0]];
    if (atom.kind != (term.coefficient > 0 ? Atom::Min : Atom::Max))
      continue;
    Polys split;
    for (const Poly &side : {atom.lhs, atom.rhs})
      for (const Poly &choice :
           splitExtrema(prover, side * term.coefficient, varies))
        for (const Poly &part : parts)
          split.push_back(part + choice -
                          Poly::ofTerm(term.atoms, term.coefficient));
    if (split.size() <= kMaxExtrema)
      parts = split;
  }
  return parts;
}

namespace {
/// One index of the nest, which is `origin + step * n` in iteration `n`.
struct Range {
  Value index;
  Operation *loop;
  Poly start, end, step = 1;
  Poly origin = {}, count = {};
  bool isTight = true;
};

class BandFormer {
public:
  explicit BandFormer(const LoopChain &loops)
      : chain(loops), builder(loops.front()->getLoc(), loops.front()) {}

  FailureOr<Band> run() {
    if (failed(prepareNest(chain)))
      return failure();
    root = chain.front();
    isOnHost = !isInKernel(root);
    written = getWritten(root);
    if (failed(measureLoops()) || failed(readRequests()))
      return failure();
    buildFallback();
    if (failed(mergeLoops()) || failed(placeVariables()))
      return failure();
    if (isOnHost)
      formKernel();
    return std::move(band);
  }

private:
  bool varies(const Poly &poly) {
    return !isAvailableBefore(prover, poly, root);
  }

  /// An upper bound of `poly` that is the same throughout the nest.
  std::optional<Poly> getLimit(const Poly &poly) {
    Polys indices = llvm::map_to_vector<2>(
        ranges, [&](const Range &range) { return prover.get(range.index); });
    std::optional<Poly> best;
    for (const Poly &part : splitExtrema(
             prover, poly, [&](const Poly &atom) { return varies(atom); })) {
      std::optional<Poly> low = prover.getLowerBound(-part, indices, {});
      if (low && !varies(*low) && (!best || low->getConstant()))
        best = -*low;
    }
    return best;
  }

  LogicalResult measure(Range range) {
    range.origin = range.start;
    std::optional<Poly> length = range.end - range.start;
    if (varies(*length)) {
      range.isTight = false;
      length = getLimit(*length);
      // A fixed origin keeps the distances those of the index itself.
      std::optional<Poly> low = getLimit(-range.start),
                          high = getLimit(range.end);
      if (range.step == 1 && low && high &&
          !(length && length->getConstant() && *length != *high + *low)) {
        range.origin = -*low;
        length = *high + *low;
      }
    }
    if (!length || varies(range.step) ||
        range.step.getConstant().value_or(1) < 1)
      return emitError(range.loop->getLoc(),
                       "the bounds of a loop in an unfolded nest must be "
                       "affine in the indices around it, with a fixed "
                       "positive step");
    range.count = prover.ceilDiv(*length, range.step);
    ranges.push_back(range);
    return success();
  }

  LogicalResult measureLoops() {
    for (Operation *op : chain) {
      if (auto loop = dyn_cast<scf::ForOp>(op)) {
        if (failed(measure({loop.getInductionVar(), op,
                            prover.get(loop.getLowerBound()),
                            prover.get(loop.getUpperBound()),
                            prover.get(loop.getStep())})))
          return failure();
        continue;
      }
      auto loop = cast<ForeachOp>(op);
      for (auto [dim, index] : llvm::enumerate(getIndices(op))) {
        Range range{index, op, 0, prover.get(loop.getBounds()[dim])};
        if (!loop.getStarts().empty())
          range.start = prover.get(loop.getStarts()[dim]);
        if (!loop.getSteps().empty())
          range.step = prover.get(loop.getSteps()[dim]);
        if (failed(measure(range)))
          return failure();
      }
    }
    return success();
  }

  size_t getPosition(Value index) const {
    return llvm::find_if(
               ranges,
               [&](const Range &range) { return range.index == index; }) -
           ranges.begin();
  }

  /// The number of the nest's indices that are in scope at `op`.
  unsigned getDepth(Operation *op) const {
    return llvm::count_if(ranges, [&](const Range &range) {
      return range.loop->isProperAncestor(op);
    });
  }

  LogicalResult readRequests() {
    band.loops.resize(ranges.size());
    int64_t total = 1;
    for (UnfoldOp request : collect<UnfoldOp>(root)) {
      size_t position = getPosition(request.getIndex());
      std::optional<int64_t> pes = ranges[position].count.getConstant();
      if (request.getFactor())
        pes = request.getFactorAttr().getInt();
      if (!pes)
        return emitError(request.getLoc(),
                         "the trip count of this loop is not a constant, so "
                         "'unfold' needs the number of PEs");
      if (*pes > kMaxThreadsPerBlock / total)
        return emitError(request.getLoc())
               << "an array has at most " << kMaxThreadsPerBlock
               << " PEs, but this loop has " << *pes << " of them"
               << (total > 1 ? " for each of " + std::to_string(total) : "")
               << "; give 'unfold' a smaller factor";
      band.loops[position] = {std::max<int64_t>(*pes, 1),
                              request.getName().value_or("").str()};
      total *= band.loops[position].pes;
      unfoldedDepth = std::max<unsigned>(unfoldedDepth, position + 1);
      request.erase();
    }
    return success();
  }

  /// An empty inner loop has no iteration for the statements around it to run
  /// in. The nest is then left as it was.
  void buildFallback() {
    std::optional<unsigned> shallowest;
    root->walk([&](Operation *op) {
      if (isa<StoreOp, FillOp, memref::StoreOp, AssertOp>(op))
        shallowest = std::min(shallowest.value_or(UINT_MAX), getDepth(op));
    });
    std::optional<Poly> least;
    for (const Range &range :
         llvm::drop_begin(ranges, shallowest.value_or(ranges.size())))
      if (!prover.proves(range.count - 1))
        least = least ? prover.min(*least, range.count) : range.count;
    if (!least)
      return;
    builder.setInsertionPoint(root);
    enterIf(builder, IndexEmitter(prover, builder).emitConditions({-*least}));
    builder.clone(*root)->walk([](ToOp request) { request.erase(); });
  }

  /// Whether `op` may run in each iteration of the loops after it, rather than
  /// once before them.
  bool isRepeatable(Operation *op, const SetVector<Operation *> &once) {
    if (llvm::any_of(op->getOperands(), [&](Value operand) {
          return once.contains(operand.getDefiningOp());
        }))
      return false;
    if (auto load = dyn_cast<LoadOp>(op))
      return !written.contains(getRootSpan(load.getSpan()));
    return isa<ToOp, AllocOp, memref::AllocaOp>(op) ||
           (op->getNumRegions() == 0 && isMemoryEffectFree(op));
  }

  /// Keeps the results of `once` for the statements after them.
  LogicalResult demoteResults(SetVector<Operation *> &once, unsigned depth) {
    for (Operation *op : llvm::to_vector(once)) {
      for (Value result : op->getResults()) {
        auto later = llvm::filter_to_vector(
            llvm::make_pointer_range(result.getUses()), [&](OpOperand *use) {
              return !once.contains(
                  op->getBlock()->findAncestorOpInBlock(*use->getOwner()));
            });
        if (later.empty())
          continue;
        if (!result.getType().isIntOrIndexOrFloat())
          return emitError(op->getLoc(),
                           "a view between the loops of an unfolded nest "
                           "cannot depend on what the nest writes");
        ImplicitLocOpBuilder local(op->getLoc(), once.front());
        Value variable = buildVariable(local, result.getType());
        variables[variable] = depth;
        local.setInsertionPointAfter(op);
        buildSet(local, variable, result);
        once.insert(op->getNextNode());
        for (OpOperand *use : later) {
          local.setInsertionPoint(use->getOwner());
          use->set(buildGet(local, variable));
        }
      }
    }
    return success();
  }

  void moveHere(Operation *op) {
    op->moveBefore(builder.getInsertionBlock(), builder.getInsertionPoint());
  }

  /// Moves `ops` into the first or last iteration of the loops from `depth` on.
  void moveToEdge(ArrayRef<Operation *> ops, unsigned depth, bool isLast) {
    if (ops.empty())
      return;
    Facts atEdge;
    for (unsigned loop : llvm::seq<unsigned>(depth, ranges.size()))
      atEdge.push_back(isLast ? counters[loop] + 1 - ranges[loop].count
                              : -counters[loop]);
    OpBuilder::InsertionGuard guard(builder);
    enterIf(builder, IndexEmitter(prover, builder).emitConditions(atEdge));
    for (Operation *op : ops)
      moveHere(op);
  }

  /// Computes the indices of `loop`, and goes on where they are in its range.
  void enterLoop(Operation *loop) {
    for (Value index : getIndices(loop)) {
      size_t position = getPosition(index);
      const Range &range = ranges[position];
      IndexEmitter emitter(prover, builder);
      Poly value = range.origin + range.step * counters[position];
      if (!range.isTight) {
        Facts inRange{range.end - 1 - value};
        if (range.origin != range.start)
          inRange.push_back(value - range.start);
        enterIf(builder, emitter.emitConditions(inRange));
      }
      replacements.push_back({index, emitter.emit(value)});
    }
  }

  LogicalResult moveBody(unsigned level) {
    Operation *loop = chain[level];
    Operation *inner = level + 1 < chain.size() ? chain[level + 1] : nullptr;
    OpBuilder::InsertionGuard guard(builder);
    enterLoop(loop);
    Block &body = loop->getRegion(0).front();
    auto getStatements = [&](Block::iterator first, Block::iterator last) {
      return llvm::filter_to_vector(
          llvm::make_pointer_range(llvm::make_range(first, last)),
          [](Operation *op) { return !isa<scf::YieldOp>(op); });
    };
    if (!inner) {
      for (Operation *op : getStatements(body.begin(), body.end()))
        moveHere(op);
      return success();
    }

    unsigned depth = getPosition(getIndices(inner).front());
    SetVector<Operation *> once;
    for (Operation *op : getStatements(body.begin(), inner->getIterator()))
      if (!isRepeatable(op, once))
        once.insert(op);
    if (failed(demoteResults(once, depth)))
      return failure();
    for (Operation *op : getStatements(body.begin(), inner->getIterator()))
      if (!once.contains(op))
        moveHere(op);
    moveToEdge(getStatements(body.begin(), inner->getIterator()), depth,
               /*isLast=*/false);
    if (failed(moveBody(level + 1)))
      return failure();
    moveToEdge(getStatements(std::next(inner->getIterator()), body.end()),
               depth, /*isLast=*/true);
    return success();
  }

  void recordDepths() {
    root->walk([&](Operation *op) {
      if (isa<LoadOp, StoreOp>(op))
        band.depths[op] = getDepth(op);
      else if (auto store = dyn_cast<memref::StoreOp>(op))
        variables.try_emplace(store.getMemRef(), 0);
      else if (isa<memref::AllocaOp, AllocOp>(op))
        variables[op->getResult(0)] = getDepth(op);
    });
  }

  LogicalResult mergeLoops() {
    recordDepths();
    builder.setInsertionPoint(root);
    IndexEmitter emitter(prover, builder);
    band.op = ForeachOp::create(
        builder, llvm::map_to_vector(ranges, [&](const Range &range) {
          return emitter.emit(range.count);
        }));
    counters = prover.get(getIndices(band.op));
    for (ToOp request : collect<ToOp>(root))
      if (Value along = request.getAlong())
        request.getAlongMutable().assign(
            getIndices(band.op)[getPosition(along)]);
    builder.setInsertionPointToEnd(band.op.getBody());
    if (failed(moveBody(0)))
      return failure();
    for (auto [index, value] : replacements)
      index.replaceAllUsesWith(value);
    root->erase();
    return success();
  }

  /// Makes `variable` a buffer, with an element for each index of the loops
  /// that it is declared in, where there is room.
  void expand(Value variable, unsigned depth) {
    Polys shape;
    for (const Range &range : ArrayRef(ranges).take_front(depth))
      shape.push_back(prover.max(range.count, 1));
    SmallVector<Value> element(getIndices(band.op).take_front(depth));
    Type type = cast<MemRefType>(variable.getType()).getElementType();
    Type stored = type.isIndex() ? builder.getI64Type() : type;
    ImplicitLocOpBuilder local(variable.getLoc(), band.op);
    if (depth == 0 || (!isOnHost && product(shape).getConstant().value_or(
                                        INT64_MAX) > kMaxSharedCopies)) {
      shape = {1};
      element = {arith::ConstantIndexOp::create(local, 0)};
    }
    Value buffer = buildAlloc(
        local, local.getLoc(), isOnHost ? Storage::Global : Storage::Shared,
        stored, IndexEmitter(prover, local).emitFolded(shape), "variable");
    auto convert = [&](Value value, Type to) -> Value {
      return type == stored ? value
                            : arith::IndexCastOp::create(local, to, value);
    };
    auto get = [&] {
      return convert(LoadOp::create(local, stored, buffer, element), type);
    };
    auto set = [&](Value value) {
      return StoreOp::create(local, convert(value, stored), buffer, element);
    };

    for (Operation *user : llvm::to_vector(variable.getUsers())) {
      if (!band.op->isAncestor(user))
        continue;
      local.setInsertionPoint(user);
      local.setLoc(user->getLoc());
      if (auto store = dyn_cast<memref::StoreOp>(user))
        set(store.getValue());
      else
        user->getResult(0).replaceAllUsesWith(get());
      user->erase();
    }
    if (depth != 0)
      return variable.getDefiningOp()->erase();
    local.setInsertionPoint(band.op);
    set(buildGet(local, variable))->setAttr(kHandOverAttr, local.getUnitAttr());
    local.setInsertionPointAfter(band.op);
    buildSet(local, variable, get());
  }

  LogicalResult placeVariables() {
    for (auto [variable, depth] : variables) {
      Operation *op = variable.getDefiningOp();
      if (depth >= unfoldedDepth)
        band.owned.insert(variable);
      if (depth == ranges.size())
        continue;
      if (depth < unfoldedDepth && isScalarVariable(variable)) {
        expand(variable, depth);
        continue;
      }
      if (depth < unfoldedDepth ||
          llvm::any_of(
              op->getOperands(),
              [&](Value extent) { return isInside(extent, band.op); }))
        return emitError(variable.getLoc(),
                         "a buffer of an unfolded nest must be declared "
                         "inside the unfolded loops, with a fixed size");
      if (isa<AllocOp>(op) && !hasStorage(variable, Storage::Local))
        return emitError(variable.getLoc(),
                         "a buffer in an unfolded nest must be 'local'");
      // It lasts from one step to the next.
      state.push_back(op);
      for (BandLoop &loop : llvm::drop_begin(band.loops, depth))
        loop.holdsState = true;
    }
    for (Operation *op : state)
      op->moveBefore(band.op);
    return success();
  }

  void formKernel() {
    builder.setInsertionPoint(band.op);
    Value one = arith::ConstantIndexOp::create(builder, 1);
    builder.setInsertionPointToEnd(
        ParallelOp::create(builder, Level::Block, one).getBody());
    for (Operation *op : state)
      moveHere(op);
    moveHere(band.op);
    band.ownsKernel = true;
  }

  LoopChain chain;
  ImplicitLocOpBuilder builder;
  Operation *root = nullptr;
  bool isOnHost = false;
  Prover prover;
  DenseSet<Value> written;
  SmallVector<Range, 4> ranges;
  /// The loops up to and including the last unfolded one.
  unsigned unfoldedDepth = 0;
  /// The indices of the band.
  Polys counters;
  SmallVector<std::pair<Value, Value>> replacements;
  /// What the nest declares or assigns, and within how many loops that is
  /// declared.
  llvm::MapVector<Value, unsigned> variables;
  SmallVector<Operation *> state;
  Band band;
};
} // namespace

FailureOr<Band> systolic::formBand(const LoopChain &chain) {
  return BandFormer(chain).run();
}
