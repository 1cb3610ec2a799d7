#include "api/camunda/acts.h"

#include "api/http/commands.h"
#include "engine/models/starts.h"

typedef struct {
    Bulk bulk;
    Act *act;
    GArray *targets;
} Each;

static const Wording *find_wording(const Endpoint *endpoint, const GError *error)
{
    static const Wording USUAL = {0};
    const Wording *own = error->code == PAWL_ERROR_INVALID             ? &endpoint->invalid
                         : error->code == PAWL_ERROR_NOT_HOLDER        ? &endpoint->not_holder
                         : error->code == PAWL_ERROR_PROCESS           ? &endpoint->failed
                         : error_is_among(error, ERRORS_OF_SUSPENSION) ? &endpoint->suspended
                                                                       : NULL;
    if (own == NULL)
        return error_is_among(error, ERRORS_OF_ABSENCE) ? &endpoint->missing : &USUAL;
    return own->status == 0 && own->type == NULL && own->phrase == NULL ? &endpoint->failed : own;
}

static void refuse_in_words(Rest *rest, Wording wording, const char *id, const GError *error)
{
    g_autoptr(GString) message = g_string_new(wording.phrase);
    g_autofree char *excerpt = id == NULL ? g_strdup("") : g_strndup(id, KEY_BYTES_MAX);
    g_string_replace(message, "%s", excerpt, 0);
    if (wording.phrase == NULL || !error_is_among(error, ERRORS_OF_ABSENCE))
        g_string_append_printf(message, "%s%s", wording.phrase == NULL ? "" : ": ", error->message);
    rest_refuse(rest, wording.status, wording.type, &(GError){error->domain, error->code, message->str});
}

void endpoint_refuse(const Endpoint *endpoint, Rest *rest, const char *id, const GError *error)
{
    const Wording *wording = find_wording(endpoint, error);
    if (wording->status == MHD_HTTP_NO_CONTENT)
        rest_answer_nothing(rest);
    else
        refuse_in_words(rest, *wording, id, error);
}

Act *act_new_command(Rest *rest, const Endpoint *endpoint, const char *id, CommandKind kind)
{
    Act *act = g_new(Act, 1);
    *act = (Act){.request.command = exchange_command(rest->exchange, kind),
                 .rest = rest,
                 .endpoint = endpoint,
                 .id = g_strdup(id)};
    act->has_place = id != NULL && place_parse(id, &act->request.command.target, &act->place);
    return act;
}

Act *act_new(Rest *rest, const Endpoint *endpoint, const char *id, ActionKind kind)
{
    Act *act = act_new_command(rest, endpoint, id, COMMAND_ACT);
    act->action = action_attach(&act->request.command, kind, act->place);
    return act;
}

Act *act_new_start(Rest *rest, const Endpoint *endpoint, const char *definition_id)
{
    Act *act = act_new(rest, endpoint, NULL, ACTION_START);
    act->id = g_strdup(definition_id);
    return act;
}

static void act_free(Act *act)
{
    if (act->free_data != NULL && act->data != NULL)
        act->free_data(act->data);
    if (act->answer != NULL)
        g_string_free(act->answer, TRUE);
    request_clear(&act->request);
    g_free(act->id);
    g_free(act);
}

const Catalog *act_catalog(const Act *act)
{
    return engine_catalog(act->rest->exchange->engine, act->rest->exchange->space);
}

GString *act_begin_answer(Act *act)
{
    if (act->answer == NULL)
        act->answer = g_string_sized_new(500);
    return g_string_truncate(act->answer, 0);
}

void act_answer_variables(Act *act, G_GNUC_UNUSED const Record *record)
{
    if (act->action->wants_variables)
        variables_write_typed(act_begin_answer(act), act->action->returned, false);
}

static bool is_subject(Subject subject, const Record *record, Place place)
{
    const Step *step = place.step == 0 ? NULL : record_step(record, place.step);
    const Token *token = place.step == 0 ? place_token(record, place) : NULL;
    switch (subject) {
    case SUBJECT_PROCESS:
        return token != NULL && token->kind == TOKEN_PROCESS;
    case SUBJECT_EXECUTION:
        return token != NULL;
    case SUBJECT_USER_TASK:
        return step != NULL && step->role == ROLE_USER && step->phase == PHASE_WAITING;
    case SUBJECT_EXTERNAL_TASK:
        return step != NULL && step->kind == STEP_TASK;
    case SUBJECT_JOB:
        return step != NULL && step_is_job(step);
    default:
        return step != NULL && step->phase == PHASE_STUCK;
    }
}

