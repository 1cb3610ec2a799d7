#include "api/audit/actions.h"

/* The first that fits counts. A ? stands for the star of a route's pattern. */
static const AuditedAction ACTIONS[] = {
    {"POST /v1/instances/?/pause", "instance.pause", false, false},
    {"POST /v1/instances/?/resume", "instance.resume", false, false},
    {"POST /v1/instances/?/begin", "instance.begin", false, false},
    {"POST /v1/instances/?/kill", "instance.kill", false, false},
    {"POST /v1/instances/?/cancel", "instance.cancel", false, false},
    {"POST /v1/instances/?/retry", "instance.retry", false, false},
    {"POST /v1/instances/?/skip", "instance.skip", false, false},
    {"POST /v1/instances/?/deadline", "instance.deadline", false, false},
    {"POST /v1/instances/?/restart", "instance.restart", true, false},
    {"DELETE /v1/instances/?", "instance.erase", false, false},
    {"POST /v1/workflows/pause", "workflow.pause", true, false},
    {"POST /v1/workflows/resume", "workflow.resume", true, false},
    {"POST /v1/incidents/retry", "incidents.retry", true, false},
    {"POST /v1/incidents/kill", "incidents.kill", true, false},
    {"POST /v1/jobs", "instances.bulk", true, false},
    {"POST /v1/deployments", "deployment.create", false, false},
    {"DELETE /v1/deployments/?", "deployment.delete", false, false},
    {"POST /v1/schedules", "schedule.set", false, false},
    {"PUT /v1/schedules/?", "schedule.set", false, false},
    {"DELETE /v1/schedules/?", "schedule.delete", false, false},
    {"POST /v1/schedules/?/pause", "schedule.pause", false, false},
    {"POST /v1/schedules/?/resume", "schedule.resume", false, false},
    {"POST /v1/schedules/?/run", "schedule.run", false, false},
    {"POST /v1/schedules/?/backfill", "schedule.backfill", false, false},
    {"DELETE /v1/schedules/?/backfill", "schedule.stopBackfill", false, false},
    {"POST /v1/alerts/settings", "alerts.set", false, false},
    {"POST /v1/webhooks", "webhook.create", false, false},
    {"DELETE /v1/webhooks/?", "webhook.delete", false, false},
    {"POST /v1/webhooks/?/test", "webhook.test", false, false},
    {"PUT /v1/retention", "retention.set", true, false},
    {"DELETE /v1/retention", "retention.clear", true, false},
    {"PATCH /v1/policies/*", "policy.set", false, false},
    {"PUT /v1/policies/*", "policy.set", false, false},
    {"DELETE /v1/policies/*", "policy.unset", false, false},
    {"POST /v1/agents/?/drain", "agent.drain", false, false},
    {"POST /v1/agents/?/resume", "agent.resume", false, false},
    {"POST /v1/tokens", "token.create", false, false},
    {"DELETE /v1/tokens/?", "token.revoke", false, false},
    {"POST /v1/cluster/shards", "cluster.addShard", false, false},
    {"POST /v1/cluster/moves", "cluster.move", false, false},
    {"POST /v1/store/verify", "store.verify", false, false},
    {"POST /v1/store/cutover", "store.cutover", false, false},
    {"POST /v1/search/rebuild", "search.rebuild", false, false},
    {"POST /deployment/*", "deployment.create", false, false},
    {"DELETE /deployment/?", "deployment.delete", false, false},
    {"DELETE /process-definition/*", "definition.delete", false, false},
    {"PUT /process-definition*/suspended", "definition.suspension", false, false},
    {"PUT /*/history-time-to-live", "retention.set", false, false},
    {"PUT /job-definition/*", "jobDefinition.change", false, false},
    {"DELETE /process-instance/?", "instance.kill", false, false},
    {"PUT /process-instance/?/suspended", "instance.suspension", false, false},
    {"P* /process-instance/suspended*", "instances.suspension", false, false},
    {"POST /process-instance/?/modification", "instance.modify", false, false},
    {"POST /modification/execute*", "instances.modify", false, false},
    {"POST /migration/execute*", "instances.migrate", false, false},
    {"POST /process-instance/delete", "instances.kill", false, false},
    {"POST /process-instance/variables-async", "instances.setVariables", false, false},
    {"DELETE /history/process-instance/?", "instance.erase", false, false},
    {"POST /history/process-instance/delete", "instances.erase", false, false},
    {"P* /*retries*", "retries.set", false, false},
    {"POST /job/?/execute", "job.execute", false, false},
    {"PUT /job/*", "job.change", false, false},
    {"DELETE /job/?", "job.delete", false, false},
    {"DELETE /incident/?", "incident.delete", false, false},
    {"PUT /external-task/?/priority", "task.priority", false, false},
    {"P* /*/?/*ariables*", "variables.set", false, true},
    {"DELETE /*/?/*ariables/?", "variables.delete", false, true},
    {"PUT /task/?", "userTask.change", false, true},
    {"POST /task/?/*claim", "userTask.assign", false, true},
    {"POST /task/?/assignee", "userTask.assign", false, true},
    {"POST /task/?/delegate", "userTask.assign", false, true},
    {"POST /task/?/identity-links*", "userTask.assign", false, true},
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
        return !action->is_routine || (caller->id != NULL && caller_may(caller, NEED_OPERATOR));
    bool is_read = g_str_equal(method, "GET") || g_str_equal(method, "HEAD");
    return !is_read && (need == NEED_OPERATOR || need == NEED_ADMIN || need == NEED_SOME_ADMIN || need == NEED_CLUSTER);
}
