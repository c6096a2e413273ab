//===- Module.cpp - The module croq._runtime ------------------------------===//

#include "Context.h"
#include "DLPack.h"
#include "Function.h"

#include <dlfcn.h>

using namespace croq::python;

namespace {
struct ExportedArray {
  dlpack::ManagedTensor managed;
  CroqSpan span;
  py::object owner;
};
} // namespace

/// A consumer may call this on any thread, and even after the interpreter ends.
static void deleteExport(dlpack::ManagedTensor *managed) {
  if (!Py_IsInitialized())
    return;
  py::gil_scoped_acquire locked;
  delete static_cast<ExportedArray *>(managed->manager);
}

/// A consumer takes the tensor by renaming its capsule.
static void deleteUnlessTaken(PyObject *capsule) {
  if (PyCapsule_IsValid(capsule, "dltensor"))
    deleteExport(static_cast<dlpack::ManagedTensor *>(
        PyCapsule_GetPointer(capsule, "dltensor")));
}

static py::capsule exportDLPack(std::string_view spanBytes, int32_t ordinal,
                                py::object owner) {
  auto *array = new ExportedArray{{}, {}, std::move(owner)};
  CroqSpan &span = array->span;
  spanBytes.copy(reinterpret_cast<char *>(&span), sizeof(span));
  array->managed = {{span.data, dlpack::cuda, ordinal, span.rank,
                     dlpack::dataTypes[span.type], span.shape, span.strides, 0},
                    array,
                    deleteExport};
  return py::capsule(&array->managed, "dltensor", deleteUnlessTaken);
}

PYBIND11_MODULE(_runtime, module) {
  populateContext(module);
  populateFunction(module);
  module.def("export_dlpack", exportDLPack);

  Dl_info runtime = {};
  dladdr(reinterpret_cast<void *>(croqCreateContext), &runtime);
  module.attr("LIBRARY") = py::bytes(runtime.dli_fname);
}
