/* libpawl: Pawl's client, task workers and workflows for C and C++. docs/c.md is the manual.
 *
 * Values are Jansson's, and three rules say who owns them:
 *   - A `json_t *` that you pass or return to the library is consumed, also when the call fails. NULL is an error,
 *     since that is what a constructor gives when it fails. For "no value" there is pawl_none().
 *   - One that the library returns is yours. NULL means failure, since "no value" reads as json_null().
 *   - The `input` of your own functions is borrowed until they return. Pass it on with json_incref().
 *
 * Strings and options are copied. Any pointer to options may be NULL, and a member that is zero takes its default.
 * Durations are seconds, and times are milliseconds since 1970 UTC. */
#ifndef PAWL_H
#define PAWL_H

#include <jansson.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)
#define PAWL_PRINTF(place) __attribute__((format(printf, place, (place) + 1)))

/* ---- Errors ---- */

typedef enum {
    PAWL_INVALID = 1, /* A bad argument, or a value that cannot be written or read. */
    PAWL_REFUSED,     /* It has not applied. `code` is mostly that of the HTTP API, such as "key-in-use". */
    PAWL_UNAVAILABLE, /* No server took the call in time. It may or may not have applied. */
    PAWL_FAILED,      /* A business error. `value` is {name, message, code?, data?}. */
    PAWL_CANCELLED,   /* `value` is the reason, or null. */
    PAWL_KILLED,
    PAWL_STOPPED, /* The client was freed, or the workflow's function must return. */
} pawl_error_kind;

typedef struct {
    pawl_error_kind kind;
    const char *code; /* Never NULL. A business error's is its own code, or else its name. */
    const char *message;
    const char *id;    /* With "key-in-use", the open instance. Otherwise NULL. */
    json_t *value;     /* Belongs to the error, and may be NULL. */
    json_t *completed; /* The result of a task that completed although its step was cancelled, or NULL. */
} pawl_error;

/* A call that fails sets `*error`, unless `error` is NULL or `*error` is set already. */
void pawl_error_free(pawl_error *error);

/* ---- Values that JSON lacks. A getter returns false or NULL for any other kind of value. ---- */

/* No value, which Node reads as `undefined`. Inside an array or an object it is null. */
json_t *pawl_none(void);
/* Reads a JSON integer or a BigInt that fits. json_integer() writes either, as the size requires. */
bool pawl_get_int64(const json_t *value, int64_t *number);
/* A BigInt of any size, from decimal digits. Other text makes the call that would store it fail. */
json_t *pawl_bigint(const char *digits);
/* The digits of a BigInt, which belong to `value`. */
const char *pawl_get_bigint(const json_t *value);
/* Like json_real(), and also for NaN and the infinities. */
json_t *pawl_double(double number);
/* Also reads an integer or a BigInt, if the nearest double prints as the same digits. */
bool pawl_get_double(const json_t *value, double *number);
json_t *pawl_bytes(const void *bytes, size_t size);
/* The caller frees the bytes with free(). */
void *pawl_get_bytes(const json_t *value, size_t *size);
/* A moment, in microseconds since 1970 UTC. One outside the years 1 to 9999 makes the call that would store it fail. */
json_t *pawl_date(int64_t microseconds);
bool pawl_get_date(const json_t *value, int64_t *microseconds);

/* ---- Options ---- */

typedef struct {
    const char *url;            /* PAWL_URL: one address, or several with commas. */
    const char *namespace_name; /* PAWL_NAMESPACE */
    const char *token;          /* PAWL_TOKEN */
    double timeout;             /* PAWL_TIMEOUT: for how long a call is repeated while no server takes it. */
} pawl_settings;

/* In place of PAWL_CA_FILE, for the clients and agents that are made from now on: a PEM file of the authorities to
 * trust for https. NULL undoes it. */
void pawl_set_ca_file(const char *path);

typedef struct {
    double timeout;    /* For one attempt. */
    int attempts;      /* How many may fail before an incident. 1 by default. */
    double delay;      /* The pause after the first failure. 1 by default. */
    double factor;     /* By which the pause grows. 2 by default. */
    double max_delay;  /* An hour by default. */
    bool at_most_once; /* An attempt that is cut off becomes an incident, and never runs again by itself. */
} pawl_task_options;

