# SPDX-License-Identifier: MIT
# Clang compiles these, whichever compiler has the rest: GCC 12 does not know SME2, and GCC 14
# allows it only with SVE, which a core may lack outside streaming mode.
set(sme_flags --target=aarch64-linux-gnu -march=armv8.2-a+sme2 -mbranch-protection=standard)
if(CMAKE_SYSROOT)
  list(APPEND sme_flags --sysroot=${CMAKE_SYSROOT})
endif()

if(CMAKE_C_COMPILER_ID STREQUAL Clang AND CMAKE_C_COMPILER_VERSION VERSION_GREATER_EQUAL 19)
  set(NPU_SME_COMPILER ${CMAKE_C_COMPILER} CACHE FILEPATH "Clang 19 or later, for SME2")
endif()
find_program(NPU_SME_COMPILER NAMES clang-19 clang-20 clang-21 clang-22 clang
             DOC "Clang 19 or later, for SME2")
execute_process(COMMAND ${NPU_SME_COMPILER} -dumpversion OUTPUT_VARIABLE sme_compiler_version
                OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT sme_compiler_version VERSION_GREATER_EQUAL 19)
  message(WARNING "Building without the SME2 kernels, which need clang 19 or later. "
                  "Install it, or name it with -DNPU_SME_COMPILER=PATH.")
  unset(NPU_SME_COMPILER CACHE)
  return()
endif()

# Of the build's own flags, which are another compiler's, only those for debugging and hardening.
separate_arguments(own_flags UNIX_COMMAND "${CMAKE_C_FLAGS}")
list(FILTER own_flags INCLUDE REGEX "^-(g[0-3]?$|f(file|debug)-prefix-map=|fstack-protector)")
get_directory_property(warnings COMPILE_OPTIONS)
list(FILTER warnings INCLUDE REGEX "^-W")
list(APPEND sme_flags ${own_flags} ${warnings} -std=gnu11 -O2 -fPIC -fvisibility=hidden
     -ffp-contract=off -DSIMD_ISA=sme2 -I${PROJECT_SOURCE_DIR})
# It objects to inline functions of plain integers that serve both modes, and to GCC's warnings.
list(APPEND sme_flags -Wno-aarch64-sme-attributes -Wno-unknown-warning-option)

file(GLOB sme_sources CONFIGURE_DEPENDS sme/*.c)
foreach(source IN LISTS sme_sources)
  cmake_path(GET source STEM name)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/sme_${name}.o)
  add_custom_command(
    OUTPUT ${object}
    COMMAND ${CMAKE_C_COMPILER_LAUNCHER} ${NPU_SME_COMPILER} ${sme_flags} -MD -MF ${object}.d
            -o ${object} -c ${source}
    DEPENDS ${source} DEPFILE ${object}.d VERBATIM)
  target_sources(npu_kernels PRIVATE ${object})
endforeach()
target_compile_definitions(npu_kernels PUBLIC NPU_HAS_SME2)
