/* Messages, signals and triggers. */
#include "api/camunda/commands/handlers.h"
#include "api/http/commands.h"
#include "engine/models/routing.h"

#define NO_SUCH_EXECUTION "Cannot find execution with id '%s'"

typedef struct {
    Mail mail;
    Errand errand;
    Rest *rest;
    GString *results; /* If they are wanted. */
    /* By Request, the Process of each subscription that is being stepped. Their keys are not to be used. */
    GHashTable *receivers;
} Posting;

Text *read_tenant(Rest *rest, bool *is_without_tenant)
{
    Text *tenant = rest_text(rest, rest->body, "tenantId");
    *is_without_tenant = rest_flag(rest, rest->body, "withoutTenantId");
    if (tenant != NULL && *is_without_tenant)
        fail(rest->error, PAWL_ERROR_INVALID,
             "Parameter 'tenantId' cannot be used together with parameter 'withoutTenantId'.");
    return tenant;
}

static void answer(void *context)
{
    Posting *posting = context;
    const GError *error = posting->mail.error != NULL ? posting->mail.error : *posting->rest->error;
    if (error != NULL) {
        rest_refuse(posting->rest, 0, posting->mail.is_mismatch ? "RestException" : NULL, error);
    } else if (posting->results != NULL) {
        end_array(posting->results);
        rest_answer(posting->rest, g_steal_pointer(&posting->results));
    } else {
        rest_answer_nothing(posting->rest);
    }
    if (posting->results != NULL)
        g_string_free(posting->results, TRUE);
    g_clear_pointer(&posting->receivers, g_hash_table_unref);
    mail_clear(&posting->mail);
    g_free(posting);
}

static void finish(Mail *mail)
{
    errand_release(mail->errand);
}

static Posting *posting_new(Rest *rest, ActionKind kind, const char *name_member)
{
    Posting *posting = g_new(Posting, 1);
    *posting = (Posting){
        .mail = {.command = exchange_command(rest->exchange, COMMAND_ACT), .errand = &posting->errand, .done = finish},
        .rest = rest};
    errand_begin(&posting->errand, answer, posting);
    Action *action = action_attach(&posting->mail.command, kind, ROOT_PLACE);
    action->name = rest_name(rest, rest->body, name_member, KEY_BYTES_MAX);
    action->key = read_tenant(rest, &action->is_without_tenant);
    return posting;
}

static void post(Posting *posting, void (*send)(Engine *engine, Mail *mail))
{
    if (*posting->rest->error == NULL)
        send(posting->rest->exchange->engine, &posting->mail);
    else
        finish(&posting->mail);
}

static const Catalog *catalog_of(const Posting *posting)
{
    return engine_catalog(posting->rest->exchange->engine, posting->rest->exchange->space);
}

static void note_receiver(Mail *mail, const Request *request, const Record *record, const Step *subscription)
{
    Posting *posting = (Posting *)mail;
    Process receiver = token_process(catalog_of(posting), record, record_token(record, subscription->token));
    receiver.key = NULL;
    g_hash_table_insert(posting->receivers, (void *)request, g_memdup2(&receiver, sizeof receiver));
}

static void put_result(Mail *mail, const Request *request, const Record *record)
{
    Posting *posting = (Posting *)mail;
    const Action *action = request->command.action;
    GString *out = posting->results;
    Process root = started_process(catalog_of(posting), record, action);
    put_object(out, NULL);
    put_string(out, "resultType", bulk_has_started(request) ? "ProcessDefinition" : "Execution");
    if (bulk_has_started(request)) {
        put_string(out, "execution", NULL);
        put_process(out, "processInstance", &root);
    } else {
        /* A repeat knows only the record that it has reached. */
        bool is_repeat = action->reached.token == 0;
        Process *receiver = is_repeat ? &root : g_hash_table_lookup(posting->receivers, request);
        if (!is_repeat)
            receiver->has_ended = action->has_ended || place_token(record, action->reached) == NULL;
        put_object(out, "execution");
        put_execution_members(out, receiver, is_repeat ? ROOT_PLACE : action->reached);
        end_object(out);
        put_string(out, "processInstance", NULL);
    }
    if (action->wants_variables) {
        put_member(out, "variables");
        variables_write_typed(out, action->returned, false);
    }
    end_object(out);
    g_hash_table_remove(posting->receivers, request);
}

void post_message(Rest *rest)
{
    rest_require(rest, "messageName", "No message name supplied");
    Posting *posting = posting_new(rest, ACTION_CORRELATE, "messageName");
    Mail *mail = &posting->mail;
    Action *action = mail->command.action;
    mail->business_key = rest_name(rest, rest->body, "businessKey", KEY_BYTES_MAX);
    mail->process = rest_text(rest, rest->body, "processInstanceId");
    mail->keys = rest_variables(rest, rest->json, "correlationKeys");
    mail->local_keys = rest_variables(rest, rest->json, "localCorrelationKeys");
    mail->is_for_all = rest_flag(rest, rest->body, "all");
    action->variables = rest_variables(rest, rest->json, "processVariables");
    action->local_variables = rest_variables(rest, rest->json, "processVariablesLocal");
    action->triggered_variables = rest_variables(rest, rest->json, "processVariablesToTriggeredScope");
    action->wants_variables = rest_flag(rest, rest->body, "variablesInResultEnabled");
    if (rest_flag(rest, rest->body, "resultEnabled")) {
        put_array(posting->results = g_string_new(NULL), NULL);
        posting->receivers = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        mail->preview = note_receiver;
        mail->inspect = put_result;
    } else if (*rest->error == NULL && action->wants_variables) {
        fail(rest->error, PAWL_ERROR_INVALID,
             "Parameter 'variablesInResultEnabled' cannot be used without 'resultEnabled' set to true.");
    }
    if (*rest->error == NULL && mail->process != NULL && (action->key != NULL || action->is_without_tenant))
        fail(rest->error, PAWL_ERROR_INVALID, "Cannot specify a tenant-id together with a processInstanceId");
    post(posting, engine_correlate);
}

