//===- Timeline.cpp - A kernel's schedule, drawn --------------------------===//

#include "Schedule.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace croq;
using namespace croq::report;
using namespace croq::tileflow;

constexpr int64_t kMaxSteps = 20;
constexpr double kNameWidth = 136, kRowHeight = 24, kGap = 1.5;

static std::string getClasses(const Bar &bar) {
  if (bar.kind == Bar::Wait)
    return "wait";
  bool isInFlight = bar.kind == Bar::Fill || bar.kind == Bar::Drain;
  return (isInFlight ? "flight " : "solid ") +
         (bar.number < 0 ? "grey" : getColour(bar.number));
}

static std::string getLabel(const Bar &bar) {
  std::string number = bar.number < 0 ? "" : " " + llvm::itostr(bar.number);
  return (bar.kind == Bar::Fill    ? "in"
          : bar.kind == Bar::Drain ? "out"
                                   : bar.label) +
         number;
}

static void draw(Html &html, const Subject &subject, ArrayRef<Lane> lanes) {
  int64_t end = 1;
  for (const Lane &lane : lanes)
    for (const Bar &bar : lane.bars)
      end = std::max(end, std::min(bar.end, kMaxSteps));
  double step = std::clamp(880.0 / static_cast<double>(end), 52.0, 84.0);
  double height = kRowHeight * static_cast<double>(lanes.size());
  auto getX = [&](int64_t time) {
    return kNameWidth + step * static_cast<double>(std::min(time, end));
  };

  Html::Element scroll = html.open("div", {{"class", "scroll"}});
  Html::Element svg = html.openSvg(getX(end) + 2, height,
                                   "The order of the first block's work");
  for (int64_t time = 0; time <= end; ++time)
    html.addLine({getX(time), 0, 0, height}, "rule");
  for (auto [row, lane] : llvm::enumerate(lanes)) {
    double y = kRowHeight * static_cast<double>(row);
    html.addLabel(kNameWidth - 8, y + kRowHeight / 2, lane.name, "end");
    for (const Bar &bar : lane.bars) {
      if (bar.start >= end)
        continue;
      Html::Box box{getX(bar.start) + kGap, y + 2 * kGap,
                    getX(bar.end) - getX(bar.start) - 2 * kGap,
                    kRowHeight - 4 * kGap};
      html.addRect(box, getClasses(bar),
                   lane.name + ": " + bar.label + ", " +
                       subject.describe(bar.place));
      html.addLabelWithin(box, getLabel(bar));
    }
  }
}

void report::writeTimelines(Html &html, const Subject &subject) {
  bool isIntroduced = false;
  for (const Kernel &kernel : subject.kernels) {
    std::vector<Lane> lanes =
        findSchedule(kernel.launch, subject.sizes, kMaxSteps);
    if (lanes.empty())
      continue;
    if (!std::exchange(isIntroduced, true)) {
      html.add(
          "p",
          "The first " + Twine(kMaxSteps) +
              " steps at most of the first block, as its waits allow them. A "
              "transfer, a multiplication and a run of other statements count "
              "one step each, so this shows order and overlap, not time. A "
              "number and its colour follow one import.");
      html.addLegend(
          {{"flight grey", "a transfer, from its start until it is waited for"},
           {"solid grey", "work, and the buffers that it uses"},
           {"wait", "waiting"}});
    }
    subject.addKernelHeading(html, kernel);
    draw(html, subject, lanes);
  }
}
