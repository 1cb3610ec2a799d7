/* Lets the heads of lines through, as far as the limits allow. */
#include "engine/gates/internal.h"

/* So that a stream of new keys cannot keep a task in the queue for good. */
#define OVERTAKERS_MAX 64
/* How often a line that no agent serves looks for one. */
#define AGENT_LOOK_PAUSE 100

static Wait find_limit(const Policy *policy, int64_t busy, int64_t unclaimed, const Window *window)
{
    const Rate *rate = &policy->rate;
    if (policy->concurrency != 0 && busy >= policy->concurrency)
        return (Wait){"concurrency", .limit = policy->concurrency};
    /* A start counts from its claim, which may come at any time. So until then it counts too. */
    if (rate->count != 0 && unclaimed + window_size(window) >= rate->count)
        return (Wait){"rate", rate->count, rate->period, .until = window_next_expiry(window, rate->period)};
    return (Wait){0};
}

static Wait find_dependency_wait(const Dependency *dependency)
{
    Wait wait = breaker_find_wait(dependency);
    if (wait.reason == NULL)
        wait = find_limit(dependency->policy, dependency->busy, dependency->unclaimed, &dependency->window);
    wait.dependency = dependency;
    return wait;
}

Wait gate_find_wait(const Gate *gate, const Line *line)
{
    if (gate->keeper->whole_census < gate->needed_census || !gate_is_reviewed(gate))
        return (Wait){.reason = "review"};
    Wait wait = gate->dependency == NULL ? (Wait){0} : find_dependency_wait(gate->dependency);
    if (wait.reason == NULL)
        wait = find_limit(gate->policy, gate->busy, gate->unclaimed.length, &gate->window);
    /* What is in the queue goes in its order. So where shares count, it gets only as much as agents soon take. */
    bool is_shallow =
        gate->kind == POLICY_TASK && gate->policy->paths[KEY_SHARE] != NULL && !(line != NULL && line->is_fresh);
    if (wait.reason == NULL &&
        (gate->unclaimed.length >= (is_shallow ? gate->depth : UNCLAIMED_MAX) || ledger_is_full(gate)))
        return (Wait){.reason = "turn"};
    return wait;
}

static void admit(Line *line)
{
    Gate *gate = line->gate;
    const Pass *oldest = g_queue_peek_head(&gate->unclaimed);
    Pass *pass = pass_intend(gate, line_head(line), line->counters[KEY_RATE]->key);
    pass_count_key(pass, line->counters[KEY_CONCURRENCY]->key);
    pass->share = line->counters[KEY_SHARE];
    pass->share->used++;
    pass->queue = line->counters[QUEUE_USE];
    pass->queue->used++;
    pass->is_probe = gate->dependency != NULL && gate->dependency->state == BREAKER_OPEN;
    pass->is_fresh = line->is_fresh && oldest != NULL && gate->overtakers < OVERTAKERS_MAX;
    if (pass->is_fresh) {
        pass->queue_time = oldest->since - 1;
        gate->overtakers++;
    }
    if (gate->dependency != NULL)
        breaker_note_start(gate->dependency);
    if (ledger_is_needed(gate)) {
        ledger_write_by(gate, gate->keeper->now);
    } else {
        pass->grant = GRANT_DUE;
        gate->has_grants_due = true;
    }
    line_pass_turn(line);
}

static bool admit_one(Gate *gate)
{
    for (Line *line; (line = tree_first_value(gate->ready)) != NULL;) {
        Wait wait = gate_find_wait(gate, line);
        if (wait.reason != NULL) {
            keeper_wake_at(gate->keeper, wait.until);
            if (wait.dependency != NULL)
                gate->dependency->held_back_at = gate->keeper->now;
            return false;
        }
        Counter *obstacle = line_find_obstacle(line);
        /* A read may bring a hint that has got its pass since. */
        if (pass_find(gate->keeper, line_head(line)) != NULL) {
            line_change(line, line_head(line), false);
        } else if (obstacle != NULL) {
            line_park(line, obstacle);
        } else {
            admit(line);
            return true;
        }
    }
    return false;
}

static void follow_time(Gate *gate)
{
    int64_t now = gate->keeper->now;
    window_expire(&gate->window, gate->policy->rate.period, now);
    window_expire(&gate->key_window, gate->policy->rate_per_key.period, now);
    if (gate->line_count == 0)
        return;
    FOR_EACH_KEY (Counter, queue, gate->counters[QUEUE_USE])
        lines_wake(queue);
}

static void plan_next_look(Gate *gate)
{
    Keeper *keeper = gate->keeper;
    if (gate->line_count == 0)
        return;
    keeper_wake_at(keeper, window_next_expiry(&gate->key_window, gate->policy->rate_per_key.period));
    FOR_EACH_KEY (Counter, queue, gate->counters[QUEUE_USE]) {
        if (tree_size(queue->parked) > 0)
            keeper_look_at(keeper, keeper->now + AGENT_LOOK_PAUSE);
    }
}

void admission_work(Keeper *keeper)
{
    FOR_EACH_VALUE (Dependency, dependency, keeper->dependencies)
        window_expire(&dependency->window, dependency->policy->rate.period, keeper->now);
    FOR_EACH_LINK (link, &keeper->turns)
        follow_time(link->data);
    /* Gates may share a dependency, so one that is served goes to the back. */
    for (GList *link = keeper->turns.head; link != NULL;) {
        GList *next = link->next;
        if (admit_one(link->data)) {
            g_queue_unlink(&keeper->turns, link);
            g_queue_push_tail_link(&keeper->turns, link);
            next = next != NULL ? next : link;
        }
        link = next;
    }
    FOR_EACH_LINK (link, &keeper->turns)
        plan_next_look(link->data);
}
