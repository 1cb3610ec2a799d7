#include "api/connection/session.h"

#include "api/disclosure.h"
#include "base/error.h"

#include <wslay/wslay.h>

#define WATCHES_MAX 100000
/* What a call costs beside its values. One that waits keeps no record in memory. */
#define CALL_BYTES (4 * KIB)
#define WATCH_BYTES KIB
#define MESSAGE_UNPACKED_BYTES (8 * sizeof(msgpack_object))

/* The last of MESSAGES, which no other server knows. */
#define SANDBOX_MESSAGES 3

static const struct {
    const char *name;
    MessageHandler handle;
    bool has_reply;
    Need need;
} MESSAGES[] = {
    {"credit", handle_credit, false, NEED_AGENT},
    {"decide", handle_decide, true, NEED_AGENT},
    {"complete", handle_complete, true, NEED_AGENT},
    {"start", handle_start, true, NEED_CLIENT},
    {"result", handle_result, true, NEED_VIEWER},
    {"send", handle_send, true, NEED_CLIENT},
    {"startTask", handle_start_task, true, NEED_CLIENT},
    {"control", handle_control, true, NEED_CLIENT},
    {"get", handle_get, true, NEED_VIEWER},
    {"history", handle_history, true, NEED_VIEWER},
    {"pulse", handle_pulse, true, NEED_AGENT},
    {"serve", handle_serve, true, NEED_AGENT},
    {"reject", handle_reject, true, NEED_AGENT},
    {"fail", handle_fail, true, NEED_AGENT},
    {"release", handle_release, true, NEED_AGENT},
    {"limit", handle_limit, true, NEED_AGENT},
    {"raise", handle_raise, true, NEED_AGENT},
    {"drain", handle_drain, false, NEED_AGENT},
    {"open", handle_open, true, NEED_VIEWER},
    {"schedule", handle_schedule, true, NEED_VIEWER},
    {"rehearsed", handle_rehearsed, false, NEED_AGENT},
    {"query", handle_query, true, NEED_CLIENT},
    {"update", handle_update, true, NEED_CLIENT},
    {"updateResult", handle_update_result, true, NEED_VIEWER},
    {"answer", handle_answer, false, NEED_AGENT},
    {"sleep", handle_sleep, true, NEED_CLIENT},
    {"idle", handle_idle, false, NEED_CLIENT},
    {"steps", handle_steps, true, NEED_CLIENT},
};

static void ask_for_flush(Session *session)
{
    if (session->flush_link.data == NULL) {
        session->flush_link.data = session;
        g_queue_push_tail_link(&session->sessions->to_flush, &session->flush_link);
    }
}

static GString *count_message(Session *session)
{
    if (session->out_count++ == 0)
        session->out_place = pack_array_begin(session->out);
    ask_for_flush(session);
    return session->out;
}

GString *session_begin(Session *session, const char *name, size_t count)
{
    GString *out = count_message(session);
    pack_array(out, count + 1);
    pack_string(out, name);
    return out;
}

void session_add_message(Session *session, const GString *message)
{
    g_string_append_len(count_message(session), message->str, (gssize)message->len);
}

GString *session_begin_reply(Session *session, int64_t number)
{
    GString *out = session_begin(session, "ok", 2);
    pack_int(out, number);
    return out;
}

void session_refuse(Session *session, int64_t number, unsigned status, const char *code, const char *detail,
                    const InstanceId *id)
{
    GString *out = session_begin(session, "error", id == NULL ? 4 : 5);
    pack_int(out, number);
    pack_int(out, status);
    pack_string(out, code);
    pack_string(out, detail);
    if (id != NULL)
        pack_string(out, id_format(id).text);
}

static void reply_error(Session *session, int64_t number, const GError *error, const InstanceId *id)
{
    g_autofree char *detail = disclose_error(session->caller, error);
    session_refuse(session, number, error_status(error), error_name(error), detail, id);
}

static void send_messages(Session *session)
{
    if (session->out_count == 0)
        return;
    pack_array_end(session->out, session->out_place, session->out_count);
    websocket_send(session->socket, session->out);
    session->out_count = 0;
    if (session->out->allocated_len > KEPT_BUFFER_BYTES) {
        g_string_free(session->out, TRUE);
        session->out = g_string_new(NULL);
    }
    g_string_truncate(session->out, 0);
}

