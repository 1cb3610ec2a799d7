/* The client's calls: the request of each, and how its result is read. */
#include "client/client.h"
#include "errors.h"
#include "values/encoding.h"

/* ---- Results ---- */

static json_t *string_or_null(const msgpack_object *value)
{
    json_t *string = value->type == MSGPACK_OBJECT_STR ? json_stringn(value->via.str.ptr, value->via.str.size) : NULL;
    return string != NULL ? string : json_null();
}

static json_t *read_id(const msgpack_object *result, G_GNUC_UNUSED pawl_error **error)
{
    return string_or_null(result);
}

static json_t *read_value(const msgpack_object *result, pawl_error **error)
{
    g_autoptr(Text) text = as_text(result);
    return decode(text, (Subject){"the result", "the call"}, error);
}

static json_t *read_delivery(const msgpack_object *result, pawl_error **error)
{
    if (!unpack_is(field(result, 0), "undeliverable"))
        return string_or_null(field(result, 0));
    give_error(error, error_new(PAWL_REFUSED, "undeliverable", NULL, "The instance has finished, so it gets no event"));
    return NULL;
}

static json_t *read_status(const msgpack_object *result, pawl_error **error)
{
    static const char *const MEMBERS[] = {"id", "workflow", "version", "key", "state"};
    json_t *value = read_value(field(result, 5), error);
    if (value == NULL)
        return NULL;
    json_t *status = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(MEMBERS); i++)
        json_object_set_new(status, MEMBERS[i], string_or_null(field(result, i)));
    json_object_set_new(status, "result", value);
    return status;
}

static json_t *read_result(const msgpack_object *result, pawl_error **error)
{
    const msgpack_object *state = field(result, 4);
    if (unpack_is(state, "completed"))
        return read_value(field(result, 5), error);
    g_autoptr(Text) value = field_text(result, 5);
    if (unpack_is(state, "failed"))
        give_error(error, error_restore(value));
    else if (unpack_is(state, "cancelled"))
        give_error(error, error_cancelled("The instance", value));
    else
        give_error(error, error_new(PAWL_KILLED, "killed", NULL, "The instance was killed"));
    return NULL;
}

/* Gives {result}, or {pending: the instance's id}. */
static json_t *read_update(const msgpack_object *result, pawl_error **error)
{
    const msgpack_object *state = field(result, 1);
    if (unpack_is(state, "pending"))
        return json_pack("{so}", "pending", string_or_null(field(result, 0)));
    if (unpack_is(state, "completed"))
        return json_pack("{so}", "result", read_value(field(result, 2), error));
    g_autoptr(Text) value = field_text(result, 2);
    pawl_error *failure = unpack_is(state, "failed")
                              ? error_restore(value)
                              : error_new(PAWL_REFUSED, "abandoned", NULL, "The instance ended before it had answered");
    json_t *reason = json_object_get(failure->value, "reason");
    if (reason == NULL) {
        give_error(error, failure);
        return NULL;
    }
    give_error(error, error_new(PAWL_CANCELLED, "cancelled", json_incref(reason), "%s", failure->message));
    pawl_error_free(failure);
    return NULL;
}

/* ---- Requests ---- */

/* Begins a request that has a command id, and `count` fields after that. */
static GString *begin_command(pawl_client *client, Call *call, const char *name, size_t count)
{
    char id[COMMAND_ID_SIZE];
    client_command_id(client, id);
    call->request = request_new(name, count + 1);
    pack_string(call->request->out, id);
    return call->request->out;
}

static void pack_target(GString *out, pawl_target target)
{
    pack_optional(out, target.workflow);
    pack_string(out, target.key_or_id);
}

static Call start_call(pawl_client *client, const char *name, bool is_task, json_t *input,
                       const pawl_start_options *options)
{
    Call call = {.repeat = REPEAT_A_WHILE, .read = read_id};
    g_autoptr(Text) text = NULL;
    if (!check_start(name, is_task, options, &call.error))
        json_decref(input);
    if (call.error != NULL || !encode(input, (Subject){"the input", name}, &text, &call.error))
        return call;
    GString *out = begin_command(client, &call, is_task ? "startTask" : "start", 4);
    pack_string(out, name);
    if (!is_task)
        pack_optional(out, options == NULL ? NULL : options->key);
    pack_text(out, text);
    if (is_task)
        pack_task_options(out, options == NULL ? NULL : options->task);
    pack_start_options(out, options);
    return call;
}

static Call result_call(const char *id)
{
    Call call = {.repeat = REPEAT_ALWAYS, .read = read_result};
    if (check_target(pawl_by_id(id), &call.error)) {
        call.request = request_new("result", 1);
        pack_string(call.request->out, id);
    }
    return call;
}

