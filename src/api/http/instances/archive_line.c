#include "api/http/instances/archive_line.h"

#include "api/http/instances/entry_views.h"
#include "api/http/instances/views.h"

static bool add_entry(HistoryWalk *walk, const Entry *entry)
{
    if (entry_type_shown(entry, false) != NULL)
        put_entry(walk->context, entry, walk->cursor);
    return true;
}

static bool fill(Store *store, const Record *run, Text *value, GError **error)
{
    return value == NULL || value->data != NULL || query_fill(store, &run->write.address, value, error);
}

bool put_archive_line(GString *lines, Store *store, const Record *run, GError **error)
{
    if (!fill(store, run, run->run.input, error) || !fill(store, run, run->run.result, error))
        return false;
    g_autoptr(GString) line = g_string_new(NULL);
    put_object(line, NULL);
    put_text(line, "namespace", run->space);
    put_run(line, run);
    put_array(line, "history");
    if (!query_run_history(store, run, &(HistoryWalk){.visit = add_entry, .context = line}, error))
        return false;
    end_array(line);
    end_object(line);
    /* Values are as their senders wrote them, and JSON has a line break only where a space would do. */
    g_strdelimit(line->str, "\r\n", ' ');
    g_string_append_c(g_string_append_len(lines, line->str, (gssize)line->len), '\n');
    return true;
}
