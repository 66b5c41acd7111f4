target_sources(
  sylvite_runtime
  PRIVATE device.cpp
          dtype.cpp
          error.cpp
          index_faults.cpp
          overlap.cpp
          shape.cpp
          shared_library.cpp
          tensor.cpp
          version.cpp)
