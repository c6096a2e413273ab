//===- WgmmaQueue.cpp - A warp's wgmma operations in flight ---------------===//

#include "WgmmaQueue.h"

#include "TensorMap.h"

#include <cstring>
#include <utility>

namespace croq::sim {
namespace {

/// A matrix descriptor. Its matrix is made of 16-byte chunks, which run along K
/// or, if it is transposed, along M or N.
class SharedMatrix {
public:
  SharedMatrix(uint64_t descriptor, bool isTransposed)
      : start(getField(descriptor, 0)), leadingOffset(getField(descriptor, 16)),
        strideOffset(getField(descriptor, 32)),
        rowBytes(descriptor >> 62 ? 256 >> (descriptor >> 62) : 16),
        isTransposed(isTransposed) {
    if (rowBytes != 16 && (descriptor >> 49 & 7) != 0)
      fault("the simulator does not model a descriptor's base offset");
  }

  /// The address of the chunk that starts at (`mn`, `k`).
  uint32_t getAddress(unsigned mn, unsigned k, unsigned elementBytes) const {
    unsigned row = isTransposed ? k : mn;
    unsigned byte = (isTransposed ? mn : k) * elementBytes;
    uint32_t betweenRowGroups = strideOffset, betweenAtoms = leadingOffset;
    if (isTransposed && rowBytes == 16)
      std::swap(betweenRowGroups, betweenAtoms);
    return swizzle(start + row / 8 * betweenRowGroups + row % 8 * rowBytes +
                       (byte >> std::countr_zero(rowBytes)) * betweenAtoms +
                       (byte & (rowBytes - 1)),
                   rowBytes);
  }

  /// Which part of the matrix to read, and how far apart to put its elements.
  struct Window {
    unsigned firstMn, mnCount, kCount;
    unsigned mnStride, kStride;
  };

  /// Calls `fn(mn, k, bytes)` for each chunk of the window.
  template <typename Fn>
  void forEachChunk(BlockMemory &memory, unsigned elementBytes, Window window,
                    Fn fn) const {
    unsigned width = 16 / elementBytes;
    for (unsigned mn = 0; mn < window.mnCount; mn += isTransposed ? width : 1)
      for (unsigned k = 0; k < window.kCount; k += isTransposed ? 1 : width)
        fn(mn, k,
           memory.access({AccessKind::Read, Space::Shared,
                          getAddress(window.firstMn + mn, k, elementBytes), 16,
                          16, 0}));
  }

  template <typename Bits>
  void readAs(BlockMemory &memory, Type type, Window window,
              float *matrix) const {
    constexpr unsigned width = 16 / sizeof(Bits);
    ElementDecoder decode(type);
    size_t stride = isTransposed ? window.mnStride : window.kStride;
    forEachChunk(memory, sizeof(Bits), window,
                 [&](unsigned mn, unsigned k, const uint8_t *bytes) {
                   Bits chunk[width];
                   std::memcpy(chunk, bytes, sizeof(chunk));
                   float *first =
                       matrix + mn * window.mnStride + k * window.kStride;
                   for (unsigned element = 0; element < width; ++element)
                     first[element * stride] = decode(chunk[element]);
                 });
  }

  void read(BlockMemory &memory, Type type, Window window,
            float *matrix) const {
    if (type.getBits() == 8)
      readAs<uint8_t>(memory, type, window, matrix);
    else if (type.getBits() == 16)
      readAs<uint16_t>(memory, type, window, matrix);
    else
      readAs<uint32_t>(memory, type, window, matrix);
  }

private:
  static uint32_t getField(uint64_t descriptor, unsigned position) {
    return (descriptor >> position & lowBits(14)) << 4;
  }

