//===- Subject.h - What the sections of the page are about ------*- C++ -*-===//

#ifndef CROQ_LIB_EXPLAIN_SUBJECT_H
#define CROQ_LIB_EXPLAIN_SUBJECT_H

#include "Example.h"
#include "Html.h"
#include "croq/Target/Arch.h"

#include <map>

namespace croq::report {

/// A line of source. Line 0 stands for none.
struct Place {
  Place() = default;
  Place(std::string file, unsigned line) : file(std::move(file)), line(line) {}
  explicit Place(mlir::Location loc);
  auto operator<=>(const Place &) const = default;

  std::string file;
  unsigned line = 0;
};

/// See croq/Analysis/Remarks.h.
struct Remark {
  std::string name;
  Place place;
  std::string text;
};

/// How often each instruction stands in a line's PTX, in order of appearance.
/// The empty name counts arithmetic, moves and branches.
using Instructions = llvm::SmallVector<std::pair<std::string, int64_t>>;

struct Kernel {
  tileflow::LaunchOp launch;
  /// As the PTX has it.
  std::string name;
  /// From ptxas.
  int64_t registers = 0, spilledBytes = 0, stackBytes = 0;
};

/// The lines of each file that was read.
using Sources = llvm::StringMap<std::vector<std::string>>;

/// One function, and all that the compiler said of it.
struct Subject {
  /// As it was read, after the checks, and after planning.
  mlir::func::FuncOp read, checked, planned;
  const Arch *arch;
  const Sources *sources;
  Sizes sizes = {};
  /// In program order; the launches are those of `planned`.
  std::vector<Kernel> kernels = {};
  std::vector<Remark> remarks = {};
  std::map<Place, Instructions> instructions = {};

  /// Empty if the file was not read.
  llvm::StringRef getText(const Place &place) const;
  /// Such as "line 12", with the file if that is not the function's.
  std::string describe(const Place &place) const;
  /// A link to the line in the listing.
  void addLink(Html &html, const Place &place) const;
  /// The listing's id for the line.
  std::string getAnchor(const Place &place) const;
  /// A heading, if the function has several kernels.
  void addKernelHeading(Html &html, const Kernel &kernel) const;
};

/// A buffer's own name, or else one made of what it holds.
std::string getBufferName(tileflow::AllocOp buffer);

/// Adds the instructions of the kernel `name` to `subject`.
void readInstructions(llvm::StringRef ptx, llvm::StringRef name,
                      Subject &subject);

// The sections. One that writes nothing is left out; see Page.cpp.
void writeKernels(Html &html, const Subject &subject);
void writeStatements(Html &html, const Subject &subject);
void writePEArrays(Html &html, const Subject &subject);
void writeViews(Html &html, const Subject &subject);
void writeSharedMemory(Html &html, const Subject &subject);
void writeTimelines(Html &html, const Subject &subject);
void writeChecks(Html &html, const Subject &subject);

/// `settings` are the words of the command line that shaped the program.
std::string writePage(llvm::StringRef file, llvm::StringRef settings,
                      llvm::ArrayRef<Subject> subjects);

} // namespace croq::report

#endif // CROQ_LIB_EXPLAIN_SUBJECT_H
