//===- Profile.cpp - What each line of source costs -----------------------===//

#include "Profile.h"

#include <algorithm>
#include <iomanip>

namespace croq::sim {

constexpr uint64_t sectorBytes = 32;
constexpr unsigned bankCount = 32, bankBytes = 4;

void Profile::startLaunch(const Kernel &kernel) {
  auto found = std::ranges::find(kernels, &kernel, &KernelCounts::kernel);
  running = found != kernels.end()
                ? &*found
                : &kernels.emplace_back(KernelCounts{
                      &kernel, 0, std::vector<Counts>(kernel.code.size())});
  ++running->launches;
}

/// The others reach shared memory at the hardware's own pace.
static bool hasBankConflicts(const syntax::Statement &statement) {
  constexpr std::string_view names[] = {"ld",       "st",       "atom", "red",
                                        "ldmatrix", "stmatrix", "cp"};
  return std::ranges::count(names, statement.name) != 0 &&
         std::ranges::none_of(statement.modifiers, [](std::string_view name) {
           return name == "bulk" || name == "mbarrier" ||
                  name.starts_with("wait");
         });
}

void Profile::finish(const Instruction &instruction) {
  Counts &counts = getCounts(instruction);
  ++counts.instructions;
  if (accesses.empty())
    return;
  if (hasBankConflicts(*instruction.statement))
    countConflicts(counts);
  countSectors(counts);
}

void Profile::countSectors(Counts &counts) {
  std::erase_if(accesses, [](const Access &access) {
    return access.space != Space::Global;
  });
  std::ranges::sort(accesses, {}, &Access::address);
  uint64_t reached = 0;
  for (const Access &access : accesses) {
    uint64_t end = access.address + access.bytes;
    if (end <= reached)
      continue;
    uint64_t bytes = end - std::max(access.address, reached);
    counts.bytesRead += access.kind != AccessKind::Write ? bytes : 0;
    counts.bytesWritten += access.kind != AccessKind::Read ? bytes : 0;
    counts.distinctBytes += bytes;
    counts.sectors +=
        alignTo(end, sectorBytes) / sectorBytes -
        std::max(access.address, alignTo(reached, sectorBytes)) / sectorBytes;
    reached = end;
  }
}

/// A request serves as many lanes as ask for 128 bytes. It takes one more pass
/// for each further word in its busiest bank.
void Profile::countConflicts(Counts &counts) {
  std::vector<std::pair<unsigned, uint64_t>> words; // By request and bank.
  for (const Access &access : accesses) {
    if (access.space != Space::Shared)
      continue;
    unsigned width = std::max(access.bytes / bankBytes, 1u);
    unsigned request = access.thread % warpSize * width / bankCount;
    for (uint64_t word = access.address / bankBytes, end = word + width;
         word < end; ++word)
      words.emplace_back(request * bankCount + word % bankCount, word);
  }
  std::ranges::sort(words);
  words.erase(std::unique(words.begin(), words.end()), words.end());
  std::array<unsigned, 4> passes{};
  for (size_t index = 0, depth = 0; index < words.size(); ++index) {
    unsigned slot = words[index].first;
    depth = index != 0 && words[index - 1].first == slot ? depth + 1 : 1;
    passes[slot / bankCount] =
        std::max<unsigned>(passes[slot / bankCount], depth);
  }
  for (unsigned count : passes) {
    counts.sharedRequests += count != 0;
    counts.conflicts += count - (count != 0);
  }
}

//===----------------------------------------------------------------------===//
// The table
//===----------------------------------------------------------------------===//

template <typename... Cells>
static std::string formatRow(const std::string &label, const Cells &...cells) {
  return concat(concat(std::setw(14), cells)..., "  ", label, "\n");
}

void Profile::Counts::add(const Counts &other) {
  for (uint64_t Counts::*member :
       {&Counts::instructions, &Counts::bytesRead, &Counts::bytesWritten,
        &Counts::distinctBytes, &Counts::sectors, &Counts::sharedRequests,
        &Counts::conflicts})
    this->*member += other.*member;
}

std::string Profile::Counts::format(const std::string &label) const {
  auto show = [](uint64_t value, bool applies) {
    return applies ? concat(value) : "-";
  };
  std::string efficiency =
      sectors ? concat(100 * distinctBytes / (sectors * sectorBytes), "%")
              : "-";
  return formatRow(label, instructions, show(bytesRead, bytesRead),
                   show(bytesWritten, bytesWritten), efficiency,
                   show(sharedRequests, sharedRequests),
                   show(conflicts, sharedRequests));
}

std::string Profile::KernelCounts::format() const {
  // By file, which is empty for the PTX itself, and line.
  std::map<std::pair<std::string, uint32_t>, Counts> lines;
  Counts total, unattributed;
  bool hasSource =
      std::ranges::any_of(kernel->code, [&](const Instruction &instruction) {
        return kernel->findSourceFile(*instruction.statement) != nullptr;
      });
  for (size_t index = 0; index < byInstruction.size(); ++index) {
    if (byInstruction[index].instructions == 0)
      continue;
    const syntax::Statement &statement = *kernel->code[index].statement;
    const std::string *file = kernel->findSourceFile(statement);
    Counts &row = file        ? lines[{*file, statement.source.line}]
                  : hasSource ? unattributed
                              : lines[{"", statement.line}];
    row.add(byInstruction[index]);
    total.add(byInstruction[index]);
  }
  std::string text = concat("kernel '", kernel->name, "', ", launches,
                            launches == 1 ? " launch\n" : " launches\n");
  text += formatRow("line", "instructions", "global read", "global write",
                    "sector use", "shared reqs", "conflicts");
  for (const auto &[place, counts] : lines)
    text += counts.format(place.first.empty()
                              ? concat("PTX line ", place.second)
                              : concat(place.first, ":", place.second));
  if (unattributed.instructions != 0)
    text += unattributed.format("no source line");
  return text + total.format("total");
}

std::string Profile::format() const {
  std::string text;
  for (const KernelCounts &kernel : kernels)
    text += (text.empty() ? "" : "\n") + kernel.format();
  return text;
}

} // namespace croq::sim
