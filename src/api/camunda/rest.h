/* Camunda 7's REST API: what its handlers share. They answer through the Exchange, and never with respond_error. */
#pragma once

#include "api/http/exchange.h"
#include "api/http/writer.h"
#include "api/input.h"
#include "bpmn/flow/action.h"
#include "bpmn/value/forms.h"
#include "engine/models/catalogs.h"

#define REST_ROOT "/engine-rest"
#define SEGMENTS_MAX 4

typedef struct RestRoute RestRoute;

/* One request. It lasts until it is answered, but `json` and `body` only until the handler returns. */
struct Rest {
    Exchange *exchange;
    const RestRoute *route;
    const char *path;             /* Under REST_ROOT and the engine's name. */
    Catalog *catalog;             /* As it was when the request came. */
    char *segments[SEGMENTS_MAX]; /* Those that the route leaves open, decoded. */
    int variant;                  /* The route's. */
    Fragment json;                /* The body, known to be well formed. No bytes count as {}. */
    json_t *body;                 /* The same, parsed. Read users' values from `json`. */
    GError **error;               /* The exchange's. If it is set when the handler returns, it is the answer. */
};

struct RestRoute {
    const char *method;
    const char *path; /* Under REST_ROOT. A * stands for one segment, and gives way to a route that spells it out. */
    void (*handle)(Rest *rest);
    int variant;
    bool takes_files; /* Its body is not JSON. */
    Need need;
};

/* Each table ends with an empty route. */
extern const RestRoute CATALOG_ROUTES[], QUERY_ROUTES[], COMMAND_ROUTES[], EXTERNAL_TASK_ROUTES[], MIGRATION_ROUTES[],
    BATCH_ROUTES[];

/* These return false if the path is not under REST_ROOT. The first notes the route in the exchange, and what it needs.
 */
bool rest_find(Exchange *exchange);
/* An exchange that has an error already is answered with it. */
bool rest_handle(Exchange *exchange);
void rest_free(Rest *rest);

/* Takes `json`. */
void rest_answer(Rest *rest, GString *json);
void rest_answer_nothing(Rest *rest);
void rest_answer_bytes(Rest *rest, const char *type, const char *filename, const Text *bytes);
/* The content of Bytes or a File. Any other value is refused, under that `id`. */
void rest_answer_content(Rest *rest, const Value *value, const char *id);
/* Camunda's error body. With a `status` of 0 or a NULL `type`, they follow from the error's code. */
void rest_refuse(Rest *rest, unsigned status, const char *type, const GError *error);
/* The same with more in it. `members` is JSON with no braces around it. */
void rest_refuse_with(Rest *rest, unsigned status, const char *type, const GError *error, const char *members);

/* Members of the body, or of an object in it. Null counts as absent. A bad one sets `error`, and after that each gives
 * nothing. Numbers and flags may also be strings, in any letter case. */
Text *rest_text(Rest *rest, const json_t *object, const char *name);
bool rest_has(const json_t *object, const char *name);
/* One that is stored as a name or a key: at most `limit` bytes, and no SEPARATOR. */
Text *rest_name(Rest *rest, const json_t *object, const char *name, size_t limit);
/* An error's report or a reason, which `mend` shortens. It is never refused for what its text holds. */
Text *rest_report(Rest *rest, const char *name, InputCheck mend);
/* Sets `error` to `complaint` if the body lacks it. */
void rest_require(Rest *rest, const char *name, const char *complaint);
int64_t rest_integer(Rest *rest, const json_t *object, const char *name, int64_t otherwise);
bool rest_flag(Rest *rest, const json_t *object, const char *name);
/* 0 if it is absent. */
int64_t rest_date(Rest *rest, const json_t *object, const char *name);
/* An array of Text, or NULL if it is absent. */
GPtrArray *rest_texts(Rest *rest, const json_t *object, const char *name);
/* Typed values, as an array of NamedValue. `object` is `rest->json` or a part of it. */
GArray *rest_variables(Rest *rest, Fragment object, const char *name);
/* A query parameter that is true or false, in any letter case. */
bool rest_query_flag(Rest *rest, const char *name, bool otherwise);

/* 0 is null. */
void put_date(GString *out, const char *name, int64_t time);
void put_place(GString *out, const char *name, const InstanceId *run, Place place);
/* The `links` of something that has just been made. `folder` is like "/deployment/". */
void put_self_link(GString *out, const Rest *rest, const char *folder, const char *id);
