/* Compiles the text of one cell, in its language. */
#include "base/limits.h"
#include "bpmn/dmn/reader.h"
#include "bpmn/formula/operators.h"

#include <string.h>

bool dmn_is_feel(const char *language)
{
    return g_ascii_strcasecmp(language, "feel") == 0 ||
           g_pattern_match_simple("http*://www.omg.org/spec/*FEEL/*", language);
}

void dmn_cell_free(DmnCell *cell)
{
    feel_free(cell->feel);
    formula_free(cell->formula);
    g_free(cell->source);
    g_free(cell->language);
    g_free(cell);
}

static bool has_juel_braces(const char *source)
{
    return g_str_has_prefix(source, "${") || g_str_has_prefix(source, "#{");
}

static const char *language_of(const DmnReader *reader, const XmlElement *element, const char *source)
{
    const char *language = dmn_attribute(element, "expressionLanguage");
    if (language != NULL)
        return dmn_is_feel(language) ? "feel" : language;
    if (reader->language != NULL)
        return reader->language;
    /* No FEEL begins like this. */
    return has_juel_braces(source) ? "juel" : "feel";
}

static bool compile(DmnCell *cell, bool is_tests, GError **error)
{
    if (g_str_equal(cell->language, "feel")) {
        cell->feel = is_tests ? feel_compile_tests(cell->source, error) : feel_compile(cell->source, error);
        return cell->feel != NULL;
    }
    bool needs_braces = g_ascii_strcasecmp(cell->language, "juel") == 0 && !has_juel_braces(cell->source);
    g_autofree char *braced = needs_braces ? g_strconcat("${", cell->source, "}", NULL) : NULL;
    cell->formula = formula_of_script(cell->language, needs_braces ? braced : cell->source, error);
    return cell->formula != NULL;
}

/* In the days of DMN 1.1, Camunda's default for all but input entries was JUEL. So what is not FEEL may be that. */
static bool compile_as_of_old(const DmnReader *reader, const XmlElement *element, DmnCell *cell)
{
    if (strstr(reader->uri, DMN_1_1) == NULL || dmn_attribute(element, "expressionLanguage") != NULL ||
        !g_str_equal(cell->language, "feel"))
        return false;
    g_free(cell->language);
    cell->language = g_strdup("juel");
    g_autoptr(GPtrArray) beans = g_ptr_array_new_with_free_func((GDestroyNotify)text_unref);
    if (compile(cell, false, NULL))
        formula_list_beans(cell->formula, beans);
    return cell->formula != NULL && beans->len == 0;
}

static bool afford(DmnReader *reader, const XmlElement *element, size_t size)
{
    bool was_within = reader->compiled_bytes <= DMN_EXPRESSION_BYTES_MAX;
    reader->compiled_bytes += size;
    if (was_within && reader->compiled_bytes > DMN_EXPRESSION_BYTES_MAX)
        dmn_refuse(reader, element, "The expressions of this file are over %zu MiB in all",
                   DMN_EXPRESSION_BYTES_MAX / MIB);
    return reader->compiled_bytes <= DMN_EXPRESSION_BYTES_MAX;
}

const DmnCell *dmn_read_cell(DmnReader *reader, const XmlElement *element, bool is_tests)
{
    const XmlElement *text = xml_child(element, reader->uri, "text", NULL);
    if (xml_child(element, reader->uri, "importedValues", NULL) != NULL)
        dmn_refuse(reader, element, "importedValues cannot be run. Write the expression in a text element");
    if (text == NULL && element != NULL && *element->text != '\0')
        dmn_refuse(reader, element, "The expression of this %s must be inside a text element", element->name);
    if (text == NULL || *text->text == '\0')
        return NULL;

    /* A name that is cut short here is none that can be run. */
    g_autofree char *language = g_strndup(language_of(reader, element, text->text), NAME_BYTES_MAX);
    g_autofree char *key = g_strconcat(is_tests ? "?" : "=", language, SEPARATOR, text->text, NULL);
    DmnCell *cell = g_hash_table_lookup(reader->cells, key);
    if (cell != NULL || !afford(reader, element, strlen(text->text)))
        return cell;
    cell = g_new(DmnCell, 1);
    *cell = (DmnCell){.source = g_strdup(text->text), .language = g_strdup(language)};
    g_autoptr(GError) error = NULL;
    if (compile(cell, is_tests, &error) || (!is_tests && compile_as_of_old(reader, element, cell))) {
        g_hash_table_insert(reader->cells, g_steal_pointer(&key), cell);
        return cell;
    }
    g_autofree char *shown = excerpt(cell->source);
    dmn_refuse(reader, element, "The %s '%s' cannot be run: %s", element->name, shown, error->message);
    dmn_cell_free(cell);
    return NULL;
}
