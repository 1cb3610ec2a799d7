#include "connection/connection.h"

#include "base/limits.h"
#include "connection/dial.h"
#include "connection/failover.h"
#include "errors.h"
#include "system.h"
#include "wire/websocket.h"

/* A frame is cut at this size, which is far inside the server's limits. */
#define FRAME_CUT_BYTES (2 * MIB)
#define FIRST_PAUSE_MILLISECONDS 20
/* For how long a request is repeated while no server has been reached or one answers 503, and while one is away. */
#define SHORT_PATIENCE_MILLISECONDS 10000
#define RESTART_PATIENCE_MILLISECONDS 60000
/* A certificate takes a person to mend. */
#define UNTRUSTED_PAUSE_MILLISECONDS 2000
#define STATUS_GOING_AWAY 1001

struct Connection {
    const Settings *settings;
    const Listener *listener;
    void *owner;
    Failover failover;

    uv_prepare_t flush;
    uv_timer_t tick;
    uv_timer_t pause;
    uv_async_t dialled;
    int handles;

    bool is_connecting;
    bool has_opened;
    uint64_t next_pause;
    uint64_t retry_after; /* The longest in this round of the addresses. */
    unsigned untrusted;   /* How many attempts in a row have met a bad certificate. */
    Dial *dial;
    pthread_t dialler;
    WebSocket *socket;

    GQueue requests;
    GHashTable *by_number;
    size_t last_number;
    bool has_refused_requests;

    GString *frame;
    size_t frame_place;
    size_t frame_count;
};

Request *request_new(const char *name, size_t count)
{
    Request *request = g_new(Request, 1);
    *request = (Request){.out = g_string_sized_new(200), .link.data = request};
    pack_array(request->out, count + 2);
    pack_string(request->out, name);
    /* The widest form, which the number overwrites. */
    pack_int(request->out, INT64_MAX);
    request->number_place = request->out->len - sizeof(uint64_t);
    return request;
}

void request_free(Request *request)
{
    g_string_free(request->out, TRUE);
    g_free(request);
}

/* ---- Writing ---- */

static void send_frame(Connection *connection)
{
    if (connection->frame_count == 0)
        return;
    pack_array_end(connection->frame, connection->frame_place, connection->frame_count);
    if (connection->socket != NULL)
        websocket_send(connection->socket, connection->frame);
    connection->frame_count = 0;
    if (connection->frame->allocated_len > 2 * FRAME_CUT_BYTES) {
        g_string_free(connection->frame, TRUE);
        connection->frame = g_string_new(NULL);
    }
}

static GString *begin_message(Connection *connection, size_t size)
{
    if (connection->frame->len + size > FRAME_CUT_BYTES)
        send_frame(connection);
    if (connection->frame_count++ == 0)
        connection->frame_place = pack_array_begin(g_string_truncate(connection->frame, 0));
    return connection->frame;
}

GString *connection_post(Connection *connection, const char *name, size_t count)
{
    GString *out = begin_message(connection, 0);
    pack_array(out, count + 1);
    pack_string(out, name);
    return out;
}

static void write_request(Connection *connection, Request *request)
{
    request->is_refused = false;
    if (connection->socket != NULL)
        g_string_append_len(begin_message(connection, request->out->len), request->out->str, request->out->len);
}

static void on_flush(uv_prepare_t *handle)
{
    Connection *connection = handle->data;
    if (connection->listener != NULL && connection->listener->flushing != NULL)
        connection->listener->flushing(connection->owner);
    send_frame(connection);
}

/* ---- Replies ---- */

static void settle(Connection *connection, Request *request, const msgpack_object *result, const pawl_error *error)
{
    g_queue_unlink(&connection->requests, &request->link);
    g_hash_table_remove(connection->by_number, GSIZE_TO_POINTER(request->number));
    if (request->reply != NULL)
        request->reply(request->data, result, error);
    request_free(request);
}

static int64_t patience(const Connection *connection, int64_t otherwise)
{
    return connection->settings->timeout >= 0 ? connection->settings->timeout : otherwise;
}

