# Provides nanobind_add_module, from the nanobind package of the chosen Python.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
             OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# Copies the notices of nanobind, and of the hash map inside it, into a folder.
function(sylvite_copy_nanobind_licences folder)
  file(GLOB licence "${nanobind_ROOT}/../../nanobind-*.dist-info/licenses/LICENSE")
  configure_file("${licence}" "${folder}/LICENSE.nanobind" COPYONLY)
  # The package has the map's only at the head of its source.
  file(READ "${nanobind_ROOT}/../ext/robin_map/include/tsl/robin_map.h" source)
  string(FIND "${source}" "#ifndef" end)
  string(SUBSTRING "${source}" 0 ${end} notice)
  file(WRITE "${folder}/LICENSE.robin-map" "${notice}")
endfunction()
