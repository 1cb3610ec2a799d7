/* The workflows of the cases. Steps do nothing while an error is pending, so few of them need a check. */
#include "programs.h"

#include <stdlib.h>
#include <string.h>

#define UNUSED __attribute__((unused))
#define MAX_BRANCHES 8

static bool is_new_release;

static bool is(const json_t *value, const char *text)
{
    return json_is_string(value) && strcmp(json_string_value(value), text) == 0;
}

static json_t *twice(pawl_workflow *flow, json_t *n)
{
    return pawl_execute_task(flow, "Double", n, NULL);
}

/* The runner serves this task over HTTP, and so sets the order of outcomes. */
static pawl_step begin_gate(pawl_workflow *flow, const char *label)
{
    return pawl_begin_task(flow, "Gate", json_string(label), NULL);
}

static json_t *gate(pawl_workflow *flow, const char *label)
{
    return pawl_await(flow, begin_gate(flow, label));
}

static void pass(pawl_workflow *flow, const char *label)
{
    json_decref(gate(flow, label));
}

/* Consumes the event. */
static json_t *data_of(json_t *event)
{
    json_t *data = member(event, "data");
    json_decref(event);
    return data;
}

/* ---- Steps ---- */

static json_t *chain(pawl_workflow *flow, json_t *length)
{
    json_t *n = json_integer(1);
    for (json_int_t step = 0; step < json_integer_value(length); step++)
        n = twice(flow, n);
    return n;
}

static json_t *sandwich(pawl_workflow *flow, UNUSED json_t *input)
{
    json_t *first = twice(flow, json_integer(1));
    json_t *second = gate(flow, "middle");
    return json_pack("[o, o, o]", first, second, twice(flow, json_incref(second)));
}

static json_t *call(pawl_workflow *flow, json_t *job)
{
    const char *task = text_at(job, "task");
    if (task != NULL)
        return pawl_execute_task(flow, task, optional(job, "input"), NULL);
    return pawl_execute_child(flow, text_at(job, "workflow"), optional(job, "input"), NULL);
}

static json_t *try_call(pawl_workflow *flow, json_t *job)
{
    json_t *result = call(flow, job);
    if (result != NULL)
        return json_pack("{s:o}", "gave", result);
    const pawl_error *error = pawl_catch(flow);
    pass(flow, "caught");
    return describe(error);
}

static json_t *dispatch(pawl_workflow *flow, UNUSED json_t *input)
{
    pawl_dispatch_task(flow, "Double", json_integer(4), NULL);
    pawl_dispatch_workflow(flow, "Chain", json_integer(1), NULL);
    return json_string("dispatched");
}

static json_t *relay(pawl_workflow *flow, json_t *value)
{
    return pawl_execute_task(flow, "Echo", json_incref(value), NULL);
}

static json_t *tour(pawl_workflow *flow, json_t *input)
{
    json_t *tasks = json_object_get(input, "tasks");
    json_t *names = json_copy(json_object_get(input, "names"));
    json_array_append_new(names, json_string("c workflow"));
    size_t i = 0;
    json_t *name = NULL;
    json_array_foreach(tasks, i, name)
    {
        names = pawl_execute_task(flow, json_string_value(name), names, NULL);
    }
    json_array_foreach(json_object_get(input, "children"), i, name)
    {
        json_t *rest = json_pack("{s:O, s:[], s:o}", "tasks", tasks, "children", "names", names);
        names = pawl_execute_child(flow, json_string_value(name), rest, NULL);
    }
    return names;
}

/* ---- Races ---- */

static size_t begin_gates(pawl_workflow *flow, const json_t *labels, pawl_step steps[MAX_BRANCHES])
{
    size_t count = 0;
    for (; count < json_array_size(labels) && count < MAX_BRANCHES; count++)
        steps[count] = begin_gate(flow, json_string_value(json_array_get(labels, count)));
    return count;
}

static json_t *first_of(pawl_workflow *flow, const pawl_step *steps, size_t count)
{
    int winner = pawl_race(flow, steps, count);
    return winner < 0 ? NULL : pawl_await(flow, steps[winner]);
}

