#include "api/http/views.h"

#include "core/hints.h"
#include "engine/queries.h"

#define STEPS_SHOWN 100

const char *const INCIDENT_KINDS[] = {"ModifiedDecider", "WorkflowError", "TaskFailed", "TaskTimedOut",
                                      "TaskLost",        "ChildRefused",  NULL};

void put_id(GString *out, const char *name, const InstanceId *id)
{
    IdText text = id_format(id);
    put_string(out, name, id->ordinal == 0 ? NULL : text.text);
}

static void put_run(GString *out, const Record *record)
{
    const Run *run = &record->run;
    InstanceId id = record_id(record);
    put_id(out, "id", &id);
    put_string(out, "kind", record->kind == RECORD_WORKFLOW ? "workflow" : "task");
    put_text(out, "workflow", record_workflow(record));
    put_text(out, "version", run->version);
    put_text(out, "key", record->key);
    put_string(out, "state", state_name(record_state(record)));
    put_value(out, "input", run->input);
    put_value(out, "result", run->end == STATE_COMPLETED ? run->result : NULL);
    put_value(out, "error", run->end == STATE_FAILED ? run->result : NULL);
    put_string(out, "pausedBy",
               !record_is_open(record) || run->paused == 0 ? NULL
               : (run->paused & PAUSED_ITSELF) != 0        ? "instance"
                                                           : "workflow");
    put_int(out, "steps", run->last_step);
    put_text(out, "parent", run->parent);
    put_time(out, "startedAt", run->started_at);
    put_time(out, "finishedAt", run->finished_at);
}

void put_instance_summary(GString *out, const Record *record)
{
    put_object(out, NULL);
    put_run(out, record);
    end_object(out);
}

static void put_wait(GString *out, const Engine *engine, const Record *record, const Step *step)
{
    static const char *const TASK_STATES[] = {[PHASE_QUEUED] = "queued",
                                              [PHASE_RUNNING] = "running",
                                              [PHASE_BACKING_OFF] = "retrying",
                                              [PHASE_STUCK] = "stuck"};
    put_object(out, NULL);
    put_string(out, "type",
               step->kind == STEP_TASK    ? "task"
               : step->kind == STEP_CHILD ? "child"
               : step->events             ? "event"
                                          : "timer");
    put_int(out, "step", step->number);
    maybe_text(out, "name", step->name);
    if (step->kind == STEP_TASK)
        put_string(out, "state", TASK_STATES[step->phase]);
    if (step->phase == PHASE_QUEUED) {
        g_autoptr(Text) queue = task_group(record, step);
        put_flag(out, "served", engine_serves(engine, queue));
    }
    maybe_int(out, "attempt", step->attempt);
    maybe_text(out, "agent", step->phase == PHASE_RUNNING ? step->agent : NULL);
    if (step->events != NULL)
        put_names(out, "events", step->events);
    put_time(out, "since", step->since);
    maybe_time(out, "until", step_due(step));
    maybe_text(out, "instance", step->instance);
    end_object(out);
}

static void put_waits(GString *out, const Engine *engine, const Record *record)
{
    put_array(out, "waitingFor");
    size_t shown = record_wants_decision(record);
    if (shown > 0) {
        put_object(out, NULL);
        put_string(out, "type", "decision");
        g_autoptr(Text) queue = decision_group(record->space, record->workflow, record->run.version);
        put_flag(out, "served", engine_serves(engine, queue));
        put_time(out, "since", record_decision_time(record));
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
        put_wait(out, engine, record, step);
    }
    end_array(out);
}

void put_incident_details(GString *out, const Step *step)
{
    put_text(out, "kind", step->incident.kind);
    put_real(out, "step", step->kind == STEP_CODE ? NAN : (double)step->number);
    put_text(out, "name", step->name);
    put_text(out, "message", step->incident.message);
    put_text(out, "stack", step->incident.stack);
    put_value(out, "detail", step->incident.detail);
    put_text(out, "agent", step->agent);
    put_text(out, "agentName", step->agent_name);
    put_text(out, "build", step->build);
}

static void put_incident(GString *out, const Record *record, const Step *step)
{
    g_autoptr(Text) group = incident_group(record, step);
    g_autoptr(Text) label = incident_group_label(group);
    put_object(out, NULL);
    put_text(out, "group", label);
    put_incident_details(out, step);
    put_time(out, "raisedAt", step->since);
    end_object(out);
}

void put_instance(GString *out, const Engine *engine, const Record *record)
{
    put_object(out, NULL);
    put_run(out, record);
    put_waits(out, engine, record);
    put_array(out, "incidents");
    size_t left = MIN(record->incidents, STEPS_SHOWN);
    for (GTreeNode *node = tree_first(record->steps); left > 0; node = g_tree_node_next(node)) {
        const Step *step = g_tree_node_value(node);
        if (step->phase == PHASE_STUCK) {
            put_incident(out, record, step);
            left--;
        }
    }
    end_array(out);
    end_object(out);
}

void put_entry(GString *out, const Entry *entry, int64_t cursor)
{
    put_object(out, NULL);
    put_string(out, "type", ENTRY_TRAITS[entry->type].name);
    put_time(out, "time", entry->time);
    maybe_int(out, "step", entry->type == ENTRY_RESTARTED ? 0 : entry->step);
    maybe_int(out, "from", entry->from);
    maybe_int(out, "cancelled", entry->type == ENTRY_STEP_CANCELLED ? entry->number : 0);
    maybe_text(out, "name", entry->name);
    maybe_text(out, "key", entry->key);
    maybe_text(out, "target", entry->type == ENTRY_STARTED ? NULL : entry->target);
    if (entry->value != NULL)
        put_value(out, "value", entry->value);
    if (entry->value != NULL && entry->value->data == NULL) {
        g_autoptr(Text) place = text_printf("%" PRId64, cursor);
        put_text(out, "cursor", place);
    }
    if (entry->events != NULL)
        put_names(out, "events", entry->events);
    maybe_text(out, "build", entry->build);
    maybe_int(out, "attempt", entry->attempt);
    maybe_text(out, "agent", entry->agent);
    maybe_text(out, "version", entry->version);
    maybe_text(out, "instance", entry->instance);
    maybe_int(out, "event", entry->event);
    maybe_text(out, "kind", entry->incident.kind);
    maybe_text(out, "message", entry->incident.message);
    maybe_text(out, "stack", entry->incident.stack);
    maybe_time(out, "until", entry->until);
    end_object(out);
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
