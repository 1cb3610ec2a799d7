/* What the reader refuses, and what it warns of. */
#include "base/limits.h"
#include "model_text.h"
#include "unit.h"

#include <string.h>

#define TASK "<userTask id='t'/>"
#define TASK_WITH(extension) "<userTask id='n'>" EXTENDED(extension) "</userTask>"
#define FIELD(content) TASK_WITH("<c:formData><c:formField id='f' type='string'>" content "</c:formField></c:formData>")
#define SUB(content) "<subProcess id='sub'><startEvent id='inner'/>" content "</subProcess>"
#define CATCH(id, definition) "<intermediateCatchEvent id='" id "'>" definition "</intermediateCatchEvent>"
#define END(definition) "<endEvent id='n'>" definition "</endEvent>"
#define CALL(extension) "<callActivity id='n' calledElement='q'>" EXTENDED(extension) "</callActivity>"
#define MESSAGE "<messageEventDefinition messageRef='paid'/>"
#define SIGNAL "<signalEventDefinition signalRef='alarm'/>"
#define LATE "<escalationEventDefinition escalationRef='late'/>"
#define COMPENSATE "<compensateEventDefinition/>"
#define LINK "<linkEventDefinition name='L'/>"
#define WHEN(condition) "<conditionalEventDefinition><condition>" condition "</condition></conditionalEventDefinition>"
#define OUTPUT EXTENDED("<c:inputOutput><c:outputParameter name='a'/></c:inputOutput>")
#define CHOICE(attributes) "<exclusiveGateway id='n' " attributes "/><task id='a'/><task id='b'/>"

typedef struct {
    const char *content;
    const char *element;
    const char *phrase;
} Case;