static json_t *all(pawl_workflow *flow, json_t *labels)
{
    pawl_step steps[MAX_BRANCHES] = {0};
    return pawl_await_all(flow, steps, begin_gates(flow, labels, steps));
}

static json_t *branches(pawl_workflow *flow, json_t *labels)
{
    pawl_step gates[MAX_BRANCHES] = {0};
    pawl_step doubles[MAX_BRANCHES] = {0};
    size_t count = begin_gates(flow, labels, gates);
    for (size_t ended = 0; ended < count; ended++) {
        int next = pawl_race(flow, gates, count);
        if (next < 0)
            return NULL;
        doubles[next] = pawl_begin_task(flow, "Double", pawl_await(flow, gates[next]), NULL);
        gates[next] = 0;
    }
    return pawl_await_all(flow, doubles, count);
}

static json_t *race(pawl_workflow *flow, json_t *labels)
{
    pawl_step steps[MAX_BRANCHES] = {0};
    json_t *winner = first_of(flow, steps, begin_gates(flow, labels, steps));
    pass(flow, "after");
    return winner;
}

static json_t *event_or_task(pawl_workflow *flow, UNUSED json_t *input)
{
    pawl_step event = pawl_begin_wait(flow, &(pawl_wait){.events = (const char *[]){"Go", NULL}});
    json_t *winner = first_of(flow, (pawl_step[]){event, begin_gate(flow, "work")}, 2);
    if (json_is_object(winner))
        winner = data_of(winner);
    else
        pawl_cancel_step(flow, event);
    pass(flow, "after");
    return json_pack("[o, o]", winner, data_of(pawl_wait_for_event(flow, "Go", 0)));
}

static json_t *task_or_timer(pawl_workflow *flow, UNUSED json_t *input)
{
    pawl_step work = begin_gate(flow, "work");
    json_t *winner = first_of(flow, (pawl_step[]){work, pawl_begin_wait(flow, &(pawl_wait){.timeout = 3600})}, 2);
    pass(flow, "after");
    return json_is_null(winner) ? json_string("late") : winner;
}

/* ---- Events and time ---- */

static json_t *collect(pawl_workflow *flow, json_t *input)
{
    const char *names[MAX_BRANCHES + 1] = {0};
    for (size_t i = 0; i < MAX_BRANCHES; i++)
        names[i] = json_string_value(json_array_get(json_object_get(input, "names"), i));
    pass(flow, "open");
    json_t *events = json_array();
    for (json_int_t i = 0; i < json_integer_value(json_object_get(input, "count")); i++)
        json_array_append_new(events, pawl_await(flow, pawl_begin_wait(flow, &(pawl_wait){.events = names})));
    return events;
}

static json_t *deadline(pawl_workflow *flow, json_t *seconds)
{
    json_t *event = pawl_wait_for_event(flow, "Go", json_number_value(seconds));
    pass(flow, "after");
    return json_is_null(event) ? json_string("late") : data_of(event);
}

static json_t *sleep_first(pawl_workflow *flow, json_t *seconds)
{
    pawl_sleep(flow, json_number_value(seconds));
    return twice(flow, json_integer(1));
}

static json_t *calendar(pawl_workflow *flow, UNUSED json_t *input)
{
    json_decref(pawl_await(flow, pawl_begin_wait(flow, &(pawl_wait){.calendar = "[[\"timestamp\", 4102444800]]"})));
    return json_string("woke");
}

static json_t *steer(pawl_workflow *flow, json_t *input)
{
    pawl_target other = pawl_by_key(text_at(input, "workflow"), text_at(input, "key"));
    const json_t *action = json_object_get(input, "action");
    if (is(action, "send"))
        pawl_workflow_send(flow, other, "Go", json_string("from afar"));
    else if (is(action, "cancel"))
        pawl_workflow_control(flow, other, PAWL_CANCEL, "steered");
    else
        pawl_workflow_control(flow, other, PAWL_KILL, NULL);
    return gate(flow, "after");
}

static json_t *read_clock(pawl_workflow *flow, UNUSED json_t *input)
{
    json_int_t start = pawl_now(flow);
    pass(flow, "tick");
    json_int_t middle = pawl_now(flow);
    pass(flow, "tock");
    return json_pack("[I, I, I]", start, middle, (json_int_t)pawl_now(flow));
}

