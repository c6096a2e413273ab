//===- Layout.cpp - Where the elements of a tile are ----------------------===//

#include "croq/Analysis/Layout.h"

#include "croq/Target/Arch.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

Layout::Layout(LayoutAttr attr) : swizzle(attr.getSwizzle()) {
  for (DigitAttr digit : attr.getDigits())
    digits.push_back({digit.getSize(), digit.getInput(), digit.getInputStride(),
                      digit.getDim(), digit.getDimStride()});
}

LayoutAttr Layout::getAttr(MLIRContext *context) const {
  auto attrs = llvm::map_to_vector(digits, [&](const Digit &digit) {
    return DigitAttr::get(context, digit.size, digit.input, digit.inputStride,
                          digit.dim, digit.dimStride);
  });
  return LayoutAttr::get(context, attrs, swizzle);
}

Layout &Layout::append(Digit digit) {
  if (digit.size > 1)
    digits.push_back(digit);
  return *this;
}

Layout &Layout::append(int64_t size, Input input, int64_t dim) {
  return append({size, input, getSize(input), dim,
                 dim == kReplicated ? 1 : getExtent(dim)});
}

int64_t Layout::getSize(Input input) const {
  int64_t size = 1;
  for (const Digit &digit : digits)
    if (digit.input == input)
      size = std::max(size, digit.size * digit.inputStride);
  return size;
}

int64_t Layout::getExtent(int64_t dim) const {
  int64_t extent = 1;
  for (const Digit &digit : digits)
    if (digit.dim == dim)
      extent = std::max(extent, digit.size * digit.dimStride);
  return extent;
}

/// The top digit takes all that is left, which spares a remainder.
static Poly extractDigit(Symbols &symbols, const Poly &number, int64_t stride,
                         int64_t size, int64_t limit) {
  Poly shifted = symbols.floorDiv(number, stride);
  return stride * size == limit ? shifted : symbols.mod(shifted, size);
}

Polys Layout::getCoordinates(Symbols &symbols, unsigned rank, const Poly &reg,
                             const Poly &thread) const {
  Polys coordinates(rank);
  // Read as one, digits that continue each other take no division.
  SmallVector<Digit> joined;
  for (const Digit &digit : digits) {
    Digit *last = joined.empty() ? nullptr : &joined.back();
    if (last && last->input == Input::Thread && digit.input == Input::Thread &&
        last->dim == digit.dim &&
        last->size * last->inputStride == digit.inputStride &&
        last->size * last->dimStride == digit.dimStride)
      last->size *= digit.size;
    else
      joined.push_back(digit);
  }
  for (const Digit &digit : joined)
    if (digit.dim != kReplicated)
      coordinates[digit.dim] +=
          extractDigit(symbols, digit.input == Input::Register ? reg : thread,
                       digit.inputStride, digit.size, getSize(digit.input)) *
          digit.dimStride;
  return coordinates;
}

Poly Layout::getInput(Symbols &symbols, Input input,
                      ArrayRef<Poly> coordinates) const {
  Poly value;
  for (const Digit &digit : digits)
    if (digit.input == input && digit.dim != kReplicated)
      value += extractDigit(symbols, coordinates[digit.dim], digit.dimStride,
                            digit.size, getExtent(digit.dim)) *
               digit.inputStride;
  return value;
}

Layout Layout::project(ArrayRef<int64_t> dims) const {
  Layout result;
  for (Digit digit : digits) {
    const int64_t *kept = llvm::find(dims, digit.dim);
    bool isKept = digit.dim != kReplicated && kept != dims.end();
    digit.dim = isKept ? kept - dims.begin() : kReplicated;
    if (!isKept)
      digit.dimStride = 1;
    if (digit.input == Input::Register)
      digit.inputStride = result.getSize(Input::Register);
    if (isKept || digit.input == Input::Thread)
      result.append(digit);
  }
  return result;
}

SmallVector<Layout::Digit> Layout::getCanonicalDigits() const {
  SmallVector<Digit> sorted = digits, joined;
  for (Digit &digit : sorted)
    if (digit.input == Input::Register)
      digit.inputStride = 0;
  llvm::sort(sorted, [](const Digit &lhs, const Digit &rhs) {
    return std::tie(lhs.dim, lhs.dimStride, lhs.inputStride) <
           std::tie(rhs.dim, rhs.dimStride, rhs.inputStride);
  });
  for (const Digit &digit : sorted) {
    Digit *last = joined.empty() ? nullptr : &joined.back();
    if (last && last->input == digit.input && last->dim == digit.dim &&
        last->inputStride * last->size == digit.inputStride)
      last->size *= digit.size;
    else
      joined.push_back(digit);
  }
  return joined;
}

