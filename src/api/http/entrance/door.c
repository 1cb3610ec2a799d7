#include "api/http/entrance/door.h"

#include "base/containers.h"
#include "base/limits.h"
#include "base/log.h"
#include "cluster/links/endpoint.h"
#include "tls/tunnel.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <sys/resource.h>
#include <unistd.h>

#define CONNECTIONS_MAX 30000
#define STRANGERS_MAX 4096
/* A body must grow by this much in each request timeout. */
#define BODY_STRIDE_BYTES (16 * KIB)
/* Descriptors that connections leave for the store and the loop. */
#define SPARE_DESCRIPTORS 64
/* The socket, and both ends of the tunnel. */
#define DESCRIPTORS_WITH_TLS 3
/* For each pass of the loop, so that those who have come get to speak before the next can push them out. */
#define ARRIVALS_MAX 16
/* Among this many of the oldest strangers, the one goes whose host has the most. */
#define CANDIDATES_MAX 64
#define TICKS_IN_A_TIMEOUT 4
#define KEEP_ALIVE_PROBES 4
#define WARN_EVERY (60 * SECOND)
#define NEVER INT64_MAX

#define ANSWER(status, title, headers, code, detail)                                                                   \
    "HTTP/1.1 " #status " " title "\r\nContent-Type: application/problem+json\r\nConnection: close\r\n" headers "\r\n" \
    "{\"type\":\"about:blank\",\"title\":\"" title "\",\"status\":" #status ",\"code\":\"" code                        \
    "\",\"detail\":\"" detail "\"}\n"

static const char NOT_TLS[] = ANSWER(400, "Bad Request", "", "invalid", "this port speaks TLS. Use https://");
static const char TOO_SLOW[] = ANSWER(408, "Request Timeout", "", "timeout", "the request came too slowly");
static const char FULL[] =
    ANSWER(503, "Service Unavailable", "Retry-After: 1\r\n", "busy", "the server has too many connections");

struct Door {
    DoorSettings settings;
    struct MHD_Daemon *daemon;
    void (*stir)(void *data);
    void *data;
    uv_poll_t poll;
    uv_timer_t ticker;
    int handles;
    /* Time is counted in ticks, so that a server that has itself stood still blames nobody. */
    int64_t tick;
    int64_t now;
    int64_t warn_at;
    unsigned capacity;
    GQueue visitors;
    /* Those that may have to make room, the oldest first. */
    GQueue strangers;
    GQueue resting;
    GHashTable *strangers_by_host;
    Visitor *arriving; /* While the daemon is being given it. */
};

struct Visitor {
    Door *door;
    Endpoint peer;
    char host[INET6_ADDRSTRLEN];
    int socket; /* The daemon's, or -1. */
    Tunnel *tunnel;
    VisitorStage stage;
    int64_t deadline;
    size_t body_bytes; /* Since the deadline was set. */
    bool is_trusted;
    GList link; /* Its data is NULL once it has been thrown out. */
    GList place;
    GQueue *line; /* Where `place` is, or NULL. */
};

static int strangers_from(const Door *door, const char *host)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(door->strangers_by_host, host));
}

static void count_stranger(Door *door, const char *host, int change)
{
    int count = strangers_from(door, host) + change;
    if (count == 0)
        g_hash_table_remove(door->strangers_by_host, host);
    else
        g_hash_table_insert(door->strangers_by_host, g_strdup(host), GINT_TO_POINTER(count));
}

static void line_up(Visitor *visitor, GQueue *line)
{
    Door *door = visitor->door;
    if (visitor->line == line || visitor->link.data == NULL)
        return;
    if (visitor->line == &door->strangers || line == &door->strangers)
        count_stranger(door, visitor->host, line == &door->strangers ? 1 : -1);
    if (visitor->line != NULL)
        g_queue_unlink(visitor->line, &visitor->place);
    if (line != NULL)
        g_queue_push_tail_link(line, &visitor->place);
    visitor->line = line;
}

static void allow(Visitor *visitor, int64_t span)
{
    visitor->deadline = visitor->door->now + span + visitor->door->tick;
    visitor->body_bytes = 0;
}

void visitor_enter(Visitor *visitor, VisitorStage stage)
{
    const DoorSettings *settings = &visitor->door->settings;
    if (stage == VISITOR_SERVED)
        visitor->deadline = NEVER;
    else if (stage != VISITOR_IN_HEAD || visitor->stage != VISITOR_NEW)
        allow(visitor, stage == VISITOR_IDLE ? settings->idle_timeout : settings->request_timeout);
    visitor->stage = stage;
    if (visitor->is_trusted)
        line_up(visitor, stage == VISITOR_IDLE ? &visitor->door->resting : NULL);
}

void visitor_note_body(Visitor *visitor, size_t bytes)
{
    visitor->body_bytes += bytes;
    if (visitor->stage == VISITOR_IN_BODY && visitor->body_bytes >= BODY_STRIDE_BYTES)
        allow(visitor, visitor->door->settings.request_timeout);
}

void visitor_trust(Visitor *visitor)
{
    visitor->is_trusted = true;
    line_up(visitor, NULL);
}

