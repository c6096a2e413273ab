//===- SystemCalls.cpp - Functions that the driver supplies ---------------===//

#include "SystemCalls.h"

#include "Block.h"

#include <cstdio>
#include <cstring>

namespace croq::sim {
namespace {

/// One thread's view of memory.
struct Caller {
  template <typename T>
  T load(uint64_t address, Space space = Space::Generic) const {
    T value;
    std::memcpy(&value, locate<T>(AccessKind::Read, space, address), sizeof(T));
    return value;
  }

  template <typename T>
  uint8_t *locate(AccessKind kind, Space space, uint64_t address) const {
    return memory.access({kind, space, address, sizeof(T), sizeof(T), thread});
  }

  std::string loadString(uint64_t address) const {
    std::string text;
    while (char c = load<char>(address++))
      text += c;
    return text;
  }

  std::string loadStringArgument(const Symbol &argument) const {
    return loadString(load<uint64_t>(argument.address, argument.space));
  }

  BlockMemory &memory;
  unsigned thread;
};

template <typename T>
std::string formatOnHost(const std::string &specification, T value) {
  constexpr int maxLength = 1 << 20;
  int length = std::snprintf(nullptr, 0, specification.c_str(), value);
  if (length < 0 || length > maxLength)
    fault("'", specification, "' gives more than ", maxLength, " characters");
  std::string text(length, '\0');
  std::snprintf(text.data(), length + 1, specification.c_str(), value);
  return text;
}

/// Formats the arguments of `vprintf`, which lie in turn, each aligned.
class Formatter {
public:
  Formatter(Caller caller, uint64_t arguments)
      : caller(caller), next(arguments) {}

  std::string format(std::string_view rest) {
    std::string text;
    for (size_t at = 0; (at = rest.find('%')) != std::string_view::npos;) {
      text += rest.substr(0, at);
      rest.remove_prefix(at + 1);
      std::string flags = "%" + takeAny(rest, "-+ #0");
      flags += takeAny(rest, "0123456789");
      if (rest.starts_with('.')) {
        rest.remove_prefix(1);
        flags += "." + takeAny(rest, "0123456789");
      }
      std::string size = takeAny(rest, "hl");
      if (rest.empty())
        fault("the format ends within a conversion");
      text += convert(flags, size, rest.front());
      rest.remove_prefix(1);
    }
    return text.append(rest);
  }

  int32_t getArgumentCount() const { return argumentCount; }

private:
  static std::string takeAny(std::string_view &text, const char *characters) {
    std::string run(text.substr(0, text.find_first_not_of(characters)));
    text.remove_prefix(run.size());
    return run;
  }

  template <typename T>
  T take() {
    ++argumentCount;
    next = alignTo(next, sizeof(T)) + sizeof(T);
    return caller.load<T>(next - sizeof(T));
  }

  std::string convert(const std::string &flags, const std::string &size,
                      char conversion) {
    auto isAnyOf = [&](std::string_view conversions) {
      return conversions.find(conversion) != std::string_view::npos;
    };
    if (conversion == '%')
      return "%";
    if (conversion == 'c')
      return formatOnHost(flags + 'c', take<int>());
    if (conversion == 's')
      return formatOnHost(flags + 's',
                          caller.loadString(take<uint64_t>()).c_str());
    if (conversion == 'p')
      return concat("0x", std::hex, take<uint64_t>());
    if (isAnyOf("aAeEfFgG"))
      return formatOnHost(flags + conversion, take<double>());
    if (isAnyOf("diouxX") && (size == "l" || size == "ll"))
      return formatOnHost(flags + "ll" + conversion, take<long long>());
    if (isAnyOf("diouxX") && (size.empty() || size == "h" || size == "hh"))
      return formatOnHost(flags + size + conversion, take<int>());
    fault("the conversion '", flags, size, conversion, "' is not supported");
  }

  Caller caller;
  uint64_t next;
  int32_t argumentCount = 0;
};

Action makePrint(Symbol result, Symbol format, Symbol values) {
  return [=](Warp &warp, LaneMask lanes) {
    warp.forEachThread(lanes, [&](unsigned lane) {
      Caller caller{warp.getMemory(), warp.getThread(lane)};
      Formatter formatter(caller,
                          caller.load<uint64_t>(values.address, values.space));
      warp.getBlock().getOutput() +=
          formatter.format(caller.loadStringArgument(format));
      int32_t count = formatter.getArgumentCount();
      std::memcpy(caller.locate<int32_t>(AccessKind::Write, result.space,
                                         result.address),
                  &count, sizeof(count));
    });
  };
}

Action makeAssertFail(Symbol message, Symbol file, Symbol line) {
  return [=](Warp &warp, LaneMask lanes) {
    Caller caller{warp.getMemory(), warp.getThread(firstLane(lanes))};
    fault("the assertion '", caller.loadStringArgument(message), "' at ",
          caller.loadStringArgument(file), ":",
          caller.load<uint32_t>(line.address, line.space), " failed");
  };
}

} // namespace

Action makeSystemCall(std::string_view name, const std::vector<Symbol> &results,
                      const std::vector<Symbol> &arguments) {
  if (name == "vprintf" && results.size() == 1 && arguments.size() == 2)
    return makePrint(results[0], arguments[0], arguments[1]);
  if (name == "__assertfail" && results.empty() && arguments.size() == 5)
    return makeAssertFail(arguments[0], arguments[1], arguments[2]);
  return nullptr;
}

} // namespace croq::sim
