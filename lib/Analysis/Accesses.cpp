//===- Accesses.cpp - What ops read and write -----------------------------===//

#include "croq/Analysis/Accesses.h"

#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

static bool usesAsyncProxy(Operation *op) {
  if (auto wait = dyn_cast<WaitGroupOp>(op))
    return wait.getEngine() != Engine::Dma;
  if (auto mma = dyn_cast<MmaOp>(op))
    return mma.getWarpgroup();
  return isa<TmaLoadOp, TmaStoreOp>(op);
}

/// Whether `op` is an atomic whose order among others no one can tell.
static bool isCommutative(Operation *op) {
  auto atomic = dyn_cast<AtomicOp>(op);
  return atomic ? atomic.getKind() == AtomicKind::Add && atomic->use_empty()
                : isa<AtomicCopyOp>(op);
}

SmallVector<Access, 2> croq::getAccesses(Operation *op) {
  SmallVector<Access, 2> accesses;
  SmallVector<MemoryEffects::EffectInstance> effects;
  if (auto interface = dyn_cast<MemoryEffectOpInterface>(op))
    interface.getEffects(effects);
  for (const MemoryEffects::EffectInstance &effect : effects) {
    auto span = dyn_cast_or_null<SpanValue>(effect.getValue());
    bool isWrite = isa<MemoryEffects::Write>(effect.getEffect());
    if (!span || !(isWrite || isa<MemoryEffects::Read>(effect.getEffect())))
      continue;
    if (span.getType().isInGlobalMemory() ||
        span.getType().getStorage() == Storage::Shared)
      accesses.push_back({op, span, isWrite, isWrite && isCommutative(op),
                          usesAsyncProxy(op)});
  }
  return accesses;
}

SmallVector<Access> croq::getNestedAccesses(Operation *op) {
  SmallVector<Access> accesses;
  op->walk<WalkOrder::PreOrder>([&](Operation *nested) {
    llvm::append_range(accesses, getAccesses(nested));
  });
  return accesses;
}

Poly croq::getBufferBytes(Prover &prover, AllocOp alloc) {
  int64_t elementBytes = alloc.getType().getElementBytes();
  if (!alloc.getLayout())
    return product(prover.getShape(alloc)) * elementBytes;
  // A swizzle moves bytes within 128.
  Layout layout(alloc.getLayoutAttr());
  return llvm::alignTo(layout.getSize(LayoutInput::Offset) * elementBytes,
                       layout.getSwizzle() != 0 ? 128 : 1);
}

int64_t croq::getBufferAlignment(AllocOp alloc) {
  return alloc.getLayout()
             ? getSwizzleAlignment(alloc.getLayout()->getSwizzle())
             : 16;
}

bool croq::isDefinedIn(const Atom &leaf, Operation *scope) {
  return leaf.value && scope &&
         scope->isAncestor(Value(leaf.value).getParentBlock()->getParentOp());
}

const OverlapAnalysis::Footprint &
OverlapAnalysis::getFootprint(const Access &access) {
  auto [entry, isNew] = footprints.try_emplace(
      {access.op, access.span.getAsOpaquePointer(), access.isWrite});
  if (!isNew)
    return entry->second;
  ViewChain chain(prover, access.span);
  Polys indices;
  if (auto load = dyn_cast<LoadOp>(access.op))
    indices = prover.get(load.getIndices());
  else if (auto store = dyn_cast<StoreOp>(access.op))
    indices = prover.get(store.getIndices());
  else if (auto atomic = dyn_cast<AtomicOp>(access.op))
    indices = prover.get(atomic.getIndices());
  else
    indices = chain.addIndices();
  Element element = chain.locate(indices, /*foldBorders=*/!access.isWrite);
  Facts facts = element.getConditions();
  llvm::append_range(facts, prover.getFacts(access.op));
  return entry->second = {element.coordinates, chain.getMemoryShape(), facts};
}

static bool mayBePassedAs(Value written, Value other) {
  auto lhs = dyn_cast<BlockArgument>(written);
  auto rhs = dyn_cast<BlockArgument>(other);
  if (!lhs || !rhs)
    return false;
  auto function = dyn_cast<FunctionOpInterface>(lhs.getOwner()->getParentOp());
  auto partners = function
                      ? function.getArgAttrOfType<DenseI64ArrayAttr>(
                            lhs.getArgNumber(), TileFlowDialect::kInPlaceAttr)
                      : nullptr;
  return partners &&
         llvm::is_contained(partners.asArrayRef(), rhs.getArgNumber());
}

