#include "bpmn/xml/xml.h"

#include "base/limits.h"
#include "bpmn/xml/encoding.h"

#include <expat.h>
#include <string.h>

struct XmlDocument {
    GStringChunk *strings;
    GPtrArray *elements; /* The root is the first. */
};

/* An element whose end tag is still to come. */
typedef struct {
    XmlElement *element;
    XmlElement *last_child;
    size_t text_start;
} OpenElement;

typedef struct {
    XML_Parser parser;
    XmlDocument *document;
    const char *file;
    GString *text; /* That of all open elements, outermost first. */
    OpenElement open[XML_DEPTH_MAX];
    size_t depth;
    char *refusal;
    XmlElement refused_at;
} Builder;

static XmlElement current_place(const Builder *builder)
{
    return (XmlElement){
        .text = "",
        .file = builder->file,
        .line = (int)XML_GetCurrentLineNumber(builder->parser),
        .column = (int)XML_GetCurrentColumnNumber(builder->parser) + 1,
        .parent = builder->depth == 0 ? NULL : builder->open[builder->depth - 1].element,
    };
}

/* Takes over `reason`. Expat may call a few more handlers before it stops. */
static void refuse(Builder *builder, char *reason)
{
    g_free(builder->refusal);
    builder->refusal = reason;
    builder->refused_at = current_place(builder);
    XML_StopParser(builder->parser, XML_FALSE);
}

/* Expat gives a name as the namespace, a SEPARATOR and the local name. */
static void split_name(Builder *builder, const char *whole, const char **uri, const char **name)
{
    GStringChunk *strings = builder->document->strings;
    const char *separator = strrchr(whole, SEPARATOR[0]);
    g_autofree char *space = g_strndup(whole, separator == NULL ? 0 : separator - whole);
    *uri = g_string_chunk_insert_const(strings, space);
    *name = g_string_chunk_insert(strings, separator == NULL ? whole : separator + 1);
}

static void add_element(Builder *builder, const char *name, const char **pairs, size_t count)
{
    XmlElement *element = g_malloc(sizeof *element + count * sizeof(XmlAttribute));
    g_ptr_array_add(builder->document->elements, element);
    *element = current_place(builder);
    split_name(builder, name, &element->uri, &element->name);

    XmlAttribute *attributes = (XmlAttribute *)(element + 1);
    for (size_t i = 0; i < count; i++) {
        split_name(builder, pairs[2 * i], &attributes[i].uri, &attributes[i].name);
        char *value = g_string_chunk_insert(builder->document->strings, pairs[2 * i + 1]);
        /* XML Schema trims ids and references. */
        bool is_id = strcmp(attributes[i].name, "id") == 0 || g_str_has_suffix(attributes[i].name, "Ref");
        attributes[i].value = is_id ? g_strstrip(value) : value;
    }
    element->attributes = attributes;
    element->attribute_count = count;

    if (element->parent != NULL) {
        OpenElement *parent = &builder->open[builder->depth - 1];
        *(parent->last_child == NULL ? &parent->element->first_child : &parent->last_child->next) = element;
        parent->last_child = element;
    }
    builder->open[builder->depth++] = (OpenElement){.element = element, .text_start = builder->text->len};
}

static void on_start(void *data, const char *name, const char **pairs)
{
    Builder *builder = data;
    size_t count = (size_t)XML_GetSpecifiedAttributeCount(builder->parser) / 2;
    if (builder->refusal != NULL)
        return;
    if (builder->depth == XML_DEPTH_MAX)
        refuse(builder, g_strdup_printf("Elements are nested more than %d deep", XML_DEPTH_MAX));
    else if (builder->document->elements->len == XML_ELEMENTS_MAX)
        refuse(builder, g_strdup_printf("The file has more than %d elements", XML_ELEMENTS_MAX));
    else if (strlen(name) > XML_NAME_BYTES_MAX)
        refuse(builder, g_strdup_printf("An element's name is longer than %zu bytes", XML_NAME_BYTES_MAX));
    else if (count > XML_ATTRIBUTES_MAX)
        refuse(builder, g_strdup_printf("An element has more than %d attributes", XML_ATTRIBUTES_MAX));
    else
        add_element(builder, name, pairs, count);
}

static void on_end(void *data, G_GNUC_UNUSED const char *name)
{
    Builder *builder = data;
    if (builder->refusal != NULL)
        return;
    const OpenElement *closed = &builder->open[--builder->depth];
    const char *text = g_strstrip(builder->text->str + closed->text_start);
    if (text[0] != '\0')
        closed->element->text = g_string_chunk_insert(builder->document->strings, text);
    g_string_truncate(builder->text, closed->text_start);
}

