/* Starting, reading and steering one instance. */
#include "api/http/commands.h"
#include "api/http/instances/views.h"
#include "api/http/routes.h"

static Answering with_instance(Exchange *exchange, unsigned status)
{
    return (Answering){
        .status = status, .from_run = put_instance, .wait = query_number(exchange, "wait", 0, WAIT_SECONDS_MAX, 0)};
}

static void start(Exchange *exchange, RecordKind kind, const char *name_field)
{
    const Body *body = &exchange->body;
    Command command = exchange_command(exchange, COMMAND_START);
    command.record_kind = kind;
    body_require(body, name_field);
    command.workflow = body_text(body, name_field, input_name);
    command.key = body_key(body, "key");
    exchange_read_start(exchange, body, &command);
    exchange_aim_start(exchange, &command);
    exchange_submit(exchange, &command, with_instance(exchange, MHD_HTTP_CREATED));
}

void post_instance(Exchange *exchange)
{
    start(exchange, RECORD_WORKFLOW, "workflow");
}

void post_task(Exchange *exchange)
{
    start(exchange, RECORD_TASK, "name");
}

static void act(Exchange *exchange, CommandKind kind)
{
    Command command = exchange_command(exchange, kind);
    input_id(exchange->id, strlen(exchange->id), &command.target, &exchange->error);
    if (query_flag(exchange, "latest"))
        command.target.ordinal = 0;
    if (kind == COMMAND_CANCEL)
        command.value = body_text(&exchange->body, "reason", input_reason);
    Answering answering = with_instance(exchange, MHD_HTTP_OK);
    command.follows = answering.wait > 0;
    answering.explains = kind == COMMAND_READ;
    exchange_submit(exchange, &command, answering);
}

void get_instance(Exchange *exchange)
{
    act(exchange, COMMAND_READ);
}

void post_pause(Exchange *exchange)
{
    act(exchange, COMMAND_PAUSE);
}

void post_resume(Exchange *exchange)
{
    act(exchange, COMMAND_RESUME);
}

void post_begin(Exchange *exchange)
{
    act(exchange, COMMAND_BEGIN);
}

void post_cancel(Exchange *exchange)
{
    act(exchange, COMMAND_CANCEL);
}

void post_kill(Exchange *exchange)
{
    act(exchange, COMMAND_KILL);
}
