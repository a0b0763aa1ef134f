/*
 * What xlactd is told. One table describes each setting, for the command line and for the file. An
 * option overrides the file, which overrides the default.
 */
#pragma once

#include "base/flags.h"
#include "storage/store.h"

enum setting_id {
    SETTING_SOCKET,
    SETTING_RECORD_SOCKET,
    SETTING_DB,
    SETTING_MAX_SIZE,
    SETTING_MAX_AGE,
    SETTING_FSYNC,
    SETTING_GROUP,
    SETTING_IDLE_EXIT,
    N_SETTINGS
};

struct config {
    struct path socket, db; /* empty for the user's own */
    struct path record_socket;
    struct store_limits limits; /* a size of 0 leaves it to the keeper */
    gid_t group;
    int64_t idle_exit_us; /* 0 to stay */
    bool personal, on_demand;

    struct path file;           /* that was read; empty if none was */
    unsigned lines[N_SETTINGS]; /* where it has each; 0 if it does not */
};

/* A file is text, whatever it holds. One that is larger is not meant to be this one. */
enum {
    CONFIG_MAX_BYTES = 64 << 10,
};

/* What the command line said, which holds for as long as the daemon runs. */
struct invocation {
    const char *values[N_SETTINGS];
    const char *file;
    bool personal, on_demand;
};

/* Its id is FLAG_LONG_ONLY plus the setting's. */
struct flag config_flag(enum setting_id id);

/* Keeps `value` if it is valid. */
int config_take_flag(struct invocation *invocation, enum setting_id id, const char *value,
                     struct error *error);

int config_load(struct config *config, const struct invocation *invocation, struct error *error);

/* The same, but it also refuses what a daemon that has `running` cannot change to. */
int config_reload(struct config *config, const struct config *running,
                  const struct invocation *invocation, struct error *error);

/* Applies the text of `config->file`. */
int config_apply(struct config *config, struct bytes text, struct error *error);

/* Each setting and its value, a line each. */
void config_print(const struct config *config);
