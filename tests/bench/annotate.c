/* Prints the nanoseconds that opening and closing a scope takes: with the switch on, then off. */
#include <xlact.h>

#include "workload.h"

enum {
    SCOPES = 20000000,
};

int main(void)
{
    workload_init();
    XLACT_SCOPED_ANNOTATION("train");
    for (int on = 1; on >= 0; on--) {
        xlact_annotation_enable(on);
        double start = now_s();
        for (unsigned i = 0; i < SCOPES; i++) {
            XLACT_SCOPED_ANNOTATION(workload_state.names[i % 128]);
        }
        printf("%.2f\n", (now_s() - start) * 1e9 / SCOPES);
    }
    return 0;
}