/* Each has exactly one problem. */
static const Case REFUSALS[] = {
    /* What Pawl cannot run. */
    {"<complexGateway id='n'/>" FLOW("start", "n"), "n", "complex gateway"},
    {"<adHocSubProcess id='n'><task id='a'/></adHocSubProcess>", "n", "ad-hoc"},
    {"<task id='n'><standardLoopCharacteristics id='loop'/></task>", "n", "loop marker"},
    {"<callActivity id='n' c:caseRef='case'/>", "n", "CMMN"},
    {"<callActivity id='n' calledElement='q' c:variableMappingClass='a.B'/>", "n", "variable mapping"},
    {"<serviceTask id='n' c:type='mail'/>", "n", "'mail'"},
    {"<scriptTask id='n' scriptFormat='groovy'><script>1</script></scriptTask>", "n", "groovy"},
    {"<scriptTask id='n' scriptFormat='javascript' c:resource='${file}'/>", "n", "Name the file"},
    {"<scriptTask id='n' scriptFormat='javascript'><script>${source}</script></scriptTask>", "n", "Write the script"},
    {"<userTask id='n' c:formHandlerClass='a.B'/>", "n", "formHandlerClass"},
    {"<userTask id='n'><property name='a' c:src='b'/></userTask>", "n", "camunda:src"},
    {FIELD("<c:validation><c:constraint name='validator' config='a.B'/></c:validation>"), "n", "validator in Java"},
    {TASK_WITH("<c:formProperty id='a' variable='b'/>"), "n", "its id names"},
    {TASK_WITH("<z:taskDefinition xmlns:z='http://camunda.org/schema/zeebe/1.0'/>"), "n", "Camunda 8"},
    {TASK_WITH("<c:executionListner/>"), "n", "camunda:executionListner is unknown"},
    {TASK FLOW_IF("start", "t", "getDataObject('a')"), "start_t", "XPath"},
    {CATCH("n", MESSAGE SIGNAL), "n", "several definitions"},
    {CATCH("n", WHEN("${stock.runsLow()}")), "n", "bean stock.runsLow"},
    /* Slips. */
    {"<servicetask id='n'/>", "n", "spelling"},
    {"<task id='n' asyncBefore='true'/>", "n", "needs camunda:"},
    {"<task id='n' c:asyncBefore='${a}'/>", "n", "true or false"},
    {"<task id='n'><c:inputOutput/></task>", "n", "move it into extensionElements"},
    {"<task id='a b'/>", "a b", "not valid"},
    {"<task id='paid'/>", "paid", "duplicate"},
    {"<task id='n' c:jobPriority='high'/>", "n", "not a valid number"},
    {"<serviceTask id='n' c:expression='${1 +}'/>", "n", "${1 +}"},
    {"<serviceTask id='n'/>", "n", "is mandatory on serviceTask"},
    {"<serviceTask id='n' c:type='external'/>", "n", "'topic'"},
    {"<serviceTask id='n' c:type='external' c:topic='a&#10;b'/>", "n", "control characters"},
    {"<serviceTask id='n' c:class='a.B' c:resultVariable='r'/>", "n", "resultVariable"},
    {"<serviceTask id='n' c:class='a.B'>" EXTENDED("<c:field name='f'/>") "</serviceTask>", "n", "no value"},
    {"<scriptTask id='n'/>", "n", "No script source"},
    {"<scriptTask id='n' c:resource='lost.js'/>", "n", "lost.js"},
    {"<businessRuleTask id='n' c:decisionRef='d' c:mapDecisionResult='x'/>", "n", "No decision result mapper"},
    {"<callActivity id='n' calledElement='q' c:calledElementBinding='version'/>", "n", "'calledElementVersion'"},
    {CALL("<c:in source='a'/>"), "n", "Missing attribute 'target'"},
    {CALL("<c:out source='' target='a'/>"), "n", "Empty attribute 'source'"},
    {TASK_WITH("<c:executionListener event='take' class='a.B'/>"), "n", "one of {start|end}"},
    {TASK_WITH("<c:taskListener event='create'/>"), "n", "mandatory on taskListener"},
    {TASK_WITH("<c:taskListener id='l' event='timeout' class='a.B'/>"), "n", "'timerEventDefinition' is mandatory"},
    {TASK_WITH("<c:formData><c:formField id='f' type='money'/></c:formData>"), "n", "unknown type 'money'"},
    {FIELD("<c:validation><c:constraint name='min' config='few'/></c:validation>"), "n", "needs a number"},
    {"<userTask id='n' c:formRef='f'/>", "n", "formRefBinding"},
    {"<task id='n'><multiInstanceLoopCharacteristics/></task>", "n", "Either loopCardinality"},
    {"<task id='n'>" OUTPUT "<multiInstanceLoopCharacteristics c:collection='a'/></task>", "n", "multi-instance"},
    {END(OUTPUT), "n", "not allowed for element type 'endEvent'"},
    /* Flows. */
    {FLOW("start", "lost"), "start_lost", "Invalid destination 'lost'"},
    {SUB(TASK) FLOW("start", "t"), "start_t", "Invalid destination 't'"},
    {CHOICE("") FLOW("n", "lost"), "n_lost", "Invalid destination"},
    {TASK FLOW_IF("start", "t", ""), "start_t", "empty"},
    {"<task id='n' default='lost'/>", "n", "default flow 'lost'"},
    {CHOICE(""), "n", "no outgoing sequence flows"},
    {CHOICE("") FLOW_IF("n", "a", "${a}"), "n", "only one outgoing"},
    {CHOICE("default='n_a'") FLOW("n", "a") FLOW("n", "b"), "n", "'n_b' without condition"},
    {CHOICE("default='n_a'") FLOW_IF("n", "a", "${a}") FLOW_IF("n", "b", "${b}"), "n", "has a condition too"},
    {"<eventBasedGateway id='n'/>" TASK FLOW("n", "t"), "n", "only be connected"},
    {"<eventBasedGateway id='g'/>" CATCH("e", MESSAGE) FLOW("g", "e") FLOW("start", "e"), "start_e",
     "Invalid incoming"},
    {CATCH("a", LINK) CATCH("b", LINK), "b", "same link event name ('L')"},
    {"<intermediateThrowEvent id='n'>" LINK "</intermediateThrowEvent>" FLOW("start", "n"), "start_n", "link 'L'"},
    {EVENT_SUB_PROCESS("e", MESSAGE) FLOW("start", "e"), "start_e", "incoming sequence flow of event subprocess"},
    {"<task id='n' isForCompensation='true'/>" FLOW("start", "n"), "start_n", "compensation activity 'n'"},
    /* Events. */
    {"<startEvent id='n'/>", "n", "multiple none start events"},
    {"<startEvent id='n'><errorEventDefinition/></startEvent>", "n", "cannot start with"},
    {"<subProcess id='n'/>", "n", "must define a startEvent"},
    {"<subProcess id='s'><startEvent id='n'>" MESSAGE "</startEvent></subProcess>", "n", "only allowed on start event"},
    {EVENT_SUB_PROCESS("e", ""), "eStart", "must be of type"},
    {CATCH("n", ""), "n", "Unsupported"},
    {END(TIMER("timeDuration", "PT1M")), "n", "Unsupported"},
    {CATCH("n", "<timerEventDefinition id='d'/>"), "n", "Timer needs configuration"},
    {CATCH("n", TIMER("timeDuration", "5 minutes")), "n", "timeDuration cannot be read"},
    {CATCH("n", "<messageEventDefinition messageRef='alarm'/>"), "n", "no message with id 'alarm'"},
    {END("<signalEventDefinition/>"), "n", "'signalRef'"},
    {END("<errorEventDefinition/>"), "n", "'errorRef' attribute is mandatory"},
    {END("<escalationEventDefinition escalationRef='lost'/>"), "n", "could not find escalation"},
    {END("<cancelEventDefinition/>"), "n", "inside transaction"},
    {SUB(TASK) END("<compensateEventDefinition activityRef='t'/>"), "n", "no activity with id 't' in scope 'p'"},
    {BOUNDARY("n", "start", MESSAGE), "n", "Invalid reference in boundary event"},
    {TASK BOUNDARY("a", "t", MESSAGE) BOUNDARY("b", "t", MESSAGE), "b", "with name 'PAID' for scope 't'"},
    {SUB(EVENT_SUB_PROCESS("e", SIGNAL)) BOUNDARY("b", "sub", SIGNAL), "b", "more than one signal"},
    {TASK BOUNDARY("a", "t", LATE) BOUNDARY("b", "t", LATE), "b", "same escalationCode 'LATE'"},
    {TASK BOUNDARY("a", "t", LATE) BOUNDARY("b", "t", "<escalationEventDefinition/>"), "b", "and another one"},
    {"<task id='t'/>" BOUNDARY("n", "t", LATE), "n", "should only be attached"},
    {TASK BOUNDARY("n", "t", "<cancelEventDefinition/>"), "n", "only supported on transaction"},
    {TASK BOUNDARY("b", "t", COMPENSATE) "<association id='n' sourceRef='b' targetRef='t'/>", "n", "isForCompensation"},
    {EVENT_SUB_PROCESS("e", COMPENSATE), "eStart", "only supported for embedded subprocess"},
};