typedef struct {
    const char *key; /* Of a workflow: only one instance is open under it. */
    const char *queue;
    int priority;
    double delay;                  /* Begin after this long, */
    int64_t start_at;              /* or at this time. */
    const char *attributes;        /* Of a workflow: a JSON object, as text. */
    const pawl_task_options *task; /* Of a task, unless its agent has options of its own. */
} pawl_start_options;

/* An instance: by its id, or the latest run of a workflow under a key. It borrows the strings. */
typedef struct {
    const char *workflow;
    const char *key_or_id;
} pawl_target;

pawl_target pawl_by_id(const char *id);
pawl_target pawl_by_key(const char *workflow, const char *key);

typedef enum {
    PAWL_PAUSE,
    PAWL_RESUME,
    PAWL_CANCEL,
    PAWL_KILL,
} pawl_action;

/* ---- The client. Any number of threads may share one. ---- */

typedef struct pawl_client pawl_client;

#define PAWL_ID_SIZE 64

/* It connects at the first call. */
pawl_client *pawl_client_new(const pawl_settings *settings, pawl_error **error);
/* Calls that are under way, in any thread, fail with PAWL_STOPPED. Not for use in a callback. */
void pawl_client_free(pawl_client *client);

/* The instance is durable once these return true. `id` may be NULL. */
bool pawl_start(pawl_client *client, const char *workflow, json_t *input, const pawl_start_options *options,
                char id[PAWL_ID_SIZE], pawl_error **error);
bool pawl_start_task(pawl_client *client, const char *task, json_t *input, const pawl_start_options *options,
                     char id[PAWL_ID_SIZE], pawl_error **error);
/* Waits for the end, however long that takes. */
json_t *pawl_result(pawl_client *client, const char *id, pawl_error **error);
/* {id, workflow, version, key, state, result} */
json_t *pawl_status(pawl_client *client, pawl_target target, pawl_error **error);
/* Fails with the code "undeliverable" if the instance has finished. */
bool pawl_send(pawl_client *client, pawl_target target, const char *event, json_t *data, pawl_error **error);
/* `reason` may be NULL, and is for PAWL_CANCEL. */
bool pawl_control(pawl_client *client, pawl_target target, pawl_action action, const char *reason, pawl_error **error);
json_t *pawl_query(pawl_client *client, pawl_target target, const char *name, json_t *input, pawl_error **error);
/* Waits for the update's result. */
json_t *pawl_update(pawl_client *client, pawl_target target, const char *name, json_t *input, pawl_error **error);

/* Called once, on the client's thread, with either a value or an error. Both are borrowed until it returns. It may make
 * further _async calls, and must not block. */
typedef void pawl_callback(void *data, json_t *value, const pawl_error *error);

/* These return at once. The value of a start is the id, as a string. While 256 MiB of calls wait for the server, any
 * further one fails with the code "backlog". */
void pawl_start_async(pawl_client *client, const char *workflow, json_t *input, const pawl_start_options *options,
                      pawl_callback *callback, void *data);
void pawl_start_task_async(pawl_client *client, const char *task, json_t *input, const pawl_start_options *options,
                           pawl_callback *callback, void *data);
void pawl_result_async(pawl_client *client, const char *id, pawl_callback *callback, void *data);
void pawl_send_async(pawl_client *client, pawl_target target, const char *event, json_t *event_data,
                     pawl_callback *callback, void *data);
/* Waits until no call is under way, including those that callbacks make. Not for use in a callback. */
void pawl_client_wait(pawl_client *client);

/* ---- Tasks: functions that may block, each on a thread of the agent's pool ---- */

typedef struct pawl_task pawl_task;
typedef json_t *pawl_task_function(pawl_task *task, json_t *input);

/* The `data` of its definition. */
void *pawl_task_data(const pawl_task *task);
/* The same for each attempt of a step. */
const char *pawl_task_idempotency_key(const pawl_task *task);
/* Counts from 1, and rises each time the task is handed out. */
int pawl_task_attempt(const pawl_task *task);
/* How many attempts have failed. */
int pawl_task_failures(const pawl_task *task);
/* NULL, or why it should stop: "timeout", "killed", "cancelled", "cancelling", "lost" or "stopping". */
const char *pawl_task_aborted(const pawl_task *task);
/* Returns false as soon as the task is aborted. */
bool pawl_task_sleep(pawl_task *task, double seconds);

/* Both return NULL, for the function to return. A failure is tried again as the task's options say, and then becomes an
 * incident. A business error goes to the workflow. Its `code` may be NULL, and its `data` pawl_none(). */
