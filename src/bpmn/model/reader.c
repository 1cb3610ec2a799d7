#include "bpmn/model/reader.h"

#include "base/limits.h"

#include <string.h>

/* Camunda's own namespace, its two older ones, and that of its fork Operaton. */
static const char *const CAMUNDA_URIS[] = {"http://camunda.org/schema/1.0/bpmn", "http://activiti.org/bpmn",
                                           "http://www.camunda.com/fox", "http://operaton.org/schema/1.0/bpmn", NULL};

bool is_camunda_uri(const char *uri)
{
    return g_strv_contains(CAMUNDA_URIS, uri);
}

bool is_bpmn(const XmlElement *element, const char *name)
{
    return element != NULL && strcmp(element->name, name) == 0 && strcmp(element->uri, BPMN_URI) == 0;
}

bool is_in_list(const char *list, const char *word)
{
    size_t size = strlen(word);
    for (const char *space = list; space != NULL; space = strchr(space + 1, ' ')) {
        if (strncmp(space + 1, word, size) == 0 && space[1 + size] == ' ')
            return strchr(word, ' ') == NULL;
    }
    return false;
}

const char *or_null(const char *name)
{
    return name == NULL ? "null" : name;
}

static void G_GNUC_PRINTF(3, 0) report(GArray *list, const XmlElement *element, const char *format, va_list arguments)
{
    if (list->len > MODEL_PROBLEMS_MAX)
        return;
    const XmlElement *owner = element;
    while (owner->parent != NULL && !is_in_list(" definitions process subProcess transaction ", owner->parent->name))
        owner = owner->parent;
    XmlElement place = *owner;
    place.line = element->line;
    place.column = element->column;
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    if (list->len < MODEL_PROBLEMS_MAX)
        xml_complain(list, &place, "%s", reason);
    else
        xml_complain(list, &place, "There is more to report, but only %d findings are listed", MODEL_PROBLEMS_MAX);
}

void reader_refuse(Reader *reader, const XmlElement *element, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report(reader->problems, element, format, arguments);
    va_end(arguments);
}

void reader_warn(Reader *reader, const XmlElement *element, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report(reader->warnings, element, format, arguments);
    va_end(arguments);
}

void reader_take(Reader *reader, const XmlElement *element)
{
    if (element != NULL)
        g_hash_table_add(reader->read, (void *)element);
}

void reader_settle(Reader *reader, const XmlElement *element)
{
    if (element != NULL)
        g_hash_table_add(reader->settled, (void *)element);
}

bool reader_claim(Reader *reader, const Node *owner, const char *what, const char *name)
{
    return g_hash_table_add(reader->claims, g_strdup_printf("%p %s %s", (const void *)owner, what, name));
}

void *reader_own(Reader *reader, void *data, GDestroyNotify release)
{
    Owned owned = {data, release};
    if (data != NULL)
        g_array_append_val(reader->owned, owned);
    return data;
}

GPtrArray *reader_array(Reader *reader)
{
    return reader_own(reader, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
}

bool reader_afford(Reader *reader, size_t size)
{
    reader->copied += size;
    return reader->copied <= MODEL_COPIED_BYTES_MAX;
}

Text *reader_text(Reader *reader, const char *string)
{
    if (string == NULL)
        return NULL;
    bool is_affordable = reader_afford(reader, 0) && reader_afford(reader, strlen(string));
    return reader_own(reader, text_from(is_affordable ? string : ""), (GDestroyNotify)text_unref);
}

void reader_append(Reader *reader, GPtrArray **array, void *item)
{
    if (*array == NULL)
        *array = reader_array(reader);
    g_ptr_array_add(*array, item);
}

const XmlElement *bpmn_child(Reader *reader, const XmlElement *element, const char *name, const XmlElement *after)
{
    const XmlElement *child = xml_child(element, BPMN_URI, name, after);
    reader_take(reader, child);
    return child;
}

const XmlElement *camunda_child(Reader *reader, const XmlElement *element, const char *name, const XmlElement *after)
{
    if (element == NULL)
        return NULL;
    const XmlElement *child = after == NULL ? element->first_child : after->next;
    while (child != NULL && (strcmp(child->name, name) != 0 || !is_camunda_uri(child->uri)))
        child = child->next;
    reader_take(reader, child);
    return child;
}

const XmlElement *extensions_of(const XmlElement *element)
{
    return xml_child(element, BPMN_URI, "extensionElements", NULL);
}

const XmlElement *camunda_extension(Reader *reader, const XmlElement *element, const char *name)
{
    return camunda_child(reader, extensions_of(element), name, NULL);
}

static const char *take_attribute(Reader *reader, const XmlElement *element, bool is_camundas, const char *name)
{
    for (size_t i = 0; element != NULL && i < element->attribute_count; i++) {
        const XmlAttribute *attribute = &element->attributes[i];
        if (strcmp(attribute->name, name) != 0)
            continue;
        if (is_camundas ? is_camunda_uri(attribute->uri) : attribute->uri[0] == '\0') {
            g_hash_table_add(reader->read, (void *)attribute);
            return attribute->value;
        }
    }
    return NULL;
}

static const char *unless_blank(const char *value)
{
    bool is_short = value != NULL && strnlen(value, NAME_BYTES_MAX) < NAME_BYTES_MAX;
    return is_short && value[strspn(value, " \t\r\n")] == '\0' ? NULL : value;
}

const char *raw_attribute(Reader *reader, const XmlElement *element, const char *name)
{
    return take_attribute(reader, element, false, name);
}

const char *plain_attribute(Reader *reader, const XmlElement *element, const char *name)
{
    return unless_blank(raw_attribute(reader, element, name));
}

const char *camunda_attribute(Reader *reader, const XmlElement *element, const char *name)
{
    return unless_blank(take_attribute(reader, element, true, name));
}

static bool as_flag(Reader *reader, const XmlElement *element, const char *name, const char *value, bool fallback)
{
    if (value == NULL)
        return fallback;
    g_autofree char *word = g_strstrip(g_ascii_strdown(value, -1));
    if (is_in_list(" true 1 yes on enabled active ", word))
        return true;
    if (is_in_list(" false 0 no off disabled inactive ", word))
        return false;
    reader_refuse(reader, element, "The attribute '%s' must be true or false, not '%s'", name, value);
    return fallback;
}

bool plain_flag(Reader *reader, const XmlElement *element, const char *name, bool fallback)
{
    return as_flag(reader, element, name, plain_attribute(reader, element, name), fallback);
}

bool camunda_flag(Reader *reader, const XmlElement *element, const char *name, bool fallback)
{
    return as_flag(reader, element, name, camunda_attribute(reader, element, name), fallback);
}

const char *reference_attribute(Reader *reader, const XmlElement *element, const char *name)
{
    const char *reference = plain_attribute(reader, element, name);
    const char *colon = reference == NULL ? NULL : strchr(reference, ':');
    return colon == NULL ? reference : colon + 1;
}

const XmlElement *reader_element(const Reader *reader, const char *name, const char *id)
{
    const XmlElement *element = id == NULL ? NULL : g_hash_table_lookup(reader->elements, id);
    return is_bpmn(element, name) ? element : NULL;
}

Text *documentation_of(Reader *reader, const XmlElement *element)
{
    g_autoptr(GString) all = g_string_new(NULL);
    FOR_EACH_CHILD (part, element, BPMN_URI, "documentation")
        g_string_append_printf(all, "%s%s", all->len == 0 ? "" : "\n\n", part->text);
    return all->len == 0 ? NULL : reader_text(reader, all->str);
}
