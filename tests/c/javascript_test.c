#include "unit.h"

#include "base/limits.h"
#include "bpmn/formula/javascript.h"
#include "bpmn/value/forms.h"

#include <string.h>

#define NOW INT64_C(1700000000000)

static const char VARIABLES[] =
    "{\"count\": {\"value\": 5}, \"org\": {\"value\": \"acme\"}, \"nothing\": {\"value\": null},"
    " \"big\": {\"value\": 9007199254740993}, \"smile\": {\"value\": \"a\\ud83d\\ude00\"},"
    " \"due\": {\"type\": \"Date\", \"value\": \"2030-01-01T00:00:00.000+0000\"},"
    " \"list\": {\"value\": [1.0, \"two\", 9007199254740993]},"
    " \"order\": {\"type\": \"Object\", \"value\": \"{\\\"total\\\":5.50,\\\"paid\\\":true,\\\"lines\\\":[1]}\","
    "   \"valueInfo\": {\"objectTypeName\": \"shop.Order\", \"serializationDataFormat\": \"application/json\"}},"
    " \"doc\": {\"type\": \"Json\", \"value\": \"{\\\"a\\\":[1,{\\\"b\\\":2}],\\\"p\\\":3}\"}}";

typedef struct {
    Scope scope;
    GArray *variables;
    GString *log; /* Each variable that was set. */
    int finds;
} Process;

static Value *find(Scope *scope, const char *name)
{
    ((Process *)scope)->finds++;
    return value_ref(variables_find(((Process *)scope)->variables, name));
}

static Value *run_in(Scope *scope, const char *source, GError **error)
{
    g_autoptr(JavaScript) script = javascript_compile(source, error);
    return script == NULL ? NULL : javascript_run(script, scope, error);
}

static Value *ask(Scope *scope, Host host, const char *method, Value *const *arguments, size_t count, GError **error)
{
    Process *process = (Process *)scope;
    Text *first = count > 0 ? value_content(arguments[0]) : NULL;
    if (g_str_equal(method, "getVariable")) {
        Value *value = find(scope, text_string(first));
        return value != NULL ? value : value_null();
    }
    if (g_str_equal(method, "setVariable")) {
        variables_add(process->variables, first, value_ref(arguments[1]));
        const char *type_name = value_detail(arguments[1], DETAIL_TYPE_NAME);
        g_string_append_printf(process->log, "; %s = %s ", text_string(first),
                               type_name != NULL ? type_name : value_type_name(value_type(arguments[1])));
        value_write_json(process->log, arguments[1]);
        return value_null();
    }
    if (g_str_equal(method, "complete"))
        return run_in(scope, text_string(first), error);
    if (g_str_equal(method, "getMissing")) {
        (fail)(error, PAWL_ERROR_NOT_FOUND, "from the scope");
        return NULL;
    }
    g_autoptr(Text) echo = text_printf("%d.%s/%zu", host, method, count);
    return value_text(echo);
}

static Process process_new(void)
{
    return (Process){
        .scope = {.find = find, .hosts = 1U << HOST_EXECUTION | 1U << HOST_CONNECTOR, .ask = ask, .now = NOW},
        .variables = variables_from_typed((Fragment){VARIABLES, strlen(VARIABLES)}, NULL),
        .log = g_string_new(NULL),
    };
}

static void process_clear(Process *process)
{
    g_array_unref(process->variables);
    g_string_free(process->log, true);
    text_unref(process->scope.thrown_code);
    text_unref(process->scope.thrown_message);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Process, process_clear)

/* The result's type and JSON, and then the variables that were set. */
static void assert_gives(const char *source, const char *expected)
{
    g_auto(Process) process = process_new();
    g_autoptr(GError) error = NULL;
    g_autoptr(Value) result = run_in(&process.scope, source, &error);
    if (result == NULL)
        fail_msg("%s: %s", source, error->message);
    g_autoptr(GString) outcome = g_string_new(value_type_name(value_type(result)));
    value_write_json(g_string_append_c(outcome, ' '), result);
    assert_string_equal(g_string_append(outcome, process.log->str)->str, expected);
}

