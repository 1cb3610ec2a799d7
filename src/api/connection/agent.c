/* The messages of agents, in both directions. */
#include "api/connection/decision.h"
#include "api/connection/replay.h"
#include "api/connection/session.h"
#include "base/error.h"
#include "base/trace.h"
#include "engine/work/rehearsal.h"

#include <wslay/wslay.h>

static void pack_attempt(GString *out, const AttemptId *attempt)
{
    pack_string(out, id_format(&attempt->id).text);
    pack_int(out, attempt->step);
    pack_int(out, attempt->attempt);
}

static void pack_trace(GString *out, const Text *trace)
{
    g_autoptr(Text) parent = trace_parent(trace);
    g_autoptr(Text) state = trace_state(trace);
    pack_array(out, 2);
    pack_text(out, parent);
    pack_text(out, state);
}

static void send_task(void *session, const Assignment *assignment)
{
    GString *out = session_begin(session, "task", assignment->schedule != NULL ? 8 : assignment->trace != NULL ? 7 : 6);
    pack_attempt(out, &assignment->attempt);
    pack_text(out, assignment->name);
    pack_text(out, assignment->input);
    pack_int(out, assignment->failures);
    if (assignment->trace != NULL)
        pack_trace(out, assignment->trace);
    else if (assignment->schedule != NULL)
        pack_nil(out);
    if (assignment->schedule != NULL)
        pack_text(out, assignment->schedule);
}

static void send_abort(void *session, const AttemptId *attempt, const char *reason)
{
    GString *out = session_begin(session, "abort", 4);
    pack_attempt(out, attempt);
    pack_string(out, reason);
    sessions_note_abort(((Session *)session)->sessions, attempt);
}

static GString *describe_turn(G_GNUC_UNUSED void *session, const Record *record, bool is_live)
{
    GString *message = g_string_sized_new(250);
    pack_activation(message, record, !is_live);
    return message;
}

static void send_turn(void *session, const GString *message)
{
    session_add_message(session, message);
}

static void send_rehearsal(void *session, int64_t number, const GArray *ids, const Text *workflow, const Text *version)
{
    GString *out = session_begin(session, "rehearse", 2);
    pack_int(out, number);
    pack_array(out, ids->len);
    for (guint i = 0; i < ids->len; i++) {
        pack_array(out, 3);
        pack_string(out, id_format(&g_array_index(ids, InstanceId, i)).text);
        pack_text(out, workflow);
        pack_text(out, version);
    }
}

static void send_drained(void *session, bool is_drained)
{
    session_begin(session, is_drained ? "drained" : "resumed", 0);
}

static size_t measure_backlog(void *session)
{
    return session_is_flooded(session) ? FRAME_BYTES_MAX : session_backlog(session);
}

static void evict(void *session)
{
    session_close(session, WSLAY_CODE_POLICY_VIOLATION);
}

static const WorkerOps AGENT_OPS = {
    .assign = send_task,
    .describe_turn = describe_turn,
    .offer_turn = send_turn,
    .abort = send_abort,
    .rehearse = send_rehearsal,
    .drained = send_drained,
    .backlog = measure_backlog,
    .evict = evict,
};

AttemptId read_attempt(Fields *fields)
{
    AttemptId attempt = {.id = fields_id(fields)};
    attempt.step = fields_int(fields, "the step", 1, INT64_MAX);
    attempt.attempt = fields_int(fields, "the attempt", 1, INT64_MAX);
    return attempt;
}

static Text *read_member(const msgpack_object_map *map, const char *name, Presence need, GError **error)
{
    Fields member = fields_of_member(map, name, error);
    return fields_text(&member, name, need, input_name);
}

static void serve_queues(Worker *worker, Fields member)
{
    g_autoptr(GPtrArray) queues = g_ptr_array_new_with_free_func((GDestroyNotify)text_unref);
    for (Fields list = fields_list(&member, "queues"); list.left > 0 && fields_are_sound(&list);) {
        g_autoptr(Text) name = fields_text(&list, "a queue's name", REQUIRED, input_name);
        if (name != NULL)
            input_add_queue(queues, name->data, name->size, list.error);
    }
    worker_set_queues(worker, queues);
}

