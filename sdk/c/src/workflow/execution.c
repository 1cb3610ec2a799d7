#include "workflow/execution.h"

#include "connection/fields.h"
#include "errors.h"
#include "values/encoding.h"
#include "workflow/difference.h"
#include "workflow/handlers.h"

#include <errno.h>

/* A function that has asked for this many steps in vain is in a loop that ignores their failure. */
#define FUTILE_STEPS_MAX 100000

static void step_free(void *data)
{
    Step *step = data;
    item_clear(&step->outcome);
    text_unref(step->completed);
    g_free(step);
}

pawl_workflow *execution_new(const Definition *definition, const pawl_version *version, Text *id, const Item *start)
{
    pawl_workflow *workflow = g_new(pawl_workflow, 1);
    *workflow = (pawl_workflow){
        .definition = definition,
        .version = version,
        .id = text_ref(id),
        .start = item_copy(start),
        .clock = start->time,
        .next_step = 1,
        .steps = g_hash_table_new_full(NULL, NULL, NULL, step_free),
        .weight = text_size(start->value),
    };
    return workflow;
}

void failure_clear(Failure *failure)
{
    g_free(failure->message);
    json_decref(failure->difference);
}

const char *failure_kind(const Failure *failure)
{
    return failure->message == NULL ? NULL : failure->difference != NULL ? "ModifiedDecider" : "WorkflowError";
}

/* The function runs until it is blocked or has returned. */
static void resume(pawl_workflow *workflow)
{
    if (!fiber_resume(workflow->fiber) || workflow->futile_steps > FUTILE_STEPS_MAX)
        fiber_free(&workflow->definition->runtime->fibers, g_steal_pointer(&workflow->fiber));
}

void execution_free(pawl_workflow *workflow)
{
    workflow->is_stopped = true;
    if (workflow->fiber != NULL)
        resume(workflow);
    g_hash_table_destroy(workflow->steps);
    handlers_free(workflow->handlers);
    failure_clear(&workflow->failure);
    pawl_error_free(workflow->pending);
    pawl_error_free(workflow->caught);
    g_slist_free_full(workflow->memory, (GDestroyNotify)g_bytes_unref);
    json_decref(workflow->input);
    json_decref(workflow->attributes);
    text_unref(workflow->next_input);
    item_clear(&workflow->start);
    text_unref(workflow->id);
    g_free(workflow);
}

void execution_fail(pawl_workflow *workflow, char *message, json_t *difference)
{
    Failure failure = {message, difference};
    if (workflow->is_stopped)
        failure_clear(&failure);
    else
        workflow->failure = failure;
    workflow->is_stopped = true;
}

/* ---- Commands ---- */

bool execution_may_act(pawl_workflow *workflow, json_t *input)
{
    if (workflow->is_in_handler)
        invalid(&workflow->pending, "The handler of a query or an update cannot take steps");
    if (!workflow->is_stopped && workflow->pending == NULL)
        return true;
    json_decref(input);
    if (!workflow->is_in_handler && ++workflow->futile_steps > FUTILE_STEPS_MAX) {
        execution_fail(workflow,
                       g_strdup_printf("Workflow %s goes on asking for steps while an error is pending.\n"
                                       "Return when a step fails, or call pawl_catch(). The error: %s",
                                       workflow->version->name, pawl_pending(workflow)->message),
                       NULL);
        fiber_yield(workflow->fiber);
    }
    return false;
}

static void pack_command(GString *out, const Command *command, const pawl_start_options *options, const char *zone)
{
    bool is_task = options != NULL && (strcmp(command->kind, "task") == 0 || strcmp(command->kind, "dispatch") == 0);
    pack_array(out, 5 + (options != NULL || zone != NULL) + is_task);
    pack_string(out, command->kind);
    pack_optional(out, command->name);
    pack_optional(out, command->key);
    pack_optional(out, command->value);
    pack_optional(out, command->target);
    if (is_task)
        pack_task_options(out, options->task);
    if (options != NULL) {
        pack_start_options(out, options);
    } else if (zone != NULL) {
        pack_map(out, 1);
        pack_string(out, "zone");
        pack_string(out, zone);
    }
}

pawl_step execution_issue(pawl_workflow *workflow, const Command *command, const pawl_start_options *options,
                          const char *zone)
{
    Turn *turn = workflow->turn;
    if (turn->is_replay) {
        const Item *recorded =
            turn->commands.count < turn->recorded_count ? &turn->recorded[turn->commands.count] : NULL;
        if (recorded == NULL || !is_same_command(recorded, command)) {
            fail_as_modified(workflow, recorded, command);
            return 0;
        }
    }
    if (turn->commands.out != NULL)
        pack_command(turn->commands.out, command, options, zone);
    if (turn->steps != NULL && g_strv_contains((const char *[]){"task", "child", "wait", NULL}, command->kind))
        g_hash_table_add(turn->steps, g_strjoin(SEPARATOR, command->kind, command->name != NULL ? command->name : "",
                                                command->value, NULL));
    turn->commands.count++;
    workflow->futile_steps = 0;
    return workflow->next_step++;
}

/* ---- The function's beginning and end ---- */

