/* What an operator can do to one instance's steps. */
#include "api/http/commands.h"
#include "api/http/instances/views.h"
#include "api/http/routes.h"
#include "engine/queries.h"

/* A plan is void if the instance takes a turn while its history is read. */
#define PLANS_MAX 10

/* Reads the history for a restart. */
typedef struct {
    Job job;
    Exchange *exchange;
    Command command;
    bool is_dry_run;
    bool is_open;
} Rewinding;

static const Answering WITH_INSTANCE = {.status = MHD_HTTP_OK, .from_run = put_instance};

static Command repair(Exchange *exchange, CommandKind kind)
{
    Command command = exchange_command(exchange, kind);
    input_id(exchange->id, strlen(exchange->id), &command.target, &exchange->error);
    if (kind != COMMAND_RETRY)
        body_require(&exchange->body, "step");
    /* Step 0 stands for the workflow's code, which can only be retried. */
    command.step = body_integer(&exchange->body, "step", kind == COMMAND_RETRY ? 0 : 1, INT32_MAX, ALL_STEPS);
    return command;
}

void post_instance_retry(Exchange *exchange)
{
    Command command = repair(exchange, COMMAND_RETRY);
    command.value = body_value(&exchange->body, "input");
    exchange_submit(exchange, &command, WITH_INSTANCE);
}

void post_skip(Exchange *exchange)
{
    Command command = repair(exchange, COMMAND_SKIP);
    command.value = body_value(&exchange->body, "result");
    exchange_submit(exchange, &command, WITH_INSTANCE);
}

void post_deadline(Exchange *exchange)
{
    Command command = repair(exchange, COMMAND_DEADLINE);
    body_require(&exchange->body, "until");
    command.until = body_time(&exchange->body, "until");
    exchange_submit(exchange, &command, WITH_INSTANCE);
}

static bool survey(HistoryWalk *walk, const Entry *entry)
{
    Rewinding *rewinding = walk->context;
    rewinding->is_open = record_is_open(walk->run);
    rewind_survey(rewinding->command.rewind, entry);
    return true;
}

static bool collect(HistoryWalk *walk, const Entry *entry)
{
    rewind_collect(((Rewinding *)walk->context)->command.rewind, entry);
    return true;
}

static void plan_rewind(Job *job, Store *store)
{
    Rewinding *rewinding = (Rewinding *)job;
    const Command *command = &rewinding->command;
    /* Both walks must see the same history. */
    g_autoptr(GArray) addresses = g_array_new(FALSE, FALSE, sizeof(Address));
    query_pin(store, g_array_append_val(addresses, command->target.address));
    HistoryWalk first = {.visit = survey, .context = rewinding, .is_brief = true};
    if (!query_history(store, command->space, &command->target, &first, &job->error))
        return;
    rewind_choose(command->rewind, command->step);
    HistoryWalk second = {.visit = collect, .context = rewinding};
    if (!rewinding->is_dry_run && query_history(store, command->space, &command->target, &second, &job->error))
        rewind_finish(command->rewind);
}

static void restart(Job *job);

/* Takes the command, and leaves it empty. */
static void begin_restart(Exchange *exchange, Command *command, bool is_dry_run)
{
    rewind_free(command->rewind);
    command->rewind = rewind_new();
    Rewinding *rewinding = g_new(Rewinding, 1);
    *rewinding = (Rewinding){{.run = plan_rewind, .done = restart}, exchange, *command, is_dry_run, false};
    *command = (Command){0};
    engine_run(exchange->engine, &rewinding->job);
}

static bool plan_again(Exchange *exchange, Command *command, const GError *refusal)
{
    if (refusal->code != PAWL_ERROR_STALE_DECISION || ++command->attempt == PLANS_MAX)
        return false;
    begin_restart(exchange, command, false);
    return true;
}

static void restart(Job *job)
{
    Rewinding *rewinding = (Rewinding *)job;
    const Rewind *rewind = rewinding->command.rewind;
    if (job->error == NULL && rewinding->is_dry_run && !rewinding->is_open)
        fail(&job->error, PAWL_ERROR_FINISHED, "the instance %s has finished",
             id_format(&rewinding->command.target).text);
    if (job->error != NULL || (rewinding->is_dry_run && !rewind_check(rewind, &job->error))) {
        respond_error(rewinding->exchange, job->error, NULL);
    } else if (rewinding->is_dry_run) {
        GString *out = g_string_new(NULL);
        put_object(out, NULL);
        put_int(out, "from", rewind->from);
        put_int(out, "steps", rewind->steps);
        end_object(out);
        respond_json(rewinding->exchange, MHD_HTTP_OK, out);
    } else {
        exchange_submit(rewinding->exchange, &rewinding->command,
                        (Answering){.status = MHD_HTTP_OK, .from_run = put_instance, .try_again = plan_again});
    }
    command_clear(&rewinding->command);
    g_clear_error(&job->error);
    g_free(rewinding);
}

void post_restart(Exchange *exchange)
{
    Command command = repair(exchange, COMMAND_RESTART);
    command.name = body_text(&exchange->body, "version", input_name);
    bool is_dry_run = body_flag(&exchange->body, "dryRun");
    if (exchange->error == NULL)
        begin_restart(exchange, &command, is_dry_run);
    command_clear(&command);
}
