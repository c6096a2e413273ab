//===- Header.cpp - The C++ header of compiled functions ------------------===//

#include "croq/Target/Header.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using namespace croq;

/// Indexed by CroqType.
static constexpr StringLiteral kTypeNames[] = {
    "bool",         "int8_t",    "uint8_t",    "int16_t",  "uint16_t",
    "int32_t",      "uint32_t",  "int64_t",    "uint64_t", "host::F8E4M3",
    "host::F8E5M2", "host::F16", "host::BF16", "float",    "double"};

/// C++'s keywords, common macros, and the names that a header itself uses.
static constexpr StringLiteral kReserved =
    "alignas alignof and and_eq asm auto bitand bitor bool break case catch "
    "char char8_t char16_t char32_t class compl concept const consteval "
    "constexpr constinit const_cast continue co_await co_return co_yield "
    "decltype default delete do double dynamic_cast else enum explicit export "
    "extern false float for friend goto if inline int long mutable namespace "
    "new noexcept not not_eq nullptr operator or or_eq private protected "
    "public register reinterpret_cast requires return short signed sizeof "
    "static static_assert static_cast struct switch template this thread_local "
    "throw true try typedef typeid typename typeof union unsigned using "
    "virtual void volatile wchar_t while xor xor_eq assert errno linux "
    "offsetof unix NULL int8_t uint8_t int16_t uint16_t int32_t uint32_t "
    "int64_t uint64_t CroqContext CroqStatus";

static bool isIdentifier(StringRef name) {
  return !name.empty() && !isDigit(name.front()) &&
         all_of(name, [](char c) { return isAlnum(c) || c == '_'; });
}

/// Safe in a line comment, which a final backslash would continue.
static std::string quote(StringRef name) {
  std::string text;
  raw_string_ostream os(text);
  printEscapedString(name, os);
  return isIdentifier(name) ? text : '"' + text + '"';
}

static std::string getCppType(const Parameter &value, bool isConst) {
  if (value.isStream)
    return "host::Stream";
  StringRef element = kTypeNames[value.type->code];
  if (value.storage == Parameter::Storage::Scalar)
    return element.str();
  return formatv("host::{0}Span<{1}{2}, {3}>",
                 value.storage == Parameter::Storage::Host ? "Host" : "Device",
                 isConst ? "const " : "", element, value.shape.size());
}

static void printShape(const Parameter &value, StringRef name,
                       raw_ostream &os) {
  if (value.storage == Parameter::Storage::Scalar)
    return;
  os << "/// " << name << ": [";
  interleaveComma(value.shape, os, [&](const Parameter::Extent &extent) {
    if (const auto *size = std::get_if<int64_t>(&extent))
      os << *size;
    else if (const auto *symbol = std::get_if<std::string>(&extent))
      os << quote(*symbol);
    else
      os << '?';
  });
  os << "]\n";
}

static std::string getAddress(const Parameter &value, const Twine &name) {
  return value.storage == Parameter::Storage::Scalar ? ("&" + name).str()
                                                     : (name + ".get()").str();
}

static void printWrapper(const Signature &function, StringRef name,
                         raw_ostream &os) {
  SmallVector<std::string> parameters = {"CroqContext *context"}, addresses;
  StringSet<> used;
  for (const Parameter &parameter : function.parameters) {
    // No keyword or macro ends in an underscore.
    std::string local = isIdentifier(parameter.name) ? parameter.name : "arg";
    do
      local += '_';
    while (!used.insert(local).second);
    printShape(parameter, local, os);
    parameters.push_back(getCppType(parameter, !parameter.written) + " " +
                         local);
    addresses.push_back(getAddress(parameter, local));
  }
  if (function.result) {
    printShape(*function.result, "result", os);
    parameters.push_back(getCppType(*function.result, false) + " &result");
    addresses.push_back(getAddress(*function.result, "result"));
  }
  if (addresses.empty())
    addresses.push_back("nullptr");
  os << "[[nodiscard]] inline CroqStatus " << name << "(\n    "
     << join(parameters, ",\n    ") << ") {\n  void *arguments[] = {"
     << join(addresses, ", ") << "};\n  return ::" << kEntryPrefix
     << function.name << "(context, arguments);\n}\n\n";
}

void croq::printHeader(const Signatures &signatures, raw_ostream &os) {
  os << kHeaderBanner << "\n// The kernels are for " << quote(signatures.arch)
     << ".\n\n#pragma once\n\n#include \"croq/Runtime/Host.h\"\n\n";
  StringSet<> taken;
  for (const Signature &function : signatures.functions) {
    taken.insert(function.name);
    if (isIdentifier(function.name))
      os << "extern \"C\" CroqStatus " << kEntryPrefix << function.name
         << "(CroqContext *, void **);\n";
    else
      os << "// C++ has no name for " << quote(function.name) << ".\n";
  }

  os << "\nnamespace croq::kernels {\n\n";
  for (const Signature &function : signatures.functions) {
    if (!isIdentifier(function.name))
      continue;
    std::string name = function.name;
    if (is_contained(split(kReserved, ' '), name))
      while (taken.contains(name))
        name += '_';
    printWrapper(function, name, os);
  }
  os << "} // namespace croq::kernels\n";
}
