//===- TileFlowDialect.cpp - Registration and versioning ------------------===//

#include "croq/Dialect/TileFlow/IR/Assertions.h"
#include "croq/Dialect/TileFlow/IR/ForeignOps.h"
#include "croq/Dialect/TileFlow/IR/KernelOps.h"
#include "croq/Dialect/TileFlow/IR/MemRefOps.h"
#include "croq/Dialect/TileFlow/IR/SystolicOps.h"
#include "croq/Target/Arch.h"
#include "mlir/Bytecode/BytecodeImplementation.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Transforms/InliningUtils.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

#include "croq/Dialect/TileFlow/IR/TileFlowDialect.cpp.inc"

static LogicalResult checkVersion(function_ref<InFlightDiagnostic()> emitError,
                                  int64_t version) {
  if (version >= 1 && version <= TileFlowDialect::kVersion)
    return success();
  return emitError() << "this IR has tileflow version " << version
                     << ", but this build reads versions 1 to "
                     << TileFlowDialect::kVersion;
}

namespace {
struct TileFlowVersion : DialectVersion {
  explicit TileFlowVersion(int64_t number) : number(number) {}
  int64_t number;
};

struct TileFlowBytecodeInterface : BytecodeDialectInterface {
  explicit TileFlowBytecodeInterface(Dialect *dialect)
      : BytecodeDialectInterface(dialect) {}

  void writeVersion(DialectBytecodeWriter &writer) const final {
    writer.writeSignedVarInt(TileFlowDialect::kVersion);
  }

  std::unique_ptr<DialectVersion>
  readVersion(DialectBytecodeReader &reader) const final {
    int64_t number = 0;
    if (failed(reader.readSignedVarInt(number)) ||
        failed(checkVersion([&] { return reader.emitError(); }, number)))
      return nullptr;
    return std::make_unique<TileFlowVersion>(number);
  }
};

/// Lets another compiler inline its helpers, since host code makes no calls.
struct TileFlowInlinerInterface : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;

  bool isLegalToInline(Operation *, Region *, bool, IRMapping &) const final {
    return true;
  }
  bool isLegalToInline(Region *, Region *, bool, IRMapping &) const final {
    return true;
  }
};
} // namespace

void TileFlowDialect::initialize() {
  registerAttributes();
  registerTypes();
  addOperations<
#define GET_OP_LIST
#include "croq/Dialect/TileFlow/IR/TileFlowOps.cpp.inc"
      >();
  detail::registerKernelOps(*this);
  detail::registerForeignOps(*this);
  detail::registerMemRefOps(*this);
  detail::registerSystolicOps(*this);
  addInterfaces<TileFlowBytecodeInterface, TileFlowInlinerInterface>();
}

Operation *TileFlowDialect::materializeConstant(OpBuilder &builder,
                                                Attribute value, Type type,
                                                Location loc) {
  return arith::ConstantOp::materialize(builder, value, type, loc);
}

LogicalResult TileFlowDialect::verifyOperationAttribute(Operation *op,
                                                        NamedAttribute attr) {
  auto emitError = [&] { return mlir::emitError(op->getLoc()); };
  if (attr.getName() == VersionAttrHelper::getNameStr()) {
    auto version = dyn_cast<IntegerAttr>(attr.getValue());
    if (!version || !version.getType().isSignlessInteger(64))
      return emitError() << attr.getName() << " must be an i64";
    return checkVersion(emitError, version.getInt());
  }
  if (attr.getName() != ArchAttrHelper::getNameStr() &&
      attr.getName() != kRuntimeCheckAttr &&
      attr.getName() != StageAttrHelper::getNameStr())
    return success();
  auto name = dyn_cast<StringAttr>(attr.getValue());
  if (!name)
    return emitError() << attr.getName() << " must be a string";
  if (attr.getName() == ArchAttrHelper::getNameStr() && !lookupArch(name))
    return emitError() << describeUnknownArch(name);
  if (attr.getName() == kRuntimeCheckAttr && !parseRuntimeCheck(name))
    return emitError() << describeUnknownRuntimeCheck(name);
  return success();
}

LogicalResult TileFlowDialect::verifyRegionArgAttribute(Operation *op,
                                                        unsigned regionIndex,
                                                        unsigned argIndex,
                                                        NamedAttribute attr) {
  StringRef name = attr.getName();
  Attribute value = attr.getValue();
  bool isFlag = llvm::is_contained<StringRef>(
      {kUnsignedAttr, kWrittenAttr, kTensorMapAttr, kStreamAttr}, name);
  if (!(isFlag && isa<UnitAttr>(value)) &&
      !(name == kNameAttr && isa<StringAttr>(value)) &&
      !(name == kInPlaceAttr && isa<DenseI64ArrayAttr>(value)))
    return op->emitError() << "argument " << argIndex
                           << " has an unknown or ill-typed attribute "
                           << attr.getName();
  auto function = dyn_cast<FunctionOpInterface>(op);
  if (function && name == kStreamAttr &&
      !function.getArgumentTypes()[argIndex].isSignlessInteger(64))
    return op->emitError() << attr.getName() << " needs argument " << argIndex
                           << " to be an i64";
  if (!function || (name != kWrittenAttr && name != kInPlaceAttr))
    return success();
  SmallVector<int64_t> positions{argIndex};
  if (auto partners = dyn_cast<DenseI64ArrayAttr>(value))
    llvm::append_range(positions, partners.asArrayRef());
  ArrayRef<Type> types = function.getArgumentTypes();
  for (int64_t position : positions)
    if (position < 0 || position >= std::ssize(types) ||
        !isa<SpanTypeInterface>(types[position]))
      return op->emitError() << attr.getName() << " needs argument " << position
                             << " to be a span";
  return success();
}

const Arch &tileflow::getArch(Operation *op) {
  for (; op; op = op->getParentOp())
    if (auto name = op->getAttrOfType<StringAttr>(
            TileFlowDialect::ArchAttrHelper::getNameStr()))
      if (const Arch *arch = lookupArch(name))
        return *arch;
  return *lookupArch(kDefaultArch);
}
