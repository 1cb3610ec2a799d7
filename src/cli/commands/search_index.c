/* pawl search status and rebuild. */
#include "cli/commands.h"
#include "cli/output/facts.h"
#include "cli/output/terminal.h"

#define POLL_MICROSECONDS 300000

static bool run_status(const Invocation *invocation, GError **error)
{
    static const Fact FACTS[] = {{"URL", "url"},       {"Index", "index"},   {"State", "state"},
                                 {"Lag in ms", "lag"}, {"Problem", "error"}, {0}};
    Fragment status;
    if (!remote_get(invocation->remote, "/v1/search", &status, error))
        return false;
    if (invocation->json)
        terminal_print_json(status);
    else if (!member_exists(status, "url"))
        terminal_print("The server runs without --search, so its store answers all searches");
    else
        facts_print(FACTS, status);
    if (!invocation->json && member_exists(status, "rebuild"))
        terminal_print_filled("{rebuild.index} is being filled: {rebuild.done} of {rebuild.total} instances", status);
    return true;
}

const CliCommand CLI_SEARCH_STATUS = {
    .name = "search status",
    .summary = "Show whether the search index is up, and how far behind",
    .options = (const CliOption[]){{0}},
    .run = run_status,
};

/* Another node may not yet have heard of the rebuild, so only the new index in use shows that it is over. */
static bool await_takeover(Remote *remote, Fragment *status, GError **error)
{
    g_autofree char *old = fragment_text(*status, "index");
    g_autofree char *next = fragment_text(*status, "rebuild.index");
    g_autoptr(GString) said = g_string_new(NULL);
    while (next != NULL && (member_is_text(*status, "rebuild.index", next) ||
                            (member_is_text(*status, "index", old) && !g_str_equal(old, next)))) {
        g_autofree char *line = member_exists(*status, "error") ? terminal_fill("held up: {error}", *status)
                                : member_exists(*status, "rebuild")
                                    ? terminal_fill("{rebuild.done} of {rebuild.total} instances indexed", *status)
                                    : NULL;
        terminal_note_if_new(said, line);
        g_usleep(POLL_MICROSECONDS);
        if (!remote_get(remote, "/v1/search", status, error)) {
            g_prefix_error(error, "the rebuild goes on, but its progress is not known: ");
            return false;
        }
    }
    return true;
}

static bool run_rebuild(const Invocation *invocation, GError **error)
{
    bool waits = invocation_value(invocation, "no-wait") == NULL;
    Fragment status;
    if (!remote_post(invocation->remote, "/v1/search/rebuild", "{}", &status, error) ||
        (waits && !await_takeover(invocation->remote, &status, error)))
        return false;
    if (invocation->json)
        terminal_print_json(status);
    else
        terminal_print_filled(waits ? "Searches now use {index}"
                                    : "{rebuild.index} is being filled. `pawl search status` shows how far it is",
                              status);
    return true;
}

const CliCommand CLI_SEARCH_REBUILD = {
    .name = "search rebuild",
    .summary = "Fill a new search index from the store, and switch over to it",
    .options = (const CliOption[]){{"no-wait", CLI_FLAG, NULL, "Return at once. The rebuild goes on", NULL}, {0}},
    .run = run_rebuild,
};
