/* Reads a DMN file: its decisions, and what each requires. */
#include "base/limits.h"
#include "bpmn/dmn/reader.h"
#include "bpmn/xml/history_days.h"

#include <string.h>

#define CAMUNDA_DMN_URI "http://camunda.org/schema/1.0/dmn"

void dmn_refuse(DmnReader *reader, const XmlElement *element, const char *format, ...)
{
    guint listed = reader->problems->len - reader->earlier_problems;
    if (listed == MODEL_PROBLEMS_MAX)
        xml_complain(reader->problems, element, "There is more to report, but only %d problems are listed",
                     MODEL_PROBLEMS_MAX);
    if (listed >= MODEL_PROBLEMS_MAX)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    xml_complain(reader->problems, element, "%s", reason);
}

static const char *unless_empty(const char *value)
{
    return value != NULL && *value != '\0' ? value : NULL;
}

const char *dmn_attribute(const XmlElement *element, const char *name)
{
    return unless_empty(xml_attribute(element, "", name));
}

const char *dmn_camunda_attribute(const XmlElement *element, const char *name)
{
    return unless_empty(xml_attribute(element, CAMUNDA_DMN_URI, name));
}

static bool is_dmn(const char *uri)
{
    static const char *const VERSIONS[] = {DMN_1_1 "/dmn.xsd",
                                           DMN_1_1 "/dmn11.xsd",
                                           "20180521/MODEL/",
                                           "20191111/MODEL/",
                                           "20211108/MODEL/",
                                           "20230324/MODEL/",
                                           NULL};
    static const char *const STARTS[] = {"http://www.omg.org/spec/DMN/", "https://www.omg.org/spec/DMN/"};
    for (size_t i = 0; i < G_N_ELEMENTS(STARTS); i++)
        if (g_str_has_prefix(uri, STARTS[i]))
            return g_strv_contains(VERSIONS, uri + strlen(STARTS[i]));
    return false;
}

static void decision_free(void *data)
{
    DmnDecision *decision = data;
    text_unref(decision->key);
    text_unref(decision->name);
    text_unref(decision->version_tag);
    dmn_logic_free(decision->logic);
    g_free(decision);
}

void dmn_free(DmnFile *file)
{
    if (file == NULL)
        return;
    text_unref(file->key);
    text_unref(file->name);
    text_unref(file->category);
    g_ptr_array_unref(file->decisions);
    g_hash_table_unref(file->cells);
    g_free(file);
}

static void check_key(DmnReader *reader, const XmlElement *element, const char *code)
{
    const char *id = dmn_attribute(element, "id");
    const char *name = dmn_attribute(element, "name");
    if (id == NULL)
        dmn_refuse(reader, element, "%s The %s '%s' must have an 'id' attribute", code, element->name,
                   name != NULL ? name : "");
    else if (strlen(id) > NAME_BYTES_MAX)
        dmn_refuse(reader, element, "This id is over %zu bytes", NAME_BYTES_MAX);
}

/* The element that holds a decision's logic, or NULL if it is only drawn. */
static const XmlElement *find_logic(DmnReader *reader, const XmlElement *decision)
{
    static const char *const OTHERS[] = {"description",
                                         "extensionElements",
                                         "question",
                                         "allowedAnswers",
                                         "variable",
                                         "informationRequirement",
                                         "knowledgeRequirement",
                                         "authorityRequirement",
                                         "supportedObjective",
                                         "impactedPerformanceIndicator",
                                         "decisionMaker",
                                         "decisionOwner",
                                         "usingProcess",
                                         "usingTask",
                                         NULL};
    const XmlElement *found = NULL;
    for (const XmlElement *child = decision->first_child; child != NULL; child = child->next) {
        if (!g_str_equal(child->uri, reader->uri) || g_strv_contains(OTHERS, child->name))
            continue;
        if (found != NULL)
            dmn_refuse(reader, child, "This decision has both '%s' and '%s', and can have one only", found->name,
                       child->name);
        else
            found = child;
    }
    return found;
}

static int64_t read_history_days(DmnReader *reader, const XmlElement *decision)
{
    g_autoptr(GError) error = NULL;
    int64_t days = history_days_parse(dmn_camunda_attribute(decision, "historyTimeToLive"), &error);
    if (error != NULL)
        dmn_refuse(reader, decision, "%s", error->message);
    return days;
}

