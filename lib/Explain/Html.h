//===- Html.h - Writing HTML and SVG ----------------------------*- C++ -*-===//

#ifndef CROQ_LIB_EXPLAIN_HTML_H
#define CROQ_LIB_EXPLAIN_HTML_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/Twine.h"
#include "llvm/Support/raw_ostream.h"

namespace croq::report {

/// Escapes all text and all values of attributes.
class Html {
public:
  struct Attribute {
    Attribute(llvm::StringRef name, const llvm::Twine &value)
        : name(name), value(value.str()) {}
    Attribute(llvm::StringRef name, double value);

    llvm::StringRef name;
    std::string value;
  };
  using Attributes = llvm::ArrayRef<Attribute>;

  /// Closes its tag when it is destroyed.
  class [[nodiscard]] Element {
  public:
    Element(llvm::raw_ostream &os, llvm::StringRef tag) : os(os), tag(tag) {}
    Element(const Element &) = delete;
    ~Element() { os << "</" << tag << '>'; }

  private:
    llvm::raw_ostream &os;
    llvm::StringRef tag;
  };

  explicit Html(llvm::raw_ostream &os) : os(os) {}

  Element open(llvm::StringRef tag, Attributes attributes = {});
  void text(const llvm::Twine &text);
  /// An element that holds only text.
  void add(llvm::StringRef tag, const llvm::Twine &text,
           Attributes attributes = {});

  /// A row of a table, of `th` or `td` cells.
  void addRow(llvm::StringRef cell, llvm::ArrayRef<std::string> texts);
  /// Pairs of a class and what its colour means.
  void
  addLegend(llvm::ArrayRef<std::pair<llvm::StringRef, llvm::StringRef>> keys);

  /// `label` is for those who cannot see it.
  Element openSvg(double width, double height, const llvm::Twine &label);
  struct Box {
    double x, y, width, height;
  };
  void addRect(Box box, const llvm::Twine &classes,
               const llvm::Twine &tooltip = "");
  void addLine(Box box, const llvm::Twine &classes);
  /// Centred on the point, unless the class is `start` or `end`.
  void addLabel(double x, double y, const llvm::Twine &text,
                const llvm::Twine &classes = "");
  /// In the middle of `box`, if it fits.
  void addLabelWithin(Box box, llvm::StringRef text);

private:
  llvm::raw_ostream &os;
};

/// Such as "128 × 64".
std::string joinSizes(llvm::ArrayRef<int64_t> sizes);
/// Such as "48 KiB" or "24 bytes".
std::string describeBytes(int64_t bytes);
/// One of the classes that tell things of a kind apart by their colour.
std::string getColour(int64_t number);

} // namespace croq::report

#endif // CROQ_LIB_EXPLAIN_HTML_H
