//===- Checks.cpp - What was proved, and what is left to run time ---------===//

#include "Subject.h"

#include "croq/Analysis/Remarks.h"
#include "croq/Dialect/TileFlow/IR/Assertions.h"

using namespace mlir;
using namespace croq;
using namespace croq::report;
using namespace croq::tileflow;

namespace {
/// In the order in which one overrules another for the same check.
enum class Outcome { Proved, Host, Device, Dropped };

/// By line and by message.
using Outcomes = std::map<std::pair<Place, std::string>, Outcome>;
} // namespace

static constexpr std::pair<StringRef, StringRef> kClassesAndLabels[] = {
    {"good", "proved"},
    {"info", "on the host"},
    {"warn", "on the device"},
    {"bad", "not checked"}};

static Outcomes findOutcomes(const Subject &subject) {
  Outcomes outcomes;
  auto add = [&](const Place &place, StringRef message, Outcome outcome) {
    SmallVector<std::string> blanks(AssertOp::kMaxValues, "…");
    Outcome &known = outcomes[{
        place, formatMessage(message, blanks).value_or(message.str())}];
    known = std::max(known, outcome);
  };
  for (const Remark &remark : subject.remarks)
    if (remark.name == kProvedRemark || remark.name == kDroppedRemark)
      add(remark.place, remark.text,
          remark.name == kProvedRemark ? Outcome::Proved : Outcome::Dropped);
  subject.planned->walk([&](AssertOp check) {
    add(Place(check.getLoc()), check.getMessage(),
        isInKernel(check) ? Outcome::Device : Outcome::Host);
  });
  return outcomes;
}

static void addBadge(Html &html, Outcome outcome, const Twine &prefix = "") {
  auto [colour, label] = kClassesAndLabels[static_cast<int>(outcome)];
  html.add("span", prefix + label, {{"class", "badge " + colour}});
}

static void writeTable(Html &html, const Subject &subject,
                       const Outcomes &outcomes, bool proved) {
  Html::Element table = html.open("table", {{"class", "checks"}});
  html.addRow("th", {"Where", "Checked", "The error that it stands for"});
  for (const auto &[check, outcome] : outcomes) {
    if ((outcome == Outcome::Proved) != proved)
      continue;
    Html::Element row = html.open("tr");
    {
      Html::Element cell = html.open("td");
      subject.addLink(html, check.first);
    }
    {
      Html::Element cell = html.open("td");
      addBadge(html, outcome);
    }
    html.add("td", check.second);
  }
}

void report::writeChecks(Html &html, const Subject &subject) {
  Outcomes outcomes = findOutcomes(subject);
  std::map<Outcome, size_t> counts = {
      {Outcome::Proved, 0}, {Outcome::Host, 0}, {Outcome::Device, 0}};
  for (const auto &[check, outcome] : outcomes)
    ++counts[outcome];
  html.add(
      "p",
      "A proved check costs nothing, and one on the host a few instructions "
      "of each call. Besides these, each call checks its arrays' types, "
      "ranks, extents and overlaps.");
  {
    Html::Element summary = html.open("p");
    for (auto [outcome, count] : counts)
      addBadge(html, outcome, Twine(count) + " ");
  }
  size_t proved = counts[Outcome::Proved];
  if (proved != outcomes.size())
    writeTable(html, subject, outcomes, /*proved=*/false);
  if (proved == 0)
    return;
  Html::Element details = html.open("details");
  html.add("summary", "What was proved");
  writeTable(html, subject, outcomes, /*proved=*/true);
}
