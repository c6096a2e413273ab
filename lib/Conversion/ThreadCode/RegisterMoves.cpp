//===- RegisterMoves.cpp - Between registers and memory -------------------===//

#include "PredicatedMoves.h"
#include "Registers.h"

#include "croq/Analysis/Remarks.h"
#include "croq/Dialect/TileFlow/IR/Scalars.h"
#include "croq/Target/Arch.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

using Input = Layout::Input;

namespace {
class RegisterMover {
public:
  RegisterMover(ThreadCode &code, Registers &registers, Value view,
                ArrayRef<Poly> origin, bool isStore)
      : code(code), prover(code.prover), registers(registers), span(code, view),
        origin(origin), isStore(isStore), memoryType(span.getType()) {}

  void emit(TypedAttr outsideValue) {
    outside = outsideValue
                  ? outsideValue
                  : code.getZeroAttr(registers.getType().getScalarType());
    std::optional<Facts> interior = span.getInteriorConditions();
    // Only the trade of words between lanes needs all of them to take part.
    if (!interior || (!interior->empty() && !findSectorDigit() && findFill()))
      return emitEdge(interior);
    code.when(
        *interior,
        [&] {
          if (!emitMatrices(/*mayBeOutside=*/false) && !emitSectors())
            emitRuns(/*mayBeOutside=*/false);
        },
        [&] { emitEdge(std::nullopt); });
  }

private:
  void explain(int64_t width, const Twine &how) {
    explainChoice(code.op,
                  "Each thread " + Twine(isStore ? "stores " : "loads ") +
                      Twine(width * memoryType.getElementBytes()) +
                      " bytes of " +
                      (memoryType.isInGlobalMemory()
                           ? "global"
                           : stringifyStorage(memoryType.getStorage())) +
                      " memory at a time" + how + ".");
  }

  Polys locate(const Poly &reg, const Poly &thread) {
    Polys coordinates = registers.getCoordinates(reg, thread);
    for (auto [coordinate, start] : llvm::zip(coordinates, origin))
      coordinate += start;
    return coordinates;
  }

  /// What holds if the run is inside the view's own shape.
  Facts getConditions(const Run &run) {
    Facts conditions;
    for (auto [last, extent] :
         llvm::zip(run.at(run.length - 1), span.getChain().getShape()))
      conditions.push_back(extent - 1 - last);
    return conditions;
  }

  Value toRegister(Value scalar) {
    return buildConversion(code, scalar, memoryType.getElementType(),
                           registers.getType().getElementType());
  }
  Value getForMemory(const Poly &reg) {
    return buildConversion(code, registers.get(reg),
                           registers.getType().getElementType(),
                           memoryType.getElementType());
  }

  /// `count` registers from `first`, as memory holds them.
  SmallVector<Value> getStored(const Poly &first, int64_t count) {
    Type narrow = memoryType.getElementType();
    SmallVector<Value> values;
    if (count % 2 != 0 || !registers.getType().getElementType().isF32() ||
        !isa<Float16Type, BFloat16Type, Float8E4M3FNType, Float8E5M2Type>(
            narrow)) {
      for (int64_t lane : llvm::seq(count))
        values.push_back(toStored(code, getForMemory(first + lane)));
      return values;
    }
    // One instruction rounds two values.
    for (int64_t lane : llvm::seq(count))
      values.push_back(registers.get(first + lane));
    values = regroup(code, values, 2);
    for (Value &pair : values) {
      pair = arith::TruncFOp::create(code, VectorType::get(2, narrow), pair);
      if (memoryType.getElementBytes() == 1)
        pair = arith::BitcastOp::create(
            code, VectorType::get(2, code.getI8Type()), pair);
    }
    return regroup(code, values, 1);
  }

  void setWord(const Poly &first, Value word) {
    for (auto [lane, value] :
         llvm::enumerate(unpackWord(code, word, memoryType.getScalarType())))
      registers.set(first + static_cast<int64_t>(lane), toRegister(value));
  }

  Poly getReplica() {
    return isStore ? registers.getLayout().getReplica(prover, code.getRank())
                   : 0;
  }

  /// Whether each run of `length` along `dim` that starts at a multiple of it
  /// can be one access.
  bool isVector(unsigned dim, int64_t length) {
    return prover.isMultipleOf(origin[dim], length) &&
           span.getChain().getVectorWidth(dim, length) == length;
  }

  /// Whether the registers reach past the view's own shape.
  bool overhangs() {
    Polys any =
        locate(prover.addIndex(registers.size()),
               prover.addIndex(registers.getLayout().getSize(Input::Thread)));
    return !code.dropProved(getConditions({any, 0, 1})).empty();
  }

