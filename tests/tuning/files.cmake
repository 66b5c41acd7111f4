# A build reads a tuning result however it was saved, and leaves out a bad one with a message.
cmake_minimum_required(VERSION 3.28)
include("${SOURCE}/cmake/TuningFile.cmake")
file(REMOVE_RECURSE "${WORK}")
file(READ "${CMAKE_CURRENT_LIST_DIR}/results/autoscheduled.json" good)

string(ASCII 239 187 191 byte_order_mark)
string(REPLACE "\n" "\r\n" from_windows "${byte_order_mark}${good}")
string(JSON reordered SET "${good}" comment [["for the ranking model"]])
foreach(text from_windows reordered)
  file(WRITE "${WORK}/${text}.json" "${${text}}")
  sylvite_read_tuning("${WORK}/${text}.json")
  if(tuning_fault OR NOT tuning_shape STREQUAL "64x48,48x96")
    message(SEND_ERROR "${text} was not read: ${tuning_fault}")
  endif()
endforeach()

string(SUBSTRING "${good}" 0 90 cut_short)
set(empty "")
string(JSON newer SET "${good}" format 2)
string(JSON lacking REMOVE "${good}" tile)
string(JSON edited SET "${good}" tile [["2x2"]])
string(JSON code SET "${good}" shape [["1>}; #error"]])
string(JSON stale SET "${good}" algorithms [["halide-20.0.0 revision-1"]])
set(recipe "")
foreach(field IN LISTS tuning_fields)
  string(JSON value GET "${stale}" ${field})
  string(APPEND recipe "${value}\n")
endforeach()
string(SHA256 check "${recipe}")
string(SUBSTRING ${check} 0 16 check)
string(JSON stale SET "${stale}" check "\"${check}\"")

set(causes "cut_short:it is damaged" "empty:it is damaged" "newer:it has format 2"
           "lacking:it is damaged: \"tile\"" "edited:it is damaged or was edited"
           "code:it is damaged: \"shape\"" "stale:it is stale: it was autoscheduled for halide-20")
set(folder "${WORK}/my [results]")
foreach(cause IN LISTS causes)
  string(REGEX MATCH "^[a-z_]+" name "${cause}")
  file(WRITE "${folder}/${name}.json" "${${name}}")
endforeach()
execute_process(
  COMMAND "${CMAKE_COMMAND}" -S "${SOURCE}" -B "${WORK}/build" "-DSYLVITE_TUNING_DIR=${folder}"
          "-DSYLVITE_PREBUILT_KERNELS=${KERNELS}" -DSYLVITE_BUILD_TESTS=OFF
          -DSYLVITE_BUILD_EXAMPLES=OFF -G Ninja
  ERROR_VARIABLE warnings OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
string(REGEX REPLACE "[ \n]+" " " warnings "${warnings}")
foreach(cause IN LISTS causes)
  string(REGEX REPLACE "^([a-z_]+):(.*)" "/\\1.json: \\2" wanted "${cause}")
  string(FIND "${warnings}" "${wanted}" position)
  if(position EQUAL -1)
    message(SEND_ERROR "No warning says ${wanted}:\n${warnings}")
  endif()
endforeach()
