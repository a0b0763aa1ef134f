#include "client/lib/repeats.h"

#include "base/clock.h"
#include "base/hash.h"

enum {
    PROBES = 8,
    COUNT_MAX = 1 << 30,
};

#define PERIOD_NS NS_PER_S

struct fingerprint repeats_fingerprint(const struct record *remark)
{
    const ProtobufCBinaryData texts[] = {remark->remark.debug_information, remark->details.name,
                                         remark->details.site, remark->scope.annotation};
    struct fingerprint print = {.low = (uint32_t)remark->remark.warning};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        XXH128_hash_t hash = XXH3_128bits_withSeed(texts[i].data, texts[i].len, print.low);
        print = (struct fingerprint){hash.low64, print.high ^ hash.high64};
    }
    return print;
}

static uint8_t *keep_text(ProtobufCBinaryData *text, uint8_t *storage)
{
    if (text->len)
        text->data = memcpy(storage, text->data, text->len);
    return storage + text->len;
}

static void hold(struct held_remark *held, const struct record *remark)
{
    held->record = *remark;
    uint8_t *storage = keep_text(&held->record.remark.debug_information, held->text);
    storage = keep_text(&held->record.details.name, storage);
    storage = keep_text(&held->record.details.site, storage);
    keep_text(&held->record.scope.annotation, storage);
}

bool repeats_absorb(struct repeats *repeats, const struct record *remark,
                    struct fingerprint fingerprint, int64_t now_ns)
{
    struct repeat_slot *vacant = NULL;
    for (size_t probe = 0; probe < PROBES; probe++) {
        size_t i = (fingerprint.low + probe) % REPEATS_SLOTS;
        struct repeat_slot *slot = &repeats->slots[i];
        if (slot->count == 0 && slot->due_ns <= now_ns) {
            vacant = vacant ?: slot;
        } else if (memcmp(&slot->fingerprint, &fingerprint, sizeof fingerprint) == 0) {
            if (slot->count == COUNT_MAX)
                return false;
            if (slot->count++ == 0) {
                hold(&repeats->held[i], remark);
                repeats->n_held++;
            }
            repeats->held[i].record.time_ns = remark->time_ns;
            return true;
        }
    }
    if (vacant)
        *vacant = (struct repeat_slot){fingerprint, now_ns + PERIOD_NS, 0};
    return false;
}

int64_t repeats_release(struct repeats *repeats, int64_t due_by_ns,
                        bool (*emit)(void *context, const struct record *remark), void *context)
{
    int64_t next_ns = INT64_MAX;
    for (size_t i = 0; i < REPEATS_SLOTS && repeats->n_held > 0; i++) {
        struct repeat_slot *slot = &repeats->slots[i];
        if (slot->count == 0)
            continue;
        if (slot->due_ns > due_by_ns) {
            next_ns = slot->due_ns < next_ns ? slot->due_ns : next_ns;
            continue;
        }
        repeats->held[i].record.details.count = slot->count;
        if (emit(context, &repeats->held[i].record)) {
            slot->count = 0;
            slot->due_ns = monotonic_ns() + PERIOD_NS;
            repeats->n_held--;
        }
    }
    return next_ns;
}
