target_sources(sylvite_runtime PRIVATE cblas.cpp extern_stage.cpp)
