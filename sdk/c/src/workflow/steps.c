/* The steps that a workflow's function takes, and how it waits for them. */
#include "connection/fields.h"
#include "errors.h"
#include "values/encoding.h"
#include "workflow/execution.h"

/* ---- Beginning ---- */

static pawl_step open_step(pawl_workflow *workflow, pawl_step step)
{
    if (step != 0)
        g_hash_table_insert(workflow->steps, GSIZE_TO_POINTER(step), g_new0(Step, 1));
    return step;
}

static pawl_step issue_job(pawl_workflow *workflow, const char *kind, bool is_task, const char *name, json_t *input,
                           const pawl_start_options *options)
{
    check_start(name, is_task, options, &workflow->pending);
    g_autoptr(Text) text = NULL;
    if (!execution_may_act(workflow, input) || !encode(input, (Subject){"the input", name}, &text, &workflow->pending))
        return 0;
    Command command = {kind, name, options == NULL ? NULL : options->key, text_string(text), NULL};
    return execution_issue(workflow, &command, options, NULL);
}

pawl_step pawl_begin_task(pawl_workflow *workflow, const char *task, json_t *input, const pawl_start_options *options)
{
    return open_step(workflow, issue_job(workflow, "task", true, task, input, options));
}

pawl_step pawl_begin_child(pawl_workflow *workflow, const char *child, json_t *input, const pawl_start_options *options)
{
    return open_step(workflow, issue_job(workflow, "child", false, child, input, options));
}

bool pawl_dispatch_task(pawl_workflow *workflow, const char *task, json_t *input, const pawl_start_options *options)
{
    return issue_job(workflow, "dispatch", true, task, input, options) != 0;
}

bool pawl_dispatch_workflow(pawl_workflow *workflow, const char *name, json_t *input, const pawl_start_options *options)
{
    return issue_job(workflow, "spawn", false, name, input, options) != 0;
}

/* `is_endless` says what no time means. */
static json_t *describe_wait(const pawl_wait *wait, bool is_endless, pawl_error **error)
{
    json_t *description = json_object();
    for (size_t i = 0; wait->events != NULL && wait->events[i] != NULL; i++) {
        if (i == 0)
            json_object_set_new(description, "events", json_array());
        if (check_name(wait->events[i], "An event's name", error))
            json_array_append_new(json_object_get(description, "events"), json_string(wait->events[i]));
        is_endless = true;
    }
    if (wait->calendar != NULL) {
        json_t *time = json_loads(wait->calendar, 0, NULL);
        if (!json_is_array(time) || wait->timeout != 0)
            invalid(error,
                    "A wait's calendar must be a JSON array such as [[\"at\", \"9:00\"]], and excludes a timeout");
        json_object_set_new(description, "time", time);
    } else if (check_seconds(wait->timeout, "The length of a wait", error) && (wait->timeout > 0 || !is_endless)) {
        json_int_t whole = (json_int_t)wait->timeout;
        json_t *seconds = (double)whole == wait->timeout ? json_integer(whole) : json_real(wait->timeout);
        json_object_set_new(description, "time", json_pack("[[so]]", "seconds", seconds));
    }
    return description;
}

static pawl_step begin_wait(pawl_workflow *workflow, const char *name, const pawl_wait *wait)
{
    json_t *description = describe_wait(wait, name != NULL, &workflow->pending);
    g_autoptr(Text) text = NULL;
    if (!execution_may_act(workflow, description) ||
        !encode(description, (Subject){"the description", "a wait"}, &text, &workflow->pending))
        return 0;
    Command command = {.kind = "wait", .name = name, .value = text->data};
    return open_step(workflow, execution_issue(workflow, &command, NULL, wait->zone));
}

pawl_step pawl_begin_wait(pawl_workflow *workflow, const pawl_wait *wait)
{
    return begin_wait(workflow, NULL, wait != NULL ? wait : &(pawl_wait){0});
}

