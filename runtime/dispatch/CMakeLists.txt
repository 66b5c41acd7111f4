# isa.cpp is compiled once for each archive.
if(SYLVITE_ON_ARM)
  target_sources(sylvite_runtime PRIVATE arm_features.cpp)
else()
  target_sources(sylvite_runtime PRIVATE x86_features.cpp)
endif()
