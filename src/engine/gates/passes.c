/* The life of a pass: it is intended, granted, claimed and dropped, and counts towards the limits all that time. */
#include "engine/gates/internal.h"

#define DEPTH_MIN 4
/* A queue in which a task waits longer than this, beyond what its commits take, is deeper than agents need. */
#define QUEUE_WAIT_MAX 5

typedef struct {
    Request request;
    Keeper *keeper;
    HintKey key;
} Granting;

static guint hash_id(gconstpointer data)
{
    const PassId *id = data;
    guint hash;
    memcpy(&hash, id->address.bytes + sizeof hash, sizeof hash);
    return hash ^ (guint)id->item ^ (guint)gate_item_step(id->item) * 2654435761U;
}

static gboolean is_same_id(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(PassId)) == 0;
}

GHashTable *pass_table_new(void)
{
    return g_hash_table_new_full(hash_id, is_same_id, g_free, NULL);
}

Pass *pass_find(const Keeper *keeper, const HintKey *key)
{
    return g_hash_table_lookup(keeper->passes, &(PassId){key->address, key->item});
}

static void count_busy(const Pass *pass, int64_t change)
{
    pass->gate->busy += change;
    if (pass->dependency != NULL)
        pass->dependency->busy += change;
}

/* It counts as running. */
static Pass *pass_new(Gate *gate, const HintKey *key)
{
    Pass *pass = g_new(Pass, 1);
    *pass = (Pass){.id = {key->address, key->item},
                   .gate = gate,
                   .dependency = gate->dependency,
                   .state = PASS_RUNNING,
                   .grant = GRANT_MADE,
                   .since = gate->keeper->now};
    g_hash_table_add(gate->keeper->passes, pass);
    count_busy(pass, 1);
    return pass;
}

static void be_unclaimed(Pass *pass, int64_t rate_key)
{
    pass->state = PASS_READY;
    pass->rate = counter_use(pass->gate, KEY_RATE, rate_key);
    pass->rate->used++;
    pass->link.data = pass;
    g_queue_push_tail_link(&pass->gate->unclaimed, &pass->link);
    if (pass->dependency != NULL)
        pass->dependency->unclaimed++;
}

Pass *pass_intend(Gate *gate, const HintKey *key, int64_t rate_key)
{
    Pass *pass = pass_new(gate, key);
    be_unclaimed(pass, rate_key);
    pass->grant = GRANT_INTENDED;
    pass->queue_time = pass->since;
    gate->keeper->ungranted++;
    return pass;
}

static void note_granted(Pass *pass)
{
    Keeper *keeper = pass->gate->keeper;
    keeper->ungranted -= pass->grant != GRANT_MADE;
    pass->grant = GRANT_MADE;
    pass->census = keeper->census;
}

void pass_count_key(Pass *pass, int64_t key)
{
    if (pass->key == NULL) {
        pass->key = counter_use(pass->gate, KEY_CONCURRENCY, key);
        pass->key->used++;
    }
}

static void count_in_dependency(const Pass *pass, int64_t change)
{
    if (pass->dependency != NULL) {
        pass->dependency->busy += pass->state <= PASS_RUNNING ? change : 0;
        pass->dependency->unclaimed += pass->state == PASS_READY ? change : 0;
    }
}

void passes_follow_dependencies(Keeper *keeper)
{
    FOR_EACH_KEY (Pass, pass, keeper->passes) {
        count_in_dependency(pass, -1);
        pass->dependency = pass->gate->dependency;
        count_in_dependency(pass, 1);
    }
}

static void adapt_depth(const Pass *pass)
{
    Gate *gate = pass->gate;
    int64_t waited = pass->queued_at == 0 ? 0 : gate->keeper->now - pass->queued_at;
    if (waited > QUEUE_WAIT_MAX + 2 * MAX(pass->queued_at - pass->since, 0))
        gate->depth = MAX(gate->depth - 1, DEPTH_MIN);
    else if (2 * gate->unclaimed.length >= gate->depth)
        gate->depth = MIN(gate->depth + 1, UNCLAIMED_MAX);
    if (!pass->is_fresh)
        gate->overtakers = 0;
}

static void cease_to_be_unclaimed(Pass *pass, bool has_started)
{
    Gate *gate = pass->gate;
    if (has_started) {
        adapt_depth(pass);
        ledger_note_spend(gate, pass->rate->key);
        windows_spend(gate, pass->dependency, gate->keeper->now, g_steal_pointer(&pass->rate));
    }
    counter_give_back(&pass->rate);
    counter_give_back(&pass->share);
    counter_give_back(&pass->queue);
    if (pass->is_probe && !has_started && pass->dependency != NULL)
        breaker_note_unused_probe(pass->dependency);
    g_queue_unlink(&gate->unclaimed, &pass->link);
    pass->link.data = NULL;
    if (pass->dependency != NULL)
        pass->dependency->unclaimed--;
}

static void leave_state(Pass *pass, bool has_started)
{
    if (pass->state == PASS_READY)
        cease_to_be_unclaimed(pass, has_started);
    if (pass->state <= PASS_RUNNING)
        count_busy(pass, -1);
    if (pass->link.data != NULL)
        g_queue_unlink(&pass->gate->keeper->doubts, &pass->link);
    pass->link.data = NULL;
}

