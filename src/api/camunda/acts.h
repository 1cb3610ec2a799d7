/* Requests that become a command. A handler makes an Act, fills in its action, and submits it:
 *
 *     static const Endpoint UNLOCK = {SUBJECT_EXTERNAL_TASK, .missing = {404, "RestException", "No task with id %s"}};
 *     Act *act = act_new(rest, &UNLOCK, rest->segments[0], ACTION_UNLOCK);
 *     act->action->worker = rest_text(rest, rest->body, "workerId");
 *     act_submit(act);
 *
 * It applies once for its Idempotency-Key, and is answered when the starts and signals that it led to have arrived. */
#pragma once

#include "api/camunda/rest.h"
#include "engine/models/bulk.h"

/* What an id must name. Anything else counts as missing. */
typedef enum {
    SUBJECT_PROCESS,
    SUBJECT_EXECUTION,
    SUBJECT_USER_TASK,
    SUBJECT_EXTERNAL_TASK, /* Any task step, also one of a code workflow. */
    SUBJECT_JOB,
    SUBJECT_INCIDENT,
} Subject;

/* How an endpoint answers one kind of error. What is left out is as rest_refuse has it. */
typedef struct {
    unsigned status;
    const char *type;
    const char *phrase; /* It goes before the error's own message, and each %s in it is the id. */
} Wording;

typedef struct Act Act;

typedef struct {
    Subject subject;
    Wording missing; /* Its phrase is the whole message. A status of 204 makes it a success. */
    Wording invalid;
    Wording suspended;
    Wording not_holder;
    /* PAWL_ERROR_PROCESS. Those of `invalid`, `suspended` and `not_holder` that are empty take it. Bad input, which
     * never reaches the engine, takes only a phrase. */
    Wording failed;

    /* Optional. Sees the record, which has the subject, just before the step, and may change the command or refuse it.
     * It is not called for a repeat. */
    bool (*prepare)(Act *act, const Record *record, GError **error);
    /* Optional. Sees the record after a step that succeeded, or a repeat of one. */
    void (*inspect)(Act *act, const Record *record);
    /* Optional. Answers a success, in place of the usual: `answer` if it is set, or else 204. */
    void (*finish)(Act *act);
    /* Optional. May answer a refusal in place of the wordings, by returning true. */
    bool (*refuse)(Act *act, const GError *error);
} Endpoint;

struct Act {
    Request request;
    Rest *rest;
    const Endpoint *endpoint;
    char *id;
    Place place;    /* The run is the command's target. With act_submit_each, both are those of the target at hand. */
    Action *action; /* The command's, or NULL. */
    GString *answer;
    void *data; /* The handler's. */
    GDestroyNotify free_data;

    Errand errand;
    bool has_place;
};

/* `id` names the subject, and is NULL for act_submit_each. One that has not the form of an id is missing. */
Act *act_new(Rest *rest, const Endpoint *endpoint, const char *id, ActionKind kind);
/* The same for a command with no action, such as COMMAND_READ. */
Act *act_new_command(Rest *rest, const Endpoint *endpoint, const char *id, CommandKind kind);

/* One with no subject, for a start. The caller aims its request with start_aim, unless the request has an error. */
Act *act_new_start(Rest *rest, const Endpoint *endpoint, const char *definition_id);

/* Both take the act, and always answer: with the request's error, if it has one by now. So they may also be called
 * after the handler has returned. */
void act_submit(Act *act);
/* Applies it to all targets or, if a rehearsal of one is refused, to none. Takes `targets`, an array of Target. With
 * `is_lenient`, those that are missing are passed over. */
void act_submit_each(Act *act, GArray *targets, bool is_lenient);

/* For `prepare` and `inspect`: the request's own catalog may be older than the record. */
const Catalog *act_catalog(const Act *act);
/* Makes an empty `answer`, and returns it. */
GString *act_begin_answer(Act *act);
/* An `inspect` that answers with the action's variables, if it wants them. */
void act_answer_variables(Act *act, const Record *record);

/* Answers with an error as that endpoint words it. */
void endpoint_refuse(const Endpoint *endpoint, Rest *rest, const char *id, const GError *error);
