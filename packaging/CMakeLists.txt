# SPDX-License-Identifier: MIT
# What is installed, and where.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# `cmake --install --prefix` can still change the prefix, so a file that names it is written then.
# Arguments: the file, whose template is FILE.in, and its folder.
function(install_configured name destination)
  set(draft ${CMAKE_CURRENT_BINARY_DIR}/${name}.in)
  set(PREFIX [[@prefix@]])
  foreach(folder BINDIR INCLUDEDIR LIBDIR)
    cmake_path(APPEND PREFIX ${CMAKE_INSTALL_${folder}} OUTPUT_VARIABLE ${folder})
  endforeach()
  configure_file(${name}.in ${draft} @ONLY)
  install(CODE "set(draft [[${draft}]])")
  install(CODE "set(path [[${destination}/${name}]])")
  install(SCRIPT install_configured.cmake)
endfunction()

# Finds libnpu from a folder, wherever the prefix is.
function(set_run_path folder)
  file(RELATIVE_PATH libraries ${folder} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(${ARGN} PROPERTIES INSTALL_RPATH "$ORIGIN/${libraries}")
endfunction()

set(root ${PROJECT_SOURCE_DIR})
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/npu)

install(TARGETS npu npu_static EXPORT npu INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${root}/libnpu/include/ ${root}/uapi/ TYPE INCLUDE
        PATTERN npu_test_program.h EXCLUDE)
install(EXPORT npu NAMESPACE npu:: FILE npuConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(npuConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/npuConfigVersion.cmake DESTINATION ${package_folder})
install_configured(npu.pc ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(TARGET npu_delegate)
  set_run_path(${CMAKE_INSTALL_FULL_LIBDIR} npu_delegate)
  install(TARGETS npu_delegate LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()

if(NPU_BUILD_TOOLS)
  set_run_path(${CMAKE_INSTALL_FULL_BINDIR} npu_cli npu_trace)
  install(TARGETS npu_cli npu_trace npud)
  install(DIRECTORY ${root}/Documentation/man/ DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(DIRECTORY ${root}/Documentation/ TYPE DOC PATTERN man EXCLUDE)
  install(DIRECTORY ${root}/tools/bpftrace DESTINATION ${CMAKE_INSTALL_DATADIR}/npu
          USE_SOURCE_PERMISSIONS)
  foreach(program npu npud)
    install(FILES completion.bash RENAME ${program}
            DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  endforeach()
  # systemd and udev look under lib, whatever the folder for libraries is.
  install_configured(npud.service lib/systemd/system)
  install(FILES npud.sysusers RENAME npud.conf DESTINATION lib/sysusers.d)
  install(FILES 60-npu.rules DESTINATION lib/udev/rules.d)

  set(module_folder src/npu-${PROJECT_VERSION})
  configure_file(dkms.conf.in dkms.conf @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/dkms.conf DESTINATION ${module_folder})
  install(DIRECTORY ${root}/kernel ${root}/uapi DESTINATION ${module_folder}
          FILES_MATCHING PATTERN *.[ch] PATTERN Kbuild PATTERN *.mod.c EXCLUDE)
endif()
