croq_add_library(CroqArch Arch.cpp)

croq_add_library(CroqSignature Signature.cpp LINK_LIBS MLIRIR)

croq_add_library(CroqTarget
  AssemblerErrors.cpp
  BFloat16.cpp
  Clang.cpp
  CodeGen.cpp
  CompatHeaders.cpp
  DeviceLibrary.cpp
  Header.cpp
  Host.cpp
  Jit.cpp
  PTX.cpp
  ReduceStrength.cpp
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
  CROQ_CLANG="${CROQ_CLANG}"
  CROQ_LIBDEVICE="${CROQ_LIBDEVICE}"
  CROQ_PTXAS="${CROQ_PTXAS}"
)

# The headers that the C++ of a .co file is compiled against, as string literals.
set(root ${PROJECT_SOURCE_DIR}/include/croq)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${root} ${root}/Compat/*.h)
set(table "")
foreach(header IN LISTS headers ITEMS Runtime/CAPI.h Runtime/Program.h)
  file(READ ${root}/${header} text)
  string(APPEND table "{\"${header}\", R\"header(${text})header\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${root}/${header})
endforeach()
file(CONFIGURE OUTPUT CompatHeaders.inc CONTENT "@table@" @ONLY)
set_property(SOURCE CompatHeaders.cpp PROPERTY INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
