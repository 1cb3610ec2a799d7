#include "api/camunda/instructions.h"

#include "bpmn/value/json.h"

static const char *const TYPES[] = {
    [MOVE_START_BEFORE] = "startBeforeActivity",
    [MOVE_START_AFTER] = "startAfterActivity",
    [MOVE_START_TRANSITION] = "startTransition",
    [MOVE_CANCEL] = "cancel",
};

static void read_variables(Rest *rest, const json_t *object, Fragment json, Move *move)
{
    g_autoptr(GArray) all = rest_variables(rest, json, "variables");
    move->variables = variables_new();
    move->local_variables = variables_new();
    for (guint i = 0; i < array_size(all); i++) {
        const NamedValue *variable = &g_array_index(all, NamedValue, i);
        const json_t *typed = json_object_get(json_object_get(object, "variables"), variable->name->data);
        variables_add(rest_flag(rest, typed, "local") ? move->local_variables : move->variables, variable->name,
                      value_ref(variable->value));
    }
}

static void read_cancel(Rest *rest, const json_t *object, Move *move)
{
    g_autoptr(Text) activity = rest_text(rest, object, "activityInstanceId");
    g_autoptr(Text) transition = rest_text(rest, object, "transitionInstanceId");
    move->element = rest_text(rest, object, "activityId");
    move->spares_new = rest_flag(rest, object, "cancelCurrentActiveActivityInstances");
    move->target = text_ref(activity != NULL ? activity : transition);
    if (*rest->error == NULL && (move->element != NULL) + (activity != NULL) + (transition != NULL) != 1)
        fail(rest->error, PAWL_ERROR_INVALID,
             "For instruction type 'cancel': exactly one, 'activityId', 'activityInstanceId', or "
             "'transitionInstanceId', is required");
}

static void read_start(Rest *rest, const json_t *object, Fragment json, Move *move)
{
    const char *member = move->kind == MOVE_START_TRANSITION ? "transitionId" : "activityId";
    move->element = rest_text(rest, object, member);
    move->target = rest_text(rest, object, "ancestorActivityInstanceId");
    read_variables(rest, object, json, move);
    if (*rest->error == NULL && move->element == NULL)
        fail(rest->error, PAWL_ERROR_INVALID, "For instruction type '%s': '%s' must be set", TYPES[move->kind], member);
}

static void read_instruction(Rest *rest, const json_t *object, Fragment json, GArray *moves)
{
    const char *type = json_string_value(json_object_get(object, "type"));
    Move move = {0};
    while (move.kind < G_N_ELEMENTS(TYPES) && g_strcmp0(type, TYPES[move.kind]) != 0)
        move.kind++;
    if (move.kind == G_N_ELEMENTS(TYPES)) {
        fail(rest->error, PAWL_ERROR_INVALID, "instruction %u needs a \"type\": %s, %s, %s or %s", moves->len + 1,
             TYPES[0], TYPES[1], TYPES[2], TYPES[3]);
        return;
    }
    if (move.kind == MOVE_CANCEL)
        read_cancel(rest, object, &move);
    else
        read_start(rest, object, json, &move);
    g_array_append_val(moves, move);
}

GArray *rest_instructions(Rest *rest, const char *name)
{
    const json_t *array = json_object_get(rest->body, name);
    if (*rest->error != NULL || array == NULL || json_is_null(array))
        return NULL;
    if (!json_is_array(array)) {
        fail(rest->error, PAWL_ERROR_INVALID, "the field \"%s\" must be an array of instructions", name);
        return NULL;
    }
    g_autoptr(GArray) moves = moves_new();
    FragmentWalk walk = fragment_walk(json_text_member(rest->json, name));
    while (*rest->error == NULL && fragment_next(&walk))
        read_instruction(rest, json_array_get(array, moves->len), walk.value, moves);
    return *rest->error == NULL && moves->len > 0 ? g_steal_pointer(&moves) : NULL;
}
