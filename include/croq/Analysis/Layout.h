//===- Layout.h - Where the elements of a tile are --------------*- C++ -*-===//
//
// A layout is a list of digits. Each digit belongs to one input (a register, a
// thread, or an offset in shared memory) and to one dimension of the tile, with
// a stride in both. The accumulator of a 64 x 24 wgmma is
//
//   size  input          dimension
//      2  register * 1   1 * 1       two neighbours in a row
//      2  register * 2   0 * 8       the same, eight rows down
//      3  register * 4   1 * 8       the next eight columns
//      4  thread * 1     1 * 2
//      8  thread * 4     0 * 1
//      4  thread * 32    0 * 16      one warp for each 16 rows
//
// so register 5 of thread 6 holds element (1, 13). Reading the table from the
// left gives coordinates, and reading it from the right gives the inputs. Sizes
// need not be powers of two.
//
//===----------------------------------------------------------------------===//

#ifndef CROQ_ANALYSIS_LAYOUT_H
#define CROQ_ANALYSIS_LAYOUT_H

#include "croq/Analysis/Symbols.h"
#include "croq/Dialect/TileFlow/IR/TileFlowDialect.h"

namespace croq {

class Layout {
public:
  using Input = tileflow::LayoutInput;
  static constexpr int64_t kReplicated = -1;

  struct Digit {
    int64_t size;
    Input input;
    int64_t inputStride;
    int64_t dim;
    int64_t dimStride;
    bool operator==(const Digit &) const = default;
  };

  Layout() = default;
  explicit Layout(tileflow::LayoutAttr attr);
  tileflow::LayoutAttr getAttr(mlir::MLIRContext *context) const;

  /// Adds a digit above all that its input and its dimension have so far.
  Layout &append(int64_t size, Input input, int64_t dim);
  Layout &append(Digit digit);
  void setSwizzle(int64_t bytes) { swizzle = bytes; }

  llvm::ArrayRef<Digit> getDigits() const { return digits; }
  int64_t getSwizzle() const { return swizzle; }
  /// The number of values of an input, padding included.
  int64_t getSize(Input input) const;
  int64_t getExtent(int64_t dim) const;

  /// The element that a thread holds in a register.
  Polys getCoordinates(Symbols &symbols, unsigned rank, const Poly &reg,
                       const Poly &thread) const;
  /// The first register, thread or offset (before the swizzle) of an element.
  Poly getInput(Symbols &symbols, Input input,
                llvm::ArrayRef<Poly> coordinates) const;

  /// The layout of a span whose dimension `d` is this one's `dims[d]`, or has
  /// extent 1 if that is -1. Threads along the other dimensions hold copies.
  Layout project(llvm::ArrayRef<int64_t> dims) const;

  /// Whether each thread holds the same elements, in whichever registers.
  bool matches(const Layout &other) const;

  /// How many registers from the first hold neighbours along `dim`.
  int64_t getRunLength(int64_t dim) const;

  /// A value that is 0 only in the first of the threads that hold the same
  /// elements.
  Poly getReplica(Symbols &symbols, const Poly &thread) const;

private:
  /// Sorted, with digits joined where they continue each other.
  llvm::SmallVector<Digit> getCanonicalDigits() const;

  llvm::SmallVector<Digit> digits;
  int64_t swizzle = 0;
};

/// Spreads a tile over at most `threads`, so that a warp's accesses to rows
/// coalesce with up to `vectorWidth` elements for each thread. Warps go to the
/// leading dimensions first. No digit straddles a warp, and the top digits may
/// reach past the shape.
Layout getBlockedLayout(llvm::ArrayRef<int64_t> shape, int64_t threads,
                        int64_t vectorWidth);

/// How a shared buffer is arranged for TMA and the tensor cores: its rows are
/// cut into panels, and each panel is dense.
struct PanelSpec {
  /// The leading dimensions that index an array of buffers.
  unsigned slotRank = 0;
  /// In elements.
  int64_t width;
  /// In bytes; equal to the width if not 0.
  int64_t swizzle = 0;
};

/// Every panel starts where TMA and the swizzle's pattern allow.
Layout getPanelLayout(llvm::ArrayRef<int64_t> shape, int64_t elementBytes,
                      PanelSpec spec);

/// The bytes to which a buffer with this swizzle is aligned.
int64_t getSwizzleAlignment(int64_t swizzle);

} // namespace croq

#endif // CROQ_ANALYSIS_LAYOUT_H
