# Provides GTest::gtest_main: the system's where present, else a pinned release.
find_package(GTest 1.12 CONFIG QUIET)

if(NOT GTest_FOUND)
  message(STATUS "No GoogleTest on this system: fetching it")
  include(FetchContent)
  set(BUILD_GMOCK OFF)
  set(INSTALL_GTEST OFF)
  FetchContent_Declare(
    googletest
    GIT_REPOSITORY https://github.com/google/googletest.git
    GIT_TAG v1.17.0
    GIT_SHALLOW ON
    EXCLUDE_FROM_ALL SYSTEM)
  FetchContent_MakeAvailable(googletest)
endif()
