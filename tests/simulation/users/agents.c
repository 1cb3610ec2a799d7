#include "agents.h"

#include "../checker/promises.h"
#include "../nodes/node.h"
#include "engine/queries.h"
#include "function.h"

#define PULSE_EVERY SECOND
#define RETRY_AFTER 250
#define OUTCOMES_MAX 8

typedef struct Connection Connection;

typedef struct {
    Text *name;
    int place;
    bool is_dead;
    int64_t stalled_until;
    Connection *connection;
    GPtrArray *attempts; /* Those whose reports have not been answered. */
} Agent;

struct Connection {
    Agent *agent;
    Server *node;
    Worker *worker;
    Pipe up;
    Pipe down;
    bool is_broken;
    GArray *holding;
    GHashTable *instances; /* By address. */
};

typedef struct {
    Connection *connection;
    Handler handler;
    void *data;
    bool is_upward;
} Message;

typedef struct {
    InstanceId id;
    const Program *program;
    int64_t order;
    int64_t position;
    size_t count;
    Outcome outcomes[OUTCOMES_MAX];
    Connection *connection;
} Activation;

typedef struct {
    Job reading;
    InstanceId id;
    Connection *connection;
    const Program *program;
    bool is_live;
    bool is_busy; /* It waits for its history, or for the answer to a decision. */
    bool has_failed;
    Function function;
    GPtrArray *history;
    GPtrArray *put_aside; /* Of Activation. */
} Instance;

typedef struct {
    Agent *agent;
    Connection *connection; /* That it came by. */
    AttemptId id;
    Text *result; /* NULL if it fails. */
    bool has_run;
} Attempt;

typedef struct {
    Request request;
    Connection *connection;
    Attempt *attempt;
    Instance *instance;
} Call;

static Agent *agents[AGENTS_MAX];
static int agent_count;
static int last_agent;

static bool is_up(const Connection *connection)
{
    return connection != NULL && !connection->is_broken && !connection->node->is_dead;
}

static void deliver(void *data)
{
    const Message *message = data;
    Connection *connection = message->connection;
    if (connection->is_broken)
        return;
    if (message->is_upward && connection->worker != NULL)
        worker_heard(connection->worker);
    message->handler(message->data);
}

static void send_up(Connection *connection, Handler handler, void *data)
{
    node_after(connection->node, pipe_delay(&connection->up), deliver, KEPT(Message, connection, handler, data, true));
}

static void send_down(Connection *connection, Handler handler, void *data)
{
    if (is_up(connection))
        after(pipe_delay(&connection->down), deliver, KEPT(Message, connection, handler, data, false));
}

static void add_task_credit(void *connection)
{
    worker_add_credit(((Connection *)connection)->worker, CREDIT_TASKS, 1);
}

static void add_turn_credit(void *connection)
{
    worker_add_credit(((Connection *)connection)->worker, CREDIT_TURNS, 1);
}

static void take_answer(void *data);

static void answer(Request *request)
{
    Call *call = (Call *)request;
    if (!call->connection->node->is_dead)
        check_reply(request);
    send_down(call->connection, take_answer, call);
}

static void submit(void *data)
{
    Call *call = data;
    call->request.worker = worker_id(call->connection->worker);
    engine_submit(call->connection->node->engine, &call->request);
}

static void send_call(Connection *connection, Command command, Attempt *attempt, Instance *instance)
{
    command.space = text_ref(world.space);
    Call *call = KEPT(Call, {.command = command, .may_repeat = true, .done = answer}, connection, attempt, instance);
    send_up(connection, submit, kept(call, (GDestroyNotify)request_clear));
}

/* `attempt` is 0 but for a result that the server has yet to see. */
static void decide(Instance *instance, const Outcome *outcomes, size_t count, int64_t attempt)
{
    Decision decision = {.position = instance->function.position, .deliveries = g_new0(Delivery, count)};
    for (size_t i = 0; i < count; i++) {
        decision.deliveries[decision.delivery_count++] = (Delivery){.step = outcomes[i].step, .attempt = attempt};
        function_deliver(&instance->function, outcomes[i]);
    }
    function_run(&instance->function, &decision);
    instance->is_busy = true;
    Text *agent = text_ref(instance->connection->agent->name);
    send_call(instance->connection,
              (Command){.kind = COMMAND_DECIDE, .target = instance->id, .agent = agent, .decision = decision}, NULL,
              instance);
}

