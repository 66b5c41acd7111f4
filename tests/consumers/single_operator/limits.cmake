# What a program may weigh. Sets `operators` to all that are exported, and most_bytes_<operator>.
set(exported "${CMAKE_CURRENT_LIST_DIR}/../../api/exported_symbols.txt")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${exported}")
file(STRINGS "${exported}" operators)
list(FILTER operators EXCLUDE REGEX "^sylvite_(context_.*|last_error|set_logger|inspect_.*|version|.*_shape)$")
list(TRANSFORM operators REPLACE "^sylvite_" "")

foreach(operator IN LISTS operators)
  set(most_bytes_${operator} 8000000)
endforeach()
set(most_bytes_matmul 3000000)
