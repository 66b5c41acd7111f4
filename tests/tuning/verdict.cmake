# cmake -DFILES=<list> -P verdict.cmake
#
# Prints what a build makes of each tuning result: "left out: " and the cause, or else "accepted",
# the ten fields, the generator's arguments and the table's row, each on a line.
cmake_minimum_required(VERSION 3.28)
include("${CMAKE_CURRENT_LIST_DIR}/../../cmake/TuningFile.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/../../cmake/Tunings.cmake")

foreach(file IN LISTS FILES)
  sylvite_read_tuning("${file}")
  if(tuning_fault)
    message("left out: ${tuning_fault}")
    continue()
  endif()
  message("accepted")
  foreach(field IN LISTS sylvite_tuning_fields)
    message("${tuning_${field}}")
  endforeach()
  sylvite_describe_tuning(plugins)
  string(STRIP "${tuned_row}" row)
  message("${tuned_arguments}\n${row}")
endforeach()
