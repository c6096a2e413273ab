//===- PEArrays.cpp - Processing elements and their channels --------------===//

#include "Subject.h"

#include "croq/Analysis/Accesses.h"
#include "croq/Dialect/TileFlow/IR/SystolicOps.h"
#include "llvm/ADT/StringExtras.h"

#include <cmath>

using namespace mlir;
using namespace croq;
using namespace croq::report;
using namespace croq::tileflow;

// A longer row or column shows its first PEs and its last.
constexpr int64_t kMaxColumns = 8, kMaxRows = 4;
constexpr double kMargin = 56, kGap = 34, kLane = 17, kTitle = 20;

namespace {
struct Point {
  double x, y;
};

/// What an array of PEs does with one buffer.
struct Traffic {
  std::string name, colour;
  bool isRead = false, isWritten = false, stays = false;
  /// Whether a write goes to memory even if the value also moves on.
  bool isAlwaysStored = false;
  /// One for each hop that leaves a PE.
  SmallVector<ChannelOp> moves = {};
};

class Drawing {
public:
  Drawing(Html &html, PEArrayOp array, ArrayRef<Traffic> buffers)
      : html(html), buffers(buffers), shape(array.getShape()),
        rows(shape.size() == 2 ? shape.front() : 1), columns(shape.back()),
        height(kTitle + kLane * static_cast<double>(buffers.size()) + 4) {
    for (auto [pes, steps] : llvm::zip(array.getPes(), array.getSkew()))
      if (pes != 0)
        skew.push_back(steps);
    width = std::max(72.0, 10.0 * static_cast<double>(buffers.size() + 1));
  }

  void draw() {
    Point last = *getCorner(rows * columns - 1);
    Html::Element scroll = html.open("div", {{"class", "scroll"}});
    Html::Element svg = html.openSvg(
        last.x + width + kMargin, last.y + height + (rows > 1 ? kGap + 10 : 12),
        "The processing elements and their channels; the table lists them");
    for (int64_t pe : llvm::seq(rows * columns))
      if (getCorner(pe))
        drawPE(pe);
    for (auto [lane, buffer] : llvm::enumerate(buffers))
      for (int64_t pe : llvm::seq(rows * columns))
        if (getCorner(pe))
          drawWires(buffer, static_cast<double>(lane), pe);
  }

private:
  static std::optional<double> getSlot(int64_t position, int64_t count,
                                       int64_t shown) {
    if (count > shown && position >= shown - 1 && position != count - 1)
      return std::nullopt;
    return static_cast<double>(std::min(position, shown - 1));
  }

  /// None for a PE that is left out.
  std::optional<Point> getCorner(int64_t pe) const {
    auto row = getSlot(pe / columns, rows, kMaxRows),
         column = getSlot(pe % columns, columns, kMaxColumns);
    if (!row || !column)
      return std::nullopt;
    return Point{kMargin + *column * (width + kGap),
                 (rows > 1 ? kGap + 10 : 12) + *row * (height + kGap)};
  }

  void drawPE(int64_t pe) {
    Point corner = *getCorner(pe);
    int64_t start = pe % columns * skew.back() + pe / columns * skew.front();
    html.addRect({corner.x, corner.y, width, height}, "pe",
                 "PE " + Twine(pe) + " starts at step " + Twine(start) +
                     ", in warp " + Twine(pe / kWarpThreads));
    html.addLabel(corner.x + 5, corner.y + kTitle / 2 + 1, Twine(pe),
                  "ink start");
    html.addLabel(corner.x + width - 5, corner.y + kTitle / 2 + 1,
                  "+" + Twine(start), "end");
    for (auto [lane, buffer] : llvm::enumerate(buffers)) {
      Html::Box chip{corner.x + 5,
                     corner.y + kTitle + kLane * static_cast<double>(lane),
                     width - 10, kLane - 2};
      if (buffer.stays)
        html.addRect(chip, "solid " + buffer.colour, buffer.name + " stays");
      else if (!buffer.moves.empty())
        html.addRect(chip, "flight " + buffer.colour, buffer.name + " moves");
      else
        html.addRect(chip, "wait", buffer.name + " is in memory");
      html.addLabelWithin(chip, buffer.name);
    }
  }

