/* Compiles a model's expressions, scripts and conditions, and collects the names of its tasks. */
#include "base/limits.h"
#include "bpmn/model/reader.h"

#include <string.h>

#define XSI_URI "http://www.w3.org/2001/XMLSchema-instance"
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

void note_task_name(Reader *reader, const XmlElement *element, const char *name)
{
    bool has_control = false;
    for (const char *c = name; *c != '\0'; c++)
        has_control |= g_ascii_iscntrl(*c);
    if (has_control || strlen(name) > NAME_BYTES_MAX)
        reader_refuse(reader, element, "The name of a task may have %zu bytes and no control characters: '%s'",
                      NAME_BYTES_MAX, name);
    else if (reader_claim(reader, NULL, "task", name))
        reader_append(reader, &reader->model->task_names, reader_text(reader, name));
}

/* Takes the outcome of compiling. */
static Formula *adopt(Reader *reader, const XmlElement *element, Formula *formula, const GError *error)
{
    if (formula == NULL) {
        reader_refuse(reader, element, "%s", error->message);
        return NULL;
    }
    g_autoptr(GPtrArray) beans = g_ptr_array_new_with_free_func((GDestroyNotify)text_unref);
    formula_list_beans(formula, beans);
    for (guint i = 0; i < beans->len; i++)
        note_task_name(reader, element, text_string(beans->pdata[i]));
    return reader_own(reader, formula, (GDestroyNotify)formula_free);
}

static bool can_afford(Reader *reader, const char *source)
{
    return source != NULL && reader_afford(reader, 0) && reader_afford(reader, strlen(source));
}

Formula *compile_expression(Reader *reader, const XmlElement *element, const char *source)
{
    if (!can_afford(reader, source))
        return NULL;
    g_autoptr(GError) error = NULL;
    Formula *formula = formula_of_expression(source, &error);
    return adopt(reader, element, formula, error);
}

Formula *compile_literal(Reader *reader, const XmlElement *element, const char *text)
{
    if (text == NULL)
        return NULL;
    g_autoptr(GString) escaped = g_string_new(NULL);
    for (const char *c = text; *c != '\0'; c++) {
        if ((*c == '$' || *c == '#') && c[1] == '{')
            g_string_append_c(escaped, '\\');
        g_string_append_c(escaped, *c);
    }
    return compile_expression(reader, element, escaped->str);
}

static bool starts_as_expression(const char *text)
{
    return g_str_has_prefix(text, "${") || g_str_has_prefix(text, "#{");
}

