find_library(UNISTRING_LIBRARY unistring REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_path(UTHASH_INCLUDE_DIR uthash.h REQUIRED)

# What libxlact may use, since it needs nothing beyond libc.
add_library(base_dirs STATIC dirs.c)
target_include_directories(base_dirs SYSTEM PUBLIC ${XXHASH_INCLUDE_DIR} ${UTHASH_INCLUDE_DIR})

add_library(base STATIC completion.c error.c flag_list.c flags.c journal.c roff.c text.c timestamp.c units.c)
target_link_libraries(base PUBLIC base_dirs ${UNISTRING_LIBRARY})
