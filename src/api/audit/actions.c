#include "api/audit/actions.h"

/* The first that fits counts. A ? stands for the star of a route's pattern. */
static const AuditedAction ACTIONS[] = {
    {"POST /v1/instances/?/pause", "instance.pause", RECORDED_ALWAYS},
    {"POST /v1/instances/?/resume", "instance.resume", RECORDED_ALWAYS},
    {"POST /v1/instances/?/begin", "instance.begin", RECORDED_ALWAYS},
    {"POST /v1/instances/?/kill", "instance.kill", RECORDED_ALWAYS},
    {"POST /v1/instances/?/cancel", "instance.cancel", RECORDED_ALWAYS},
    {"POST /v1/instances/?/retry", "instance.retry", RECORDED_ALWAYS},
    {"POST /v1/instances/?/skip", "instance.skip", RECORDED_ALWAYS},
    {"POST /v1/instances/?/deadline", "instance.deadline", RECORDED_ALWAYS},
    {"POST /v1/instances/?/restart", "instance.restart", RECORDED_UNLESS_DRY},
    {"DELETE /v1/instances/?", "instance.erase", RECORDED_ALWAYS},
    {"POST /v1/workflows/pause", "workflow.pause", RECORDED_UNLESS_DRY},
    {"POST /v1/workflows/resume", "workflow.resume", RECORDED_UNLESS_DRY},
    {"POST /v1/incidents/retry", "incidents.retry", RECORDED_UNLESS_DRY},
    {"POST /v1/incidents/kill", "incidents.kill", RECORDED_UNLESS_DRY},
    {"POST /v1/jobs", "instances.bulk", RECORDED_UNLESS_DRY},
    {"POST /v1/deployments", "deployment.create", RECORDED_ALWAYS},
    {"DELETE /v1/deployments/?", "deployment.delete", RECORDED_ALWAYS},
    {"POST /v1/schedules", "schedule.set", RECORDED_ALWAYS},
    {"PUT /v1/schedules/?", "schedule.set", RECORDED_ALWAYS},
    {"DELETE /v1/schedules/?", "schedule.delete", RECORDED_ALWAYS},
    {"POST /v1/schedules/?/pause", "schedule.pause", RECORDED_ALWAYS},
    {"POST /v1/schedules/?/resume", "schedule.resume", RECORDED_ALWAYS},
    {"POST /v1/schedules/?/run", "schedule.run", RECORDED_ALWAYS},
    {"POST /v1/schedules/?/backfill", "schedule.backfill", RECORDED_ALWAYS},
    {"DELETE /v1/schedules/?/backfill", "schedule.stopBackfill", RECORDED_ALWAYS},
    {"POST /v1/alerts/settings", "alerts.set", RECORDED_ALWAYS},
    {"POST /v1/webhooks", "webhook.create", RECORDED_ALWAYS},
    {"DELETE /v1/webhooks/?", "webhook.delete", RECORDED_ALWAYS},
    {"POST /v1/webhooks/?/test", "webhook.test", RECORDED_ALWAYS},
    {"PUT /v1/retention", "retention.set", RECORDED_UNLESS_DRY},
    {"DELETE /v1/retention", "retention.clear", RECORDED_UNLESS_DRY},
    {"PATCH /v1/policies/*", "policy.set", RECORDED_ALWAYS},
    {"PUT /v1/policies/*", "policy.set", RECORDED_ALWAYS},
    {"DELETE /v1/policies/*", "policy.unset", RECORDED_ALWAYS},
    {"POST /v1/agents/?/drain", "agent.drain", RECORDED_ALWAYS},
    {"POST /v1/agents/?/resume", "agent.resume", RECORDED_ALWAYS},
    {"POST /v1/tokens", "token.create", RECORDED_ALWAYS},
    {"DELETE /v1/tokens/?", "token.revoke", RECORDED_ALWAYS},
    {"POST /v1/cluster/shards", "cluster.addShard", RECORDED_ALWAYS},
    {"POST /v1/cluster/moves", "cluster.move", RECORDED_ALWAYS},
    {"POST /v1/store/verify", "store.repair", RECORDED_IF_REPAIR},
    {"POST /v1/store/cutover", "store.cutover", RECORDED_ALWAYS},
    {"POST /v1/store/discard", "store.discard", RECORDED_ALWAYS},
    {"POST /v1/search/rebuild", "search.rebuild", RECORDED_ALWAYS},
    {"POST /deployment/*", "deployment.create", RECORDED_ALWAYS},
    {"DELETE /deployment/?", "deployment.delete", RECORDED_ALWAYS},
    {"DELETE /process-definition/*", "definition.delete", RECORDED_ALWAYS},
    {"PUT /process-definition*/suspended", "definition.suspension", RECORDED_ALWAYS},
    {"PUT /*/history-time-to-live", "retention.set", RECORDED_ALWAYS},
    {"PUT /job-definition/*", "jobDefinition.change", RECORDED_ALWAYS},
    {"DELETE /process-instance/?", "instance.kill", RECORDED_ALWAYS},
    {"PUT /process-instance/?/suspended", "instance.suspension", RECORDED_ALWAYS},
    {"P* /process-instance/suspended*", "instances.suspension", RECORDED_ALWAYS},
    {"POST /process-instance/?/modification", "instance.modify", RECORDED_ALWAYS},
    {"POST /modification/execute*", "instances.modify", RECORDED_ALWAYS},
    {"POST /migration/execute*", "instances.migrate", RECORDED_ALWAYS},
    {"POST /process-instance/delete", "instances.kill", RECORDED_ALWAYS},
    {"POST /process-instance/variables-async", "instances.setVariables", RECORDED_ALWAYS},
    {"DELETE /history/process-instance/?", "instance.erase", RECORDED_ALWAYS},
    {"POST /history/process-instance/delete", "instances.erase", RECORDED_ALWAYS},
    {"P* /*retries*", "retries.set", RECORDED_ALWAYS},
    {"POST /job/?/execute", "job.execute", RECORDED_ALWAYS},
    {"PUT /job/*", "job.change", RECORDED_ALWAYS},
    {"DELETE /job/?", "job.delete", RECORDED_ALWAYS},
    {"DELETE /incident/?", "incident.delete", RECORDED_ALWAYS},
    {"PUT /external-task/?/priority", "task.priority", RECORDED_ALWAYS},
    {"P* /*/?/*ariables*", "variables.set", RECORDED_OF_OPERATORS},
    {"DELETE /*/?/*ariables/?", "variables.delete", RECORDED_OF_OPERATORS},
    {"PUT /task/?", "userTask.change", RECORDED_OF_OPERATORS},
    {"POST /task/?/*claim", "userTask.assign", RECORDED_OF_OPERATORS},
    {"POST /task/?/assignee", "userTask.assign", RECORDED_OF_OPERATORS},
    {"POST /task/?/delegate", "userTask.assign", RECORDED_OF_OPERATORS},
    {"POST /task/?/identity-links*", "userTask.assign", RECORDED_OF_OPERATORS},
};

