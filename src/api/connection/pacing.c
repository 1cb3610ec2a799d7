/* When a session's requests are read. A peer that is ahead of the server is made to wait, which loses nothing. Only
 * when that is not enough are clients refused, and agents never are. */
#include "api/connection/session.h"

/* Past any of these, a session's requests stay unread. */
#define CALLS_MAX 8192
#define CALL_BYTES_MAX (64 * MIB)
#define BACKLOG_BYTES_MAX (32 * MIB)
/* Under a high load, a client gets this much less. */
#define HIGH_LOAD_DIVISOR 32

static const Share ANY_REQUEST = {POOL_REQUESTS, 0};
static const Share ANY_BUFFER = {POOL_BUFFERS, 0};

Urgency session_urgency(const Session *session)
{
    return session->worker != NULL ? URGENCY_DRAINING : URGENCY_ORDINARY;
}

size_t session_backlog(const Session *session)
{
    return session->out->len + (session->socket == NULL ? 0 : websocket_backlog(session->socket));
}

bool session_is_flooded(const Session *session)
{
    size_t backlog = session_backlog(session);
    bool is_behind = backlog > session->out->len || backlog > KEPT_BUFFER_BYTES;
    return backlog > BACKLOG_BYTES_MAX ||
           (is_behind && !load_has_room(session->sessions->load, ANY_BUFFER, session_urgency(session)));
}

/* One with no call in flight always has room, since nothing would wake it. */
bool session_has_room(const Session *session)
{
    const Load *load = session->sessions->load;
    size_t calls = session->calls.length - session->watches;
    size_t divisor = session->worker == NULL && load_is_high(load) ? HIGH_LOAD_DIVISOR : 1;
    if (session_is_flooded(session))
        return false;
    if (calls > 0 && session->worker != NULL && !load_has_room(load, ANY_REQUEST, URGENCY_DRAINING))
        return false;
    return calls < CALLS_MAX / divisor && session->call_bytes < CALL_BYTES_MAX / divisor;
}

static size_t intake(const Session *session)
{
    return session->socket == NULL ? 0 : session->frame_bytes + websocket_intake(session->socket);
}

void session_weigh(Session *session)
{
    size_t bytes = session->socket == NULL ? 0 : intake(session) + session_backlog(session);
    load_hold(session->sessions->load, &session->buffered, bytes);
}

/* Parts of frames could fill the pool with none of them whole. So one session at a time goes on regardless, until its
 * frame has been worked through. */
static bool may_read_on(Session *session)
{
    Sessions *sessions = session->sessions;
    Urgency urgency = session_urgency(session);
    if (intake(session) <= SMALL_BYTES_MAX) {
        for (size_t i = 0; i < URGENCIES; i++) {
            if (sessions->overdrawn[i] == session)
                sessions->overdrawn[i] = NULL;
        }
        return true;
    }
    if (load_has_room(sessions->load, session->buffered, urgency))
        return true;
    if (sessions->overdrawn[urgency] == NULL)
        sessions->overdrawn[urgency] = session;
    return sessions->overdrawn[urgency] == session;
}

void session_pace(Session *session)
{
    session_weigh(session);
    GQueue *line = may_read_on(session) ? NULL : &session->sessions->held_back[session_urgency(session)];
    if (line == session->line)
        return;
    if (session->line != NULL)
        g_queue_unlink(session->line, &session->line_link);
    if (line != NULL)
        g_queue_push_tail_link(line, &session->line_link);
    session->line = line;
    if (session->socket != NULL)
        websocket_hold_back(session->socket, line != NULL);
}

void sessions_pace(Sessions *sessions)
{
    for (size_t i = 0; i < URGENCIES; i++) {
        GQueue *line = &sessions->held_back[i];
        for (Session *first, *last = NULL; (first = g_queue_peek_head(line)) != NULL && first != last; last = first)
            session_pace(first);
    }
}