static json_t *draw(pawl_workflow *flow, UNUSED json_t *input)
{
    char uuid[PAWL_UUID_SIZE];
    pawl_uuid(flow, uuid);
    return json_pack("[f, s]", pawl_random(flow), uuid);
}

/* Consumes `other`. */
static bool differs(const json_t *drawn, json_t *other)
{
    bool answer = !json_equal(json_array_get(drawn, 0), json_array_get(other, 0)) &&
                  !json_equal(json_array_get(drawn, 1), json_array_get(other, 1));
    json_decref(other);
    return answer;
}

static json_t *dice(pawl_workflow *flow, UNUSED json_t *input)
{
    json_t *drawn = draw(flow, NULL);
    json_t *stored = relay(flow, drawn);
    bool is_fresh =
        differs(drawn, pawl_execute_child(flow, "Draw", pawl_none(), NULL)) && differs(drawn, draw(flow, NULL));
    pass(flow, "pause");
    double number = json_real_value(json_array_get(drawn, 0));
    const char *uuid = json_string_value(json_array_get(drawn, 1));
    json_t *result = json_pack("{s:b, s:b, s:b}", "stable", json_equal(drawn, stored), "fresh", is_fresh, "wellFormed",
                               number >= 0 && number < 1 && strlen(uuid) == 36 && uuid[14] == '4');
    json_decref(drawn);
    json_decref(stored);
    return result;
}

static json_t *identity(pawl_workflow *flow, UNUSED json_t *input)
{
    return json_pack("s?", pawl_workflow_key(flow));
}

static json_t *read_total(UNUSED pawl_workflow *flow, UNUSED json_t *input, void *total)
{
    return json_integer(*(json_int_t *)total);
}

static json_t *check_amount(pawl_workflow *flow, json_t *amount, UNUSED void *total)
{
    return json_integer_value(amount) < 0 ? pawl_reject(flow, NULL, pawl_none(), "Negative") : NULL;
}

static json_t *add_amount(UNUSED pawl_workflow *flow, json_t *amount, void *total)
{
    return json_integer(*(json_int_t *)total += json_integer_value(amount));
}

static json_t *close_till(UNUSED pawl_workflow *flow, UNUSED json_t *input, void *is_closed)
{
    *(bool *)is_closed = true;
    return json_true();
}

static json_t *till(pawl_workflow *flow, UNUSED json_t *input)
{
    json_int_t total = 0;
    bool is_closed = false;
    pawl_on_query(flow, "total", read_total, &total);
    pawl_on_update(flow, "add", check_amount, add_amount, &total);
    pawl_on_update(flow, "close", NULL, close_till, &is_closed);
    pawl_wait_until(flow, &is_closed, 0);
    pass(flow, "after");
    return json_integer(total);
}

/* ---- Endings ---- */

static json_t *saga(pawl_workflow *flow, json_t *input)
{
    json_t *manner = member(input, "manner");
    json_t *done = json_array();
    json_array_append_new(done, manner != NULL ? pawl_execute_task(flow, "Hold", manner, NULL)
                                               : pawl_execute_task(flow, "Echo", json_string("booked"), NULL));
    json_decref(pawl_wait_for_event(flow, "Go", 0));
    const pawl_error *error = pawl_catch(flow);
    if (error == NULL)
        return done;
    json_decref(pawl_execute_task(flow, "Echo", done, NULL));
    pass(flow, "undo");
    if (json_is_true(json_object_get(input, "recovers")))
        return json_pack("{s:O?}", "recovered", error->value);
    return pawl_rethrow(flow);
}

static json_t *guarded(pawl_workflow *flow, UNUSED json_t *input)
{
    json_t *result = pawl_execute_task(flow, "Hold", json_string("stubborn"), NULL);
    pawl_catch(flow);
    json_decref(pawl_execute_task(flow, "Echo", json_string("unlock"), NULL));
    return result != NULL ? result : pawl_rethrow(flow);
}

