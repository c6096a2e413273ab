//===- ViewTypes.cpp - Partition, strided and window views ----------------===//

#include "Syntax.h"
#include "croq/Dialect/TileFlow/IR/Assertions.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/DialectImplementation.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

//===----------------------------------------------------------------------===//
// What the views share
//===----------------------------------------------------------------------===//

namespace {
using Exprs = SmallVector<AffineExpr, 4>;

/// Turns a view's lists into expressions, with a new symbol for each `?`.
class ParameterReader {
public:
  ParameterReader(MLIRContext *context, unsigned rank)
      : context(context), rank(rank) {}

  Exprs read(ArrayRef<int64_t> list, int64_t absent = 0) {
    if (list.empty())
      return Exprs(rank, getAffineConstantExpr(absent, context));
    return llvm::map_to_vector<4>(list, [&](int64_t value) {
      return ShapedType::isDynamic(value)
                 ? getAffineSymbolExpr(count++, context)
                 : getAffineConstantExpr(value, context);
    });
  }

  AffineExpr getDim(unsigned dim) const {
    return getAffineDimExpr(dim, context);
  }
  AffineMap getShapeMap(ArrayRef<AffineExpr> tile) const {
    return AffineMap::get(0, count, tile, context);
  }
  AffineMap getIndexMap(ArrayRef<AffineExpr> results) const {
    return AffineMap::get(rank, count, results, context);
  }
  unsigned getCount() const { return count; }

private:
  MLIRContext *context;
  unsigned rank;
  unsigned count = 0;
};

/// A list in the syntax `, name [1, 2]`.
template <typename List>
struct Clause {
  StringRef name;
  List list;
};
using ParsedClause = Clause<SmallVectorImpl<int64_t> *>;
using PrintedClause = Clause<ArrayRef<int64_t>>;
} // namespace

/// Parses `<base, name [...], ..., fill value, border kind>`.
static ParseResult parseView(AsmParser &parser, SpanTypeInterface &base,
                             ArrayRef<ParsedClause> clauses, TypedAttr &fill,
                             Border *border = nullptr) {
  if (parser.parseLess() || parser.parseType(base))
    return failure();
  while (succeeded(parser.parseOptionalComma())) {
    SMLoc loc = parser.getCurrentLocation();
    StringRef name;
    if (parser.parseKeyword(&name))
      return failure();
    const auto *clause = llvm::find_if(
        clauses, [&](const ParsedClause &known) { return known.name == name; });
    if (clause != clauses.end()) {
      if (parseSizes(parser, *clause->list))
        return failure();
    } else if (name == "fill") {
      if (parser.parseAttribute(fill))
        return failure();
    } else if (name == "border" && border) {
      FailureOr<Border> kind = FieldParser<Border>::parse(parser);
      if (failed(kind))
        return failure();
      *border = *kind;
    } else {
      return parser.emitError(loc) << "this view has no '" << name << "'";
    }
  }
  return parser.parseGreater();
}

static void printView(AsmPrinter &printer, Type base,
                      ArrayRef<PrintedClause> clauses, TypedAttr fill,
                      Border border = Border::Fill) {
  printer << '<' << base;
  for (auto [name, list] : clauses) {
    if (list.empty())
      continue;
    printer << ", " << name << ' ';
    printSizes(printer, list);
  }
  if (fill)
    printer << ", fill " << fill;
  if (border != Border::Fill)
    printer << ", border " << stringifyBorder(border);
  printer << '>';
}

LogicalResult tileflow::verifyPermutation(EmitErrorFn emitError,
                                          ArrayRef<int64_t> order,
                                          unsigned rank) {
  if (order.size() == rank &&
      llvm::all_of(order, [&](int64_t d) { return d >= 0 && d < rank; }) &&
      isPermutationVector(order))
    return success();
  return emitError() << "[" << order << "] is not a permutation of 0 to "
                     << int64_t{rank} - 1;
}

static LogicalResult verifyLists(EmitErrorFn emitError, unsigned rank,
                                 ArrayRef<PrintedClause> clauses) {
  for (auto [name, list] : clauses) {
    if (!list.empty() && list.size() != rank)
      return emitError() << "'" << name << "' needs " << rank
                         << " values, one for each dimension of the tile, but "
                            "has "
                         << list.size();
    for (int64_t value : llvm::make_filter_range(list, ShapedType::isStatic))
      if (std::abs(value) > kMaxElements)
        return emitError() << "the value " << value << " in '" << name
                           << "' is out of range";
  }
  return success();
}

