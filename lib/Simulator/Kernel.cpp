//===- Kernel.cpp - Modules and special registers -------------------------===//

#include "Kernel.h"

#include "Launch.h"

#include <cstring>

namespace croq::sim {

using syntax::Expression;
using syntax::reject;
using syntax::Variable;

static uint64_t evaluate(const Module &module, const Variable &variable,
                         const Expression &value) {
  if (value.isLiteral())
    return value.getBitsAs(variable.type);
  auto found = module.symbols.find(value.name);
  if (found == module.symbols.end())
    reject(variable.line, "an initial value of '", variable.name,
           "' is neither a number nor the address of a variable");
  const Symbol &symbol = found->second;
  return symbol.address + value.value +
         (value.isGeneric ? getWindow(symbol.space) : 0);
}

Module::Module(std::string ptx, GlobalMemory &memory)
    : text(std::move(ptx)), syntax(syntax::parse(text)) {
  constexpr uint64_t maxConstantBytes = 64 << 10;
  for (const Variable &variable : syntax.variables) {
    uint64_t address = 0;
    if (variable.space == Space::Shared)
      continue;
    if (variable.space == Space::Global) {
      address = memory.allocate(variable.bytes, Fill::Zero).getAddress();
    } else if (variable.space == Space::Const) {
      address = alignTo(constants.size(), variable.alignment);
      if (address + variable.bytes > maxConstantBytes)
        reject(variable.line, "constants exceed ", maxConstantBytes, " bytes");
      constants.resize(address + variable.bytes);
    } else {
      reject(variable.line, "'", variable.name, "' must be in a function");
    }
    symbols[variable.name] = {*variable.space, address, variable.bytes};

    uint8_t *data =
        variable.space == Space::Const
            ? constants.data() + address
            : memory.find(address, 0)->touch(address, variable.bytes);
    for (const Expression &value : variable.initializer) {
      uint64_t bits = evaluate(*this, variable, value);
      std::memcpy(data, &bits, variable.type.getBytes());
      data += variable.type.getBytes();
    }
  }
}

const std::string *
Kernel::findSourceFile(const syntax::Statement &statement) const {
  auto file = module->syntax.files.find(statement.source.file);
  return statement.source.line != 0 && file != module->syntax.files.end()
             ? &file->second
             : nullptr;
}

std::string Kernel::describe(const Instruction &instruction) const {
  const syntax::Statement &statement = *instruction.statement;
  std::string text =
      concat("'", statement.getOpcode(), "' at PTX line ", statement.line);
  if (const std::string *file = findSourceFile(statement))
    text += concat(" (", *file, ":", statement.source.line, ":",
                   statement.source.column, ")");
  return text;
}

static std::map<std::string, SpecialRegister, std::less<>>
makeSpecialRegisters() {
  using Position = const ThreadPosition &;
  std::map<std::string, SpecialRegister, std::less<>> table;
  auto addConstant = [&](const std::string &name, uint64_t value) {
    table[name] = [=](Position) { return value; };
  };
  const std::pair<std::string, syntax::Extents ThreadPosition::*> vectors[] = {
      {"%tid", &ThreadPosition::thread},
      {"%ntid", &ThreadPosition::blockSize},
      {"%ctaid", &ThreadPosition::block},
      {"%nctaid", &ThreadPosition::gridSize},
      {"%clusterid", &ThreadPosition::cluster},
      {"%nclusterid", &ThreadPosition::clusterCounts},
      {"%cluster_ctaid", &ThreadPosition::blockInCluster},
      {"%cluster_nctaid", &ThreadPosition::clusterSize}};
  for (unsigned axis = 0; axis < 3; ++axis) {
    std::string suffix = {'.', char('x' + axis)};
    for (const auto &vector : vectors)
      table[vector.first + suffix] = [axis,
                                      member = vector.second](Position p) {
        return (p.*member)[axis];
      };
  }
  table["%cluster_ctarank"] = [](Position p) { return p.rank; };
  table["%cluster_nctarank"] = [](Position p) {
    return getVolume(p.clusterSize);
  };
  addConstant("%smid", 0);
  addConstant("%nsmid", 1);
  addConstant("%nwarpid", 64);
  addConstant("WARP_SZ", warpSize);
  table["%laneid"] = [](Position p) { return p.index % warpSize; };
  table["%warpid"] = [](Position p) { return p.index / warpSize; };
  table["%dynamic_smem_size"] = [](Position p) { return p.dynamicSharedBytes; };
  table["%envreg1"] = [](Position p) { return p.gridWorkspace >> 32; };
  table["%envreg2"] = [](Position p) { return uint32_t(p.gridWorkspace); };
  auto own = [](Position p) { return laneBit(p.index % warpSize); };
  table["%lanemask_eq"] = own;
  table["%lanemask_lt"] = [=](Position p) { return own(p) - 1; };
  table["%lanemask_le"] = [=](Position p) { return 2 * own(p) - 1; };
  table["%lanemask_ge"] = [=](Position p) { return ~(own(p) - 1); };
  table["%lanemask_gt"] = [=](Position p) { return ~(2 * own(p) - 1); };
  return table;
}

SpecialRegister findSpecialRegister(std::string_view name) {
  static const auto table = makeSpecialRegisters();
  auto found = table.find(name);
  return found == table.end() ? nullptr : found->second;
}

} // namespace croq::sim
