//===- ScalarEmitter.h - Scalar types and arithmetic ------------*- C++ -*-===//
//
// The rules of promotion and conversion, in `arith` and `math` ops. An operand
// that is null gives a null result, and no further error.
//
//===----------------------------------------------------------------------===//

#ifndef CROQ_LIB_FRONTEND_SCALAREMITTER_H
#define CROQ_LIB_FRONTEND_SCALAREMITTER_H

#include "Entity.h"
#include "croq/Frontend/AST.h"

#include "mlir/IR/Builders.h"
#include "llvm/Support/SaveAndRestore.h"

namespace croq::frontend {

class ScalarEmitter {
protected:
  ScalarEmitter(mlir::MLIRContext *context, Diagnostics &diags)
      : builder(context), diags(diags) {}

  /// Until the result is destroyed, ops and errors are placed at `source`.
  [[nodiscard]] llvm::SaveAndRestore<SourceLoc> at(SourceLoc source) {
    return {here, source};
  }
  mlir::Location loc() const { return diags.getLocation(here); }
  mlir::InFlightDiagnostic error() { return diags.error(here); }
  Invalid unsupported(const llvm::Twine &what) {
    error() << what << " is not supported yet";
    return {};
  }

  template <typename OpT, typename... Args>
  OpT create(Args &&...args) {
    return OpT::create(builder, loc(), std::forward<Args>(args)...);
  }
  template <typename OpT, typename... Args>
  mlir::Value fold(Args &&...args) {
    return builder.createOrFold<OpT>(loc(), std::forward<Args>(args)...);
  }

  /// The type that `name` spells; null after an error.
  mlir::Type getScalarType(const ast::Word &name);
  static unsigned getBitWidth(llvm::StringRef typeName);
  static mlir::Type getSignless(mlir::Type type);
  static std::string describe(mlir::Type type);

  Scalar makeIndex(mlir::Value value) {
    return {value, builder.getIndexType()};
  }
  Scalar makeIndex(int64_t value) {
    return makeInteger(builder.getIndexType(), value);
  }
  Scalar makeInteger(mlir::Type type, int64_t value);
  Scalar makeFloat(mlir::Type type, llvm::APFloat value);

  Scalar convert(const Scalar &scalar, mlir::Type type);
  Scalar toBool(const Scalar &scalar) {
    return convert(scalar, builder.getI1Type());
  }
  /// Refuses a float, and keeps what is known of an index.
  Scalar toIndex(const Scalar &scalar);
  /// The type in which two operands meet.
  mlir::Type getCommonType(const Scalar &lhs, const Scalar &rhs);

  /// One of `- + ! ~`.
  Scalar applyUnary(llvm::StringRef op, const Scalar &operand);
  /// An arithmetic, bitwise or comparison operator, or `cdiv`.
  Scalar applyBinary(llvm::StringRef op, const Scalar &lhs, const Scalar &rhs);
  Scalar select(const Scalar &condition, const Scalar &ifTrue,
                const Scalar &ifFalse);

  // Built-in functions (MathBuiltins.cpp).
  static llvm::SmallVector<llvm::StringRef> getBuiltinNames();
  /// How many arguments the built-in takes; 0 if there is none of that name.
  static unsigned getBuiltinArity(llvm::StringRef name);
  Scalar applyBuiltin(llvm::StringRef name, llvm::ArrayRef<Scalar> args);

  mlir::OpBuilder builder;
  Diagnostics &diags;
  SourceLoc here;

private:
  mlir::Value convertFloat(mlir::Value value, mlir::Type type);
  mlir::Value convertInteger(const Scalar &scalar, mlir::Type type);
  mlir::Value convertSaturating(const Scalar &scalar, mlir::Type type);
  mlir::Type getArithmeticType(mlir::Type type);
  mlir::Value compare(llvm::StringRef op, const Scalar &lhs, const Scalar &rhs);
  mlir::Value applyToFloats(llvm::StringRef op, mlir::Value lhs,
                            mlir::Value rhs);
  mlir::Value applyToIntegers(llvm::StringRef op, const Scalar &lhs,
                              const Scalar &rhs);
  Scalar applyGenericBuiltin(llvm::StringRef name, llvm::ArrayRef<Scalar> args);
  Scalar applyActivation(llvm::StringRef name, const Scalar &x);
};

} // namespace croq::frontend

#endif // CROQ_LIB_FRONTEND_SCALAREMITTER_H
