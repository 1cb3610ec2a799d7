#include "engine/peers/surveys.h"

#include "base/error.h"
#include "base/packed_write.h"
#include "core/body.h"
#include "core/hints.h"
#include "engine/damage/inspection.h"
#include "engine/peers/peers.h"

#define SLICE_MILLISECONDS 10
#define SLICE_CHANGES 4096
#define SLICE_HINTS 512
#define SLICE_BYTES (8 * MIB)
#define PREFETCH_RECORDS 128

typedef struct Slice Slice;
struct Slice {
    Store *store;
    GString *rows;
    int64_t hold;
    bool (*visit)(Slice *slice, const Address *address, int64_t revision, const GString *body, GError **error);
    GHashTable *groups; /* A GroupSum for each. */
    int64_t records;
};

void pack_cursors(GString *out, const ChangeCursors *cursors)
{
    pack_array(out, PARTITIONS);
    for (unsigned partition = 0; partition < PARTITIONS; partition++)
        pack_int(out, cursors->of[partition]);
}

void take_cursors(Reading *fields, ChangeCursors *cursors)
{
    Reading list = take_array(fields);
    for (unsigned partition = 0; partition < PARTITIONS; partition++)
        cursors->of[partition] = take_int(&list);
}

GroupSum *group_sum_of(GHashTable *sums, Text *group)
{
    GroupSum *sum = g_hash_table_lookup(sums, group);
    if (sum == NULL)
        g_hash_table_insert(sums, text_ref(group), sum = g_new0(GroupSum, 1));
    return sum;
}

void group_sum_add(GroupSum *sum, const HintKey *key)
{
    HintKey portable = {GINT64_TO_LE(key->order), key->address, GINT64_TO_LE(key->item)};
    sum->count++;
    sum->hashes += (uint64_t)digest(&portable, sizeof portable);
}

static int64_t deadline_in(int64_t milliseconds)
{
    return g_get_monotonic_time() + milliseconds * G_TIME_SPAN_MILLISECOND;
}

static void put_damage(GString *rows, const HintKey *key, int64_t ordinal, const char *message)
{
    pack_array(rows, 6);
    pack_int(rows, SURVEY_DAMAGE);
    pack_key(rows, key);
    pack_int(rows, ordinal);
    pack_string(rows, message);
}

static void put_hint_damage(GString *rows, const Hint *hint, int64_t ordinal, const char *how)
{
    g_autofree char *name = g_strdelimit(g_utf8_make_valid(hint->group->data, -1), SEPARATOR, '/');
    g_autofree char *message = g_strdup_printf("the index %s %s", name, how);
    put_damage(rows, &hint->key, ordinal, message);
}

static bool prefetch(Store *store, const GArray *changes, guint first, GError **error)
{
    Address addresses[PREFETCH_RECORDS];
    size_t count = MIN(changes->len - first, PREFETCH_RECORDS);
    for (size_t i = 0; i < count; i++)
        addresses[i] = g_array_index(changes, Change, first + i).address;
    return store->ops->prefetch == NULL || store->ops->prefetch(store, addresses, count, error);
}

static bool visit_change(Slice *slice, const Change *change, GHashTable *visited, GError **error)
{
    if (address_carries_tallies(&change->address) || g_hash_table_contains(visited, &change->address))
        return true;
    g_autoptr(GString) body = g_string_new(NULL);
    g_autoptr(GError) cause = NULL;
    int64_t revision = 0;
    if (slice->store->ops->load(slice->store, &change->address, &revision, body, &cause)) {
        /* The log has its latest revision further on. */
        if (revision != change->revision && revision_covers(revision, change->revision))
            return true;
        slice->records += revision != 0;
        slice->visit(slice, &change->address, revision, body, &cause);
    }
    g_hash_table_add(visited, (void *)&change->address);
    if (cause != NULL && cause->code != PAWL_ERROR_DAMAGED) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    if (cause != NULL)
        put_damage(slice->rows, &(HintKey){.address = change->address}, 1, cause->message);
    return true;
}

