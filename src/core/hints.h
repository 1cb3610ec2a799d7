/* The indexes. A record's hints follow from its state alone, so they can be derived again after any reload.
 * A group is a letter and some names, joined by SEPARATOR. */
#pragma once

#include "core/record.h"

/*                                 names                                                order       item */
#define GROUP_WAKE "W"          /*                                                      due time */
#define GROUP_OUTBOX "O"        /*                                                      time        message */
#define GROUP_JOBS "J"          /*                                                      since       step */
#define GROUP_TASKS "Q"         /* namespace, task                                      since       step */
#define GROUP_DECISIONS "D"     /* namespace, workflow, version                         since       position */
#define GROUP_AGENT_HOLDS "A"   /* namespace, agent                                     attempt     step */
#define GROUP_LEASE_HOLDS "H"   /* namespace, worker                                    attempt     step */
#define GROUP_INCIDENTS "I"     /* namespace, workflow, kind, version, name, signature  since       step */
#define GROUP_WORKFLOW_RUNS "L" /* namespace, workflow, version, state                  start time  ordinal */
#define GROUP_TASK_RUNS "T"     /* the same */
#define GROUP_PAUSED "P"        /* namespace, workflow                                  start time  ordinal */
#define GROUP_HELD "E"          /* namespace                                            time        event */
#define GROUP_UNDELIVERABLE "U" /* namespace                                            time        event */

#define GROUP(letter, ...)                                                                                             \
    text_join((letter), sizeof((const Text *[]){__VA_ARGS__}) / sizeof(Text *), (const Text *[]){__VA_ARGS__})

/* A run that has no version yet, or began before its workflow had versions, shares the queue without one. */
Text *decision_group(const Text *space, const Text *workflow, const Text *version);
Text *task_group(const Record *record, const Step *task);
Text *incident_group(const Record *record, const Step *step);

/* Adds to the record's next write what brings the store's hints up to date. */
void record_sync_hints(Record *record);
void record_change_event_hint(Record *record, const char *letter, int64_t time, int64_t event, bool added);