bool croq::isReadOnly(Value span) {
  auto argument = dyn_cast<BlockArgument>(getRootSpan(span));
  if (!argument)
    return false;
  auto function = cast<FunctionOpInterface>(argument.getOwner()->getParentOp());
  Prover prover;
  OverlapAnalysis overlaps(prover);
  return llvm::none_of(function.getArguments(), [&](BlockArgument other) {
    return function.getArgAttr(other.getArgNumber(),
                               TileFlowDialect::kWrittenAttr) &&
           overlaps.mayAlias(argument, other);
  });
}

bool OverlapAnalysis::mayAlias(Value lhsRoot, Value rhsRoot) {
  if (lhsRoot == rhsRoot || mayBePassedAs(lhsRoot, rhsRoot) ||
      mayBePassedAs(rhsRoot, lhsRoot))
    return true;
  auto lhs = lhsRoot.getDefiningOp<AllocOp>();
  auto rhs = rhsRoot.getDefiningOp<AllocOp>();
  if (!lhs || !rhs || !lhs.getOffset() || !rhs.getOffset())
    return false;
  auto getGap = [&](AllocOp first, AllocOp second) {
    return prover.get(second.getOffset()) - prover.get(first.getOffset()) -
           getBufferBytes(prover, first);
  };
  return !prover.proves(getGap(lhs, rhs)) && !prover.proves(getGap(rhs, lhs));
}

std::optional<Facts> OverlapAnalysis::getOverlap(const Access &first,
                                                 Renamer &rename,
                                                 const Access &second) {
  if (!mayAlias(first.getRoot(), second.getRoot()))
    return std::nullopt;
  const Footprint &lhs = getFootprint(first), &rhs = getFootprint(second);
  Facts facts;
  // Buffers that reuse memory have unrelated coordinates.
  if (first.getRoot() == second.getRoot() ||
      isa<BlockArgument>(first.getRoot())) {
    Polys coordinates = rename(lhs.coordinates), shape = rename(lhs.shape);
    if (shape == rhs.shape) {
      for (auto [left, right] : llvm::zip(coordinates, rhs.coordinates))
        addEquality(facts, left, right);
    } else {
      addEquality(facts, dot(coordinates, getDenseStrides(shape)),
                  dot(rhs.coordinates, getDenseStrides(rhs.shape)));
    }
  }
  llvm::append_range(facts, rename(lhs.facts));
  llvm::append_range(facts, rhs.facts);
  return facts;
}

/// Adds `gap >= 0`, a fact about `index`, to the front of `facts`. The prover
/// does not multiply facts, so this also adds it times each run-time factor
/// that the index has there, as `i * tile` has `tile`.
static void addGap(Prover &prover, Facts &facts, const Poly &index,
                   const Poly &gap) {
  Facts gaps{gap};
  Polys factors;
  std::optional<AtomId> id = index.getAtom();
  for (const Poly &fact : facts) {
    if (!id || !prover.dependsOn(fact, index))
      continue;
    Poly factor = prover.substitute(fact, index, index + 1) - fact;
    if (factor.getConstant() || prover.dependsOn(factor, index) ||
        llvm::is_contained(factors, factor))
      continue;
    factors.push_back(factor);
    if (prover.proves(factor, facts))
      gaps.push_back(gap * factor);
  }
  facts.insert(facts.begin(), gaps.begin(), gaps.end());
}

bool OverlapAnalysis::mayPrecede(Facts facts, Operation *loop,
                                 Renamer &rename) {
  auto nest = dyn_cast_or_null<ForeachOp>(loop);
  if (!nest)
    return !prover.provesEmpty(facts);
  for (Value argument : nest.getBody()->getArguments()) {
    Poly index = prover.get(argument), earlier = rename(index);
    Facts later = facts;
    addGap(prover, later, index, index - earlier - 1);
    if (!prover.provesEmpty(later))
      return true;
    addGap(prover, facts, index, index - earlier);
    addGap(prover, facts, index, earlier - index);
  }
  return false;
}

bool OverlapAnalysis::mayDiffer(const Facts &facts, ArrayRef<Poly> indices,
                                Renamer &rename) {
  Facts known = facts;
  for (const Poly &index : indices) {
    for (int64_t sign : {1, -1}) {
      Facts apart = known;
      addGap(prover, apart, index, (index - rename(index)) * sign - 1);
      if (!prover.provesEmpty(apart))
        return true;
    }
    // It is the same in both, which may decide the next, as in `y * n + x`.
    for (int64_t sign : {1, -1})
      addGap(prover, known, index, (index - rename(index)) * sign);
  }
  return false;
}

bool OverlapAnalysis::mayOverlap(const Access &first, const Access &second,
                                 Operation *loop) {
  // Indices of loops and levels that only one of them is in differ anyway.
  Renamer rename(prover, [&](const Atom &leaf) {
    return !leaf.value || isDefinedIn(leaf, loop);
  });
  std::optional<Facts> facts = getOverlap(first, rename, second);
  return facts && mayPrecede(*facts, loop, rename);
}
