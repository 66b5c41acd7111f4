# ptxas accepts every kernel for ARCHITECTURE, and keeps all of its values in registers.
file(GLOB modules "${KERNELS}/*.device_code")
set(kernels 0)
set(most_registers 0)
foreach(module IN LISTS modules)
  file(SIZE "${module}" bytes)
  if(bytes EQUAL 0) # An extern stage has no code of its own.
    continue()
  endif()

  # libdevice keeps a few words on the stack to reduce a huge angle. That is no spill.
  set(unwanted "stack frame|spill")
  set(strictness --warn-on-local-memory-usage)
  if(module MATCHES "_complex_(rows|columns)_[^/]*$")
    set(unwanted spill)
    set(strictness "")
  endif()

  execute_process(
    COMMAND "${PTXAS}" --gpu-name ${ARCHITECTURE} --verbose --warn-on-spills
            ${strictness} --warning-as-error --output-file /dev/null "${module}"
    RESULT_VARIABLE failed ERROR_VARIABLE log)
  if(failed OR log MATCHES "[1-9][0-9]* bytes (${unwanted})")
    message(SEND_ERROR "${module}:\n${log}")
  endif()

  string(REGEX MATCHALL "Used [0-9]+ registers" counts "${log}")
  foreach(count IN LISTS counts)
    string(REGEX MATCH "[0-9]+" registers "${count}")
    math(EXPR kernels "${kernels} + 1")
    if(registers GREATER most_registers)
      set(most_registers ${registers})
    endif()
  endforeach()
endforeach()

if(kernels EQUAL 0)
  message(FATAL_ERROR "There are no kernels in ${KERNELS}.")
endif()
message(STATUS "${kernels} kernels for ${ARCHITECTURE}, with at most ${most_registers} registers")