const AuditedAction *audited_action(const char *route)
{
    static GPatternSpec *globs[G_N_ELEMENTS(ACTIONS)];
    for (size_t i = 0; i < G_N_ELEMENTS(ACTIONS); i++) {
        if (globs[i] == NULL)
            globs[i] = g_pattern_spec_new(ACTIONS[i].routes);
        if (g_pattern_spec_match_string(globs[i], route))
            return &ACTIONS[i];
    }
    return NULL;
}

bool action_is_recorded(const AuditedAction *action, const char *method, Need need, const Caller *caller)
{
    if (action != NULL)
        return action->when != RECORDED_OF_OPERATORS || (caller->id != NULL && caller_may(caller, NEED_OPERATOR));
    bool is_read = g_str_equal(method, "GET") || g_str_equal(method, "HEAD");
    return !is_read && (need == NEED_OPERATOR || need == NEED_ADMIN || need == NEED_SOME_ADMIN || need == NEED_CLUSTER);
}

bool action_only_looks(const AuditedAction *action, const json_t *arguments)
{
    if (action->when == RECORDED_IF_REPAIR)
        return !json_is_true(json_object_get(arguments, "repair"));
    return action->when == RECORDED_UNLESS_DRY && json_is_true(json_object_get(arguments, "dryRun"));
}
