#include "api/http/work/activity.h"

#include "base/limits.h"
#include "core/step_tallies.h"
#include "engine/queries.h"

/* No index has running tasks by name, so each costs a read of its record. */
#define HOLDS_READ 256
#define RATE_WINDOW (60 * SECOND)

/* Takes the group. */
static void add(GHashTable *table, Text *group, double amount)
{
    double *sum = g_hash_table_lookup(table, group);
    if (sum == NULL)
        g_hash_table_insert(table, text_ref(group), sum = g_new0(double, 1));
    *sum += amount;
    text_unref(group);
}

double activity_of(GHashTable *table, const Text *group)
{
    const double *sum = g_hash_table_lookup(table, group);
    return sum == NULL ? 0 : *sum;
}

static int compare_addresses(gconstpointer a, gconstpointer b)
{
    return memcmp(&((const Hint *)a)->key.address, &((const Hint *)b)->key.address, sizeof(Address));
}

/* A worker's holds lie in the order of their addresses, so the first of them are a fair sample. */
static bool count_tasks(Store *store, const Text *space, Activity *activity, GError **error)
{
    g_autoptr(GArray) all = query_letters(store, GROUP_AGENT_HOLDS GROUP_LEASE_HOLDS, space, error);
    if (array_size(all) == 0)
        return all != NULL;
    g_autoptr(GArray) workers = groups_slice(all, 0, HOLDS_READ);
    g_autoptr(GArray) holds =
        query_hints(store, workers, &(HintScan){NULL, HINT_KEY_FIRST, HINT_KEY_LAST, HOLDS_READ}, error);
    if (holds == NULL)
        return false;
    activity->is_estimate = groups_total(all) > HOLDS_READ;
    g_array_sort(holds, compare_addresses);
    query_prefetch(store, holds, 0, holds->len);
    g_autoptr(Record) record = NULL;
    FOR_EACH_IN (Hint, hold, holds) {
        if (record == NULL || !address_equal(&record->write.address, &hold->key.address)) {
            record_free(record);
            record = query_record(store, &hold->key.address, false, error);
        }
        if (record == NULL && !query_pass_over_unreadable(error))
            return false;
        const Step *task = record == NULL ? NULL : record_step(record, hold->key.item);
        if (task != NULL && task->phase == PHASE_RUNNING && record->kind != RECORD_JOB)
            add(activity->running, task_group(record, task),
                activity->is_estimate ? (double)groups_total(all) / holds->len : 1);
    }
    return true;
}

static bool count_runs(Store *store, const Text *space, Activity *activity, GError **error)
{
    g_autoptr(GArray) groups = query_open_groups(store, space, NULL, error);
    for (guint i = 0; i < array_size(groups); i++) {
        const GroupCount *runs = &g_array_index(groups, GroupCount, i);
        g_autoptr(Text) workflow = group_name(runs->group, 1);
        g_autoptr(Text) version = group_name(runs->group, 2);
        add(activity->running, decision_group(space, workflow, NULL), (double)runs->count);
        if (version != NULL && !text_equal(version, workflow))
            add(activity->running, decision_group(space, workflow, version), (double)runs->count);
    }
    return groups != NULL;
}

/* It takes the greater of two counts: of the last whole slots that make a minute, and of those with the one that is
 * under way in place of the first. So a rate shows at once, is right when it is steady, and never exceeds its limit. */
static bool count_starts(Store *store, const Text *space, int64_t now, Activity *activity, GError **error)
{
    g_autoptr(Text) prefix = GROUP(GROUP_STEP_TALLIES, space, NULL, NULL);
    g_autoptr(GArray) tallies = tally_array_new();
    if (!store->ops->tallies(store, &(TallyScan){prefix->data, START_SPAN, (now / START_SPAN - 1) * START_SPAN},
                             tallies, error))
        return false;
    int64_t present = now / START_SLOT * START_SLOT;
    g_autoptr(GHashTable) gains = text_table_new(g_free);
    FOR_EACH_IN (Tally, tally, tallies) {
        g_autoptr(Text) name = group_name(tally->group, 2);
        g_autoptr(Text) type = group_name(tally->group, 3);
        g_autoptr(Text) queue = group_name(tally->group, 4);
        PolicyKind kind = text_is(type, POLICY_KIND_NAMES[POLICY_TASK]) ? POLICY_TASK : POLICY_WORKFLOW;
        if (!text_is(type, POLICY_KIND_NAMES[kind]))
            continue;
        int64_t time = tally->time + tally->item * START_SLOT;
        double rate = (double)tally->amount * SECOND / RATE_WINDOW;
        Text *group = backlog_group(space, kind, name, NULL, queue);
        add(gains, text_ref(group), time >= present ? rate : time == present - RATE_WINDOW ? -rate : 0);
        add(activity->starts, group, time >= present - RATE_WINDOW && time < present ? rate : 0);
    }
    FOR_EACH_KEY (Text, group, gains)
        add(activity->starts, text_ref(group), MAX(activity_of(gains, group), 0));
    return true;
}

bool query_activity(Store *store, const Text *space, int64_t now, Activity *activity, GError **error)
{
    *activity = (Activity){.running = text_table_new(g_free), .starts = text_table_new(g_free)};
    return count_tasks(store, space, activity, error) && count_runs(store, space, activity, error) &&
           count_starts(store, space, now, activity, error);
}

void activity_clear(Activity *activity)
{
    g_clear_pointer(&activity->running, g_hash_table_unref);
    g_clear_pointer(&activity->starts, g_hash_table_unref);
}