/* There is no class path, so every resource is a file of the deployment. Uploads often drop a file's folder. */
static const char *load_resource(Reader *reader, const XmlElement *element, const char *resource)
{
    if (starts_as_expression(resource)) {
        reader_refuse(reader, element, "Scripts are compiled at deployment, so '%s' cannot choose one. Name the file",
                      resource);
        return NULL;
    }
    const char *scheme_end = strstr(resource, "://");
    const char *path = scheme_end == NULL ? resource : scheme_end + strlen("://");
    const char *slash = strrchr(path, '/');
    const Text *content = reader->find(reader->context, path);
    if (content == NULL && slash != NULL)
        content = reader->find(reader->context, slash + 1);
    if (content == NULL) {
        reader_refuse(reader, element, "Unable to find resource at path %s. Deploy that file with the model", resource);
        return NULL;
    }
    if (!reader_afford(reader, 0))
        return NULL;
    if (!g_utf8_validate_len(content->data, content->size, NULL)) {
        reader_afford(reader, content->size);
        reader_refuse(reader, element, "The script %s is not UTF-8 text. Save it as UTF-8", resource);
        return NULL;
    }
    return content->data + (g_str_has_prefix(content->data, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
}

Formula *compile_script(Reader *reader, const XmlElement *element, const char *language, const char *source,
                        const char *resource)
{
    /* A language that cannot run is the first thing to say. This source is valid in all that can. */
    g_autoptr(GError) error = NULL;
    g_autoptr(Formula) probe = resource == NULL ? NULL : formula_of_script(language, "1", &error);
    if (error != NULL)
        return adopt(reader, element, NULL, error);
    if (resource != NULL) {
        source = load_resource(reader, element, resource);
    } else if (source == NULL) {
        reader_refuse(reader, element, "No script source or resource was given. Add a script or a camunda:resource");
    } else if (starts_as_expression(source) && g_ascii_strcasecmp(language, "juel") != 0) {
        reader_refuse(reader, element,
                      "Scripts are compiled at deployment, so an expression cannot give the source of one in %s. "
                      "Write the script out, or set its language to juel",
                      language);
        return NULL;
    }
    /* Compiling takes far longer than copying, and is done again at each start of the server. */
    if (!can_afford(reader, source) || !reader_afford(reader, (MODEL_SCRIPT_WEIGHT - 1) * strlen(source)))
        return NULL;
    Formula *formula = formula_of_script(language, source, &error);
    return adopt(reader, element, formula, error);
}

Formula *compile_script_element(Reader *reader, const XmlElement *script)
{
    const char *language = plain_attribute(reader, script, "scriptFormat");
    const char *resource = plain_attribute(reader, script, "resource");
    if (language != NULL)
        return compile_script(reader, script, language, script->text, resource);
    reader_refuse(reader, script, "Missing attribute 'scriptFormat' on a script. Set it to javascript, juel or feel");
    return NULL;
}

Formula *compile_condition(Reader *reader, const XmlElement *condition)
{
    if (condition == NULL)
        return NULL;
    const char *type = xml_attribute(condition, XSI_URI, "type");
    if (type != NULL && !g_str_has_suffix(type, "tFormalExpression"))
        reader_refuse(reader, condition, "Invalid type '%s' of a condition: only tFormalExpression can run", type);

    const char *language = plain_attribute(reader, condition, "language");
    if (language != NULL && strcasestr(language, "xpath") != NULL) {
        reader_refuse(reader, condition, "XPath conditions cannot run. Write it as ${...}, with no language");
        return NULL;
    }
    if (language != NULL)
        return compile_script(reader, condition, language, condition->text,
                              camunda_attribute(reader, condition, "resource"));

    Formula *formula = compile_expression(reader, condition, condition->text);
    if (condition->text[0] == '\0')
        reader_refuse(reader, condition, "The condition is empty. Write one as ${...}, or remove it");
    else if (formula != NULL && formula_is_literal(formula))
        reader_refuse(reader, condition,
                      "The condition '%s' is plain text or XPath, which gives no Boolean. Write it as ${...}, or set "
                      "its language to javascript or feel",
                      condition->text);
    return formula;
}

Formula *compile_attribute(Reader *reader, const XmlElement *element, const char *name)
{
    return compile_expression(reader, element, camunda_attribute(reader, element, name));
}

Formula *compile_number(Reader *reader, const XmlElement *element, const char *name)
{
    Formula *formula = compile_attribute(reader, element, name);
    if (formula != NULL && formula_is_literal(formula) &&
        !g_ascii_string_to_signed(formula_source(formula), 10, INT64_MIN, INT64_MAX, NULL, NULL))
        reader_refuse(reader, element, "Value '%s' for attribute '%s' is not a valid number", formula_source(formula),
                      name);
    return formula;
}

Formula *compile_retry_cycle(Reader *reader, const XmlElement *element)
{
    const XmlElement *cycle = camunda_extension(reader, element, "failedJobRetryTimeCycle");
    if (cycle == NULL || cycle->text[0] == '\0')
        return NULL;
    Formula *formula = compile_expression(reader, cycle, cycle->text);
    if (formula == NULL || !formula_is_literal(formula))
        return formula;
    g_autoptr(GTimeZone) zone = g_time_zone_new_utc();
    g_autoptr(GError) error = NULL;
    int64_t attempts = 0;
    int64_t pause = 0;
    if (retry_cycle_read(cycle->text, -1, zone, 0, &attempts, &pause, &error))
        return formula;
    reader_warn(reader, cycle, "The default retries apply, because %s", error->message);
    return NULL;
}

char **split_at_commas(const char *list)
{
    GPtrArray *items = g_ptr_array_new();
    bool is_inside = false;
    for (const char *start = list, *c = list; start != NULL; c++) {
        is_inside = *c == '{' || (is_inside && *c != '}');
        if (*c != '\0' && (*c != ',' || is_inside))
            continue;
        g_autofree char *item = g_strstrip(g_strndup(start, c - start));
        if (item[0] != '\0')
            g_ptr_array_add(items, g_steal_pointer(&item));
        start = *c == '\0' ? NULL : c + 1;
    }
    g_ptr_array_add(items, NULL);
    return (char **)g_ptr_array_free(items, FALSE);
}
