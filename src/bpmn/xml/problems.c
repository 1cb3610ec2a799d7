#include "base/limits.h"
#include "bpmn/xml/xml.h"

#include <string.h>

static void problem_clear(void *data)
{
    Problem *problem = data;
    g_free(problem->file);
    g_free(problem->element);
    g_free(problem->reason);
}

GArray *problems_new(void)
{
    GArray *problems = g_array_new(FALSE, FALSE, sizeof(Problem));
    g_array_set_clear_func(problems, problem_clear);
    return problems;
}

static char *shortened(const char *text)
{
    return text == NULL ? NULL : g_utf8_make_valid(text, strnlen(text, MESSAGE_BYTES_MAX));
}

void xml_complain(GArray *problems, const XmlElement *element, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    const char *id = xml_attribute(element, "", "id");
    for (const XmlElement *around = element->parent; around != NULL && id == NULL; around = around->parent)
        id = xml_attribute(around, "", "id");
    Problem problem = {g_strdup(element->file), element->line, element->column, shortened(id), shortened(reason)};
    g_array_append_val(problems, problem);
}
