#include "server/config_file.h"

#include "base/error.h"
#include "base/limits.h"

#include <errno.h>
#include <yaml.h>

#define CONFIG_BYTES_MAX (64 * KIB)

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_parser_t, yaml_parser_delete)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_document_t, yaml_document_delete)

/* NULL for any other kind of node. */
static const char *text_of(const yaml_node_t *node)
{
    if (node->type != YAML_SCALAR_NODE)
        return NULL;
    const char *text = (const char *)node->data.scalar.value;
    return strlen(text) == node->data.scalar.length ? text : NULL;
}

static bool is_null(const yaml_node_t *node)
{
    return text_of(node) != NULL && node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
           g_strv_contains((const char *[]){"", "~", "null", NULL}, text_of(node));
}

static bool add_value(GStrvBuilder *values, const yaml_node_t *node)
{
    if (text_of(node) != NULL && !is_null(node))
        g_strv_builder_add(values, text_of(node));
    return text_of(node) != NULL;
}

static char **values_of(yaml_document_t *document, const yaml_node_t *node)
{
    g_autoptr(GStrvBuilder) values = g_strv_builder_new();
    if (node->type != YAML_SEQUENCE_NODE)
        return add_value(values, node) ? g_strv_builder_end(values) : NULL;
    for (yaml_node_item_t *item = node->data.sequence.items.start; item < node->data.sequence.items.top; item++) {
        if (!add_value(values, yaml_document_get_node(document, *item)))
            return NULL;
    }
    return g_strv_builder_end(values);
}

static bool visit_keys(const char *path, yaml_document_t *document, KeyVisitor visit, void *data, GError **error)
{
    const yaml_node_t *root = yaml_document_get_root_node(document);
    if (root == NULL || is_null(root))
        return true;
    if (root->type != YAML_MAPPING_NODE)
        return fail(error, PAWL_ERROR_INVALID, "%s:%zu: write each setting as in \"listen: 127.0.0.1:7295\"", path,
                    root->start_mark.line + 1);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (yaml_node_pair_t *pair = root->data.mapping.pairs.start; pair < root->data.mapping.pairs.top; pair++) {
        const yaml_node_t *key = yaml_document_get_node(document, pair->key);
        g_autofree char *place = g_strdup_printf("%s:%zu", path, key->start_mark.line + 1);
        g_auto(GStrv) values = values_of(document, yaml_document_get_node(document, pair->value));
        if (text_of(key) == NULL || values == NULL)
            return fail(error, PAWL_ERROR_INVALID,
                        "%s: a setting is a name with a text or a list of texts. None is nested", place);
        if (!g_hash_table_add(seen, (char *)text_of(key)))
            return fail(error, PAWL_ERROR_INVALID, "%s: %s is set twice. Several values go in one list", place,
                        text_of(key));
        if (!visit(data, text_of(key), values, place, error))
            return false;
    }
    return true;
}

static bool load(const char *path, yaml_parser_t *parser, yaml_document_t *document, GError **error)
{
    if (yaml_parser_load(parser, document))
        return true;
    if (parser->error == YAML_READER_ERROR)
        return fail(error, PAWL_ERROR_INVALID, "%s: %s at byte %zu. Save it as UTF-8", path, parser->problem,
                    parser->problem_offset);
    return fail(error, PAWL_ERROR_INVALID, "%s:%zu: this is not YAML: %s", path, parser->problem_mark.line + 1,
                parser->problem);
}

static bool read_bytes(const char *path, unsigned char bytes[CONFIG_BYTES_MAX + 1], size_t *size, GError **error)
{
    FILE *file = fopen(path, "rbe");
    *size = file == NULL ? 0 : fread(bytes, 1, CONFIG_BYTES_MAX + 1, file);
    int cause = file == NULL || ferror(file) ? errno : 0;
    if (file != NULL)
        (void)fclose(file);
    if (cause != 0)
        return fail(error, PAWL_ERROR_INVALID, "cannot read %s: %s", path, g_strerror(cause));
    return *size <= CONFIG_BYTES_MAX ||
           fail(error, PAWL_ERROR_INVALID, "%s is larger than the limit of %zu KiB", path, CONFIG_BYTES_MAX / KIB);
}

bool config_file_read(const char *path, KeyVisitor visit, void *data, GError **error)
{
    g_autofree unsigned char *bytes = g_malloc(CONFIG_BYTES_MAX + 1);
    size_t size = 0;
    if (!read_bytes(path, bytes, &size, error))
        return false;
    g_auto(yaml_parser_t) parser;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, bytes, size);
    g_auto(yaml_document_t) document = {0};
    g_auto(yaml_document_t) next = {0};
    if (!load(path, &parser, &document, error) || !load(path, &parser, &next, error))
        return false;
    const yaml_node_t *more = yaml_document_get_root_node(&next);
    if (more != NULL && !is_null(more))
        return fail(error, PAWL_ERROR_INVALID, "%s:%zu: a second YAML document begins here", path,
                    next.start_mark.line + 1);
    return visit_keys(path, &document, visit, data, error);
}
