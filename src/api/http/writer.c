#include "api/http/writer.h"

#include "base/trace.h"

#include "base/limits.h"
#include "base/times.h"

void put_member(GString *out, const char *name)
{
    if (out->len > 0 && strchr("{[:", out->str[out->len - 1]) == NULL)
        g_string_append_c(out, ',');
    if (name != NULL)
        g_string_append(g_string_append(g_string_append_c(out, '"'), name), "\":");
}

static int append(const char *bytes, size_t size, void *out)
{
    g_string_append_len(out, bytes, (gssize)size);
    return 0;
}

/* Takes `scalar`. */
static void put_scalar(GString *out, const char *name, json_t *scalar)
{
    put_member(out, name);
    json_dump_callback(scalar != NULL ? scalar : json_null(), append, out, JSON_ENCODE_ANY | JSON_REAL_PRECISION(6));
    json_decref(scalar);
}

void put_object(GString *out, const char *name)
{
    put_member(out, name);
    g_string_append_c(out, '{');
}

void put_array(GString *out, const char *name)
{
    put_member(out, name);
    g_string_append_c(out, '[');
}

void put_named_array(GString *out, const Text *name)
{
    put_text(out, NULL, name);
    put_array(g_string_append_c(out, ':'), NULL);
}

void end_object(GString *out)
{
    g_string_append_c(out, '}');
}

void end_array(GString *out)
{
    g_string_append_c(out, ']');
}

static bool is_plain(char c)
{
    return c >= ' ' && c <= '~' && c != '"' && c != '\\';
}

/* Most strings need no escapes, and Jansson takes several allocations to write one. */
void put_string(GString *out, const char *name, const char *string)
{
    size_t plain = 0;
    while (string != NULL && is_plain(string[plain]))
        plain++;
    if (string == NULL || string[plain] != '\0') {
        put_scalar(out, name, json_string(string));
        return;
    }
    put_member(out, name);
    g_string_append_c(g_string_append_len(g_string_append_c(out, '"'), string, (gssize)plain), '"');
}

void put_text(GString *out, const char *name, const Text *text)
{
    put_string(out, name, text_string(text));
}

void put_int(GString *out, const char *name, int64_t number)
{
    char digits[sizeof "-9223372036854775808"];
    put_member(out, name);
    g_string_append_len(out, digits, g_snprintf(digits, sizeof digits, "%" PRId64, number));
}

void put_real(GString *out, const char *name, double number)
{
    put_scalar(out, name,
               number == rint(number) && fabs(number) < 0x1p53 ? json_integer((json_int_t)number) : json_real(number));
}

void put_flag(GString *out, const char *name, bool flag)
{
    put_member(out, name);
    g_string_append(out, flag ? "true" : "false");
}

void put_time(GString *out, const char *name, int64_t time)
{
    put_string(out, name, time == 0 ? NULL : time_format(time).text);
}

void put_value(GString *out, const char *name, const Text *value)
{
    if (value == NULL) {
        put_string(out, name, NULL);
    } else if (value->data == NULL) {
        put_object(out, name);
        put_string(out, "$pawl", "omitted");
        put_int(out, "bytes", (int64_t)value->size);
        end_object(out);
    } else {
        put_member(out, name);
        g_string_append_len(out, value->data, (gssize)value->size);
    }
}

void put_names(GString *out, const char *name, const Text *names)
{
    g_auto(GStrv) parts = g_strsplit(names->data, SEPARATOR, -1);
    put_array(out, name);
    for (char **part = parts; *part != NULL; part++)
        put_string(out, NULL, *part);
    end_array(out);
}

void maybe_text(GString *out, const char *name, const Text *text)
{
    if (text != NULL)
        put_text(out, name, text);
}

void maybe_int(GString *out, const char *name, int64_t number)
{
    if (number != 0)
        put_int(out, name, number);
}

void maybe_time(GString *out, const char *name, int64_t time)
{
    if (time != 0)
        put_time(out, name, time);
}

void maybe_trace(GString *out, const Text *trace)
{
    g_autoptr(Text) parent = trace_parent(trace);
    g_autoptr(Text) state = trace_state(trace);
    maybe_text(out, "traceparent", parent);
    maybe_text(out, "tracestate", state);
}

void begin_list(GString *out)
{
    put_object(out, NULL);
    put_array(out, "items");
}

void end_items(GString *out, const Text *next)
{
    end_array(out);
    put_text(out, "next", next);
}
