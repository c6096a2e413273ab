croq_add_library(CroqArch Arch.cpp)

croq_add_library(CroqSignature Signature.cpp LINK_LIBS MLIRIR)

croq_add_library(CroqTarget
  BFloat16.cpp
  CodeGen.cpp
  Header.cpp
  Host.cpp
  Jit.cpp
  PTX.cpp
  Toolchain.cpp
  UnrollArrayLoops.cpp

  LINK_LIBS
  CroqArch
  CroqRuntimeStatic
  CroqSignature
  MLIRBuiltinToLLVMIRTranslation
  MLIRGPUToLLVMIRTranslation
  MLIRLLVMIRTransforms
  MLIRLLVMToLLVMIRTranslation
  MLIRNVVMToLLVMIRTranslation
  MLIRTargetLLVMIRExport
)
set_property(SOURCE Toolchain.cpp PROPERTY COMPILE_DEFINITIONS
  CROQ_CC="${CMAKE_C_COMPILER}"
  CROQ_LIBDEVICE="${CROQ_LIBDEVICE}"
  CROQ_PTXAS="${CROQ_PTXAS}"
)
