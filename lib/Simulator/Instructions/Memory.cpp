//===- Memory.cpp - Loads, stores and atomics -----------------------------===//

#include "../Atomic.h"
#include "Lanewise.h"

#include <cstring>

namespace croq::sim {
namespace {

/// Null if it is off, or has no concern with the address.
Sanitizer *getSanitizer(const Warp &warp, const Address &address) {
  bool isPrivate = address.space == Space::Local ||
                   address.space == Space::Param ||
                   address.space == Space::Const;
  return isPrivate ? nullptr : warp.getSanitizer();
}

template <typename T>
Action makeLoad(std::vector<Operand> results, Address address,
                Semantics semantics) {
  return [=](Warp &warp, LaneMask lanes) {
    uint32_t bytes = results.size() * sizeof(T);
    warp.forEachThread(lanes, [&](unsigned lane) {
      const uint8_t *from = warp.access(AccessKind::Read, address, lane, bytes);
      if (Sanitizer *sanitizer = getSanitizer(warp, address))
        sanitizer->load(warp.getActor(lane), from, bytes, semantics);
      for (Operand result : results) {
        T value;
        std::memcpy(&value, from, sizeof(T));
        warp.write(result)[lane] = value;
        from += sizeof(T);
      }
    });
  };
}

template <typename T>
Action makeStore(std::vector<Operand> values, Address address,
                 Semantics semantics) {
  return [=](Warp &warp, LaneMask lanes) {
    uint32_t bytes = values.size() * sizeof(T);
    warp.forEachThread(lanes, [&](unsigned lane) {
      uint8_t *to = warp.access(AccessKind::Write, address, lane, bytes);
      for (Operand operand : values) {
        auto value = T(warp.read(operand)[lane]);
        std::memcpy(to, &value, sizeof(T));
        to += sizeof(T);
      }
      if (Sanitizer *sanitizer = getSanitizer(warp, address))
        sanitizer->store(warp.getActor(lane), to - bytes, bytes, semantics);
    });
  };
}

template <typename Fn>
Action withStorageType(Type type, Fn fn) {
  switch (type.getBits()) {
  case 8:
    return type.isSigned() ? fn(int8_t()) : fn(uint8_t());
  case 16:
    return type.isSigned() ? fn(int16_t()) : fn(uint16_t());
  case 32:
    return type.isSigned() ? fn(int32_t()) : fn(uint32_t());
  default:
    return fn(uint64_t());
  }
}

/// The modifiers that loads, stores and atomics share.
struct AccessForm {
  AccessForm(Decoder &d, std::string_view impliedOrder)
      : type(d.takeType()), width(d.takeVectorWidth()),
        space(d.acceptSpace().value_or(Space::Generic)),
        semantics(d.takeSemantics(impliedOrder)) {
    d.ignoreCacheHints();
    d.require(type.kind != Kind::Pred && getBytes() <= 16);
  }

  uint32_t getBytes() const { return width * type.getBytes(); }

  /// Other blocks run on other host threads, so the host must keep the order.
  Action order(Action action) const {
    if (!semantics.acquires && !semantics.releases)
      return action;
    return [action = std::move(action)](Warp &warp, LaneMask lanes) {
      std::atomic_thread_fence(std::memory_order_seq_cst);
      action(warp, lanes);
      std::atomic_thread_fence(std::memory_order_seq_cst);
    };
  }

