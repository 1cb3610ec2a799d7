#include "unit.h"

#include "bpmn/dmn/dmn.h"
#include "bpmn/value/forms.h"

#include <string.h>

#define DMN_1_1 "http://www.omg.org/spec/DMN/20151101/dmn.xsd"
#define DMN_1_3 "https://www.omg.org/spec/DMN/20191111/MODEL/"

#define TEXT(text) "<text><![CDATA[" text "]]></text>"
#define INPUT(attributes, text)                                                                                        \
    "<input id='in'><inputExpression " attributes ">" TEXT(text) "</inputExpression></input>"
#define OUTPUT(name, attributes) "<output id='" name "' name='" name "' " attributes "/>"
#define RANKED(name, values)                                                                                           \
    "<output id='" name "' name='" name "'><outputValues>" TEXT(values) "</outputValues></output>"
#define REQUIRES(id) "<informationRequirement><requiredDecision href='#" id "'/></informationRequirement>"
#define LITERAL(id, requirements, attributes, text)                                                                    \
    "<decision id='" id "'><variable name='" id "' " attributes "/>" requirements                                      \
    "<literalExpression>" TEXT(text) "</literalExpression></decision>"

static char *file_in(const char *uri, const char *attributes, const char *decisions)
{
    return g_strdup_printf("<definitions xmlns='%s' xmlns:c='http://camunda.org/schema/1.0/dmn' id='file' "
                           "namespace='shop' %s>\n%s</definitions>",
                           uri, attributes, decisions);
}

/* `rules` is like "1 | 2 -> 3 | 4; 5 | 6 -> 7 | 8". */
static char *table(const char *id, const char *attributes, const char *clauses, const char *rules)
{
    GString *out = g_string_new(NULL);
    g_string_printf(out, "<decision id='%s'><decisionTable %s>%s\n", id, attributes, clauses);
    g_auto(GStrv) lines = g_strsplit(rules, ";", -1);
    for (int i = 0; lines[i] != NULL; i++) {
        g_string_append_printf(out, "<rule id='r%d'>", i + 1);
        g_auto(GStrv) sides = g_strsplit(lines[i], "->", 2);
        for (int side = 0; side < 2; side++) {
            g_auto(GStrv) cells = g_strsplit(sides[side], "|", -1);
            const char *name = side == 0 ? "inputEntry" : "outputEntry";
            for (char **cell = cells; *cell != NULL; cell++)
                g_string_append_printf(out, "<%s>" TEXT("%s") "</%s>", name, *cell, name);
        }
        g_string_append(out, "</rule>\n");
    }
    return g_string_free(g_string_append(out, "</decisionTable></decision>"), false);
}

/* Its problems go to `out`, one on a line. */
static DmnFile *read_file(const char *xml, GString *out)
{
    g_autoptr(Text) bytes = text_from(xml);
    g_autoptr(GArray) problems = problems_new();
    DmnFile *file = dmn_read("a.dmn", bytes, problems);
    assert_true((file == NULL) == (problems->len > 0));
    for (guint i = 0; i < problems->len; i++) {
        const Problem *problem = &g_array_index(problems, Problem, i);
        g_string_append_printf(out, "%s:%d %s: %s\n", problem->file, problem->line,
                               problem->element != NULL ? problem->element : "-", problem->reason);
    }
    return file;
}

static GPtrArray *evaluate_last(const DmnFile *file, const char *json, GError **error)
{
    g_autofree char *quoted = g_strdelimit(g_strdup(json), "'", '"');
    g_autoptr(GArray) variables = variables_from_plain((Fragment){quoted, strlen(quoted)});
    PlainScope plain = plain_scope(variables, 0);
    return dmn_evaluate(file->decisions->pdata[file->decisions->len - 1], &plain.scope, error);
}

static void assert_like(GString *found, const char *pattern)
{
    if (!g_pattern_match_simple(pattern, g_strdelimit(found->str, "\"", '\'')))
        fail_msg("%s\nis not like\n%s", found->str, pattern);
}

/* What the last decision gives: rows like "(a=Long 1, b=String 'x')", an error or the problems. */
static void file_gives(const char *xml, const char *variables, const char *pattern)
{
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(DmnFile) file = read_file(xml, out);
    g_autoptr(GPtrArray) rows = file == NULL ? NULL : evaluate_last(file, variables, &error);
    if (error != NULL) {
        assert_int_equal(error->code, PAWL_ERROR_PROCESS);
        g_string_append(out, error->message);
    }
    for (guint i = 0; rows != NULL && i < rows->len; i++) {
        const GArray *row = rows->pdata[i];
        g_string_append_c(out, '(');
        for (guint j = 0; j < row->len; j++) {
            const NamedValue *entry = &g_array_index(row, NamedValue, j);
            g_string_append_printf(out, "%s%s=%s ", j > 0 ? ", " : "", entry->name->data,
                                   value_type_name(value_type(entry->value)));
            value_write_json(out, entry->value);
        }
        g_string_append_c(out, ')');
    }
    assert_like(out, pattern);
}

