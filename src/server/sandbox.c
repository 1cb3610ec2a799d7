#include "server/sandbox.h"

#include "api/connection/sandbox/clock.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/log.h"
#include "base/times.h"
#include "server/listener.h"
#include "server/server.h"
#include "store/sqlite/sqlite.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define EXIT_USAGE 2
#define JUMPS_DEFAULT 10000

static bool read_time(const char *text, int64_t *time, GError **error)
{
    gint64 number = 0;
    bool is_read = g_ascii_string_to_signed(text, 10, G_MININT64, G_MAXINT64, &number, NULL);
    *time = number;
    /* All over the engine, 0 stands for no time. */
    return ((is_read || time_parse(text, time)) && *time > 0 && *time <= VIRTUAL_TIME_MAX) ||
           fail(error, PAWL_ERROR_INVALID,
                "the starting time must be like 2030-01-31T08:00:00Z, or milliseconds since 1970, and lie after %s and "
                "before %s",
                "1970-01-01T00:00:00Z", time_format(VIRTUAL_TIME_MAX).text);
}

GOptionEntry *sandbox_options(void)
{
    const GOptionEntry entries[] = {
        {"time", 0, 0, G_OPTION_ARG_STRING, NULL, "Where the clock starts (default now)", "TIME"},
        {"max-jumps", 0, 0, G_OPTION_ARG_INT64, NULL,
         "How often the clock may jump while a test waits for one result (default 10000)", "N"},
        {0},
    };
    return g_memdup2(entries, sizeof entries);
}

static bool read_settings(VirtualClock *clock, int argc, char **argv, GError **error)
{
    g_autofree char *time = NULL;
    g_autofree GOptionEntry *entries = sandbox_options();
    entries[0].arg_data = &time;
    entries[1].arg_data = &clock->jumps_max;
    g_set_prgname("pawl sandbox");
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_summary(context, "Run a server for tests, with a virtual clock. It stores nothing, and ends "
                                          "when its standard input closes.");
    g_option_context_add_main_entries(context, entries, NULL);
    if (!g_option_context_parse(context, &argc, &argv, error))
        return false;
    if (argc > 1)
        return fail(error, PAWL_ERROR_INVALID, "sandbox takes only options, and was given \"%s\"", argv[1]);
    if (clock->jumps_max < 1)
        return fail(error, PAWL_ERROR_INVALID, "--max-jumps must be at least 1");
    return time == NULL || read_time(time, &clock->now, error);
}

/* However the test ends, the kernel closes its end of the pipe. */
static void *stop_with_input(G_GNUC_UNUSED void *unused)
{
    char bytes[256];
    for (ssize_t size = 1; size > 0 || (size < 0 && errno == EINTR);)
        size = read(STDIN_FILENO, bytes, sizeof bytes);
    kill(getpid(), SIGTERM);
    return NULL;
}

static bool run(VirtualClock *clock, GError **error)
{
    (void)signal(SIGPIPE, SIG_IGN);
    g_autofree char *url = NULL;
    int listener = listener_open("127.0.0.1:0", false, &url, error);
    if (listener < 0)
        return false;
    sqlite_keep_in_memory();
    g_thread_unref(g_thread_new("input", stop_with_input, NULL));
    g_auto(Settings) settings;
    settings_init(&settings);
    settings.keeps_all = true;
    g_free(settings.stores[0]);
    settings.stores[0] = g_strdup(SQLITE_SCHEME "sandbox");
    return server_run(&settings, listener, url, clock, error);
}

int sandbox_main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    VirtualClock clock = {.now = g_get_real_time() / 1000, .jumps_max = JUMPS_DEFAULT};
    log_configure(LOG_ERROR, false);
    int status = !read_settings(&clock, argc, argv, &error) ? EXIT_USAGE
                 : run(&clock, &error)                      ? EXIT_SUCCESS
                                                            : EXIT_FAILURE;
    if (error != NULL) {
        error_hide_passwords(error);
        g_printerr("pawl: %s\n", error->message);
    }
    return status;
}
