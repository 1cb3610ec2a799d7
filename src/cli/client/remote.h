/* Calls the HTTP API. It rides out a server's restart or a full disk, and fails over between servers. */
#pragma once

#include "base/fragment.h"
#include "base/partitions.h"

#include <stdint.h>

#define DEFAULT_SERVER_URL "http://127.0.0.1:7295"

typedef struct Remote Remote;

/* Any of the strings may be NULL. */
typedef struct {
    const char *urls; /* separated by commas */
    const char *namespace_name;
    const char *token;
    const char *ca_file;
    const char *idempotency_key; /* of its one POST; by default a random one */
    int64_t retry_seconds;
} RemoteSettings;

Remote *remote_new(const RemoteSettings *settings, GError **error);
void remote_free(Remote *remote);

/* `target` is an escaped path and query. `answer` is valid until the next call. Any status but 2xx is an error. */
bool remote_get(Remote *remote, const char *target, Fragment *answer, GError **error);
bool remote_post(Remote *remote, const char *target, const char *body, Fragment *answer, GError **error);
/* A POST that changes nothing, and so leaves the idempotency key to the one that does. */
bool remote_dry_run(Remote *remote, const char *target, const char *body, Fragment *answer, GError **error);
/* PUT or DELETE. `body` may be NULL. */
bool remote_call(Remote *remote, const char *method, const char *target, const char *body, Fragment *answer,
                 GError **error);

typedef struct {
    const char *name;
    char *filename; /* NULL for a plain field */
    char *bytes;
    size_t size;
} FormPart;

/* Posts an array of FormPart as multipart/form-data. `answer` is also set by a refusal. */
bool remote_post_form(Remote *remote, const char *target, const GPtrArray *parts, Fragment *answer, GError **error);

/* Takes the next bytes of a stream, and may make requests of its own. False ends the stream. */
typedef bool (*StreamReader)(const char *bytes, size_t size, void *context);

/* Reads from the server that answered last, until it hangs up or falls silent. False if `read` ended it. */
bool remote_stream(Remote *remote, const char *target, StreamReader read, void *context);

/* A GET whose answer goes to `read` as it comes. It is not tried again once that has begun. */
bool remote_download(Remote *remote, const char *target, StreamReader read, void *context, GError **error);
/* For searches, which may be silent for long: from now on it waits for as long as the server shows that it lives. */
void remote_be_patient(Remote *remote);
/* Also one that was a refusal. */
Fragment remote_last_answer(const Remote *remote);

/* Whether remote_take_missing would give any. */
bool remote_has_missed(const Remote *remote);
/* The partitions that any answer since the last call has lacked. */
PartitionSet remote_take_missing(Remote *remote);
/* Tells the user, if there are any. */
void warn_of_missing(PartitionSet missing);

/* Escapes a parameter and adds it to the query, unless the value is NULL. */
void query_add(GString *target, const char *name, const char *value);
