#include "agent/agent.h"

#include "agent/catalog.h"
#include "agent/decider.h"
#include "agent/fetcher.h"
#include "agent/pulse.h"
#include "agent/rehearser.h"
#include "agent/runner.h"
#include "base/limits.h"
#include "errors.h"

#include <unistd.h>

/* How many activations may be on their way here or unanswered. */
#define ACTIVATION_WINDOW 512
#define CONCURRENCY_MAX 10000
#define STACK_SIZE_MIN (64 * KIB)
#define STACK_SIZE_MAX (1024 * MIB)
#define STOP_WATCH_MILLISECONDS 5
/* After the grace, how long the last reports may take. */
#define LAST_WORDS_MILLISECONDS 2000

static void log_to_standard_error(const char *line)
{
    fprintf(stderr, "%s\n", line);
}

void say(const pawl_agent *agent, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = format_message(format, arguments);
    va_end(arguments);
    g_autofree char *line = g_strconcat("pawl: ", message, NULL);
    agent->runtime.log(line);
}

int64_t server_time(const pawl_agent *agent)
{
    return agent->fixed_time != 0 ? agent->fixed_time : g_get_real_time() / 1000 + agent->clock_offset;
}

void give_credit(pawl_agent *agent, int64_t tasks, int64_t activations)
{
    if (tasks == 0 && activations == 0)
        return;
    GString *out = connection_post(agent->connection, "credit", 2);
    pack_int(out, tasks);
    pack_int(out, activations);
}

/* ---- Stopping ---- */

static void on_last_work(void *agent, G_GNUC_UNUSED const msgpack_object *result, G_GNUC_UNUSED const pawl_error *error)
{
    ((pawl_agent *)agent)->awaits_last_work = false;
}

static void drain(pawl_agent *agent)
{
    connection_post(agent->connection, "drain", 0);
    /* The reply comes after the work that is on its way. */
    agent->awaits_last_work = true;
    connection_request(agent->connection, request_new("pulse", 0), REPEAT_NEVER, on_last_work, agent);
}

static void watch_stop(uv_timer_t *timer)
{
    pawl_agent *agent = timer->data;
    uint64_t now = uv_now(&agent->loop);
    if (now >= agent->stop_deadline)
        runner_abort_all(agent->runner);
    bool is_idle = runner_is_idle(agent->runner) && decider_is_idle(agent->decider) && !agent->awaits_last_work;
    if (is_idle || now >= agent->stop_deadline + LAST_WORDS_MILLISECONDS)
        uv_stop(&agent->loop);
}

static void on_stop(uv_async_t *bell)
{
    pawl_agent *agent = bell->data;
    if (agent->is_stopping || agent->connection == NULL)
        return;
    agent->is_stopping = true;
    agent->stop_deadline = uv_now(&agent->loop) + (uint64_t)agent->grace;
    if (runner_running(agent->runner) > 0)
        say(agent, "stopping; tasks still running: %zu", runner_running(agent->runner));
    if (connection_is_open(agent->connection))
        drain(agent);
    uv_timer_start(&agent->stop_watch, watch_stop, 0, STOP_WATCH_MILLISECONDS);
}

static void stop_watching_signals(pawl_agent *agent)
{
    for (size_t i = 0; i < G_N_ELEMENTS(agent->signals) && agent->stops_on_signals; i++)
        uv_signal_stop(&agent->signals[i]);
}

static void on_signal(uv_signal_t *signal, G_GNUC_UNUSED int number)
{
    /* So a second one ends the process. */
    stop_watching_signals(signal->data);
    pawl_agent_stop(signal->data);
}

static void watch_signals(pawl_agent *agent)
{
    static const int NUMBERS[] = {SIGINT, SIGTERM};
    for (size_t i = 0; i < G_N_ELEMENTS(NUMBERS) && agent->stops_on_signals; i++) {
        uv_signal_init(&agent->loop, &agent->signals[i]);
        agent->signals[i].data = agent;
        uv_signal_start(&agent->signals[i], on_signal, NUMBERS[i]);
    }
}

/* Returns whether the request has succeeded, and ends the run if it never will. */
static bool is_taken(pawl_agent *agent, const pawl_error *error)
{
    if (error != NULL && error->kind == PAWL_REFUSED && error_http_status(error) < 500) {
        give_error(&agent->refusal, error_copy(error));
        uv_stop(&agent->loop);
    }
    return error == NULL;
}

/* ---- The connection ---- */

