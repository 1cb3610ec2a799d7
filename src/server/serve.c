#include "server/serve.h"

#include "base/error.h"
#include "base/log.h"
#include "server/archive.h"
#include "server/listener.h"
#include "server/offline.h"
#include "server/server.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define EXIT_USAGE 2

static bool serve(const Settings *settings, GError **error)
{
    /* A closed pipe or a limit on file size then fails one write, and not the whole server. */
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    /* Away from a terminal it asks for a reload, and systemd would not restart a server that it had ended. */
    if (!isatty(STDERR_FILENO))
        (void)signal(SIGHUP, SIG_IGN);
    if (settings->archive != NULL && !archive_check_folder(settings->archive, error))
        return false;
    g_autofree char *url = NULL;
    int listener = listener_open(settings->listen, settings->tls_cert != NULL, &url, error);
    if (listener >= 0 && listener_is_exposed(url) && offline_find_missing_file(settings) != NULL)
        return offline_ask_for_token(settings, error);
    return listener >= 0 && server_run(settings, listener, url, NULL, error);
}

int serve_main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    g_auto(Settings) settings;
    settings_init(&settings);
    int status = !settings_read_for_server(&settings, argc, argv, &error) ? EXIT_USAGE
                 : serve(&settings, &error)                               ? EXIT_SUCCESS
                                                                          : EXIT_FAILURE;
    if (status == EXIT_USAGE)
        error_hide_passwords(error);
    if (error != NULL)
        log_event(LOG_ERROR, "server.failed", NULL, "%s", error->message);
    return status;
}
