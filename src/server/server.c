#include "server/server.h"

#include "alerts/alerts.h"
#include "api/connection/sandbox/clock.h"
#include "api/http/entrance/door.h"
#include "api/http/http.h"
#include "base/error.h"
#include "base/log.h"
#include "base/memory.h"
#include "cluster/index_reports.h"
#include "cluster/keeper.h"
#include "cluster/transfer/transfer.h"
#include "engine/audit/audit.h"
#include "server/archive.h"
#include "server/certificates.h"
#include "server/listener.h"
#include "server/loop.h"
#include "server/offline.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

/* How long a stopping server waits for peers to read their answers. */
#define DRAIN_MILLISECONDS 3000
/* How long it waits for the catalogs before it answers all the same, if only to say what is wrong. */
#define READY_MILLISECONDS 3000
/* How often a server that starts or stops looks at its deadlines. */
#define GLANCE_MILLISECONDS 10
/* Rounds of engine and APIs in a row, before the loop gets to look at its sockets again. */
#define ROUNDS_MAX 4
/* How long the sandbox sleeps at most. It is not told when a worker has ceased to poll. */
#define SANDBOX_SLEEP_MILLISECONDS 250
#define DEFAULT_THREADS_MAX 16U
/* Memory goes back to the system this often, and once nothing has been written for a while. */
#define TRIM_SECONDS 15
#define SHRINK_AFTER_SECONDS 2

typedef struct {
    Loop loop;
    uv_prepare_t before_sleep;
    uv_timer_t alarm;
    uv_timer_t trim;
    uv_signal_t signals[2];
    VirtualClock *clock; /* NULL but in the sandbox. */
    Engine *engine;
    Cluster *cluster;
    Transfers *transfer;
    Searcher *searcher;
    SearchIndex *index; /* NULL without --search. */
    Load load;
    Sessions *sessions;
    Alerts *alerts;
    Access *access;
    const Settings *settings;
    ServerChore *chore; /* In place of serving. */
    bool has_begun_chore;
    bool is_exposed;
    Http *http;        /* NULL until it is ready. Connections wait in the listener's queue meanwhile. */
    DoorSettings door; /* Its listener is -1 once `http` has it. */
    Certificates certificates;
    const char *url;
    GError *error;
    int64_t ready_by;    /* 0 until the cluster has started. */
    int64_t drain_until; /* 0 until it is told to stop. */
    bool has_drained;
    uint64_t reviews;
    uint64_t reviewed_writes;
    uint64_t quiet_seconds;
    uint8_t random[4096];
    size_t random_left;
} Server;

static int64_t read_clock(void *server)
{
    const VirtualClock *clock = ((Server *)server)->clock;
    return clock != NULL ? clock->now : g_get_real_time() / 1000;
}

static int64_t read_steady_clock(G_GNUC_UNUSED void *server)
{
    return steady_now();
}

static void draw_random(void *context, void *bytes, size_t size)
{
    Server *server = context;
    if (server->random_left < size) {
        random_fill(server->random, sizeof server->random);
        server->random_left = sizeof server->random;
    }
    server->random_left -= size;
    memcpy(bytes, server->random + server->random_left, size);
}

static void wake_loop(void *context)
{
    uv_async_send(&((Server *)context)->loop.wake);
}

static void send_frame(void *context, NodeId node, const GString *frame)
{
    cluster_send(((Server *)context)->cluster, node, frame);
}

static void on_alarm(G_GNUC_UNUSED uv_timer_t *timer)
{
}

static void begin_stopping(Server *server)
{
    if (server->drain_until != 0)
        return;
    server->drain_until = steady_now() + DRAIN_MILLISECONDS;
    if (server->http != NULL)
        http_stop(server->http);
    sessions_stop(server->sessions);
    alerts_stop(server->alerts);
    engine_stop(server->engine);
    if (server->index != NULL)
        search_index_stop(server->index);
    transfer_stop(server->transfer);
    cluster_stop(server->cluster);
}

static void go_on_with_chore(Server *server)
{
    if (!server->has_begun_chore &&
        (access_is_lost(server->access) || access_check_known(server->access, &server->error))) {
        server->has_begun_chore = true;
        server->chore->begin(server->chore, server->engine, server->access);
    }
    if (server->chore->is_done || server->error != NULL)
        begin_stopping(server);
}

static void go_on_starting(Server *server)
{
    if (server->ready_by == 0 && cluster_has_started(server->cluster))
        server->ready_by = steady_now() + READY_MILLISECONDS;
    if (cluster_refusal(server->cluster) != NULL) {
        server->error = g_error_copy(cluster_refusal(server->cluster));
    } else if (server->ready_by != 0 && (engine_status(server->engine).is_ready || steady_now() >= server->ready_by)) {
        if (server->chore != NULL) {
            go_on_with_chore(server);
            return;
        }
        if (server->is_exposed && access_has_no_tokens(server->access)) {
            offline_ask_for_token(server->settings, &server->error);
            begin_stopping(server);
            return;
        }
        if (server->is_exposed && server->settings->tls_cert == NULL)
            log_event(LOG_WARNING, "server.unencrypted", NULL,
                      "tokens reach %s in the clear. Give --tls-cert, unless a proxy in front of it ends TLS",
                      server->url);
        server->http = http_new(&server->loop.uv, server->engine, server->cluster, server->transfer, server->searcher,
                                server->sessions, server->access, &server->door);
        server->door.listener = -1;
        if (server->http == NULL)
            fail(&server->error, PAWL_ERROR_BUSY, "the HTTP server could not start");
        else
            g_print("Pawl is listening on %s\n", server->url);
    }
    if (server->error != NULL)
        loop_end(&server->loop);
}

