/* Reading Spin's XML elements. A child is a document of its own, written from the tree. */
#include "base/error.h"
#include "bpmn/formula/method.h"
#include "bpmn/xml/xml.h"

#define RESERVED_NAMESPACE "http://www.w3.org/XML/1998/namespace"

typedef enum {
    NAME,
    NAMESPACE,
    TEXT_CONTENT,
    ATTRIBUTE,
    HAS_ATTRIBUTE,
    ATTRIBUTE_NAMES,
    CHILD,
    CHILDREN,
} Question;

static XmlDocument *read_document(const Text *text, GError **error)
{
    /* The text is UTF-8, whatever its declaration says. */
    const char *start = text->data + strspn(text->data, " \t\r\n");
    const char *declaration_end = g_str_has_prefix(start, "<?xml ") ? strstr(start, "?>") : NULL;
    start = declaration_end != NULL ? declaration_end + 2 : text->data;
    g_autoptr(Text) body = text_new(start, text->size - (size_t)(start - text->data));
    g_autoptr(GArray) problems = problems_new();
    XmlDocument *document = xml_read("", body, problems);
    if (document == NULL)
        fail(error, PAWL_ERROR_PROCESS, "the XML cannot be read at line %d: %s",
             g_array_index(problems, Problem, 0).line, g_array_index(problems, Problem, 0).reason);
    return document;
}

Value *xml_value_parse(Text *text, GError **error)
{
    g_autoptr(XmlDocument) document = read_document(text, error);
    return document == NULL ? NULL : value_document(VALUE_XML, text);
}

static GString *append_escaped(GString *out, const char *text)
{
    g_autofree char *escaped = g_markup_escape_text(text, -1);
    return g_string_append(out, escaped);
}

static void write_element(GString *out, const XmlElement *element, const char *outer_uri)
{
    g_string_append_printf(out, "<%s", element->name);
    if (!g_str_equal(element->uri, outer_uri))
        g_string_append_c(append_escaped(g_string_append(out, " xmlns=\""), element->uri), '"');
    for (size_t i = 0; i < element->attribute_count; i++) {
        const XmlAttribute *attribute = &element->attributes[i];
        g_string_append_c(out, ' ');
        if (g_str_equal(attribute->uri, RESERVED_NAMESPACE)) {
            g_string_append(out, "xml:");
        } else if (attribute->uri[0] != '\0') {
            g_string_append_printf(out, "xmlns:ns%zu=\"", i);
            g_string_append_printf(append_escaped(out, attribute->uri), "\" ns%zu:", i);
        }
        g_string_append_printf(out, "%s=\"", attribute->name);
        g_string_append_c(append_escaped(out, attribute->value), '"');
    }
    append_escaped(g_string_append_c(out, '>'), element->text);
    for (const XmlElement *child = element->first_child; child != NULL; child = child->next)
        write_element(out, child, element->uri);
    g_string_append_printf(out, "</%s>", element->name);
}

static void write_text(GString *out, const XmlElement *element)
{
    g_string_append(out, element->text);
    for (const XmlElement *child = element->first_child; child != NULL; child = child->next)
        write_text(out, child);
}

static Value *find_children(const Call *call, const XmlElement *root)
{
    const char *uri = call->count == 2 ? call->texts[0]->data : root->uri;
    const char *name = call->count == 0 ? NULL : call->texts[call->count - 1]->data;
    g_autoptr(GPtrArray) children = value_array_new();
    g_autoptr(GString) out = g_string_new(NULL);
    for (const XmlElement *child = root->first_child; child != NULL; child = child->next) {
        if (name != NULL && !(g_str_equal(child->name, name) && g_str_equal(child->uri, uri)))
            continue;
        write_element(g_string_truncate(out, 0), child, "");
        g_autoptr(Text) text = text_new(out->str, out->len);
        g_ptr_array_add(children, value_document(VALUE_XML, text));
    }
    if (name != NULL && children->len == 0)
        return call_fail(call, "there is no child element '%s' in the namespace '%s'", name, uri);
    if (call->variant == CHILDREN)
        return value_list(g_steal_pointer(&children));
    return children->len == 1 ? value_ref(children->pdata[0])
                              : call_fail(call, "there are %u child elements '%s'", children->len, name);
}

static Value *find_attribute(const Call *call, const XmlElement *root)
{
    const char *name = call->texts[call->count - 1]->data;
    const char *uri = call->count == 2 ? call->texts[0]->data : "";
    const char *value = xml_attribute(root, uri, name);
    if (value == NULL && g_str_equal(uri, root->uri))
        value = xml_attribute(root, "", name);
    if (call->variant == HAS_ATTRIBUTE)
        return value_boolean(value != NULL);
    return value != NULL ? value_string(value) : call_fail(call, "there is no attribute '%s'", name);
}

static Value *answer(const Call *call)
{
    g_autoptr(XmlDocument) document = read_document(value_content(call->self), call->error);
    if (document == NULL)
        return NULL;
    const XmlElement *root = xml_root(document);
    switch (call->variant) {
    case NAME:
        return value_string(root->name);
    case NAMESPACE:
        return value_string(root->uri[0] == '\0' ? NULL : root->uri);
    case TEXT_CONTENT: {
        g_autoptr(GString) text = g_string_new(NULL);
        write_text(text, root);
        return string_of(text->str, text->len);
    }
    case ATTRIBUTE_NAMES: {
        GPtrArray *names = value_array_new();
        for (size_t i = 0; i < root->attribute_count; i++)
            g_ptr_array_add(names, value_string(root->attributes[i].name));
        return value_list(names);
    }
    case CHILD:
    case CHILDREN:
        return find_children(call, root);
    default:
        return find_attribute(call, root);
    }
}

static Value *refuse_xpath(const Call *call)
{
    return call_fail(call, "XPath is not supported. Use childElement, childElements, attr and textContent");
}

const Method XML_METHODS[] = {
    {"name", "", answer, .variant = NAME},
    {"namespace", "", answer, .variant = NAMESPACE},
    {"textContent", "", answer, .variant = TEXT_CONTENT},
    {"attr", "s", answer, .variant = ATTRIBUTE},
    {"attrNs", "ss", answer, .variant = ATTRIBUTE},
    {"hasAttr", "s", answer, .variant = HAS_ATTRIBUTE},
    {"hasAttrNs", "ss", answer, .variant = HAS_ATTRIBUTE},
    {"attrNames", "", answer, .variant = ATTRIBUTE_NAMES},
    {"childElement", "s", answer, .variant = CHILD},
    {"childElement", "ss", answer, .variant = CHILD},
    {"childElements", "", answer, .variant = CHILDREN},
    {"childElements", "s", answer, .variant = CHILDREN},
    {"childElements", "ss", answer, .variant = CHILDREN},
    {"xPath", "s", .run = refuse_xpath},
    {0},
};
