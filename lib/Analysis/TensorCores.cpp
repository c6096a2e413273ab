//===- TensorCores.cpp - MMA instructions and their layouts ---------------===//

#include "croq/Analysis/TensorCores.h"

#include "croq/Target/Arch.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

using Input = Layout::Input;

constexpr int64_t kMaxWgmmaN = 256;
/// Leaves registers for operands and addresses.
constexpr int64_t kMaxAccumulatorRegisters = 128;

static Type getElementType(Value span) {
  return getSpanType(span).getElementType();
}

Layout croq::getFragmentLayout(Value fragment) {
  return Layout(fragment.getDefiningOp<AllocOp>().getLayoutAttr());
}

MmaAtom::MmaAtom(MmaOp op) {
  int64_t bytes = op.getA().getType().getElementBytes();
  m = bytes == 8 ? 8 : 16;
  n = 8;
  k = kWgmmaKBytes / bytes;
  packing = std::max<int64_t>(4 / bytes, 1);
}

Layout MmaAtom::getLayout(MmaOperand operand) const {
  // Four lanes share a row, and the eight such groups take one row each.
  Layout layout;
  layout
      .append(operand == MmaOperand::Accumulator ? 2 : packing, Input::Register,
              1)
      .append(4, Input::Thread, 1)
      .append(8, Input::Thread, 0);
  if (operand != MmaOperand::B)
    layout.append(m / 8, Input::Register, 0);
  if (operand != MmaOperand::Accumulator)
    layout.append(k / layout.getExtent(1), Input::Register, 1);
  return layout;
}

LogicalResult croq::verifyMmaTypes(MmaOp op) {
  Type a = getElementType(op.getA()), b = getElementType(op.getB());
  Type accumulator = getElementType(op.getAccumulator());
  auto isFp8 = llvm::IsaPred<Float8E4M3FNType, Float8E5M2Type>;
  StringRef nearest;
  bool isSupported = a == b;
  if (a.isF16()) {
    nearest = "f16 x f16 into f32 or f16";
    isSupported &= accumulator.isF32() || accumulator.isF16();
  } else if (a.isBF16() || a.isF32()) {
    nearest = "bf16 x bf16 and f32 x f32 (as tf32), into f32";
    isSupported &= accumulator.isF32();
  } else if (a.isF64()) {
    nearest = "f64 x f64 into f64";
    isSupported &= accumulator.isF64();
  } else if (isFp8(a)) {
    nearest = "f8_e4m3 and f8_e5m2 in any pair into f32 or f16, from sm_89; "
              "or f16 x f16";
    isSupported = isFp8(b) && (accumulator.isF32() || accumulator.isF16()) &&
                  getArch(op).hasFp8;
  } else {
    nearest = "s8 and u8 in any pair into s32";
    isSupported =
        a.isInteger(8) && b.isInteger(8) && accumulator.isSignlessInteger(32);
  }
  if (isSupported)
    return success();
  return emitError(op.getLoc())
         << getArch(op).name << " cannot multiply " << describe(a) << " x "
         << describe(b) << " into " << describe(accumulator)
         << "; the nearest supported: " << nearest;
}

StringRef croq::findWgmmaObstacle(MmaOp op, int64_t threads) {
  ArrayRef<int64_t> shape = op.getAccumulator().getType().getShape();
  SpanTypeInterface a = op.getA().getType();
  int64_t kBytes =
      a.getShape()[MmaOp::getKDim(op.getAMajor())] * a.getElementBytes();
  if (!getArch(op).hasWgmma)
    return "it needs sm_90a";
  if (a.getElementType().isF64())
    return "it has no f64";
  if (op.getB().getType().getStorage() == Storage::Register)
    return "it reads B from shared memory, and B is a fragment";
  if (shape[0] % kWgmmaM != 0 || shape[1] % 8 != 0 ||
      kBytes % kWgmmaKBytes != 0)
    return "it needs a multiple of 64 rows, 8 columns, and 32 bytes along K";
  return threads % kWarpgroupThreads == 0 ? "" : "it needs whole warpgroups";
}

int64_t croq::getPreferredThreads(MmaOp op) {
  SpanTypeInterface accumulator = op.getAccumulator().getType();
  int64_t words = accumulator.getNumElements() *
                  std::max<int64_t>(accumulator.getElementBytes() / 4, 1);
  int64_t threads = kWarpThreads;
  if (canUseWgmma(op, kWarpgroupThreads))
    threads = accumulator.getShape()[0] % (2 * kWgmmaM) == 0
                  ? 2 * kWarpgroupThreads
                  : kWarpgroupThreads;
  // Four warps feed the four tensor cores of a multiprocessor.
  while (threads < kMaxThreadsPerBlock &&
         words >
             threads *
                 (threads < kWarpgroupThreads ? 8 : kMaxAccumulatorRegisters))
    threads *= 2;
  return threads;
}

