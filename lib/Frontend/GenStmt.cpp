//===- GenStmt.cpp - Parallel levels, loops and branches ------------------===//

#include "IRGen.h"
#include "Limits.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace croq;
using namespace croq::frontend;
using namespace croq::tileflow;

//===----------------------------------------------------------------------===//
// Dispatch
//===----------------------------------------------------------------------===//

void IRGen::emitScoped(ast::Stmts stmts) {
  Scope scope(*this);
  emitStatements(stmts);
}

void IRGen::emitBody(Block *block, ast::Stmts stmts) {
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(block);
  emitScoped(stmts);
}

void IRGen::emitExprStatement(const ast::Expr *expr) {
  if (const ast::CallExpr *call = getForeignCall(expr))
    return void(emitForeignCall(*call, /*result=*/nullptr));
  Entity result = emit(expr);
  const auto *unary = dyn_cast<ast::UnaryExpr>(expr);
  const auto *call = dyn_cast<ast::CallExpr>(expr);
  bool hasEffect =
      isa<ast::OperationExpr>(expr) ||
      (call && llvm::is_contained(kAtomics, getBareName(call->callee))) ||
      std::holds_alternative<Nothing>(result) ||
      (unary && (unary->op == "++" || unary->op == "--"));
  if (!hasEffect && !isInvalid(result))
    error() << "this expression has no effect";
}

void IRGen::emitStatement(const ast::Stmt *stmt) {
  llvm::SaveAndRestore unscheduled(schedule, DenseI64ArrayAttr());
  for (const ast::Modifier &attribute : stmt->attributes) {
    auto guard = at(attribute.name.loc);
    if (attribute.name.is("schedule"))
      schedule = emitSchedule(stmt, attribute.args);
    else if (!isLaunchAttribute(attribute))
      refuseName("attribute", attribute.name.text,
                 {"schedule", "launch_bounds", "maxnreg"}, {});
    else if (!isa<ast::ParallelStmt>(stmt))
      error() << "'" << attribute.name.text << "' stands before a 'parallel'";
  }
  auto guard = at(stmt->loc);
  llvm::TypeSwitch<const ast::Stmt *>(stmt)
      .Case([&](const ast::BlockStmt *s) { emitScoped(s->body); })
      .Case([&](const ast::DeclStmt *s) { emitDeclaration(*s); })
      .Case([&](const ast::AssignStmt *s) { emitAssignment(*s); })
      .Case([&](const ast::ExprStmt *s) { emitExprStatement(s->expr); })
      .Case([&](const ast::ParallelStmt *s) { emitParallel(*s); })
      .Case([&](const ast::WithStmt *s) { emitWith(*s); })
      .Case([&](const ast::ForeachStmt *s) { emitForeach(*s, s->ranges); })
      .Case([&](const ast::IfStmt *s) { emitIf(*s); })
      .Case([&](const ast::WhileStmt *s) { emitWhile(*s); })
      .Case([&](const ast::InThreadsStmt *s) { emitInThreads(*s); })
      .Case([&](const ast::SyncStmt *s) { emitSync(*s); })
      .Case([&](const ast::SignalStmt *s) {
        s->isTrigger ? emitTrigger(*s) : emitWait(*s);
      })
      .Case([&](const ast::JumpStmt *s) { emitJump(*s); })
      .Case([&](const ast::RotateStmt *s) { emitRotate(*s); })
      .Case([&](const ast::ApplyStmt *s) { emitApply(*s); })
      .Case([&](const ast::AsmStmt *s) { emitAsm(*s); })
      .DefaultUnreachable("unknown statement");
}

//===----------------------------------------------------------------------===//
// Bounded variables
//===----------------------------------------------------------------------===//

/// Declares the names of `binding`, with the value 0. Empty after an error.
Counters IRGen::bind(const ast::Binding &binding) {
  FailureOr<Tuple> bounds = emitTuple(binding.bounds);
  if (succeeded(bounds) && !binding.members.empty() &&
      binding.members.size() != bounds->members.size()) {
    diags.error(binding.loc)
        << "there are " << binding.members.size() << " names, but "
        << bounds->members.size() << " bounds";
    bounds = failure();
  }
  Counters result;
  for (const Scalar &bound : bounds.value_or(Tuple()).members) {
    Scalar zero = makeIndex(0);
    zero.bound = bound.value;
    zero.boundChunking = bound.chunking;
    result.push_back(&counters.emplace_back(Counter{zero}));
  }
  declare(binding.name, result.empty() ? Entity() : result);
  for (auto [position, name] : llvm::enumerate(binding.members))
    declare(name, result.empty() ? Entity() : Counters{result[position]});
  return result;
}

SmallVector<Value> IRGen::getBounds(const Counters &counters) {
  return llvm::map_to_vector(
      counters, [](Counter *counter) { return counter->current.bound; });
}

void IRGen::start(const Counters &counters, ValueRange indices) {
  for (auto [counter, index] : llvm::zip_equal(counters, indices)) {
    counter->current.value = index;
    counter->isRunning = true;
  }
}

