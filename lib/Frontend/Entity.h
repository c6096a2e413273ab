//===- Entity.h - What names and expressions stand for ----------*- C++ -*-===//

#ifndef CROQ_LIB_FRONTEND_ENTITY_H
#define CROQ_LIB_FRONTEND_ENTITY_H

#include "croq/Dialect/TileFlow/IR/Builders.h"
#include "croq/Frontend/AST.h"

#include <variant>

namespace croq::frontend {

/// Records that a count was written `cdiv(extent, tile)`, which folding would
/// hide from `chunkat`.
struct Chunking {
  explicit operator bool() const { return tile != nullptr; }

  mlir::Value extent;
  mlir::Value tile;
  /// Into how many parts `#` has cut each tile; null for one.
  mlir::Value parts;
};

/// A number or a truth value. Null after an error.
struct Scalar {
  explicit operator bool() const { return value != nullptr; }

  mlir::Value value;
  /// Unlike the value's own type, it tells unsigned integers from signed ones.
  mlir::Type type;
  /// Whether it comes from an element or a variable, so that a name given to it
  /// can be assigned again.
  bool isMutable = false;
  Chunking chunking = {};
  /// Of a bounded variable.
  mlir::Value bound = nullptr;
  Chunking boundChunking = {};
};

/// A shape or a tuple. Its members are of type `index`.
struct Tuple {
  llvm::SmallVector<Scalar, 0> members;
  /// The same as one value, if there is one already.
  mlir::Value packed = nullptr;
  /// Whether it prints in brackets rather than braces.
  bool isShape = false;
};

struct Span {
  mlir::Value value;
  /// How many leading dimensions index an array of buffers.
  unsigned arrayRank = 0;
};

/// The result of `eachtile`.
struct Collection {
  tileflow::ViewOp view;
  std::shared_ptr<const tileflow::StridedViewSpec> spec;
};

/// A name that is given several transfers, or changes places with others.
struct FutureVariable {
  mlir::Value handle;
  const ast::Expr *declaration;
  /// Of its data; null until a transfer or a rotation shows it.
  tileflow::SpanTypeInterface type = nullptr;
  /// Its last assignment in the text, unless a rotation has followed.
  tileflow::FutureAssignOp latest = nullptr;
};

/// The result of a transfer or of an asynchronous multiplication.
struct Future {
  /// Null if the work was synchronous, or if a variable holds it.
  mlir::Value completion;
  /// Null for a multiplication, and for the name of a variable.
  mlir::Value data;
  /// The variable that it is, or those that it is selected from.
  llvm::SmallVector<FutureVariable *, 0> variables = {};
};

/// An array of fragments, or the part of one that some indices have picked.
struct Fragments {
  /// In row-major order.
  llvm::SmallVector<mlir::Value, 0> members;
  /// The extents that are still to be indexed.
  llvm::SmallVector<int64_t, 2> shape;
};

/// An array of events, or the part of one that some indices have picked.
struct Events {
  mlir::Value array;
  /// The extents that are still to be indexed.
  llvm::SmallVector<int64_t, 2> shape;
  /// The indices so far, in row-major order; null before the first.
  mlir::Value position = nullptr;
  bool isCyclic = false;
};

/// A parameter that says where launches go.
struct Stream {
  mlir::Value value;
};

/// A scalar that can be assigned.
struct Variable {
  /// A memref of rank 0, or for a shared or global one, a span of one element.
  mlir::Value slot;
  mlir::Type type;
};

/// The state of a bounded variable. `foreach` changes it under all its names.
struct Counter {
  Scalar current;
  bool isRunning = false;
};
using Counters = llvm::SmallVector<Counter *, 4>;

/// What an expression gives after an error, which is reported by then. It also
/// converts to the failure of whichever method returns it.
struct Invalid {
  operator mlir::LogicalResult() const { return mlir::failure(); }
  template <typename T>
  operator mlir::FailureOr<T>() const {
    return mlir::failure();
  }
  operator Scalar() const { return {}; }
  operator tileflow::ViewOp() const { return nullptr; }
};

/// What an operation with no result gives.
struct Nothing {};

/// Only names stand for a `Variable` or `Counters`; reading one gives its
/// value.
using Entity =
    std::variant<Invalid, Nothing, Scalar, Tuple, Span, Collection, Future,
                 Fragments, Events, Stream, Variable, Counters>;

inline bool isInvalid(const Entity &entity) {
  return std::holds_alternative<Invalid>(entity);
}

inline Entity toEntity(const Scalar &scalar) {
  return scalar ? Entity(scalar) : Entity();
}

inline Entity toEntity(mlir::Value span) {
  return span ? Entity(Span{span}) : Entity();
}

} // namespace croq::frontend

#endif // CROQ_LIB_FRONTEND_ENTITY_H
