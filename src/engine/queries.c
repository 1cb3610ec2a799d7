#include "engine/queries.h"

#include "base/error.h"
#include "core/body.h"
#include "core/hints.h"
#include "core/removal.h"
#include "core/seal.h"
#include "engine/damage/damage.h"
#include "engine/peers/view.h"

#include <string.h>

Record *query_record_afresh(Store *store, const Address *address, GError **error)
{
    if (store_is_view(store))
        view_forget_body(store, address);
    g_autoptr(GString) body = g_string_new(NULL);
    int64_t revision;
    return store->ops->load(store, address, &revision, body, error)
               ? record_decode(address, revision, body->str, body->len, NULL, error)
               : NULL;
}

static bool fail_damaged(const InstanceId *id, GError **error)
{
    damage_note(&id->address);
    return fail(error, PAWL_ERROR_DAMAGED, "a stored part of %s is missing or damaged", id_format(id).text);
}

/* A chunk may have been removed since what led to it was read. `ordinal` is its run, or 0 if that is not known. */
static Text *load_chunk(Store *store, const Address *address, int64_t ordinal, ChunkName name, GError **error)
{
    Text *bytes = NULL;
    if (!store->ops->load_chunk(store, address, name, &bytes, error) || bytes != NULL)
        return bytes;
    g_autoptr(Record) record = query_record_afresh(store, address, error);
    if (record == NULL)
        return NULL;
    InstanceId id = {*address, (uint32_t)(ordinal != 0 ? ordinal : MAX(record->run.ordinal, 1))};
    bool has_gone = ordinal != 0 ? !record_has_run(record, ordinal)
                                 : record->space == NULL || record->removals > 0 || record_may_have_lost_runs(record);
    if (has_gone)
        fail(error, PAWL_ERROR_NOT_FOUND, "the instance %s has been removed", id_format(&id).text);
    else
        fail_damaged(&id, error);
    return NULL;
}

bool query_pass_over_removed(GError **error)
{
    if (g_error_matches(*error, PAWL_ERROR, PAWL_ERROR_NOT_FOUND))
        g_clear_error(error);
    return *error == NULL;
}

bool query_pass_over_unreadable(GError **error)
{
    if (g_error_matches(*error, PAWL_ERROR, PAWL_ERROR_DAMAGED))
        g_clear_error(error);
    return query_pass_over_removed(error);
}

GPtrArray *query_stubs_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)text_unref);
}

bool query_fill(Store *store, const Address *address, Text *stub, GError **error)
{
    g_autoptr(Text) content = load_chunk(store, address, 0, (ChunkName){CHUNK_VALUE, (int64_t)stub->chunk}, error);
    if (content != NULL && !seal_chunk_holds(stub->chunk, content))
        return fail_damaged(&(InstanceId){*address, 1}, error);
    if (content != NULL)
        text_fill(stub, content);
    return content != NULL;
}

static void prefetch_values(Store *store, const Address *address, const GPtrArray *stubs)
{
    g_autoptr(GArray) pieces = pieces_new();
    for (guint i = 0; i < stubs->len; i++)
        g_array_append_vals(pieces, &(Piece){*address, {CHUNK_VALUE, (int64_t)((Text *)stubs->pdata[i])->chunk}}, 1);
    view_prefetch(store, pieces);
}

bool query_fill_all(Store *store, const Address *address, GPtrArray *stubs, GError **error)
{
    if (stubs->len > 1 && store_is_view(store))
        prefetch_values(store, address, stubs);
    for (guint i = 0; i < stubs->len; i++) {
        if (!query_fill(store, address, stubs->pdata[i], error))
            return false;
    }
    g_ptr_array_set_size(stubs, 0);
    return true;
}

static Record *decode(Store *store, const Address *address, int64_t revision, const char *body, size_t size,
                      bool with_values, GError **error)
{
    g_autoptr(GPtrArray) stubs = with_values && revision > 0 ? query_stubs_new() : NULL;
    g_autoptr(Record) record = record_decode(address, revision, body, size, stubs, error);
    if (record == NULL)
        damage_note(address);
    if (record == NULL || (stubs != NULL && !query_fill_all(store, address, stubs, error)))
        return NULL;
    return g_steal_pointer(&record);
}

