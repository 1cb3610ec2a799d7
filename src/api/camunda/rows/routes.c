/* The requests that list, count or show rows. */
#include "api/camunda/catalog/handlers.h"
#include "api/camunda/rows/kinds.h"
#include "api/camunda/selection/query.h"

/* A route's variant. */
enum {
    DEPLOYMENTS,
    PROCESS_DEFINITIONS,
    DECISIONS,
    REQUIREMENTS,
    JOB_DEFINITIONS,
    PROCESSES,
    EXECUTIONS,
    SUBSCRIPTIONS,
    VARIABLES,
    TASKS,
    EXTERNAL_TASKS,
    JOBS,
    INCIDENTS,
    PAST_PROCESSES,
    PAST_ACTIVITIES,
    PAST_VARIABLES,
    PAST_TASKS,
    PAST_INCIDENTS,
    PAST_DETAILS,
};

static const Kind *const KINDS[] = {
    [DEPLOYMENTS] = &DEPLOYMENT_ROWS,
    [PROCESS_DEFINITIONS] = &PROCESS_DEFINITION_ROWS,
    [DECISIONS] = &DECISION_ROWS,
    [REQUIREMENTS] = &REQUIREMENTS_ROWS,
    [JOB_DEFINITIONS] = &JOB_DEFINITION_ROWS,
    [PROCESSES] = &PROCESS_ROWS,
    [EXECUTIONS] = &EXECUTION_ROWS,
    [SUBSCRIPTIONS] = &SUBSCRIPTION_ROWS,
    [VARIABLES] = &VARIABLE_ROWS,
    [TASKS] = &TASK_ROWS,
    [EXTERNAL_TASKS] = &EXTERNAL_TASK_ROWS,
    [JOBS] = &JOB_ROWS,
    [INCIDENTS] = &INCIDENT_ROWS,
    [PAST_PROCESSES] = &PAST_PROCESS_ROWS,
    [PAST_ACTIVITIES] = &PAST_ACTIVITY_ROWS,
    [PAST_VARIABLES] = &PAST_VARIABLE_ROWS,
    [PAST_TASKS] = &PAST_TASK_ROWS,
    [PAST_INCIDENTS] = &PAST_INCIDENT_ROWS,
    [PAST_DETAILS] = &PAST_DETAIL_ROWS,
};

static void put_row(GString *out, const Kind *kind, const Row *row)
{
    put_object(out, NULL);
    put_cells(out, kind, row);
    if (kind->put_more != NULL)
        kind->put_more(out, row);
    end_object(out);
}

static void answer_list(Query *query)
{
    rest_answer(query->rest, g_string_append_c(g_string_prepend_c(g_steal_pointer(&query->page.out), '['), ']'));
}

static void answer_count(Query *query)
{
    GString *out = g_string_new(NULL);
    put_object(out, NULL);
    put_int(out, "count", query->page.count);
    end_object(out);
    rest_answer(query->rest, out);
}

static Query *new_query(Rest *rest, const Kind *kind, RowWriter put, void (*answer)(Query *query))
{
    Query *query = query_new(rest, kind, put, answer);
    json_auto_t *parameters = request_parameters(rest);
    selection_read(&query->selection, rest, parameters);
    return query;
}

static void list(Rest *rest)
{
    query_start(new_query(rest, KINDS[rest->variant], put_row, answer_list));
}

static void count(Rest *rest)
{
    query_start(new_query(rest, KINDS[rest->variant], NULL, answer_count));
}

static bool check_found(Query *query)
{
    if (query->page.count > 0)
        return true;
    g_autofree char *id = input_excerpt(query->rest->segments[0], strlen(query->rest->segments[0]));
    g_autoptr(GString) message = g_string_new(query->selection.kind->missing);
    g_string_replace(message, "%s", id, 1);
    g_autoptr(GError) error = g_error_new_literal(PAWL_ERROR, PAWL_ERROR_NOT_FOUND, message->str);
    rest_refuse(query->rest, 0, query->selection.kind == &EXTERNAL_TASK_ROWS ? "RestException" : NULL, error);
    return false;
}

static void answer_one(Query *query)
{
    if (check_found(query))
        rest_answer(query->rest, g_steal_pointer(&query->page.out));
}

