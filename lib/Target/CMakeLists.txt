croq_add_library(CroqArch Arch.cpp)
