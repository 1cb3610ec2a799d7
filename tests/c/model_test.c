/* What the reader makes of the models that it accepts. */
#include "model_text.h"
#include "unit.h"

#define INPUT EXTENDED("<c:inputOutput><c:inputParameter name='a'>1</c:inputParameter></c:inputOutput>")
#define THRICE                                                                                                         \
    "<multiInstanceLoopCharacteristics><loopCardinality>3</loopCardinality></multiInstanceLoopCharacteristics>"
#define MESSAGE "<messageEventDefinition messageRef='paid'/>"
#define COMPENSATE "<compensateEventDefinition/>"

static void assert_source(const Formula *formula, const char *source)
{
    assert_non_null(formula);
    assert_string_equal(formula_source(formula), source);
}

static void assert_ids(const GPtrArray *nodes, const char *ids)
{
    g_autoptr(GString) all = g_string_new(NULL);
    for (guint i = 0; i < count_of(nodes); i++)
        g_string_append_printf(all, "%s%s", i == 0 ? "" : " ", ((const Node *)nodes->pdata[i])->id->data);
    assert_string_equal(all->str, ids);
}

static void a_process_has_its_header(G_GNUC_UNUSED void **state)
{
    g_auto(Reading) reading = reading_of_file(
        "<b:definitions xmlns:b='http://www.omg.org/spec/BPMN/20100524/MODEL' xmlns:a='http://activiti.org/bpmn'"
        " xmlns:v='urn:vendor' targetNamespace='urn:shop'>"
        "<b:process id='drawn'><b:complexGateway id='g'/></b:process>"
        "<b:process id='order' name='Order' isExecutable='true' a:versionTag='v2' a:historyTimeToLive='P30D'"
        " a:isStartableInTasklist='false' a:taskPriority='7' v:colour='red'>"
        "<b:documentation>One</b:documentation><b:documentation>Two</b:documentation>"
        "<b:extensionElements><v:anything><v:at all='1'/></v:anything></b:extensionElements>"
        "<b:laneSet><b:lane id='lane'><b:flowNodeRef>s</b:flowNodeRef></b:lane></b:laneSet><b:dataObject id='d'/>"
        "<b:textAnnotation id='note'><b:text>Hi</b:text></b:textAnnotation><b:association sourceRef='s' "
        "targetRef='note'/>"
        "<b:startEvent id='s' a:async='true' a:initiator='who'/></b:process></b:definitions>");
    assert_int_equal(count_of(reading.models), 1);
    assert_int_equal(reading.warnings->len, 0);
    const Model *model = reading.model;
    assert_string_equal(model->root.id->data, "order");
    assert_string_equal(model->category->data, "urn:shop");
    assert_string_equal(model->description->data, "One\n\nTwo");
    assert_string_equal(model->version_tag->data, "v2");
    assert_int_equal(model->history_days, 30);
    assert_false(model->is_startable_in_tasklist);
    assert_source(model->task_priority, "7");
    assert_true(model->root.start->is_async_before);
    assert_string_equal(model->root.initiator->data, "who");
}

