#include "agent/pulse.h"

#define PULSE_MILLISECONDS 1000
#define PULSES_WHILE_BLOCKED 60

struct Pulse {
    const Settings *settings;
    const char *agent;
    pthread_t thread;
    uv_loop_t loop;
    uv_async_t stop_bell;
    uv_timer_t timer;
    Connection *connection;
    bool is_unanswered;
    atomic_int place;
    atomic_int pulses_left;
};

static void on_reply(void *pulse, G_GNUC_UNUSED const msgpack_object *result, G_GNUC_UNUSED const pawl_error *error)
{
    ((Pulse *)pulse)->is_unanswered = false;
}

static void beat(uv_timer_t *timer)
{
    Pulse *pulse = timer->data;
    int place = pulse->place;
    if (place == NOWHERE || pulse->pulses_left <= 0)
        return;
    pulse->pulses_left--;
    connection_move(pulse->connection, (unsigned)place);
    if (pulse->is_unanswered && !connection_is_open(pulse->connection))
        return;
    pulse->is_unanswered = true;
    Request *request = request_new("pulse", 1);
    pack_string(request->out, pulse->agent);
    connection_request(pulse->connection, request, REPEAT_NEVER, on_reply, pulse);
}

static void on_stop(uv_async_t *bell)
{
    uv_stop(bell->loop);
}

static void *run(void *data)
{
    Pulse *pulse = data;
    pulse->connection = connection_new(&pulse->loop, pulse->settings, NULL, NULL);
    uv_timer_init(&pulse->loop, &pulse->timer);
    pulse->timer.data = pulse;
    uv_timer_start(&pulse->timer, beat, PULSE_MILLISECONDS, PULSE_MILLISECONDS);
    uv_run(&pulse->loop, UV_RUN_DEFAULT);
    connection_close(pulse->connection);
    return NULL;
}

Pulse *pulse_start(const Settings *settings, const char *agent, pawl_error **error)
{
    g_autofree Pulse *pulse = g_new(Pulse, 1);
    *pulse = (Pulse){.settings = settings, .agent = agent, .place = NOWHERE};
    if (!loop_open(&pulse->loop, &pulse->stop_bell, on_stop, pulse, error))
        return NULL;
    if (thread_start(&pulse->thread, run, pulse, error))
        return g_steal_pointer(&pulse);
    loop_close(&pulse->loop);
    return NULL;
}

void pulse_stop(Pulse *pulse)
{
    uv_async_send(&pulse->stop_bell);
    pthread_join(pulse->thread, NULL);
    loop_close(&pulse->loop);
    g_free(pulse);
}

void pulse_lead(Pulse *pulse, int place)
{
    pulse->place = place;
    pulse->pulses_left = PULSES_WHILE_BLOCKED;
}
