//===- GeneratePEArrays.cpp - From checked nests to PEs and channels ------===//

#include "Schedule.h"

namespace croq::systolic {
#define GEN_PASS_DEF_GENERATEPEARRAYS
#include "croq/Systolic/Passes.h.inc"
} // namespace croq::systolic

using namespace mlir;
using namespace croq;
using namespace croq::systolic;
using namespace croq::tileflow;

static SmallVector<int64_t> getPositions(ArrayRef<bool> flags) {
  return llvm::filter_to_vector(llvm::seq(std::ssize(flags)),
                                [&](int64_t loop) { return flags[loop]; });
}

namespace {
class ArrayGenerator {
public:
  explicit ArrayGenerator(CheckedNest &checked)
      : checked(checked), nest(*checked.nest),
        builder(nest.op.getLoc(), nest.op) {}

  void run() {
    auto links =
        llvm::map_to_vector<0>(checked.arrays, [&](const CheckedArray &array) {
          return findLinks(nest, array);
        });
    Schedule schedule = findSchedule(checked, links);
    for (auto [array, own] : llvm::zip_equal(checked.arrays, links))
      rewrite(array.array, planMovement(nest, array, own, schedule));
    buildArray(schedule);
  }

private:
  Value emitConditions(const ElementAccess &access, ArrayRef<Poly> conditions) {
    Facts known = access.conditions, open;
    for (const Poly &condition : conditions) {
      if (nest.prover.proves(condition, known))
        continue;
      open.push_back(condition);
      known.push_back(condition);
    }
    return IndexEmitter(nest.prover, builder).emitConditions(open);
  }

  Value buildOr(Value lhs, Value rhs) {
    return lhs ? builder.createOrFold<arith::OrIOp>(lhs, rhs) : rhs;
  }

  Value emitIsValid(const Channel &channel) {
    Value valid = emitConditions(*channel.sink, channel.valid);
    if (!channel.into)
      return valid;
    Value listens;
    for (ArrayRef<int64_t> rest = *channel.into; !rest.empty();) {
      size_t length = 1;
      while (length < rest.size() && rest[length] == rest[length - 1] + 1)
        ++length;
      Poly pe = nest.getPE();
      listens = buildOr(
          listens, emitConditions(*channel.sink,
                                  {pe - rest.front(), rest[length - 1] - pe}));
      rest = rest.drop_front(length);
    }
    return builder.createOrFold<arith::AndIOp>(valid, listens);
  }

  /// Returns what stands for the load's result.
  Value rewriteLoad(const Array &array, const ElementAccess &read,
                    const Movement &movement) {
    Value loaded = read.op->getResult(0), arrived, isValid;
    for (const Channel &channel : llvm::reverse(movement.channels)) {
      if (channel.sink != &read)
        continue;
      Value value = ChannelOp::create(
          builder, loaded.getType(), array.name, channel.source->number,
          channel.hop, channel.delay,
          channel.into ? builder.getDenseI64ArrayAttr(*channel.into) : nullptr);
      Value valid = emitIsValid(channel);
      arrived = arrived
                    ? arith::SelectOp::create(builder, valid, value, arrived)
                    : value;
      isValid = buildOr(isValid, valid);
    }
    if (!arrived)
      return loaded;
    auto receive =
        ReceiveOp::create(builder, loaded.getType(), arrived, isValid);
    loaded.replaceAllUsesWith(receive);
    Block *body = builder.createBlock(&receive.getRegion());
    read.op->moveBefore(body, body->end());
    PEYieldOp::create(builder, loaded);
    return receive;
  }

  /// Returns the value that is stored.
  Value rewriteStore(const ElementAccess &write, const Movement &movement) {
    Value isDead;
    for (const DeadStore &dead : movement.deadStores)
      if (dead.store == &write)
        isDead = buildOr(isDead, emitConditions(write, dead.conditions));
    if (isDead) {
      Block *body =
          builder.createBlock(&DrainOp::create(builder, isDead).getRegion());
      write.op->moveBefore(body, body->end());
    }
    return cast<StoreOp>(write.op).getValue();
  }

  void rewrite(const Array &array, const Movement &movement) {
    for (const ElementAccess &access : array.accesses) {
      Block *block = access.op->getBlock();
      builder.setLoc(access.op->getLoc());
      builder.setInsertionPoint(access.op);
      Value element = access.isWrite ? rewriteStore(access, movement)
                                     : rewriteLoad(array, access, movement);
      builder.setInsertionPointAfter(block->findAncestorOpInBlock(*access.op));
      if (llvm::any_of(movement.channels, [&](const Channel &channel) {
            return channel.source == &access;
          }))
        SendOp::create(builder, element, access.number);
    }
    for (ToOp request : array.requests)
      request.erase();
  }

  void buildArray(const Schedule &schedule) {
    SmallVector<int64_t> pes;
    SmallVector<StringRef> names;
    for (const Loop &loop : nest.loops) {
      pes.push_back(loop.pes);
      names.push_back(loop.name);
    }
    builder.setLoc(nest.op.getLoc());
    builder.setInsertionPoint(nest.op);
    auto array = PEArrayOp::create(
        builder, nest.op.getBounds(), pes, schedule.skew,
        builder.getStrArrayAttr(names), getPositions(schedule.isSerial),
        getPositions(schedule.isSpread), schedule.isSynchronized);
    array.getRegion().takeBody(nest.op.getRegion());
    nest.op.erase();
  }

  CheckedNest &checked;
  Nest &nest;
  ImplicitLocOpBuilder builder;
};

struct GeneratePEArraysPass
    : systolic::impl::GeneratePEArraysBase<GeneratePEArraysPass> {
  void getDependentDialects(DialectRegistry &registry) const override {
    RequestAnalysis::getDependentDialects(registry);
  }

  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (!RequestAnalysis::hasRequests(function))
      return markAllAnalysesPreserved();
    auto &analysis = getAnalysis<RequestAnalysis>();
    if (!analysis.isLegal)
      return signalPassFailure();
    for (CheckedNest &checked : analysis.nests)
      ArrayGenerator(checked).run();
    function.setType(analysis.copy->getFunctionType());
    function.getBody().takeBody(analysis.copy->getBody());
  }
};
} // namespace
