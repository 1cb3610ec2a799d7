/* Carries messages between records. A sender has one wave under way at a time, and a wave's messages for one receiver
 * share a write, so they arrive in order whatever fails. */
#include "core/messages.h"
#include "engine/internal.h"

#define COURIERS_MAX 256
#define WAVE_MESSAGES 1024
#define WAVE_BYTES (8 * MIB)

typedef struct {
    Request reading;
    Engine *engine;
    GPtrArray *letters;
    size_t unanswered;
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
    request_clear(request);
    g_free(request);
}

static void dismiss(Courier *courier)
{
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

static void finish_letter(Request *request)
{
    Courier *courier = ((Letter *)request)->courier;
    if (--courier->unanswered > 0)
        return;
    for (guint i = 0; i < courier->letters->len; i++)
        settle(courier->letters->pdata[i]);
    dismiss(courier);
}

static void collect_letters(Request *request, const Record *record)
{
    Courier *courier = (Courier *)request;
    size_t bytes = 0;
    FOR_EACH_NODE (node, record->outbox) {
        const Entry *message = g_tree_node_value(node);
        Letter *letter = g_new(Letter, 1);
        *letter =
            (Letter){{.command = message_command(record, message), .done = finish_letter}, courier, message->number};
        g_ptr_array_add(courier->letters, letter);
        bytes += text_size(message->value);
        if (courier->letters->len == WAVE_MESSAGES || bytes >= WAVE_BYTES)
            break;
    }
}

/* The messages are on disk now. */
static void send_letters(Request *request)
{
    Courier *courier = (Courier *)request;
    courier->unanswered = request->verdict.error == NULL ? courier->letters->len : 0;
    if (courier->unanswered == 0) {
        dismiss(courier);
        return;
    }
    for (guint i = 0; i < courier->letters->len; i++)
        engine_submit(courier->engine, courier->letters->pdata[i]);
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
