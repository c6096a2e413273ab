//===- SideOutputs.cpp - What `croq build` writes besides OUT -------------===//

#include "croq/Tools/SideOutputs.h"
#include "croq/Target/Header.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace llvm;
namespace fs = llvm::sys::fs;

static bool isOurHeader(const Twine &path) {
  if (!fs::is_regular_file(path))
    return false;
  auto file = MemoryBuffer::getFile(path);
  return file && (*file)->getBuffer().starts_with(croq::kHeaderBanner);
}

Expected<std::string> croq::getDefaultHeaderPath(StringRef output) {
  // /dev/stdout may lead to a regular file.
  if (output == "-" || sys::path::parent_path(output) == "/dev" ||
      (fs::exists(output) && !fs::is_regular_file(output)))
    return "";
  SmallString<128> header(output);
  sys::path::replace_extension(header, ".h");
  if (fs::exists(header) && !isOurHeader(header))
    return createStringError("the header would overwrite '" + header +
                             "'; name another file with --header");
  return header.str().str();
}

std::vector<std::string> croq::getIncludedFiles(const SourceMgr &sources) {
  SetVector<StringRef> files;
  for (unsigned id = 1; id <= sources.getNumBuffers(); ++id)
    if (sources.getParentIncludeLoc(id).isValid())
      files.insert(sources.getMemoryBuffer(id)->getBufferIdentifier());
  return {files.begin(), files.end()};
}

static void printForMake(StringRef path, raw_ostream &os) {
  for (char c : path) {
    if (c == '$')
      os << '$';
    else if (c == ' ' || c == '#')
      os << '\\';
    os << c;
  }
}

void croq::printDepfile(StringRef output, ArrayRef<std::string> inputs,
                        raw_ostream &os) {
  printForMake(output, os);
  os << ':';
  for (const std::string &input : inputs)
    printForMake(input, os << " \\\n  ");
  os << '\n';
}
