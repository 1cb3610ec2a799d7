#include "unit.h"

#include "base/limits.h"
#include "bpmn/formula/formula.h"
#include "bpmn/value/forms.h"

/* 2024-03-30T12:00:00.250+01:00, the day before Berlin's clocks go forward. */
#define NOW INT64_C(1711796400250)

/* With ' for ". */
static const char VARIABLES[] =
    "{'n':{'value':5},'half':{'value':0.5},'s':{'value':'Grüße 😀!'},'none':{'type':'String'},"
    "'list':{'value':[1,'two',{'k':3}]},'map':{'value':{'a':1,'b':[]}},"
    "'brief':{'value':[1],'valueInfo':{'transient':true}},"
    "'day':{'type':'Date','value':'2020-01-31T00:00:00.000+0100'},"
    "'file':{'type':'File','value':'','valueInfo':{'filename':'a.txt'}},"
    "'order':{'type':'Object','value':'{\\'total\\':120,\\'paid\\':true,\\'url\\':\\'u\\'}',"
    "'valueInfo':{'objectTypeName':'Order','serializationDataFormat':'application/json'}},"
    "'price':{'type':'Object','value':'9.50',"
    "'valueInfo':{'objectTypeName':'java.math.BigDecimal','serializationDataFormat':'application/json'}},"
    "'doc':{'type':'Json','value':'{\\'id\\': 12345678901234567890, \\'nil\\': null, \\'lines\\': ["
    "{\\'sku\\': \\'a\\', \\'price\\': 1.10}, {\\'sku\\': \\'b\\', \\'price\\': 20, \\'gift\\': true}]}'},"
    "'xml':{'type':'Xml','value':'<o xmlns=\\'urn:o\\' id=\\'7\\'><l "
    "n=\\'&lt;\\'>a&amp;</l><l>b</l><c><d>e</d></c></o>'}}";

/* It answers a host's or a bean's method with a description of the call, and keeps what is set. */
typedef struct {
    PlainScope plain;
    GArray *variables;
} TestScope;

static Value *describe_call(Scope *scope, const char *name, Value *const *arguments, size_t count, GError **error)
{
    if (strstr(name, "Refuse") != NULL) {
        (fail)(error, PAWL_ERROR_BUSY, "refused");
        return NULL;
    }
    if (g_str_has_suffix(name, "setVariable"))
        variables_add(((TestScope *)scope)->variables, value_content(arguments[0]), value_ref(arguments[1]));
    g_autoptr(GString) out = g_string_new(name);
    for (size_t i = 0; i < count; i++)
        value_write_json(g_string_append_c(out, ' '), arguments[i]);
    return value_string(out->str);
}

static Value *ask(Scope *scope, Host host, const char *method, Value *const *arguments, size_t count, GError **error)
{
    g_autofree char *name = g_strconcat(host == HOST_TASK ? "task." : "execution.", method, NULL);
    return describe_call(scope, name, arguments, count, error);
}

/* Gives "Type text", or the message of the error after a "!". */
static char *outcome_of(const char *source)
{
    g_autofree char *json = g_strdelimit(g_strdup(VARIABLES), "'", '"');
    g_autoptr(GArray) variables = variables_from_typed((Fragment){json, strlen(json)}, NULL);
    TestScope test = {plain_scope(variables, NOW), variables};
    Scope *scope = &test.plain.scope;
    scope->hosts = 1U << HOST_EXECUTION | 1U << HOST_TASK;
    scope->ask = ask;
    scope->call_bean = describe_call;
    g_autoptr(GError) error = NULL;
    g_autoptr(Formula) formula = formula_of_expression(source, &error);
    g_autoptr(Value) value = formula == NULL ? NULL : formula_evaluate(formula, scope, &error);
    assert_true((value == NULL) == (error != NULL));
    if (error != NULL) {
        assert_true(g_utf8_validate(error->message, -1, NULL));
        assert_int_equal(error->code == PAWL_ERROR_BAD_MODEL, formula == NULL);
        return g_strconcat("!", error->message, NULL);
    }
    assert_false(value_is_transient(value));
    g_autoptr(Text) text = value_to_text(value);
    return g_strjoin(" ", value_type_name(value_type(value)), text_string(text), NULL);
}

