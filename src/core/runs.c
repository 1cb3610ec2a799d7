/* The life of a run: start, pause, resume and the end. */
#include "core/body.h"
#include "core/removal.h"
#include "core/rules.h"
#include "core/schedule/schedule.h"

bool targets_open_run(const Stepping *stepping)
{
    return record_is_open(stepping->record) && stepping->verdict->ordinal == stepping->record->run.ordinal;
}

bool check_open(Stepping *stepping)
{
    InstanceId id = {stepping->command->target.address, stepping->verdict->ordinal};
    return targets_open_run(stepping) ||
           fail(stepping->error, PAWL_ERROR_FINISHED, "the instance %s has finished", id_format(&id).text);
}

void meet_agent(Stepping *stepping)
{
    const Command *command = stepping->command;
    if ((command->agent_name != NULL || command->build != NULL) &&
        !text_equal(command->agent, stepping->record->run.agent))
        EMIT(stepping, ENTRY_AGENT_MET, .agent = command->agent, .name = command->agent_name, .build = command->build);
}

void stop_step(Stepping *stepping, const Step *step, const char *reason, bool kills_child)
{
    abort_task(stepping, step, reason);
    if (kills_child && step->kind == STEP_CHILD && step->phase == PHASE_WAITING)
        EMIT(stepping, ENTRY_CHILD_KILL_SENT, .step = step->number, .name = step->name, .key = step->key);
}

void create_record(Stepping *stepping)
{
    const Command *command = stepping->command;
    /* A stub has forgotten its key. */
    if (stepping->record->space == NULL || (stepping->record->expires_at != 0 && command->key != NULL))
        EMIT(stepping, ENTRY_CREATED, .space = command->space, .name = command->workflow, .key = command->key,
             .status = command->record_kind);
}

Text *make_seed(const Surroundings *surroundings)
{
    InstanceId bits = {0};
    memcpy(&bits.address, surroundings->random, sizeof bits.address);
    return text_new(id_format(&bits).text, 2 * sizeof bits.address);
}

void open_run(Stepping *stepping, Text *definition, Text *version)
{
    Record *record = stepping->record;
    const Command *command = stepping->command;
    create_record(stepping);
    if (record_has_latest_run(record))
        record_archive_run(record);
    bool begins_late = record->run.ordinal == 0 && stepping->surroundings->may_be_reused &&
                       record->kind != RECORD_PAUSE && record->kind != RECORD_CATALOG;
    g_autoptr(Text) seed =
        record->kind == RECORD_WORKFLOW && definition == NULL ? make_seed(stepping->surroundings) : NULL;
    const Policy *policy = policy_find(stepping->surroundings->policies, POLICY_WORKFLOW, record->workflow);
    bool inherits = command->priority == 0 && (policy == NULL || policy->priority == 0);
    /* The workflow may change its attributes, and a replay must see the same. */
    g_autoptr(Text) origin = seed == NULL ? NULL : schedule_origin(command->attributes);
    EMIT(stepping, ENTRY_STARTED, .detail = origin, .priority = inherits ? command->parent_priority : command->priority,
         .queue = command->queue, .start_at = command->start_at > stepping->now ? command->start_at : 0,
         .value = command->input, .seed = seed, .instance = command->parent, .number = command->parent_step,
         .target = command->parent_workflow, .definition = definition,
         .ordinal = begins_late ? ordinal_at(stepping->now) : 0, .version = version, .trace = command->trace);
    set_attributes(stepping, command->attributes);
    stepping->verdict->ordinal = (uint32_t)record->run.ordinal;
    follow_workflow_pause(stepping);
    if (record->kind == RECORD_WORKFLOW)
        adopt_held_events(stepping);
}

void start_run(Stepping *stepping)
{
    const Command *command = stepping->command;
    const Decider *decider = stepping->surroundings->decider;
    if (command->record_kind == RECORD_WORKFLOW && decider != NULL && decider->start(stepping))
        return;
    open_run(stepping, NULL, NULL);
    if (command->record_kind == RECORD_TASK || command->record_kind == RECORD_JOB)
        EMIT(stepping, ENTRY_TASK_SCHEDULED, .step = 1, .name = command->workflow, .value = command->input,
             .options = command->options, .priority = command->priority, .queue = command->queue);
    else
        place_new_run(stepping);
}

