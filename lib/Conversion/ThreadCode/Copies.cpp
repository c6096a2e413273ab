//===- Copies.cpp - Cooperative copies between views ----------------------===//
//
// A copy is cut into chunks of up to 16 bytes along the dimension that is
// contiguous in global memory, and neighbouring threads take neighbouring
// chunks. One test of the whole tile picks a version with no masks. In the
// other, a chunk that is not wholly inside goes element by element.
//
//===----------------------------------------------------------------------===//

#include "Copies.h"

#include "Atomics.h"
#include "Registers.h"
#include "croq/Analysis/Remarks.h"
#include "croq/Target/Arch.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

constexpr int64_t kMaxUnrolledChunks = 16;
/// Loads that a thread has in flight before its first store.
constexpr int64_t kBatchSize = 4;
constexpr int64_t kMaxGatheredElements = 8;
constexpr int64_t kMinCpAsyncBytes = 4;
constexpr int64_t kSharedBanks = 32;

namespace {
/// How a shape is cut into chunks, and those shared out in a team.
class Chunks {
public:
  /// `lead` is the side whose accesses should be wide and coalesced.
  Chunks(ThreadCode &code, const SpanAccessor &lead, int64_t maxWidth)
      : code(code), shape(lead.getChain().getShape()) {
    if (shape.empty())
      return;
    const ViewChain &chain = lead.getChain();
    dim = shape.size() - 1;
    for (unsigned other : llvm::seq(shape.size()))
      if (shape[other] != 1 && chain.isContiguousAlong(other))
        dim = other;
    maxWidth = std::min<int64_t>(
        maxWidth, llvm::bit_floor<uint64_t>(std::max<int64_t>(
                      code.prover.getRange(shape[dim]).high, 1)));
    width = getWidth(lead, maxWidth);
    // Chunks can follow the alignment of memory instead of the tile's origin.
    if (width < maxWidth &&
        code.prover.getRange(shape[dim]).high >= 4 * maxWidth) {
      skew = chain.getSkew(maxWidth);
      if (getWidth(lead, maxWidth) == maxWidth)
        width = maxWidth;
      else
        skew = 0;
    }
  }

  /// The widest access to a chunk that `side` allows.
  int64_t getWidth(const SpanAccessor &side, int64_t limit) const {
    if (shape.empty() || side.getType().getStorage() == Storage::Local)
      return 1;
    return side.getChain().getVectorWidth(dim, limit, skew);
  }
  int64_t getWidth() const { return width; }

  /// From one chunk of a row to the next in the memory of `side`, if constant.
  std::optional<int64_t> getStep(const SpanAccessor &side) const {
    if (shape.empty())
      return 0;
    Polys first(shape.size()), next = first;
    next[dim] = width;
    const ViewChain &chain = side.getChain();
    return (chain.getOffset(next) - chain.getOffset(first)).getConstant();
  }

  /// Where `side` is in shared memory and takes a chunk word by word, the
  /// chunks of a row soon come round to the same bank.
  void spreadOverBanks(const SpanAccessor &side) {
    int64_t bytes = side.getType().getElementBytes();
    if (side.getType().getStorage() != Storage::Shared ||
        side.getChain().getLayout() || width * bytes != kMaxAccessBytes ||
        getWidth(side, width) * bytes > kWordBytes)
      return;
    if (std::optional<int64_t> step = getStep(side))
      // Two lanes still fill a sector of global memory.
      lanesAlongRow = std::max<int64_t>(
          kSharedBanks / std::gcd(kSharedBanks, *step * bytes / kWordBytes), 2);
  }

  bool runAlongRowsOf(const SpanAccessor &side) const {
    return !shape.empty() && side.getChain().isContiguousAlong(dim);
  }

  /// What holds if a run, or its element `lane`, is inside the shape.
  Facts getConditions(const Run &run) const {
    return shape.empty() ? Facts()
                         : Facts{run.start[dim],
                                 shape[dim] - run.length - run.start[dim]};
  }
  bool areAllWhole() const {
    return shape.empty() ||
           (skew == 0 && code.prover.isMultipleOf(shape[dim], width));
  }

