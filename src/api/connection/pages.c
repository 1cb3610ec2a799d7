/* The requests that are answered from the store, a page at a time. */
#include "api/connection/replay.h"
#include "api/connection/session.h"
#include "base/error.h"
#include "core/hints.h"
#include "engine/models/catalogs.h"
#include "engine/queries.h"

#define HISTORY_PAGE_BYTES MIB
#define OPEN_PAGE_INSTANCES 2000

typedef struct {
    Call call;
    Job job;
    HistoryWalk walk;
    HintKey after;
    Catalog *catalog; /* Until the open instances are read. */
    GString *items;
    size_t count;
    GString *rest; /* The fields of the result after the items. */
    size_t rest_count;
} Page;

static Page *page_of(Job *job)
{
    return (Page *)(void *)((char *)job - offsetof(Page, job));
}

static void finish_page(Job *job)
{
    Page *page = page_of(job);
    page->call.request.verdict.error = job->error;
    finish_read(&page->call, page->items->len);
}

static void answer_page(Call *call, GString *out)
{
    const Page *page = (Page *)call;
    pack_array(out, 1 + page->rest_count);
    pack_array(out, page->count);
    g_string_append_len(out, page->items->str, (gssize)page->items->len);
    g_string_append_len(out, page->rest->str, (gssize)page->rest->len);
}

static void clear_page(Call *call)
{
    g_string_free(((Page *)call)->items, TRUE);
    g_string_free(((Page *)call)->rest, TRUE);
}

static Page *page_new(Session *session, int64_t number, void (*read)(Job *job, Store *store), size_t rest_count)
{
    Page *page = call_new(session, number, COMMAND_READ, sizeof *page);
    page->call.answer = answer_page;
    page->call.clear = clear_page;
    page->job = (Job){.run = read, .done = finish_page};
    page->items = g_string_new(NULL);
    page->rest = g_string_new(NULL);
    page->rest_count = rest_count;
    call_begin(&page->call, HISTORY_PAGE_BYTES);
    return page;
}

static bool add_item(HistoryWalk *walk, const Entry *entry)
{
    Page *page = walk->context;
    if (page->items->len >= HISTORY_PAGE_BYTES)
        return false;
    page->count += pack_replay_item(page->items, entry, walk->run->key);
    return true;
}

static void read_history(Job *job, Store *store)
{
    Page *page = page_of(job);
    const Command *command = &page->call.request.command;
    query_history(store, command->space, &command->target, &page->walk, &job->error);
    if (page->walk.has_stopped)
        pack_int(page->rest, page->walk.cursor);
    else
        pack_nil(page->rest);
}

void handle_history(Session *session, int64_t number, Fields *fields)
{
    InstanceId id = fields_id(fields);
    int64_t cursor = fields_int(fields, "the cursor", 0, INT64_MAX);
    if (!fields_are_sound(fields))
        return;
    Page *page = page_new(session, number, read_history, 1);
    page->call.request.command.target = id;
    page->walk = (HistoryWalk){.visit = add_item, .context = page, .cursor = cursor};
    engine_run(session->engine, &page->job);
}

/* A process may have the name of a workflow, and its instances have no code to replay. */
static void drop_processes(GArray *groups, const Catalog *catalog)
{
    g_autoptr(GHashTable) deployed = text_table_new(NULL);
    const GPtrArray *processes = catalog_definitions(catalog, DEFINITION_PROCESS);
    for (guint i = 0; i < processes->len; i++) {
        const Definition *process = processes->pdata[i];
        g_hash_table_add(deployed, GROUP("", process->key, process->version_name));
    }
    for (guint i = array_size(groups); i-- > 0;) {
        g_autoptr(Text) workflow = group_name(g_array_index(groups, GroupCount, i).group, 1);
        g_autoptr(Text) version = group_name(g_array_index(groups, GroupCount, i).group, 2);
        g_autoptr(Text) both = GROUP("", workflow, version);
        if (g_hash_table_contains(deployed, both))
            g_array_remove_index_fast(groups, i);
    }
}

static GArray *find_open(void *data, Store *store, GError **error)
{
    const Page *page = data;
    GArray *groups = query_open_groups(store, page->call.request.command.space, NULL, error);
    drop_processes(groups, page->catalog);
    return groups;
}

static void read_open(Job *job, Store *store)
{
    Page *page = page_of(job);
    g_autoptr(GArray) groups = find_open(page, store, &job->error);
    int64_t total = groups == NULL ? 0 : groups_total(groups);
    HintScan scan = {.after = page->after, .until = HINT_KEY_LAST, .limit = OPEN_PAGE_INSTANCES};
    g_autoptr(GArray) hints =
        groups == NULL ? NULL : query_moving_hints(store, groups, find_open, page, &scan, &job->error);
    g_clear_pointer(&page->catalog, catalog_unref);
    if (hints == NULL)
        return;
    for (; page->count < hints->len; page->count++) {
        const Hint *hint = &g_array_index(hints, Hint, page->count);
        g_autoptr(Text) workflow = group_name(hint->group, 1);
        g_autoptr(Text) version = group_name(hint->group, 2);
        pack_array(page->items, 3);
        pack_string(page->items, id_format(&(InstanceId){hint->key.address, (uint32_t)hint->key.item}).text);
        pack_text(page->items, workflow);
        pack_text(page->items, version);
    }
    g_autoptr(Text) next =
        hints->len < scan.limit ? NULL : hint_key_format(&g_array_index(hints, Hint, hints->len - 1).key);
    pack_text(page->rest, next);
    pack_int(page->rest, total);
}

void handle_open(Session *session, int64_t number, Fields *fields)
{
    g_autoptr(Text) cursor = fields_text(fields, "the cursor", OPTIONAL, input_key);
    HintKey after = HINT_KEY_FIRST;
    if (cursor != NULL && !hint_key_parse(cursor->data, &after))
        fail(fields->error, PAWL_ERROR_INVALID, "the cursor is not the next of a page of open instances");
    if (!fields_are_sound(fields))
        return;
    Page *page = page_new(session, number, read_open, 2);
    page->after = after;
    page->catalog = catalog_ref(engine_catalog(session->engine, page->call.request.command.space));
    engine_run(session->engine, &page->job);
}
