#include "agent/instance.h"
#include "base/limits.h"
#include "errors.h"
#include "values/encoding.h"
#include "workflow/handlers.h"

#define COMMAND_VALUES_MAX 24
#define KEPT_BUFFER_BYTES MIB

static bool is_our_fault(const pawl_error *error)
{
    return error != NULL && (error_http_status(error) == 400 || error_http_status(error) == 413);
}

static Request *begin_request(Instance *instance, const char *name, size_t count)
{
    Request *request = request_new(name, count + 2);
    pack_text(request->out, instance->id);
    pack_int(request->out, instance->position);
    instance->is_busy = true;
    return request;
}

static void on_raised(void *data, G_GNUC_UNUSED const msgpack_object *result, G_GNUC_UNUSED const pawl_error *error)
{
    Instance *instance = data;
    instance->is_busy = false;
    instance_drop_function(instance);
    instance_advance(instance);
}

void turn_raise(Instance *instance, const Failure *failure)
{
    pawl_agent *agent = instance->decider->agent;
    g_autoptr(Text) detail = NULL;
    encode(or_none(json_incref(failure->difference)), (Subject){"the detail", "an incident"}, &detail, NULL);
    say(agent, "%s %s is stuck (%s): %s", instance->definition->name, instance->id->data, failure_kind(failure),
        failure->message);
    Request *request = begin_request(instance, "raise", 4);
    pack_string(request->out, failure_kind(failure));
    pack_string(request->out, failure->message);
    pack_nil(request->out);
    pack_text(request->out, detail);
    connection_request(agent->connection, request, REPEAT_NEVER, on_raised, instance);
}

static Verdict not_accepted(const Question *question, const char *cause)
{
    return (Verdict){"broken",
                     text_printf("Update %s was not accepted: %s", text_string(question->update.name), cause)};
}

static void on_decided(void *data, G_GNUC_UNUSED const msgpack_object *result, const pawl_error *error)
{
    Instance *instance = data;
    Question *update = g_steal_pointer(&instance->update);
    instance->is_busy = false;
    if (error == NULL) {
        instance->position++;
        instance->is_version_known = true;
    } else {
        instance_drop_function(instance);
    }
    if (update != NULL && error == NULL)
        question_answer(instance, update, (Verdict){update->verdict.word, text_ref(update->verdict.value)});
    else if (update != NULL)
        question_answer(instance, update,
                        is_our_fault(error) ? not_accepted(update, error->message) : (Verdict){.word = "again"});
    else if (is_our_fault(error))
        say(instance->decider->agent, "%s %s is stuck (WorkflowError): %s", instance->definition->name,
            instance->id->data, error->message);
    instance_advance(instance);
}

static void pack_list(GString *out, const List *list)
{
    pack_array(out, list->count);
    g_string_append_len(out, list->out->str, (gssize)list->out->len);
}

static GString *reuse(GString **buffer)
{
    if ((*buffer)->allocated_len > KEPT_BUFFER_BYTES) {
        g_string_free(*buffer, TRUE);
        *buffer = g_string_new(NULL);
    }
    return g_string_truncate(*buffer, 0);
}

/* Takes a live turn, and sends it unless the workflow fails. */
static bool decide(Instance *instance, int64_t clock, const Item *const *outcomes, size_t count, Verdict *verdict)
{
    Decider *decider = instance->decider;
    pawl_workflow *workflow = instance->workflow;
    Turn turn = {
        .delivered.out = reuse(&decider->delivered),
        .commands.out = reuse(&decider->commands),
        .verdict = verdict,
    };
    execution_take_turn(workflow, &turn, clock, outcomes, count);
    g_autoptr(Text) attributes = NULL;
    g_autoptr(pawl_error) error = NULL;
    encode(or_none(g_steal_pointer(&workflow->attributes)), (Subject){"the attributes", workflow->version->name},
           &attributes, &error);
    if (turn.commands.count > FRAME_VALUES_MAX / COMMAND_VALUES_MAX ||
        turn.commands.out->len + turn.delivered.out->len + text_size(attributes) > FRAME_BYTES_MAX - MIB)
        invalid(&error, "Workflow %s gave %zu commands at once, which is too much for one frame. Await them in batches",
                workflow->version->name, turn.commands.count);
    if (error != NULL)
        execution_fail(workflow, g_strdup(error->message), NULL);
    if (workflow->is_stopped)
        return false;
    Request *request = begin_request(instance, "decide", 7);
    GString *out = request->out;
    pack_int(out, clock);
    pack_optional(out, instance->is_version_known ? NULL : workflow->version->name);
    pack_bool(out, false);
    pack_list(out, &turn.delivered);
    pack_list(out, &turn.commands);
    pack_optional(out, instance->is_version_known ? NULL : instance->note);
    pack_text(out, attributes);
    connection_request(decider->agent->connection, request, REPEAT_NEVER, on_decided, instance);
    return true;
}