  /// Calls `body` with up to `batch` of the thread's chunks at a time.
  void forEach(Unroll unroll, int64_t batch,
               function_ref<void(ArrayRef<Run>)> body) {
    Polys counts = shape;
    if (!shape.empty()) {
      counts.erase(counts.begin() + dim);
      counts.push_back(code.prover.ceilDiv(
          shape[dim] + code.prover.getRange(skew).high, width));
    }
    auto getRun = [&](const Poly &number) {
      Polys start = locate(number, counts);
      if (!shape.empty()) {
        Poly chunk = start.pop_back_val();
        start.insert(start.begin() + dim, chunk * width - skew);
      }
      return Run{start, dim, width};
    };
    Poly total = product(counts), threads = code.getTeamSize(),
         rank = code.getRank();
    if (!total.getConstant() || !threads.getConstant())
      return code.loop(rank, total, threads, Unroll::No,
                       [&](const Poly &number) { body(getRun(number)); });

    int64_t size = *threads.getConstant(),
            rounds = llvm::divideCeilSigned(*total.getConstant(), size);
    batch = total == rounds * size ? std::gcd(batch, rounds) : 1;
    if (rounds > kMaxUnrolledChunks)
      unroll = Unroll::No;
    code.loop(rounds / batch, unroll, [&](const Poly &round) {
      Poly first = round * (batch * size) + rank;
      code.when({total - 1 - first}, [&] {
        body(llvm::map_to_vector(llvm::seq(batch), [&](int64_t i) {
          return getRun(first + i * size);
        }));
      });
    });
  }

private:
  /// A warp takes `lanesAlongRow` chunks from each of several rows.
  Polys locate(const Poly &number, const Polys &counts) const {
    Prover &prover = code.prover;
    int64_t rows = kWarpThreads / lanesAlongRow;
    if (rows == 1 || counts.size() < 2 ||
        !prover.isMultipleOf(counts.back(), lanesAlongRow) ||
        !prover.isMultipleOf(counts.end()[-2], rows))
      return prover.delinearize(number, counts);
    Polys patches = counts;
    patches.end()[-2] = prover.floorDiv(counts.end()[-2], rows);
    patches.back() = prover.floorDiv(counts.back(), lanesAlongRow);
    Polys place =
        prover.delinearize(prover.floorDiv(number, kWarpThreads), patches);
    place.end()[-2] = place.end()[-2] * rows +
                      prover.mod(prover.floorDiv(number, lanesAlongRow), rows);
    place.back() =
        place.back() * lanesAlongRow + prover.mod(number, lanesAlongRow);
    return place;
  }

  ThreadCode &code;
  Polys shape;
  int64_t lanesAlongRow = kWarpThreads;
  unsigned dim = 0;
  int64_t width = 1;
  Poly skew;
};

/// Moves chunks from a span, or from one repeated value. With a combiner it
/// folds them into the destination atomically.
class CopyEmitter {
public:
  CopyEmitter(ThreadCode &code, SpanAccessor *source, Value value,
              SpanAccessor &dest, bool useCpAsync,
              std::optional<Combiner> combiner = std::nullopt)
      : code(code), source(source), value(value), dest(dest),
        combiner(combiner), chunks(code, getLead(), getMaxWidth(useCpAsync)) {
    destWidth = chunks.getWidth(dest, chunks.getWidth());
    sourceWidth =
        source ? chunks.getWidth(*source, chunks.getWidth()) : destWidth;
    if (source)
      chunks.spreadOverBanks(&getLead() == source ? dest : *source);
    usesCpAsync =
        useCpAsync && sourceWidth == chunks.getWidth() &&
        destWidth == sourceWidth &&
        sourceWidth * dest.getType().getElementBytes() >= kMinCpAsyncBytes;
  }

  void emitRarely() {
    code.inTeam([&] { emitEdge(); });
  }

  void emit() {
    std::optional<Facts> interior =
        join(dest.getInteriorConditions(),
             source ? source->getInteriorConditions() : Facts());
    if (isExplaining(code.op))
      explain(interior);
    code.inTeam([&] {
      if (interior)
        code.when(*interior, [&] { emitInterior(); }, [&] { emitEdge(); });
      else
        emitEdge();
    });
  }

private:
  static std::optional<Facts> join(std::optional<Facts> lhs,
                                   const std::optional<Facts> &rhs) {
    if (!lhs || !rhs)
      return std::nullopt;
    llvm::append_range(*lhs, *rhs);
    return lhs;
  }

