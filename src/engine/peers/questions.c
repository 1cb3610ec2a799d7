#include "engine/peers/questions.h"

#include "base/containers.h"
#include "base/error.h"
#include "base/limits.h"
#include "engine/models/value_seek.h"
#include "engine/peers/peers.h"
#include "engine/peers/surveys.h"
#include "engine/queries.h"

#define PIECES_BYTES (2 * MIB)

void pack_piece(GString *out, const Piece *piece)
{
    pack_array(out, 3);
    pack_bytes(out, &piece->address, sizeof piece->address);
    pack_int(out, piece->chunk.kind);
    pack_int(out, piece->chunk.number);
}

Piece take_piece(Reading *fields)
{
    Reading members = take_array(fields);
    Piece piece;
    take_fixed(&members, &piece.address, sizeof piece.address);
    piece.chunk.kind = take_int(&members);
    piece.chunk.number = take_int(&members);
    return piece;
}

static Text *take_name(Reading *fields)
{
    msgpack_object_bin bytes = take_bytes(fields);
    return text_new(bytes.ptr, bytes.size);
}

static bool put_piece(Store *store, const Piece *piece, GString *rows, GError **error)
{
    g_autoptr(GString) body = g_string_new(NULL);
    g_autoptr(Text) chunk = NULL;
    int64_t revision = 0;
    bool is_body = piece->chunk.kind == PIECE_BODY.kind;
    g_autoptr(GError) cause = NULL;
    if (is_body)
        store->ops->load(store, &piece->address, &revision, body, &cause);
    else
        store->ops->load_chunk(store, &piece->address, piece->chunk, &chunk, &cause);
    if (cause != NULL && cause->code != PAWL_ERROR_DAMAGED) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    /* A failure would pass for an outage. An empty body, like a missing chunk, tells the asker that it is damaged. */
    if (cause != NULL && is_body) {
        revision = 1;
        g_string_truncate(body, 0);
    }
    pack_array(rows, 3);
    pack_piece(rows, piece);
    pack_int(rows, revision);
    if (is_body)
        pack_bytes(rows, body->str, body->len);
    else if (chunk != NULL)
        pack_bytes(rows, chunk->data, chunk->size);
    else
        pack_nil(rows);
    return true;
}

static bool answer_pieces(Reading *fields, Store *store, GString *rows, GError **error)
{
    g_autoptr(GArray) pieces = pieces_new();
    g_autoptr(GArray) records = g_array_new(FALSE, FALSE, sizeof(Address));
    for (Reading asked = take_array(fields); asked.left > 0;) {
        Piece piece = take_piece(&asked);
        if (!partitions_have(&store->focus, address_partition(&piece.address)))
            continue;
        g_array_append_val(pieces, piece);
        if (piece.chunk.kind == PIECE_BODY.kind)
            g_array_append_val(records, piece.address);
    }
    if (records->len > 1 && store->ops->prefetch != NULL &&
        !store->ops->prefetch(store, (const Address *)(void *)records->data, records->len, error))
        return false;
    for (guint i = 0; i < pieces->len && rows->len < PIECES_BYTES; i++) {
        if (!put_piece(store, &g_array_index(pieces, Piece, i), rows, error))
            return false;
    }
    return true;
}

static bool answer_chunk_names(Reading *fields, Store *store, GString *rows, GError **error)
{
    Address address;
    take_fixed(fields, &address, sizeof address);
    g_autoptr(GArray) names = g_array_new(FALSE, FALSE, sizeof(ChunkName));
    if (*fields->is_bad || !store->ops->list_chunks(store, &address, names, error))
        return false;
    for (guint i = 0; i < names->len; i++) {
        pack_array(rows, 2);
        pack_int(rows, g_array_index(names, ChunkName, i).kind);
        pack_int(rows, g_array_index(names, ChunkName, i).number);
    }
    return true;
}

/* The groups under `prefixes` that are not in `known`. */
static bool put_strangers(Store *store, Reading prefixes, GHashTable *known, const HintScan *scan, GString *rows,
                          GError **error)
{
    g_autoptr(GArray) strangers = group_counts_new();
    while (prefixes.left > 0) {
        g_autoptr(Text) prefix = take_name(&prefixes);
        g_autoptr(GArray) counts = group_counts_new();
        if (!store->ops->count_groups(store, prefix->data, counts, error))
            return false;
        for (guint i = 0; i < counts->len; i++) {
            Text *group = g_array_index(counts, GroupCount, i).group;
            if (g_hash_table_add(known, text_ref(group)))
                g_array_append_vals(strangers, &(GroupCount){.group = text_ref(group)}, 1);
        }
    }
    g_autoptr(GArray) hints = query_hints_of_each(store, strangers, scan, error);
    for (guint i = 0; i < array_size(hints); i++) {
        const Hint *hint = &g_array_index(hints, Hint, i);
        pack_array(rows, 5);
        pack_int(rows, -1);
        pack_key(rows, &hint->key);
        pack_text(rows, hint->group);
    }
    return hints != NULL;
}

