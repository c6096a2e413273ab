add_subdirectory(croq-opt)
