target_sources(libxlact PRIVATE
    difference.c explanation.c history.c signature.c signature_text.c)
