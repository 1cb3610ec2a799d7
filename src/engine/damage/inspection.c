#include "engine/damage/inspection.h"

#include "base/error.h"
#include "core/all_hints.h"
#include "core/body.h"
#include "core/hints.h"
#include "core/removal.h"
#include "core/seal.h"
#include "engine/queries.h"

typedef struct {
    Store *store;
    const Address *address;
    GError *error;
} Shelf;

static Text *read_chunk(void *context, ChunkName name)
{
    Shelf *shelf = context;
    Text *bytes = NULL;
    if (shelf->error == NULL)
        shelf->store->ops->load_chunk(shelf->store, shelf->address, name, &bytes, &shelf->error);
    return bytes;
}

static bool conclude(const Shelf *shelf, GError **error)
{
    if (shelf->error != NULL)
        g_propagate_error(error, shelf->error);
    return shelf->error == NULL;
}

static bool blame(Shelf *shelf, const char *what, const char *how)
{
    return shelf->error == NULL && fail(&shelf->error, PAWL_ERROR_DAMAGED, "%s %s", what, how);
}

static bool has_chunk(const Inspection *inspection, ChunkName name)
{
    return g_array_binary_search(inspection->chunks, &name, (GCompareFunc)chunk_name_compare, NULL);
}

static bool check_stubs(Shelf *shelf, const Inspection *inspection, const GPtrArray *stubs)
{
    for (guint i = 0; i < stubs->len; i++) {
        if (!has_chunk(inspection, (ChunkName){CHUNK_VALUE, (int64_t)((const Text *)stubs->pdata[i])->chunk}))
            return blame(shelf, "a large value", "is missing");
    }
    return true;
}

static bool check_entries(Shelf *shelf, const Inspection *inspection, const char *entries, size_t size,
                          const char *what)
{
    g_autoptr(GPtrArray) stubs = query_stubs_new();
    g_auto(Unpacker) unpacker;
    unpacker_init(&unpacker, entries, size);
    while (unpacker_has_more(&unpacker)) {
        g_auto(Entry) entry;
        if (!entry_read(&unpacker, &entry, stubs))
            return blame(shelf, what, "cannot be read");
    }
    return check_stubs(shelf, inspection, stubs);
}

static bool check_chunk(Shelf *shelf, const Inspection *inspection, ChunkName name, const char *what)
{
    g_autoptr(Text) bytes = read_chunk(shelf, name);
    if (bytes == NULL)
        return blame(shelf, what, "is missing");
    if (name.kind == CHUNK_VALUE)
        return seal_chunk_holds((uint64_t)name.number, bytes) || blame(shelf, what, "does not match its checksum");
    return check_entries(shelf, inspection, bytes->data, bytes->size, what);
}

static bool check_pages(Shelf *shelf, const Inspection *inspection, const Run *run)
{
    for (int64_t page = 0; page < run->pages; page++) {
        if (!check_chunk(shelf, inspection, history_chunk_name(run->ordinal, page), "a page of history"))
            return false;
    }
    return true;
}

static bool check_runs(Shelf *shelf, const Inspection *inspection)
{
    const Record *record = inspection->record;
    for (int64_t ordinal = 0; (ordinal = record_run_after(record, ordinal)) != 0 && ordinal < record->run.ordinal;) {
        g_autoptr(Record) run = record_read_run(record, ordinal, read_chunk, shelf);
        if (run == NULL)
            return blame(shelf, "an earlier run", "is missing or cannot be read");
        if (!check_pages(shelf, inspection, &run->run))
            return false;
    }
    return check_pages(shelf, inspection, &record->run) &&
           check_entries(shelf, inspection, record->tail->str + record->page_start,
                         record->tail->len - record->page_start, "its history");
}

static void check_record(Shelf *shelf, Inspection *inspection, GString *body)
{
    Store *store = shelf->store;
    if (!store->ops->load(store, shelf->address, &inspection->revision, body, &shelf->error) ||
        inspection->revision == 0)
        return;
    g_autoptr(GPtrArray) stubs = query_stubs_new();
    inspection->record = record_decode(shelf->address, inspection->revision, body->str, body->len, stubs, NULL);
    inspection->is_newer = body_is_newer(body->str, body->len);
    if (inspection->record == NULL) {
        blame(shelf, "its body", inspection->is_newer ? "has the format of a newer Pawl" : "cannot be read");
        return;
    }
    inspection->id.ordinal = (uint32_t)MAX(inspection->record->run.ordinal, 1);
    if (body_may_have_chunks(body->str, body->len) &&
        !store->ops->list_chunks(store, shelf->address, inspection->chunks, &shelf->error))
        return;
    g_array_sort(inspection->chunks, (GCompareFunc)chunk_name_compare);
    if (!check_stubs(shelf, inspection, stubs) || !check_runs(shelf, inspection))
        return;
    FOR_EACH_IN (ChunkName, name, inspection->chunks) {
        if ((name->kind == CHUNK_VALUE && !check_chunk(shelf, inspection, *name, "a large value")) ||
            (name->kind == CHUNK_UNDELIVERABLE && !check_chunk(shelf, inspection, *name, "an undeliverable event")))
            return;
    }
}

