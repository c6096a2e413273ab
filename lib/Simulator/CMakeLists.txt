find_package(Threads REQUIRED)

add_library(CroqSimulator STATIC
  AsyncCopies.cpp
  Atomic.cpp
  Block.cpp
  BlockMemory.cpp
  Cluster.cpp
  ClusterBarrier.cpp
  Decoder.cpp
  Floats.cpp
  Fragments.cpp
  GlobalMemory.cpp
  Grid.cpp
  Kernel.cpp
  KernelBuilder.cpp
  Launch.cpp
  Lexer.cpp
  MBarriers.cpp
  NamedBarriers.cpp
  Parser.cpp
  Profile.cpp
  Simulator.cpp
  SystemCalls.cpp
  TensorMap.cpp
  Types.cpp
  Warp.cpp
  WgmmaQueue.cpp
  Instructions/AsyncCopy.cpp
  Instructions/Barrier.cpp
  Instructions/Bits.cpp
  Instructions/Cluster.cpp
  Instructions/Collective.cpp
  Instructions/Compare.cpp
  Instructions/Control.cpp
  Instructions/Convert.cpp
  Instructions/Float.cpp
  Instructions/Integer.cpp
  Instructions/Matrix.cpp
  Instructions/Memory.cpp
  Sanitizer/History.cpp
  Sanitizer/Ordering.cpp
  Sanitizer/RegisterFences.cpp
  Sanitizer/Sanitizer.cpp
)
target_link_libraries(CroqSimulator PUBLIC Threads::Threads)
# Tests run through the simulator, so it is optimised in every kind of build.
target_compile_options(CroqSimulator PRIVATE -O2)