  void emitEdge(const std::optional<Facts> &interior) {
    if (TypedAttr fill = findFill())
      emitPredicated(fill, interior);
    else if (!emitMatrices(/*mayBeOutside=*/true))
      emitRuns(/*mayBeOutside=*/true);
  }

  /// The dimension and the length of the widest accesses.
  std::pair<unsigned, int64_t> chooseRuns(bool mayBeOutside) {
    unsigned dim = 0;
    int64_t width = 1;
    for (unsigned other : llvm::seq(registers.getType().getRank())) {
      int64_t length = registers.getLayout().getRunLength(other);
      if (length > 1 && memoryType.getStorage() != Storage::Local &&
          prover.isMultipleOf(origin[other], length & -length))
        std::tie(dim, width) = std::pair(
            other, span.getChain().getVectorWidth(
                       other, std::min(length & -length,
                                       kMaxAccessBytes /
                                           memoryType.getElementBytes())));
    }
    // At an edge, only the widest accesses are worth a second copy of the code.
    if (mayBeOutside && width * memoryType.getElementBytes() < kMaxAccessBytes)
      width = 1;
    return {dim, width};
  }

  /// Where accesses can be predicated, the value in memory's type that every
  /// masked element reads as.
  TypedAttr findFill() {
    if (!memoryType.isInGlobalMemory() || registers.getType().getRank() == 0)
      return {};
    TypedAttr zero = code.getZeroAttr(memoryType.getScalarType());
    if (isStore)
      return zero;
    TypedAttr standard;
    if (outside.getType() == zero.getType())
      standard = outside;
    else if (outside == code.getZeroAttr(outside.getType()))
      standard = zero;
    llvm::SmallSetVector<Attribute, 2> fills;
    if (overhangs())
      fills.insert(standard);
    const ViewChain &chain = span.getChain();
    for (const Guard &guard : chain.locate(chain.addIndices()).guards)
      fills.insert(guard.hasBorder ? TypedAttr()
                   : guard.fill    ? guard.fill
                                   : standard);
    return fills.size() == 1 ? cast_if_present<TypedAttr>(fills[0])
                             : TypedAttr();
  }

  /// Which elements of run `number` are there to be moved.
  struct Mask {
    Poly number;
    /// What holds for all of the run, or for none.
    Facts conditions = {};
    /// Of these, the least is how many elements from its start are inside.
    Polys lengths = {};
  };

  /// Fails if an edge could take away the start of a run, and leave its end.
  std::optional<Mask> findMask(unsigned dim, int64_t width) {
    Mask mask{prover.addIndex(registers.size() / width)};
    Poly lane = prover.addIndex(width);
    Polys element =
        Run{locate(mask.number * width, code.getRank()), dim, width}.at(lane);
    Facts conditions = span.getChain().locate(element).getConditions();
    llvm::append_range(conditions, getConditions({element, 0, 1}));
    for (const Poly &condition : code.dropProved(conditions)) {
      Poly first =
          width == 1 ? condition : prover.substitute(condition, lane, 0);
      Poly slope = condition - first;
      if (slope == 0 || (slope == lane && prover.isMultipleOf(first, width)))
        mask.conditions.push_back(first);
      else if (slope == -lane)
        mask.lengths.push_back(first + 1);
      else
        return std::nullopt;
    }
    return mask;
  }

  /// Moves the whole runs, and then, where an edge cuts through runs, what is
  /// left of those.
  void emitPredicated(TypedAttr fill, const std::optional<Facts> &interior) {
    auto [dim, width] = chooseRuns(/*mayBeOutside=*/true);
    std::optional<Mask> mask = findMask(dim, width);
    if (!mask)
      mask = findMask(dim, width = 1);
    explain(width, " where a predicate finds them inside the array");
    Registers raw =
        isStore || memoryType.getElementType() ==
                       registers.getType().getElementType()
            ? registers
            : Registers(code, memoryType.getElementType(),
                        registers.getType().getShape(), registers.getLayout());
    auto forEachRun = [&](auto move) {
      code.loop(
          registers.size() / width, Unroll::Fully, [&](const Poly &number) {
            Mask own = *mask;
            for (Poly &poly : llvm::concat<Poly>(own.conditions, own.lengths))
              if (mask->number != 0)
                poly = prover.substitute(poly, mask->number, number);
            move(Run{locate(number * width, code.getRank()), dim, width},
                 number * width, own);
          });
    };
    code.when({-getReplica()}, [&] {
      forEachRun([&](const Run &run, const Poly &first, Mask &own) {
        moveIfWhole(raw, run, first, own, fill);
      });
      if (Value isCut = emitIsCut(*mask, width, interior))
        code.whenTrue(isCut, [&] {
          forEachRun([&](const Run &run, const Poly &first, Mask &own) {
            moveIfCut(raw, run, first, own);
          });
        });
    });
    if (raw.getType() != registers.getType())
      registers.assign(raw);
  }

