/* The agent of libpawl.slow.test.mjs. The variables CACHE, GRACE, POLICY, SCHEDULES and FIXED change it. */
#include <inttypes.h>
#include <math.h>
#include <pawl.h>
#include <stdlib.h>
#include <string.h>

#define UNUSED __attribute__((unused))

static json_t *echo(UNUSED pawl_task *task, json_t *input)
{
    return json_incref(input);
}

/* What each getter makes of a value, written again by its counterpart. */
static json_t *inspect(UNUSED pawl_task *task, json_t *input)
{
    json_t *found = json_object();
    int64_t integer;
    double real;
    size_t size;
    if (pawl_get_int64(input, &integer))
        json_object_set_new(found, "integer", json_sprintf("%" PRId64, integer));
    else if (pawl_get_bigint(input) != NULL)
        json_object_set_new(found, "integer", json_string(pawl_get_bigint(input)));
    else if (pawl_get_double(input, &real))
        json_object_set_new(found, "double", pawl_double(real));
    if (pawl_get_date(input, &integer))
        json_object_update_new(
            found, json_pack("{so so}", "microseconds", json_sprintf("%" PRId64, integer), "date", pawl_date(integer)));
    void *bytes = pawl_get_bytes(input, &size);
    if (bytes != NULL)
        json_object_set_new(found, "bytes", pawl_bytes(bytes, size));
    free(bytes);
    return found;
}

static json_t *as_double(UNUSED pawl_task *task, json_t *input)
{
    double real;
    return pawl_get_double(input, &real) ? pawl_double(real) : pawl_none();
}

/* With true it spoils a business error, and otherwise a result. */
static json_t *spoil(pawl_task *task, json_t *input)
{
    return json_is_true(input) ? pawl_task_reject(task, NULL, json_real(NAN), "No") : json_string("\xff");
}

static json_t *flaky(pawl_task *task, UNUSED json_t *input)
{
    if (pawl_task_failures(task) > 0)
        return json_pack("[si]", pawl_task_idempotency_key(task), pawl_task_attempt(task));
    pawl_task_retry_after(task, 0);
    return pawl_task_fail(task, "not yet");
}

static json_t *decline(pawl_task *task, json_t *input)
{
    return pawl_task_reject(task, "declined", json_incref(input), "No %s", "money");
}

static json_t *nap(pawl_task *task, json_t *input)
{
    printf("napping\n");
    (void)fflush(stdout);
    if (pawl_task_attempt(task) > 1 || pawl_task_sleep(task, json_number_value(input)))
        return json_integer(pawl_task_failures(task));
    printf("aborted: %s\n", pawl_task_aborted(task));
    (void)fflush(stdout);
    return pawl_task_fail(task, "aborted");
}

static json_t *relay(pawl_workflow *workflow, json_t *input)
{
    return pawl_execute_task(workflow, "Echo", json_incref(input), NULL);
}

static json_t *pay(pawl_workflow *workflow, json_t *input)
{
    return pawl_execute_task(workflow, "Decline", json_incref(input), NULL);
}

static json_t *flood(pawl_workflow *workflow, json_t *input)
{
    pawl_step last = pawl_begin_task(workflow, "Echo", pawl_none(), NULL);
    for (json_int_t count = json_integer_value(input); count > 1; count--)
        last = pawl_begin_task(workflow, "Echo", pawl_none(), NULL);
    return pawl_await(workflow, last);
}

/* Holds memory of each kind while it waits. */
static json_t *hoard(pawl_workflow *workflow, json_t *input)
{
    char *own = malloc(100);
    pawl_alloc(workflow, 100);
    pawl_step steps[] = {pawl_begin_task(workflow, "Echo", json_incref(input), NULL),
                         pawl_begin_task(workflow, "Echo", json_string("never awaited"), NULL),
                         pawl_begin_wait(workflow, &(pawl_wait){.calendar = "[[\"years\", 1]]", .zone = "Asia/Tokyo"})};
    json_t *first = pawl_await_all(workflow, steps, 1);
    pawl_set_attributes(workflow, json_pack("{ss}", "stage", "waiting"));
    json_t *event = pawl_wait_for_event(workflow, "Go", 0);
    json_t *result = pawl_execute_task(workflow, "Echo", json_pack("[o?o?]", first, event), NULL);
    free(own);
    return result;
}

/* Gives a failed constructor's NULL in the place that its input names. */
static json_t *spoiled(pawl_workflow *workflow, json_t *input)
{
    const char *place = json_string_value(input);
    json_t *bad = json_real(NAN);
    if (strcmp(place, "input") == 0)
        return pawl_execute_task(workflow, "Echo", bad, NULL);
    if (strcmp(place, "error") == 0)
        return pawl_reject(workflow, NULL, bad, "No");
    if (strcmp(place, "next input") == 0)
        return pawl_continue_as_new(workflow, bad);
    if (strcmp(place, "data") == 0)
        pawl_workflow_send(workflow, pawl_by_key("Till", "any"), "Go", bad);
    return bad;
}

