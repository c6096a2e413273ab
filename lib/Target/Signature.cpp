//===- Signature.cpp - What a compiled function takes ---------------------===//

#include "croq/Target/Signature.h"

#include "mlir/IR/BuiltinTypes.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

using namespace croq;
using namespace llvm;
using Kind = ElementType::Kind;

static constexpr ElementType kElementTypes[] = {
    {CROQ_BOOL, "bool", Kind::Bool, 1},
    {CROQ_S8, "s8", Kind::Signed, 1},
    {CROQ_U8, "u8", Kind::Unsigned, 1},
    {CROQ_S16, "s16", Kind::Signed, 2},
    {CROQ_U16, "u16", Kind::Unsigned, 2},
    {CROQ_S32, "s32", Kind::Signed, 4},
    {CROQ_U32, "u32", Kind::Unsigned, 4},
    {CROQ_S64, "s64", Kind::Signed, 8},
    {CROQ_U64, "u64", Kind::Unsigned, 8},
    {CROQ_F8_E4M3, "f8_e4m3", Kind::Float, 1},
    {CROQ_F8_E5M2, "f8_e5m2", Kind::Float, 1},
    {CROQ_F16, "f16", Kind::Float, 2},
    {CROQ_BF16, "bf16", Kind::Float, 2},
    {CROQ_F32, "f32", Kind::Float, 4},
    {CROQ_F64, "f64", Kind::Float, 8},
};

/// Indexed by Parameter::Storage.
static constexpr StringLiteral kStorageNames[] = {"global", "host", "scalar"};

ArrayRef<ElementType> croq::getElementTypes() { return kElementTypes; }

const ElementType *croq::lookupElementType(StringRef name) {
  for (const ElementType &type : kElementTypes)
    if (type.name == name)
      return &type;
  return nullptr;
}

const ElementType *croq::lookupElementType(mlir::Type type) {
  return lookupElementType(
      TypeSwitch<mlir::Type, std::string>(type)
          .Case([](mlir::IntegerType integer) -> std::string {
            if (integer.getWidth() == 1)
              return "bool";
            return (integer.isUnsigned() ? "u" : "s") +
                   std::to_string(integer.getWidth());
          })
          .Case([](mlir::IndexType) { return "s64"; })
          .Case([](mlir::Float8E4M3FNType) { return "f8_e4m3"; })
          .Case([](mlir::Float8E5M2Type) { return "f8_e5m2"; })
          .Case([](mlir::Float16Type) { return "f16"; })
          .Case([](mlir::BFloat16Type) { return "bf16"; })
          .Case([](mlir::Float32Type) { return "f32"; })
          .Case([](mlir::Float64Type) { return "f64"; })
          .Default(std::string()));
}

//===----------------------------------------------------------------------===//
// JSON
//===----------------------------------------------------------------------===//

static json::Value printExtent(const Parameter::Extent &extent) {
  if (const auto *value = std::get_if<int64_t>(&extent))
    return *value;
  if (const auto *symbol = std::get_if<std::string>(&extent))
    return json::fixUTF8(*symbol);
  return nullptr;
}

static json::Object printType(const Parameter &parameter) {
  json::Object object{
      {"type", parameter.type->name},
      {"storage", kStorageNames[static_cast<int>(parameter.storage)]}};
  if (parameter.storage != Parameter::Storage::Scalar)
    object["shape"] = json::Array(map_range(parameter.shape, printExtent));
  return object;
}

namespace croq {
static json::Value toJSON(const Parameter &parameter) {
  json::Object object = printType(parameter);
  object["name"] = json::fixUTF8(parameter.name);
  object["written"] = parameter.written;
  if (parameter.isStream)
    object["stream"] = true;
  return object;
}

static json::Value toJSON(const Signature &function) {
  return json::Object{{"name", json::fixUTF8(function.name)},
                      {"parameters", function.parameters},
                      {"result", function.result
                                     ? json::Value(printType(*function.result))
                                     : json::Value(nullptr)}};
}

static bool fromJSON(const json::Value &value, Parameter &parameter,
                     json::Path path) {
  json::ObjectMapper mapper(value, path);
  std::string type, storage;
  if (!mapper || !mapper.map("type", type) || !mapper.map("storage", storage) ||
      !mapper.mapOptional("name", parameter.name) ||
      !mapper.mapOptional("stream", parameter.isStream) ||
      !mapper.mapOptional("written", parameter.written))
    return false;

  parameter.type = lookupElementType(type);
  const StringLiteral *storageName = find(kStorageNames, storage);
  const json::Array *shape = value.getAsObject()->getArray("shape");
  if (!parameter.type || storageName == std::end(kStorageNames) ||
      (shape && shape->size() > CROQ_MAX_RANK)) {
    path.report("unknown type, storage or rank");
    return false;
  }
  parameter.storage = Parameter::Storage(storageName - kStorageNames);
  if (!shape)
    return true;
  for (const json::Value &extent : *shape) {
    Parameter::Extent &parsed = parameter.shape.emplace_back();
    if (std::optional<int64_t> fixed = extent.getAsInteger())
      parsed = *fixed;
    else if (std::optional<StringRef> symbol = extent.getAsString())
      parsed = symbol->str();
  }
  return true;
}

static bool fromJSON(const json::Value &value, Signature &function,
                     json::Path path) {
  json::ObjectMapper mapper(value, path);
  return mapper && mapper.map("name", function.name) &&
         mapper.map("parameters", function.parameters) &&
         mapper.map("result", function.result);
}

static bool fromJSON(const json::Value &value, Signatures &signatures,
                     json::Path path) {
  json::ObjectMapper mapper(value, path);
  return mapper && mapper.map("arch", signatures.arch) &&
         mapper.map("functions", signatures.functions);
}
} // namespace croq

std::string croq::printSignatures(const Signatures &signatures) {
  return formatv(
      "{0}", json::Value(json::Object{{"arch", signatures.arch},
                                      {"functions", signatures.functions}}));
}

Expected<Signatures> croq::parseSignatures(StringRef text) {
  return json::parse<Signatures>(text, kSignaturesSymbol.data());
}