bool check_key(Stepping *stepping)
{
    const Record *record = stepping->record;
    InstanceId id = record_id(record);
    return !record_is_open(record) ||
           fail(stepping->error, PAWL_ERROR_KEY_IN_USE, "%s already has an open instance with the key \"%s\": %s",
                record->workflow->data, record->key->data, id_format(&id).text);
}

bool rule_start(Stepping *stepping)
{
    /* With no key, the address comes from the command's id: this is a repeat that has outlived its receipt. */
    if (stepping->command->key == NULL && stepping->record->run.ordinal > 0) {
        stepping->verdict->ordinal = (uint32_t)stepping->record->run.ordinal;
        stepping->verdict->count = 0;
        return true;
    }
    if (!check_key(stepping))
        return false;
    if (text_is(stepping->command->incident.kind, DAMAGE_INCIDENT)) {
        open_run(stepping, NULL, NULL);
        raise_incident(stepping, NULL, DAMAGE_INCIDENT, stepping->command->incident);
        return true;
    }
    start_run(stepping);
    return *stepping->error == NULL;
}

void finish_run(Stepping *stepping, Entry *ending)
{
    Record *record = stepping->record;
    bool is_killed = ending->type == ENTRY_KILLED;
    FOR_EACH_NODE (node, record->steps) {
        const Step *step = g_tree_node_value(node);
        stop_step(stepping, step, is_killed ? "killed" : "cancelled", is_killed);
        if (step->kind == STEP_UPDATE)
            abandon_update(stepping, step);
        if (!is_killed && step->kind == STEP_TASK && step->phase != PHASE_DONE)
            EMIT(stepping, ENTRY_TASK_ABANDONED, .step = step->number, .name = step->name);
    }
    emit(stepping, ending);
    if (ending->type == ENTRY_CONTINUED)
        return;
    stepping->effects->finished = true;
    if (record->run.parent_step != 0) {
        OutcomeStatus status = is_killed                         ? OUTCOME_KILLED
                               : ending->type == ENTRY_FAILED    ? OUTCOME_ERROR
                               : ending->type == ENTRY_CANCELLED ? OUTCOME_CANCELLED
                                                                 : OUTCOME_VALUE;
        EMIT(stepping, ENTRY_PARENT_NOTIFIED, .instance = record->run.parent, .step = record->run.parent_step,
             .status = status, .value = record->run.parent_step > 0 ? record->run.result : NULL);
    }
    if (tree_size(record->inbox.events) > 0)
        release_unread_events(stepping, outbox_find_successor(record, 0) != 0);
}

bool rule_control(Stepping *stepping)
{
    const Run *run = &stepping->record->run;
    const Command *command = stepping->command;
    if (command->parent != NULL &&
        !(text_equal(command->parent, run->parent) && command->parent_step == run->parent_step))
        return true;
    if (command->not_after != 0 && !is_incident_by(record_step(stepping->record, command->step), command->not_after))
        return true;
    bool is_repeat = command->kind == COMMAND_KILL
                         ? run->end == STATE_KILLED
                         : command->kind == COMMAND_CANCEL &&
                               (run->cancellation != CANCELLATION_NONE || run->end == STATE_CANCELLED);
    if (is_repeat && run->end != 0 && stepping->verdict->ordinal == run->ordinal)
        return true;
    if (!check_open(stepping))
        return false;
    if (command->kind == COMMAND_CANCEL)
        return request_cancellation(stepping, command->value);
    const Text *name = stepping->record->workflow;
    if (stepping->record->kind == RECORD_JOB && (text_is(name, PAUSE_JOB) || text_is(name, RESUME_JOB)))
        return fail(stepping->error, PAWL_ERROR_WRONG_STEP,
                    "stopping this job would leave instances behind: pause or resume the workflow instead");
    bool is_paused = (run->paused & PAUSED_ITSELF) != 0;
    if (command->kind == COMMAND_RESUME && run->paused == PAUSED_WITH_WORKFLOW)
        return fail(stepping->error, PAWL_ERROR_WORKFLOW_PAUSED, "the whole workflow %s is paused: resume that",
                    stepping->record->workflow->data);
    if (command->kind == COMMAND_KILL)
        finish_run(stepping, &(Entry){.type = ENTRY_KILLED});
    else if (is_paused != (command->kind == COMMAND_PAUSE))
        emit(stepping, &(Entry){.type = is_paused ? ENTRY_RESUMED : ENTRY_PAUSED});
    return true;
}
