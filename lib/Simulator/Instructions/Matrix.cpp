//===- Matrix.cpp - mma, wgmma and matrix loads and stores ----------------===//

#include "../Block.h"
#include "../Decoder.h"

#include <cstring>

namespace croq::sim {
namespace {

void expectSyncAligned(Decoder &d) {
  d.expect("sync");
  d.expect("aligned");
}

/// `ldmatrix` or `stmatrix`. Lane `8 * i + r` gives the address of row `r` of
/// matrix `i`.
template <bool isStore>
Action decodeMatrixTransfer(Decoder &d) {
  if (isStore)
    d.requireArch(90);
  expectSyncAligned(d);
  d.expect("m8n8");
  d.expect("b16");
  unsigned count = d.expectAny({"x1", "x2", "x4"})[1] - '0';
  bool transposes = d.accept("trans");
  Address address =
      d.address(d[!isStore], d.acceptSpace().value_or(Space::Generic));
  auto registers =
      isStore ? d.sources(d[1], count, b32) : d.destinations(d[0], count, b32);
  return [=](Warp &warp, LaneMask lanes) {
    if (!warp.gatherFullWarp(lanes))
      return;
    std::array<uint8_t *, warpSize> rows;
    warp.forEachThread(lowBits(8 * count), [&](unsigned lane) {
      rows[lane] = warp.getMemory().access(
          {isStore ? AccessKind::Write : AccessKind::Read, Space::Shared,
           warp.resolveShared(address, lane), 16, 16, warp.getThread(lane)});
    });
    for (unsigned matrix = 0; matrix < count; ++matrix)
      for (unsigned lane = 0; lane < warpSize; ++lane) {
        auto halves = std::bit_cast<std::array<uint16_t, 2>>(
            uint32_t(warp.read(registers[matrix])[lane]));
        for (unsigned half = 0; half < 2; ++half) {
          unsigned row = lane / 4, column = lane % 4 * 2 + half;
          if (transposes)
            std::swap(row, column);
          uint8_t *element = rows[8 * matrix + row] + 2 * column;
          if (isStore)
            std::memcpy(element, &halves[half], 2);
          else
            std::memcpy(&halves[half], element, 2);
        }
        if (!isStore)
          warp.write(registers[matrix])[lane] = std::bit_cast<uint32_t>(halves);
      }
    if (Sanitizer *sanitizer = warp.getSanitizer())
      for (unsigned lane = 0; lane < 8 * count; ++lane)
        isStore ? sanitizer->store(warp.getActor(lane), rows[lane], 16)
                : sanitizer->load(warp.getActor(lane), rows[lane], 16);
  };
}

Action decodeMoveMatrix(Decoder &d) {
  expectSyncAligned(d);
  for (std::string_view modifier : {"m8n8", "trans", "b16"})
    d.expect(modifier);
  Operand result = d.destination(d[0], b32), source = d.source(d[1], b32);
  return [=](Warp &warp, LaneMask lanes) {
    if (!warp.gatherFullWarp(lanes))
      return;
    Lanes from = warp.read(source);
    auto get = [&](unsigned row, unsigned column) {
      return from[row * 4 + column / 2] >> column % 2 * 16 & 0xffff;
    };
    for (unsigned lane = 0; lane < warpSize; ++lane)
      warp.write(result)[lane] =
          get(lane % 4 * 2, lane / 4) | get(lane % 4 * 2 + 1, lane / 4) << 16;
  };
}

//===----------------------------------------------------------------------===//
// mma
//===----------------------------------------------------------------------===//

MatrixShape takeShape(Decoder &d) {
  std::optional<MatrixShape> shape = parseShape(d.acceptIf(
      [](std::string_view name) { return parseShape(name).has_value(); }));
  d.require(shape.has_value());
  return *shape;
}

bool areMultipliable(Type sum, Type a, Type b) {
  if (sum.count != 1 || a.count != 1 || b.count != 1)
    return false;
  if (a.isInteger())
    return a.getBits() == 8 && b.isInteger() && b.getBits() == 8 &&
           sum == Type{Kind::Signed, 32};
  if (a != b && !(a.isFp8() && b.isFp8()))
    return false;
  if (a.kind == Kind::F64)
    return sum.kind == Kind::F64;
  if (a.kind == Kind::F16 || a.isFp8())
    return sum.kind == Kind::F32 || sum.kind == Kind::F16;
  return (a.kind == Kind::BF16 || a.kind == Kind::TF32) &&
         sum.kind == Kind::F32;
}

void checkMmaShape(Decoder &d, MatrixShape shape, Type type) {
  unsigned rowBytes = shape.k * type.getBytes();
  d.require(shape.n == 8 && shape.k <= 32);
  if (type.kind == Kind::F64 && shape.m == 16) {
    d.requireArch(90);
    return d.require(shape.k == 4 || shape.k == 8 || shape.k == 16);
  }
  if (type.isFp8())
    d.requireArch(89);
  if (type.kind == Kind::F64)
    d.require(shape.m == 8 && shape.k == 4);
  else if (shape.m == 8)
    d.require(type.isInteger() && shape.k == 16);
  else
    d.require(shape.m == 16 && (rowBytes == 16 || rowBytes == 32));
}

Fragment readFragment(const Warp &warp, const std::vector<Operand> &operands) {
  Fragment fragment;
  fragment.reserve(operands.size());
  for (Operand operand : operands)
    fragment.push_back(warp.read(operand));
  return fragment;
}

struct Mma {
  MatrixShape shape;
  Type sumType, aType, bType;
  bool saturates;
  std::vector<Operand> results, a, b, c;

