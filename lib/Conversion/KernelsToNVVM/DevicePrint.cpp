//===- DevicePrint.cpp - Printing from a kernel ---------------------------===//

#include "KernelsToNVVM.h"
#include "croq/Conversion/PrintToLLVM.h"

#include "mlir/Dialect/LLVMIR/FunctionCallUtils.h"

using namespace mlir;
using namespace croq;

static constexpr unsigned kGlobalSpace = 1;

namespace {
class PrintLowering {
public:
  PrintLowering(gpu::GPUModuleOp module, const LLVMTypeConverter &converter)
      : builder(module.getLoc(), module), symbols(module), converter(converter),
        pointer(builder.getType<LLVM::LLVMPointerType>()) {}

  LogicalResult lower(tileflow::PrintOp print) {
    builder.setLoc(print.getLoc());
    builder.setInsertionPoint(print);
    FailureOr<LLVM::LLVMFuncOp> vprintf =
        LLVM::lookupOrCreateFn(builder, symbols.getOp(), "vprintf",
                               {pointer, pointer}, builder.getI32Type());
    if (failed(vprintf))
      return failure();
    auto values = llvm::map_to_vector(print.getValues(), [&](Value value) {
      return buildCast(builder, converter.convertType(value.getType()), value);
    });
    SmallVector<Value> arguments = buildPrintfArguments(
        builder, print, values, [&](StringRef text) { return string(text); });
    LLVM::CallOp::create(
        builder, *vprintf,
        ValueRange{arguments.front(), pack(ArrayRef(arguments).drop_front())});
    print.erase();
    return success();
  }

private:
  Value string(StringRef text) {
    LLVM::GlobalOp &global = strings[text];
    if (!global) {
      OpBuilder detached(builder.getContext());
      std::string bytes = text.str() + '\0';
      global = LLVM::GlobalOp::create(
          detached, builder.getLoc(),
          LLVM::LLVMArrayType::get(builder.getI8Type(), bytes.size()),
          /*isConstant=*/true, LLVM::Linkage::Internal,
          "croq_text_" + std::to_string(strings.size()),
          builder.getStringAttr(bytes), /*alignment=*/0, kGlobalSpace);
      symbols.insert(global);
    }
    return LLVM::AddrSpaceCastOp::create(
        builder, pointer, LLVM::AddressOfOp::create(builder, global));
  }

  /// vprintf reads its values from memory, one after another.
  Value pack(ArrayRef<Value> values) {
    if (values.empty())
      return LLVM::ZeroOp::create(builder, pointer);
    Type i64 = builder.getI64Type();
    Value memory = LLVM::AllocaOp::create(
        builder, pointer, i64,
        LLVM::ConstantOp::create(builder, i64, std::ssize(values)));
    for (auto [index, value] : llvm::enumerate(values))
      LLVM::StoreOp::create(
          builder, value,
          LLVM::GEPOp::create(
              builder, pointer, i64, memory,
              ArrayRef<LLVM::GEPArg>{static_cast<int32_t>(index)}));
    return memory;
  }

  ImplicitLocOpBuilder builder;
  SymbolTable symbols;
  const LLVMTypeConverter &converter;
  Type pointer;
  llvm::StringMap<LLVM::GlobalOp> strings;
};
} // namespace

LogicalResult croq::lowerPrints(gpu::GPUModuleOp module,
                                const LLVMTypeConverter &converter) {
  PrintLowering lowering(module, converter);
  return failure(module
                     .walk([&](tileflow::PrintOp print) -> WalkResult {
                       return lowering.lower(print);
                     })
                     .wasInterrupted());
}