void turn_rebuild(Instance *instance, const History *history, GPtrArray *undelivered)
{
    g_clear_pointer(&instance->workflow, execution_free);
    Replay replayed = replay(history, undelivered);
    instance->workflow = replayed.workflow;
    instance->position = replayed.position;
    instance->restarted_at = replayed.restarted_at;
    instance->is_version_known = text_is(history->version, replayed.workflow->version->name);
    g_free(instance->note);
    instance->note = replayed.note;
}

/* Adds the outcomes among `items` that no restart has come after. */
static void add_outcomes(GPtrArray *outcomes, const GArray *items)
{
    unsigned before = outcomes->len;
    for (size_t i = 0; i < items->len; i++) {
        Item *item = item_at(items, i);
        if (item->kind == ITEM_OUTCOME)
            g_ptr_array_add(outcomes, item);
        else if (item->kind == ITEM_RESTART)
            g_ptr_array_set_size(outcomes, (int)before);
        /* A live function never learns the refs of the updates that it has accepted, which are delivered as they come.
         */
        else if (item->kind == ITEM_DELIVER && outcomes->len > before &&
                 ((Item *)outcomes->pdata[outcomes->len - 1])->ref == item->ref)
            g_ptr_array_set_size(outcomes, (int)outcomes->len - 1);
    }
}

void turn_take(Instance *instance, const History *history)
{
    GPtrArray *outcomes = instance->decider->outcomes;
    g_ptr_array_set_size(outcomes, 0);
    if (history != NULL)
        turn_rebuild(instance, history, outcomes);
    pawl_workflow *workflow = instance->workflow;
    bool is_asked = false;
    for (const GList *link = instance->activations.head; link != NULL; link = link->next) {
        const Activation *activation = link->data;
        is_asked |= activation->position == instance->position;
        if (activation->position >= instance->restarted_at && activation->position <= instance->position)
            add_outcomes(outcomes, activation->items);
    }
    for (size_t i = 0; i < instance->results->len; i++)
        g_ptr_array_add(outcomes, item_at(instance->results, i));
    if (!workflow->is_stopped && !workflow->has_returned) {
        int64_t clock = arrange(workflow, outcomes, history);
        if (is_asked || outcomes->len > 0)
            decide(instance, clock, (const Item **)outcomes->pdata, outcomes->len, NULL);
    }
    if (workflow->is_stopped)
        turn_raise(instance, &workflow->failure);
    g_array_set_size(instance->results, 0);
    instance_forget_activations(instance);
}

void turn_answer(Instance *instance)
{
    pawl_workflow *workflow = instance->workflow;
    Question *question = g_queue_pop_head(&instance->questions);
    const Item *update = &question->update;
    /* A function that has not begun has no state yet. Its first turn is not for us to record. */
    bool is_preview = !workflow->has_begun;
    if (is_preview && !workflow->is_stopped)
        execution_take_turn(workflow, &(Turn){0}, workflow->clock, NULL, 0);
    Verdict verdict = {.word = "again"};
    if (workflow->is_stopped)
        verdict = (Verdict){"broken", text_printf("The instance cannot be replayed: %s", workflow->failure.message)};
    else if (update->update_id == NULL)
        verdict = handlers_query(workflow, update->name, update->value);
    else if (!is_preview)
        verdict = handlers_check(workflow, update->name, update->value);
    if (verdict.word == NULL) {
        if (decide(instance, MAX(workflow->clock, update->time), &update, 1, &question->verdict)) {
            instance->update = question;
            return;
        }
        verdict = not_accepted(question, workflow->failure.message);
    }
    question_answer(instance, question, verdict);
    if (is_preview || workflow->is_stopped)
        instance_drop_function(instance);
}
