# SPDX-License-Identifier: MIT
# The EVEX encoding lets a CPU with AVX-512 and without AVX-VNNI test the AVX-VNNI kernels.
if(NPU_AVXVNNI_AS_EVEX)
  set(avxvnni -mavx512vl -mavx512vnni [[-DSIMD_VNNI=""]])
  target_compile_definitions(npu_kernels PRIVATE NPU_AVXVNNI_AS_EVEX)
else()
  set(avxvnni -mavxvnni [[-DSIMD_VNNI="%{vex%} "]])
endif()

add_isa(avx2 SOURCES ${simd} x86/depthwise_rows.c x86/dot.c x86/gemm_halves_f32.c
                     x86/depthwise_pairs.c qgemm/dynamic_x86.c
        FLAGS -mavx2 -mfma)
add_isa(avxvnni SOURCES x86/gemm_u8.c simd/gemm_s16.c simd/depthwise_int.c x86/dot.c
                        qgemm/dynamic_x86.c
        FLAGS -mavx2 -mfma ${avxvnni})
add_isa(avx512 SOURCES ${simd} x86/gemm_u8.c x86/gemm_amx.c x86/depthwise_strips.c
                       x86/depthwise_rows.c x86/dot.c
                       x86/gemm_halves_f32.c x86/gemm_halves_s16.c x86/gemm_halves_u8.c
                       x86/depthwise_pairs.c x86/flash_attention_amx.c
                       qgemm/dynamic_x86.c qgemm/dynamic_amx.c qgemm/dynamic_amx_blocks.c
        FLAGS -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni -mfma)
