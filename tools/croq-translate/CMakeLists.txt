croq_add_tool(croq-translate croq-translate.cpp LINK_LIBS CroqTools)
