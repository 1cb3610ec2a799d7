#include "api/camunda/rest.h"
#include "api/http/entrance/admission.h"
#include "api/http/entrance/auditing.h"
#include "api/http/entrance/door.h"
#include "api/http/entrance/guard.h"
#include "api/http/entrance/shedding.h"
#include "api/http/routes.h"
#include "wire/linger.h"

/* The door does not count a lingering socket, so strangers get only part of the descriptors that it leaves spare. */
#define STRANGERS_LINGERING_MAX 16

struct Http {
    uv_loop_t *loop;
    Engine *engine;
    Cluster *cluster;
    Transfers *transfer;
    Searcher *searcher;
    Sessions *sessions;
    const Access *access;
    Live *live;
    struct MHD_Daemon *daemon;
    uv_poll_t poll;
    uv_timer_t timer;
    uv_timer_t roll_call;
    Door *door;
    int handles;
    bool has_work;
    bool is_stopping;
    GQueue exchanges;
    size_t asides;
};

typedef struct {
    uv_work_t request;
    Http *http;
    void (*work)(void *data);
    void (*done)(void *data);
    void *data;
} Aside;

void http_note_work(Http *http)
{
    http->has_work = true;
}

const Identity *http_identity(const Http *http)
{
    return door_identity(http->door);
}

bool http_is_stopping(const Http *http)
{
    return http->is_stopping;
}

static void run_aside(uv_work_t *request)
{
    const Aside *aside = (Aside *)request;
    aside->work(aside->data);
}

static void finish_aside(uv_work_t *request, G_GNUC_UNUSED int status)
{
    g_autofree Aside *aside = (Aside *)request;
    aside->http->asides--;
    aside->done(aside->data);
}

void http_do_aside(Http *http, void (*work)(void *data), void (*done)(void *data), void *data)
{
    Aside *aside = g_new(Aside, 1);
    *aside = (Aside){.http = http, .work = work, .done = done, .data = data};
    http->asides++;
    uv_queue_work(http->loop, &aside->request, run_aside, finish_aside);
}

bool http_is_working(const Http *http)
{
    return http->asides > 0;
}

static void count_bytes(Exchange *exchange, size_t bytes)
{
    load_hold(exchange->load, &exchange->buffered, bytes);
}

bool http_check_room(const Exchange *exchange, size_t bytes, GError **error)
{
    return bytes <= SMALL_BYTES_MAX || load_admit(exchange->load, exchange->buffered, exchange->urgency, error);
}

bool http_reserve(Exchange *exchange, size_t bytes, GError **error)
{
    if (bytes <= exchange->buffered.bytes)
        return true;
    if (!http_check_room(exchange, bytes, error))
        return false;
    count_bytes(exchange, bytes);
    return true;
}

void http_note_answer(Exchange *exchange, size_t bytes)
{
    count_bytes(exchange, bytes);
    if (exchange->is_suspended) {
        exchange->is_suspended = false;
        MHD_resume_connection(exchange->connection);
        http_note_work(exchange->http);
    }
}

static void refuse_size(Exchange *exchange)
{
    g_clear_error(&exchange->error);
    fail(&exchange->error, PAWL_ERROR_TOO_LARGE, "the body is larger than the limit of %zu MiB", BODY_BYTES_MAX / MIB);
}

/* Only here does libmicrohttpd show the path before it has turned %2F into a slash. */
static void *on_first_line(void *data, const char *target, struct MHD_Connection *connection)
{
    Http *http = data;
    visitor_enter(visitor_of(connection), VISITOR_IN_HEAD);
    Exchange *exchange = g_new(Exchange, 1);
    *exchange = (Exchange){
        .http = http,
        .engine = http->engine,
        .cluster = http->cluster,
        .transfer = http->transfer,
        .searcher = http->searcher,
        .sessions = http->sessions,
        .access = http->access,
        .live = http->live,
        .load = sessions_load(http->sessions),
        .buffered.pool = POOL_BUFFERS,
        .loop = http->loop,
        .connection = connection,
        .raw_path = target == NULL ? g_strdup("") : g_strndup(target, strcspn(target, "?")),
    };
    return exchange;
}

