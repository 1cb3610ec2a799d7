/* pawl dev: a server and an agent for one project. The agent starts again whenever the code changes. */
#include "cli/commands.h"
#include "cli/failure.h"
#include "cli/local/children.h"
#include "cli/output/terminal.h"
#include "cli/project/project.h"
#include "cli/project/watch.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>

#define DEFAULT_PORT 7295
#define DATA_FOLDER ".pawl"
#define DRAIN_SECONDS 2
/* For an agent whose code is in an endless loop. */
#define AGENT_PATIENCE ((DRAIN_SECONDS + 3) * G_TIME_SPAN_SECOND)

/* Variables that are meant for another server must not lead this one to that server's stores. */
static char **server_environment(void)
{
    char **environment = g_get_environ();
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name != NULL; name++)
        if (g_str_has_prefix(*name, "PAWL_") && !g_str_has_prefix(*name, "PAWL_LOG_"))
            environment = g_environ_unsetenv(environment, *name);
    return environment;
}

static char *listen_on(Child *server, uint64_t port, GError **error)
{
    g_autofree char *program = own_program();
    g_autofree char *address = g_strdup_printf("127.0.0.1:%u", (unsigned)port);
    g_strfreev(server->argv);
    server->argv = g_strdupv(
        (char *[]){program, "serve", "--listen", address, "--store", ("sqlite:" DATA_FOLDER "/pawl.db"), NULL});
    return child_start(server, error) ? child_await_url(server, error) : NULL;
}

/* Gives its URL. */
static char *start_server(Child *server, const Project *project, const Invocation *invocation, GError **error)
{
    g_autofree char *data = g_build_filename(project->folder, DATA_FOLDER, NULL);
    if (g_mkdir_with_parents(data, 0700) != 0) {
        command_failure(error, "cannot make the folder %s: %s", data, g_strerror(errno));
        return NULL;
    }
    *server = (Child){.name = g_strdup("the server"),
                      .log = g_build_filename(data, "server.log", NULL),
                      .folder = project->folder,
                      .environment = server_environment(),
                      .stop_signal = SIGTERM};
    if (invocation_value(invocation, "port") != NULL)
        return listen_on(server, invocation_count(invocation, "port", 0), error);
    char *url = listen_on(server, DEFAULT_PORT, NULL);
    return url != NULL || was_asked_to_stop() ? url : listen_on(server, 0, error);
}

static bool introduce(const char *url, GError **error)
{
    printf("The dashboard is at %s\n", url);
    const char *chosen = g_getenv("PAWL_URL");
    if (!g_str_equal(url, chosen != NULL && *chosen != '\0' ? chosen : DEFAULT_SERVER_URL))
        printf("Other terminals reach this server only after: export PAWL_URL=%s\n", url);
    puts("Saving a file reloads the code. Ctrl-C stops everything, and " DATA_FOLDER "/ keeps the instances.");
    return terminal_flush(error);
}

static bool start_agent(Child *agent, const char *program, const Project *project, GError **error)
{
    g_autoptr(GStrvBuilder) argv = g_strv_builder_new();
    g_strv_builder_add_many(argv, program, "--boot", project->boot, "--drain-timeout", G_STRINGIFY(DRAIN_SECONDS),
                            NULL);
    g_autofree char *variables = g_build_filename(project->folder, ".env", NULL);
    if (g_file_test(variables, G_FILE_TEST_IS_REGULAR))
        g_strv_builder_add_many(argv, "--env", variables, NULL);
    g_strfreev(agent->argv);
    agent->argv = g_strv_builder_end(argv);
    return child_start(agent, error);
}

/* Returns when the code has changed, this process is to stop, or the server has ended. */
static bool run_agent_once(Child *agent, Child *server, Watch *watch, GError **error)
{
    GPid group = agent->pid;
    while (wait_a_moment(NULL) && !child_reap(server) && !watch_has_changed(watch)) {
        if (child_reap(agent)) {
            kill(-group, SIGKILL);
            terminal_note("the agent has ended, and starts again when a file changes");
        }
    }
    if (agent->pid != 0) {
        child_stop(agent);
        /* What its tasks have left running. */
        kill(-group, SIGKILL);
    }
    return server->pid != 0 || command_failure(error, "the server has ended. See %s", server->log);
}

static bool serve_project(Child *server, const Project *project, const Invocation *invocation, GError **error)
{
    g_autofree char *program = project_agent(project, error);
    g_autofree char *url = program != NULL ? start_server(server, project, invocation, error) : NULL;
    if (url == NULL || !introduce(url, error))
        return false;
    g_autoptr(Child) agent = g_new(Child, 1);
    *agent = (Child){.folder = project->folder,
                     .environment = g_environ_setenv(g_get_environ(), "PAWL_URL", url, true),
                     .stop_signal = SIGTERM,
                     .patience = AGENT_PATIENCE};
    /* Python's cache misses an edit that keeps a file's size and second. */
    agent->environment = g_environ_setenv(agent->environment, "PYTHONDONTWRITEBYTECODE", "1", true);
    Watch watch = watch_start(project->folder);
    while (start_agent(agent, program, project, error) && run_agent_once(agent, server, &watch, error)) {
        if (was_asked_to_stop())
            return true;
        terminal_note("the code has changed: reloading");
    }
    return false;
}

static bool run_dev(const Invocation *invocation, GError **error)
{
    if (invocation_count(invocation, "port", 0) > UINT16_MAX)
        return usage_failure(error, "--port must be from 0 to %u", UINT16_MAX);
    g_auto(Project) project = {0};
    if (!project_open(&project, invocation->argument != NULL ? invocation->argument : ".",
                      invocation_value(invocation, "boot"), error))
        return false;
    hold_stop_signals();
    g_autoptr(Child) server = g_new0(Child, 1);
    bool has_run = serve_project(server, &project, invocation, error);
    child_stop(server);
    if (was_asked_to_stop())
        g_clear_error(error);
    return has_run || was_asked_to_stop();
}

static const CliOption OPTIONS[] = {
    {"boot", CLI_TEXT, "FILE", "The file in FOLDER that loads the workflows (default boot.js or boot.py)", NULL},
    {"port", CLI_COUNT, "PORT", "The server's (default " G_STRINGIFY(DEFAULT_PORT) ", or a free one if that is taken)",
     NULL},
    {0},
};

const CliCommand CLI_DEV = {
    .name = "dev",
    .argument = "[FOLDER]",
    .summary = "Run a server and an agent for a project, and reload on change",
    .options = OPTIONS,
    .run = run_dev,
    .calls_no_server = true,
};