static void on_text(void *data, const char *text, int size)
{
    g_string_append_len(((Builder *)data)->text, text, size);
}

static void on_doctype(void *data, G_GNUC_UNUSED const char *name, const char *system_id,
                       G_GNUC_UNUSED const char *public_id, int has_declarations)
{
    if (system_id != NULL || has_declarations)
        refuse(data, g_strdup("A DOCTYPE is disallowed if it declares entities or names another file. Remove it"));
}

/* Expat copies a namespace's name for each use of it. */
static void on_namespace(void *data, G_GNUC_UNUSED const char *prefix, const char *uri)
{
    if (uri != NULL && strlen(uri) > XML_NAME_BYTES_MAX)
        refuse(data, g_strdup_printf("A namespace's name is longer than %zu bytes", XML_NAME_BYTES_MAX));
}

static void report_failure(const Builder *builder, const Text *utf8, GArray *problems)
{
    if (builder->refusal != NULL) {
        xml_complain(problems, &builder->refused_at, "%s", builder->refusal);
        return;
    }
    XmlElement place = current_place(builder);
    enum XML_Error code = XML_GetErrorCode(builder->parser);
    const char *end = NULL;
    if (!g_utf8_validate_len(utf8->data, utf8->size, &end) &&
        end - utf8->data <= XML_GetCurrentByteIndex(builder->parser))
        xml_complain(problems, &place, "The file is not valid UTF-8 text. Save it as UTF-8, or declare its encoding");
    else if (code == XML_ERROR_INVALID_TOKEN)
        xml_complain(problems, &place,
                     "The file is not well-formed XML. Look here for a broken tag, or for a < or & that should be &lt; "
                     "or &amp;");
    else
        xml_complain(problems, &place, "The file is not well-formed XML: %s", XML_ErrorString(code));
}

static XmlDocument *parse(const char *file, const Text *utf8, GArray *problems)
{
    XmlDocument *document = g_new(XmlDocument, 1);
    document->strings = g_string_chunk_new(16 * KIB);
    document->elements = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) text = g_string_new(NULL);
    Builder builder = {
        .parser = XML_ParserCreateNS("UTF-8", SEPARATOR[0]),
        .document = document,
        .file = g_string_chunk_insert(document->strings, file),
        .text = text,
    };
    XML_SetUserData(builder.parser, &builder);
    XML_SetElementHandler(builder.parser, on_start, on_end);
    XML_SetCharacterDataHandler(builder.parser, on_text);
    XML_SetStartDoctypeDeclHandler(builder.parser, on_doctype);
    XML_SetStartNamespaceDeclHandler(builder.parser, on_namespace);
    if (XML_Parse(builder.parser, utf8->data, (int)utf8->size, XML_TRUE) != XML_STATUS_OK) {
        report_failure(&builder, utf8, problems);
        g_clear_pointer(&document, xml_free);
    }
    g_free(builder.refusal);
    XML_ParserFree(builder.parser);
    return document;
}

XmlDocument *xml_read(const char *file, const Text *bytes, GArray *problems)
{
    const XmlElement top = {.file = file, .line = 1, .column = 1};
    if (bytes->size == 0) {
        xml_complain(problems, &top, "The file is empty");
        return NULL;
    }
    if (bytes->size > XML_BYTES_MAX) {
        xml_complain(problems, &top, "The file is larger than %zu MiB", XML_BYTES_MAX / MIB);
        return NULL;
    }
    g_autoptr(GError) error = NULL;
    g_autoptr(Text) utf8 = xml_decode(bytes, &error);
    if (utf8 == NULL) {
        xml_complain(problems, &top, "%s", error->message);
        return NULL;
    }
    return parse(file, utf8, problems);
}

void xml_free(XmlDocument *document)
{
    if (document == NULL)
        return;
    g_ptr_array_unref(document->elements);
    g_string_chunk_free(document->strings);
    g_free(document);
}

const XmlElement *xml_root(const XmlDocument *document)
{
    return document->elements->pdata[0];
}

const char *xml_attribute(const XmlElement *element, const char *uri, const char *name)
{
    for (size_t i = 0; element != NULL && i < element->attribute_count; i++) {
        const XmlAttribute *attribute = &element->attributes[i];
        if (strcmp(attribute->name, name) == 0 && strcmp(attribute->uri, uri) == 0)
            return attribute->value;
    }
    return NULL;
}

const XmlElement *xml_child(const XmlElement *element, const char *uri, const char *name, const XmlElement *after)
{
    if (element == NULL)
        return NULL;
    const XmlElement *child = after == NULL ? element->first_child : after->next;
    while (child != NULL && (strcmp(child->name, name) != 0 || strcmp(child->uri, uri) != 0))
        child = child->next;
    return child;
}