static LogicalResult verifyTile(EmitErrorFn emitError, SpanTypeInterface base,
                                unsigned rank, ArrayRef<int64_t> tile,
                                TypedAttr fill) {
  if (tile.size() != rank)
    return emitError() << "a tile of " << describe(base) << " needs " << rank
                       << " extents, but has " << tile.size();
  if (base.getStorage() == Storage::Register)
    return emitError() << "views of a fragment are not supported";
  if (fill && (!isa<IntegerAttr, FloatAttr>(fill) ||
               fill.getType() != base.getScalarType()))
    return emitError() << "the fill value must be a constant of type "
                       << base.getScalarType() << ", not " << fill;
  return verifyShape(emitError, tile);
}

static void require(SmallVectorImpl<ViewRequirement> &requirements,
                    ArrayRef<AffineExpr> values, int64_t minimum,
                    const Twine &what) {
  for (auto [dim, value] : llvm::enumerate(values))
    requirements.push_back({value, minimum,
                            (what + " must be at least " + Twine(minimum) +
                             ", but is {0} in dimension " + Twine(dim))
                                .str()});
}

/// Run-time values are left to the checks on the `tileflow.view` op.
static LogicalResult verifyStatic(EmitErrorFn emitError,
                                  ArrayRef<ViewRequirement> requirements) {
  for (const ViewRequirement &requirement : requirements) {
    auto value = dyn_cast<AffineConstantExpr>(requirement.value);
    if (!value || value.getValue() >= requirement.minimum)
      continue;
    return emitError() << *formatMessage(requirement.message,
                                         std::to_string(value.getValue()));
  }
  return success();
}

//===----------------------------------------------------------------------===//
// PartitionViewType
//===----------------------------------------------------------------------===//

namespace {
struct Partition : ParameterReader {
  Partition(MLIRContext *context, ArrayRef<int64_t> tile)
      : ParameterReader(context, tile.size()), tile(read(tile)) {}
  Exprs tile;
};
} // namespace

LogicalResult PartitionViewType::verify(EmitErrorFn emitError,
                                        SpanTypeInterface base,
                                        ArrayRef<int64_t> tile,
                                        TypedAttr fill) {
  return verifyTile(emitError, base, base.getRank(), tile, fill);
}

unsigned PartitionViewType::getNumParameters() const {
  return llvm::count_if(getTile(), ShapedType::isDynamic);
}

AffineMap PartitionViewType::getTileShapeMap() const {
  Partition view(getContext(), getTile());
  return view.getShapeMap(view.tile);
}

AffineMap PartitionViewType::getOriginMap() const {
  Partition view(getContext(), getTile());
  Exprs origin;
  for (auto [dim, extent] : llvm::enumerate(view.tile))
    origin.push_back(view.getDim(dim) * extent);
  return view.getIndexMap(origin);
}

std::optional<TileCount> PartitionViewType::getTileCount(unsigned dim) const {
  Partition view(getContext(), getTile());
  if (view.tile[dim] == 0)
    return std::nullopt;
  return TileCount{view.getDim(dim).ceilDiv(view.tile[dim]), {}};
}

// An empty tile is legal, since an empty span has chunks too.
SmallVector<ViewRequirement> PartitionViewType::getRequirements() const {
  SmallVector<ViewRequirement> requirements;
  require(requirements, Partition(getContext(), getTile()).tile, 0,
          "a tile's extent");
  return requirements;
}

bool PartitionViewType::mayOverhang() const {
  return llvm::any_of(llvm::zip(getBaseType().getShape(), getTile()),
                      [](auto sizes) {
                        auto [extent, tile] = sizes;
                        return tile != 1 && (ShapedType::isDynamic(extent) ||
                                             tile <= 0 || extent % tile != 0);
                      });
}

Type PartitionViewType::parse(AsmParser &parser) {
  SMLoc loc = parser.getCurrentLocation();
  SpanTypeInterface base;
  SmallVector<int64_t> tile;
  TypedAttr fill;
  if (parseView(parser, base, {{"tile", &tile}}, fill))
    return {};
  return parser.getChecked<PartitionViewType>(loc, parser.getContext(), base,
                                              ArrayRef(tile), fill);
}

void PartitionViewType::print(AsmPrinter &printer) const {
  printView(printer, getBaseType(), {{"tile", getTile()}}, getFill());
}

//===----------------------------------------------------------------------===//
// StridedViewType
//===----------------------------------------------------------------------===//

namespace {
struct Strided : ParameterReader {
  Strided(MLIRContext *context, ArrayRef<int64_t> tile, ArrayRef<int64_t> step,
          ArrayRef<int64_t> overlap, ArrayRef<int64_t> low,
          ArrayRef<int64_t> high, ArrayRef<int64_t> dilate)
      : ParameterReader(context, tile.size()), hasStep(!step.empty()),
        tile(read(tile)), step(read(step)), overlap(read(overlap)),
        low(read(low)), high(read(high)), dilate(read(dilate, 1)) {
    if (hasStep)
      return;
    for (unsigned dim : llvm::seq(tile.size()))
      this->step[dim] = getReach(dim) - this->overlap[dim];
  }
  explicit Strided(StridedViewType type)
      : Strided(type.getContext(), type.getTile(), type.getStep(),
                type.getOverlap(), type.getLow(), type.getHigh(),
                type.getDilate()) {}

