#include "client/lib/explain/signature.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/hash.h"

enum {
    DIGEST_BYTES = sizeof "... #12345678" - 1,
    UNNAMED_BYTES = sizeof "argument 65536",
};

static struct term term_given(const struct xlact_signature *given, size_t i)
{
    if (i < given->arguments_length)
        return (struct term){ROLE_ARGUMENT, given->arguments[i]};
    i -= given->arguments_length;
    bool is_structure = i < given->structures_length;
    struct xlact_pair pair =
        is_structure ? given->structures[i] : given->settings[i - given->structures_length];
    return (struct term){is_structure ? ROLE_STRUCTURE : ROLE_SETTING,
                         {.path = pair.name, .value = pair.value}};
}

static size_t text_bytes(const char *text)
{
    return strnlen(text ?: "", SIGNATURE_TEXT_MAX_BYTES) + 1;
}

/* Copies `*text` to `out`, points it there, and returns the end. */
static char *keep_text(const char **text, char *out)
{
    const char *whole = *text ?: "";
    size_t length = strlen(whole), kept = length;
    if (length > SIGNATURE_TEXT_MAX_BYTES)
        for (kept = SIGNATURE_TEXT_MAX_BYTES - DIGEST_BYTES; kept && (whole[kept] & 0xc0) == 0x80;)
            kept--;

    *text = out;
    for (size_t i = 0; i < kept; i++)
        *out++ = (char)(whole[i] == '\n' ? ' ' : whole[i]);
    *out = '\0';
    if (kept < length)
        out += snprintf(out, DIGEST_BYTES + 1, "... #%08" PRIx32,
                        (uint32_t)XXH3_64bits(whole, length));
    return out + 1;
}

static void keep_term(struct term *term, size_t place, int64_t **sizes, char **text)
{
    struct xlact_argument *it = &term->it;
    char unnamed[UNNAMED_BYTES];
    if (!it->path || !*it->path) {
        snprintf(unnamed, sizeof unnamed, "argument %u", (uint16_t)place);
        it->path = unnamed;
    }
    *text = keep_text(&it->path, *text);
    term->key = XXH3_64bits_withSeed(it->path, strlen(it->path), term->role);

    for (size_t i = 0; i < it->rank; i++)
        (*sizes)[i] = MAX(it->shape[i], -1);
    it->shape = *sizes;
    *sizes += it->rank;

    const char *rest = *text;
    *text = keep_text(&it->placement, keep_text(&it->value, keep_text(&it->dtype, *text)));
    term->content = XXH3_64bits_withSeed(rest, (size_t)(*text - rest),
                                         XXH3_64bits(it->shape, it->rank * sizeof *it->shape));
}

/* Terms that share a path keep their order. */
static int by_key(const void *left, const void *right)
{
    const struct term *a = *(const struct term *const *)left;
    const struct term *b = *(const struct term *const *)right;
    return (a->key != b->key ? a->key > b->key : a > b) ? 1 : -1;
}

static int count_terms(const struct xlact_signature *given, size_t *count)
{
    const struct {
        const void *array;
        size_t length;
    } lists[] = {{given->arguments, given->arguments_length},
                 {given->structures, given->structures_length},
                 {given->settings, given->settings_length}};
    *count = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(lists); i++) {
        if (lists[i].length && !lists[i].array)
            return -EINVAL;
        *count += MIN(lists[i].length, SIGNATURE_MAX_TERMS + 1);
    }
    return *count > SIGNATURE_MAX_TERMS ? -E2BIG : 0;
}

int signature_new(const struct xlact_signature *given, struct signature **made)
{
    size_t length, n_sizes = 0, n_text_bytes = 0;
    int r = count_terms(given, &length);
    if (r < 0)
        return r;
    for (size_t i = 0; i < length; i++) {
        struct xlact_argument it = term_given(given, i).it;
        if (it.rank && !it.shape)
            return -EINVAL;
        if (it.rank > SIGNATURE_MAX_RANK)
            return -E2BIG;
        n_sizes += it.rank;
        n_text_bytes += MAX(text_bytes(it.path), UNNAMED_BYTES) + text_bytes(it.dtype) +
                        text_bytes(it.value) + text_bytes(it.placement);
    }

    size_t size_bytes = sizeof(struct signature) + length * (sizeof(struct term) + sizeof(void *)) +
                        n_sizes * sizeof(int64_t) + n_text_bytes;
    struct signature *signature = *made = malloc(size_bytes);
    if (!signature)
        return -ENOMEM;
    *signature = (struct signature){size_bytes, given->object, given->number, length,
                                    (const struct term **)&signature->terms[length]};
    int64_t *sizes = (int64_t *)&signature->by_key[length];
    char *text = (char *)&sizes[n_sizes];
    for (size_t i = 0; i < length; i++) {
        signature->terms[i] = term_given(given, i);
        keep_term(&signature->terms[i], i, &sizes, &text);
        signature->by_key[i] = &signature->terms[i];
    }
    qsort(signature->by_key, length, sizeof(void *), by_key);
    return 0;
}
