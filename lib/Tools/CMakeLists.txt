croq_add_library(CroqTools
  Arguments.cpp
  Array.cpp
  Commands.cpp
  CroqMain.cpp
  CroqtileCommand.cpp
  Npy.cpp
  Runner.cpp
  SideOutputs.cpp
  TranslateMain.cpp

  LINK_LIBS
  CroqCompiler
  CroqExplain
  MLIRDialectUtils
  MLIRTranslateLib
)
set_source_files_properties(CroqMain.cpp PROPERTIES
  COMPILE_DEFINITIONS CROQ_VERSION="${PROJECT_VERSION}")
