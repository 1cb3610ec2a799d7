/* The state of a run that a model decides: a tree of tokens, and variables. The core keeps and indexes them, and only
 * src/bpmn knows what they mean. Tokens and visits are numbered from one counter. */
#pragma once

#include "core/record.h"

/* Stored. */
typedef enum {
    TOKEN_PATH,        /* It moves from element to element. Its children are inside its activity. */
    TOKEN_PROCESS,     /* A process instance: the root, or the child of a call activity's token. */
    TOKEN_COMPENSABLE, /* What is left of a finished activity that can be compensated. */
} TokenKind;

#define ROOT_TOKEN 1

typedef struct {
    int64_t number;
    int64_t kind;
    int64_t parent;
    int64_t process; /* The token of its process instance. */
    int64_t visit;   /* The activity instance, or 0 between two. A process's is its own number. */
    int64_t since;
    Text *definition;
    Text *element; /* NULL for a process. */
    Text *via;     /* The sequence flow that it is on, or that it has come to a join by. */
    Text *key;     /* A process's business key. */

    Hint hint;
    GList changed_link;
} Token;

/* A scope is the number of a visit, of a token, or of a step, negated. Its variables end with it. */
typedef struct {
    int64_t scope;
    Text *name;
    Text *value;

    /* The decider's reading of `value`, so that a large one is read once. */
    void *decoded;
    GDestroyNotify free_decoded;
} Variable;

extern const Schema TOKEN_SCHEMA, VARIABLE_SCHEMA;

Token *record_token(const Record *record, int64_t number);
/* The next child of `parent` past the number `after`, among those that are compensable or among the others. */
Token *record_child(const Record *record, int64_t parent, bool is_compensable, int64_t after);
/* The token of the call activity that has started a token's process, or NULL. */
const Token *token_call(const Record *record, const Token *token);
/* The event that a step waits for, or else its token's element. */
Text *step_element(const Record *record, const Step *step);
/* The next step of a token past the number `after`. */
Step *record_token_step(const Record *record, int64_t token, int64_t after);
/* The same among all steps that wait for a signal, or for a condition. */
Step *record_role_step(const Record *record, StepRole role, int64_t after);
Variable *record_variable(const Record *record, int64_t scope, const char *name);
/* The next variable of a scope by name, past `after`, which may be NULL. */
Variable *record_next_variable(const Record *record, int64_t scope, const Variable *after);

/* The body must not remove the element that it is at. */
#define FOR_EACH_CHILD_TOKEN(child, record, parent)                                                                    \
    for (const Token *(child) = record_child((record), (parent), false, 0); (child) != NULL;                           \
         (child) = record_child((record), (parent), false, (child)->number))
#define FOR_EACH_TOKEN_STEP(step, record, token)                                                                       \
    for (const Step *(step) = record_token_step((record), (token), 0); (step) != NULL;                                 \
         (step) = record_token_step((record), (token), (step)->number))
#define FOR_EACH_VARIABLE(variable, record, scope)                                                                     \
    for (Variable * (variable) = NULL; ((variable) = record_next_variable((record), (scope), (variable))) != NULL;)

/* What follows is for the core itself. The two that add take something from g_new, in place of any of that name. */
void tokens_add(Record *record, Token *token);
void tokens_add_variable(Record *record, Variable *variable);
void tokens_remove(Record *record, Token *token);
void tokens_remove_variable(Record *record, Variable *variable);
void tokens_index_step(Record *record, Step *step, bool is_there);
void tokens_drop_scope(Record *record, int64_t scope);
void tokens_drop_all(Record *record);
void tokens_clear(Tokens *tokens);
void token_free(Token *token);
void variable_free(Variable *variable);
/* Applies one of the entries about tokens and variables. */
bool tokens_apply(Record *record, const Entry *entry);
