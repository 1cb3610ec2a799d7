#include "api/http/monitoring/live.h"

#include "api/http/routes.h"

#define PAUSE_MILLISECONDS 250
/* Proxies drop a connection that stays silent. */
#define KEEP_ALIVE_SECONDS 20

#define CHANGE "event: change\ndata: {}\n\n"
#define KEEP_ALIVE ":\n\n"

struct Live {
    uv_timer_t timer;
    Engine *engine;
    GHashTable *channels; /* By namespace. */
    bool have_all_changed;
    bool is_stopping;
};

typedef struct {
    GQueue streams;
    bool has_changed;
} Channel;

typedef struct {
    Live *live;
    Exchange *exchange;
    Text *space;
    const char *unsent;
    bool is_suspended;
    GList link;
} Stream;

static void send_text(Stream *stream, const char *text)
{
    if (stream->unsent == NULL || strcmp(text, CHANGE) == 0)
        stream->unsent = text;
    if (!stream->is_suspended)
        return;
    stream->is_suspended = false;
    exchange_cancel_wait(stream->exchange);
    MHD_resume_connection(stream->exchange->connection);
    http_note_work(stream->exchange->http);
}

static void keep_alive(void *stream)
{
    send_text(stream, KEEP_ALIVE);
}

static void announce(uv_timer_t *timer)
{
    Live *live = timer->data;
    GHashTableIter iterator;
    Channel *channel;
    g_hash_table_iter_init(&iterator, live->channels);
    while (g_hash_table_iter_next(&iterator, NULL, (void **)&channel)) {
        channel->has_changed |= live->have_all_changed;
        for (GList *link = channel->has_changed ? channel->streams.head : NULL; link != NULL; link = link->next)
            send_text(link->data, CHANGE);
        channel->has_changed = false;
    }
    live->have_all_changed = false;
}

static void note_change(void *data, const Text *space)
{
    Live *live = data;
    Channel *channel = space != NULL ? g_hash_table_lookup(live->channels, space) : NULL;
    if (space == NULL)
        live->have_all_changed = true;
    else if (channel != NULL)
        channel->has_changed = true;
    else
        return;
    if (!uv_is_active((uv_handle_t *)&live->timer))
        uv_timer_start(&live->timer, announce, PAUSE_MILLISECONDS, 0);
}

static ssize_t read_stream(void *data, G_GNUC_UNUSED uint64_t position, char *buffer, size_t size)
{
    Stream *stream = data;
    if (stream->live->is_stopping || stream->exchange->has_hung_up)
        return MHD_CONTENT_READER_END_OF_STREAM;
    if (stream->unsent != NULL)
        return (ssize_t)g_strlcpy(buffer, g_steal_pointer(&stream->unsent), size);
    stream->is_suspended = true;
    MHD_suspend_connection(stream->exchange->connection);
    exchange_wait(stream->exchange, KEEP_ALIVE_SECONDS, keep_alive, stream);
    return 0;
}

static void stream_free(void *data)
{
    Stream *stream = data;
    Channel *channel = g_hash_table_lookup(stream->live->channels, stream->space);
    g_queue_unlink(&channel->streams, &stream->link);
    if (channel->streams.length == 0)
        g_hash_table_remove(stream->live->channels, stream->space);
    if (g_hash_table_size(stream->live->channels) == 0)
        engine_on_change(stream->live->engine, NULL, NULL);
    text_unref(stream->space);
    g_free(stream);
}

void get_live(Exchange *exchange)
{
    if (g_hash_table_size(exchange->live->channels) == 0)
        engine_on_change(exchange->engine, note_change, exchange->live);
    Stream *stream = g_new(Stream, 1);
    *stream = (Stream){exchange->live, exchange, text_ref(exchange->space), CHANGE, false, {.data = stream}};
    Channel *channel = g_hash_table_lookup(stream->live->channels, stream->space);
    if (channel == NULL) {
        channel = g_new0(Channel, 1);
        g_hash_table_insert(stream->live->channels, text_ref(stream->space), channel);
    }
    g_queue_push_tail_link(&channel->streams, &stream->link);
    struct MHD_Response *response =
        MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, KIB, read_stream, stream, stream_free);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, "text/event-stream");
    MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
    respond(exchange, MHD_HTTP_OK, response);
}

Live *live_new(uv_loop_t *loop, Engine *engine)
{
    Live *live = g_new(Live, 1);
    *live = (Live){.engine = engine, .channels = text_table_new(g_free)};
    uv_timer_init(loop, &live->timer);
    live->timer.data = live;
    return live;
}

void live_stop(Live *live)
{
    live->is_stopping = true;
}

static void live_free(uv_handle_t *timer)
{
    Live *live = timer->data;
    g_hash_table_unref(live->channels);
    g_free(live);
}

void live_close(Live *live)
{
    uv_close((uv_handle_t *)&live->timer, live_free);
}
