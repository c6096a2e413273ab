//===- Kernels.cpp - Launches, registers and occupancy --------------------===//

#include "Subject.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace croq;
using namespace croq::report;
using namespace croq::tileflow;

namespace {
/// How many blocks one resource of a multiprocessor has room for.
struct Limit {
  StringRef resource;
  int64_t each, total;
  /// What no block can get of the total.
  int64_t lost = 0;
  int64_t getBlocks() const { return (total - lost) / each; }
};
} // namespace

/// As NVIDIA's occupancy calculator rounds them.
static SmallVector<Limit> getLimits(const Arch &arch, int64_t threads,
                                    int64_t registers, int64_t sharedBytes) {
  constexpr int64_t kRegisterUnit = 256, kPartitions = 4;
  constexpr int64_t kSharedUnit = 128, kReservedBytes = 1024;
  bool isLarge = arch.version == 80 || arch.version == 90;
  int64_t maxWarps = isLarge ? 64 : 48;
  int64_t maxBlocks = isLarge ? 32 : arch.version == 89 ? 24 : 16;
  int64_t warps = llvm::divideCeilSigned(threads, kWarpThreads);
  auto perWarp = static_cast<int64_t>(llvm::alignTo(
      std::max<int64_t>(registers, 1) * kWarpThreads, kRegisterUnit));
  // A warp's registers all lie in one partition.
  int64_t usable =
      kMaxRegistersPerBlock / kPartitions / perWarp * kPartitions * perWarp;
  return {{"Registers", warps * perWarp, kMaxRegistersPerBlock,
           kMaxRegistersPerBlock - usable},
          {"Shared memory",
           static_cast<int64_t>(
               llvm::alignTo(sharedBytes + kReservedBytes, kSharedUnit)),
           arch.maxSharedBytes + kReservedBytes},
          {"Warps", warps, maxWarps},
          {"Blocks", 1, maxBlocks}};
}

static void addFigure(Html &html, StringRef label, const Twine &value,
                      const Twine &remark = "") {
  Html::Element figure = html.open("div");
  html.add("dt", label);
  html.add("dd", value);
  html.add("dd", remark, {{"class", "muted"}});
}

static void writeLimits(Html &html, ArrayRef<Limit> limits, int64_t blocks) {
  Html::Element scroll = html.open("div", {{"class", "scroll"}});
  Html::Element table = html.open("table");
  html.addRow("th",
              {"", "A block takes", "An SM has", "Blocks that fit", "In use"});
  for (const Limit &limit : limits) {
    auto show = [&](int64_t amount) {
      return limit.resource == "Shared memory" ? describeBytes(amount)
                                               : std::to_string(amount);
    };
    Html::Element row = html.open("tr");
    html.add("td", limit.resource);
    html.add("td", show(limit.each));
    html.add("td", show(limit.total));
    bool binds = limit.getBlocks() == blocks;
    html.add("td", Twine(limit.getBlocks()) + (binds ? " (the limit)" : ""),
             {{"class", binds ? "strong" : ""}});
    constexpr double kWidth = 140, kHeight = 10;
    double share = static_cast<double>(limit.each * blocks) /
                   static_cast<double>(limit.total);
    Html::Element cell = html.open("td");
    Html::Element meter =
        html.openSvg(kWidth, kHeight, llvm::formatv("{0:P0}", share));
    html.addRect({0, 0, kWidth, kHeight}, "track");
    html.addRect({0, 0, kWidth * share, kHeight}, "level");
  }
}

static void writeKernel(Html &html, const Subject &subject,
                        const Kernel &kernel) {
  LaunchOp launch = kernel.launch;
  Example example(subject.sizes);
  std::optional<int64_t> threads = example.get(launch.getThreads()), shared = 0;
  if (launch.getSharedBytes())
    shared = example.get(launch.getSharedBytes());
  std::optional<Integers> grid = example.get(launch.getBounds());
  SmallVector<Limit> limits;
  int64_t blocks = INT64_MAX;
  if (threads > 0 && threads <= kMaxThreadsPerBlock && shared >= 0 &&
      shared <= INT32_MAX)
    limits = getLimits(*subject.arch, *threads, kernel.registers, *shared);
  for (const Limit &limit : limits)
    blocks = std::min(blocks, limit.getBlocks());

  subject.addKernelHeading(html, kernel);
  {
    auto note = [](Value value) {
      return !value || getConstantIntValue(value) ? ""
                                                  : "at the example's sizes";
    };
    Html::Element figures = html.open("dl", {{"class", "figures"}});
    addFigure(html, "Blocks",
              !grid           ? "?"
              : grid->empty() ? "1"
                              : joinSizes(*grid),
              launch.getCluster()
                  ? "in clusters of " + std::to_string(launch.getClusterSize())
              : getConstantIntValues(
                    getAsOpFoldResult(ValueRange(launch.getBounds())))
                  ? ""
                  : "at the example's sizes");
    addFigure(html, "Threads of a block",
              threads ? std::to_string(*threads) : "?",
              note(launch.getThreads()));
    addFigure(
        html, "Registers of a thread", Twine(kernel.registers),
        kernel.spilledBytes ? describeBytes(kernel.spilledBytes) + " spilled"
        : kernel.stackBytes ? describeBytes(kernel.stackBytes) + " of stack"
                            : "no spills, no stack");
    addFigure(html, "Shared memory", shared ? describeBytes(*shared) : "?",
              note(launch.getSharedBytes()));
    if (limits.empty())
      return;
    const Limit &warps = limits[2];
    addFigure(
        html, "Occupancy",
        Twine(llvm::divideNearest(100 * blocks * warps.each, warps.total)) +
            "%",
        Twine(blocks) + (blocks == 1 ? " block" : " blocks") + " on each SM");
  }
  writeLimits(html, limits, blocks);
}

void report::writeKernels(Html &html, const Subject &subject) {
  if (subject.kernels.empty())
    return;
  html.add(
      "p",
      "ptxas gives the registers. Occupancy is calculated from the limits of " +
          subject.arch->name + "; nothing here is measured on a GPU.");
  for (const Kernel &kernel : subject.kernels)
    writeKernel(html, subject, kernel);
}