static void types_and_scopes_are_camundas(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *content;
        const char *type;
        bool is_scope;
    } CASES[] = {
        {"<manualTask id='n'/>", "manualTask", false},
        {"<task id='n'>" INPUT "</task>", "task", true},
        {"<task id='n'>" INPUT THRICE "</task>", "task", false},
        {"<userTask id='n'/>" BOUNDARY("b", "n", MESSAGE), "userTask", true},
        {"<userTask id='n'/>" BOUNDARY("b", "n", COMPENSATE), "userTask", false},
        {"<userTask id='n'><property name='x'/></userTask>", "userTask", true},
        {"<userTask id='n'>" EXTENDED("<c:taskListener id='t' event='timeout' expression='${1}'>" TIMER(
             "timeDuration", "PT1H") "</c:taskListener>") "</userTask>",
         "userTask", true},
        {"<serviceTask id='n' c:class='a.B'/>", "serviceTask", false},
        {"<sendTask id='n' c:type='external' c:topic='t'/>", "sendTask", true},
        {"<businessRuleTask id='n' c:class='a.B'/>", "businessRuleTask", false},
        {"<businessRuleTask id='n' c:decisionRef='d'/>", "businessRuleTask", true},
        {"<receiveTask id='n'/>", "receiveTask", false},
        {"<receiveTask id='n' messageRef='tns:paid'/>", "receiveTask", true},
        {"<callActivity id='n' calledElement='q'/>", "callActivity", true},
        {"<callActivity id='n' calledElement='q'>" THRICE "</callActivity>", "callActivity", false},
        {"<intermediateCatchEvent id='n'>" MESSAGE "</intermediateCatchEvent>", "intermediateMessageCatch", true},
        {"<eventBasedGateway id='g'/><intermediateCatchEvent id='n'>" MESSAGE
         "</intermediateCatchEvent>" FLOW("g", "n"),
         "intermediateMessageCatch", false},
        {"<intermediateThrowEvent id='n'>" COMPENSATE "</intermediateThrowEvent>", "intermediateCompensationThrowEvent",
         true},
        {"<intermediateThrowEvent id='n'>" MESSAGE "</intermediateThrowEvent>", "intermediateNoneThrowEvent", false},
        {"<endEvent id='n'><messageEventDefinition c:type='external' c:topic='t'/></endEvent>", "messageEndEvent",
         true},
        {"<endEvent id='n'><terminateEventDefinition/></endEvent>", "terminateEndEvent", false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_autofree char *content = g_strconcat(START, CASES[i].content, NULL);
        g_auto(Reading) reading = reading_accepted(content);
        assert_string_equal(reading_node(&reading, "n")->type, CASES[i].type);
        if (reading_node(&reading, "n")->is_scope != CASES[i].is_scope)
            fail_msg("Wrong is_scope in %s", CASES[i].content);
    }
}

static void a_body_wraps_a_multi_instance_activity(G_GNUC_UNUSED void **state)
{
    g_auto(Reading) reading = reading_accepted(START "<userTask id='t' c:asyncBefore='true' default='t_end'>" EXTENDED(
        "<c:failedJobRetryTimeCycle>R5/PT1M</c:failedJobRetryTimeCycle>") "<multiInstanceLoopCharacteristics "
                                                                          "isSequential='true' c:asyncAfter='true' "
                                                                          "c:collection='items' "
                                                                          "c:elementVariable='item'>"
                                                                          "<completionCondition>${done}</"
                                                                          "completionCondition></"
                                                                          "multiInstanceLoopCharacteristics></userTask>"
                                                                          "<endEvent "
                                                                          "id='end'><compensateEventDefinition "
                                                                          "activityRef='t'/></endEvent><task id='undo' "
                                                                          "isForCompensation='true'/>" BOUNDARY(
                                                                              "b", "t", MESSAGE)
                                                                              BOUNDARY(
                                                                                  "c", "t",
                                                                                  COMPENSATE) "<association "
                                                                                              "sourceRef='c' "
                                                                                              "targetRef='undo'/"
                                                                                              ">" FLOW("start", "t")
                                                                                                  FLOW("t", "end"));
    const Node *body = reading_node(&reading, "t#multiInstanceBody");
    const Node *task = reading_node(&reading, "t");
    assert_ptr_equal(body->start, task);
    assert_ptr_equal(task->parent, body);
    assert_true(body->is_async_before && !body->is_async_after && task->is_async_after && !task->is_async_before);
    assert_source(body->retry_cycle, "R5/PT1M");
    assert_true(body->loop.is_sequential);
    assert_string_equal(body->loop.collection_variable->data, "items");
    assert_string_equal(body->loop.element_variable->data, "item");
    assert_source(body->loop.completion, "${done}");
    assert_int_equal(count_of(body->incoming), 1);
    assert_ptr_equal(body->default_flow, body->outgoing->pdata[0]);
    assert_null(task->outgoing);
    assert_ids(body->catchers, "b");
    assert_ptr_equal(task->compensator, reading_node(&reading, "undo"));
    assert_ptr_equal(reading_node(&reading, "end")->event.compensated, body);
}

