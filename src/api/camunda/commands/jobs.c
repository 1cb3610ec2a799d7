/* What operators do with jobs and incidents. A start timer is a job of the catalog's record. */
#include "api/camunda/commands/handlers.h"

#define NO_SUCH_JOB "No job found with id '%s'"

#define SERVER_ERROR(phrase)                                                                                           \
    {                                                                                                                  \
        MHD_HTTP_INTERNAL_SERVER_ERROR, "InvalidRequestException", (phrase)                                            \
    }

void post_job_execute(Rest *rest)
{
    static const Endpoint EXECUTE = {SUBJECT_JOB, .missing = NOT_FOUND(NO_SUCH_JOB), .failed = NOT_FOUND(NULL)};
    act_submit(act_new(rest, &EXECUTE, rest->segments[0], ACTION_EXECUTE));
}

void put_job_retries(Rest *rest)
{
    static const Endpoint RETRIES = {SUBJECT_JOB, .missing = SERVER_ERROR(NO_SUCH_JOB), .failed = SERVER_ERROR(NULL)};
    rest_require(rest, "retries", "the field \"retries\" is required");
    Act *act = act_new(rest, &RETRIES, rest->segments[0], ACTION_RETRIES);
    act->action->number = rest_integer(rest, rest->body, "retries", 0);
    act->action->due = rest_date(rest, rest->body, "dueDate");
    if (*rest->error == NULL && (act->action->number < 0 || act->action->number > INT32_MAX))
        fail(rest->error, PAWL_ERROR_INVALID, "The number of job retries must be a non-negative Integer");
    act_submit(act);
}

static bool refuse_repetition(Act *act, const Record *record, GError **error)
{
    const Step *job = record_step(record, act->place.step);
    return job->role == ROLE_ASYNC || job->cycle == NULL ||
           fail(error, PAWL_ERROR_INVALID, "Pawl does not move a timer's later repetitions: leave out \"cascade\"");
}

void put_job_due_date(Rest *rest)
{
    static const Endpoint DUE = {SUBJECT_JOB, .missing = SERVER_ERROR(NO_SUCH_JOB), .failed = SERVER_ERROR(NULL)};
    static const Endpoint CASCADE = {SUBJECT_JOB, .missing = SERVER_ERROR(NO_SUCH_JOB), .prepare = refuse_repetition};
    Act *act = act_new(rest, rest_flag(rest, rest->body, "cascade") ? &CASCADE : &DUE, rest->segments[0], ACTION_DUE);
    act->action->number = rest_date(rest, rest->body, "duedate");
    act_submit(act);
}

static const Endpoint CHANGE = {SUBJECT_JOB, .missing = NOT_FOUND(NO_SUCH_JOB), .failed = FAILURE(NULL),
                                .invalid.status = MHD_HTTP_BAD_REQUEST};

void put_job_priority(Rest *rest)
{
    rest_require(rest, "priority", "A job's priority cannot be null");
    Act *act = act_new(rest, &CHANGE, rest->segments[0], ACTION_PRIORITY);
    act->action->number = rest_integer(rest, rest->body, "priority", 0);
    act_submit(act);
}

void delete_job(Rest *rest)
{
    act_submit(act_new(rest, &CHANGE, rest->segments[0], ACTION_DROP));
}

/* Each incident stands for a job or a task that has no retries left. */
static bool refuse_resolving(Act *act, const Record *record, GError **error)
{
    bool is_job = step_is_job(record_step(record, act->place.step));
    return fail(error, PAWL_ERROR_INVALID, "Cannot resolve an incident of type %s: give its %s retries instead",
                is_job ? "failedJob" : "failedExternalTask", is_job ? "job" : "task");
}

void delete_incident(Rest *rest)
{
    static const Endpoint RESOLVE = {SUBJECT_INCIDENT, .missing = NOT_FOUND("Cannot find an incident with id '%s'"),
                                     .prepare = refuse_resolving};
    act_submit(act_new_command(rest, &RESOLVE, rest->segments[0], COMMAND_READ));
}
