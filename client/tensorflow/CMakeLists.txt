# The two halves find each other in one directory, and libxlact in the one above.
set(destination ${CMAKE_INSTALL_LIBDIR}/xlact)

# Optimizing at link time would rename the functions that the instructions in returns.h branch to.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
    set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
endif()

add_custom_command(
    OUTPUT tensorflow.pb-c.c tensorflow.pb-c.h
    COMMAND ${PROTOC_C} --c_out=${PROJECT_BINARY_DIR} client/tensorflow/tensorflow.proto
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    DEPENDS tensorflow.proto)

# The code that runs in the job is the code that the probe has tried.
add_library(tensorflow_hooks STATIC tensorflow.pb-c.c tensorflow.pb-c.h attempts.c cxx.c devices.c
    got.c hooks.c inputs.c jit_level.c listener.c names.c owners.c passes.c reasons.c registry.c
    returns.c symbols.c verdict.c)
target_include_directories(tensorflow_hooks PUBLIC ${PROJECT_SOURCE_DIR}/client/lib)
target_link_libraries(tensorflow_hooks PUBLIC wire ${CMAKE_DL_LIBS})

add_library(tensorflow_listener MODULE attach.c cache.c callers.c compilations.c convert.c
    libraries.c self_check.c traces.c)
set_target_properties(tensorflow_listener PROPERTIES OUTPUT_NAME xlact-tensorflow
    INSTALL_RPATH "$ORIGIN/..")
target_link_libraries(tensorflow_listener PRIVATE tensorflow_hooks libxlact Threads::Threads)
target_link_options(tensorflow_listener PRIVATE LINKER:--exclude-libs,ALL,-z,nodelete)

add_executable(tensorflow_probe probe/graph_checks.c probe/listener_check.c probe/main.c
    probe/session.c)
set_target_properties(tensorflow_probe PROPERTIES OUTPUT_NAME xlact-tensorflow-probe)
target_link_libraries(tensorflow_probe PRIVATE tensorflow_hooks)

install(TARGETS tensorflow_listener tensorflow_probe DESTINATION ${destination})
