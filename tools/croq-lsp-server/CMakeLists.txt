croq_add_tool(croq-lsp-server croq-lsp-server.cpp
  LINK_LIBS CroqInitAll CroqSystolicTransformOps MLIRLspServerLib LLVMSupportLSP)
