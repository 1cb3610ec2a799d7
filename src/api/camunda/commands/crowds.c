#include "api/camunda/commands/crowds.h"

#include "api/camunda/rows/kinds.h"
#include "api/camunda/selection/ids.h"

typedef struct {
    Act *act;
    GArray *targets;
    GHashTable *seen;
    bool is_lenient;
    json_t *ids;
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

static void submit(void *context)
{
    Crowd *crowd = context;
    for (size_t i = 0; i < json_array_size(crowd->ids); i++)
        add(crowd, json_string_value(json_array_get(crowd->ids, i)));
    /* Only a suspension, which has no action, is content with none. */
    if (json_array_size(crowd->ids) == 0 && crowd->act->action != NULL && *crowd->act->rest->error == NULL)
        fail(crowd->act->rest->error, PAWL_ERROR_INVALID, "Process instance ids cannot be empty: the query finds none");
    act_submit_each(crowd->act, crowd->targets, crowd->is_lenient);
    g_hash_table_unref(crowd->seen);
    json_decref(crowd->ids);
    g_free(crowd);
}

void act_submit_to_instances(Act *act, const json_t *object, bool is_lenient)
{
    Crowd *crowd = g_new(Crowd, 1);
    *crowd = (Crowd){act, targets_new(), text_table_new(NULL), is_lenient,
                     rest_ids(act->rest, object, "processInstanceIds")};
    const json_t *open = json_object_get(object, "processInstanceQuery");
    const json_t *past = json_object_get(object, "historicProcessInstanceQuery");
    bool asks_past = past != NULL && !json_is_null(past);
    int queries = (open != NULL && !json_is_null(open)) + asks_past;
    if (*act->rest->error == NULL && (queries > 1 || (queries == 0 && json_array_size(crowd->ids) == 0)))
        fail(act->rest->error, PAWL_ERROR_INVALID,
             "Give processInstanceIds, or one of processInstanceQuery and historicProcessInstanceQuery");
    query_ids(act->rest, asks_past ? &PAST_PROCESS_ROWS : &PROCESS_ROWS, asks_past ? past : open, crowd->ids, submit,
              crowd);
}
