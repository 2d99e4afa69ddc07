# SPDX-License-Identifier: MIT
# The toolchain for CMAKE_SYSTEM_PROCESSOR, with the sysroot that tools/setup/build has made.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES CMAKE_SYSTEM_PROCESSOR NPU_SYSROOT)
if(NOT NPU_SYSROOT)
  set(NPU_SYSROOT ${CMAKE_BINARY_DIR}/sysroot)
endif()

set(triplet ${CMAKE_SYSTEM_PROCESSOR}-linux-gnu)
set(CMAKE_C_COMPILER ${triplet}-gcc)
set(CMAKE_SYSROOT ${NPU_SYSROOT})
# The compiler has C library headers of its own, of another release, which must not mix with these.
set(CMAKE_C_FLAGS_INIT
    "-isystem ${NPU_SYSROOT}/usr/include/${triplet} -isystem ${NPU_SYSROOT}/usr/include")
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)

set(ENV{PKG_CONFIG_SYSROOT_DIR} ${NPU_SYSROOT})
set(ENV{PKG_CONFIG_LIBDIR}
    ${NPU_SYSROOT}/usr/lib/${triplet}/pkgconfig:${NPU_SYSROOT}/usr/share/pkgconfig)

# For ctest. QEMU_CPU chooses the core.
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-${CMAKE_SYSTEM_PROCESSOR} -L ${NPU_SYSROOT})