/* An `expected` that begins with "!" is a part of an error's message. */
static void check(const char *source, const char *expected)
{
    g_autofree char *outcome = outcome_of(source);
    if (expected[0] == '!' ? outcome[0] != '!' || strstr(outcome, expected + 1) == NULL
                           : !g_str_equal(outcome, expected))
        fail_msg("%.200s gave <%.700s> and not <%s>", source, outcome, expected);
}

static void text_and_literals(G_GNUC_UNUSED void **state)
{
    check("", "String ");
    check("a $ # \\ {}", "String a $ # \\ {}");
    check("\\${n} \\#{n}", "String ${n} #{n}");
    check("${n}", "Integer 5");
    check(" #{ n }${none}/${half}", "String  5/0.5");
    check("${'it\\'s }'}${\"\\\\\"}", "String it's }\\");
    check("${12}", "Long 12");
    check("${.5e1}", "Double 5.0");
    check("${none}", "Null");
    check("${brief}", "Object [1]");
    check("${list} ${map} ${day}", "String [1, two, {k=3}] {a=1, b=[]} Fri Jan 31 00:00:00 CET 2020");
}

static void arithmetic(G_GNUC_UNUSED void **state)
{
    check("${1 + 2 * 3 - -n}", "Long 12");
    check("${(10 - 2 - 3) mod 3}", "Long 2");
    check("${6 div 3}", "Double 2.0");
    check("${1 / 0}", "Double Infinity");
    check("${'1' + '2'}", "Long 3");
    check("${'1.5' + n + null + ''}", "Double 6.5");
    check("${null / null}", "Long 0");
    check("${-7 % 2}", "Long -1");
    check("${7.5 % 2}", "Double 1.5");
    check("${-n}", "Integer -5");
    check("${(9223372036854775807 + 1) % -1}", "Long 0");
    check("${price * 2}", "Double 19.0");
    check("${1 % 0}", "!/ by zero");
    check("${'a' + 1}", "!Error while evaluating expression: ${'a' + 1}. Cause: Cannot coerce 'a' to Long");
    check("${true + 1}", "!Cannot coerce from Boolean to Long");
}

static void comparison_and_truth(G_GNUC_UNUSED void **state)
{
    static const char *const truths[] = {
        "'5' == n",
        "n eq 5.0",
        "'10' < '9'",
        "'10' gt 9",
        "null == none",
        "null != 0",
        "null <= null",
        "!(null < 1)",
        "!(null >= 1)",
        "'TRUE' == true",
        "day < now()",
        "not 'no'",
        "empty none",
        "empty ''",
        "empty map.b",
        "!empty list",
        "!empty 0",
        "true || unknown",
        "!(null && unknown)",
        "true or false and false",
        "1 < 2 == 2 le 3",
        "list == list",
        "list != map",
        "price > 9",
        "authenticatedUserId == null",
        "empty currentUser()",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(truths); i++) {
        g_autofree char *source = g_strdup_printf("${%s}", truths[i]);
        check(source, "Boolean true");
    }
    check("${n > 9 ? 'a' : n > 3 ? 'b' : unknown}", "String b");
    check("${true ?n:now()}", "Integer 5");
    check("${'x' == 5}", "!Cannot coerce 'x' to Long");
    check("${!1}", "!Cannot coerce from Long to Boolean");
    check("${list < map}", "!Cannot compare");
}

static void names_and_properties(G_GNUC_UNUSED void **state)
{
    check("${list[2].k} ${list['1']} ${map['a']}", "String 3 two 1");
    check("${list[3]}${list[-1]}${map.z.y}${map[null]}${none.x}", "String ");
    check("${order.total} ${order.getTotal()} ${order.isPaid()} ${order.getURL()}", "String 120 120 true u");
    check("${file.filename} ${day.time} ${s.empty}", "String a.txt 1580425200000 false");
    check("${empty nothing}",
          "!Unknown property used in expression: ${empty nothing}. Cause: Cannot resolve identifier 'nothing'");
    check("${externalTask.getRetries()}", "!Cannot resolve identifier 'externalTask'");
    check("${doc.id}", "!Read it with prop()");
    check("${order.getTax()}", "!Unknown method used in expression");
    check("${none.trim()}", "!none resolved to null");
}

