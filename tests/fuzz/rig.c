#include "rig.h"

#include "base/containers.h"
#include "base/limits.h"
#include "base/pack.h"
#include "engine/audit/audit.h"

#include <jansson.h>
#include <sys/socket.h>
#include <unistd.h>

/* An engine that a peer has told lies may never be quiet. */
#define ROUNDS_MAX 50
#define STOPPING_ROUNDS_MAX 1000

static uv_loop_t *loop(void)
{
    return uv_default_loop();
}

static int64_t read_clock(void *node)
{
    return ((RigNode *)node)->rig->now;
}

static int64_t read_steady_clock(void *node)
{
    return ((RigNode *)node)->rig->steady;
}

static void draw_random(void *node, void *bytes, size_t size)
{
    uint64_t *dice = &((RigNode *)node)->rig->dice;
    for (size_t i = 0; i < size; i++) {
        *dice = *dice * 6364136223846793005U + 1;
        ((uint8_t *)bytes)[i] = (uint8_t)(*dice >> 56U);
    }
}

static void send_frame(void *node, NodeId to, const GString *frame)
{
    g_queue_push_tail(&((RigNode *)node)->rig->nodes[to - 1].inbox, text_new(frame->str, frame->len));
}

static NodeId other_than(const Rig *rig, const RigNode *node)
{
    return node == rig->nodes ? 2 : 1;
}

static void set_link(Rig *rig, bool is_open)
{
    for (RigNode *node = rig->nodes; node < rig->nodes + rig->count && rig->is_linked != is_open; node++)
        (is_open ? engine_link_opened : engine_link_closed)(node->engine, other_than(rig, node));
    rig->is_linked = is_open;
}

void rig_deliver(Rig *rig, RigNode *node, const void *frame, size_t size)
{
    if (rig->is_linked && !engine_receive(node->engine, other_than(rig, node), frame, size))
        set_link(rig, false);
}

static bool take_turn(Rig *rig, RigNode *node)
{
    bool has_news = node->inbox.length > 0;
    for (Text *frame; (frame = g_queue_pop_head(&node->inbox)) != NULL; text_unref(frame)) {
        if (rig->watcher.on_frame != NULL)
            rig->watcher.on_frame(rig, node, frame);
        rig_deliver(rig, node, frame->data, frame->size);
    }
    return engine_turn(node->engine) == 0 || has_news;
}

static void settle(Rig *rig)
{
    bool has_more = true;
    for (int round = 0; has_more && round < ROUNDS_MAX; round++) {
        has_more = false;
        for (int i = 0; i < rig->count; i++)
            has_more = take_turn(rig, &rig->nodes[i]) || has_more;
        has_more = sessions_flush(rig->sessions) || rig->nodes[0].inbox.length > 0 || has_more;
    }
    char unread[4096];
    while (read(rig->sockets[1], unread, sizeof unread) > 0)
        continue;
}

static void release_socket(void *rig)
{
    close(((Rig *)rig)->sockets[0]);
}

static void start_node(Rig *rig, NodeId id, const Route routes[PARTITIONS])
{
    RigNode *node = &rig->nodes[id - 1];
    *node = (RigNode){.store = memory_store(&rig->overlay, rig->count > 1), .rig = rig};
    node->engine = engine_new(&(EngineHost){.context = node,
                                            .now = read_clock,
                                            .steady = read_steady_clock,
                                            .random = draw_random,
                                            .event_hold = HOUR,
                                            .node = id,
                                            .send = send_frame,
                                            .receipt_life = HOUR});
    node->searcher = searcher_new(node->engine);
    audit_begin(node->engine, (AuditBounds){HOUR, 1000});
    PartitionSet own = NO_PARTITIONS;
    for (unsigned i = 0; i < PARTITIONS; i++) {
        if (routes[i].node == id)
            partitions_add(&own, i);
    }
    engine_serve(node->engine, engine_add_lane(node->engine, &node->store.store, 1), own);
    engine_set_routes(node->engine, routes);
    if (rig->watcher.on_write != NULL)
        engine_on_write(node->engine, rig->watcher.on_write, rig);
}

/* The leak check, which may follow any input, would report what a reader's thread has while it ends. It is set only
 * once, since that wakes them all, and GLib makes new ones meanwhile. */
static void keep_unused_threads(void)
{
    if (g_thread_pool_get_max_unused_threads() == -1)
        return;
    g_thread_pool_set_max_unused_threads(-1);
    g_thread_pool_set_max_idle_time(0);
}

void rig_start(Rig *rig, int count, RigWatcher watcher)
{
    *rig = (Rig){.watcher = watcher, .count = count, .now = NOW, .steady = 1, .load.budget = 64 * MIB};
    keep_unused_threads();
    overlay_init(&rig->overlay, 0);
    Route routes[PARTITIONS];
    for (unsigned i = 0; i < PARTITIONS; i++)
        routes[i] = (Route){i % 4 == 0 ? 1 : count, 1, false};
    for (int i = 0; i < count; i++)
        start_node(rig, i + 1, routes);
    set_link(rig, count > 1);
    for (int i = 0; i < count; i++)
        engine_begin(rig->nodes[i].engine);

    rig->sessions = sessions_new(loop(), rig->nodes[0].engine, &rig->load, NULL);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, rig->sockets) != 0)
        g_error("no socket pair: %s", g_strerror(errno));
    settle(rig);
    g_autoptr(Text) space = text_from("default");
    g_autoptr(Caller) anybody = caller_new();
    anybody->role = ROLE_ADMIN;
    sessions_accept(rig->sessions,
                    &(Upgraded){.descriptor = rig->sockets[0], .release = release_socket, .transport = rig}, space,
                    anybody);
}

