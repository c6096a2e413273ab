//===- RelaxMath.cpp - Approximate arithmetic in kernels ------------------===//

#include "PassDetail.h"

namespace croq::tileflow {
#define GEN_PASS_DEF_RELAXMATH
#include "croq/Dialect/TileFlow/Transforms/Passes.h.inc"
} // namespace croq::tileflow

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

namespace {
struct RelaxMathPass : tileflow::impl::RelaxMathBase<RelaxMathPass> {
  void runOnOperation() override {
    // NaNs, infinities and the order of sums keep their meaning.
    getOperation().walk([](arith::ArithFastMathInterface op) {
      using enum arith::FastMathFlags;
      if (!isInKernel(op))
        return;
      op->setAttr(op.getFastMathAttrName(),
                  arith::FastMathFlagsAttr::get(
                      op.getContext(),
                      op.getFastMathFlagsAttr().getValue() | afn | contract));
    });
  }
};
} // namespace
