//===- TileFlowAttrs.cpp - Attributes -------------------------------------===//

#include "croq/Dialect/TileFlow/IR/TileFlowTypes.h"
#include "croq/Target/Arch.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace croq::tileflow;

#include "croq/Dialect/TileFlow/IR/TileFlowEnums.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "croq/Dialect/TileFlow/IR/TileFlowAttrs.cpp.inc"

void TileFlowDialect::registerAttributes() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "croq/Dialect/TileFlow/IR/TileFlowAttrs.cpp.inc"
      >();
}

LogicalResult PipelineAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                   Scheme scheme, int64_t buffers) {
  if (scheme != Scheme::Ring && buffers != 0)
    return emitError() << "a " << stringifyScheme(scheme)
                       << " pipeline takes no number of buffers";
  if (scheme == Scheme::Ring && (buffers < 1 || buffers > EventType::kMaxSlots))
    return emitError() << "a pipeline has 1 to " << EventType::kMaxSlots
                       << " buffers, not " << buffers;
  return success();
}

LogicalResult TeamAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                               int64_t width, int64_t first, int64_t size,
                               bool others) {
  int64_t run = width == 0 ? kMaxThreadsPerBlock : width;
  if (width < 0 || run > kMaxThreadsPerBlock || first < 0 || size < 0 ||
      first >= run || size > run - first || (size == 0 && first != 0))
    return emitError() << "a team of " << size << " threads from " << first
                       << " does not fit a run of " << run;
  return success();
}

LogicalResult DigitAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                int64_t size, LayoutInput input,
                                int64_t inputStride, int64_t dim,
                                int64_t dimStride) {
  if (size < 1 || inputStride < 1 || dimStride < 1 ||
      std::max({size, inputStride, dimStride}) > INT32_MAX)
    return emitError() << "a digit's size and strides must be positive and "
                          "fit 32 bits";
  if (dim < -1 || dim >= int64_t{kMaxRank})
    return emitError() << "a digit's dimension must be -1 to " << kMaxRank - 1
                       << ", not " << dim;
  return success();
}

LogicalResult LayoutAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                 ArrayRef<DigitAttr> digits, int64_t swizzle) {
  if (!llvm::is_contained({0, 32, 64, 128}, swizzle))
    return emitError() << "a swizzle is 32, 64 or 128 bytes, not " << swizzle;
  return success();
}
