//===- Subject.cpp - What the sections of the page are about --------------===//

#include "Subject.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/xxhash.h"

using namespace mlir;
using namespace croq;
using namespace croq::report;
using namespace croq::tileflow;

Place::Place(Location loc) {
  if (auto place = loc->findInstanceOf<FileLineColLoc>()) {
    file = place.getFilename().str();
    line = place.getLine();
  }
}

StringRef Subject::getText(const Place &place) const {
  auto found = sources->find(place.file);
  if (found == sources->end() || place.line == 0 ||
      place.line > found->second.size())
    return "";
  return found->second[place.line - 1];
}

std::string Subject::describe(const Place &place) const {
  if (place.line == 0)
    return "no line";
  if (place.file == Place(read->getLoc()).file)
    return "line " + llvm::utostr(place.line);
  return (llvm::sys::path::filename(place.file) + ":" + Twine(place.line))
      .str();
}

std::string Subject::getAnchor(const Place &place) const {
  std::string owner = func::FuncOp(read).getName().str() + '\0' + place.file;
  return "l" + llvm::utohexstr(llvm::xxh3_64bits(owner) >> 40) + "-" +
         llvm::utostr(place.line);
}

void Subject::addLink(Html &html, const Place &place) const {
  html.add("a", describe(place), {{"href", "#" + getAnchor(place)}});
}

void Subject::addKernelHeading(Html &html, const Kernel &kernel) const {
  if (kernels.size() < 2)
    return;
  Html::Element heading = html.open("h4");
  html.text("The kernel at ");
  addLink(html, Place(kernel.launch->getLoc()));
}

std::string report::getBufferName(AllocOp buffer) {
  if (buffer.getName())
    return buffer.getName()->str();
  std::string name = "scratch";
  buffer->getParentOp()->walk([&](TransferOpInterface transfer) {
    bool isDest = getRootSpan(transfer.getDest()) == buffer.getResult();
    Value other = isDest ? transfer.getSource() : transfer.getDest();
    if ((!isDest && getRootSpan(transfer.getSource()) != buffer.getResult()) ||
        !getSpanType(other).isInGlobalMemory())
      return WalkResult::advance();
    name = (isDest ? "from " : "to ") + getSpanName(other);
    return WalkResult::interrupt();
  });
  return name;
}
