/* What the handlers of a session's messages work with. */
#pragma once

#include "api/connection/fields.h"
#include "api/connection/sessions.h"
#include "engine/audit/audit.h"
#include "engine/work/workers.h"
#include "wire/websocket.h"

#define KEPT_BUFFER_BYTES (256 * KIB)

struct Sessions {
    uv_loop_t *loop;
    Engine *engine;
    Load *load;
    VirtualClock *clock; /* NULL but in the sandbox. */
    GQueue aborts;       /* The recent ones there. */
    GQueue open;
    GQueue to_flush;
    GQueue held_back[URGENCIES];      /* Those whose large frames wait for room. */
    const void *overdrawn[URGENCIES]; /* The session that is read although there is none. */
    bool is_stopping;
};

typedef struct {
    Sessions *sessions;
    Engine *engine;
    Text *space;
    Caller *caller;
    char *peer;
    WebSocket *socket; /* NULL once it is closed. The session lasts until its calls are done. */
    WebSocketOps socket_ops;
    GList link;
    GList flush_link; /* Its data is NULL unless the session is due for a flush. */

    GString *frame;     /* The one being worked through, or NULL. */
    size_t frame_bytes; /* About what it takes with its unpacked messages. */
    Unpacker unpacker;
    Fields messages;

    GString *out;
    size_t out_place;
    size_t out_count;
    GQueue calls;
    size_t call_bytes;
    size_t watches;
    Share buffered;
    GQueue *line; /* Its place in `held_back`, or NULL. */
    GList line_link;

    Worker *worker;
    Text *agent;
    Text *agent_name;
    Text *build;
    bool is_declaring;
    int64_t credit_aside[CREDIT_KINDS];
    Text *pulsed; /* The agent that it has sent a pulse for. */

    /* What its latest `idle` has said. `resting`, of AttemptId, is NULL until the first. */
    bool is_idle; /* That still holds. */
    bool wants_time;
    GArray *resting;
} Session;

/* A request that is being worked on. Handlers may put it at the start of a larger struct. */
typedef struct Call Call;
struct Call {
    Request request;
    Session *session;
    int64_t number;
    size_t bytes;
    Share share;
    bool is_watch;
    bool is_refused; /* It has had its reply already. */
    int64_t jumps;   /* Of the virtual clock, while it has waited. */
    /* Writes the result. Without it, the result is nil. */
    void (*answer)(Call *call, GString *out);
    /* Frees what the larger struct holds. */
    void (*clear)(Call *call);
    /* For a call that is more than its request: sets it going, and has it end soon because the connection has. */
    void (*start)(Call *call);
    void (*hurry)(Call *call);
    /* The answer, when the request was bad and the command only records that. */
    GError *refusal;
    AuditEntry *audit; /* While its act is under way. */
    GList link;
};

/* `number` is the request's, and `fields` are those after it. It reports a bad request through `fields`. */
typedef void (*MessageHandler)(Session *session, int64_t number, Fields *fields);

/* `size` is that of the larger struct. */
void *call_new(Session *session, int64_t number, CommandKind kind, size_t size);
/* Hands the call to the engine, or frees it if its fields were bad. `bytes` is roughly what it holds. */
void call_submit(Call *call, const Fields *fields, size_t bytes);
/* For a call that does its work in another way: counts it as in flight, and answers and frees it. */
void call_begin(Call *call, size_t bytes);
void call_finish(Call *call);
/* Has it finish soon, and not before this returns. */
void call_hurry(Call *call);

/* Begins a message with `count` fields after its name, and returns where to write them. */
GString *session_begin(Session *session, const char *name, size_t count);
void session_add_message(Session *session, const GString *message);
GString *session_begin_reply(Session *session, int64_t number);
/* `id` may be NULL. */
void session_refuse(Session *session, int64_t number, unsigned status, const char *code, const char *detail,
                    const InstanceId *id);
/* Whether it is open, and the server is not stopping. */
bool session_is_served(const Session *session);
void session_close(Session *session, uint16_t status);

/* pacing.c */
Urgency session_urgency(const Session *session);
size_t session_backlog(const Session *session);
/* Whether it has so much unread that it gets no large answers. */
bool session_is_flooded(const Session *session);
/* Whether its next request may be taken. */
bool session_has_room(const Session *session);
/* Brings its share of the buffers up to date. The second also stops or resumes the reading of a large frame. */
void session_weigh(Session *session);
void session_pace(Session *session);
/* Resumes those that there is room for. */
void sessions_pace(Sessions *sessions);

/* auditing.c */
/* For a call that is about to be set going. `target` is NULL if it is the instance that the verdict names. */
void call_audit(Call *call, const char *action, const char *target);
/* Calls call_finish again once the entry has its outcome. */
void call_finish_audit(Call *call);
void session_audit_refusal(const Session *session, const char *message, const GError *error);

/* client.c */
void handle_start(Session *session, int64_t number, Fields *fields);
void handle_start_task(Session *session, int64_t number, Fields *fields);
void handle_send(Session *session, int64_t number, Fields *fields);
void handle_control(Session *session, int64_t number, Fields *fields);
void handle_get(Session *session, int64_t number, Fields *fields);
void handle_result(Session *session, int64_t number, Fields *fields);
/* Finishes a small request whose answer has about `bytes`. Stopping the requests does not bound those. */
void finish_read(Call *call, size_t bytes);

/* talk.c */
void handle_query(Session *session, int64_t number, Fields *fields);
void handle_update(Session *session, int64_t number, Fields *fields);
void handle_update_result(Session *session, int64_t number, Fields *fields);
void handle_answer(Session *session, int64_t number, Fields *fields);

/* pages.c */
void handle_open(Session *session, int64_t number, Fields *fields);
void handle_history(Session *session, int64_t number, Fields *fields);

/* declaring.c */
/* The layers that a `serve` declares, by id. NULL if it has none. */
json_t *read_policies(const msgpack_object_map *offer, GError **error);
/* Answers the `serve` once they are in force. */
void declare_policies(Session *session, int64_t number, json_t *layers, bool has_declared);
void session_add_credit(Session *session, CreditKind kind, int64_t count);

/* schedules.c */
void handle_schedule(Session *session, int64_t number, Fields *fields);

/* sandbox/ */
void session_tell_time(Session *session);
void sessions_note_abort(Sessions *sessions, const AttemptId *attempt);
void handle_sleep(Session *session, int64_t number, Fields *fields);
void handle_idle(Session *session, int64_t number, Fields *fields);
void handle_steps(Session *session, int64_t number, Fields *fields);

/* agent.c */
AttemptId read_attempt(Fields *fields);
bool check_serves(const Session *session, const Fields *fields);
void handle_pulse(Session *session, int64_t number, Fields *fields);
void handle_serve(Session *session, int64_t number, Fields *fields);
void handle_credit(Session *session, int64_t number, Fields *fields);
void handle_drain(Session *session, int64_t number, Fields *fields);
void handle_complete(Session *session, int64_t number, Fields *fields);
void handle_reject(Session *session, int64_t number, Fields *fields);
void handle_fail(Session *session, int64_t number, Fields *fields);
void handle_release(Session *session, int64_t number, Fields *fields);
void handle_limit(Session *session, int64_t number, Fields *fields);
void handle_decide(Session *session, int64_t number, Fields *fields);
void handle_rehearsed(Session *session, int64_t number, Fields *fields);
void handle_raise(Session *session, int64_t number, Fields *fields);
