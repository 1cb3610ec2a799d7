/* The requests that any connection may send. */
#include "api/connection/session.h"
#include "base/error.h"
#include "base/trace.h"

typedef struct {
    Call call;
    State state;
    Text *workflow;
    Text *version;
    Text *key;
    Text *result;
} RunCall;

static void answer_id(Call *call, GString *out)
{
    InstanceId id = {call->request.command.target.address, call->request.verdict.ordinal};
    if (id.ordinal == 0)
        pack_nil(out);
    else
        pack_string(out, id_format(&id).text);
}

static Call *change_new(Session *session, int64_t number, CommandKind kind, Fields *fields)
{
    Call *call = call_new(session, number, kind, sizeof *call);
    call->answer = answer_id;
    call->request.command.id = fields_text(fields, "the command id", REQUIRED, input_command_id);
    return call;
}

static void read_start_options(const Session *session, Fields *fields, Command *command)
{
    msgpack_object_map options = fields_map(fields, "the start's options");
    Fields parent = fields_of_member(&options, "traceparent", fields->error);
    Fields state = fields_of_member(&options, "tracestate", fields->error);
    StartOptions start = fields_start_options(&options, engine_now(session->engine), fields->error);
    command->attributes = start.attributes;
    command->queue = start.queue;
    command->priority = start.priority;
    command->start_at = start.start_at;
    g_autoptr(Text) parent_text = fields_text(&parent, "traceparent", OPTIONAL, input_message);
    g_autoptr(Text) state_text = fields_text(&state, "tracestate", OPTIONAL, input_message);
    command->trace = trace_read(text_string(parent_text), text_string(state_text));
}

static void start(Session *session, int64_t number, Fields *fields, RecordKind kind)
{
    Call *call = change_new(session, number, COMMAND_START, fields);
    Command *command = &call->request.command;
    bool is_task = kind == RECORD_TASK;
    command->record_kind = kind;
    command->workflow = fields_text(fields, is_task ? "the task's name" : "the workflow's name", REQUIRED, input_name);
    command->key = is_task ? NULL : fields_text(fields, "the key", OPTIONAL, input_key);
    command->input = fields_text(fields, "the input", OPTIONAL, input_value);
    if (is_task)
        command->options = fields_task_options(fields);
    read_start_options(session, fields, command);
    if (fields_are_sound(fields))
        command_aim(command);
    call_submit(call, fields, text_size(command->input));
}

void handle_start(Session *session, int64_t number, Fields *fields)
{
    start(session, number, fields, RECORD_WORKFLOW);
}

void handle_start_task(Session *session, int64_t number, Fields *fields)
{
    start(session, number, fields, RECORD_TASK);
}

static void answer_send(Call *call, GString *out)
{
    pack_array(out, 2);
    pack_string(out, send_status_name(call->request.verdict.status));
    answer_id(call, out);
}

void handle_send(Session *session, int64_t number, Fields *fields)
{
    Call *call = change_new(session, number, COMMAND_SEND, fields);
    Command *command = &call->request.command;
    call->answer = answer_send;
    fields_target(fields, command);
    command->name = fields_text(fields, "the event's name", REQUIRED, input_name);
    command->value = fields_text(fields, "the event's data", OPTIONAL, input_value);
    command->starts = fields->left > 0 && fields->next->type != MSGPACK_OBJECT_NIL;
    Fields arguments = fields_list(fields, "start");
    command->input = fields_text(&arguments, "the input", OPTIONAL, input_value);
    read_start_options(session, &arguments, command);
    if (fields_are_sound(fields) && command->starts && command->key == NULL)
        fail(fields->error, PAWL_ERROR_INVALID, "start needs a workflow and a key");
    call_submit(call, fields, text_size(command->value) + text_size(command->input));
}

void handle_control(Session *session, int64_t number, Fields *fields)
{
    Call *call = change_new(session, number, COMMAND_KILL, fields);
    Command *command = &call->request.command;
    fields_target(fields, command);
    g_autoptr(Text) action = fields_text(fields, "the action", REQUIRED, input_name);
    if (text_is(action, "pause"))
        command->kind = COMMAND_PAUSE;
    else if (text_is(action, "resume"))
        command->kind = COMMAND_RESUME;
    else if (text_is(action, "begin"))
        command->kind = COMMAND_BEGIN;
    else if (text_is(action, "cancel"))
        command->kind = COMMAND_CANCEL;
    else if (action != NULL && !text_is(action, "kill"))
        fail(fields->error, PAWL_ERROR_INVALID, "the action must be begin, pause, resume, cancel or kill");
    if (command->kind == COMMAND_CANCEL)
        command->value = fields_text(fields, "the reason", OPTIONAL, input_reason);
    if (fields_are_sound(fields)) {
        g_autofree char *name = g_strconcat("instance.", text_string(action), NULL);
        call_audit(call, name, command->key != NULL ? NULL : id_format(&command->target).text);
    }
    call_submit(call, fields, 0);
}

static void look_at_run(Request *request, const Record *record)
{
    RunCall *run = (RunCall *)request;
    run->state = record_state(record);
    text_set(&run->workflow, record->workflow);
    text_set(&run->version, record->run.version);
    text_set(&run->key, record->key);
    text_set(&run->result, record->run.result);
}

static void answer_run(Call *call, GString *out)
{
    const RunCall *run = (RunCall *)call;
    pack_array(out, 6);
    answer_id(call, out);
    pack_text(out, run->workflow);
    pack_text(out, run->version);
    pack_text(out, run->key);
    pack_string(out, state_name(run->state));
    pack_text(out, run->result);
}

static void clear_run(Call *call)
{
    RunCall *run = (RunCall *)call;
    text_unref(run->workflow);
    text_unref(run->version);
    text_unref(run->key);
    text_unref(run->result);
}

void finish_read(Call *call, size_t bytes)
{
    const Session *session = call->session;
    if (session_is_flooded(session))
        fail(&call->refusal, PAWL_ERROR_BUSY, "the connection has too many unread replies");
    else if (bytes > SMALL_BYTES_MAX && session->socket != NULL)
        load_admit(session->sessions->load, (Share){POOL_BUFFERS, 0}, session_urgency(session), &call->refusal);
    call_finish(call);
}

static void finish_run(Request *request)
{
    RunCall *run = (RunCall *)request;
    finish_read(&run->call, text_size(run->result));
}

static Call *read_new(Session *session, int64_t number)
{
    Call *call = call_new(session, number, COMMAND_READ, sizeof(RunCall));
    call->request.inspect = look_at_run;
    call->request.command.follows = true;
    call->request.done = finish_run;
    call->answer = answer_run;
    call->clear = clear_run;
    return call;
}

void handle_get(Session *session, int64_t number, Fields *fields)
{
    Call *call = read_new(session, number);
    fields_target(fields, &call->request.command);
    call_submit(call, fields, 0);
}

void handle_result(Session *session, int64_t number, Fields *fields)
{
    Call *call = read_new(session, number);
    call->request.command.target = fields_id(fields);
    call->request.watches = true;
    call_submit(call, fields, 0);
}
