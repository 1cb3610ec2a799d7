/* The forms of user tasks and start events. */
#include "bpmn/model/reader.h"

#include <string.h>

static void read_form_reference(Reader *reader, const XmlElement *element, Form *form)
{
    form->key = compile_attribute(reader, element, "formKey");
    form->reference = compile_attribute(reader, element, "formRef");
    if (form->reference == NULL)
        return;
    if (form->key != NULL)
        reader_refuse(reader, element,
                      "Invalid element definition: only one of the attributes formKey and formRef is allowed.");
    const char *binding = camunda_attribute(reader, element, "formRefBinding");
    if (!is_in_list(" deployment latest version ", or_null(binding)))
        reader_refuse(reader, element,
                      "Invalid element definition: value for formRefBinding attribute has to be one of [deployment, "
                      "latest, version] but was %s",
                      or_null(binding));
    form->binding = reader_text(reader, binding);
    if (text_is(form->binding, "version"))
        form->version = compile_attribute(reader, element, "formRefVersion");
}

/* What a formField and a formProperty have in common. */
static FormField *add_field(Reader *reader, const XmlElement *element, const char *type, Form *form)
{
    FormField *field = READER_NEW(reader, FormField);
    field->id = reader_text(reader, plain_attribute(reader, element, "id"));
    if (field->id == NULL)
        reader_refuse(reader, element, "A form field needs an 'id', which names its variable");
    if (type == NULL)
        reader_refuse(reader, element, "A form field must have a 'type' attribute");
    else if (!is_in_list(" string long boolean date enum ", type))
        reader_refuse(reader, element,
                      "A form field has the unknown type '%s'. Use string, long, boolean, date or enum", type);
    field->type = reader_text(reader, type);
    field->date_pattern = reader_text(reader, plain_attribute(reader, element, "datePattern"));
    FOR_EACH_CAMUNDA (choice, reader, element, "value") {
        const char *id = raw_attribute(reader, choice, "id");
        if (id == NULL)
            reader_refuse(reader, choice, "A value of an enum needs an 'id'");
        add_property(reader, &field->choices, id, raw_attribute(reader, choice, "name"));
    }
    reader_append(reader, &form->fields, field);
    return field;
}

static void read_constraint(Reader *reader, const XmlElement *constraint, FormField *field)
{
    const char *name = or_null(plain_attribute(reader, constraint, "name"));
    const char *config = plain_attribute(reader, constraint, "config");
    if (is_in_list(" min max minlength maxlength ", name)) {
        char *end = NULL;
        g_ascii_strtod(or_null(config), &end);
        if (*end != '\0')
            reader_refuse(reader, constraint, "The constraint '%s' needs a number as its 'config'", name);
    } else if (!is_in_list(" required readonly ", name)) {
        reader_refuse(reader, constraint,
                      "The constraint '%s' needs a validator in Java, which cannot run. Use required, readonly, min, "
                      "max, minlength or maxlength, or check the value in a task listener",
                      name);
    }
    add_property(reader, &field->constraints, name, config);
}

static void read_form_field(Reader *reader, const XmlElement *element, const char *business_key, Form *form)
{
    FormField *field = add_field(reader, element, plain_attribute(reader, element, "type"), form);
    field->label = compile_expression(reader, element, raw_attribute(reader, element, "label"));
    field->default_value = compile_expression(reader, element, raw_attribute(reader, element, "defaultValue"));
    field->is_business_key = business_key != NULL && text_is(field->id, business_key);
    field->properties = read_property_list(reader, camunda_child(reader, element, "properties", NULL), "id");
    const XmlElement *validation = camunda_child(reader, element, "validation", NULL);
    FOR_EACH_CAMUNDA (constraint, reader, validation, "constraint")
        read_constraint(reader, constraint, field);
}

static void read_form_property(Reader *reader, const XmlElement *element, Form *form)
{
    const char *type = plain_attribute(reader, element, "type");
    FormField *field = add_field(reader, element, type == NULL ? "string" : type, form);
    field->label = compile_literal(reader, element, raw_attribute(reader, element, "name"));
    field->default_value = compile_expression(reader, element, raw_attribute(reader, element, "default"));
    if (plain_flag(reader, element, "required", false))
        add_property(reader, &field->constraints, "required", NULL);
    if (!plain_flag(reader, element, "writable", true))
        add_property(reader, &field->constraints, "readonly", NULL);
    if (!plain_flag(reader, element, "readable", true))
        reader_warn(reader, element, "This form property is shown although it is not readable");
    const char *variable = plain_attribute(reader, element, "variable");
    if ((variable != NULL && !text_is(field->id, variable)) || plain_attribute(reader, element, "expression") != NULL)
        reader_refuse(reader, element,
                      "A form property always sets the variable that its id names. Make the variable's name its id, "
                      "and remove 'variable' and 'expression'");
}

void read_node_form(Reader *reader, const XmlElement *element, Form *form)
{
    if (camunda_attribute(reader, element, "formHandlerClass") != NULL)
        reader_refuse(reader, element, "A camunda:formHandlerClass cannot run. Use form fields or a camunda:formKey");
    read_form_reference(reader, element, form);
    const XmlElement *extensions = extensions_of(element);
    FOR_EACH_CAMUNDA (property, reader, extensions, "formProperty")
        read_form_property(reader, property, form);
    const XmlElement *data = camunda_child(reader, extensions, "formData", NULL);
    const char *business_key = plain_attribute(reader, data, "businessKey");
    FOR_EACH_CAMUNDA (field, reader, data, "formField")
        read_form_field(reader, field, business_key, form);
}
