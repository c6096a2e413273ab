//===- Signature.h - What a compiled function takes -------------*- C++ -*-===//

#ifndef CROQ_TARGET_SIGNATURE_H
#define CROQ_TARGET_SIGNATURE_H

#include "croq/Runtime/CAPI.h"
#include "mlir/IR/Types.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace croq {

/// The symbols of host code. An entry is a CroqEntry, followed by a function's
/// name; an image is a CroqImage, followed by the name of a `gpu.module`.
constexpr llvm::StringLiteral kEntryPrefix = "croq_entry_";
constexpr llvm::StringLiteral kImagePrefix = "croq_image_";
constexpr llvm::StringLiteral kSignaturesSymbol = "croq_signatures";

struct ElementType {
  enum class Kind { Bool, Signed, Unsigned, Float };

  CroqType code;
  /// As `.co` spells it.
  llvm::StringRef name;
  Kind kind;
  unsigned bytes;
};

/// Indexed by CroqType.
llvm::ArrayRef<ElementType> getElementTypes();

/// Returns null for an unknown name.
const ElementType *lookupElementType(llvm::StringRef name);

/// Returns null for a type that cannot cross the ABI. Signless integers and
/// `index` count as signed.
const ElementType *lookupElementType(mlir::Type type);

/// A parameter or a result.
struct Parameter {
  enum class Storage { Global, Host, Scalar };
  /// Any value, a fixed value, or a symbol.
  using Extent = std::variant<std::monostate, int64_t, std::string>;

  std::string name;
  const ElementType *type = nullptr;
  Storage storage = Storage::Scalar;
  std::vector<Extent> shape;
  bool written = false;
  /// A scalar of 64 bits that holds a CUstream.
  bool isStream = false;
};

struct Signature {
  std::string name;
  std::vector<Parameter> parameters;
  std::optional<Parameter> result;
};

/// The content of `croq_signatures`.
struct Signatures {
  std::string arch;
  std::vector<Signature> functions;
};

std::string printSignatures(const Signatures &signatures);
llvm::Expected<Signatures> parseSignatures(llvm::StringRef json);

} // namespace croq

#endif // CROQ_TARGET_SIGNATURE_H