static void assert_fails(const char *source, PawlError code, const char *reason)
{
    g_auto(Process) process = process_new();
    g_autoptr(GError) error = NULL;
    if (run_in(&process.scope, source, &error) != NULL)
        fail_msg("%.200s did not fail", source);
    if (error->code != (int)code || strstr(error->message, reason) == NULL)
        fail_msg("%.200s: %s", source, error->message);
    assert_null(process.scope.thrown_code);
}

static void results_have_their_types(void **state G_GNUC_UNUSED)
{
    assert_gives("", "Null null");
    assert_gives("if (count > 3) { 'many' } else { 'few' }; var unused = 1", "String \"many\"");
    assert_gives("6 / 3", "Integer 2");
    assert_gives("3e9", "Long 3000000000");
    assert_gives("1 / 4", "Double 0.25");
    assert_gives("Math.pow(2, 60)", "Double 1.152921504606847E18");
    assert_gives("new String('a')", "String \"a\"");
    assert_gives("(function () {})", "Null null");
    assert_gives("({a: [1, undefined], f: print, u: undefined})", "Object {\"a\":[1,null]}");
    assert_gives("[smile, smile.length, smile.slice(0, 2), smile === 'a😀', 'a\\0b']",
                 "Object [\"a😀\",3,\"a\xef\xbf\xbd\",true,\"a\\u0000b\"]");
    assert_fails("new Date(NaN)", PAWL_ERROR_PROCESS, "a date is invalid");
    assert_fails("var a = {}; a.a = a", PAWL_ERROR_PROCESS, "contains itself");
    assert_fails("execution.setVariable('f', print)", PAWL_ERROR_PROCESS, "line 1: TypeError: a function cannot");
}

static void dates_follow_the_scope_and_the_zone(void **state G_GNUC_UNUSED)
{
    assert_gives("new Date()", "Date \"2023-11-14T23:13:20.000+0100\"");
    assert_gives("[Date.now(), due.getHours(), due.after(new java.util.Date(0)), due instanceof Date]",
                 "Object [1700000000000,1,true,true]");
    assert_gives("new Date(2030, 6, 1, 8).toISOString()", "String \"2030-07-01T06:00:00.000Z\"");
    assert_gives("new Date('2030-07-01T08:00').toISOString()", "String \"2030-07-01T06:00:00.000Z\"");
    assert_gives("new Date('2030-07-01T08:00:00.000-0130').toISOString()", "String \"2030-07-01T09:30:00.000Z\"");
    assert_gives("var later = due; later.setDate(9); later.getDate()", "Integer 9");
}

static void variables_read_as_globals(void **state G_GNUC_UNUSED)
{
    assert_gives("[count, nothing, org, typeof absent, typeof task, eval('co' + 'unt')]",
                 "Object [5,null,\"acme\",\"undefined\",\"undefined\",5]");
    assert_gives("'use strict'; count = 7; [count, execution.getVariable('count')]", "Object [7,5]");
    assert_gives("var count = count + 1; count", "Integer 6");
    assert_gives("function twice(count) { return count * 2 } twice(4) + count", "Integer 13");
    assert_gives("execution.setVariable('fresh', 1); fresh", "Integer 1; fresh = Integer 1");
    assert_gives("execution.setVariable('own', 1); var own; typeof own", "String \"undefined\"; own = Integer 1");
    assert_fails("\n\nabsent", PAWL_ERROR_PROCESS, "line 3: ReferenceError: identifier 'absent'");

    g_auto(Process) process = process_new();
    g_autoptr(Value) result = run_in(&process.scope, "Math.abs(1) || order.total", NULL);
    assert_non_null(result);
    assert_int_equal(process.finds, 0);
}

static void big_integers_never_round(void **state G_GNUC_UNUSED)
{
    assert_gives("big", "Long 9007199254740993");
    assert_gives("[String(big), big === list[2], big.compareTo(count), {big: big}]",
                 "Object [\"9007199254740993\",true,1,{\"big\":9007199254740993}]");
    assert_gives("S('[123456789012345678901234567890]').mapTo('x').concat()",
                 "Object [123456789012345678901234567890]");
    assert_fails("big + 1", PAWL_ERROR_PROCESS, "9007199254740993 is too large");
    assert_fails("JSON.stringify(list)", PAWL_ERROR_PROCESS, "9007199254740993 is too large");
}