static const Case WARNINGS[] = {
    {"<userTask id='n' c:assigne='ann'/>", "n", "camunda:assigne has no effect"},
    {"<task id='n'>" EXTENDED("<c:taskListener event='create' class='a.B'/>") "</task>", "n", "no effect in this task"},
    {"<task id='n' startQuantity='2'/>", "n", "startQuantity"},
    {TASK_WITH("<c:failedJobRetryTimeCycle>often</c:failedJobRetryTimeCycle>"), "n", "default retries"},
    {END(MESSAGE), "n", "sends no message"},
    {END("<errorEventDefinition errorRef='lost'/>"), "n", "serves as the error code"},
    {CATCH("n", TIMER("timeCycle", "R3/PT1M")), "n", "fires once"},
    {TASK BOUNDARY("n", "t", COMPENSATE), "n", "compensates nothing"},
    {"<parallelGateway id='g'/>" TASK FLOW_IF("g", "t", "${a}"), "g_t", "condition is ignored"},
    {CHOICE("") FLOW("n", "a") FLOW_IF("n", "b", "${b}"), "n", "'n_a' without condition"},
};

static void each_problem_is_named_once(G_GNUC_UNUSED void **state)
{
    for (size_t i = 0; i < G_N_ELEMENTS(REFUSALS); i++) {
        g_autofree char *content = g_strconcat(START, REFUSALS[i].content, NULL);
        g_auto(Reading) reading = reading_of_process(content);
        assert_finding(reading.problems, REFUSALS[i].element, REFUSALS[i].phrase);
        assert_null(reading.models);
        if (reading.problems->len != 1)
            fail_msg("%u problems in %s", reading.problems->len, REFUSALS[i].content);
    }
}

static void what_has_no_effect_gets_a_warning(G_GNUC_UNUSED void **state)
{
    for (size_t i = 0; i < G_N_ELEMENTS(WARNINGS); i++) {
        g_autofree char *content = g_strconcat(START, WARNINGS[i].content, NULL);
        g_auto(Reading) reading = reading_accepted(content);
        assert_finding(reading.warnings, WARNINGS[i].element, WARNINGS[i].phrase);
        assert_int_equal(reading.warnings->len, 1);
    }
}

