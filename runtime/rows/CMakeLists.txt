target_sources(
  sylvite_runtime
  PRIVATE distinct_rows.cpp
          embedding_renorm.cpp
          huge_pages.cpp
          layer_norm.cpp
          lengths.cpp
          pack_table.cpp
          softmax.cpp
          update_rows.cpp)
