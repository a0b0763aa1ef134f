#include "client/tensorflow/owners.h"

#include <string.h>

#include "base/cleanup.h"
#include "client/tensorflow/graph_options.h"
#include "client/tensorflow/hooks.h"
#include "client/tensorflow/names.h"
#include "client/tensorflow/tensorflow.pb-c.h"

static status_word *(*encapsulate)(status_word *result, void *pass,
                                   const struct graph_options *options);
static void (*list_functions)(struct cxx_vector *names, const void *functions);
static void (*look_up)(status_word *result, const void *functions, const struct cxx_string *name,
                       const void **interface);
static cxx_byte_size *interface_bytes;

static void deliver(const struct graph_options *options, const char *name, size_t index)
{
    struct cxx_string key = cxx_string_of(name);
    const void *found = NULL;
    status_word status;
    CXX_CALL(look_up, &status, options->functions, &key, &found);
    AUTO(cxx_converted)
    Tf__Interface *interface =
        found ? cxx_convert(found, interface_bytes, &tf__interface__descriptor) : NULL;
    AUTO(free)
    const char **sources = interface ? calloc(interface->n_inputs + 1, sizeof *sources) : NULL;
    if (!sources)
        return;
    for (size_t i = 0; i < interface->n_inputs; i++)
        sources[i] = interface->inputs[i]->name;
    deliver_cluster(&(struct owned_cluster){name, options->function_name.text, index, sources,
                                            interface->n_inputs});
}

static int by_number(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

/* Each graph has a library of its own. Clusters are numbered in the order of their nodes. */
static void deliver_all(const struct graph_options *options)
{
    struct cxx_vector vector;
    CXX_CALL(list_functions, &vector, options->functions);
    const struct cxx_string *names = vector.begin;
    size_t n_names = cxx_vector_bytes(&vector) / sizeof *names, n_clusters = 0;
    AUTO(free) const char **clusters = calloc(n_names + 1, sizeof *clusters);
    for (size_t i = 0; clusters && i < n_names; i++)
        if (name_is_cluster(names[i].text))
            clusters[n_clusters++] = names[i].text;
    if (clusters)
        qsort(clusters, n_clusters, sizeof *clusters, by_number);
    for (size_t i = 0; i < n_clusters; i++)
        deliver(options, clusters[i], i);

    for (size_t i = 0; i < n_names; i++)
        cxx_string_deinit(&names[i]);
    cxx_delete(names);
}

static status_word *clusters_are_made(status_word *result, void *pass,
                                      const struct graph_options *options)
{
    CXX_CALL(encapsulate, result, pass, options);
    if (options->functions && cxx_status_read(*result).code == STATUS_OK)
        deliver_all(options);
    return result;
}
CXX_DEFINE_ENTRY(clusters_are_made);

struct symbol owners_symbols[] = {
    {"_ZN10tensorflow24EncapsulateSubgraphsPass3RunERKNS_28GraphOptimizationPassOptionsE",
     &encapsulate, CXX_ENTRY(clusters_are_made)},
    {"_ZNK10tensorflow25FunctionLibraryDefinition6LookUpE" CXX_STRING_REFERENCE
     "PPKNS_18OpRegistrationDataE",
     &look_up},
    {"_ZNK10tensorflow5OpDef12ByteSizeLongEv", &interface_bytes},
    {"_ZNK10tensorflow25FunctionLibraryDefinition17ListFunctionNamesB5cxx11Ev", &list_functions},
    {CXX_DELETE},
    {CXX_SERIALIZE},
    {0},
};
