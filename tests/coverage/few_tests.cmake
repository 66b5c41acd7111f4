# After the tests of one operator on one backend, the check fails. It names another operator's kernel,
# but not this one's.
file(WRITE "${LOG}" "")
set(ENV{SYLVITE_KERNEL_LOG} "${LOG}")
execute_process(COMMAND "${TESTS}" --gtest_filter=*Renorm*/baseline-Huge* OUTPUT_QUIET
                COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND "${CHECK}" "${LOG}" RESULT_VARIABLE status OUTPUT_VARIABLE report)

if(NOT status EQUAL 1 OR NOT report MATCHES "No test runs matmul_"
   OR report MATCHES "No test runs embedding_renorm_[a-z0-9_]*_baseline")
  message(FATAL_ERROR "The check ended with ${status}, and said:\n${report}")
endif()
