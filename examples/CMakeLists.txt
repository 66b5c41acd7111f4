add_executable(sylvite_demo demo.cpp)
target_link_libraries(sylvite_demo PRIVATE sylvite::sylvite)
