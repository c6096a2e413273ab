croq_add_tool(croq croq.cpp LINK_LIBS CroqTools)
# For --emit shared.
add_dependencies(croq CroqRuntime)
