# SPDX-License-Identifier: MIT
# Copies binaries from the folder ${built} into the package, where they find libnpu beside them.
function(take file)
  set(copy ${CMAKE_INSTALL_PREFIX}/npu/${file})
  cmake_path(GET copy PARENT_PATH folder)
  file(MAKE_DIRECTORY ${folder})
  # A wheel holds no links, and this follows them.
  file(COPY_FILE ${built}/${file} ${copy})
  if(ARGN)
    file(RPATH_SET FILE ${copy} NEW_RPATH ${ARGN})
  endif()
endfunction()

take(lib/libnpu.so.1)
take(lib/libnpu_delegate.so $ORIGIN)
take(bin/npu $ORIGIN/../lib)
take(bin/npu-trace $ORIGIN/../lib)
