/* Walks up the scopes of variables that a place sees, as far as its process instance. */
#pragma once

#include "bpmn/flow/places.h"
#include "bpmn/flow/stage.h"

typedef struct {
    const Record *record;
    const Token *token;
    int64_t scope; /* 0 at the end. */
    int64_t local; /* The last that counts as the place's own, and where a new local variable goes. */
} ScopeWalk;

ScopeWalk scope_walk(const Catalog *catalog, const Record *record, Place place);
/* From inside a token's activity. */
ScopeWalk scope_walk_inside(const Catalog *catalog, const Record *record, const Token *token);

/* The same, for a walk that does not ask what is local. */
static inline ScopeWalk scope_walk_from(const Record *record, const Token *token)
{
    return (ScopeWalk){record, token, token->visit != 0 ? token->visit : token->number, 0};
}

/* From outside a token's activity. Only the token's own variables are local. */
static inline ScopeWalk scope_walk_path(const Record *record, const Token *token)
{
    return (ScopeWalk){record, token, token->number, token->number};
}

void scope_walk_next(ScopeWalk *walk);

#define FOR_EACH_SCOPE(walk, is_local)                                                                                 \
    for (; (walk).scope != 0;                                                                                          \
         (is_local) && (walk).scope == (walk).local ? (void)((walk).scope = 0) : scope_walk_next(&(walk)))

/* Adds the variables on the way, but none whose name is there already. */
void scope_collect(ScopeWalk walk, bool is_local, GArray *variables);

/* The flow keeps its own notes as variables with such names. */
static inline bool is_internal_name(const Text *name)
{
    return name->data[0] == SEPARATOR[0];
}

/* Whether a user may give a variable that name. */
bool check_variable_name(const Text *name, GError **error);

/* Whether it has sequence flows inside it. */
static inline bool node_has_flow(const Node *node)
{
    return node->kind <= NODE_TRANSACTION;
}
