#include "api/http/instances/views.h"

#include "base/trace.h"
#include "bpmn/flow/user_task.h"
#include "core/hints.h"
#include "core/messages.h"
#include "engine/models/catalogs.h"
#include "engine/queries.h"

#define STEPS_SHOWN 100

void maybe_role(GString *out, int64_t role)
{
    static const char *const NAMES[] = {
        [ROLE_EXTERNAL] = "external", [ROLE_DELEGATE] = "delegate", [ROLE_CONNECTOR] = "connector",
        [ROLE_BEAN] = "bean",         [ROLE_CHILD] = "child",       [ROLE_USER] = "user",
        [ROLE_MESSAGE] = "message",   [ROLE_SIGNAL] = "signal",     [ROLE_CONDITION] = "condition",
        [ROLE_TRIGGER] = "trigger",   [ROLE_TIMER] = "timer",       [ROLE_TIMEOUT] = "timeout",
        [ROLE_ASYNC] = "async",       [ROLE_FAULT] = "fault"};
    if (role > ROLE_NONE && role < (int64_t)G_N_ELEMENTS(NAMES))
        put_string(out, "role", NAMES[role]);
}

void put_id(GString *out, const char *name, const InstanceId *id)
{
    IdText text = id_format(id);
    put_string(out, name, id->ordinal == 0 ? NULL : text.text);
}

/* A task that runs on its own is placed as a step, for as long as it is open. */
static void put_routing(GString *out, const Record *record)
{
    const Run *run = &record->run;
    const Step *task = record->kind == RECORD_TASK ? tree_first_value(record->steps) : NULL;
    const Placement *placement = task != NULL ? &task->placement : &run->placement;
    const Text *queue = run->queue != NULL ? run->queue : placement->queue;
    put_int(out, "priority", run->priority != 0 ? run->priority : placement->priority);
    put_string(out, "queue", queue != NULL ? queue->data : DEFAULT_QUEUE);
}

/* A run that has let its child's cancellation out was never asked itself, and has the child's reason. */
static void put_cancellation(GString *out, const Run *run)
{
    bool was_asked = run->cancellation != CANCELLATION_NONE;
    if (!was_asked && run->end != STATE_CANCELLED) {
        put_string(out, "cancellation", NULL);
        return;
    }
    put_object(out, "cancellation");
    put_value(out, "reason", was_asked ? run->cancel_reason : run->result);
    put_string(out, "stage",
               run->end != 0                             ? "over"
               : run->cancellation == CANCELLATION_TAKEN ? "cleaning"
                                                         : "stopping");
    end_object(out);
}

void put_run(GString *out, const Record *record)
{
    const Run *run = &record->run;
    InstanceId id = record_id(record);
    put_id(out, "id", &id);
    put_string(out, "kind", record->kind == RECORD_WORKFLOW ? "workflow" : "task");
    put_text(out, "workflow", record_workflow(record));
    put_text(out, "version", run->version);
    put_text(out, "definition", run->definition);
    put_text(out, "key", record->key);
    put_string(out, "state", state_name(record_state(record)));
    put_value(out, "input", run->input);
    put_value(out, "result", run->end == STATE_COMPLETED ? run->result : NULL);
    put_value(out, "error", run->end == STATE_FAILED ? run->result : NULL);
    put_string(out, "pausedBy",
               !record_is_open(record) || run->paused == 0 ? NULL
               : (run->paused & PAUSED_ITSELF) != 0        ? "instance"
                                                           : "workflow");
    put_routing(out, record);
    put_int(out, "steps", run->last_step);
    put_member(out, "attributes");
    g_string_append(out, run->attributes != NULL ? run->attributes->data : "{}");
    g_autoptr(Text) trace = trace_id(run->trace);
    put_text(out, "traceId", trace);
    put_text(out, "parent", run_parent(run));
    put_id(out, "previous", &(InstanceId){id.address, run->origin != 0 ? id.ordinal - 1 : 0});
    put_id(out, "next", &(InstanceId){id.address, run->has_continued ? id.ordinal + 1 : 0});
    put_cancellation(out, run);
    put_time(out, "startedAt", run->started_at);
    put_time(out, "finishedAt", run->finished_at);
}

