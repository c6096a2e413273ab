//===- Requests.cpp - Whether `unfold` and `to` are legal -----------------===//

#include "Requests.h"

using namespace mlir;
using namespace croq;
using namespace croq::systolic;
using namespace croq::tileflow;

static StringRef getVerb(const ElementAccess &access) {
  return access.isWrite ? "write" : "read";
}

namespace {
class RequestChecker {
public:
  RequestChecker(Nest &nest, const Array &array, Dependences &dependences)
      : nest(nest), array(array), dependences(dependences),
        axes(nest.getAxes()), shape(nest.getShape()) {}

  FailureOr<Routes> run() {
    routes.isInferred = array.requests.empty();
    for (ToOp request : array.requests)
      if (failed(addRoutes(request)))
        return failure();
    if ((array.isWritten || routes.isForwarded) && failed(checkDistances()))
      return failure();
    for (ToOp request : array.requests)
      if (failed(checkRequest(request)))
        return failure();
    if (failed(checkAllAreServed()))
      return failure();
    return routes;
  }

private:
  std::string describeLoop(unsigned position) const {
    const std::string &name = nest.loops[position].name;
    return name.empty() ? "loop " + std::to_string(position) : "'" + name + "'";
  }

  /// The unfolded loop along which `to` comes right after `from`.
  std::optional<unsigned> getAxisBetween(int64_t from, int64_t to) const {
    for (auto [position, axis] : llvm::enumerate(axes)) {
      SmallVector<int64_t, 2> hop(axes.size());
      hop[position] = 1;
      if (followHop(from, hop, shape) == to)
        return axis;
    }
    return std::nullopt;
  }

  LogicalResult checkRange(ToOp request, ArrayRef<int64_t> pes) const {
    int64_t count = llvm::product_of(shape);
    for (int64_t pe : pes)
      if (pe < 0 || pe >= count)
        return emitError(request.getLoc())
               << "PE " << pe << " is out of range: the array has PEs 0 to "
               << count - 1;
    return success();
  }

  LogicalResult addRoutes(ToOp request) {
    routes.isForwarded |= request.getAlong() || request.getFrom();
    if (request.getAlong()) {
      routes.isInferred = true;
      return success();
    }
    ArrayRef<int64_t> from = request.getFrom().value_or(ArrayRef<int64_t>());
    if (failed(checkRange(request, from)) ||
        failed(checkRange(request, *request.getPes())))
      return failure();
    if (from.empty()) {
      routes.fed.insert(request.getPes()->begin(), request.getPes()->end());
      return success();
    }
    std::set<int64_t> senders(from.begin(), from.end());
    for (int64_t pe : request.getPesAttr().asArrayRef()) {
      bool hasSender = false;
      for (int64_t sender : {pe - 1, pe - shape.back()})
        if (senders.contains(sender) && getAxisBetween(sender, pe)) {
          routes.edges.insert({sender, pe});
          hasSender = true;
        }
      if (!hasSender)
        return emitError(request.getLoc())
               << "cannot forward '" << array.name << "' from PE "
               << from.front() << " to PE " << pe << ": "
               << (getAxisBetween(pe, from.front())
                       ? "values move only to the next neighbour, not back"
                       : "they are not neighbours");
    }
    return success();
  }

  /// Whether an instance neither stays, nor moves to the next PE, nor wraps
  /// from the last one to the first.
  bool breaksRule(const Dependence &dependence, unsigned axis) {
    // What stands outside a loop has no distance along it.
    if (std::min(dependence.source->depth, dependence.sink->depth) <= axis)
      return false;
    const Loop &loop = nest.loops[axis];
    if (dependence.distance &&
        llvm::is_contained({0, 1}, (*dependence.distance)[axis].getConstant()))
      return false;
    Poly back = -loop.distance - 1, earlier = loop.index - loop.distance;
    return nest.admits(dependence.instances, {loop.distance - 2}) ||
           nest.admits(dependence.instances, {back, loop.index - 1}) ||
           nest.admits(dependence.instances, {back, loop.count - 2 - earlier});
  }

  LogicalResult reportDistance(const Dependence &dependence, unsigned axis) {
    const ElementAccess &source = *dependence.source, &sink = *dependence.sink;
    auto findSibling = [&](function_ref<bool(const Polys &)> test) {
      return llvm::find_if(dependences, [&](const Dependence &other) {
        return other.source == &source && other.sink == &sink &&
               other.distance && test(*other.distance);
      });
    };
    InFlightDiagnostic error = emitError(sink.op->getLoc());
    error << "the " << dependence.getKindName() << " dependence of '"
          << array.name << "' from a " << getVerb(source) << " to this "
          << getVerb(sink) << " has ";
    if (const std::optional<Polys> &distance = dependence.distance) {
      error << "the distance " << formatDistance(nest, *distance);
      const Dependence *other = findSibling(
          [&](const Polys &own) { return own[axis] != (*distance)[axis]; });
      if (other != dependences.end())
        error << " but also " << formatDistance(nest, *other->distance)
              << ", so it is not constant";
      else
        error << ", which is not 0 or 1";
    } else {
      error << "too many distances to tell that they are constant";
    }
    error << " along the unfolded "
          << (nest.loops[axis].name.empty() ? "" : "loop ")
          << describeLoop(axis);
    error.attachNote(source.op->getLoc())
        << "the earlier " << getVerb(source) << " is here";
    if (!array.isWritten)
      error.attachNote(array.requests.front()->getLoc())
          << "without a forward, '" << array.name << "' is read from memory";
    return error;
  }

