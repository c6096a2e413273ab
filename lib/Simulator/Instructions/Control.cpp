//===- Control.cpp - Control other than direct branches and calls ---------===//

#include "../Block.h"
#include "../Decoder.h"
#include "../KernelBuilder.h"

namespace croq::sim {
namespace {

Action decodeIndexedBranch(Decoder &d) {
  d.expect("idx");
  d.accept("uni");
  Operand index = d.source(d[0], b32);
  std::vector<uint32_t> labels = d.getBuilder().lookUpBranchTargets(d[1].name);
  return [=](Warp &warp, LaneMask lanes) {
    warp.forEachThread(lanes, [&](unsigned lane) {
      auto choice = uint32_t(warp.read(index)[lane]);
      if (choice >= labels.size())
        fault("index ", choice, " is outside the ", labels.size(), " targets");
      warp.jump(laneBit(lane), labels[choice]);
    });
  };
}

Action decodeExit(Decoder &) {
  return [](Warp &warp, LaneMask lanes) { warp.exit(lanes); };
}

Action decodeTrap(Decoder &) {
  return [](Warp &, LaneMask) { fault("the kernel trapped"); };
}

Action decodeSleep(Decoder &d) {
  d.expect("u32");
  d.source(d[0], b32);
  return [](Warp &, LaneMask) {};
}

/// Launches never overlap here.
Action decodeGridDependency(Decoder &d) {
  d.requireArch(90);
  d.expectAny({"wait", "launch_dependents"});
  return [](Warp &, LaneMask) {};
}

Action decodeSetMaxRegisters(Decoder &d) {
  d.requireArch(90, true);
  d.expectAny({"inc", "dec"});
  for (std::string_view modifier : {"sync", "aligned", "u32"})
    d.expect(modifier);
  int64_t count = d.immediate(d[0]);
  if (count < 24 || count > 256 || count % 8 != 0)
    d.reject("needs a multiple of 8 from 24 to 256");
  return [=](Warp &warp, LaneMask lanes) {
    if (!warp.gather(lanes))
      return;
    Block &block = warp.getBlock();
    int64_t spare = 0;
    for (const Warp &other : block.getWarps())
      spare += int64_t(block.getInitialRegisters()) -
               (other.getLiveLanes() ? other.registerAllowance : 0);
    if (count - warp.registerAllowance > spare)
      return warp.stall(lanes, "other warps to release registers");
    warp.registerAllowance = count;
  };
}

} // namespace

void addControlInstructions(InstructionTable &table) {
  table.insert({{"brx", decodeIndexedBranch},
                {"exit", decodeExit},
                {"trap", decodeTrap},
                {"brkpt", decodeTrap},
                {"nanosleep", decodeSleep},
                {"griddepcontrol", decodeGridDependency},
                {"setmaxnreg", decodeSetMaxRegisters}});
}

} // namespace croq::sim
