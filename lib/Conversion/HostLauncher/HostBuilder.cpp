//===- HostBuilder.cpp - Builds calls of the runtime ----------------------===//

#include "HostBuilder.h"
#include "croq/Target/Signature.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace croq;

/// "file:line:col", or empty.
static std::string printLocation(Location loc) {
  auto file = loc->findInstanceOf<FileLineColLoc>();
  if (!file)
    return "";
  return llvm::formatv("{0}:{1}:{2}", file.getFilename().getValue(),
                       file.getLine(), file.getColumn());
}

//===----------------------------------------------------------------------===//
// HostGlobals
//===----------------------------------------------------------------------===//

LLVM::GlobalOp HostGlobals::addGlobal(Location loc, const Twine &name,
                                      Type type, LLVM::Linkage linkage,
                                      Attribute value) {
  OpBuilder builder(loc.getContext());
  auto global = LLVM::GlobalOp::create(builder, loc, type, /*isConstant=*/true,
                                       linkage, name.str(), value);
  symbols.insert(global);
  return global;
}

LLVM::GlobalOp HostGlobals::addString(Location loc, const Twine &name,
                                      StringRef text, LLVM::Linkage linkage) {
  Builder builder(loc.getContext());
  std::string bytes = text.str() + '\0';
  return addGlobal(loc, name,
                   LLVM::LLVMArrayType::get(builder.getI8Type(), bytes.size()),
                   linkage, builder.getStringAttr(bytes));
}

LLVM::GlobalOp HostGlobals::addStruct(Location loc, const Twine &name,
                                      ArrayRef<Field> fields) {
  ImplicitLocOpBuilder builder(loc, loc.getContext());
  auto *initializer = new Block;
  builder.setInsertionPointToStart(initializer);
  SmallVector<Value> values;
  for (const Field &field : fields) {
    if (const auto *global = std::get_if<LLVM::GlobalOp>(&field))
      values.push_back(LLVM::AddressOfOp::create(builder, *global));
    else
      values.push_back(LLVM::ConstantOp::create(builder, builder.getI32Type(),
                                                std::get<int64_t>(field)));
  }
  auto type = LLVM::LLVMStructType::getLiteral(
      loc.getContext(), llvm::to_vector(ValueRange(values).getTypes()));
  Value result = LLVM::PoisonOp::create(builder, type);
  for (auto [index, value] : llvm::enumerate(values))
    result = LLVM::InsertValueOp::create(builder, result, value,
                                         static_cast<int64_t>(index));
  LLVM::ReturnOp::create(builder, result);

  LLVM::GlobalOp global = addGlobal(loc, name, type, LLVM::Linkage::Private);
  global.getInitializerRegion().push_back(initializer);
  return global;
}

LLVM::GlobalOp HostGlobals::getString(Location loc, StringRef text) {
  LLVM::GlobalOp &global = strings[text];
  if (!global)
    global = addString(loc, "string." + Twine(strings.size()), text,
                       LLVM::Linkage::Private);
  return global;
}

void HostGlobals::defineSignatures(StringRef json) {
  addString(getModule().getLoc(), kSignaturesSymbol, json,
            LLVM::Linkage::External);
}

LLVM::LLVMFuncOp HostGlobals::getFunction(Location loc, StringRef name,
                                          TypeRange parameters) {
  if (auto function = symbols.lookup<LLVM::LLVMFuncOp>(name))
    return function;
  OpBuilder builder(loc.getContext());
  auto function = LLVM::LLVMFuncOp::create(
      builder, loc, name,
      LLVM::LLVMFunctionType::get(builder.getI32Type(),
                                  llvm::to_vector(parameters)));
  symbols.insert(function);
  return function;
}

LLVM::GlobalOp HostGlobals::getImage(gpu::GPUModuleOp module) {
  std::string name = (kImagePrefix + module.getName()).str();
  if (auto image = symbols.lookup<LLVM::GlobalOp>(name))
    return image;
  auto type = LLVM::LLVMArrayType::get(IntegerType::get(module.getContext(), 8),
                                       sizeof(CroqImage));
  LLVM::GlobalOp image =
      addGlobal(module.getLoc(), name, type, LLVM::Linkage::External);
  image.setConstant(false);
  return image;
}

gpu::GPUFuncOp HostGlobals::lookupKernel(gpu::LaunchFuncOp launch) {
  return tables.lookupSymbolIn<gpu::GPUFuncOp>(getModule(),
                                               launch.getKernelAttr());
}

LLVM::GlobalOp HostGlobals::getKernel(gpu::GPUFuncOp kernel) {
  LLVM::GlobalOp &global = kernels[kernel];
  if (global)
    return global;
  SmallVector<Field> messages;
  for (tileflow::AssertOp check : getDeviceChecks(kernel)) {
    std::string where = printLocation(check.getLoc());
    messages.push_back(getString(check.getLoc(),
                                 tileflow::AssertOp::escape(where) +
                                     (where.empty() ? "error: " : ": error: ") +
                                     check.getMessage().str()));
  }

  Location loc = kernel.getLoc();
  auto module = cast<gpu::GPUModuleOp>(kernel->getParentOp());
  std::string name = (module.getName() + "." + kernel.getName()).str();
  global = addStruct(loc, "kernel." + name,
                     {getImage(module), getString(loc, kernel.getName()),
                      addStruct(loc, "messages." + name, messages),
                      static_cast<int64_t>(messages.size()),
                      static_cast<int64_t>(kernel.getNumArguments())});
  return global;
}

