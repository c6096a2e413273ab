//===- Mma.cpp - mma.sync and wgmma ---------------------------------------===//
//
// Both are written as inline PTX: no upstream op covers every type, A in
// registers, and the tie between an accumulator and the wait for it.
//
//===----------------------------------------------------------------------===//

#include "Lowerings.h"

#include "croq/Analysis/TensorCores.h"
#include "croq/Target/Arch.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

using Input = Layout::Input;

static StringRef getPtxType(Value span, bool isAccumulator = false) {
  return TypeSwitch<Type, StringRef>(getSpanType(span).getElementType())
      .Case([](Float16Type) { return "f16"; })
      .Case([](BFloat16Type) { return "bf16"; })
      .Case([&](Float32Type) { return isAccumulator ? "f32" : "tf32"; })
      .Case([](Float64Type) { return "f64"; })
      .Case([](Float8E4M3FNType) { return "e4m3"; })
      .Case([](Float8E5M2Type) { return "e5m2"; })
      .Default([&](Type type) {
        return isAccumulator ? "s32" : type.isUnsignedInteger() ? "u8" : "s8";
      });
}

namespace {
/// Some registers of a fragment, packed into words as an instruction takes
/// them.
class Words {
public:
  Words(ThreadCode &code, Registers &registers, Polys positions)
      : code(code), registers(registers), positions(std::move(positions)),
        type(registers.getType().getScalarType()),
        packing(
            std::max<int64_t>(4 / registers.getType().getElementBytes(), 1)) {}

  /// Padding must not add to an operand's sums.
  SmallVector<Value> read(bool isOperand) {
    auto values = llvm::map_to_vector(positions, [&](const Poly &reg) {
      return isOperand ? registers.getOr(reg, code.getZeroAttr(type))
                       : registers.get(reg);
    });
    if (type.isF64() || (packing == 1 && !isOperand))
      return values;
    SmallVector<Value> words;
    for (ArrayRef<Value> rest = values; !rest.empty();
         rest = rest.drop_front(packing))
      words.push_back(packWord(code, rest.take_front(packing)));
    return words;
  }

  void write(ValueRange words) {
    const Poly *position = positions.begin();
    for (Value word : words)
      for (Value value : packing == 1 ? SmallVector<Value>{word}
                                      : unpackWord(code, word, type))
        registers.set(*position++, value);
  }

private:
  ThreadCode &code;
  Registers &registers;
  Polys positions;
  Type type;
  int64_t packing;
};

/// Inline PTX that updates some words in place.
class Instruction {
public:
  Instruction(ThreadCode &code, Words &updated)
      : code(code), updated(updated), operands(updated.read(false)) {
    numUpdated = operands.size();
  }

  /// These return the operands as the text refers to them.
  std::string getUpdated() const { return getList(0, numUpdated); }
  std::string addScalar(Value value) {
    operands.push_back(value);
    return "$" + std::to_string(numUpdated + operands.size() - 1);
  }
  std::string addList(ValueRange values) {
    llvm::append_range(operands, values);
    return getList(numUpdated + operands.size() - values.size(), values.size());
  }

  void emit(const Twine &text, bool touchesMemory) {
    SmallVector<std::string> constraints;
    for (Value value : ArrayRef(operands).take_front(numUpdated))
      constraints.push_back("=" + getConstraint(value));
    for (auto [position, value] : llvm::enumerate(operands))
      constraints.push_back(position < numUpdated ? std::to_string(position)
                                                  : getConstraint(value));
    if (touchesMemory)
      constraints.push_back("~{memory}");
    Type type = LLVM::LLVMStructType::getLiteral(
        code.getContext(),
        SmallVector<Type>(numUpdated, operands[0].getType()));
    Value result =
        code.emitPtx(text, llvm::join(constraints, ","), operands, type);
    updated.write(llvm::map_to_vector(
        llvm::seq<int64_t>(numUpdated), [&](int64_t position) -> Value {
          return LLVM::ExtractValueOp::create(code, result, position);
        }));
  }

private:
  static std::string getConstraint(Value value) {
    Type type = value.getType();
    return type.isF32()         ? "f"
           : type.isF64()       ? "d"
           : type.isInteger(64) ? "l"
                                : "r";
  }
  static std::string getList(size_t first, size_t count) {
    return "{" +
           llvm::join(llvm::map_range(llvm::seq(first, first + count),
                                      [](size_t number) {
                                        return "$" + std::to_string(number);
                                      }),
                      ", ") +
           "}";
  }

  ThreadCode &code;
  Words &updated;
  SmallVector<Value> operands;
  size_t numUpdated;
};

/// What both instructions need to know of a multiplication.
class Product {
public:
  Product(ThreadCode &code, MmaOp op)
      : code(code), prover(code.prover), op(op), atom(op),
        accumulator(code, op.getAccumulator()),
        depth(op.getA().getType().getShape()[MmaOp::getKDim(op.getAMajor())]) {}

  void emitWarpLevel() {
    accumulator.inHolders([&] {
      if (!op.getSchedule())
        return code.loop(getSteps(), Unroll::Fully, [&](const Poly &step) {
          emitWarpStep(step * atom.k);
        });
      for (int64_t step : getSchedule())
        emitWarpStep(step * atom.k);
    });
  }

