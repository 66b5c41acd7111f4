# Installs the archive, the headers, the licences, a CMake package and a pkg-config file. None of them
# holds the prefix, so an installed tree can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/sylvite")

install(TARGETS sylvite EXPORT sylvite-targets INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY include/sylvite TYPE INCLUDE)
install(FILES LICENSE DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/sylvite")
install(FILES "${SYLVITE_KERNEL_DIR}/LICENSE.Halide"
        DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/sylvite" OPTIONAL)

install(EXPORT sylvite-targets NAMESPACE sylvite:: DESTINATION "${package_dir}")
write_basic_package_version_file(sylvite-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/sylvite-config.cmake "${PROJECT_BINARY_DIR}/sylvite-config-version.cmake"
        DESTINATION "${package_dir}")

file(RELATIVE_PATH includes_from_libdir "${CMAKE_INSTALL_FULL_LIBDIR}"
     "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(cmake/sylvite.pc.in sylvite.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/sylvite.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