static json_t *stubborn(pawl_workflow *workflow, UNUSED json_t *input)
{
    for (;;)
        pawl_sleep(workflow, 3600);
    return NULL;
}

static json_t *misuse(pawl_workflow *workflow, UNUSED json_t *input)
{
    json_t *messages = json_array();
    pawl_step step = pawl_begin_task(workflow, "Echo", pawl_none(), NULL);
    pawl_cancel_step(workflow, step);
    pawl_await(workflow, step);
    json_array_append_new(messages, json_string(pawl_catch(workflow)->message));
    pawl_execute_task(workflow, NULL, json_string("consumed"), NULL);
    pawl_execute_task(workflow, "Echo", json_string("skipped"), NULL);
    json_array_append_new(messages, json_string(pawl_catch(workflow)->message));
    pawl_race(workflow, NULL, 0);
    json_array_append_new(messages, json_string(pawl_catch(workflow)->message));
    pawl_sleep(workflow, -1);
    json_array_append_new(messages, json_string(pawl_catch(workflow)->message));
    json_auto_t *cycle = json_pack("{s[]}", "self");
    json_array_append(json_object_get(cycle, "self"), cycle);
    pawl_set_attributes(workflow, json_incref(cycle));
    json_object_clear(cycle);
    json_array_append_new(messages, json_string(pawl_catch(workflow)->message));
    return messages;
}

static json_t *buggy(pawl_workflow *workflow, json_t *input)
{
    json_t *result = relay(workflow, input);
    if (getenv("FIXED") == NULL)
        pawl_raise(workflow, "A bug");
    return result;
}

static json_t *read_total(UNUSED pawl_workflow *workflow, UNUSED json_t *input, void *total)
{
    return json_integer(*(json_int_t *)total);
}

static json_t *check_amount(pawl_workflow *workflow, json_t *input, UNUSED void *total)
{
    return json_is_integer(input) ? NULL : pawl_reject(workflow, NULL, pawl_none(), "Not a number");
}

static json_t *add(pawl_workflow *workflow, json_t *input, void *total)
{
    if (json_integer_value(input) < 0)
        return pawl_reject(workflow, "negative", pawl_none(), "No refunds");
    return json_integer(*(json_int_t *)total += json_integer_value(input));
}

static json_t *take_step(pawl_workflow *workflow, json_t *input, UNUSED void *data)
{
    return relay(workflow, input);
}

static json_t *give_null(UNUSED pawl_workflow *workflow, UNUSED json_t *input, UNUSED void *data)
{
    return json_real(NAN);
}

static json_t *till(pawl_workflow *workflow, UNUSED json_t *input)
{
    /* A query's data may point into the middle of a block. */
    json_int_t *total = (json_int_t *)pawl_alloc(workflow, 2 * sizeof *total) + 1;
    json_int_t local = 0;
    pawl_on_query(workflow, "total", read_total, total);
    pawl_on_query(workflow, "local", read_total, &local);
    pawl_on_query(workflow, "step", take_step, NULL);
    pawl_on_query(workflow, "null", give_null, NULL);
    pawl_on_update(workflow, "null", NULL, give_null, NULL);
    pawl_on_update(workflow, "add", check_amount, add, total);
    return pawl_wait_for_event(workflow, "Close", 0);
}

static double number_in(const char *variable)
{
    const char *text = getenv(variable);
    return text == NULL ? 0 : strtod(text, NULL);
}

int main(void)
{
    const pawl_task_definition tasks[] = {
        {.name = "Echo", .function = echo, .policy = getenv("POLICY"), .schedules = getenv("SCHEDULES")},
        {.name = "Inspect", .function = inspect},
        {.name = "AsDouble", .function = as_double},
        {.name = "Spoil", .function = spoil},
        {.name = "Flaky", .function = flaky},
        {.name = "Decline", .function = decline},
        {.name = "Nap", .function = nap},
    };
    const pawl_workflow_definition workflows[] = {
        {.name = "Relay", .function = relay},   {.name = "Pay", .function = pay},
        {.name = "Hoard", .function = hoard},   {.name = "Stubborn", .function = stubborn},
        {.name = "Misuse", .function = misuse}, {.name = "Buggy", .function = buggy},
        {.name = "Till", .function = till},     {.name = "Spoiled", .function = spoiled},
        {.name = "Flood", .function = flood},
    };
    pawl_error *error = NULL;
    pawl_agent_options options = {
        .cache_size = (int)number_in("CACHE"), .grace = number_in("GRACE"), .stops_on_signals = true};
    pawl_agent *agent = pawl_agent_new(&options, &error);
    for (size_t i = 0; i < sizeof tasks / sizeof *tasks; i++)
        pawl_agent_add_task(agent, &tasks[i]);
    for (size_t i = 0; i < sizeof workflows / sizeof *workflows; i++)
        pawl_agent_add_workflow(agent, &workflows[i]);
    bool has_served = pawl_agent_run(agent, &error);
    if (!has_served)
        (void)fprintf(stderr, "%s\n", error->message);
    pawl_error_free(error);
    pawl_agent_free(agent);
    return !has_served;
}