static void the_file_as_a_whole_is_checked(G_GNUC_UNUSED void **state)
{
    g_auto(Reading) drawn = reading_of_definitions("<process id='p'><complexGateway/></process>");
    assert_int_equal(drawn.models->len, 0);
    assert_finding(drawn.warnings, "p", "isExecutable");
    g_auto(Reading) misspelled = reading_of_definitions("<process id='p' isExecutabel='true'/>");
    assert_finding(misspelled.problems, "p", "isExecutabel");
    g_auto(Reading) other = reading_of_file("<html/>");
    assert_finding(other.problems, NULL, "not a BPMN 2.0 file");
    g_auto(Reading) several =
        reading_of_definitions("<signal id='a' name='A'/><signal id='b' name='A'/><message id='m' name='${m}'/>"
                               "<process id='p' isExecutable='true' c:historyTimeToLive='-1'>"
                               "<startEvent id='s'><messageEventDefinition messageRef='m'/></startEvent></process>");
    assert_finding(several.problems, "b", "duplicate signal name");
    assert_finding(several.problems, "p", "Cannot parse historyTimeToLive");
    assert_finding(several.problems, "s", "expressions in the message start event name");
}

static void problems_come_in_the_files_order(G_GNUC_UNUSED void **state)
{
    g_auto(Reading) reading = reading_of_process(START "\n<tsak/>\n" FLOW("start", "lost") "\n<serviceTask id='s'/>");
    assert_int_equal(reading.problems->len, 3);
    for (guint i = 0; i < 3; i++)
        assert_int_equal(g_array_index(reading.problems, Problem, i).line, i + 2);
}

static void limits_hold(G_GNUC_UNUSED void **state)
{
    g_autoptr(GString) slips = g_string_new(START);
    for (int i = 0; i < 2 * MODEL_PROBLEMS_MAX; i++)
        g_string_append(slips, "<tsak/>");
    g_auto(Reading) many = reading_of_process(slips->str);
    assert_int_equal(many.problems->len, MODEL_PROBLEMS_MAX + 1);
    assert_finding(many.problems, "p", "There is more");

    g_autofree char *code = g_strnfill(MIB, 'x');
    g_autoptr(GString) uses = g_string_new(NULL);
    g_string_printf(uses, "<error id='e' errorCode='%s'/><process id='p' isExecutable='true'>" START, code);
    for (size_t i = 0; i <= MODEL_COPIED_BYTES_MAX / MIB; i++)
        g_string_append(uses, "<endEvent><errorEventDefinition errorRef='e'/></endEvent>");
    g_auto(Reading) large = reading_of_definitions(g_string_append(uses, "</process>")->str);
    assert_finding(large.problems, NULL, "counted for each use");
}

static const char *random_content(GRand *random)
{
    bool is_sound = g_rand_boolean(random);
    const Case *cases = is_sound ? WARNINGS : REFUSALS;
    return cases[g_rand_int_range(random, 0, is_sound ? G_N_ELEMENTS(WARNINGS) : G_N_ELEMENTS(REFUSALS))].content;
}

/* Mixes the cases above, whose ids clash, and drops attributes from them. */
static void any_mixture_is_refused_or_connected(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    g_autoptr(GRegex) attribute = g_regex_new(" [\\w:]+='[^']*'", 0, 0, NULL);
    for (int round = 0; round < 1500; round++) {
        g_autoptr(GString) content = g_string_new(START);
        for (int i = g_rand_int_range(random, 1, 4); i > 0; i--)
            g_string_append(content, random_content(random));
        g_autoptr(GMatchInfo) match = NULL;
        int start = 0;
        int end = 0;
        if (g_regex_match_full(attribute, content->str, -1, g_rand_int_range(random, 0, content->len), 0, &match,
                               NULL) &&
            g_match_info_fetch_pos(match, 0, &start, &end))
            g_string_erase(content, start, end - start);

        g_auto(Reading) reading = reading_of_process(content->str);
        assert_true((reading.model == NULL) == (reading.problems->len > 0));
        for (guint i = 0; reading.model != NULL && i < reading.model->root.children->len; i++) {
            const Node *node = reading.model->root.children->pdata[i];
            assert_ptr_equal(model_node(reading.model, node->id), node);
            assert_true(node->kind != NODE_BOUNDARY || node->host != NULL);
            assert_true(node->kind != NODE_SERVICE_TASK || node->work.formula != NULL);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_problem_is_named_once),
        cmocka_unit_test(what_has_no_effect_gets_a_warning),
        cmocka_unit_test(the_file_as_a_whole_is_checked),
        cmocka_unit_test(problems_come_in_the_files_order),
        cmocka_unit_test(limits_hold),
        cmocka_unit_test(any_mixture_is_refused_or_connected),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
