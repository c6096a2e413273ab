//===- Registers.h - A thread's share of a fragment -------------*- C++ -*-===//

#ifndef CROQ_LIB_CONVERSION_THREADCODE_REGISTERS_H
#define CROQ_LIB_CONVERSION_THREADCODE_REGISTERS_H

#include "SpanAccessor.h"

namespace croq {

constexpr int64_t kWordBytes = 4;

/// Marks a wgmma that starts from 0, in place of a fill of its accumulator.
constexpr llvm::StringLiteral kOverwriteAttr = "overwrite";

/// The same, but only where the index of the loop around it is 0.
constexpr llvm::StringLiteral kOverwriteFirstAttr = "overwrite_first";

/// The registers in which a thread holds its elements of a tile.
class Registers {
public:
  Registers(ThreadCode &code, mlir::Value fragment);
  /// New registers, for the code of one op.
  Registers(ThreadCode &code, mlir::Type elementType,
            llvm::ArrayRef<int64_t> shape, Layout layout);

  const Layout &getLayout() const { return layout; }
  tileflow::SpanTypeInterface getType() const { return type; }
  int64_t size() const { return layout.getSize(Layout::Input::Register); }

  /// Of the element that this thread, or else `thread`, holds in `reg`.
  Polys getCoordinates(const Poly &reg) const {
    return getCoordinates(reg, code.getRank());
  }
  Polys getCoordinates(const Poly &reg, const Poly &thread) const {
    return layout.getCoordinates(code.prover, type.getRank(), reg, thread);
  }
  /// The register of an element, which every thread that holds it uses.
  Poly find(llvm::ArrayRef<Poly> coordinates) const {
    return layout.getInput(code.prover, Layout::Input::Register, coordinates);
  }
  /// What holds unless the element is padding.
  Facts getConditions(llvm::ArrayRef<Poly> coordinates) const;

  bool hasPadding() const {
    return !getConditions(Polys(type.getRank())).empty();
  }

  /// These take and give the element's scalar type.
  mlir::Value get(const Poly &reg);
  void set(const Poly &reg, mlir::Value value);
  /// Padding reads as `padding`.
  mlir::Value getOr(const Poly &reg, mlir::TypedAttr padding);

  /// The registers from `first` that fill an `i32`.
  mlir::Value getWord(const Poly &first);

  /// Converts the elements of `source`, whose layout matches.
  void assign(Registers &source);

  /// Runs `body` in the threads that hold something.
  void inHolders(ThreadCode::Body body) {
    code.inTeam(body, layout.getSize(Layout::Input::Thread));
  }

private:
  mlir::Value loadWord(mlir::Value index);

  ThreadCode &code;
  tileflow::SpanTypeInterface type;
  Layout layout;
  mlir::Value memory;
  /// Whether tensor cores use the fragment. It is then written a word at a
  /// time, so that it stays packed across loops and branches.
  bool isPacked;
};

/// Fills `registers` from the elements of `view` from `origin` on. Past the
/// view's shape they get `outside`, or 0. The caller picks the threads.
void loadRegisters(ThreadCode &code, Registers &registers, mlir::Value view,
                   llvm::ArrayRef<Poly> origin, mlir::TypedAttr outside = {});

void storeRegisters(ThreadCode &code, Registers &registers, mlir::Value view);

/// Packs scalars of up to 16 bits into an `i32`, and back.
mlir::Value packWord(ThreadCode &code, mlir::ValueRange scalars);
llvm::SmallVector<mlir::Value> unpackWord(ThreadCode &code, mlir::Value word,
                                          mlir::Type scalarType);

/// The `value` of the lane whose number differs by `bit`, among the first
/// `lanes` of a warp.
mlir::Value exchangeLanes(ThreadCode &code, mlir::Value value, int64_t bit,
                          int64_t lanes);
/// The mask of the first `lanes` of a warp.
mlir::Value emitLaneMask(ThreadCode &code, int64_t lanes);

} // namespace croq

#endif // CROQ_LIB_CONVERSION_THREADCODE_REGISTERS_H