static void values_have_javas_methods(void **state G_GNUC_UNUSED)
{
    assert_gives("[list.size(), list.get(1), list.isEmpty(), list.contains('two'), list.iterator().next()]",
                 "Object [3,\"two\",false,true,1]");
    assert_gives("[order.get('total'), order.getTotal(), order.isPaid(), order.get('size'), order.keySet()]",
                 "Object [5.5,5.5,true,null,[\"total\",\"paid\",\"lines\"]]");
    assert_gives("var m = new java.util.HashMap(), l = new (Java.type('java.util.ArrayList'))();"
                 "l.add('a'); l.add(0, 'b'); l.remove('a'); m.put('__proto__', l); m.put('x', m.size()); m",
                 "Object {\"__proto__\":[\"b\"],\"x\":1}");
    assert_gives("var keys = []; for (var key in order.lines) keys.push(key); keys", "Object [\"0\"]");
    assert_gives("[org.equalsIgnoreCase('ACME'), org.matches('a.*'), 'a.b.'.replaceAll('.', '-'), '7'.padStart(3, 0)]",
                 "Object [true,true,\"a-b-\",\"007\"]");
    assert_gives("[doc.prop('a').elements().get(1).prop('b').numberValue(), JSON('[1]').isArray(), JSON.parse(doc).p]",
                 "Object [2,true,3]");
    assert_gives("JSON.stringify([doc.prop('a')])", "String \"[[1,{\\\"b\\\":2}]]\"");
    assert_gives("S({a: 1})", "Json {\"a\":1}");
    assert_gives("XML('<a b=\"c\"/>').attr('b')", "String \"c\"");
    assert_gives("try { doc.prop('z') } catch (e) { e.message }", "String \"prop(): Unable to find 'z'\"");
    assert_gives("S(execution.getVariableTyped('order').getValueSerialized()).prop('total')", "Json 5.50");
    assert_gives("print('a'); console.log('b')", "Null null");
    assert_fails("list.get(3)", PAWL_ERROR_PROCESS, "line 1: RangeError: Index 3");
}

static void changes_in_place_are_stored(void **state G_GNUC_UNUSED)
{
    assert_gives("execution.setVariable('copy', order)",
                 "Null null; copy = shop.Order {\"total\":5.50,\"paid\":true,\"lines\":[1]}");
    assert_gives("execution.getVariable('order').lines.add(2); order.setPaid(false)",
                 "Null null; order = shop.Order {\"total\":5.5,\"paid\":false,\"lines\":[1,2]}");
    assert_gives("list.pop(); execution.setVariable('list', 0)", "Null null; list = Integer 0");
    assert_gives("var a = doc.prop('a'), second = a.elements().get(1);"
                 "a.insertAt(0, 'z'); second.prop('c', [1]); doc.prop('a').removeAt(1); doc.deleteProp('p'); 0",
                 "Integer 0; doc = Json {\"a\":[\"z\",{\"b\":2,\"c\":[1]}]}");
    assert_gives("var a = doc.prop('a'); doc.prop('a', 0); a.append(1); 0", "Integer 0; doc = Json {\"a\":0,\"p\":3}");
}

static void hosts_are_asked(void **state G_GNUC_UNUSED)
{
    assert_gives("[execution.id, execution.hasThing(1, 2), connector.getVariables(), execution.isolated]",
                 "Object [\"0.getId/0\",\"0.hasThing/2\",\"3.getVariables/0\",\"0.getIsolated/0\"]");
    assert_fails("try { execution.missing } catch (e) {} finally { for (;;); }", PAWL_ERROR_NOT_FOUND,
                 "from the scope");
    assert_gives("var own = 1; execution.complete('own = 2; count') + own", "Integer 6");
    assert_fails("execution.setVariable('s', 'execution.complete(s)'); eval(s)", PAWL_ERROR_BAD_MODEL,
                 "each other off");
}

