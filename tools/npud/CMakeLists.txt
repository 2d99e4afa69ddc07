# SPDX-License-Identifier: MIT
pkg_check_modules(SECCOMP REQUIRED IMPORTED_TARGET libseccomp)
pkg_check_modules(SYSTEMD REQUIRED IMPORTED_TARGET libsystemd)

# All but main(), so that fuzzers can drive an engine or a device.
file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX /main.c$)
add_library(npud_parts STATIC ${sources})
target_link_libraries(npud_parts PUBLIC npu_internal PRIVATE PkgConfig::SECCOMP PkgConfig::SYSTEMD)

add_executable(npud main.c)
target_link_libraries(npud PRIVATE npud_parts)
target_compile_options(npud_parts PRIVATE -fstack-protector-strong)
target_link_options(npud PRIVATE -pie -Wl,-z,relro,-z,now)
