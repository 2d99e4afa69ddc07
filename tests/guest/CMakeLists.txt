# SPDX-License-Identifier: MIT
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/guest)

add_custom_target(guest_tests DEPENDS npud npu_cli)
foreach(name IN ITEMS client hoard)
  add_executable(guest_${name} EXCLUDE_FROM_ALL ${name}.c rotation.c)
  set_target_properties(guest_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(guest_${name} PRIVATE npu)
  add_dependencies(guest_tests guest_${name})
endforeach()