static void gives(const char *decisions, const char *variables, const char *pattern)
{
    g_autofree char *xml = file_in(DMN_1_3, "", decisions);
    file_gives(xml, variables, pattern);
}

static void table_gives(const char *attributes, const char *clauses, const char *rules, const char *variables,
                        const char *pattern)
{
    g_autofree char *decision = table("d", attributes, clauses, rules);
    gives(decision, variables, pattern);
}

static void policy_gives(const char *attributes, int n, const char *pattern)
{
    g_autofree char *variables = g_strdup_printf("{'n': %d}", n);
    table_gives(attributes, INPUT("", "n") RANKED("a", "0.2, 5, 0.1"), "> 0 -> 0.1; > 1 -> 0.1; > 2 -> 0.2; > 3 -> 5",
                variables, pattern);
}

static void hit_policies(void **state)
{
    (void)state;
    policy_gives("", 0, "");
    policy_gives("", 1, "(a=Double 0.1)");
    policy_gives("hitPolicy='UNIQUE'", 2, "DMN-03001 * 2 rules match: 'r1', 'r2'. (decision 'd')");
    policy_gives("hitPolicy='ANY'", 2, "(a=Double 0.1)");
    policy_gives("hitPolicy='ANY'", 3, "DMN-03002 *");
    policy_gives("hitPolicy='FIRST'", 4, "(a=Double 0.1)");
    policy_gives("hitPolicy='PRIORITY'", 4, "(a=Double 0.2)");
    policy_gives("hitPolicy='RULE ORDER'", 3, "(a=Double 0.1)(a=Double 0.1)(a=Double 0.2)");
    policy_gives("hitPolicy='OUTPUT ORDER'", 4, "(a=Double 0.2)(a=Long 5)(a=Double 0.1)(a=Double 0.1)");
    policy_gives("hitPolicy='COLLECT'", 2, "(a=Double 0.1)(a=Double 0.1)");
    policy_gives("hitPolicy='COLLECT' aggregation='SUM'", 0, "");
    policy_gives("hitPolicy='COLLECT' aggregation='SUM'", 4, "(a=Double 5.4)");
    policy_gives("hitPolicy='COLLECT' aggregation='MIN'", 4, "(a=Double 0.1)");
    policy_gives("hitPolicy='COLLECT' aggregation='MAX'", 4, "(a=Double 5.0)");
    policy_gives("hitPolicy='COLLECT' aggregation='COUNT'", 4, "(a=Integer 4)");
    policy_gives("hitPolicy='COLLECT' aggregation='COUNT'", 0, "(=Integer 0)");
    table_gives("hitPolicy='OUTPUT ORDER'", RANKED("a", "2, 1") RANKED("b", "4, 3"), "->1|4;->|4;->2|3;->2|4", "{}",
                "(a=Long 2, b=Long 4)(a=Long 2, b=Long 3)(a=Long 1, b=Long 4)(b=Long 4)");
}

static void aggregations_take_one_number_from_each_rule(void **state)
{
    (void)state;
    const char *sum = "hitPolicy='COLLECT' aggregation='SUM'";
    table_gives(sum, OUTPUT("a", "typeRef='integer'") OUTPUT("b", "typeRef='integer'"), "->|;->|2;->3|", "{}",
                "(b=Integer 5)");
    table_gives(sum, OUTPUT("a", "typeRef='integer'"), "->2147483647;->1", "{}", "(a=Long 2147483648)");
    table_gives(sum, OUTPUT("a", ""), "->\"2\";->1", "{}", "(a=Long 3)");
    table_gives(sum, OUTPUT("a", "typeRef='string'"), "->2", "{}", "DMN-03004 *'2'*");
    table_gives(sum, OUTPUT("a", ""), "->null", "{}", "DMN-03004 *");
    table_gives(sum, OUTPUT("a", "") OUTPUT("b", ""), "->1|2", "{}", "DMN-03003 *");
}