/// Whole rows in one warp make row reductions and chained products local.
static bool prefersWholeRows(Value accumulator) {
  return llvm::any_of(accumulator.getUsers(), [](Operation *user) {
    auto mma = dyn_cast<MmaOp>(user);
    return isa<ReduceOp>(user) ||
           (mma && mma.getA().getType().getStorage() == Storage::Register);
  });
}

/// The warps along M and along N.
static std::pair<int64_t, int64_t> chooseWarps(MmaOp op, int64_t threads) {
  Value accumulator = op.getAccumulator();
  ArrayRef<int64_t> shape = getSpanType(accumulator).getShape();
  MmaAtom atom(op);
  bool usesWgmma = llvm::any_of(accumulator.getUsers(), [](Operation *user) {
    return isa<MmaOp>(user) && cast<MmaOp>(user).getWarpgroup();
  });
  int64_t tilesM = llvm::divideCeilSigned(shape[0], atom.m);
  int64_t tilesN = llvm::divideCeilSigned(shape[1], atom.n);
  bool wholeRows = usesWgmma || prefersWholeRows(accumulator);

  // First the fewest instructions in a warp, then the fewest operand loads.
  std::pair<int64_t, int64_t> best;
  std::array<int64_t, 3> leastCost{INT64_MAX};
  int64_t warps = threads / kWarpThreads;
  for (int64_t alongM = 1; alongM <= warps; ++alongM) {
    for (int64_t alongN = 1; alongM * alongN <= warps; ++alongN) {
      if (usesWgmma &&
          (alongM % 4 != 0 || tilesM % alongM != 0 || tilesN % alongN != 0))
        continue;
      int64_t rows = llvm::divideCeilSigned(tilesM, alongM);
      int64_t columns = llvm::divideCeilSigned(tilesN, alongN);
      std::array<int64_t, 3> cost{
          rows * columns, wholeRows ? alongN : rows * atom.m + columns * atom.n,
          alongM * alongN};
      if (cost < leastCost)
        std::tie(leastCost, best) = std::pair(cost, std::pair(alongM, alongN));
    }
  }
  return best;
}

Layout croq::getAccumulatorLayout(MmaOp op, int64_t threads) {
  ArrayRef<int64_t> shape = op.getAccumulator().getType().getShape();
  auto [alongM, alongN] = chooseWarps(op, threads);
  MmaAtom atom(op);
  return atom.getLayout(MmaOperand::Accumulator)
      .append(llvm::divideCeilSigned(shape[1], atom.n * alongN),
              Input::Register, 1)
      .append(alongM, Input::Thread, 0)
      .append(alongN, Input::Thread, 1)
      .append(llvm::divideCeilSigned(shape[0], atom.m * alongM),
              Input::Register, 0);
}

Layout croq::getOperandLayout(MmaOp op, MmaOperand operand, int64_t depth) {
  MmaAtom atom(op);
  bool isA = operand == MmaOperand::A;
  Layout layout = atom.getLayout(operand);
  layout.append(llvm::divideCeilSigned(depth, atom.k), Input::Register, 1);
  // Above the atom, the operand's rows are spread as the accumulator's are.
  int64_t dim = isA ? 0 : 1, atomExtent = isA ? atom.m : atom.n;
  Layout accumulator = getFragmentLayout(op.getAccumulator());
  for (const Layout::Digit &digit : accumulator.getDigits()) {
    if (digit.dim == dim && digit.dimStride >= atomExtent)
      layout.append(digit.size, digit.input, 0);
    else if (digit.input == Input::Thread && digit.inputStride >= kWarpThreads)
      layout.append(digit.size, Input::Thread, Layout::kReplicated);
  }
  bool isRow = (isA ? op.getAMajor() : op.getBMajor()) == Major::Row;
  return isRow ? layout : layout.project({1, 0});
}

int64_t croq::getWgmmaN(MmaOp op) {
  Layout accumulator = getFragmentLayout(op.getAccumulator());
  int64_t columns = accumulator.getExtent(1);
  for (const Layout::Digit &digit : accumulator.getDigits())
    if (digit.dim == 1 && digit.inputStride >= kWarpThreads &&
        digit.input == Input::Thread)
      columns /= digit.size;
  bool isInteger = getElementType(op.getA()).isInteger();
  int64_t n = std::min(columns, kMaxWgmmaN);
  while (columns % n != 0 || (isInteger && n > 32 && n % 16 != 0))
    n -= 8;
  return n;
}
