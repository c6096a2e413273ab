//===- Html.cpp - Writing HTML and SVG ------------------------------------===//

#include "Html.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

using namespace llvm;
using namespace croq::report;

/// To one decimal place at most.
static std::string formatNumber(double value) {
  std::string text = formatv("{0:F1}", value);
  return StringRef(text).ends_with(".0") ? text.substr(0, text.size() - 2)
                                         : text;
}

Html::Attribute::Attribute(StringRef name, double value)
    : name(name), value(formatNumber(value)) {}

Html::Element Html::open(StringRef tag, Attributes attributes) {
  os << '<' << tag;
  for (const Attribute &attribute : attributes) {
    os << ' ' << attribute.name << "=\"";
    text(attribute.value);
    os << '"';
  }
  os << '>';
  return {os, tag};
}

void Html::text(const Twine &text) {
  std::string bytes = text.str();
  printHTMLEscaped(json::isUTF8(bytes) ? bytes : json::fixUTF8(bytes), os);
}

void Html::add(StringRef tag, const Twine &content, Attributes attributes) {
  Element element = open(tag, attributes);
  text(content);
}

void Html::addRow(StringRef cell, ArrayRef<std::string> texts) {
  os << '\n';
  Element row = open("tr");
  for (const std::string &content : texts)
    add(cell, content);
}

void Html::addLegend(ArrayRef<std::pair<StringRef, StringRef>> keys) {
  Element list = open("ul", {{"class", "legend"}});
  for (auto [classes, meaning] : keys) {
    Element item = open("li");
    {
      Element key =
          open("svg", {{"viewBox", "0 0 18 12"}, {"aria-hidden", "true"}});
      addRect({1, 1, 16, 10}, classes);
    }
    text(meaning);
  }
}

Html::Element Html::openSvg(double width, double height, const Twine &label) {
  return open("svg", {{"viewBox", "0 0 " + formatNumber(width) + " " +
                                      formatNumber(height)},
                      {"width", width},
                      {"height", height},
                      {"role", "img"},
                      {"aria-label", label}});
}

void Html::addRect(Box box, const Twine &classes, const Twine &tooltip) {
  Element rect = open("rect", {{"class", classes},
                               {"x", box.x},
                               {"y", box.y},
                               {"width", box.width},
                               {"height", box.height}});
  if (!tooltip.isTriviallyEmpty())
    add("title", tooltip);
}

void Html::addLine(Box box, const Twine &classes) {
  add("line", "",
      {{"class", classes},
       {"x1", box.x},
       {"y1", box.y},
       {"x2", box.x + box.width},
       {"y2", box.y + box.height}});
}

void Html::addLabel(double x, double y, const Twine &text,
                    const Twine &classes) {
  add("text", text, {{"class", classes}, {"x", x}, {"y", y}});
}

void Html::addLabelWithin(Box box, StringRef text) {
  constexpr double kLetterWidth = 6.8, kLetterHeight = 12;
  auto letters =
      count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
  if (box.height >= kLetterHeight && box.width >= letters * kLetterWidth + 2)
    addLabel(box.x + box.width / 2, box.y + box.height / 2, text, "ink");
}

std::string croq::report::joinSizes(ArrayRef<int64_t> sizes) {
  return join(map_range(sizes, itostr), "\u00A0×\u00A0");
}

std::string croq::report::describeBytes(int64_t bytes) {
  constexpr int64_t kKiB = 1024;
  if (bytes >= kKiB)
    return formatNumber(static_cast<double>(bytes) / kKiB) + " KiB";
  return itostr(bytes) + (bytes == 1 ? " byte" : " bytes");
}

std::string croq::report::getColour(int64_t number) {
  constexpr int64_t kColours = 6;
  return "c" + itostr(number % kColours);
}
