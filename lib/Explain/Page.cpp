//===- Page.cpp - The frame of the page -----------------------------------===//

#include "Subject.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

using namespace llvm;
using namespace croq::report;

namespace {
struct Section {
  StringRef id, title;
  void (*write)(Html &, const Subject &);
};
} // namespace

static constexpr Section kSections[] = {
    {"kernels", "Registers and occupancy", writeKernels},
    {"statements", "Statements", writeStatements},
    {"pes", "PE arrays", writePEArrays},
    {"views", "Views", writeViews},
    {"shared", "Shared memory", writeSharedMemory},
    {"timeline", "Timeline", writeTimelines},
    {"checks", "Checks", writeChecks},
};

/// The policy forbids scripts and requests, whatever the page holds.
static constexpr StringLiteral kHead = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
)";

static constexpr StringLiteral kStyle =
#include "Style.css.inc"
    ;

static void writeSizes(Html &html, const Sizes &sizes) {
  if (sizes.empty())
    return;
  SmallVector<std::string> settings;
  for (const auto &[name, size] : sizes)
    settings.push_back(name + "=" + itostr(size));
  Html::Element paragraph = html.open("p", {{"class", "muted"}});
  html.text("The example's sizes: ");
  html.add("code", "--dim " + join(settings, ","));
}

static void writeFunction(raw_ostream &os, const Subject &subject,
                          size_t number) {
  Html html(os);
  SmallVector<std::pair<const Section *, std::string>> parts;
  for (const Section &section : kSections) {
    std::string content;
    raw_string_ostream stream(content);
    Html part(stream);
    section.write(part, subject);
    if (!content.empty())
      parts.emplace_back(&section, std::move(content));
  }
  auto getId = [&](const Section *section) {
    return (section->id + Twine(number)).str();
  };

  Html::Element article = html.open("article");
  {
    Html::Element bar = html.open("nav");
    html.add("h2", mlir::func::FuncOp(subject.read).getName());
    for (const auto &[section, content] : parts)
      html.add("a", section->title, {{"href", "#" + getId(section)}});
  }
  writeSizes(html, subject.sizes);
  for (const auto &[section, content] : parts) {
    os << '\n';
    Html::Element element = html.open("section", {{"id", getId(section)}});
    html.add("h3", section->title);
    os << content;
  }
}

std::string croq::report::writePage(StringRef file, StringRef settings,
                                    ArrayRef<Subject> subjects) {
  std::string page;
  raw_string_ostream os(page);
  Html html(os);
  os << kHead;
  html.add("title", sys::path::filename(file) + ", explained");
  os << "<style>" << kStyle << "</style></head><body>\n";
  {
    Html::Element header = html.open("header");
    html.add("h1", sys::path::filename(file));
    Html::Element paragraph = html.open("p", {{"class", "muted"}});
    html.text("The fast variant, as Croq compiles it with ");
    html.add("code", settings);
  }
  if (subjects.empty())
    html.add("p", "The program has no function.");
  for (auto [number, subject] : enumerate(subjects))
    writeFunction(os, subject, number);
  os << "\n</body></html>\n";
  return page;
}
