#include "daemon/config.h"

#include <ctype.h>
#include <fcntl.h>
#include <grp.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/units.h"
#include "base/words.h"
#include "daemon/config_file.h"
#include "proto/endpoint.h"

#define SYSTEM_FILE "/etc/xlact/xlactd.conf"
#define SYSTEM_STORE "/var/lib/xlact/xlact.db"
#define DEFAULT_GROUP "xlact"
#define ON_DEMAND_IDLE_US (60 * US_PER_S)

/* Each has the address of a member of struct config. */
struct type {
    int (*read)(const char *text, void *value, struct error *error);
    void (*show)(const void *value, struct path *text);
};

static bool means_none(const char *text)
{
    bool yes;
    return !*text || strcasecmp(text, "none") == 0 || strcasecmp(text, "never") == 0 ||
           (parse_boolean(text, &yes) == 0 && !yes && !isdigit((unsigned char)*text));
}

static int read_path(const char *text, void *path, struct error *error)
{
    if (!*text)
        return fail(error, -EINVAL, "the path is empty");
    if (path_format(path, "%s", text) < 0)
        return fail(error, -EINVAL, "the path is longer than %d bytes", PATH_MAX - 1);
    return 0;
}

static int read_optional_path(const char *text, void *path, struct error *error)
{
    return means_none(text) ? path_format(path, "%s", "") : read_path(text, path, error);
}

static void show_path(const void *value, struct path *text)
{
    const struct path *path = value;
    path_format(text, "%s", *path->text ? path->text : "none");
}

static int read_size(const char *text, void *size_bytes, struct error *error)
{
    int64_t number;
    int r = flag_size(text, STORE_MIN_BYTES, size_bytes, error);
    if (r < 0 && parse_integer(text, &number) == 0 && number > 0)
        error_format(error, "%s; with no unit it counts bytes, so write %.20sM or %.20sG",
                     error->text, text, text);
    return r;
}

static void show_size(const void *size_bytes, struct path *text)
{
    path_format(text, "%s", say_size(*(const int64_t *)size_bytes ?: STORE_DEFAULT_BYTES).text);
}

static int read_time(const char *text, void *duration_us, struct error *error)
{
    *(int64_t *)duration_us = 0;
    return means_none(text) ? 0 : flag_duration(text, duration_us, error);
}

/* Whoever means six months by 6M must not be left with six minutes of history. */
static int read_age(const char *text, void *duration_us, struct error *error)
{
    int r = read_time(text, duration_us, error);
    for (const char *c = text; r == 0 && (c = strpbrk(c, "mM")); c++)
        if (!isalpha((unsigned char)c[1]) && !strpbrk(text, "hH"))
            r = fail(error, -EINVAL, "'%.80s' could mean minutes or months; write min or months",
                     text);
    return r;
}

static void show_time(const void *value, struct path *text)
{
    int64_t duration_us = *(const int64_t *)value;
    path_format(text, "%s", duration_us ? say_exact_duration(duration_us).text : "never");
}

static int read_switch(const char *text, void *on, struct error *error)
{
    if (parse_boolean(text, on) < 0)
        return fail(error, -EINVAL, "'%.80s' is neither yes nor no", text);
    return 0;
}

static void show_switch(const void *on, struct path *text)
{
    path_format(text, "%s", *(const bool *)on ? "yes" : "no");
}

static int read_group(const char *text, void *value, struct error *error)
{
    gid_t *gid = value;
    const struct group *group = getgrnam(text);
    int64_t number;
    if (group)
        *gid = group->gr_gid;
    else if (parse_integer(text, &number) == 0 && number >= 0 && number < NO_GROUP)
        *gid = (gid_t)number;
    else if (means_none(text))
        *gid = NO_GROUP;
    else
        return fail(error, -EINVAL, "there is no group '%.80s'", text);
    return 0;
}

static void show_group(const void *value, struct path *text)
{
    gid_t gid = *(const gid_t *)value;
    const struct group *group = gid == NO_GROUP ? NULL : getgrgid(gid);
    if (group || gid == NO_GROUP)
        path_format(text, "%s", group ? group->gr_name : "none");
    else
        path_format(text, "%u", gid);
}

static const struct type path_type = {read_path, show_path},
                         optional_path_type = {read_optional_path, show_path},
                         size_type = {read_size, show_size}, time_type = {read_time, show_time},
                         age_type = {read_age, show_time}, group_type = {read_group, show_group},
                         switch_type = {read_switch, show_switch};

