# The passes over a table's rows: embedding_renorm, pack_table and unpack_table.
target_sources(
  sylvite_test_support
  PRIVATE embedding_renorm_descriptor.cpp
          embedding_renorm_reference.cpp
          embedding_renorm_tester.cpp
          quantised_table.cpp
          quantised_table_descriptor.cpp
          quantised_table_tester.cpp)

target_sources(
  sylvite_test_cases
  PRIVATE embedding_renorm_test.cpp
          quantised_table_test.cpp)
