/* A lane is asked to forget only after something that may let it: a removal, new partitions, or a follower's progress.
 */
#include "engine/followers.h"

#include "engine/internal.h"

/* Notices gather for this long, so that one write forgets many. */
#define BACKUP_PATIENCE (120 * SECOND)
#define FORGETTING_PAUSE (5 * SECOND)

struct Follower {
    Engine *engine;
    PartitionSet followed;
    ChangeCursors saved;
};

typedef struct {
    Job job;
    Lane *lane;
    ChangeCursors passed;
    NoticesLeft left;
} Forgetting;

static void run_forgetting(Job *job, Store *store)
{
    store->ops->forget(store, &((Forgetting *)job)->passed, &((Forgetting *)job)->left, &job->error);
}

static void start_forgetting(void *data);

static void plan_forgetting(Lane *lane, int64_t delay)
{
    lane->has_news_of_notices = true;
    if (lane->is_forgetting || lane->engine->is_stopping)
        return;
    lane->is_forgetting = true;
    engine_after(lane->engine, delay, start_forgetting, lane);
}

static void finish_forgetting(Job *job)
{
    Forgetting *forgetting = (Forgetting *)job;
    Lane *lane = forgetting->lane;
    lane->is_forgetting = false;
    lane->may_have_notices |= job->error != NULL || forgetting->left != NOTICES_NONE;
    if (job->error == NULL && forgetting->left == NOTICES_DUE)
        plan_forgetting(lane, 0);
    else if (lane->may_have_notices && (job->error != NULL || lane->has_news_of_notices))
        plan_forgetting(lane, FORGETTING_PAUSE);
    lane->may_have_notices |= lane->is_forgetting;
    g_clear_error(&job->error);
    g_free(forgetting);
}

static void start_forgetting(void *data)
{
    Lane *lane = data;
    lane->has_news_of_notices = lane->may_have_notices = false;
    if (lane->engine->is_stopping || partitions_are_none(lane->served)) {
        lane->is_forgetting = false;
        return;
    }
    if (engine_steady(lane->engine) < lane->keeps_notices_until) {
        engine_after(lane->engine, FORGETTING_PAUSE, start_forgetting, lane);
        return;
    }
    Forgetting *forgetting = g_new(Forgetting, 1);
    *forgetting = (Forgetting){{.run = run_forgetting, .done = finish_forgetting}, lane, .passed = all_changes()};
    FOR_EACH_LINK (link, &lane->engine->followers) {
        const Follower *follower = link->data;
        FOR_EACH_PARTITION (partition, &follower->followed)
            forgetting->passed.of[partition] = MIN(forgetting->passed.of[partition], follower->saved.of[partition]);
    }
    lane_run(lane, &forgetting->job);
}

void followers_note_removal(Lane *lane)
{
    lane->may_have_notices = true;
    plan_forgetting(lane, FORGETTING_PAUSE);
}

void followers_note_backup(Lane *lane)
{
    lane->keeps_notices_until = engine_steady(lane->engine) + BACKUP_PATIENCE;
}

void followers_note_served(Lane *lane, PartitionSet partitions)
{
    FOR_EACH_LINK (link, &lane->engine->followers) {
        FOR_EACH_PARTITION (partition, &partitions)
            ((Follower *)link->data)->saved.of[partition] = 0;
    }
    followers_note_removal(lane);
}

static void look_again(const Engine *engine)
{
    FOR_EACH_LANE (lane, engine) {
        if (lane->may_have_notices || lane->is_forgetting)
            plan_forgetting(lane, FORGETTING_PAUSE);
    }
}

Follower *follower_new(Engine *engine)
{
    Follower *follower = g_new(Follower, 1);
    *follower = (Follower){.engine = engine, .followed = ALL_PARTITIONS};
    g_queue_push_tail(&engine->followers, follower);
    return follower;
}

void follower_free(Follower *follower)
{
    g_queue_remove(&follower->engine->followers, follower);
    look_again(follower->engine);
    g_free(follower);
}

void follower_follow(Follower *follower, PartitionSet partitions)
{
    bool has_fewer = !partitions_are_none(partitions_without(follower->followed, partitions));
    follower->followed = partitions;
    if (has_fewer)
        look_again(follower->engine);
}

void follower_note_saved(Follower *follower, const Lane *lane, PartitionSet partitions, const ChangeCursors *cursors)
{
    PartitionSet served = partitions_shared(partitions, lane->served);
    bool has_moved = false;
    FOR_EACH_PARTITION (partition, &served) {
        has_moved |= cursors->of[partition] > follower->saved.of[partition];
        follower->saved.of[partition] = cursors->of[partition];
    }
    if (has_moved)
        look_again(follower->engine);
}