static void enter_state(Pass *pass, PassState state)
{
    if (pass->is_probe && pass->state == PASS_READY && state == PASS_KEPT && pass->dependency != NULL)
        breaker_note_unused_probe(pass->dependency);
    leave_state(pass, true);
    pass->state = state;
    pass->since = pass->gate->keeper->now;
    if (state == PASS_RUNNING)
        count_busy(pass, 1);
    if (state == PASS_DOUBTED) {
        pass->link.data = pass;
        g_queue_push_tail_link(&pass->gate->keeper->doubts, &pass->link);
    }
}

Pass *pass_note(Gate *gate, const HintKey *key)
{
    PassState state = (PassState)((uint64_t)key->order & PASS_STATE_MASK);
    Pass *pass = pass_find(gate->keeper, key);
    if (pass == NULL) {
        pass = pass_new(gate, key);
        if (state == PASS_READY)
            be_unclaimed(pass, 0);
    }
    note_granted(pass);
    pass->is_gone = false;
    if (state > pass->state)
        enter_state(pass, state);
    if (pass->state == PASS_READY && pass->queued_at == 0) {
        pass->queued_at = gate->keeper->now;
        pass->may_have_run = false;
    }
    if (pass->state != PASS_DOUBTED || policy_keeps_order(gate->policy))
        pass_count_key(pass, key->order - state);
    else
        counter_give_back(&pass->key);
    return pass;
}

void pass_drop(Pass *pass)
{
    Keeper *keeper = pass->gate->keeper;
    note_granted(pass);
    leave_state(pass, pass->may_have_run);
    counter_give_back(&pass->key);
    g_hash_table_remove(keeper->passes, pass);
}

/* A removal alone ends a pass, and so does the removal from its line, unless the same write gives it a hint again. */
void passes_follow(Keeper *keeper, const GArray *changes)
{
    if (!keeper_resume(keeper))
        return;
    FOR_EACH_IN (HintChange, change, changes) {
        const Hint *hint = &change->hint;
        char letter = hint->group->data[0];
        if (!is_about_gate(change))
            continue;
        Pass *pass = change->added ? NULL : pass_find(keeper, &hint->key);
        /* The news of its claim may have been lost. */
        if (pass != NULL && letter == GROUP_PASSES[0])
            pass->may_have_run |= ((uint64_t)hint->key.order & PASS_STATE_MASK) != PASS_READY;
        if (pass != NULL)
            pass->is_gone = true;
        else if (letter == GROUP_PASSES[0] && change->added)
            pass_note(gate_of_group(keeper, hint->group), &hint->key);
        else if (letter == GROUP_LINES[0] && (change->added || g_hash_table_contains(keeper->lines, hint->group)))
            line_change(line_use(keeper, hint->group), &hint->key, change->added);
    }
    FOR_EACH_IN (HintChange, change, changes) {
        char letter = change->hint.group->data[0];
        if (change->added || !is_about_gate(change))
            continue;
        const HintKey *key = &change->hint.key;
        Pass *pass = pass_find(keeper, key);
        if (pass != NULL && pass->is_gone)
            pass_drop(pass);
        if (keeper->dropped != NULL && letter == GROUP_PASSES[0] && pass_find(keeper, key) == NULL)
            g_hash_table_add(keeper->dropped, g_memdup2(&(PassId){key->address, key->item}, sizeof(PassId)));
    }
}

/* Where there is no ledger, the next keeper would not know of it. */
static bool vet_grant(Request *request, G_GNUC_UNUSED const Record *record, GError **error)
{
    return keeper_check_office(((Granting *)request)->keeper, error);
}

static void finish_grant(Request *request)
{
    g_autofree Granting *granting = (Granting *)request;
    Keeper *keeper = granting->keeper;
    const GError *error = request->verdict.error;
    Pass *pass = keeper_resume(keeper) ? pass_find(keeper, &granting->key) : NULL;
    if (pass != NULL && pass->grant == GRANT_SENT) {
        if (error == NULL) {
            note_granted(pass);
        } else if (error_is_passing(error)) {
            pass->grant = GRANT_DUE;
            pass->may_have_run = pass->gate->has_grants_due = true;
            keeper_note_failure(keeper);
        } else {
            pass_drop(pass);
        }
    }
    request_clear(request);
    keeper_unref(keeper);
}

static void send_grant(Pass *pass)
{
    Keeper *keeper = pass->gate->keeper;
    Granting *granting = g_new(Granting, 1);
    *granting = (Granting){
        .request = {.command = {.kind = COMMAND_ADMIT,
                                .target.address = pass->id.address,
                                .step = pass->id.item,
                                .until = pass->queue_time},
                    .may_repeat = true,
                    .vet = vet_grant,
                    .done = finish_grant},
        .keeper = keeper_ref(keeper),
        .key = {0, pass->id.address, pass->id.item},
    };
    pass->grant = GRANT_SENT;
    engine_submit(keeper->engine, &granting->request);
}

void passes_grant(Gate *gate)
{
    if (!gate->has_grants_due)
        return;
    bool is_calm = keeper_is_calm(gate->keeper);
    gate->has_grants_due = false;
    FOR_EACH_LINK (link, &gate->unclaimed) {
        Pass *pass = link->data;
        if (pass->grant == GRANT_DUE && (is_calm || !pass->may_have_run))
            send_grant(pass);
        gate->has_grants_due |= pass->grant == GRANT_DUE;
    }
}
