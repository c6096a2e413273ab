//===- GlobalMemory.h - The device's allocations ----------------*- C++ -*-===//

#ifndef CROQ_LIB_SIMULATOR_GLOBALMEMORY_H
#define CROQ_LIB_SIMULATOR_GLOBALMEMORY_H

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <string>

namespace croq::sim {

/// Zeroed host memory that is committed when it is touched.
class Mapping {
public:
  explicit Mapping(uint64_t bytes);
  Mapping(const Mapping &) = delete;
  Mapping &operator=(const Mapping &) = delete;
  ~Mapping();

  uint8_t *getData() const { return data; }

private:
  uint8_t *data;
  uint64_t bytes;
};

enum class Fill : uint8_t { Poison, Zero };

/// Its device address is its host address.
class Allocation {
public:
  Allocation(uint64_t bytes, Fill fill);

  uint64_t getAddress() const { return uint64_t(storage.getData()); }
  uint64_t getSize() const { return size; }

  bool contains(uint64_t address, uint64_t bytes) const {
    uint64_t offset = address - getAddress();
    return offset <= size && bytes <= size - offset;
  }

  /// The bytes of a contained, non-empty range, poisoned if they are fresh.
  uint8_t *touch(uint64_t address, uint64_t bytes) const {
    uint64_t offset = address - getAddress();
    if (fill == Fill::Poison)
      for (uint64_t page = offset / pageBytes;
           page <= (offset + bytes - 1) / pageBytes; ++page)
        if (getState(page).load(std::memory_order_acquire) != Ready)
          poison(page);
    return storage.getData() + offset;
  }

  /// For the sanitizer: a bit for each of the 16 aligned bytes around
  /// `address`, set if the byte has been given a value.
  uint16_t &getDefinedBytes(uint64_t address) const {
    auto *masks = reinterpret_cast<uint16_t *>(definedBytes.getData());
    uint16_t &mask = masks[(address - getAddress()) / 16];
    if (fill == Fill::Zero)
      mask = UINT16_MAX;
    return mask;
  }
  void define(uint64_t address, uint64_t bytes) const;

  /// Unused addresses after each allocation, so that an overrun does not land
  /// in the next one.
  static constexpr uint64_t gapBytes = 1 << 20;

private:
  enum PageState : uint8_t { Fresh, Filling, Ready };
  static constexpr uint64_t pageBytes = 4096;

  /// The pages' states lie in the gap, where no kernel can reach them.
  std::atomic_ref<uint8_t> getState(uint64_t page) const {
    return std::atomic_ref(storage.getData()[size + page]);
  }
  void poison(uint64_t page) const;

  Mapping storage, definedBytes;
  uint64_t size;
  Fill fill;
};

class GlobalMemory {
public:
  const Allocation &allocate(uint64_t bytes, Fill fill);
  void free(uint64_t address);

  /// The allocation that holds the whole range, or null.
  const Allocation *find(uint64_t address, uint64_t bytes) const;

  /// Places an address in relation to the nearest allocation.
  std::string describe(uint64_t address) const;

private:
  std::map<uint64_t, std::unique_ptr<Allocation>> allocations;
};

} // namespace croq::sim

#endif // CROQ_LIB_SIMULATOR_GLOBALMEMORY_H
