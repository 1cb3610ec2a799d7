/* Keeps the audit log for connections. Their requests are stepped in the order that they came in, so an act cannot wait
 * for its entry. That goes ahead of it, if it can into the same commit, and the reply waits. */
#include "api/audit/deed.h"
#include "api/connection/session.h"
#include "base/error.h"

static Deed describe(const Session *session, const char *action)
{
    return (Deed){.caller = session->caller,
                  .peer = session->peer,
                  .api = "connection",
                  .space = session->space,
                  .need = NEED_CLIENT,
                  .action = action};
}

void call_audit(Call *call, const char *action, const char *target)
{
    const Command *command = &call->request.command;
    json_auto_t *arguments = json_pack("{ss*}", "workflow", text_string(command->workflow));
    Deed deed = describe(call->session, action);
    deed.target = target;
    deed.arguments = arguments;
    deed.near = command->kind != COMMAND_ACT ? &command->target.address : NULL;
    call->audit = deed_open(call->session->engine, &deed);
    audit_announce(call->audit, NULL, NULL);
}

static void reply(void *data, const GError *error)
{
    Call *call = data;
    if (error != NULL && call->request.verdict.error == NULL && call->refusal == NULL)
        fail(&call->refusal, PAWL_ERROR_STORAGE, "it has applied, but its audit entry could not be written: %s",
             error->message);
    call_finish(call);
}

void call_finish_audit(Call *call)
{
    const Verdict *verdict = &call->request.verdict;
    const GError *error = verdict->error != NULL ? verdict->error : call->refusal;
    if (verdict->ordinal != 0)
        deed_set_target(call->audit,
                        id_format(&(InstanceId){call->request.command.target.address, verdict->ordinal}).text);
    audit_close(g_steal_pointer(&call->audit), error == NULL ? "ok" : error_name(error), reply, call);
}

void session_audit_refusal(const Session *session, const char *message, const GError *error)
{
    Deed deed = describe(session, message);
    deed_refuse(session->engine, &deed, error_name(error));
}
