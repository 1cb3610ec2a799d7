/* The tasks of the cases. */
#include "programs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void note(const pawl_task *task, const char *words)
{
    dprintf(STDOUT_FILENO, "%s %s\n", pawl_task_idempotency_key(task), words);
}

static json_t *twice(pawl_task *task, json_t *n)
{
    (void)task;
    return json_integer(json_integer_value(n) * 2);
}

static json_t *echo(pawl_task *task, json_t *value)
{
    (void)task;
    return json_incref(value);
}

/* Returns once the runner has made a file. Unless it is stubborn, an abort makes it fail. */
static json_t *hold(pawl_task *task, json_t *manner)
{
    do {
        if (access(pawl_task_idempotency_key(task), F_OK) == 0)
            return json_string("released");
    } while (pawl_task_sleep(task, 0.01));
    note(task, "aborted");
    if (strcmp(json_string_value(manner), "stubborn") == 0)
        return json_string("done anyway");
    return pawl_task_fail(task, "Aborted: %s", pawl_task_aborted(task));
}

static json_t *flaky(pawl_task *task, json_t *good_attempt)
{
    int attempt = pawl_task_attempt(task);
    if (attempt < json_integer_value(good_attempt))
        return pawl_task_fail(task, "Attempt %d went wrong", attempt);
    return json_integer(attempt);
}

static json_t *decline(pawl_task *task, json_t *limit)
{
    return pawl_task_reject(task, "limit", json_pack("{s:O}", "limit", limit), "Declined");
}

static json_t *advance(pawl_task *task, json_t *input)
{
    int64_t count = 0;
    int64_t time = 0;
    size_t size = 0;
    if (!pawl_get_int64(json_object_get(input, "count"), &count) ||
        !pawl_get_date(json_object_get(input, "time"), &time))
        return pawl_task_fail(task, "There is no count or no time");
    char *bytes = pawl_get_bytes(json_object_get(input, "bytes"), &size);
    for (size_t i = 0; i < size / 2; i++) {
        char first = bytes[i];
        bytes[i] = bytes[size - 1 - i];
        bytes[size - 1 - i] = first;
    }
    json_t *result =
        json_pack("{s:I, s:o, s:o, s:b}", "count", (json_int_t)count + 1, "bytes", pawl_bytes(bytes, size), "time",
                  pawl_date(time + 1000000), "nothing", json_is_null(json_object_get(input, "nothing")));
    free(bytes);
    return result;
}

static json_t *sign(pawl_task *task, json_t *names)
{
    (void)task;
    json_t *signed_names = json_copy(names);
    json_array_append_new(signed_names, json_string("c task"));
    return signed_names;
}

static pawl_task_definition tasks[] = {
    {.name = "Double", .function = twice},
    {.name = "Echo", .function = echo},
    {.name = "Hold", .function = hold},
    {.name = "HoldBriefly", .function = hold, .options = {.timeout = 0.05}},
    {.name = "HoldOnce", .function = hold, .options = {.at_most_once = true}},
    {.name = "Flaky", .function = flaky, .options = {.attempts = 3, .delay = 0.01}},
    {.name = "Decline", .function = decline, .options = {.attempts = 3}},
    {.name = "Advance", .function = advance},
    {.name = "Sign-c", .function = sign},
};

static json_t *note_and_run(pawl_task *task, json_t *input)
{
    const pawl_task_definition *definition = pawl_task_data(task);
    note(task, definition->name);
    return definition->function(task, input);
}

void add_tasks(pawl_agent *agent)
{
    for (size_t i = 0; i < sizeof tasks / sizeof *tasks; i++) {
        pawl_task_definition noted = tasks[i];
        noted.function = note_and_run;
        noted.data = &tasks[i];
        pawl_agent_add_task(agent, &noted);
    }
}