/* An event, a query or an update. A query has no `command_id`. */
static Call message_call(const char *kind, const char *command_id, pawl_target target, const char *name, json_t *value,
                         Reader *read)
{
    Call call = {.repeat = REPEAT_A_WHILE, .read = read};
    g_autoptr(Text) text = NULL;
    if (!check_target(target, &call.error) || !check_name(name, "The name of an event, query or update", &call.error))
        json_decref(value);
    if (call.error != NULL || !encode(value, (Subject){"the data", name}, &text, &call.error))
        return call;
    call.request = request_new(kind, command_id != NULL ? 5 : 4);
    if (command_id != NULL)
        pack_string(call.request->out, command_id);
    pack_target(call.request->out, target);
    pack_string(call.request->out, name);
    pack_text(call.request->out, text);
    return call;
}

static Call send_call(pawl_client *client, pawl_target target, const char *event, json_t *data)
{
    char id[COMMAND_ID_SIZE];
    client_command_id(client, id);
    return message_call("send", id, target, event, data, read_delivery);
}

/* Copies the result to `id`, unless that is NULL. */
static bool perform(pawl_client *client, Call call, char *id, pawl_error **error)
{
    json_auto_t *value = client_call(client, call, error);
    if (id != NULL)
        g_strlcpy(id, json_is_string(value) ? json_string_value(value) : "", PAWL_ID_SIZE);
    return value != NULL;
}

bool pawl_start(pawl_client *client, const char *workflow, json_t *input, const pawl_start_options *options,
                char id[PAWL_ID_SIZE], pawl_error **error)
{
    return perform(client, start_call(client, workflow, false, input, options), id, error);
}

bool pawl_start_task(pawl_client *client, const char *task, json_t *input, const pawl_start_options *options,
                     char id[PAWL_ID_SIZE], pawl_error **error)
{
    return perform(client, start_call(client, task, true, input, options), id, error);
}

json_t *pawl_result(pawl_client *client, const char *id, pawl_error **error)
{
    return client_call(client, result_call(id), error);
}

json_t *pawl_status(pawl_client *client, pawl_target target, pawl_error **error)
{
    Call call = {.repeat = REPEAT_A_WHILE, .read = read_status};
    if (check_target(target, &call.error)) {
        call.request = request_new("get", 2);
        pack_target(call.request->out, target);
    }
    return client_call(client, call, error);
}

bool pawl_send(pawl_client *client, pawl_target target, const char *event, json_t *data, pawl_error **error)
{
    return perform(client, send_call(client, target, event, data), NULL, error);
}

bool pawl_control(pawl_client *client, pawl_target target, pawl_action action, const char *reason, pawl_error **error)
{
    static const char *const ACTIONS[] = {"pause", "resume", "cancel", "kill"};
    Call call = {.repeat = REPEAT_A_WHILE, .read = read_id};
    if (check_target(target, &call.error) && check_control(action, reason, &call.error)) {
        GString *out = begin_command(client, &call, "control", 4);
        pack_target(out, target);
        pack_string(out, ACTIONS[action]);
        pack_optional(out, reason);
    }
    return perform(client, call, NULL, error);
}

json_t *pawl_query(pawl_client *client, pawl_target target, const char *name, json_t *input, pawl_error **error)
{
    return client_call(client, message_call("query", NULL, target, name, input, read_value), error);
}

json_t *pawl_update(pawl_client *client, pawl_target target, const char *name, json_t *input, pawl_error **error)
{
    char id[COMMAND_ID_SIZE];
    client_hold(client);
    client_command_id(client, id);
    json_auto_t *standing = client_call(client, message_call("update", id, target, name, input, read_update), error);
    for (const char *instance; (instance = json_string_value(json_object_get(standing, "pending"))) != NULL;) {
        Call call = {.request = request_new("updateResult", 3), .repeat = REPEAT_ALWAYS, .read = read_update};
        pack_string(call.request->out, id);
        pack_target(call.request->out, pawl_by_id(instance));
        json_decref(standing);
        standing = client_call(client, call, error);
    }
    client_release(client);
    return json_incref(json_object_get(standing, "result"));
}

void pawl_start_async(pawl_client *client, const char *workflow, json_t *input, const pawl_start_options *options,
                      pawl_callback *callback, void *data)
{
    client_submit(client, start_call(client, workflow, false, input, options), callback, data);
}

void pawl_start_task_async(pawl_client *client, const char *task, json_t *input, const pawl_start_options *options,
                           pawl_callback *callback, void *data)
{
    client_submit(client, start_call(client, task, true, input, options), callback, data);
}

void pawl_result_async(pawl_client *client, const char *id, pawl_callback *callback, void *data)
{
    client_submit(client, result_call(id), callback, data);
}

void pawl_send_async(pawl_client *client, pawl_target target, const char *event, json_t *event_data,
                     pawl_callback *callback, void *data)
{
    client_submit(client, send_call(client, target, event, event_data), callback, data);
}
