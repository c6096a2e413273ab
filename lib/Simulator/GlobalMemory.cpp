//===- GlobalMemory.cpp - The device's allocations ------------------------===//

#include "GlobalMemory.h"

#include "Support.h"
#include "croq/Runtime/Device.h"

#include <algorithm>
#include <cstring>
#include <sys/mman.h>
#include <thread>

namespace croq::sim {

using runtime::DeviceError;

Mapping::Mapping(uint64_t bytes) : bytes(std::max<uint64_t>(bytes, 1)) {
  void *mapped = mmap(nullptr, this->bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapped == MAP_FAILED)
    throw DeviceError(concat("out of memory: cannot map ", bytes, " bytes"));
  data = static_cast<uint8_t *>(mapped);
}

Mapping::~Mapping() { munmap(data, bytes); }

Allocation::Allocation(uint64_t bytes, Fill fill)
    : storage(bytes + bytes / pageBytes + gapBytes),
      definedBytes(alignTo(bytes, 16) / 8), size(bytes), fill(fill) {}

void Allocation::define(uint64_t address, uint64_t bytes) const {
  for (uint64_t end = address + bytes; address < end;
       address = alignTo(address + 1, 16))
    getDefinedBytes(address) |= lowBits(std::min<uint64_t>(end - address, 16))
                                << address % 16;
}

void Allocation::poison(uint64_t page) const {
  uint8_t expected = Fresh;
  if (getState(page).compare_exchange_strong(expected, Filling)) {
    uint64_t offset = page * pageBytes;
    std::memset(storage.getData() + offset, poisonByte,
                std::min(pageBytes, size - offset));
    getState(page).store(Ready);
  }
  while (getState(page).load() != Ready)
    std::this_thread::yield();
}

const Allocation &GlobalMemory::allocate(uint64_t bytes, Fill fill) {
  constexpr uint64_t maxBytes = uint64_t(1) << 40;
  if (bytes > maxBytes)
    throw DeviceError(concat("out of memory: cannot allocate ", bytes,
                             " bytes; the limit is ", maxBytes));
  auto allocation = std::make_unique<Allocation>(bytes, fill);
  uint64_t address = allocation->getAddress();
  return *(allocations[address] = std::move(allocation));
}

void GlobalMemory::free(uint64_t address) {
  if (address != 0 && !allocations.erase(address))
    throw DeviceError(concat("cannot free ", describe(address)));
}

const Allocation *GlobalMemory::find(uint64_t address, uint64_t bytes) const {
  auto after = allocations.upper_bound(address);
  if (after == allocations.begin())
    return nullptr;
  const Allocation &allocation = *std::prev(after)->second;
  return allocation.contains(address, bytes) ? &allocation : nullptr;
}

std::string GlobalMemory::describe(uint64_t address) const {
  constexpr uint64_t reach = Allocation::gapBytes / 2;
  auto after = allocations.upper_bound(address + reach);
  if (after != allocations.begin()) {
    const Allocation &nearest = *std::prev(after)->second;
    auto offset = int64_t(address - nearest.getAddress());
    if (offset < int64_t(nearest.getSize() + reach))
      return concat("offset ", offset, " of a global allocation of ",
                    nearest.getSize(), " bytes");
  }
  return concat("address 0x", std::hex, address,
                ", which is in no global allocation");
}

} // namespace croq::sim
