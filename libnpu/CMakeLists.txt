# SPDX-License-Identifier: MIT
find_package(Threads REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS C)
pkg_check_modules(LIBNPU_DEPS REQUIRED IMPORTED_TARGET libdrm libxxhash)
find_library(NPU_NANOPB libprotobuf-nanopb.a REQUIRED)
find_path(NPU_NANOPB_HEADERS pb_decode.h PATH_SUFFIXES nanopb REQUIRED)
# Headers only: OpenCL is loaded when a plan asks for it, and a USDT probe is a no-op instruction.
find_path(NPU_OPENCL_HEADERS CL/cl.h REQUIRED)
find_path(NPU_SDT_HEADERS sys/sdt.h REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/(delegate|import/litert)/[^/]*$")
add_library(npu_objects OBJECT ${sources})
set_source_files_properties(util/version.c PROPERTIES COMPILE_DEFINITIONS
                            NPU_VERSION="${PROJECT_VERSION}")
target_include_directories(npu_objects PUBLIC include . ${PROJECT_SOURCE_DIR}
                                              ${PROJECT_SOURCE_DIR}/uapi
                                       PRIVATE ${NPU_OPENCL_HEADERS} ${NPU_SDT_HEADERS}
                                               ${NPU_NANOPB_HEADERS})
target_compile_definitions(npu_objects PRIVATE
                           $<TARGET_PROPERTY:npu_kernels,INTERFACE_COMPILE_DEFINITIONS>)
target_link_libraries(npu_objects PUBLIC PkgConfig::LIBNPU_DEPS Threads::Threads m ${CMAKE_DL_LIBS}
                                         ${NPU_NANOPB}
                                  PRIVATE OpenMP::OpenMP_C)

set(version_script ${CMAKE_CURRENT_SOURCE_DIR}/libnpu.map)
add_library(npu SHARED)
target_link_libraries(npu PRIVATE npu_objects npu_kernels)
target_link_options(npu PRIVATE LINKER:--no-undefined LINKER:--version-script=${version_script})
set_target_properties(npu PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                                     LINK_DEPENDS ${version_script})

# One object whose inner names are local, so that none can clash with a program's. The base of the
# USDT probes must stay weak, since a program with probes of its own shares it.
add_custom_command(
  OUTPUT libnpu.o
  COMMAND ${CMAKE_C_COMPILER} -r -nostdlib -o libnpu.o $<TARGET_OBJECTS:npu_objects>
          $<TARGET_FILE:npu_kernels> ${NPU_NANOPB}
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden --wildcard --localize-symbol=pb_* libnpu.o
  COMMAND ${CMAKE_OBJCOPY} --globalize-symbol=_.stapsdt.base libnpu.o
  COMMAND ${CMAKE_OBJCOPY} --weaken-symbol=_.stapsdt.base libnpu.o
  DEPENDS npu_objects $<TARGET_OBJECTS:npu_objects> npu_kernels
  COMMAND_EXPAND_LISTS VERBATIM)
add_library(npu_static STATIC libnpu.o)
set_target_properties(npu_static PROPERTIES OUTPUT_NAME npu LINKER_LANGUAGE C)

# As flags, which the installed package files can repeat with nothing to find again.
set(system_libraries ${OpenMP_C_LIB_NAMES} pthread m ${CMAKE_DL_LIBS})
list(REMOVE_DUPLICATES system_libraries)
list(TRANSFORM system_libraries PREPEND -l)
if(OpenMP_omp_LIBRARY)
  cmake_path(GET OpenMP_omp_LIBRARY PARENT_PATH llvm_libraries)
  list(PREPEND system_libraries -L${llvm_libraries})
endif()
target_link_libraries(npu_static INTERFACE ${LIBNPU_DEPS_LDFLAGS} ${system_libraries})
list(JOIN system_libraries " " system_libraries)
set(NPU_SYSTEM_LIBRARIES ${system_libraries} PARENT_SCOPE)

foreach(library npu npu_static)
  add_library(npu::${library} ALIAS ${library})
  target_include_directories(${library} INTERFACE
                             "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>"
                             "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/uapi>")
endforeach()

# For npud and the unit tests, which also use what the shared library hides.
add_library(npu_internal STATIC EXCLUDE_FROM_ALL)
target_link_libraries(npu_internal PUBLIC npu_objects PRIVATE npu_kernels)
