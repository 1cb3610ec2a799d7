/* What the parts of an agent share. But for the pool and the pulse, all of it belongs to the thread that runs it. */
#pragma once

#include "connection/connection.h"
#include "system.h"
#include "workflow/execution.h"

#include <stdatomic.h>

typedef struct {
    char *name;
    pawl_task_function *function;
    void *data;
    pawl_task_options options;
} TaskDefinition;

/* The jobs that it serves. */
typedef struct {
    GHashTable *tasks;     /* TaskDefinition by name. */
    GHashTable *workflows; /* Definition by name. */
    json_t *policies;
    json_t *schedules;
    pawl_error *fault; /* Of the first definition that was not valid. */
} Catalog;

struct pawl_agent {
    Settings settings;
    char id[TOKEN_SIZE];
    int concurrency;
    size_t cache_size;
    char **queues;
    char *build;
    int64_t grace;
    bool stops_on_signals;
    Catalog catalog;
    Runtime runtime;

    uv_loop_t loop;
    uv_async_t stop_bell;
    uv_timer_t stop_watch;
    uv_signal_t signals[2];
    Connection *connection;
    struct Pulse *pulse;
    struct Runner *runner;
    struct Decider *decider;
    struct Fetcher *fetcher;

    int64_t clock_offset; /* The server's clock minus this process's. */
    int64_t fixed_time;   /* What a sandbox has last said, or 0. */
    bool has_run;
    bool
        has_declared; /* From then on it replaces no policy, so an old build that reconnects cannot undo a new one's. */
    bool has_declared_schedules;
    bool has_said_away;
    bool has_said_untrusted;
    bool is_drained; /* By an operator, who can undo it. */
    bool is_stopping;
    bool awaits_last_work;
    uint64_t stop_deadline;
    pawl_error *refusal;
};

void say(const pawl_agent *agent, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* An estimate. */
int64_t server_time(const pawl_agent *agent);
void give_credit(pawl_agent *agent, int64_t tasks, int64_t activations);
