/* One HTTP request and its answer, as the handlers see it. */
#pragma once

#include "api/http/body.h"
#include "api/http/http.h"
#include "api/http/monitoring/live.h"
#include "base/error.h"

#include <microhttpd.h>

#define WAIT_SECONDS_MAX 3600

typedef struct Waiting Waiting;
typedef struct Rest Rest;
typedef struct AuditEntry AuditEntry;
typedef struct PathRoute PathRoute;

typedef struct {
    Http *http;
    Engine *engine;
    Cluster *cluster;
    Transfers *transfer;
    Searcher *searcher;
    Sessions *sessions;
    const Access *access;
    Live *live;
    Load *load;
    uv_loop_t *loop;
    struct MHD_Connection *connection;
    const char *method;
    const char *path;
    char *raw_path; /* With its escapes. */
    Rest *rest;     /* Of a request under /engine-rest. */
    char *id;       /* The part of the path that its route leaves open. */
    const PathRoute *route;
    const char *pattern; /* Its route's path, with the stars and without REST_ROOT. NULL if it has no route. */
    Need need;
    Caller *caller; /* NULL if it has shown no good token, which only a route with NEED_NOTHING lets through. */
    Text *space;
    Text *idempotency_key;
    Text *trace;
    GString *upload;
    Body body;
    /* Set by the first bad input. If it is set when the handler returns, it is the answer. */
    GError *error;
    GError *dismissal;    /* Why its caller has ceased to be good since the head came. */
    PartitionSet missing; /* What a list or a count lacks. The answer says so by itself. */

    bool has_namespace_parameter; /* Its route has, for what a browser fetches with no headers. */
    bool is_suspended;
    bool has_awaited_engine;
    bool is_unread;    /* It is answered with its body still on the way. */
    bool has_hung_up;  /* Or it has been dismissed while it waited. */
    bool is_answering; /* libmicrohttpd has its answer. */
    bool is_shed;      /* It is refused for overload. */
    Urgency urgency;
    Share share; /* Of the requests or the waits. */
    Share buffered;
    bool is_audited;
    AuditEntry *audit;      /* While its act is under way. See auditing.h. */
    const char *error_code; /* Of its answer. */
    unsigned status;
    struct MHD_Response *response;
    Waiting *waiting;
    GList link;
} Exchange;

/* A handler sets `error`, or answers now or later with exactly one of these. The exchange is gone after that. */
void respond(Exchange *exchange, unsigned status, struct MHD_Response *response);
/* Takes `json`. */
void respond_json(Exchange *exchange, unsigned status, GString *json);
void respond_bytes(Exchange *exchange, const char *type, const void *bytes, size_t size,
                   enum MHD_ResponseMemoryMode mode);
/* `instance` is the one that is in the way, or NULL. */
void respond_error(Exchange *exchange, const GError *error, const InstanceId *instance);
/* `members` is more JSON for the problem details, with no braces around it. */
void respond_error_with(Exchange *exchange, const GError *error, const char *members);
/* A callback that answers with the error, or else with 204. */
void respond_done(void *exchange, const GError *error);

const char *exchange_header(const Exchange *exchange, const char *name);
/* The client's address, in numbers and with no port. Behind a proxy it is the proxy's. */
const char *exchange_peer(const Exchange *exchange);
bool exchange_is_tls(const Exchange *exchange);
/* Sets `space`, `idempotency_key` and `trace`, or `error`. */
void exchange_read_headers(Exchange *exchange);
/* Whether the request fits a route with that method. */
bool exchange_is_method(const Exchange *exchange, const char *method);
/* Query parameters. A bad one sets `error`. */
Text *query_text(Exchange *exchange, const char *name, InputCheck check);
Text *query_choice(Exchange *exchange, const char *name, const char *const *choices);
bool query_flag(Exchange *exchange, const char *name);
double query_number(Exchange *exchange, const char *name, double least, double most, double otherwise);
int64_t query_integer(Exchange *exchange, const char *name, int64_t least, int64_t most, int64_t otherwise);

/* Calls `end` once, when the time is up, the client has gone or the server stops, unless it is answered before. */
void exchange_wait(Exchange *exchange, double seconds, void (*end)(void *data), void *data);
void exchange_end_wait(Exchange *exchange);
void exchange_cancel_wait(Exchange *exchange);

/* http.c */
/* Fails if that size is large, and bodies and unread answers already fill the memory that they share. */
bool http_check_room(const Exchange *exchange, size_t bytes, GError **error);
/* The same for an answer that is about to be written, which counts from now on. */
bool http_reserve(Exchange *exchange, size_t bytes, GError **error);
/* Calls `work` on another thread, and then `done` on this one. */
void http_do_aside(Http *http, void (*work)(void *data), void (*done)(void *data), void *data);
void http_note_answer(Exchange *exchange, size_t bytes);
/* Of the certificate that clients are shown, or NULL. */
const struct Identity *http_identity(const Http *http);
bool http_is_stopping(const Http *http);
void http_note_work(Http *http);
