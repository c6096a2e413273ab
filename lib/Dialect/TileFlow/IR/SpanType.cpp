//===- SpanType.cpp - The span type ---------------------------------------===//

#include "Syntax.h"
#include "mlir/IR/DialectImplementation.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

static ParseResult parseSize(AsmParser &parser, int64_t &size) {
  size = ShapedType::kDynamic;
  if (succeeded(parser.parseOptionalQuestion()))
    return success();
  SMLoc loc = parser.getCurrentLocation();
  if (parser.parseInteger(size))
    return failure();
  if (ShapedType::isDynamic(size))
    return parser.emitError(loc, "this value is out of range");
  return success();
}

static void printSize(AsmPrinter &printer, int64_t size) {
  if (ShapedType::isDynamic(size))
    printer << '?';
  else
    printer << size;
}

ParseResult tileflow::parseSizes(AsmParser &parser,
                                 SmallVectorImpl<int64_t> &sizes) {
  return parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&] {
    return parseSize(parser, sizes.emplace_back());
  });
}

void tileflow::printSizes(AsmPrinter &printer, ArrayRef<int64_t> sizes) {
  printer << '[';
  llvm::interleaveComma(sizes, printer,
                        [&](int64_t size) { printSize(printer, size); });
  printer << ']';
}

LogicalResult tileflow::verifyShape(EmitErrorFn emitError,
                                    ArrayRef<int64_t> shape) {
  if (shape.size() > kMaxRank)
    return emitError() << "a span has at most " << kMaxRank
                       << " dimensions, not " << shape.size();
  int64_t elements = 1;
  for (int64_t extent : llvm::make_filter_range(shape, ShapedType::isStatic)) {
    if (extent < 0)
      return emitError() << "an extent cannot be negative, but one is "
                         << extent;
    if (extent > kMaxElements / elements)
      return emitError() << "a span has at most 2^48 elements";
    elements *= std::max<int64_t>(extent, 1);
  }
  return success();
}

static bool isElementType(Type type) {
  if (auto integer = dyn_cast<IntegerType>(type))
    return !integer.isSigned() &&
           (type.isSignlessInteger(1) ||
            llvm::is_contained({8u, 16u, 32u, 64u}, integer.getWidth()));
  return isa<Float8E4M3FNType, Float8E5M2Type, Float16Type, BFloat16Type,
             Float32Type, Float64Type>(type);
}

LogicalResult SpanType::verify(EmitErrorFn emitError, Storage storage,
                               Type elementType, ArrayRef<int64_t> shape,
                               ArrayRef<StringAttr> symbols,
                               ArrayRef<int64_t> strides, int64_t alignment) {
  if (!isElementType(elementType))
    return emitError() << "a span cannot hold " << elementType;
  if (!symbols.empty() && symbols.size() != shape.size())
    return emitError() << "expected one symbol for each dimension";
  for (auto [extent, symbol] : llvm::zip(shape, symbols))
    if (symbol && ShapedType::isStatic(extent))
      return emitError() << "the symbolic extent " << symbol
                         << " cannot be static";
  if (!strides.empty() && strides.size() != shape.size())
    return emitError() << "expected " << shape.size()
                       << " strides, one for each dimension, but got "
                       << strides.size();
  if (alignment != 0 && (alignment < 0 || !llvm::isPowerOf2_64(alignment)))
    return emitError() << "an alignment is a power of two, not " << alignment;
  return verifyShape(emitError, shape);
}

StringAttr SpanType::getSymbol(unsigned dim) const {
  return getSymbols().empty() ? StringAttr() : getSymbols()[dim];
}

int64_t SpanType::getStride(unsigned dim) const {
  return getStrides().empty() ? ShapedType::kDynamic : getStrides()[dim];
}

Type SpanType::parse(AsmParser &parser) {
  SMLoc loc = parser.getCurrentLocation();
  FailureOr<Storage> storage;
  Type elementType;
  SmallVector<int64_t> shape, strides;
  SmallVector<StringAttr> symbols;
  int64_t alignment = 0;
  auto parseExtent = [&]() -> ParseResult {
    std::string name;
    symbols.emplace_back();
    shape.push_back(ShapedType::kDynamic);
    if (failed(parser.parseOptionalKeywordOrString(&name)))
      return parseSize(parser, shape.back());
    symbols.back() = parser.getBuilder().getStringAttr(name);
    return success();
  };
  if (parser.parseLess() ||
      failed(storage = FieldParser<Storage>::parse(parser)) ||
      parser.parseType(elementType) ||
      parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, parseExtent))
    return {};
  while (succeeded(parser.parseOptionalComma())) {
    if (succeeded(parser.parseOptionalKeyword("strides"))) {
      if (parseSizes(parser, strides))
        return {};
    } else if (parser.parseKeyword("align") || parser.parseInteger(alignment)) {
      return {};
    }
  }
  if (parser.parseGreater() ||
      failed(verify([&] { return parser.emitError(loc); }, *storage,
                    elementType, shape, symbols, strides, alignment)))
    return {};
  return get(*storage, elementType, shape, symbols, strides, alignment);
}

void SpanType::print(AsmPrinter &printer) const {
  printer << '<' << stringifyStorage(getStorage()) << ' ' << getElementType()
          << " [";
  llvm::interleaveComma(llvm::seq(getShape().size()), printer, [&](size_t dim) {
    if (StringAttr symbol = getSymbol(dim))
      printer.printKeywordOrString(symbol);
    else
      printSize(printer, getShape()[dim]);
  });
  printer << ']';
  if (!getStrides().empty()) {
    printer << ", strides ";
    printSizes(printer, getStrides());
  }
  if (getAlignment() != 0)
    printer << ", align " << getAlignment();
  printer << '>';
}
