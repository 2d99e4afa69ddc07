# SPDX-License-Identifier: MIT
# It uses libnpu.so through the public interface, and has its own copy of the importer.
find_package(Threads REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.c ../import/*.c ../import/litert/*.c
     ../util/flatbuffer.c ${PROJECT_SOURCE_DIR}/kernels/ref/real.c)
add_library(npu_delegate SHARED ${sources} ../graph/refusals.c ../graph/tensor.c ../graph/types.c
                                ../util/arena.c ../util/error.c ../util/memory.c
                                ${PROJECT_SOURCE_DIR}/kernels/ref/real.c)
set_source_files_properties(../util/error.c PROPERTIES COMPILE_DEFINITIONS
                                                       npu_last_error=delegate_last_error)
target_include_directories(npu_delegate PRIVATE .. ${PROJECT_SOURCE_DIR})
target_link_libraries(npu_delegate PRIVATE npu Threads::Threads m)
target_link_options(npu_delegate PRIVATE LINKER:--no-undefined
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
