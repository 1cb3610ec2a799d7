#include "function.h"

#include "../world/world.h"

#define COMMANDS_MAX 8

Function function_new(const Program *program, int64_t order)
{
    return (Function){.program = program, .next = program->lines, .order = order};
}

bool function_awaits(const Function *function, int64_t step)
{
    if (step == CANCELLATION_STEP)
        return !function->is_cancelled;
    return (function->open_steps >> (uint64_t)step & 1U) != 0;
}

void function_deliver(Function *function, Outcome outcome)
{
    if (outcome.step == CANCELLATION_STEP) {
        function->is_cancelled = true;
        function->open_steps = 0;
        function->next = CLEAN_UP;
    } else {
        function->open_steps &= ~(UINT64_C(1) << (uint64_t)outcome.step);
        function->sum += outcome.value;
    }
}

static Instruction sleep_a_little(void)
{
    Instruction wait = {.entry = {.type = ENTRY_WAIT_STARTED, .value = text_from("{\"time\":[[\"seconds\",1]]}")},
                        .moves = calendar_moves_new(),
                        .zone = g_time_zone_new_utc()};
    g_array_append_vals(wait.moves, &(CalendarMove){g_strdup("seconds"), 1, NULL}, 1);
    return wait;
}

static Instruction instruct(const Function *function, const Line *line)
{
    int64_t order = function->order;
    Entry entry = {0};
    switch (line->verb) {
    case DO_SLEEP:
        return sleep_a_little();
    case DO_TASK:
        entry = (Entry){.type = ENTRY_TASK_SCHEDULED, .name = text_from(line->name)};
        entry.value =
            text_printf("\"%" PRId64 " %" PRId64 " %s\"", order, function->last_step, function->program->name);
        break;
    case DO_AWAIT:
        entry = (Entry){.type = ENTRY_WAIT_STARTED, .events = text_from(line->name)};
        entry.value = text_printf("{\"events\":[\"%s\"]}", line->name);
        break;
    case DO_CHILD:
        entry = (Entry){.type = ENTRY_CHILD_REQUESTED, .name = text_from(line->name)};
        entry.key = line[1].verb == DO_SEND ? text_printf("child-%" PRId64, order) : NULL;
        entry.value = text_printf("%" PRId64, order);
        break;
    case DO_SEND:
        entry = (Entry){.type = ENTRY_EVENT_SENT, .name = text_from(EVENT), .target = text_from(line->name)};
        entry.key = text_printf("child-%" PRId64, order);
        entry.value = event_value(order, function->last_step);
        break;
    default:
        entry.type = function->is_cancelled ? ENTRY_CANCELLED : ENTRY_COMPLETED;
        entry.value = function->is_cancelled ? NULL : text_printf("%" PRId64, function->sum);
    }
    return (Instruction){.entry = entry};
}

void function_run(Function *function, Decision *decision)
{
    function->position++;
    decision->instructions = g_new(Instruction, COMMANDS_MAX);
    for (; !function->has_ended && (function->next->verb != DO_JOIN || function->open_steps == 0); function->next++) {
        Verb verb = function->next->verb;
        if (verb == DO_JOIN)
            continue;
        function->last_step++;
        function->has_ended = verb == DO_END;
        if (verb != DO_END && verb != DO_SEND)
            function->open_steps |= UINT64_C(1) << (uint64_t)function->last_step;
        decision->instructions[decision->instruction_count++] = instruct(function, function->next);
    }
}

static Outcome find_outcome(const GPtrArray *history, guint before, int64_t step)
{
    while (before-- > 0) {
        const Entry *entry = history->pdata[before];
        if (entry->step == step && entry_outcome(entry) != OUTCOME_NONE)
            return (Outcome){step, number_in(entry->value)};
    }
    violation("a history delivers step %" PRId64 ", and has no outcome of it", step);
}

/* Returns where the next turn begins. */
static guint replay_turn(Function *function, const GPtrArray *history, guint at)
{
    for (at++; at < history->len && ((const Entry *)history->pdata[at])->type == ENTRY_DELIVERED; at++)
        function_deliver(function, find_outcome(history, at, ((const Entry *)history->pdata[at])->step));
    Decision decision = {0};
    function_run(function, &decision);
    size_t compared = 0;
    for (const Entry *entry; at < history->len && (entry = history->pdata[at])->type != ENTRY_DECIDED; at++) {
        if (ENTRY_TRAITS[entry->type].command == NULL)
            continue;
        const Entry *asked = compared < decision.instruction_count ? &decision.instructions[compared++].entry : NULL;
        REQUIRE(asked != NULL && asked->type == entry->type && text_equal(asked->value, entry->value),
                "a replay of order %" PRId64 " differs from its history at step %" PRId64, function->order,
                entry->step);
    }
    REQUIRE(compared == decision.instruction_count, "the history of order %" PRId64 " lacks a command",
            function->order);
    decision_clear(&decision);
    return at;
}

Function function_replay(const Program *program, const GPtrArray *history)
{
    Function function = function_new(program, 0);
    for (guint at = 0; at < history->len;) {
        const Entry *entry = history->pdata[at];
        if (entry->type == ENTRY_STARTED)
            function.order = number_in(entry->value);
        at = entry->type == ENTRY_DECIDED ? replay_turn(&function, history, at) : at + 1;
    }
    return function;
}
