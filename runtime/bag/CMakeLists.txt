target_sources(
  sylvite_runtime
  PRIVATE embedding_bag.cpp
          gradient/embedding_bag_backward.cpp
          embedding_bag_checks.cpp
          embedding_bag_cpu.cpp
          embedding_bag_cuda.cpp
          embedding_bag_entries.cpp
          gradient/embedding_bag_gradients.cpp
          embedding_bag_pooling.cpp
          embedding_bag_prepared.cpp
          embedding_bag_tables.cpp
          entry_list.cpp
          entry_order_cpu.cpp
          entry_order_cuda.cpp
          gradient/joint_gradient.cpp
          gradient/max_gradient.cpp
          table_format.cpp)