static void a_thrown_bpmn_error_reaches_the_scope(void **state G_GNUC_UNUSED)
{
    static const char *const CLASSES[] = {"BpmnError", "Packages.org.camunda.bpm.engine.delegate.BpmnError",
                                          "(Java.type('org.camunda.bpm.engine.delegate.BpmnError'))"};
    for (size_t i = 0; i < G_N_ELEMENTS(CLASSES); i++) {
        g_auto(Process) process = process_new();
        g_autoptr(GError) error = NULL;
        g_autofree char *source = g_strdup_printf("list.clear(); throw new %s('late', 'too late')", CLASSES[i]);
        assert_null(run_in(&process.scope, source, &error));
        assert_int_equal(error->code, PAWL_ERROR_PROCESS);
        assert_string_equal(text_string(process.scope.thrown_code), "late");
        assert_string_equal(text_string(process.scope.thrown_message), "too late");
        assert_string_equal(process.log->str, "; list = java.util.ArrayList []");
    }
    PlainScope plain = plain_scope(NULL, NOW);
    assert_null(run_in(&plain.scope, "throw new org.camunda.bpm.engine.delegate.BpmnError(404)", NULL));
    g_autoptr(Text) code = plain.scope.thrown_code;
    assert_string_equal(text_string(code), "404");
    assert_null(plain.scope.thrown_message);
    assert_gives("try { throw new BpmnError('a') } catch (e) { e.getErrorCode() }", "String \"a\"");
}

static void errors_name_the_line(void **state G_GNUC_UNUSED)
{
    assert_fails("1;\n2 +* 3", PAWL_ERROR_BAD_MODEL, "line 2: SyntaxError");
    assert_fails("1;\nlet a = 1", PAWL_ERROR_BAD_MODEL,
                 "line 2: SyntaxError: unterminated statement. The language is ES5.1");
    assert_fails("list.map(a => a)", PAWL_ERROR_BAD_MODEL, "ES5.1");
    assert_fails("`a`", PAWL_ERROR_BAD_MODEL, "ES5.1");
    assert_fails("function f() {\n  throw 'no';\n}\ntry { f() } finally { 1 }", PAWL_ERROR_PROCESS, "line 2: no");
    assert_fails("throw Object.create(null)", PAWL_ERROR_PROCESS, "line 1: it threw a value that has no text");
    assert_fails("\nnew java.io.File('a')", PAWL_ERROR_PROCESS, "line 2: TypeError: there is no JVM");
    assert_fails("Java.type('com.shop.Pay')", PAWL_ERROR_PROCESS, "no JVM, so there is no com.shop.Pay");
}

static void nothing_passes_between_runs(void **state G_GNUC_UNUSED)
{
    assert_gives("left = 1; Object.prototype.mark = 1; Math.abs = 0; delete Array.prototype.size", "Boolean true");
    assert_gives("[typeof left, typeof {}.mark, Math.abs(-1), [].size()]", "Object [\"undefined\",\"undefined\",1,0]");
    assert_gives("[typeof Duktape, typeof require, typeof load, typeof Uint8Array, typeof performance].join()",
                 "String \"undefined,undefined,undefined,undefined,undefined\"");
    PlainScope plain = plain_scope(NULL, NOW);
    g_autoptr(Value) first = run_in(&plain.scope, "Math.random()", NULL);
    g_autoptr(Value) second = run_in(&plain.scope, "Math.random()", NULL);
    assert_false(value_equal(first, second));
}