Visitor *visitor_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

const char *visitor_host(const Visitor *visitor)
{
    return visitor->host;
}

bool visitor_is_tls(const Visitor *visitor)
{
    return visitor->door->settings.identity != NULL;
}

/* ---- Leaving ---- */

/* It no longer counts, and lasts only until the daemon has noticed. */
static void throw_out(Visitor *visitor)
{
    Door *door = visitor->door;
    line_up(visitor, NULL);
    if (visitor->link.data != NULL)
        g_queue_unlink(&door->visitors, &visitor->link);
    visitor->link.data = NULL;
    if (visitor->socket >= 0) {
        shutdown(visitor->socket, SHUT_RDWR);
        door->stir(door->data);
    }
    g_clear_pointer(&visitor->tunnel, tunnel_close);
    if (visitor->socket < 0)
        g_free(visitor);
}

/* A tunnel may still have the last answer to deliver. */
static void note_closed(Visitor *visitor)
{
    visitor->socket = -1;
    if (visitor->tunnel != NULL)
        visitor_enter(visitor, VISITOR_IDLE);
    else
        throw_out(visitor);
}

void door_notify(void *door, G_GNUC_UNUSED struct MHD_Connection *connection, void **context,
                 enum MHD_ConnectionNotificationCode code)
{
    if (code == MHD_CONNECTION_NOTIFY_STARTED)
        *context = g_steal_pointer(&((Door *)door)->arriving);
    else if (*context != NULL)
        note_closed(g_steal_pointer(context));
}

static void time_out(Visitor *visitor)
{
    if (visitor->socket >= 0 && (visitor->stage == VISITOR_IN_HEAD || visitor->stage == VISITOR_IN_BODY))
        send(visitor->socket, TOO_SLOW, strlen(TOO_SLOW), MSG_NOSIGNAL);
    log_event(LOG_DEBUG, "http.timeout", LOG_FIELDS("peer", visitor->host), "a connection from %s has timed out",
              visitor->host);
    throw_out(visitor);
}

static Visitor *choose_stranger(const Door *door)
{
    Visitor *chosen = NULL;
    int most = 0;
    const GList *place = door->strangers.head;
    for (int seen = 0; place != NULL && seen < CANDIDATES_MAX; seen++, place = place->next) {
        int count = strangers_from(door, ((Visitor *)place->data)->host);
        if (count > most) {
            most = count;
            chosen = place->data;
        }
    }
    return chosen;
}

static bool make_room(Door *door)
{
    if (door->now >= door->warn_at) {
        door->warn_at = door->now + WARN_EVERY;
        log_event(LOG_WARNING, "http.crowded", NULL,
                  "closing connections to make room: %u are open, and %u of them have made no valid request",
                  door->visitors.length, door->strangers.length);
    }
    /* A few strangers are more likely clients that have only just come. */
    bool spares_strangers = door->strangers.length <= ARRIVALS_MAX && door->resting.length > 0;
    Visitor *loser = spares_strangers ? door->resting.head->data : choose_stranger(door);
    if (loser != NULL)
        throw_out(loser);
    return loser != NULL;
}

/* ---- Arriving ---- */

static void hand_over(void *data, int socket)
{
    Visitor *visitor = data;
    Door *door = visitor->door;
    visitor->socket = socket;
    door->arriving = visitor;
    /* If it fails, it closes the socket. */
    MHD_add_connection(door->daemon, socket, &visitor->peer.any, sizeof visitor->peer);
    if (door->arriving != NULL)
        note_closed(g_steal_pointer(&door->arriving));
    door->stir(door->data);
}

static void on_tunnel_ended(void *visitor)
{
    throw_out(visitor);
}

static void on_knock(uv_poll_t *poll, int status, int events);

static void on_tick(uv_timer_t *ticker)
{
    Door *door = ticker->data;
    door->now += door->tick;
    for (GList *link = door->visitors.head, *next; link != NULL; link = next) {
        next = link->next;
        if (((Visitor *)link->data)->deadline <= door->now)
            time_out(link->data);
    }
    if (door->settings.listener >= 0 && !uv_is_active((uv_handle_t *)&door->poll))
        uv_poll_start(&door->poll, UV_READABLE, on_knock);
    if (door->visitors.length == 0)
        uv_timer_stop(ticker);
}

/* A listener on IPv6 sees a client of IPv4 at ::ffff:a.b.c.d. */
static void name_host(Visitor *visitor)
{
    const struct in6_addr *six = &visitor->peer.six.sin6_addr;
    if (visitor->peer.any.sa_family == AF_INET6 && IN6_IS_ADDR_V4MAPPED(six))
        uv_inet_ntop(AF_INET, &six->s6_addr[sizeof *six - sizeof(struct in_addr)], visitor->host, sizeof visitor->host);
    else
        uv_ip_name(&visitor->peer.any, visitor->host, sizeof visitor->host);
}

static void turn_away(const Door *door, int socket)
{
    /* Closing with unread input would reset the connection. */
    char request[4 * KIB];
    if (door->settings.identity == NULL && recv(socket, request, sizeof request, 0) != 0)
        send(socket, FULL, strlen(FULL), MSG_NOSIGNAL);
    close(socket);
}

