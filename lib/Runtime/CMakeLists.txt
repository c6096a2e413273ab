add_library(CroqRuntimeObjects OBJECT
  CAPI.cpp
  Call.cpp
  Context.cpp
  CudaDevice.cpp
  CudaDriver.cpp
  Error.cpp
  Launcher.cpp
  Overlap.cpp
  Program.cpp
  ProgramGpu.cpp
  ProgramSimulator.cpp
  Span.cpp
  TensorMaps.cpp
)
set_target_properties(CroqRuntimeObjects PROPERTIES
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON
)
target_link_libraries(CroqRuntimeObjects PUBLIC CroqSimulator ${CMAKE_DL_LIBS})

add_library(CroqRuntimeStatic STATIC)
target_link_libraries(CroqRuntimeStatic PUBLIC CroqRuntimeObjects)

add_library(CroqRuntime SHARED)
target_link_libraries(CroqRuntime PRIVATE CroqRuntimeObjects)
target_link_options(CroqRuntime PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,defs)
