//===- Instructions.cpp - The PTX of each source line ---------------------===//

#include "Subject.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

using namespace llvm;
using namespace croq::report;

/// What moves data, multiplies tiles, synchronises or calls.
static bool isNotable(StringRef opcode) {
  static constexpr StringRef kFamilies[] = {
      "atom",  "bar",      "barrier",  "call",  "cp",         "elect",
      "fence", "ld",       "ldmatrix", "match", "mbarrier",   "membar",
      "mma",   "prefetch", "red",      "redux", "setmaxnreg", "shfl",
      "st",    "stmatrix", "vote",     "wgmma"};
  return is_contained(kFamilies, opcode.split('.').first) &&
         !opcode.contains(".param");
}

/// Empty unless `statement` starts with an instruction.
static StringRef getOpcode(StringRef statement) {
  statement = statement.ltrim("{} \t");
  if (statement.starts_with("@"))
    statement = statement.drop_until(isSpace).ltrim();
  StringRef word = statement.take_until(isSpace);
  bool isName =
      !word.empty() && isLower(word.front()) && all_of(word, [](char c) {
        return isAlnum(c) || is_contained(StringRef("._:"), c);
      });
  return isName && !word.ends_with(":") ? word : "";
}

/// The source file that the PTX spells `quoted`, with escapes, and perhaps with
/// another directory.
static std::string findFile(StringRef quoted, const Subject &subject) {
  std::string own = Place(subject.read->getLoc()).file;
  auto matches = [&](StringRef file) {
    return sys::path::filename(file) == sys::path::filename(quoted);
  };
  for (StringRef file : subject.sources->keys())
    if (quoted == file || (matches(file) && !matches(own)))
      return file.str();
  return own;
}

static DenseMap<unsigned, std::string> readFiles(StringRef ptx,
                                                 const Subject &subject) {
  DenseMap<unsigned, std::string> files;
  for (StringRef rest = ptx;
       !(rest = rest.split("\t.file\t").second).empty();) {
    unsigned number = 0;
    if (!rest.consumeInteger(10, number))
      files[number] = findFile(rest.split('\n').first.trim(" \""), subject);
  }
  return files;
}

static void count(Instructions &instructions, StringRef opcode) {
  StringRef name = isNotable(opcode) ? opcode : "";
  auto *known =
      find_if(instructions, [&](auto &entry) { return entry.first == name; });
  if (known == instructions.end())
    instructions.emplace_back(name, 1);
  else
    ++known->second;
}

void croq::report::readInstructions(StringRef ptx, StringRef name,
                                    Subject &subject) {
  DenseMap<unsigned, std::string> files = readFiles(ptx, subject);
  StringRef body = ptx.split((".entry " + name + "(").str()).second;
  body = body.split("// -- End function").first.split("\n.visible ").first;
  Place place;
  // Whether the last line ended within an instruction.
  bool isContinued = false;
  for (StringRef line : split(body, '\n')) {
    line = line.split("//").first.trim();
    if (line.consume_front(".loc\t")) {
      unsigned file = 0, number = 0;
      line.consumeInteger(10, file);
      line = line.ltrim();
      line.consumeInteger(10, number);
      // What LLVM has merged or moved counts for the line before.
      if (number != 0)
        place = {files.lookup(file), number};
      continue;
    }
    while (!line.empty()) {
      auto [statement, rest] = line.split(';');
      if (StringRef opcode = getOpcode(statement);
          !opcode.empty() && !std::exchange(isContinued, true))
        count(subject.instructions[place], opcode);
      isContinued &= statement == line;
      line = rest;
    }
  }
}
