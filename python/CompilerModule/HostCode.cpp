//===- HostCode.cpp - A program's host code, in this process --------------===//

#include "Module.h"
#include "croq/Target/Jit.h"

#include <deque>
#include <pybind11/stl.h>

namespace py = pybind11;
using namespace croq;
using namespace py::literals;

namespace {
/// Links the host code, and asks Python for a variant at its first launch.
class HostCode {
public:
  HostCode(std::string_view object, const std::vector<std::string> &names,
           std::string arch, py::function getCode, const std::string &runtime)
      : arch(std::move(arch)), getCode(std::move(getCode)) {
    llvm::StringMap<CroqImage *> images;
    for (const std::string &name : names) {
      Variant &variant = variants.emplace_back(Variant{this, name});
      variant.image.arch = this->arch.c_str();
      variant.image.compile = fillImage;
      variant.image.compileState = &variant;
      images[name] = &variant.image;
    }
    jit = take(Jit::load(object, images, runtime.c_str()));
  }

  uintptr_t findEntry(const std::string &function) {
    return reinterpret_cast<uintptr_t>(take(jit->lookup(function)));
  }

private:
  struct Variant {
    HostCode *owner;
    std::string name;
    CroqImage image = {};
    std::string ptx = {}, cubin = {}, error = {};
  };

  template <typename T>
  static T take(llvm::Expected<T> value) {
    if (!value)
      python::raiseCompileError("error: " + toString(value.takeError()));
    return std::move(*value);
  }

  /// Implements CroqImage::compile.
  static const char *fillImage(CroqImage *image, int32_t) noexcept {
    auto &variant = *static_cast<Variant *>(image->compileState);
    py::gil_scoped_acquire locked;
    try {
      py::dict code = variant.owner->getCode(variant.name);
      variant.ptx = code["ptx"].cast<std::string>();
      variant.cubin = code["cubin"].cast<std::string>();
    } catch (py::error_already_set &error) {
      if (error.matches(PyExc_KeyboardInterrupt))
        PyErr_SetInterrupt();
      variant.error = "cannot compile the " + variant.name +
                      " variant of the kernels:\n" + error.what();
      return variant.error.c_str();
    }
    image->ptx = variant.ptx.c_str();
    image->cubin = variant.cubin.data();
    image->cubinSize = variant.cubin.size();
    return nullptr;
  }

  std::string arch;
  py::function getCode;
  std::deque<Variant> variants;
  std::unique_ptr<Jit> jit;
};
} // namespace

void croq::python::populateHostCode(py::module_ &module) {
  py::class_<HostCode>(module, "HostCode")
      .def(py::init<std::string_view, const std::vector<std::string> &,
                    std::string, py::function, const std::string &>(),
           "object"_a, "variants"_a, "arch"_a, "get_code"_a, "runtime"_a)
      .def("find_entry", &HostCode::findEntry, "function"_a);
}
