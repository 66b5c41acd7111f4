target_sources(sylvite_runtime PRIVATE convert.cpp)
