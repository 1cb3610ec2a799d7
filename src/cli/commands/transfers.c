/* pawl cluster add-shard and move, and pawl store verify and cutover. */
#include "cli/commands.h"
#include "cli/failure.h"
#include "cli/output/terminal.h"

#include <inttypes.h>

#define MOVE_POLL_MICROSECONDS 500000

static bool run_add_shard(const Invocation *invocation, GError **error)
{
    g_autoptr(GString) body = invocation_body(invocation);
    body_add_text(body, "url", invocation->argument);
    Fragment answer;
    if (!remote_post(invocation->remote, "/v1/cluster/shards", body->str, &answer, error))
        return false;
    if (invocation->json)
        terminal_print_json(answer);
    else
        terminal_print_filled("It is shard {id}. `pawl cluster move` evens the shards out. From now on, start every "
                              "node with one more --store for it",
                              answer);
    return true;
}

const CliCommand CLI_ADD_SHARD = {
    .name = "cluster add-shard",
    .argument = "URL",
    .summary = "Make an empty store a further shard, on all running nodes",
    .options = (const CliOption[]){{0}},
    .run = run_add_shard,
};

static bool await_moves(Remote *remote, int64_t count, GError **error)
{
    g_autoptr(GString) said = g_string_new(NULL);
    for (Fragment cluster; remote_get(remote, "/v1/cluster", &cluster, error); g_usleep(MOVE_POLL_MICROSECONDS)) {
        if (!member_exists(cluster, "moves"))
            return true;
        int64_t left = member_integer(cluster, "moves.left");
        count = MAX(count, left);
        g_autofree char *detail = terminal_fill(member_exists(cluster, "moves.problem")
                                                    ? "held up: {moves.problem}"
                                                    : "{moves.copying} under way with {moves.recordsCopied} records",
                                                cluster);
        g_autofree char *line =
            g_strdup_printf("%" PRId64 " of %" PRId64 " partitions moved, %s", count - left, count, detail);
        terminal_note_if_new(said, line);
    }
    g_prefix_error(error, "the move goes on, but its progress is not known: ");
    return false;
}

static bool run_move(const Invocation *invocation, GError **error)
{
    if ((invocation_value(invocation, "partitions") == NULL) != (invocation_value(invocation, "to") == NULL))
        return usage_failure(error, "give both --partitions and --to, or neither to even the shards out");
    g_autoptr(GString) body = invocation_body(invocation);
    Fragment answer;
    if (!remote_post(invocation->remote, "/v1/cluster/moves", body->str, &answer, error))
        return false;
    g_autoptr(GString) kept = body_from(answer);
    int64_t count = member_integer(answer, "count");
    bool waits = count > 0 && invocation_value(invocation, "no-wait") == NULL;
    if (waits && !await_moves(invocation->remote, count, error))
        return false;
    if (invocation->json)
        terminal_print_json(body_fragment(kept));
    else
        terminal_print_filled(count == 0 ? "No partition has to move"
                              : waits    ? "Partitions {partitions} have moved"
                                         : "Partitions {partitions} are moving. `pawl cluster` shows how far they are",
                              body_fragment(kept));
    return true;
}

const CliCommand CLI_MOVE = {
    .name = "cluster move",
    .summary = "Even the shards out, or move some partitions to one of them",
    .options =
        (const CliOption[]){
            {"partitions", CLI_TEXT, "RANGES", "Such as 0-31,40", "partitions"},
            {"to", CLI_COUNT, "SHARD", "A shard's number, as `pawl cluster` lists it", "to"},
            {"no-wait", CLI_FLAG, NULL, "Return at once. The move goes on", NULL},
            {0},
        },
    .run = run_move,
};

static char *describe_mirror(Remote *remote)
{
    Fragment cluster;
    if (!remote_get(remote, "/v1/cluster", &cluster, NULL))
        return NULL;
    return terminal_fill(member_exists(cluster, "mirror.problem") ? "held up: {mirror.problem}"
                         : member_exists(cluster, "mirror.instances")
                             ? "{mirror.instancesCopied} of {mirror.instances} instances copied"
                             : "{mirror.recordsVerified} records compared",
                         cluster);
}

static bool await_review(const Invocation *invocation, Fragment *review, GError **error)
{
    g_autofree char *target = g_strconcat(invocation->command->data, "?wait=1", NULL);
    g_autoptr(GString) body = invocation_body(invocation);
    if (!remote_post(invocation->remote, target, body->str, review, error))
        return false;
    int64_t id = member_integer(*review, "id");
    g_autoptr(GString) said = g_string_new(NULL);
    while (member_is_text(*review, "state", "running")) {
        g_autofree char *progress = describe_mirror(invocation->remote);
        terminal_note_if_new(said, progress);
        if (!remote_get(invocation->remote, target, review, NULL) || member_integer(*review, "id") != id)
            return command_failure(error, "the node that led it is gone. It is safe to run this again");
    }
    return true;
}

static void print_findings(Fragment review, const char *kind, const char *title)
{
    int64_t named = 0;
    for (;; named++) {
        g_autofree char *path = g_strdup_printf("%s.items.%" PRId64, kind, named);
        if (!member_exists(review, path))
            break;
        Fragment finding = fragment_get(review, path);
        g_autofree char *line =
            terminal_fill(member_exists(finding, "instance") ? "{instance}: {message}" : "{message}", finding);
        terminal_print("%s %s", title, line);
    }
    g_autofree char *path = g_strconcat(kind, ".count", NULL);
    if (member_integer(review, path) > named)
        terminal_print("%s and %" PRId64 " more", title, member_integer(review, path) - named);
}

static bool run_review(const Invocation *invocation, GError **error)
{
    Fragment review;
    if (!await_review(invocation, &review, error))
        return false;
    if (invocation->json) {
        terminal_print_json(review);
    } else {
        print_findings(review, "damaged", "damaged ");
        print_findings(review, "repaired", "repaired");
        print_findings(review, "differences", "differs ");
        if (member_is_text(review, "state", "same"))
            terminal_print_filled("The mirror is the same: {records} records and {indexEntries} index entries", review);
        if (member_is_text(review, "state", "cut over"))
            terminal_print_filled("The mirror is now the store, after a pause of {pauseMs} ms. From now on, give it as "
                                  "--store, and leave the old one out",
                                  review);
    }
    if (member_is_text(review, "state", "failed")) {
        g_autofree char *problem = fragment_text(review, "problem");
        return command_failure(error, "%s", problem);
    }
    int64_t count = member_integer(review, "differences.count");
    return count == 0 || command_failure(error, "the mirror has %" PRId64 " difference%s. %s", count, plural_s(count),
                                         member_integer(review, "repaired.count") > 0
                                             ? "Copying anew has not helped, so give an empty store as the mirror"
                                             : "`pawl store verify --repair` copies those partitions anew");
}

const CliCommand CLI_VERIFY = {
    .name = "store verify",
    .summary = "Compare the mirror with the store, record by record",
    .options = (const CliOption[]){{"repair", CLI_FLAG, NULL, "Copy the partitions that differ anew", "repair"}, {0}},
    .run = run_review,
    .data = "/v1/store/verify",
};

const CliCommand CLI_CUTOVER = {
    .name = "store cutover",
    .summary = "Verify the mirror, and then make it the store",
    .options = (const CliOption[]){{0}},
    .run = run_review,
    .data = "/v1/store/cutover",
};
