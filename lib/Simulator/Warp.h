//===- Warp.h - Registers and control flow of 32 threads --------*- C++ -*-===//
//
// Each lane has its own position in the code. The lanes at the lowest position
// run together, which reconverges them; lanes that must wait, or that have run
// for long, give way to the others.
//
//===----------------------------------------------------------------------===//

#ifndef CROQ_LIB_SIMULATOR_WARP_H
#define CROQ_LIB_SIMULATOR_WARP_H

#include "Sanitizer/RegisterFences.h"
#include "Sanitizer/Sanitizer.h"
#include "WgmmaQueue.h"

namespace croq::sim {

class Block;

class Warp {
public:
  Warp(Block &block, unsigned index);
  Warp(const Warp &) = delete;
  Warp &operator=(const Warp &) = delete;

  void start();
  /// Runs about `budget` instructions, and returns how many it completed.
  uint64_t takeTurn(uint32_t budget);

  Block &getBlock() const { return block; }
  BlockMemory &getMemory() const { return memory; }
  WgmmaQueue &getWgmmaQueue() { return wgmmaQueue; }
  const RegisterFences &getRegisterFences() const { return registerFences; }
  void fenceWgmma();
  unsigned getIndex() const { return index; }
  unsigned getThread(unsigned lane) const { return index * warpSize + lane; }
  LaneMask getLiveLanes() const { return live; }
  const Instruction &getInstruction() const { return kernel.code[position]; }
  Actor getActor(unsigned lane) const {
    return {firstActor + lane, &getInstruction()};
  }
  /// Null if it is off.
  Sanitizer *getSanitizer() const { return sanitizer; }
  /// Calls `fn(ordering, thread)` for each lane, if the sanitizer is on.
  template <typename Fn>
  void order(LaneMask lanes, Fn fn) const {
    if (sanitizer)
      forEachLane(lanes, [&](unsigned lane) {
        fn(sanitizer->getOrdering(), firstActor + lane);
      });
  }
  uint64_t getClock() const { return clock; }

  //===--------------------------------------------------------------------===//
  // Data
  //===--------------------------------------------------------------------===//

  const Lanes &read(Operand operand) const {
    return (operand.isConstant ? kernel.constants : registers)[operand.slot];
  }
  Lanes &write(Operand operand) { return registers[operand.slot]; }
  LaneMask read(Predicate predicate) const {
    return predicates[predicate.slot] ^ predicate.inversion;
  }
  void write(Predicate predicate, LaneMask lanes, LaneMask value) {
    LaneMask &bits = predicates[predicate.slot];
    bits = (bits & ~lanes) | (value & lanes);
  }

  /// Like forEachLane, and a fault names the lane's thread.
  template <typename Fn>
  void forEachThread(LaneMask lanes, Fn fn) {
    forEachLane(lanes, [&](unsigned lane) { fn(currentLane = lane); });
    currentLane = warpSize;
  }

  uint64_t resolve(const Address &address, unsigned lane) const {
    uint64_t value = read(address.base)[lane] + address.offset;
    bool isWide =
        address.space == Space::Generic || address.space == Space::Global;
    return isWide ? value : uint32_t(value);
  }
  /// For an operand that must be in shared memory, even if it is generic.
  uint32_t resolveShared(const Address &address, unsigned lane) const;

  struct Location {
    Block &block;
    uint32_t address;
  };
  /// The block of the cluster that such an operand is in, and its address
  /// there.
  Location locateShared(const Address &address, unsigned lane) const;

  /// A naturally aligned access.
  uint8_t *access(AccessKind kind, const Address &address, unsigned lane,
                  uint32_t bytes) {
    return memory.access({kind, address.space, resolve(address, lane), bytes,
                          bytes, getThread(lane), address.reachesCluster});
  }

  //===--------------------------------------------------------------------===//
  // Control, for the lanes of the current instruction
  //===--------------------------------------------------------------------===//

