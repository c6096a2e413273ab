//===- SharedMemory.cpp - Where each buffer lies, and for how long --------===//

#include "Subject.h"

#include "croq/Analysis/Accesses.h"
#include "croq/Analysis/Remarks.h"

using namespace mlir;
using namespace croq;
using namespace croq::report;
using namespace croq::tileflow;

namespace {
/// A position in the kernel's program order, and the line of the op there.
struct Moment {
  int64_t position;
  Place place;
};

struct Buffer {
  Place place;
  std::string name, holds, layout;
  int64_t offset, bytes;
  /// The slots of a ring.
  int64_t parts = 1;
  Moment first = {INT64_MIN, {}}, last = {INT64_MAX, {}};
};
} // namespace

static void readLifetime(Operation *alloc, Buffer &buffer) {
  auto lifetime = alloc->getAttrOfType<ArrayAttr>(kLifetimeAttr);
  if (!lifetime || lifetime.size() != 4)
    return;
  for (auto [index, moment] :
       llvm::enumerate(std::array{&buffer.first, &buffer.last})) {
    auto position = dyn_cast<IntegerAttr>(lifetime[index]);
    auto loc = dyn_cast<LocationAttr>(lifetime[index + 2]);
    if (position && loc)
      *moment = {position.getValue().getSExtValue(), Place(loc)};
  }
}

static std::string describeLayout(AllocOp alloc) {
  if (!alloc.getLayout())
    return "row-major";
  int64_t swizzle = alloc.getLayout()->getSwizzle();
  return swizzle ? "swizzled by " + std::to_string(swizzle) + " bytes"
                 : "in panels";
}

/// Fails if a size depends on data.
static FailureOr<std::vector<Buffer>> findBuffers(LaunchOp launch,
                                                  Example &example) {
  std::vector<Buffer> buffers;
  WalkResult result = launch.walk([&](Operation *op) -> WalkResult {
    auto alloc = dyn_cast<AllocOp>(op);
    auto events = dyn_cast<EventAllocOp>(op);
    if (!events && !(alloc && alloc.getOffset()))
      return success();
    std::optional<int64_t> offset =
        example.get(alloc ? alloc.getOffset() : events.getOffset());
    std::optional<int64_t> bytes =
        alloc ? example.get(getBufferBytes(example.prover, alloc))
              : events.getType().getSlots() * kMBarrierBytes;
    if (!(offset >= 0) || !(bytes >= 0) || offset > INT32_MAX ||
        bytes > INT32_MAX)
      return failure();
    Buffer &buffer = buffers.emplace_back(
        Buffer{Place(op->getLoc()), "", "", "", *offset, *bytes});
    if (events) {
      buffer.name = events.getName().value_or("events");
      buffer.holds =
          std::to_string(events.getType().getSlots()) + " × mbarrier";
      return success();
    }
    buffer.name = getBufferName(alloc);
    buffer.holds = StringRef(describe(alloc.getType())).split(' ').second;
    buffer.layout = describeLayout(alloc);
    if (llvm::any_of(alloc->getUsers(), llvm::IsaPred<SliceOp>) &&
        alloc.getType().getRank() > 0)
      buffer.parts = alloc.getType().getShape().front();
    readLifetime(alloc, buffer);
    return success();
  });
  if (result.wasInterrupted())
    return failure();
  llvm::sort(buffers, [](const Buffer &lhs, const Buffer &rhs) {
    return std::tie(lhs.offset, lhs.first.position, lhs.name) <
           std::tie(rhs.offset, rhs.first.position, rhs.name);
  });
  return buffers;
}