static bool read_slice(Slice *slice, ChangeCursors *cursors, GError **error)
{
    Store *store = slice->store;
    ChangeCursors past_all = *cursors;
    ChangeCursors forgotten;
    g_autoptr(GArray) changes = g_array_new(FALSE, FALSE, sizeof(Change));
    if (!store->ops->changes(store, &past_all, SLICE_CHANGES, changes, error) ||
        !store->ops->last_forgotten(store, &forgotten, error))
        return false;
    g_autoptr(GHashTable) visited = address_table_new(NULL);
    int64_t deadline = deadline_in(MAX(slice->hold, SLICE_MILLISECONDS));
    guint next = 0;
    for (; next < changes->len && slice->rows->len < SLICE_BYTES; next++) {
        const Change *change = &g_array_index(changes, Change, next);
        bool begins_batch = next % PREFETCH_RECORDS == 0;
        if (begins_batch && next > 0 && g_get_monotonic_time() > deadline)
            break;
        if ((begins_batch && !prefetch(store, changes, next, error)) || !visit_change(slice, change, visited, error))
            return false;
        cursors->of[address_partition(&change->address)] = change->cursor;
    }
    pack_array(slice->rows, 5);
    pack_int(slice->rows, SURVEY_PLACE);
    pack_int(slice->rows, next == changes->len && next < SLICE_CHANGES);
    pack_int(slice->rows, slice->records);
    pack_cursors(slice->rows, next == changes->len ? &past_all : cursors);
    pack_cursors(slice->rows, &forgotten);
    return true;
}

static bool put_record(Slice *slice, const Address *address, int64_t revision, const GString *body, GError **error)
{
    g_autoptr(GArray) names = g_array_new(FALSE, FALSE, sizeof(ChunkName));
    if (revision != 0 && body_may_have_chunks(body->str, body->len) &&
        !slice->store->ops->list_chunks(slice->store, address, names, error))
        return false;
    g_array_sort(names, (GCompareFunc)chunk_name_compare);
    g_autoptr(GString) packed = g_string_new(NULL);
    FOR_EACH_IN (ChunkName, name, names) {
        pack_int(packed, name->kind);
        pack_int(packed, name->number);
    }
    pack_array(slice->rows, 5);
    pack_int(slice->rows, SURVEY_RECORD);
    pack_bytes(slice->rows, address, sizeof *address);
    pack_int(slice->rows, revision);
    pack_bytes(slice->rows, body->str, body->len);
    pack_bytes(slice->rows, packed->str, packed->len);
    return true;
}

bool answer_records(Reading *fields, Store *store, GString *rows, GError **error)
{
    ChangeCursors cursors;
    take_cursors(fields, &cursors);
    Slice slice = {store, rows, take_int(fields), .visit = put_record};
    *fields->is_bad |= slice.hold < 0 || slice.hold > SURVEY_HOLD_MAX;
    if (*fields->is_bad)
        return false;
    int64_t held_until = deadline_in(slice.hold);
    if (!read_slice(&slice, &cursors, error))
        return false;
    int64_t left = held_until - g_get_monotonic_time();
    if (left > 0)
        g_usleep((gulong)left);
    return true;
}

static bool has_hint(Store *store, const Hint *hint, bool *is_there, GError **error)
{
    HintScan scan = {hint->group, hint->key, hint->key, 1};
    scan.after.item--;
    g_autoptr(GArray) keys = g_array_new(FALSE, FALSE, sizeof(HintKey));
    PartitionSet focus = store->focus;
    store->focus = partitions_of(&hint->key.address);
    bool is_read = store->ops->scan(store, &scan, keys, error);
    store->focus = focus;
    *is_there = keys->len > 0;
    return is_read;
}

