target_sources(sylvite_runtime PRIVATE convert.cpp zeros.cpp)
