# Writes a header for each generator, tables/<generator>.h, that lists its kernels for dispatch.
#
# A table declares its kernels itself, from the generator's signature. So the runtime compiles before
# any kernel is made, and is the same whichever kernels an archive leaves out.

# sylvite_keys(<header> [VARIANT <enum>] [FORM <enum>] FOR <generator>...)
#
# Names the enums, in a header of protocol/, that these generators' variants and forms come from. A
# misspelt one then fails to compile. Without an enum, the one variant is `all`, and there is no FORM.
function(sylvite_keys header)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "VARIANT;FORM" "FOR")
  foreach(generator IN LISTS arg_FOR)
    set_property(GLOBAL APPEND_STRING PROPERTY sylvite_includes_${generator}
                 "#include \"${header}\"\n")
    set_property(GLOBAL PROPERTY sylvite_variants_${generator} "${arg_VARIANT}")
    set_property(GLOBAL PROPERTY sylvite_forms_${generator} "${arg_FORM}")
  endforeach()
endfunction()

# Sets variant_type and form_type to the C++ types of a generator's keys.
function(sylvite_key_types generator)
  get_property(variants GLOBAL PROPERTY sylvite_variants_${generator})
  get_property(forms GLOBAL PROPERTY sylvite_forms_${generator})
  set(variant_type OneVariant)
  set(form_type OneForm)
  if(variants)
    set(variant_type protocol::${variants})
  endif()
  if(forms)
    set(form_type protocol::${forms})
  endif()
  return(PROPAGATE variant_type form_type)
endfunction()

# Gives the table <generator>_signature, from the arguments of the first kernel that asks for it.
function(sylvite_declare_signature generator program)
  get_property(declared GLOBAL PROPERTY sylvite_has_signature_${generator})
  if(NOT declared)
    set_property(GLOBAL PROPERTY sylvite_has_signature_${generator} TRUE)
    sylvite_write_signature(${generator} ${program} ${ARGN})
    set_property(GLOBAL APPEND_STRING PROPERTY sylvite_includes_${generator}
                 "#include \"signatures/${generator}.h\"\n")
  endif()
endfunction()

# Adds to a source that compiles only if Halide's own header for a kernel agrees with the signature.
function(sylvite_check_signature generator folder name)
  set_property(GLOBAL APPEND_STRING PROPERTY sylvite_signature_checks "
#include \"${folder}/${name}.h\"
#include \"signatures/${generator}.h\"
static_assert(std::is_same_v<decltype(${name}), ${generator}_signature>,
              \"Kernels of one generator must take the same arguments, or be listed BY_ARRAY.\");
")
endfunction()

# `info` initialises the row's KernelInfo, and `entry` is a function of the type `signature`.
function(sylvite_add_kernel_row generator info signature entry)
  set_property(GLOBAL APPEND_STRING PROPERTY sylvite_declarations_${generator}
               "${signature} ${entry};\n")
  set_property(GLOBAL APPEND_STRING PROPERTY sylvite_rows_${generator}
               "    Kernel{${generator}_info{${info}}, &${entry}},\n")
endfunction()

function(sylvite_write_kernel_table generator)
  get_property(includes GLOBAL PROPERTY sylvite_includes_${generator})
  get_property(declarations GLOBAL PROPERTY sylvite_declarations_${generator})
  get_property(rows GLOBAL PROPERTY sylvite_rows_${generator})
  sylvite_key_types(${generator})
  configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/kernel_table.h.in"
                 "${PROJECT_BINARY_DIR}/generated/tables/${generator}.h")
endfunction()
