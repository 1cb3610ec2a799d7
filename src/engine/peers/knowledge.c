#include "engine/peers/knowledge.h"

#include "engine/internal.h"
#include "engine/peers/freshness.h"

/* By then a write that a peer had forwarded before its link closed has been committed, or never will be. */
#define LAST_WRITES_SPAN (5 * SECOND)
/* How long requests wait for this node to catch up after a link has opened. */
#define CATCHING_UP_WAIT SECOND

typedef struct {
    Done done;
    void *data;
} Waiter;

/* While one roll call about a partition is under way, the next one gathers its waiters. */
typedef struct {
    Engine *engine;
    GArray *calling; /* Of Waiter, or NULL. */
    GArray *next;
} Spreading;

struct CommonKnowledge {
    bool has_begun;
    PartitionSet doubted;
    bool is_catching_up;
    bool will_retry;
    bool has_new_link;  /* Since the latest catching up began. */
    bool was_cut_off;   /* The one under way follows a new link. */
    GArray *latecomers; /* Of Waiter: those that wait for that. */
    GHashTable *lost;   /* The namespaces whose catalogs are damaged. */
    Spreading spreadings[PARTITIONS];
};

typedef struct {
    Engine *engine;
    GError *error;
    Waiter waiter;
} Learning;

void knowledge_init(Engine *engine)
{
    engine->common = g_new0(CommonKnowledge, 1);
    engine->common->doubted = ALL_PARTITIONS;
    engine->common->lost = text_table_new(NULL);
    engine->copied = address_table_new(g_free);
    engine->gone_definitions = text_table_new(NULL);
}

void knowledge_clear(Engine *engine)
{
    g_hash_table_unref(engine->common->lost);
    g_free(engine->common);
    g_hash_table_unref(engine->copied);
    g_hash_table_unref(engine->gone_definitions);
}

static void add_waiter(GArray **waiters, Waiter waiter)
{
    if (*waiters == NULL)
        *waiters = g_array_new(FALSE, FALSE, sizeof(Waiter));
    if (waiter.done != NULL)
        g_array_append_val(*waiters, waiter);
}

static void release_waiters(GArray **waiters, const GError *error)
{
    g_autoptr(GArray) all = g_steal_pointer(waiters);
    for (guint i = 0; i < array_size(all); i++)
        g_array_index(all, Waiter, i).done(g_array_index(all, Waiter, i).data, error);
}

static void catch_up(Engine *engine);

static void retry(void *data)
{
    Engine *engine = data;
    engine->common->will_retry = false;
    catch_up(engine);
}

/* What cannot be reached is read when it moves, so only the rest needs an alarm. */
static void doubt_after_failure(Engine *engine, PartitionSet partitions)
{
    CommonKnowledge *common = engine->common;
    common->doubted = partitions_joined(common->doubted, partitions);
    if (partitions_are_none(partitions) || common->will_retry || engine->is_stopping)
        return;
    common->will_retry = true;
    engine_after(engine, RECOVERY_PAUSE, retry, engine);
}

static void finish_learning(void *data, PartitionSet failed_copies)
{
    g_autofree Learning *learning = data;
    g_autoptr(GError) error = learning->error;
    doubt_after_failure(learning->engine, failed_copies);
    if (learning->waiter.done != NULL)
        learning->waiter.done(learning->waiter.data, error);
}

bool engine_has_lost_catalog(const Engine *engine, const Text *space)
{
    return g_hash_table_size(engine->common->lost) > 0 && g_hash_table_contains(engine->common->lost, space);
}

static void take_lesson(void *data, const Learned *learned)
{
    Learning *learning = data;
    for (guint i = 0; learned->lost != NULL && i < learned->lost->len; i++)
        g_hash_table_add(learning->engine->common->lost, text_ref(learned->lost->pdata[i]));
    learning->error = learned->error == NULL ? NULL : g_error_copy(learned->error);
    doubt_after_failure(learning->engine, learned->unread);
    catalogs_start_chores(learning->engine);
    copies_update(learning->engine, finish_learning, learning);
}

static Learning *learning_new(Engine *engine, Done done, void *data)
{
    return g_memdup2(&(Learning){engine, .waiter = {done, data}}, sizeof(Learning));
}

void knowledge_learn(Engine *engine, PartitionSet partitions, Done done, void *data)
{
    lesson_begin(engine, partitions, take_lesson, learning_new(engine, done, data));
}