bool inspect_record(Store *store, const Address *address, Inspection *inspection, GError **error)
{
    *inspection = (Inspection){{*address, 1}, .chunks = g_array_new(FALSE, FALSE, sizeof(ChunkName))};
    Shelf shelf = {store, address, NULL};
    g_autoptr(GString) body = g_string_new(NULL);
    check_record(&shelf, inspection, body);
    if (g_error_matches(shelf.error, PAWL_ERROR, PAWL_ERROR_DAMAGED)) {
        inspection->damage = text_from(shelf.error->message);
        g_clear_error(&shelf.error);
    }
    return conclude(&shelf, error);
}

void inspection_clear(Inspection *inspection)
{
    text_unref(inspection->damage);
    record_free(inspection->record);
    g_clear_pointer(&inspection->chunks, g_array_unref);
}

bool inspection_hints(Store *store, const Inspection *inspection, Write *wanted, GError **error)
{
    Shelf shelf = {store, &inspection->id.address, NULL};
    record_change_all_hints(inspection->record, 1, read_chunk, &shelf, wanted, true);
    FOR_EACH_IN (ChunkName, name, inspection->chunks) {
        g_autoptr(Text) bytes = name->kind == CHUNK_UNDELIVERABLE ? read_chunk(&shelf, *name) : NULL;
        if (bytes == NULL)
            continue;
        Hint hint = undeliverable_hint(inspection->record, &(Chunk){*name, bytes});
        write_change_hint(wanted, &hint, true);
        text_unref(hint.group);
    }
    write_net_hints(wanted);
    return conclude(&shelf, error);
}

void hint_judge_clear(HintJudge *judge)
{
    record_free(judge->record);
    write_clear(&judge->wanted);
    *judge = (HintJudge){0};
}

static void derive_hints(Shelf *shelf, HintJudge *judge, int64_t ordinal)
{
    const Record *record = judge->record;
    Write *wanted = &judge->wanted;
    write_clear(wanted);
    *wanted = (Write){.address = record->write.address};
    bool is_earlier = ordinal < record->run.ordinal;
    g_autoptr(Record) run = is_earlier ? record_read_run(record, ordinal, read_chunk, shelf) : NULL;
    judge->wants_any = is_earlier
                           ? run == NULL || !record_change_run_hints(run, read_chunk, shelf, wanted, true)
                           : !record_change_all_hints(record, record->run.ordinal, read_chunk, shelf, wanted, true);
    write_net_hints(wanted);
}

static bool is_hint_of(Shelf *shelf, HintJudge *judge, const Hint *hint)
{
    if (hint->group->data[0] == GROUP_UNDELIVERABLE[0]) {
        g_autoptr(Text) event = read_chunk(shelf, (ChunkName){CHUNK_UNDELIVERABLE, hint->key.item});
        return event != NULL;
    }
    int64_t ordinal = hint_ordinal(hint);
    if (ordinal >= judge->record->run.ordinal || !record_has_run(judge->record, ordinal))
        ordinal = INT64_MAX;
    if (ordinal != judge->ordinal)
        derive_hints(shelf, judge, ordinal);
    judge->ordinal = ordinal;
    return judge->wants_any || (judge->wanted.hints != NULL &&
                                g_array_binary_search(judge->wanted.hints, hint, (GCompareFunc)hint_compare, NULL));
}

bool inspect_hint(Store *store, const Hint *hint, HintJudge *judge, bool *is_wanted, GError **error)
{
    Shelf shelf = {store, &hint->key.address, NULL};
    if (judge->record == NULL || !address_equal(&judge->record->write.address, shelf.address)) {
        hint_judge_clear(judge);
        g_autoptr(GString) body = g_string_new(NULL);
        int64_t revision;
        if (store->ops->load(store, shelf.address, &revision, body, &shelf.error))
            judge->record = record_decode(shelf.address, revision, body->str, body->len, NULL, NULL);
    }
    *is_wanted = judge->record == NULL || (judge->record->space != NULL && is_hint_of(&shelf, judge, hint));
    if (g_error_matches(shelf.error, PAWL_ERROR, PAWL_ERROR_DAMAGED)) {
        *is_wanted = true;
        g_clear_error(&shelf.error);
    }
    return conclude(&shelf, error);
}
