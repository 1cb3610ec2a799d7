#include "search/stored/trawl.h"

#include "core/removal.h"
#include "engine/queries.h"

/* A record may have a million runs. Past these, they are left to the reader. */
#define RUNS_AT_ONCE 4
/* Records are mostly small, but some take long. */
#define CALL_MICROSECONDS 2000

static bool visit_run(void *context, Document *document)
{
    Trawl *trawl = context;
    if (document_matches(document, trawl->reader->search->filter))
        trawl->reader->visit(trawl->reader->context, document);
    if (++trawl->runs < RUNS_AT_ONCE)
        return true;
    InstanceId id = document_id(document);
    g_array_append_val(trawl->deep, id);
    return false;
}

static bool visit_record(void *context, const Address *address, int64_t revision, const char *body, size_t size)
{
    Trawl *trawl = context;
    trawl->runs = 0;
    /* From the first, since the store may have waited for an answer. */
    if (trawl->until == 0)
        trawl->until = g_get_monotonic_time() + CALL_MICROSECONDS;
    return visit_documents(&(StoredRecord){trawl->store, *address, revision, body, size}, trawl->reader->search->space,
                           0, visit_run, trawl, &trawl->error) &&
           g_get_monotonic_time() < trawl->until;
}

void trawl_init(Trawl *trawl, Reader *reader)
{
    *trawl = (Trawl){
        reader, {.visit = visit_record, .context = trawl}, .deep = g_array_new(FALSE, FALSE, sizeof(InstanceId))};
}

void trawl_clear(Trawl *trawl)
{
    record_walk_clear(&trawl->walk);
    g_clear_pointer(&trawl->deep, g_array_unref);
    g_clear_pointer(&trawl->earlier, record_free);
}

static bool go_deeper(Trawl *trawl, Store *store, GError **error)
{
    InstanceId *id = &g_array_index(trawl->deep, InstanceId, trawl->deep->len - 1);
    if (trawl->earlier == NULL && (trawl->earlier = query_record(store, &id->address, false, error)) == NULL) {
        g_array_set_size(trawl->deep, trawl->deep->len - 1);
        return query_pass_over_unreadable(error);
    }
    while (!reader_is_full(trawl->reader, store) &&
           (id->ordinal = (uint32_t)record_run_before(trawl->earlier, id->ordinal)) != 0)
        reader_add(trawl->reader, id);
    if (id->ordinal == 0) {
        g_clear_pointer(&trawl->earlier, record_free);
        g_array_set_size(trawl->deep, trawl->deep->len - 1);
    }
    return true;
}

bool trawl_go_on(Trawl *trawl, Store *store, GError **error)
{
    if (trawl->deep->len > 0)
        return go_deeper(trawl, store, error);
    trawl->store = store;
    trawl->until = 0;
    bool is_read = store->ops->walk(store, &trawl->walk, error);
    if (is_read && trawl->error != NULL) {
        g_propagate_error(error, g_steal_pointer(&trawl->error));
        return false;
    }
    g_clear_error(&trawl->error);
    return is_read;
}

bool trawl_has_ended(const Trawl *trawl)
{
    return trawl->walk.has_ended && trawl->deep->len == 0;
}
