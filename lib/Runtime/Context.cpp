//===- Context.cpp - Choosing and opening a device ------------------------===//

#include "Context.h"

#include "CudaDevice.h"
#include "Error.h"
#include "croq/Simulator/Simulator.h"

#include <charconv>
#include <cstdlib>
#include <cstring>

namespace croq::runtime {

static std::optional<uint64_t> readSeed() {
  const char *text = std::getenv("CROQ_SIM_SEED");
  if (!text || !*text)
    return std::nullopt;
  uint64_t seed = 0;
  const char *end = text + std::strlen(text);
  auto [rest, error] = std::from_chars(text, end, seed);
  if (error != std::errc() || rest != end)
    fail("CROQ_SIM_SEED must be an unsigned 64-bit integer, but is '", text,
         "'");
  return seed;
}

static sim::Sanitize readSanitize() {
  const char *text = std::getenv("CROQ_SIM_SANITIZE");
  std::string_view value = text && *text ? text : "1";
  if (value == "0")
    return sim::Sanitize::Off;
  if (value == "lenient")
    return sim::Sanitize::Lenient;
  if (value != "1")
    fail("CROQ_SIM_SANITIZE must be 0, 1 or lenient, but is '", text, "'");
  return sim::Sanitize::On;
}

std::unique_ptr<Device> openSimulator(std::optional<uint64_t> seed) {
  sim::Options options;
  options.seed = seed;
  options.sanitize = readSanitize();
  return sim::createSimulator(options);
}

static std::optional<int> parseGpuOrdinal(std::string_view name) {
  constexpr std::string_view prefix = "gpu:";
  if (!name.starts_with(prefix))
    return std::nullopt;
  int ordinal = 0;
  const char *end = name.data() + name.size();
  auto [rest, error] =
      std::from_chars(name.data() + prefix.size(), end, ordinal);
  if (error != std::errc() || rest != end || ordinal < 0)
    fail("expected the number of a GPU after 'gpu:', but got '", name, "'");
  return ordinal;
}

std::unique_ptr<Device> openDevice(std::string_view name) {
  if (name == "sim")
    return openSimulator(readSeed());
  if (name == "gpu")
    return openCudaDevice();
  if (std::optional<int> ordinal = parseGpuOrdinal(name))
    return openCudaDevice(ordinal);
  if (name != "auto")
    fail("the device must be auto, gpu or sim, but is '", name, "'");
  try {
    return openCudaDevice();
  } catch (const DeviceError &) {
    return openSimulator(readSeed());
  }
}

} // namespace croq::runtime
