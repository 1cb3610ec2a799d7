/* Migration, and other acts on many process instances. */
#include "api/camunda/commands/batches.h"
#include "api/camunda/commands/crowds.h"
#include "api/camunda/instructions.h"
#include "api/camunda/migration/plans.h"

static void submit(Act *act, bool is_lenient)
{
    Rest *rest = act->rest;
    act->action->skips_listeners = rest_flag(rest, rest->body, "skipCustomListeners");
    act->action->skips_mappings = rest_flag(rest, rest->body, "skipIoMappings");
    act_submit_to_instances(act, rest->body, is_lenient);
}

#define MISSING                                                                                                        \
    {                                                                                                                  \
        MHD_HTTP_BAD_REQUEST, "InvalidRequestException", "Process instance '%s' does not exist"                        \
    }

static bool check_definition(Act *act, const Record *record, GError **error)
{
    const Text *wanted = act->action->definition;
    const Text *found = place_token(record, act->place)->definition;
    return text_equal(wanted, found) || fail(error, PAWL_ERROR_INVALID,
                                             "The process instance cannot be modified. Its process definition '%s' "
                                             "does not match given process definition '%s'",
                                             found->data, wanted->data);
}

static void post_modification(Rest *rest)
{
    static const Endpoint ENDPOINTS[] = {
        {SUBJECT_PROCESS, MISSING, .prepare = check_definition},
        {SUBJECT_PROCESS, MISSING, .prepare = check_definition, .finish = answer_batch}};
    Act *act = act_new(rest, &ENDPOINTS[rest->variant], NULL, ACTION_MODIFY);
    rest_require(rest, "processDefinitionId", "Process definition id cannot be null");
    act->action->definition = rest_text(rest, rest->body, "processDefinitionId");
    act->action->instructions = rest_instructions(rest, "instructions");
    if (act->action->instructions == NULL && *rest->error == NULL)
        fail(rest->error, PAWL_ERROR_INVALID, "Modification instructions cannot be empty");
    submit(act, false);
}

static void post_deletion(Rest *rest)
{
    static const Endpoint DELETE = {SUBJECT_PROCESS, MISSING, .finish = answer_batch};
    Act *act = act_new(rest, &DELETE, NULL, ACTION_DELETE);
    act->action->message = rest_report(rest, "deleteReason", input_message);
    act->action->skips_called = rest_flag(rest, rest->body, "skipSubprocesses");
    submit(act, true);
}

static void post_variables_async(Rest *rest)
{
    static const Endpoint SET = {SUBJECT_PROCESS, MISSING, .finish = answer_batch};
    Act *act = act_new(rest, &SET, NULL, ACTION_SET);
    act->action->variables = rest_variables(rest, rest->json, "variables");
    if (*rest->error == NULL && array_size(act->action->variables) == 0)
        fail(rest->error, PAWL_ERROR_INVALID, "variables is empty");
    act_submit_to_instances(act, rest->body, true);
}

static bool refuse_instance(Act *act, const GError *error)
{
    const Migration *plan = act->action->migration;
    if (plan->obstacles == NULL || error->code != PAWL_ERROR_INVALID)
        return false;
    g_autoptr(GString) members = g_string_new(NULL);
    put_instance_report(members, "validationReport", plan);
    rest_refuse_with(act->rest, MHD_HTTP_BAD_REQUEST, "MigratingProcessInstanceValidationException", error,
                     members->str);
    return true;
}

static void post_migration(Rest *rest)
{
    static const Endpoint ENDPOINTS[] = {{SUBJECT_PROCESS, MISSING, .refuse = refuse_instance},
                                         {SUBJECT_PROCESS, MISSING, .refuse = refuse_instance, .finish = answer_batch}};
    g_autoptr(GError) invalid = NULL;
    g_autoptr(Migration) plan = plan_read(rest, json_object_get(rest->body, "migrationPlan"), &invalid);
    if (plan == NULL)
        return;
    if (invalid != NULL) {
        g_autoptr(GString) members = g_string_new(NULL);
        put_plan_report(members, "validationReport", plan);
        rest_refuse_with(rest, MHD_HTTP_BAD_REQUEST, "MigrationPlanValidationException", invalid, members->str);
        return;
    }
    Act *act = act_new(rest, &ENDPOINTS[rest->variant], NULL, ACTION_MIGRATE);
    act->action->migration = g_steal_pointer(&plan);
    act->action->variables = rest_variables(rest, fragment_get(rest->json, "migrationPlan"), "variables");
    submit(act, false);
}

const RestRoute MIGRATION_ROUTES[] = {
    {"POST", "/migration/generate", post_generate, 0, false, NEED_VIEWER},
    {"POST", "/migration/validate", post_validate, 0, false, NEED_VIEWER},
    {"POST", "/migration/execute", post_migration, false, false, NEED_OPERATOR},
    {"POST", "/migration/executeAsync", post_migration, true, false, NEED_OPERATOR},
    {"POST", "/modification/execute", post_modification, false, false, NEED_OPERATOR},
    {"POST", "/modification/executeAsync", post_modification, true, false, NEED_OPERATOR},
    {"POST", "/process-instance/delete", post_deletion, 0, false, NEED_OPERATOR},
    {"POST", "/process-instance/variables-async", post_variables_async, 0, false, NEED_OPERATOR},
    {0},
};
