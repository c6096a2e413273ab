croq_add_library(CroqKernelsToNVVM
  DeviceMath.cpp
  KernelABI.cpp
  KernelsToNVVM.cpp

  LINK_LIBS
  CroqLLVMCommon
  MLIRGPUToNVVMTransforms
  MLIRNVGPUToNVVM
  MLIRNVVMToLLVM
  MLIRVectorToLLVM
)