static void finish(pawl_workflow *workflow, json_t *result)
{
    const char *name = workflow->version->name;
    const pawl_error *pending = workflow->pending;
    Command last = {.kind = workflow->continues ? "continue" : "complete"};
    if (pending != NULL) {
        json_decref(result);
        last.kind = pending->kind == PAWL_FAILED ? "fail" : pending->kind == PAWL_CANCELLED ? "cancelled" : NULL;
        result = json_is_null(pending->value) ? pawl_none() : or_none(json_incref(pending->value));
    } else if (workflow->continues) {
        result = or_none(result);
    }
    g_autoptr(Text) text = NULL;
    g_autoptr(pawl_error) error = NULL;
    encode(result, (Subject){pending != NULL ? "the error" : "the result", name}, &text, &error);
    if (last.kind == NULL || error != NULL)
        execution_fail(workflow, g_strdup((error != NULL ? error : pending)->message), NULL);
    last.value = text_string(workflow->continues && pending == NULL ? workflow->next_input : text);
    if (!workflow->is_stopped)
        execution_issue(workflow, &last, NULL, NULL);
}

static void run_function(void *data)
{
    pawl_workflow *workflow = data;
    workflow->input = decode_input(workflow->start.value, workflow->version->name, &workflow->pending);
    g_clear_pointer(&workflow->start.value, text_unref);
    json_t *result = workflow->input == NULL ? NULL : workflow->version->function(workflow, workflow->input);
    workflow->has_returned = true;
    finish(workflow, result);
}

static void begin(pawl_workflow *workflow)
{
    workflow->has_begun = true;
    workflow->fiber = fiber_new(&workflow->definition->runtime->fibers, run_function, workflow);
    if (workflow->fiber != NULL)
        resume(workflow);
    else
        execution_fail(workflow,
                       g_strdup_printf("The agent has no memory for a workflow's stack (%s). Lower its cache_size or "
                                       "stack_size, or raise vm.max_map_count",
                                       g_strerror(errno)),
                       NULL);
}

/* ---- Outcomes ---- */

Step *execution_step(const pawl_workflow *workflow, pawl_step step)
{
    return g_hash_table_lookup(workflow->steps, GSIZE_TO_POINTER(step));
}

bool execution_awaits(const pawl_workflow *workflow, const Item *outcome)
{
    if (outcome->status == STATUS_UPDATE)
        return !handlers_have_seen(workflow->handlers, outcome->ref);
    if (outcome->ref == CANCELLATION_REF)
        return !workflow->is_cancelled;
    const Step *step = execution_step(workflow, outcome->ref);
    return step != NULL && step->ended_as == 0;
}

void execution_end_step(pawl_workflow *workflow, Step *step, const Item *outcome)
{
    step->outcome = item_copy(outcome);
    step->ended_as = ++workflow->steps_ended;
    if (step->is_wanted && workflow->woken_by == NULL)
        workflow->woken_by = step;
}

static void note_delivery(Turn *turn, const Item *outcome)
{
    GString *out = turn->delivered.out;
    turn->delivered.count++;
    if (out == NULL)
        return;
    if (outcome->status == STATUS_UPDATE && outcome->ref == 0) {
        pack_array(out, 3);
        pack_text(out, outcome->update_id);
        pack_text(out, outcome->name);
        pack_text(out, outcome->value);
    } else if (outcome->attempt != 0) {
        pack_array(out, 2);
        pack_int(out, outcome->ref);
        pack_int(out, outcome->attempt);
    } else {
        pack_int(out, outcome->ref);
    }
}

static int compare_numbers(const void *a, const void *b)
{
    return (GPOINTER_TO_SIZE(a) > GPOINTER_TO_SIZE(b)) - (GPOINTER_TO_SIZE(a) < GPOINTER_TO_SIZE(b));
}

/* Every open step fails, in their order. The results that come in the same turn go on their errors. */
static void cancel(pawl_workflow *workflow, const Item *cancellation, const Item *const *outcomes, size_t count)
{
    workflow->is_cancelled = true;
    for (size_t i = 0; i < count; i++) {
        Step *step = outcomes[i]->status == STATUS_VALUE ? execution_step(workflow, outcomes[i]->ref) : NULL;
        if (step != NULL && step->ended_as == 0 && !step->has_completed) {
            step->has_completed = true;
            step->completed = text_ref(outcomes[i]->value);
            note_delivery(workflow->turn, outcomes[i]);
        }
    }
    g_autoptr(GList) numbers = g_list_sort(g_hash_table_get_keys(workflow->steps), compare_numbers);
    for (GList *link = numbers; link != NULL; link = link->next) {
        Step *step = g_hash_table_lookup(workflow->steps, link->data);
        if (step->ended_as == 0)
            execution_end_step(workflow, step, cancellation);
    }
}

static bool is_alive(const pawl_workflow *workflow)
{
    return !workflow->is_stopped && !workflow->has_returned;
}

/* Lets all go on that can: the function, and the updates that came before their handlers. */
static void proceed(pawl_workflow *workflow)
{
    while (is_alive(workflow)) {
        if (workflow->woken_by != NULL)
            resume(workflow);
        else if (!handlers_stir(workflow))
            return;
    }
}

void execution_take_turn(pawl_workflow *workflow, Turn *turn, int64_t clock, const Item *const *outcomes, size_t count)
{
    workflow->turn = turn;
    workflow->clock = clock;
    if (!workflow->has_begun)
        begin(workflow);
    for (size_t i = 0; i < count && is_alive(workflow); i++) {
        const Item *outcome = outcomes[i];
        if (!execution_awaits(workflow, outcome))
            continue;
        note_delivery(turn, outcome);
        workflow->weight += text_size(outcome->value);
        if (outcome->status == STATUS_UPDATE)
            handlers_take_update(workflow, outcome);
        else if (outcome->ref == CANCELLATION_REF)
            cancel(workflow, outcome, outcomes, count);
        else
            execution_end_step(workflow, execution_step(workflow, outcome->ref), outcome);
        proceed(workflow);
    }
    if (turn->commands.count < turn->recorded_count)
        fail_as_modified(workflow, &turn->recorded[turn->commands.count], NULL);
    workflow->turn = NULL;
}
