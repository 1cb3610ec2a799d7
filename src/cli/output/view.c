#include "cli/output/view.h"

#include "cli/output/terminal.h"

#include <stdio.h>
#include <unistd.h>

#define CLEAR_SCREEN "\033[H\033[2J"
#define RECONNECT_PAUSE_US 500000
#define POLL_PAUSE_US 1000000

typedef struct {
    const View *view;
    const Invocation *invocation;
    bool is_watching;
    GString *shown;
    GError **error;
} Screen;

static void make_room(const Screen *screen)
{
    if (screen->is_watching && isatty(STDOUT_FILENO))
        fputs(CLEAR_SCREEN, stdout);
    else if (screen->shown != NULL)
        putchar('\n');
}

/* A view that is put together from several answers gets the member that each of them had. */
static void add_missing(GString *fetched, PartitionSet missing)
{
    if (partitions_are_none(missing) || member_exists(body_fragment(fetched), "missing"))
        return;
    g_autofree char *ranges = partitions_text(missing);
    g_autofree char *member =
        g_strdup_printf("{\"partitions\":\"%s\",\"count\":%u}", ranges, partitions_count(missing));
    body_add_json(fetched, "missing", member);
}

static bool refresh(Screen *screen)
{
    g_autoptr(GString) fetched = screen->view->fetch(screen->invocation, screen->error);
    if (fetched == NULL)
        return false;
    PartitionSet missing = remote_take_missing(screen->invocation->remote);
    add_missing(fetched, missing);
    if (screen->shown != NULL && g_string_equal(screen->shown, fetched))
        return true;
    if (screen->invocation->json) {
        terminal_print_json(body_fragment(fetched));
    } else {
        make_room(screen);
        screen->view->present(screen->invocation, body_fragment(fetched));
    }
    g_autoptr(GString) outdated = screen->shown;
    screen->shown = g_steal_pointer(&fetched);
    bool is_printed = terminal_flush(screen->error);
    warn_of_missing(missing);
    return is_printed;
}

/* The stream's events carry nothing, and an unchanged view is not printed, so any bytes will do as the signal. */
static bool refresh_on_change(const char *bytes G_GNUC_UNUSED, size_t size G_GNUC_UNUSED, void *screen)
{
    return refresh(screen);
}

static bool run(const View *view, const Invocation *invocation, bool is_polled, GError **error)
{
    Screen screen = {view, invocation, invocation_value(invocation, "watch") != NULL, NULL, error};
    /* After a lost stream, the refresh waits for a server, fails over or gives up, as any request does. */
    while (refresh(&screen) && screen.is_watching &&
           (is_polled || remote_stream(invocation->remote, "/v1/live", refresh_on_change, &screen)))
        g_usleep(is_polled ? POLL_PAUSE_US : RECONNECT_PAUSE_US);
    if (screen.shown != NULL)
        g_string_free(screen.shown, true);
    return *error == NULL;
}

bool view_run(const View *view, const Invocation *invocation, GError **error)
{
    return run(view, invocation, false, error);
}

bool view_run_polled(const View *view, const Invocation *invocation, GError **error)
{
    return run(view, invocation, true, error);
}
