#include "base/log.h"

#include "base/limits.h"
#include "base/secrets.h"
#include "base/text.h"

#include <jansson.h>
#include <poll.h>
#include <stdatomic.h>
#include <unistd.h>

/* So that nearly every line fits in the room that a pipe promises when it is writable. */
#define MESSAGE_CHARACTERS_MAX 1500
#define WAITING_BYTES_MAX MIB

const char *const LOG_LEVEL_NAMES[LOG_LEVELS + 1] = {"error", "warning", "info", "debug", NULL};

static LogLevel most_wanted = LOG_INFO;
static bool is_json;
static atomic_uint_fast64_t dropped;
static atomic_size_t waiting_bytes;
static GMutex writing;

void log_configure(LogLevel most, bool as_json)
{
    most_wanted = most;
    is_json = as_json;
}

bool log_wants(LogLevel level)
{
    return level <= most_wanted;
}

uint64_t log_dropped_lines(void)
{
    return dropped;
}

static json_t *json_of(const char *string)
{
    g_autofree char *hidden = secrets_hide(string);
    g_autofree char *valid = g_utf8_make_valid(hidden, -1);
    return json_string(valid);
}

static void put_json(GString *line, LogLevel level, const char *event, const char *const *fields, const char *message)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *time = g_date_time_format_iso8601(now);
    json_auto_t *object = json_pack("{s:s,s:s,s:s,s:s}", "time", time, "level", LOG_LEVEL_NAMES[level], "event", event,
                                    "message", message);
    for (; fields != NULL && fields[0] != NULL; fields += 2) {
        if (fields[1] != NULL)
            json_object_set_new(object, fields[0], json_of(fields[1]));
    }
    char *text = json_dumps(object, JSON_COMPACT);
    g_string_append(line, text);
    free(text);
}

static void put_plain(GString *line, const char *message)
{
    g_string_append(line, "pawl: ");
    for (; *message != '\0'; message = g_utf8_next_char(message)) {
        gunichar character = g_utf8_get_char(message);
        if (character_is_unsafe(character))
            g_string_append_printf(line, "\\u%04x", character);
        else
            g_string_append_unichar(line, character);
    }
}

static void write_now(GString *line)
{
    if (write(STDERR_FILENO, line->str, line->len) != (ssize_t)line->len)
        dropped++;
    g_string_free(line, TRUE);
}

static void write_late(void *line, G_GNUC_UNUSED void *unused)
{
    size_t size = ((GString *)line)->len;
    write_now(line);
    waiting_bytes -= size;
}

/* Takes `line`. It is written at once if the reader has room, so that a crash loses none. */
static void write_line(GString *line)
{
    static GThreadPool *late_writer;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&writing);
    if (waiting_bytes == 0 && poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, 0) == 1) {
        write_now(line);
    } else if (waiting_bytes < WAITING_BYTES_MAX) {
        waiting_bytes += line->len;
        late_writer = late_writer != NULL ? late_writer : g_thread_pool_new(write_late, NULL, 1, FALSE, NULL);
        g_thread_pool_push(late_writer, line, NULL);
    } else {
        dropped++;
        g_string_free(line, TRUE);
    }
}

void log_event(LogLevel level, const char *event, const char *const *fields, const char *format, ...)
{
    if (!log_wants(level))
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *hidden = secrets_hide(raw);
    g_autofree char *message = g_utf8_make_valid(hidden, -1);
    if (g_utf8_strlen(message, -1) > MESSAGE_CHARACTERS_MAX)
        *g_utf8_offset_to_pointer(message, MESSAGE_CHARACTERS_MAX) = '\0';
    GString *line = g_string_new(NULL);
    if (is_json)
        put_json(line, level, event, fields, message);
    else
        put_plain(line, message);
    write_line(g_string_append_c(line, '\n'));
}
