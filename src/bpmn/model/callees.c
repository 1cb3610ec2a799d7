/* Call activities and decision tasks: what they call, and the variables that they pass. */
#include "bpmn/model/reader.h"

#include <string.h>

static const char *const BINDINGS[] = {
    [BINDING_LATEST] = "latest",
    [BINDING_DEPLOYMENT] = "deployment",
    [BINDING_VERSION] = "version",
    [BINDING_VERSION_TAG] = "versionTag",
};

static const char *const RESULT_MAPPINGS[] = {
    [MAP_RESULT_LIST] = "resultList",
    [MAP_SINGLE_ENTRY] = "singleEntry",
    [MAP_SINGLE_RESULT] = "singleResult",
    [MAP_COLLECT_ENTRIES] = "collectEntries",
};

/* The place of `name` among `names`: 0 for NULL, and -1 for one that is not there. */
static int choice_of(const char *name, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (name == NULL || strcmp(name, names[i]) == 0)
            return (int)i;
    }
    return -1;
}

/* The attributes' names begin with `stem`. */
static void read_binding(Reader *reader, const XmlElement *element, const char *stem, Callee *callee)
{
    g_autofree char *binding = g_strconcat(stem, "Binding", NULL);
    const char *name = camunda_attribute(reader, element, binding);
    int choice = choice_of(name, BINDINGS, G_N_ELEMENTS(BINDINGS));
    if (choice < 0)
        reader_warn(
            reader, element,
            "The latest version is called, because %s '%s' is none of latest, deployment, version and versionTag",
            binding, name);
    callee->binding = choice < 0 ? BINDING_LATEST : (Binding)choice;

    if (callee->binding == BINDING_VERSION || callee->binding == BINDING_VERSION_TAG) {
        bool is_tag = callee->binding == BINDING_VERSION_TAG;
        g_autofree char *version = g_strconcat(stem, is_tag ? "VersionTag" : "Version", NULL);
        if (camunda_attribute(reader, element, version) == NULL)
            reader_refuse(reader, element, "Missing attribute '%s' when '%s' has value '%s'", version, binding, name);
        callee->version =
            is_tag ? compile_attribute(reader, element, version) : compile_number(reader, element, version);
    }
    g_autofree char *tenant = g_strconcat(stem, "TenantId", NULL);
    callee->tenant = compile_attribute(reader, element, tenant);
}

static Transfer *read_transfer(Reader *reader, const XmlElement *element)
{
    Transfer *transfer = READER_NEW(reader, Transfer);
    transfer->is_local = plain_flag(reader, element, "local", false);
    transfer->is_all = g_strcmp0(plain_attribute(reader, element, "variables"), "all") == 0;
    if (transfer->is_all)
        return transfer;

    const char *kind = raw_attribute(reader, element, "source") != NULL ? "source" : "sourceExpression";
    const char *source = raw_attribute(reader, element, kind);
    if (source == NULL)
        reader_refuse(reader, element, "Missing parameter 'source' or 'sourceExpression' when passing variables");
    else if (source[0] == '\0')
        reader_refuse(reader, element, "Empty attribute '%s' when passing variables", kind);
    else if (strcmp(kind, "source") == 0)
        transfer->source = reader_text(reader, source);
    else
        transfer->expression = compile_expression(reader, element, source);

    const char *target = raw_attribute(reader, element, "target");
    if (target == NULL || target[0] == '\0')
        reader_refuse(reader, element, "%s attribute 'target' when attribute 'source' or 'sourceExpression' is set",
                      target == NULL ? "Missing" : "Empty");
    transfer->target = reader_text(reader, target);
    return transfer;
}

GPtrArray *read_passed_variables(Reader *reader, const XmlElement *element, Formula **business_key)
{
    GPtrArray *transfers = NULL;
    const XmlElement *extensions = extensions_of(element);
    FOR_EACH_CAMUNDA (in, reader, extensions, "in") {
        const char *key = plain_attribute(reader, in, "businessKey");
        if (key != NULL)
            *business_key = compile_expression(reader, in, key);
        else
            reader_append(reader, &transfers, read_transfer(reader, in));
    }
    return transfers;
}

void read_call_activity(Reader *reader, const XmlElement *element, Callee *callee)
{
    const char *key = plain_attribute(reader, element, "calledElement");
    if (camunda_attribute(reader, element, "caseRef") != NULL) {
        reader_refuse(reader, element,
                      "A CMMN case (camunda:caseRef) cannot be called. Model it as a process, and name that in "
                      "'calledElement'");
        reader_settle(reader, element);
    } else if (key == NULL) {
        reader_refuse(reader, element, "Missing attribute 'calledElement', which names the process to call");
    }
    if (camunda_attribute(reader, element, "variableMappingClass") != NULL ||
        camunda_attribute(reader, element, "variableMappingDelegateExpression") != NULL)
        reader_refuse(reader, element,
                      "A variable mapping in Java cannot run. Pass the variables with camunda:in and camunda:out");

    callee->key = compile_expression(reader, element, key);
    read_binding(reader, element, "calledElement", callee);
    callee->inputs = read_passed_variables(reader, element, &callee->business_key);
    const XmlElement *extensions = extensions_of(element);
    FOR_EACH_CAMUNDA (out, reader, extensions, "out")
        reader_append(reader, &callee->outputs, read_transfer(reader, out));
}

bool read_decision_task(Reader *reader, const XmlElement *element, Callee *callee)
{
    const char *key = camunda_attribute(reader, element, "decisionRef");
    if (key == NULL)
        return false;
    callee->key = compile_expression(reader, element, key);
    read_binding(reader, element, "decisionRef", callee);
    callee->result_variable = read_result_variable(reader, element);

    const char *name = camunda_attribute(reader, element, "mapDecisionResult");
    int choice = choice_of(name, RESULT_MAPPINGS, G_N_ELEMENTS(RESULT_MAPPINGS));
    if (choice < 0)
        reader_refuse(reader, element,
                      "No decision result mapper found for name '%s'. Use singleEntry, singleResult, collectEntries or "
                      "resultList",
                      name);
    else
        callee->mapping = (ResultMapping)choice;
    return true;
}
