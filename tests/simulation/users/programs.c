#include "programs.h"

#include "../world/world.h"

#define LINES(...) ((const Line[]){__VA_ARGS__, {DO_END, NULL}})
#define TASK(name)                                                                                                     \
    {                                                                                                                  \
        DO_TASK, name                                                                                                  \
    }
#define AWAIT(name)                                                                                                    \
    {                                                                                                                  \
        DO_AWAIT, name                                                                                                 \
    }
#define SEND                                                                                                           \
    {                                                                                                                  \
        DO_SEND, "inbox"                                                                                               \
    }
#define JOIN                                                                                                           \
    {                                                                                                                  \
        DO_JOIN, NULL                                                                                                  \
    }

const Program PROGRAMS[] = {
    {"chain", LINES(TASK("plain"), JOIN, TASK("plain"), JOIN, TASK("plain"), JOIN)},
    {"fan", LINES(TASK("plain"), TASK(FLAKY_TASK), {DO_SLEEP, NULL}, {DO_CHILD, "chain"}, JOIN, TASK("plain"), JOIN)},
    {"inbox", LINES(AWAIT(EVENT), JOIN, TASK("plain"), AWAIT(EVENT), JOIN, AWAIT(EVENT), JOIN)},
    {"courier", LINES({DO_CHILD, "inbox"}, SEND, SEND, SEND, JOIN)},
    {"queueing", LINES(TASK(LIMITED_TASK), TASK(LIMITED_TASK), TASK(LIMITED_TASK), JOIN)},
    {"careful", LINES(TASK(ONCE_TASK), JOIN, TASK(ONCE_TASK), JOIN)},
    {"heavy", LINES(TASK(LARGE_TASK), {DO_SLEEP, NULL}, JOIN)},
    {"doomed", LINES(TASK(BROKEN_TASK), JOIN)},
    {"sleeper", LINES(TASK("plain"), JOIN, AWAIT(ABSENT_EVENT), JOIN)},
    {NULL, NULL},
};

const Line CLEAN_UP[] = {TASK("plain"), JOIN, {DO_END, NULL}};

const TaskKind TASK_KINDS[] = {
    {"plain", {0}},
    {"bill", {0}},
    {LARGE_TASK, {0}},
    {LIMITED_TASK, {0}},
    {ONCE_TASK, {.attempts = 1, .at_most_once = true}},
    {FLAKY_TASK, {.attempts = 1000, .timeout = 2 * SECOND, .delay = 100, .max_delay = 400, .factor = 2, .jitter = 0.2}},
    {BROKEN_TASK, {.attempts = 2, .delay = 100, .max_delay = 100, .factor = 1}},
    {NULL, {0}},
};

#define FLOW(from, to) "<sequenceFlow id='" from "-" to "' sourceRef='" from "' targetRef='" to "'/>"
#define CATCH(id, definition) "<intermediateCatchEvent id='" id "'>" definition "</intermediateCatchEvent>"

/* clang-format off */
const char MODEL_XML[] =
    "<definitions xmlns='http://www.omg.org/spec/BPMN/20100524/MODEL' xmlns:c='http://camunda.org/schema/1.0/bpmn'"
    " targetNamespace='simulation'>"
    "<message id='payment' name='paid'/>"
    "<process id='" MODEL "' isExecutable='true'>"
    "<startEvent id='start'/><parallelGateway id='fork'/><parallelGateway id='join'/><endEvent id='end'/>"
    "<serviceTask id='pack' c:type='external' c:topic='" EXTERNAL_TASK "'/>"
    CATCH("pause", "<timerEventDefinition><timeDuration>PT1S</timeDuration></timerEventDefinition>")
    CATCH("deposit", "<messageEventDefinition messageRef='payment'/>")
    CATCH("balance", "<messageEventDefinition messageRef='payment'/>")
    "<callActivity id='model' calledElement='billing'>"
    "<extensionElements><c:in source='order' target='order'/><c:out source='bill' target='bill'/></extensionElements>"
    "</callActivity>"
    "<callActivity id='code' calledElement='chain'>"
    "<extensionElements><c:in source='order' target='order'/></extensionElements>"
    "</callActivity>"
    FLOW("start", "fork") FLOW("join", "end")
    FLOW("fork", "pack") FLOW("pack", "join")
    FLOW("fork", "pause") FLOW("pause", "code") FLOW("code", "join")
    FLOW("fork", "deposit") FLOW("deposit", "balance") FLOW("balance", "join")
    FLOW("fork", "model") FLOW("model", "join")
    "</process>"
    "<process id='billing' isExecutable='true'>"
    "<startEvent id='open'/><endEvent id='close'/>"
    "<serviceTask id='bill' c:type='external' c:topic='bill' c:asyncBefore='true'/>"
    FLOW("open", "bill") FLOW("bill", "close")
    "</process></definitions>";
/* clang-format on */

const Program *program_named(const char *name)
{
    const Program *program = PROGRAMS;
    while (program->name != NULL && !g_str_equal(program->name, name))
        program++;
    return program->name != NULL ? program : NULL;
}

int64_t number_in(const Text *value)
{
    static const char VARIABLE[] = "\"order\":";
    if (value == NULL)
        return 0;
    const char *variable = value->data[0] == '{' ? strstr(value->data, VARIABLE) : NULL;
    return g_ascii_strtoll(variable != NULL ? variable + strlen(VARIABLE) : value->data + (value->data[0] == '"'), NULL,
                           10);
}

/* A step of code has the input "ORDER STEP WORKFLOW". */
Text *task_result(const Text *name, const Text *input)
{
    int64_t order = number_in(input);
    if (input->data[0] == '{')
        return text_printf("{\"%s\":%" PRId64 "}", name->data, order);
    int64_t value = task_value(order, g_ascii_strtoll(strchr(input->data, ' '), NULL, 10));
    return text_printf("\"%" PRId64 "%*s\"", value, text_is(name, LARGE_TASK) ? (int)INLINE_BYTES_MAX : 0, "");
}

Text *event_value(int64_t order, int64_t number)
{
    bool is_large = number == 2 && (world.plan.seed + order) % 16 == 0;
    return text_printf("\"%" PRId64 " event %" PRId64 "%*s\"", order, number, is_large ? (int)INLINE_BYTES_MAX : 0, "");
}
