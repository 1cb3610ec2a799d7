/* The stored form is one MessagePack array:
 *     [format, mark, cluster, shard, secret, [[id, set, mark, label, [first partition, ...]], ...],
 *      [[tenure, node, url, peer address], ...], [[state, holder, epoch, goes to, cursor, stage] x 256]]
 * A holder is the member's place, counted from 1. Any of the arrays may grow at its end within a format, by fields that
 * an earlier release may ignore and drop. */
#include "cluster/roster.h"

#include "base/error.h"
#include "base/reading.h"

#define FORMAT 1

static void shard_entry_clear(void *entry)
{
    text_unref(((ShardEntry *)entry)->label);
}

static void member_clear(void *data)
{
    Member *member = data;
    text_unref(member->url);
    text_unref(member->peer_address);
}

Roster *roster_new(void)
{
    Roster *roster = g_new0(Roster, 1);
    roster->shards = g_array_new(FALSE, FALSE, sizeof(ShardEntry));
    roster->members = g_array_new(FALSE, FALSE, sizeof(Member));
    g_array_set_clear_func(roster->shards, shard_entry_clear);
    g_array_set_clear_func(roster->members, member_clear);
    return roster;
}

Roster *roster_copy(const Roster *roster)
{
    Roster *copy = roster_new();
    Roster empty = *copy;
    *copy = *roster;
    copy->shards = empty.shards;
    copy->members = empty.members;
    roster_learn_shards(copy, roster->shards);
    for (guint i = 0; i < roster->members->len; i++)
        roster_add_member(copy, &g_array_index(roster->members, Member, i));
    return copy;
}

void roster_free(Roster *roster)
{
    if (roster == NULL)
        return;
    g_array_unref(roster->shards);
    g_array_unref(roster->members);
    g_free(roster);
}

static void pack_ints(GString *out, const int64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        pack_int(out, numbers[i]);
}

static int64_t place_of(const Roster *roster, Tenure tenure)
{
    const Member *member = roster_member(roster, tenure);
    return member == NULL ? 0 : member - &g_array_index(roster->members, Member, 0) + 1;
}

Text *roster_pack(const Roster *roster)
{
    g_autoptr(GString) out = g_string_new(NULL);
    pack_array(out, 8);
    pack_ints(out, (int64_t[]){FORMAT, roster->mark, roster->cluster, roster->shard}, 4);
    pack_bytes(out, roster->secret, sizeof roster->secret);
    pack_array(out, roster->shards->len);
    for (guint i = 0; i < roster->shards->len; i++) {
        const ShardEntry *entry = &g_array_index(roster->shards, ShardEntry, i);
        pack_array(out, 5);
        pack_ints(out, (int64_t[]){entry->id, entry->set, entry->mark}, 3);
        pack_text(out, entry->label);
        pack_array(out, partitions_count(entry->first_partitions));
        FOR_EACH_PARTITION (partition, &entry->first_partitions)
            pack_int(out, partition);
    }
    pack_array(out, roster->members->len);
    for (guint i = 0; i < roster->members->len; i++) {
        const Member *member = &g_array_index(roster->members, Member, i);
        pack_array(out, 4);
        pack_ints(out, (int64_t[]){member->tenure, member->node}, 2);
        pack_text(out, member->url);
        pack_text(out, member->peer_address);
    }
    pack_array(out, PARTITIONS);
    for (const PartitionEntry *at = roster->partitions; at < roster->partitions + PARTITIONS; at++) {
        pack_array(out, 6);
        pack_ints(out,
                  (int64_t[]){at->state, place_of(roster, at->holder), at->epoch, at->goes_to, at->cursor, at->stage},
                  6);
    }
    return text_new(out->str, out->len);
}

static Text *take_string(Reading *fields)
{
    msgpack_object_bin bytes = take_bytes(fields);
    return text_new(bytes.ptr, bytes.size);
}

static void take_shards(Reading list, Roster *roster)
{
    while (list.left > 0 && !*list.is_bad) {
        Reading fields = take_array(&list);
        ShardEntry entry = {.id = take_int(&fields)};
        entry.set = take_int(&fields);
        entry.mark = take_int(&fields);
        entry.label = take_string(&fields);
        for (Reading first = take_array(&fields); first.left > 0;)
            partitions_add(&entry.first_partitions, (uint8_t)take_int(&first));
        g_array_append_val(roster->shards, entry);
    }
}

static void take_members(Reading list, Roster *roster)
{
    while (list.left > 0 && !*list.is_bad) {
        Reading fields = take_array(&list);
        Member member = {.tenure = take_int(&fields)};
        member.node = take_int(&fields);
        member.url = take_string(&fields);
        member.peer_address = take_string(&fields);
        *list.is_bad |= member.tenure <= 0 || member.node <= 0;
        g_array_append_val(roster->members, member);
    }
}

static void take_partitions(Reading list, Roster *roster)
{
    for (PartitionEntry *at = roster->partitions; at < roster->partitions + PARTITIONS; at++) {
        Reading fields = take_array(&list);
        int64_t state = take_int(&fields);
        int64_t place = take_int(&fields);
        *list.is_bad |= state < 0 || state > PARTITION_SEALED || place < 0 || place > roster->members->len;
        if (*list.is_bad)
            return;
        at->state = (PartitionState)state;
        at->holder = place == 0 ? 0 : g_array_index(roster->members, Member, place - 1).tenure;
        at->epoch = take_int(&fields);
        at->goes_to = take_int(&fields);
        at->cursor = take_int(&fields);
        at->stage = take_int(&fields);
    }
}

