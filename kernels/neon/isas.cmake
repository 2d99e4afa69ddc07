# SPDX-License-Identifier: MIT
# NEON has GEMMs and integer depthwise kernels of its own.
list(FILTER simd EXCLUDE REGEX "/(gemm_[^/]*|depthwise_int)\\.c$")
set(tiled neon/gemm_f32.c neon/gemm_s16.c neon/depthwise_s8.c neon/depthwise_s16.c
          qgemm/dynamic_neon.c)

add_isa(neon SOURCES ${simd} ${tiled} neon/core.c)
add_isa(in_order SOURCES neon/gemm_f32.c FLAGS -DIN_ORDER)
add_isa(fp16 SOURCES neon/gemm_f16.c FLAGS -march=armv8.2-a+fp16)
add_isa(dotprod SOURCES neon/gemm_dotprod.c neon/depthwise_s8.c neon/pixel_sums.c qgemm/dynamic_neon.c
        FLAGS -march=armv8.2-a+dotprod)
add_isa(sve SOURCES sve/gemm.c FLAGS -march=armv8.2-a+sve)
add_isa(i8mm SOURCES neon/gemm_i8mm.c qgemm/dynamic_neon.c FLAGS -march=armv8.2-a+i8mm)

# These fill the registers, and spill if GCC moves their steps before it has allocated them.
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
  set_source_files_properties(${tiled} neon/gemm_f16.c neon/gemm_dotprod.c neon/gemm_i8mm.c
                              sve/gemm.c simd/depthwise_f32.c simd/winograd.c qgemm/weight_only.c
                              PROPERTIES COMPILE_OPTIONS "-fno-schedule-insns;-fno-tree-ter")
endif()
