# embedding_bag and embedding_bag_tables, and their gradients.
target_sources(
  sylvite_test_support
  PRIVATE embedding_bag_backward_descriptor.cpp
          embedding_bag_backward_tester.cpp
          embedding_bag_descriptor.cpp
          embedding_bag_tables_descriptor.cpp
          embedding_bag_tables_tester.cpp
          embedding_bag_tester.cpp
          lookups.cpp
          reference/bag_contents.cpp
          reference/embedding_bag_backward_reference.cpp
          reference/embedding_bag_reference.cpp
          tables_backward/descriptor.cpp
          tables_backward/tester.cpp)

target_sources(
  sylvite_test_cases
  PRIVATE embedding_bag_backward_errors_test.cpp
          embedding_bag_backward_test.cpp
          embedding_bag_errors_test.cpp
          embedding_bag_quantised_test.cpp
          embedding_bag_tables_test.cpp
          embedding_bag_test.cpp
          embedding_bag_window_test.cpp
          limits_test.cpp
          long_bags_test.cpp
          memory_test.cpp
          shapes_test.cpp)
