/* /v1/schedules. */
#include "api/schedules/schedules.h"

#include "api/http/commands.h"
#include "api/http/listing.h"
#include "api/http/routes.h"

static void answer(void *context, const ScheduleAnswer *answer)
{
    Exchange *exchange = context;
    exchange->missing = answer->missing;
    if (answer->json == NULL)
        respond_done(exchange, answer->error);
    else
        respond_json(exchange, answer->is_new ? MHD_HTTP_CREATED : MHD_HTTP_OK, answer->json);
}

static void ask(Exchange *exchange, ScheduleAsking asking)
{
    g_auto(Command) command = exchange_command(exchange, COMMAND_ACT);
    g_autoptr(Text) name =
        exchange->id == NULL ? NULL
                             : input_name("the schedule's name", exchange->id, strlen(exchange->id), &exchange->error);
    g_autoptr(Text) cursor = query_text(exchange, "cursor", input_key);
    asking(&(ScheduleQuestion){
        .engine = exchange->engine,
        .space = exchange->space,
        .id = command.id,
        .fingerprint = command.fingerprint,
        .name = name,
        .body = &exchange->body,
        .limit = (size_t)query_integer(exchange, "limit", 1, PAGE_ITEMS_MAX, PAGE_ITEMS_DEFAULT),
        .cursor = cursor,
        .answer = answer,
        .context = exchange,
    });
}

void get_schedules(Exchange *exchange)
{
    ask(exchange, schedules_list);
}

void set_schedule(Exchange *exchange)
{
    ask(exchange, schedules_set);
}

void post_schedule_preview(Exchange *exchange)
{
    ask(exchange, schedules_preview);
}

void get_schedule(Exchange *exchange)
{
    ask(exchange, schedules_get);
}

void delete_schedule(Exchange *exchange)
{
    ask(exchange, schedules_delete);
}

void post_schedule_pause(Exchange *exchange)
{
    ask(exchange, schedules_pause);
}

void post_schedule_resume(Exchange *exchange)
{
    ask(exchange, schedules_resume);
}

void post_schedule_run(Exchange *exchange)
{
    ask(exchange, schedules_run);
}

void post_backfill(Exchange *exchange)
{
    ask(exchange, schedules_backfill);
}

void delete_backfill(Exchange *exchange)
{
    ask(exchange, schedules_stop_backfill);
}
