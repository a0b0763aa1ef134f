/* Where one user's own daemon listens and stores, and how that user's commands find it. */
#pragma once

#include "daemon/socket.h"

/* Each creates the directory. Every host has a store of its own, since hosts may share a home. */
int personal_listen(struct listening *listening, struct error *error);
int personal_store(struct path *path, struct error *error);

void personal_put_up_signpost(const char *socket_path);

/* It outlives the command that started it, and serves others that had other limits. */
void personal_shed_inheritance(void);