bool Layout::matches(const Layout &other) const {
  return getCanonicalDigits() == other.getCanonicalDigits();
}

int64_t Layout::getRunLength(int64_t dim) const {
  int64_t length = 1;
  for (const Digit &digit : digits)
    if (digit.input == Input::Register && digit.dim == dim &&
        digit.inputStride == length && digit.dimStride == length)
      length *= digit.size;
  return length;
}

Poly Layout::getReplica(Symbols &symbols, const Poly &thread) const {
  Poly replica;
  for (const Digit &digit : getCanonicalDigits())
    if (digit.dim == kReplicated)
      replica += extractDigit(symbols, thread, digit.inputStride, digit.size,
                              getSize(Input::Thread));
  return replica;
}

Layout croq::getBlockedLayout(ArrayRef<int64_t> shape, int64_t threads,
                              int64_t vectorWidth) {
  using Input = Layout::Input;
  auto floorPow2 = [](int64_t n) {
    return static_cast<int64_t>(
        llvm::bit_floor<uint64_t>(std::max<int64_t>(n, 1)));
  };
  auto ceilPow2 = [](int64_t n) {
    return static_cast<int64_t>(llvm::PowerOf2Ceil(n));
  };
  Layout layout;
  auto getLeft = [&](int64_t dim) {
    return llvm::divideCeilSigned(std::max<int64_t>(shape[dim], 1),
                                  layout.getExtent(dim));
  };
  // Innermost first.
  SmallVector<int64_t> dims;
  for (int64_t dim : llvm::reverse(llvm::seq(std::ssize(shape))))
    if (shape[dim] > 1)
      dims.push_back(dim);
  int64_t lanes = floorPow2(std::min(threads, kWarpThreads));
  int64_t warps = std::max<int64_t>(threads / kWarpThreads, 1);
  if (dims.empty())
    return layout.append(lanes, Input::Thread, Layout::kReplicated)
        .append(warps, Input::Thread, Layout::kReplicated);

  layout.append(
      std::min({vectorWidth, floorPow2(shape[dims[0]]),
                floorPow2(llvm::product_of(shape) / (lanes * warps))}),
      Input::Register, dims[0]);
  for (int64_t dim : dims) {
    int64_t left = getLeft(dim), exact = left & -left;
    // Eight lanes still fill a memory transaction, and waste none on padding.
    int64_t taken = dim == dims.back()
                        ? lanes
                        : std::min(lanes, exact >= 8 ? exact : ceilPow2(left));
    layout.append(taken, Input::Thread, dim);
    lanes /= taken;
  }
  for (int64_t dim : llvm::reverse(dims)) {
    int64_t taken = std::min(warps, getLeft(dim));
    while (warps % taken != 0)
      --taken;
    layout.append(taken, Input::Thread, dim);
    warps /= taken;
  }
  for (int64_t dim : dims)
    layout.append(getLeft(dim), Input::Register, dim);
  return layout;
}

int64_t croq::getSwizzleAlignment(int64_t swizzle) {
  // The pattern repeats every eight rows.
  return std::max(8 * swizzle, kTmaSharedAlignment);
}

Layout croq::getPanelLayout(ArrayRef<int64_t> shape, int64_t elementBytes,
                            PanelSpec spec) {
  constexpr Layout::Input offset = Layout::Input::Offset;
  auto last = static_cast<int64_t>(shape.size()) - 1;
  Layout layout;
  layout.setSwizzle(spec.swizzle);
  layout.append(spec.width, offset, last);
  for (int64_t dim = last - 1; dim >= spec.slotRank; --dim)
    layout.append(shape[dim], offset, dim);

  auto stride = static_cast<int64_t>(
      llvm::alignTo(layout.getSize(offset),
                    getSwizzleAlignment(spec.swizzle) / elementBytes));
  int64_t panels = llvm::divideCeilSigned(shape.back(), spec.width);
  layout.append({panels, offset, stride, last, spec.width});
  stride *= panels;
  for (int64_t dim = int64_t{spec.slotRank} - 1; dim >= 0; --dim) {
    layout.append({shape[dim], offset, stride, dim, 1});
    stride *= shape[dim];
  }
  return layout;
}
