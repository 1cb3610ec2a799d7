/* The life of a run: start, pause, resume and the end. */
#include "core/body.h"
#include "core/rules.h"

bool targets_open_run(const Stepping *stepping)
{
    return record_is_open(stepping->record) && stepping->verdict->ordinal == stepping->record->run.ordinal;
}

void create_record(Stepping *stepping)
{
    const Command *command = stepping->command;
    if (stepping->record->space == NULL)
        EMIT(stepping, ENTRY_CREATED, .space = command->space, .name = command->workflow, .key = command->key,
             .status = command->record_kind);
}

static Text *make_seed(const Surroundings *surroundings)
{
    InstanceId bits = {0};
    memcpy(&bits.address, surroundings->random, sizeof bits.address);
    return text_new(id_format(&bits).text, 2 * sizeof bits.address);
}

void start_run(Stepping *stepping)
{
    Record *record = stepping->record;
    const Command *command = stepping->command;
    create_record(stepping);
    if (record->run.ordinal > 0)
        record_archive_run(record);
    g_autoptr(Text) seed = record->kind == RECORD_WORKFLOW ? make_seed(stepping->surroundings) : NULL;
    EMIT(stepping, ENTRY_STARTED, .value = command->input, .seed = seed, .instance = command->parent,
         .number = command->parent_step, .target = command->parent_workflow);
    stepping->verdict->ordinal = (uint32_t)record->run.ordinal;
    if (record->kind == RECORD_WORKFLOW)
        adopt_held_events(stepping);
    else
        EMIT(stepping, ENTRY_TASK_SCHEDULED, .step = 1, .name = command->workflow, .value = command->input,
             .options = command->options);
}

bool rule_start(Stepping *stepping)
{
    const Record *record = stepping->record;
    /* With no key, the address comes from the command's id: this is a repeat that has outlived its receipt. */
    if (stepping->command->key == NULL && record->run.ordinal > 0)
        return true;
    if (record_is_open(record)) {
        InstanceId id = record_id(record);
        return fail(stepping->error, PAWL_ERROR_KEY_IN_USE, "%s already has an open instance with the key \"%s\": %s",
                    record->workflow->data, record->key->data, id_format(&id).text);
    }
    start_run(stepping);
    return true;
}

void finish_run(Stepping *stepping, Entry *ending)
{
    Record *record = stepping->record;
    bool is_killed = ending->type == ENTRY_KILLED;
    FOR_EACH_NODE (node, record->steps) {
        const Step *step = g_tree_node_value(node);
        abort_task(stepping, step, is_killed ? "killed" : "cancelled");
        if (is_killed && step->kind == STEP_CHILD && step->phase == PHASE_WAITING)
            EMIT(stepping, ENTRY_CHILD_KILL_SENT, .step = step->number, .name = step->name, .key = step->key);
    }
    emit(stepping, ending);
    stepping->effects->finished = true;
    if (record->run.parent_step != 0) {
        OutcomeStatus status = is_killed                      ? OUTCOME_KILLED
                               : ending->type == ENTRY_FAILED ? OUTCOME_ERROR
                                                              : OUTCOME_VALUE;
        EMIT(stepping, ENTRY_PARENT_NOTIFIED, .instance = record->run.parent, .step = record->run.parent_step,
             .status = status, .value = record->run.result);
    }
    if (tree_size(record->inbox.events) > 0)
        release_unread_events(stepping, outbox_starts_successor(record));
}

bool rule_control(Stepping *stepping)
{
    const Run *run = &stepping->record->run;
    const Command *command = stepping->command;
    if (command->parent != NULL &&
        !(text_equal(command->parent, run->parent) && command->parent_step == run->parent_step))
        return true;
    if (!targets_open_run(stepping)) {
        if (command->kind == COMMAND_KILL && stepping->verdict->ordinal == run->ordinal && run->end == STATE_KILLED)
            return true;
        InstanceId id = {command->target.address, stepping->verdict->ordinal};
        return fail(stepping->error, PAWL_ERROR_FINISHED, "the instance %s has finished", id_format(&id).text);
    }
    if (command->kind == COMMAND_KILL)
        finish_run(stepping, &(Entry){.type = ENTRY_KILLED});
    else if (run->paused != (command->kind == COMMAND_PAUSE))
        emit(stepping, &(Entry){.type = run->paused ? ENTRY_RESUMED : ENTRY_PAUSED});
    return true;
}
