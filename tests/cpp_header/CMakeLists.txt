# The C++ header.
target_sources(sylvite_test_cases PRIVATE cpp_header_test.cpp loading_test.cpp recurrences_test.cpp)