static void catchers_keep_the_files_order(G_GNUC_UNUSED void **state)
{
    g_auto(Reading) reading = reading_accepted(START BOUNDARY(
        "any", "sub",
        "<errorEventDefinition c:errorCodeVariable='code'/>") "<subProcess id='sub'><startEvent "
                                                              "id='inner'/>" EVENT_SUB_PROCESS("z", MESSAGE)
                                                                  EVENT_SUB_PROCESS("undo", COMPENSATE)
                                                                      EVENT_SUB_PROCESS("a", "<conditionalEventDefiniti"
                                                                                             "on c:variableName='n' "
                                                                                             "c:variableEvents='create,"
                                                                                             " delete'><condition>${n "
                                                                                             "> "
                                                                                             "1}</condition></"
                                                                                             "conditionalEventDefinitio"
                                                                                             "n>") "</"
                                                                                                   "subProcess><"
                                                                                                   "boundaryEvent "
                                                                                                   "id='tick' "
                                                                                                   "attachedToRef='sub'"
                                                                                                   " cancelActivity='"
                                                                                                   "false'>" TIMER(
                                                                                                       "timeCycle",
                                                                                                       "R3/PT1M") "</"
                                                                                                                  "boun"
                                                                                                                  "dary"
                                                                                                                  "Even"
                                                                                                                  "t>");
    const Node *sub = reading_node(&reading, "sub");
    assert_ids(sub->catchers, "zStart aStart any tick");
    assert_ptr_equal(sub->compensator, reading_node(&reading, "undo"));
    assert_ptr_equal(reading_node(&reading, "zStart")->host, sub);
    assert_true(reading_node(&reading, "zStart")->interrupts);
    assert_false(reading_node(&reading, "tick")->interrupts);
    assert_int_equal(reading_node(&reading, "tick")->event.timer, TIMER_CYCLE);
    assert_null(reading_node(&reading, "any")->event.code);
    assert_int_equal(reading_node(&reading, "aStart")->event.variable_events, ON_CREATE | ON_DELETE);
    assert_true(reading.model->has_conditional_events);
}

static void links_lead_straight_to_their_catch_event(G_GNUC_UNUSED void **state)
{
    g_auto(Reading) reading = reading_accepted(
        START "<intermediateThrowEvent id='out'><linkEventDefinition name='L'/></intermediateThrowEvent>"
              "<intermediateCatchEvent id='in'><linkEventDefinition name='L'/></intermediateCatchEvent>"
              "<sequenceFlow sourceRef='start' targetRef='out'/>");
    assert_ids(reading.model->root.children, "start in");
    const SequenceFlow *flow = reading.model->root.start->outgoing->pdata[0];
    assert_ptr_equal(flow->target, reading_node(&reading, "in"));
    assert_ptr_equal(g_hash_table_lookup(reading.model->flows, flow->id), flow);
}

static void java_becomes_named_tasks(G_GNUC_UNUSED void **state)
{
    g_auto(Reading) reading = reading_accepted(START "<serviceTask id='a' c:class='shop.Pay'>" EXTENDED(
        "<c:field name='text' stringValue='${as it is}'/><c:executionListener event='end' "
        "delegateExpression='#{audit}'/>") "</serviceTask><serviceTask id='b' "
                                           "c:class='shop.Pay'/><serviceTask id='c' "
                                           "c:expression='${stock.reserve(item)}'/>"
                                           "<serviceTask id='d' c:type='external' c:topic='${topic}'/>"
                                           "<serviceTask id='e'>" EXTENDED(
                                               "<c:connector><c:connectorId>http</c:connectorId></"
                                               "c:connector>") "</serviceTask>");
    const char *names[] = {"audit", "shop.Pay", "stock.reserve", "http"};
    assert_int_equal(count_of(reading.model->task_names), G_N_ELEMENTS(names));
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        assert_string_equal(text_string(reading.model->task_names->pdata[i]), names[i]);

    const Parameter *field = reading_node(&reading, "a")->work.inputs->pdata[0];
    PlainScope scope = plain_scope(NULL, 0);
    g_autoptr(Value) value = formula_evaluate(field->formula, &scope.scope, NULL);
    assert_string_equal(value_content(value)->data, "${as it is}");
}

static void parameters_nest_and_scripts_come_from_files(G_GNUC_UNUSED void **state)
{
    g_auto(Reading) reading = reading_accepted(
        START
        "<scriptTask id='t' scriptFormat='JavaScript' c:resource='classpath://shop/sum.js' "
        "c:resultVariable='sum'>" EXTENDED(
            "<c:inputOutput><c:inputParameter name='nothing'/><c:outputParameter name='m'><c:map><c:entry key='k'>"
            "<c:list><c:value>${a}</c:value><c:list/><c:script scriptFormat='javascript' "
            "resource='deployment://sum.js'/>"
            "</c:list></c:entry></c:map></c:outputParameter></c:inputOutput>") "</scriptTask>");
    const Node *task = reading_node(&reading, "t");
    assert_source(task->work.formula, "1 + 2");
    const Parameter *nothing = task->inputs->pdata[0];
    assert_true(nothing->formula == NULL && nothing->list == NULL && nothing->map == NULL);
    const Parameter *entry = ((const Parameter *)task->outputs->pdata[0])->map->pdata[0];
    assert_source(entry->key, "k");
    Parameter **items = (Parameter **)entry->list->pdata;
    assert_source(items[0]->formula, "${a}");
    assert_int_equal(items[1]->list->len, 0);
    assert_source(items[2]->formula, "1 + 2");
}

