# SPDX-License-Identifier: MIT
file(GLOB sources CONFIGURE_DEPENDS *.c ref/*.c qgemm/select.c)
file(GLOB simd CONFIGURE_DEPENDS simd/*.c qgemm/outliers.c qgemm/pack.c qgemm/weight_only.c)
add_library(npu_kernels STATIC ${sources})
target_include_directories(npu_kernels PUBLIC ${PROJECT_SOURCE_DIR})

file(GLOB opencl CONFIGURE_DEPENDS opencl/*.cl)
target_sources(npu_kernels PRIVATE opencl/sources.c)
set_source_files_properties(opencl/sources.c PROPERTIES OBJECT_DEPENDS "${opencl}"
  COMPILE_DEFINITIONS OPENCL_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/opencl")

# Only these objects may use the instruction set, and they are called only once it is detected.
function(add_isa isa)
  cmake_parse_arguments(ISA "" "" "FLAGS;SOURCES" ${ARGN})
  add_library(npu_kernels_${isa} OBJECT ${ISA_SOURCES})
  target_include_directories(npu_kernels_${isa} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(npu_kernels_${isa} PRIVATE SIMD_ISA=${isa})
  target_compile_options(npu_kernels_${isa} PRIVATE ${ISA_FLAGS})
  target_sources(npu_kernels PRIVATE $<TARGET_OBJECTS:npu_kernels_${isa}>)
endfunction()

# These are plain loops, which are left to the compiler's vectoriser.
if(NOT NPU_SANITIZE)
  set_source_files_properties(simd/arithmetic.c simd/exact.c simd/fft.c simd/runs.c PROPERTIES
    COMPILE_OPTIONS "-O3;-fno-trapping-math")
endif()

add_isa(portable SOURCES ${simd} FLAGS -DSIMD_PORTABLE)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  include(x86/isas.cmake)
else()
  include(neon/isas.cmake)
  include(sme/isas.cmake)
endif()
