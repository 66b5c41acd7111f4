target_sources(sylvite_runtime PRIVATE embedding_renorm.cpp huge_pages.cpp pack_table.cpp)