static void on_served(void *data, const msgpack_object *result, const pawl_error *error)
{
    pawl_agent *agent = data;
    int64_t time;
    if (!is_taken(agent, error))
        return;
    if (unpack_int(result, &time))
        agent->clock_offset = time - g_get_real_time() / 1000;
    agent->has_declared = true;
    agent->has_said_away = agent->has_said_untrusted = false;
    unsigned workflows = g_hash_table_size(agent->catalog.workflows);
    unsigned tasks = g_hash_table_size(agent->catalog.tasks);
    bool follows_token = agent->settings.follows_token;
    say(agent, "serving %u workflow%s and %u task%s in %s%s, at %s", workflows, workflows == 1 ? "" : "s", tasks,
        tasks == 1 ? "" : "s", follows_token ? "its token's default namespace" : "namespace ",
        follows_token ? "" : agent->settings.namespace_name, agent->settings.urls[connection_place(agent->connection)]);
}

static void on_schedules_declared(void *data, G_GNUC_UNUSED const msgpack_object *result, const pawl_error *error)
{
    pawl_agent *agent = data;
    agent->has_declared_schedules = is_taken(agent, error);
}

static Request *make_offer(const pawl_agent *agent)
{
    Request *request = request_new("serve", 1);
    GString *out = request->out;
    g_autofree char *name = g_strdup_printf("%s:%d", g_get_host_name(), (int)getpid());
    const char *const strings[][2] = {{"agent", agent->id}, {"name", name}, {"build", agent->build}};
    const struct {
        const char *key;
        bool value;
    } flags[] = {{"rehearses", true}, {"drained", agent->is_drained}, {"hasDeclared", agent->has_declared}};
    pack_map(out, CATALOG_MEMBERS + G_N_ELEMENTS(strings) + G_N_ELEMENTS(flags) + 2);
    catalog_pack(&agent->catalog, out);
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++) {
        pack_string(out, strings[i][0]);
        pack_optional(out, strings[i][1]);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++) {
        pack_string(out, flags[i].key);
        pack_bool(out, flags[i].value);
    }
    pack_string(out, "queues");
    pack_array(out, g_strv_length(agent->queues));
    for (char **queue = agent->queues; *queue != NULL; queue++)
        pack_string(out, g_strstrip(*queue));
    pack_string(out, "holding");
    runner_pack_holding(agent->runner, out);
    return request;
}

static void on_opened(void *owner)
{
    pawl_agent *agent = owner;
    if (!agent->has_declared_schedules)
        connection_request(agent->connection, catalog_declare_schedules(&agent->catalog), REPEAT_WHILE_OPEN,
                           on_schedules_declared, agent);
    connection_request(agent->connection, make_offer(agent), REPEAT_NEVER, on_served, agent);
    if (agent->is_stopping)
        drain(agent);
    else
        give_credit(agent, MAX(agent->concurrency - (int64_t)runner_running(agent->runner), 0), ACTIVATION_WINDOW);
}

static void on_received(void *owner, const msgpack_object *message)
{
    pawl_agent *agent = owner;
    const msgpack_object *name = field(message, 0);
    if (unpack_is(name, "task")) {
        runner_accept(agent->runner, message);
    } else if (unpack_is(name, "activate")) {
        decider_activate(agent->decider, message);
    } else if (unpack_is(name, "ask")) {
        decider_ask(agent->decider, message);
    } else if (unpack_is(name, "abort")) {
        runner_abort(agent->runner, message);
    } else if (unpack_is(name, "rehearse")) {
        rehearse(agent, message);
    } else if (unpack_is(name, "clock")) {
        agent->fixed_time = field_int(message, 1);
    } else if (unpack_is(name, agent->is_drained ? "resumed" : "drained")) {
        agent->is_drained = !agent->is_drained;
        say(agent, agent->is_drained ? "drained: taking no new work" : "no longer drained");
    }
}

static void on_flushing(void *owner)
{
    pawl_agent *agent = owner;
    runner_flush(agent->runner);
    decider_flush(agent->decider);
    pulse_lead(agent->pulse,
               connection_is_open(agent->connection) ? (int)connection_place(agent->connection) : NOWHERE);
}

static void on_closed(void *owner, const pawl_error *cause)
{
    pawl_agent *agent = owner;
    decider_reset(agent->decider);
    agent->fixed_time = 0;
    is_taken(agent, cause);
    bool is_untrusted = g_str_equal(cause->code, UNTRUSTED_CODE);
    if (!(is_untrusted ? agent->has_said_untrusted : agent->has_said_away) && agent->refusal == NULL)
        say(agent, "waiting for a server (%s)", cause->message);
    agent->has_said_away = true;
    agent->has_said_untrusted |= is_untrusted;
}

