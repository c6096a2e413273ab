croq_add_tool(croq-opt croq-opt.cpp
  LINK_LIBS CroqCompiler CroqInitAll CroqSystolicTransformOps MLIROptLib)
