# The two halves find each other in one directory, and libxlact in the one above.
set(destination ${CMAKE_INSTALL_LIBDIR}/xlact)

add_library(tensorflow_abi STATIC abi.c libraries.c)
target_link_libraries(tensorflow_abi PUBLIC base_dirs ${CMAKE_DL_LIBS})

add_library(tensorflow_listener MODULE attach.c cache.c callers.c convert.c names.c self_check.c)
set_target_properties(tensorflow_listener PROPERTIES OUTPUT_NAME xlact-tensorflow
    INSTALL_RPATH "$ORIGIN/..")
target_link_libraries(tensorflow_listener PRIVATE tensorflow_abi libxlact wire Threads::Threads)
target_link_options(tensorflow_listener PRIVATE LINKER:--exclude-libs,ALL,-z,nodelete)

add_executable(tensorflow_probe probe.c)
set_target_properties(tensorflow_probe PROPERTIES OUTPUT_NAME xlact-tensorflow-probe)
target_link_libraries(tensorflow_probe PRIVATE tensorflow_abi)

install(TARGETS tensorflow_listener tensorflow_probe DESTINATION ${destination})
