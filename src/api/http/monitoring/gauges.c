#include "api/http/monitoring/gauges.h"

#include "api/http/monitoring/exposition.h"
#include "engine/backlogs.h"
#include "engine/gates/gates.h"
#include "engine/notes.h"
#include "engine/queries.h"

/* For each metric. Further names share a row, so that users' names cannot swamp Prometheus. */
#define NAMES_MAX 200
/* The age of a queue costs a read. */
#define QUEUES_AGED_MAX 2000

/* Sums of groups by namespace, name and one more label that has few values. */
typedef struct {
    GTree *rows; /* Row by its labels, joined like a group's names. */
    GHashTable *names;
} Table;

typedef struct {
    int64_t count;
    int64_t oldest; /* 0 for none. */
} Row;

static int compare_labels(gconstpointer a, gconstpointer b, G_GNUC_UNUSED gpointer unused)
{
    return text_compare(a, b);
}

static Table table_new(void)
{
    return (Table){g_tree_new_full(compare_labels, NULL, (GDestroyNotify)text_unref, g_free), text_table_new(NULL)};
}

static void table_clear(Table *table)
{
    g_tree_unref(table->rows);
    g_hash_table_unref(table->names);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Table, table_clear)

static Row *find_row(Table *table, const Text *group, const Text *third)
{
    g_autoptr(Text) space = group_name(group, 0);
    g_autoptr(Text) name = group_name(group, 1);
    g_autoptr(Text) both = GROUP("", space, name);
    if (g_hash_table_size(table->names) < NAMES_MAX)
        g_hash_table_add(table->names, text_ref(both));
    g_autoptr(Text) others = g_hash_table_contains(table->names, both) ? NULL : text_from(LABEL_OF_OTHERS);
    g_autoptr(Text) labels = others == NULL ? GROUP("", space, name, third) : GROUP("", others, others, third);
    Row *row = g_tree_lookup(table->rows, labels);
    if (row == NULL)
        g_tree_insert(table->rows, text_ref(labels), row = g_new0(Row, 1));
    return row;
}

/* With `now`, it puts ages in place of counts. */
static void put_table(GString *out, const Table *table, const char *metric, const char *second, const char *third,
                      int64_t now)
{
    FOR_EACH_NODE (node, table->rows) {
        const Row *row = g_tree_node_value(node);
        g_auto(GStrv) labels = g_strsplit(((const Text *)g_tree_node_key(node))->data, SEPARATOR, -1);
        if (now == 0 || row->oldest != 0)
            put_sample(out, metric, LABELS("namespace", labels[1], second, labels[2], third, labels[3]),
                       now == 0 ? (double)row->count : (double)MAX(now - row->oldest, 0) / SECOND);
    }
}

static bool sees_group(const Caller *caller, const Text *group)
{
    g_autoptr(Text) space = group_name(group, 0);
    return caller_sees(caller, space);
}

static bool put_counts(GString *out, Store *store, const Caller *caller, const char *letter, size_t index,
                       const char *metric, const char *label, GError **error)
{
    g_autoptr(GArray) groups = query_letters(store, letter, NULL, error);
    if (groups == NULL)
        return false;
    g_auto(Table) table = table_new();
    FOR_EACH_IN (GroupCount, group, groups) {
        g_autoptr(Text) third = group_name(group->group, index);
        if (sees_group(caller, group->group))
            find_row(&table, group->group, third)->count += group->count;
    }
    put_table(out, &table, metric, "workflow", label, 0);
    return true;
}

static bool put_backlogs(GString *out, Store *store, const Caller *caller, int64_t now, GError **error)
{
    g_autoptr(GTree) backlogs = query_backlogs(store, BACKLOG_LETTERS, NULL, NULL, error);
    g_autoptr(GPtrArray) aged = backlogs == NULL ? NULL : backlogs_slice(backlogs, 0, QUEUES_AGED_MAX);
    if (aged == NULL || !query_backlog_ages(store, aged, error))
        return false;
    g_auto(Table) ready = table_new();
    g_auto(Table) held = table_new();
    FOR_EACH_NODE (node, backlogs) {
        const Backlog *backlog = g_tree_node_value(node);
        if (!sees_group(caller, backlog->group))
            continue;
        g_autoptr(Text) type = text_from(backlog_type(backlog->group));
        Row *row = find_row(&ready, backlog->group, type);
        row->count += backlog->waiting;
        if (backlog->oldest != 0)
            row->oldest = row->oldest == 0 ? backlog->oldest : MIN(row->oldest, backlog->oldest);
        if (backlog->held > 0)
            find_row(&held, backlog->group, type)->count += backlog->held;
    }
    put_metric_head(out, "backlog", "gauge", "Tasks and decisions that wait for an agent.");
    put_table(out, &ready, "backlog", "name", "type", 0);
    put_metric_head(out, "backlog_held", "gauge", "Tasks and new runs that a policy holds back.");
    put_table(out, &held, "backlog_held", "name", "type", 0);
    put_metric_head(out, "backlog_age_seconds", "gauge", "How long the oldest of either sort has waited.");
    put_table(out, &ready, "backlog_age_seconds", "name", "type", now);
    return true;
}

static bool put_breakers(GString *out, Store *store, const Caller *caller, GError **error)
{
    g_autoptr(GArray) notes = query_notes(store, NULL, BREAKER_TOPIC, error);
    if (notes == NULL)
        return false;
    put_metric_head(out, "breaker_open", "gauge", "1 for each dependency whose breaker is open.");
    size_t count = 0;
    FOR_EACH_IN (Note, note, notes) {
        if (caller_sees(caller, note->space) && ++count <= NAMES_MAX)
            put_sample(out, "breaker_open", LABELS("namespace", note->space->data, "dependency", note->name->data), 1);
    }
    put_metric(out, "breakers_open", "gauge", "How many breakers are open.", (double)count);
    return true;
}

static bool put_overdue_timer(GString *out, Store *store, int64_t now, GError **error)
{
    g_autoptr(Text) group = text_from(GROUP_WAKE);
    g_autoptr(GArray) first = hint_array_new();
    if (!query_group_hints(store, &(HintScan){group, HINT_KEY_FIRST, {.order = now}, 1}, first, error))
        return false;
    put_metric(out, "timer_overdue_seconds", "gauge", "How long ago the oldest timer that has not fired was due.",
               first->len == 0 ? 0 : (double)(now - g_array_index(first, Hint, 0).key.order) / SECOND);
    return true;
}

bool put_stored_metrics(GString *out, Store *store, const Caller *caller, int64_t now, GError **error)
{
    put_metric_head(out, "instances", "gauge", "Stored instances of workflows.");
    if (!put_counts(out, store, caller, GROUP_WORKFLOW_RUNS, 3, "instances", "state", error))
        return false;
    put_metric_head(out, "incidents", "gauge", "Open incidents.");
    return put_counts(out, store, caller, GROUP_INCIDENTS, 2, "incidents", "kind", error) &&
           put_backlogs(out, store, caller, now, error) && put_breakers(out, store, caller, error) &&
           (!caller_sees(caller, NULL) || put_overdue_timer(out, store, now, error));
}
