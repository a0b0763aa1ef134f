add_library(libxlact SHARED annotation.c api.c buffer.c descriptor.c instance.c listeners.c
    record.c recorder.c repeats.c sender.c settings.c snapshot.c spool.c thread.c uplink.c)
set_target_properties(libxlact PROPERTIES OUTPUT_NAME xlact VERSION ${PROJECT_VERSION} SOVERSION 0
    EXPORT_NAME xlact LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/libxlact.map)
target_include_directories(libxlact PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_options(libxlact PRIVATE -fno-plt)
target_link_libraries(libxlact PRIVATE wire Threads::Threads)
target_link_options(libxlact PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/libxlact.map
    LINKER:--exclude-libs,ALL,-z,nodelete)

add_subdirectory(explain)
add_subdirectory(kit)

file(RELATIVE_PATH include_from_lib /${CMAKE_INSTALL_LIBDIR} /${CMAKE_INSTALL_INCLUDEDIR})
configure_file(xlact.pc.in xlact.pc @ONLY)

install(TARGETS libxlact EXPORT xlact)
install(FILES xlact.h TYPE INCLUDE)
install(DIRECTORY xlact TYPE INCLUDE)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/xlact.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# find_package(xlact) gives xlact::xlact. Its structs can grow, so a later version serves as well.
include(CMakePackageConfigHelpers)
write_basic_package_version_file(xlact-config-version.cmake COMPATIBILITY SameMajorVersion)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/xlact)
install(EXPORT xlact NAMESPACE xlact:: FILE xlact-targets.cmake DESTINATION ${package_dir})
install(FILES xlact-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/xlact-config-version.cmake
    DESTINATION ${package_dir})
