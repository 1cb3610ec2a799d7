/* pawl cluster: the nodes and shards, and which partitions each has. */
#include "base/partitions.h"
#include "cli/commands.h"
#include "cli/output/table.h"
#include "cli/output/terminal.h"
#include "cli/output/view.h"

#include <inttypes.h>
#include <stdio.h>

static GString *fetch_cluster(const Invocation *invocation, GError **error)
{
    Fragment cluster;
    return remote_get(invocation->remote, "/v1/cluster", &cluster, error) ? body_from(cluster) : NULL;
}

static int64_t count_items(Fragment array)
{
    int64_t count = 0;
    for (FragmentWalk walk = fragment_walk(array); fragment_next(&walk);)
        count++;
    return count;
}

static PartitionSet partitions_in_state(Fragment cluster, const char *state)
{
    PartitionSet all = NO_PARTITIONS;
    for (FragmentWalk walk = fragment_walk(fragment_get(cluster, "partitions")); fragment_next(&walk);) {
        g_autofree char *ranges = fragment_text(walk.value, "partitions");
        PartitionSet some;
        if (member_is_text(walk.value, "state", state) && ranges != NULL && partitions_parse(ranges, &some, NULL))
            all = partitions_joined(all, some);
    }
    return all;
}

static void print_unserved(Fragment cluster, const char *state, const char *label)
{
    PartitionSet set = partitions_in_state(cluster, state);
    g_autofree char *ranges = partitions_text(set);
    if (!partitions_are_none(set))
        terminal_print("%s: %s", label, ranges);
}

/* `subject` is a sentence for terminal_fill. */
static void print_problems(const char *subject, Fragment parts)
{
    for (FragmentWalk walk = fragment_walk(parts); fragment_next(&walk);) {
        g_autofree char *problem = fragment_text(walk.value, "problem");
        if (problem == NULL)
            continue;
        g_autofree char *name = terminal_fill(subject, walk.value);
        if (member_exists(walk.value, "downForMs"))
            terminal_print("%s has been down for %" PRId64 " s: %s", name,
                           member_integer(walk.value, "downForMs") / 1000, problem);
        else
            terminal_print("%s: %s", name, problem);
    }
}

static void print_transfers(Fragment cluster)
{
    Fragment moves = fragment_get(cluster, "moves");
    Fragment mirror = fragment_get(cluster, "mirror");
    if (!fragment_is_null(moves))
        terminal_print_filled(
            "Partitions to move: {left}, of which {copying} are being copied. Records copied: {recordsCopied}", moves);
    if (member_exists(moves, "problem"))
        terminal_print_filled("  {problem}", moves);
    if (!fragment_is_null(mirror))
        terminal_print_filled(
            "Mirror: {state}. Partitions in step: {partitionsInStep}, cut over: {partitionsCutOver}. Lag: {lagMs} ms",
            mirror);
    if (member_is_text(mirror, "state", "copying") && member_exists(mirror, "instancesCopied"))
        terminal_print_filled("  {instancesCopied} of {instances} instances are copied", mirror);
    if (member_exists(mirror, "problem"))
        terminal_print_filled("  {problem}", mirror);
}

static void print_summary(Fragment cluster)
{
    int64_t nodes = count_items(fragment_get(cluster, "nodes"));
    int64_t shards = 0;
    for (FragmentWalk walk = fragment_walk(fragment_get(cluster, "shards")); fragment_next(&walk);)
        shards += !member_is_true(walk.value, "mirror");
    unsigned served = partitions_count(partitions_in_state(cluster, "served"));
    g_autofree char *share = served == PARTITIONS ? g_strdup("All") : g_strdup_printf("%u of", served);
    terminal_print("%" PRId64 " node%s on %" PRId64 " shard%s%s. %s %d partitions are served.", nodes, plural_s(nodes),
                   shards, plural_s(shards), member_exists(cluster, "mirror") ? " and a mirror" : "", share,
                   PARTITIONS);
    print_unserved(cluster, "down", "On a shard that is down");
    print_unserved(cluster, "waiting", "Waiting for a node");
    print_problems("Shard {id}", fragment_get(cluster, "shards"));
    print_problems("Node {url}", fragment_get(cluster, "nodes"));
    print_transfers(cluster);
}

static char *remark_on(Fragment part)
{
    return g_strdup(member_is_true(part, "self") ? "(this one)" : member_is_true(part, "mirror") ? "(mirror)" : "");
}

static const TableColumn NODE_COLUMNS[] = {
    {"NODE", "url"},
    {"PEER ADDRESS", "peerAddress"},
    {"STATE", "state"},
    {"PARTITIONS", "count"},
    {"LAG MS", "heartbeatAgeMs"},
    {"ROUND TRIP MS", "roundTripMs"},
    {"", REMARK},
    {0},
};

static const TableColumn SHARD_COLUMNS[] = {
    {"SHARD", "id"},           {"STORE", "store"},           {"STATE", "state"}, {"PARTITIONS", "count"},
    {"COMMIT MS", "commitMs"}, {"LAG MS", "heartbeatAgeMs"}, {"", REMARK},       {0},
};

static char *remark_on_place(Fragment place)
{
    return terminal_fill(
        member_exists(place, "movingTo") ? "{partitions} (moving to shard {movingTo})" : "{partitions}", place);
}

static const TableColumn MAP_COLUMNS[] = {
    {"SHARD", "shard"}, {"NODE", "url"}, {"STATE", "state"}, {"COUNT", "count"}, {"PARTITIONS", REMARK}, {0},
};

static void print_section(const TableColumn *columns, char *(*remark)(Fragment), Fragment items)
{
    TableLayout layout = {.columns = columns, .remark = remark};
    g_autoptr(Table) table = table_new(&layout);
    table_add_all(table, items);
    putchar('\n');
    table_print(table);
}

static void print_map(Fragment cluster)
{
    g_autoptr(GString) rows = g_string_new("[]");
    for (FragmentWalk place = fragment_walk(fragment_get(cluster, "partitions")); fragment_next(&place);) {
        g_autoptr(GString) row = body_from(place.value);
        for (FragmentWalk node = fragment_walk(fragment_get(cluster, "nodes")); fragment_next(&node);) {
            g_autofree char *url = fragment_text(node.value, "url");
            if (member_integer(node.value, "id") == member_integer(place.value, "node"))
                body_add_text(row, "url", url);
        }
        array_add(rows, body_fragment(row));
    }
    print_section(MAP_COLUMNS, remark_on_place, body_fragment(rows));
}

static void present_cluster(const Invocation *invocation, Fragment cluster)
{
    print_summary(cluster);
    print_section(NODE_COLUMNS, remark_on, fragment_get(cluster, "nodes"));
    print_section(SHARD_COLUMNS, remark_on, fragment_get(cluster, "shards"));
    if (invocation_value(invocation, "partitions") != NULL)
        print_map(cluster);
}

static bool print_cluster(const Invocation *invocation, GError **error)
{
    return view_run_polled(&(View){fetch_cluster, present_cluster}, invocation, error);
}

static const CliOption OPTIONS[] = {
    {"partitions", CLI_FLAG, NULL, "Also list which partitions each node has on each shard", NULL},
    {WATCH_OPTION},
    {0},
};

const CliCommand CLI_CLUSTER = {
    .name = "cluster",
    .summary = "Show the nodes, the shards, their lag, and what is down",
    .options = OPTIONS,
    .run = print_cluster,
};
