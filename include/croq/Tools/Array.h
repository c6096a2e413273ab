//===- Array.h - Dense arrays on the host -----------------------*- C++ -*-===//

#ifndef CROQ_TOOLS_ARRAY_H
#define CROQ_TOOLS_ARRAY_H

#include "croq/Target/Signature.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/MemoryBuffer.h"

#include <memory>

namespace croq {

/// A row-major array that owns its data. A scalar has rank 0.
class Array {
public:
  /// The elements are uninitialised.
  static llvm::Expected<Array> allocate(const ElementType &type,
                                        llvm::ArrayRef<int64_t> shape);

  /// Fails if the size does not fit in 63 bits.
  static llvm::Expected<int64_t> countBytes(const ElementType &type,
                                            llvm::ArrayRef<int64_t> shape);

  const ElementType &getType() const { return *type; }
  llvm::ArrayRef<int64_t> getShape() const { return shape; }
  llvm::MutableArrayRef<char> getBytes() const { return buffer->getBuffer(); }

  /// Sets every element to the number that `text` spells.
  llvm::Error fill(llvm::StringRef text);

  /// Draws floats from [-1, 1), signed integers from [-8, 8) and unsigned ones
  /// from [0, 16). A seed gives the same values on every machine.
  void fillRandomly(uint64_t seed);

  /// Spells the first element.
  std::string printScalar() const;

private:
  Array(const ElementType &type, llvm::ArrayRef<int64_t> shape,
        std::unique_ptr<llvm::WritableMemoryBuffer> buffer)
      : type(&type), shape(shape), buffer(std::move(buffer)) {}

  const ElementType *type;
  llvm::SmallVector<int64_t> shape;
  std::unique_ptr<llvm::WritableMemoryBuffer> buffer;
};

/// Formats as "[2, 3]".
std::string printShape(llvm::ArrayRef<int64_t> shape);

} // namespace croq

#endif // CROQ_TOOLS_ARRAY_H
