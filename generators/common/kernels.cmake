# The copying kernels, through which every family stages what its own kernels cannot address.
sylvite_program(convert)
sylvite_keys(protocol/convert.h VARIANT Overflow FOR convert)

sylvite_kernels(convert to_infinity TARGETS ${everywhere} STRICT
                TYPES f32:f32 f64:f64 f16:f32 bf16:f32 f32:f16 f32:bf16 f32:f64 f64:f32 u8:u8)
sylvite_kernels(convert to_infinity TARGETS baseline avx2 neon cuda STRICT TYPES bf16:bf16) # And f16.
sylvite_kernels(convert saturates TARGETS ${everywhere} STRICT TYPES f32:f16)