static void empty_cells_and_defaults(void **state)
{
    (void)state;
    const char *clauses = INPUT("", "n")
        OUTPUT("a", "") "<output id='b' name='b'><defaultOutputEntry>" TEXT("n * 2") "</defaultOutputEntry></output>";
    table_gives("", clauses, "1 -> | ; 2 -> null | ", "{'n': 1}", "()");
    table_gives("", clauses, "1 -> | ; 2 -> null | ", "{'n': 2}", "(a=Null null)");
    table_gives("", clauses, "1 -> | ; 2 -> null | ", "{'n': 3}", "(b=Long 6)");
    table_gives("hitPolicy='COLLECT'", clauses, " -> 1 | ; - -> 2 | ", "{}", "(a=Long 1)(a=Long 2)");
}

static void converts(const char *type, const char *expression, const char *pattern)
{
    g_autofree char *decision = g_strdup_printf(LITERAL("a", "", "typeRef='%s'", "%s"), type, expression);
    gives(decision, "{}", pattern);
}

static void type_refs_convert(void **state)
{
    (void)state;
    converts("string", "4.5", "(a=String '4.5')");
    converts("string", "@\"2024-01-02T03:04:05\"", "(a=String '2024-01-02T03:04:05')");
    converts("Boolean", "\"TRUE\"", "(a=Boolean true)");
    converts("boolean", "1", "DMN-01005 Invalid value '1' for clause with type 'boolean'. (decision 'a')");
    converts("integer", "\"45\"", "(a=Integer 45)");
    converts("integer", "4.5", "DMN-01005 *");
    converts("integer", "2 ** 31", "DMN-01005 *");
    converts("long", "2 ** 31", "(a=Long 2147483648)");
    converts("double", "7", "(a=Double 7.0)");
    converts("double", "\"1,5\"", "DMN-01005 *");
    converts("double", "null", "(a=Null null)");
    converts("date", "\"2024-01-02T03:04:05\"", "(a=Date '2024-01-02T03:04:05.000+0100')");
    converts("date", "@\"2024-01-02T03:04:05Z\"", "(a=Date '2024-01-02T04:04:05.000+0100')");
    converts("date", "@\"2024-01-02\"", "DMN-01005 *");
    converts("number", "[1]", "(a=Object [1])");
    table_gives("", INPUT("typeRef='integer'", "n") OUTPUT("a", ""), "45 -> true", "{'n': '45'}", "(a=Boolean true)");
    table_gives("", INPUT("typeRef='integer'", "n") OUTPUT("a", ""), "45 -> true", "{'n': 'x'}",
                "DMN-01005 * (input 'in') *");
    table_gives("", INPUT("", "date(n)") OUTPUT("a", ""), "< @\"2025-01-01\" -> 1", "{'n': '2024-01-01'}",
                "(a=Long 1)");
}

static void cells_have_languages(void **state)
{
    (void)state;
    g_autofree char *in_juel =
        table("d", "", INPUT("", "n + 1") OUTPUT("a", ""), "cellInput == 2 -> 'x'; ${n > 1} -> missing");
    g_autofree char *juel = file_in(DMN_1_3, "expressionLanguage='JUEL'", in_juel);
    file_gives(juel, "{'n': 1}", "(a=String 'x')");
    file_gives(juel, "{'n': 2}", "DMN-01002 *'missing'* (output 'a') (rule 'r2') (decision 'd')");
    table_gives("",
                "<input id='in' c:inputVariable='v'><inputExpression expressionLanguage='juel'>" TEXT(
                    "n == 1 ? 5 : 6") "</inputExpression></input>" INPUT("", "n") OUTPUT("a", ""),
                "v = 5 | ${variableContext.resolve(inputVariableName).getValue() == 1} -> [v, cellInput]", "{'n': 1}",
                "(a=Object [null,null])");
    g_autofree char *in_script =
        table("d", "", INPUT("", "n.length") OUTPUT("a", ""), "cellInput === 2 -> n.toUpperCase()");
    g_autofree char *script = file_in(DMN_1_3, "expressionLanguage='javascript'", in_script);
    file_gives(script, "{'n': 'ab'}", "(a=String 'AB')");

    g_autofree char *old = file_in(DMN_1_1, "", LITERAL("a", "", "", "n > 1 ? 'many' : 'one'"));
    file_gives(old, "{'n': 1}", "(a=String 'one')");
    gives(LITERAL("a", "", "", "n > 1 ? 'many' : 'one'"), "{}", "a.dmn:2 a: *cannot be run*column 7*");
    const char *const unknown[] = {LITERAL("a", "", "", "rate(1)"), LITERAL("a", "", "", "rates.lookUp(1)")};
    for (size_t i = 0; i < G_N_ELEMENTS(unknown); i++) {
        g_autofree char *xml = file_in(DMN_1_1, "", unknown[i]);
        file_gives(xml, "{}", "a.dmn:2 a: *unknown function*");
    }
}

