# The passes over whole rows: embedding_renorm, update_rows, the quantised tables and the norms.
target_sources(
  sylvite_test_support
  PRIVATE embedding_renorm_descriptor.cpp
          embedding_renorm_reference.cpp
          embedding_renorm_tester.cpp
          layer_norm_tester.cpp
          norms_descriptor.cpp
          quantised_table.cpp
          quantised_table_descriptor.cpp
          quantised_table_tester.cpp
          softmax_tester.cpp
          update_rows_descriptor.cpp
          update_rows_tester.cpp)

target_sources(
  sylvite_test_cases
  PRIVATE embedding_renorm_test.cpp
          layer_norm_test.cpp
          quantised_table_test.cpp
          softmax_test.cpp
          update_rows_test.cpp)