static void drop_frame(Session *session)
{
    if (session->frame == NULL)
        return;
    unpacker_clear(&session->unpacker);
    g_string_free(g_steal_pointer(&session->frame), TRUE);
    session->messages.left = session->frame_bytes = 0;
}

static void session_free(Session *session)
{
    drop_frame(session);
    g_string_free(session->out, TRUE);
    text_unref(session->space);
    caller_unref(session->caller);
    g_free(session->peer);
    text_unref(session->agent);
    text_unref(session->agent_name);
    text_unref(session->build);
    text_unref(session->pulsed);
    g_clear_pointer(&session->resting, g_array_unref);
    g_free(session);
}

void call_hurry(Call *call)
{
    if (call->hurry != NULL)
        call->hurry(call);
    else
        engine_end_watch(call->session->engine, &call->request, false);
}

/* The session itself is freed by a later flush, so a caller may go on looking at it. */
void session_close(Session *session, uint16_t status)
{
    if (session->socket == NULL)
        return;
    send_messages(session);
    websocket_close(g_steal_pointer(&session->socket), status);
    g_queue_unlink(&session->sessions->open, &session->link);
    g_clear_pointer(&session->worker, worker_close);
    if (session->pulsed != NULL)
        engine_agent_left(session->engine, session->space, session->pulsed);
    FOR_EACH_LINK (link, &session->calls)
        call_hurry(link->data);
    session_pace(session);
    ask_for_flush(session);
}

static void close_for(Session *session, const GError *error)
{
    reply_error(session, 0, error, NULL);
    bool is_denied = error->code == PAWL_ERROR_UNAUTHORIZED || error->code == PAWL_ERROR_FORBIDDEN;
    session_close(session, is_denied                             ? WSLAY_CODE_POLICY_VIOLATION
                           : error->code == PAWL_ERROR_TOO_LARGE ? WSLAY_CODE_MESSAGE_TOO_BIG
                                                                 : WSLAY_CODE_PROTOCOL_ERROR);
}

static void finish_request(Request *request)
{
    call_finish((Call *)request);
}

void *call_new(Session *session, int64_t number, CommandKind kind, size_t size)
{
    Call *call = g_malloc(size);
    memset(call, 0, size);
    call->request.command.kind = kind;
    call->request.command.space = text_ref(session->space);
    call->request.done = finish_request;
    call->session = session;
    call->number = number;
    call->link.data = call;
    return call;
}

static void call_free(Call *call)
{
    if (call->clear != NULL)
        call->clear(call);
    request_clear(&call->request);
    g_clear_error(&call->refusal);
    g_free(call);
}

void call_begin(Call *call, size_t bytes)
{
    call->bytes = bytes;
    call->is_watch = call->request.watches;
    call->share.pool = call->is_watch ? POOL_WAITS : POOL_REQUESTS;
    load_hold(call->session->sessions->load, &call->share, bytes + (call->is_watch ? WATCH_BYTES : CALL_BYTES));
    call->session->call_bytes += bytes;
    call->session->watches += call->is_watch;
    call->session->is_idle = false;
    g_queue_push_tail_link(&call->session->calls, &call->link);
}

void call_submit(Call *call, const Fields *fields, size_t bytes)
{
    if (fields_are_sound(fields) && call->request.watches && call->session->watches >= WATCHES_MAX)
        fail(fields->error, PAWL_ERROR_BUSY, "the connection already waits for %d results", WATCHES_MAX);
    if (fields_are_sound(fields) && call->request.watches)
        load_admit(call->session->sessions->load, (Share){POOL_WAITS, 0}, URGENCY_ORDINARY, fields->error);
    if (!fields_are_sound(fields)) {
        call_free(call);
        return;
    }
    call_begin(call, bytes);
    call->request.may_repeat = true;
    if (call->start != NULL)
        call->start(call);
    else
        engine_submit(call->session->engine, &call->request);
}

