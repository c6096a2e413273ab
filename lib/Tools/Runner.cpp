//===- Runner.cpp - Call a function on host arrays ------------------------===//

#include "croq/Tools/Runner.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/SmallVectorExtras.h"

using namespace croq;
using namespace llvm;
using Storage = Parameter::Storage;

Expected<Runner> Runner::open(const std::string &device) {
  CroqContext *context = nullptr;
  CroqStatus status = croqCreateContext(device.c_str(), &context);
  Runner runner(context);
  if (Error error = runner.check(status))
    return error;
  return runner;
}

Error Runner::check(CroqStatus status) const {
  if (status == CROQ_OK)
    return Error::success();
  return make_error<RuntimeError>(croqGetError(context.get()),
                                  inconvertibleErrorCode());
}

Error Runner::printProfile(raw_ostream &os) {
  const char *table = "";
  CroqStatus status = croqGetProfile(context.get(), &table);
  os << table;
  return check(status);
}

Runner::Allocation Runner::ownDeviceMemory(void *data) {
  return {data, [this](void *data) { croqFree(context.get(), data); }};
}

Expected<Runner::Allocation> Runner::upload(const Array &array) {
  ArrayRef<char> bytes = array.getBytes();
  void *device = nullptr;
  if (Error error = check(croqAllocate(context.get(), bytes.size(), &device)))
    return error;
  Allocation allocation = ownDeviceMemory(device);
  if (Error error = check(
          croqCopyToDevice(context.get(), device, bytes.data(), bytes.size())))
    return error;
  return allocation;
}

Error Runner::download(const Array &array, const void *device) {
  MutableArrayRef<char> bytes = array.getBytes();
  return check(
      croqCopyToHost(context.get(), bytes.data(), device, bytes.size()));
}

Expected<Array> Runner::takeResult(const Parameter &result,
                                   const CroqSpan &span) {
  if (result.storage == Storage::Scalar) {
    Expected<Array> array = Array::allocate(*result.type, {});
    if (array)
      std::memcpy(array->getBytes().data(), &span, result.type->bytes);
    return array;
  }

  bool onHost = result.storage == Storage::Host;
  Allocation allocation = onHost ? Allocation(span.data, croqFreeHostResult)
                                 : ownDeviceMemory(span.data);
  Expected<Array> array =
      Array::allocate(*result.type, ArrayRef(span.shape, span.rank));
  if (!array)
    return array;
  MutableArrayRef<char> bytes = array->getBytes();
  if (onHost)
    std::copy_n(static_cast<char *>(span.data), bytes.size(), bytes.data());
  else if (Error error = download(*array, span.data))
    return error;
  return array;
}

static CroqSpan describe(const Array &array) {
  CroqSpan span{};
  span.data = array.getBytes().data();
  span.type = array.getType().code;
  span.rank = static_cast<int32_t>(array.getShape().size());
  int64_t stride = 1;
  for (int32_t dim : reverse(seq(span.rank))) {
    span.shape[dim] = array.getShape()[dim];
    span.strides[dim] = stride;
    stride *= std::max<int64_t>(span.shape[dim], 1);
  }
  return span;
}

Expected<std::optional<Array>> Runner::call(CroqEntry entry,
                                            const Signature &function,
                                            ArrayRef<Array> arguments) {
  SmallVector<CroqSpan, 0> spans = map_to_vector<0>(arguments, describe);
  SmallVector<Allocation> allocations;
  SmallVector<void *> pointers;
  for (auto [parameter, array, span] :
       zip_equal(function.parameters, arguments, spans)) {
    pointers.push_back(parameter.storage == Storage::Scalar ? span.data
                                                            : &span);
    if (parameter.storage != Storage::Global)
      continue;
    if (Error error = upload(array).moveInto(allocations.emplace_back()))
      return error;
    span.data = allocations.back().get();
  }
  // Also the place of a scalar result.
  CroqSpan result{};
  pointers.push_back(&result);

  if (Error error = check(entry(context.get(), pointers.data())))
    return error;
  if (Error error = check(croqSynchronize(context.get())))
    return error;

  for (auto [parameter, array, span] :
       zip_equal(function.parameters, arguments, spans))
    if (parameter.storage == Storage::Global && parameter.written)
      if (Error error = download(array, span.data))
        return error;
  if (!function.result)
    return std::nullopt;
  return takeResult(*function.result, result);
}