  LogicalResult emitWarpgroupLevel() {
    int64_t n = getWgmmaN(op);
    accumulator.inHolders([&] {
      for (int64_t first = 0; first < accumulator.size(); first += n / 2)
        emitWgmmas(first, n);
    });
    if (isAddressable)
      return success();
    return emitError(op.getLoc(), "wgmma cannot address this operand in its "
                                  "buffer; copy it to a buffer of its own");
  }

private:
  int64_t getSteps() const { return llvm::divideCeilSigned(depth, atom.k); }
  SmallVector<int64_t> getSchedule() {
    return op.getSchedule() ? SmallVector<int64_t>(*op.getSchedule())
                            : llvm::to_vector(llvm::seq(getSteps()));
  }

  Value getSpan(MmaOperand operand) {
    return operand == MmaOperand::A ? op.getA() : op.getB();
  }
  bool isRowMajor(MmaOperand operand) {
    return (operand == MmaOperand::A ? op.getAMajor() : op.getBMajor()) ==
           Major::Row;
  }
  bool isInRegisters(MmaOperand operand) {
    return getSpanType(getSpan(operand)).getStorage() == Storage::Register;
  }
  /// Puts an operand's row or column and its position along K in its own order.
  Polys orient(MmaOperand operand, const Poly &outer, const Poly &k) {
    return isRowMajor(operand) ? Polys{outer, k} : Polys{k, outer};
  }

  /// The words of the atom of `registers` that starts at (`outer`, `k`) in
  /// thread 0.
  SmallVector<Value> readAtom(Registers &registers, MmaOperand operand,
                              const Poly &outer, const Poly &k) {
    Layout layout = atom.getLayout(operand);
    Polys positions;
    for (int64_t reg : llvm::seq(layout.getSize(Input::Register))) {
      Polys inAtom = layout.getCoordinates(prover, 2, reg, 0);
      positions.push_back(
          registers.find(orient(operand, outer + inAtom[0], k + inAtom[1])));
    }
    return Words(code, registers, positions).read(/*isOperand=*/true);
  }

  Words getAccumulatorWords(const Poly &first, int64_t count) {
    return {code, accumulator,
            llvm::map_to_vector<2>(llvm::seq(count),
                                   [&](int64_t i) { return first + i; })};
  }

  /// An operand in memory is loaded one step of K at a time.
  std::pair<Registers, Poly> getStep(MmaOperand operand, const Poly &k) {
    Value span = getSpan(operand);
    if (isInRegisters(operand))
      return {Registers(code, span), k};
    Layout layout = getOperandLayout(op, operand, atom.k);
    Registers step(code, getSpanType(span).getElementType(),
                   {layout.getExtent(0), layout.getExtent(1)}, layout);
    loadRegisters(code, step, span, orient(operand, 0, k));
    return {step, 0};
  }

  void emitWarpStep(const Poly &k) {
    auto [a, aStart] = getStep(MmaOperand::A, k);
    auto [b, bStart] = getStep(MmaOperand::B, k);
    int64_t count = atom.m * atom.n / kWarpThreads;
    StringRef sum = getPtxType(op.getAccumulator(), true);
    code.loop(
        accumulator.size() / count, Unroll::Fully, [&](const Poly &number) {
          Polys origin = accumulator.getCoordinates(number * count, 0);
          Words words = getAccumulatorWords(number * count, count);
          Instruction mma(code, words);
          std::string lhs =
              mma.addList(readAtom(a, MmaOperand::A, origin[0], aStart));
          std::string rhs =
              mma.addList(readAtom(b, MmaOperand::B, origin[1], bStart));
          mma.emit(llvm::formatv("mma.sync.aligned.m{0}n{1}k{2}.row.col.{3}.{4}"
                                 ".{5}.{3} {6}, {7}, {8}, {6};",
                                 atom.m, atom.n, atom.k, sum,
                                 getPtxType(op.getA()), getPtxType(op.getB()),
                                 mma.getUpdated(), lhs, rhs),
                   /*touchesMemory=*/false);
        });
  }

