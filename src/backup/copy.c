/* It follows the change log from its start, in rounds, and gives the copy each record as a mirror gets it. A round in
 * which every lane reaches the end of its log leaves the copy with each lane as it was when that lane answered. With
 * several lanes, that is not enough: one may have settled a message that another had yet to receive. So each is then
 * asked to commit nothing for a moment while it answers. If the whole round took less than two such moments, they had
 * an instant in common, and the copy is of that instant. No two clocks are compared, and no lane waits to be released.
 */
#include "backup/copy.h"

#include "access/access.h"
#include "bpmn/catalog/catalog.h"
#include "cluster/transfer/image.h"
#include "cluster/transfer/internal.h"
#include "core/hints.h"

#define HOLD_MIN 10
/* Of rounds that hold commits and still leave the copy short. */
#define HOLDS_MAX 20
#define PREFETCH_CHUNKS 64

typedef struct {
    Source *source;
    GArray *targets;
    Copied *copied;
    Store *view;
    GPtrArray *paths;
    ChangeCursors cursors;
    ChangeCursors forgotten;
    int64_t shards[PARTITIONS]; /* Whose logs the cursors are in. */

    /* Of one round. */
    GArray *originals;
    PartitionSet answering;
    unsigned answers;
    bool has_ended;
    bool is_whole;
    const char *upset; /* Why it cannot go on. */
} Copying;

static bool take_answer(void *context, const Answer *answer)
{
    Copying *copying = context;
    copying->answers++;
    copying->answering = answer->partitions;
    FOR_EACH_PARTITION (partition, &answer->partitions) {
        if (copying->shards[partition] != 0 && copying->shards[partition] != answer->shard)
            copying->upset = "a partition has moved to another store";
        copying->shards[partition] = answer->shard;
    }
    return true;
}

static void take_record(Copying *copying, Reading *row)
{
    Image image = {.chunks = g_array_new(FALSE, FALSE, sizeof(Chunk))};
    take_fixed(row, &image.address, sizeof image.address);
    image.revision = take_int(row);
    msgpack_object_bin body = take_bytes(row);
    image.body = g_string_new_len(body.ptr, body.size);
    msgpack_object_bin packed = take_bytes(row);
    g_auto(Unpacker) names;
    unpacker_init(&names, packed.ptr, packed.size);
    while (!*row->is_bad && unpacker_has_more(&names)) {
        Chunk chunk = {0};
        msgpack_object value;
        *row->is_bad = !unpacker_next(&names, &value) || !unpack_int(&value, &chunk.name.kind) ||
                       !unpacker_next(&names, &value) || !unpack_int(&value, &chunk.name.number);
        g_array_append_val(image.chunks, chunk);
    }
    g_array_append_val(copying->originals, image);
}

static void take_place(Copying *copying, Reading *row)
{
    ChangeCursors reached;
    ChangeCursors forgotten;
    copying->has_ended &= take_int(row) != 0;
    take_int(row);
    take_cursors(row, &reached);
    take_cursors(row, &forgotten);
    FOR_EACH_PARTITION (partition, &copying->answering) {
        int64_t cursor = copying->cursors.of[partition];
        if (cursor > 0 && forgotten.of[partition] > MAX(cursor, copying->forgotten.of[partition]))
            copying->upset = "records have been removed that it may have copied";
        copying->cursors.of[partition] = reached.of[partition];
        copying->forgotten.of[partition] = forgotten.of[partition];
    }
}

static void take_row(void *context, Reading *row)
{
    int64_t kind = take_int(row);
    if (kind == SURVEY_RECORD)
        take_record(context, row);
    else if (kind == SURVEY_PLACE)
        take_place(context, row);
    else
        ((Copying *)context)->copied->unreadable++;
}

static void prefetch_chunks(Store *view, const Image *original, const Image *copy)
{
    g_autoptr(GArray) missing = chunks_without(original->chunks, copy->chunks);
    g_autoptr(GArray) pieces = pieces_new();
    for (guint i = 0; i < MIN(missing->len, PREFETCH_CHUNKS); i++)
        g_array_append_vals(pieces, &(Piece){original->address, g_array_index(missing, Chunk, i).name}, 1);
    if (pieces->len > 1)
        view_prefetch(view, pieces);
}

/* A damaged record is copied with no hints. But a store that does not list its tokens would seem never to have had
 * any, and be open. */
static void keep_tokens_listed(const Image *original, Write *write)
{
    g_autoptr(Text) space = text_from(TOKENS_SPACE);
    InstanceId tokens = catalog_run(space);
    if (!address_equal(&original->address, &tokens.address))
        return;
    g_autoptr(Text) group = GROUP(GROUP_CATALOGS, space);
    write_change_hint(write, &(Hint){group, {0, tokens.address, tokens.ordinal}}, true);
}