  /// Looks at the dependences whose distance is known, or else at the others.
  std::optional<std::pair<const Dependence *, unsigned>>
  findViolation(bool isKnown) {
    for (const Dependence &dependence : dependences)
      for (unsigned axis : axes)
        if (dependence.distance.has_value() == isKnown &&
            breaksRule(dependence, axis))
          return std::pair(&dependence, axis);
    return std::nullopt;
  }

  LogicalResult checkDistances() {
    auto violation = findViolation(/*isKnown=*/true);
    if (!violation && findViolation(/*isKnown=*/false)) {
      dependences = findDependences(nest, array, Effort::Thorough);
      if (!(violation = findViolation(/*isKnown=*/true)))
        violation = findViolation(/*isKnown=*/false);
    }
    return violation ? reportDistance(*violation->first, violation->second)
                     : success();
  }

  Facts isAt(int64_t pe) {
    Facts facts;
    addEquality(facts, nest.getPE(), pe);
    return facts;
  }

  /// A read of the array that runs where `facts` hold, or null.
  const ElementAccess *findRead(const Facts &facts) {
    for (const ElementAccess &access : array.accesses)
      if (!access.isWrite && nest.admits(nest.getDomain(access), facts))
        return &access;
    return nullptr;
  }

  /// A dependence that brings a read its value from the PE before it along
  /// `axis`, where `facts` hold; or null.
  const Dependence *findArrival(unsigned axis, Facts facts) {
    addEquality(facts, nest.loops[axis].distance, 1);
    for (const Dependence &dependence : dependences)
      if (!dependence.sink->isWrite && nest.admits(dependence.instances, facts))
        return &dependence;
    return nullptr;
  }

  LogicalResult reportStarved(Location loc, const Twine &who,
                              const ElementAccess &read, const Twine &reason) {
    InFlightDiagnostic error = emitError(loc);
    error << who << " never gets the value of '" << array.name
          << "' that it needs: " << reason;
    error.attachNote(read.op->getLoc()) << "it is needed here";
    return error;
  }

  LogicalResult checkForward(ToOp request) {
    unsigned axis = cast<BlockArgument>(request.getAlong()).getArgNumber();
    const ElementAccess *read = findRead({nest.loops[axis].index - 1});
    if (!read || findArrival(axis, {}))
      return success();
    return reportStarved(
        request.getLoc(), "PE 1 along " + describeLoop(axis), *read,
        "no PE " + Twine(array.isWritten ? "writes" : "reads") +
            " an element that the next one reads");
  }

  LogicalResult checkEdge(ToOp request, int64_t from, int64_t pe) {
    const ElementAccess *read = findRead(isAt(pe));
    if (!read)
      return success();
    std::string who = "PE " + std::to_string(pe);
    if (!isServed(from))
      return reportStarved(request.getLoc(), who, *read,
                           "no 'to' brings it to PE " + Twine(from));
    if (!findArrival(*getAxisBetween(from, pe), isAt(pe)))
      return reportStarved(request.getLoc(), who, *read,
                           "PE " + Twine(from) + " has other elements");
    return success();
  }

  /// Memory does not hold what the PE before has just written.
  LogicalResult checkFeed(ToOp request, int64_t pe) {
    for (unsigned axis : axes) {
      Facts facts = isAt(pe);
      facts.push_back(nest.getPosition(nest.loops[axis]) - 1);
      const Dependence *flow = findArrival(axis, facts);
      if (!flow)
        continue;
      InFlightDiagnostic error = emitError(request.getLoc());
      error << "cannot broadcast '" << array.name << "', which is written: PE "
            << pe << " needs what the PE before it along " << describeLoop(axis)
            << " has computed; forward it instead";
      error.attachNote(flow->source->op->getLoc()) << "it is written here";
      return error;
    }
    return success();
  }

  LogicalResult checkRequest(ToOp request) {
    if (request.getAlong())
      return checkForward(request);
    for (int64_t pe :
         std::set(request.getPes()->begin(), request.getPes()->end())) {
      if (!request.getFrom()) {
        if (array.isWritten && failed(checkFeed(request, pe)))
          return failure();
        continue;
      }
      for (int64_t from : {pe - 1, pe - shape.back()})
        if (routes.edges.contains({from, pe}) &&
            failed(checkEdge(request, from, pe)))
          return failure();
    }
    return success();
  }

  bool isServed(int64_t pe) const {
    return routes.isInferred || routes.fed.contains(pe) ||
           routes.edges.contains({pe - 1, pe}) ||
           routes.edges.contains({pe - shape.back(), pe});
  }

  LogicalResult checkAllAreServed() {
    for (int64_t pe : llvm::seq(llvm::product_of(shape)))
      if (const ElementAccess *read =
              isServed(pe) ? nullptr : findRead(isAt(pe)))
        return reportStarved(array.requests.front()->getLoc(),
                             "PE " + Twine(pe), *read, "no 'to' lists it");
    return success();
  }

  Nest &nest;
  const Array &array;
  Dependences &dependences;
  SmallVector<unsigned, 2> axes;
  SmallVector<int64_t, 2> shape;
  Routes routes;
};
} // namespace

FailureOr<Routes> systolic::checkRequests(Nest &nest, const Array &array,
                                          Dependences &dependences) {
  return RequestChecker(nest, array, dependences).run();
}
