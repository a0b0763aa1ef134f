#include "client/tensorflow/got.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __aarch64__
#define GLOB_DAT R_AARCH64_GLOB_DAT
#else
#define GLOB_DAT R_X86_64_GLOB_DAT
#endif

static void *pointer_to(ElfW(Addr) address)
{
    return (void *)address; // NOLINT(performance-no-int-to-ptr): ELF has addresses as integers
}

uint64_t got_dynamic_value(const struct link_map *library, int64_t tag)
{
    for (const ElfW(Dyn) *entry = library->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The loader relocates these addresses only where the dynamic section is writable. */
const void *got_dynamic_table(const struct link_map *library, int64_t tag)
{
    ElfW(Addr) address = got_dynamic_value(library, tag);
    return pointer_to(address && address < library->l_addr ? address + library->l_addr : address);
}

/* By the GNU hash table, since TensorFlow has half a million symbols. 0 if it has no such one. */
static uint32_t symbol_index(const struct link_map *library, const char *name)
{
    const struct {
        uint32_t n_buckets, first_symbol, n_bloom_words, bloom_shift;
        ElfW(Addr) bloom[];
    } *table = got_dynamic_table(library, DT_GNU_HASH);
    if (!table || !table->n_buckets)
        return 0;
    const ElfW(Sym) *symbols = got_dynamic_table(library, DT_SYMTAB);
    const char *strings = got_dynamic_table(library, DT_STRTAB);
    const uint32_t *buckets = (const uint32_t *)(table->bloom + table->n_bloom_words);
    const uint32_t *chains = buckets + table->n_buckets;

    uint32_t hash = 5381;
    for (const char *c = name; *c; c++)
        hash = hash * 33 + (uint8_t)*c;
    for (uint32_t i = buckets[hash % table->n_buckets]; i; i++) {
        if (strcmp(strings + symbols[i].st_name, name) == 0)
            return i;
        if (chains[i - table->first_symbol] & 1)
            break;
    }
    return 0;
}

static void **search(const struct link_map *library, int64_t table_tag, int64_t size_tag,
                     size_t first, uint32_t symbol)
{
    const ElfW(Rela) *relocations = got_dynamic_table(library, table_tag);
    size_t count = got_dynamic_value(library, size_tag) / sizeof *relocations;
    const ElfW(Rela) *found = NULL;
    for (size_t i = first; relocations && i < count; i++) {
        /* A symbol's entries are adjacent. A method that is in the GOT is called past its vtable.
         */
        bool matches = ELF64_R_SYM(relocations[i].r_info) == symbol;
        if (found && !matches)
            break;
        if (matches && relocations[i].r_addend == 0 &&
            (!found || ELF64_R_TYPE(relocations[i].r_info) == GLOB_DAT))
            found = &relocations[i];
    }
    return found ? pointer_to(library->l_addr + found->r_offset) : NULL;
}

struct place {
    uintptr_t address, page_bytes;
    ElfW(Addr) library; /* the base of the one that holds the address */
    bool is_read_only;  /* since its relocation */
};

static int match_place(struct dl_phdr_info *info, size_t size, void *context)
{
    struct place *place = context;
    bool holds = false;
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        uintptr_t start = info->dlpi_addr + segment->p_vaddr, end = start + segment->p_memsz;
        if (place->address < start || place->address >= end)
            continue;
        holds = true;
        place->library = info->dlpi_addr;
        /* The loader leaves the page in which that segment ends writable. */
        if (segment->p_type == PT_GNU_RELRO)
            place->is_read_only = place->address < end - end % place->page_bytes;
    }
    return holds;
}

static struct place locate(const void *address)
{
    struct place place = {(uintptr_t)address, (uintptr_t)getpagesize()};
    dl_iterate_phdr(match_place, &place);
    return place;
}

int got_find(const struct link_map *library, const char *name, const void *function, void ***slot)
{
    uint32_t symbol = symbol_index(library, name);
    if (!symbol)
        return -ENOENT;
    *slot = search(library, DT_JMPREL, DT_PLTRELSZ, 0, symbol)
                ?: search(library, DT_RELA, DT_RELASZ, got_dynamic_value(library, DT_RELACOUNT),
                          symbol);
    if (!*slot)
        return -ENOENT;

    /* Until its first call, a lazy slot leads to a stub, which looks in the global scope first. */
    const void *global = dlsym(RTLD_DEFAULT, name);
    bool is_own = locate(**slot).library == library->l_addr && (!global || global == function);
    return is_own ? 0 : -EBUSY;
}

int got_write(void **slot, void *function)
{
    struct place place = locate(slot);
    void *page = (char *)slot - place.address % place.page_bytes;
    if (place.is_read_only && mprotect(page, place.page_bytes, PROT_READ | PROT_WRITE) < 0)
        return -errno;
    __atomic_store_n(slot, function, __ATOMIC_RELEASE);
    if (place.is_read_only)
        mprotect(page, place.page_bytes, PROT_READ);
    return 0;
}
