//===- Arguments.cpp - The arguments of `croq run` ------------------------===//

#include "croq/Tools/Arguments.h"
#include "croq/Tools/Npy.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/xxhash.h"

using namespace croq;
using namespace llvm;

Expected<std::vector<Assignment>>
croq::parseAssignments(StringRef flag, ArrayRef<std::string> words,
                       ArrayRef<StringRef> names) {
  std::vector<Assignment> assignments;
  StringSet<> seen;
  for (StringRef word : words) {
    auto [name, value] = word.split('=');
    if (name.empty() || value.empty())
      return createStringError(flag + " expects NAME=VALUE, but got '" + word +
                               "'");
    if (!is_contained(names, name))
      return createStringError(flag + " names '" + name +
                               "', but the function has " +
                               (names.empty() ? "none" : join(names, ", ")));
    if (!seen.insert(name).second)
      return createStringError(flag + " names '" + name + "' twice");
    assignments.push_back({name, value});
  }
  return assignments;
}

namespace {
class ArgumentBuilder {
public:
  ArgumentBuilder(const Signature &function, const ArgumentOptions &options)
      : function(function), options(options) {}

  Expected<std::vector<Array>> build();

private:
  Error readValues();
  Error readDimensions();
  /// Learns the symbols in the shape of a parameter that came from a file.
  Error bindSymbols(const Parameter &parameter, const Array &array);
  Expected<Array> load(const Parameter &parameter, StringRef path);
  Expected<Array> generate(const Parameter &parameter);

  const Signature &function;
  const ArgumentOptions &options;
  StringMap<StringRef> values;
  StringMap<int64_t> givenExtents;
  StringMap<int64_t> extents;
};
} // namespace

Error ArgumentBuilder::readValues() {
  SmallVector<StringRef> names;
  for (const Parameter &parameter : function.parameters)
    names.push_back(parameter.name);
  auto assignments = parseAssignments("--arg", options.values, names);
  if (!assignments)
    return assignments.takeError();
  for (auto [name, value] : *assignments)
    values[name] = value;
  return Error::success();
}

Error ArgumentBuilder::readDimensions() {
  SetVector<StringRef> symbols;
  for (const Parameter &parameter : function.parameters)
    for (const Parameter::Extent &extent : parameter.shape)
      if (const auto *symbol = std::get_if<std::string>(&extent))
        symbols.insert(*symbol);
  auto assignments =
      parseAssignments("--dim", options.dimensions, symbols.getArrayRef());
  if (!assignments)
    return assignments.takeError();
  for (auto [name, value] : *assignments) {
    int64_t &extent = givenExtents[name];
    if (!to_integer(value, extent, 10) || extent < 0)
      return createStringError("--dim " + name +
                               " expects an integer of 0 or more, but got '" +
                               value + "'");
  }
  extents = givenExtents;
  return Error::success();
}

Error ArgumentBuilder::bindSymbols(const Parameter &parameter,
                                   const Array &array) {
  if (array.getShape().size() != parameter.shape.size())
    return createStringError(
        formatv("expected rank {0}, but the file has shape {1}",
                parameter.shape.size(), printShape(array.getShape())));
  for (auto [extent, actual] : zip_equal(parameter.shape, array.getShape())) {
    const auto *symbol = std::get_if<std::string>(&extent);
    if (!symbol)
      continue;
    auto given = givenExtents.find(*symbol);
    if (given != givenExtents.end() && given->second != actual)
      return createStringError(formatv("{0} is {1} here, but {2} in --dim",
                                       *symbol, actual, given->second));
    extents.try_emplace(*symbol, actual);
  }
  return Error::success();
}

Expected<Array> ArgumentBuilder::load(const Parameter &parameter,
                                      StringRef path) {
  auto file = MemoryBuffer::getFile(path, /*IsText=*/false,
                                    /*RequiresNullTerminator=*/false);
  if (!file)
    return createFileError(path, file.getError());
  Expected<Array> array = parseNpy((*file)->getBuffer(), *parameter.type);
  if (Error error = array ? bindSymbols(parameter, *array) : array.takeError())
    return createFileError(path, std::move(error));
  return array;
}

Expected<Array> ArgumentBuilder::generate(const Parameter &parameter) {
  SmallVector<int64_t> shape;
  for (const Parameter::Extent &extent : parameter.shape) {
    if (const auto *fixed = std::get_if<int64_t>(&extent)) {
      shape.push_back(*fixed);
      continue;
    }
    const auto *symbol = std::get_if<std::string>(&extent);
    if (!symbol)
      return createStringError("its shape is not known; give --arg " +
                               parameter.name + "=FILE.npy");
    if (!extents.contains(*symbol))
      return createStringError("the value of " + *symbol +
                               " is not known; give --dim " + *symbol +
                               "=EXTENT");
    shape.push_back(extents[*symbol]);
  }

  Expected<Array> array = Array::allocate(*parameter.type, shape);
  if (!array)
    return array;
  StringRef value = values.lookup(parameter.name);
  if (parameter.isStream && !value.empty())
    return createStringError("a stream takes no value; it is the default one");
  if (parameter.isStream)
    value = "0";
  if (value.empty())
    array->fillRandomly(options.seed ^ xxh3_64bits(parameter.name));
  else if (Error error = array->fill(value))
    return error;
  return array;
}

Expected<std::vector<Array>> ArgumentBuilder::build() {
  if (Error error = readValues())
    return error;
  if (Error error = readDimensions())
    return error;

  // Files go first, since they size the rest.
  std::vector<std::optional<Array>> arrays(function.parameters.size());
  for (bool files : {true, false}) {
    for (auto [parameter, array] : zip_equal(function.parameters, arrays)) {
      StringRef value = values.lookup(parameter.name);
      if (value.ends_with_insensitive(".npy") != files)
        continue;
      Expected<Array> made =
          files ? load(parameter, value) : generate(parameter);
      if (!made)
        return createStringError("parameter '" + parameter.name +
                                 "': " + toString(made.takeError()));
      array = std::move(*made);
    }
  }
  std::vector<Array> arguments;
  for (std::optional<Array> &array : arrays)
    arguments.push_back(std::move(*array));
  return arguments;
}

Expected<std::vector<Array>>
croq::makeArguments(const Signature &function, const ArgumentOptions &options) {
  return ArgumentBuilder(function, options).build();
}