Record *query_record(Store *store, const Address *address, bool with_values, GError **error)
{
    /* If a value has gone meanwhile, so has the revision that named it. */
    for (int64_t tried = -1, revision;; tried = revision) {
        g_autoptr(GString) body = g_string_new(NULL);
        GError *cause = NULL;
        if (!store->ops->load(store, address, &revision, body, &cause)) {
            damage_note_if(address, cause);
            g_propagate_error(error, cause);
            return NULL;
        }
        if (revision == tried)
            break;
        Record *record = decode(store, address, revision, body->str, body->len, with_values, &cause);
        if (record != NULL)
            return record;
        if (!query_pass_over_removed(&cause)) {
            g_propagate_error(error, cause);
            return NULL;
        }
    }
    fail_damaged(&(InstanceId){*address, 1}, error);
    return NULL;
}

Record *query_archived_run(Store *store, const InstanceId *id, bool with_values, GError **error)
{
    g_autoptr(Text) body = load_chunk(store, &id->address, id->ordinal, (ChunkName){CHUNK_RUN, id->ordinal}, error);
    return body == NULL ? NULL : decode(store, &id->address, 1, body->data, body->size, with_values, error);
}

Record *query_run(Store *store, const Text *space, const InstanceId *id, GError **error)
{
    /* An archived run is small, however much its record has gathered since. */
    g_autoptr(Text) archived = NULL;
    bool is_at_hand = store_is_view(store) && view_has_body(store, &id->address);
    if (!is_at_hand &&
        !store->ops->load_chunk(store, &id->address, (ChunkName){CHUNK_RUN, id->ordinal}, &archived, error))
        return NULL;
    g_autoptr(Record) record = archived != NULL
                                   ? decode(store, &id->address, 1, archived->data, archived->size, false, error)
                                   : query_record(store, &id->address, false, error);
    if (record != NULL && text_equal(record->space, space) && record->run.ordinal > id->ordinal &&
        record_has_run(record, id->ordinal)) {
        record_free(record);
        record = query_archived_run(store, id, false, error);
    }
    if (record == NULL)
        return NULL;
    if (text_equal(record->space, space) && record->run.ordinal == id->ordinal && record_has_latest_run(record))
        return g_steal_pointer(&record);
    fail(error, PAWL_ERROR_NOT_FOUND, "there is no instance %s in the namespace %s", id_format(id).text, space->data);
    return NULL;
}

uint32_t hint_ordinal(const Hint *hint)
{
    char letter = hint->group->data[0];
    if (letter == GROUP_CALLED[0] || letter == GROUP_BUSINESS_KEYS[0])
        return process_item_ordinal(hint->key.item);
    return strchr(GROUP_WORKFLOW_RUNS GROUP_TASK_RUNS GROUP_ATTRIBUTES, letter) != NULL ? (uint32_t)hint->key.item : 0;
}

void query_pin(Store *store, const GArray *addresses)
{
    if (!store_is_view(store))
        return;
    g_autoptr(GArray) pieces = pieces_new();
    for (guint i = 0; i < addresses->len; i++)
        g_array_append_vals(pieces, &(Piece){g_array_index(addresses, Address, i), PIECE_BODY}, 1);
    view_prefetch(store, pieces);
}

static bool is_archived(Store *store, const InstanceId *id)
{
    g_autoptr(Record) record =
        id->ordinal > 0 && view_has_body(store, &id->address) ? query_record(store, &id->address, false, NULL) : NULL;
    return record != NULL && record->run.ordinal > id->ordinal;
}