//===----------------------------------------------------------------------===//
// Values and memory
//===----------------------------------------------------------------------===//

Type HostBuilder::getPointerType() { return getType<LLVM::LLVMPointerType>(); }

Value HostBuilder::i32(int64_t value) {
  return LLVM::ConstantOp::create(*this, getI32Type(), value);
}

Value HostBuilder::i64(int64_t value) {
  return LLVM::ConstantOp::create(*this, getI64Type(), value);
}

Value HostBuilder::null() {
  return LLVM::ZeroOp::create(*this, getPointerType());
}

Value HostBuilder::string(StringRef text) {
  return LLVM::AddressOfOp::create(*this, globals.getString(getLoc(), text));
}

Value HostBuilder::where() { return string(printLocation(getLoc())); }

Value HostBuilder::reserve(size_t bytes, size_t alignment) {
  return LLVM::AllocaOp::create(*this, getPointerType(), getI8Type(),
                                i64(static_cast<int64_t>(bytes)), alignment);
}

Value HostBuilder::spill(ValueRange values) {
  if (values.empty())
    return null();
  // No scalar is wider, and several at once are all as wide.
  constexpr size_t slotBytes = sizeof(int64_t);
  Value memory = reserve(values.size() * slotBytes, slotBytes);
  for (auto [index, value] : llvm::enumerate(values))
    store(value, offset(memory, index * slotBytes));
  return memory;
}

Value HostBuilder::offset(Value pointer, size_t bytes) {
  if (bytes == 0)
    return pointer;
  return LLVM::GEPOp::create(
      *this, getPointerType(), getI8Type(), pointer,
      ArrayRef<LLVM::GEPArg>{static_cast<int32_t>(bytes)});
}

Value HostBuilder::load(Type type, Value pointer) {
  if (!type.isInteger(1))
    return LLVM::LoadOp::create(*this, type, pointer);
  Value byte = load(getI8Type(), pointer);
  return LLVM::ICmpOp::create(*this, LLVM::ICmpPredicate::ne, byte,
                              LLVM::ConstantOp::create(*this, getI8Type(), 0));
}

void HostBuilder::store(Value value, Value pointer) {
  if (value.getType().isInteger(1))
    value = LLVM::ZExtOp::create(*this, getI8Type(), value);
  LLVM::StoreOp::create(*this, value, pointer);
}

//===----------------------------------------------------------------------===//
// Spans
//===----------------------------------------------------------------------===//

Value HostBuilder::reserveSpan() {
  return reserve(sizeof(CroqSpan), alignof(CroqSpan));
}

Value HostBuilder::makeSpan(Type elementType, ValueRange shape) {
  Value span = reserveSpan();
  Value code = i32(lookupElementType(elementType)->code);
  store(code, offset(span, offsetof(CroqSpan, type)));
  Value rank = i32(static_cast<int64_t>(shape.size()));
  store(rank, offset(span, offsetof(CroqSpan, rank)));
  for (auto [dim, value] : llvm::enumerate(shape))
    store(value, extentAddress(span, dim));
  return span;
}

Value HostBuilder::dataAddress(Value span) {
  return offset(span, offsetof(CroqSpan, data));
}

Value HostBuilder::extentAddress(Value span, size_t dim) {
  return offset(span, offsetof(CroqSpan, shape) + dim * sizeof(int64_t));
}

Value HostBuilder::strideAddress(Value span, size_t dim) {
  return offset(span, offsetof(CroqSpan, strides) + dim * sizeof(int64_t));
}

Value HostBuilder::extent(Value span, size_t dim) {
  return load(getI64Type(), extentAddress(span, dim));
}

Value HostBuilder::stride(Value span, size_t dim) {
  return load(getI64Type(), strideAddress(span, dim));
}

//===----------------------------------------------------------------------===//
// Calls and failures
//===----------------------------------------------------------------------===//

Value HostBuilder::call(StringRef function, ValueRange arguments) {
  SmallVector<Value> operands = {getBody().getArgument(0)};
  append_range(operands, arguments);
  return LLVM::CallOp::create(
             *this,
             globals.getFunction(getLoc(), function, ValueRange(operands)),
             operands)
      .getResult();
}

Block *HostBuilder::splitBlock() {
  Block *block = getInsertionBlock();
  Block *rest = rewriter.splitBlock(block, getInsertionPoint());
  setInsertionPointToEnd(block);
  return rest;
}

void HostBuilder::checkedCall(StringRef function, ValueRange arguments) {
  Value status = call(function, arguments);
  Value isOk = LLVM::ICmpOp::create(*this, LLVM::ICmpPredicate::eq, status,
                                    i32(CROQ_OK));
  Block *rest = splitBlock();
  LLVM::CondBrOp::create(*this, isOk, rest, ValueRange(), &getBody().back(),
                         status);
  setInsertionPointToStart(rest);
}

void HostBuilder::require(Value condition, StringRef format,
                          ValueRange values) {
  Block *rest = splitBlock();
  Block *current = getInsertionBlock();
  Block *failed = createBlock(rest);
  leave(call("croqFail", {where(), string(format), spill(values)}));

  setInsertionPointToEnd(current);
  LLVM::CondBrOp::create(*this, condition, rest, failed);
  setInsertionPointToStart(rest);
}

void HostBuilder::leave(Value status) {
  LLVM::BrOp::create(*this, status, &getBody().back());
}