void call_finish(Call *call)
{
    if (call->audit != NULL) {
        call_finish_audit(call);
        return;
    }
    Session *session = call->session;
    const Verdict *verdict = &call->request.verdict;
    const GError *error = verdict->error != NULL ? verdict->error : call->refusal;
    InstanceId id = {call->request.command.target.address, verdict->ordinal};
    if (session->socket == NULL || call->is_refused)
        ask_for_flush(session);
    else if (error != NULL)
        reply_error(session, call->number, error, error->code == PAWL_ERROR_KEY_IN_USE ? &id : NULL);
    else if (call->answer != NULL)
        call->answer(call, session_begin_reply(session, call->number));
    else
        pack_nil(session_begin_reply(session, call->number));
    g_queue_unlink(&session->calls, &call->link);
    load_hold(session->sessions->load, &call->share, 0);
    session_weigh(session);
    session->call_bytes -= call->bytes;
    session->watches -= call->is_watch;
    session->is_idle = false;
    call_free(call);
}

static bool admit(const Session *session, MessageHandler handle, GError **error)
{
    return session_urgency(session) == URGENCY_DRAINING || handle == handle_pulse || handle == handle_serve ||
           load_admit(session->sessions->load, (Share){POOL_REQUESTS, 0}, URGENCY_ORDINARY, error);
}

static void handle_message(Session *session)
{
    g_autoptr(GError) error = NULL;
    session->messages.error = &error;
    Fields fields = fields_list(&session->messages, "each message");
    session->messages.error = NULL;
    const msgpack_object *name = fields_take(&fields);
    size_t kind = 0;
    while (kind < G_N_ELEMENTS(MESSAGES) && (name == NULL || !unpack_is(name, MESSAGES[kind].name)))
        kind++;
    bool is_known = kind < G_N_ELEMENTS(MESSAGES) - (session->sessions->clock != NULL ? 0 : SANDBOX_MESSAGES);
    if (error == NULL && (name == NULL || name->type != MSGPACK_OBJECT_STR))
        fail(&error, PAWL_ERROR_INVALID, "each message must be an array that begins with its name");
    int64_t number =
        is_known && !MESSAGES[kind].has_reply ? 0 : fields_int(&fields, "the request's number", 0, INT64_MAX);
    if (error == NULL && is_known && MESSAGES[kind].has_reply)
        admit(session, MESSAGES[kind].handle, &error);
    if (error == NULL && is_known) {
        if (caller_check(session->caller, MESSAGES[kind].need, session->space, &error))
            MESSAGES[kind].handle(session, number, &fields);
    } else if (error == NULL) {
        g_autofree char *excerpt = input_excerpt(name->via.str.ptr, name->via.str.size);
        fail(&error, PAWL_ERROR_INVALID, "there is no message \"%s\"", excerpt);
    }
    if (g_error_matches(error, PAWL_ERROR, PAWL_ERROR_FORBIDDEN))
        session_audit_refusal(session, MESSAGES[kind].name, error);
    if (error != NULL && number == 0)
        close_for(session, error);
    else if (error != NULL)
        reply_error(session, number, error, NULL);
}

static bool open_frame(Session *session)
{
    drop_frame(session);
    session->frame = websocket_take_frame(session->socket);
    if (session->frame == NULL)
        return false;
    unpacker_init(&session->unpacker, session->frame->str, session->frame->len);
    msgpack_object list;
    if (unpacker_next(&session->unpacker, &list) && !unpacker_has_more(&session->unpacker) &&
        list.type == MSGPACK_OBJECT_ARRAY) {
        session->messages = (Fields){list.via.array.ptr, list.via.array.size, NULL};
        session->frame_bytes = session->frame->len + list.via.array.size * MESSAGE_UNPACKED_BYTES;
        return true;
    }
    g_autoptr(GError) error = NULL;
    fail(&error, PAWL_ERROR_INVALID,
         "a frame must be one whole MessagePack array, at most 32 deep and of at most %zu values", FRAME_VALUES_MAX);
    close_for(session, error);
    return false;
}

bool session_is_served(const Session *session)
{
    return session->socket != NULL && !session->sessions->is_stopping;
}

