# isa.cpp is compiled once for each archive.
target_sources(sylvite_runtime PRIVATE cpu_features.cpp)
