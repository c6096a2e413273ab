//===- Npy.cpp - NumPy's .npy format --------------------------------------===//

#include "croq/Tools/Npy.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/Support/DataExtractor.h"
#include "llvm/Support/EndianStream.h"
#include "llvm/Support/FormatVariadic.h"

using namespace croq;
using namespace llvm;

static constexpr StringLiteral kMagic = "\x93NUMPY";
static constexpr size_t kDataAlignment = 64;

/// The type's `descr` without the byte order, such as "f4".
static std::string getDescriptor(const ElementType &type) {
  bool isRaw = is_contained({CROQ_BF16, CROQ_F8_E4M3, CROQ_F8_E5M2}, type.code);
  char letter = isRaw ? 'V' : "biuf"[static_cast<int>(type.kind)];
  return letter + std::to_string(type.bytes);
}

namespace {
struct Header {
  StringRef descriptor;
  bool isBigEndian = false;
  bool isFortranOrder = false;
  SmallVector<int64_t> shape;
};

/// Parses the Python dictionary that describes the array.
class HeaderParser {
public:
  explicit HeaderParser(StringRef text) : text(text) {}

  std::optional<Header> parse() {
    SmallVector<StringRef, 3> keys;
    auto parseNewEntry = [&] {
      StringRef key;
      if (!parseString(key) || is_contained(keys, key) || !consume(":"))
        return false;
      keys.push_back(key);
      return parseValue(key);
    };
    if (!parseList("{", "}", parseNewEntry) || keys.size() != 3 ||
        !text.trim().empty())
      return std::nullopt;
    return header;
  }

private:
  bool consume(StringRef token) {
    text = text.ltrim();
    return text.consume_front(token);
  }

  bool parseList(StringRef open, StringRef close,
                 function_ref<bool()> parseItem) {
    if (!consume(open))
      return false;
    while (!consume(close)) {
      if (!parseItem())
        return false;
      if (!consume(","))
        return consume(close);
    }
    return true;
  }

  bool parseString(StringRef &value) {
    for (StringRef quote : {"'", "\""}) {
      if (consume(quote)) {
        std::tie(value, text) = text.split(quote);
        return true;
      }
    }
    return false;
  }

  bool parseExtent() {
    text = text.ltrim();
    int64_t &extent = header.shape.emplace_back();
    return !text.consumeInteger(10, extent) && extent >= 0;
  }

  bool parseValue(StringRef key) {
    if (key == "shape")
      return parseList("(", ")", [&] { return parseExtent(); });
    if (key == "fortran_order") {
      header.isFortranOrder = consume("True");
      return header.isFortranOrder || consume("False");
    }
    if (key != "descr" || !parseString(header.descriptor))
      return false;
    header.isBigEndian = header.descriptor.starts_with(">");
    header.descriptor = header.descriptor.ltrim("<>|=");
    return true;
  }

  StringRef text;
  Header header;
};
} // namespace

/// Removes the header from the front of `file`.
static Expected<Header> consumeHeader(StringRef &file) {
  if (!file.consume_front(kMagic))
    return createStringError("not a .npy file");
  DataExtractor reader(file, /*IsLittleEndian=*/true, /*AddressSize=*/0);
  DataExtractor::Cursor cursor(0);
  unsigned version = reader.getU8(cursor);
  reader.skip(cursor, 1);
  uint32_t length = reader.getUnsigned(cursor, version == 1 ? 2 : 4);
  StringRef text = reader.getBytes(cursor, length);
  if (errorToBool(cursor.takeError()))
    return createStringError("the .npy header is cut short");
  if (version < 1 || version > 3)
    return createStringError("unknown .npy version %u", version);
  file = file.drop_front(cursor.tell());

  std::optional<Header> header = HeaderParser(text).parse();
  if (!header)
    return createStringError(
        "the .npy header is malformed, or describes a structured array");
  if (header->shape.size() > CROQ_MAX_RANK)
    return createStringError("rank %zu is above the limit of %d",
                             header->shape.size(), CROQ_MAX_RANK);
  return *header;
}

static Error checkType(StringRef descriptor, const ElementType &type) {
  std::string expected = getDescriptor(type);
  bool isBits =
      expected.front() == 'V' && descriptor == "u" + expected.substr(1);
  bool isE5M2 = type.code == CROQ_F8_E5M2 && descriptor == "f1";
  if (descriptor == expected || isBits || isE5M2)
    return Error::success();

  std::string actual = ("NumPy type '" + descriptor.take_front(16) + "'").str();
  for (const ElementType &other : getElementTypes())
    if (descriptor == getDescriptor(other) && !descriptor.starts_with("V"))
      actual = other.name;
  return createStringError("expected elements of type " + type.name +
                           ", but the file has " + actual);
}

/// Copies column-major `data` into `array`.
static void copyTransposed(StringRef data, const Array &array) {
  ArrayRef<int64_t> shape = array.getShape();
  SmallVector<int64_t> strides = mlir::computeStrides(shape);
  unsigned step = array.getType().bytes;
  for (size_t from = 0; from < data.size(); from += step) {
    int64_t rest = from / step, to = 0;
    for (auto [extent, stride] : zip_equal(shape, strides)) {
      to += rest % extent * stride;
      rest /= extent;
    }
    std::memcpy(&array.getBytes()[to * step], data.data() + from, step);
  }
}

static void swapBytes(const Array &array) {
  unsigned step = array.getType().bytes;
  MutableArrayRef<char> bytes = array.getBytes();
  for (char *element = bytes.begin(); element != bytes.end(); element += step)
    std::reverse(element, element + step);
}

Expected<Array> croq::parseNpy(StringRef file, const ElementType &type) {
  Expected<Header> header = consumeHeader(file);
  if (!header)
    return header.takeError();
  if (Error error = checkType(header->descriptor, type))
    return error;
  Expected<int64_t> bytes = Array::countBytes(type, header->shape);
  if (!bytes)
    return bytes.takeError();
  if (size_t(*bytes) != file.size())
    return createStringError(
        formatv("shape {0} needs {1} bytes of data, but the file has {2}",
                printShape(header->shape), *bytes, file.size()));

  Expected<Array> array = Array::allocate(type, header->shape);
  if (!array)
    return array;
  if (header->isFortranOrder)
    copyTransposed(file, *array);
  else
    copy(file, array->getBytes().begin());
  if (header->isBigEndian)
    swapBytes(*array);
  return array;
}

void croq::printNpy(const Array &array, raw_ostream &os) {
  ArrayRef<int64_t> shape = array.getShape();
  std::string header =
      formatv("{{'descr': '<{0}', 'fortran_order': False, 'shape': ({1}{2})}",
              getDescriptor(array.getType()), iterator_range(shape),
              shape.size() == 1 ? "," : "");
  // The version and the length come before the header, and a newline ends it.
  size_t unpadded = kMagic.size() + 4 + header.size() + 1;
  header.append(offsetToAlignment(unpadded, Align(kDataAlignment)), ' ');
  header += '\n';

  os << kMagic << '\1' << '\0';
  support::endian::write<uint16_t>(os, header.size(), endianness::little);
  os << header;
  os.write(array.getBytes().data(), array.getBytes().size());
}