static void hosts_and_beans(G_GNUC_UNUSED void **state)
{
    check("${execution.processBusinessKey}", "String execution.getProcessBusinessKey");
    check("${task.execution.id} ${task.getExecution().f(n + 1)}", "String execution.getId execution.f 6");
    check("${mailer.send(execution, 'hi', n)}", "String mailer.send \"hi\" 5");
    check("${execution}", "!is not a value");
    g_autofree char *refusal = outcome_of("${1 + mailer.doRefuse()}");
    assert_string_equal(refusal, "!refused");

    g_autoptr(Formula) formula = formula_of_expression("${a.send(b.find(), c.size(), d.getX(), execution.f())}", NULL);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func((GDestroyNotify)text_unref);
    formula_list_beans(formula, names);
    assert_int_equal(names->len, 2);
    assert_true(text_is(names->pdata[0], "b.find") && text_is(names->pdata[1], "a.send"));
}

static void formulas_describe_themselves(G_GNUC_UNUSED void **state)
{
    g_autoptr(Formula) text = formula_of_expression("a", NULL);
    g_autoptr(Formula) constant = formula_of_expression("${'a'}", NULL);
    g_autoptr(Formula) name = formula_of_script("JUEL", "#{a}", NULL);
    assert_true(formula_is_literal(text) && !formula_is_literal(constant) && !formula_is_literal(name));
    assert_null(formula_sole_name(text));
    assert_string_equal(formula_sole_name(name), "a");
    g_autoptr(GError) error = NULL;
    assert_null(formula_of_script("groovy", "1", &error));
    assert_non_null(strstr(error->message, "JavaScript, JUEL and FEEL"));
}

static void string_and_number_methods(G_GNUC_UNUSED void **state)
{
    check("${s.length()} ${s.indexOf('!')} ${s.lastIndexOf('ß')} ${s.indexOf('G', 1)}", "String 9 8 3 -1");
    check("${s.substring(2, 4)}${s.substring(6)}${s.charAt(0)}", "String üß😀!G");
    check("${s.toUpperCase().concat(n)}", "String GRÜSSE 😀!5");
    check("${s.startsWith('Gr') && s.endsWith('!') && s.contains('') && 'Ü'.equalsIgnoreCase('ü')}", "Boolean true");
    check("${' a '.trim().repeat(3).replace('aa', 'b')} ${'aü'.replace('', '-')}", "String ba -a-ü-");
    check("${'a,b,,'.split(',')} ${'a,b,'.split(',', -1)} ${'a b c'.split(' ', 2)} ${'aü'.split('')} ${''.split('x')}",
          "String [a, b] [a, b, ] [a, b c] [a, ü] []");
    check("${'ab'.matches('a|ab')} ${'ab'.matches('a')}", "String true false");
    check("${'a1b22'.replaceAll('(\\\\d+)', '<$1\\\\$>')} ${'aa'.replaceFirst('a', '')}", "String a<1$>b<22$> a");
    check("${(7 / 2).intValue()}", "Integer 3");
    check("${n.toString().equals('5') && n.equals(5) && n.compareTo(6) < 0}", "Boolean true");
    check("${s.substring(10)}", "!out of range");
    check("${s.matches('(')}", "!in the regular expression '('");
}

static void collection_methods(G_GNUC_UNUSED void **state)
{
    check("${list.size()} ${list.get(1)} ${list.contains(1)} ${list.indexOf('two')} ${list.subList(0, 1)}",
          "String 3 two true 1 [1]");
    check("${map.keySet()} ${map.values()} ${map.containsKey('z')} ${map.getOrDefault('z', 0)}",
          "String [a, b] [1, []] false 0");
    check("${list.remove(2).add(day).remove('two').size()} ${list[1].time}", "String 2 1580425200000");
    check("${map.put('a', 2).put('c', 3).remove('b').isEmpty()} ${map}", "String false {a=2, c=3}");
    check("${map.b.add(1)} ${map.b}", "String [1] []");
    check("${list.get(3)}", "!Index 3 out of bounds for length 3");
}

static void date_methods(G_GNUC_UNUSED void **state)
{
    check("${dateTime().plusDays(1)}", "Date 2024-03-31T12:00:00.250+02:00");
    check("${dateTime().plusHours(24)}", "Date 2024-03-31T13:00:00.250+02:00");
    check("${dateTime().minusMonths(13).withTimeAtStartOfDay()}", "Date 2023-02-28T00:00:00.000+01:00");
    check("${dateTime().plusWeeks(1).withDayOfWeek(1).withTime(8, 30, 0, 0).toDate()}",
          "Date Mon Apr 01 08:30:00 CEST 2024");
    check("${dateTime().withDate(2020, 2, 29).plusYears(1).dayOfYear}", "Integer 59");
    check("${dateTime().toString(\"dd.MM.yy 'at' H:mm:ss.SSS ZZ\")}", "String 30.03.24 at 12:00:00.250 +01:00");
    check("${day.before(now()) && dateTime().isAfter(day) && now().getTime() == dateTime().millis}", "Boolean true");
    check("${dateTime().withDayOfMonth(32)}", "!32 is not from 1 to 31");
    check("${dateTime().plusYears(5000000)}", "!outside the years");
    check("${dateTime().toString('MMM')}", "!'MMM' is not supported");
}