static bool may_repeat(const Connection *connection, Request *request, int64_t milliseconds)
{
    if (request->repeat == REPEAT_NEVER)
        return false;
    if (request->repeat != REPEAT_A_WHILE && (connection->has_opened || connection->listener != NULL))
        return true;
    uint64_t now = uv_now(connection->tick.loop);
    if (request->troubled_since == 0)
        request->troubled_since = now;
    return now - request->troubled_since + connection->retry_after < (uint64_t)milliseconds;
}

static void take_refusal(Connection *connection, Request *request, const msgpack_object *message)
{
    int status = (int)field_int(message, 2);
    if (status == 503 && !unpack_is(field(message, 3), "busy"))
        failover_refused(&connection->failover);
    if (request == NULL)
        return;
    if (status == 503 && may_repeat(connection, request, patience(connection, SHORT_PATIENCE_MILLISECONDS))) {
        request->is_refused = connection->has_refused_requests = true;
        return;
    }
    g_autoptr(Text) code = field_text(message, 3);
    g_autoptr(Text) detail = field_text(message, 4);
    g_autoptr(Text) id = field_text(message, 5);
    g_autoptr(pawl_error) error =
        error_of_server(status, code != NULL ? code->data : "", detail != NULL ? detail->data : "", text_string(id));
    settle(connection, request, NULL, error);
}

static void take_message(Connection *connection, const msgpack_object *message)
{
    bool is_ok = unpack_is(field(message, 0), "ok");
    if (!is_ok && !unpack_is(field(message, 0), "error")) {
        if (connection->listener != NULL && connection->listener->received != NULL)
            connection->listener->received(connection->owner, message);
        return;
    }
    Request *request = g_hash_table_lookup(connection->by_number, GSIZE_TO_POINTER(field_int(message, 1)));
    if (!is_ok) {
        take_refusal(connection, request, message);
    } else if (request != NULL) {
        /* An agent pays for a move with its live functions, so it stays where any of its work gets done. */
        if (connection->listener != NULL)
            failover_served(&connection->failover);
        settle(connection, request, field(message, 2), NULL);
    }
}

static bool take_frame(Connection *connection, const GString *frame)
{
    g_auto(Unpacker) unpacker;
    unpacker_init(&unpacker, frame->str, frame->len);
    msgpack_object messages;
    if (!unpacker_next(&unpacker, &messages))
        return false;
    for (size_t i = 0; i < field_count(&messages); i++)
        take_message(connection, field(&messages, i));
    return true;
}

/* ---- Opening and closing ---- */

static bool trusts_none(const Connection *connection)
{
    return connection->untrusted >= connection->settings->url_count;
}

static void fail_hopeless_requests(Connection *connection, const pawl_error *cause, bool has_tried_all)
{
    int64_t milliseconds =
        patience(connection, connection->has_opened ? RESTART_PATIENCE_MILLISECONDS : SHORT_PATIENCE_MILLISECONDS);
    bool is_final = (cause->kind == PAWL_REFUSED || trusts_none(connection)) && connection->listener == NULL;
    g_autofree char *urls = g_strjoinv(", ", connection->settings->urls);
    g_autoptr(pawl_error) error =
        error_new(PAWL_UNAVAILABLE, "unavailable", NULL, "No Pawl server answered at %s for %g s (%s). %s", urls,
                  (double)milliseconds / 1000, cause->message,
                  connection->has_opened ? "The call may or may not have applied."
                                         : "Start one with \"pawl serve\", or set PAWL_URL.");
    GList *next = connection->requests.head;
    for (size_t left = connection->requests.length; left > 0; left--) {
        Request *request = next->data;
        next = next->next;
        if (is_final || request->repeat < REPEAT_A_WHILE ||
            (!may_repeat(connection, request, milliseconds) && has_tried_all))
            settle(connection, request, NULL, is_final || connection->retry_after > 0 ? cause : error);
    }
}

static void close_socket(Connection *connection)
{
    if (connection->socket != NULL)
        websocket_close(g_steal_pointer(&connection->socket), STATUS_GOING_AWAY);
}