/* NULL if it has no logic. */
static DmnDecision *read_decision(DmnReader *reader, const XmlElement *element)
{
    check_key(reader, element, "DMN-02010");
    const XmlElement *expression = find_logic(reader, element);
    if (expression == NULL)
        return NULL;
    DmnDecision *decision = g_new0(DmnDecision, 1);
    decision->name = text_from(dmn_attribute(element, "name"));
    decision->version_tag = text_from(dmn_camunda_attribute(element, "versionTag"));
    decision->history_days = read_history_days(reader, element);
    decision->logic = dmn_read_logic(reader, element, expression);
    decision->key = text_ref(decision->logic->key);
    return decision;
}

/* `by_id` has NULL for a decision with no logic. */
static void read_requirements(DmnReader *reader, const DmnFile *file, DmnLogic *logic, const XmlElement *decision,
                              GHashTable *by_id)
{
    FOR_EACH_CHILD (requirement, decision, reader->uri, "informationRequirement") {
        const XmlElement *reference = xml_child(requirement, reader->uri, "requiredDecision", NULL);
        if (reference == NULL) {
            if (xml_child(requirement, reader->uri, "requiredInput", NULL) == NULL)
                dmn_refuse(reader, requirement,
                           "An informationRequirement needs a requiredDecision or a requiredInput");
            continue;
        }
        const char *href = dmn_attribute(reference, "href");
        href = href != NULL ? href : "";
        const char *hash = strrchr(href, '#');
        g_autofree char *space = g_strndup(href, hash == NULL ? 0 : hash - href);
        void *required = NULL;
        if (*space != '\0' && !text_is(file->category, space))
            dmn_refuse(reader, reference, "The required decision '%s' is in another file. Move it into this one", href);
        else if (!g_hash_table_lookup_extended(by_id, hash == NULL ? href : hash + 1, NULL, &required))
            dmn_refuse(reader, reference, "Unable to find the required decision '%s'", href);
        else if (required == NULL)
            dmn_refuse(reader, reference, "The required decision '%s' has no table or literal expression", href);
        else
            g_ptr_array_add(logic->required, required);
    }
}

static void read_decisions(DmnReader *reader, DmnFile *file, const XmlElement *root)
{
    g_autoptr(GHashTable) by_id = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) elements = g_hash_table_new(NULL, NULL); /* DmnLogic -> XmlElement. */
    FOR_EACH_CHILD (element, root, reader->uri, "decision") {
        const char *id = dmn_attribute(element, "id");
        DmnDecision *decision = read_decision(reader, element);
        if (id != NULL && !g_hash_table_insert(by_id, (void *)id, decision == NULL ? NULL : decision->logic))
            dmn_refuse(reader, element, "Another decision has the same id");
        if (decision != NULL) {
            g_ptr_array_add(file->decisions, decision);
            g_hash_table_insert(elements, decision->logic, (void *)element);
        }
    }
    for (guint i = 0; i < file->decisions->len; i++) {
        DmnLogic *logic = ((DmnDecision *)file->decisions->pdata[i])->logic;
        read_requirements(reader, file, logic, g_hash_table_lookup(elements, logic), by_id);
    }
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) order = g_ptr_array_new();
    for (guint i = 0; i < file->decisions->len; i++) {
        const DmnLogic *looped = dmn_order(((DmnDecision *)file->decisions->pdata[i])->logic, seen, order);
        if (looped != NULL)
            dmn_refuse(reader, g_hash_table_lookup(elements, looped),
                       "DMN-02015 The decision '%s' has a loop: it requires itself", looped->key->data);
    }
}

DmnFile *dmn_read(const char *name, const Text *bytes, GArray *problems)
{
    DmnReader reader = {.problems = problems, .earlier_problems = problems->len};
    g_autoptr(XmlDocument) document = xml_read(name, bytes, problems);
    if (document == NULL)
        return NULL;
    const XmlElement *root = xml_root(document);
    if (!g_str_equal(root->name, "definitions") || !is_dmn(root->uri)) {
        dmn_refuse(&reader, root, "This is not DMN 1.1 to 1.5: its root is '%s' in the namespace '%s'", root->name,
                   root->uri);
        return NULL;
    }
    check_key(&reader, root, "DMN-02017");
    DmnFile *file = g_new0(DmnFile, 1);
    file->key = text_from(dmn_attribute(root, "id"));
    file->name = text_from(dmn_attribute(root, "name"));
    file->category = text_from(dmn_attribute(root, "namespace"));
    file->decisions = g_ptr_array_new_with_free_func(decision_free);
    file->cells = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)dmn_cell_free);
    const char *language = dmn_attribute(root, "expressionLanguage");
    reader.language = language == NULL || dmn_is_feel(language) ? NULL : language;
    reader.uri = root->uri;
    reader.cells = file->cells;
    read_decisions(&reader, file, root);
    if (problems->len == reader.earlier_problems)
        return file;
    dmn_free(file);
    return NULL;
}
