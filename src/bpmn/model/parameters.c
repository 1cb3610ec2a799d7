/* Input and output parameters, injected fields and properties. The XML's depth bounds the recursion. */
#include "bpmn/model/reader.h"

#include <string.h>

static void read_value(Reader *reader, const XmlElement *element, Parameter *parameter);

/* A parameter or an entry holds either text or one element. */
static void read_content(Reader *reader, const XmlElement *holder, Parameter *parameter)
{
    const XmlElement *child = holder->first_child;
    if (child != NULL && child->next != NULL) {
        reader_refuse(reader, holder, "A parameter can at most have one child element. Put several in a camunda:list");
        reader_settle(reader, holder);
    } else {
        read_value(reader, child == NULL ? holder : child, parameter);
    }
}

static void read_entry(Reader *reader, const XmlElement *entry, GPtrArray *map)
{
    Parameter *parameter = READER_NEW(reader, Parameter);
    const char *key = plain_attribute(reader, entry, "key");
    if (key == NULL)
        reader_refuse(reader, entry, "Missing attribute 'key' on an entry of a map");
    parameter->key = compile_expression(reader, entry, key);
    read_content(reader, entry, parameter);
    g_ptr_array_add(map, parameter);
}

static const char *key_source(const Parameter *entry)
{
    return entry->key == NULL ? NULL : formula_source(entry->key);
}

/* Of entries whose keys come out equal, the last in this order counts. So a plain key mostly beats an expression. */
static int compare_entries(const void *left, const void *right)
{
    return g_strcmp0(key_source(*(Parameter *const *)left), key_source(*(Parameter *const *)right));
}

/* As in Camunda, the namespace of these elements does not matter. */
static void read_value(Reader *reader, const XmlElement *element, Parameter *parameter)
{
    reader_take(reader, element);
    if (strcmp(element->name, "list") == 0) {
        parameter->list = reader_array(reader);
        for (const XmlElement *child = element->first_child; child != NULL; child = child->next) {
            Parameter *item = READER_NEW(reader, Parameter);
            read_value(reader, child, item);
            g_ptr_array_add(parameter->list, item);
        }
    } else if (strcmp(element->name, "map") == 0) {
        parameter->map = reader_array(reader);
        for (const XmlElement *child = element->first_child; child != NULL; child = child->next) {
            if (strcmp(child->name, "entry") != 0)
                continue;
            reader_take(reader, child);
            read_entry(reader, child, parameter->map);
        }
        g_ptr_array_sort(parameter->map, compare_entries);
    } else if (strcmp(element->name, "script") == 0) {
        parameter->formula = compile_script_element(reader, element);
    } else if (element->text[0] != '\0') {
        parameter->formula = compile_expression(reader, element, element->text);
    }
}

static Parameter *add_named(Reader *reader, const XmlElement *element, GPtrArray **parameters)
{
    Parameter *parameter = READER_NEW(reader, Parameter);
    parameter->name = reader_text(reader, plain_attribute(reader, element, "name"));
    if (parameter->name == NULL)
        reader_refuse(reader, element, "Missing attribute 'name' for %s", element->name);
    reader_append(reader, parameters, parameter);
    return parameter;
}

void read_input_output(Reader *reader, const XmlElement *input_output, GPtrArray **inputs, GPtrArray **outputs)
{
    FOR_EACH_CAMUNDA (element, reader, input_output, "inputParameter")
        read_content(reader, element, add_named(reader, element, inputs));
    FOR_EACH_CAMUNDA (element, reader, input_output, "outputParameter")
        read_content(reader, element, add_named(reader, element, outputs));
}

/* A field gives its text or its expression in an attribute, or in a child. */
static const char *field_part(Reader *reader, const XmlElement *field, const char *attribute, const char *child_name)
{
    const char *value = raw_attribute(reader, field, attribute);
    const XmlElement *child = camunda_child(reader, field, child_name, NULL);
    if (value != NULL && child != NULL)
        reader_refuse(reader, field, "A field has both the attribute '%s' and the element '%s'. Keep one", attribute,
                      child_name);
    if (child != NULL && camunda_child(reader, field, child_name, child) != NULL)
        reader_refuse(reader, field, "A field has several '%s' elements. Keep one", child_name);
    if (child != NULL)
        value = child->text;
    return value == NULL || value[0] == '\0' ? NULL : value;
}

GPtrArray *read_injected_fields(Reader *reader, const XmlElement *element)
{
    GPtrArray *fields = NULL;
    const XmlElement *extensions = extensions_of(element);
    const XmlElement *holder = extensions == NULL ? element : extensions;
    FOR_EACH_CAMUNDA (field, reader, holder, "field") {
        Parameter *parameter = add_named(reader, field, &fields);
        const char *text = field_part(reader, field, "stringValue", "string");
        const char *expression = text == NULL ? field_part(reader, field, "expression", "expression") : NULL;
        if (text == NULL && expression == NULL)
            reader_refuse(reader, field, "A field has no value. Give it a stringValue or an expression");
        parameter->formula =
            text != NULL ? compile_literal(reader, field, text) : compile_expression(reader, field, expression);
    }
    return fields;
}

void add_property(Reader *reader, GPtrArray **properties, const char *name, const char *config)
{
    Property *property = READER_NEW(reader, Property);
    *property = (Property){reader_text(reader, name), reader_text(reader, config)};
    reader_append(reader, properties, property);
}

GPtrArray *read_property_list(Reader *reader, const XmlElement *properties, const char *key)
{
    GPtrArray *list = NULL;
    reader_settle(reader, properties);
    FOR_EACH_CAMUNDA (property, reader, properties, "property") {
        const char *name = plain_attribute(reader, property, key);
        if (name != NULL)
            add_property(reader, &list, name, raw_attribute(reader, property, "value"));
    }
    return list;
}
