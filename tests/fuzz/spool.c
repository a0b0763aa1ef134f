/* A spool file, which is delivered as a whole connection: so also any hello, and any request. */
#include "tests/fuzz/daemon.h"

/* Without this, every event after the first input's would be a repeat. */
static void forget_producers(void)
{
    struct error error;
    struct store *store = &the_server()->keeper.store;
    db_run(&store->db, "UPDATE process SET producer = random()"
                       " WHERE id = (SELECT max(id) FROM process)");
    REQUIRE(store_end(store, "write to", &error) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    converse((struct bytes){data, size}, -1);
    forget_producers();
    return 0;
}