  void explain(const std::optional<Facts> &interior) {
    int64_t elementBytes = dest.getType().getElementBytes();
    int64_t bytes = chunks.getWidth() * elementBytes;
    std::optional<int64_t> threads = code.getTeamSize().getConstant();
    std::string text =
        llvm::formatv("{0} {1} {2} bytes at a time{3}",
                      threads == 1 ? "One thread"
                      : threads    ? std::to_string(*threads) + " threads"
                                   : "All threads",
                      std::string(combiner ? "combine"
                                  : source ? "move"
                                           : "fill") +
                          (threads == 1 ? "s" : ""),
                      bytes,
                      combiner      ? ", atomically"
                      : usesCpAsync ? ", with cp.async"
                      : source      ? ", through registers"
                                    : "");
    if (bytes < kMaxAccessBytes && !combiner)
      text += ": no wider run is known to be contiguous and aligned";
    else if (std::min(sourceWidth, destWidth) < chunks.getWidth())
      text += llvm::formatv("; the {0}'s layout allows only {1} in one access",
                            sourceWidth < destWidth ? "source" : "destination",
                            std::min(sourceWidth, destWidth) * elementBytes);
    explainChoice(code.op,
                  text + (!interior ? ". Each access tests its bounds."
                          : code.dropProved(*interior).empty()
                              ? ". No bounds are tested, since the tile is "
                                "proved to be inside."
                              : ". One test of the tile picks code with no "
                                "masks, unless it overhangs."));
  }

  SpanAccessor &getLead() {
    auto getWeight = [](SpanAccessor &side) {
      return side.getType().isInGlobalMemory()
                 ? 2
                 : side.getType().getStorage() == Storage::Shared;
    };
    return source && !combiner && getWeight(*source) > getWeight(dest) ? *source
                                                                       : dest;
  }

  int64_t getMaxWidth(bool useCpAsync) {
    if (combiner)
      return getAtomicWidth(code, *combiner, dest);
    int64_t bytes = dest.getType().getElementBytes(),
            widest = kMaxAccessBytes / bytes;
    // Rows that are aligned differently stay asynchronous, in smaller chunks.
    for (int64_t width = widest;
         useCpAsync && width * bytes >= kMinCpAsyncBytes; width /= 2) {
      Chunks trial(code, *source, width);
      if (!trial.runAlongRowsOf(dest))
        break;
      if (trial.getWidth(dest, trial.getWidth()) == trial.getWidth())
        return width;
    }
    return widest;
  }

  /// The run must be inside the destination.
  void put(ValueRange pieces, const Run &run) {
    if (combiner)
      emitAtomic(code, *combiner, llvm::getSingleElement(pieces), dest,
                 run.start);
    else
      dest.writePieces(pieces, run);
  }

  void emitInterior() {
    // Unrolled, a copy with any strides would keep an address for each element.
    bool staysRolled = usesCpAsync && !chunks.getStep(*source);
    if (chunks.areAllWhole())
      return chunks.forEach(staysRolled ? Unroll::No : Unroll::Fully,
                            usesCpAsync || !source ? 1 : kBatchSize,
                            [&](ArrayRef<Run> runs) { moveWhole(runs); });
    chunks.forEach(Unroll::No, 1, [&](ArrayRef<Run> runs) {
      code.when(
          chunks.getConditions(runs[0]), [&] { moveWhole(runs); },
          [&] { moveElements(runs[0], false); });
    });
  }

  void emitEdge() {
    chunks.forEach(Unroll::No, 1, [&](ArrayRef<Run> runs) {
      const Run &run = runs[0];
      if (usesCpAsync && chunks.areAllWhole() && moveWithZeroFill(run))
        return;
      std::optional<Facts> whole =
          join(dest.getConditions(run),
               source ? source->getConditions(run) : Facts());
      if (!whole || (run.length == 1 && !usesCpAsync))
        return moveElements(run, true);
      code.when(
          *join(whole, chunks.getConditions(run)), [&] { moveWhole(runs); },
          [&] { gatherElements(run); });
    });
  }

  /// Where only the source has an edge, the loads can overlap, and the store is
  /// still wide.
  void gatherElements(const Run &run) {
    if (!source || destWidth == 1 || run.length > kMaxGatheredElements ||
        !chunks.areAllWhole() || !isAlwaysInsideDest(run))
      return moveElements(run, true);
    auto elements =
        llvm::map_to_vector(llvm::seq(run.length), [&](int64_t lane) {
          return source->read(run.at(lane));
        });
    put(regroup(code, elements, destWidth), run);
  }