static void answer_text(Query *query)
{
    g_autoptr(Text) text = text_new(query->page.out->str, query->page.out->len);
    if (!check_found(query))
        return;
    if (text->size == 0)
        rest_answer_nothing(query->rest);
    else
        rest_answer_bytes(query->rest, "text/plain; charset=UTF-8", NULL, text);
}

/* The row whose id is the first segment. Of the URL's parameters, only how to show values counts. */
static Query *new_single(Rest *rest, RowWriter put, void (*answer)(Query *query))
{
    const Kind *kind = KINDS[rest->variant];
    Query *query = query_new(rest, kind, put, answer);
    const Use *id = &kind->parts[0]->uses[0];
    bool deserializes = rest_query_flag(rest, "deserializeValue", true);
    query->selection.filter->options = id->option | OPTION_DELETED | (deserializes ? 0 : OPTION_SERIALIZED);
    group_add_test(query->selection.filter, kind->parts[0], &(Use)IS(NULL), NULL, value_string(rest->segments[0]));
    query->selection.limit = 1;
    query->job.takes_gaps = false;
    return query;
}

static void show(Rest *rest)
{
    query_start(new_single(rest, put_row, answer_one));
}

static void show_tree(Rest *rest)
{
    query_start(new_single(rest, put_activity_tree, answer_one));
}

static void put_stack(GString *out, G_GNUC_UNUSED const Kind *kind, const Row *row)
{
    const Step *step = row->step;
    const Text *stack = row_load(row, step->failure_stack != NULL ? step->failure_stack : step->incident.stack);
    /* A job that has failed in the server has no more to say than its message. */
    stack = stack == NULL && step_is_job(step) ? row_load(row, step->failure) : stack;
    g_string_append_len(out, text_string(stack), (gssize)text_size(stack));
}

static void show_stack(Rest *rest)
{
    query_start(new_single(rest, put_stack, answer_text));
}

static void put_stored_value(GString *out, G_GNUC_UNUSED const Kind *kind, const Row *row)
{
    const Text *stored = row_load(row, ((const VariableItem *)row->item)->value);
    g_string_append_len(out, text_string(stored), (gssize)text_size(stored));
}

static void answer_content(Query *query)
{
    if (!check_found(query))
        return;
    g_autoptr(Text) stored = text_new(query->page.out->str, query->page.out->len);
    g_autoptr(Value) value = value_load(stored);
    rest_answer_content(query->rest, value != NULL ? value : value_null(), query->rest->segments[0]);
}

static void show_content(Rest *rest)
{
    query_start(new_single(rest, put_stored_value, answer_content));
}

static void show_message_subscription(Rest *rest)
{
    Query *query = query_new(rest, &SUBSCRIPTION_ROWS, put_row, answer_one);
    json_auto_t *parameters = json_pack("{ss,ss,ss,si}", "executionId", rest->segments[0], "eventName",
                                        rest->segments[1], "eventType", "message", "maxResults", 1);
    query->job.takes_gaps = false;
    selection_read(&query->selection, rest, parameters);
    query_start(query);
}

static void put_topic(GString *out, G_GNUC_UNUSED const Kind *kind, const Row *row)
{
    put_text(out, NULL, row->name);
}

static void list_topics(Rest *rest)
{
    Query *query = query_new(rest, &EXTERNAL_TASK_ROWS, put_topic, answer_list);
    json_auto_t *parameters = request_parameters(rest);
    json_object_update_new(parameters, json_pack("{ss,ss}", "sortBy", "topicName", "sortOrder", "asc"));
    selection_read(&query->selection, rest, parameters);
    query->page.is_distinct = true;
    query_start(query);
}

static void list_statistics(Rest *rest, const Definition *definition)
{
    Query *query = query_new(rest, definition != NULL ? &ACTIVITY_STATISTICS_ROWS : &DEFINITION_STATISTICS_ROWS,
                             put_row, answer_list);
    json_auto_t *parameters = request_parameters(rest);
    g_autoptr(Text) type = rest_text(rest, parameters, "incidentsForType");
    json_object_del(parameters, "incidentsForType");
    selection_read(&query->selection, rest, parameters);
    unsigned *options = &query->selection.filter->options;
    if (text_size(type) > 0 && (*options & OPTION_JOB_INCIDENTS) && *rest->error == NULL)
        fail(rest->error, PAWL_ERROR_INVALID, "Only one of incidents, rootIncidents and incidentsForType can be set");
    *options |= text_is(type, incident_type(false)) ? OPTION_JOB_INCIDENTS : 0;
    *options |= text_is(type, incident_type(true)) ? OPTION_TASK_INCIDENTS : 0;
    query->source.definition = definition;
    query_start(query);
}