static void required_decisions_give_variables(void **state)
{
    (void)state;
    gives(LITERAL("day", "", "", "date(start)") LITERAL("n", REQUIRES("day"), "", "n + 1")
              LITERAL("next", REQUIRES("n"), "", "day + @\"P1D\"")
                  LITERAL("a", REQUIRES("n") REQUIRES("next"), "", "[n, next.day]"),
          "{'start': '2024-01-31', 'n': 1}", "(a=Object [2,1])");
    g_autofree char *fees =
        table("fees", "hitPolicy='COLLECT'", INPUT("", "n") OUTPUT("fee", ""), "> 0 -> 1; > 1 -> 2");
    g_autofree char *both = g_strconcat(fees, LITERAL("a", REQUIRES("fees"), "", "fee"), NULL);
    gives(both, "{'n': 0}", "(a=Null null)");
    gives(both, "{'n': 1}", "(a=Object [1])");
    gives(both, "{'n': 2}", "(a=Object [1,2])");

    /* Each requires the one before twice, so only a single evaluation of each ends. */
    g_autoptr(GString) chain = g_string_new(LITERAL("d0", "", "", "0"));
    for (int i = 1; i <= 3000; i++)
        g_string_append_printf(chain, LITERAL("d%d", REQUIRES("d%d") REQUIRES("d%d"), "", "d%d + 1"), i, i, i - 1,
                               i - 1, i - 1);
    gives(chain->str, "{}", "(d3000=Long 3000)");
}

static void a_file_describes_its_decisions(void **state)
{
    (void)state;
    const char *const uris[] = {DMN_1_1, "http://www.omg.org/spec/DMN/20180521/MODEL/", DMN_1_3,
                                "https://www.omg.org/spec/DMN/20211108/MODEL/",
                                "https://www.omg.org/spec/DMN/20230324/MODEL/"};
    for (size_t i = 0; i < G_N_ELEMENTS(uris); i++) {
        g_autofree char *xml =
            file_in(uris[i], "name='Shop' expressionLanguage='https://www.omg.org/spec/DMN/20230324/FEEL/'",
                    "<decision id='drawn'/><businessKnowledgeModel id='unused'/>"
                    "<decision id='d' name='Fees' c:versionTag='v2' c:historyTimeToLive='P30D'><decisionTable>" OUTPUT(
                        "a", "typeRef='long'") OUTPUT("b", "typeRef='number'") "</decisionTable></decision>");
        g_autoptr(GString) problems = g_string_new(NULL);
        g_autoptr(DmnFile) file = read_file(xml, problems);
        assert_string_equal(problems->str, "");
        assert_true(text_is(file->key, "file") && text_is(file->name, "Shop") && text_is(file->category, "shop"));
        assert_int_equal(file->decisions->len, 1);
        const DmnDecision *decision = file->decisions->pdata[0];
        assert_true(text_is(decision->key, "d") && text_is(decision->name, "Fees") &&
                    text_is(decision->version_tag, "v2"));
        assert_int_equal(decision->history_days, 30);
        g_autoptr(Text) a = text_from("a");
        g_autoptr(Text) b = text_from("b");
        assert_true(dmn_output_is_typed(decision, a));
        assert_false(dmn_output_is_typed(decision, b));
    }
}

