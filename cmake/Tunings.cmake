# Compiles tuning results into kernels, and a table of them.

# sylvite_tuned_kernels(<result> <name> <folder>...)
#
# Adds the object library <name> for the table, and sets <result> to its object and the kernels'.
# Where two results are for the same call, the earlier folder's is used.
function(sylvite_tuned_kernels result name)
  include(TuningFile)
  set(entries "")
  set(rows "")
  foreach(folder IN LISTS ARGN)
    string(REGEX REPLACE "[][*?]" "[\\0]" pattern "${folder}")
    file(GLOB files CONFIGURE_DEPENDS "${pattern}/*.json")
    foreach(file IN LISTS files)
      set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
      sylvite_read_tuning("${file}")
      if(NOT tuning_fault)
        sylvite_describe_tuning("${SYLVITE_AUTOSCHEDULERS}")
        if(SYLVITE_PREBUILT_KERNELS AND NOT EXISTS "${SYLVITE_KERNEL_DIR}/${name}/${tuned_name}.o")
          set(tuning_fault "its kernel is not among SYLVITE_PREBUILT_KERNELS")
        endif()
      endif()
      if(tuning_fault)
        message(WARNING "Leaving out the tuning result ${file}: ${tuning_fault}. "
                        "Run ./dev tune again, or delete the file.")
      elseif(NOT tuned_entry IN_LIST entries)
        sylvite_compile_kernel(sylvite_objects_${name} ${name} ${tuned_name}
                               sylvite_generate_${tuning_operator} ${tuned_arguments})
        list(APPEND entries ${tuned_entry})
        string(APPEND rows "${tuned_row}")
      endif()
    endforeach()
  endforeach()

  set(table "${PROJECT_BINARY_DIR}/generated/tables/${name}.cpp")
  sylvite_write_tuned_table("${table}" "${entries}" "${rows}")
  add_library(${name} OBJECT EXCLUDE_FROM_ALL "${table}")
  target_link_libraries(${name} PRIVATE sylvite_runtime_headers)
  get_property(kernels GLOBAL PROPERTY sylvite_objects_${name})
  set(${result} $<TARGET_OBJECTS:${name}> ${kernels} PARENT_SCOPE)
endfunction()
