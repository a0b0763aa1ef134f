#include "client/cli/study/buckets.h"

#include <math.h>
#include <sys/param.h>

enum {
    EDGES_MAX = 65,
    ROUNDED_FROM = 24, /* an axis that gets this long is padded to multiples of 8 or more */
};

#define TOLERATED_GROWTH 1.25

/* The sizes that a bucket may have, each with how many of the axis's sizes are up to it. */
struct edges {
    size_t length;
    int64_t sizes[EDGES_MAX];
    size_t held[EDGES_MAX];
};

static struct edges find_edges(const int64_t *sizes, size_t count)
{
    int64_t largest = sizes[count - 1], step = largest < ROUNDED_FROM ? 1 : 8;
    while (largest / step >= EDGES_MAX - 1)
        step *= 2;
    struct edges edges = {0};
    for (size_t i = 0; i < count; i++) {
        int64_t size = (sizes[i] + step - 1) / step * step;
        edges.length += !edges.length || edges.sizes[edges.length - 1] != size;
        edges.sizes[edges.length - 1] = size;
        edges.held[edges.length - 1] = i + 1;
    }
    return edges;
}

struct buckets buckets_choose(const int64_t *sizes, size_t count)
{
    struct edges edges = find_edges(sizes, count);
    size_t last = edges.length - 1, most = MIN(MIN(MAX(count / 3, 1), BUCKETS_MAX), edges.length);
    double unpadded = 0;
    for (size_t i = 0; i < count; i++)
        unpadded += (double)sizes[i];

    /* The least that the sizes up to an edge come to, in k + 1 buckets of which it is the last. */
    double least[BUCKETS_MAX][EDGES_MAX] = {0};
    size_t previous[BUCKETS_MAX][EDGES_MAX] = {0}, k = 0;
    for (size_t e = 0; e <= last; e++)
        least[0][e] = (double)edges.sizes[e] * (double)edges.held[e];
    while (k + 1 < most && least[k][last] > TOLERATED_GROWTH * unpadded) {
        k++;
        for (size_t e = 0; e <= last; e++) {
            least[k][e] = INFINITY;
            for (size_t p = 0; p < e; p++) {
                double total = least[k - 1][p] +
                               (double)edges.sizes[e] * (double)(edges.held[e] - edges.held[p]);
                if (total < least[k][e]) {
                    least[k][e] = total;
                    previous[k][e] = p;
                }
            }
        }
    }

    /* A lone bucket is most often the full batch, which needs no rounding. */
    struct buckets buckets = {k + 1, {sizes[count - 1]}};
    for (size_t i = k + 1, e = last; k > 0 && i-- > 0; e = previous[i][e])
        buckets.sizes[i] = edges.sizes[e];
    return buckets;
}

int64_t buckets_fit(const struct buckets *buckets, int64_t size)
{
    for (size_t i = 0; size >= 0 && i < buckets->length; i++)
        if (buckets->sizes[i] >= size)
            return buckets->sizes[i];
    return size;
}
