# Spells out one kernel twice: as arguments for its generator, and as facts for the runtime. The
# listed kernels and the tuned ones are both described here.

set(halide_common linux-no_runtime-no_bounds_query-large_buffers-user_context)
set(halide_target_baseline x86-64-${halide_common})
set(halide_target_avx2 ${halide_target_baseline}-sse41-avx-avx2-fma-f16c)
set(halide_target_avx512 ${halide_target_avx2}-avx512-avx512_skylake)
set(halide_target_avx512_dot ${halide_target_avx512}-avx512_cannonlake-avx512_zen4)
# Halide has VNNI only as a part of Zen 4. A test holds these kernels to Skylake's instructions and it.
set(halide_target_avx512_vnni ${halide_target_avx512_dot})
set(halide_target_cuda ${halide_target_baseline}-cuda-cuda_capability_80)
set(halide_target_neon arm-64-${halide_common})
set(halide_target_neon_dot ${halide_target_neon}-arm_dot_prod-arm_fp16)

set(vector_bytes_baseline 16)
set(vector_bytes_avx2 32)
set(vector_bytes_avx512 64)
set(vector_bytes_avx512_vnni 64)
set(vector_bytes_avx512_dot 64)
# Each vector is two NEON registers. That keeps four pipelines busy, and lets a load of 16-bit floats
# fill a whole register.
set(vector_bytes_neon 32)
set(vector_bytes_neon_dot 32)
set(vector_bytes_cuda 16)

set(halide_type_f16 float16)
set(halide_type_bf16 uint16) # Halide's own bfloat casts lose NaN.
set(halide_type_f32 float32)
set(halide_type_f64 float64)
set(halide_type_u8 uint8)
set(halide_type_u32 uint32)
set(halide_type_i8 int8)
set(halide_type_i16 int16)
set(halide_type_i32 int32)
set(halide_type_i64 int64)

# Sets kernel_arguments, for the generator. For the runtime's KernelInfo it sets kernel_variant,
# kernel_form, kernel_types and, to all that follows the key, kernel_facts.
function(sylvite_describe_kernel name generator variant form target type rows vectors)
  string(REPLACE ":" ";" types ${type})
  list(GET types 0 input)
  list(GET types -1 output)
  set(kernel_arguments -g ${generator} variant=${variant} type=${halide_type_${input}}
                       second_type=${halide_type_${output}} tile_rows=${rows}
                       tile_vectors=${vectors} vector_bytes=${vector_bytes_${target}})
  if(form)
    list(APPEND kernel_arguments form=${form})
  else()
    set(form plain)
  endif()
  set(runs_on "DeviceKind::cpu, Isa::${target}")
  if(target STREQUAL "cuda")
    set(runs_on DeviceKind::cuda)
  endif()
  sylvite_key_types(${generator})
  set(kernel_variant ${variant_type}::${variant})
  set(kernel_form ${form_type}::${form})
  set(kernel_types "${input}, ${output}")
  set(kernel_facts "{${runs_on}}, ${rows}, ${vectors}, ${vector_bytes_${target}}, \"${name}\"")
  return(PROPAGATE kernel_arguments kernel_variant kernel_form kernel_types kernel_facts)
endfunction()
