# Install rules, and the package that find_package(Croq) reads.

include(CMakePackageConfigHelpers)

# `croq` looks for the runtime in the `lib` beside its `bin`.
set(croq_package_dir lib/cmake/Croq)

# Exports each target CroqName as Croq::Name.
function(croq_install_targets export)
  foreach(target IN LISTS ARGN)
    string(REGEX REPLACE "^Croq" "" name ${target})
    set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  endforeach()
  install(TARGETS ${ARGN} EXPORT ${export}
          RUNTIME DESTINATION bin LIBRARY DESTINATION lib ARCHIVE DESTINATION lib
          INCLUDES DESTINATION include)
  install(EXPORT ${export} NAMESPACE Croq:: DESTINATION ${croq_package_dir})
endfunction()

configure_package_config_file(cmake/CroqConfig.cmake.in CroqConfig.cmake
                              INSTALL_DESTINATION ${croq_package_dir})
write_basic_package_version_file(CroqConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/CroqConfig.cmake ${PROJECT_BINARY_DIR}/CroqConfigVersion.cmake
              cmake/CroqKernels.cmake
        DESTINATION ${croq_package_dir})
install(FILES LICENSE DESTINATION share/doc/croq)

# What a C++ host includes.
set(croq_runtime_headers CAPI.h Host.h Program.h)
list(TRANSFORM croq_runtime_headers PREPEND include/croq/Runtime/)
install(FILES ${croq_runtime_headers} DESTINATION croq/include/croq/Runtime
        COMPONENT Wheel EXCLUDE_FROM_ALL)
install(DIRECTORY include/croq/Compat DESTINATION croq/include/croq
        COMPONENT Wheel EXCLUDE_FROM_ALL)

target_compile_features(CroqRuntime INTERFACE cxx_std_17)
croq_install_targets(CroqRuntimeTargets CroqRuntime)
if(CROQ_RUNTIME_ONLY)
  install(FILES ${croq_runtime_headers} DESTINATION include/croq/Runtime)
  install(DIRECTORY include/croq/Compat DESTINATION include/croq)
  return()
endif()

croq_install_targets(CroqToolTargets croq croq-lsp-server croq-opt croq-translate TileFlowPlugin)

get_property(croq_libraries GLOBAL PROPERTY CROQ_LIBRARIES)
foreach(library IN LISTS croq_libraries)
  target_compile_features(${library} INTERFACE cxx_std_20)
endforeach()
croq_install_targets(CroqCompilerTargets
  ${croq_libraries} CroqRuntimeObjects CroqRuntimeStatic CroqSimulator)
install(DIRECTORY include/ ${PROJECT_BINARY_DIR}/include/ DESTINATION include
        FILES_MATCHING REGEX "\\.(def|h|h\\.inc|td)$" PATTERN CMakeFiles EXCLUDE)
