#include "api/camunda/commands/crowds.h"

#include "api/camunda/rows/kinds.h"
#include "api/camunda/selection/query.h"

typedef struct {
    Act *act;
    GArray *targets;
    GHashTable *seen;
    bool is_lenient;
    int waiting;
} Crowd;

static void add(Crowd *crowd, const char *id)
{
    Target target = {0};
    GError **error = crowd->act->rest->error;
    if (!place_parse(id, &target.run, &target.place)) {
        if (!crowd->is_lenient && *error == NULL)
            fail(error, PAWL_ERROR_INVALID, "Process instance '%s' does not exist", id);
    } else if (g_hash_table_add(crowd->seen, text_from(place_format(&target.run, target.place).text))) {
        g_array_append_val(crowd->targets, target);
    }
}

static void go_on(Crowd *crowd)
{
    if (--crowd->waiting > 0)
        return;
    act_submit_each(crowd->act, crowd->targets, crowd->is_lenient);
    g_hash_table_unref(crowd->seen);
    g_free(crowd);
}

static void put_row_id(GString *out, G_GNUC_UNUSED const Kind *kind, const Row *row)
{
    g_string_append(out, row->has_ended ? "" : place_format(&row->run, row->id).text);
}

static void take_ids(Query *query)
{
    g_auto(GStrv) ids = g_strsplit(query->page.out->str, ",", -1);
    for (char **id = ids; *id != NULL; id++) {
        if (**id != '\0')
            add(query->data, *id);
    }
    go_on(query->data);
}

static void take_error(Query *query, const GError *error)
{
    if (*query->rest->error == NULL)
        *query->rest->error = g_error_copy(error);
    go_on(query->data);
}

static void ask(Crowd *crowd, const Kind *kind, const json_t *filters)
{
    Rest *rest = crowd->act->rest;
    if (filters == NULL || json_is_null(filters) || *rest->error != NULL)
        return;
    Query *query = query_new(rest, kind, put_row_id, take_ids);
    query->refuse = take_error;
    query->data = crowd;
    if (json_is_object(filters))
        selection_read(&query->selection, rest, filters);
    else
        fail(rest->error, PAWL_ERROR_INVALID, "a query of process instances must be an object");
    crowd->waiting += *rest->error == NULL;
    query_start(query);
}

void act_submit_to_instances(Act *act, const json_t *object, bool is_lenient)
{
    Crowd *crowd = g_new(Crowd, 1);
    *crowd = (Crowd){act, targets_new(), text_table_new(NULL), is_lenient, 1};
    g_autoptr(GPtrArray) ids = rest_texts(act->rest, object, "processInstanceIds");
    const json_t *open = json_object_get(object, "processInstanceQuery");
    const json_t *past = json_object_get(object, "historicProcessInstanceQuery");
    int queries = json_is_object(open) + json_is_object(past);
    if (*act->rest->error == NULL && (queries > 1 || (queries == 0 && count_of(ids) == 0)))
        fail(act->rest->error, PAWL_ERROR_INVALID,
             "Give processInstanceIds, or one of processInstanceQuery and historicProcessInstanceQuery");
    for (guint i = 0; i < count_of(ids); i++)
        add(crowd, ((const Text *)ids->pdata[i])->data);
    ask(crowd, &PROCESS_ROWS, open);
    ask(crowd, &PAST_PROCESS_ROWS, past);
    go_on(crowd);
}
