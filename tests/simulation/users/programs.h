/* The workflows and tasks that the simulated agents have, and the models. */
#pragma once

#include "core/command.h"

/* The policy lets so many attempts of LIMITED_TASK run at once. */
#define LIMITED_TASK "limited"
#define LIMIT 2
#define ONCE_TASK "once"     /* It is at-most-once. */
#define FLAKY_TASK "flaky"   /* Its first two attempts fail. */
#define BROKEN_TASK "broken" /* All do. */
#define LARGE_TASK "large"   /* Its result needs a chunk. */
#define EXTERNAL_TASK "pack" /* It is fetched. */
#define EVENT "news"
#define EVENTS_READ 3
#define ABSENT_EVENT "never"
#define MODEL "shipment"

typedef enum {
    DO_END,
    DO_TASK,
    DO_SLEEP,
    DO_AWAIT, /* An event. */
    DO_CHILD,
    DO_SEND, /* An event to the child of the same stage. */
    DO_JOIN, /* Waits for all that has been begun. */
} Verb;

typedef struct {
    Verb verb;
    const char *name;
} Line;

/* Its input is an order's number, and its result the sum of its outcomes. */
typedef struct {
    const char *name;
    const Line *lines;
} Program;

typedef struct {
    const char *name;
    TaskOptions options;
} TaskKind;

/* Both end with a NULL name. */
extern const Program PROGRAMS[];
extern const TaskKind TASK_KINDS[];
/* What any workflow does when it is cancelled. */
extern const Line CLEAN_UP[];
extern const char MODEL_XML[];

const Program *program_named(const char *name);

/* The number that a value begins with, or a model's variable `order`. */
int64_t number_in(const Text *value);
/* It differs from step to step, so that an outcome in the wrong place changes the workflow's result. */
static inline int64_t task_value(int64_t order, int64_t step)
{
    return order * 1000 + step * step;
}
/* What a task gives for that input. */
Text *task_result(const Text *name, const Text *input);
/* Each of an order's events is different, and counts as the order's number. A few need a chunk. */
Text *event_value(int64_t order, int64_t number);
