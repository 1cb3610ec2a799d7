/* Carries messages between records. A sender has one wave under way at a time, and a wave's messages for one receiver
 * share a write, so they arrive in order whatever fails. Signals have waves of their own, and go one after another.
 * A courier never waits for another, so records that signal each other cannot block each other.
 * In a cluster the node that has posted a message delivers it, and the sender's holder steps in if it is still there a
 * little later. Two couriers do no harm, since each sends in order and repeats are harmless. */
#include "core/hints.h"
#include "core/messages.h"
#include "engine/internal.h"
#include "engine/models/routing.h"

#define COURIERS_MAX 256
#define WAVE_MESSAGES 1024
#define WAVE_BYTES (8 * MIB)
#define LENT_SPAN SECOND
#define DAMAGE_PAUSE (10 * SECOND)

typedef struct {
    Request reading;
    Engine *engine;
    GPtrArray *letters;
    size_t unanswered;
    bool has_signals;
    bool is_followed; /* An errand waits for one of its letters. */
    bool is_wanted_again;
    bool has_failed;
    int64_t first; /* The sender's messages before this number have been delivered. */
    HintKey key;
} Courier;

typedef struct {
    Request request;
    Courier *courier;
    int64_t number;
    bool is_outcome; /* A child's, for its parent. */
} Letter;

static void request_free(Request *request)
{
    if (request->errand != NULL)
        errand_release(request->errand);
    request_clear(request);
    g_free(request);
}

void outbox_init(Engine *engine)
{
    g_autoptr(Text) group = text_from(GROUP_OUTBOX);
    engine->outboxes = feed_new(engine, group);
    engine->couriers = address_table_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(engine->lent_outboxes); i++)
        engine->lent_outboxes[i] = hint_key_tree_new(g_free, NULL);
}

void outbox_clear(Engine *engine)
{
    feed_free(engine->outboxes);
    g_hash_table_unref(engine->couriers);
    for (size_t i = 0; i < G_N_ELEMENTS(engine->lent_outboxes); i++)
        g_tree_unref(engine->lent_outboxes[i]);
}

static void age_lent_hints(void *data)
{
    Engine *engine = data;
    GTree *older = engine->lent_outboxes[1];
    FOR_EACH_NODE (node, older)
        feed_change(engine->outboxes, g_tree_node_key(node), true);
    g_tree_remove_all(older);
    engine->lent_outboxes[1] = engine->lent_outboxes[0];
    engine->lent_outboxes[0] = older;
    engine->will_age_outboxes = tree_size(engine->lent_outboxes[1]) > 0;
    if (engine->will_age_outboxes)
        engine_after(engine, LENT_SPAN, age_lent_hints, engine);
}

void outbox_note_hint(Engine *engine, const HintChange *change, bool is_guest)
{
    const HintKey *key = &change->hint.key;
    for (size_t i = 0; i < G_N_ELEMENTS(engine->lent_outboxes); i++)
        g_tree_remove(engine->lent_outboxes[i], key);
    if (!is_guest || !change->added) {
        feed_change(engine->outboxes, key, change->added);
        return;
    }
    g_tree_insert(engine->lent_outboxes[0], g_memdup2(key, sizeof *key), NULL);
    if (!engine->will_age_outboxes)
        engine_after(engine, LENT_SPAN, age_lent_hints, engine);
    engine->will_age_outboxes = true;
}

void outbox_look_at(Engine *engine, const Address *sender)
{
    if (lanes_have_shared(engine))
        feed_add_guest(engine->outboxes, &(HintKey){.address = *sender});
}

/* It waits for the end of the feed, so that messages to a shard that is down do not keep others from their turn. */
static void rewind_outboxes(void *data)
{
    Engine *engine = data;
    engine->will_rewind_outboxes = !engine->is_stopping && !feed_is_drained(engine->outboxes);
    if (engine->will_rewind_outboxes)
        engine_after(engine, RECOVERY_PAUSE, rewind_outboxes, engine);
    else
        feed_rewind(engine->outboxes, NULL);
}

static void try_again_later(Courier *courier)
{
    Engine *engine = courier->engine;
    if (!engine->will_rewind_outboxes)
        engine_after(engine, 2 * RECOVERY_PAUSE, rewind_outboxes, engine);
    engine->will_rewind_outboxes = true;
    courier->has_failed = true;
}

static void rewind_after_damage(void *data)
{
    Engine *engine = data;
    engine->awaits_mending = false;
    if (!engine->will_rewind_outboxes)
        rewind_outboxes(engine);
}

/* A parent that is mended, or can be read after an upgrade, would otherwise wait for its child for ever. */
static void wait_out_damage(Courier *courier)
{
    Engine *engine = courier->engine;
    if (!engine->awaits_mending)
        engine_after(engine, DAMAGE_PAUSE, rewind_after_damage, engine);
    engine->awaits_mending = true;
    courier->has_failed = true;
}

static void dismiss(Request *reading)
{
    Courier *courier = (Courier *)reading;
    Engine *engine = courier->engine;
    g_hash_table_remove(engine->couriers, &courier->key.address);
    if (courier->is_wanted_again)
        feed_add_guest(engine->outboxes, &courier->key);
    if (errands_pass(engine, &courier->key.address, courier->has_failed ? INT64_MAX : courier->first))
        outbox_look_at(engine, &courier->key.address);
    g_ptr_array_unref(courier->letters);
    request_clear(&courier->reading);
    g_free(courier);
}