static bool copy_record(Copying *copying, Path *path, const Image *original, const Image *copy, GArray *writes,
                        GError **error)
{
    prefetch_chunks(copying->view, original, copy);
    guint before = writes->len;
    if (!image_catch_up(path, original, copy, writes, error))
        return false;
    if (writes->len > before && copy->revision == 0 && array_size(g_array_index(writes, Write, before).hints) == 0)
        keep_tokens_listed(original, &g_array_index(writes, Write, before));
    /* Otherwise it has lost a chunk since, and comes again. */
    copying->is_whole &= writes->len > before;
    copying->copied->records += writes->len > before ? (original->revision != 0) - (copy->revision != 0) : 0;
    return true;
}

static bool flush(Path *path, GArray *writes, GError **error)
{
    return path_commit(path, writes, false, error) &&
           path->stores[TARGET]->ops->tidy(path->stores[TARGET], false, error);
}

static bool copy_share(Copying *copying, Path *path, GError **error)
{
    g_autoptr(GPtrArray) originals = g_ptr_array_new();
    g_autoptr(GArray) addresses = g_array_new(FALSE, FALSE, sizeof(Address));
    FOR_EACH_IN (Image, original, copying->originals) {
        if (partitions_have(&path->partitions, address_partition(&original->address))) {
            g_ptr_array_add(originals, original);
            g_array_append_val(addresses, original->address);
        }
    }
    g_autoptr(GArray) writes = write_array_new();
    for (size_t next = 0, bytes = 0; next < addresses->len;) {
        g_autoptr(GArray) copies = image_array_new();
        if (!images_read(path, TARGET, &g_array_index(addresses, Address, next), addresses->len - next, copies, error))
            return false;
        FOR_EACH_IN (Image, copy, copies) {
            const Image *original = originals->pdata[next++];
            guint before = writes->len;
            if (copy->revision != original->revision && !copy_record(copying, path, original, copy, writes, error))
                return false;
            bytes += writes->len > before ? write_size(&g_array_index(writes, Write, before)) : 0;
            if (bytes >= VISIT_BYTES && !flush(path, writes, error))
                return false;
            bytes = writes->len == 0 ? 0 : bytes;
        }
    }
    return flush(path, writes, error);
}

static bool do_round(Copying *copying, int64_t hold, int64_t *took, GError **error)
{
    g_autoptr(GArray) originals = copying->originals = image_array_new();
    copying->answers = 0;
    copying->has_ended = copying->is_whole = true;
    Asking asking = {question_new(QUESTION_RECORDS, 2), ALL_PARTITIONS, LOSS_FAILS, take_answer, take_row, copying};
    pack_cursors(asking.question, &copying->cursors);
    pack_int(asking.question, hold);
    if (!view_ask((View *)copying->view, &asking, error))
        return false;
    *took = copying->source->took;
    if (copying->upset != NULL)
        return fail(error, PAWL_ERROR_BUSY, "%s", copying->upset);
    FOR_EACH_PATH (path, copying->paths) {
        if (!copy_share(copying, path, error))
            return false;
    }
    if (copying->source->tell_progress != NULL)
        copying->source->tell_progress(copying->copied->records);
    return true;
}

static bool copy_records(Copying *copying, GError **error)
{
    for (int64_t hold = 0, next_hold = HOLD_MIN, holds = 0, took; holds <= HOLDS_MAX; holds += hold > 0) {
        if (!do_round(copying, hold, &took, error))
            return false;
        copying->copied->hold = MAX(copying->copied->hold, hold);
        /* The eighth allows for clocks that run at different rates. */
        bool is_one_instant = copying->source->is_still || copying->answers == 1 || took + took / 8 + 1 < 2 * hold;
        if (copying->has_ended && copying->is_whole && is_one_instant)
            return true;
        if (hold > 0 || copying->has_ended)
            next_hold = MIN(MAX(hold + hold / 2, MAX(took, next_hold)), SURVEY_HOLD_MAX);
        hold = copying->has_ended && !is_one_instant ? next_hold : 0;
    }
    return fail(error, PAWL_ERROR_STORAGE, "the nodes answer too slowly to agree on one instant");
}

static bool copy_all(void *data, Store *view, GError **error)
{
    Copying *copying = data;
    g_autoptr(GPtrArray) paths = copying->paths = path_array_new();
    copying->view = view;
    FOR_EACH_IN (HeldStore, target, copying->targets)
        g_ptr_array_add(paths, path_new_direct(view, target->store, target->partitions));
    if (!copy_records(copying, error) || !tallies_copy(paths->pdata[0], error))
        return false;
    FOR_EACH_PATH (path, paths) {
        if (!path->stores[TARGET]->ops->tidy(path->stores[TARGET], true, error))
            return false;
    }
    return true;
}

bool copy_source(Source *source, GArray *targets, Copied *copied, GError **error)
{
    *copied = (Copied){0};
    return source_read(source, copy_all, &(Copying){source, targets, .copied = copied}, error);
}