static bool is_idle(const Server *server)
{
    return engine_is_idle(server->engine) && (server->index == NULL || search_index_is_idle(server->index));
}

/* Answers what was accepted, gives back what its agents held, and leaves. With other nodes, the cluster has by then
 * handed over by itself, since their writes would never let the engine become idle. */
static void go_on_stopping(Server *server)
{
    bool is_late = steady_now() >= server->drain_until;
    if (is_late)
        cluster_leave(server->cluster);
    if (!is_idle(server) || (server->http != NULL && http_is_working(server->http)))
        return;
    if (server->has_drained) {
        cluster_leave(server->cluster);
        if (cluster_has_left(server->cluster) || steady_now() >= server->drain_until + DRAIN_MILLISECONDS)
            loop_end(&server->loop);
    } else if (is_late || server->http == NULL ||
               (!http_has_unsent(server->http) && !sessions_have_unsent(server->sessions))) {
        server->has_drained = true;
        sessions_close(server->sessions);
        wake_loop(server);
    }
}

static void follow_tokens(Server *server)
{
    if (!access_refresh(server->access) || server->http == NULL)
        return;
    sessions_review_callers(server->sessions, server->access);
    http_review_callers(server->http);
}

/* Runs after all input of one pass of the loop, so whatever arrived together shares a commit and a frame. */
static void before_sleep(uv_prepare_t *prepare)
{
    Server *server = prepare->data;
    int64_t sleep = 0;
    bool has_more = true;
    for (int round = 0; has_more && round < ROUNDS_MAX; round++) {
        if (server->clock != NULL)
            sessions_prepare_turn(server->sessions);
        sleep = engine_turn(server->engine);
        follow_tokens(server);
        has_more = sessions_flush(server->sessions);
        has_more = (server->http != NULL && http_flush(server->http)) || has_more;
        if (server->clock != NULL && !has_more && server->http != NULL && engine_status(server->engine).is_ready &&
            !http_is_working(server->http))
            has_more = sessions_pass_time(server->sessions);
    }
    if (server->clock != NULL && (sleep < 0 || sleep > SANDBOX_SLEEP_MILLISECONDS))
        sleep = SANDBOX_SLEEP_MILLISECONDS;
    if (server->drain_until != 0 && !has_more)
        go_on_stopping(server);
    else if (server->drain_until == 0 && server->http == NULL)
        go_on_starting(server);
    if (has_more || server->drain_until != 0 || server->http == NULL)
        sleep = has_more ? 0 : GLANCE_MILLISECONDS;
    if (sleep >= 0)
        uv_timer_start(&server->alarm, on_alarm, (uint64_t)sleep, 0);
    else
        uv_timer_stop(&server->alarm);
    loop_prepare_to_sleep(&server->loop, has_more);
}

static void on_signal(uv_signal_t *handle, G_GNUC_UNUSED int number)
{
    begin_stopping(handle->data);
}

static void review_memory(uv_timer_t *timer)
{
    Server *server = timer->data;
    uint64_t writes = engine_count_writes(server->engine);
    server->quiet_seconds = writes == server->reviewed_writes ? server->quiet_seconds + 1 : 0;
    server->reviewed_writes = writes;
    bool shrinks = server->quiet_seconds == SHRINK_AFTER_SECONDS;
    if (++server->reviews % TRIM_SECONDS != 0 && !shrinks)
        return;
    memory_begin_giving_back();
    if (shrinks)
        engine_shrink(server->engine);
    memory_end_giving_back();
}

static void start_loop(Server *server)
{
    const int stop_signals[] = {SIGTERM, SIGINT};
    loop_init(&server->loop);
    uv_prepare_init(&server->loop.uv, &server->before_sleep);
    uv_timer_init(&server->loop.uv, &server->alarm);
    uv_timer_init(&server->loop.uv, &server->trim);
    server->trim.data = server;
    uv_timer_start(&server->trim, review_memory, SECOND, SECOND);
    server->before_sleep.data = server;
    uv_prepare_start(&server->before_sleep, before_sleep);
    for (size_t i = 0; i < G_N_ELEMENTS(stop_signals); i++) {
        uv_signal_init(&server->loop.uv, &server->signals[i]);
        server->signals[i].data = server;
        uv_signal_start(&server->signals[i], on_signal, stop_signals[i]);
    }
}

