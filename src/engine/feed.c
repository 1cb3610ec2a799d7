#include "engine/feed.h"

#include "base/containers.h"

#define READ_HINTS 1024
#define KEPT_HINTS_MAX 4096

typedef struct {
    Job job;
    Feed *feed; /* NULL once the answer is of no use. */
    Text *group;
    HintKey after;
    GArray *keys;
} FeedRead;

struct Feed {
    StoreThread *thread;
    Text *group;
    GTree *keys;
    HintKey horizon; /* Each hint up to here is in `keys` or has been taken. */
    FeedRead *read;
    bool has_failed;
};

static int compare_keys(gconstpointer a, gconstpointer b, G_GNUC_UNUSED gpointer unused)
{
    return hint_key_compare(a, b);
}

Feed *feed_new(StoreThread *thread, Text *group)
{
    Feed *feed = g_new(Feed, 1);
    *feed = (Feed){
        .thread = thread,
        .group = text_ref(group),
        .keys = g_tree_new_full(compare_keys, NULL, g_free, NULL),
        .horizon = HINT_KEY_FIRST,
    };
    return feed;
}

static void abandon_read(Feed *feed)
{
    if (feed->read != NULL)
        feed->read->feed = NULL;
    feed->read = NULL;
}

void feed_free(Feed *feed)
{
    abandon_read(feed);
    text_unref(feed->group);
    g_tree_unref(feed->keys);
    g_free(feed);
}

const Text *feed_group(const Feed *feed)
{
    return feed->group;
}

static const HintKey *last_key(const Feed *feed)
{
    return g_tree_node_key(g_tree_node_previous(g_tree_lookup_node(feed->keys, &HINT_KEY_LAST)));
}

/* Lets go of the last hint. It will be read again when its turn comes. */
static void pull_horizon_back(Feed *feed)
{
    /* GTree has no way to its last node but from a later one. */
    g_tree_insert(feed->keys, g_memdup2(&HINT_KEY_LAST, sizeof(HintKey)), NULL);
    g_tree_remove(feed->keys, last_key(feed));
    feed->horizon = *last_key(feed);
    g_tree_remove(feed->keys, &HINT_KEY_LAST);
    abandon_read(feed);
}

void feed_change(Feed *feed, const HintKey *key, bool added)
{
    if (hint_key_compare(key, &feed->horizon) > 0)
        return;
    if (!added) {
        g_tree_remove(feed->keys, key);
        return;
    }
    g_tree_insert(feed->keys, g_memdup2(key, sizeof *key), NULL);
    if (g_tree_nnodes(feed->keys) > KEPT_HINTS_MAX)
        pull_horizon_back(feed);
}

void feed_rewind(Feed *feed)
{
    abandon_read(feed);
    g_tree_remove_all(feed->keys);
    feed->horizon = HINT_KEY_FIRST;
    feed->has_failed = false;
}

static void run_read(Job *job, Store *store)
{
    FeedRead *read = (FeedRead *)job;
    store->ops->scan(store, &(HintScan){read->group, read->after, HINT_KEY_LAST, READ_HINTS}, read->keys, &job->error);
}

static void finish_read(Job *job)
{
    FeedRead *read = (FeedRead *)job;
    Feed *feed = read->feed;
    if (feed != NULL) {
        feed->read = NULL;
        feed->has_failed = job->error != NULL;
    }
    if (feed != NULL && job->error == NULL) {
        feed->horizon =
            read->keys->len < READ_HINTS ? HINT_KEY_LAST : g_array_index(read->keys, HintKey, READ_HINTS - 1);
        for (guint i = 0; i < read->keys->len; i++)
            feed_change(feed, &g_array_index(read->keys, HintKey, i), true);
    }
    g_clear_error(&job->error);
    g_array_unref(read->keys);
    text_unref(read->group);
    g_free(read);
}

static bool has_read_all(const Feed *feed)
{
    return feed->horizon.order == HINT_KEY_LAST.order;
}

const HintKey *feed_peek(Feed *feed)
{
    GTreeNode *first = g_tree_node_first(feed->keys);
    if (first == NULL && !has_read_all(feed) && feed->read == NULL && !feed->has_failed) {
        feed->read = g_new(FeedRead, 1);
        *feed->read = (FeedRead){
            .job = {.run = run_read, .done = finish_read},
            .feed = feed,
            .group = text_ref(feed->group),
            .after = feed->horizon,
            .keys = g_array_new(FALSE, FALSE, sizeof(HintKey)),
        };
        store_thread_post(feed->thread, &feed->read->job);
    }
    return first == NULL ? NULL : g_tree_node_key(first);
}

HintKey feed_take(Feed *feed)
{
    HintKey key = *feed_peek(feed);
    g_tree_remove(feed->keys, &key);
    return key;
}

bool feed_pick(Feed *feed, const HintKey *key)
{
    return hint_key_compare(key, &feed->horizon) > 0 || g_tree_remove(feed->keys, key);
}

bool feed_is_drained(const Feed *feed)
{
    return has_read_all(feed) && g_tree_nnodes(feed->keys) == 0;
}

bool feed_has_failed(const Feed *feed)
{
    return feed->has_failed;
}