static bool answer_hints(Reading *fields, Store *store, GString *rows, GError **error)
{
    g_autoptr(GArray) groups = group_counts_new();
    g_autoptr(GHashTable) indexes = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) known = text_table_new(NULL);
    for (Reading names = take_array(fields); names.left > 0;) {
        GroupCount group = {.group = take_name(&names)};
        g_hash_table_add(known, text_ref(group.group));
        g_hash_table_insert(indexes, group.group, GUINT_TO_POINTER(groups->len));
        g_array_append_val(groups, group);
    }
    HintScan scan = {.after = take_key(fields)};
    scan.until = take_key(fields);
    scan.limit = (size_t)take_int(fields);
    bool is_for_each = take_int(fields) != 0;
    Reading prefixes = take_array(fields);
    for (Reading unwanted = take_array(fields); unwanted.left > 0;)
        g_hash_table_add(known, take_name(&unwanted));
    if (*fields->is_bad || !put_strangers(store, prefixes, known, &scan, rows, error))
        return false;
    g_autoptr(GArray) hints = (is_for_each ? query_hints_of_each : query_hints)(store, groups, &scan, error);
    for (guint i = 0; i < array_size(hints); i++) {
        const Hint *hint = &g_array_index(hints, Hint, i);
        pack_array(rows, 4);
        pack_int(rows, GPOINTER_TO_UINT(g_hash_table_lookup(indexes, hint->group)));
        pack_key(rows, &hint->key);
    }
    return hints != NULL;
}

static bool answer_counts(Reading *fields, Store *store, GString *rows, GError **error)
{
    Reading prefixes = take_array(fields);
    for (int64_t index = 0; prefixes.left > 0; index++) {
        g_autoptr(Text) prefix = take_name(&prefixes);
        g_autoptr(GArray) counts = group_counts_new();
        if (*fields->is_bad || !store->ops->count_groups(store, prefix->data, counts, error))
            return false;
        for (guint i = 0; i < counts->len; i++) {
            const GroupCount *count = &g_array_index(counts, GroupCount, i);
            pack_array(rows, 3);
            pack_int(rows, index);
            pack_bytes(rows, count->group->data, count->group->size);
            pack_int(rows, count->count);
        }
    }
    return true;
}

static bool answer_tidy(G_GNUC_UNUSED Reading *fields, Store *store, G_GNUC_UNUSED GString *rows, GError **error)
{
    return store->ops->tidy(store, true, error);
}

static bool answer_tallies(Reading *fields, Store *store, GString *rows, GError **error)
{
    g_autoptr(Text) prefix = take_name(fields);
    TallyScan scan = {prefix->data, .width = take_int(fields)};
    scan.from = take_int(fields);
    bool has_scale = false;
    for (size_t i = 0; i < G_N_ELEMENTS(TALLY_SCALES); i++)
        has_scale |= TALLY_SCALES[i].width == scan.width;
    *fields->is_bad |= !has_scale;
    g_autoptr(GArray) tallies = tally_array_new();
    if (*fields->is_bad || !store->ops->tallies(store, &scan, tallies, error))
        return false;
    for (guint i = 0; i < tallies->len; i++) {
        const Tally *tally = &g_array_index(tallies, Tally, i);
        pack_array(rows, 4);
        pack_bytes(rows, tally->group->data, tally->group->size);
        pack_int(rows, tally->time);
        pack_int(rows, tally->item);
        pack_int(rows, tally->amount);
    }
    return true;
}

/* A question whose kind has been read, and whose other fields are next. */
typedef struct {
    Unpacker unpacker;
    msgpack_object array;
    bool is_bad;
    Reading fields;
} Opening;

static void opening_clear(Opening *opening)
{
    unpacker_clear(&opening->unpacker);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Opening, opening_clear)

static QuestionKind open_question(Opening *opening, const Text *question)
{
    unpacker_init(&opening->unpacker, question->data, question->size);
    opening->array = (msgpack_object){0};
    opening->is_bad = !unpacker_next(&opening->unpacker, &opening->array);
    opening->fields = reading_of(&opening->array, &opening->is_bad);
    int64_t kind = take_int(&opening->fields);
    return opening->is_bad || kind < 0 || kind >= QUESTION_KINDS ? QUESTION_KINDS : (QuestionKind)kind;
}

QuestionKind question_kind(const Text *question)
{
    g_auto(Opening) opening;
    return open_question(&opening, question);
}

bool question_answer(const Text *question, Store *store, GString *rows, GError **error)
{
    static bool (*const ANSWERS[QUESTION_KINDS])(Reading *, Store *, GString *, GError **) = {
        [QUESTION_PIECES] = answer_pieces,   [QUESTION_CHUNK_NAMES] = answer_chunk_names,
        [QUESTION_HINTS] = answer_hints,     [QUESTION_COUNTS] = answer_counts,
        [QUESTION_TIDY] = answer_tidy,       [QUESTION_TALLIES] = answer_tallies,
        [QUESTION_RECORDS] = answer_records, [QUESTION_INSPECTIONS] = answer_inspections,
        [QUESTION_STRAYS] = answer_strays,   [QUESTION_DISCARD] = answer_discard,
        [QUESTION_VALUES] = answer_values,
    };
    g_auto(Opening) opening;
    QuestionKind kind = open_question(&opening, question);
    if (kind != QUESTION_KINDS && ANSWERS[kind](&opening.fields, store, rows, error) && !opening.is_bad)
        return true;
    return *error == NULL && fail(error, PAWL_ERROR_STORAGE, "a node cannot read what another has asked of it");
}