static void on_pause_over(uv_timer_t *timer);

static void lose(Connection *connection, const pawl_error *cause)
{
    close_socket(connection);
    connection->is_connecting = true;
    bool has_tried_all = failover_closed(&connection->failover);
    connection->untrusted = g_str_equal(cause->code, UNTRUSTED_CODE) ? connection->untrusted + 1 : 0;
    fail_hopeless_requests(connection, cause, has_tried_all);
    uint64_t pause =
        MAX(trusts_none(connection) ? UNTRUSTED_PAUSE_MILLISECONDS : connection->next_pause, connection->retry_after);
    if (connection->listener != NULL && connection->listener->closed != NULL)
        connection->listener->closed(connection->owner, cause);
    connection->is_connecting = connection->listener != NULL || connection->requests.length > 0;
    if (connection->is_connecting)
        uv_timer_start(&connection->pause, on_pause_over, has_tried_all ? pause : 0, 0);
    if (!has_tried_all)
        return;
    connection->next_pause = MIN(connection->next_pause * 2, TICK_MILLISECONDS);
    connection->retry_after = 0;
}

static void leave(Connection *connection, const char *reason)
{
    g_autoptr(pawl_error) cause = error_new(PAWL_UNAVAILABLE, "unavailable", NULL, "%s %s",
                                            connection->settings->urls[connection->failover.place], reason);
    lose(connection, cause);
}

static void on_stir(void *owner)
{
    Connection *connection = owner;
    for (GString *taken; (taken = websocket_take_frame(connection->socket)) != NULL;) {
        g_autoptr(GString) frame = taken;
        connection->next_pause = FIRST_PAUSE_MILLISECONDS;
        failover_answered(&connection->failover);
        if (!take_frame(connection, frame)) {
            leave(connection, "sent a frame that cannot be read");
            return;
        }
    }
    failover_heard(&connection->failover);
    if (websocket_has_ended(connection->socket, NULL))
        leave(connection, "closed the connection");
}

static void release_dial(void *dial)
{
    dial_free(dial);
}

static void open_socket(Connection *connection, Dial *dial)
{
    static const WebSocketOps OPS = {.stir = on_stir, .release = release_dial};
    connection->socket =
        websocket_new(connection->tick.loop, dial->descriptor, WEBSOCKET_CLIENT, &OPS, connection, dial);
    connection->is_connecting = false;
    connection->has_opened = true;
    connection->retry_after = 0;
    connection->frame_count = 0;
    failover_opened(&connection->failover);
    size_t waiting = connection->requests.length;
    if (connection->listener != NULL && connection->listener->opened != NULL)
        connection->listener->opened(connection->owner);
    for (GList *link = connection->requests.head; waiting > 0; link = link->next, waiting--)
        write_request(connection, link->data);
    websocket_feed(connection->socket, dial->early->str, dial->early->len);
    on_stir(connection);
}

static void end_dial(Connection *connection)
{
    Dial *dial = g_steal_pointer(&connection->dial);
    if (dial->error == NULL) {
        open_socket(connection, dial);
        return;
    }
    connection->retry_after = MAX(connection->retry_after, (uint64_t)dial->retry_after);
    lose(connection, dial->error);
    dial_free(dial);
}

static void on_dialled(uv_async_t *handle)
{
    Connection *connection = handle->data;
    pthread_join(connection->dialler, NULL);
    end_dial(connection);
}

static void *run_dial(void *data)
{
    Connection *connection = data;
    dial_run(connection->dial);
    uv_async_send(&connection->dialled);
    return NULL;
}

static void on_pause_over(uv_timer_t *timer)
{
    Connection *connection = timer->data;
    Dial *dial = connection->dial = g_new0(Dial, 1);
    dial->settings = connection->settings;
    dial->url = connection->settings->urls[connection->failover.place];
    dial->timeout = failover_handshake_milliseconds(&connection->failover);
    dial->early = g_string_new(NULL);
    if (!thread_start(&connection->dialler, run_dial, connection, &dial->error))
        end_dial(connection);
}

