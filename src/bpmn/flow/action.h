/* What can be asked of a run that a model decides. An action is the payload of a COMMAND_ACT. It runs the process up
 * to its next wait states, and if anything fails on the way it changes nothing.
 *
 * Errors: PAWL_ERROR_NOT_FOUND or PAWL_ERROR_FINISHED if its place is not there, PAWL_ERROR_SUSPENDED,
 * PAWL_ERROR_NOT_HOLDER, PAWL_ERROR_INVALID for a request that makes no sense there, and PAWL_ERROR_PROCESS. */
#pragma once

#include "bpmn/flow/places.h"
#include "core/command.h"

/* Each comment names what `place` must be, and the fields that the kind uses. */
typedef enum {
    /* None: the command's `starts` is set. definition, element (a start event, if not the usual one), key, variables,
     * local_variables; or instructions in place of a start event. With is_form, the variables are checked as a form's.
     * With `only_if_true`, a condition that does not hold is PAWL_ERROR_NOT_FOUND. A key in use is
     * PAWL_ERROR_KEY_IN_USE. */
    ACTION_START,
    ACTION_DELETE,    /* A process instance. message (the reason), skips_called */
    ACTION_MODIFY,    /* A process instance. instructions, message (the reason) */
    ACTION_MIGRATE,   /* A process instance. migration, variables */
    ACTION_SET,       /* An execution, or a user task. variables, local_variables; a NULL value removes one */
    ACTION_TRIGGER,   /* An execution. variables */
    ACTION_CORRELATE, /* A message's or a signal's subscription. variables, local_variables, triggered_variables */
    /* The root: every subscription of the run to that signal that is not newer than `number`, if that is set. name,
     * variables, key (only in this tenant), is_without_tenant, depth. With `is_thrown` a failure is an incident. */
    ACTION_SIGNAL,

    /* A user task or an external task. The latter must be `worker`'s. All four take variables and local_variables. */
    ACTION_COMPLETE, /* is_form */
    ACTION_THROW,    /* name (the error's code), message */
    ACTION_ESCALATE, /* name (the code) */
    ACTION_FAIL,     /* message, details, number (the retries), duration */

    /* An external task. */
    ACTION_LOCK,   /* worker, duration */
    ACTION_EXTEND, /* the same */
    ACTION_UNLOCK,

    /* An external task or a job. */
    ACTION_RETRIES,  /* number, due (a job's new time, if set) */
    ACTION_PRIORITY, /* number */

    /* A job. */
    ACTION_DUE,     /* number (the time, 0 for now) */
    ACTION_HOLD,    /* number (whether it is suspended) */
    ACTION_EXECUTE, /* A failure is reported, and does change one thing: it costs a retry. */
    ACTION_DROP,

    /* A user task. */
    ACTION_CLAIM,    /* worker (NULL to unclaim) */
    ACTION_ASSIGN,   /* worker */
    ACTION_DELEGATE, /* worker */
    ACTION_RESOLVE,  /* variables */
    ACTION_EDIT,     /* edit: all but its links, form and time of update; worker (the assignee) */
    ACTION_LINK,     /* name (the type), worker or key (the group) */
    ACTION_UNLINK,   /* the same */
} ActionKind;

typedef enum {
    MOVE_START_BEFORE,
    MOVE_START_AFTER,
    MOVE_START_TRANSITION,
    MOVE_CANCEL
} MoveKind;

/* One instruction of a modification. */
typedef struct {
    MoveKind kind;
    Text *element; /* An activity or a sequence flow. A cancel may instead have `target`. */
    /* An activity or transition instance's id: the one to cancel, or the one to start in. */
    Text *target;
    GArray *variables;
    GArray *local_variables;
    bool spares_new; /* A cancel by `element` leaves alone what the same modification has started. */
} Move;

/* An array of Move that owns them. */
GArray *moves_new(void);

typedef struct Migration Migration;
typedef struct UserTask UserTask;

/* It owns all that it points to. Variables are arrays of NamedValue. */
typedef struct {
    ActionKind kind;
    Place place;
    Text *definition;
    Text *element;
    Text *key;
    Text *name;
    Text *worker;
    Text *message;
    Text *details;
    int64_t number;
    int64_t duration;
    int64_t due;
    int64_t depth;
    GArray *variables;
    GArray *local_variables;
    GArray *triggered_variables;
    GArray *instructions;
    Migration *migration;
    UserTask *edit;
    bool is_form;
    bool is_thrown;
    bool is_without_tenant;
    bool only_if_true;
    bool skips_listeners;
    bool skips_mappings;
    bool skips_called;
    /* It is taken back even if it succeeds. Rehearse an act on several records first, so that all or none change. */
    bool is_rehearsal;
    bool wants_variables;

    /* What it gives back. */
    GArray *returned; /* If wanted: the variables that `place` sees afterwards, or saw last. */
    Place reached;    /* The execution that a message or a signal came to. */
    bool has_started;
    bool has_ended; /* The process instance of `place`. */
} Action;

/* Makes `command` a COMMAND_ACT, which owns the action. */
Action *action_attach(Command *command, ActionKind kind, Place place);
/* Whether the task is that of the action's worker, or else sets the error. For a report, a lock or an extension. */
bool action_check_holder(const Action *action, const Record *record, const Step *task, GError **error);
