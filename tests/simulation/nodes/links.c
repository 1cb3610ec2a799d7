#include "links.h"

#define DIAL_EVERY 200

typedef struct End End;
struct End {
    Server *node;
    End *other;
    Pipe incoming;
    bool is_open;
    bool is_broken;
};

typedef struct {
    End *to;
    Text *bytes;
} Frame;

static End *ends[NODES_MAX][NODES_MAX];
static int64_t apart_until[NODES_MAX][NODES_MAX];

static void open_end(void *data)
{
    End *end = data;
    end->is_open = !end->is_broken;
    if (end->is_open)
        engine_link_opened(end->node->engine, end->other->node->id);
}

static void close_end(void *data)
{
    End *end = data;
    if (!end->is_open)
        return;
    TRACE("node %" PRId64 " loses its link to %" PRId64, end->node->id, end->other->node->id);
    end->is_open = false;
    engine_link_closed(end->node->engine, end->other->node->id);
}

static void sever(End *end)
{
    for (int side = 0; side < 2 && end != NULL && !end->is_broken; side++, end = end->other) {
        end->is_broken = true;
        node_after(end->node, one_in(3) ? roll(3000) : latency(), close_end, end);
    }
}

static bool is_gone(const End *end)
{
    return end == NULL || (end->is_broken && !end->is_open);
}

static void dial(int a, int b)
{
    Server *first = nodes.at[a];
    Server *second = nodes.at[b];
    if (!is_gone(ends[a][b]) || !is_gone(ends[b][a]) || world.now < apart_until[a][b] || first->is_dead ||
        second->is_dead || first->is_frozen || second->is_frozen)
        return;
    End *near = ends[a][b] = KEPT(End, .node = first, .incoming.sent_at = -1);
    End *far = ends[b][a] = near->other = KEPT(End, .node = second, .other = near, .incoming.sent_at = -1);
    node_after(first, pipe_delay(&near->incoming), open_end, near);
    node_after(second, pipe_delay(&far->incoming), open_end, far);
}

static void dial_all(G_GNUC_UNUSED void *unused)
{
    for (int a = 0; a < nodes.count; a++) {
        for (int b = a + 1; b < nodes.count; b++)
            dial(a, b);
    }
    if (!world.is_over && nodes.count > 1)
        after(DIAL_EVERY, dial_all, NULL);
}

void links_begin(void)
{
    memset(ends, 0, sizeof ends);
    memset(apart_until, 0, sizeof apart_until);
    dial_all(NULL);
}

static void receive(void *data)
{
    const Frame *frame = data;
    const End *end = frame->to;
    if (end->is_open)
        REQUIRE(engine_receive(end->node->engine, end->other->node->id, frame->bytes->data, frame->bytes->size),
                "a node cannot read another's frame");
}

/* What gets this far is in the receiver's buffer, and is read even if the link breaks while that node is frozen. */
static void arrive(void *data)
{
    const Frame *frame = data;
    if (!frame->to->is_broken)
        node_after(frame->to->node, 0, receive, data);
}

void links_send(void *context, NodeId to, const GString *frame)
{
    const Server *node = context;
    witness(frame->str, frame->len);
    for (int place = 0; place < nodes.count && !node->is_dead; place++) {
        const End *end = ends[node->place][place];
        if (end != NULL && end->other->node->id == to && !end->is_broken)
            after(pipe_delay(&end->other->incoming), arrive,
                  KEPT(Frame, end->other, kept(text_new(frame->str, frame->len), (GDestroyNotify)text_unref)));
    }
}

void links_break(int place, int other_place, int64_t duration)
{
    if (place == other_place)
        return;
    NOTE(BROKEN_LINK, "the link between nodes %" PRId64 " and %" PRId64 " breaks", nodes.at[place]->id,
         nodes.at[other_place]->id);
    apart_until[place][other_place] = apart_until[other_place][place] = world.now + duration;
    sever(ends[place][other_place]);
}

void links_note_end(Server *node)
{
    for (int place = 0; place < nodes.count; place++) {
        End *end = ends[node->place][place];
        sever(end);
        if (end != NULL)
            close_end(end);
    }
}