  template <typename T>
  void execute(Warp &warp) const {
    T left[16 * 32], right[32 * 8], product[16 * 8];
    unpackA(readFragment(warp, a), aType, shape, left);
    unpackB(readFragment(warp, b), bType, shape, right);
    multiply(left, right, shape, product);
    Fragment sums = readFragment(warp, c);
    accumulate(sums, sumType, saturates, shape, product);
    for (size_t index = 0; index < sums.size(); ++index)
      warp.write(results[index]) = sums[index];
  }
};

Action decodeMma(Decoder &d) {
  expectSyncAligned(d);
  d.expect("row");
  d.expect("col");
  MatrixShape shape = takeShape(d);
  Type sum = d.takeType(), a = d.takeType(), b = d.takeType();
  d.require(d.takeType() == sum && areMultipliable(sum, a, b));
  checkMmaShape(d, shape, a);
  bool isDouble = sum.kind == Kind::F64;
  if (isDouble)
    d.accept("rn");
  Type word = isDouble ? Type{Kind::F64, 64} : b32;
  unsigned sumCount = getRegisterCount(sum, shape.m * shape.n);
  Mma mma{shape,
          sum,
          a,
          b,
          a.isInteger() && d.accept("satfinite"),
          d.destinations(d[0], sumCount, word),
          d.sources(d[1], getRegisterCount(a, shape.m * shape.k), word),
          d.sources(d[2], getRegisterCount(b, shape.k * shape.n), word),
          d.sources(d[3], sumCount, word)};
  return [=](Warp &warp, LaneMask lanes) {
    if (warp.gatherFullWarp(lanes))
      isDouble ? mma.execute<double>(warp) : mma.execute<float>(warp);
  };
}

//===----------------------------------------------------------------------===//
// wgmma
//===----------------------------------------------------------------------===//

constexpr unsigned warpsPerGroup = 4;

bool gatherForWarpGroup(Warp &warp, LaneMask lanes) {
  unsigned end = alignTo(warp.getIndex() + 1, warpsPerGroup) * warpSize;
  if (end > warp.getBlock().getLaunch().getThreadCount())
    fault("it needs a whole warpgroup of 128 threads");
  return warp.gatherFullWarp(lanes);
}

uint64_t readDescriptor(const Warp &warp, Operand operand) {
  const Lanes &values = warp.read(operand);
  for (uint64_t value : values)
    if (value != values[0])
      fault("the lanes give different matrix descriptors");
  return values[0];
}

WgmmaForm takeWgmmaForm(Decoder &d) {
  WgmmaForm form{};
  MatrixShape shape = takeShape(d);
  form.sumType = d.takeType();
  form.aType = d.takeType();
  form.bType = d.takeType();
  d.require(areMultipliable(form.sumType, form.aType, form.bType) &&
            form.aType.kind != Kind::F64);
  unsigned step = form.aType.isInteger() && shape.n > 32 ? 16 : 8;
  d.require(shape.m == 64 && shape.k == 32 / form.aType.getBytes() &&
            shape.n >= 8 && shape.n <= 256 && shape.n % step == 0);
  form.shape = {shape.m / warpsPerGroup, shape.n, shape.k};
  form.saturates = form.aType.isInteger() && d.accept("satfinite");
  form.sums = d.destinations(
      d[0], getRegisterCount(form.sumType, form.shape.m * shape.n), b32);
  // The queue tracks the sums itself.
  d.getInstruction().writes.clear();
  return form;
}

/// Returns whether operand `index` is `chosen` rather than `otherwise`.
bool takeChoice(Decoder &d, size_t index, int chosen, int otherwise) {
  int64_t value = d.immediate(d[index]);
  if (value != chosen && value != otherwise)
    d.reject(concat("needs ", otherwise, " or ", chosen, ", not ", value));
  return value == chosen;
}

Action decodeWgmmaMultiply(Decoder &d) {
  WgmmaForm form = takeWgmmaForm(d);
  bool isAShared = d[1].form != syntax::Expression::Vector;
  auto a = isAShared ? d.sources(d[1], 1, b64) : d.sources(d[1], 4, b32);
  Operand b = d.source(d[2], b64);
  Predicate accumulates = d.predicate(d[3]);
  if (form.aType.isFloat())
    form.negates = takeChoice(d, 4, -1, 1) != takeChoice(d, 5, -1, 1);
  if (form.aType.isHalf()) {
    form.transposesA = isAShared && takeChoice(d, 6, 1, 0);
    form.transposesB = takeChoice(d, 6 + isAShared, 1, 0);
  }
  return [=](Warp &warp, LaneMask lanes) {
    if (!gatherForWarpGroup(warp, lanes))
      return;
    WgmmaInputs inputs;
    if (isAShared)
      inputs.aDescriptor = readDescriptor(warp, a[0]);
    else
      inputs.a = readFragment(warp, a);
    inputs.bDescriptor = readDescriptor(warp, b);
    inputs.accumulates = warp.read(accumulates) != 0;
    if (const RegisterFences &fences = warp.getRegisterFences();
        fences.isActive())
      if (const Instruction *earlier = fences.findUnfenced(
              form.sums, std::span(a).first(isAShared ? 0 : a.size())))
        warp.getSanitizer()->reportUnfencedRegister(warp.getActor(0), *earlier);
    if (Sanitizer *sanitizer = warp.getSanitizer())
      warp.getWgmmaQueue().forEachChunk(
          form, inputs, [&](const uint8_t *chunk) {
            sanitizer->startMatrixRead(warp.getActor(0), chunk);
          });
    warp.getWgmmaQueue().issue(form, std::move(inputs), warp.getInstruction());
  };
}

/// An operation belongs to the whole warpgroup, so once any thread has waited
/// for it, all four warps have read their operands.
void waitForWgmma(Warp &warp, LaneMask lanes, uint64_t pendingGroups) {
  uint64_t committed = warp.getWgmmaQueue().getCommittedGroups();
  uint64_t end = committed - std::min(committed, pendingGroups);
  auto first = warp.getBlock().getWarps().begin() +
               warp.getIndex() / warpsPerGroup * warpsPerGroup;
  for (auto member = first; member != first + warpsPerGroup; ++member)
    if (member->getWgmmaQueue().getCommittedGroups() < end)
      return warp.stall(lanes, "the rest of the warpgroup");
  for (auto member = first; member != first + warpsPerGroup; ++member)
    member->getWgmmaQueue().compute(end);
  warp.getWgmmaQueue().retire(end);
  warp.order(lanes, [&](Ordering &ordering, unsigned thread) {
    ordering.wait(thread, Channel::Wgmma, pendingGroups);
  });
}

Action decodeWgmma(Decoder &d) {
  d.requireArch(90, true);
  expectSyncAligned(d);
  std::string_view op =
      d.expectAny({"mma_async", "fence", "commit_group", "wait_group"});
  if (op == "mma_async")
    return decodeWgmmaMultiply(d);
  uint64_t pendingGroups = op == "wait_group" ? d.immediate(d[0]) : 0;
  return [=](Warp &warp, LaneMask lanes) {
    if (!gatherForWarpGroup(warp, lanes))
      return;
    if (op == "fence")
      return warp.fenceWgmma();
    if (op == "wait_group")
      return waitForWgmma(warp, lanes, pendingGroups);
    warp.getWgmmaQueue().commit();
    warp.order(lanes, [](Ordering &ordering, unsigned thread) {
      ordering.commit(thread, Channel::Wgmma);
    });
  };
}

} // namespace

void addMatrixInstructions(InstructionTable &table) {
  table.insert({{"ldmatrix", decodeMatrixTransfer<false>},
                {"stmatrix", decodeMatrixTransfer<true>},
                {"movmatrix", decodeMoveMatrix},
                {"mma", decodeMma},
                {"wgmma", decodeWgmma}});
}

} // namespace croq::sim
