//===- ViewChain.h - From a view's elements to memory -----------*- C++ -*-===//

#ifndef CROQ_ANALYSIS_VIEWCHAIN_H
#define CROQ_ANALYSIS_VIEWCHAIN_H

#include "croq/Analysis/Layout.h"
#include "croq/Analysis/Prover.h"
#include "croq/Dialect/TileFlow/IR/TileFlowOps.h"

namespace croq {

/// Says when an element is inside the base of one view.
struct Guard {
  Facts conditions;
  /// What it reads as otherwise; null for the default.
  mlir::TypedAttr fill;
  /// Whether it reads as another element instead.
  bool hasBorder = false;
  /// Whether the base is all of the array in memory.
  bool isOutermost = false;

  bool fillsWithZeroBits() const;
};

/// One element of a span, followed down to the array in memory.
struct Element {
  /// In `ViewChain::getMemoryShape`.
  Polys coordinates;
  /// From the span outwards. The first one that fails decides the value.
  llvm::SmallVector<Guard, 1> guards;

  Facts getConditions() const;
};

/// The tiles, slices and reshapes between a span and its parameter or buffer.
/// Analyses and lowerings all see views through this class, and it sees them
/// only through `TileViewTypeInterface`.
class ViewChain {
public:
  /// `tileflow-check-placement` has made sure that every span resolves.
  ViewChain(Prover &prover, mlir::Value span);

  /// A parameter, a buffer, or the result of `tileflow.assume_layout`.
  mlir::Value getRoot() const { return root; }
  tileflow::SpanTypeInterface getRootType() const {
    return tileflow::getSpanType(root);
  }
  const Polys &getShape() const { return shape; }

  /// The root's shape, or the one that a reshape gave it.
  const Polys &getMemoryShape() const { return memoryShape; }
  /// Not for a root with a layout.
  Polys getMemoryStrides() const;
  const std::optional<Layout> &getLayout() const { return layout; }
  /// The bytes that divide the root's address.
  int64_t getAlignment() const;

  /// With `foldBorders`, an element outside a view with a border is replaced by
  /// the one that it reads as. Otherwise borders guard like fills.
  Element locate(llvm::ArrayRef<Poly> coordinates,
                 bool foldBorders = false) const;

  /// In elements from the start of the root's memory, before any swizzle.
  Poly getOffset(const Element &element) const;
  Poly getOffset(llvm::ArrayRef<Poly> coordinates) const {
    return getOffset(locate(coordinates));
  }

  /// New variables that range over the span.
  Polys addIndices() const;

  /// Whether neighbours along `dim` are neighbours in memory, at least at
  /// first.
  bool isContiguousAlong(unsigned dim) const;

  /// The most elements, a power of two up to `limit`, that are adjacent and
  /// aligned in memory in every run along `dim` that starts `skew` before a
  /// multiple of the width.
  int64_t getVectorWidth(unsigned dim, int64_t limit,
                         const Poly &skew = 0) const;

  /// How far element 0 is past a multiple of `width` in its row of memory.
  Poly getSkew(int64_t width) const;

private:
  /// Maps a span's coordinates to its parent's.
  struct Step {
    Polys parentShape;
    /// The parent's coordinates of element 0.
    Polys origin;
    /// For each dimension, the parent's dimension and the distance along it.
    llvm::SmallVector<std::pair<unsigned, Poly>, 2> axes;
    /// Whether `origin` is one row-major position, not coordinates.
    bool isFlat = false;
    bool isGuarded = false;
    mlir::TypedAttr fill = {};
    tileflow::Border border = tileflow::Border::Fill;
  };

  Step getTileStep(tileflow::TileOp tile) const;
  Step getSliceStep(tileflow::SliceOp slice) const;
  Step getReshapeStep(tileflow::ReshapeOp reshape) const;
  Poly foldBorder(const Poly &coordinate, const Poly &extent,
                  tileflow::Border border) const;

  Prover *prover;
  mlir::Value root;
  Polys shape, memoryShape;
  std::optional<Layout> layout;
  bool isReshaped = false;
  llvm::SmallVector<Step, 1> steps;
};

/// Whether a reshape only adds or drops dimensions of extent 1.
bool isSqueeze(Prover &prover, tileflow::ReshapeOp reshape);

} // namespace croq

#endif // CROQ_ANALYSIS_VIEWCHAIN_H