  void jump(LaneMask lanes, uint32_t label);
  void exit(LaneMask lanes);
  /// The lanes try the instruction again later. `reason` follows "waiting for".
  void stall(LaneMask lanes, const char *reason);
  /// The lanes stay at the instruction until they are woken.
  void sleep(LaneMask lanes);
  void wake(LaneMask lanes);
  /// The lanes found an mbarrier's phase incomplete, so others should run.
  void yieldAfterPoll(unsigned lane, uint32_t barrier);

  /// Stalls `lanes`, and returns false, unless all live `members` are there.
  bool gather(LaneMask lanes, LaneMask members = allLanes);
  /// The same for the members that each lane names.
  bool gather(LaneMask lanes, Operand members);
  /// The same for an instruction that needs all 32 lanes.
  bool gatherFullWarp(LaneMask lanes);
  /// `bar.warp.sync`, whose members may be at different instructions.
  void synchronize(LaneMask lanes, Operand members);

  /// What `setmaxnreg` has given each thread.
  uint32_t registerAllowance = 0;

  //===--------------------------------------------------------------------===//
  // Deadlocks
  //===--------------------------------------------------------------------===//

  bool isSpinning() const { return spinning != 0; }
  /// Lets spinning lanes look again, since another block has run.
  void retrySpinning() { spinning = 0; }
  /// Where a live lane waits, and for what.
  std::string describeWait(unsigned lane) const;

private:
  /// The state at a backward branch. If it recurs and memory has not changed,
  /// the lanes will loop until something else changes it.
  struct SpinProbe {
    uint64_t changeCount = 0;
    uint64_t quietLoops = 0;
    unsigned comparisonsLeft = 0;
    uint32_t position = 0;
    LaneMask lanes = 0;
    std::vector<Lanes> registers;
    std::vector<LaneMask> predicates;
  };

  struct Poll {
    const Instruction *instruction = nullptr;
    uint32_t barrier = 0;
    uint64_t changeCount = 0;
  };

  LaneMask selectLanes(LaneMask ready, uint32_t &nextOccupied);
  void run(LaneMask lanes, uint32_t nextOccupied, uint64_t deadline);
  void runProfiled(const Instruction &instruction, Profile &profile);
  bool branch(LaneMask lanes, LaneMask taken, uint32_t target);
  void moveLanes(LaneMask lanes, uint32_t target);
  void hold(LaneMask lanes);
  bool isInSpin(LaneMask lanes);
  bool matchesProbe(LaneMask lanes) const;
  LaneMask getMembers(LaneMask lanes, Operand members);
  [[noreturn]] void report(const Fault &error) const;

  Block &block;
  const Kernel &kernel;
  BlockMemory &memory;
  Sanitizer *sanitizer;
  unsigned index;
  unsigned firstActor; ///< The number of lane 0 in the cluster.
  std::vector<Lanes> registers;
  std::vector<LaneMask> predicates;
  WgmmaQueue wgmmaQueue;
  RegisterFences registerFences;

  std::array<uint32_t, warpSize> positions{};
  LaneMask live = 0;
  LaneMask asleep = 0;
  LaneMask spinning = 0;
  LaneMask resting = 0; ///< Have given way for the rest of this turn.
  LaneMask atWarpBarrier = 0, pastWarpBarrier = 0;

  uint32_t position = 0;    ///< Of the running lanes.
  LaneMask activeLanes = 0; ///< Those of them whose guard holds.
  LaneMask held = 0;        ///< Those that do not go on to the next one.
  bool isInterrupted = false;
  unsigned currentLane = warpSize;
  uint64_t clock = 0; ///< Instructions completed.
  uint32_t longTurns = 0;

  SpinProbe probe;
  uint64_t spinningSince = 0; ///< A change count.
  std::array<const char *, warpSize> stallReasons{};
  std::array<Poll, warpSize> polls{};
};

} // namespace croq::sim

#endif // CROQ_LIB_SIMULATOR_WARP_H
