//===- Registers.cpp - A thread's share of a fragment ---------------------===//

#include "Registers.h"

#include "croq/Analysis/TensorCores.h"
#include "croq/Dialect/TileFlow/IR/Scalars.h"
#include "croq/Target/Arch.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

using Input = Layout::Input;

constexpr int64_t kWordBytes = 4;

//===----------------------------------------------------------------------===//
// Registers
//===----------------------------------------------------------------------===//

Registers::Registers(ThreadCode &code, Value fragment)
    : code(code), type(getSpanType(fragment)),
      layout(getFragmentLayout(fragment)),
      memory(MemoryOp::create(code, fragment)) {}

static Value allocateFragment(ThreadCode &code, Type elementType,
                              ArrayRef<int64_t> shape, const Layout &layout) {
  auto alloc = AllocOp::create(
      code, SpanType::get(Storage::Register, elementType, shape), ValueRange());
  alloc.setLayoutAttr(layout.getAttr(code.getContext()));
  return alloc;
}

Registers::Registers(ThreadCode &code, Type elementType,
                     ArrayRef<int64_t> shape, Layout layout)
    : Registers(code, allocateFragment(code, elementType, shape, layout)) {}

Facts Registers::getConditions(ArrayRef<Poly> coordinates) const {
  Facts conditions;
  for (auto [dim, extent] : llvm::enumerate(type.getShape()))
    if (layout.getExtent(static_cast<int64_t>(dim)) > extent)
      conditions.push_back(extent - 1 - coordinates[dim]);
  return conditions;
}

Value Registers::get(const Poly &reg) {
  return fromStored(code, memref::LoadOp::create(code, memory, code.emit(reg)),
                    type.getScalarType());
}

void Registers::set(const Poly &reg, Value value) {
  memref::StoreOp::create(code, toStored(code, value), memory, code.emit(reg));
}

Value Registers::getOr(const Poly &reg, TypedAttr padding) {
  Facts conditions = code.dropProved(getConditions(getCoordinates(reg)));
  Value value = get(reg);
  if (conditions.empty())
    return value;
  Value isReal = code.emitConditions(conditions);
  return arith::SelectOp::create(code, isReal, value, code.constant(padding));
}

Value croq::packWord(ThreadCode &code, ValueRange scalars) {
  auto stored = llvm::map_to_vector(
      scalars, [&](Value scalar) { return toStored(code, scalar); });
  return code.createOrFold<LLVM::BitcastOp>(
      code.getI32Type(), regroup(code, stored, std::ssize(stored))[0]);
}

SmallVector<Value> croq::unpackWord(ThreadCode &code, Value word,
                                    Type scalarType) {
  int64_t bytes = llvm::divideCeil(scalarType.getIntOrFloatBitWidth(), 8);
  Type stored = bytes == 1 ? code.getI8Type() : scalarType;
  Type packed = bytes == kWordBytes
                    ? stored
                    : VectorType::get(kWordBytes / bytes, stored);
  return llvm::map_to_vector(
      regroup(code, code.createOrFold<LLVM::BitcastOp>(packed, word), 1),
      [&](Value value) { return fromStored(code, value, scalarType); });
}

//===----------------------------------------------------------------------===//
// Between registers and memory
//===----------------------------------------------------------------------===//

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
    if (interior)
      code.when(
          *interior, [&] { emitInterior(); },
          [&] { emitRuns(/*mayBeOutside=*/true); });
    else
      emitRuns(/*mayBeOutside=*/true);
  }

private:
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

  void emitInterior() {
    if (!emitMatrices())
      emitRuns(/*mayBeOutside=*/false);
  }

  void emitRuns(bool mayBeOutside) {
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

    Facts isFirstCopy;
    if (isStore)
      isFirstCopy.push_back(
          -registers.getLayout().getReplica(prover, code.getRank()));
    code.when(isFirstCopy, [&] {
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
    if (isStore) {
      auto values =
          llvm::map_to_vector(llvm::seq(run.length), [&](int64_t lane) {
            return toStored(code, getForMemory(first + lane));
          });
      return span.writePieces(regroup(code, values, run.length), run);
    }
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

  bool emitMatrices() {
    int64_t packing = kWordBytes / memoryType.getElementBytes();
    if (memoryType.getStorage() != Storage::Shared || packing == 0 ||
        (isStore && !getArch(code.op).hasTma))
      return false;
    std::optional<std::pair<unsigned, unsigned>> dims = findMatrixDims(packing);
    Run last{
        locate(prover.addIndex(registers.size()),
               prover.addIndex(registers.getLayout().getSize(Input::Thread))),
        0, 1};
    if (!dims || !code.dropProved(getConditions(last)).empty() ||
        (isStore &&
         registers.getLayout().getReplica(prover, code.getRank()) != 0))
      return false;
    int64_t rowLength = kMaxAccessBytes / memoryType.getElementBytes();
    auto holdsRows = [&](unsigned dim) {
      return prover.isMultipleOf(origin[dim], rowLength) &&
             span.getChain().getVectorWidth(dim, rowLength) == rowLength;
    };
    bool isTransposed = !holdsRows(dims->first);
    if (isTransposed && (packing != 2 || !holdsRows(dims->second)))
      return false;

    int64_t count = std::gcd<int64_t>(registers.size() / packing, 4);
    code.loop(registers.size() / packing / count, Unroll::Fully,
              [&](const Poly &number) {
                // Lane 8 m + r gives the address of row r of matrix m.
                Poly first = number * (count * packing), rank = code.getRank();
                Poly matrix = prover.mod(prover.floorDiv(rank, 8), count);
                Polys row =
                    locate(first + matrix * packing,
                           prover.floorDiv(rank, kWarpThreads) * kWarpThreads);
                row[isTransposed ? dims->first : dims->second] +=
                    prover.mod(rank, 8);
                moveMatrices(span.emitPointer(span.emitIndex(row)), first,
                             count, packing, isTransposed);
              });
    return true;
  }

  void moveMatrices(Value pointer, const Poly &first, int64_t count,
                    int64_t packing, bool isTransposed) {
    auto order = isTransposed ? NVVM::MMALayout::col : NVVM::MMALayout::row;
    auto shape = NVVM::LdStMatrixShapeAttr::get(code.getContext(), 8, 8);
    if (isStore) {
      auto words = llvm::map_to_vector(llvm::seq(count), [&](int64_t word) {
        return packWord(
            code, llvm::map_to_vector(llvm::seq(packing), [&](int64_t lane) {
              return getForMemory(first + (word * packing + lane));
            }));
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
      for (auto [lane, value] :
           llvm::enumerate(unpackWord(code, bits, memoryType.getScalarType())))
        registers.set(first + (word * packing + static_cast<int64_t>(lane)),
                      toRegister(value));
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