static void json_nodes(G_GNUC_UNUSED void **state)
{
    check("${doc.prop('lines').elements()[1].prop('price').numberValue()}", "Integer 20");
    check("${doc.prop('lines').elements().get(0)}", "Json {\"sku\":\"a\",\"price\":1.10}");
    check("${doc.fieldNames()} ${doc.hasProp('x')} ${doc.prop('nil').isNull()}", "String [id, nil, lines] false true");
    check("${S('\"a b\"')} ${JSON(map).prop('a').value()} ${S(list).contains('two')}", "String \"a b\" 1 true");
    check("${doc.prop('lines').mapTo('java.util.ArrayList')[0].sku}", "String a");
    check("${doc.deleteProp('lines').prop('nil', 1).prop('l', list).isObject()} ${doc}",
          "String true {\"id\":12345678901234567890,\"nil\":1,\"l\":[1,\"two\",{\"k\":3}]}");
    check("${S('[]').append(1).insertAt(0, 'a').insertAfter('a', 2).insertBefore(2, 3).removeAt(-1).remove('a')}",
          "Json [3,2]");
    check("${doc.prop('x')}", "!Unable to find 'x'");
    check("${doc.deleteProp('x')}", "!Unable to find 'x'");
    check("${doc.prop('id').stringValue()}", "!the JSON node is a number");
    check("${JSON('{')}", "!not JSON");
}

static void json_paths(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"$.lines[0].price", "Json 1.10"},
        {"lines[-1]['sku']", "Json \"b\""},
        {"$..sku", "Json [\"a\",\"b\"]"},
        {"$.lines[*].gift", "Json [true]"},
        {"$.lines[1,0].sku", "Json [\"b\",\"a\"]"},
        {"$.lines[:1].*", "Json [\"a\",1.10]"},
        {"$.lines.length()", "Json 2"},
        {"$.lines[?(@.price > 10 && @.sku != 'a')].sku", "Json [\"b\"]"},
        {"$.lines[?(!@.gift || @.price == $.id)].sku", "Json [\"a\"]"},
        {"$.x[?(@.y)]", "Json []"},
        {"$.lines[2]", "!leads to nothing"},
        {"$.lines[?(@.sku =~ /a/)]", "!not supported from"},
        {"$.lines[", "!malformed"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *source = g_strdup_printf("${doc.jsonPath(\"%s\").element()}", cases[i][0]);
        check(source, cases[i][1]);
    }
    check("${doc.jsonPath('$..sku').elementList()[1].stringValue()}", "String b");
}

static void xml_nodes(G_GNUC_UNUSED void **state)
{
    check("${xml.name()} ${xml.attr('id').value()} ${xml.hasAttr('x')} ${xml.textContent()}", "String o 7 false a&be");
    check("${xml.childElements('l')[0]}", "Xml <l xmlns=\"urn:o\" n=\"&lt;\">a&amp;</l>");
    check("${xml.childElement('c').childElement('d').textContent()}", "String e");
    check("${S('<?xml version=\"1.0\" encoding=\"ISO-8859-1\"?><a>ü</a>').textContent()}", "String ü");
    check("${xml.childElement('l')}", "!there are 2 child elements");
    check("${XML('<a>')}", "!cannot be read");
    check("${xml.xPath('/o')}", "!XPath is not supported");
}

static void bad_syntax_is_refused_with_its_place(G_GNUC_UNUSED void **state)
{
    check("${a", "!at character 4, the text ends where '}' is expected");
    check("ü${}", "!at character 4, there is '}' where a value is expected");
    check("${a = 1}", "!Compare with ==");
    check("${a and or}", "!there is 'or'");
    check("${a.}", "!where a name is expected");
    check("${'a}", "!does not end");
    check("${'\\n'}", "!backslash");
    check("${9223372036854775808}", "!64 bits");
    check("${1 + f(2)}", "!at character 7, Could not resolve function 'f'");
    check("${fn:length(a)}", "!Could not resolve function 'fn:length'");
    check("${now(1)}", "!Could not resolve function 'now' with 1 parameter");
}

