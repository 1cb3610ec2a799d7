/* pawl cluster local: a few nodes and PostgreSQL servers on this machine, to try. */
#include "cli/commands.h"
#include "cli/failure.h"
#include "cli/local/shards.h"
#include "cli/output/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#define DEFAULT_NODES 3
#define DEFAULT_SHARDS 2
#define DEFAULT_PORT 7295
#define NODES_MAX 32
#define SHARDS_MAX 16
#define DEFAULT_FOLDER "pawl-cluster"
/* Other users can seldom enter root's folders. */
#define FOLDER_OF_ROOT "/var/lib/pawl-cluster"
#define RESTART_SECONDS 20

typedef struct {
    char *folder;
    unsigned node_count, shard_count, port;
    GPtrArray *nodes, *shards; /* Of Child. */
    GPtrArray *urls;           /* Of the nodes. */
} Local;

static bool read_count(const Invocation *invocation, const char *option, unsigned least, unsigned most, unsigned *count,
                       GError **error)
{
    uint64_t given = invocation_count(invocation, option, *count);
    *count = (unsigned)given;
    return (given >= least && given <= most) || usage_failure(error, "--%s must be from %u to %u", option, least, most);
}

static bool read_options(Local *local, const Invocation *invocation, GError **error)
{
    const char *folder = invocation_value(invocation, "data");
    local->folder = g_canonicalize_filename(folder != NULL   ? folder
                                            : geteuid() == 0 ? FOLDER_OF_ROOT
                                                             : DEFAULT_FOLDER,
                                            NULL);
    unsigned found = shards_found(local->folder);
    local->node_count = DEFAULT_NODES;
    local->shard_count = found > 0 ? found : DEFAULT_SHARDS;
    local->port = DEFAULT_PORT;
    return read_count(invocation, "nodes", 1, NODES_MAX, &local->node_count, error) &&
           read_count(invocation, "shards", 1, SHARDS_MAX, &local->shard_count, error) &&
           read_count(invocation, "port", 0, UINT16_MAX + 1 - local->node_count, &local->port, error) &&
           (found == 0 || found == local->shard_count ||
            command_failure(error,
                            "%s has a cluster of %u shard%s. Leave out --shards, or choose another folder with --data",
                            local->folder, found, plural_s(found)));
}

/* The lock lasts until this process ends. */
static bool claim_folder(const char *folder, GError **error)
{
    int lock = g_mkdir_with_parents(folder, 0755) == 0 ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (lock < 0)
        return command_failure(error, "cannot make the folder %s: %s", folder, g_strerror(errno));
    return flock(lock, LOCK_EX | LOCK_NB) == 0 || command_failure(error, "a cluster is running in %s already", folder);
}

static char **node_command(const Local *local, const char *address)
{
    g_autofree char *program = own_program();
    g_autoptr(GStrvBuilder) argv = g_strv_builder_new();
    g_strv_builder_add_many(argv, program, "serve", "--listen", address, NULL);
    for (unsigned number = 1; number <= local->shard_count; number++) {
        g_autofree char *url = shard_url(local->folder, number);
        g_strv_builder_add_many(argv, "--store", url, NULL);
    }
    return g_strv_builder_end(argv);
}

static bool await_node(Local *local, Child *node, GError **error)
{
    char *url = child_await_url(node, error);
    if (url == NULL)
        return false;
    g_ptr_array_add(local->urls, url);
    /* After a restart it has the same port, also if that was chosen for it. */
    g_strfreev(node->argv);
    node->argv = node_command(local, url + strlen("http://"));
    return true;
}

static bool start_nodes(Local *local, GError **error)
{
    for (unsigned i = 0; i < local->node_count; i++) {
        g_autofree char *address = g_strdup_printf("127.0.0.1:%u", local->port > 0 ? local->port + i : 0);
        Child *node = g_new(Child, 1);
        *node = (Child){.name = g_strdup_printf("node %u", i + 1),
                        .argv = node_command(local, address),
                        .log = g_strdup_printf("%s/node-%u.log", local->folder, i + 1),
                        .stop_signal = SIGTERM};
        g_ptr_array_add(local->nodes, node);
        if (!child_start(node, error))
            return false;
    }
    for (guint i = 0; i < local->nodes->len; i++)
        if (!await_node(local, local->nodes->pdata[i], error))
            return false;
    return true;
}