static bool address(pawl_workflow *workflow, const char *kind, const char *name, pawl_target target, json_t *value)
{
    check_target(target, &workflow->pending);
    g_autoptr(Text) text = NULL;
    if (!execution_may_act(workflow, value) ||
        !encode(value, (Subject){"the data", name != NULL ? name : kind}, &text, &workflow->pending))
        return false;
    Command command = {kind, name, target.key_or_id, text_string(text), target.workflow};
    return execution_issue(workflow, &command, NULL, NULL) != 0;
}

bool pawl_workflow_send(pawl_workflow *workflow, pawl_target target, const char *event, json_t *data)
{
    check_name(event, "An event's name", &workflow->pending);
    return address(workflow, "send", event, target, data);
}

bool pawl_workflow_control(pawl_workflow *workflow, pawl_target target, pawl_action action, const char *reason)
{
    static const char *const KINDS[] = {"pause", "resume", "requestCancel", "kill"};
    if (!check_control(action, reason, &workflow->pending))
        return execution_may_act(workflow, NULL);
    return address(workflow, KINDS[action], NULL, target, reason == NULL ? pawl_none() : json_string(reason));
}

/* ---- Waiting ---- */

static Step *find(pawl_workflow *workflow, pawl_step number)
{
    Step *step = execution_step(workflow, number);
    if (step == NULL)
        invalid(&workflow->pending, "Step %" PRId64 " was never begun, or has been awaited or cancelled already",
                number);
    return step;
}

/* Returns the wanted step that has ended, or NULL if the function is being dropped. */
static Step *block(pawl_workflow *workflow)
{
    fiber_yield(workflow->fiber);
    return g_steal_pointer(&workflow->woken_by);
}

/* Returns the index of the one that ended first, or -1. */
static int mark(pawl_workflow *workflow, const pawl_step *numbers, size_t count, bool is_wanted)
{
    int first = -1;
    uint64_t earliest = UINT64_MAX;
    for (size_t i = 0; i < count; i++) {
        Step *step = numbers[i] == 0 ? NULL : find(workflow, numbers[i]);
        if (step == NULL)
            continue;
        step->is_wanted = is_wanted;
        if (step->ended_as != 0 && step->ended_as < earliest) {
            earliest = step->ended_as;
            first = (int)i;
        }
    }
    return first;
}

static json_t *value_of(pawl_workflow *workflow, pawl_step number, const Step *step)
{
    const Item *outcome = &step->outcome;
    Subject subject = {"the result", "a step"};
    if (outcome->status == STATUS_VALUE || outcome->status == STATUS_TIMEOUT)
        return decode(outcome->value, subject, &workflow->pending);
    if (outcome->status == STATUS_EVENT)
        return json_pack("{ss so}", "name", text_string(outcome->name), "data",
                         decode(outcome->value, (Subject){"the data", text_string(outcome->name)}, &workflow->pending));
    g_autofree char *child = g_strdup_printf("The child workflow of step %" PRId64, number);
    if (outcome->status == STATUS_ERROR)
        workflow->pending = error_restore(outcome->value);
    else if (outcome->status == STATUS_CANCELLED)
        workflow->pending = error_cancelled(is_cancellation(outcome) ? "The workflow" : child, outcome->value);
    else
        workflow->pending = error_new(PAWL_KILLED, "killed", NULL, "%s was killed", child);
    if (step->has_completed)
        workflow->pending->completed = decode(step->completed, subject, NULL);
    return NULL;
}

json_t *pawl_await(pawl_workflow *workflow, pawl_step number)
{
    Step *step = execution_may_act(workflow, NULL) ? find(workflow, number) : NULL;
    if (step == NULL)
        return NULL;
    step->is_wanted = true;
    if (step->ended_as == 0 && block(workflow) == NULL)
        return NULL;
    json_t *value = value_of(workflow, number, step);
    g_hash_table_remove(workflow->steps, GSIZE_TO_POINTER(number));
    return value;
}

