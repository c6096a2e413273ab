//===- Spelling.cpp - Polynomials in messages -----------------------------===//

#include "Spelling.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

constexpr unsigned kMaxSpelledDepth = 3;

/// The name that the source has for a leaf; empty if it has none.
static StringRef getName(const Atom &leaf) {
  StringAttr name;
  if (leaf.kind == Atom::Extent)
    name = getSpanType(leaf.value).getSymbol(leaf.dim);
  auto argument = dyn_cast_or_null<BlockArgument>(leaf.value);
  if (argument && leaf.kind == Atom::Opaque)
    if (auto function =
            dyn_cast<func::FuncOp>(argument.getOwner()->getParentOp()))
      name = function.getArgAttrOfType<StringAttr>(argument.getArgNumber(),
                                                   TileFlowDialect::kNameAttr);
  return name ? name.getValue() : "";
}

static std::optional<std::string> spell(Prover &prover, const Poly &value,
                                        unsigned depth);

static std::optional<std::string> spell(Prover &prover, const Atom &atom,
                                        unsigned depth) {
  if (atom.isLeaf())
    return getName(atom).empty() ? std::nullopt
                                 : std::optional(getName(atom).str());
  if (depth == kMaxSpelledDepth)
    return std::nullopt;
  bool isExtreme = atom.kind == Atom::Min || atom.kind == Atom::Max;
  std::string sides[2];
  for (auto [side, poly] : llvm::zip(sides, std::array{atom.lhs, atom.rhs})) {
    std::optional<std::string> text = spell(prover, poly, depth + 1);
    if (!text)
      return std::nullopt;
    side = isExtreme || poly.getAtom() || poly.getConstant()
               ? *text
               : "(" + *text + ")";
  }
  if (isExtreme)
    return (atom.kind == Atom::Min ? "min(" : "max(") + sides[0] + ", " +
           sides[1] + ")";
  return "(" + sides[0] + (atom.kind == Atom::Mod ? " % " : " / ") + sides[1] +
         ")";
}

/// Fails if a leaf has no name.
static std::optional<std::string> spell(Prover &prover, const Poly &value,
                                        unsigned depth) {
  std::string text;
  for (const Poly::Term &term : llvm::reverse(value.getTerms())) {
    SmallVector<std::string> factors;
    std::string magnitude =
        StringRef(std::to_string(term.coefficient)).ltrim('-').str();
    if (term.atoms.empty() || magnitude != "1")
      factors.push_back(magnitude);
    for (AtomId id : term.atoms) {
      std::optional<std::string> factor = spell(prover, prover[id], depth);
      if (!factor)
        return std::nullopt;
      factors.push_back(*factor);
    }
    if (!text.empty())
      text += term.coefficient < 0 ? " - " : " + ";
    else if (term.coefficient < 0)
      text = "-";
    text += llvm::join(factors, " * ");
  }
  return text.empty() ? "0" : text;
}

std::string tileflow::spell(Prover &prover, const Poly &value) {
  return ::spell(prover, value, 0).value_or("a run-time value");
}