static void fetch_history(void *data);

static void activate(Instance *instance, Activation *activation)
{
    Function *function = &instance->function;
    if (!instance->is_busy && !instance->is_live && activation->position == 0) {
        *function = function_new(activation->program, activation->order);
        instance->is_live = true;
    }
    if (instance->is_busy || !instance->is_live || function->position < activation->position) {
        g_ptr_array_add(instance->put_aside, activation);
        if (!instance->is_busy)
            send_up(instance->connection, fetch_history, instance);
        instance->is_busy = true;
        return;
    }
    Outcome news[OUTCOMES_MAX];
    size_t count = 0;
    for (const Outcome *outcome = activation->outcomes; outcome < activation->outcomes + activation->count; outcome++) {
        if (!function_awaits(function, outcome->step))
            continue;
        count = outcome->step == CANCELLATION_STEP ? 0 : count;
        news[count++] = *outcome;
    }
    if (!function->has_ended && (count > 0 || activation->position == function->position))
        decide(instance, news, count, 0);
    send_up(instance->connection, add_turn_credit, instance->connection);
}

static void go_on(Instance *instance)
{
    instance->is_busy = false;
    for (guint left = instance->put_aside->len; left > 0; left--)
        activate(instance, g_ptr_array_steal_index(instance->put_aside, 0));
}

static void take_history(void *data)
{
    Instance *instance = data;
    if (instance->has_failed) {
        after(RETRY_AFTER, deliver, KEPT(Message, instance->connection, (Handler)go_on, instance, false));
        return;
    }
    NOTE(REPLAY, "%s replays %s", instance->connection->agent->name->data, id_format(&instance->id).text);
    instance->function = function_replay(instance->program, instance->history);
    instance->is_live = true;
    REQUIRE(instance->function.position >= ((const Activation *)instance->put_aside->pdata[0])->position,
            "the history of %s is behind its activation", id_format(&instance->id).text);
    go_on(instance);
}

static void read_history(Job *job, Store *store)
{
    Instance *instance = (Instance *)job;
    g_ptr_array_set_size(instance->history, 0);
    HistoryWalk walk = {.visit = collect_entry, .context = instance->history};
    query_history(store, world.space, &instance->id, &walk, &job->error);
}

static void send_history(Job *job)
{
    Instance *instance = (Instance *)job;
    g_autoptr(GError) error = job->error;
    REQUIRE(error == NULL || error_is_passing(error), "a history cannot be read: %s", error->message);
    instance->has_failed = error != NULL;
    send_down(instance->connection, take_history, instance);
}

static void fetch_history(void *data)
{
    Instance *instance = data;
    instance->reading = (Job){.run = read_history, .done = send_history};
    engine_run(instance->connection->node->engine, &instance->reading);
}