/* ---- The public calls ---- */

static bool check_options(const pawl_agent_options *options, pawl_error **error)
{
    if (options->concurrency < 0 || options->concurrency > CONCURRENCY_MAX)
        return invalid(error, "An agent's concurrency must be from 1 to %d", CONCURRENCY_MAX);
    if (options->stack_size != 0 && (options->stack_size < STACK_SIZE_MIN || options->stack_size > STACK_SIZE_MAX))
        return invalid(error, "An agent's stack_size must be from 64 KiB to 1 GiB");
    return check_seconds(options->grace, "An agent's grace", error) &&
           (options->build == NULL || check_name(options->build, "An agent's build", error));
}

pawl_agent *pawl_agent_new(const pawl_agent_options *options, pawl_error **error)
{
    static const pawl_agent_options DEFAULTS = {0};
    if (options == NULL)
        options = &DEFAULTS;
    g_autofree pawl_agent *agent = g_new0(pawl_agent, 1);
    if (!check_options(options, error) || !settings_init(&agent->settings, &options->settings, error))
        return NULL;
    if (!loop_open(&agent->loop, &agent->stop_bell, on_stop, agent, error)) {
        settings_clear(&agent->settings);
        return NULL;
    }
    make_token(agent->id);
    agent->concurrency = options->concurrency != 0 ? options->concurrency : 100;
    agent->cache_size = options->cache_size != 0 ? (size_t)MAX(options->cache_size, 0) : 10000;
    agent->queues = g_strsplit(options->queues != NULL ? options->queues : "", ",", -1);
    agent->build = g_strdup(options->build);
    agent->grace = milliseconds(options->grace != 0 ? options->grace : 30);
    agent->stops_on_signals = options->stops_on_signals;
    agent->runtime.fibers.stack_size = options->stack_size != 0 ? options->stack_size / 4096 * 4096 : MIB;
    agent->runtime.log = options->log != NULL ? options->log : log_to_standard_error;
    catalog_init(&agent->catalog);
    uv_timer_init(&agent->loop, &agent->stop_watch);
    agent->stop_watch.data = agent;
    return g_steal_pointer(&agent);
}

static void serve(pawl_agent *agent)
{
    static const Listener LISTENER = {on_opened, on_received, on_flushing, on_closed};
    agent->decider = decider_new(agent);
    agent->fetcher = fetcher_new(agent);
    agent->connection = connection_new(&agent->loop, &agent->settings, &LISTENER, agent);
    watch_signals(agent);
    uv_run(&agent->loop, UV_RUN_DEFAULT);
    stop_watching_signals(agent);
    uv_timer_stop(&agent->stop_watch);
    connection_close(agent->connection);
    agent->connection = NULL;
    decider_free(agent->decider);
    fetcher_free(agent->fetcher);
    fibers_clear(&agent->runtime.fibers);
}

bool pawl_agent_run(pawl_agent *agent, pawl_error **error)
{
    if (agent == NULL || agent->has_run)
        return invalid(error, agent == NULL ? "The agent is NULL" : "An agent can run only once");
    agent->has_run = true;
    if (g_hash_table_size(agent->catalog.tasks) + g_hash_table_size(agent->catalog.workflows) == 0)
        invalid(&agent->catalog.fault, "The agent has no task or workflow to serve");
    if (agent->catalog.fault != NULL)
        return give_error(error, g_steal_pointer(&agent->catalog.fault));
    agent->runner = runner_new(agent, error);
    if (agent->runner == NULL)
        return false;
    agent->pulse = pulse_start(&agent->settings, agent->id, error);
    bool has_served = agent->pulse != NULL;
    if (has_served) {
        serve(agent);
        pulse_stop(agent->pulse);
    }
    runner_close(agent->runner);
    return agent->refusal == NULL ? has_served : give_error(error, g_steal_pointer(&agent->refusal));
}

void pawl_agent_stop(pawl_agent *agent)
{
    if (agent != NULL)
        uv_async_send(&agent->stop_bell);
}

void pawl_agent_free(pawl_agent *agent)
{
    if (agent == NULL)
        return;
    loop_close(&agent->loop);
    catalog_clear(&agent->catalog);
    settings_clear(&agent->settings);
    g_strfreev(agent->queues);
    g_free(agent->build);
    g_free(agent);
}