static void drawMap(Html &html, ArrayRef<Buffer> buffers, int64_t total) {
  constexpr double kLeft = 64, kTop = 24, kWidth = 600, kMinHeight = 3,
                   kLabelGap = 14;
  constexpr int64_t kMaxParts = 16;
  double height =
      std::clamp(50.0 * static_cast<double>(buffers.size()), 80.0, 260.0);
  // Each position at which a lifetime starts or ends gets a column.
  std::map<int64_t, Place> columns = {{INT64_MIN, {}}, {INT64_MAX, {}}};
  for (const Buffer &buffer : buffers)
    for (const Moment &moment : {buffer.first, buffer.last})
      columns[moment.position] = moment.place;
  // The first and the last, which stand for the kernel's ends, are narrow.
  constexpr double kEnd = 44;
  double step = (kWidth - 2 * kEnd) /
                std::max(static_cast<double>(columns.size()) - 2, 1.0);
  auto getWidth = [&](int64_t position) {
    return position == INT64_MIN || position == INT64_MAX ? kEnd : step;
  };
  auto getX = [&](int64_t position) {
    if (position == INT64_MIN || position == INT64_MAX)
      return kLeft + (position < 0 ? 0 : kWidth - kEnd);
    return kLeft + kEnd +
           step * static_cast<double>(std::distance(std::next(columns.begin()),
                                                    columns.find(position)));
  };
  auto getY = [&](int64_t offset) {
    return kTop +
           height * static_cast<double>(offset) / static_cast<double>(total);
  };

  Html::Element scroll = html.open("div", {{"class", "scroll"}});
  Html::Element svg =
      html.openSvg(kLeft + kWidth + 4, kTop + height + 10,
                   "Buffers by address and by lifetime; the table lists them");
  html.addRect({kLeft, kTop, kWidth, height}, "track");
  for (const auto &[position, place] : columns) {
    std::string line = (step > 50 ? "line " : "") + std::to_string(place.line);
    html.addLabel(getX(position) + getWidth(position) / 2, kTop / 2,
                  position == INT64_MIN   ? "start"
                  : position == INT64_MAX ? "end"
                                          : line);
  }
  double lastLabel = -kLabelGap;
  for (auto [number, buffer] : llvm::enumerate(buffers)) {
    double x = getX(buffer.first.position), y = getY(buffer.offset);
    Html::Box box{
        x, y, getX(buffer.last.position) + getWidth(buffer.last.position) - x,
        std::max(getY(buffer.offset + buffer.bytes) - y, kMinHeight)};
    std::string label = buffer.name + ", " + describeBytes(buffer.bytes);
    html.addRect(box, "solid " + getColour(static_cast<int64_t>(number)),
                 label);
    bool isRing = buffer.parts > 1 && buffer.parts <= kMaxParts;
    double part = box.height / (isRing ? static_cast<double>(buffer.parts) : 1);
    for (int64_t slot = 1; isRing && slot < buffer.parts; ++slot)
      html.addLine({x, y + part * static_cast<double>(slot), box.width, 0},
                   "divider");
    html.addLabelWithin(
        {x, y, box.width, part >= kLabelGap ? part : box.height}, label);
    if (y - lastLabel >= kLabelGap && getY(total) - y >= kLabelGap) {
      html.addLabel(kLeft - 6, y,
                    buffer.offset ? describeBytes(buffer.offset) : "0", "end");
      lastLabel = y;
    }
  }
  html.addLabel(kLeft - 6, getY(total), describeBytes(total), "end");
}

static void writeTable(Html &html, const Subject &subject,
                       ArrayRef<Buffer> buffers) {
  Html::Element scroll = html.open("div", {{"class", "scroll"}});
  Html::Element table = html.open("table");
  html.addRow("th", {"Buffer", "Made at", "Offset", "Bytes", "Holds", "Layout",
                     "Live"});
  for (auto [number, buffer] : llvm::enumerate(buffers)) {
    Html::Element row = html.open("tr");
    html.add("td", buffer.name,
             {{"class", "keyed " + getColour(static_cast<int64_t>(number))}});
    {
      Html::Element cell = html.open("td");
      subject.addLink(html, buffer.place);
    }
    html.add("td", Twine(buffer.offset));
    html.add("td", Twine(buffer.bytes));
    html.add("td", buffer.holds);
    html.add("td", buffer.layout);
    html.add("td", buffer.first.position == INT64_MIN
                       ? "throughout"
                       : subject.describe(buffer.first.place) + " to " +
                             subject.describe(buffer.last.place));
  }
}

void report::writeSharedMemory(Html &html, const Subject &subject) {
  bool isIntroduced = false;
  for (const Kernel &kernel : subject.kernels) {
    LaunchOp launch = kernel.launch;
    if (!launch.getSharedBytes())
      continue;
    if (!std::exchange(isIntroduced, true))
      html.add(
          "p",
          "Addresses run down and the program runs across. Buffers that are "
          "never live together may share their bytes; dashes part the slots of "
          "a ring.");
    subject.addKernelHeading(html, kernel);
    Example example(subject.sizes);
    std::optional<int64_t> total = example.get(launch.getSharedBytes());
    FailureOr<std::vector<Buffer>> buffers = findBuffers(launch, example);
    if (!(total > 0) || failed(buffers)) {
      html.add("p", "At the example's sizes it is empty, or depends on data.");
      continue;
    }
    drawMap(html, *buffers, *total);
    writeTable(html, subject, *buffers);
  }
}