void IRGen::emitWith(const ast::WithStmt &stmt) {
  Scope scope(*this);
  for (const ast::Binding &binding : stmt.bindings)
    bind(binding);
  if (!stmt.ties.empty()) {
    auto guard = at(stmt.ties.front().first.loc);
    unsupported("'where'");
  }
  emitScoped(stmt.body);
}

//===----------------------------------------------------------------------===//
// Parallel levels
//===----------------------------------------------------------------------===//

FailureOr<Level> IRGen::getLevel(const ast::Word &level) {
  if (!level)
    return Level::Auto;
  if (level.is("group-4"))
    return Level::Warpgroup;
  if (std::optional<Level> known = symbolizeLevel(level.text))
    return *known;
  auto guard = at(level.loc);
  return unsupported("the level '" + level.text + "'");
}

void IRGen::emitParallel(const ast::ParallelStmt &stmt) {
  if (stmt.levelArgument)
    unsupported("an argument to a level");

  Scope scope(*this);
  Counters indices = bind(stmt.binding);
  auto op = create<ParallelOp>(getLevel(stmt.level).value_or(Level::Auto),
                               getBounds(indices));
  start(indices, op.getBody()->getArguments());
  llvm::SaveAndRestore inKernel(kernel, kernel ? kernel : op);
  emitLaunchOptions(stmt, op);
  emitLevelBody(op, stmt.body);
}

//===----------------------------------------------------------------------===//
// Loops
//===----------------------------------------------------------------------===//

struct IRGen::LoopNest {
  Counters counters;
  SmallVector<Value> bounds, starts, steps;
  /// What the counters go back to after the loop.
  SmallVector<Counter, 4> idle;
  bool hasRange = false;
};

/// The bounded variables that `foreach name` steps. Empty after an error.
Counters IRGen::findIdleCounters(const ast::LoopRange &range) {
  StringRef name = range.variable.text;
  Symbol *symbol = resolve(name);
  if (!symbol || isInvalid(symbol->entity))
    return {};
  const auto *found = std::get_if<Counters>(&symbol->entity);
  if (!found) {
    error() << "'" << name << "' is not declared by 'with'; to count up to it, "
            << "write 'foreach i in " << name << "'";
    return {};
  }
  if (llvm::any_of(*found, [](Counter *c) { return c->isRunning; })) {
    error() << "an enclosing 'foreach' or 'parallel' already steps '" << name
            << "'";
    return {};
  }
  if (range.alias.is("_"))
    diags.error(range.alias.loc) << "'_' cannot be the name of an index";
  Counters result = *found;
  declare(range.alias, result);
  return result;
}

LogicalResult IRGen::addRange(const ast::LoopRange &range, LoopNest &nest) {
  auto guard = at(range.binding ? range.binding->loc : range.variable.loc);
  Counters stepped =
      range.binding ? bind(*range.binding) : findIdleCounters(range);
  bool hasRange = range.lower || range.upper || range.stride;
  if (hasRange && stepped.size() > 1)
    return error() << "a range applies to one variable, not to a tuple";
  auto emitField = [&](const ast::Expr *field, int64_t otherwise) {
    return field ? emitIndex(field) : makeIndex(otherwise);
  };
  Scalar lower = emitField(range.lower, 0);
  Scalar upper = emitField(range.upper, 0);
  Scalar stride = emitField(range.stride, 1);
  if (stepped.empty() || !lower || !upper || !stride)
    return failure();
  StringRef rule = "the stride of a loop must be positive, but is ";
  if (auto constant = getConstantIntValue(stride.value);
      constant && *constant < 1)
    return error() << rule << *constant;
  require(applyBinary(">", stride, makeIndex(0)), rule + "{0}", stride.value);

  nest.hasRange |= range.lower || range.stride;
  for (Counter *counter : stepped) {
    nest.counters.push_back(counter);
    nest.idle.push_back(*counter);
    nest.bounds.push_back(
        applyBinary("+", makeIndex(counter->current.bound), upper).value);
    nest.starts.push_back(lower.value);
    nest.steps.push_back(stride.value);
    // A stand-in for the index, which shows whether a later range uses it.
    start({counter}, create<UnrealizedConversionCastOp>(builder.getIndexType(),
                                                        ValueRange())
                         .getResults());
  }
  return success();
}

void IRGen::applyPipeline(ForeachOp loop, const ast::Expr *argument) {
  auto guard = at(argument->loc);
  StringRef name = getBareName(argument);
  Scheme scheme = Scheme::Ring;
  FailureOr<int64_t> buffers = 0;
  if (name == "simplex" || name == "duplex")
    scheme = *symbolizeScheme(name);
  else if (!name.empty() && !lookup(name))
    buffers =
        diags.unknownName(here, "unknown scheme", name, {"simplex", "duplex"});
  else
    buffers = emitConstant(argument);
  if (failed(buffers))
    return;
  if (auto pipeline = PipelineAttr::getChecked(
          [&] { return error(); }, builder.getContext(), scheme, *buffers))
    loop.setPipelineAttr(pipeline);
}

