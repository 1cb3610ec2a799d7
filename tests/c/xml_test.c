#include "base/limits.h"
#include "bpmn/xml/xml.h"
#include "unit.h"

#include <string.h>

static Text *encoded(const char *utf8, const char *encoding)
{
    gsize size = 0;
    g_autofree char *bytes = g_convert(utf8, -1, encoding, "UTF-8", NULL, &size, NULL);
    assert_non_null(bytes);
    return text_new(bytes, size);
}

static void assert_refused(const char *source, int line, const char *phrase)
{
    g_autoptr(GArray) problems = problems_new();
    g_autoptr(Text) bytes = text_from(source);
    assert_null(xml_read("a.xml", bytes, problems));
    assert_int_equal(problems->len, 1);
    const Problem *problem = &g_array_index(problems, Problem, 0);
    assert_string_equal(problem->file, "a.xml");
    assert_int_equal(problem->line, line);
    if (strstr(problem->reason, phrase) == NULL)
        fail_msg("'%s' does not say '%s'", problem->reason, phrase);
}

static void names_match_by_namespace(G_GNUC_UNUSED void **state)
{
    g_autoptr(GArray) problems = problems_new();
    g_autoptr(Text) bytes =
        text_from("<!DOCTYPE root>\r\n<p:root xmlns:p='urn:a' xmlns:q='urn:b' id=' r ' q:id='s'>\r\n"
                  " one <item xmlns='urn:a'> &lt;1\r\n2 </item>\r\n"
                  " <q:item/><p:item><![CDATA[a && b]]></p:item>two </p:root>");
    g_autoptr(XmlDocument) document = xml_read("a.xml", bytes, problems);
    const XmlElement *root = xml_root(document);
    assert_string_equal(xml_attribute(root, "", "id"), "r");
    assert_string_equal(xml_attribute(root, "urn:b", "id"), "s");
    assert_null(xml_attribute(root, "urn:a", "id"));
    assert_string_equal(root->text, "one \n two");

    const XmlElement *first = xml_child(root, "urn:a", "item", NULL);
    const XmlElement *second = xml_child(root, "urn:a", "item", first);
    assert_string_equal(first->text, "<1\n2");
    assert_string_equal(second->text, "a && b");
    assert_null(xml_child(root, "urn:a", "item", second));

    xml_complain(problems, second, "It is %s", "wrong");
    const Problem *problem = &g_array_index(problems, Problem, 0);
    assert_int_equal(problem->line, 5);
    assert_int_equal(problem->column, 11);
    assert_string_equal(problem->element, "r");
    assert_string_equal(problem->reason, "It is wrong");
}

static void every_encoding_gives_the_same_text(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *mark;
        const char *declared;
        const char *actual;
        const char *text;
    } CASES[] = {
        {"", "UTF-8", "UTF-8", "Prüfen 😀"},          {"\uFEFF", "UTF-8", "UTF-8", "Prüfen"},
        {"\uFEFF", "ISO-8859-1", "UTF-8", "Prüfen"}, {"\uFEFF", "UTF-16", "UTF-16LE", "Prüfen 😀"},
        {"\uFEFF", "UTF-8", "UTF-16BE", "Prüfen"},   {"", "UTF-16", "UTF-16LE", "Prüfen"},
        {"", "UTF-16", "UTF-16BE", "Prüfen"},        {"", "utf-16", "UTF-8", "Prüfen"},
        {"\uFEFF", "UTF-32", "UTF-32LE", "Prüfen"},  {"", "ISO-8859-1", "ISO-8859-1", "Prüfen"},
        {"", "windows-1252", "windows-1252", "5 €"}, {"", "Shift_JIS", "Shift_JIS", "注文"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_autofree char *source = g_strdup_printf("%s<?xml version='1.0' encoding='%s'?><a>%s</a>", CASES[i].mark,
                                                  CASES[i].declared, CASES[i].text);
        g_autofree char *plain = g_strdup_printf("<?xml version='1.0' encoding='UTF-8'?><a>%s</a>", CASES[i].text);
        g_autoptr(Text) bytes = encoded(source, CASES[i].actual);
        g_autoptr(GArray) problems = problems_new();
        g_autoptr(XmlDocument) document = xml_read("a.xml", bytes, problems);
        assert_non_null(document);
        assert_string_equal(xml_root(document)->text, CASES[i].text);
        g_autoptr(Text) utf8 = xml_to_utf8(bytes);
        assert_string_equal(utf8->data, plain);
    }
}

static void malformed_files_are_refused(G_GNUC_UNUSED void **state)
{
    assert_refused("", 1, "empty");
    assert_refused("<a>\n<b>\n</a>", 3, "mismatched tag");
    assert_refused("<a>\n1 < 2</a>", 2, "&lt;");
    assert_refused("<p:a/>", 1, "unbound prefix");
    assert_refused("<a>&nbsp;</a>", 1, "undefined entity");
    assert_refused("<a>\nPr\xFC</a>", 2, "declare its encoding");
    assert_refused("<?xml version='1.0' encoding='klingon'?><a/>", 1, "'klingon' is unknown");
    assert_refused("<?xml version='1.0' encoding='US-ASCII'?><a>\xFC</a>", 1, "not valid in its encoding");
}

static void entities_cannot_be_declared(G_GNUC_UNUSED void **state)
{
    assert_refused("<!DOCTYPE a [<!ENTITY x 'y'>]><a>&x;</a>", 1, "DOCTYPE");
    assert_refused("<!DOCTYPE a [<!ENTITY x SYSTEM 'other.txt'>]><a>&x;</a>", 1, "DOCTYPE");
    assert_refused("<!DOCTYPE a SYSTEM 'other.dtd'><a/>", 1, "DOCTYPE");
}

static void assert_too_much(const char *start, const char *format, size_t count, const char *end, const char *phrase)
{
    g_autoptr(GString) source = g_string_new(start);
    const char *number = strchr(format, '#');
    for (size_t i = 0; i < count; i++) {
        if (number == NULL)
            g_string_append(source, format);
        else
            g_string_append_printf(source, "%.*s%zu%s", (int)(number - format), format, i, number + 1);
    }
    assert_refused(g_string_append(source, end)->str, 1, phrase);
}

static void limits_hold(G_GNUC_UNUSED void **state)
{
    assert_too_much("", "<a>", XML_DEPTH_MAX + 1, "", "nested");
    assert_too_much("<a>", "<b/>", XML_ELEMENTS_MAX, "</a>", "elements");
    assert_too_much("<a", " b#=''", XML_ATTRIBUTES_MAX + 1, "/>", "attributes");
    assert_too_much("<", "a", XML_NAME_BYTES_MAX + 1, "/>", "element's name");
    assert_too_much("<a xmlns:p='", "u", XML_NAME_BYTES_MAX + 1, "'/>", "namespace's name");
    g_autofree char *large = g_strnfill(XML_BYTES_MAX + 1, ' ');
    assert_refused(large, 1, "larger");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_match_by_namespace),
        cmocka_unit_test(every_encoding_gives_the_same_text),
        cmocka_unit_test(malformed_files_are_refused),
        cmocka_unit_test(entities_cannot_be_declared),
        cmocka_unit_test(limits_hold),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
