/* Adds up the shares that a query by a field sends, and prints them. */
#pragma once

#include "base/hash.h"
#include "client/cli/output.h"
#include "client/cli/source/source.h"

struct total {
    UT_hash_handle hh;
    struct tally tally;
    bool present;
    struct value value;
    char key[];
};

struct totals {
    struct consumer consumer;
    enum field_id field;
    struct total *all;
    bool out_of_memory;
};

void totals_init(struct totals *totals, enum field_id field);
void totals_deinit(struct totals *totals);

/* Puts `all` in order, the largest count first unless `reverse`. Fails if any share was lost. */
int totals_sort(struct totals *totals, bool reverse, struct error *error);

void totals_print(const struct totals *totals, int64_t limit, struct output *output);
