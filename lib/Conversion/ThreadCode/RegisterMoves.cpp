//===- RegisterMoves.cpp - Between registers and memory -------------------===//

#include "RegisterMove.h"

#include "croq/Analysis/Remarks.h"
#include "croq/Dialect/TileFlow/IR/Scalars.h"
#include "croq/Target/Arch.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

using Input = Layout::Input;

namespace {
class RegisterMover : RegisterMove {
public:
  explicit RegisterMover(const RegisterMove &move) : RegisterMove(move) {}

  void emit() {
    std::optional<Facts> interior = span.getInteriorConditions();
    // Only the trade of words between lanes needs all of them to take part.
    if (!interior ||
        (!interior->empty() && !findSectorDigit() && findFill(*this)))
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
  Value toRegister(Value scalar) {
    return buildConversion(code, scalar, memoryType.getElementType(),
                           registers.getType().getElementType());
  }
  void setWord(const Poly &first, Value word) {
    for (auto [lane, value] :
         llvm::enumerate(unpackWord(code, word, memoryType.getScalarType())))
      registers.set(first + static_cast<int64_t>(lane), toRegister(value));
  }

  /// Whether each run of `length` along `dim` that starts at a multiple of it
  /// can be one access.
  bool isVector(unsigned dim, int64_t length) {
    return prover.isMultipleOf(origin[dim], length) &&
           span.getChain().getVectorWidth(dim, length) == length;
  }

  void emitEdge(const std::optional<Facts> &interior) {
    if (TypedAttr fill = findFill(*this))
      emitPredicated(*this, fill, interior);
    else if (!emitMatrices(/*mayBeOutside=*/true))
      emitRuns(/*mayBeOutside=*/true);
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
};
} // namespace

void croq::loadRegisters(ThreadCode &code, Registers &registers, Value view,
                         ArrayRef<Poly> origin, TypedAttr outside) {
  RegisterMover({code, registers, view, origin, /*isStore=*/false, outside})
      .emit();
}

void croq::storeRegisters(ThreadCode &code, Registers &registers, Value view) {
  RegisterMover({code,
                 registers,
                 view,
                 Polys(registers.getType().getRank()),
                 /*isStore=*/true,
                 {}})
      .emit();
}