static void list_definition_statistics(Rest *rest)
{
    list_statistics(rest, NULL);
}

static void list_activity_statistics(Rest *rest)
{
    const Definition *definition = path_definition(rest);
    if (definition != NULL)
        list_statistics(rest, definition);
}

/* clang-format off */
#define LISTED(path, kind) {"GET", path, list, kind, false, NEED_VIEWER}, {"GET", path "/count", count, kind, false, NEED_VIEWER}
#define POSTED(path, kind) LISTED(path, kind), {"POST", path, list, kind, false, NEED_VIEWER}, {"POST", path "/count", count, kind, false, NEED_VIEWER}
#define SINGLE(path, kind) {"GET", path "/*", show, kind, false, NEED_VIEWER}
/* clang-format on */

const RestRoute QUERY_ROUTES[] = {
    LISTED("/deployment", DEPLOYMENTS),
    LISTED("/process-definition", PROCESS_DEFINITIONS),
    {"GET", "/process-definition/statistics", list_definition_statistics, 0, false, NEED_VIEWER},
    PROCESS("GET", "/statistics", list_activity_statistics, NEED_VIEWER),
    LISTED("/decision-definition", DECISIONS),
    LISTED("/decision-requirements-definition", REQUIREMENTS),
    POSTED("/job-definition", JOB_DEFINITIONS),
    SINGLE("/job-definition", JOB_DEFINITIONS),

    POSTED("/process-instance", PROCESSES),
    SINGLE("/process-instance", PROCESSES),
    {"GET", "/process-instance/*/activity-instances", show_tree, PROCESSES, false, NEED_VIEWER},
    POSTED("/execution", EXECUTIONS),
    SINGLE("/execution", EXECUTIONS),
    {"GET", "/execution/*/messageSubscriptions/*", show_message_subscription, 0, false, NEED_VIEWER},
    LISTED("/event-subscription", SUBSCRIPTIONS),
    POSTED("/variable-instance", VARIABLES),
    SINGLE("/variable-instance", VARIABLES),
    {"GET", "/variable-instance/*/data", show_content, VARIABLES, false, NEED_VIEWER},
    POSTED("/task", TASKS),
    SINGLE("/task", TASKS),
    {"GET", "/task/report/candidate-group-count", report_candidate_groups, 0, false, NEED_VIEWER},
    POSTED("/external-task", EXTERNAL_TASKS),
    SINGLE("/external-task", EXTERNAL_TASKS),
    {"GET", "/external-task/*/errorDetails", show_stack, EXTERNAL_TASKS, false, NEED_VIEWER},
    {"GET", "/external-task/topic-names", list_topics, 0, false, NEED_VIEWER},
    POSTED("/job", JOBS),
    SINGLE("/job", JOBS),
    {"GET", "/job/*/stacktrace", show_stack, JOBS, false, NEED_VIEWER},
    LISTED("/incident", INCIDENTS),
    SINGLE("/incident", INCIDENTS),

    {"GET", "/history/process-definition/*/statistics", report_past_activities, 0, false, NEED_VIEWER},
    POSTED("/history/process-instance", PAST_PROCESSES),
    SINGLE("/history/process-instance", PAST_PROCESSES),
    POSTED("/history/activity-instance", PAST_ACTIVITIES),
    SINGLE("/history/activity-instance", PAST_ACTIVITIES),
    POSTED("/history/variable-instance", PAST_VARIABLES),
    SINGLE("/history/variable-instance", PAST_VARIABLES),
    {"GET", "/history/variable-instance/*/data", show_content, PAST_VARIABLES, false, NEED_VIEWER},
    POSTED("/history/task", PAST_TASKS),
    LISTED("/history/incident", PAST_INCIDENTS),
    POSTED("/history/detail", PAST_DETAILS),
    SINGLE("/history/detail", PAST_DETAILS),
    {"GET", "/history/detail/*/data", show_content, PAST_DETAILS, false, NEED_VIEWER},
    {0},
};
