# The package finds the runtime and the tools relative to this link.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/python)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/croq ${PROJECT_BINARY_DIR}/python/croq SYMBOLIC)