static json_t *account(pawl_workflow *flow, json_t *input)
{
    json_t *amount = data_of(pawl_wait_for_event(flow, "Deposit", 0));
    json_int_t balance = json_integer_value(json_object_get(input, "balance")) + json_integer_value(amount);
    json_int_t runs = json_integer_value(json_object_get(input, "runs"));
    json_decref(amount);
    if (runs > 1)
        return pawl_continue_as_new(flow, json_pack("{s:I, s:I}", "balance", balance, "runs", runs - 1));
    return json_integer(balance);
}

/* ---- Releases ---- */

static json_t *buggy(pawl_workflow *flow, UNUSED json_t *input)
{
    json_t *n = twice(flow, json_integer(1));
    if (!is_new_release)
        pawl_raise(flow, "A bug in the workflow");
    return twice(flow, n);
}

static json_t *edited(pawl_workflow *flow, json_t *input)
{
    const json_t *edit = is_new_release ? input : NULL;
    pawl_step first =
        pawl_begin_task(flow, is(edit, "task") ? "Echo" : "Double", json_integer(is(edit, "input") ? 5 : 1), NULL);
    if (is(edit, "more"))
        pawl_begin_task(flow, "Echo", json_integer(0), NULL);
    json_decref(pawl_await(flow, first));
    if (is(edit, "fewer"))
        return json_string("early");
    json_decref(is(edit, "kind") ? pawl_wait_for_event(flow, "Go", 0) : gate(flow, "middle"));
    return is(edit, "future") ? pawl_execute_task(flow, "Echo", json_string("new end"), NULL) : json_string("old end");
}

/* The versions of one workflow differ in the input of their first step. */
#define VERSION(n)                                                                                                     \
    static json_t *v##n(pawl_workflow *flow, UNUSED json_t *input)                                                     \
    {                                                                                                                  \
        json_decref(twice(flow, json_integer(n)));                                                                     \
        pass(flow, "middle");                                                                                          \
        return json_integer(n);                                                                                        \
    }
VERSION(0)
VERSION(1)
VERSION(2)
VERSION(3)

static const pawl_version WORKFLOWS[] = {
    {"Chain", chain},
    {"Sandwich", sandwich},
    {"Call", call},
    {"Try", try_call},
    {"Dispatch", dispatch},
    {"Relay", relay},
    {"Tour-c", tour},
    {"All", all},
    {"Branches", branches},
    {"Race", race},
    {"EventOrTask", event_or_task},
    {"TaskOrTimer", task_or_timer},
    {"Collect", collect},
    {"Deadline", deadline},
    {"Sleep", sleep_first},
    {"Calendar", calendar},
    {"Steer", steer},
    {"Clock", read_clock},
    {"Draw", draw},
    {"Dice", dice},
    {"Identity", identity},
    {"Till", till},
    {"Saga", saga},
    {"Guarded", guarded},
    {"Account", account},
    {"Buggy", buggy},
    {"Edited", edited},
};

static const pawl_workflow_definition RELEASES[][3] = {
    {
        {.name = "Pinned", .versions = (const pawl_version[]){{"Pinned_v1", v1}, {0}}},
        {.name = "Adopted", .function = v1},
        {.name = "Orphaned", .function = v1},
    },
    {
        {.name = "Pinned", .versions = (const pawl_version[]){{"Pinned_v1", v1}, {"Pinned_v2", v2}, {0}}},
        {.name = "Adopted",
         .versions = (const pawl_version[]){{"Adopted_v0", v0}, {"Adopted_v1", v1}, {"Adopted_v2", v2}, {0}}},
        {.name = "Orphaned", .versions = (const pawl_version[]){{"Orphaned_v2", v2}, {"Orphaned_v3", v3}, {0}}},
    },
};

void add_workflows(pawl_agent *agent)
{
    is_new_release = getenv("RELEASE") != NULL;
    for (size_t i = 0; i < sizeof WORKFLOWS / sizeof *WORKFLOWS; i++)
        pawl_agent_add_workflow(
            agent, &(pawl_workflow_definition){.name = WORKFLOWS[i].name, .function = WORKFLOWS[i].function});
    for (size_t i = 0; i < sizeof *RELEASES / sizeof **RELEASES; i++)
        pawl_agent_add_workflow(agent, &RELEASES[is_new_release][i]);
}
