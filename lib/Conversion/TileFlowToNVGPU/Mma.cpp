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

static StringRef getPtxType(SpanTypeInterface span,
                            bool isAccumulator = false) {
  return TypeSwitch<Type, StringRef>(span.getElementType())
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

  SmallVector<Value> read(bool isOperand) {
    SmallVector<Value> words;
    for (ArrayRef<Poly> rest = positions; !rest.empty();
         rest = rest.drop_front(packing))
      words.push_back(readWord(rest.take_front(packing), isOperand));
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
  /// Padding must not add to an operand's sums.
  Value readWord(ArrayRef<Poly> own, bool isOperand) {
    if (packing > 1 && own.back() - own.front() == packing - 1 &&
        !(isOperand && registers.hasPadding()))
      return registers.getWord(own.front());
    auto values = llvm::map_to_vector(own, [&](const Poly &reg) {
      return isOperand ? registers.getOr(reg, code.getZeroAttr(type))
                       : registers.get(reg);
    });
    return type.isF64() || (packing == 1 && !isOperand)
               ? values[0]
               : packWord(code, values);
  }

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
  std::string getUpdated(size_t part, size_t parts) const {
    return getList(part * (numUpdated / parts), numUpdated / parts);
  }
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
    // With `&`, an operand that equals one of these gets its own register.
    for (Value value : ArrayRef(operands).take_front(numUpdated))
      constraints.push_back("=&" + getConstraint(value));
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
           : type.isInteger(1)  ? "b"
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

/// Says where wgmma finds a matrix in shared memory.
struct Descriptor {
  Poly low;
  uint32_t high = 0;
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
      SpanTypeInterface type = accumulator.getType();
      // In our version of PTX, mma.sync sums fp8 products only in f32.
      if (!type.getElementType().isF16() ||
          op.getA().getType().getElementBytes() != 1)
        return emitWarpSteps(accumulator);
      Registers wide(code, code.getF32Type(), type.getShape(),
                     accumulator.getLayout());
      wide.assign(accumulator);
      emitWarpSteps(wide);
      accumulator.assign(wide);
    });
  }

  LogicalResult emitWarpgroupLevel() {
    accumulator.inHolders([&] { emitWgmmas(); });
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

  Words getWords(Registers &sums, const Poly &first, int64_t count) {
    return {code, sums,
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

  void emitWarpSteps(Registers &sums) {
    if (!op.getSchedule())
      return code.loop(getSteps(), Unroll::Fully, [&](const Poly &step) {
        emitWarpStep(sums, step * atom.k);
      });
    for (int64_t step : getSchedule())
      emitWarpStep(sums, step * atom.k);
  }

  void emitWarpStep(Registers &sums, const Poly &k) {
    auto [a, aStart] = getStep(MmaOperand::A, k);
    auto [b, bStart] = getStep(MmaOperand::B, k);
    int64_t count = atom.m * atom.n / kWarpThreads;
    StringRef sum = getPtxType(sums.getType(), true);
    code.loop(
        accumulator.size() / count, Unroll::Fully, [&](const Poly &number) {
          Polys origin = accumulator.getCoordinates(number * count, 0);
          Words words = getWords(sums, number * count, count);
          Instruction mma(code, words);
          std::string lhs =
              mma.addList(readAtom(a, MmaOperand::A, origin[0], aStart));
          std::string rhs =
              mma.addList(readAtom(b, MmaOperand::B, origin[1], bStart));
          mma.emit(llvm::formatv("mma.sync.aligned.m{0}n{1}k{2}.row.col.{3}.{4}"
                                 ".{5}.{3} {6}, {7}, {8}, {6};",
                                 atom.m, atom.n, atom.k, sum,
                                 getPtxType(op.getA().getType()),
                                 getPtxType(op.getB().getType()),
                                 mma.getUpdated(), lhs, rhs),
                   /*touchesMemory=*/false);
        });
  }

  /// See "Shared Memory Matrix Layout" and "Matrix Descriptor Format" in the
  /// PTX ISA.
  Descriptor getDescriptor(SpanAccessor &span, MmaOperand operand,
                           const Poly &outer, int64_t outerExtent, int64_t k) {
    const ViewChain &chain = span.getChain();
    if (!chain.getLayout()) {
      isAddressable = false;
      return {};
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
    // The sum cannot carry out of the low word, so the high one is a constant.
    Poly address =
        prover.floorDiv(prover.mod(getBaseAddress(span), 1 << 18), 16) +
        prover.floorDiv(start, 16);
    return {address + static_cast<int64_t>(leading >> 4 << 16),
            static_cast<uint32_t>(strided >> 4 | mode << 30)};
  }

  /// PTX that sets the register `name`. Written out like this, descriptors that
  /// differ by a constant share one move to a uniform register.
  std::string setDescriptor(Instruction &instruction, StringRef name,
                            const Descriptor &descriptor) {
    int64_t offset = descriptor.low.getConstantTerm();
    Poly base = descriptor.low - offset;
    auto *known = llvm::find_if(descriptorBases, [&](const auto &entry) {
      return entry.first == base;
    });
    if (known == descriptorBases.end())
      known = &descriptorBases.emplace_back(
          base, instruction.addScalar(code.emitI32(base)));
    return llvm::formatv("\nadd.s32 low, {0}, {1};\nmov.b64 {2}, {{low, {3}};",
                         known->second, offset, name, descriptor.high);
  }

  Poly getBaseAddress(SpanAccessor &span) {
    auto [entry, isNew] = baseAddresses.try_emplace(span.getMemory());
    if (isNew)
      entry->second = prover.get(span.emitBaseAddress());
    return entry->second;
  }

  /// One block of PTX for all the instructions, so that nothing comes between
  /// them: ptxas would wait for those before it.
  void emitWgmmas() {
    int64_t n = getWgmmaN(op), tiles = accumulator.size() / (n / 2);
    Poly leader =
        prover.floorDiv(code.getRank(), kWarpgroupThreads) * kWarpgroupThreads;
    Words words = getWords(accumulator, 0, accumulator.size());
    // Otherwise what a loop's last iteration left there would stay alive.
    bool overwrites = op->hasAttr(kOverwriteAttr);
    if (overwrites) {
      Value any =
          LLVM::UndefOp::create(code, accumulator.getType().getScalarType());
      code.loop(accumulator.size(), Unroll::Fully,
                [&](const Poly &reg) { accumulator.set(reg, any); });
    }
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
    std::string text = "{\n.reg .b32 low;\n.reg .b64 lhs, rhs;\n"
                       "wgmma.fence.sync.aligned;";
    std::string scale = overwrites ? "0" : "1";
    if (auto loop = dyn_cast<LoopLikeOpInterface>(op->getParentOp());
        loop && loop.getSingleInductionVar() &&
        op->hasAttr(kOverwriteFirstAttr))
      scale = wgmmas.addScalar(
          code.emitConditions({prover.get(*loop.getSingleInductionVar()) - 1}));
    for (int64_t step : getSchedule()) {
      for (int64_t tile : llvm::seq(tiles)) {
        int64_t k = step * atom.k, first = tile * n / 2;
        Polys origin = accumulator.getCoordinates(first, leader);
        std::string lhs = "lhs";
        if (sharedA)
          text += setDescriptor(
              wgmmas, lhs,
              getDescriptor(*sharedA, MmaOperand::A, origin[0], kWgmmaM, k));
        else
          lhs = wgmmas.addList(readAtom(*registersA, MmaOperand::A,
                                        accumulator.getCoordinates(first, 0)[0],
                                        k));
        text += setDescriptor(
            wgmmas, "rhs",
            getDescriptor(sharedB, MmaOperand::B, origin[1], n, k));
        text += llvm::formatv(
            "\nwgmma.mma_async.sync.aligned.m64n{0}k{1}.{2}.{3}"
            ".{4} {5}, {6}, rhs, {7}{8};",
            n, atom.k, getPtxType(accumulator.getType(), true),
            getPtxType(op.getA().getType()), getPtxType(op.getB().getType()),
            wgmmas.getUpdated(tile, tiles), lhs, scale, suffix);
      }
      scale = "1";
    }
    wgmmas.emit(text + "\n}", /*touchesMemory=*/true);
  }

  ThreadCode &code;
  Prover &prover;
  MmaOp op;
  MmaAtom atom;
  Registers accumulator;
  int64_t depth;
  DenseMap<Value, Poly> baseAddresses;
  SmallVector<std::pair<Poly, std::string>> descriptorBases;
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
