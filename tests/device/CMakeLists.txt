# SPDX-License-Identifier: MIT
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/device)

add_library(device_support STATIC EXCLUDE_FROM_ALL samples.c player.c pair.c ioctl_count.c
                                                   server_log.c vfio_client.c
                                                   ../../tools/npud/message.c)
target_include_directories(device_support PUBLIC .. ../unit)
target_compile_definitions(device_support PUBLIC NPUD="$<TARGET_FILE:npud>"
                                                 NPU="$<TARGET_FILE:npu_cli>")
target_link_libraries(device_support PUBLIC test_support)

add_custom_target(device_tests DEPENDS npud)
foreach(name IN ITEMS dma dma_guards gpu_sandbox
                      program async fork verify npud networks guest faults lost_buffer pipeline
                      reshaping seeds decoders lengths turns vfio_user handover)
  add_executable(device_${name} EXCLUDE_FROM_ALL ${name}.c)
  set_target_properties(device_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(device_${name} PRIVATE device_support)
  add_dependencies(device_tests device_${name})
endforeach()
target_sources(device_networks PRIVATE remote.c)
target_sources(device_decoders PRIVATE remote.c)
target_link_libraries(device_npud PRIVATE npud_parts)
target_sources(device_turns PRIVATE simulation.c)
target_link_libraries(device_turns PRIVATE npud_parts)
target_link_libraries(device_handover PRIVATE npud_parts)
target_link_libraries(device_dma_guards PRIVATE npud_parts)
target_link_libraries(device_gpu_sandbox PRIVATE npud_parts)
target_link_options(device_async PRIVATE -Wl,--wrap=pthread_create)
target_link_options(device_verify PRIVATE -Wl,--wrap=arena_alloc)