void put_instance_summary(GString *out, const Record *record)
{
    put_object(out, NULL);
    put_run(out, record);
    end_object(out);
}

/* Where in its model a step is. */
static void put_step_place(GString *out, Engine *engine, const Record *record, const Step *step)
{
    const Token *token = record_token(record, step->token);
    maybe_role(out, step->role);
    if (token == NULL)
        return;
    const Definition *definition = catalog_definition(engine_catalog(engine, record->space), token->definition);
    const Node *node =
        definition == NULL || step->element == NULL ? NULL : model_node(definition->model, step->element);
    g_autoptr(UserTask) task = step->role == ROLE_USER ? user_task_load(step->detail) : NULL;
    maybe_text(out, "element", step->element);
    maybe_text(out, "label", task != NULL ? task->name : node != NULL ? node->name : NULL);
    maybe_int(out, "called", token->process == ROOT_TOKEN ? 0 : token->process);
}

static const char *wait_type(const Step *step)
{
    if (step->kind != STEP_WAIT)
        return step->kind == STEP_TASK ? "task" : step->kind == STEP_UPDATE ? "update" : "child";
    if (step->role == ROLE_NONE && step->name != NULL)
        return "condition";
    if (step->role == ROLE_USER)
        return "user";
    if (step->role == ROLE_ASYNC || step->role == ROLE_FAULT)
        return "job";
    return step->events != NULL || (step->role >= ROLE_MESSAGE && step->role <= ROLE_TRIGGER) ? "event" : "timer";
}

/* Of a task or, with NULL, of the run. */
static void put_place_in_queue(GString *out, const Record *record, const Step *task, GArray *blanks)
{
    maybe_text(out, "queue", task != NULL ? task->placement.queue : record->run.placement.queue);
    maybe_int(out, "priority", task != NULL ? task_priority(task) : record->run.placement.priority);
    leave_blank(blanks, out, record, task);
}

static void put_start_wait(GString *out, const Record *record, GArray *blanks)
{
    put_object(out, NULL);
    put_string(out, "type", "start");
    put_time(out, "since", record->run.base_time);
    maybe_time(out, "until", record->run.start_at);
    put_place_in_queue(out, record, NULL, blanks);
    end_object(out);
}

static void put_wait(GString *out, Engine *engine, const Record *record, const Step *step, GArray *blanks)
{
    static const char *const TASK_STATES[] = {[PHASE_QUEUED] = "queued",
                                              [PHASE_RUNNING] = "running",
                                              [PHASE_BACKING_OFF] = "retrying",
                                              [PHASE_STUCK] = "stuck"};
    put_object(out, NULL);
    put_string(out, "type", wait_type(step));
    maybe_int(out, "step", MAX(step->number, 0));
    maybe_text(out, "name", step->name);
    maybe_text(out, "key", step->kind == STEP_UPDATE ? step->key : NULL);
    put_step_place(out, engine, record, step);
    bool has_failed = step->role != ROLE_NONE && (step->phase == PHASE_BACKING_OFF || step->phase == PHASE_STUCK);
    if (step->kind == STEP_TASK || has_failed)
        put_string(out, "state", TASK_STATES[step->phase]);
    if (step->held)
        put_flag(out, "suspended", true);
    if (step->phase == PHASE_QUEUED) {
        g_autoptr(Text) queue = task_group(record, step);
        put_flag(out, "served", engine_serves(engine, queue));
    }
    maybe_int(out, "priority", task_priority(step));
    maybe_text(out, "queue", step->placement.queue);
    maybe_int(out, "attempt", step->attempt);
    maybe_text(out, "agent", step->phase == PHASE_RUNNING ? step->agent : NULL);
    maybe_text(out, "assignee", step->role == ROLE_USER ? step->agent : NULL);
    if (step->events != NULL)
        put_names(out, "events", step->events);
    put_time(out, "since", step->since);
    maybe_time(out, "until", step_due(step));
    maybe_text(out, "instance", step->instance);
    if (step->kind == STEP_TASK)
        put_place_in_queue(out, record, step, blanks);
    end_object(out);
}