static void take_head(Exchange *exchange, const char *method, const char *path)
{
    exchange->method = method;
    exchange->path = path;
    exchange->upload = g_string_new(NULL);
    exchange->link.data = exchange;
    g_queue_push_tail_link(&exchange->http->exchanges, &exchange->link);
    guard_check(exchange, &exchange->error);
    admission_check(exchange);
    const char *length = exchange_header(exchange, MHD_HTTP_HEADER_CONTENT_LENGTH);
    exchange->is_unread = length != NULL && g_ascii_strtoull(length, NULL, 10) > BODY_BYTES_MAX;
    if (exchange->is_unread && exchange->error == NULL)
        refuse_size(exchange);
    shedding_check_head(exchange);
}

static void drop_upload(Exchange *exchange)
{
    body_clear(&exchange->body);
    if (exchange->upload != NULL)
        g_string_free(g_steal_pointer(&exchange->upload), TRUE);
}

static void on_completed(void *data, struct MHD_Connection *connection, void **state,
                         G_GNUC_UNUSED enum MHD_RequestTerminationCode reason)
{
    Http *http = data;
    Exchange *exchange = g_steal_pointer(state);
    if (exchange == NULL)
        return;
    visitor_enter(visitor_of(connection), VISITOR_IDLE);
    if (exchange->is_unread && (exchange->caller != NULL || linger_count() < STRANGERS_LINGERING_MAX))
        linger(http->loop, MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    if (exchange->link.data != NULL)
        g_queue_unlink(&http->exchanges, &exchange->link);
    auditing_end(exchange);
    count_bytes(exchange, 0);
    load_hold(exchange->load, &exchange->share, 0);
    drop_upload(exchange);
    g_clear_pointer(&exchange->response, MHD_destroy_response);
    g_clear_error(&exchange->error);
    g_clear_error(&exchange->dismissal);
    caller_unref(exchange->caller);
    text_unref(exchange->space);
    text_unref(exchange->idempotency_key);
    text_unref(exchange->trace);
    g_clear_pointer(&exchange->rest, rest_free);
    g_free(exchange->raw_path);
    g_free(exchange->id);
    g_free(exchange);
}

/* Once the request is refused, the rest of its body is discarded. What is open to all has no use for one. */
static void take_upload(Exchange *exchange, const char *bytes, size_t size)
{
    if (exchange->need == NEED_NOTHING)
        return;
    if (exchange->error == NULL && exchange->upload->len + size > BODY_BYTES_MAX)
        refuse_size(exchange);
    if (exchange->error == NULL && shedding_check_body(exchange, exchange->upload->len + size))
        g_string_append_len(exchange->upload, bytes, (gssize)size);
    else
        drop_upload(exchange);
    count_bytes(exchange, exchange->upload == NULL ? 0 : exchange->upload->len);
}

static void come_back(void *exchange, G_GNUC_UNUSED const GError *error)
{
    ((Exchange *)exchange)->has_awaited_engine = true;
    http_note_answer(exchange, ((Exchange *)exchange)->buffered.bytes);
}

static void handle(Exchange *exchange)
{
    bool is_new = !exchange->has_awaited_engine && exchange->audit == NULL;
    if (is_new)
        shedding_enter(exchange);
    if (exchange->error == NULL && is_new && engine_await_catching_up(exchange->engine, come_back, exchange))
        return;
    if (exchange->error == NULL && exchange->http->is_stopping)
        fail(&exchange->error, PAWL_ERROR_BUSY, "the server is stopping");
    if (auditing_await_entry(exchange))
        return;
    if (!rest_handle(exchange) && exchange->error == NULL)
        routes_handle(exchange);
    drop_upload(exchange);
    if (exchange->error != NULL && exchange->response == NULL)
        respond_error(exchange, exchange->error, NULL);
}

static enum MHD_Result on_request(void *data, struct MHD_Connection *connection, const char *path, const char *method,
                                  G_GNUC_UNUSED const char *version, const char *upload, size_t *upload_size,
                                  void **state)
{
    Http *http = data;
    Exchange *exchange = *state;
    Visitor *visitor = visitor_of(connection);
    if (exchange->method == NULL) {
        take_head(exchange, method, path);
        if (exchange->caller != NULL)
            visitor_trust(visitor);
        visitor_enter(visitor, VISITOR_IN_BODY);
        if (!exchange->is_unread)
            return MHD_YES;
    } else if (*upload_size > 0) {
        take_upload(exchange, upload, *upload_size);
        visitor_note_body(visitor, *upload_size);
        *upload_size = 0;
        return MHD_YES;
    }
    visitor_enter(visitor, VISITOR_SERVED);
    admission_enforce(exchange);
    if (exchange->response == NULL)
        handle(exchange);
    if (exchange->response == NULL || auditing_await_outcome(exchange)) {
        exchange->is_suspended = true;
        MHD_suspend_connection(connection);
        return MHD_YES;
    }
    /* From here on it is a session, and not an answer to wait for. */
    if (exchange->status == MHD_HTTP_SWITCHING_PROTOCOLS) {
        g_queue_unlink(&http->exchanges, &exchange->link);
        exchange->link.data = NULL;
        load_hold(exchange->load, &exchange->share, 0);
    }
    exchange->is_answering = true;
    return MHD_queue_response(connection, exchange->status, exchange->response);
}

static void on_ready(uv_poll_t *poll, G_GNUC_UNUSED int status, G_GNUC_UNUSED int events)
{
    http_note_work(poll->data);
}

static void on_time(uv_timer_t *timer)
{
    http_note_work(timer->data);
}

bool http_flush(Http *http)
{
    if (!http->has_work)
        return false;
    http->has_work = false;
    MHD_run(http->daemon);
    MHD_UNSIGNED_LONG_LONG timeout;
    if (MHD_get_timeout(http->daemon, &timeout) == MHD_YES)
        uv_timer_start(&http->timer, on_time, timeout, 0);
    else
        uv_timer_stop(&http->timer);
    return true;
}

static void stir(void *http)
{
    http_note_work(http);
}

static void on_roll_call(uv_timer_t *timer)
{
    sessions_call_roll(((Http *)timer->data)->sessions);
}

Http *http_new(uv_loop_t *loop, Engine *engine, Cluster *cluster, Transfers *transfer, Searcher *searcher,
               Sessions *sessions, const Access *access, const DoorSettings *door)
{
    Http *http = g_new(Http, 1);
    *http = (Http){.loop = loop,
                   .engine = engine,
                   .cluster = cluster,
                   .transfer = transfer,
                   .searcher = searcher,
                   .sessions = sessions,
                   .access = access,
                   .handles = 3};
    http->door = door_new(loop, door, stir, http);
    unsigned idle_seconds = (unsigned)((door->idle_timeout + SECOND - 1) / SECOND);
    http->daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME | MHD_ALLOW_UPGRADE, 0, NULL, NULL,
        on_request, http, MHD_OPTION_NOTIFY_CONNECTION, door_notify, http->door, MHD_OPTION_NOTIFY_COMPLETED,
        on_completed, http, MHD_OPTION_URI_LOG_CALLBACK, on_first_line, http, MHD_OPTION_CONNECTION_LIMIT,
        (unsigned)INT_MAX, MHD_OPTION_CONNECTION_TIMEOUT, idle_seconds, MHD_OPTION_END);
    if (http->daemon == NULL) {
        door_close(http->door);
        g_free(http);
        return NULL;
    }
    http->live = live_new(loop, engine);
    uv_poll_init(loop, &http->poll, MHD_get_daemon_info(http->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd);
    uv_timer_init(loop, &http->timer);
    uv_timer_init(loop, &http->roll_call);
    http->poll.data = http->timer.data = http->roll_call.data = http;
    uv_timer_start(&http->roll_call, on_roll_call, (uint64_t)door->idle_timeout / 2, (uint64_t)door->idle_timeout / 2);
    door_open(http->door, http->daemon);
    uv_poll_start(&http->poll, UV_READABLE, on_ready);
    return http;
}

void http_review_callers(Http *http)
{
    FOR_EACH_LINK (link, &http->exchanges)
        admission_reconsider(link->data);
}

void http_stop(Http *http)
{
    http->is_stopping = true;
    live_stop(http->live);
    door_stop(http->door);
    FOR_EACH_LINK (link, &http->exchanges)
        exchange_end_wait(link->data);
}

bool http_has_unsent(const Http *http)
{
    FOR_EACH_LINK (link, &http->exchanges) {
        const Exchange *exchange = link->data;
        if (exchange->is_suspended || exchange->response != NULL)
            return true;
    }
    return door_has_unsent(http->door);
}

static void forget(uv_handle_t *handle)
{
    Http *http = handle->data;
    if (--http->handles == 0)
        g_free(http);
}

void http_close(Http *http)
{
    MHD_run(http->daemon);
    uv_close((uv_handle_t *)&http->poll, forget);
    uv_close((uv_handle_t *)&http->timer, forget);
    uv_close((uv_handle_t *)&http->roll_call, forget);
    MHD_stop_daemon(http->daemon);
    door_close(http->door);
    live_close(http->live);
}
