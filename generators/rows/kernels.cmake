# The kernels that pass over whole rows, and belong to none of the three engines.
sylvite_program(embedding_renorm)
sylvite_kernels(embedding_renorm all TARGETS ${everywhere} TYPES ${floats} STRICT)

sylvite_program(pack_table)
sylvite_keys(protocol/bag.h FORM TableForm FOR pack_codes unpack)
set(packable f16 bf16 f32)
sylvite_kernels(pack_ranges all TARGETS ${everywhere} TYPES ${packable} STRICT)
foreach(form codes8 codes4)
  sylvite_kernels(pack_codes all FORM ${form} TARGETS ${everywhere} TYPES ${packable} STRICT)
  sylvite_kernels(unpack all FORM ${form} TARGETS ${everywhere} TYPES u8)
endforeach()
sylvite_kernels(pack_report all TARGETS cuda TYPES i32)
