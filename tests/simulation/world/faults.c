#include "faults.h"

static const Layer FAILING_LAYERS[SERIES_COUNT] = {LAYERS, LAYER_STORE, LAYER_STORE, LAYER_TABLES, LAYER_DISK};
static const unsigned FATAL =
    FAULT_BIT(FAULT_CRASH) | FAULT_BIT(FAULT_CRASH_AFTER) | FAULT_BIT(FAULT_TEAR) | FAULT_BIT(FAULT_KILL);

/* One in so many, or never. */
static int failure_odds[LAYERS];
static int crash_odds[LAYERS];
static int slowness_odds;
static int usual_latency;
static GArray *calls;

static int pick_odds(int often, int seldom)
{
    return (int[]){0, often, seldom}[roll(3)];
}

void faults_begin(void)
{
    calls = calls != NULL ? g_array_set_size(calls, 0) : g_array_new(FALSE, FALSE, sizeof(unsigned));
    for (int layer = 0; layer < LAYERS; layer++) {
        failure_odds[layer] = pick_odds(60, 400);
        crash_odds[layer] = one_in(3) ? 2000 : 0;
    }
    slowness_odds = pick_odds(40, 400);
    usual_latency = world.plan.series != SERIES_NONE ? 3 : (int[]){2, 5, 30}[roll(3)];
}

static bool strikes(int odds)
{
    return world.is_stormy && odds != 0 && one_in(odds);
}

static Fault pick_fault(unsigned possible)
{
    Fault fault = FAULT_NONE;
    while (possible != 0 && !(possible & FAULT_BIT(fault)))
        fault = roll(FAULTS);
    return fault;
}

Fault fault_draw(Layer layer, const char *call, unsigned possible)
{
    Fault fault = FAULT_NONE;
    /* Writes are few, and their faults are the interesting ones. */
    int weight = possible & (FAULT_BIT(FAULT_APPLIED) | FAULT_BIT(FAULT_TEAR)) ? 8 : 1;
    if (layer == FAILING_LAYERS[world.plan.series] && !world.is_over)
        fault = g_array_append_val(calls, possible)->len == world.plan.call ? world.plan.fault : FAULT_NONE;
    else if (strikes(failure_odds[layer] / weight))
        fault = pick_fault(possible & ~FATAL);
    else if (strikes(crash_odds[layer] / weight))
        fault = pick_fault(possible & FATAL);
    if (fault != FAULT_NONE)
        NOTE(FAILED_CALL, "%s meets the fault \"%s\"", call, FAULT_NAMES[fault]);
    return fault;
}

const GArray *faults_possible(void)
{
    return calls;
}

int64_t latency(void)
{
    return strikes(slowness_odds) ? roll(one_in(8) ? 4000 : 300) : roll(usual_latency);
}

int64_t pipe_delay(Pipe *pipe)
{
    if (pipe->sent_at != world.now) {
        int64_t arrival = world.now + latency();
        pipe->arrives_at = MAX(pipe->arrives_at, arrival);
    }
    pipe->sent_at = world.now;
    return pipe->arrives_at - world.now;
}