/* The failed step that ended first, or 0. */
static pawl_step first_failure(pawl_workflow *workflow, const pawl_step *numbers, size_t count)
{
    pawl_step first = 0;
    uint64_t earliest = UINT64_MAX;
    for (size_t i = 0; i < count; i++) {
        const Step *step = find(workflow, numbers[i]);
        if (step != NULL && step->ended_as != 0 && step->ended_as < earliest && step->outcome.status > STATUS_TIMEOUT) {
            earliest = step->ended_as;
            first = numbers[i];
        }
    }
    return first;
}

json_t *pawl_await_all(pawl_workflow *workflow, const pawl_step *numbers, size_t count)
{
    if (!execution_may_act(workflow, NULL))
        return NULL;
    bool goes_on = first_failure(workflow, numbers, count) == 0 && workflow->pending == NULL;
    mark(workflow, numbers, count, true);
    for (size_t i = 0; goes_on && i < count; i++) {
        while (goes_on && execution_step(workflow, numbers[i])->ended_as == 0) {
            const Step *ended = block(workflow);
            goes_on = ended != NULL && ended->outcome.status <= STATUS_TIMEOUT;
        }
    }
    mark(workflow, numbers, count, false);
    if (!goes_on)
        return pawl_await(workflow, first_failure(workflow, numbers, count));
    json_t *values = json_array();
    for (size_t i = 0; values != NULL && i < count; i++)
        if (json_array_append_new(values, pawl_await(workflow, numbers[i])) != 0)
            g_clear_pointer(&values, json_decref);
    return values;
}

int pawl_race(pawl_workflow *workflow, const pawl_step *numbers, size_t count)
{
    size_t skipped = 0;
    while (skipped < count && numbers[skipped] == 0)
        skipped++;
    if (skipped == count)
        invalid(&workflow->pending, "A race needs at least one step");
    if (!execution_may_act(workflow, NULL))
        return -1;
    if (mark(workflow, numbers, count, true) < 0 && workflow->pending == NULL)
        block(workflow);
    int first = mark(workflow, numbers, count, false);
    return pawl_pending(workflow) == NULL ? first : -1;
}

bool pawl_cancel_step(pawl_workflow *workflow, pawl_step number)
{
    const Step *step = execution_may_act(workflow, NULL) ? find(workflow, number) : NULL;
    if (step == NULL)
        return false;
    bool is_open = step->ended_as == 0;
    g_hash_table_remove(workflow->steps, GSIZE_TO_POINTER(number));
    g_autofree char *value = g_strdup_printf("%" PRId64, number);
    return !is_open || execution_issue(workflow, &(Command){.kind = "cancel", .value = value}, NULL, NULL) != 0;
}

/* ---- Both at once ---- */

json_t *pawl_execute_task(pawl_workflow *workflow, const char *task, json_t *input, const pawl_start_options *options)
{
    return pawl_await(workflow, pawl_begin_task(workflow, task, input, options));
}

json_t *pawl_execute_child(pawl_workflow *workflow, const char *child, json_t *input, const pawl_start_options *options)
{
    return pawl_await(workflow, pawl_begin_child(workflow, child, input, options));
}

bool pawl_sleep(pawl_workflow *workflow, double seconds)
{
    return pawl_await(workflow, pawl_begin_wait(workflow, &(pawl_wait){.timeout = seconds})) != NULL;
}

json_t *pawl_wait_for_event(pawl_workflow *workflow, const char *event, double timeout)
{
    const char *events[] = {event != NULL ? event : "", NULL};
    return pawl_await(workflow, pawl_begin_wait(workflow, &(pawl_wait){.events = events, .timeout = timeout}));
}

bool pawl_wait_until(pawl_workflow *workflow, const bool *flag, double timeout)
{
    if (flag == NULL)
        invalid(&workflow->pending, "pawl_wait_until() needs a flag");
    if (!execution_may_act(workflow, NULL) || flag == NULL)
        return false;
    if (*flag)
        return true;
    workflow->flag_step = begin_wait(workflow, "condition", &(pawl_wait){.timeout = timeout});
    workflow->flag = flag;
    bool has_ended = pawl_await(workflow, workflow->flag_step) != NULL;
    workflow->flag = NULL;
    return has_ended;
}
