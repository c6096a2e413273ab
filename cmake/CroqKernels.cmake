# croq_add_kernels(target file.co... [ARCH arch] [DEFINES NAME=VALUE...]
#                  [INCLUDE_DIRS directory...])
#
# Compiles each file into `target`, which becomes a static library if it does
# not exist. The target and its users can then include "file.h".
function(croq_add_kernels target)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "ARCH" "DEFINES;INCLUDE_DIRS")
  if(NOT ARG_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "croq_add_kernels(${target}) needs a source file")
  endif()
  if(NOT TARGET ${target})
    add_library(${target} STATIC)
    set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
  endif()

  set(flags "")
  if(ARG_ARCH)
    list(APPEND flags --arch ${ARG_ARCH})
  endif()
  foreach(define IN LISTS ARG_DEFINES)
    list(APPEND flags -D "${define}")
  endforeach()
  foreach(directory IN LISTS ARG_INCLUDE_DIRS)
    cmake_path(ABSOLUTE_PATH directory)
    list(APPEND flags -I "${directory}")
  endforeach()

  set(outputs "${CMAKE_CURRENT_BINARY_DIR}/${target}.croq")
  foreach(source IN LISTS ARG_UNPARSED_ARGUMENTS)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source STEM LAST_ONLY name)
    set(stem "${outputs}/${name}")
    add_custom_command(OUTPUT "${stem}.o" "${stem}.h"
      COMMAND "${CMAKE_COMMAND}" -E make_directory "${outputs}"
      COMMAND Croq::croq build "${source}" ${flags} -o "${stem}.o" --depfile "${stem}.d"
      DEPENDS "${source}" Croq::croq
      DEPFILE "${stem}.d"
      COMMENT "Building kernels ${name}.o"
      VERBATIM)
    target_sources(${target} PRIVATE "${stem}.o" "${stem}.h")
  endforeach()
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${outputs}>")
  # These properties suit a target that uses either form of target_link_libraries.
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES Croq::Runtime m)
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES Croq::Runtime m)
endfunction()
