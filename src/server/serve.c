#include "server/serve.h"

#include "base/error.h"
#include "base/limits.h"
#include "base/log.h"
#include "server/archive.h"
#include "server/listener.h"
#include "server/server.h"

#include <signal.h>
#include <stdlib.h>

#define EXIT_USAGE 2
#define HOLD_SECONDS_MAX (10.0 * 365 * 24 * 3600)

typedef struct {
    char *listen;
    char *peer_listen;
    char *log_format;
    char *log_level;
    char **stores;
    char **mirrors;
    char *search_text;
    SearchUrl *search;
    double hold_seconds;
    double receipt_seconds;
    RetentionSettings retention;
} Settings;

static bool set_up_log(const Settings *settings, GError **error)
{
    LogLevel level = settings->log_level == NULL ? LOG_INFO : 0;
    while (settings->log_level != NULL && level < LOG_LEVELS &&
           !g_str_equal(settings->log_level, LOG_LEVEL_NAMES[level]))
        level++;
    if (level == LOG_LEVELS)
        return fail(error, PAWL_ERROR_INVALID, "--log-level must be error, warning, info or debug");
    bool as_json = g_strcmp0(settings->log_format, "json") == 0;
    if (settings->log_format != NULL && !as_json && !g_str_equal(settings->log_format, "text"))
        return fail(error, PAWL_ERROR_INVALID, "--log-format must be text or json");
    log_configure(level, as_json);
    return true;
}

static bool read_settings(Settings *settings, int argc, char **argv, GError **error)
{
    const GOptionEntry entries[] = {
        {"listen", 0, 0, G_OPTION_ARG_STRING, &settings->listen, "A loopback address (default 127.0.0.1:7295)",
         "HOST:PORT"},
        {"store", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &settings->stores,
         "Where to keep all state, once for each shard (default sqlite:pawl.db)", "URL"},
        {"mirror", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &settings->mirrors,
         "A second store to copy everything to, once for each of its shards", "URL"},
        {"search", 0, 0, G_OPTION_ARG_FILENAME, &settings->search_text,
         "An OpenSearch or Elasticsearch to feed, and to have answer searches", "URL"},
        {"peer-listen", 0, 0, G_OPTION_ARG_STRING, &settings->peer_listen,
         "Where other nodes reach this one (default a free port on loopback)", "HOST:PORT"},
        {"hold-events", 0, 0, G_OPTION_ARG_DOUBLE, &settings->hold_seconds,
         "How long an event waits for an instance with its key (default 86400)", "SECONDS"},
        {"log-format", 0, 0, G_OPTION_ARG_STRING, &settings->log_format, "How to write the log (default text)",
         "text|json"},
        {"log-level", 0, 0, G_OPTION_ARG_STRING, &settings->log_level, "How much to log (default info)",
         "error|warning|info|debug"},
        {"archive", 0, 0, G_OPTION_ARG_FILENAME, &settings->retention.archive,
         "Where retention rules archive instances", "DIR"},
        {"keep-all", 0, 0, G_OPTION_ARG_NONE, &settings->retention.keeps_all,
         "Let no retention rule or historyTimeToLive remove anything", NULL},
        {"keep-receipts", 0, 0, G_OPTION_ARG_DOUBLE, &settings->receipt_seconds,
         "How long a removed instance's Idempotency-Keys still count (default 86400)", "SECONDS"},
        {0},
    };
    g_set_prgname("pawl serve");
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_summary(context, "Run the server. SIGTERM or Ctrl-C stops it.");
    g_option_context_add_main_entries(context, entries, NULL);
    if (!g_option_context_parse(context, &argc, &argv, error) || !set_up_log(settings, error))
        return false;
    if (argc > 1)
        return fail(error, PAWL_ERROR_INVALID, "serve takes only options, and was given \"%s\"", argv[1]);
    if (!(settings->receipt_seconds >= 0 && settings->receipt_seconds * SECOND <= RECEIPT_LIFE))
        return fail(error, PAWL_ERROR_INVALID, "--keep-receipts must be from 0 to %" PRId64 " seconds",
                    RECEIPT_LIFE / SECOND);
    settings->retention.receipt_life = (int64_t)(settings->receipt_seconds * SECOND);
    if (settings->search_text != NULL)
        settings->search = search_url_parse(settings->search_text, error);
    if (settings->search_text != NULL && settings->search == NULL)
        return false;
    return (settings->hold_seconds >= 0 && settings->hold_seconds <= HOLD_SECONDS_MAX) ||
           fail(error, PAWL_ERROR_INVALID, "--hold-events must be from 0 to %.0f seconds", HOLD_SECONDS_MAX);
}

static bool serve(const Settings *settings, GError **error)
{
    /* A closed pipe or a limit on file size then fails one write, and not the whole server. */
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    if (settings->retention.archive != NULL && !archive_check_folder(settings->retention.archive, error))
        return false;
    g_autofree char *url = NULL;
    int listener = listener_open(settings->listen != NULL ? settings->listen : "127.0.0.1:7295", &url, error);
    if (listener < 0)
        return false;
    char *default_stores[] = {"sqlite:pawl.db", NULL};
    ClusterSettings cluster = {.url = url,
                               .stores = settings->stores != NULL ? settings->stores : default_stores,
                               .mirrors = settings->mirrors,
                               .peer_listen = settings->peer_listen};
    return server_run(cluster, listener, (int64_t)(settings->hold_seconds * SECOND), &settings->retention,
                      settings->search, NULL, error);
}

int serve_main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    Settings settings = {.hold_seconds = (double)EVENT_HOLD_DEFAULT / SECOND,
                         .receipt_seconds = (double)RECEIPT_LIFE / SECOND};
    int status = !read_settings(&settings, argc, argv, &error) ? EXIT_USAGE
                 : serve(&settings, &error)                    ? EXIT_SUCCESS
                                                               : EXIT_FAILURE;
    if (status == EXIT_USAGE)
        error_hide_passwords(error);
    if (error != NULL)
        log_event(LOG_ERROR, "server.failed", NULL, "%s", error->message);
    g_free(settings.log_format);
    g_free(settings.log_level);
    g_free(settings.listen);
    g_free(settings.retention.archive);
    g_free(settings.search_text);
    g_clear_pointer(&settings.search, search_url_free);
    g_free(settings.peer_listen);
    g_strfreev(settings.stores);
    g_strfreev(settings.mirrors);
    return status;
}
