/* Reads a decision's table or literal expression. */
#include "bpmn/dmn/reader.h"

static void input_clear(void *data)
{
    DmnInput *input = data;
    text_unref(input->id);
    text_unref(input->variable);
    g_ptr_array_unref(input->entries);
}

static void output_clear(void *data)
{
    DmnOutput *output = data;
    text_unref(output->id);
    text_unref(output->name);
    g_ptr_array_unref(output->entries);
}

void dmn_logic_free(DmnLogic *logic)
{
    text_unref(logic->key);
    g_array_unref(logic->inputs);
    g_array_unref(logic->outputs);
    g_hash_table_unref(logic->output_types);
    g_ptr_array_unref(logic->rules);
    g_ptr_array_unref(logic->required);
    g_free(logic);
}

/* "" if it is absent. */
static Text *attribute_text(const XmlElement *element, const char *name)
{
    const char *value = dmn_attribute(element, name);
    return text_from(value != NULL ? value : "");
}

static Text *read_id(DmnReader *reader, const XmlElement *element, const char *code)
{
    Text *id = attribute_text(element, "id");
    if (id->size == 0)
        dmn_refuse(reader, element, "%s This %s needs an 'id' attribute", code, element->name);
    return id;
}

static HitPolicy read_policy(DmnReader *reader, const XmlElement *table)
{
    static const char *const NAMES[] = {"UNIQUE",  "FIRST", "ANY", "PRIORITY", "RULE ORDER", "OUTPUT ORDER",
                                        "COLLECT", "SUM",   "MIN", "MAX",      "COUNT"};
    const char *name = dmn_attribute(table, "hitPolicy");
    const char *aggregation = dmn_attribute(table, "aggregation");
    name = name != NULL ? name : NAMES[HIT_UNIQUE];
    for (HitPolicy policy = HIT_UNIQUE; policy <= HIT_COUNT; policy++)
        if (g_str_equal(name, NAMES[MIN(policy, HIT_COLLECT)]) &&
            g_strcmp0(aggregation, policy > HIT_COLLECT ? NAMES[policy] : NULL) == 0)
            return policy;
    dmn_refuse(reader, table, "DMN-02007 The hit policy '%s'%s%s is not supported", name,
               aggregation != NULL ? " with the aggregation " : "", aggregation != NULL ? aggregation : "");
    return HIT_UNIQUE;
}

static void read_input(DmnReader *reader, DmnLogic *logic, const XmlElement *element)
{
    const XmlElement *expression = xml_child(element, reader->uri, "inputExpression", NULL);
    const char *variable = dmn_camunda_attribute(element, "inputVariable");
    DmnInput input = {
        .id = read_id(reader, element, "DMN-02011"),
        .type = dmn_type_of(dmn_attribute(expression, "typeRef")),
        .variable = text_from(variable != NULL ? variable : "cellInput"),
        .entries = g_ptr_array_new(),
    };
    input.expression = dmn_read_cell(reader, expression, false);
    g_array_append_val(logic->inputs, input);
}

/* `element` is an output, or a decision's variable. It takes over `id`. */
static DmnOutput *add_output(DmnLogic *logic, const XmlElement *element, Text *id)
{
    DmnOutput output = {
        .id = id,
        .name = attribute_text(element, "name"),
        .type = dmn_type_of(dmn_attribute(element, "typeRef")),
        .entries = g_ptr_array_new(),
    };
    g_array_append_val(logic->outputs, output);
    g_hash_table_insert(logic->output_types, text_ref(output.name), GINT_TO_POINTER(output.type));
    return &g_array_index(logic->outputs, DmnOutput, logic->outputs->len - 1);
}

/* Whatever the file's language is, these are FEEL. */
static const DmnCell *read_priorities(DmnReader *reader, const XmlElement *values)
{
    const char *language = g_steal_pointer(&reader->language);
    const DmnCell *cell = dmn_read_cell(reader, values, true);
    reader->language = language;
    if (cell != NULL && cell->feel == NULL)
        dmn_refuse(reader, values, "The outputValues that give priorities must be in FEEL");
    return cell;
}