  void drawArrow(ArrayRef<Point> points, const Twine &classes) {
    std::string line;
    for (const Point &point : points)
      line += llvm::formatv("{0}{1:F1} {2:F1}", line.empty() ? 'M' : 'L',
                            point.x, point.y);
    html.add("path", "", {{"class", "wire " + classes}, {"d", line}});
    Point tip = points.back(), tail = points.drop_back().back();
    double scale = 1 / std::hypot(tip.x - tail.x, tip.y - tail.y);
    double dx = (tip.x - tail.x) * scale, dy = (tip.y - tail.y) * scale;
    html.add("path", "",
             {{"class", "tip " + classes},
              {"d", llvm::formatv("M{0:F1} {1:F1}l{2:F1} {3:F1}l{4:F1} {5:F1}z",
                                  tip.x, tip.y, 4 * dy - 8 * dx,
                                  -4 * dx - 8 * dy, -8 * dy, 8 * dx)
                        .str()}});
  }

  /// The PE from which `move` brings a value to `pe`.
  std::optional<int64_t> getSender(ChannelOp move, int64_t pe) const {
    if (move.getInto() && !llvm::is_contained(*move.getInto(), pe))
      return std::nullopt;
    return followHop(
        pe, llvm::map_to_vector<2>(move.getHop(), std::negate<int64_t>()),
        shape);
  }

  bool sendsOn(const Traffic &buffer, int64_t pe) const {
    return llvm::any_of(buffer.moves, [&](ChannelOp move) {
      return followHop(pe, move.getHop(), shape).has_value();
    });
  }

  /// Draws what leads into `pe`, and what leads from it to memory.
  void drawWires(const Traffic &buffer, double lane, int64_t pe) {
    if (buffer.moves.empty())
      return;
    Point corner = *getCorner(pe);
    Point left{corner.x, corner.y + kTitle + kLane * (lane + 0.5) - 1};
    Point top{corner.x +
                  width * (lane + 1) / static_cast<double>(buffers.size() + 1),
              corner.y};
    bool isFed = buffer.isRead;
    for (ChannelOp move : buffer.moves) {
      std::optional<int64_t> sender = getSender(move, pe);
      if (!sender)
        continue;
      isFed = false;
      std::string classes = buffer.colour;
      if (!getCorner(*sender))
        classes += " gap";
      else if (*sender / kWarpThreads != pe / kWarpThreads)
        classes += " far";
      drawHop(move.getHop(), *sender, corner, left, top, classes);
    }
    bool runsDown = llvm::all_of(
        buffer.moves, [](ChannelOp move) { return move.getHop().back() == 0; });
    if (isFed)
      drawPort(buffer, runsDown ? top : left, runsDown, /*isInput=*/true);
    if (buffer.isWritten && !buffer.isAlwaysStored && !sendsOn(buffer, pe))
      drawPort(buffer,
               runsDown ? Point{top.x, top.y + height}
                        : Point{left.x + width, left.y},
               runsDown, /*isInput=*/false);
  }

  void drawHop(ArrayRef<int64_t> hop, int64_t sender, Point corner, Point left,
               Point top, StringRef classes) {
    int64_t down = hop.size() == 2 ? hop.front() : 0, across = hop.back();
    if (down == 0)
      return drawArrow({{left.x - kGap, left.y}, left}, classes);
    if (across == 0)
      return drawArrow({{top.x, top.y - kGap}, top}, classes);
    if (across > 0)
      return drawArrow({{corner.x - kGap, corner.y - kGap}, corner}, classes);
    // Backwards, through the gap above the row.
    double right = getCorner(sender % columns).value_or(corner).x + width,
           above = left.y - height - kGap,
           between = corner.y - kGap / 2 + (top.x - corner.x - width / 2) / 4;
    drawArrow({{right, above},
               {right + kGap / 3, above},
               {right + kGap / 3, between},
               {left.x - kGap / 2, between},
               {left.x - kGap / 2, left.y},
               left},
              classes);
  }

  /// Memory is a dot at the far end of a short arrow.
  void drawPort(const Traffic &buffer, Point edge, bool runsDown,
                bool isInput) {
    double length = (isInput ? -0.65 : 0.65) * kGap;
    Point far = runsDown ? Point{edge.x, edge.y + length}
                         : Point{edge.x + length, edge.y};
    drawArrow({isInput ? far : edge, isInput ? edge : far}, buffer.colour);
    double beyond = isInput ? 0 : 4;
    html.addRect({far.x - 4 + (runsDown ? 0 : beyond),
                  far.y - 4 + (runsDown ? beyond : 0), 8, 8},
                 "port", buffer.name + " in memory");
  }

  Html &html;
  ArrayRef<Traffic> buffers;
  SmallVector<int64_t, 2> shape, skew;
  int64_t rows, columns;
  double width, height;
};
} // namespace

