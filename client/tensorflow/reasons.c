#include "client/tensorflow/reasons.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "client/tensorflow/cxx.h"

#define WRONG_ATTRIBUTES "(OpKernel was found, but attributes didn't match)"

enum {
    EXCLUSIONS_MAX = 1024, /* in one graph; further kinds go without a reason */
    REASON_BYTES = 512,
};

/* A node under examination, and the size then of the checker's own stack of calls. */
struct examined {
    const void *node;
    size_t stack_bytes;
};

struct marking {
    bool is_active;
    const void *graph_node;
    struct examined innermost; /* the same node, or one in a function that it calls */
    char reason[REASON_BYTES]; /* the first that was given since the graph's node was reached */
    struct reasons reasons;
};

static status_word *(*mark_graph)(status_word *result, void *pass, const void *options);
static bool (*is_compilable)(const void *checker, const void *node, void *runtime,
                             const struct cxx_vector *stack, void *function, void *report);
static void (*give_reason)(size_t length, const char *text, const struct cxx_vector *stack,
                           void *function, void *report);
static const struct cxx_string *(*op_of)(const void *node);

static _Thread_local struct marking marking;
static _Thread_local struct reasons finished;

struct reasons reasons_take(void)
{
    struct reasons taken = finished;
    finished = (struct reasons){0};
    return taken;
}

void reasons_deinit_at(struct reasons *reasons)
{
    for (size_t i = 0; i < reasons->length; i++) {
        free((char *)reasons->exclusions[i].op);
        free((char *)reasons->exclusions[i].reason);
    }
    free(reasons->exclusions);
}

static void count(struct reasons *reasons, const char *op, const char *reason)
{
    for (size_t i = 0; i < reasons->length; i++) {
        struct xlact_exclusion *known = &reasons->exclusions[i];
        if (strcmp(known->op, op) == 0 && strcmp(known->reason, reason) == 0) {
            known->count++;
            return;
        }
    }
    if (!reasons->exclusions)
        reasons->exclusions = malloc(EXCLUSIONS_MAX * sizeof *reasons->exclusions);
    AUTO(free) char *own_op = strdup(op);
    AUTO(free) char *own_reason = strdup(reason);
    if (reasons->exclusions && reasons->length < EXCLUSIONS_MAX && own_op && own_reason)
        reasons->exclusions[reasons->length++] =
            (struct xlact_exclusion){TAKE(own_op), TAKE(own_reason), 1};
}

static size_t length_before(const char *text, size_t length, const char *mark)
{
    const char *found = memmem(text, length, mark, strlen(mark));
    return found ? (size_t)(found - text) : length;
}

/*
 * A missing kernel's reason goes on to the node's name and attributes. Those differ from node to
 * node, and can show a constant's contents.
 */
static void keep_reason(const char *text, size_t length)
{
    size_t kept = length_before(text, length_before(text, length, "\n"), " compatible with node");
    bool has_kernel = length_before(text, length, WRONG_ATTRIBUTES) < length;
    const void *node = marking.innermost.node;
    bool is_called = node != marking.graph_node;
    snprintf(marking.reason, sizeof marking.reason, "%s%s%s%.*s%s", is_called ? "it calls " : "",
             is_called ? op_of(node)->text : "", is_called ? ": " : "",
             (int)MIN(kept, REASON_BYTES), text, has_kernel ? " " WRONG_ATTRIBUTES : "");
}

/* If the stack has grown, the reason is for a node that was examined out of the hook's sight. */
static void reason_is_given(size_t length, const char *text, const struct cxx_vector *stack,
                            void *function, void *report)
{
    if (marking.innermost.node && !*marking.reason &&
        marking.innermost.stack_bytes == cxx_vector_bytes(stack))
        keep_reason(text, length);
    give_reason(length, text, stack, function, report);
}

static bool node_is_examined(const void *checker, const void *node, void *runtime,
                             const struct cxx_vector *stack, void *function, void *report)
{
    if (!marking.is_active)
        return is_compilable(checker, node, runtime, stack, function, report);

    struct examined outer = marking.innermost;
    if (!outer.node) {
        marking.graph_node = node;
        *marking.reason = '\0';
    }
    marking.innermost = (struct examined){node, cxx_vector_bytes(stack)};
    bool compilable = is_compilable(checker, node, runtime, stack, function, report);
    marking.innermost = outer;
    if (!outer.node && !compilable && *marking.reason)
        count(&marking.reasons, op_of(node)->text, marking.reason);
    return compilable;
}

/* A graph that failed after its marking sent no event, and its reasons go here. */
static status_word *graph_is_marked(status_word *result, void *pass, const void *options)
{
    struct marking outer = marking;
    marking = (struct marking){.is_active = true};
    CXX_CALL(mark_graph, result, pass, options);
    reasons_deinit_at(&finished);
    finished = marking.reasons;
    marking = outer;
    return result;
}
CXX_DEFINE_ENTRY(graph_is_marked);

#define CHECKER "10tensorflow29RecursiveCompilabilityChecker"

struct symbol reasons_symbols[] = {
    {"_ZN" CHECKER "25MaybeMarkUncompilableNodeESt17basic_string_viewIcSt11char_traitsIcEE"
     "RKSt6vectorINS0_14StackFrameViewESaIS6_EEPNS_12NameAttrListE"
     "PSt3mapINSt7__cxx1112basic_stringIcS3_SaIcEEESt4pairISB_S5_INS0_20UncompilableNodeInfoE"
     "SaISJ_EEESt4lessISH_ESaISI_IKSH_SM_EEE",
     &give_reason, reason_is_given},
    {"_ZNK" CHECKER "16IsCompilableNodeERKNS_4NodeEPNS_22FunctionLibraryRuntimeE"
     "PSt6vectorINS0_14StackFrameViewESaIS7_EEPNS_12NameAttrListE"
     "PSt3mapINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
     "St4pairISB_S6_INS0_20UncompilableNodeInfoESaISL_EEESt4lessISJ_ESaISK_IKSJ_SO_EEE",
     &is_compilable, node_is_examined},
    {"_ZN10tensorflow22MarkForCompilationPass3RunERKNS_28GraphOptimizationPassOptionsE",
     &mark_graph, CXX_ENTRY(graph_is_marked)},
    {"_ZNK10tensorflow4Node11type_stringB5cxx11Ev", &op_of},
    {0},
};
