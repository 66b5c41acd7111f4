# Provides GTest::gtest_main: the system's where present, else a pinned release.
find_package(GTest 1.12 CONFIG QUIET)

if(NOT GTest_FOUND)
  # A cross-build cannot link the system's library, but it can compile Debian's copy of the source.
  if(CMAKE_CROSSCOMPILING AND NOT FETCHCONTENT_SOURCE_DIR_GOOGLETEST AND EXISTS /usr/src/googletest)
    set(FETCHCONTENT_SOURCE_DIR_GOOGLETEST /usr/src/googletest)
  else()
    message(STATUS "No GoogleTest on this system: fetching it")
  endif()
  include(FetchContent)
  set(CMAKE_POLICY_VERSION_MINIMUM 3.10) # Or an older GoogleTest draws warnings.
  set(BUILD_GMOCK OFF)
  set(INSTALL_GTEST OFF)
  FetchContent_Declare(
    googletest
    GIT_REPOSITORY https://github.com/google/googletest.git
    GIT_TAG v1.17.0
    GIT_SHALLOW ON
    EXCLUDE_FROM_ALL SYSTEM)
  FetchContent_MakeAvailable(googletest)
  target_compile_options(gtest PRIVATE -w)
endif()
