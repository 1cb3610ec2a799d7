/* What picks rows: a tree of tests on columns. It knows nothing of the syntax that it came from. */
#pragma once

#include "api/camunda/selection/table.h"

typedef struct {
    Operator test;
    unsigned options;    /* Those of a group, OPERATOR_ALL or OPERATOR_ANY, hold for all that is in it. */
    GPtrArray *children; /* Of Condition, in a group. */
    const Column *column;
    bool is_negated;
    Text *variable;      /* If set, it is only about rows of that name. */
    Value *operand;      /* Or else, for OPERATOR_IN: */
    GPtrArray *choices;  /* Of Text, as they were given. */
    GHashTable *members; /* The same as a set. */
} Condition;

Condition *group_new(Operator test, unsigned options);
/* Adds a group inside `group`, which owns it. */
Condition *group_add_group(Condition *group, Operator test, unsigned options);
/* These take `operand` and `choices`. `variable` may be NULL. */
void group_add_test(Condition *group, const Column *column, const Use *use, const Text *variable, Value *operand);
void group_add_choices(Condition *group, const Column *column, const Use *use, GPtrArray *choices);
void condition_free(Condition *condition);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Condition, condition_free)

/* Remembers which related rows fit, for the rows of one source. */
GHashTable *memo_new(void);
bool condition_accepts(const Condition *condition, const Row *row, GHashTable *memo);

/* For the planner. `group` is an OPERATOR_ALL, and the groups inside it are passed over. */

/* The first test that only a row with some value in a column of that trait can pass, or NULL. */
const Condition *group_requirement(const Condition *group, unsigned trait);
/* The same among those that spell the values out. */
const Condition *group_choice(const Condition *group, unsigned trait);
/* Narrows `least` and `most` by its tests on dates of that trait. A date at either bound may still fail them. */
void group_bound(const Condition *group, unsigned trait, int64_t *least, int64_t *most);
/* Whether all of its tests have one of `traits`. */
bool group_is_only(const Condition *group, unsigned traits);
/* Whether `row` passes those that have one of `traits`. It stands in for the related rows too. */
bool group_admits(const Condition *group, unsigned traits, const Row *row);