  Type type;
  unsigned width;
  Space space;
  Semantics semantics;
};

Action decodeLoad(Decoder &d) {
  d.accept("nc");
  AccessForm form(d, "weak");
  auto results = d.destinations(d[0], form.width, form.type);
  Address address = d.address(d[1], form.space);
  return form.order(withStorageType(form.type, [&]<typename T>(T) {
    return makeLoad<T>(results, address, form.semantics);
  }));
}

Action decodeStore(Decoder &d) {
  AccessForm form(d, "weak");
  Address address = d.address(d[0], form.space);
  auto values = d.sources(d[1], form.width, form.type);
  return form.order(withStorageType(form.type, [&]<typename T>(T) {
    return makeStore<std::make_unsigned_t<T>>(values, address, form.semantics);
  }));
}

/// `atom`, or without a result `red`.
template <bool hasResult>
Action decodeAtomic(Decoder &d) {
  AccessForm form(d, "relaxed");
  Type type = form.type;
  d.accept("noftz");
  std::optional<Atomic::Op> op = Atomic::parseOp(d.acceptIf(
      [](std::string_view name) { return Atomic::parseOp(name).has_value(); }));
  d.require(op && type.getBits() >= 16 && !type.isFp8());
  d.require(!type.isFloat() || op == Atomic::Add ||
            (type.isHalf() && op <= Atomic::Max));
  auto results = hasResult ? d.destinations(d[0], form.width, type)
                           : std::vector<Operand>(form.width);
  Address address = d.address(d[hasResult], form.space);
  auto operands = d.sources(d[hasResult + 1], form.width, type);
  Operand replacement =
      op == Atomic::Cas ? d.source(d[hasResult + 2], type) : d.constant(0);
  bool mayEmulateByte = op == Atomic::Cas && form.getBytes() == 2 &&
                        !form.semantics.acquires && !form.semantics.releases;
  return [=](Warp &warp, LaneMask lanes) {
    warp.forEachThread(lanes, [&](unsigned lane) {
      uint32_t begin = 0, end = form.getBytes();
      // No atomic is narrower, so a byte that this would leave as it is counts
      // as untouched.
      if (mayEmulateByte) {
        uint64_t change =
            warp.read(operands[0])[lane] ^ warp.read(replacement)[lane];
        begin = (change & 0xff) == 0;
        end -= (change & 0xff00) == 0;
      }
      uint8_t *target = warp.getMemory().access(
          {AccessKind::Update, address.space, warp.resolve(address, lane), end,
           form.getBytes(), warp.getThread(lane), address.reachesCluster});
      Space space = address.space == Space::Generic
                        ? getSpaceOf(warp.resolve(address, lane))
                        : address.space;
      if (space == Space::Local)
        fault("an atomic cannot reach local memory");
      Atomic atomic{*op, type,
                    type.kind == Kind::F32 && space == Space::Global};
      for (unsigned index = 0; index < form.width; ++index) {
        Atomic::Outcome outcome = atomic.apply(target + index * type.getBytes(),
                                               warp.read(operands[index])[lane],
                                               warp.read(replacement)[lane]);
        warp.write(results[index])[lane] = outcome.old;
        if (outcome.changed)
          warp.getMemory().noteChange();
      }
      if (Sanitizer *sanitizer = warp.getSanitizer(); sanitizer && begin < end)
        sanitizer->update(warp.getActor(lane), target + begin, end - begin,
                          form.semantics, op != Atomic::Exch);
    });
  };
}

Action decodeProxyFence(Decoder &d) {
  std::string_view proxy =
      d.expectAny({"async", "alias", "tensormap::generic"});
  d.acceptSpace();
  if (d.takeSemantics("relaxed").acquires && proxy.starts_with("tensormap")) {
    d.address(d[0], Space::Generic);
    d.require(d.immediate(d[1]) == sizeof(CroqTensorMap));
  }
  return [isAsync = proxy == "async"](Warp &warp, LaneMask lanes) {
    if (isAsync)
      warp.order(lanes, std::mem_fn(&Ordering::fenceProxy));
  };
}

Action decodeFence(Decoder &d) {
  if (d.accept("proxy"))
    return decodeProxyFence(d);
  d.acceptAny({"gl", "mbarrier_init"});
  return [semantics = d.takeSemantics("acq_rel")](Warp &warp, LaneMask lanes) {
    std::atomic_thread_fence(std::memory_order_seq_cst);
    warp.order(lanes, [&](Ordering &ordering, unsigned thread) {
      ordering.fence(thread, semantics);
    });
  };
}

Action decodePrefetch(Decoder &d) {
  Space space = d.acceptSpace().value_or(Space::Generic);
  d.expectAny({"L1", "L2", "L2::evict_last", "L2::evict_normal", "tensormap"});
  d.address(d[0], space);
  return [](Warp &, LaneMask) {};
}

Action decodeCreatePolicy(Decoder &d) {
  bool isRange = d.expectAny({"fractional", "range"}) == "range";
  d.expect("b64");
  for (unsigned priority = 0; priority < 2; ++priority)
    d.acceptIf([](std::string_view name) { return name.starts_with("L2::"); });
  if (isRange) {
    d.accept("global");
    d.address(d[1], Space::Global);
    d.source(d[2], b32);
    d.source(d[3], b32);
  } else if (d.getOperandCount() > 1) {
    d.source(d[1], b32);
  }
  return mapLanes(d.destination(d[0], b64), std::identity(), d.constant(0));
}

} // namespace

void addMemoryInstructions(InstructionTable &table) {
  table.insert({{"ld", decodeLoad},
                {"ldu", decodeLoad},
                {"st", decodeStore},
                {"atom", decodeAtomic<true>},
                {"red", decodeAtomic<false>},
                {"fence", decodeFence},
                {"membar", decodeFence},
                {"prefetch", decodePrefetch},
                {"prefetchu", decodePrefetch},
                {"createpolicy", decodeCreatePolicy}});
}

} // namespace croq::sim
