//===- PredicatedMoves.cpp - Fragments at the edges of global memory ------===//

#include "PredicatedAccess.h"
#include "RegisterMove.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

namespace {
class PredicatedMover : RegisterMove {
public:
  explicit PredicatedMover(const RegisterMove &move) : RegisterMove(move) {}

  TypedAttr findFill() {
    if (!memoryType.isInGlobalMemory() || registers.getType().getRank() == 0)
      return {};
    TypedAttr zero = code.getZeroAttr(memoryType.getScalarType());
    if (isStore)
      return zero;
    TypedAttr standard;
    if (outside.getType() == zero.getType())
      standard = outside;
    else if (outside == code.getZeroAttr(outside.getType()))
      standard = zero;
    llvm::SmallSetVector<Attribute, 2> fills;
    if (overhangs())
      fills.insert(standard);
    const ViewChain &chain = span.getChain();
    for (const Guard &guard : chain.locate(chain.addIndices()).guards)
      fills.insert(guard.hasBorder ? TypedAttr()
                   : guard.fill    ? guard.fill
                                   : standard);
    return fills.size() == 1 ? cast_if_present<TypedAttr>(fills[0])
                             : TypedAttr();
  }

  void emit(TypedAttr fill, const std::optional<Facts> &interior) {
    auto [dim, width] = chooseRuns(/*mayBeOutside=*/true);
    std::optional<Mask> mask = findMask(dim, width);
    if (!mask)
      mask = findMask(dim, width = 1);
    explain(width, " where a predicate finds them inside the array");
    Registers raw =
        isStore || memoryType.getElementType() ==
                       registers.getType().getElementType()
            ? registers
            : Registers(code, memoryType.getElementType(),
                        registers.getType().getShape(), registers.getLayout());
    auto forEachRun = [&](auto move) {
      code.loop(
          registers.size() / width, Unroll::Fully, [&](const Poly &number) {
            Mask own = *mask;
            for (Poly &poly : llvm::concat<Poly>(own.conditions, own.lengths))
              if (mask->number != 0)
                poly = prover.substitute(poly, mask->number, number);
            move(Run{locate(number * width, code.getRank()), dim, width},
                 number * width, own);
          });
    };
    code.when({-getReplica()}, [&] {
      forEachRun([&](const Run &run, const Poly &first, Mask &own) {
        moveIfWhole(raw, run, first, own, fill);
      });
      if (Value isCut = emitIsCut(*mask, width, interior))
        code.whenTrue(isCut, [&] {
          forEachRun([&](const Run &run, const Poly &first, Mask &own) {
            moveIfCut(raw, run, first, own);
          });
        });
    });
    if (raw.getType() != registers.getType())
      registers.assign(raw);
  }

private:
  /// Which elements of run `number` are there to be moved.
  struct Mask {
    Poly number;
    /// What holds for all of the run, or for none.
    Facts conditions = {};
    /// Of these, the least is how many elements from its start are inside.
    Polys lengths = {};
  };

  /// Fails if an edge could take away the start of a run, and leave its end.
  std::optional<Mask> findMask(unsigned dim, int64_t width) {
    Mask mask{prover.addIndex(registers.size() / width)};
    Poly lane = prover.addIndex(width);
    Polys element =
        Run{locate(mask.number * width, code.getRank()), dim, width}.at(lane);
    Facts conditions = span.getChain().locate(element).getConditions();
    llvm::append_range(conditions, getConditions({element, 0, 1}));
    for (const Poly &condition : code.dropProved(conditions)) {
      Poly first =
          width == 1 ? condition : prover.substitute(condition, lane, 0);
      Poly slope = condition - first;
      if (slope == 0 || (slope == lane && prover.isMultipleOf(first, width)))
        mask.conditions.push_back(first);
      else if (slope == -lane)
        mask.lengths.push_back(first + 1);
      else
        return std::nullopt;
    }
    return mask;
  }

  /// Whether an edge may cut through a run; null if none can.
  Value emitIsCut(const Mask &mask, int64_t width,
                  const std::optional<Facts> &interior) {
    Poly rest;
    for (const Poly &length : mask.lengths) {
      Poly own = prover.mod(length, width);
      rest = prover.max(rest, prover.dependsOn(own, mask.number) ? 1 : own);
    }
    if (rest == 0)
      return {};
    Value isCut = code.emitConditions({rest - 1});
    // Inside its parents, a view can still end before the registers do.
    if (!interior || overhangs())
      return isCut;
    return code.createOrFold<arith::SelectOp>(
        code.emitConditions(*interior), code.constant(code.getBoolAttr(false)),
        isCut);
  }

  void setStored(Registers &raw, const Poly &first, ValueRange values) {
    for (auto [lane, value] : llvm::enumerate(values))
      raw.set(first + static_cast<int64_t>(lane),
              fromStored(code, value, memoryType.getScalarType()));
  }

  void moveIfWhole(Registers &raw, const Run &run, const Poly &first,
                   Mask &mask, TypedAttr fill) {
    for (const Poly &length : mask.lengths)
      mask.conditions.push_back(length - run.length);
    Value isWhole = code.emitConditions(mask.conditions);
    if (isStore)
      return emitStoreIf(
          code, isWhole, span, run.start,
          regroup(code, getStored(first, run.length), run.length)[0]);
    SmallVector<Value> fills(run.length, toStored(code, code.constant(fill)));
    Value loaded = emitLoadIf(code, isWhole, span, run.start,
                              regroup(code, fills, run.length)[0]);
    setStored(raw, first, regroup(code, loaded, 1));
  }

  void moveIfCut(Registers &raw, const Run &run, const Poly &first,
                 Mask &mask) {
    Poly length = mask.lengths.front();
    for (const Poly &other : llvm::drop_begin(mask.lengths))
      length = prover.min(length, other);
    mask.conditions.append({length - 1, run.length - 1 - length});
    Value isCut = code.emitConditions(mask.conditions), none = code.emitI32(0);
    Value count =
        arith::SelectOp::create(code, isCut, code.emitI32(length), none);
    if (isStore)
      return emitStoreFirst(code, count, span, run.start,
                            ArrayRef(getStored(first, run.length)).drop_back());
    auto old =
        llvm::map_to_vector(llvm::seq(run.length - 1), [&](int64_t lane) {
          return toStored(code, raw.get(first + lane));
        });
    setStored(raw, first, emitLoadFirst(code, count, span, run.start, old));
  }
};
} // namespace

TypedAttr croq::findFill(const RegisterMove &move) {
  return PredicatedMover(move).findFill();
}

void croq::emitPredicated(const RegisterMove &move, TypedAttr fill,
                          const std::optional<Facts> &interior) {
  PredicatedMover(move).emit(fill, interior);
}
