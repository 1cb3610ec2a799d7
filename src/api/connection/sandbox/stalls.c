#include "api/connection/sandbox/stalls.h"

#include "base/times.h"
#include "core/hints.h"
#include "engine/outlook.h"
#include "engine/queries.h"

#define LINES_MAX 20

typedef struct {
    Engine *engine;
    const Address *address;
    const char *obstacle;
    Stall stall;
    GString *waits;
    size_t lines;
} Inquest;

static void add_name(GString *out, const Record *record)
{
    InstanceId id = record_id(record);
    g_string_append_printf(out, "%s %s", record_workflow(record)->data, id_format(&id).text);
}

static void add_incident(GString *out, const Step *step)
{
    const Incident *incident = &step->incident;
    const Text *name = step->name != NULL ? step->name : step->element;
    g_string_append_printf(out, " is stuck (%s)", incident->kind->data);
    if (step->kind != STEP_CODE)
        g_string_append_printf(out, " at step %" PRId64, step->number);
    if (name != NULL)
        g_string_append_printf(out, ", %s", name->data);
    if (text_size(incident->message) > 0)
        g_string_append_printf(out, ": %s", incident->message->data);
    if (text_size(incident->stack) > 0)
        g_string_append_printf(out, "\n%s", incident->stack->data);
}

static const char *wait_noun(const Step *step)
{
    static const char *const ROLES[ROLE_FAULT + 1] = {
        [ROLE_USER] = "user task",      [ROLE_MESSAGE] = "message", [ROLE_SIGNAL] = "signal",
        [ROLE_CONDITION] = "condition", [ROLE_TRIGGER] = "trigger", [ROLE_ASYNC] = "job"};
    if (step->kind != STEP_WAIT)
        return step->kind == STEP_TASK ? "task" : step->kind == STEP_UPDATE ? "update" : "child";
    return ROLES[step->role] != NULL                       ? ROLES[step->role]
           : step->events != NULL                          ? "event"
           : step->name != NULL && step->role == ROLE_NONE ? "a"
                                                           : "timer";
}

/* NULL once there are enough. */
static GString *begin_line(Inquest *inquest, const Record *record)
{
    if (inquest->lines++ >= LINES_MAX)
        return NULL;
    g_string_append(inquest->waits, "\n  ");
    add_name(inquest->waits, record);
    return inquest->waits;
}

static void add_wait(Inquest *inquest, const Record *record, const Step *step)
{
    GString *out = begin_line(inquest, record);
    if (out == NULL)
        return;
    const Text *name = step->events != NULL ? step->events : step->name != NULL ? step->name : step->element;
    g_auto(GStrv) names = g_strsplit(name != NULL ? name->data : "", SEPARATOR, -1);
    g_autofree char *choice = g_strjoinv(" or ", names);
    g_string_append_printf(out, " waits for %s%s%s", wait_noun(step), name != NULL ? " " : "", choice);
    if (step->number > 0)
        g_string_append_printf(out, " (step %" PRId64 ")", step->number);
    if (step_due(step) != 0)
        g_string_append_printf(out, " until %s", time_format(step_due(step)).text);
    g_autoptr(Text) queue = step->phase == PHASE_QUEUED ? task_group(record, step) : NULL;
    if (queue != NULL && step->placement.queue != NULL)
        g_string_append_printf(out, " in the queue %s", step->placement.queue->data);
    if (queue != NULL && !engine_serves(inquest->engine, queue))
        g_string_append(out, step->placement.queue != NULL ? ", which no agent serves. Add it to the kit's queues"
                                                           : ", which no agent serves. Load its code, or replace it");
    else if (queue != NULL && !record_is_halted(record))
        g_string_append(out, ", which a limit holds back");
    else if (step->phase == PHASE_RUNNING)
        g_string_append(out, step->until != 0 ? ", which is running" : ", which is running with no time limit");
}

static void add_standing(Inquest *inquest, const Record *record)
{
    const char *standing = record->run.paused              ? " is paused"
                           : record_is_halted(record)      ? " has not begun"
                           : record_wants_decision(record) ? " has no agent. Load its code, or replace it"
                           : tree_size(record->steps) == 0 ? " waits for an event or an update"
                                                           : NULL;
    GString *out = standing == NULL ? NULL : begin_line(inquest, record);
    if (out != NULL)
        g_string_append(out, standing);
    if (out != NULL && record->run.placement.queue != NULL)
        g_string_append_printf(out, " (its queue is %s)", record->run.placement.queue->data);
}

/* Returns a step that is stuck, or NULL. It adds the addresses of the children. */
static const Step *examine(Inquest *inquest, const Record *record, GArray *family)
{
    add_standing(inquest, record);
    FOR_EACH_NODE (node, record->steps) {
        const Step *step = g_tree_node_value(node);
        InstanceId child;
        if (step->phase == PHASE_STUCK)
            return step;
        if (step->phase == PHASE_DONE)
            continue;
        add_wait(inquest, record, step);
        if (step->instance != NULL && id_parse(step->instance->data, step->instance->size, &child))
            g_array_append_val(family, child.address);
    }
    return NULL;
}

static void inquire(Store *store, void *data)
{
    Inquest *inquest = data;
    g_autoptr(GString) message = g_string_new(NULL);
    g_autoptr(GArray) family = g_array_new(FALSE, FALSE, sizeof(Address));
    g_array_append_val(family, *inquest->address);
    for (guint i = 0; i < family->len && !inquest->stall.is_stuck; i++) {
        g_autoptr(Record) record = query_record(store, &g_array_index(family, Address, i), true, NULL);
        if (record == NULL || !record_is_open(record))
            continue;
        const Step *stuck = examine(inquest, record, family);
        if (i > 0 && stuck == NULL)
            continue;
        g_string_append(message, i > 0 ? " waits for a child, and " : "");
        add_name(message, record);
        inquest->stall = (Stall){.is_stuck = stuck != NULL, .culprit = record_id(record)};
        if (stuck != NULL)
            add_incident(message, stuck);
    }
    if (!inquest->stall.is_stuck && inquest->obstacle == NULL)
        return;
    if (!inquest->stall.is_stuck)
        g_string_append_printf(message, " %s:%s", inquest->obstacle, inquest->waits->str);
    if (!inquest->stall.is_stuck && inquest->lines > LINES_MAX)
        g_string_append_printf(message, "\n  and %zu more", inquest->lines - LINES_MAX);
    inquest->stall.message = g_strdup(message->str);
}

Stall stall_find(Engine *engine, const Address *address, const char *obstacle)
{
    g_autoptr(GString) waits = g_string_new(NULL);
    Inquest inquest = {engine, address, obstacle, .waits = waits};
    engine_read_now(engine, inquire, &inquest);
    return inquest.stall;
}