  AffineExpr getReach(unsigned dim) const {
    return (tile[dim] - 1) * dilate[dim] + 1;
  }

  SmallVector<ViewRequirement> getRequirements() const {
    SmallVector<ViewRequirement> requirements;
    require(requirements, tile, 1, "a tile's extent");
    require(requirements, dilate, 1, "a dilation");
    require(requirements, low, 0, "a halo");
    require(requirements, high, 0, "a halo");
    require(requirements, overlap, 0, "an overlap");
    require(requirements, step, 1,
            hasStep ? "a step"
                    : "an overlap must be below the tile: the tile minus the "
                      "overlap");
    return requirements;
  }

  bool hasStep;
  Exprs tile, step, overlap, low, high, dilate;
};
} // namespace

LogicalResult StridedViewType::verify(
    EmitErrorFn emitError, SpanTypeInterface base, ArrayRef<int64_t> tile,
    ArrayRef<int64_t> step, ArrayRef<int64_t> overlap, ArrayRef<int64_t> low,
    ArrayRef<int64_t> high, ArrayRef<int64_t> dilate, ArrayRef<int64_t> order,
    TypedAttr fill, Border border) {
  unsigned rank = base.getRank();
  if (failed(verifyTile(emitError, base, rank, tile, fill)) ||
      failed(verifyLists(emitError, rank,
                         {{"step", step},
                          {"overlap", overlap},
                          {"halo", low},
                          {"halo", high},
                          {"dilate", dilate},
                          {"order", order}})))
    return failure();
  if (!step.empty() && !overlap.empty())
    return emitError() << "a view has a step or an overlap, not both";
  if (fill && border != Border::Fill)
    return emitError() << "a view has a fill value or a border, not both";
  if (!order.empty() &&
      failed(verifyPermutation([&] { return emitError() << "the order "; },
                               order, rank)))
    return failure();
  for (auto [extent, distance] : llvm::zip(tile, dilate))
    if (extent > 0 && distance > kMaxElements / extent)
      return emitError() << "a dilated tile reaches over at most 2^48 elements";
  return verifyStatic(emitError, Strided(base.getContext(), tile, step, overlap,
                                         low, high, dilate)
                                     .getRequirements());
}

unsigned StridedViewType::getNumParameters() const {
  return Strided(*this).getCount();
}

unsigned StridedViewType::getBaseDim(unsigned dim) const {
  return getOrder().empty() ? dim : getOrder()[dim];
}

AffineExpr StridedViewType::getElementStep(unsigned dim) const {
  return Strided(*this).dilate[dim];
}

AffineMap StridedViewType::getTileShapeMap() const {
  Strided view(*this);
  return view.getShapeMap(view.tile);
}

AffineMap StridedViewType::getOriginMap() const {
  Strided view(*this);
  Exprs origin(view.tile.size());
  for (unsigned dim : llvm::seq(view.tile.size()))
    origin[getBaseDim(dim)] = view.getDim(dim) * view.step[dim] - view.low[dim];
  return view.getIndexMap(origin);
}

std::optional<TileCount> StridedViewType::getTileCount(unsigned dim) const {
  Strided view(*this);
  AffineExpr padded =
      view.getDim(getBaseDim(dim)) + view.low[dim] + view.high[dim];
  return TileCount{(padded - view.overlap[dim]).ceilDiv(view.step[dim]),
                   view.overlap[dim] == 0 ? AffineExpr() : padded};
}

SmallVector<ViewRequirement> StridedViewType::getRequirements() const {
  return Strided(*this).getRequirements();
}

bool StridedViewType::mayOverlap() const {
  Strided view(*this);
  return llvm::any_of(llvm::seq(view.tile.size()), [&](unsigned dim) {
    if (!view.hasStep)
      return view.overlap[dim] != 0;
    auto gap =
        dyn_cast<AffineConstantExpr>(view.step[dim] - view.getReach(dim));
    return !gap || gap.getValue() < 0;
  });
}

bool StridedViewType::isPartition() const {
  auto allEqual = [](ArrayRef<int64_t> list, int64_t expected) {
    return llvm::all_of(list, [&](int64_t value) { return value == expected; });
  };
  // A run-time tile stays, since only a strided view requires it to be
  // positive.
  return ShapedType::isStaticShape(getTile()) &&
         (getStep().empty() || getStep() == getTile()) &&
         allEqual(getOverlap(), 0) && allEqual(getLow(), 0) &&
         allEqual(getHigh(), 0) && allEqual(getDilate(), 1) &&
         isIdentityPermutation(getOrder()) && getBorder() == Border::Fill;
}