static void shut_down(Server *server)
{
    uv_close((uv_handle_t *)&server->before_sleep, NULL);
    uv_timer_stop(&server->trim);
    uv_timer_start(&server->alarm, on_alarm, GLANCE_MILLISECONDS, GLANCE_MILLISECONDS);
    engine_stop(server->engine);
    sessions_close(server->sessions);
    if (server->index != NULL)
        search_index_stop(server->index);
    transfer_stop(server->transfer);
    alerts_close(server->alerts);
    cluster_close(server->cluster);
    uv_run(&server->loop.uv, UV_RUN_NOWAIT);
    for (engine_turn(server->engine); !is_idle(server); engine_turn(server->engine))
        uv_run(&server->loop.uv, UV_RUN_ONCE);
    if (server->http != NULL)
        http_close(server->http);
    if (server->door.listener >= 0)
        close(server->door.listener);
    sessions_free(server->sessions);
    alerts_free(server->alerts);
    cluster_free(server->cluster);
    transfer_free(server->transfer);
    if (server->index != NULL)
        search_index_close(server->index);
    access_free(server->access);
    searcher_free(server->searcher);
    engine_free(server->engine);
    certificates_close(&server->certificates);
    uv_close((uv_handle_t *)&server->alarm, NULL);
    uv_close((uv_handle_t *)&server->trim, NULL);
    uv_close((uv_handle_t *)&server->loop.wake, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(server->signals); i++)
        uv_close((uv_handle_t *)&server->signals[i], NULL);
    uv_run(&server->loop.uv, UV_RUN_DEFAULT);
    uv_loop_close(&server->loop.uv);
}

static unsigned count_threads(const Settings *settings)
{
    return settings->threads != 0 ? (unsigned)settings->threads : MIN(g_get_num_processors(), DEFAULT_THREADS_MAX);
}

static bool run(const Settings *settings, int listener, const char *url, VirtualClock *clock, ServerChore *chore,
                GError **error)
{
    g_autofree char *public_url = listener_public_url(url, settings->peer_listen);
    ClusterSettings cluster = {.node = random_id(),
                               .url = public_url,
                               .stores = settings->stores,
                               .mirrors = settings->mirrors,
                               .peer_listen = settings->peer_listen,
                               .admits_uncertified = settings->peer_cert_is_optional};
    g_autofree Server *server = g_new0(Server, 1);
    if (!certificates_load(&server->certificates, settings, error)) {
        close(listener);
        return false;
    }
    cluster.identity = server->certificates.for_peers;
    server->door =
        (DoorSettings){listener, server->certificates.for_clients, settings->request_timeout, settings->idle_timeout};
    server->clock = clock;
    server->url = url;
    server->settings = settings;
    server->chore = chore;
    server->is_exposed = listener_is_exposed(url);
    start_loop(server);
    certificates_watch(&server->certificates, &server->loop.uv);
    /* In the sandbox the store has no thread, so a turn of the engine leaves nothing under way. */
    server->engine = engine_new(&(EngineHost){server, read_clock, read_steady_clock, draw_random,
                                              clock != NULL ? NULL : wake_loop, settings->event_hold, cluster.node,
                                              send_frame, settings->receipt_life, count_threads(settings)});
    server->access = access_new(server->engine, server->is_exposed);
    audit_begin(server->engine, (AuditBounds){settings->audit_age, settings->audit_entries});
    server->searcher = searcher_new(server->engine);
    server->cluster = cluster_new(&server->loop.uv, server->engine, &cluster);
    server->transfer = transfer_new(server->cluster);
    if (settings->search != NULL) {
        server->index = search_index_new(&server->loop.uv, server->engine, settings->search);
        searcher_use_index(server->searcher, server->index);
        index_reports_connect(server->cluster, server->index);
    }
    server->load.budget = (size_t)settings->request_memory * MIB;
    server->sessions = sessions_new(&server->loop.uv, server->engine, &server->load, clock);
    server->alerts = alerts_new(&server->loop.uv, server->engine);
    Archiver *archiver =
        settings->archive == NULL ? NULL : archiver_new(&server->loop.uv, settings->archive, cluster.node);
    if (!settings->keeps_all)
        engine_begin_sweeping(server->engine, archiver);
    loop_run(&server->loop, server->engine);
    shut_down(server);
    archiver_free(archiver);
    if (server->error == NULL)
        return true;
    g_propagate_error(error, server->error);
    return false;
}

bool server_run(const Settings *settings, int listener, const char *url, VirtualClock *clock, GError **error)
{
    return run(settings, listener, url, clock, NULL, error);
}

bool server_do_chore(const Settings *settings, ServerChore *chore, GError **error)
{
    (void)signal(SIGPIPE, SIG_IGN);
    g_auto(Settings) defaults;
    settings_init(&defaults);
    Settings bare = defaults;
    bare.stores = settings->stores;
    bare.mirrors = settings->mirrors;
    bare.event_hold = settings->event_hold;
    bare.keeps_all = true;
    return run(&bare, -1, g_get_prgname(), NULL, chore, error) &&
           (chore->is_done || fail(error, PAWL_ERROR_BUSY, "it was interrupted"));
}