static void take_activation(void *data)
{
    Activation *activation = data;
    Connection *connection = activation->connection;
    Instance *instance = g_hash_table_lookup(connection->instances, &activation->id.address);
    if (instance == NULL) {
        instance = KEPT(Instance, .id = activation->id, .connection = connection, .program = activation->program);
        instance->history = history_new();
        instance->put_aside = kept(g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
        g_hash_table_insert(connection->instances, &instance->id.address, instance);
    }
    /* An SDK keeps only so many. */
    instance->is_live = instance->is_live && (instance->is_busy || !one_in(8));
    activate(instance, activation);
}

static GString *describe_turn(G_GNUC_UNUSED void *connection, const Record *record, G_GNUC_UNUSED bool is_live)
{
    Activation activation = {.id = record_id(record),
                             .program = program_named(record->workflow->data),
                             .order = number_in(record->run.input),
                             .position = record->run.position};
    FOR_EACH_LINK (link, &record->pending) {
        const Step *step = link->data;
        activation.outcomes[activation.count++] = (Outcome){step->number, number_in(step->value)};
    }
    return g_string_new_len((const char *)&activation, sizeof activation);
}

static void offer_turn(void *data, const GString *description)
{
    Connection *connection = data;
    Activation *activation = kept(g_memdup2(description->str, description->len), g_free);
    activation->connection = connection;
    if (connection->node->is_dead)
        return;
    TRACE("node %" PRId64 " offers %s position %" PRId64 " of %s", connection->node->id, connection->agent->name->data,
          activation->position, id_format(&activation->id).text);
    check_turn(&activation->id, activation->position, activation->outcomes, activation->count);
    send_down(connection, take_activation, activation);
}

static bool is_held(const Attempt *attempt)
{
    return g_ptr_array_find(attempt->agent->attempts, attempt, NULL);
}

static void report(void *data)
{
    Attempt *attempt = data;
    if (!is_held(attempt) || !is_up(attempt->agent->connection))
        return;
    Command command = {.kind = attempt->result != NULL ? COMMAND_COMPLETE : COMMAND_FAIL,
                       .target = attempt->id.id,
                       .step = attempt->id.step,
                       .attempt = attempt->id.attempt,
                       .value = attempt->result != NULL ? text_from(attempt->result->data) : NULL,
                       .duration = RETRY_BY_POLICY,
                       .incident.message = attempt->result != NULL ? NULL : text_from("it has failed")};
    send_call(attempt->agent->connection, command, attempt, NULL);
}

static void take_answer(void *data)
{
    Call *call = data;
    const GError *error = call->request.verdict.error;
    if (call->instance != NULL) {
        call->instance->is_live = error == NULL;
        go_on(call->instance);
    } else if (error != NULL && error_is_passing(error)) {
        after(RETRY_AFTER, report, call->attempt);
    } else {
        g_ptr_array_remove(call->attempt->agent->attempts, call->attempt);
    }
}

static void finish_task(void *data)
{
    Attempt *attempt = data;
    Connection *connection = attempt->connection;
    attempt->has_run = true;
    if (is_up(connection))
        send_up(connection, add_task_credit, connection);
    report(attempt);
    Instance *instance = g_hash_table_lookup(connection->instances, &attempt->id.id.address);
    if (is_up(connection) && is_held(attempt) && attempt->result != NULL && instance != NULL && instance->is_live &&
        !instance->is_busy && function_awaits(&instance->function, attempt->id.step)) {
        NOTE(STICKY_TURN, "%s decides on its own result", connection->agent->name->data);
        decide(instance, &(Outcome){attempt->id.step, number_in(attempt->result)}, 1, attempt->id.attempt);
    }
}

typedef struct {
    Attempt attempt;
    Text *name;
    Text *input;
} Handout;

static void take_task(void *data)
{
    Handout *handout = data;
    check_execution(&handout->attempt.id, handout->name, handout->input);
    g_ptr_array_add(handout->attempt.agent->attempts, handout);
    after(world.is_stormy && one_in(12) ? roll(3000) : roll(20), finish_task, handout);
}

static void assign(void *data, const Assignment *assignment)
{
    Connection *connection = data;
    if (connection->node->is_dead)
        return;
    check_assignment(assignment, connection->agent->name);
    const Text *name = assignment->name;
    bool fails = text_is(name, BROKEN_TASK) || (text_is(name, FLAKY_TASK) && assignment->failures < 2);
    Text *result = fails ? NULL : kept(task_result(name, assignment->input), (GDestroyNotify)text_unref);
    send_down(connection, take_task,
              KEPT(Handout, {connection->agent, connection, assignment->attempt, result, false}, kept_text(name->data),
                   kept_text(assignment->input->data)));
}

static void take_abort(void *data)
{
    const Attempt *aborted = data;
    GPtrArray *attempts = aborted->agent->attempts;
    for (guint i = attempts->len; i-- > 0;) {
        const AttemptId *id = &((const Attempt *)attempts->pdata[i])->id;
        if (address_equal(&id->id.address, &aborted->id.id.address) && id->step == aborted->id.step &&
            id->attempt == aborted->id.attempt)
            g_ptr_array_remove_index(attempts, i);
    }
}

static void abort_attempt(void *data, const AttemptId *attempt, const char *reason)
{
    Connection *connection = data;
    TRACE("step %" PRId64 " of %s is aborted: %s", attempt->step, id_format(&attempt->id).text, reason);
    if (!g_str_equal(reason, "cancelling"))
        send_down(connection, take_abort, KEPT(Attempt, .agent = connection->agent, .id = *attempt));
}

static void close_at_node(void *data)
{
    Connection *connection = data;
    connection->is_broken = true;
    g_clear_pointer(&connection->worker, worker_close);
}

static void serve(void *data)
{
    static const WorkerOps OPS = {.assign = assign,
                                  .describe_turn = describe_turn,
                                  .offer_turn = offer_turn,
                                  .abort = abort_attempt,
                                  .evict = close_at_node};
    Connection *connection = data;
    Worker *worker = worker_new(connection->node->engine, &OPS, connection, world.space, connection->agent->name, 0);
    connection->worker = worker;
    node_adopt_worker(connection->node, &connection->worker);
    for (const Program *program = PROGRAMS; program->name != NULL; program++)
        worker_serve_workflow(worker, kept_text(program->name), kept_text(program->name));
    for (const TaskKind *kind = TASK_KINDS; kind->name != NULL; kind++)
        worker_serve_task(worker, kept_text(kind->name), &kind->options);
    worker_start_agent(worker, g_array_ref(connection->holding));
    worker_add_credit(worker, CREDIT_TASKS, 1 + roll(6));
    worker_add_credit(worker, CREDIT_TURNS, 1 + roll(6));
}

static void connect_to(Agent *agent, Server *node)
{
    TRACE("%s connects to node %" PRId64, agent->name->data, node->id);
    Connection *connection = KEPT(Connection, .agent = agent, .node = node, .up.sent_at = -1, .down.sent_at = -1);
    connection->instances = kept(address_table_new(NULL), (GDestroyNotify)g_hash_table_unref);
    connection->holding = kept(g_array_new(FALSE, FALSE, sizeof(AttemptId)), (GDestroyNotify)g_array_unref);
    if (agent->connection != NULL)
        agent->connection->is_broken = true;
    agent->connection = connection;
    send_up(connection, serve, connection);
    for (guint i = 0; i < agent->attempts->len; i++) {
        Attempt *attempt = agent->attempts->pdata[i];
        g_array_append_val(connection->holding, attempt->id);
        if (attempt->has_run)
            report(attempt);
    }
}

static void hear_pulse(G_GNUC_UNUSED void *unused)
{
}

static void pulse(void *data)
{
    Agent *agent = data;
    if (agent->is_dead || world.is_over)
        return;
    Server *node = any_node();
    if (is_up(agent->connection) && world.now >= agent->stalled_until)
        send_up(agent->connection, hear_pulse, NULL);
    else if (node_serves(node) && world.now >= agent->stalled_until)
        connect_to(agent, node);
    after(is_up(agent->connection) ? PULSE_EVERY : RETRY_AFTER, pulse, agent);
}

static void start_agent(int place)
{
    Agent *agent = agents[place] = KEPT(Agent, .place = place);
    agent->name = kept(text_printf("agent-%d", ++last_agent), (GDestroyNotify)text_unref);
    agent->attempts = kept(g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
    after(roll(500), pulse, agent);
}

void agents_begin(int count)
{
    agent_count = count;
    last_agent = 0;
    for (int place = 0; place < count; place++)
        start_agent(place);
}

/* The node may never notice. */
static void disconnect(const Agent *agent)
{
    if (agent->connection == NULL || agent->connection->is_broken)
        return;
    TRACE("%s loses its connection", agent->name->data);
    agent->connection->is_broken = true;
    if (!one_in(3))
        node_after(agent->connection->node, latency(), close_at_node, agent->connection);
}

void agents_disconnect_one(void)
{
    disconnect(agents[roll(agent_count)]);
}

void agents_kill_one(void)
{
    Agent *agent = agents[roll(agent_count)];
    NOTE(DEAD_AGENT, "%s dies", agent->name->data);
    agent->is_dead = true;
    disconnect(agent);
    start_agent(agent->place);
}

void agents_stall_one(void)
{
    agents[roll(agent_count)]->stalled_until = world.now + 10 * SECOND;
}