static void admit(Door *door, int socket, const Endpoint *peer)
{
    static const TunnelEvents EVENTS = {hand_over, on_tunnel_ended, NOT_TLS};
    bool is_full = door->visitors.length >= door->capacity;
    if (door->strangers.length >= STRANGERS_MAX || is_full) {
        if (!make_room(door)) {
            turn_away(door, socket);
            return;
        }
    }
    Visitor *visitor = g_new(Visitor, 1);
    *visitor = (Visitor){.door = door, .peer = *peer, .socket = -1, .link.data = visitor, .place.data = visitor};
    name_host(visitor);
    g_queue_push_tail_link(&door->visitors, &visitor->link);
    line_up(visitor, &door->strangers);
    visitor_enter(visitor, VISITOR_NEW);
    if (door->settings.identity == NULL)
        hand_over(visitor, socket);
    else
        visitor->tunnel =
            tunnel_new(door->poll.loop, socket, identity_credentials(door->settings.identity), &EVENTS, visitor);
}

static void on_knock(uv_poll_t *poll, G_GNUC_UNUSED int status, G_GNUC_UNUSED int events)
{
    Door *door = poll->data;
    if (!uv_is_active((uv_handle_t *)&door->ticker))
        uv_timer_start(&door->ticker, on_tick, (uint64_t)door->tick, (uint64_t)door->tick);
    for (int arrivals = 0; arrivals < ARRIVALS_MAX; arrivals++) {
        Endpoint peer = {.six = {0}};
        int socket =
            accept4(door->settings.listener, &peer.any, &(socklen_t){sizeof peer}, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (socket < 0) {
            /* The listener would stay ready, so it rests until the next tick. */
            if ((errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) && !make_room(door))
                uv_poll_stop(poll);
            return;
        }
        admit(door, socket, &peer);
    }
}

/* ---- The door ---- */

/* Raises the limit on open files as far as it goes. */
static unsigned find_capacity(bool is_tls)
{
    struct rlimit files = {1024, 1024};
    getrlimit(RLIMIT_NOFILE, &files);
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max}) == 0)
        files.rlim_cur = files.rlim_max;
    rlim_t usable = MAX(files.rlim_cur, (rlim_t)2 * SPARE_DESCRIPTORS) - SPARE_DESCRIPTORS;
    return (unsigned)MIN(usable / (is_tls ? DESCRIPTORS_WITH_TLS : 1), CONNECTIONS_MAX);
}

/* Connections inherit these. With them the system ends one whose peer is gone, or reads nothing that is sent. */
static void set_socket_options(int listener, int64_t idle_timeout)
{
    int half = (int)MAX(idle_timeout / SECOND / 2, 1);
    setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(listener, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    setsockopt(listener, IPPROTO_TCP, TCP_KEEPIDLE, &half, sizeof(int));
    setsockopt(listener, IPPROTO_TCP, TCP_KEEPINTVL, &(int){MAX(half / KEEP_ALIVE_PROBES, 1)}, sizeof(int));
    setsockopt(listener, IPPROTO_TCP, TCP_USER_TIMEOUT, &(unsigned){(unsigned)idle_timeout}, sizeof(unsigned));
}

Door *door_new(uv_loop_t *loop, const DoorSettings *settings, void (*stir)(void *data), void *data)
{
    Door *door = g_new(Door, 1);
    *door = (Door){
        .settings = *settings,
        .stir = stir,
        .data = data,
        .handles = 2,
        .tick = MIN(MIN(settings->request_timeout, settings->idle_timeout) / TICKS_IN_A_TIMEOUT, SECOND),
        .capacity = find_capacity(settings->identity != NULL),
        .strangers_by_host = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    set_socket_options(settings->listener, settings->idle_timeout);
    uv_poll_init(loop, &door->poll, settings->listener);
    uv_timer_init(loop, &door->ticker);
    door->poll.data = door->ticker.data = door;
    return door;
}

void door_open(Door *door, struct MHD_Daemon *daemon)
{
    door->daemon = daemon;
    uv_poll_start(&door->poll, UV_READABLE, on_knock);
}

const Identity *door_identity(const Door *door)
{
    return door->settings.identity;
}

bool door_has_unsent(const Door *door)
{
    FOR_EACH_LINK (link, &door->visitors) {
        const Visitor *visitor = link->data;
        if (visitor->tunnel != NULL && tunnel_has_unsent(visitor->tunnel))
            return true;
    }
    return false;
}

static void forget(uv_handle_t *handle)
{
    Door *door = handle->data;
    if (--door->handles > 0)
        return;
    g_hash_table_unref(door->strangers_by_host);
    g_free(door);
}

void door_stop(Door *door)
{
    if (door->settings.listener < 0)
        return;
    uv_close((uv_handle_t *)&door->poll, forget);
    close(door->settings.listener);
    door->settings.listener = -1;
}

void door_close(Door *door)
{
    door_stop(door);
    while (door->visitors.head != NULL)
        throw_out(door->visitors.head->data);
    uv_close((uv_handle_t *)&door->ticker, forget);
}