#define AT(member) offsetof(struct config, member)

static const struct setting {
    const char *name, *value, *help;
    const struct type *type;
    size_t offset;
    bool fixed;               /* for as long as the daemon runs */
    const char *not_personal; /* why a personal daemon's file cannot have it */
} settings[N_SETTINGS] = {
    [SETTING_SOCKET] = {"socket", "PATH", "Listen here (" ENDPOINT_SYSTEM_PATH ")", &path_type,
                        AT(socket), true, "its socket is under XDG_RUNTIME_DIR"},
    [SETTING_RECORD_SOCKET] = {"record-socket", "PATH",
                               "Also listen here, for those who may only record (none)",
                               &optional_path_type, AT(record_socket), true},
    [SETTING_DB] = {"db", "FILE", "Store here (" SYSTEM_STORE ")", &path_type, AT(db), true,
                    "each host's store is under XDG_STATE_HOME"},
    [SETTING_MAX_SIZE] = {"max-size", "SIZE", "Keep the store's files within this (1G)", &size_type,
                          AT(limits.max_size_bytes)},
    [SETTING_MAX_AGE] = {"max-age", "TIME", "Remove events older than this, such as 30d (never)",
                         &age_type, AT(limits.max_age_us)},
    [SETTING_FSYNC] = {"fsync", "yes|no", "Wait for the disk at each commit (no)", &switch_type,
                       AT(limits.fsync)},
    [SETTING_GROUP] = {"group", "NAME",
                       "Its members see all events (" DEFAULT_GROUP ", if it exists)", &group_type,
                       AT(group), true, "it serves only you"},
    [SETTING_IDLE_EXIT] = {"idle-exit", "TIME", "Leave after this long with no client (never)",
                           &time_type, AT(idle_exit_us)},
};

static int set(struct config *config, enum setting_id id, const char *text, struct error *error)
{
    return settings[id].type->read(text, (char *)config + settings[id].offset, error);
}

static struct path show(const struct config *config, enum setting_id id)
{
    struct path text;
    settings[id].type->show((const char *)config + settings[id].offset, &text);
    return text;
}

struct flag config_flag(enum setting_id id)
{
    return (struct flag){settings[id].name, FLAG_LONG_ONLY + (int)id, settings[id].value,
                         settings[id].help};
}

int config_take_flag(struct invocation *invocation, enum setting_id id, const char *value,
                     struct error *error)
{
    invocation->values[id] = value;
    return set(&(struct config){0}, id, value, error);
}

/* max-size is also max_size, MaxSize and --max-size. */
static bool is_spelling_of(const char *typed, const char *name)
{
    for (;; typed++, name++) {
        typed += strspn(typed, "-_ ");
        name += strspn(name, "-");
        if (tolower((unsigned char)*typed) != *name || !*name)
            return !*typed && !*name;
    }
}

static int fail_unknown(const char *name, struct error *error)
{
    struct words words = WORDS_IN(error->text);
    words_add(&words, "there is no setting '%.80s'; there are ", name);
    for (size_t i = 0; i < N_SETTINGS; i++)
        words_add(&words, "%s%s", list_joint(i, N_SETTINGS, " and "), settings[i].name);
    return -EINVAL;
}

/* A file has no working directory, and no shell has seen it. */
static int check_path(struct path *path, struct error *error)
{
    const char *home = getenv("HOME");
    if (strncmp(path->text, "~/", 2) == 0 && home)
        path_format(path, "%s%s", home, path->text + 1);
    if (*path->text && *path->text != '/')
        return fail(error, -EINVAL, "'%.80s' does not start with / or ~/", path->text);
    return 0;
}

static int take_line(void *context, unsigned line, const char *name, const char *value,
                     struct error *error)
{
    struct config *config = context;
    enum setting_id id = 0;
    while (id < N_SETTINGS && !is_spelling_of(name, settings[id].name))
        id++;
    if (id == N_SETTINGS)
        return fail_unknown(name, error);

    const struct setting *setting = &settings[id];
    if (config->personal && setting->not_personal)
        return fail(error, -EINVAL, "a personal daemon takes no %s: %s", setting->name,
                    setting->not_personal);
    config->lines[id] = line;
    int r = set(config, id, value, error);
    if (r == 0 && setting->type->show == show_path)
        r = check_path((void *)((char *)config + setting->offset), error);
    return r < 0 ? fail(error, r, "%s: %s", setting->name, error->text) : 0;
}

