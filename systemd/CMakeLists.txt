# A unit names the daemon by its full path, which is known only when the tree is installed.
foreach(scope system user)
    set(service ${CMAKE_CURRENT_BINARY_DIR}/${scope}/xlactd.service)
    install(CODE "
        file(READ \"${CMAKE_CURRENT_SOURCE_DIR}/hardening.conf\" hardening)
        get_filename_component(prefix \"\${CMAKE_INSTALL_PREFIX}\" ABSOLUTE)
        get_filename_component(bindir \"${CMAKE_INSTALL_BINDIR}\" ABSOLUTE BASE_DIR \"\${prefix}\")
        string(REPLACE % %% bindir \"\${bindir}\")
        configure_file(\"${CMAKE_CURRENT_SOURCE_DIR}/${scope}/xlactd.service.in\" \"${service}\" @ONLY)
        file(REMOVE \"\$ENV{DESTDIR}\${prefix}/lib/systemd/${scope}/xlactd.service\")")
    install(FILES ${scope}/xlactd.socket ${service} DESTINATION lib/systemd/${scope})
endforeach()
install(FILES xlact.sysusers DESTINATION lib/sysusers.d RENAME xlact.conf)
