/* `arrivals N`: prints the monotonic seconds at which each of the next N lines of input came. */
#include <stdlib.h>

#include "workload.h"

int main(int argc, char **argv)
{
    char line[4096];
    for (long left = strtol(argv[argc - 1], NULL, 10); left > 0; left--) {
        if (!fgets(line, sizeof line, stdin))
            return EXIT_FAILURE;
        printf("%.6f\n", now_s());
    }
    return EXIT_SUCCESS;
}