static void limits_cannot_be_caught_or_avoided(void **state G_GNUC_UNUSED)
{
    assert_fails("\nfor (;;) try { for (;;); } catch (e) {} finally { continue }", PAWL_ERROR_PROCESS,
                 "line 2: it does more work");
    assert_fails("new Array(2e9).join('')", PAWL_ERROR_PROCESS, "more work");
    assert_fails("new Array(2e9).sort()", PAWL_ERROR_PROCESS, "more work");
    assert_fails("try { /(a+)+b/.test('a'.repeat(50)) } catch (e) {}", PAWL_ERROR_PROCESS, "more work");
    assert_fails("'a'.repeat(1e7).indexOf('a'.repeat(1e6) + 'b')", PAWL_ERROR_PROCESS, "more work");
    assert_fails("var a = ['a'.repeat(1e6)]; for (var i = 0; i < 99; i++) a = [a, a]; a", PAWL_ERROR_PROCESS,
                 "more work");
    assert_fails("try { 'a'.repeat(1e9) } catch (e) {}", PAWL_ERROR_PROCESS, "line 1: it needs more memory");
    assert_fails("var a = 'a'.repeat(12e6); [a, a, a]", PAWL_ERROR_PROCESS, "larger than 32 MiB");
    assert_fails("function f() { return f() + 1 } f()", PAWL_ERROR_PROCESS, "callstack limit");
    assert_fails("var a = {toJSON: function () { return JSON.stringify(a) }};"
                 "for (var i = 0; i < 500; i++) a = [a]; JSON.stringify(a)",
                 PAWL_ERROR_PROCESS, "nest too deeply");
    g_autofree char *deep = g_strnfill(10000, '(');
    assert_fails(deep, PAWL_ERROR_BAD_MODEL, "recursion limit");
    g_autofree char *long_source = g_strnfill(SCRIPT_BYTES_MAX + 1, ' ');
    assert_fails(long_source, PAWL_ERROR_BAD_MODEL, "longer than 512 KiB");
    assert_gives("count", "Integer 5");
}

static void *cost_of_loop(void *turns)
{
    g_autofree char *source =
        g_strdup_printf("var seen = {}; for (var i = 0; i < %s; i++) seen['k' + i] = i", (char *)turns);
    PlainScope plain = plain_scope(NULL, NOW);
    value_unref(run_in(&plain.scope, source, NULL));
    return g_memdup2(&plain.scope.cost, sizeof plain.scope.cost);
}

static void cost_grows_with_work_and_is_the_same_in_every_heap(void **state G_GNUC_UNUSED)
{
    g_autofree int64_t *small = cost_of_loop("200");
    g_autofree int64_t *large = cost_of_loop("20000");
    assert_true(*small > 0 && *large > 50 * *small);
    GThread *threads[3];
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
        threads[i] = g_thread_new(NULL, cost_of_loop, "20000");
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++) {
        g_autofree int64_t *cost = g_thread_join(threads[i]);
        assert_int_equal(*cost, *large);
    }
}

static void strings_come_back_as_they_went(void **state G_GNUC_UNUSED)
{
    static const gunichar ENDS[] = {0x80, 0x800, 0xd800, 0x110000};
    g_autoptr(JavaScript) script = javascript_compile("text.split('').join('')", NULL);
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    g_autoptr(Text) name = text_from("text");
    for (int round = 0; round < 300; round++) {
        g_autoptr(GString) string = g_string_new(NULL);
        for (int i = round % 20; i > 0; i--) {
            gunichar character = g_rand_int(random) % ENDS[g_rand_int(random) % G_N_ELEMENTS(ENDS)];
            g_string_append_unichar(string, g_unichar_validate(character) ? character : 0);
        }
        g_autoptr(Text) text = text_new(string->str, string->len);
        g_autoptr(GArray) variables = variables_new();
        variables_add(variables, name, value_text(text));
        PlainScope plain = plain_scope(variables, NOW);
        g_autoptr(Value) result = javascript_run(script, &plain.scope, NULL);
        assert_true(text_equal(value_content(result), text));
    }
}

int main(void)
{
    g_setenv("TZ", "Europe/Berlin", true);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(results_have_their_types),
        cmocka_unit_test(dates_follow_the_scope_and_the_zone),
        cmocka_unit_test(variables_read_as_globals),
        cmocka_unit_test(big_integers_never_round),
        cmocka_unit_test(values_have_javas_methods),
        cmocka_unit_test(changes_in_place_are_stored),
        cmocka_unit_test(hosts_are_asked),
        cmocka_unit_test(a_thrown_bpmn_error_reaches_the_scope),
        cmocka_unit_test(errors_name_the_line),
        cmocka_unit_test(nothing_passes_between_runs),
        cmocka_unit_test(limits_cannot_be_caught_or_avoided),
        cmocka_unit_test(cost_grows_with_work_and_is_the_same_in_every_heap),
        cmocka_unit_test(strings_come_back_as_they_went),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