void query_prefetch(Store *store, const GArray *hints, guint first, size_t count)
{
    size_t end = MIN(array_size(hints), first + count);
    if (!store_is_view(store) || first >= end)
        return;
    g_autoptr(GArray) pieces = pieces_new();
    for (size_t i = first; i < end; i++) {
        const Hint *hint = &g_array_index(hints, Hint, i);
        Piece piece = {hint->key.address, PIECE_BODY};
        if (hint->group->data[0] == GROUP_UNDELIVERABLE[0])
            piece.chunk = (ChunkName){CHUNK_UNDELIVERABLE, hint->key.item};
        g_array_append_val(pieces, piece);
    }
    view_prefetch(store, pieces);
    g_array_set_size(pieces, 0);
    for (size_t i = first; i < end; i++) {
        const Hint *hint = &g_array_index(hints, Hint, i);
        InstanceId id = {hint->key.address, hint_ordinal(hint)};
        if (is_archived(store, &id))
            g_array_append_vals(pieces, &(Piece){id.address, {CHUNK_RUN, id.ordinal}}, 1);
    }
    view_prefetch(store, pieces);
}

/* A cursor is a page above an offset into it. The tail counts as the page that it will become. */
#define OFFSET_BITS 32U

static bool is_page_sound(const Text *page)
{
    g_auto(Unpacker) unpacker;
    unpacker_init(&unpacker, page->data, page->size);
    while (unpacker_has_more(&unpacker)) {
        g_auto(Entry) entry;
        if (!entry_read(&unpacker, &entry, NULL))
            return false;
    }
    return true;
}

static bool walk_page(Store *store, HistoryWalk *walk, const Text *page, GError **error)
{
    g_autoptr(GPtrArray) stubs = query_stubs_new();
    g_auto(Unpacker) unpacker;
    unpacker_init(&unpacker, page->data, page->size);
    unpacker.offset = (uint64_t)walk->cursor & UINT32_MAX;
    while (unpacker.offset != page->size) {
        size_t before = unpacker.offset;
        g_auto(Entry) entry;
        if (!entry_read(&unpacker, &entry, walk->is_brief ? NULL : stubs))
            return is_page_sound(page)
                       ? fail(error, PAWL_ERROR_INVALID, "the cursor does not point at an entry of this history")
                       : fail_damaged(&(InstanceId){walk->run->write.address, (uint32_t)walk->run->run.ordinal}, error);
        if (!query_fill_all(store, &walk->run->write.address, stubs, error))
            return false;
        walk->has_stopped = !walk->visit(walk, &entry);
        if (walk->has_stopped)
            break;
        walk->cursor += (int64_t)(unpacker.offset - before);
    }
    return true;
}

bool query_run_history(Store *store, const Record *record, HistoryWalk *walk, GError **error)
{
    int64_t ordinal = record->run.ordinal;
    bool is_sound = true;
    walk->run = record;
    for (int64_t page = (int64_t)((uint64_t)walk->cursor >> OFFSET_BITS); is_sound && page <= record->run.pages;) {
        bool is_tail = page == record->run.pages;
        g_autoptr(Text) bytes =
            is_tail ? text_new(record->tail->str + record->page_start, record->tail->len - record->page_start)
                    : load_chunk(store, &record->write.address, ordinal, history_chunk_name(ordinal, page), error);
        is_sound = bytes != NULL && walk_page(store, walk, bytes, error);
        if (walk->has_stopped || is_tail)
            break;
        walk->cursor = (int64_t)((uint64_t)++page << OFFSET_BITS);
    }
    walk->run = NULL;
    return is_sound;
}

bool query_history(Store *store, const Text *space, const InstanceId *id, HistoryWalk *walk, GError **error)
{
    g_autoptr(Record) record = query_run(store, space, id, error);
    return record != NULL && query_run_history(store, record, walk, error);
}

bool query_undeliverable(Store *store, const HintKey *key, Entry *entry, GError **error)
{
    *entry = (Entry){0};
    g_autoptr(Text) bytes = load_chunk(store, &key->address, 0, (ChunkName){CHUNK_UNDELIVERABLE, key->item}, error);
    if (bytes == NULL)
        return false;
    g_auto(Unpacker) unpacker;
    unpacker_init(&unpacker, bytes->data, bytes->size);
    return entry_read(&unpacker, entry, NULL) || fail_damaged(&(InstanceId){key->address, 1}, error);
}
