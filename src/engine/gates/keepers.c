/* Keepers come and go with the partition of their ledgers, and follow their namespace's policies. */
#include "engine/gates/internal.h"
#include "engine/models/catalogs.h"

#define FIRST_DEPTH 16

static const Policy NO_LIMITS;

static void gate_free(void *data)
{
    Gate *gate = data;
    ledger_end(&gate->ledger);
    text_unref(gate->name);
    text_unref(gate->group);
    for (size_t use = 0; use < COUNTER_USES; use++)
        g_hash_table_unref(gate->counters[use]);
    g_tree_unref(gate->ready);
    g_clear_pointer(&gate->window.spends, g_array_unref);
    g_clear_pointer(&gate->key_window.spends, g_array_unref);
    g_free(gate);
}

static void follow_policy(Gate *gate)
{
    const Policy *policy = policy_find(catalog_policies(gate->keeper->catalog), gate->kind, gate->name);
    gate->policy = policy != NULL ? policy : &NO_LIMITS;
    gate->dependency =
        gate->policy->dependency == NULL ? NULL : dependency_use(gate->keeper, gate->policy->dependency->name);
    gate->may_have_excess = true;
    review_note_policy(gate);
}

Gate *gate_use(Keeper *keeper, PolicyKind kind, Text *name)
{
    g_autoptr(Text) group = pass_group(keeper->space, kind, name);
    Gate *gate = g_hash_table_lookup(keeper->gates, group);
    if (gate != NULL)
        return gate;
    gate = g_new(Gate, 1);
    *gate = (Gate){.keeper = keeper,
                   .kind = kind,
                   .name = text_ref(name),
                   .group = text_ref(group),
                   .ready = line_tree_new(),
                   .clock = 1,
                   .depth = FIRST_DEPTH,
                   .needed_census = 1,
                   .link.data = gate};
    for (size_t use = 0; use < COUNTER_USES; use++)
        gate->counters[use] = g_hash_table_new_full(g_int64_hash, g_int64_equal, counter_free, NULL);
    ledger_begin(&gate->ledger);
    follow_policy(gate);
    g_hash_table_insert(keeper->gates, text_ref(group), gate);
    g_queue_push_tail_link(&keeper->turns, &gate->link);
    return gate;
}

Gate *gate_of_group(Keeper *keeper, const Text *group)
{
    Gate *gate = group->data[0] == GROUP_PASSES[0] ? g_hash_table_lookup(keeper->gates, group) : NULL;
    if (gate != NULL)
        return gate;
    g_autoptr(Text) kind = group_name(group, 1);
    g_autoptr(Text) name = group_name(group, 2);
    return gate_use(keeper, kind->data[0] == '0' + POLICY_TASK ? POLICY_TASK : POLICY_WORKFLOW, name);
}

static void dependency_free(void *data)
{
    Dependency *dependency = data;
    text_unref(dependency->name);
    text_unref(dependency->note);
    g_clear_pointer(&dependency->window.spends, g_array_unref);
    g_free(dependency);
}

static void follow_dependency(Dependency *dependency)
{
    const Policy *policy =
        policy_find(catalog_policies(dependency->keeper->catalog), POLICY_DEPENDENCY, dependency->name);
    dependency->policy = policy != NULL ? policy : &NO_LIMITS;
}

Dependency *dependency_use(Keeper *keeper, Text *name)
{
    Dependency *dependency = g_hash_table_lookup(keeper->dependencies, name);
    if (dependency != NULL)
        return dependency;
    dependency = g_new(Dependency, 1);
    *dependency = (Dependency){.keeper = keeper, .name = text_ref(name)};
    follow_dependency(dependency);
    g_hash_table_insert(keeper->dependencies, text_ref(name), dependency);
    return dependency;
}

static void follow_catalog(Keeper *keeper)
{
    g_autoptr(Catalog) earlier = keeper->catalog;
    keeper->catalog = catalog_ref(engine_catalog(keeper->engine, keeper->space));
    FOR_EACH_VALUE (Dependency, dependency, keeper->dependencies)
        follow_dependency(dependency);
    FOR_EACH_VALUE (Gate, gate, keeper->gates)
        follow_policy(gate);
    const PolicyBook *book = catalog_policies(keeper->catalog);
    for (guint i = 0; book != NULL && i < policy_list(book)->len; i++) {
        const Policy *policy = policy_list(book)->pdata[i];
        if (policy->kind == POLICY_DEPENDENCY)
            dependency_use(keeper, policy->name);
        else
            gate_use(keeper, policy->kind, policy->name);
    }
    passes_follow_dependencies(keeper);
    lines_wake_all(keeper);
}

static Keeper *keeper_new(Engine *engine, const Post *post)
{
    Keeper *keeper = g_rc_box_new(Keeper);
    *keeper = (Keeper){
        .engine = engine,
        .space = text_ref(post->space),
        .is_shared = engine->served_by[post->partition]->is_shared,
        .gates = group_table_new(gate_free),
        .dependencies = text_table_new(dependency_free),
        .lines = group_table_new(line_free),
        .passes = pass_table_new(),
        .wants_census = true,
    };
    keeper_resume(keeper);
    follow_catalog(keeper);
    return keeper;
}

static void keeper_clear(void *data)
{
    Keeper *keeper = data;
    g_hash_table_unref(keeper->passes);
    g_hash_table_unref(keeper->lines);
    g_hash_table_unref(keeper->gates);
    g_hash_table_unref(keeper->dependencies);
    g_clear_pointer(&keeper->dropped, g_hash_table_unref);
    catalog_unref(keeper->catalog);
    text_unref(keeper->space);
}

Keeper *keeper_ref(Keeper *keeper)
{
    return g_rc_box_acquire(keeper);
}

