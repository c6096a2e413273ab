cmake_minimum_required(VERSION 3.25)
project(Saxpy LANGUAGES CXX)

find_package(Croq REQUIRED COMPONENTS Kernels)

add_executable(saxpy main.cpp)
croq_add_kernels(saxpy saxpy.co ARCH sm_80 DEFINES THREADS=128)
