/* pawl drain: has agents finish what they have and take nothing new, so that they can be stopped. */
#include "cli/commands.h"
#include "cli/failure.h"
#include "cli/output/terminal.h"

#include <inttypes.h>

#define POLL_MICROSECONDS 200000
/* An agent that is not listed may be between two nodes, with its tasks still running. Its lease is shorter than this.
 */
#define ABSENCE_MICROSECONDS ((int64_t)10 * G_USEC_PER_SEC)

typedef struct {
    int64_t agents;
    int64_t busy;
    int64_t running;
    int64_t undrained;
} Tally;

static Tally count_agents(Fragment answer)
{
    Tally tally = {0};
    for (FragmentWalk walk = fragment_walk(fragment_get(answer, "items")); fragment_next(&walk); tally.agents++) {
        tally.busy += !member_is_true(walk.value, "idle");
        tally.running += member_integer(walk.value, "running");
        tally.undrained += !member_is_true(walk.value, "draining");
    }
    return tally;
}

static bool await_idle(const Invocation *invocation, Fragment *answer, GError **error)
{
    g_autoptr(GString) target = g_string_new("/v1/agents?limit=1000");
    query_add(target, "name", invocation->argument);
    g_autoptr(GString) said = g_string_new(NULL);
    int64_t expected = count_agents(*answer).agents;
    for (int64_t all_seen_at = 0;;) {
        Tally tally = count_agents(*answer);
        if (tally.undrained > 0)
            return command_failure(error, "an agent of that name takes work again: it was resumed, or is a new one");
        all_seen_at = tally.agents >= expected ? g_get_monotonic_time() : all_seen_at;
        if (tally.busy == 0 &&
            (tally.agents >= expected || g_get_monotonic_time() > all_seen_at + ABSENCE_MICROSECONDS))
            return true;
        g_autofree char *line = g_strdup_printf("tasks still running: %" PRId64, tally.running);
        terminal_note_if_new(said, tally.busy > 0 ? line : "waiting to see whether an agent that has left comes back");
        g_usleep(POLL_MICROSECONDS);
        if (!remote_get(invocation->remote, target->str, answer, error))
            return false;
    }
}

static void print_states(Fragment answer)
{
    for (FragmentWalk walk = fragment_walk(fragment_get(answer, "items")); fragment_next(&walk);) {
        const char *state = member_is_true(walk.value, "idle")       ? "is idle, and safe to stop"
                            : member_is_true(walk.value, "draining") ? "is draining; tasks still running: {running}"
                                                                     : "takes work again";
        g_autofree char *sentence = g_strconcat(member_exists(walk.value, "name") ? "{name} " : "{id} ", state, NULL);
        terminal_print_filled(sentence, walk.value);
    }
}

static bool drain_agents(const Invocation *invocation, GError **error)
{
    bool undoes = invocation_value(invocation, "undo") != NULL;
    bool waits = invocation_value(invocation, "wait") != NULL;
    if (undoes && waits)
        return usage_failure(error, "--wait does not go with --undo");
    if (invocation->argument[0] == '\0' || strchr(invocation->argument, '/') != NULL)
        return usage_failure(error, "\"%s\" cannot name an agent here. Use its id", invocation->argument);
    g_autofree char *name = g_uri_escape_string(invocation->argument, NULL, FALSE);
    g_autofree char *path = g_strconcat("/v1/agents/", name, undoes ? "/resume" : "/drain", NULL);
    Fragment answer;
    if (!remote_post(invocation->remote, path, "{}", &answer, error) ||
        (waits && !await_idle(invocation, &answer, error)))
        return false;
    if (invocation->json)
        terminal_print_json(answer);
    else
        print_states(answer);
    return true;
}

static const CliOption OPTIONS[] = {
    {"wait", CLI_FLAG, NULL, "Return only once they are idle, and so safe to stop", NULL},
    {"undo", CLI_FLAG, NULL, "Have them take work again", NULL},
    {0},
};

const CliCommand CLI_DRAIN = {
    .name = "drain",
    .argument = "AGENT",
    .summary = "Have an agent, or all of a machine's, finish its tasks and take no more",
    .options = OPTIONS,
    .run = drain_agents,
};