static bool refuse_as_missing(GError **error)
{
    return fail(error, PAWL_ERROR_NOT_FOUND, "there is nothing of that kind with this id, or it has ended");
}

static bool check_subject(Act *act, const Record *record, GError **error)
{
    const Command *command = &act->request.command;
    if (!text_equal(record->space, command->space) || record->run.ordinal != command->target.ordinal ||
        !is_subject(act->endpoint->subject, record, act->place))
        return refuse_as_missing(error);
    return act->endpoint->prepare == NULL || act->endpoint->prepare(act, record, error);
}

static bool vet(Request *request, const Record *record, GError **error)
{
    return record_has_receipt(record, request->command.id) || check_subject((Act *)request, record, error);
}

static void inspect(Request *request, const Record *record)
{
    ((Act *)request)->endpoint->inspect((Act *)request, record);
}

static void answer(void *context)
{
    Act *act = context;
    const Endpoint *endpoint = act->endpoint;
    const GError *error = act->request.verdict.error;
    if (error != NULL) {
        if (endpoint->refuse == NULL || !endpoint->refuse(act, error))
            endpoint_refuse(endpoint, act->rest, act->id, error);
    } else if (endpoint->finish != NULL) {
        endpoint->finish(act);
    } else if (act->answer != NULL) {
        rest_answer(act->rest, g_steal_pointer(&act->answer));
    } else {
        rest_answer_nothing(act->rest);
    }
    act_free(act);
}

static void finish(Request *request)
{
    errand_release(&((Act *)request)->errand);
}

/* Answers, and frees the act, if the request has an error. */
static bool refuse_input(Act *act)
{
    const GError *error = *act->rest->error;
    if (error == NULL)
        return false;
    const char *phrase = error->code == PAWL_ERROR_INVALID ? find_wording(act->endpoint, error)->phrase : NULL;
    refuse_in_words(act->rest, (Wording){.phrase = phrase}, act->id, error);
    act_free(act);
    return true;
}

void act_submit(Act *act)
{
    if (refuse_input(act))
        return;
    Request *request = &act->request;
    errand_begin(&act->errand, answer, act);
    request->errand = &act->errand;
    request->inspect = act->endpoint->inspect == NULL ? NULL : inspect;
    request->done = finish;
    if (request->command.starts) {
        start_submit(act->rest->exchange->engine, request);
    } else if (act->has_place) {
        request->vet = vet;
        engine_submit(act->rest->exchange->engine, request);
    } else {
        refuse_as_missing(&request->verdict.error);
        finish(request);
    }
}

static Act *turn_to(Bulk *bulk, const Target *target, const Request *request)
{
    Act *act = ((Each *)bulk)->act;
    act->request.command.target = target->run;
    act->place = target->place;
    act->action = request->command.action;
    return act;
}

static bool vet_each(Bulk *bulk, const Target *target, Request *request, const Record *record, GError **error)
{
    return check_subject(turn_to(bulk, target, request), record, error);
}

static void inspect_each(Bulk *bulk, const Target *target, Request *request, const Record *record)
{
    Act *act = turn_to(bulk, target, request);
    act->endpoint->inspect(act, record);
}

static void finish_each(Bulk *bulk)
{
    Each *each = (Each *)bulk;
    Act *act = each->act;
    act->action = act->request.command.action;
    act->request.verdict.error = bulk->error;
    if (bulk->refused != NULL && bulk->refused->start.node == NULL) {
        act->request.command.target = bulk->refused->run;
        act->place = bulk->refused->place;
        g_free(act->id);
        act->id = g_strdup(place_format(&bulk->refused->run, act->place).text);
    }
    g_array_unref(each->targets);
    g_free(each);
    errand_release(&act->errand);
}

void act_submit_each(Act *act, GArray *targets, bool is_lenient)
{
    if (refuse_input(act)) {
        g_clear_pointer(&targets, g_array_unref);
        return;
    }
    errand_begin(&act->errand, answer, act);
    Each *each = g_new(Each, 1);
    *each = (Each){.act = act, .targets = targets};
    each->bulk = (Bulk){
        .command = &act->request.command,
        .start = act->action,
        .targets = targets,
        .errand = &act->errand,
        .is_all_or_none = true,
        .excused = is_lenient ? ERRORS_OF_ABSENCE : 0,
        .vet = vet_each,
        .inspect = act->endpoint->inspect == NULL ? NULL : inspect_each,
        .done = finish_each,
    };
    engine_bulk(act->rest->exchange->engine, &each->bulk);
}
