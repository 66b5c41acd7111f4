target_sources(sylvite_runtime PRIVATE logcumsumexp.cpp logcumsumexp_backward.cpp quick_scan.cpp
                                       scan_kernels.cpp scan_seams.cpp)
