/* Sends tasks that have a pass, and that no worker has claimed, back into line: those that a limit or a breaker would
 * no longer admit, and those that keep part of a dependency from others while no agent serves them. */
#include "engine/gates/internal.h"

#define INSPECTION_PAUSE SECOND

static bool exceeds(int64_t used, int64_t limit)
{
    return limit != 0 && used > limit;
}

static bool exceeds_totals(const Policy *policy, int64_t busy, int64_t unclaimed, const Window *window)
{
    return exceeds(busy, policy->concurrency) || exceeds(unclaimed + window_size(window), policy->rate.count);
}

static bool is_excess(const Pass *pass)
{
    const Gate *gate = pass->gate;
    const Dependency *dependency = pass->dependency;
    if (exceeds_totals(gate->policy, gate->busy, gate->unclaimed.length, &gate->window) ||
        exceeds(pass->key == NULL ? 0 : pass->key->used, gate->policy->concurrency_per_key) ||
        exceeds(pass->rate->used, gate->policy->rate_per_key.count))
        return true;
    return dependency != NULL &&
           (exceeds_totals(dependency->policy, dependency->busy, dependency->unclaimed, &dependency->window) ||
            (dependency->state == BREAKER_OPEN && !pass->is_probe) || pass->queue == NULL ||
            !engine_serves(gate->keeper->engine, pass->queue->queue));
}

void passes_recall(Gate *gate)
{
    Keeper *keeper = gate->keeper;
    if (gate->kind != POLICY_TASK || gate->unclaimed.length == 0 || keeper->whole_census == 0)
        return;
    if (gate->dependency != NULL) {
        if (keeper->now >= gate->inspected_at + INSPECTION_PAUSE || keeper->now < gate->inspected_at) {
            gate->inspected_at = keeper->now;
            gate->may_have_excess = true;
        }
        keeper_look_at(keeper, gate->inspected_at + INSPECTION_PAUSE);
    }
    if (!gate->may_have_excess)
        return;
    gate->may_have_excess = false;
    FOR_EACH_LINK (link, &gate->unclaimed) {
        Pass *pass = link->data;
        if (pass->is_recalled || !is_excess(pass))
            continue;
        /* A recall must not overtake its grant. */
        pass->is_recalled = pass->grant == GRANT_MADE;
        gate->may_have_excess |= !pass->is_recalled;
        if (pass->is_recalled)
            engine_insist(keeper->engine, (Command){.kind = COMMAND_REVIEW,
                                                    .target.address = pass->id.address,
                                                    .step = gate_item_step(pass->id.item)});
    }
}
