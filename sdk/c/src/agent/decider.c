#include "agent/catalog.h"
#include "agent/fetcher.h"
#include "agent/instance.h"

/* ---- An instance's parts ---- */

static void activation_free(void *data)
{
    Activation *activation = data;
    text_unref(activation->version);
    g_array_unref(activation->items);
    g_free(activation);
}

void instance_forget_activations(Instance *instance)
{
    instance->decider->credit += instance->activations.length;
    g_queue_clear_full(&instance->activations, activation_free);
}

static void question_free(void *data)
{
    Question *question = data;
    text_unref(question->ticket);
    text_unref(question->version);
    text_unref(question->verdict.value);
    item_clear(&question->update);
    g_free(question);
}

void question_answer(Instance *instance, Question *question, Verdict verdict)
{
    GString *out = connection_post(instance->decider->agent->connection, "answer", 3);
    pack_text(out, question->ticket);
    pack_string(out, verdict.word);
    pack_text(out, verdict.value);
    text_unref(verdict.value);
    question_free(question);
}

void instance_drop_function(Instance *instance)
{
    g_clear_pointer(&instance->workflow, execution_free);
    g_array_set_size(instance->results, 0);
}

static void stop_resting(Instance *instance)
{
    if (instance->is_resting)
        g_queue_unlink(&instance->decider->resting, &instance->resting_link);
    instance->is_resting = false;
}

static void instance_free(void *data)
{
    Instance *instance = data;
    stop_resting(instance);
    instance_drop_function(instance);
    instance_forget_activations(instance);
    g_queue_clear_full(&instance->questions, question_free);
    g_array_unref(instance->results);
    g_free(instance->note);
    text_unref(instance->id);
    g_free(instance);
}

/* The id is at `place`, and the workflow's name after it. NULL if that is not one of this agent's. */
static Instance *instance_of(Decider *decider, const msgpack_object *message, size_t place)
{
    g_autoptr(Text) id = field_text(message, place);
    const Definition *definition = catalog_find(decider->agent->catalog.workflows, field(message, place + 1));
    if (id == NULL || definition == NULL)
        return NULL;
    Instance *instance = g_hash_table_lookup(decider->instances, id);
    if (instance == NULL) {
        instance = g_new(Instance, 1);
        *instance = (Instance){
            .resting_link.data = instance,
            .decider = decider,
            .definition = definition,
            .id = text_ref(id),
            .results = items_new(),
        };
        g_hash_table_insert(decider->instances, text_ref(id), instance);
    }
    return instance;
}

/* ---- What comes next ---- */

static const Activation *latest_activation(const Instance *instance)
{
    const Activation *latest = NULL;
    for (const GList *link = instance->activations.head; link != NULL; link = link->next)
        if (latest == NULL || ((const Activation *)link->data)->position >= latest->position)
            latest = link->data;
    return latest;
}

static void fetch(Instance *instance, Fetched *done)
{
    instance_drop_function(instance);
    instance->is_busy = true;
    fetcher_fetch(instance->decider->agent->fetcher, instance->id, done, instance);
}

static void on_history_for_turn(void *data, const GArray *items, const pawl_error *error)
{
    Instance *instance = data;
    instance->is_busy = false;
    if (!connection_is_open(instance->decider->agent->connection))
        return;
    /* What has come during the fetch may be ahead of the history, so it waits for a turn of its own. */
    GQueue later = G_QUEUE_INIT;
    while (instance->activations.length > instance->fetched_for)
        g_queue_push_head(&later, g_queue_pop_tail(&instance->activations));
    const Activation *latest = latest_activation(instance);
    if (error == NULL) {
        turn_take(instance, &(History){instance->definition, instance->id, latest->version, items});
    } else {
        /* The server still expects an answer, and an instance must not stop in silence. */
        instance->position = latest->position;
        instance_forget_activations(instance);
        turn_raise(instance, &(Failure){.message = (char *)error->message});
    }
    instance->activations = later;
    instance_advance(instance);
}

static void on_history_for_question(void *data, const GArray *items, const pawl_error *error)
{
    Instance *instance = data;
    const Question *oldest = g_queue_peek_head(&instance->questions);
    instance->is_busy = false;
    if (error == NULL)
        turn_rebuild(instance, &(History){instance->definition, instance->id, oldest->version, items}, NULL);
    if (error != NULL || instance->position < oldest->position) {
        instance_drop_function(instance);
        question_answer(instance, g_queue_pop_head(&instance->questions),
                        error == NULL ? (Verdict){.word = "again"} : (Verdict){"broken", text_from(error->message)});
    }
    instance_advance(instance);
}