Roster *roster_unpack(const Text *packed, GError **error)
{
    g_auto(Unpacker) unpacker;
    unpacker_init(&unpacker, packed->data, packed->size);
    msgpack_object whole = {0};
    bool is_bad = !unpacker_next(&unpacker, &whole);
    Reading fields = reading_of(&whole, &is_bad);
    int64_t format = take_int(&fields);
    if (!is_bad && format > FORMAT) {
        fail(error, PAWL_ERROR_INVALID, "its roster has format %" PRId64 ", which needs a later release of Pawl",
             format);
        return NULL;
    }
    g_autoptr(Roster) roster = roster_new();
    roster->mark = take_int(&fields);
    roster->cluster = take_int(&fields);
    roster->shard = take_int(&fields);
    take_fixed(&fields, roster->secret, sizeof roster->secret);
    take_shards(take_array(&fields), roster);
    take_members(take_array(&fields), roster);
    take_partitions(take_array(&fields), roster);
    if (is_bad || (roster->cluster != 0 && roster_shard(roster, roster->shard) == NULL)) {
        fail(error, PAWL_ERROR_INVALID, "its roster is damaged");
        return NULL;
    }
    return g_steal_pointer(&roster);
}

const ShardEntry *roster_shard(const Roster *roster, ShardId id)
{
    for (guint i = 0; i < roster->shards->len; i++) {
        if (g_array_index(roster->shards, ShardEntry, i).id == id)
            return &g_array_index(roster->shards, ShardEntry, i);
    }
    return NULL;
}

const ShardEntry *roster_shard_marked(const Roster *roster, int64_t mark)
{
    for (guint i = 0; i < roster->shards->len; i++) {
        if (g_array_index(roster->shards, ShardEntry, i).mark == mark)
            return &g_array_index(roster->shards, ShardEntry, i);
    }
    return NULL;
}

const Member *roster_member(const Roster *roster, Tenure tenure)
{
    for (guint i = 0; i < roster->members->len; i++) {
        if (g_array_index(roster->members, Member, i).tenure == tenure)
            return &g_array_index(roster->members, Member, i);
    }
    return NULL;
}

const Member *roster_member_on(const Roster *roster, NodeId node)
{
    for (guint i = roster->members->len; i-- > 0;) {
        if (g_array_index(roster->members, Member, i).node == node)
            return &g_array_index(roster->members, Member, i);
    }
    return NULL;
}

PartitionSet roster_in_state(const Roster *roster, PartitionState state)
{
    PartitionSet set = NO_PARTITIONS;
    for (unsigned partition = 0; partition < PARTITIONS; partition++) {
        if (roster->partitions[partition].state == state)
            partitions_add(&set, partition);
    }
    return set;
}

PartitionSet roster_held_by(const Roster *roster, Tenure tenure)
{
    PartitionSet set = NO_PARTITIONS;
    for (unsigned partition = 0; partition < PARTITIONS; partition++) {
        if (roster->partitions[partition].holder == tenure)
            partitions_add(&set, partition);
    }
    return set;
}

bool roster_learn_shards(Roster *roster, const GArray *entries)
{
    guint known = roster->shards->len;
    for (guint i = 0; i < entries->len; i++) {
        ShardEntry entry = g_array_index(entries, ShardEntry, i);
        if (roster_shard(roster, entry.id) != NULL)
            continue;
        guint place = roster->shards->len;
        while (place > 0 && g_array_index(roster->shards, ShardEntry, place - 1).id > entry.id)
            place--;
        text_ref(entry.label);
        g_array_insert_val(roster->shards, place, entry);
    }
    return roster->shards->len > known;
}

void roster_add_founder(Roster *roster, int64_t mark, const char *label, unsigned count)
{
    ShardEntry entry = {.id = roster->shards->len + 1, .set = 1, .mark = mark, .label = text_from(label)};
    for (unsigned partition = 0; partition < PARTITIONS; partition++) {
        if (partition * count / PARTITIONS == roster->shards->len)
            partitions_add(&entry.first_partitions, partition);
    }
    g_array_append_val(roster->shards, entry);
}

void roster_add_member(Roster *roster, const Member *member)
{
    Member copy = {member->tenure, member->node, text_ref(member->url), text_ref(member->peer_address)};
    g_array_append_val(roster->members, copy);
}

bool roster_remove_member(Roster *roster, Tenure tenure)
{
    int64_t place = place_of(roster, tenure);
    if (place == 0)
        return false;
    g_array_remove_index(roster->members, (guint)place - 1);
    PartitionSet held = roster_held_by(roster, tenure);
    FOR_EACH_PARTITION (partition, &held)
        roster_set_holder(roster, partition, 0);
    return true;
}

bool roster_is_being_restored(const Roster *roster)
{
    for (const PartitionEntry *at = roster->partitions; at < roster->partitions + PARTITIONS; at++) {
        if (at->state == PARTITION_INCOMING && at->cursor == CURSOR_RESTORING)
            return true;
    }
    return false;
}

void roster_set_holder(Roster *roster, unsigned partition, Tenure holder)
{
    PartitionEntry *placement = &roster->partitions[partition];
    placement->epoch += holder != 0 && placement->state == PARTITION_ACTIVE;
    placement->holder = holder;
}
