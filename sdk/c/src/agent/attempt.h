/* One run of a task's function. */
#pragma once

#include "agent/agent.h"

typedef enum {
    ATTEMPT_NOT_STARTED,
    ATTEMPT_COMPLETED,
    ATTEMPT_REJECTED,
    ATTEMPT_FAILED,
} AttemptEnd;

#define RETRY_BY_OPTIONS (-1)
#define RETRY_NEVER (-2)

struct pawl_task {
    GList held_link;
    GList pool_link;
    struct Runner *runner;
    bool is_running;
    bool is_written_off; /* The server has dealt with it already. */

    const TaskDefinition *definition;
    Text *id;
    int64_t step;
    int attempt;
    int failures;
    Text *input;
    char *key; /* Made when it is asked for. */

    pthread_mutex_t lock;
    pthread_cond_t was_aborted;
    const char *abort_reason;

    AttemptEnd end;
    pawl_error *error;
    Text *value;   /* The result, the business error or the failure's message. */
    int64_t retry; /* Milliseconds, or one of the two above. */
};

/* From a `task` message. */
pawl_task *attempt_new(const TaskDefinition *definition, const msgpack_object *message);
void attempt_free(pawl_task *task);
/* On a thread of the pool. */
void attempt_run(void *data);
/* `reason` is static. */
void attempt_abort(pawl_task *task, const char *reason);
/* Makes it a failure that another attempt would repeat, with the task's effects. */
void attempt_spoil(pawl_task *task, const char *message);
Request *attempt_report(const pawl_task *task);
