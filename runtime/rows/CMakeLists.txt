target_sources(sylvite_runtime PRIVATE embedding_renorm.cpp pack_table.cpp)
