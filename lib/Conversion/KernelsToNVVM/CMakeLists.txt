croq_add_library(CroqKernelsToNVVM
  DeviceMath.cpp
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
