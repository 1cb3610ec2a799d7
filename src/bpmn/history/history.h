/* A run's past as Camunda tells it, folded from the run's entries. An `end` of 0 means that it goes on. */
#pragma once

#include "bpmn/flow/places.h"

typedef struct HistoricActivity HistoricActivity;
typedef struct HistoricTask HistoricTask;

typedef struct {
    int64_t token;
    const HistoricActivity *call; /* NULL for the root. */
    Text *definition;             /* The latest, if it has been migrated. */
    Text *key;
    Text *start_element;
    int64_t start;
    int64_t end;
    ProcessEnd ending;
    Text *reason;
} HistoricProcess;

struct HistoricActivity {
    const HistoricProcess *process;
    const HistoricActivity *parent; /* NULL right under the process. */
    int64_t token;
    int64_t visit;
    Text *element;
    const Node *node; /* NULL if its definition has been deleted. */
    Place execution;
    const HistoricTask *task;
    const HistoricProcess *called;
    int64_t start;
    int64_t end;
    ActivityEnd ending;
};

/* Where a task, a variable or an incident is. */
typedef struct {
    const HistoricProcess *process;
    const HistoricActivity *activity; /* NULL in the process itself, and between two activities. */
    Place execution;
} HistoricPlace;

struct HistoricTask {
    HistoricPlace place;
    int64_t step;
    Text *element;
    Text *detail; /* See user_task.h. */
    Text *assignee;
    int64_t start;
    int64_t end;
    bool is_completed;
};

/* One that is removed and set again stays the same one. */
typedef struct {
    HistoricPlace place;
    int64_t scope;
    Text *name;
    Text *value; /* The last, in its stored form. */
    int64_t start;
    int64_t revisions;
    bool is_deleted;
} HistoricVariable;

typedef struct {
    const HistoricVariable *variable;
    Text *value;
    int64_t time;
    int64_t revision; /* From 0. */
    bool is_initial;  /* It came with the start of its process. */
} HistoricUpdate;

typedef struct {
    HistoricPlace place;
    int64_t step;
    int64_t successor; /* Which incident of the run took over its step's id, counted from 1, or 0. */
    Text *element;
    Text *message;
    Text *job_definition; /* NULL unless it is a timer's or an async continuation's. */
    bool is_external;
    int64_t start;
    int64_t end;
    bool is_resolved;
} HistoricIncident;

typedef struct Fold Fold;

/* Each array is in the order of beginning. Large values are stubs if they were in the entries. */
typedef struct {
    GPtrArray *processes;
    GPtrArray *activities;
    GPtrArray *tasks;
    GPtrArray *variables;
    GPtrArray *updates;
    GPtrArray *incidents;
    bool is_paused;
    Fold *fold;
} History;

/* It borrows `catalog`. Add all of a run's entries, and then finish it. */
History *history_new(const Catalog *catalog);
void history_add(History *history, const Entry *entry);
void history_finish(History *history);
void history_free(History *history);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(History, history_free)
