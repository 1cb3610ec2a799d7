/* What a store gives back: bodies, chunks, variables, journal rows and rosters. */
#include "play.h"
#include "rig.h"
#include "values.h"

#include "api/connection/replay.h"
#include "base/packed_write.h"
#include "bpmn/history/history.h"
#include "bpmn/value/forms.h"
#include "cluster/roster.h"
#include "core/all_hints.h"
#include "core/body.h"
#include "core/outline.h"
#include "search/documents/document.h"

static const Address ADDRESS = {{1}};

static const Catalog *example_catalog(void)
{
    static Catalog *catalog;
    if (catalog == NULL) {
        g_autoptr(Text) file = read_file("tests/fuzz/inputs/waits.bpmn");
        catalog = play_deploy("a.bpmn", file);
    }
    return catalog;
}

/* The body stands for its earlier run too. */
static Text *read_chunk(void *body, ChunkName name)
{
    return name.kind == CHUNK_RUN && name.number == 1 ? text_ref(body) : NULL;
}

static bool take_field(G_GNUC_UNUSED void *context, G_GNUC_UNUSED const Field *field, Value *scalar)
{
    text_unref(scalar_key(scalar));
    return true;
}

static bool take_document(G_GNUC_UNUSED void *context, Document *document)
{
    document_visit_all(document, take_field, NULL);
    return true;
}

static void search_body(const Text *body)
{
    Overlay nothing;
    overlay_init(&nothing, 0);
    MemoryStore store = memory_store(&nothing, false);
    GError *error = NULL;
    StoredRecord stored = {&store.store, ADDRESS, 1, body->data, body->size};
    check_outcome(visit_documents(&stored, NULL, 0, take_document, NULL, &error), &error);
    overlay_clear(&nothing);
}

static void run_body(Text *body)
{
    body_may_have_chunks(body->data, body->size);
    search_body(body);
    g_autoptr(GPtrArray) stubs = g_ptr_array_new_with_free_func((GDestroyNotify)text_unref);
    GError *error = NULL;
    g_autoptr(Record) record = record_decode(&ADDRESS, 1, body->data, body->size, stubs, &error);
    if (!check_outcome(record != NULL, &error))
        return;
    Write hints = {.address = ADDRESS};
    record_change_all_hints(record, 1, read_chunk, body, &hints, true);
    write_clear(&hints);
    /* The engine steps no record whose large values it lacks. */
    if (stubs->len > 0)
        return;
    g_autoptr(GString) out = g_string_new(NULL);
    if (record_wants_decision(record))
        pack_activation(out, record, true);
    play_on(&(Play){.catalog = example_catalog(), .record = record, .now = NOW + 60 * SECOND});
}

/* A page of history, as it is replayed and as Camunda's history is made of it. */
static void run_page(Text *page)
{
    g_auto(Unpacker) unpacker;
    unpacker_init(&unpacker, page->data, page->size);
    g_autoptr(History) history = history_new(example_catalog());
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(GPtrArray) stubs = g_ptr_array_new_with_free_func((GDestroyNotify)text_unref);
    while (unpacker_has_more(&unpacker)) {
        g_auto(Entry) entry;
        if (!entry_read(&unpacker, &entry, stubs) || stubs->len > 0)
            return;
        pack_replay_item(out, &entry, NULL);
        history_add(history, &entry);
    }
    history_finish(history);
}

static void run_variable(Text *stored)
{
    g_autoptr(Value) value = value_load(stored);
    if (value != NULL)
        check_value(value, true);
}

static bool unpack_next(Unpacker *unpacker, Write *write)
{
    msgpack_object value;
    bool is_bad = !unpacker_next(unpacker, &value);
    *write = is_bad ? (Write){0} : unpack_write(reading_of(&value, &is_bad));
    return !is_bad;
}

static void check_write(const Write *write)
{
    g_autoptr(GString) packed = g_string_new(NULL);
    pack_write(packed, write);
    g_auto(Unpacker) unpacker;
    unpacker_init(&unpacker, packed->str, packed->len);
    Write again;
    g_assert(unpack_next(&unpacker, &again));
    g_autoptr(GString) repacked = g_string_new(NULL);
    pack_write(repacked, &again);
    g_assert(g_string_equal(packed, repacked));
    write_clear(&again);
}

/* A row is a run of packed writes. */
static void run_journal_row(Text *row)
{
    Overlay overlay;
    overlay_init(&overlay, 0);
    g_auto(Unpacker) unpacker;
    unpacker_init(&unpacker, row->data, row->size);
    for (bool is_sound = true; is_sound && unpacker_has_more(&unpacker);) {
        Write write;
        is_sound = unpack_next(&unpacker, &write);
        if (is_sound) {
            check_write(&write);
            overlay_apply(&overlay, &write);
        }
        write_clear(&write);
    }
    g_autoptr(GArray) counts = group_counts_new();
    overlay_count_groups(&overlay, ALL_PARTITIONS, "", counts);
    g_autoptr(GArray) tallies = tally_array_new();
    overlay_tallies(&overlay, &(TallyScan){"", TALLY_SCALES[1].width, 0}, tallies);
    overlay_clear(&overlay);
}

