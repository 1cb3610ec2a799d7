#include "storm.h"

#include "nodes/links.h"
#include "nodes/roster.h"
#include "users/agents.h"

typedef enum {
    TROUBLE_END,
    TROUBLE_FREEZE,
    TROUBLE_CLOCK,
    TROUBLE_FULL_CACHE,
    TROUBLE_DEAD_AGENT,
    TROUBLE_CONNECTION,
    TROUBLE_STALLED_AGENT,
    TROUBLES_OF_ONE_NODE,
    TROUBLE_LINK = TROUBLES_OF_ONE_NODE,
    TROUBLE_HANDOVER,
    TROUBLE_EVICTION,
    TROUBLE_CUT_OFF,
    TROUBLE_ISOLATION,
    TROUBLE_OUTAGE,
    TROUBLES
} Trouble;

static bool is_possible[TROUBLES];
static int longest_pause;
static int writes_per_trouble;

static void evict_records(void *node)
{
    node_evict_records(node);
}

static void strike(Trouble trouble, Server *node, int64_t duration)
{
    switch (trouble) {
    case TROUBLE_END:
        node_end(node, roll(END_TEAR + 1));
        break;
    case TROUBLE_FREEZE:
        node_freeze(node, duration);
        break;
    case TROUBLE_CLOCK:
        node->skew = roll(2 * (int)duration + 1) * 2L - 2 * duration;
        NOTE(CLOCK_JUMP, "the clock of node %" PRId64 " is now off by %" PRId64 " ms", node->id, node->skew);
        break;
    case TROUBLE_FULL_CACHE:
        node_after(node, 0, evict_records, node);
        break;
    case TROUBLE_DEAD_AGENT:
        agents_kill_one();
        break;
    case TROUBLE_CONNECTION:
        agents_disconnect_one();
        break;
    case TROUBLE_STALLED_AGENT:
        agents_stall_one();
        break;
    case TROUBLE_LINK:
        links_break(node->place, roll(nodes.count), duration);
        break;
    case TROUBLE_HANDOVER:
        roster_hand_over(node);
        break;
    case TROUBLE_EVICTION:
        roster_evict(node, duration);
        break;
    case TROUBLE_CUT_OFF:
        TRACE("node %" PRId64 " is cut off from the databases for %" PRId64 " ms", node->id, duration);
        node->cut_off_until = world.now + duration;
        break;
    case TROUBLE_ISOLATION:
        for (int place = 0; place < nodes.count; place++)
            links_break(node->place, place, duration);
        break;
    default:
        NOTE(OUTAGE, "a shard is down for %" PRId64 " ms", duration);
        roster_database(roll(nodes.shards))->down_until = world.now + duration;
    }
}

static void make_trouble(G_GNUC_UNUSED void *unused)
{
    if (!world.is_stormy)
        return;
    Trouble trouble = roll(nodes.shards == 0 ? TROUBLES_OF_ONE_NODE : TROUBLES);
    Server *node = any_node();
    if (is_possible[trouble] && !node->is_dead && !node->is_frozen)
        strike(trouble, node, roll(one_in(5) ? 8000 : 600));
}

static void make_trouble_again(G_GNUC_UNUSED void *unused)
{
    make_trouble(NULL);
    if (world.is_stormy)
        after(roll(longest_pause), make_trouble_again, NULL);
}

void storm_note_write(void)
{
    if (world.is_stormy && one_in(writes_per_trouble))
        after(roll(10), make_trouble, NULL);
}

static void calm_down(G_GNUC_UNUSED void *unused)
{
    TRACE("the storm is over");
    world.is_stormy = false;
}

void storm_begin(int64_t duration)
{
    for (int trouble = 0; trouble < TROUBLES; trouble++)
        is_possible[trouble] = one_in(2);
    longest_pause = one_in(2) ? 600 : 3000;
    writes_per_trouble = one_in(2) ? 5 : 25;
    world.is_stormy = true;
    after(roll(longest_pause), make_trouble_again, NULL);
    after(duration, calm_down, NULL);
}