static void settle(const Letter *letter)
{
    const Request *request = &letter->request;
    const GError *error = request->verdict.error;
    if (error != NULL && error_is_passing(error)) {
        try_again_later(letter->courier);
        return;
    }
    if (letter->is_outcome && g_error_matches(error, PAWL_ERROR, PAWL_ERROR_DAMAGED)) {
        wait_out_damage(letter->courier);
        return;
    }
    InstanceId receiver = {request->command.target.address, request->verdict.ordinal};
    engine_insist(letter->courier->engine, (Command){
                                               .kind = COMMAND_SETTLE,
                                               .target.address = letter->courier->key.address,
                                               .step = letter->number,
                                               .count = request->verdict.count,
                                               .child = text_from(id_format(&receiver).text),
                                               .incident.message = error == NULL ? NULL : text_from(error->message),
                                           });
}

static void finish_wave(Courier *courier)
{
    for (guint i = 0; i < courier->letters->len; i++)
        settle(courier->letters->pdata[i]);
    if (!courier->is_followed) {
        dismiss(&courier->reading);
        return;
    }
    /* This read ends when what the settling has recorded is on disk. */
    courier->reading.inspect = NULL;
    courier->reading.done = dismiss;
    engine_submit(courier->engine, &courier->reading);
}

static void finish_letter(Request *request)
{
    Courier *courier = ((Letter *)request)->courier;
    if (--courier->unanswered == 0)
        finish_wave(courier);
}

static void finish_signal(Request *request)
{
    Courier *courier = ((Letter *)request)->courier;
    guint next = courier->letters->len - (guint)--courier->unanswered;
    if (courier->unanswered == 0 || (request->verdict.error != NULL && error_is_passing(request->verdict.error))) {
        g_ptr_array_set_size(courier->letters, (gint)next);
        finish_wave(courier);
        return;
    }
    /* It must reach the subscriptions that the signals before it have led to. */
    Request *signal = courier->letters->pdata[next];
    signal->command.not_after = engine_now(courier->engine);
    engine_broadcast(courier->engine, &courier->key.address, courier->letters->len, signal);
}

static void collect_letters(Request *request, const Record *record)
{
    Courier *courier = (Courier *)request;
    const Entry *first = tree_first_value(record->outbox);
    courier->first = first != NULL ? first->number : record->last_message + 1;
    size_t bytes = 0;
    FOR_EACH_NODE (node, record->outbox) {
        const Entry *message = g_tree_node_value(node);
        bool is_signal = message->type == ENTRY_SIGNAL_THROWN;
        if (courier->letters->len > 0 && is_signal != courier->has_signals)
            break;
        Letter *letter = g_new(Letter, 1);
        *letter = (Letter){.courier = courier, .number = message->number};
        letter->is_outcome = message->type == ENTRY_PARENT_NOTIFIED;
        letter->request.command = message_command(record, message);
        letter->request.errand = errands_take(courier->engine, &courier->key.address, message->number);
        letter->request.done = is_signal ? finish_signal : finish_letter;
        g_ptr_array_add(courier->letters, letter);
        courier->has_signals = is_signal;
        courier->is_followed |= letter->request.errand != NULL;
        bytes += text_size(message->value) + text_size(message->detail);
        if (courier->letters->len == WAVE_MESSAGES || bytes >= WAVE_BYTES)
            break;
    }
}

/* The messages are on disk now. */
static void send_letters(Request *request)
{
    Courier *courier = (Courier *)request;
    courier->unanswered = request->verdict.error == NULL ? courier->letters->len : 0;
    courier->has_failed = request->verdict.error != NULL;
    if (courier->has_failed && error_is_passing(request->verdict.error))
        try_again_later(courier);
    if (courier->unanswered == 0) {
        dismiss(request);
    } else if (courier->has_signals) {
        engine_broadcast(courier->engine, &courier->key.address, courier->letters->len, courier->letters->pdata[0]);
    } else {
        for (guint i = 0; i < courier->letters->len; i++)
            engine_submit(courier->engine, courier->letters->pdata[i]);
    }
}

/* Neither is repeated if the write fails, since the message fails with it. */
void outbox_start_successor(Engine *engine, const Record *record, int64_t number)
{
    InstanceId next = {record->write.address, (uint32_t)record->run.ordinal + 1};
    Command commands[] = {
        {.kind = COMMAND_SETTLE,
         .target.address = next.address,
         .step = number,
         .child = text_from(id_format(&next).text)},
        message_command(record, tree_find(record->outbox, &number)),
    };
    g_clear_pointer(&commands[1].id, text_unref);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        engine_submit(engine, g_memdup2(&(Request){.command = commands[i], .done = request_free}, sizeof(Request)));
}

void outbox_send(Engine *engine)
{
    while (g_hash_table_size(engine->couriers) < COURIERS_MAX && feed_peek(engine->outboxes) != NULL) {
        HintKey key = feed_take(engine->outboxes);
        Courier *courier = g_hash_table_lookup(engine->couriers, &key.address);
        if (courier != NULL) {
            courier->key = key;
            courier->is_wanted_again = true;
            continue;
        }
        courier = g_new(Courier, 1);
        *courier = (Courier){
            .reading = {.command.target.address = key.address,
                        .trusts_memory = true,
                        .inspect = collect_letters,
                        .done = send_letters},
            .engine = engine,
            .letters = g_ptr_array_new_with_free_func((GDestroyNotify)request_free),
            .key = key,
        };
        g_hash_table_insert(engine->couriers, &courier->key.address, courier);
        engine_submit(engine, &courier->reading);
    }
}
