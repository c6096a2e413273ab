# Each fuzzer is built twice: as croq-fuzz-NAME, with libFuzzer and the
# sanitizers, only on request; and as croq-replay-NAME, with neither, for the tests.

set(sanitizers -fsanitize=address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all)

# Compiles again, with instrumentation, the sources of `library` that match `pattern`.
function(croq_instrument library pattern)
  get_target_property(directory ${library} SOURCE_DIR)
  get_target_property(sources ${library} SOURCES)
  list(FILTER sources INCLUDE REGEX ${pattern})
  list(TRANSFORM sources PREPEND ${directory}/)
  add_library(${library}Fuzzed OBJECT EXCLUDE_FROM_ALL ${sources})
  target_compile_options(${library}Fuzzed PRIVATE
    ${sanitizers} -fsanitize=fuzzer-no-link -gline-tables-only ${ARGN})
  set_target_properties(${library}Fuzzed PROPERTIES
    EXPORT_COMPILE_COMMANDS OFF CXX_COMPILER_LAUNCHER "")
  add_dependencies(${library}Fuzzed croq-headers)
endfunction()

function(croq_add_fuzzer name source library)
  get_target_property(directory ${library} SOURCE_DIR)
  add_library(fuzz-${name} OBJECT ${source})
  target_include_directories(fuzz-${name} PRIVATE ${directory})
  add_dependencies(fuzz-${name} croq-headers)

  croq_add_tool(croq-replay-${name} LINK_LIBS fuzz-${name} fuzz-replay ${library} LLVMFuzzerCLI)

  # The instrumented objects come first, and the library gives the rest.
  add_executable(croq-fuzz-${name} EXCLUDE_FROM_ALL)
  target_link_libraries(croq-fuzz-${name} PRIVATE fuzz-${name} fuzz-mutator ${library}Fuzzed ${library})
  target_link_options(croq-fuzz-${name} PRIVATE ${sanitizers} -fsanitize=fuzzer)
endfunction()

add_library(fuzz-replay OBJECT Replay.cpp)
add_library(fuzz-mutator OBJECT Mutator.cpp)
croq_instrument(CroqFrontend "^(Condition|Diagnostics|Lexer|Macro|Parse|Preprocessor)")
target_precompile_headers(CroqFrontendFuzzed PRIVATE ${croq_pch_headers})
croq_instrument(CroqSimulator "^(Decoder|Floats|Instructions/|Kernel|Lexer|Parser|Types)" -fexceptions)

croq_add_fuzzer(preprocessor FuzzPreprocessor.cpp CroqFrontend)
croq_add_fuzzer(parser FuzzParser.cpp CroqFrontend)
croq_add_fuzzer(ptx FuzzPtx.cpp CroqSimulator)
target_precompile_headers(fuzz-preprocessor REUSE_FROM CroqPCH)
target_precompile_headers(fuzz-parser REUSE_FROM CroqPCH)
target_compile_options(fuzz-ptx PRIVATE -fexceptions)
