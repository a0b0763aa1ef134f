/* Whether a process is recorded, and in which run. The library and `xlact run` must agree. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proto/bounds.h"

struct run_id {
    char text[NAME_BUFFER_BYTES];
    bool is_made_up;
};

/* $XLACT_RUN, else the scheduler's job, else torchrun's launch, else one made from `random`. */
struct run_id run_id_find(uint64_t random);

/* $XLACT_RUN_NAME; else the number of its Slurm job, if the id says more than that; else NULL. */
const char *run_name_find(const struct run_id *id);

/* Of Slurm, PBS or LSF. */
bool is_in_batch_job(void);

/* This process's, or -1. */
int64_t rank_find(void);

/* -1 if it is none, as NULL is. */
int64_t rank_parse(const char *text);

/* By $XLACT_DISABLE. */
bool recording_is_disabled(void);

/* An environment variable, or NULL if it is empty. */
const char *variable_find(const char *name);
