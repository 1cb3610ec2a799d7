/* Counts that take a look at each row: of the activities in a definition's history, and of tasks by candidate group. */
#include "api/camunda/catalog/handlers.h"
#include "api/camunda/rows/kinds.h"
#include "api/camunda/selection/query.h"

enum {
    OPEN,
    CANCELLED,
    FINISHED,
    COMPLETED_SCOPE,
    OPEN_INCIDENTS,
    RESOLVED_INCIDENTS,
    DELETED_INCIDENTS,
    TALLIES
};

static const struct {
    const char *name;
    const char *parameter; /* The flag that asks for it. */
} ACTIVITY_TALLIES[TALLIES] = {
    [OPEN] = {"instances", NULL},
    [CANCELLED] = {"canceled", "canceled"},
    [FINISHED] = {"finished", "finished"},
    [COMPLETED_SCOPE] = {"completeScope", "completeScope"},
    [OPEN_INCIDENTS] = {"openIncidents", "incidents"},
    [RESOLVED_INCIDENTS] = {"resolvedIncidents", "incidents"},
    [DELETED_INCIDENTS] = {"deletedIncidents", "incidents"},
};

typedef struct {
    GTree *tallies; /* Arrays of TALLIES numbers, by a name that may be NULL. */
    bool wants[TALLIES];
} Report;

static void report_free(void *report)
{
    g_tree_unref(((Report *)report)->tallies);
    g_free(report);
}

static int compare_names(gconstpointer a, gconstpointer b, G_GNUC_UNUSED gpointer unused)
{
    return a == NULL || b == NULL ? COMPARE(a != NULL, b != NULL) : text_compare(a, b);
}

static void count(Query *query, const Text *name, int tally)
{
    Report *report = query->data;
    if (!report->wants[tally])
        return;
    int64_t *tallies = g_tree_lookup(report->tallies, name);
    if (tallies == NULL) {
        tallies = g_new0(int64_t, TALLIES);
        g_tree_insert(report->tallies, text_ref((Text *)name), tallies);
    }
    tallies[tally]++;
}

static Query *new_report(Rest *rest, const Kind *kind, void (*take)(Query *query, const Row *row),
                         void (*answer)(Query *query))
{
    Report *report = g_new(Report, 1);
    *report = (Report){g_tree_new_full(compare_names, NULL, (GDestroyNotify)text_unref, g_free), {[OPEN] = true}};
    Query *query = query_new(rest, kind, NULL, answer);
    query->take = take;
    query->data = report;
    query->free_data = report_free;
    return query;
}

static void list_activities_and_incidents(const Row *source, Sink *sink)
{
    list_past_activities(source, sink);
    list_past_incidents(source, sink);
}

static const Relation PROCESS_INSTANCE = RELATION(list_past_processes, process, process);

static const Column ACTIVITY_COLUMNS[] = {
    HIDDEN(read_element, TEXT, SORT("activityId")),
    HIDDEN(read_definition_id, TEXT | BY_DEFINITION, IS("processDefinitionId")),
    HIDDEN(read_process, TEXT | BY_RUN, IN("processInstanceIdIn")),
    RELATED(PROCESS_INSTANCE, read_start, DATE, AT_MOST("startedBefore"), AT_LEAST("startedAfter")),
    RELATED(PROCESS_INSTANCE, read_end, DATE, AT_MOST("finishedBefore"), AT_LEAST("finishedAfter")),
    {0},
};

static const Kind ACTIVITIES_AND_INCIDENTS = {
    .parts = {ACTIVITY_COLUMNS}, .list_history = list_activities_and_incidents, .indexes = {&ALL_PROCESSES}};

static void count_activity(Query *query, const Row *row)
{
    if (row->is_incident) {
        bool is_resolved = ((const IncidentItem *)row->item)->past->is_resolved;
        count(query, row->element,
              !row->has_ended ? OPEN_INCIDENTS
              : is_resolved   ? RESOLVED_INCIDENTS
                              : DELETED_INCIDENTS);
        return;
    }
    const HistoricActivity *activity = row->item;
    count(query, row->element, row->has_ended ? FINISHED : OPEN);
    if (row->has_ended && activity->ending == ACTIVITY_CANCELLED)
        count(query, row->element, CANCELLED);
    if (row->has_ended && activity->ending == ACTIVITY_COMPLETED_SCOPE)
        count(query, row->element, COMPLETED_SCOPE);
}

static void answer_activities(Query *query)
{
    GTree *tallies = ((Report *)query->data)->tallies;
    const GArray *sorting = query->selection.sorting;
    bool is_descending = sorting->len > 0 && g_array_index(sorting, SortKey, 0).is_descending;
    GString *out = g_string_new("[");
    for (GTreeNode *node = is_descending ? g_tree_node_last(tallies) : g_tree_node_first(tallies); node != NULL;
         node = is_descending ? g_tree_node_previous(node) : g_tree_node_next(node)) {
        put_object(out, NULL);
        put_text(out, "id", g_tree_node_key(node));
        for (int i = 0; i < TALLIES; i++)
            put_int(out, ACTIVITY_TALLIES[i].name, ((const int64_t *)g_tree_node_value(node))[i]);
        end_object(out);
    }
    end_array(out);
    rest_answer(query->rest, out);
}

void report_past_activities(Rest *rest)
{
    Query *query = new_report(rest, &ACTIVITIES_AND_INCIDENTS, count_activity, answer_activities);
    json_auto_t *parameters = request_parameters(rest);
    for (int i = OPEN + 1; i < TALLIES; i++) {
        ((Report *)query->data)->wants[i] = rest_query_flag(rest, ACTIVITY_TALLIES[i].parameter, false);
        json_object_del(parameters, ACTIVITY_TALLIES[i].parameter);
    }
    json_object_set_new(parameters, "processDefinitionId", json_string(rest->segments[0]));
    selection_read(&query->selection, rest, parameters);
    query_start(query);
}

/* As in Camunda, null counts the links to users, and the tasks that have no link. */
static void count_task(Query *query, const Row *row)
{
    const GArray *links = ((const TaskItem *)row->item)->task->links;
    for (guint i = 0; i < links->len; i++)
        count(query, g_array_index(links, IdentityLink, i).group, OPEN);
    if (links->len == 0)
        count(query, NULL, OPEN);
}

static void answer_groups(Query *query)
{
    GString *out = g_string_new("[");
    FOR_EACH_NODE (node, ((Report *)query->data)->tallies) {
        put_object(out, NULL);
        put_text(out, "groupName", g_tree_node_key(node));
        put_int(out, "taskCount", ((const int64_t *)g_tree_node_value(node))[OPEN]);
        end_object(out);
    }
    end_array(out);
    rest_answer(query->rest, out);
}

void report_candidate_groups(Rest *rest)
{
    Query *query = new_report(rest, &TASK_ROWS, count_task, answer_groups);
    json_auto_t *parameters = request_parameters(rest);
    json_object_set_new(parameters, "unassigned", json_true());
    selection_read(&query->selection, rest, parameters);
    query_start(query);
}