static void pass_time(Rig *rig, int64_t time, int64_t steady_time)
{
    rig->now += time;
    rig->steady += steady_time;
    settle(rig);
}

static bool is_idle(const Rig *rig)
{
    return engine_is_idle(rig->nodes[0].engine) && engine_is_idle(rig->nodes[rig->count - 1].engine);
}

void rig_stop(Rig *rig)
{
    pass_time(rig, 2 * HOUR, SECOND);
    shutdown(rig->sockets[1], SHUT_RDWR);
    sessions_close(rig->sessions);
    pass_time(rig, 0, 60 * SECOND);
    set_link(rig, false);
    for (int i = 0; i < rig->count; i++)
        engine_stop(rig->nodes[i].engine);
    for (int round = 0; round == 0 || !is_idle(rig); round++) {
        g_assert(round < STOPPING_ROUNDS_MAX);
        pass_time(rig, SECOND, SECOND);
    }
    sessions_free(rig->sessions);
    close(rig->sockets[1]);
    uv_run(loop(), UV_RUN_DEFAULT);
    for (int i = 0; i < rig->count; i++) {
        searcher_free(rig->nodes[i].searcher);
        engine_free(rig->nodes[i].engine);
        g_queue_clear_full(&rig->nodes[i].inbox, (GDestroyNotify)text_unref);
    }
    overlay_clear(&rig->overlay);
}

void rig_write(Rig *rig, const void *bytes, size_t size)
{
    send(rig->sockets[1], bytes, size, MSG_NOSIGNAL);
    uv_run(loop(), UV_RUN_NOWAIT);
    pass_time(rig, 1, 1);
}

void rig_send(Rig *rig, const void *frame, size_t size)
{
    /* Binary, with a mask of zeros, and its length in as few bytes as will do. */
    g_autoptr(GString) bytes = g_string_new("\x82");
    size = MIN(size, UINT16_MAX);
    g_string_append_c(bytes, (char)(0x80U | MIN(size, 126)));
    if (size >= 126)
        g_string_append_len(bytes, (const char *)&(uint16_t){GUINT16_TO_BE((uint16_t)size)}, 2);
    g_string_append_len(g_string_append_len(bytes, "\0\0\0\0", 4), frame, (gssize)size);
    rig_write(rig, bytes->str, bytes->len);
}

static void pack_string_or_id(GString *out, const char *string, size_t size)
{
    g_autoptr(Text) text = text_new(string, size);
    if (string[0] != '#') {
        pack_text(out, text);
        return;
    }
    g_autoptr(Text) space = text_from("default");
    g_autoptr(Text) workflow = text_from("w");
    g_autoptr(Text) key = text_from(string + 1);
    pack_string(out, id_format(&(InstanceId){address_of_key(space, workflow, key), 1}).text);
}

static void pack_json(GString *out, json_t *json)
{
    if (json_is_array(json)) {
        pack_array(out, json_array_size(json));
        for (size_t i = 0; i < json_array_size(json); i++)
            pack_json(out, json_array_get(json, i));
    } else if (json_is_object(json)) {
        pack_map(out, json_object_size(json));
        for (void *member = json_object_iter(json); member != NULL; member = json_object_iter_next(json, member)) {
            pack_string(out, json_object_iter_key(member));
            pack_json(out, json_object_iter_value(member));
        }
    } else if (json_is_string(json)) {
        pack_string_or_id(out, json_string_value(json), json_string_length(json));
    } else if (json_is_integer(json)) {
        pack_int(out, json_integer_value(json));
    } else if (json_is_real(json)) {
        pack_real(out, json_real_value(json));
    } else if (json_is_boolean(json)) {
        g_string_append_c(out, json_is_true(json) ? '\xc3' : '\xc2');
    } else {
        pack_nil(out);
    }
}

GPtrArray *script_frames(const Text *script)
{
    GPtrArray *frames = g_ptr_array_new_with_free_func((GDestroyNotify)text_unref);
    g_auto(GStrv) lines = g_strsplit(script->data, "\n", 0);
    for (char **line = lines; *line != NULL; line++) {
        json_t *json = json_loads(*line, JSON_ALLOW_NUL, NULL);
        if (json == NULL)
            continue;
        g_autoptr(GString) out = g_string_new(NULL);
        pack_json(out, json);
        json_decref(json);
        g_ptr_array_add(frames, text_new(out->str, out->len));
    }
    return frames;
}

const GPtrArray *conversation(void)
{
    static GPtrArray *frames;
    if (frames == NULL) {
        g_autoptr(Text) script = read_file("tests/fuzz/inputs/conversation.jsonl");
        frames = script_frames(script);
    }
    return frames;
}

void rig_converse(Rig *rig, const GPtrArray *frames)
{
    for (guint i = 0; i < frames->len; i++)
        rig_send(rig, ((Text *)frames->pdata[i])->data, ((Text *)frames->pdata[i])->size);
}
