//===- Views.cpp - Tiles, drawn over their arrays -------------------------===//

#include "Subject.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"

#include <set>

using namespace mlir;
using namespace croq;
using namespace croq::report;
using namespace croq::tileflow;

constexpr int64_t kMaxTilesAlong = 12;
constexpr size_t kMaxUsedTiles = 128;
/// Keeps the arithmetic on coordinates from overflowing.
constexpr int64_t kMaxCoordinate = int64_t{1} << 48;

namespace {
/// A range of the base's coordinates.
struct Range {
  int64_t start, end;
  auto operator<=>(const Range &) const = default;
};
/// Rows, then columns.
using Area = std::array<Range, 2>;

/// A view, with the numbers that it has when the first block first uses it.
class Tiling {
public:
  Tiling(ViewOp view, Example &example)
      : view(view), type(view.getType()), example(&example) {
    std::optional<Integers> shape = example.getShape(view.getBase());
    std::optional<Integers> values = example.get(view.getParameters());
    if (!shape || !values || shape->empty() ||
        !llvm::all_of(*shape, [](int64_t extent) {
          return extent > 0 && extent < kMaxCoordinate;
        }))
      return;
    base = *shape;
    parameters.assign(values->begin(), values->end());
    reach.assign(base.size(), 1);
    for (auto [dim, extent] :
         llvm::enumerate(type.getTileShapeMap().getResults())) {
      tile.push_back(evaluate(extent));
      dilation.push_back(evaluate(type.getElementStep(dim)));
      reach[type.getBaseDim(dim)] =
          evaluate((extent - 1) * type.getElementStep(dim) + 1);
    }
    for (unsigned dim : llvm::seq(type.getIndexRank()))
      if (std::optional<TileCount> rule = type.getTileCount(dim))
        grid.push_back(std::max<int64_t>(evaluate(rule->count, base), 1));
    if (grid.size() != type.getIndexRank())
      grid.clear();
    chooseDims();
  }

  void use(ArrayRef<int64_t> indices) {
    if (!base.empty() && used.size() < kMaxUsedTiles &&
        !llvm::is_contained(used, getArea(indices)))
      used.push_back(getArea(indices));
  }

  void write(Html &html, const Subject &subject) {
    Html::Element figure = html.open("figure");
    {
      Html::Element heading = html.open("h4");
      auto buffer = getRootSpan(view.getBase()).getDefiningOp<AllocOp>();
      html.text((getParentSpan(view.getBase()) ? "Part of " : "") +
                (buffer ? getBufferName(buffer) : getSpanName(view.getBase())) +
                " ");
      subject.addLink(html, Place(view.getLoc()));
    }
    html.add("code", describe(view.getBase().getType()), {{"class", "muted"}});
    if (base.empty())
      return html.add("figcaption",
                      "It is empty, or its sizes depend on data.");
    std::string caption = describeTiles();
    draw(html, caption);
    html.add("figcaption",
             caption + (isCut ? " Only the first tiles are drawn." : ""));
  }

  /// Whether a tile's index depends on the elements of an array.
  bool dependsOnData = false;

private:
  int64_t evaluate(AffineExpr expr, ArrayRef<int64_t> dims = {}) {
    Poly value =
        example->prover.get(expr, Polys(dims.begin(), dims.end()), parameters);
    return std::clamp(value.getConstant().value_or(0), -kMaxCoordinate,
                      kMaxCoordinate);
  }

  /// The last two that have more than one element; -1 for the rows of a vector.
  void chooseDims() {
    SmallVector<int> order = llvm::to_vector(llvm::seq<int>(base.size()));
    llvm::sort(order, [&](int lhs, int rhs) {
      return std::pair(base[lhs] > 1, lhs) < std::pair(base[rhs] > 1, rhs);
    });
    dims = {order.size() > 1 ? order[order.size() - 2] : -1, order.back()};
    llvm::sort(dims);
  }

  Integers getOrigin(ArrayRef<int64_t> indices) {
    return llvm::map_to_vector<4>(
        type.getOriginMap().getResults(),
        [&](AffineExpr start) { return evaluate(start, indices); });
  }

  Area getArea(ArrayRef<int64_t> indices) {
    Integers origin = getOrigin(indices);
    auto along = [&](int dim) {
      return dim < 0 ? Range{0, 1}
                     : Range{origin[dim],
                             origin[dim] + std::max<int64_t>(reach[dim], 0)};
    };
    return {along(dims[0]), along(dims[1])};
  }

  Area getWholeArea() const {
    return {Range{0, dims[0] < 0 ? 1 : base[dims[0]]}, Range{0, base[dims[1]]}};
  }

  /// The tiles of the grid that differ in the picture, as many as it can hold.
  std::set<Area> getGridAreas() {
    std::set<Area> areas;
    Integers counts = grid;
    unsigned moving = 0;
    for (auto [index, count] : llvm::enumerate(counts)) {
      bool moves = llvm::any_of(dims, [&, index = index](int dim) {
        return dim >= 0 &&
               type.getOriginMap().getResult(dim).isFunctionOfDim(index);
      });
      isCut |= moves && count > kMaxTilesAlong;
      count = moves && ++moving <= 2 ? std::min(count, kMaxTilesAlong) : 1;
    }
    if (!counts.empty())
      for (const auto &indices :
           StaticTileOffsetRange(counts, Integers(counts.size(), 1)))
        areas.insert(getArea(indices));
    return areas;
  }