static void connect_soon(Connection *connection)
{
    connection->is_connecting = true;
    uv_timer_start(&connection->pause, on_pause_over, 0, 0);
}

static void on_tick(uv_timer_t *timer)
{
    Connection *connection = timer->data;
    if (connection->socket == NULL)
        return;
    for (GList *link = connection->requests.head; connection->has_refused_requests && link != NULL; link = link->next)
        if (((Request *)link->data)->is_refused)
            write_request(connection, link->data);
    connection->has_refused_requests = false;
    FailoverAdvice advice =
        failover_tick(&connection->failover, connection->listener != NULL || connection->requests.length > 0);
    if (advice == FAILOVER_PROBE)
        pack_int(connection_post(connection, "pulse", 1), (int64_t)++connection->last_number);
    else if (advice != FAILOVER_STAY)
        leave(connection, advice == FAILOVER_SILENT ? "has stopped answering" : "keeps answering with status 503");
}

Connection *connection_new(uv_loop_t *loop, const Settings *settings, const Listener *listener, void *owner)
{
    Connection *connection = g_new(Connection, 1);
    *connection = (Connection){
        .settings = settings,
        .listener = listener,
        .owner = owner,
        .next_pause = FIRST_PAUSE_MILLISECONDS,
        .by_number = g_hash_table_new(NULL, NULL),
        .frame = g_string_new(NULL),
    };
    failover_init(&connection->failover, settings->url_count);
    uv_prepare_init(loop, &connection->flush);
    uv_timer_init(loop, &connection->tick);
    uv_timer_init(loop, &connection->pause);
    uv_async_init(loop, &connection->dialled, on_dialled);
    connection->flush.data = connection->tick.data = connection->pause.data = connection->dialled.data = connection;
    uv_prepare_start(&connection->flush, on_flush);
    uv_timer_start(&connection->tick, on_tick, TICK_MILLISECONDS, TICK_MILLISECONDS);
    if (listener != NULL)
        connect_soon(connection);
    return connection;
}

static void forget_handle(uv_handle_t *handle)
{
    Connection *connection = handle->data;
    if (--connection->handles > 0)
        return;
    g_hash_table_destroy(connection->by_number);
    g_string_free(connection->frame, TRUE);
    g_free(connection);
}

void connection_close(Connection *connection)
{
    if (connection->dial != NULL) {
        connection->dial->is_cancelled = true;
        pthread_join(connection->dialler, NULL);
        dial_free(connection->dial);
    }
    send_frame(connection);
    close_socket(connection);
    g_autoptr(pawl_error) error =
        error_new(PAWL_STOPPED, "stopped", NULL, "The client was freed. The call may or may not have applied");
    while (connection->requests.head != NULL)
        settle(connection, connection->requests.head->data, NULL, error);
    void *handles[] = {&connection->flush, &connection->tick, &connection->pause, &connection->dialled};
    for (; connection->handles < (int)G_N_ELEMENTS(handles); connection->handles++)
        uv_close(handles[connection->handles], forget_handle);
}

bool connection_is_open(const Connection *connection)
{
    return connection->socket != NULL;
}

unsigned connection_place(const Connection *connection)
{
    return connection->failover.place;
}

void connection_move(Connection *connection, unsigned place)
{
    if (place == connection->failover.place || connection->dial != NULL)
        return;
    if (connection->socket != NULL)
        leave(connection, "is not the address that is wanted");
    connection->failover.place = place;
}

void connection_request(Connection *connection, Request *request, Repeat repeat, Reply *reply, void *data)
{
    request->number = ++connection->last_number;
    request->repeat = repeat;
    request->reply = reply;
    request->data = data;
    uint64_t big_endian = GUINT64_TO_BE(request->number);
    memcpy(request->out->str + request->number_place, &big_endian, sizeof big_endian);
    g_queue_push_tail_link(&connection->requests, &request->link);
    g_hash_table_insert(connection->by_number, GSIZE_TO_POINTER(request->number), request);
    write_request(connection, request);
    if (connection->socket == NULL && !connection->is_connecting)
        connect_soon(connection);
}