  uint32_t start, leadingOffset, strideOffset;
  uint32_t rowBytes; ///< The swizzle's span, or one chunk.
  bool isTransposed;
};

SharedMatrix::Window getWindowOfA(MatrixShape shape, unsigned warp) {
  return {warp % 4 * shape.m, shape.m, shape.k, shape.k, 1};
}

SharedMatrix::Window getWindowOfB(MatrixShape shape) {
  return {0, shape.n, shape.k, 1, shape.n};
}

} // namespace

void WgmmaQueue::forEachChunk(
    const WgmmaForm &form, const WgmmaInputs &inputs,
    const std::function<void(const uint8_t *)> &fn) const {
  auto visit = [&](unsigned, unsigned, const uint8_t *chunk) { fn(chunk); };
  if (inputs.a.empty())
    SharedMatrix(inputs.aDescriptor, form.transposesA)
        .forEachChunk(memory, form.aType.getBytes(),
                      getWindowOfA(form.shape, warp), visit);
  SharedMatrix(inputs.bDescriptor, form.transposesB)
      .forEachChunk(memory, form.bType.getBytes(), getWindowOfB(form.shape),
                    visit);
}

void WgmmaQueue::reset() {
  operations.clear();
  pending.clear();
  watched.clear();
  openGroup = 0;
  isFenced = false;
}

void WgmmaQueue::setPending(uint32_t slot, Result result) {
  if (pending[slot].operation == 0 && result.operation != 0)
    watched.push_back(slot);
  pending[slot] = result;
}

void WgmmaQueue::issue(const WgmmaForm &form, WgmmaInputs inputs,
                       const Instruction &origin) {
  if (!isFenced)
    fault("no wgmma.fence comes before the first wgmma.mma_async");
  pending.resize(registers.size());
  uint64_t number = firstOperation + operations.size();
  size_t count = form.sums.size();
  Operation &operation = operations.emplace_back(
      Operation{&form, &origin, std::move(inputs), openGroup, Fragment(count),
                std::vector<Result>(count)});
  for (uint32_t index = 0; index < count; ++index) {
    uint32_t slot = form.sums[index].slot;
    if (operation.inputs.accumulates && pending[slot].operation != 0)
      operation.awaited[index] = pending[slot];
    else if (operation.inputs.accumulates)
      operation.sums[index] = registers[slot];
    setPending(slot, {number, index});
  }
}

void WgmmaQueue::observe(const Instruction &instruction, bool isWholeWarp) {
  if (instruction.isCopy && isWholeWarp)
    return setPending(instruction.writes[0], pending[instruction.reads[0]]);
  for (uint32_t slot : instruction.reads) {
    if (pending[slot].operation == 0)
      continue;
    if (!instruction.isRepack)
      fault("it reads the result of a wgmma.mma_async that no "
            "wgmma.wait_group has waited for");
    retire(UINT64_MAX);
  }
  for (uint32_t slot : instruction.writes)
    pending[slot] = {};
}

/// Takes the sums that operations before number `end` supply.
void WgmmaQueue::collectSums(Operation &operation, uint64_t end) {
  for (size_t index = 0; index < operation.awaited.size(); ++index) {
    Result &result = operation.awaited[index];
    if (result.operation != 0 && result.operation < end)
      operation.sums[index] = getValue(std::exchange(result, {}));
  }
}

void WgmmaQueue::compute(Operation &operation) {
  constexpr unsigned maxN = 256, maxK = 32, warpRows = 16;
  const WgmmaForm &form = *operation.form;
  const WgmmaInputs &inputs = operation.inputs;
  auto [m, n, k] = form.shape;
  float a[warpRows * maxK], b[maxK * maxN], product[warpRows * maxN];
  if (inputs.a.empty())
    SharedMatrix(inputs.aDescriptor, form.transposesA)
        .read(memory, form.aType, getWindowOfA(form.shape, warp), a);
  else
    unpackA(inputs.a, form.aType, form.shape, a);
  if (form.negates)
    for (unsigned index = 0; index < m * k; ++index)
      a[index] = -a[index];
  SharedMatrix(inputs.bDescriptor, form.transposesB)
      .read(memory, form.bType, getWindowOfB(form.shape), b);
  multiply(a, b, form.shape, product);
  collectSums(operation, UINT64_MAX);
  accumulate(operation.sums, form.sumType, form.saturates, form.shape, product);
}

void WgmmaQueue::compute(uint64_t end) {
  for (Operation &operation : operations) {
    if (operation.group >= end)
      return;
    try {
      if (!std::exchange(operation.isComputed, true))
        compute(operation);
    } catch (Fault &error) {
      error.instruction = operation.origin;
      throw;
    }
  }
}

void WgmmaQueue::retire(uint64_t end) {
  compute(end);
  size_t count = 0;
  while (count < operations.size() && operations[count].group < end)
    ++count;
  uint64_t firstKept = firstOperation + count;
  for (size_t index = count; index < operations.size(); ++index)
    collectSums(operations[index], firstKept);
  std::erase_if(watched, [&](uint32_t slot) {
    if (pending[slot].operation != 0 && pending[slot].operation < firstKept)
      registers[slot] = getValue(std::exchange(pending[slot], {}));
    return pending[slot].operation == 0;
  });
  operations.erase(operations.begin(), operations.begin() + count);
  firstOperation = firstKept;
}

} // namespace croq::sim
