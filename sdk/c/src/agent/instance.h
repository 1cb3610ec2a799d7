/* The decider's insides: decider.c says what an instance does next, and turns.c does it. */
#pragma once

#include "agent/decider.h"
#include "workflow/replay.h"

struct Decider {
    pawl_agent *agent;
    GHashTable *instances; /* By id. */
    GQueue resting;        /* Those that are not busy, the longest so first. */
    int64_t credit;
    GString *delivered;
    GString *commands;
    GPtrArray *outcomes;
};

typedef struct {
    int64_t position;
    Text *version;
    GArray *items;
} Activation;

typedef struct {
    Text *ticket;
    Text *version;
    int64_t position;
    Item update; /* A query has no update_id. */
    Verdict verdict;
} Question;

/* An instance as this agent knows it. */
typedef struct {
    GList resting_link;
    Decider *decider;
    const Definition *definition;
    Text *id;
    pawl_workflow *workflow; /* The live function, or NULL. */
    int64_t position;        /* As the server has acknowledged it. */
    int64_t restarted_at;    /* What activations before this position offer, a restart has discarded or offered anew. */
    bool is_version_known;   /* To the server. */
    char *note;

    bool is_busy; /* It waits for the server. What comes meanwhile is put aside in the lists below. */
    bool is_resting;
    GQueue activations;
    size_t fetched_for; /* How many of them there were when its history was asked for. */
    GArray *results;
    GQueue questions;
    Question *update; /* The one that the decision in flight accepts. */
} Instance;

void instance_advance(Instance *instance);
void instance_drop_function(Instance *instance);
void instance_forget_activations(Instance *instance);
/* Frees `question`, and takes over `verdict`. */
void question_answer(Instance *instance, Question *question, Verdict verdict);

/* Replaces the live function. Adds the outcomes that no turn has delivered to `undelivered`, if that is given. */
void turn_rebuild(Instance *instance, const History *history, GPtrArray *undelivered);
/* Answers the activations and uses the results. Given the whole history, it first rebuilds the live function. */
void turn_take(Instance *instance, const History *history);
/* Deals with the oldest question, which the live function is far enough for. */
void turn_answer(Instance *instance);
void turn_raise(Instance *instance, const Failure *failure);
