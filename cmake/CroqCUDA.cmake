# Finds ptxas, libdevice and clang. Environment variables with the names of these
# cache variables override them at run time.

set(croq_cuda_roots ${CUDAToolkit_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH} /usr/local/cuda)
find_program(CROQ_PTXAS ptxas
  HINTS ${croq_cuda_roots} PATH_SUFFIXES bin
  DOC "NVIDIA's PTX assembler")

cmake_path(GET CROQ_PTXAS PARENT_PATH croq_cuda_bin)
find_file(CROQ_LIBDEVICE libdevice.10.bc
  HINTS ${croq_cuda_bin}/.. ${croq_cuda_roots} /usr/lib/cuda PATH_SUFFIXES nvvm/libdevice
  DOC "NVIDIA's device math library")

find_program(CROQ_CLANG NAMES clang++-${LLVM_VERSION_MAJOR} clang++
  HINTS ${LLVM_TOOLS_BINARY_DIR}
  DOC "The compiler of the C++ in .co files; no newer than LLVM")

foreach(part CROQ_PTXAS CROQ_LIBDEVICE CROQ_CLANG)
  if(NOT ${part} AND NOT SKBUILD)
    message(WARNING "${part} was not found: set it here, or in the environment at run time")
  endif()
endforeach()