static void introduce(const Local *local)
{
    terminal_print("A cluster of %u node%s on %u PostgreSQL shard%s is running. Its data and logs are in %s.",
                   local->node_count, plural_s(local->node_count), local->shard_count, plural_s(local->shard_count),
                   local->folder);
    putchar('\n');
    g_autoptr(GString) urls = g_string_new(NULL);
    for (guint i = 0; i < local->nodes->len; i++) {
        const Child *node = local->nodes->pdata[i];
        const char *url = local->urls->pdata[i];
        terminal_print("  %-9s pid %-8d %s", node->name, node->pid, url);
        g_string_append_printf(urls, "%s%s", i > 0 ? "," : "", url);
    }
    for (guint i = 0; i < local->shards->len; i++) {
        const Child *shard = local->shards->pdata[i];
        g_autofree char *url = shard_url(local->folder, i + 1);
        terminal_print("  %-9s pid %-8d %s", shard->name, shard->pid, url);
    }
    const Child *node = local->nodes->pdata[local->nodes->len - 1];
    const Child *shard = local->shards->pdata[local->shards->len - 1];
    printf("\nOpen %s/cluster, and in another terminal try:\n\n"
           "  export PAWL_URL=%s\n"
           "  %s cluster --watch\n"
           "  kill -KILL %-8d # %s dies, and the other nodes take its partitions\n"
           "  kill -STOP %-8d # or it freezes, until kill -CONT\n"
           "  kill -INT %-9d # %s stops, and the other shards work on\n\n"
           "Whatever ends is started again after %d seconds. Ctrl-C stops everything.\n",
           (const char *)local->urls->pdata[0], urls->str, program_invocation_name, node->pid, node->name, node->pid,
           shard->pid, shard->name, RESTART_SECONDS);
}

static bool keep_running(const GPtrArray *children, GError **error)
{
    for (guint i = 0; i < children->len; i++) {
        Child *child = children->pdata[i];
        if (child_reap(child))
            terminal_note("%s has ended, and starts again in %d seconds", child->name, RESTART_SECONDS);
        if (child->pid != 0 || g_get_monotonic_time() - child->ended_at < RESTART_SECONDS * G_TIME_SPAN_SECOND)
            continue;
        if (!child_start(child, error))
            return false;
        terminal_note("%s is back, with pid %d", child->name, child->pid);
    }
    return true;
}

static bool run_until_stopped(Local *local, GError **error)
{
    hold_stop_signals();
    if (!claim_folder(local->folder, error) ||
        !shards_start(local->folder, local->shard_count, local->node_count, local->shards, error) ||
        !start_nodes(local, error))
        return false;
    introduce(local);
    if (!terminal_flush(error))
        return false;
    while (wait_a_moment(NULL))
        if (!keep_running(local->shards, error) || !keep_running(local->nodes, error))
            return false;
    return true;
}

static bool run_local(const Invocation *invocation, GError **error)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new_with_free_func(child_free);
    g_autoptr(GPtrArray) shards = g_ptr_array_new_with_free_func(child_free);
    g_autoptr(GPtrArray) urls = g_ptr_array_new_with_free_func(g_free);
    Local local = {.nodes = nodes, .shards = shards, .urls = urls};
    bool has_run = read_options(&local, invocation, error) && run_until_stopped(&local, error);
    children_stop(nodes);
    children_stop(shards);
    g_free(local.folder);
    return has_run;
}

static const CliOption OPTIONS[] = {
    {"nodes", CLI_COUNT, "N", "How many nodes (default " G_STRINGIFY(DEFAULT_NODES) ")", NULL},
    {"shards", CLI_COUNT, "N", "How many PostgreSQL servers (default " G_STRINGIFY(DEFAULT_SHARDS) ")", NULL},
    {"data", CLI_TEXT, "FOLDER", "For all data and logs (default " DEFAULT_FOLDER ", or as root " FOLDER_OF_ROOT ")",
     NULL},
    {"port", CLI_COUNT, "PORT", "The first node's (default " G_STRINGIFY(DEFAULT_PORT) "; 0 for any free ones)", NULL},
    {0},
};

const CliCommand CLI_CLUSTER_LOCAL = {
    .name = "cluster local",
    .summary = "Run a small cluster on this machine, to try",
    .options = OPTIONS,
    .run = run_local,
    .calls_no_server = true,
};
