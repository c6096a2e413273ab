//===- GenLaunch.cpp - Streams and launch options -------------------------===//

#include "IRGen.h"

#include "croq/Dialect/TileFlow/IR/KernelOps.h"

using namespace mlir;
using namespace croq;
using namespace croq::frontend;
using namespace croq::tileflow;

bool IRGen::isLaunchAttribute(const ast::Modifier &attribute) {
  return attribute.name.is("launch_bounds") || attribute.name.is("maxnreg");
}

/// Null for `_`, and for 0 where `mayBeOpen`.
IntegerAttr IRGen::emitLaunchLimit(const ast::Expr *expr, bool mayBeOpen) {
  if (mayBeOpen && getBareName(expr) == "_")
    return nullptr;
  FailureOr<int64_t> value = emitConstant(expr);
  if (failed(value) || (mayBeOpen && *value == 0))
    return nullptr;
  if (*value > 0)
    return builder.getI64IntegerAttr(*value);
  diags.error(expr->loc) << "this limit must be positive, but is " << *value;
  return nullptr;
}

void IRGen::applyLaunchAttribute(LaunchOptionsOp options,
                                 const ast::Modifier &attribute) {
  auto guard = at(attribute.name.loc);
  ast::Exprs args = attribute.args;
  if (attribute.name.is("launch_bounds"))
    options->setLoc(loc());
  if (attribute.name.is("maxnreg")) {
    if (succeeded(checkArity("maxnreg", args.size(), 1)))
      options.setMaxRegistersAttr(emitLaunchLimit(args[0], false));
    return;
  }
  if (args.empty() || args.size() > 3) {
    error() << "'launch_bounds' takes 1 to 3 arguments, not " << args.size();
    return;
  }
  options.setMaxThreadsAttr(emitLaunchLimit(args[0], /*mayBeOpen=*/true));
  if (args.size() > 1)
    options.setMinBlocksAttr(emitLaunchLimit(args[1], false));
  if (args.size() > 2)
    options.setMaxClusterAttr(emitLaunchLimit(args[2], false));
}

Value IRGen::findStream(const ast::Word &name) {
  auto guard = at(name.loc);
  Entity entity = emitName(name.text);
  if (const auto *stream = std::get_if<Stream>(&entity))
    return stream->value;
  expected("a stream", entity);
  return nullptr;
}

/// Records what `stmt`, which made `level`, says about the launch.
void IRGen::emitLaunchOptions(const ast::ParallelStmt &stmt, ParallelOp level) {
  auto attributes = llvm::filter_to_vector(stmt.attributes, isLaunchAttribute);
  if (!stmt.stream && !stmt.isAsync && !stmt.isCooperative &&
      attributes.empty())
    return;
  bool startsKernel = level == kernel || (level->getParentOp() == kernel &&
                                          kernel.getLevel() == Level::Cluster);
  bool isOfBlocks = startsKernel && level.getLevel() <= Level::Block;
  if (!startsKernel && (stmt.stream || stmt.isAsync))
    error() << "a stream or 'async' belongs to the outermost 'parallel', which "
               "launches the kernel";
  for (const ast::Modifier &attribute : attributes)
    if (!isOfBlocks)
      diags.error(attribute.name.loc)
          << "'" << attribute.name.text << "' applies to the 'block' level";
  if (stmt.isCooperative && !isOfBlocks)
    diags.warning(here) << "'cooperative' applies to the 'block' level, and is "
                           "ignored here";
  if (!startsKernel)
    return;

  LaunchOptionsOp options = LaunchOptionsOp::find(kernel);
  if (!options) {
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(level.getBody());
    options = create<LaunchOptionsOp>(TypeRange(), ValueRange());
  }
  if (Value stream = stmt.stream ? findStream(stmt.stream) : nullptr)
    options.getStreamMutable().assign(stream);
  options.setAsync(options.getAsync() || stmt.isAsync);
  options.setCooperative(options.getCooperative() ||
                         (stmt.isCooperative && isOfBlocks));
  for (const ast::Modifier &attribute : attributes)
    applyLaunchAttribute(options, attribute);
  if (!verified(options))
    options.erase();
}

/// False unless `stmt` concerns whole grids. In a cooperative launch,
/// Croqtile's barrier among blocks joins them all.
bool IRGen::emitGridBarrier(const ast::SyncStmt &stmt) {
  if (stmt.what.is("global")) {
    verified(create<SynchronizeOp>());
    return true;
  }
  LaunchOptionsOp options = kernel ? LaunchOptionsOp::find(kernel) : nullptr;
  bool isCooperative = options && options.getCooperative();
  if (!stmt.what.is("barrier") ||
      !(stmt.level.is("device") || (stmt.level.is("block") && isCooperative)))
    return false;
  verified(create<GridBarrierOp>());
  return true;
}
