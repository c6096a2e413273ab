add_subdirectory(croq)
add_subdirectory(croq-lsp-server)
add_subdirectory(croq-opt)
add_subdirectory(croq-translate)