static void put_waits(GString *out, Engine *engine, const Record *record, GArray *blanks)
{
    size_t shown = record_wants_decision(record);
    if (shown > 0) {
        put_object(out, NULL);
        put_string(out, "type", "decision");
        g_autoptr(Text) queue = turn_group(record);
        put_flag(out, "served", engine_serves(engine, queue));
        put_time(out, "since", record_decision_time(record));
        put_place_in_queue(out, record, NULL, blanks);
        end_object(out);
    }
    /* A workflow that listens may be waiting for a promise of its own. */
    if (shown == 0 && record->run.listens && record_is_open(record) && tree_size(record->steps) == 0) {
        put_object(out, NULL);
        put_string(out, "type", "event");
        put_time(out, "since", record->run.base_time);
        end_object(out);
    }
    FOR_EACH_NODE (node, record->steps) {
        const Step *step = g_tree_node_value(node);
        if (step->phase == PHASE_DONE || step->kind == STEP_CODE)
            continue;
        if (shown++ == STEPS_SHOWN)
            break;
        put_wait(out, engine, record, step, blanks);
    }
}

void put_incident_details(GString *out, const Step *step)
{
    put_text(out, "kind", step->incident.kind);
    put_real(out, "step", step->kind == STEP_CODE ? NAN : (double)step->number);
    put_text(out, "name", step->name != NULL ? step->name : step->element);
    if (step->incident.message != NULL)
        put_text(out, "message", step->incident.message);
    else
        put_string(out, "message", "The worker gave no message.");
    put_text(out, "stack", step->incident.stack);
    put_value(out, "detail", step->incident.detail);
    put_text(out, "agent", step->agent);
    put_text(out, "agentName", step->agent_name);
    put_text(out, "build", step->build);
}

static void put_incident(GString *out, Engine *engine, const Record *record, const Step *step)
{
    g_autoptr(Text) group = incident_group(record, step);
    g_autoptr(Text) label = incident_group_label(group);
    put_object(out, NULL);
    put_text(out, "group", label);
    put_incident_details(out, step);
    put_step_place(out, engine, record, step);
    put_time(out, "raisedAt", step->since);
    end_object(out);
}

void put_instance_with_blanks(GString *out, Engine *engine, const Record *record, GArray *blanks)
{
    put_object(out, NULL);
    put_run(out, record);
    put_array(out, "waitingFor");
    if (run_waits_to_begin(record))
        put_start_wait(out, record, blanks);
    else
        put_waits(out, engine, record, blanks);
    end_array(out);
    put_array(out, "incidents");
    size_t left = MIN(record->incidents, STEPS_SHOWN);
    for (GTreeNode *node = tree_first(record->steps); left > 0; node = g_tree_node_next(node)) {
        const Step *step = g_tree_node_value(node);
        if (step->phase == PHASE_STUCK) {
            put_incident(out, engine, record, step);
            left--;
        }
    }
    end_array(out);
    end_object(out);
}

void put_instance(GString *out, Engine *engine, const Record *record)
{
    g_autoptr(GArray) blanks = blanks_new();
    put_instance_with_blanks(out, engine, record, blanks);
    fill_blanks(blanks, out, engine, NULL);
}

Text *make_business_error(const Text *message, const Text *code, const Text *data)
{
    g_autoptr(GString) error = g_string_new(NULL);
    put_object(error, NULL);
    put_string(error, "name", "BusinessError");
    put_text(error, "message", message);
    maybe_text(error, "code", code);
    if (data != NULL)
        put_value(error, "data", data);
    end_object(error);
    return text_new(error->str, error->len);
}
