/* Deletes and modifies one process instance. */
#include "api/camunda/commands/handlers.h"
#include "api/camunda/instructions.h"

void delete_process_instance(Rest *rest)
{
    static const Endpoint DELETE = {SUBJECT_PROCESS, .missing = NOT_FOUND("No process instance found for id '%s'")};
    static const Endpoint DELETE_IF_THERE = {SUBJECT_PROCESS, .missing.status = MHD_HTTP_NO_CONTENT};
    Act *act = act_new(rest, rest_query_flag(rest, "failIfNotExists", true) ? &DELETE : &DELETE_IF_THERE,
                       rest->segments[0], ACTION_DELETE);
    act->action->skips_listeners = rest_query_flag(rest, "skipCustomListeners", false);
    act->action->skips_mappings = rest_query_flag(rest, "skipIoMappings", false);
    act->action->skips_called = rest_query_flag(rest, "skipSubprocesses", false);
    act_submit(act);
}

void post_instance_modification(Rest *rest)
{
    static const Endpoint MODIFY = {
        SUBJECT_PROCESS,
        .missing = {MHD_HTTP_INTERNAL_SERVER_ERROR, "ProcessEngineException", "Process instance '%s' does not exist"},
        .invalid.type = "NotValidException"};
    GArray *instructions = rest_instructions(rest, "instructions");
    if (instructions == NULL) {
        if (*rest->error == NULL)
            rest_answer_nothing(rest);
        return;
    }
    Act *act = act_new(rest, &MODIFY, rest->segments[0], ACTION_MODIFY);
    act->action->instructions = instructions;
    act->action->skips_listeners = rest_flag(rest, rest->body, "skipCustomListeners");
    act->action->skips_mappings = rest_flag(rest, rest->body, "skipIoMappings");
    act_submit(act);
}