  std::string describeTiles() {
    std::string text =
        (grid.empty() ? "Windows of " : "Tiles of ") + joinSizes(tile);
    if (!grid.empty()) {
      Integers first = getOrigin(Integers(grid.size(), 0));
      Integers step = getOrigin(Integers(grid.size(), 1));
      for (auto [distance, start] : llvm::zip(step, first))
        distance -= start;
      text += " in a grid of " + joinSizes(grid);
      if (step != reach)
        text += ", " + joinSizes(step) + " apart";
      if (llvm::count(first, 0) != std::ssize(first))
        text += ", from (" +
                llvm::join(llvm::map_range(first, llvm::itostr), ", ") + ")";
    }
    text += ", over " + joinSizes(base) + ".";
    if (llvm::count(dilation, 1) != std::ssize(dilation))
      text += " Elements are " + joinSizes(dilation) + " apart.";
    if (type.getBorder() != Border::Fill)
      text += " Border: " + stringifyBorder(type.getBorder()).str() + ".";
    if (base.size() > 2)
      text += " Shown: dimensions " + llvm::itostr(dims[0]) + " and " +
              llvm::itostr(dims[1]) + ".";
    if (dependsOnData)
      text += " Data decides which are used.";
    return text;
  }

  /// What the picture covers: the tiles, and the array unless that is too
  /// large.
  Area getFrame(const std::set<Area> &areas) {
    Area frame = isCut ? *areas.begin() : getWholeArea();
    for (const Area &area :
         isCut ? SmallVector<Area>(areas.begin(), areas.end())
               : llvm::to_vector(llvm::concat<const Area>(areas, used)))
      for (auto [range, part] : llvm::zip(frame, area))
        range = {std::min(range.start, part.start),
                 std::max({range.end, part.end, range.start + 1})};
    return frame;
  }

  void draw(Html &html, StringRef label) {
    constexpr double kMaxWidth = 300, kMaxHeight = 210, kMinSide = 130,
                     kStrip = 36, kMargin = 2;
    std::set<Area> areas = getGridAreas();
    Area frame = getFrame(areas);
    auto length = [&](int axis) {
      return static_cast<double>(frame[axis].end - frame[axis].start);
    };
    double aspect = length(0) / length(1);
    double height = length(0) == 1
                        ? kStrip
                        : std::clamp(kMaxWidth * aspect, kMinSide, kMaxHeight);
    double width = length(0) == 1
                       ? kMaxWidth
                       : std::clamp(height / aspect, kMinSide, kMaxWidth);
    auto place = [&](const Area &area) {
      auto scale = [&](int axis, int64_t at, double size) {
        auto [start, end] = frame[axis];
        return kMargin +
               static_cast<double>(std::clamp(at, start, end) - start) /
                   length(axis) * size;
      };
      double x = scale(1, area[1].start, width),
             y = scale(0, area[0].start, height);
      return Html::Box{x, y, scale(1, area[1].end, width) - x,
                       scale(0, area[0].end, height) - y};
    };

    Html::Element svg =
        html.openSvg(width + 2 * kMargin, height + 2 * kMargin, label);
    for (const Area &area : llvm::concat<const Area>(areas, used))
      html.addRect(place(area), "outside");
    html.addRect(place(getWholeArea()), "array");
    for (const Area &area : areas)
      html.addRect(place(area), "tile");
    for (const Area &area : used)
      html.addRect(place(area), "used");
    html.addRect(place(getWholeArea()), "edge");
    for (auto [order, area] : llvm::enumerate(used))
      if (used.size() > 1)
        html.addLabelWithin(place(area), llvm::utostr(order));
  }

  ViewOp view;
  TileViewTypeInterface type;
  Example *example;
  Polys parameters;
  /// `base` is empty if the view cannot be drawn. `reach` is in its dimensions.
  Integers base, tile, dilation, reach, grid;
  std::array<int, 2> dims = {};
  SmallVector<Area> used;
  bool isCut = false;
};
} // namespace

void report::writeViews(Html &html, const Subject &subject) {
  Example example(subject.sizes);
  DenseMap<Operation *, std::unique_ptr<Tiling>> tilings;
  auto getTiling = [&](ViewOp view) -> Tiling & {
    std::unique_ptr<Tiling> &tiling = tilings[view];
    if (!tiling)
      tiling = std::make_unique<Tiling>(view, example);
    return *tiling;
  };
  example.run(
      subject.checked, std::nullopt, llvm::IsaPred<TileOp>, [&](Operation *op) {
        auto tile = dyn_cast<TileOp>(op);
        if (!tile)
          return;
        Tiling &tiling = getTiling(tile.getView().getDefiningOp<ViewOp>());
        std::optional<Integers> indices = example.get(tile.getIndices());
        tiling.dependsOnData |= !indices;
        if (indices)
          tiling.use(*indices);
      });
  SmallVector<ViewOp> views;
  subject.checked->walk([&](ViewOp view) { views.push_back(view); });
  if (views.empty())
    return;

  html.add(
      "p",
      "Each view's tiles over the array that it cuts. Rows and columns may be "
      "drawn to different scales.");
  html.addLegend(
      {{"array", "the array"},
       {"tile", "a tile; stronger where tiles overlap"},
       {"used", "used by the first block, in this order"},
       {"outside", "outside: reads as the fill or border, never written"}});
  Html::Element gallery = html.open("div", {{"class", "gallery"}});
  for (ViewOp view : views)
    getTiling(view).write(html, subject);
}
