/* Carries messages between records. A sender has one wave under way at a time, and a wave's messages for one receiver
 * share a write, so they arrive in order whatever fails. Signals have waves of their own, and go one after another.
 * A courier never waits for another, so records that signal each other cannot block each other. */
#include "core/messages.h"
#include "engine/internal.h"
#include "engine/models/routing.h"

#define COURIERS_MAX 256
#define WAVE_MESSAGES 1024
#define WAVE_BYTES (8 * MIB)

typedef struct {
    Request reading;
    Engine *engine;
    GPtrArray *letters;
    size_t unanswered;
    bool has_signals;
    bool is_followed; /* An errand waits for one of its letters. */
    bool is_wanted_again;
    HintKey key;
} Courier;

typedef struct {
    Request request;
    Courier *courier;
    int64_t number;
} Letter;

static void request_free(Request *request)
{
    if (request->errand != NULL)
        errand_release(request->errand);
    request_clear(request);
    g_free(request);
}

static void dismiss(Request *reading)
{
    Courier *courier = (Courier *)reading;
    Engine *engine = courier->engine;
    g_hash_table_remove(engine->couriers, &courier->key.address);
    if (courier->is_wanted_again)
        feed_change(engine->outboxes, &courier->key, true);
    g_ptr_array_unref(courier->letters);
    request_clear(&courier->reading);
    g_free(courier);
}

static void settle(const Letter *letter)
{
    const Request *request = &letter->request;
    const GError *error = request->verdict.error;
    if (error != NULL && error_is_passing(error)) {
        engine_recover(letter->courier->engine);
        return;
    }
    InstanceId receiver = {request->command.target.address, request->verdict.ordinal};
    engine_insist(letter->courier->engine, (Command){
                                               .kind = COMMAND_SETTLE,
                                               .target.address = letter->courier->key.address,
                                               .step = letter->number,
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
    size_t bytes = 0;
    FOR_EACH_NODE (node, record->outbox) {
        const Entry *message = g_tree_node_value(node);
        bool is_signal = message->type == ENTRY_SIGNAL_THROWN;
        if (courier->letters->len > 0 && is_signal != courier->has_signals)
            break;
        Letter *letter = g_new(Letter, 1);
        *letter = (Letter){.courier = courier, .number = message->number};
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
    if (request->verdict.error != NULL)
        errands_abandon(courier->engine);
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
            .reading = {.command.target.address = key.address, .inspect = collect_letters, .done = send_letters},
            .engine = engine,
            .letters = g_ptr_array_new_with_free_func((GDestroyNotify)request_free),
            .key = key,
        };
        g_hash_table_insert(engine->couriers, &courier->key.address, courier);
        engine_submit(engine, &courier->reading);
    }
}
