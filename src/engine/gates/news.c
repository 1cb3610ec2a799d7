/* Takes what each node commits and sees to the keeper. What is lost on the way, a census finds. */
#include "engine/gates/internal.h"

#define FAILURE_BYTES_MAX 500

static Post *post_of_group(Engine *engine, const Text *group)
{
    g_autoptr(Text) space = group_name(group, 0);
    return post_use(engine, space);
}

static void send_changes(Peer *peer, const GArray *changes, size_t count)
{
    GString *out = peer_begin(peer, PEER_GATE_CHANGES, 5 * count);
    FOR_EACH_IN (HintChange, change, changes) {
        if (!is_about_gate(change))
            continue;
        pack_text(out, change->hint.group);
        pack_key(out, &change->hint.key);
        pack_int(out, change->added);
    }
}

void gates_note_write(Engine *engine, const Write *write)
{
    const HintChange *any = NULL;
    size_t count = 0;
    for (guint i = 0; i < array_size(write->hints); i++) {
        const HintChange *change = &g_array_index(write->hints, HintChange, i);
        any = is_about_gate(change) ? change : any;
        count += is_about_gate(change);
    }
    if (any == NULL)
        return;
    const Post *post = post_of_group(engine, any->hint.group);
    Peer *peer = post_peer(engine, post);
    if (post->keeper != NULL)
        passes_follow(post->keeper, write->hints);
    else if (peer != NULL && 5 * count < FRAME_VALUES_MAX / 2)
        send_changes(peer, write->hints, count);
    /* The news of a partition's next holder may overtake this. */
    if (engine->served_by[address_partition(&write->address)] == NULL || 5 * count >= FRAME_VALUES_MAX / 2)
        gates_note_upheaval(engine);
}

/* [group, key, added, ...] */
void receive_gate_changes(Peer *peer, Reading *fields)
{
    Write write = {0};
    while (fields->left > 0 && !*fields->is_bad) {
        g_autoptr(Text) group = take_text(fields);
        Hint hint = {group, take_key(fields)};
        bool added = take_int(fields) != 0;
        *fields->is_bad |= group == NULL;
        if (!*fields->is_bad)
            write_change_hint(&write, &hint, added);
    }
    Keeper *keeper = *fields->is_bad || write.hints == NULL
                         ? NULL
                         : post_of_group(peer->engine, g_array_index(write.hints, HintChange, 0).hint.group)->keeper;
    if (keeper != NULL)
        passes_follow(keeper, write.hints);
    write_clear(&write);
}

static void note_attempt(const Post *post, Text *dependency, const Text *task, const Text *failure)
{
    if (post->keeper != NULL && keeper_resume(post->keeper))
        breaker_note_attempt(dependency_use(post->keeper, dependency), task, failure);
}

void gates_note_attempt(Engine *engine, Text *space, const Policy *policy, Text *failure)
{
    const Post *post = post_use(engine, space);
    Peer *peer = post_peer(engine, post);
    const char *end = NULL;
    if (failure != NULL)
        g_utf8_validate_len(failure->data, MIN(failure->size, FAILURE_BYTES_MAX), &end);
    g_autoptr(Text) brief = failure == NULL ? NULL : text_new(failure->data, (size_t)(end - failure->data));
    note_attempt(post, policy->dependency->name, policy->name, brief);
    if (peer == NULL)
        return;
    GString *out = peer_begin(peer, PEER_GATE_ATTEMPT, 4);
    pack_text(out, space);
    pack_text(out, policy->dependency->name);
    pack_text(out, policy->name);
    pack_text(out, brief);
}

/* [namespace, dependency, task, the failure's message or nil] */
void receive_gate_attempt(Peer *peer, Reading *fields)
{
    g_autoptr(Text) space = take_text(fields);
    g_autoptr(Text) dependency = take_text(fields);
    g_autoptr(Text) task = take_text(fields);
    g_autoptr(Text) failure = take_text(fields);
    *fields->is_bad |= space == NULL || dependency == NULL || task == NULL;
    if (!*fields->is_bad)
        note_attempt(post_use(peer->engine, space), dependency, task, failure);
}
