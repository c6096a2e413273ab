croq_add_library(CroqHostLauncher
  DropHostCode.cpp
  Entry.cpp
  HostBuilder.cpp
  HostLauncher.cpp
  HostOps.cpp

  LINK_LIBS
  CroqLLVMCommon
  CroqSignature
  MLIRFuncToLLVM
  MLIRMathToLibm
)
