# Directories with TableGen files. Each ends with croq_add_tablegen_target.
add_subdirectory(Dialect/TileFlow/IR)
add_subdirectory(Dialect/TileFlow/Transforms)
add_subdirectory(Conversion)
add_subdirectory(Pipelines)
add_subdirectory(Systolic)
