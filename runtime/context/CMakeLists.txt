target_sources(sylvite_runtime PRIVATE call.cpp call_log.cpp context.cpp shared_contexts.cpp)
# No other source differs without CUDA, since every way to a CUDA kernel starts at a CUDA context.
set_source_files_properties(context.cpp TARGET_DIRECTORY sylvite_runtime
                            PROPERTIES COMPILE_DEFINITIONS SYLVITE_CUDA=$<BOOL:${SYLVITE_CUDA}>)