static void finish_catching_up(void *data, const Learned *learned)
{
    Engine *engine = data;
    CommonKnowledge *common = engine->common;
    common->is_catching_up = common->was_cut_off = false;
    engine->has_knowledge |= learned->is_usable;
    take_lesson(learning_new(engine, NULL, NULL), learned);
    if (!common->has_new_link)
        release_waiters(&common->latecomers, NULL);
    if (learned->error == NULL || common->has_new_link)
        catch_up(engine);
}

/* A node that lacks knowledge needs all partitions. Another waits for none, and reads copies only after a new link. */
static void catch_up(Engine *engine)
{
    CommonKnowledge *common = engine->common;
    if (!common->has_begun || common->is_catching_up || engine->is_stopping)
        return;
    PartitionSet wanted = engine->has_knowledge ? NO_PARTITIONS : ALL_PARTITIONS;
    FOR_EACH_PARTITION (partition, &common->doubted) {
        NodeId holder = engine->holder_of[partition];
        if (holder != 0 && (holder != NODE_DOWN || common->has_new_link))
            partitions_add(&wanted, partition);
    }
    common->is_catching_up = !partitions_are_none(wanted);
    common->was_cut_off = common->has_new_link && common->is_catching_up;
    common->has_new_link = false;
    common->doubted = partitions_without(common->doubted, wanted);
    if (common->is_catching_up)
        lesson_begin(engine, wanted, finish_catching_up, engine);
    else
        take_lesson(learning_new(engine, NULL, NULL), &(Learned){0});
}

void knowledge_begin(Engine *engine)
{
    engine->common->has_begun = true;
    catch_up(engine);
}

bool knowledge_has_begun(const Engine *engine)
{
    return engine->common->has_begun;
}

void knowledge_doubt(Engine *engine, PartitionSet partitions)
{
    engine->common->doubted = partitions_joined(engine->common->doubted, partitions);
    catch_up(engine);
}

static void doubt_all(void *engine)
{
    knowledge_doubt(engine, ALL_PARTITIONS);
}

/* While there was no link, that node has told this one nothing. And it may have died between a commit and the telling.
 */
void knowledge_note_link(Engine *engine, bool is_open)
{
    engine->common->has_new_link |= is_open;
    doubt_all(engine);
    if (!is_open)
        engine_after(engine, LAST_WRITES_SPAN, doubt_all, engine);
}

static void release_latecomers(void *engine)
{
    release_waiters(&((Engine *)engine)->common->latecomers, NULL);
}

bool engine_await_catching_up(Engine *engine, void (*done)(void *data, const GError *error), void *data)
{
    CommonKnowledge *common = engine->common;
    if (!engine->has_knowledge || !(common->has_new_link || common->was_cut_off))
        return false;
    if (common->latecomers == NULL)
        engine_after(engine, CATCHING_UP_WAIT, release_latecomers, engine);
    add_waiter(&common->latecomers, (Waiter){done, data});
    return true;
}

static void call_roll(Spreading *spreading);

static void finish_spreading(void *data, const GError *error)
{
    Spreading *spreading = data;
    GArray *waiters = g_steal_pointer(&spreading->calling);
    call_roll(spreading);
    release_waiters(&waiters, error);
}

static void call_roll(Spreading *spreading)
{
    if (spreading->calling != NULL || spreading->next == NULL)
        return;
    spreading->calling = g_steal_pointer(&spreading->next);
    PartitionSet partitions = NO_PARTITIONS;
    partitions_add(&partitions, (unsigned)(spreading - spreading->engine->common->spreadings));
    roll_call(spreading->engine, DUTY_LEARN, partitions, finish_spreading, spreading);
}

void knowledge_spread(Engine *engine, unsigned partition, Done done, void *data)
{
    Spreading *spreading = &engine->common->spreadings[partition];
    spreading->engine = engine;
    add_waiter(&spreading->next, (Waiter){done, data});
    call_roll(spreading);
}

bool knowledge_is_shared(const Engine *engine)
{
    return g_hash_table_size(engine->peers) > 0 || !partitions_are_none(copies_partitions(engine));
}

static void finish_request(void *data, const GError *error)
{
    Request *request = data;
    if (error != NULL)
        fail(&request->verdict.error, PAWL_ERROR_STORAGE,
             "%s. The request has applied, but not all nodes know of it yet", error->message);
    request->done(request);
}

void knowledge_spread_request(Engine *engine, Request *request)
{
    knowledge_spread(engine, address_partition(&request->command.target.address), finish_request, request);
}
