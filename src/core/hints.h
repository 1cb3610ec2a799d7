/* The indexes. A record's hints follow from its state alone, so they can be derived again after any reload.
 * A group is a letter and some names, joined by SEPARATOR. */
#pragma once

#include "core/policy/policy.h"
#include "core/tokens.h"

/*                                 names                                                order       item */
#define GROUP_WAKE "W"          /*                                                      due time */
#define GROUP_OUTBOX "O"        /*                                                      time        message */
#define GROUP_JOBS "J"          /*                                                      since       step */
#define GROUP_TASKS "Q"         /* namespace, task, and any queue                       since       step */
#define GROUP_DECISIONS "D"     /* namespace, workflow, version, and any queue          since       position */
#define GROUP_AGENT_HOLDS "A"   /* namespace, agent                                     attempt     step */
#define GROUP_LEASE_HOLDS "H"   /* namespace, worker                                    attempt     step */
#define GROUP_INCIDENTS "I"     /* namespace, workflow, kind, version, name, signature  since       step */
#define GROUP_WORKFLOW_RUNS "L" /* namespace, workflow, version, state                  start time  ordinal */
#define GROUP_TASK_RUNS "T"     /* the same */
#define GROUP_PAUSED "P"        /* namespace, workflow                                  start time  ordinal */
#define GROUP_HELD "E"          /* namespace                                            time        event */
#define GROUP_UNDELIVERABLE "U" /* namespace                                            time        event */
#define GROUP_ATTRIBUTES "B"    /* namespace, name, type; see attributes.h              value       ordinal */
#define GROUP_DEADLINES "F"     /* namespace, workflow; of open runs                   deadline    ordinal */
#define GROUP_NOTES "N"         /* topic, namespace                                     its own */
#define GROUP_SCHEDULES "s"     /* namespace, the job whose code declares it           created */
/* Of gates. See placement.h. The first two stand in for GROUP_TASKS and GROUP_DECISIONS while one is in line. */
#define GROUP_GATED_TASKS "q" /* namespace, task, and any queue                      since       step */
#define GROUP_GATED_RUNS "d"  /* namespace, workflow, and any queue                  since */
#define GROUP_LINES "l"       /* namespace, PolicyKind, name, queue, each key        ticket      gate_item */
#define GROUP_PASSES "p"      /* namespace, PolicyKind, name                         pass_order  gate_item */
#define LINE_FIRST_KEY 4
/* Of models. A process's item is process_item. A token at no element is a process instance. */
#define GROUP_TOKENS "X"        /* namespace, definition, element                       since       token */
#define GROUP_SUBSCRIPTIONS "M" /* namespace, "message" or "signal", name               key_route   step */
#define GROUP_USER_TASKS "V"    /* namespace, assignee, or else its offer               created     step */
#define GROUP_RESTING_TASKS "R" /* namespace, task; those that back off                 created     step */
#define GROUP_CALLED "C"        /* namespace, definition; also those that have ended    start time  process */
#define GROUP_BUSINESS_KEYS "K" /* namespace; also those that have ended                key_route   process */
#define GROUP_REMOVED_KEYS "Z"  /* namespace; see removal.h                             key_route */
#define GROUP_CATALOGS "G"      /* namespace */
#define GROUP_COPIES "Y"        /* namespace */

/* The group of a model's incident has more names, from this one on: INCIDENT_OF_TASK, "job" or for a deadlock none, and
 * then a definition and an element for the step and for each call activity above it. So a diagram's counts need no
 * record. */
#define INCIDENT_TRAIL 6
#define INCIDENT_OF_TASK "task"
#define INCIDENT_PLACES_MAX 16

/* A ready task's order is its time, less this much for each point of its priority. A model's task keeps the time when
 * it was created. */
#define PRIORITY_SPAN ((int64_t)1 << 42U)
#define PRIORITY_MAX 1000000

#define GROUP(letter, ...)                                                                                             \
    text_join((letter), sizeof((const Text *[]){__VA_ARGS__}) / sizeof(Text *), (const Text *[]){__VA_ARGS__})

/* A run that has no version yet, or began before its workflow had versions, shares the queue without one. */
Text *decision_group(const Text *space, const Text *workflow, const Text *version);
/* The part of one of those groups that lies in a queue. NULL and DEFAULT_QUEUE give the group itself. */
Text *queue_group(Text *group, const Text *queue);
/* These two have the queue. */
Text *turn_group(const Record *record);
Text *task_group(const Record *record, const Step *task);
/* The line that a task or, with NULL, the run is in. NULL if it is in none. */
Text *line_group(const Record *record, const Step *task);
Text *pass_group(const Text *space, PolicyKind kind, const Text *name);
/* The order of a pass that is ready, for a KEY_CONCURRENCY. Its PassState is added to that. */
int64_t pass_order(const Text *key);
static inline int64_t task_priority(const Step *task)
{
    return task->priority != 0 ? task->priority : task->placement.priority;
}
int64_t task_order(const Step *task);
/* The time in a ready task's order. Any other time stays as it is. */
int64_t task_order_time(int64_t order);
Text *incident_group(const Record *record, const Step *step);
Text *subscription_group(const Text *space, StepRole role, const Text *name);

/* The order that stands for a business key, 0 for none. Other keys may share it. */
int64_t key_route(const Text *key);

static inline int64_t process_item(int64_t ordinal, int64_t token)
{
    return (int64_t)((uint64_t)ordinal << 32U | (uint64_t)token);
}

static inline uint32_t process_item_ordinal(int64_t item)
{
    return (uint32_t)((uint64_t)item >> 32U);
}

/* Adds to the record's next write what brings the store's hints up to date. */
void record_sync_hints(Record *record);
void record_change_event_hint(Record *record, const char *letter, int64_t time, int64_t event, bool added);
/* Those of a process's hints that outlive it. */
void record_change_process_hints(Record *record, const Token *process, bool added);
