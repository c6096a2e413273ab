//===- Folds.cpp - Copies, reductions and scans in a warp -----------------===//

#include "Lowerings.h"

#include "croq/Analysis/Remarks.h"
#include "croq/Dialect/TileFlow/IR/Scalars.h"
#include "croq/Target/Arch.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

using Input = Layout::Input;

void croq::lowerFragmentCopy(ThreadCode &code, FragmentCopyOp op) {
  if (!isFragment(op.getDest())) {
    Registers source(code, op.getSource());
    return source.inHolders(
        [&] { storeRegisters(code, source, op.getDest()); });
  }
  Registers dest(code, op.getDest());
  if (!isFragment(op.getSource()))
    return dest.inHolders([&] {
      loadRegisters(code, dest, op.getSource(), Polys(dest.getType().getRank()),
                    op.getOutsideAttr());
    });
  Registers source(code, op.getSource());
  dest.assign(source);
}

namespace {
/// Combines values within a thread and across the lanes of a warp.
class Folder {
public:
  Folder(ThreadCode &code, Combiner kind, Registers &source)
      : code(code), kind(kind), type(source.getType().getElementType()),
        lanes(std::min(source.getLayout().getSize(Input::Thread),
                       kWarpThreads)) {}

  /// The same operands give the same value, not another op.
  Value combine(Value lhs, Value rhs) {
    Value &result = combined[{lhs, rhs}];
    return result ? result : result = buildCombine(code, kind, type, lhs, rhs);
  }

  /// The value of the lane whose number differs by `bit`.
  Value exchange(Value value, int64_t bit) {
    Value &result = exchanged[{value, bit}];
    return result ? result : result = exchangeLanes(code, value, bit, lanes);
  }

  /// Gives the fold of the lanes that differ in the bits of `mask` to all of
  /// them.
  Value foldLanes(Value value, int64_t mask) {
    if (mask == kWarpThreads - 1 && type.isInteger(32) &&
        kind != Combiner::Mul) {
      using enum NVVM::ReduxKind;
      bool isUnsigned = type.isUnsignedInteger();
      NVVM::ReduxKind redux = kind == Combiner::Add ? ADD
                              : kind == Combiner::Min
                                  ? (isUnsigned ? UMIN : MIN)
                                  : (isUnsigned ? UMAX : MAX);
      return NVVM::ReduxOp::create(code, value.getType(), value, redux,
                                   emitLaneMask(code, lanes));
    }
    for (int64_t bit = 1; bit < kWarpThreads; bit *= 2)
      if (mask & bit)
        value = combine(value, exchange(value, bit));
    return value;
  }

private:
  ThreadCode &code;
  Combiner kind;
  Type type;
  int64_t lanes;
  DenseMap<std::pair<Value, Value>, Value> combined;
  DenseMap<std::pair<Value, int64_t>, Value> exchanged;
};
} // namespace

static bool isLaneDigit(const Layout::Digit &digit) {
  return digit.input == Input::Thread && digit.inputStride < kWarpThreads;
}

void croq::lowerReduce(ThreadCode &code, ReduceOp op) {
  Registers source(code, op.getSource()), dest(code, op.getDest());
  int64_t laneMask = 0;
  for (const Layout::Digit &digit : source.getLayout().getDigits())
    if (isLaneDigit(digit) && llvm::is_contained(op.getAxes(), digit.dim))
      laneMask |= (digit.size - 1) * digit.inputStride;

  if (laneMask != 0)
    explainChoice(op, "Each thread folds its own registers, and then " +
                          Twine(1 << llvm::popcount<uint64_t>(laneMask)) +
                          " lanes fold theirs by shuffles, in a fixed order.");
  source.inHolders([&] {
    Folder folder(code, op.getKind(), source);
    TypedAttr identity =
        getIdentity(op.getKind(), source.getType().getElementType());
    SmallVector<SmallVector<Value>> terms(dest.size());
    for (int64_t reg : llvm::seq(source.size())) {
      Polys kept;
      for (auto [dim, coordinate] :
           llvm::enumerate(source.getCoordinates(reg, 0)))
        if (!llvm::is_contained(op.getAxes(), dim))
          kept.push_back(coordinate);
      kept.resize(dest.getType().getRank());
      terms[*dest.find(kept).getConstant()].push_back(
          source.getOr(reg, identity));
    }
    for (auto [position, values] : llvm::enumerate(terms)) {
      // A tree keeps the chain of dependent instructions short.
      for (size_t step = 1; step < values.size(); step *= 2)
        for (size_t i = 0; i + step < values.size(); i += 2 * step)
          values[i] = folder.combine(values[i], values[i + step]);
      auto reg = static_cast<int64_t>(position);
      Value total = folder.foldLanes(values[0], laneMask);
      dest.set(reg, op.getAccumulate() ? folder.combine(dest.get(reg), total)
                                       : total);
    }
  });
}

namespace {
/// After each digit, from the lowest, an element has the fold of its block so
/// far, and of all of its block.
struct ScanState {
  Value prefix, total;
};
} // namespace

static void scanRegisters(Folder &folder, MutableArrayRef<ScanState> states,
                          const Layout::Digit &digit) {
  for (int64_t first : llvm::seq(std::ssize(states))) {
    if (first / digit.inputStride % digit.size != 0)
      continue;
    Value running = states[first].total;
    for (int64_t i : llvm::seq<int64_t>(1, digit.size)) {
      ScanState &state = states[first + i * digit.inputStride];
      state.prefix = folder.combine(running, state.prefix);
      running = folder.combine(running, state.total);
    }
    for (int64_t i : llvm::seq(digit.size))
      states[first + i * digit.inputStride].total = running;
  }
}

static void scanLanes(ThreadCode &code, Folder &folder,
                      MutableArrayRef<ScanState> states,
                      const Layout::Digit &digit) {
  for (int64_t bit = digit.inputStride; bit < digit.inputStride * digit.size;
       bit *= 2) {
    Value isUpper = code.emitConditions(
        {code.prover.mod(code.prover.floorDiv(code.getRank(), bit), 2) - 1});
    for (ScanState &state : states) {
      Value other = folder.exchange(state.total, bit);
      state.prefix = arith::SelectOp::create(
          code, isUpper, folder.combine(other, state.prefix), state.prefix);
      state.total = folder.combine(state.total, other);
    }
  }
}

void croq::lowerScan(ThreadCode &code, ScanOp op) {
  Registers source(code, op.getSource()), dest(code, op.getDest());
  std::map<int64_t, Layout::Digit> digits;
  for (const Layout::Digit &digit : source.getLayout().getDigits())
    if (digit.dim == static_cast<int64_t>(op.getAxis()))
      digits.emplace(digit.dimStride, digit);

  source.inHolders([&] {
    Folder folder(code, op.getKind(), source);
    TypedAttr identity =
        getIdentity(op.getKind(), source.getType().getElementType());
    SmallVector<ScanState> states;
    for (int64_t reg : llvm::seq(source.size())) {
      Value value = source.getOr(reg, identity);
      states.push_back({value, value});
    }
    for (const Layout::Digit &digit : llvm::make_second_range(digits)) {
      if (digit.input == Input::Register)
        scanRegisters(folder, states, digit);
      else if (isLaneDigit(digit))
        scanLanes(code, folder, states, digit);
    }
    for (auto [reg, state] : llvm::enumerate(states))
      dest.set(dest.find(source.getCoordinates(static_cast<int64_t>(reg), 0)),
               state.prefix);
  });
}