/* Returns whether it did anything that the engine should follow up. */
static bool work(Session *session)
{
    bool has_worked = false;
    while (session_is_served(session) && session_has_room(session) &&
           (session->messages.left > 0 || open_frame(session))) {
        if (session->messages.left > 0)
            handle_message(session);
        has_worked = true;
    }
    if (session->messages.left == 0 || session->socket == NULL)
        drop_frame(session);
    session_pace(session);
    const GError *error;
    if (session->socket == NULL || !websocket_has_ended(session->socket, &error))
        return has_worked || session->socket == NULL;
    if (error != NULL)
        close_for(session, error);
    else
        session_close(session, WSLAY_CODE_NORMAL_CLOSURE);
    return true;
}

static void stir(void *owner)
{
    Session *session = owner;
    if (session->worker != NULL)
        worker_heard(session->worker);
    work(session);
}

void sessions_accept(Sessions *sessions, const Upgraded *socket, Text *space, Caller *caller)
{
    Session *session = g_new(Session, 1);
    *session = (Session){
        .sessions = sessions,
        .engine = sessions->engine,
        .space = text_ref(space),
        .caller = caller_ref(caller),
        .peer = g_strdup(socket->peer),
        .socket_ops = {stir, socket->release},
        .link.data = session,
        .line_link.data = session,
        .buffered.pool = POOL_BUFFERS,
        .out = g_string_new(NULL),
    };
    session->socket = websocket_new(sessions->loop, socket->descriptor, WEBSOCKET_SERVER, &session->socket_ops, session,
                                    socket->transport);
    g_queue_push_tail_link(&sessions->open, &session->link);
    if (sessions->clock != NULL)
        session_tell_time(session);
    websocket_feed(session->socket, socket->early_bytes, socket->early_size);
    work(session);
}

bool sessions_flush(Sessions *sessions)
{
    bool has_worked = false;
    for (Session *session; (session = queue_take(&sessions->to_flush)) != NULL;) {
        session->flush_link.data = NULL;
        if (session->socket != NULL) {
            bool was_large = session->out->len > KEPT_BUFFER_BYTES;
            send_messages(session);
            /* Work may have been held back for the sake of what has now left. */
            has_worked = work(session) || was_large || has_worked;
        } else if (session->calls.length == 0) {
            session_free(session);
        } else {
            drop_frame(session);
        }
    }
    sessions_pace(sessions);
    return has_worked;
}

Sessions *sessions_new(uv_loop_t *loop, Engine *engine, Load *load, VirtualClock *clock)
{
    Sessions *sessions = g_new(Sessions, 1);
    *sessions = (Sessions){.loop = loop, .engine = engine, .load = load, .clock = clock};
    return sessions;
}

/* An agent's own code may keep it from answering, so only a failure to reach its machine ends its connection. In the
 * sandbox, any peer may stand at a breakpoint. */
void sessions_call_roll(Sessions *sessions)
{
    for (GList *link = sessions->open.head, *next; link != NULL && sessions->clock == NULL; link = next) {
        Session *session = link->data;
        next = link->next;
        if (!websocket_call(session->socket) && session->worker == NULL)
            session_close(session, WSLAY_CODE_GOING_AWAY);
    }
}

Load *sessions_load(const Sessions *sessions)
{
    return sessions->load;
}

void sessions_review_callers(Sessions *sessions, const Access *access)
{
    for (GList *link = sessions->open.head, *next; link != NULL; link = next) {
        next = link->next;
        Session *session = link->data;
        g_autoptr(GError) error = NULL;
        if (access_confirm(access, session->caller, &error))
            continue;
        if (error_is_passing(error))
            session_close(session, WSLAY_CODE_GOING_AWAY);
        else
            close_for(session, error);
    }
}

void sessions_stop(Sessions *sessions)
{
    sessions->is_stopping = true;
}

bool sessions_have_unsent(const Sessions *sessions)
{
    FOR_EACH_LINK (link, &sessions->open) {
        if (session_backlog(link->data) > 0)
            return true;
    }
    return false;
}

void sessions_close(Sessions *sessions)
{
    while (sessions->open.head != NULL)
        session_close(sessions->open.head->data, WSLAY_CODE_GOING_AWAY);
}

void sessions_free(Sessions *sessions)
{
    sessions_flush(sessions);
    g_assert(sessions->open.length == 0);
    g_queue_clear_full(&sessions->aborts, g_free);
    g_free(sessions);
}
