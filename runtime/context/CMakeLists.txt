target_sources(sylvite_runtime PRIVATE context.cpp)
