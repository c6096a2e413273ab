//===- CompatHeaders.cpp - include/croq/Compat, on disk -------------------===//

#include "CompatHeaders.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/xxhash.h"

using namespace llvm;
namespace fs = llvm::sys::fs;

/// The path below include/croq, and the text.
static constexpr std::pair<StringLiteral, StringLiteral> kHeaders[] = {
#include "CompatHeaders.inc"
};

Error croq::writeNewFile(const Twine &path, StringRef text) {
  (void)fs::create_directories(sys::path::parent_path(path.str()));
  std::error_code code;
  raw_fd_ostream os(path.str(), code);
  if (!code) {
    os << text;
    os.close();
    code = os.error();
    os.clear_error();
  }
  return code ? createFileError(path, code) : Error::success();
}

Error croq::writeCompatHeaders(StringRef directory) {
  for (auto [name, text] : kHeaders)
    if (Error error = writeNewFile(directory + "/croq/" + name, text))
      return error;
  return Error::success();
}

/// The Python package reads the same variables.
static std::string getCacheRoot() {
  if (sys::Process::GetEnv("CROQ_CACHE") == "0")
    return "";
  SmallString<128> root(sys::Process::GetEnv("CROQ_CACHE_DIR").value_or(""));
  if (root.empty() && sys::path::cache_directory(root))
    root += "/croq";
  return root.empty() || fs::make_absolute(root) ? "" : (root + "/clang").str();
}

/// Another version of Croq or clang may still use its own, and makes it again.
static void removeOldEntries(StringRef root) {
  auto limit = std::chrono::system_clock::now() - std::chrono::days(7);
  std::error_code code;
  for (fs::directory_iterator entry(root, code), end; !code && entry != end;
       entry.increment(code))
    if (ErrorOr<fs::basic_file_status> status = entry->status();
        status && status->type() == fs::file_type::directory_file &&
        status->getLastModificationTime() < limit)
      (void)fs::remove_directories(entry->path());
}

std::string croq::getCachedCompatHeaders(StringRef clang) {
  std::string root = getCacheRoot();
  fs::file_status status;
  if (root.empty() || fs::status(clang, status))
    return "";
  std::string key =
      (clang + Twine(sys::toTimeT(status.getLastModificationTime()))).str();
  for (auto [name, text] : kHeaders)
    key += utohexstr(xxh3_64bits(text));
  std::string directory = root + "/" + utohexstr(xxh3_64bits(key));
  if (fs::exists(directory))
    return directory;

  // It appears whole, by a rename that another process may win.
  SmallString<128> partial;
  if (fs::create_directories(root, /*IgnoreExisting=*/true, fs::owner_all) ||
      fs::createUniqueDirectory(root + "/partial", partial))
    return "";
  removeOldEntries(root);
  if (errorToBool(writeCompatHeaders(partial)) ||
      fs::rename(partial, directory))
    (void)fs::remove_directories(partial);
  return fs::exists(directory) ? directory : "";
}
