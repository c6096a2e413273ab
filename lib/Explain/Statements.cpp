//===- Statements.cpp - The source, with what each line became ------------===//

#include "Subject.h"

#include "croq/Analysis/Remarks.h"
#include "llvm/ADT/StringSet.h"

#include <set>

using namespace mlir;
using namespace croq;
using namespace croq::report;
using namespace croq::tileflow;

/// The function's own lines from first to last, and the lines of other files
/// that it uses.
static std::set<Place> getPlaces(const Subject &subject) {
  Place start(subject.read->getLoc());
  unsigned end = start.line;
  std::set<Place> places;
  subject.read->walk([&](Operation *op) {
    Place place(op->getLoc());
    if (place.file == start.file)
      end = std::max(end, place.line);
    if (place.line != 0)
      places.insert(place);
  });
  if (subject.getText({start.file, end + 1}).trim() == "}" &&
      !subject.getText({start.file, end}).starts_with("}"))
    ++end;
  if (auto text = subject.sources->find(start.file);
      text != subject.sources->end())
    for (unsigned line = start.line;
         line <= std::min<size_t>(end, text->second.size()); ++line)
      places.emplace(start.file, line);
  for (const auto &[place, instructions] : subject.instructions)
    places.insert(place);
  return places;
}

static void writeInstructions(Html &html, const Instructions &instructions) {
  Html::Element list = html.open("ul", {{"class", "chips"}});
  int64_t others = 0;
  for (const auto &[name, count] : instructions) {
    if (name.empty()) {
      others = count;
      continue;
    }
    Html::Element chip = html.open("li");
    if (count > 1)
      html.add("b", Twine(count) + " × ");
    html.text(name);
  }
  if (others != 0)
    html.add("li", "+ " + Twine(others) + " arithmetic", {{"class", "plain"}});
}

static bool isOnlyArithmetic(const Instructions &instructions) {
  return instructions.size() == 1 && instructions.front().first.empty();
}

static void writeLine(Html &html, const Subject &subject, const Place &place,
                      ArrayRef<StringRef> choices) {
  auto found = subject.instructions.find(place);
  bool hasCode = found != subject.instructions.end();
  Html::Element row =
      html.open("div", {{"class", "line"}, {"id", subject.getAnchor(place)}});
  bool isOwn =
      place.file == Place(subject.read->getLoc()).file && place.line != 0;
  html.add("span", isOwn ? std::to_string(place.line) : "",
           {{"class", "number"}});
  {
    Html::Element code = html.open("code");
    if (!isOwn)
      html.add("span", subject.describe(place) + "  ", {{"class", "muted"}});
    auto [statement, comment] = subject.getText(place).split("//");
    html.text(statement);
    if (subject.getText(place).contains("//"))
      html.add("span", "//" + comment,
               {{"class", statement.contains('"') ? "" : "muted"}});
  }
  int64_t total = 0;
  if (hasCode)
    for (const auto &[name, count] : found->second)
      total += count;
  html.add("span", total ? std::to_string(total) : "", {{"class", "count"}});
  hasCode = hasCode && !isOnlyArithmetic(found->second);
  if (!hasCode && choices.empty())
    return;
  Html::Element notes = html.open("div", {{"class", "notes"}});
  for (StringRef choice : choices) {
    size_t reason = std::min({choice.find(": "), choice.find(", since "),
                              choice.find(", so that ")});
    Html::Element note = html.open("p");
    html.text(choice.take_front(reason));
    html.add("span", choice.substr(reason), {{"class", "muted"}});
  }
  if (hasCode)
    writeInstructions(html, found->second);
}

void report::writeStatements(Html &html, const Subject &subject) {
  std::set<Place> places = getPlaces(subject);
  std::map<Place, SetVector<StringRef>> choices;
  for (const Remark &remark : subject.remarks) {
    places.insert(remark.place);
    if (remark.name == kChoiceRemark)
      choices[remark.place].insert(remark.text);
  }
  html.add("p",
           "What the compiler chose for each line, and why. The number on the "
           "right counts the line's PTX instructions as they are written, "
           "not as they run; code for the edges of arrays is among them.");
  Html::Element listing = html.open("div", {{"class", "listing"}});
  for (const Place &place : places)
    writeLine(html, subject, place, choices[place].getArrayRef());
}