static void all_problems_are_reported(void **state)
{
    (void)state;
    g_autofree char *bad =
        table("t", "hitPolicy='FIRST' aggregation='SUM'",
              INPUT("", "n") "<output id='o'/>" OUTPUT("a", "") OUTPUT("a", ""), "[1.. -> 1 | 2 | rate(3); 1 | 2 -> 1");
    g_autofree char *all = g_strconcat(
        bad,
        "\n<decision id='boxed' c:historyTimeToLive='soon'><context/></decision>\n"
        "<decision id='drawn'/><decision id='drawn'/><decision name='Fee'><literalExpression/></decision>\n" LITERAL(
            "x", REQUIRES("y") REQUIRES("drawn") REQUIRES("gone"), "", "1") LITERAL("y", REQUIRES("x"), "", "1"),
        NULL);
    gives(
        all, "{}",
        "a.dmn:2 t: DMN-02007 *\na.dmn:2 o: DMN-02008 *\na.dmn:2 a: DMN-02009 *\n"
        "a.dmn:3 r1: The inputEntry '[1..' cannot be run: *\na.dmn:3 r1: *unknown function 'rate'*\n"
        "a.dmn:4 r2: DMN-02005 *\na.dmn:4 r2: DMN-02006 *\n"
        "a.dmn:6 boxed: Cannot parse historyTimeToLive*\na.dmn:6 boxed: *'context' cannot be run*\n"
        "a.dmn:7 drawn: Another decision has the same id\na.dmn:7 file: DMN-02010 *'Fee'*\na.dmn:7 file: DMN-02018 *\n"
        "a.dmn:8 x: *'#drawn' has no table*\na.dmn:8 x: Unable to find *'#gone'\na.dmn:8 x: DMN-02015 *\n");
    table_gives("hitPolicy='PRIORITY'", OUTPUT("a", ""), "->1", "{}", "* needs an output with outputValues*");
    table_gives("", INPUT("expressionLanguage='groovy'", "n") OUTPUT("a", ""), "1->1", "{}", "a.dmn:2 in: *'groovy'*");
    table_gives("", "<input/><output/><rule/><rul/>", "", "{}", "*no element 'rul'*DMN-02011*DMN-02012*DMN-02013*");
    file_gives("<definitions xmlns='urn:other'/>", "{}", "a.dmn:1 -: This is not DMN *");
    file_gives("<definitions xmlns='" DMN_1_3 "'/>", "{}", "a.dmn:1 -: DMN-02017 *");
}

static void maps(const char *rules, ResultMapping mapping, const char *pattern)
{
    g_autofree char *decision = table("d", "hitPolicy='COLLECT'", OUTPUT("a", "") OUTPUT("b", ""), rules);
    g_autofree char *xml = file_in(DMN_1_3, "", decision);
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(DmnFile) file = read_file(xml, out);
    g_autoptr(GPtrArray) rows = evaluate_last(file, "{}", NULL);
    g_autoptr(Value) value = dmn_map_result(rows, mapping, &error);
    if (value != NULL)
        value_write_json(out, value);
    else
        g_string_append(out, error->message);
    assert_like(out, pattern);
}

static void results_are_mapped(void **state)
{
    (void)state;
    maps("->1|2;->|3", MAP_RESULT_LIST, "[{'a':1,'b':2},{'b':3}]");
    maps("", MAP_RESULT_LIST, "[]");
    maps("->1|2", MAP_SINGLE_RESULT, "{'a':1,'b':2}");
    maps("", MAP_SINGLE_RESULT, "null");
    maps("->1|;->2|", MAP_SINGLE_RESULT, "ENGINE-22001 *");
    maps("->|2", MAP_SINGLE_ENTRY, "2");
    maps("->|", MAP_SINGLE_ENTRY, "null");
    maps("->1|2", MAP_SINGLE_ENTRY, "ENGINE-22001 *");
    maps("->1|;->|;->2|", MAP_COLLECT_ENTRIES, "[1,2]");
    maps("->1|;->|2", MAP_COLLECT_ENTRIES, "ENGINE-22002 *");
}

static void a_large_table_fits_its_budget(void **state)
{
    (void)state;
    g_autoptr(GString) rules = g_string_new(NULL);
    for (int i = 0; i < 10000; i++)
        g_string_append_printf(rules, "%s not(\"x\") | [%d..%d) -> %d", i > 0 ? ";" : "", i, i + 1, i);
    table_gives("", INPUT("", "\"y\"") INPUT("", "n") OUTPUT("a", ""), rules->str, "{'n': 9000.5}", "(a=Long 9000)");
    gives(LITERAL("a", "", "", "for i in 1..23 return if i = 1 then \"abcde\" else partial[-1] + partial[-1]"), "{}",
          "FEEL/SCALA-01008 *MiB of memory (decision 'a')");
}

int main(void)
{
    g_setenv("TZ", "Europe/Paris", true);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hit_policies),
        cmocka_unit_test(aggregations_take_one_number_from_each_rule),
        cmocka_unit_test(empty_cells_and_defaults),
        cmocka_unit_test(type_refs_convert),
        cmocka_unit_test(cells_have_languages),
        cmocka_unit_test(required_decisions_give_variables),
        cmocka_unit_test(a_file_describes_its_decisions),
        cmocka_unit_test(all_problems_are_reported),
        cmocka_unit_test(results_are_mapped),
        cmocka_unit_test(a_large_table_fits_its_budget),
    };
    return cmocka_run_group_tests_name("dmn", tests, NULL, NULL);
}