static void serve_workflows(Worker *worker, Fields member)
{
    msgpack_object_map workflows = fields_map(&member, "workflows");
    for (size_t i = 0; i < workflows.size; i++) {
        Fields key = fields_of(&workflows.ptr[i].key, member.error);
        Fields value = fields_of(&workflows.ptr[i].val, member.error);
        g_autoptr(Text) name = fields_text(&key, "a workflow's name", REQUIRED, input_name);
        for (Fields versions = fields_list(&value, "a workflow's versions"); versions.left > 0;) {
            g_autoptr(Text) version = fields_text(&versions, "a version's name", REQUIRED, input_name);
            if (version != NULL)
                worker_serve_workflow(worker, name, version);
        }
    }
}

/* Tests assert exact times. */
static void drop_jitter(const Session *session, TaskOptions *options)
{
    if (session->sessions->clock != NULL)
        options->jitter = 0;
}

static void serve_tasks(const Session *session, Worker *worker, Fields member)
{
    msgpack_object_map tasks = fields_map(&member, "tasks");
    for (size_t i = 0; i < tasks.size; i++) {
        Fields key = fields_of(&tasks.ptr[i].key, member.error);
        Fields value = fields_of(&tasks.ptr[i].val, member.error);
        g_autoptr(Text) name = fields_text(&key, "a task's name", REQUIRED, input_name);
        TaskOptions options = fields_task_options(&value);
        drop_jitter(session, &options);
        if (fields_are_sound(&member))
            worker_serve_task(worker, name, &options);
    }
}

static GArray *read_holding(Fields member)
{
    GArray *holding = g_array_new(FALSE, FALSE, sizeof(AttemptId));
    for (Fields list = fields_list(&member, "holding"); list.left > 0 && fields_are_sound(&list);) {
        Fields fields = fields_list(&list, "each of holding");
        AttemptId attempt = read_attempt(&fields);
        g_array_append_val(holding, attempt);
    }
    return holding;
}

void handle_serve(Session *session, int64_t number, Fields *fields)
{
    if (session->worker != NULL)
        fail(fields->error, PAWL_ERROR_INVALID, "this connection serves already");
    msgpack_object_map offer = fields_map(fields, "what the agent serves");
    g_autoptr(Text) agent = read_member(&offer, "agent", REQUIRED, fields->error);
    g_autoptr(Text) name = read_member(&offer, "name", OPTIONAL, fields->error);
    g_autoptr(Text) build = read_member(&offer, "build", OPTIONAL, fields->error);
    Fields member = fields_of_member(&offer, "rehearses", fields->error);
    bool rehearses = fields_flag(&member, "rehearses");
    member = fields_of_member(&offer, "hasDeclared", fields->error);
    bool has_declared = fields_flag(&member, "hasDeclared");
    json_auto_t *policies = read_policies(&offer, fields->error);
    member = fields_of_member(&offer, "drained", fields->error);
    bool is_drained = fields_flag(&member, "drained");
    g_autoptr(GArray) holding = read_holding(fields_of_member(&offer, "holding", fields->error));
    if (!fields_are_sound(fields))
        return;
    Worker *worker = worker_new(session->engine, &AGENT_OPS, session, session->space, agent, 0);
    if (is_drained)
        worker_stay_drained(worker);
    serve_queues(worker, fields_of_member(&offer, "queues", fields->error));
    serve_workflows(worker, fields_of_member(&offer, "workflows", fields->error));
    serve_tasks(session, worker, fields_of_member(&offer, "tasks", fields->error));
    if (!fields_are_sound(fields)) {
        worker_close(worker);
        return;
    }
    worker_describe(worker, name, build, rehearses);
    session->worker = worker;
    session->agent_name = g_steal_pointer(&name);
    session->build = g_steal_pointer(&build);
    session->agent = g_steal_pointer(&agent);
    worker_start_agent(worker, g_steal_pointer(&holding));
    declare_policies(session, number, policies, has_declared);
}

