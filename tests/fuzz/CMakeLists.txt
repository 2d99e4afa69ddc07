# SPDX-License-Identifier: MIT
# Each fuzz_NAME.c is a target: under libFuzzer in the fuzz build, and under replay.c in any other.
file(GLOB programs CONFIGURE_DEPENDS fuzz_*.c)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

foreach(program IN LISTS programs)
  get_filename_component(name ${program} NAME_WE)
  add_executable(${name} EXCLUDE_FROM_ALL ${program})
  target_link_libraries(${name} PRIVATE npu_internal)
  if(NPU_SANITIZE MATCHES fuzzer)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(${name} PRIVATE replay.c)
  endif()
endforeach()
foreach(name fuzz_model fuzz_program fuzz_ring)
  target_sources(${name} PRIVATE mutate.c)
endforeach()
target_sources(fuzz_model PRIVATE run_model.c)
target_sources(fuzz_onnx PRIVATE run_model.c)
target_sources(fuzz_ring PRIVATE ../device/simulation.c)
target_link_libraries(fuzz_ring PRIVATE npud_parts device_support)
target_link_options(fuzz_ring PRIVATE
                    LINKER:--wrap=job_complete,--wrap=job_report_pause,--wrap=test_program_load)

# Tracing the kernels' inner loops would guide the fuzzer nowhere, and take most of its time.
if(NPU_SANITIZE MATCHES fuzzer)
  get_directory_property(kernels DIRECTORY ${PROJECT_SOURCE_DIR}/kernels BUILDSYSTEM_TARGETS)
  list(REMOVE_ITEM kernels npu_kernels)
  foreach(kernel IN LISTS kernels)
    target_compile_options(${kernel} PRIVATE -fno-sanitize=fuzzer-no-link)
  endforeach()
  target_compile_options(npu_kernels PRIVATE -fno-sanitize-coverage=trace-cmp)
endif()
