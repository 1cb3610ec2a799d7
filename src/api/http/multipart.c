#include "api/http/multipart.h"

#include "base/limits.h"

#define MULTIPART "multipart/form-data"
/* It bounds a part's header lines. */
#define BUFFER_BYTES (8 * KIB)
/* The processor moves all that it holds for each line or stray byte that it passes, so it gets little at a time. */
#define SLICE_BYTES ((size_t)512)
/* Of bytes in a row that are no part's content. */
#define STRAY_BYTES_MAX (2 * BUFFER_BYTES)

typedef struct {
    const char *names;
    GHashTable *fields;
    PartTaker take;
    void *context;
    GError **error;
    size_t stray_bytes;
    /* The part at hand. */
    char *name;
    char *filename;
    char *type;
    GString *content;
} Reading;

static void keep_field(Reading *reading)
{
    g_autofree char *what = g_strdup_printf("the field \"%s\"", reading->name);
    if (g_hash_table_contains(reading->fields, reading->name)) {
        fail(reading->error, PAWL_ERROR_INVALID, "the form has %s twice", what);
        return;
    }
    const GString *content = reading->content;
    g_hash_table_insert(reading->fields, g_strdup(reading->name),
                        content->len == 0 ? NULL : input_name(what, content->str, content->len, reading->error));
}

static void keep_file(Reading *reading)
{
    g_autoptr(Text) content = text_new(reading->content->str, reading->content->len);
    reading->take(reading->context, &(FormPart){reading->name, reading->filename, reading->type, content},
                  reading->error);
}

static void end_part(Reading *reading)
{
    if (reading->name != NULL && *reading->error == NULL) {
        if (is_listed(reading->names, reading->name, strlen(reading->name)))
            keep_field(reading);
        else
            keep_file(reading);
    }
    g_clear_pointer(&reading->name, g_free);
    g_clear_pointer(&reading->filename, g_free);
    g_clear_pointer(&reading->type, g_free);
    g_string_truncate(reading->content, 0);
}

static enum MHD_Result take_piece(void *data, G_GNUC_UNUSED enum MHD_ValueKind kind, const char *name,
                                  const char *filename, const char *type, G_GNUC_UNUSED const char *encoding,
                                  const char *bytes, uint64_t offset, size_t size)
{
    Reading *reading = data;
    reading->stray_bytes = 0;
    if (name == NULL) {
        fail(reading->error, PAWL_ERROR_INVALID,
             "each part of the form needs a name: Content-Disposition: form-data; name=\"...\"");
        return MHD_NO;
    }
    /* A part's first piece may be empty, and then the second has no offset either. */
    if (offset == 0 && (reading->content->len > 0 || g_strcmp0(name, reading->name) != 0 ||
                        g_strcmp0(filename, reading->filename) != 0)) {
        end_part(reading);
        reading->name = g_strdup(name);
        reading->filename = g_strdup(filename);
        reading->type = g_strdup(type);
    }
    g_string_append_len(reading->content, bytes, (gssize)size);
    return *reading->error == NULL ? MHD_YES : MHD_NO;
}

static struct MHD_PostProcessor *open_processor(Exchange *exchange, Reading *reading, char **delimiter)
{
    const char *type = exchange_header(exchange, MHD_HTTP_HEADER_CONTENT_TYPE);
    char *boundary = type == NULL ? NULL : strstr(type, "boundary=");
    if (boundary == NULL || g_ascii_strncasecmp(type, MULTIPART, strlen(MULTIPART)) != 0)
        return NULL;
    /* The processor takes all the rest of the header for the boundary, and Java's clients put a charset after it. */
    boundary[strcspn(boundary, ";")] = '\0';
    const char *value = boundary + strspn(strchr(boundary, '=') + 1, "\"") + strlen("boundary=");
    *delimiter = g_strdup_printf("--%.*s\r\n", (int)strcspn(value, "\""), value);
    return MHD_create_post_processor(exchange->connection, BUFFER_BYTES, take_piece, reading);
}

static bool feed(struct MHD_PostProcessor *processor, Reading *reading, const char *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += SLICE_BYTES) {
        size_t slice = MIN(SLICE_BYTES, size - at);
        reading->stray_bytes += slice;
        if (MHD_post_process(processor, bytes + at, slice) != MHD_YES || reading->stray_bytes > STRAY_BYTES_MAX)
            return false;
    }
    return true;
}

/* The processor reads only names that are in quotes, and .NET leaves those out. So each part's header gets them. */
static bool feed_form(struct MHD_PostProcessor *processor, Reading *reading, const GString *body, const char *delimiter)
{
    g_autoptr(GRegex) bare = g_regex_new("\"[^\"\r]*+\"(*SKIP)(*FAIL)|(;[ \t]*+(?:file)?name=)([^\"; \t\r]++)",
                                         G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
    const char *at = body->str;
    const char *end = at + body->len;
    for (const char *header; (header = memmem(at, (size_t)(end - at), delimiter, strlen(delimiter))) != NULL;) {
        const char *header_end = memmem(header, MIN((size_t)(end - header), BUFFER_BYTES), "\r\n\r\n", 4);
        if (header_end == NULL)
            break;
        bool is_part = header == body->str || (header - body->str >= 2 && memcmp(header - 2, "\r\n", 2) == 0);
        g_autofree char *quoted =
            is_part ? g_regex_replace(bare, header, header_end - header, 0, "\\1\"\\2\"", 0, NULL) : NULL;
        const char *plain_end = quoted != NULL ? header : header_end;
        if (!feed(processor, reading, at, (size_t)(plain_end - at)) ||
            (quoted != NULL && !feed(processor, reading, quoted, strlen(quoted))))
            return false;
        at = header_end;
    }
    return feed(processor, reading, at, (size_t)(end - at));
}

GHashTable *multipart_read(Exchange *exchange, const char *names, PartTaker take, void *context)
{
    g_autoptr(GString) content = g_string_new(NULL);
    Reading reading = {names,
                       g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)text_unref),
                       take,
                       context,
                       &exchange->error,
                       .content = content};
    g_autofree char *delimiter = NULL;
    struct MHD_PostProcessor *processor = open_processor(exchange, &reading, &delimiter);
    if (processor == NULL) {
        fail(&exchange->error, PAWL_ERROR_INVALID, "the Content-Type must be " MULTIPART ", with a boundary");
        return reading.fields;
    }
    bool is_sound = feed_form(processor, &reading, exchange->upload, delimiter);
    if ((MHD_destroy_post_processor(processor) != MHD_YES || !is_sound) && exchange->error == NULL)
        fail(&exchange->error, PAWL_ERROR_INVALID, "the body is not a whole form of " MULTIPART " with that boundary");
    end_part(&reading);
    return reading.fields;
}