static const Step *find_on_token(const Act *act, const Record *record, const Token *token, StepRole role)
{
    FOR_EACH_TOKEN_STEP (step, record, token->number) {
        if (step->role != role || step->phase != PHASE_WAITING || !text_equal(step->name, act->action->name))
            continue;
        Place execution = step_execution(act_catalog(act), record, step);
        if (execution.token == act->place.token && execution.visit == act->place.visit)
            return step;
    }
    return NULL;
}

/* Turns the action from an execution to its subscription. An only child's token runs in its parent's execution. */
static bool aim_at_subscription(Act *act, const Record *record, StepRole role)
{
    const Step *step = find_on_token(act, record, place_token(record, act->place), role);
    const Token *child = record_child(record, act->place.token, false, 0);
    if (step == NULL && child != NULL)
        step = find_on_token(act, record, child, role);
    act->action->place = (Place){.step = step == NULL ? 0 : step->number};
    return step != NULL;
}

static bool aim_at_signal(Act *act, const Record *record, GError **error)
{
    return aim_at_subscription(act, record, ROLE_SIGNAL) ||
           fail(error, PAWL_ERROR_PROCESS, "Execution '%s' has not subscribed to a signal event with name '%s'.",
                act->id, act->action->name->data);
}

static bool aim_at_message(Act *act, const Record *record, GError **error)
{
    return aim_at_subscription(act, record, ROLE_MESSAGE) || fail(error, PAWL_ERROR_NOT_FOUND, "no subscription");
}

/* Camunda does not tell an unknown execution from one that does not listen. */
static bool refuse_unsubscribed(Act *act, const GError *error)
{
    if (!error_is_among(error, ERRORS_OF_ABSENCE))
        return false;
    g_autoptr(GError) refusal = NULL;
    fail(&refusal, PAWL_ERROR_PROCESS,
         "Execution with id '%s' does not have a subscription to a message event with name '%s'", act->id,
         act->action->name->data);
    endpoint_refuse(act->endpoint, act->rest, act->id, refusal);
    return true;
}

static void signal_execution(Rest *rest, const Text *execution)
{
    static const Endpoint SIGNAL = {SUBJECT_EXECUTION, .missing = NULL_VALUE(NO_SUCH_EXECUTION),
                                    .failed = FAILURE(NULL), .prepare = aim_at_signal};
    Act *act = act_new(rest, &SIGNAL, execution->data, ACTION_CORRELATE);
    bool is_without_tenant;
    g_autoptr(Text) tenant = read_tenant(rest, &is_without_tenant);
    if (*rest->error == NULL && (tenant != NULL || is_without_tenant))
        fail(rest->error, PAWL_ERROR_INVALID,
             "Cannot specify a tenant-id when deliver a signal to a single execution.");
    act->action->name = rest_name(rest, rest->body, "name", KEY_BYTES_MAX);
    act->action->variables = rest_variables(rest, rest->json, "variables");
    act_submit(act);
}

void post_signal(Rest *rest)
{
    rest_require(rest, "name", "No signal name given");
    g_autoptr(Text) execution = rest_text(rest, rest->body, "executionId");
    if (execution != NULL) {
        signal_execution(rest, execution);
        return;
    }
    Posting *posting = posting_new(rest, ACTION_SIGNAL, "name");
    ((Action *)posting->mail.command.action)->variables = rest_variables(rest, rest->json, "variables");
    post(posting, engine_signal);
}

void post_message_trigger(Rest *rest)
{
    static const Endpoint TRIGGER = {SUBJECT_EXECUTION, .failed = FAILURE("Cannot trigger message for execution %s"),
                                     .prepare = aim_at_message, .refuse = refuse_unsubscribed};
    Act *act = act_new(rest, &TRIGGER, rest->segments[0], ACTION_CORRELATE);
    act->action->name = text_from(rest->segments[1]);
    act->action->variables = rest_variables(rest, rest->json, "variables");
    act_submit(act);
}

void post_execution_signal(Rest *rest)
{
    static const Endpoint TRIGGER = {SUBJECT_EXECUTION,
                                     .missing = FAILURE("Cannot signal execution %s: execution %s doesn't exist"),
                                     .failed = FAILURE("Cannot signal execution %s")};
    Act *act = act_new(rest, &TRIGGER, rest->segments[0], ACTION_TRIGGER);
    act->action->variables = rest_variables(rest, rest->json, "variables");
    act_submit(act);
}