Type StridedViewType::parse(AsmParser &parser) {
  SMLoc loc = parser.getCurrentLocation();
  SpanTypeInterface base;
  SmallVector<int64_t> tile, step, overlap, low, high, dilate, order;
  TypedAttr fill;
  Border border = Border::Fill;
  if (parseView(parser, base,
                {{"tile", &tile},
                 {"step", &step},
                 {"overlap", &overlap},
                 {"low", &low},
                 {"high", &high},
                 {"dilate", &dilate},
                 {"order", &order}},
                fill, &border))
    return {};
  return getChecked([&] { return parser.emitError(loc); }, parser.getContext(),
                    base, ArrayRef(tile), ArrayRef(step), ArrayRef(overlap),
                    ArrayRef(low), ArrayRef(high), ArrayRef(dilate),
                    ArrayRef(order), fill, border);
}

void StridedViewType::print(AsmPrinter &printer) const {
  printView(printer, getBaseType(),
            {{"tile", getTile()},
             {"step", getStep()},
             {"overlap", getOverlap()},
             {"low", getLow()},
             {"high", getHigh()},
             {"dilate", getDilate()},
             {"order", getOrder()}},
            getFill(), getBorder());
}

//===----------------------------------------------------------------------===//
// WindowViewType
//===----------------------------------------------------------------------===//

namespace {
struct Window : ParameterReader {
  explicit Window(WindowViewType type)
      : ParameterReader(type.getContext(), type.getTile().size()),
        tile(read(type.getTile())), strides(read(type.getStrides(), 1)) {}
  Exprs tile, strides;
};
} // namespace

LogicalResult WindowViewType::verify(EmitErrorFn emitError,
                                     SpanTypeInterface base,
                                     ArrayRef<int64_t> tile,
                                     ArrayRef<int64_t> strides,
                                     ArrayRef<int64_t> order, TypedAttr fill) {
  unsigned rank = strides.empty() ? base.getRank() : tile.size();
  if (failed(verifyTile(emitError, base, rank, tile, fill)) ||
      failed(verifyLists(emitError, rank, {{"strides", strides}})))
    return failure();
  if (!strides.empty() && (base.getRank() != 1 || !order.empty()))
    return emitError() << "a window with strides needs a base of rank 1, and "
                          "takes no order";
  for (int64_t stride : llvm::make_filter_range(strides, ShapedType::isStatic))
    if (stride < 0)
      return emitError() << "a window's stride cannot be negative, but one is "
                         << stride;
  if (order.empty())
    return success();
  return verifyPermutation([&] { return emitError() << "the order "; }, order,
                           rank);
}

unsigned WindowViewType::getNumParameters() const {
  return Window(*this).getCount();
}

unsigned WindowViewType::getBaseDim(unsigned dim) const {
  if (!getStrides().empty())
    return 0;
  return getOrder().empty() ? dim : getOrder()[dim];
}

AffineExpr WindowViewType::getElementStep(unsigned dim) const {
  return Window(*this).strides[dim];
}

AffineMap WindowViewType::getTileShapeMap() const {
  Window view(*this);
  return view.getShapeMap(view.tile);
}

AffineMap WindowViewType::getOriginMap() const {
  Window view(*this);
  Exprs origin(getBaseType().getRank(), getAffineConstantExpr(0, getContext()));
  for (auto [dim, stride] : llvm::enumerate(view.strides)) {
    AffineExpr &start = origin[getBaseDim(dim)];
    start = start + view.getDim(dim) * stride;
  }
  return view.getIndexMap(origin);
}

std::optional<TileCount> WindowViewType::getTileCount(unsigned dim) const {
  return std::nullopt;
}

SmallVector<ViewRequirement> WindowViewType::getRequirements() const {
  Window view(*this);
  SmallVector<ViewRequirement> requirements;
  require(requirements, view.tile, 0, "a window's extent");
  require(requirements, view.strides, 0, "a window's stride");
  return requirements;
}

Type WindowViewType::parse(AsmParser &parser) {
  SMLoc loc = parser.getCurrentLocation();
  SpanTypeInterface base;
  SmallVector<int64_t> tile, strides, order;
  TypedAttr fill;
  if (parseView(parser, base,
                {{"tile", &tile}, {"strides", &strides}, {"order", &order}},
                fill))
    return {};
  return getChecked([&] { return parser.emitError(loc); }, parser.getContext(),
                    base, ArrayRef(tile), ArrayRef(strides), ArrayRef(order),
                    fill);
}

void WindowViewType::print(AsmPrinter &printer) const {
  printView(
      printer, getBaseType(),
      {{"tile", getTile()}, {"strides", getStrides()}, {"order", getOrder()}},
      getFill());
}
