#include "play.h"

#include "values.h"

#include "bpmn/catalog/changes.h"
#include "bpmn/catalog/decider.h"
#include "bpmn/flow/decider.h"
#include "core/body.h"
#include "core/schedule/schedule.h"
#include "core/soundness.h"

#define ROUNDS 8
#define READ_BACK_BYTES_MAX (32 * KIB)

static void read_back(Play *play, const Write *write)
{
    if (write->replaces || write->revision == 0)
        g_string_truncate(play->body, 0);
    g_string_append_len(play->body, write->bytes->data, (gssize)write->bytes->size);
    if (write->removes || play->body->len > READ_BACK_BYTES_MAX)
        return;
    g_autoptr(Record) again = record_decode(&write->address, 1, play->body->str, play->body->len, NULL, NULL);
    g_assert(again != NULL && record_is_sound(again) && record_state(again) == record_state(play->record));
    g_assert(tree_size(again->steps) == tree_size(play->record->steps));
    g_assert(tree_size(again->tokens.variables) == tree_size(play->record->tokens.variables));
    g_assert(again->run.last_step == play->record->run.last_step);
    g_assert(again->run.last_token == play->record->run.last_token);
    if (play->take != NULL)
        play->take('b', play->body->str, play->body->len);
}

/* It clears the command. Returns whether that was accepted. */
static bool apply(Play *play, Command *command)
{
    Record *record = play->record;
    int64_t kind = record->space == NULL ? command->record_kind : record->kind;
    g_autoptr(GHashTable) none = text_table_new(NULL);
    Surroundings surroundings = {.decider = kind == RECORD_CATALOG    ? &CATALOG_DECIDER
                                            : kind == RECORD_SCHEDULE ? &SCHEDULE_DECIDER
                                                                      : &FLOW_DECIDER,
                                 .knowledge = &(Knowledge){play->catalog, none, none},
                                 .now = play->now,
                                 .random = {(uint64_t)play->now, 1},
                                 .event_hold = HOUR};
    Effects effects;
    effects_init(&effects);
    Verdict verdict = core_step(record, command, &surroundings, &effects);
    effects_clear(&effects);
    command_clear(command);
    if (record_has_changes(record)) {
        Write write = record_take_write(record, play->now);
        if (play->body != NULL)
            read_back(play, &write);
        write_clear(&write);
    }
    bool is_accepted = verdict.error == NULL;
    g_clear_error(&verdict.error);
    return is_accepted;
}

Catalog *play_deploy(const char *name, Text *bytes)
{
    g_autoptr(Text) file = text_from(name);
    g_auto(Command) command = {.space = text_from("default")};
    CatalogChange *change = catalog_change_attach(&command, CATALOG_DEPLOY);
    change->upload = upload_new();
    upload_add(change->upload, file, bytes, NULL);
    upload_read(change->upload);
    g_autoptr(GString) shown = g_string_new(NULL);
    for (guint i = 0; i < change->upload->problems->len; i++)
        problem_write(shown, &g_array_index(change->upload->problems, Problem, i));
    g_assert(g_utf8_validate(shown->str, -1, NULL));
    if (change->upload->problems->len > 0)
        return NULL;

    g_autoptr(Catalog) empty = catalog_new();
    g_autoptr(Record) record = record_new(&command.target.address);
    Command deploy = command;
    command = (Command){0};
    bool is_deployed = apply(&(Play){.catalog = empty, .record = record, .now = NOW}, &deploy);
    return is_deployed ? catalog_ref(record_catalog(record, NULL)) : NULL;
}

static Command command_for(const Play *play, CommandKind kind)
{
    return (Command){.kind = kind, .target = {play->record->write.address, 0}};
}

static void order(Play *play, CommandKind kind)
{
    Command command = command_for(play, kind);
    apply(play, &command);
}

static void act(Play *play, ActionKind kind, int64_t step)
{
    Command command = command_for(play, COMMAND_ACT);
    Action *action = action_attach(&command, kind, (Place){.step = step});
    action->worker = text_from("worker");
    action->name = text_from("BROKEN");
    action->duration = 60 * SECOND;
    action->wants_variables = true;
    apply(play, &command);
}

static void answer_task(Play *play, int64_t number, CommandKind kind)
{
    Command command = command_for(play, COMMAND_CLAIM);
    command.step = number;
    command.agent = text_from("agent");
    apply(play, &command);
    const Step *task = record_step(play->record, number);
    command = command_for(play, kind);
    command.step = number;
    command.attempt = task == NULL ? 1 : task->attempt;
    command.value = text_from("{\"n\":6}");
    command.incident.message = text_from("no");
    apply(play, &command);
}

static void answer(Play *play, const Step *step, int round)
{
    int64_t number = step->number;
    if (step->role == ROLE_USER) {
        act(play, round % 4 == 3 ? ACTION_THROW : ACTION_COMPLETE, number);
    } else if (step->role == ROLE_MESSAGE || step->role == ROLE_SIGNAL) {
        act(play, ACTION_CORRELATE, number);
    } else if (step->role == ROLE_EXTERNAL && round % 4 == 2) {
        act(play, ACTION_LOCK, number);
        act(play, ACTION_THROW, number);
    } else if (step->kind == STEP_TASK) {
        answer_task(play, number, round % 4 == 3 ? COMMAND_FAIL : COMMAND_COMPLETE);
    } else {
        play->now += HOUR << round;
    }
}

void play_on(Play *play)
{
    for (int round = 0; round < ROUNDS && tree_size(play->record->steps) > 0; round++) {
        GTreeNode *node = g_tree_node_first(play->record->steps);
        for (int skipped = round % tree_size(play->record->steps); skipped > 0; skipped--)
            node = g_tree_node_next(node);
        answer(play, g_tree_node_value(node), round);
        order(play, COMMAND_WAKE);
    }
    order(play, COMMAND_CANCEL);
    order(play, COMMAND_WAKE);
    order(play, COMMAND_KILL);
}

void play_process(const Catalog *catalog, const Definition *definition, SeedTaker take)
{
    g_autoptr(Record) record = record_new(&(Address){{1}});
    g_autoptr(GString) body = g_string_new(NULL);
    Play play = {catalog, record, NOW, body, take};
    Command command = command_for(&play, COMMAND_ACT);
    Action *action = action_attach(&command, ACTION_START, (Place){0});
    command.space = text_from("default");
    command.starts = true;
    command.workflow = text_ref(definition->key);
    action->definition = text_ref(definition->id);
    action->variables = variables_new();
    g_autoptr(GArray) samples = sample_variables();
    variables_append(action->variables, samples);
    if (apply(&play, &command))
        play_on(&play);
}