static SmallVector<Traffic> findTraffic(PEArrayOp array) {
  llvm::MapVector<Value, Traffic> buffers;
  for (const Access &access : getNestedAccesses(array)) {
    auto number = static_cast<int64_t>(buffers.size());
    Traffic &buffer =
        buffers
            .insert({access.getRoot(),
                     {getSpanName(access.span), getColour(number)}})
            .first->second;
    (access.isWrite ? buffer.isWritten : buffer.isRead) = true;
    buffer.isAlwaysStored |=
        access.isWrite && !access.op->getParentOfType<DrainOp>();
  }
  array.walk([&](ChannelOp channel) {
    for (Traffic &buffer : llvm::make_second_range(buffers)) {
      if (buffer.name != channel.getName() || channel.getDelay() == 0)
        continue;
      if (getHopLength(channel.getHop(), array.getShape()) == 0)
        buffer.stays = true;
      else if (llvm::none_of(buffer.moves, [&](ChannelOp other) {
                 return other.getHop() == channel.getHop();
               }))
        buffer.moves.push_back(channel);
    }
  });
  return llvm::to_vector(llvm::make_second_range(buffers));
}

static std::string getLoopName(PEArrayOp array, int64_t loop) {
  StringRef name = cast<StringAttr>(array.getNames()[loop]);
  return name.empty() ? "loop " + std::to_string(loop) : name.str();
}

static std::string describeMove(PEArrayOp array, ChannelOp move) {
  SmallVector<std::string> parts;
  const int64_t *distance = move.getHop().begin();
  for (auto [loop, pes] : llvm::enumerate(array.getPes()))
    if (pes != 0 && *distance++ != 0)
      parts.push_back(llvm::formatv("{0} along {1}", distance[-1],
                                    getLoopName(array, loop)));
  return llvm::formatv(
      "moves {0} in {1} step{2}, by {3}", llvm::join(parts, " and "),
      move.getDelay(), move.getDelay() == 1 ? "" : "s",
      getHopLength(move.getHop(), array.getShape()) >= kWarpThreads
          ? "shared memory"
      : move.leavesWarp() ? "shuffles and shared memory"
                          : "shuffles");
}

static void writeTable(Html &html, PEArrayOp array, ArrayRef<Traffic> buffers) {
  Html::Element scroll = html.open("div", {{"class", "scroll"}});
  Html::Element table = html.open("table");
  html.addRow("th", {"Buffer", "Use", "Movement"});
  for (const Traffic &buffer : buffers) {
    SmallVector<std::string> ways;
    if (buffer.stays)
      ways.push_back("stays in a register");
    for (ChannelOp move : buffer.moves)
      ways.push_back(describeMove(array, move));
    if (buffer.isAlwaysStored && !ways.empty())
      ways.push_back("each write also goes to memory");
    Html::Element row = html.open("tr");
    html.add("td", buffer.name, {{"class", "keyed " + buffer.colour}});
    html.add("td", !buffer.isWritten ? "read"
                   : buffer.isRead   ? "read and written"
                                     : "written");
    html.add("td", ways.empty() ? "none: each access goes to memory"
                                : llvm::join(ways, "; "));
  }
}

static std::string describeSchedule(PEArrayOp array) {
  auto list = [&](ArrayRef<int64_t> loops) {
    return llvm::join(
        llvm::map_to_vector(
            loops, [&](int64_t loop) { return getLoopName(array, loop); }),
        " and ");
  };
  std::string text = "Each PE shows its number and the step at which it "
                     "starts. A dashed arrow crosses warps, and a dotted one "
                     "passes PEs that are not drawn.";
  if (!array.getSpread().empty())
    text += " Each tile of " + list(array.getSpread()) + " has its own block.";
  if (!array.getSerial().empty())
    text += " A dependence makes the array drain after each index of " +
            list(array.getSerial()) + ", and goes through memory.";
  return text;
}

void report::writePEArrays(Html &html, const Subject &subject) {
  func::FuncOp(subject.checked).walk([&](PEArrayOp array) {
    {
      Html::Element heading = html.open("h4");
      html.text(joinSizes(array.getShape()) + " PEs at ");
      subject.addLink(html, Place(array.getLoc()));
    }
    html.add("p", describeSchedule(array), {{"class", "muted"}});
    SmallVector<Traffic> buffers = findTraffic(array);
    Drawing(html, array, buffers).draw();
    html.addLegend({{"solid grey", "stays in the PE"},
                    {"flight grey", "passes through"},
                    {"wait", "accessed in memory"},
                    {"port", "memory"}});
    writeTable(html, array, buffers);
  });
}
