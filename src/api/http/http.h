/* The HTTP server, on libmicrohttpd, run from the event loop. */
#pragma once

#include "access/access.h"
#include "api/connection/sessions.h"
#include "cluster/cluster.h"
#include "search/search.h"

typedef struct Http Http;
typedef struct Transfers Transfers;
typedef struct DoorSettings DoorSettings;

/* Takes the door's listener. Returns NULL if libmicrohttpd cannot start. */
Http *http_new(uv_loop_t *loop, Engine *engine, Cluster *cluster, Transfers *transfer, Searcher *searcher,
               Sessions *sessions, const Access *access, const DoorSettings *door);
/* Sends the answers that are ready. Returns whether it ran, and so may have given the engine new requests. */
bool http_flush(Http *http);
/* Ends the waits and streams of callers that are no longer good. */
void http_review_callers(Http *http);
/* Takes no more connections or requests, and ends the waits. */
void http_stop(Http *http);
bool http_has_unsent(const Http *http);
/* Whether another thread is at work on a request, which will then go on to the engine. */
bool http_is_working(const Http *http);
/* The engine must be idle and the sessions closed. It is gone once the loop has run again. */
void http_close(Http *http);