static bool put_inspection(Slice *slice, const Address *address, G_GNUC_UNUSED int64_t revision,
                           G_GNUC_UNUSED const GString *body, GError **error)
{
    g_auto(Inspection) inspection = {0};
    if (!inspect_record(slice->store, address, &inspection, error))
        return false;
    if (inspection.damage != NULL)
        put_damage(slice->rows, &(HintKey){.address = *address}, inspection.id.ordinal, inspection.damage->data);
    if (inspection.damage != NULL || inspection.record == NULL)
        return true;
    Write wanted = {.address = *address};
    bool is_well = inspection_hints(slice->store, &inspection, &wanted, error);
    for (guint i = 0; is_well && i < array_size(wanted.hints); i++) {
        const Hint *hint = &g_array_index(wanted.hints, HintChange, i).hint;
        bool is_there = hint->group->data[0] == GROUP_UNDELIVERABLE[0] && hint->key.order == 0;
        is_well = is_there || has_hint(slice->store, hint, &is_there, error);
        if (is_well && !is_there)
            put_hint_damage(slice->rows, hint, inspection.id.ordinal, "lacks its entry");
        if (is_there)
            group_sum_add(group_sum_of(slice->groups, hint->group), &hint->key);
    }
    write_clear(&wanted);
    return is_well;
}

bool answer_inspections(Reading *fields, Store *store, GString *rows, GError **error)
{
    ChangeCursors cursors;
    take_cursors(fields, &cursors);
    g_autoptr(GHashTable) groups = text_table_new(g_free);
    if (*fields->is_bad || !read_slice(&(Slice){store, rows, 0, put_inspection, groups, 0}, &cursors, error))
        return false;
    FOR_EACH_KEY (Text, group, groups) {
        const GroupSum *sum = g_hash_table_lookup(groups, group);
        pack_array(rows, 4);
        pack_int(rows, SURVEY_GROUP);
        pack_text(rows, group);
        pack_int(rows, sum->count);
        pack_int(rows, (int64_t)sum->hashes);
    }
    return true;
}

bool answer_strays(Reading *fields, Store *store, GString *rows, GError **error)
{
    g_autoptr(Text) group = take_text(fields);
    HintScan scan = {group, take_key(fields), HINT_KEY_LAST, SLICE_HINTS};
    g_autoptr(GArray) keys = g_array_new(FALSE, FALSE, sizeof(HintKey));
    if (*fields->is_bad || group == NULL || !store->ops->scan(store, &scan, keys, error))
        return false;
    g_auto(HintJudge) judge = {0};
    int64_t deadline = deadline_in(SLICE_MILLISECONDS);
    for (guint i = 0; i < keys->len; i++) {
        Hint hint = {group, g_array_index(keys, HintKey, i)};
        bool is_wanted;
        if (!inspect_hint(store, &hint, &judge, &is_wanted, error))
            return false;
        if (!is_wanted)
            put_hint_damage(rows, &hint, MAX(judge.record->run.ordinal, 1), "has a stray entry for it");
        /* The next slice would have to read this record again. */
        bool stays =
            i + 1 < keys->len && address_equal(&hint.key.address, &g_array_index(keys, HintKey, i + 1).address);
        if (i + 1 == SLICE_HINTS || (!stays && g_get_monotonic_time() > deadline)) {
            pack_array(rows, 4);
            pack_int(rows, SURVEY_NEXT);
            pack_key(rows, &hint.key);
            break;
        }
    }
    return true;
}

bool answer_discard(Reading *fields, Store *store, G_GNUC_UNUSED GString *rows, GError **error)
{
    Write removal = unpack_write(take_array(fields));
    *fields->is_bad |= !removal.removes || !partitions_have(&store->focus, address_partition(&removal.address));
    if (!*fields->is_bad)
        store->ops->commit(store, &removal, 1, error);
    bool is_committed = removal.outcome == WRITE_COMMITTED;
    write_clear(&removal);
    return *error == NULL && (is_committed || fail(error, PAWL_ERROR_STORAGE, "the record has changed meanwhile"));
}
