/*
 * When the write-ahead log is copied into the store. That waits for the disk, and nothing is stored
 * or served meanwhile. So the disk is set to writing the log as it grows, and little is left by
 * then.
 */
#pragma once

#include <sqlite3.h>
#include <stdint.h>

struct checkpoints {
    int due_pages;
    int started_pages; /* how much of the log the disk has been given */
};

/* `checkpoints` stays where it is for as long as the connection is open. */
void checkpoints_install(struct checkpoints *checkpoints, sqlite3 *connection, int due_pages);
