# mlir-opt has loaded libMLIR.so, and a second copy of MLIR would not recognise
# its types. So the plugin takes Croq's archives without what they link.
function(croq_collect_archives target result)
  get_target_property(libs ${target} LINK_LIBRARIES)
  list(FILTER libs INCLUDE REGEX "^Croq")
  foreach(lib IN LISTS libs)
    if(NOT lib IN_LIST ${result})
      list(APPEND ${result} ${lib})
      croq_collect_archives(${lib} ${result})
    endif()
  endforeach()
  set(${result} ${${result}} PARENT_SCOPE)
endfunction()

set(archives CroqInitAll CroqSystolicTransformOps)
croq_collect_archives(CroqInitAll archives)

add_library(TileFlowPlugin MODULE Plugin.cpp)
set_source_files_properties(Plugin.cpp PROPERTIES
  COMPILE_DEFINITIONS CROQ_VERSION="${PROJECT_VERSION}")
target_precompile_headers(TileFlowPlugin REUSE_FROM CroqPCH)
add_dependencies(TileFlowPlugin ${archives})
list(TRANSFORM archives REPLACE ".+" "$<TARGET_FILE:\\0>")
target_link_libraries(TileFlowPlugin PRIVATE
  -Wl,--start-group ${archives} -Wl,--end-group $<TARGET_FILE:MLIR> $<TARGET_FILE:LLVM>)
target_link_options(TileFlowPlugin PRIVATE LINKER:-z,defs,--gc-sections)
set_property(TARGET TileFlowPlugin PROPERTY LINK_DEPENDS ${archives})
set_property(GLOBAL APPEND PROPERTY CROQ_TOOLS TileFlowPlugin)
