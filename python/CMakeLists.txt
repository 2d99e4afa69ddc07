# SPDX-License-Identifier: MIT
# What scikit-build-core builds: the extension, and the project too unless that has been built.
cmake_minimum_required(VERSION 3.21)
project(npu_python LANGUAGES C)

set(NPU_BUILT "" CACHE PATH "A build of the project, whose library and programs the wheel takes")
set(NPU_PYTHON_HEADERS "${Python_INCLUDE_DIR}" CACHE STRING "The folders of the target's Python.h")
cmake_path(GET PROJECT_SOURCE_DIR PARENT_PATH root)

file(GLOB sources CONFIGURE_DEPENDS native/*.c)
add_library(_native MODULE ${sources})
set_target_properties(_native PROPERTIES PREFIX "" SUFFIX .abi3.so C_VISIBILITY_PRESET hidden
                                         INSTALL_RPATH $ORIGIN/lib)
target_compile_options(_native PRIVATE -Wall -Wextra -Wshadow -Wno-unused-parameter)
target_include_directories(_native PRIVATE ${root}/libnpu/include)
target_include_directories(_native SYSTEM PRIVATE ${NPU_PYTHON_HEADERS})

if(NPU_BUILT)
  set(built ${NPU_BUILT})
  target_link_libraries(_native PRIVATE ${built}/lib/libnpu.so)
else()
  set(built ${PROJECT_BINARY_DIR}/npu)
  set(NPU_BUILD_TOOLS ON CACHE BOOL "")
  set(NPU_BUILD_DELEGATE ON CACHE BOOL "")
  add_subdirectory(${root} ${built} EXCLUDE_FROM_ALL)
  target_link_libraries(_native PRIVATE npu)
  add_dependencies(_native npu_cli npu_delegate npu_trace)
endif()

install(TARGETS _native DESTINATION npu)
install(PROGRAMS command.py RENAME npu DESTINATION ${SKBUILD_SCRIPTS_DIR})
install(CODE "set(built [[${built}]])")
install(SCRIPT install_built.cmake)
