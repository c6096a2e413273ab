//===- SpanAccessor.cpp - Loads and stores through any view ---------------===//

#include "SpanAccessor.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

static int64_t getLength(Value piece) {
  auto vector = dyn_cast<VectorType>(piece.getType());
  return vector ? vector.getNumElements() : 1;
}

Value croq::toStored(ImplicitLocOpBuilder &builder, Value value) {
  Type type = value.getType();
  if (type.isInteger(1))
    return builder.createOrFold<arith::ExtUIOp>(builder.getI8Type(), value);
  if (type.getIntOrFloatBitWidth() == 8)
    return builder.createOrFold<arith::BitcastOp>(builder.getI8Type(), value);
  return value;
}

Value croq::fromStored(ImplicitLocOpBuilder &builder, Value value,
                       Type scalarType) {
  if (scalarType.isInteger(1))
    return arith::CmpIOp::create(builder, arith::CmpIPredicate::ne, value,
                                 arith::ConstantIntOp::create(builder, 0, 8));
  return scalarType == value.getType()
             ? value
             : arith::BitcastOp::create(builder, scalarType, value);
}

SmallVector<Value> croq::regroup(ImplicitLocOpBuilder &builder,
                                 ValueRange pieces, int64_t width) {
  if (getLength(pieces.front()) == width)
    return pieces;
  SmallVector<Value> scalars, groups;
  for (Value piece : pieces) {
    if (!isa<VectorType>(piece.getType()))
      scalars.push_back(piece);
    else
      for (int64_t lane : llvm::seq(getLength(piece)))
        scalars.push_back(vector::ExtractOp::create(builder, piece, lane));
  }
  if (width == 1)
    return scalars;
  for (ArrayRef<Value> rest = scalars; !rest.empty();
       rest = rest.drop_front(width))
    groups.push_back(vector::FromElementsOp::create(
        builder, VectorType::get(width, rest[0].getType()),
        rest.take_front(width)));
  return groups;
}

SpanAccessor::SpanAccessor(ThreadCode &code, Value span)
    : code(code), chain(code.prover, span),
      memory(MemoryOp::create(code, chain.getRoot())) {}

std::optional<Facts> SpanAccessor::getLowerBounds(const Element &element,
                                                  ArrayRef<Poly> indices) {
  Facts bounds;
  for (const Poly &condition : code.dropProved(element.getConditions())) {
    std::optional<Poly> least =
        code.prover.getLowerBound(condition, indices, code.getFacts());
    if (!least)
      return std::nullopt;
    bounds.push_back(*least);
  }
  return bounds;
}

std::optional<Facts> SpanAccessor::getInteriorConditions() {
  Polys indices = chain.addIndices();
  return getLowerBounds(chain.locate(indices), indices);
}

std::optional<Facts> SpanAccessor::getConditions(const Run &run) {
  Poly lane = code.prover.addIndex(run.length);
  return getLowerBounds(chain.locate(run.at(lane)), lane);
}

Value SpanAccessor::emitIndex(const Poly &offset) {
  int64_t swizzle = chain.getLayout() ? chain.getLayout()->getSwizzle() : 0;
  if (swizzle == 0)
    return code.emit(offset);
  // Whole periods of the pattern stay outside the XOR, to become immediates.
  int64_t elementBytes = getType().getElementBytes();
  int64_t period = getSwizzleAlignment(swizzle) / elementBytes;
  Poly periods;
  for (const Poly::Term &term : offset.getTerms())
    if (term.atoms.empty() || term.coefficient % period == 0)
      periods += Poly::ofTerm(term.atoms, term.coefficient / period * period);
  Value rest = code.emit(offset - periods);
  Value row = code.createOrFold<arith::ShRSIOp>(rest, code.emit(3));
  Value flip = code.createOrFold<arith::AndIOp>(
      row, code.emit((swizzle - 16) / elementBytes));
  Value swizzled = code.createOrFold<arith::XOrIOp>(rest, flip);
  return code.createOrFold<arith::AddIOp>(swizzled, code.emit(periods));
}

Value SpanAccessor::emitBaseAddress() {
  return memref::ExtractAlignedPointerAsIndexOp::create(code, memory);
}

Value SpanAccessor::emitPointer(Value index) {
  auto type = cast<MemRefType>(memory.getType());
  auto pointer =
      LLVM::LLVMPointerType::get(code.getContext(), type.getMemorySpaceAsInt());
  Value address =
      arith::IndexCastOp::create(code, code.getI64Type(), emitBaseAddress());
  Value base = LLVM::IntToPtrOp::create(code, pointer, address);
  Value position =
      code.createOrFold<arith::IndexCastOp>(code.getI64Type(), index);
  return LLVM::GEPOp::create(code, pointer, type.getElementType(), base,
                             position);
}

Value SpanAccessor::read(ArrayRef<Poly> coordinates, Value outside,
                         function_ref<Value(Value)> convert) {
  Element element = chain.locate(coordinates, /*foldBorders=*/true);
  auto finish = [&](Value value) { return convert ? convert(value) : value; };
  auto readFrom = [&](auto &self, ArrayRef<Guard> guards) -> Value {
    if (guards.empty())
      return finish(memref::LoadOp::create(
          code, memory, emitIndex(chain.getOffset(element))));
    // Guards with one fill value make one test.
    Facts conditions;
    TypedAttr fill = guards.front().fill;
    for (; !guards.empty() && guards.front().fill == fill;
         guards = guards.drop_front())
      llvm::append_range(conditions, guards.front().conditions);
    Value otherwise = outside;
    if (fill || !outside)
      otherwise = finish(toStored(
          code,
          code.constant(fill ? fill
                             : code.getZeroAttr(getType().getScalarType()))));
    return code.select(
        conditions, [&] { return self(self, guards); }, otherwise);
  };
  return readFrom(readFrom, element.guards);
}

void SpanAccessor::write(Value value, ArrayRef<Poly> coordinates) {
  Element element = chain.locate(coordinates);
  code.when(element.getConditions(), [&] {
    memref::StoreOp::create(code, value, memory,
                            emitIndex(chain.getOffset(element)));
  });
}

SmallVector<Value> SpanAccessor::readPieces(const Run &run, int64_t width) {
  SmallVector<Value> pieces;
  Type element = cast<MemRefType>(memory.getType()).getElementType();
  for (int64_t lane = 0; lane < run.length; lane += width) {
    Value index = emitIndex(run.at(lane));
    if (width == 1)
      pieces.push_back(memref::LoadOp::create(code, memory, index));
    else
      pieces.push_back(vector::LoadOp::create(
          code, VectorType::get(width, element), memory, index, false,
          llvm::MaybeAlign(width * getType().getElementBytes())));
  }
  return pieces;
}

void SpanAccessor::writePieces(ValueRange pieces, const Run &run) {
  int64_t lane = 0;
  for (Value piece : pieces) {
    Value index = emitIndex(run.at(lane));
    int64_t width = getLength(piece);
    if (width == 1)
      memref::StoreOp::create(code, piece, memory, index);
    else
      vector::StoreOp::create(
          code, piece, memory, index, false,
          llvm::MaybeAlign(width * getType().getElementBytes()));
    lane += width;
  }
}