/* Returns false if there is nothing to do. */
static bool do_next(Instance *instance)
{
    const Question *question = g_queue_peek_head(&instance->questions);
    const Activation *latest = latest_activation(instance);
    bool is_live = instance->workflow != NULL;
    if (question != NULL && is_live && question->position <= instance->position) {
        turn_answer(instance);
    } else if (latest == NULL && question != NULL) {
        fetch(instance, on_history_for_question);
    } else if (latest == NULL && instance->results->len == 0) {
        return false;
    } else if (latest == NULL || (is_live && instance->position >= latest->position && !needs_trials(latest->items))) {
        turn_take(instance, NULL);
    } else if (latest->items->len > 0 && item_at(latest->items, 0)->kind == ITEM_START) {
        turn_take(instance, &(History){instance->definition, instance->id, latest->version, latest->items});
    } else {
        instance->fetched_for = instance->activations.length;
        fetch(instance, on_history_for_turn);
    }
    return true;
}

void instance_advance(Instance *instance)
{
    Decider *decider = instance->decider;
    if (!connection_is_open(decider->agent->connection))
        return;
    stop_resting(instance);
    while (!instance->is_busy && do_next(instance))
        continue;
    if (instance->is_busy)
        return;
    if (instance->workflow == NULL || instance->workflow->has_returned) {
        g_hash_table_remove(decider->instances, instance->id);
        return;
    }
    instance->is_resting = true;
    g_queue_push_tail_link(&decider->resting, &instance->resting_link);
    if (decider->resting.length > decider->agent->cache_size)
        g_hash_table_remove(decider->instances, ((Instance *)decider->resting.head->data)->id);
}

/* ---- What arrives ---- */

void decider_activate(Decider *decider, const msgpack_object *message)
{
    Instance *instance = instance_of(decider, message, 1);
    if (instance == NULL) {
        decider->credit++;
        return;
    }
    Activation *activation = g_new(Activation, 1);
    *activation = (Activation){field_int(message, 4), field_text(message, 3), items_new()};
    items_read(activation->items, field(message, 5));
    g_queue_push_tail(&instance->activations, activation);
    instance_advance(instance);
}

void decider_ask(Decider *decider, const msgpack_object *message)
{
    Instance *instance = instance_of(decider, message, 2);
    if (instance == NULL)
        return;
    Question *question = g_new(Question, 1);
    *question = (Question){
        .ticket = field_text(message, 1),
        .version = field_text(message, 4),
        .position = field_int(message, 5),
        .update = {.status = STATUS_UPDATE,
                   .name = field_text(message, 6),
                   .value = field_text(message, 7),
                   .update_id = field_text(message, 8),
                   .time = field_int(message, 9)},
    };
    g_queue_push_tail(&instance->questions, question);
    instance_advance(instance);
}

void decider_offer(Decider *decider, const Text *id, const Item *outcome)
{
    Instance *instance = g_hash_table_lookup(decider->instances, id);
    if (instance == NULL || instance->workflow == NULL)
        return;
    Item copy = item_copy(outcome);
    g_array_append_val(instance->results, copy);
    instance_advance(instance);
}

void decider_flush(Decider *decider)
{
    give_credit(decider->agent, 0, decider->credit);
    decider->credit = 0;
}

bool decider_is_idle(const Decider *decider)
{
    return g_hash_table_size(decider->instances) == decider->resting.length;
}

Decider *decider_new(pawl_agent *agent)
{
    Decider *decider = g_new(Decider, 1);
    *decider = (Decider){
        .agent = agent,
        .instances = group_table_new(instance_free),
        .delivered = g_string_new(NULL),
        .commands = g_string_new(NULL),
        .outcomes = g_ptr_array_new(),
    };
    return decider;
}

void decider_reset(Decider *decider)
{
    g_hash_table_remove_all(decider->instances);
    decider->credit = 0;
}

void decider_free(Decider *decider)
{
    g_hash_table_destroy(decider->instances);
    g_string_free(decider->delivered, TRUE);
    g_string_free(decider->commands, TRUE);
    g_ptr_array_unref(decider->outcomes);
    g_free(decider);
}
