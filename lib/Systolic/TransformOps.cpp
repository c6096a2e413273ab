//===- TransformOps.cpp - Systolic requests in a script -------------------===//

// With assertions, registering an op calls a check that a release build of MLIR
// does not have.
#ifndef NDEBUG
#define NDEBUG
#endif

#include "croq/Systolic/TransformOps.h"

#include "croq/Dialect/TileFlow/IR/SystolicOps.h"
#include "croq/Systolic/TransformExtension.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Transform/Transforms/Passes.h"
#include "mlir/IR/Dominance.h"

using namespace mlir;
using namespace mlir::transform;
using croq::tileflow::ToOp;
using croq::tileflow::UnfoldOp;

#define GET_OP_CLASSES
#include "croq/Systolic/TransformOps.cpp.inc"

static DiagnosedSilenceableFailure refuse(Operation *op, const Twine &message,
                                          Location payload) {
  DiagnosedSilenceableFailure failure = emitSilenceableFailure(op, message);
  failure.attachNote(payload) << "the payload is here";
  return failure;
}

DiagnosedSilenceableFailure TileFlowUnfoldOp::apply(TransformRewriter &rewriter,
                                                    TransformResults &results,
                                                    TransformState &state) {
  for (Operation *loop : state.getPayloadOps(getLoop()))
    if (!isa<affine::AffineForOp, scf::ForOp>(loop))
      return refuse(*this, "only an 'affine.for' or 'scf.for' can be unfolded",
                    loop->getLoc());
  SmallVector<Operation *> requests;
  for (Operation *loop : state.getPayloadOps(getLoop())) {
    Block &body = loop->getRegion(0).front();
    rewriter.setInsertionPointToStart(&body);
    requests.push_back(UnfoldOp::create(rewriter, getLoc(), body.getArgument(0),
                                        /*name=*/nullptr, getFactorAttr()));
  }
  results.set(cast<OpResult>(getResult()), requests);
  return DiagnosedSilenceableFailure::success();
}

namespace {
struct Source {
  Value buffer;
  /// Null for memory.
  DenseI64ArrayAttr pes;
};
} // namespace

static DiagnosedSilenceableFailure
getSources(TileFlowToOp op, TransformState &state,
           SmallVectorImpl<Source> &sources) {
  if (isa<TransformValueHandleTypeInterface>(op.getSource().getType())) {
    for (Value buffer : state.getPayloadValues(op.getSource())) {
      if (!isa<MemRefType, croq::tileflow::SpanTypeInterface>(buffer.getType()))
        return refuse(op, "expected a memref or a span", buffer.getLoc());
      sources.push_back({buffer, nullptr});
    }
    return DiagnosedSilenceableFailure::success();
  }
  for (Operation *payload : state.getPayloadOps(op.getSource())) {
    auto earlier = dyn_cast<ToOp>(payload);
    if (!earlier || !earlier.getPes() || !op.getPes())
      return refuse(op,
                    "a 'to' takes the result of another only if both list PEs",
                    payload->getLoc());
    sources.push_back({earlier.getBuffer(), earlier.getPesAttr()});
  }
  return DiagnosedSilenceableFailure::success();
}

DiagnosedSilenceableFailure TileFlowToOp::apply(TransformRewriter &rewriter,
                                                TransformResults &results,
                                                TransformState &state) {
  SmallVector<Source> sources;
  DiagnosedSilenceableFailure status = getSources(*this, state, sources);
  if (!status.succeeded())
    return status;
  auto arrays = llvm::to_vector(state.getPayloadOps(getArray()));
  if (arrays.size() != sources.size())
    return emitSilenceableError()
           << "needs one source for each of its " << arrays.size()
           << " arrays, but has " << sources.size();
  for (auto [array, source] : llvm::zip_equal(arrays, sources)) {
    if (!isa<UnfoldOp>(array))
      return refuse(*this, "expected the result of an 'unfold'",
                    array->getLoc());
    if (!DominanceInfo().properlyDominates(source.buffer, array))
      return refuse(*this, "the buffer must be defined before the loop",
                    source.buffer.getLoc());
  }

  SmallVector<Operation *> requests;
  for (auto [array, source] : llvm::zip_equal(arrays, sources)) {
    rewriter.setInsertionPoint(array);
    Value along = getPes() ? Value() : Value(cast<UnfoldOp>(array).getIndex());
    requests.push_back(ToOp::create(rewriter, getLoc(), source.buffer, along,
                                    getPesAttr(), source.pes));
  }
  results.set(cast<OpResult>(getResult()), requests);
  return DiagnosedSilenceableFailure::success();
}

LogicalResult TileFlowToOp::verify() {
  if (getPes() && getPes()->empty())
    return emitOpError("needs at least one PE in its list");
  return success();
}

using Effects = SmallVectorImpl<MemoryEffects::EffectInstance>;

static void addRecordingEffects(Operation *op, Effects &effects) {
  onlyReadsHandle(op->getOpOperands(), effects);
  producesHandle(op->getOpResults(), effects);
  modifiesPayload(effects);
}

void TileFlowUnfoldOp::getEffects(Effects &effects) {
  addRecordingEffects(*this, effects);
}

void TileFlowToOp::getEffects(Effects &effects) {
  addRecordingEffects(*this, effects);
}

namespace {
struct SystolicExtension : TransformDialectExtension<SystolicExtension> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(SystolicExtension)

  void init() {
    declareGeneratedDialect<croq::tileflow::TileFlowDialect>();
    registerTransformOps<TileFlowUnfoldOp, TileFlowToOp>();
  }
};
} // namespace

void croq::systolic::registerTransformExtension(DialectRegistry &registry) {
  registry.insert<TransformDialect>();
  registry.addExtensions<SystolicExtension>();
}

void croq::systolic::registerInterpreterPasses() {
  registerInterpreterPass();
  registerPreloadLibraryPass();
}
