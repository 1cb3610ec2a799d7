#include "cli/cli.h"

#include "base/error.h"
#include "base/version.h"
#include "cli/commands.h"
#include "cli/failure.h"
#include "cli/filter.h"
#include "cli/output/terminal.h"
#include "cli/reference/reference.h"

#include <stdio.h>
#include <stdlib.h>

#define EXIT_USAGE 2

static const CliCommand *const COMMANDS[] = {
    &CLI_INIT,
    &CLI_DEV,
    &CLI_DEPLOY,
    &CLI_START,
    &CLI_BEGIN,
    &CLI_LIST,
    &CLI_COUNT_MATCHES,
    &CLI_EXPORT,
    &CLI_SHOW,
    &CLI_SAVE,
    &CLI_SEND,
    &CLI_QUERY,
    &CLI_UPDATE,
    &CLI_PAUSE,
    &CLI_RESUME,
    &CLI_CANCEL,
    &CLI_KILL,
    &CLI_INCIDENTS,
    &CLI_RETRY,
    &CLI_SKIP,
    &CLI_RESTART,
    &CLI_DEADLINE,
    &CLI_MIGRATE,
    &CLI_JOBS,
    &CLI_WORKFLOWS,
    &CLI_VERSIONS,
    &CLI_STATS,
    &CLI_AGENTS,
    &CLI_DRAIN,
    &CLI_QUEUES,
    &CLI_DEPENDENCIES,
    &CLI_POLICY_LIST,
    &CLI_POLICY_SHOW,
    &CLI_POLICY_SET,
    &CLI_POLICY_UNSET,
    &CLI_POLICY_RESET,
    &CLI_SCHEDULE_LIST,
    &CLI_SCHEDULE_SHOW,
    &CLI_SCHEDULE_CREATE,
    &CLI_SCHEDULE_PREVIEW,
    &CLI_SCHEDULE_PAUSE,
    &CLI_SCHEDULE_RESUME,
    &CLI_SCHEDULE_RUN,
    &CLI_SCHEDULE_BACKFILL,
    &CLI_SCHEDULE_DELETE,
    &CLI_EVENTS,
    &CLI_NAMESPACES,
    &CLI_ALERTS,
    &CLI_ALERTS_SET,
    &CLI_WEBHOOKS,
    &CLI_ADD_WEBHOOK,
    &CLI_TEST_WEBHOOK,
    &CLI_REMOVE_WEBHOOK,
    &CLI_RETENTION,
    &CLI_RETENTION_SET,
    &CLI_RETENTION_CLEAR,
    &CLI_ERASE,
    &CLI_TOKEN_CREATE,
    &CLI_TOKEN_LIST,
    &CLI_TOKEN_REVOKE,
    &CLI_WHOAMI,
    &CLI_AUDIT,
    &CLI_CLUSTER,
    &CLI_CLUSTER_LOCAL,
    &CLI_ADD_SHARD,
    &CLI_MOVE,
    &CLI_VERIFY,
    &CLI_CUTOVER,
    &CLI_BACKUP,
    &CLI_RESTORE,
    &CLI_CHECK,
    &CLI_DISCARD,
    &CLI_SEARCH_STATUS,
    &CLI_SEARCH_REBUILD,
};

static void print_help(FILE *stream)
{
    fputs("Pawl runs durable workflows.\n\n"
          "Usage: pawl COMMAND [OPTION...]\n\n"
          "Commands:\n",
          stream);
    g_autoptr(GArray) usages = usages_new(COMMANDS, G_N_ELEMENTS(COMMANDS));
    FOR_EACH_USAGE (usage, usages)
        fprintf(stream, "  %-18s %s\n", usage->name, usage->summary);
    fputs("\nEnvironment:\n"
          "  PAWL_URL        The server (default " DEFAULT_SERVER_URL "). A list with commas fails over\n"
          "  PAWL_NAMESPACE  The namespace (default \"default\")\n"
          "  PAWL_TOKEN      Sent as a bearer token\n"
          "  PAWL_CA_FILE    The authorities to trust for https, in place of the system's\n\n"
          "`pawl COMMAND --help` lists a command's options. `pawl --version` prints the version.\n",
          stream);
}

static const CliCommand *find_command(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(COMMANDS); i++)
        if (g_str_equal(COMMANDS[i]->name, name))
            return COMMANDS[i];
    return NULL;
}

static bool refuse_command(const char *name, GError **error)
{
    g_autofree char *first_word = g_strconcat(name, " ", NULL);
    g_autoptr(GString) choices = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(COMMANDS); i++)
        if (g_str_has_prefix(COMMANDS[i]->name, first_word))
            g_string_append_printf(choices, "%s%s", choices->len > 0 ? ", " : "",
                                   COMMANDS[i]->name + strlen(first_word));
    if (g_str_equal(name, "search"))
        g_string_append(choices, ". To find instances, use `pawl list -q FILTER`");
    return choices->len > 0 ? usage_failure(error, "\"%s\" must be followed by one of: %s", name, choices->str)
                            : usage_failure(error, "there is no command \"%s\"", name);
}

/* `mistake` may get lines to show below the error. */
static bool dispatch(int argc, char **argv, char **mistake, GError **error)
{
    const char *name = argv[1];
    if (g_str_equal(name, "--version")) {
        puts(PAWL_VERSION);
        return true;
    }
    if (g_str_equal(name, "--help") || g_str_equal(name, "-h") || g_str_equal(name, "help")) {
        print_help(stdout);
        return true;
    }
    if (g_str_equal(name, "--manual") || g_str_equal(name, "--complete")) {
        g_autoptr(GArray) usages = usages_new(COMMANDS, G_N_ELEMENTS(COMMANDS));
        if (g_str_equal(name, "--manual"))
            print_manual(usages);
        else
            print_completions(usages, argv + 2);
        return true;
    }
    g_autofree char *two_words = g_strjoin(" ", name, argv[2], NULL);
    const CliCommand *command = find_command(two_words);
    int words = command != NULL && argc > 2 ? 2 : 1;
    if (command == NULL)
        command = find_command(name);
    if (command == NULL)
        return refuse_command(name, error);
    g_autofree char *program = g_strconcat("pawl ", command->name, NULL);
    g_set_prgname(program);
    g_autoptr(Invocation) invocation = invocation_parse(command, argc - words, argv + words, error);
    bool has_run = invocation != NULL && command->run(invocation, error);
    if (invocation != NULL && invocation->remote != NULL) {
        warn_of_missing(remote_take_missing(invocation->remote));
        *mistake = has_run ? NULL : filter_show_mistake(invocation);
    }
    return has_run;
}

int cli_main(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    g_autoptr(GError) error = NULL;
    g_autofree char *mistake = NULL;
    if (dispatch(argc, argv, &mistake, &error) && terminal_flush(&error))
        return EXIT_SUCCESS;
    bool is_misused = error->domain == G_OPTION_ERROR;
    if (is_misused)
        error_hide_passwords(error);
    terminal_note("%s", error->message);
    if (mistake != NULL)
        fputs(mistake, stderr);
    if (!is_misused)
        return EXIT_FAILURE;
    fprintf(stderr, "Try `%s --help`.\n", g_get_prgname() != NULL ? g_get_prgname() : "pawl");
    return EXIT_USAGE;
}
