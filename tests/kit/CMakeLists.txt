foreach(name pipeline pipeline_options registry registry_kernels jit_level load_time)
    add_unit_test(${name} libxlact)
endforeach()

# A checker for debug builds follows the NDEBUG of its caller, so there is one of each.
target_sources(unit_pipeline PRIVATE debug_build.c release_build.c)

add_library(kit_trace OBJECT trace.c)
target_link_libraries(kit_trace PRIVATE libxlact)
target_link_libraries(unit_pipeline PRIVATE kit_trace)
target_link_libraries(unit_pipeline_options PRIVATE kit_trace)

add_test_program(kit_job job.c)
target_link_libraries(kit_job PRIVATE libxlact Threads::Threads ${CMAKE_DL_LIBS})

add_library(kit_plugin MODULE plugin.c)
target_link_libraries(kit_plugin PRIVATE libxlact)
set_target_properties(kit_plugin PROPERTIES INSTALL_RPATH "$ORIGIN/../../${CMAKE_INSTALL_LIBDIR}")
install(TARGETS kit_plugin DESTINATION libexec/xlact-tests)

# It stands in for malloc, as a sanitizer does.
if(NOT XLACT_SANITIZE)
    add_test_program(kit_starved starved.c)
    target_link_libraries(kit_starved PRIVATE libxlact)
endif()