json_t *pawl_task_fail(pawl_task *task, const char *format, ...) PAWL_PRINTF(2);
json_t *pawl_task_reject(pawl_task *task, const char *code, json_t *data, const char *format, ...) PAWL_PRINTF(4);
/* Overrides the options if this attempt fails: try again after that long or, if it is negative, not at all. */
void pawl_task_retry_after(pawl_task *task, double seconds);

/* ---- Workflows: deterministic functions, which block only in the calls below ----
 *
 * A step that fails returns NULL, false or -1, and leaves its error pending. While one is, further steps do nothing and
 * fail too. pawl_catch() clears it. A function that returns with an error pending ends the instance with that error.
 *
 * The agent drops a live function by making PAWL_STOPPED pending, which cannot be cleared. So a function that frees
 * what it holds and returns when its steps fail leaks nothing. */

typedef struct pawl_workflow pawl_workflow;
typedef json_t *pawl_workflow_function(pawl_workflow *workflow, json_t *input);

/* The pending error, or NULL. */
const pawl_error *pawl_pending(const pawl_workflow *workflow);
/* The same, and clears it. It lasts until the next pawl_catch() that finds one. */
const pawl_error *pawl_catch(pawl_workflow *workflow);

/* These make an error pending, and return NULL for the function to return. */
/* The error that was last caught, after the clean-up. An error that is pending already stays. */
json_t *pawl_rethrow(pawl_workflow *workflow);
/* A business error, which ends the instance as `failed`. `code` may be NULL, and `data` pawl_none(). */
json_t *pawl_reject(pawl_workflow *workflow, const char *code, json_t *data, const char *format, ...) PAWL_PRINTF(4);
/* A WorkflowError incident, which a later release can put right. It cannot be caught. */
json_t *pawl_raise(pawl_workflow *workflow, const char *format, ...) PAWL_PRINTF(2);

/* Ends the run and starts the next with `input`. Return what this returns. */
json_t *pawl_continue_as_new(pawl_workflow *workflow, json_t *input);

/* Steps that block until their outcome. */
json_t *pawl_execute_task(pawl_workflow *workflow, const char *task, json_t *input, const pawl_start_options *options);
json_t *pawl_execute_child(pawl_workflow *workflow, const char *child, json_t *input,
                           const pawl_start_options *options);
bool pawl_sleep(pawl_workflow *workflow, double seconds);
/* {name, data}, or json_null() after `timeout`. With 0 there is no limit. */
json_t *pawl_wait_for_event(pawl_workflow *workflow, const char *event, double timeout);

/* Steps that run side by side. Each is awaited or cancelled at most once. 0 stands for one that failed to begin. */
typedef int64_t pawl_step;

typedef struct {
    const char *const *events; /* Ends with NULL. */
    double timeout;
    const char *calendar; /* In place of `timeout`, as JSON text: [["monday", 1], ["at", "9:00"]] */
    const char *zone;     /* Of `calendar`. UTC by default. */
} pawl_wait;

pawl_step pawl_begin_task(pawl_workflow *workflow, const char *task, json_t *input, const pawl_start_options *options);
pawl_step pawl_begin_child(pawl_workflow *workflow, const char *child, json_t *input,
                           const pawl_start_options *options);
/* Its value is that of pawl_wait_for_event(). */
pawl_step pawl_begin_wait(pawl_workflow *workflow, const pawl_wait *wait);
json_t *pawl_await(pawl_workflow *workflow, pawl_step step);
/* An array of their values. It fails as soon as one of them does, and the others run on. */
json_t *pawl_await_all(pawl_workflow *workflow, const pawl_step *steps, size_t count);
/* The index of the step that ends first, for you to await. Entries that are 0 are skipped. */
int pawl_race(pawl_workflow *workflow, const pawl_step *steps, size_t count);
bool pawl_cancel_step(pawl_workflow *workflow, pawl_step step);

/* Steps that have no outcome. */
bool pawl_dispatch_task(pawl_workflow *workflow, const char *task, json_t *input, const pawl_start_options *options);
bool pawl_dispatch_workflow(pawl_workflow *workflow, const char *name, json_t *input,
                            const pawl_start_options *options);
bool pawl_workflow_send(pawl_workflow *workflow, pawl_target target, const char *event, json_t *data);
bool pawl_workflow_control(pawl_workflow *workflow, pawl_target target, pawl_action action, const char *reason);