static void check_repeated(const char *start, const char *part, int times, const char *end, const char *expected)
{
    g_autoptr(GString) source = g_string_new(start);
    for (int i = 0; i < times; i++)
        g_string_append(source, part);
    check(g_string_append(source, end)->str, expected);
}

static void size_and_work_are_bounded(G_GNUC_UNUSED void **state)
{
    check_repeated("${0", "+1", EXPRESSION_DEPTH_MAX, "}", "Long 500");
    check_repeated("${0", "+1", 100000, "}", "!nested more than");
    check_repeated("${", "(", 100000, "}", "!nested more than");
    check_repeated("${", "!", 100000, "}", "!nested more than");
    check_repeated("", "${n}", 100000, "", "!parts");
    check_repeated("", "${'abcdefgh'.repeat(1000).repeat(1000)}", 5, "", "!larger than 32 MiB");
    check_repeated("", "${list.add(list).size()}", 100, "", "!MiB");
    check("${'ab'.repeat(9223372036854775807)}", "!larger than 32 MiB");
    check("${'a'.repeat(50).concat('!').matches('(a|aa)+')}", "!too much work");
    check("${'a'.repeat(100000).replaceAll('a*[bc]', '')}", "!too much work");
    check("${S('['.repeat(1000).concat(']'.repeat(1000))).jsonPath('$..*..*..*')}", "!too much work");
}

static void any_expression_gives_a_value_or_an_error(G_GNUC_UNUSED void **state)
{
    static const char *const atoms[] = {"n",   "half", "s",   "none",  "list",       "map",
                                        "doc", "xml",  "day", "price", "dateTime()", "-1",
                                        "2",   "'.*'", "''",  "1e300", "'$..[0:]'",  "9223372036854775807"};
    static const char *const tails[] = {"+@",
                                        "%@",
                                        "*@",
                                        "<@",
                                        "==@",
                                        "[@]",
                                        "?@:@",
                                        "&&@",
                                        ".substring(@,@)",
                                        ".charAt(@)",
                                        ".split(@,@)",
                                        ".replace(@,@)",
                                        ".indexOf(@)",
                                        ".remove(@)",
                                        ".subList(@,@)",
                                        ".put(@,@)",
                                        ".prop(@,@)",
                                        ".jsonPath(@)",
                                        ".plusMonths(@)",
                                        ".minus(@)",
                                        ".withYear(@)",
                                        ".intValue()",
                                        ".toString(@)",
                                        ".attr(@)",
                                        ".deleteProp(@)",
                                        ".compareTo(@)",
                                        ".replaceAll(@,@)",
                                        ".before(@)"};
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    int values = 0;
    for (int i = 0; i < 4000; i++) {
        g_autoptr(GString) source = g_string_new("${@");
        for (int left = g_rand_int_range(random, 1, 3); left > 0; left--)
            g_string_append(source, tails[g_rand_int(random) % G_N_ELEMENTS(tails)]);
        while (g_string_replace(source, "@", atoms[g_rand_int(random) % G_N_ELEMENTS(atoms)], 1) > 0)
            continue;
        if (i % 8 == 0)
            source->str[g_rand_int(random) % source->len] = (char)g_rand_int_range(random, ' ', '~');
        g_autofree char *outcome = outcome_of(g_string_append_c(source, '}')->str);
        values += outcome[0] != '!';
    }
    assert_in_range(values, 200, 3800);
}

int main(void)
{
    g_setenv("TZ", "Europe/Berlin", TRUE);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_and_literals),
        cmocka_unit_test(arithmetic),
        cmocka_unit_test(comparison_and_truth),
        cmocka_unit_test(names_and_properties),
        cmocka_unit_test(hosts_and_beans),
        cmocka_unit_test(formulas_describe_themselves),
        cmocka_unit_test(string_and_number_methods),
        cmocka_unit_test(collection_methods),
        cmocka_unit_test(date_methods),
        cmocka_unit_test(json_nodes),
        cmocka_unit_test(json_paths),
        cmocka_unit_test(xml_nodes),
        cmocka_unit_test(bad_syntax_is_refused_with_its_place),
        cmocka_unit_test(size_and_work_are_bounded),
        cmocka_unit_test(any_expression_gives_a_value_or_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
