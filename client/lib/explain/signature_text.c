/*
 * A signature as it is stored. `xlact why` reads the sizes back out of it, and takes signatures
 * whose text is equal for equal, so what is left out is there as a digest.
 */
#include <inttypes.h>
#include <string.h>

#include "base/hash.h"
#include "client/lib/explain/signature.h"

enum {
    SPELLED_OUT_LEAVES = 16, /* an argument with more has those that are alike on one line */
    LIKENESSES_MAX = 128,
    LINE_MAX_BYTES = 4 * SIGNATURE_TEXT_MAX_BYTES + 21 * SIGNATURE_MAX_RANK + 128,
};

struct page {
    struct words *words;
    uint64_t rest; /* a digest of what has no line; 0 for nothing */
};

void term_describe_shape(const struct term *term, struct words *words)
{
    words_add(words, "[");
    for (size_t i = 0; i < term->it.rank; i++) {
        words_add(words, "%s", i ? "," : "");
        if (term->it.shape[i] < 0)
            words_add(words, "?");
        else
            words_add(words, "%" PRId64, term->it.shape[i]);
    }
    words_add(words, "]");
}

static bool is_array(const struct term *term)
{
    return *term->it.dtype || term->it.rank;
}

void term_describe_type(const struct term *term, struct words *words)
{
    words_add(words, "%s", is_array(term) ? term->it.dtype : term->it.value);
    if (is_array(term))
        term_describe_shape(term, words);
}

static void write_line(struct page *page, const struct term *term, size_t alike)
{
    struct words *words = page->words;
    if (term->role == ROLE_STRUCTURE || words->capacity - words->length < LINE_MAX_BYTES) {
        const uint64_t parts[] = {page->rest, term->key, term->content, alike};
        page->rest = XXH3_64bits(parts, sizeof parts) | 1ull << 63;
        return;
    }
    words_add(words, "%s%s%s", words->length ? "\n" : "", term->role == ROLE_SETTING ? "with " : "",
              term->it.path);
    if (alike)
        words_add(words, " and %zu more", alike);
    if (is_array(term)) {
        words_add(words, ": ");
        term_describe_type(term, words);
    }
    if (*term->it.value)
        words_add(words, " = %s", term->it.value);
    if (*term->it.placement)
        words_add(words, " on %s", term->it.placement);
}

static void write_merged(struct page *page, const struct term *leaves, size_t count)
{
    struct {
        const struct term *first;
        size_t alike;
    } likenesses[LIKENESSES_MAX];
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        size_t found = 0;
        while (found < used && likenesses[found].first->content != leaves[i].content)
            found++;
        if (found < used)
            likenesses[found].alike++;
        else if (used < LIKENESSES_MAX)
            likenesses[used++] = (__typeof__(*likenesses)){&leaves[i], 0};
        else
            write_line(page, &leaves[i], 0);
    }
    for (size_t i = 0; i < used; i++)
        write_line(page, likenesses[i].first, likenesses[i].alike);
}

/* How many terms from this one on belong to one argument, as "batch['x']" and "batch.y" do. */
static size_t count_leaves(const struct term *first, const struct term *end)
{
    size_t root = strcspn(first->it.path, "[."), count = 1;
    while (first + count < end && first[count].role == ROLE_ARGUMENT &&
           strncmp(first[count].it.path, first->it.path, root) == 0 &&
           strchr("[.", first[count].it.path[root]))
        count++;
    return count;
}

/* A model's parameters come last, where they cannot crowd out its batch. */
void signature_describe(const struct signature *signature, struct words *words)
{
    struct page page = {words};
    const struct term *end = signature->terms + signature->length;
    for (int large = false; large <= true; large++) {
        size_t count;
        for (const struct term *term = signature->terms; term < end; term += count) {
            count = count_leaves(term, end);
            if (large && count > SPELLED_OUT_LEAVES)
                write_merged(&page, term, count);
            for (size_t i = 0; !large && count <= SPELLED_OUT_LEAVES && i < count; i++)
                write_line(&page, &term[i], 0);
        }
    }
    if (page.rest)
        words_add(words, "%s#%08" PRIx32, words->length ? "\n" : "", (uint32_t)(page.rest >> 8));
}
