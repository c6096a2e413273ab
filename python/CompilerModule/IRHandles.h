//===- IRHandles.h - References to IR that may be erased --------*- C++ -*-===//
//
// Python may keep a handle for as long as it likes. A handle keeps its module
// alive, and raises once its op is gone. The GIL guards all of this.
//
//===----------------------------------------------------------------------===//

#ifndef CROQ_PYTHON_COMPILERMODULE_IRHANDLES_H
#define CROQ_PYTHON_COMPILERMODULE_IRHANDLES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

#include <pybind11/pybind11.h>

namespace llvm {
class SourceMgr;
} // namespace llvm

namespace croq::python {

/// The one context, in which types and attributes live for ever.
mlir::MLIRContext *getContext();

/// Runs `action`, and raises croq.CompileError with its diagnostics if it
/// fails.
void runOrRaise(
    llvm::function_ref<mlir::LogicalResult(llvm::SourceMgr &)> action);

/// Bounds the recursion of MLIR's parser, printer and verifier.
constexpr int kMaxNesting = 500;

struct OwnedModule {
  mlir::OwningOpRef<mlir::ModuleOp> module;
  /// The serial of each op that has handles. An address alone could be reused.
  llvm::DenseMap<mlir::Operation *, uint64_t> serials;
  uint64_t lastSerial = 0;
};

struct OpHandle {
  OpHandle(std::shared_ptr<OwnedModule> module, mlir::Operation *op)
      : owner(std::move(module)), op(op),
        serial(
            owner->serials.try_emplace(op, ++owner->lastSerial).first->second) {
  }

  bool isValid() const { return owner->serials.lookup(op) == serial; }

  mlir::Operation *get() const {
    if (isValid())
      return op;
    pybind11::set_error(PyExc_ReferenceError,
                        "this op was erased, or passes have run since");
    throw pybind11::error_already_set();
  }

  bool operator==(const OpHandle &) const = default;

  std::shared_ptr<OwnedModule> owner;
  mlir::Operation *op;
  uint64_t serial;
};

/// A block or a value, which lives as long as the op that holds it.
template <typename Part>
struct PartHandle {
  Part get() const {
    holder.get();
    return part;
  }

  bool operator==(const PartHandle &) const = default;

  OpHandle holder;
  Part part;
};

using BlockHandle = PartHandle<mlir::Block *>;
using ValueHandle = PartHandle<mlir::Value>;

template <typename T>
bool isSame(const T &lhs, const T &rhs) {
  return lhs == rhs;
}

/// Binds Type and Attribute.
void populateTypes(pybind11::module_ &module);

} // namespace croq::python

#endif // CROQ_PYTHON_COMPILERMODULE_IRHANDLES_H
