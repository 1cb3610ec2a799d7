#include "api/camunda/commands/batches.h"

static const char *batch_type(const Act *act)
{
    if (act->action == NULL)
        return "instance-update-suspension-state";
    switch (act->action->kind) {
    case ACTION_MIGRATE:
        return "instance-migration";
    case ACTION_MODIFY:
        return "instance-modification";
    case ACTION_SET:
        return "set-variables";
    case ACTION_RETRIES:
        return act->endpoint->subject == SUBJECT_JOB ? "set-job-retries" : "set-external-task-retries";
    default:
        return "instance-deletion";
    }
}

void rest_answer_batch(Rest *rest, const char *type)
{
    g_autoptr(Text) id = engine_make_id(rest->exchange->engine);
    GString *out = g_string_new(NULL);
    put_object(out, NULL);
    put_text(out, "id", id);
    put_string(out, "type", type);
    static const char *const COUNTS[] = {"totalJobs", "jobsCreated", "batchJobsPerSeed", "invocationsPerBatchJob"};
    for (size_t i = 0; i < G_N_ELEMENTS(COUNTS); i++)
        put_int(out, COUNTS[i], 0);
    static const char *const ABSENT[] = {"seedJobDefinitionId",  "monitorJobDefinitionId",
                                         "batchJobDefinitionId", "tenantId",
                                         "createUserId",         "executionStartTime"};
    for (size_t i = 0; i < G_N_ELEMENTS(ABSENT); i++)
        put_string(out, ABSENT[i], NULL);
    put_date(out, "startTime", engine_now(rest->exchange->engine));
    put_flag(out, "suspended", false);
    end_object(out);
    rest_answer(rest, out);
}

void answer_batch(Act *act)
{
    rest_answer_batch(act->rest, batch_type(act));
}

static void list_batches(Rest *rest)
{
    rest_answer(rest, g_string_new("[]"));
}

static void count_batches(Rest *rest)
{
    rest_answer(rest, g_string_new("{\"count\":0}"));
}

/* The variant is the status. */
static void refuse_batch(Rest *rest)
{
    fail(rest->error, PAWL_ERROR_NOT_FOUND,
         "Batch with id '%s' does not exist: a batch is finished once it has been answered", rest->segments[0]);
    rest_refuse(rest, (unsigned)rest->variant, NULL, *rest->error);
}

const RestRoute BATCH_ROUTES[] = {
    {"GET", "/batch", list_batches, 0, false, NEED_VIEWER},
    {"GET", "/batch/count", count_batches, 0, false, NEED_VIEWER},
    {"GET", "/batch/statistics", list_batches, 0, false, NEED_VIEWER},
    {"GET", "/batch/statistics/count", count_batches, 0, false, NEED_VIEWER},
    {"GET", "/batch/*", refuse_batch, MHD_HTTP_NOT_FOUND, false, NEED_VIEWER},
    {"DELETE", "/batch/*", refuse_batch, MHD_HTTP_BAD_REQUEST, false, NEED_OPERATOR},
    {"PUT", "/batch/*/suspended", refuse_batch, MHD_HTTP_BAD_REQUEST, false, NEED_OPERATOR},
    {0},
};
