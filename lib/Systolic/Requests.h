//===- Requests.h - Whether `unfold` and `to` are legal ---------*- C++ -*-===//

#ifndef CROQ_LIB_SYSTOLIC_REQUESTS_H
#define CROQ_LIB_SYSTOLIC_REQUESTS_H

#include "Dependences.h"

#include <set>

namespace croq::systolic {

/// What the `to`s of an array ask for.
struct Routes {
  /// Whether `pe` may take an element from the PE `from`.
  bool allows(int64_t from, int64_t pe) const {
    return edges.contains({from, pe}) || (isInferred && !fed.contains(pe));
  }

  /// The PEs that read memory.
  std::set<int64_t> fed;
  /// From a PE to its neighbour.
  std::set<std::pair<int64_t, int64_t>> edges;
  /// Whether the other PEs get the movement that the dependences call for.
  bool isInferred = true;
  bool isForwarded = false;
};

/// An array with its dependences, whose requests are legal.
struct CheckedArray {
  const Array &array;
  Dependences dependences;
  Routes routes;
};

struct CheckedNest {
  std::unique_ptr<Nest> nest;
  std::vector<CheckedArray> arrays;
};

/// An MLIR analysis. It brings a copy of the function into the form that
/// generation needs, so that a refused request leaves the IR as it was.
class RequestAnalysis {
public:
  explicit RequestAnalysis(mlir::Operation *function);

  /// A pass cannot load these once it runs, since others may run beside it.
  static void getDependentDialects(mlir::DialectRegistry &registry);
  static bool hasRequests(mlir::func::FuncOp function);

  mlir::OwningOpRef<mlir::func::FuncOp> copy;
  /// Those that could be read, legal or not.
  llvm::SmallVector<CheckedNest, 0> nests;
  /// If false, the errors have been reported.
  bool isLegal = false;
};

/// Reports each request of `array` that its dependences forbid. It
/// searches further where those are not precise enough to tell.
mlir::FailureOr<Routes> checkRequests(Nest &nest, const Array &array,
                                      Dependences &dependences);

} // namespace croq::systolic

#endif // CROQ_LIB_SYSTOLIC_REQUESTS_H
