#include "client/tensorflow/libraries.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "client/tensorflow/got.h"

#define LIBRARY_PREFIX "libtensorflow_cc.so"

struct walk {
    struct libraries *libraries;
    size_t n_seen;
    const struct link_map *seen[LIBRARIES_MAX];
};

static int match_tensorflow(struct dl_phdr_info *info, size_t size, void *path)
{
    if (strncmp(basename(info->dlpi_name), LIBRARY_PREFIX, strlen(LIBRARY_PREFIX)) != 0)
        return 0;
    *(const char **)path = info->dlpi_name;
    return 1;
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than LIBRARIES_MAX
static int visit(struct walk *walk, void *handle)
{
    const struct link_map *map;
    if (!handle || dlinfo(handle, RTLD_DI_LINKMAP, &map) != 0)
        return 0;
    for (size_t i = 0; i < walk->n_seen; i++)
        if (walk->seen[i] == map)
            return 0;
    if (walk->n_seen == LIBRARIES_MAX)
        return -E2BIG;
    walk->seen[walk->n_seen++] = map;

    const char *strings = got_dynamic_table(map, DT_STRTAB);
    for (const ElfW(Dyn) *entry = map->l_ld; strings && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag != DT_NEEDED)
            continue;
        int r = visit(walk, dlopen(strings + entry->d_un.d_val, RTLD_LAZY | RTLD_NOLOAD));
        if (r < 0)
            return r;
    }
    walk->libraries->paths[walk->libraries->count++] = map->l_name;
    return 0;
}

int libraries_find(struct libraries *libraries)
{
    const char *path = NULL;
    dl_iterate_phdr(match_tensorflow, &path);
    libraries->count = 0;
    libraries->handle = path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!libraries->handle)
        return -ENOENT;
    int r = visit(&(struct walk){.libraries = libraries}, libraries->handle);
    return r == 0 && libraries->count == 0 ? -ENOENT : r;
}

/* Not the device, which differs between the hosts that mount one file system. */
static bool mix_file(uint64_t *identity, const char *path)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return false;
    const int64_t facts[] = {(int64_t)status.st_ino, status.st_size,        status.st_mtim.tv_sec,
                             status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
    *identity = XXH3_64bits_withSeed(facts, sizeof facts, *identity);
    return true;
}

uint64_t libraries_identity(const struct libraries *libraries, const char *probe_path)
{
    uint64_t identity = 0;
    for (size_t i = 0; i < libraries->count; i++)
        if (!mix_file(&identity, libraries->paths[i]))
            return 0;
    return mix_file(&identity, probe_path) ? identity : 0;
}