static void run_roster(Text *input)
{
    GError *error = NULL;
    g_autoptr(Roster) roster = roster_unpack(input, &error);
    if (!check_outcome(roster != NULL, &error))
        return;
    g_autoptr(Text) packed = roster_pack(roster);
    g_autoptr(Roster) again = roster_unpack(packed, NULL);
    g_assert(again != NULL);
    g_autoptr(Text) repacked = roster_pack(again);
    g_assert(text_equal(packed, repacked));
    roster_remove_member(roster, 1);
}

static int append_packed(void *out, const char *bytes, size_t size)
{
    g_string_append_len(out, bytes, (gssize)size);
    return 0;
}

/* As earlier releases have stored it. A checksum would refuse nearly every mutation before anything else saw it. */
static GString *without_seals(const char *bytes, size_t size)
{
    GString *out = g_string_new(NULL);
    g_auto(Unpacker) unpacker;
    unpacker_init(&unpacker, bytes, size);
    msgpack_object value;
    while (unpacker_has_more(&unpacker) && unpacker_next(&unpacker, &value)) {
        if (value.type == MSGPACK_OBJECT_BIN) {
            g_autoptr(GString) snapshot = without_seals(value.via.bin.ptr, value.via.bin.size);
            pack_bytes(out, snapshot->str, snapshot->len);
            continue;
        }
        msgpack_object_map *map = &value.via.map;
        for (uint32_t i = 1; value.type == MSGPACK_OBJECT_MAP && i < map->size; i++) {
            if (map->ptr[i].key.via.u64 == map->ptr[i - 1].key.via.u64)
                memmove(&map->ptr[i - 1], &map->ptr[i], (map->size-- - i) * sizeof *map->ptr);
        }
        msgpack_pack_object(&(msgpack_packer){out, append_packed}, value);
    }
    return out;
}

static void sow_both_forms(SeedTaker take, char letter, const char *bytes, size_t size)
{
    g_autoptr(GString) plain = without_seals(bytes, size);
    take(letter, bytes, size);
    take(letter, plain->str, plain->len);
}

/* The body as it is, its entries as a page, and the same state as a snapshot. */
static void sow_body(SeedTaker take, const char *body, size_t size)
{
    g_autoptr(Record) record = record_decode(&ADDRESS, 1, body, size, NULL, NULL);
    sow_both_forms(take, 'b', body, size);
    sow_both_forms(take, 'h', record->tail->str, record->tail->len);
    record->has_traces = true;
    Write write = record_take_write(record, NOW);
    sow_both_forms(take, 'b', write.bytes->data, write.bytes->size);
    write_clear(&write);
}

static void sow_write(void *rig, const Write *write)
{
    SeedTaker take = *(SeedTaker *)((Rig *)rig)->watcher.context;
    g_autoptr(GString) row = g_string_new(NULL);
    pack_write(row, write);
    take('j', row->str, row->len);
    const GString *body = overlay_find(&((Rig *)rig)->overlay, &write->address)->bytes;
    sow_body(take, body->str, body->len);
}

static void sow_roster(SeedTaker take)
{
    g_autoptr(Roster) roster = roster_new();
    g_autoptr(Text) name = text_from("name");
    roster->mark = roster->cluster = roster->shard = 1;
    g_array_append_vals(roster->shards, &(ShardEntry){.id = 1, .set = 1, .mark = 1, .label = text_ref(name)}, 1);
    roster_add_member(roster, &(Member){1, 1, name, name});
    roster->partitions[7].state = PARTITION_ACTIVE;
    roster_set_holder(roster, 7, 1);
    g_autoptr(Text) packed = roster_pack(roster);
    take('r', packed->data, packed->size);
}

static SeedTaker model_taker;

static void sow_model_body(G_GNUC_UNUSED char letter, const void *body, size_t size)
{
    sow_body(model_taker, body, size);
}

static void sow(SeedTaker take)
{
    Rig rig;
    rig_start(&rig, 1, (RigWatcher){.on_write = sow_write, .context = (void *)&take});
    rig_converse(&rig, conversation());
    rig_stop(&rig);
    model_taker = take;
    play_process(example_catalog(), catalog_definitions(example_catalog(), DEFINITION_PROCESS)->pdata[0],
                 sow_model_body);
    g_autoptr(GArray) variables = sample_variables();
    for (guint i = 0; i < variables->len; i++) {
        g_autoptr(Text) stored = value_store(g_array_index(variables, NamedValue, i).value);
        take('v', stored->data, stored->size);
    }
    sow_roster(take);
}

const FuzzTarget records_target = {
    "records",
    (const Parser[]){
        {'b', run_body}, {'h', run_page}, {'v', run_variable}, {'j', run_journal_row}, {'r', run_roster}, {0}},
    sow};