int config_apply(struct config *config, struct bytes text, struct error *error)
{
    return config_file_parse(config->file.text, text, take_line, config, error);
}

static int read_file(struct config *config, bool named, struct error *error)
{
    const char *path = config->file.text;
    AUTO(close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status = {0};
    if (fd >= 0 && fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode))
        return fail(error, -EINVAL, "%s is a pipe, and could not be read again", path);

    /* A home such as /tmp would let anyone set this user's retention. */
    if (config->personal && !named && status.st_uid != 0 && status.st_uid != geteuid())
        return fail(error, -EPERM,
                    "%s is another user's; set XDG_CONFIG_HOME to a directory of yours", path);
    static uint8_t text[CONFIG_MAX_BYTES + 1];
    ssize_t size = fd < 0 ? -1 : read(fd, text, sizeof text);
    if (size < 0)
        return fail(error, -errno, "cannot read the settings in %s: %s", path, strerror(errno));
    if (size > CONFIG_MAX_BYTES)
        return fail(error, -EFBIG, "%s is over the limit of %s for settings", path,
                    say_size(CONFIG_MAX_BYTES).text);
    return config_apply(config, (struct bytes){text, (size_t)size}, error);
}

/* The usual file is about the usual socket and store, so a daemon that has neither ignores it. */
static void choose_file(struct config *config, const struct invocation *invocation)
{
    struct path *file = &config->file;
    if (invocation->file) {
        path_format(file, "%s", invocation->file);
        return;
    }
    if (invocation->values[SETTING_SOCKET] && invocation->values[SETTING_DB])
        return;
    int r = invocation->personal
                ? dirs_config(file) ?: path_format(file, "%s/xlactd.conf", file->text)
                : path_format(file, SYSTEM_FILE);

    /* One that is there and cannot be read may allow more history than the defaults do. */
    struct stat status;
    if (r < 0 || (lstat(file->text, &status) < 0 && (errno == ENOENT || errno == ENOTDIR)))
        *file->text = '\0';
}

int config_load(struct config *config, const struct invocation *invocation, struct error *error)
{
    *config = (struct config){.group = NO_GROUP,
                              .idle_exit_us = invocation->on_demand ? ON_DEMAND_IDLE_US : 0,
                              .personal = invocation->personal,
                              .on_demand = invocation->on_demand};
    if (!config->personal) {
        path_format(&config->socket, ENDPOINT_SYSTEM_PATH);
        path_format(&config->db, SYSTEM_STORE);
        set(config, SETTING_GROUP, DEFAULT_GROUP, error);
    }
    choose_file(config, invocation);
    int r = *config->file.text ? read_file(config, invocation->file, error) : 0;
    for (enum setting_id id = 0; r == 0 && id < N_SETTINGS; id++)
        if (invocation->values[id])
            r = set(config, id, invocation->values[id], error);
    if (config->personal)
        config->group = NO_GROUP;
    if (r == 0 && *config->socket.text &&
        strcmp(config->socket.text, config->record_socket.text) == 0)
        return fail(error, -EINVAL, "socket and record-socket are both %s", config->socket.text);
    return r;
}

int config_reload(struct config *config, const struct config *running,
                  const struct invocation *invocation, struct error *error)
{
    int r = config_load(config, invocation, error);
    if (r < 0)
        return r;
    if (*running->file.text && !*config->file.text)
        return fail(error, -ENOENT, "%s is gone; restart xlactd to go back to the defaults",
                    running->file.text);

    /* The other lines may be meant for the other store, so none of them applies. */
    for (enum setting_id id = 0; id < N_SETTINGS; id++) {
        struct path before = show(running, id);
        if (!settings[id].fixed || strcmp(before.text, show(config, id).text) == 0)
            continue;
        char line[16] = "";
        if (config->lines[id])
            snprintf(line, sizeof line, ":%u", config->lines[id]);
        return fail(error, -EBUSY, "%s%s: %s cannot change from %s while xlactd runs; restart it",
                    *config->file.text ? config->file.text : "the defaults", line,
                    settings[id].name, before.text);
    }
    return 0;
}

void config_print(const struct config *config)
{
    printf("# %s\n", *config->file.text ? config->file.text : "no file is read");
    for (enum setting_id id = 0; id < N_SETTINGS; id++)
        if (!config->personal || !settings[id].not_personal)
            printf("%s = %s\n", settings[id].name, show(config, id).text);
}
