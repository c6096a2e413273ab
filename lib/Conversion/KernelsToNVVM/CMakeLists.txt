croq_add_library(CroqKernelsToNVVM
  DeviceMath.cpp
  DevicePrint.cpp
  ForeignCode.cpp
  KernelABI.cpp
  KernelsToNVVM.cpp
  NarrowIndices.cpp

  LINK_LIBS
  CroqLLVMCommon
  MLIRGPUToNVVMTransforms
  MLIRNVGPUToNVVM
  MLIRNVVMToLLVM
  MLIRVectorToLLVM
)
