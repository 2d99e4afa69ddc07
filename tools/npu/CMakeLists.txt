# SPDX-License-Identifier: MIT
pkg_check_modules(CLI_DEPS REQUIRED IMPORTED_TARGET json-c libexif libjpeg libpng libwebpdemux minizip
                  sndfile soxr stb)

file(GLOB sources CONFIGURE_DEPENDS *.c heads/*.c)
add_executable(npu_cli ${sources} ${PROJECT_SOURCE_DIR}/libnpu/util/flatbuffer.c
               ${PROJECT_SOURCE_DIR}/kernels/ref/real.c)
target_include_directories(npu_cli PRIVATE . ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/libnpu)
set_target_properties(npu_cli PROPERTIES OUTPUT_NAME npu)
target_link_libraries(npu_cli PRIVATE npu npu_timeline PkgConfig::CLI_DEPS m)
