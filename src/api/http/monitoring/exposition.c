#include "api/http/monitoring/exposition.h"

void put_metric_head(GString *out, const char *name, const char *type, const char *help)
{
    g_string_append_printf(out, "# HELP pawl_%s %s\n# TYPE pawl_%s %s\n", name, help, name, type);
}

static void put_label(GString *out, bool is_first, const char *name, const char *value)
{
    g_string_append_printf(out, "%c%s=\"", is_first ? '{' : ',', name);
    for (; value != NULL && *value != '\0'; value++) {
        if (*value == '"' || *value == '\\' || *value == '\n')
            g_string_append_c(out, '\\');
        g_string_append_c(out, *value == '\n' ? 'n' : *value);
    }
    g_string_append_c(out, '"');
}

static const char *format_number(char buffer[G_ASCII_DTOSTR_BUF_SIZE], double value)
{
    return g_ascii_formatd(buffer, G_ASCII_DTOSTR_BUF_SIZE, "%.15g", value);
}

static void put_line(GString *out, const char *name, const char *suffix, const char *const *labels, const char *bound,
                     double value)
{
    g_string_append_printf(out, "pawl_%s%s", name, suffix);
    size_t bare = out->len;
    for (; labels != NULL && labels[0] != NULL; labels += 2)
        put_label(out, out->len == bare, labels[0], labels[1]);
    if (bound != NULL)
        put_label(out, out->len == bare, "le", bound);
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    g_string_append_printf(out, "%s %s\n", out->len == bare ? "" : "}", format_number(number, value));
}

void put_sample(GString *out, const char *name, const char *const *labels, double value)
{
    put_line(out, name, "", labels, NULL, value);
}

void put_histogram(GString *out, const char *name, const char *const *labels, const Histogram *histogram)
{
    uint64_t count = 0;
    for (size_t i = 0; i <= HISTOGRAM_BOUNDS; i++) {
        char bound[G_ASCII_DTOSTR_BUF_SIZE];
        count += histogram->counts[i];
        put_line(out, name, "_bucket", labels,
                 i < HISTOGRAM_BOUNDS ? format_number(bound, histogram->bounds[i]) : "+Inf", (double)count);
    }
    put_line(out, name, "_sum", labels, NULL, histogram->sum);
    put_line(out, name, "_count", labels, NULL, (double)count);
}

void put_metric(GString *out, const char *name, const char *type, const char *help, double value)
{
    put_metric_head(out, name, type, help);
    put_sample(out, name, NULL, value);
}
