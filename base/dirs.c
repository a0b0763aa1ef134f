#include "base/dirs.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/hash.h"

int path_format(struct path *path, const char *format, ...)
{
    char text[sizeof path->text];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (length < 0 || (size_t)length >= sizeof text)
        return -ENAMETOOLONG;
    memcpy(path->text, text, (size_t)length + 1);
    return 0;
}

int path_parent(struct path *parent, const char *path)
{
    int r = path_format(parent, "%s", path);
    return r < 0 ? r : path_format(parent, "%s", dirname(parent->text));
}

int path_canonical(struct path *canonical, const char *path)
{
    struct path existing, resolved;
    int r = path_format(&existing, "%s%s", *path == '/' ? "/" : "./", path);
    if (r < 0)
        return r;

    size_t prefix = strlen(existing.text) - strlen(path);
    while (!realpath(existing.text, resolved.text)) {
        char *slash = strrchr(existing.text, '/');
        if (!slash)
            return path_format(canonical, "%s", path);
        *slash = '\0';
    }
    size_t used = strlen(existing.text);
    const char *rest = used > prefix ? path + (used - prefix) : path;
    rest += strspn(rest, "/");
    bool separate = *rest && strcmp(resolved.text, "/") != 0;
    return path_format(canonical, "%s%s%s", resolved.text, separate ? "/" : "", rest);
}

bool path_is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

int path_beside_executable(struct path *path, const char *relative)
{
    if (!realpath("/proc/self/exe", path->text))
        return -errno;
    int r = path_format(path, "%s/%s", dirname(path->text), relative);
    return r < 0 ? r : path_canonical(path, path->text);
}

/* The XDG specification has relative paths ignored. */
static const char *absolute_variable(const char *name)
{
    const char *value = secure_getenv(name);
    return value && *value == '/' ? value : NULL;
}

/* After su or sudo, a variable may still name the previous user's directory. */
static const char *own_directory_variable(const char *name)
{
    const char *value = absolute_variable(name);
    struct stat status;
    if (value && stat(value, &status) == 0 && status.st_uid != geteuid() &&
        !(status.st_mode & S_IWOTH))
        return NULL;
    return value;
}

int dirs_runtime(struct path *path)
{
    const char *runtime = own_directory_variable("XDG_RUNTIME_DIR");
    /* It is removed at logout, from under whatever was left running. */
    if (runtime && (eaccess(runtime, F_OK) == 0 ||
                    (path_parent(path, runtime) == 0 && eaccess(path->text, W_OK) == 0)))
        return path_format(path, "%s/xlact", runtime);
    return path_format(path, "%s/xlact-%u", absolute_variable("TMPDIR") ?: "/tmp", geteuid());
}

static int under_home(struct path *path, const char *variable, const char *fallback)
{
    const char *base = own_directory_variable(variable);
    if (base)
        return path_format(path, "%s/xlact", base);
    const char *home = own_directory_variable("HOME");
    if (home && access(home, F_OK) == 0)
        return path_format(path, "%s/%s/xlact", home, fallback);
    return -ENOENT;
}

static int or_runtime(struct path *path, int found)
{
    return found == -ENOENT ? dirs_runtime(path) : found;
}

int dirs_state(struct path *path)
{
    return or_runtime(path, under_home(path, "XDG_STATE_HOME", ".local/state"));
}

int dirs_cache(struct path *path)
{
    return or_runtime(path, under_home(path, "XDG_CACHE_HOME", ".cache"));
}

int dirs_config(struct path *path)
{
    return under_home(path, "XDG_CONFIG_HOME", ".config");
}

int dirs_host_file(struct path *path, const char *suffix)
{
    return dirs_state(path)
               ?: path_format(path, "%s/%s%s", path->text, dirs_host_tag().text, suffix);
}

bool dirs_is_private(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           !(status.st_mode & (S_IWGRP | S_IWOTH));
}

int dirs_make_private(const char *path)
{
    struct path partial;
    int r = path_format(&partial, "%s/", path);
    if (r < 0)
        return r;
    for (char *slash = partial.text; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdir(partial.text, 0700) < 0 && errno != EEXIST)
            return -errno;
        *slash = '/';
    }
    return dirs_is_private(path) ? 0 : -EPERM;
}

struct host_tag dirs_host_tag(void)
{
    /* Cloned nodes may share a machine id, and careless ones a name. Few share both. */
    char name[HOST_NAME_MAX + 1] = "", machine[32] = "";
    gethostname(name, sizeof name - 1);
    for (char *c = name; *c; c++)
        if (!isalnum((unsigned char)*c) && *c != '-' && *c != '.')
            *c = '_';

    AUTO(close) int fd = open("/etc/machine-id", O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, machine, sizeof machine);

    struct host_tag tag;
    snprintf(tag.text, sizeof tag.text, "%s-%08x", name,
             XXH32(machine, size > 0 ? (size_t)size : 0, 0));
    return tag;
}

struct host_tag dirs_host_name(struct host_tag tag)
{
    char *dash = strrchr(tag.text, '-');
    if (dash)
        *dash = '\0';
    return tag;
}