  /// Whether an edge may cut through a run; null if none can.
  Value emitIsCut(const Mask &mask, int64_t width,
                  const std::optional<Facts> &interior) {
    Poly rest;
    for (const Poly &length : mask.lengths) {
      Poly own = prover.mod(length, width);
      rest = prover.max(rest, prover.dependsOn(own, mask.number) ? 1 : own);
    }
    if (rest == 0)
      return {};
    Value isCut = code.emitConditions({rest - 1});
    // Inside its parents, a view can still end before the registers do.
    if (!interior || overhangs())
      return isCut;
    return code.createOrFold<arith::SelectOp>(
        code.emitConditions(*interior), code.constant(code.getBoolAttr(false)),
        isCut);
  }

  void setStored(Registers &raw, const Poly &first, ValueRange values) {
    for (auto [lane, value] : llvm::enumerate(values))
      raw.set(first + static_cast<int64_t>(lane),
              fromStored(code, value, memoryType.getScalarType()));
  }

  void moveIfWhole(Registers &raw, const Run &run, const Poly &first,
                   Mask &mask, TypedAttr fill) {
    for (const Poly &length : mask.lengths)
      mask.conditions.push_back(length - run.length);
    Value isWhole = code.emitConditions(mask.conditions);
    if (isStore)
      return emitStoreIf(
          code, isWhole, span, run.start,
          regroup(code, getStored(first, run.length), run.length)[0]);
    SmallVector<Value> fills(run.length, toStored(code, code.constant(fill)));
    Value loaded = emitLoadIf(code, isWhole, span, run.start,
                              regroup(code, fills, run.length)[0]);
    setStored(raw, first, regroup(code, loaded, 1));
  }

  void moveIfCut(Registers &raw, const Run &run, const Poly &first,
                 Mask &mask) {
    Poly length = mask.lengths.front();
    for (const Poly &other : llvm::drop_begin(mask.lengths))
      length = prover.min(length, other);
    mask.conditions.append({length - 1, run.length - 1 - length});
    Value isCut = code.emitConditions(mask.conditions), none = code.emitI32(0);
    Value count =
        arith::SelectOp::create(code, isCut, code.emitI32(length), none);
    if (isStore)
      return emitStoreFirst(code, count, span, run.start,
                            ArrayRef(getStored(first, run.length)).drop_back());
    auto old =
        llvm::map_to_vector(llvm::seq(run.length - 1), [&](int64_t lane) {
          return toStored(code, raw.get(first + lane));
        });
    setStored(raw, first, emitLoadFirst(code, count, span, run.start, old));
  }

  void emitRuns(bool mayBeOutside) {
    auto [dim, width] = chooseRuns(mayBeOutside);
    explain(width, mayBeOutside ? " at the view's edges"
                                : ", the longest aligned run of its elements");
    code.when({-getReplica()}, [&] {
      code.loop(registers.size() / width, Unroll::Fully,
                [&](const Poly &number) {
                  Poly first = number * width;
                  Run run{locate(first, code.getRank()), dim, width};
                  std::optional<Facts> whole =
                      mayBeOutside ? span.getConditions(run) : Facts();
                  if (!whole || (mayBeOutside && width == 1))
                    return moveElements(run, first);
                  llvm::append_range(*whole, getConditions(run));
                  code.when(
                      *whole, [&] { moveWhole(run, first); },
                      [&] { moveElements(run, first); });
                });
    });
  }

  void moveWhole(const Run &run, const Poly &first) {
    if (isStore)
      return span.writePieces(
          regroup(code, getStored(first, run.length), run.length), run);
    for (auto [lane, value] :
         llvm::enumerate(regroup(code, span.readPieces(run, run.length), 1)))
      registers.set(
          first + static_cast<int64_t>(lane),
          toRegister(fromStored(code, value, memoryType.getScalarType())));
  }

  void moveElements(const Run &run, const Poly &first) {
    code.loop(run.length, Unroll::Fully, [&](const Poly &lane) {
      Run element{run.at(lane), run.dim, 1};
      if (isStore)
        return code.when(getConditions(element), [&] {
          span.write(toStored(code, getForMemory(first + lane)), element.start);
        });
      Value otherwise = code.constant(outside);
      auto convert = [&](Value value) {
        return toRegister(fromStored(code, value, memoryType.getScalarType()));
      };
      registers.set(
          first + lane,
          code.select(
              getConditions(element),
              [&] { return span.read(element.start, otherwise, convert); },
              otherwise));
    });
  }