  /// See "Shared Memory Matrix Layout" and "Matrix Descriptor Format" in the
  /// PTX ISA.
  Value buildDescriptor(SpanAccessor &span, MmaOperand operand,
                        const Poly &outer, int64_t outerExtent, int64_t k) {
    const ViewChain &chain = span.getChain();
    if (!chain.getLayout()) {
      isAddressable = false;
      return code.constant(code.getI64IntegerAttr(0));
    }
    int64_t bytes = span.getType().getElementBytes(),
            swizzle = chain.getLayout()->getSwizzle();
    int64_t rowBytes = std::max<int64_t>(swizzle, 16), width = rowBytes / bytes;
    Polys origin = orient(operand, outer, k),
          extents = orient(operand, outerExtent, atom.k);
    Poly start = chain.getOffset(origin) * bytes;
    auto getDistance = [&](const Poly &row, const Poly &column) {
      return chain.getOffset(Polys{origin[0] + row, origin[1] + column}) *
                 bytes -
             start;
    };
    int64_t groupStride = 8 * rowBytes;
    int64_t panelStride = *extents[1].getConstant() > width
                              ? getDistance(0, width).getConstant().value_or(0)
                              : 16;
    Poly row = prover.addIndex(extents[0]),
         column = prover.addIndex(extents[1]);
    isAddressable &= getDistance(row, column) ==
                     row * rowBytes + prover.mod(column, width) * bytes +
                         prover.floorDiv(column, width) * panelStride;

    bool swapsStrides = !isRowMajor(operand) && swizzle == 0;
    uint64_t leading = swapsStrides ? groupStride : panelStride,
             strided = swapsStrides ? panelStride : groupStride;
    uint64_t mode = swizzle == 128  ? 1
                    : swizzle == 64 ? 2
                    : swizzle == 32 ? 3
                                    : 0;
    uint64_t fields =
        (leading >> 4 << 16) | (strided >> 4 << 32) | (mode << 62);
    // The sum cannot carry out of the low word, so the high one is a constant.
    Poly address =
        prover.floorDiv(prover.mod(getBaseAddress(span), 1 << 18), 16) +
        prover.floorDiv(start, 16);
    Value low = arith::ExtUIOp::create(
        code, code.getI64Type(), code.emitI32(address + (fields & UINT32_MAX)));
    return arith::OrIOp::create(code, low,
                                code.constant(code.getI64IntegerAttr(
                                    static_cast<int64_t>(fields >> 32 << 32))));
  }

  Poly getBaseAddress(SpanAccessor &span) {
    auto [entry, isNew] = baseAddresses.try_emplace(span.getMemory());
    if (isNew)
      entry->second = prover.get(span.emitBaseAddress());
    return entry->second;
  }

  /// One block of PTX for all steps along K, so that nothing comes between
  /// them.
  void emitWgmmas(int64_t first, int64_t n) {
    Poly leader =
        prover.floorDiv(code.getRank(), kWarpgroupThreads) * kWarpgroupThreads;
    Polys origin = accumulator.getCoordinates(first, leader);
    Words words = getAccumulatorWords(first, n / 2);
    Instruction wgmmas(code, words);
    std::optional<Registers> registersA;
    std::optional<SpanAccessor> sharedA;
    isInRegisters(MmaOperand::A) ? void(registersA.emplace(code, op.getA()))
                                 : void(sharedA.emplace(code, op.getA()));
    SpanAccessor sharedB(code, op.getB());

    std::string suffix =
        op.getA().getType().getElementType().isInteger() ? "" : ", 1, 1";
    if (op.getA().getType().getElementBytes() == 2) {
      if (sharedA)
        suffix += isRowMajor(MmaOperand::A) ? ", 0" : ", 1";
      suffix += isRowMajor(MmaOperand::B) ? ", 0" : ", 1";
    }
    std::string text = "wgmma.fence.sync.aligned;";
    for (int64_t step : getSchedule()) {
      int64_t k = step * atom.k;
      std::string lhs =
          sharedA ? wgmmas.addScalar(buildDescriptor(*sharedA, MmaOperand::A,
                                                     origin[0], kWgmmaM, k))
                  : wgmmas.addList(
                        readAtom(*registersA, MmaOperand::A,
                                 accumulator.getCoordinates(first, 0)[0], k));
      std::string rhs = wgmmas.addScalar(
          buildDescriptor(sharedB, MmaOperand::B, origin[1], n, k));
      text += llvm::formatv("\nwgmma.mma_async.sync.aligned.m64n{0}k{1}.{2}.{3}"
                            ".{4} {5}, {6}, {7}, 1{8};",
                            n, atom.k, getPtxType(op.getAccumulator(), true),
                            getPtxType(op.getA()), getPtxType(op.getB()),
                            wgmmas.getUpdated(), lhs, rhs, suffix);
    }
    wgmmas.emit(text, /*touchesMemory=*/true);
  }

  ThreadCode &code;
  Prover &prover;
  MmaOp op;
  MmaAtom atom;
  Registers accumulator;
  int64_t depth;
  DenseMap<Value, Poly> baseAddresses;
  bool isAddressable = true;
};
} // namespace

LogicalResult croq::lowerMma(ThreadCode &code, MmaOp op) {
  Product product(code, op);
  if (op.getWarpgroup())
    return product.emitWarpgroupLevel();
  product.emitWarpLevel();
  return success();
}

void croq::lowerMmaWait(ThreadCode &code, WaitGroupOp wait) {
  std::string text =
      llvm::formatv("wgmma.wait_group.sync.aligned {0};", wait.getPending());
  if (wait.getWrites().empty())
    code.emitPtx(text, "~{memory}", {});
  // As operands of the wait, the results cannot be read before it.
  for (Value fragment : wait.getWrites()) {
    Registers accumulator(code, fragment);
    Words words(code, accumulator,
                llvm::to_vector_of<Poly, 2>(llvm::seq(accumulator.size())));
    Instruction(code, words)
        .emit(std::exchange(text, ""), /*touchesMemory=*/true);
  }
}
