/* Queries and updates, of an instance by its id or by its workflow and key. */
#include "api/http/instances/views.h"
#include "api/http/routes.h"
#include "engine/talks.h"

#define RESULT_WAIT_DEFAULT 30

static void put_update(GString *out, const Talk *talk)
{
    put_text(out, "id", talk->question.id);
    put_string(out, "state", update_state_name(talk->state));
    if (talk->state == UPDATE_COMPLETED || talk->state == UPDATE_FAILED)
        put_value(out, talk->state == UPDATE_COMPLETED ? "result" : "error", talk->value);
}

static void respond_with_answer(Exchange *exchange, const Talk *talk)
{
    GString *out = g_string_new(NULL);
    put_object(out, NULL);
    put_id(out, "instance", &talk->instance);
    if (talk->kind == TALK_QUERY)
        put_value(out, "result", talk->value);
    else
        put_update(out, talk);
    end_object(out);
    bool is_pending = talk->kind != TALK_QUERY && talk->state == UPDATE_PENDING;
    respond_json(exchange, is_pending ? MHD_HTTP_ACCEPTED : MHD_HTTP_OK, out);
}

static void finish(Talk *talk)
{
    Exchange *exchange = talk->owner;
    if (talk->error == NULL && http_reserve(exchange, text_size(talk->value), &talk->error)) {
        respond_with_answer(exchange, talk);
    } else {
        /* A caller that gave no id needs this one to repeat the update. */
        g_autoptr(GString) members = g_string_new(NULL);
        maybe_text(members, "update", talk->question.id);
        respond_error_with(exchange, talk->error, talk->kind == TALK_UPDATE ? members->str : NULL);
    }
    talk_clear(talk);
    g_free(talk);
}

static void hurry(void *talk)
{
    talk_hurry(talk);
}

static Talk *talk_new(Exchange *exchange, TalkKind kind)
{
    Talk *talk = g_new(Talk, 1);
    *talk = (Talk){.kind = kind, .done = finish, .owner = exchange};
    talk->question.space = text_ref(exchange->space);
    if (exchange->id != NULL)
        input_id(exchange->id, strlen(exchange->id), &talk->question.target, &exchange->error);
    return talk;
}

static void begin(Exchange *exchange, Talk *talk)
{
    Command *question = &talk->question;
    if (exchange->error == NULL && exchange->id == NULL && (question->workflow == NULL || question->key == NULL))
        fail(&exchange->error, PAWL_ERROR_INVALID, "this request needs \"workflow\" and \"key\"");
    if (exchange->error != NULL) {
        talk_clear(talk);
        g_free(talk);
        return;
    }
    if (exchange->id == NULL)
        command_aim(question);
    /* The talk keeps its own time. This is for a client that goes away. */
    exchange_wait(exchange, (double)(talk->timeout + talk->wait + SECOND) / SECOND, hurry, talk);
    engine_talk(exchange->engine, talk);
}

static int64_t read_wait(Exchange *exchange, double otherwise)
{
    return (int64_t)ceil(query_number(exchange, "wait", 0, WAIT_SECONDS_MAX, otherwise) * SECOND);
}

static Talk *read_question(Exchange *exchange, TalkKind kind)
{
    const Body *body = &exchange->body;
    Talk *talk = talk_new(exchange, kind);
    talk->question.workflow = body_text(body, "workflow", input_name);
    talk->question.key = body_key(body, "key");
    talk->question.name = body_text(body, "name", input_name);
    talk->question.value = body_value(body, "input");
    double seconds = body_number(body, "timeout", 1.0 / SECOND, (double)TALK_TIMEOUT_MAX / SECOND,
                                 (double)TALK_TIMEOUT_DEFAULT / SECOND);
    talk->timeout = (int64_t)ceil(seconds * SECOND);
    return talk;
}

void post_query(Exchange *exchange)
{
    begin(exchange, read_question(exchange, TALK_QUERY));
}

void post_update(Exchange *exchange)
{
    body_require(&exchange->body, "name");
    Talk *talk = read_question(exchange, TALK_UPDATE);
    Text *id = exchange->idempotency_key;
    talk->question.id = id != NULL ? text_ref(id) : engine_make_id(exchange->engine);
    talk->wait = read_wait(exchange, RESULT_WAIT_DEFAULT);
    begin(exchange, talk);
}

void get_update(Exchange *exchange)
{
    Talk *talk = talk_new(exchange, TALK_RESULT);
    talk->question.workflow = query_text(exchange, "workflow", input_name);
    talk->question.key = query_text(exchange, "key", input_key);
    talk->question.id = query_text(exchange, "id", input_command_id);
    talk->wait = read_wait(exchange, 0);
    if (exchange->error == NULL && talk->question.id == NULL)
        fail(&exchange->error, PAWL_ERROR_INVALID, "the parameter \"id\" must name the update");
    begin(exchange, talk);
}