void handle_pulse(Session *session, int64_t number, Fields *fields)
{
    g_autoptr(Text) agent = fields_text(fields, "the agent", OPTIONAL, input_name);
    if (agent != NULL) {
        text_set(&session->pulsed, agent);
        engine_agent_heard(session->engine, session->space, agent);
    }
    /* An idle agent asks for nothing else, so this is how it learns to try another node. */
    if (fields_are_sound(fields) && !engine_status(session->engine).is_ready)
        fail(fields->error, PAWL_ERROR_STORAGE, "the server cannot write to its store");
    if (fields_are_sound(fields))
        pack_int(session_begin_reply(session, number), engine_now(session->engine));
}

bool check_serves(const Session *session, const Fields *fields)
{
    return session->worker != NULL ||
           fail(fields->error, PAWL_ERROR_INVALID, "only an agent sends that: send serve first");
}

void handle_credit(Session *session, G_GNUC_UNUSED int64_t number, Fields *fields)
{
    if (!check_serves(session, fields))
        return;
    session_add_credit(session, CREDIT_TASKS, fields_int(fields, "the credit for tasks", 0, INT32_MAX));
    session_add_credit(session, CREDIT_TURNS, fields_int(fields, "the credit for activations", 0, INT32_MAX));
}

void handle_drain(Session *session, G_GNUC_UNUSED int64_t number, Fields *fields)
{
    if (check_serves(session, fields))
        worker_drain(session->worker);
}

void handle_rehearsed(Session *session, G_GNUC_UNUSED int64_t number, Fields *fields)
{
    if (!check_serves(session, fields))
        return;
    int64_t batch = fields_int(fields, "the rehearsal's number", 1, INT64_MAX);
    for (Fields verdicts = fields_list(fields, "the verdicts"); verdicts.left > 0 && fields_are_sound(fields);) {
        Fields verdict = fields_list(&verdicts, "each verdict");
        Presence need = verdict.left > 0 ? REQUIRED : OPTIONAL;
        g_autoptr(Text) kind = fields_text(&verdict, "the kind", need, input_name);
        g_autoptr(Text) message = fields_text(&verdict, "the message", need, input_message);
        if (fields_are_sound(fields))
            worker_note_rehearsed(session->worker, batch, kind, message);
    }
    worker_end_rehearsed(session->worker, batch);
}

static Call *report_new(Session *session, int64_t number, CommandKind kind, Fields *fields)
{
    Call *call = call_new(session, number, kind, sizeof *call);
    AttemptId attempt = read_attempt(fields);
    call->request.command.target = attempt.id;
    call->request.command.step = attempt.step;
    call->request.command.attempt = attempt.attempt;
    return call;
}

/* Work that is refused would leave its instance waiting in silence, so the refusal is recorded as its failure. */
static void record_refusal(Call *call, CommandKind kind, const Fields *fields)
{
    Command *command = &call->request.command;
    call->refusal = g_steal_pointer(fields->error);
    command->kind = kind;
    command->duration = RETRY_NEVER;
    command->incident.message = text_from(call->refusal->message);
}

static void report_value(Session *session, int64_t number, CommandKind kind, Fields *fields)
{
    Call *call = report_new(session, number, kind, fields);
    bool names_attempt = fields_are_sound(fields);
    call->request.worker = session->worker == NULL ? 0 : worker_id(session->worker);
    call->request.command.value = fields_text(fields, "the task's result", OPTIONAL, input_value);
    if (names_attempt && !fields_are_sound(fields))
        record_refusal(call, COMMAND_FAIL, fields);
    call_submit(call, fields, text_size(call->request.command.value));
}

void handle_complete(Session *session, int64_t number, Fields *fields)
{
    report_value(session, number, COMMAND_COMPLETE, fields);
}