/* Zeroed memory that lasts as long as the live function, and is freed with it. */
void *pawl_alloc(pawl_workflow *workflow, size_t size);

/* Queries and updates run while the function is blocked, so `data` may point to its local variables. They take no
 * steps, and only an update's handler may change anything. They fail by pawl_reject(). `check` may be NULL, and refuses
 * an update in that way before it is recorded. What a check returns is ignored. Once the function has returned, a query
 * is answered only if its `data` is NULL or points into memory from pawl_alloc(). */
typedef json_t *pawl_handler(pawl_workflow *workflow, json_t *input, void *data);
void pawl_on_query(pawl_workflow *workflow, const char *name, pawl_handler *handler, void *data);
void pawl_on_update(pawl_workflow *workflow, const char *name, pawl_handler *check, pawl_handler *handler, void *data);
/* Blocks until an update has made `*flag` true, or for `timeout` if that is not 0. False if the step fails. */
bool pawl_wait_until(pawl_workflow *workflow, const bool *flag, double timeout);

/* These are the same in each replay. */
int64_t pawl_now(const pawl_workflow *workflow);
/* From 0 up to, but not including, 1. */
double pawl_random(pawl_workflow *workflow);
#define PAWL_UUID_SIZE 37
void pawl_uuid(pawl_workflow *workflow, char uuid[PAWL_UUID_SIZE]);
const char *pawl_workflow_id(const pawl_workflow *workflow);
/* NULL if it has none. */
const char *pawl_workflow_key(const pawl_workflow *workflow);
/* The `data` of its definition. */
void *pawl_workflow_data(const pawl_workflow *workflow);
/* Whether it is time to continue as new: from 2,000 steps or 4 MiB, and never before the first step. */
bool pawl_history_is_long(const pawl_workflow *workflow);

/* Changes the instance's search attributes by an object. A null removes one. */
void pawl_set_attributes(pawl_workflow *workflow, json_t *changes);
/* Writes a line to the agent's log, except in a replay. */
void pawl_log(pawl_workflow *workflow, const char *format, ...) PAWL_PRINTF(2);

/* ---- The agent, which serves tasks and workflows ---- */

typedef struct pawl_agent pawl_agent;

typedef struct {
    const char *name;
    pawl_task_function *function;
    void *data;
    pawl_task_options options;
    const char *policy;    /* JSON text: {"concurrency": {"limit": 2, "key": "customer"}} */
    const char *schedules; /* JSON text: [{"cron": "0 9 * * *", "input": 7}] */
} pawl_task_definition;

typedef struct {
    const char *name;
    pawl_workflow_function *function;
} pawl_version;

typedef struct {
    const char *name;
    pawl_workflow_function *function;
    void *data;
    const pawl_version *versions; /* In place of `function`: oldest first, and ending with {NULL, NULL}. */
    const char *policy;
    const char *schedules;
} pawl_workflow_definition;

typedef struct {
    pawl_settings settings;
    int concurrency;               /* How many tasks run at once. 100 by default. */
    int cache_size;                /* How many live functions are kept. 10,000 by default, and none if negative. */
    size_t stack_size;             /* Of each live function, in bytes. 1 MiB by default. */
    const char *queues;            /* Names, with commas between them. */
    const char *build;             /* A label for this release of the code. */
    double grace;                  /* How long a stop waits for running tasks before it aborts them. 30 by default. */
    bool stops_on_signals;         /* Handle SIGINT and SIGTERM while it runs. */
    void (*log)(const char *line); /* Standard error by default. */
} pawl_agent_options;

pawl_agent *pawl_agent_new(const pawl_agent_options *options, pawl_error **error);
/* A definition that is not valid makes pawl_agent_run() fail. */
void pawl_agent_add_task(pawl_agent *agent, const pawl_task_definition *task);
void pawl_agent_add_workflow(pawl_agent *agent, const pawl_workflow_definition *workflow);
/* Serves, once, until it is stopped or a server refuses it for good. Workflows run on the calling thread. */
bool pawl_agent_run(pawl_agent *agent, pawl_error **error);
/* Makes it finish what it has begun and return. Safe in any thread, and in a signal handler. */
void pawl_agent_stop(pawl_agent *agent);
void pawl_agent_free(pawl_agent *agent);

#undef PAWL_PRINTF
#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