void keeper_unref(Keeper *keeper)
{
    g_rc_box_release_full(keeper, keeper_clear);
}

bool keeper_resume(Keeper *keeper)
{
    keeper->is_stirred = true;
    keeper->now = engine_now(keeper->engine);
    keeper->engine->must_go_on = true;
    return !keeper->is_retired && !keeper->engine->is_stopping;
}

bool keeper_check_office(const Keeper *keeper, GError **error)
{
    return !keeper->is_retired || fail(error, PAWL_ERROR_BUSY, "the gate has another keeper");
}

/* 0 is never. */
static int64_t sooner(int64_t a, int64_t b)
{
    return a == 0 || (b != 0 && b < a) ? b : a;
}

void keeper_wake_at(Keeper *keeper, int64_t time)
{
    keeper->due = sooner(keeper->due, time);
}

void keeper_look_at(Keeper *keeper, int64_t time)
{
    keeper->next_look = sooner(keeper->next_look, time);
}

void keeper_note_failure(Keeper *keeper)
{
    keeper->calm_until = keeper->now + RECOVERY_PAUSE;
}

bool keeper_is_calm(Keeper *keeper)
{
    /* The clock may have been set back. */
    if (keeper->calm_until <= keeper->now || keeper->calm_until > keeper->now + RECOVERY_PAUSE)
        return true;
    keeper_wake_at(keeper, keeper->calm_until);
    return false;
}

static void retire(Post *post)
{
    if (post->keeper != NULL)
        post->keeper->is_retired = true;
    g_clear_pointer(&post->keeper, keeper_unref);
}

static void post_free(void *post)
{
    retire(post);
    g_free(post);
}

static void fill_post(Engine *engine, Post *post)
{
    if (engine->served_by[post->partition] == NULL)
        retire(post);
    else if (post->keeper == NULL)
        post->keeper = keeper_new(engine, post);
}

Post *post_use(Engine *engine, Text *space)
{
    Post *post = g_hash_table_lookup(engine->gates->posts, space);
    if (post != NULL)
        return post;
    Address home = note_address(space, LEDGER_TOPIC, NULL);
    post = g_new(Post, 1);
    *post = (Post){text_ref(space), address_partition(&home), NULL};
    g_hash_table_insert(engine->gates->posts, post->space, post);
    fill_post(engine, post);
    return post;
}

Peer *post_peer(const Engine *engine, const Post *post)
{
    return post->keeper != NULL ? NULL : peer_find(engine, engine->routes[post->partition].node);
}

void gates_init(Engine *engine)
{
    engine->gates = g_new(Gates, 1);
    *engine->gates = (Gates){.posts = text_table_new(post_free)};
    reports_init(engine->gates);
}

void gates_clear(Engine *engine)
{
    g_hash_table_unref(engine->gates->posts);
    g_hash_table_unref(engine->gates->questions);
    g_free(engine->gates);
}

void gates_note_catalog(Engine *engine, Text *space)
{
    Keeper *keeper = catalog_policies(engine_catalog(engine, space)) == NULL ? NULL : post_use(engine, space)->keeper;
    if (keeper != NULL && keeper_resume(keeper))
        follow_catalog(keeper);
}

static void doubt_keepers(Engine *engine)
{
    FOR_EACH_VALUE (Post, post, engine->gates->posts) {
        if (post->keeper != NULL && keeper_resume(post->keeper))
            census_ask(post->keeper);
    }
}

void gates_note_upheaval(Engine *engine)
{
    FOR_EACH_VALUE (Post, post, engine->gates->posts)
        fill_post(engine, post);
    doubt_keepers(engine);
    engine->gates->has_upheaval = g_hash_table_size(engine->gates->posts) > 0;
}

/* [] */
void receive_gate_doubt(Peer *peer, G_GNUC_UNUSED Reading *fields)
{
    doubt_keepers(peer->engine);
}

static void keeper_work(Keeper *keeper)
{
    keeper->is_stirred = false;
    keeper->due = keeper->next_look = 0;
    if (!keeper->is_loaded) {
        ledgers_load(keeper);
        return;
    }
    breakers_work(keeper);
    census_work(keeper);
    admission_work(keeper);
    lines_read(keeper);
    reviews_begin(keeper);
    FOR_EACH_LINK (link, &keeper->turns) {
        ledger_work(link->data);
        passes_grant(link->data);
        passes_recall(link->data);
    }
}

int64_t gates_work(Engine *engine)
{
    int64_t due = 0;
    if (g_hash_table_size(engine->gates->posts) == 0)
        return 0;
    if (engine->gates->has_upheaval) {
        FOR_EACH_VALUE (Peer, peer, engine->peers)
            peer_begin(peer, PEER_GATE_DOUBT, 0);
    }
    engine->gates->has_upheaval = false;
    int64_t now = engine_now(engine);
    FOR_EACH_VALUE (Post, post, engine->gates->posts) {
        Keeper *keeper = post->keeper;
        if (keeper == NULL)
            continue;
        int64_t next = sooner(keeper->due, keeper->next_look);
        bool is_due = keeper->is_stirred || (next != 0 && next <= now) || now < keeper->now;
        keeper->now = now;
        if (is_due)
            keeper_work(keeper);
        due = sooner(due, sooner(keeper->due, keeper->next_look));
    }
    return due;
}

void gates_look_now(Engine *engine)
{
    FOR_EACH_VALUE (Post, post, engine->gates->posts) {
        if (post->keeper != NULL && post->keeper->next_look != 0)
            keeper_resume(post->keeper);
    }
}

int64_t gates_next_due(const Engine *engine)
{
    int64_t due = 0;
    FOR_EACH_VALUE (Post, post, engine->gates->posts)
        due = sooner(due, post->keeper == NULL ? 0 : post->keeper->due);
    return due;
}