void handle_reject(Session *session, int64_t number, Fields *fields)
{
    report_value(session, number, COMMAND_REJECT, fields);
}

static void read_error(Fields *fields, Incident *incident)
{
    incident->message = fields_text(fields, "the message", REQUIRED, input_message);
    incident->stack = fields_text(fields, "the stack", OPTIONAL, input_stack);
}

void handle_fail(Session *session, int64_t number, Fields *fields)
{
    Call *call = report_new(session, number, COMMAND_FAIL, fields);
    Command *command = &call->request.command;
    read_error(fields, &command->incident);
    bool is_final = fields->left > 0 && fields->next->type == MSGPACK_OBJECT_BOOLEAN && !fields->next->via.boolean;
    command->duration = is_final ? RETRY_NEVER : fields_duration(fields, "retry", RETRY_BY_POLICY);
    call_submit(call, fields, text_size(command->incident.stack));
}

void handle_release(Session *session, int64_t number, Fields *fields)
{
    call_submit(report_new(session, number, COMMAND_RELEASE, fields), fields, 0);
}

void handle_limit(Session *session, int64_t number, Fields *fields)
{
    Call *call = report_new(session, number, COMMAND_LIMIT, fields);
    call->request.command.duration = fields_duration(fields, "the limit", TIME_MAX);
    call_submit(call, fields, 0);
}

static Call *turn_new(Session *session, int64_t number, CommandKind kind, Fields *fields)
{
    Call *call = call_new(session, number, kind, sizeof *call);
    if (check_serves(session, fields))
        call->request.worker = worker_id(session->worker);
    call->request.command.agent = text_ref(session->agent);
    call->request.command.agent_name = text_ref(session->agent_name);
    call->request.command.build = text_ref(session->build);
    call->request.command.target = fields_id(fields);
    call->request.command.decision.position = fields_int(fields, "the position", 0, INT64_MAX);
    return call;
}

void handle_decide(Session *session, int64_t number, Fields *fields)
{
    Call *call = turn_new(session, number, COMMAND_DECIDE, fields);
    Command *command = &call->request.command;
    bool names_turn = fields_are_sound(fields);
    read_decision(fields, &command->decision);
    if (names_turn && !fields_are_sound(fields) && !decision_accepts_updates(&command->decision)) {
        decision_clear(&command->decision);
        command->incident.kind = text_from("WorkflowError");
        record_refusal(call, COMMAND_RAISE, fields);
    }
    size_t bytes = 0;
    for (size_t i = 0; i < command->decision.delivery_count; i++)
        bytes += text_size(command->decision.deliveries[i].input);
    for (size_t i = 0; i < command->decision.instruction_count; i++)
        bytes += sizeof(Instruction) + text_size(command->decision.instructions[i].entry.value);
    for (size_t i = 0; i < command->decision.instruction_count; i++)
        drop_jitter(session, &command->decision.instructions[i].entry.options);
    call_submit(call, fields, bytes);
}

void handle_raise(Session *session, int64_t number, Fields *fields)
{
    Call *call = turn_new(session, number, COMMAND_RAISE, fields);
    Incident *incident = &call->request.command.incident;
    incident->kind = fields_text(fields, "the kind", REQUIRED, input_name);
    if (incident->kind != NULL && !text_is(incident->kind, "ModifiedDecider") &&
        !text_is(incident->kind, "WorkflowError"))
        fail(fields->error, PAWL_ERROR_INVALID, "the kind must be ModifiedDecider or WorkflowError");
    read_error(fields, incident);
    /* The incident matters more than its detail. */
    g_autoptr(GError) ignored = NULL;
    Fields detail = fields_of(fields_take(fields), &ignored);
    incident->detail = fields_text(&detail, "the detail", OPTIONAL, input_value);
    if (text_size(incident->detail) > INLINE_BYTES_MAX)
        g_clear_pointer(&incident->detail, text_unref);
    call_submit(call, fields, text_size(incident->stack) + text_size(incident->detail));
}
