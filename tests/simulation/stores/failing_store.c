#include "failing_store.h"

#include "../checker/truth.h"

#define OF_READS (FAULT_BIT(FAULT_LOST) | FAULT_BIT(FAULT_CRASH))
#define OF_WRITES (OF_READS | FAULT_BIT(FAULT_APPLIED) | FAULT_BIT(FAULT_CRASH_AFTER))

/* Makes one call of the real store, which sets `error`, if the fault lets it through. */
#define PASS(possible, call, ...)                                                                                      \
    Store *real = ((FailingStore *)store)->real;                                                                       \
    Fault fault = begin_call(store, #call, (possible));                                                                \
    return end_call(store, fault, has_effect(fault) && real->ops->call(real, __VA_ARGS__, error), error)

static Fault begin_call(Store *store, const char *call, unsigned possible)
{
    FailingStore *failing = (FailingStore *)store;
    if (failing->node->is_dead)
        return FAULT_LOST;
    failing->real->focus = store->focus;
    return possible == 0 ? FAULT_NONE : fault_draw(LAYER_STORE, call, possible);
}

static bool has_effect(Fault fault)
{
    return !(FAULT_BIT(fault) & OF_READS);
}

static bool end_call(Store *store, Fault fault, bool is_well, GError **error)
{
    if (fault == FAULT_CRASH || fault == FAULT_CRASH_AFTER)
        node_end(((FailingStore *)store)->node, END_POWER_CUT);
    if (fault == FAULT_NONE)
        return is_well;
    g_clear_error(error);
    return fail(error, PAWL_ERROR_STORAGE, "the store has failed");
}

static bool prefetch(Store *store, const Address *addresses, size_t count, GError **error)
{
    PASS(OF_READS, prefetch, addresses, count);
}

static bool load(Store *store, const Address *address, int64_t *revision, GString *body, GError **error)
{
    PASS(OF_READS, load, address, revision, body);
}

static bool load_chunk(Store *store, const Address *address, ChunkName name, Text **bytes, GError **error)
{
    *bytes = NULL;
    PASS(OF_READS, load_chunk, address, name, bytes);
}

static bool scan(Store *store, const HintScan *range, GArray *keys, GError **error)
{
    PASS(OF_READS, scan, range, keys);
}

static bool count_groups(Store *store, const char *prefix, GArray *counts, GError **error)
{
    PASS(OF_READS, count_groups, prefix, counts);
}

static bool forget(Store *store, const ChangeCursors *passed, NoticesLeft *left, GError **error)
{
    PASS(OF_WRITES, forget, passed, left);
}

/* It follows each job, and so little is never urgent. */
static bool tidy(Store *store, bool idle, GError **error)
{
    PASS(idle ? OF_WRITES : 0, tidy, idle);
}

static bool take(Store *store, Tenure tenure, PartitionSet partitions, GError **error)
{
    PASS(OF_WRITES, take, tenure, partitions);
}

static bool leave(Store *store, PartitionSet partitions, GError **error)
{
    PASS(OF_WRITES, leave, partitions);
}

/* A shared store's writes reach the truth from the database, whatever the journal says of them. */
static void commit_for_real(Store *real, Write *writes, size_t count, GError **error)
{
    real->ops->commit(real, writes, count, error);
    for (size_t i = 0; i < count && !real->is_shared; i++) {
        if (writes[i].outcome == WRITE_COMMITTED)
            truth_add(&writes[i]);
        else if (writes[i].outcome == WRITE_UNKNOWN)
            truth_doubt(&writes[i]);
    }
}

static void commit(Store *store, Write *writes, size_t count, GError **error)
{
    Store *real = ((FailingStore *)store)->real;
    Fault fault =
        begin_call(store, "commit", count == 0 ? OF_READS : OF_WRITES | (count > 1 ? FAULT_BIT(FAULT_PARTLY) : 0));
    if (fault == FAULT_PARTLY) {
        for (size_t i = (size_t)roll(2); i < count; i += 2)
            commit_for_real(real, &writes[i], 1, NULL);
    } else if (has_effect(fault)) {
        commit_for_real(real, writes, count, error);
    }
    if (end_call(store, fault, true, error))
        return;
    for (size_t i = 0; i < count; i++)
        writes[i].outcome = WRITE_UNKNOWN;
}

FailingStore *failing_store_new(Store *real, Server *node)
{
    FailingStore *failing = KEPT(FailingStore, .real = real, .node = node);
    failing->ops = (StoreOps){.prefetch = real->ops->prefetch == NULL ? NULL : prefetch,
                              .load = load,
                              .load_chunk = load_chunk,
                              .commit = commit,
                              .scan = scan,
                              .count_groups = count_groups,
                              .forget = forget,
                              .tidy = tidy,
                              .take = take,
                              .leave = leave};
    failing->store = (Store){&failing->ops, ALL_PARTITIONS, real->is_shared};
    return failing;
}
