# SPDX-License-Identifier: MIT
# These need an OpenCL device, so they are not among the unit tests.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_custom_target(gpu_tests)
foreach(name choices decoding failures kernels)
  add_executable(gpu_${name} EXCLUDE_FROM_ALL ${name}.c)
  add_dependencies(gpu_tests gpu_${name})
  target_include_directories(gpu_${name} PRIVATE ../unit)
  target_link_libraries(gpu_${name} PRIVATE test_support)
endforeach()
target_sources(gpu_choices PRIVATE folder.c)
target_compile_definitions(gpu_choices PRIVATE TEST_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
target_sources(gpu_decoding PRIVATE twins.c)
target_sources(gpu_failures PRIVATE folder.c)
target_sources(gpu_kernels PRIVATE corpus.c emulate.c indices.c transformers.c)
target_link_options(gpu_kernels PRIVATE -Wl,--wrap=tiling_pick,--wrap=linear_add_find)
file(GLOB emulation CONFIGURE_DEPENDS *.cl)
set_source_files_properties(emulate.c PROPERTIES OBJECT_DEPENDS "${emulation}"
  COMPILE_DEFINITIONS TEST_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")

add_executable(gpu_guest EXCLUDE_FROM_ALL guest.c twins.c)
add_dependencies(gpu_tests gpu_guest)
target_link_libraries(gpu_guest PRIVATE device_support)
