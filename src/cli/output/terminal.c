#include "cli/output/terminal.h"

#include "base/secrets.h"
#include "base/text.h"
#include "cli/failure.h"

#include <errno.h>
#include <stdio.h>

#define FILLED_CHARACTERS 2000

size_t terminal_width(const char *text)
{
    size_t width = 0;
    for (; *text != '\0'; text = g_utf8_next_char(text)) {
        gunichar c = g_utf8_get_char(text);
        width += g_unichar_iszerowidth(c) ? 0 : g_unichar_iswide(c) ? 2 : 1;
    }
    return width;
}

/* Appends the character at `text`, or its escape, and returns where the next one is. */
static const char *append_character(GString *line, const char *text, const char *end)
{
    gunichar c = *text == '\0' ? 0 : g_utf8_get_char_validated(text, end - text);
    if (!g_unichar_validate(c)) {
        g_string_append_unichar(line, 0xFFFD);
        return text + 1;
    }
    if (c == '\n')
        g_string_append(line, "\\n");
    else if (character_is_unsafe(c))
        g_string_append_printf(line, "\\u%04x", c);
    else
        g_string_append_unichar(line, c);
    return g_utf8_next_char(text);
}

/* In valid JSON these occur only between tokens. */
static bool is_json_layout(char c)
{
    return c == '\n' || c == '\r' || c == '\t';
}

static void append_text(GString *line, const char *text, size_t size, bool is_json, size_t most)
{
    const char *end = text + size;
    for (size_t count = 0; text < end; count++) {
        if (count == most) {
            g_string_append(line, "…");
            return;
        }
        text = is_json && is_json_layout(*text) ? text + 1 : append_character(line, text, end);
    }
}

/* A job's input that is more than one argument: its data, if it has `init`, and any arguments in parentheses. */
static void append_call(GString *line, Fragment call, size_t most)
{
    Fragment data = fragment_get(call, "data");
    Fragment arguments = fragment_get(call, "arguments");
    g_autoptr(GString) shown = g_string_new_len(data.text, (gssize)data.size);
    if (data.size == 0 || fragment_get(arguments, "0").size > 0) {
        g_string_append(shown, data.size > 0 ? " from (" : "(");
        g_string_append_c(g_string_append_len(shown, arguments.text + 1, (gssize)arguments.size - 2), ')');
    }
    Fragment keywords = fragment_get(call, "keywords");
    if (keywords.size > 0)
        g_string_append_len(g_string_append(shown, " with "), keywords.text, (gssize)keywords.size);
    append_text(line, shown->str, shown->len, true, most);
}

static bool is_call(Fragment value)
{
    Fragment arguments = fragment_get(value, "arguments");
    return fragment_is_text(fragment_get(value, "$pawl"), "call") && arguments.size >= 2 && arguments.text[0] == '[';
}

void terminal_append_value(GString *line, Fragment value, size_t most)
{
    g_autofree char *text = fragment_text(value, NULL);
    if (text != NULL)
        append_text(line, text, strlen(text), false, most);
    else if (fragment_is_null(value))
        g_string_append_c(line, '-');
    else if (is_call(value))
        append_call(line, value, most);
    else
        append_text(line, value.text, value.size, true, most);
}

char *terminal_fill(const char *sentence, Fragment object)
{
    GString *line = g_string_new(NULL);
    g_auto(GStrv) parts = g_strsplit_set(sentence, "{}", -1);
    for (size_t i = 0; parts[i] != NULL; i++) {
        if (i % 2 == 0)
            g_string_append(line, parts[i]);
        else
            terminal_append_value(line, fragment_get(object, parts[i]), FILLED_CHARACTERS);
    }
    return g_string_free(line, false);
}

void terminal_print_filled(const char *sentence, Fragment object)
{
    g_autofree char *line = terminal_fill(sentence, object);
    puts(line);
}

static void G_GNUC_PRINTF(3, 0) print_line(FILE *stream, const char *prefix, const char *format, va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    g_autoptr(GString) line = g_string_new(prefix);
    append_text(line, text, strlen(text), false, SIZE_MAX);
    fprintf(stream, "%s\n", line->str);
}

void terminal_print(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(stdout, "", format, arguments);
    va_end(arguments);
}

G_GNUC_PRINTF(1, 2) static void print_note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(stderr, "pawl: ", format, arguments);
    va_end(arguments);
}

void terminal_note(const char *format, ...)
{
    fflush(stdout);
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *note = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *hidden = secrets_hide(note);
    print_note("%s", hidden);
}

void terminal_note_if_new(GString *said, const char *line)
{
    if (line != NULL && !g_str_equal(said->str, line))
        terminal_note("%s", g_string_assign(said, line)->str);
}

void terminal_print_json(Fragment json)
{
    g_autoptr(GString) line = g_string_sized_new(json.size);
    append_text(line, json.text, json.size, true, SIZE_MAX);
    puts(line->len > 0 ? line->str : "null");
}

const char *plural_s(int64_t count)
{
    return count == 1 ? "" : "s";
}

bool terminal_flush(GError **error)
{
    return (fflush(stdout) == 0 && !ferror(stdout)) ||
           command_failure(error, "cannot write the output: %s", g_strerror(errno));
}
