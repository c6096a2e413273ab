# ruff: noqa: F821
"""Configuration for lit, which defines `config` and `lit_config`."""

import os
import shlex

import lit.formats

config.name = "Croq"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".co", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = os.path.join(config.croq_source_dir, "test")
config.test_exec_root = os.path.join(config.croq_binary_dir, "test")

for name in ("CROQ_PTXAS", "CROQ_LIBDEVICE"):
    if name in os.environ:
        config.environment[name] = os.environ[name]
ptxas = os.environ.get("CROQ_PTXAS", config.ptxas)

# Croq's tools; FileCheck, not, count and split-file; ptxas.
config.environment["PATH"] = os.pathsep.join(
    [
        os.path.join(config.croq_binary_dir, "bin"),
        config.llvm_tools_dir,
        os.path.dirname(ptxas),
        config.environment["PATH"],
    ]
)

config.environment["CROQ_CACHE_DIR"] = os.path.join(config.test_exec_root, "cache")

# Projects that tests build use the same tools as this one.
config.environment.update(
    CC=config.c_compiler,
    CXX=config.cxx_compiler,
    CMAKE_CXX_COMPILER_LAUNCHER=config.cxx_launcher,
    CMAKE_GENERATOR=config.cmake_generator,
    LDFLAGS=config.linker_flags,
)

config.substitutions += [
    (name, shlex.quote(path))
    for name, path in {
        "%python": os.environ.get("CROQ_PYTHON", config.python),
        "%cc": config.c_compiler,
        "%cxx": config.cxx_compiler,
        "%cmake": config.cmake,
        "%build": config.croq_binary_dir,
        "%examples": os.path.join(config.croq_source_dir, "examples"),
        "%include": os.path.join(config.croq_source_dir, "include"),
        "%lib": os.path.join(config.croq_binary_dir, "lib"),
    }.items()
]

if os.path.exists(os.path.join(config.croq_binary_dir, "lib", "mock", "libcuda.so.1")):
    config.available_features.add("mock-driver")