  bool isAlwaysInsideDest(const Run &run) {
    std::optional<Facts> conditions = dest.getConditions(run);
    return conditions && conditions->empty();
  }

  void moveWhole(ArrayRef<Run> runs) {
    if (usesCpAsync)
      return emitCpAsync(runs[0], source->emitIndex(runs[0].start), Value());
    auto loaded = llvm::map_to_vector(runs, [&](const Run &run) {
      return source ? source->readPieces(run, sourceWidth)
                    : SmallVector<Value>(run.length, value);
    });
    for (auto [run, pieces] : llvm::zip(runs, loaded))
      put(regroup(code, pieces, destWidth), run);
  }

  void moveElements(const Run &run, bool mayBeOutside) {
    code.loop(run.length, Unroll::No, [&](const Poly &lane) {
      Run element{run.at(lane), run.dim, 1};
      code.when(chunks.getConditions(element), [&] {
        if (!mayBeOutside)
          return put(source ? source->readPieces(element, 1)[0] : value,
                     element);
        code.when(dest.getChain().locate(element.start).getConditions(), [&] {
          put(source ? source->read(element.start) : value, element);
        });
      });
    });
  }

  /// `cp.async` itself fills with zeros after the elements that it reads.
  bool moveWithZeroFill(const Run &run) {
    Prover &prover = code.prover;
    if (!isAlwaysInsideDest(run))
      return false;
    Poly lane = prover.addIndex(run.length), count = run.length;
    Facts conditions;
    for (const Guard &guard : source->getChain().locate(run.at(lane)).guards) {
      for (const Poly &condition : code.dropProved(guard.conditions)) {
        Poly first = prover.substitute(condition, lane, 0),
             slope = condition - first;
        if (guard.hasBorder || !guard.fillsWithZeroBits())
          return false;
        if (lane != 0 && slope == -lane)
          count = prover.min(count, first + 1);
        else if (slope != 0 &&
                 (slope != lane || !prover.isMultipleOf(first, run.length)))
          return false;
        conditions.push_back(first);
      }
    }
    // Even an address that is not read must be valid.
    Value isInside = code.emitConditions(conditions), zero = code.emit(0);
    Value index = arith::SelectOp::create(code, isInside,
                                          source->emitIndex(run.start), zero);
    emitCpAsync(
        run, index,
        arith::SelectOp::create(code, isInside, code.emit(count), zero));
    return true;
  }

  void emitCpAsync(const Run &run, Value sourceIndex, Value count) {
    bool bypassesL1 =
        run.length * dest.getType().getElementBytes() == kMaxAccessBytes;
    nvgpu::DeviceAsyncCopyOp::create(
        code, nvgpu::DeviceAsyncTokenType::get(code.getContext()),
        dest.getMemory(), dest.emitIndex(run.start), source->getMemory(),
        sourceIndex, code.getIndexAttr(run.length), count,
        bypassesL1 ? code.getUnitAttr() : nullptr);
  }

  ThreadCode &code;
  SpanAccessor *source;
  Value value;
  SpanAccessor &dest;
  std::optional<Combiner> combiner;
  Chunks chunks;
  int64_t sourceWidth, destWidth;
  bool usesCpAsync;
};
} // namespace

void croq::emitCopy(ThreadCode &code, Value source, Value dest,
                    bool useCpAsync) {
  SpanAccessor from(code, source), to(code, dest);
  CopyEmitter(code, &from, Value(), to, useCpAsync).emit();
}

void croq::emitEdgeCopy(ThreadCode &code, Value source, Value dest) {
  SpanAccessor from(code, source), to(code, dest);
  CopyEmitter(code, &from, Value(), to, /*useCpAsync=*/false).emitRarely();
}

void croq::emitFill(ThreadCode &code, Value value, Value dest) {
  SpanAccessor to(code, dest);
  CopyEmitter(code, nullptr, toStored(code, value), to, false).emit();
}

void croq::emitAtomicCopy(ThreadCode &code, Combiner kind, Value source,
                          Value dest) {
  SpanAccessor from(code, source), to(code, dest);
  CopyEmitter(code, &from, Value(), to, /*useCpAsync=*/false, kind).emit();
}