static void read_outputs(DmnReader *reader, DmnLogic *logic, const XmlElement *table)
{
    const XmlElement *first = xml_child(table, reader->uri, "output", NULL);
    bool is_compound = first != NULL && xml_child(table, reader->uri, "output", first) != NULL;
    bool is_ranked = logic->policy == HIT_PRIORITY || logic->policy == HIT_OUTPUT_ORDER;
    bool has_priorities = false;
    FOR_EACH_CHILD (element, table, reader->uri, "output") {
        guint names = g_hash_table_size(logic->output_types);
        DmnOutput *output = add_output(logic, element, read_id(reader, element, "DMN-02012"));
        if (is_compound && output->name->size == 0)
            dmn_refuse(reader, element,
                       "DMN-02008 The table has several outputs, and this one does not have an output name");
        else if (g_hash_table_size(logic->output_types) == names)
            dmn_refuse(reader, element, "DMN-02009 The output name '%s' is duplicate", output->name->data);
        output->fallback = dmn_read_cell(reader, xml_child(element, reader->uri, "defaultOutputEntry", NULL), false);
        const XmlElement *values = is_ranked ? xml_child(element, reader->uri, "outputValues", NULL) : NULL;
        const XmlElement *text = xml_child(values, reader->uri, "text", NULL);
        has_priorities |= text != NULL && *text->text != '\0';
        output->priorities = read_priorities(reader, values);
    }
    if (first == NULL)
        dmn_refuse(reader, table, "A decision table needs an output");
    else if (is_ranked && !has_priorities)
        dmn_refuse(reader, table, "DMN-02007 The hit policy '%s' needs an output with outputValues, listed by priority",
                   dmn_attribute(table, "hitPolicy"));
}

static void read_rule(DmnReader *reader, DmnLogic *logic, const XmlElement *rule)
{
    g_ptr_array_add(logic->rules, read_id(reader, rule, "DMN-02013"));
    guint inputs = 0;
    guint outputs = 0;
    FOR_EACH_CHILD (entry, rule, reader->uri, "inputEntry") {
        const DmnCell *cell = dmn_read_cell(reader, entry, true);
        if (inputs++ < logic->inputs->len)
            g_ptr_array_add(g_array_index(logic->inputs, DmnInput, inputs - 1).entries, (void *)cell);
    }
    FOR_EACH_CHILD (entry, rule, reader->uri, "outputEntry") {
        const DmnCell *cell = dmn_read_cell(reader, entry, false);
        if (outputs++ < logic->outputs->len)
            g_ptr_array_add(g_array_index(logic->outputs, DmnOutput, outputs - 1).entries, (void *)cell);
    }
    if (inputs != logic->inputs->len)
        dmn_refuse(reader, rule, "DMN-02005 The number of inputs (%u) and this rule's input entries (%u) differ",
                   logic->inputs->len, inputs);
    if (outputs != logic->outputs->len)
        dmn_refuse(reader, rule, "DMN-02006 The number of outputs (%u) and this rule's output entries (%u) differ",
                   logic->outputs->len, outputs);
}

static void read_table(DmnReader *reader, DmnLogic *logic, const XmlElement *table)
{
    static const char *const KNOWN[] = {"input", "output", "rule", "annotation", "description", "extensionElements",
                                        NULL};
    logic->policy = read_policy(reader, table);
    for (const XmlElement *child = table->first_child; child != NULL; child = child->next)
        if (g_str_equal(child->uri, reader->uri) && !g_strv_contains(KNOWN, child->name))
            dmn_refuse(reader, child, "A decision table has no element '%s'", child->name);
    FOR_EACH_CHILD (input, table, reader->uri, "input")
        read_input(reader, logic, input);
    read_outputs(reader, logic, table);
    FOR_EACH_CHILD (rule, table, reader->uri, "rule")
        read_rule(reader, logic, rule);
}

static void read_literal(DmnReader *reader, DmnLogic *logic, const XmlElement *decision, const XmlElement *literal)
{
    const XmlElement *variable = xml_child(decision, reader->uri, "variable", NULL);
    if (variable == NULL)
        dmn_refuse(reader, decision, "DMN-02018 A decision with a literal expression must have a 'variable' element");
    logic->is_literal = true;
    g_ptr_array_add(logic->rules, NULL);
    g_ptr_array_add(add_output(logic, variable, NULL)->entries, (void *)dmn_read_cell(reader, literal, false));
}

DmnLogic *dmn_read_logic(DmnReader *reader, const XmlElement *decision, const XmlElement *expression)
{
    DmnLogic *logic = g_new0(DmnLogic, 1);
    logic->key = attribute_text(decision, "id");
    logic->inputs = g_array_new(false, false, sizeof(DmnInput));
    logic->outputs = g_array_new(false, false, sizeof(DmnOutput));
    logic->output_types = text_table_new(NULL);
    logic->rules = g_ptr_array_new_with_free_func((GDestroyNotify)text_unref);
    logic->required = g_ptr_array_new();
    g_array_set_clear_func(logic->inputs, input_clear);
    g_array_set_clear_func(logic->outputs, output_clear);
    if (g_str_equal(expression->name, "decisionTable"))
        read_table(reader, logic, expression);
    else if (g_str_equal(expression->name, "literalExpression"))
        read_literal(reader, logic, decision, expression);
    else
        dmn_refuse(reader, expression,
                   "A decision that is made by '%s' cannot be run. Use a decisionTable or a literalExpression",
                   expression->name);
    return logic;
}
