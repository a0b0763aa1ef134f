target_sources(libxlact PRIVATE
    calls.c chain.c failure.c names.c pin.c pointers.c
    jit_level.c
    pipeline.c pipeline_run.c pipeline_selection.c
    registry.c registry_kernel.c registry_lookup.c registry_op.c registry_record.c)
target_link_libraries(libxlact PRIVATE ${CMAKE_DL_LIBS})