void IRGen::applyUnroll(ForeachOp loop, ast::Exprs count) {
  if (count.empty()) {
    if (std::optional<int64_t> trips =
            getConstantIntValue(loop.getBounds().back()))
      loop.setUnroll(std::max<int64_t>(*trips, 1));
    else
      diags.warning(here)
          << "cannot unroll fully, since the trip count is not a "
             "constant; write 'unroll(n)'";
    return;
  }
  FailureOr<int64_t> factor = emitConstant(count.front());
  if (succeeded(factor) && *factor < 1)
    error() << "cannot unroll " << *factor << " times";
  else if (succeeded(factor))
    loop.setUnroll(*factor);
}

void IRGen::applySuffix(ForeachOp loop, const ast::Modifier &suffix) {
  auto guard = at(suffix.name.loc);
  StringRef name = suffix.name.text;
  bool isPipeline = name == "pipeline";
  if (name == "unfold" || name == "to")
    applySystolicSuffix(loop, suffix);
  else if (!isPipeline && name != "unroll")
    refuseName("loop suffix", name, {"pipeline", "unroll", "unfold", "to"},
               {"vectorize"});
  else if (isPipeline ? loop.getPipeline().has_value()
                      : loop.getUnroll().has_value())
    error() << "'" << name << "' is given twice";
  else if ((!isPipeline && suffix.args.empty()) ||
           succeeded(checkArity(name, suffix.args.size(), 1)))
    isPipeline ? applyPipeline(loop, suffix.args.front())
               : applyUnroll(loop, suffix.args);
}

/// A range may use the indices before it, so each is a loop of its own. A
/// suffix applies to them all, and needs them in one op.
void IRGen::emitForeach(const ast::ForeachStmt &stmt,
                        ArrayRef<ast::LoopRange> ranges) {
  Scope scope(*this);
  size_t count = stmt.suffixes.empty() ? 1 : ranges.size();
  LoopNest nest;
  for (const ast::LoopRange &range : ranges.take_front(count))
    (void)addRange(range, nest);
  llvm::SaveAndRestore<size_t> nested(
      loopDepth, loopDepth + std::max<size_t>(nest.counters.size(), 1));
  bool isTooDeep = loopDepth > kMaxNesting;
  if (isTooDeep)
    error() << "loops nest more than " << kMaxNesting << " deep";

  auto loop = nest.hasRange
                  ? create<ForeachOp>(nest.bounds, nest.starts, nest.steps)
                  : create<ForeachOp>(nest.bounds);
  for (Counter *counter : nest.counters) {
    Operation *standIn = counter->current.value.getDefiningOp();
    if (standIn->use_empty())
      standIn->erase();
    else
      error() << "in a loop with a suffix, a range cannot use an earlier index";
  }
  start(nest.counters, loop.getBody()->getArguments());
  if (!nest.counters.empty())
    for (const ast::Modifier &suffix : stmt.suffixes)
      applySuffix(loop, suffix);

  if (!isTooDeep) {
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToEnd(loop.getBody());
    if (count < ranges.size())
      emitForeach(stmt, ranges.drop_front(count));
    else
      emitLoopBody(loop, nest.counters, stmt.body);
  }
  for (auto [counter, idle] : llvm::zip(nest.counters, nest.idle))
    *counter = idle;
}

//===----------------------------------------------------------------------===//
// Branches and barriers
//===----------------------------------------------------------------------===//

/// Gives some value even after an error, so that the body is still checked.
Value IRGen::emitCondition(const ast::Expr *expr) {
  Scalar condition = toBool(emitScalarFor(expr, builder.getI1Type()));
  return (condition ? condition : makeInteger(builder.getI1Type(), 1)).value;
}

void IRGen::emitIf(const ast::IfStmt &stmt) {
  bool hasElse = !stmt.elseBody.empty();
  auto op = create<scf::IfOp>(emitCondition(stmt.condition), hasElse);
  emitBody(op.thenBlock(), stmt.thenBody);
  if (hasElse)
    emitBody(op.elseBlock(), stmt.elseBody);
}

void IRGen::emitInThreads(const ast::InThreadsStmt &stmt) {
  auto op = create<InThreadsOp>(emitCondition(stmt.condition), stmt.isAsync);
  emitBody(op.getBody(), stmt.body);
}

void IRGen::emitSync(const ast::SyncStmt &stmt) {
  if (stmt.what.is("fence"))
    return emitFence(stmt);
  if (emitGridBarrier(stmt))
    return;
  if (!stmt.what.is("barrier") && !stmt.what.is("shared"))
    return void(unsupported("'sync." + stmt.what.text + "'"));
  FailureOr<Level> level = stmt.level ? getLevel(stmt.level) : Level::Block;
  // Croqtile's barrier among threads joins those of a group.
  if (succeeded(level))
    verified(create<BarrierOp>(*level == Level::Thread ? Level::Warp : *level));
}