  /// `ldmatrix` and `stmatrix` move 8 rows of 16 bytes. Four lanes share a row
  /// of the matrix, a word each. Finds the dimensions of its columns and rows.
  std::optional<std::pair<unsigned, unsigned>> findMatrixDims(int64_t packing) {
    const Layout &layout = registers.getLayout();
    std::optional<unsigned> columns, rows;
    for (const Layout::Digit &digit : layout.getDigits()) {
      if (digit.input != Input::Thread || digit.dim == Layout::kReplicated)
        continue;
      if (digit.inputStride == 1 && digit.size == 4 &&
          digit.dimStride == packing)
        columns = digit.dim;
      if (digit.inputStride == 4 && digit.size == 8 && digit.dimStride == 1)
        rows = digit.dim;
    }
    if (!columns || !rows || layout.getRunLength(*columns) % packing != 0)
      return std::nullopt;
    return std::pair(*columns, *rows);
  }

  /// In the tensor cores' layouts, a row of four lanes with a word each fills
  /// half a sector of global memory. Neighbours trade words between two such
  /// matrices, so that each moves eight bytes and together they fill it.
  /// Finds the digit that tells the two apart.
  const Layout::Digit *findSectorDigit() {
    int64_t packing = kWordBytes / memoryType.getElementBytes();
    if (!memoryType.isInGlobalMemory() || packing == 0)
      return nullptr;
    std::optional<std::pair<unsigned, unsigned>> dims = findMatrixDims(packing);
    if (!dims || !isVector(dims->first, 2 * packing) || getReplica() != 0 ||
        overhangs())
      return nullptr;
    ArrayRef<Layout::Digit> digits = registers.getLayout().getDigits();
    const auto *next = llvm::find_if(digits, [&](const Layout::Digit &digit) {
      return digit.input == Input::Register && digit.dim == dims->first &&
             digit.dimStride == 4 * packing && digit.size % 2 == 0;
    });
    return next == digits.end() ? nullptr : next;
  }

  bool emitSectors() {
    const Layout::Digit *next = findSectorDigit();
    if (!next)
      return false;
    int64_t packing = kWordBytes / memoryType.getElementBytes();
    explain(
        2 * packing,
        ", after neighbouring lanes trade words so as to fill whole sectors");
    Poly parity = prover.mod(code.getRank(), 2);
    Value isOdd = code.emitConditions({parity - 1});
    int64_t stride = next->inputStride, words = stride / packing;
    code.loop(registers.size() / packing / 2, Unroll::Fully,
              [&](const Poly &number) {
                Poly left = prover.mod(number, words) * packing +
                            prover.floorDiv(number, words) * (2 * stride);
                Run run{locate(left, code.getRank()),
                        static_cast<unsigned>(next->dim), 2 * packing};
                run.start[run.dim] += parity * (3 * packing);
                moveTraded(run, left, left + stride, isOdd);
              });
    return true;
  }

  void moveTraded(const Run &run, const Poly &left, const Poly &right,
                  Value isOdd) {
    int64_t packing = run.length / 2;
    auto trade = [&](Value low, Value high) -> std::array<Value, 2> {
      Value received =
          exchangeLanes(code, arith::SelectOp::create(code, isOdd, low, high),
                        1, kWarpThreads);
      return {arith::SelectOp::create(code, isOdd, received, low),
              arith::SelectOp::create(code, isOdd, high, received)};
    };
    if (!isStore) {
      SmallVector<Value> values =
          regroup(code, span.readPieces(run, run.length), 1);
      Value low = packWord(code, ArrayRef(values).take_front(packing));
      auto words =
          trade(low, packWord(code, ArrayRef(values).take_back(packing)));
      setWord(left, words[0]);
      return setWord(right, words[1]);
    }
    Value low = packWord(code, getStored(left, packing));
    SmallVector<Value> values;
    for (Value word : trade(low, packWord(code, getStored(right, packing))))
      for (Value value : unpackWord(code, word, memoryType.getScalarType()))
        values.push_back(toStored(code, value));
    span.writePieces(regroup(code, values, run.length), run);
  }

