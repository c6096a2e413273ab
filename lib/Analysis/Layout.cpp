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
  for (const Digit &digit : digits)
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
