/* The parts of a run as Camunda sees them, and their ids. These only read, on any thread.
 *
 *     a root process instance                       RUN
 *     a called one, or a concurrent execution       RUN.TOKEN
 *     the execution of a scope                      RUN.TOKEN.VISIT
 *     an activity instance                          ELEMENT:RUN.TOKEN.VISIT, and a process's is its own id
 *     a transition instance                         RUN.TOKEN
 *     a task, job, subscription or incident         RUN.sSTEP
 */
#pragma once

#include "bpmn/catalog/catalog.h"
#include "core/tokens.h"

/* Either a step, or a token with or without one of its visits. */
typedef struct {
    int64_t token;
    int64_t visit;
    int64_t step;
} Place;

#define ROOT_PLACE ((Place){.token = ROOT_TOKEN})

typedef struct {
    char text[sizeof(IdText) + 44];
} PlaceText;

PlaceText place_format(const InstanceId *run, Place place);
/* Also takes an activity instance's id. */
bool place_parse(const char *text, InstanceId *run, Place *place);
/* `element` is NULL for a process. */
Text *activity_instance_id(const InstanceId *run, const Text *element, int64_t token, int64_t visit);

/* The token of any place, or NULL if the place is not there now. */
const Token *place_token(const Record *record, Place place);
/* NULL if its definition has been deleted. A process's is the model's root. A token on a flow is at its source. */
const Node *token_node(const Catalog *catalog, const Token *token);
/* The execution that a token's activity runs in: its own if it is a scope or has siblings, or else its parent's. */
Place token_execution(const Catalog *catalog, const Record *record, const Token *token);
/* The execution that a step belongs to. */
Place step_execution(const Catalog *catalog, const Record *record, const Step *step);

/* The variables that an execution or a user task sees, or has itself, as an array of NamedValue. */
GArray *place_variables(const Catalog *catalog, const Record *record, Place place, bool is_local);
/* One of them, as a new reference, or NULL. It does not read the others. */
Value *place_variable(const Catalog *catalog, const Record *record, Place place, bool is_local, const char *name);
/* Borrowed. A record that was read without its large values must not be asked for one. */
Value *variable_value(Variable *variable);

/* What a worker gets with a task: the variables that it sees, under a delegate's fields, a connector's inputs or a
 * bean's `arguments`. `names`, an array of Text, picks some; NULL is all. */
GArray *task_variables(const Catalog *catalog, const Record *record, const Step *task, const GPtrArray *names,
                       bool is_local);

/* The same as JSON, for an agent. It lacks a collection whose elements the task's activity is repeated for: with that,
 * the inputs of all instances together would grow as its square. */
Text *task_plain_input(const Catalog *catalog, const Record *record, const Step *task);

static inline bool step_is_external(const Step *step)
{
    return step->role >= ROLE_EXTERNAL && step->role <= ROLE_BEAN && step->outcome == OUTCOME_NONE;
}

/* Timers and async continuations, and any other step whose outcome could not be delivered. */
bool step_is_job(const Step *step);
JobPlace step_job_place(const Step *job);
/* The attempts that a job or an external task has left, or -1 for an external task that has never been given any. */
int64_t step_retries(const Step *step);
/* Whether a step keeps its token before or after its activity, which makes that a transition instance. */
bool token_is_in_transition(const Record *record, const Token *token);