static void a_user_task_has_people_and_a_form(G_GNUC_UNUSED void **state)
{
    g_auto(Reading) reading =
        reading_accepted(START "<userTask id='t' c:candidateUsers='ann, ${a ? \"x,y\" : b}' "
                               "c:dueDate=''>" EXTENDED("<c:formData businessKey='size'><c:formField "
                                                        "id='size' type='enum' defaultValue='s'><c:value "
                                                        "id='s' name='Small'/>"
                                                        "<c:validation><c:constraint "
                                                        "name='required'/></c:validation></c:formField></"
                                                        "c:formData>") "<humanPerformer><"
                                                                       "resourceAssignmentExpression><"
                                                                       "formalExpression>bo</"
                                                                       "formalExpression></"
                                                                       "resourceAssignmentExpression></"
                                                                       "humanPerformer>"
                                                                       "<potentialOwner><"
                                                                       "resourceAssignmentExpression><"
                                                                       "formalExpression>user(cy), group( "
                                                                       "sales ), legal</formalExpression>"
                                                                       "</resourceAssignmentExpression></"
                                                                       "potentialOwner></userTask>");
    const Node *task = reading_node(&reading, "t");
    const Assignments *people = &task->assignments;
    assert_source(people->assignee, "bo");
    assert_int_equal(count_of(people->candidate_users), 3);
    assert_source(people->candidate_users->pdata[0], "cy");
    assert_source(people->candidate_users->pdata[2], "${a ? \"x,y\" : b}");
    assert_source(people->candidate_groups->pdata[0], "sales");
    assert_source(people->candidate_groups->pdata[1], "legal");
    assert_null(people->due);
    const FormField *field = task->form.fields->pdata[0];
    assert_true(field->is_business_key);
    assert_string_equal(((const Property *)field->choices->pdata[0])->config->data, "Small");
    assert_string_equal(((const Property *)field->constraints->pdata[0])->name->data, "required");
}

static void a_call_has_its_binding_and_variables(G_GNUC_UNUSED void **state)
{
    g_auto(Reading) reading =
        reading_accepted(START "<callActivity id='c' calledElement='${key}' c:calledElementBinding='versionTag' "
                               "c:calledElementVersionTag='v1'>" EXTENDED(
                                   "<c:in businessKey='${order}'/><c:in variables='all' local='true'/><c:out "
                                   "sourceExpression='${a}' target='b'/>") "</callActivity>");
    const Callee *callee = &reading_node(&reading, "c")->callee;
    assert_int_equal(callee->binding, BINDING_VERSION_TAG);
    assert_source(callee->version, "v1");
    assert_source(callee->business_key, "${order}");
    const Transfer *in = callee->inputs->pdata[0];
    const Transfer *out = callee->outputs->pdata[0];
    assert_true(in->is_all && in->is_local);
    assert_source(out->expression, "${a}");
    assert_string_equal(out->target->data, "b");
}

static void a_large_model_is_read(G_GNUC_UNUSED void **state)
{
    const unsigned count = 5000;
    g_autoptr(GString) content = g_string_new(START "<inclusiveGateway id='join'/>");
    for (unsigned i = 0; i < count; i++)
        g_string_append_printf(content, "<task id='t%u'/>" FLOW("start", "t%u") FLOW("t%u", "join"), i, i, i, i, i);
    g_auto(Reading) reading = reading_accepted(content->str);
    assert_int_equal(count_of(reading_node(&reading, "join")->incoming), count);
    assert_true(reading.model->inclusive_joins != NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_process_has_its_header),
        cmocka_unit_test(types_and_scopes_are_camundas),
        cmocka_unit_test(a_body_wraps_a_multi_instance_activity),
        cmocka_unit_test(catchers_keep_the_files_order),
        cmocka_unit_test(links_lead_straight_to_their_catch_event),
        cmocka_unit_test(java_becomes_named_tasks),
        cmocka_unit_test(parameters_nest_and_scripts_come_from_files),
        cmocka_unit_test(a_user_task_has_people_and_a_form),
        cmocka_unit_test(a_call_has_its_binding_and_variables),
        cmocka_unit_test(a_large_model_is_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