  bool emitMatrices(bool mayBeOutside) {
    int64_t packing = kWordBytes / memoryType.getElementBytes();
    if (memoryType.getStorage() != Storage::Shared || packing == 0 ||
        (isStore && !getArch(code.op).hasTma))
      return false;
    std::optional<std::pair<unsigned, unsigned>> dims = findMatrixDims(packing);
    if (!dims || getReplica() != 0 || overhangs())
      return false;
    auto [along, across] = *dims;
    int64_t rowLength = kMaxAccessBytes / memoryType.getElementBytes();
    bool isTransposed = !isVector(along, rowLength);
    if (isTransposed)
      std::swap(along, across);
    if (isTransposed && (packing != 2 || !isVector(along, rowLength)))
      return false;

    int64_t count = std::gcd<int64_t>(registers.size() / packing, 4);
    explainChoice(code.op, Twine(isStore ? "stmatrix" : "ldmatrix") +
                               " moves " + Twine(count) +
                               (count == 1 ? " matrix" : " matrices") +
                               " of 8 × 8 at a time" +
                               (isTransposed ? ", transposed" : "") +
                               ": the fragment has the tensor cores' layout, "
                               "and its rows in shared memory are aligned.");
    code.loop(
        registers.size() / packing / count, Unroll::Fully,
        [&](const Poly &number) {
          // Lane 8 m + r gives the address of row r of matrix m.
          Poly first = number * (count * packing), rank = code.getRank();
          Poly matrix = prover.mod(prover.floorDiv(rank, 8), count);
          Run row{locate(first + matrix * packing,
                         prover.floorDiv(rank, kWarpThreads) * kWarpThreads),
                  along, rowLength};
          row.start[across] += prover.mod(rank, 8);
          whenInsideForAll(
              mayBeOutside ? span.getConditions(row) : Facts(),
              [&] {
                moveMatrices(span.emitPointer(span.emitIndex(row.start)), first,
                             count, packing, isTransposed);
              },
              [&] {
                code.loop(count * packing, Unroll::Fully, [&](const Poly &reg) {
                  moveElements({locate(first + reg, rank), along, 1},
                               first + reg);
                });
              });
        });
    return true;
  }

  /// The warp stays together, and runs `then` if `inside` holds in each lane.
  void whenInsideForAll(const std::optional<Facts> &inside,
                        ThreadCode::Body then, ThreadCode::Body otherwise) {
    if (!inside)
      return otherwise();
    if (inside->empty())
      return then();
    Value members = emitLaneMask(code, kWarpThreads);
    Value all = NVVM::VoteSyncOp::create(code, code.getI1Type(), members,
                                         code.emitConditions(*inside),
                                         NVVM::VoteSyncKind::all);
    Value flag = arith::IndexCastUIOp::create(code, code.getIndexType(), all);
    code.when({prover.addIndex(2, flag) - 1}, then, otherwise);
  }

  void moveMatrices(Value pointer, const Poly &first, int64_t count,
                    int64_t packing, bool isTransposed) {
    auto order = isTransposed ? NVVM::MMALayout::col : NVVM::MMALayout::row;
    auto shape = NVVM::LdStMatrixShapeAttr::get(code.getContext(), 8, 8);
    if (isStore) {
      auto words = llvm::map_to_vector(llvm::seq(count), [&](int64_t word) {
        return packWord(code, getStored(first + word * packing, packing));
      });
      NVVM::StMatrixOp::create(code, pointer, words, order, shape,
                               NVVM::LdStMatrixEltType::B16);
      return;
    }
    Type type = code.getI32Type();
    if (count > 1)
      type = LLVM::LLVMStructType::getLiteral(code.getContext(),
                                              SmallVector<Type>(count, type));
    Value loaded = NVVM::LdMatrixOp::create(
        code, type, pointer, count, order, shape, NVVM::LdStMatrixEltType::B16);
    for (int64_t word : llvm::seq(count)) {
      Value bits = count == 1
                       ? loaded
                       : LLVM::ExtractValueOp::create(code, loaded, word);
      setWord(first + word * packing, bits);
    }
  }

  ThreadCode &code;
  Prover &prover;
  Registers &registers;
  SpanAccessor span;
  Polys origin;
  bool isStore;
  SpanTypeInterface memoryType;
  TypedAttr outside;
};
} // namespace

void croq::loadRegisters(ThreadCode &code, Registers &registers, Value view,
                         ArrayRef<Poly> origin, TypedAttr outside) {
  RegisterMover(code, registers, view, origin, /*isStore=*/false).emit(outside);
}

void croq::storeRegisters(ThreadCode &code, Registers &registers, Value view) {
  RegisterMover(code, registers, view, Polys(registers.getType().getRank()),
                /*isStore=*/true)
      .emit({});
}
