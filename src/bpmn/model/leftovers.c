/* Reports what a process has and the reader did not read. What Camunda would skip as well gets a warning. What
 * Camunda's schema check or one of its plug-ins would have to deal with is refused. */
#include "bpmn/model/reader.h"

#include <string.h>

#define FLOWABLE_URI "http://flowable.org/bpmn"

/* BPMN elements that describe a process and have no part in running it, with all that is inside them. */
static const char DESCRIPTIVE[] =
    " documentation incoming outgoing laneSet textAnnotation group dataObject dataObjectReference dataStoreReference"
    " ioSpecification ioBinding property dataInput dataOutput inputSet outputSet dataState auditing monitoring"
    " categoryValueRef supportedInterfaceRef supports operationRef source target sourceRef targetRef performer"
    " resourceRole resourceRef resourceParameterBinding rendering correlationSubscription ";
/* BPMN elements that would do something, and that Camunda skips. */
static const char SKIPPED[] = " assignment transformation loopDataOutputRef outputDataItem complexBehaviorDefinition "
                              "humanPerformer potentialOwner ";
/* BPMN elements that matter only for what is inside them. */
static const char TRANSPARENT[] = " extensionElements dataInputAssociation dataOutputAssociation ";

/* The attributes that BPMN has for the elements of a process. */
static const char BPMN_ATTRIBUTES[] =
    " id name sourceRef targetRef isExecutable isClosed processType definitionalCollaborationRef isImmediate default"
    " isForCompensation startQuantity completionQuantity implementation operationRef messageRef instantiate"
    " scriptFormat calledElement triggeredByEvent method gatewayDirection eventGatewayType isInterrupting"
    " parallelMultiple attachedToRef cancelActivity signalRef errorRef escalationRef activityRef waitForCompletion"
    " isSequential behavior oneBehaviorEventRef noneBehaviorEventRef language evaluatesToTypeRef itemSubjectRef"
    " isCollection associationDirection ";
/* Camunda runs a model as if these attributes had these values. */
static const struct {
    const char *name;
    const char *values;
} FIXED[] = {
    {"startQuantity", " 1 "}, {"completionQuantity", " 1 "},       {"instantiate", " false 0 "},
    {"behavior", " All "},    {"eventGatewayType", " Exclusive "},
};

static const char CAMUNDA_ELEMENTS[] =
    " connector connectorId constraint entry errorEventDefinition executionListener expression failedJobRetryTimeCycle"
    " field formData formField formProperty in inputOutput inputParameter list map out outputParameter property script"
    " string taskListener validation value ";
/* These serve modelers and queries, or ask for what always holds: an instance runs one job at a time. */
static const char IDLE_CAMUNDA_ELEMENTS[] = " properties potentialStarter ";
static const char IDLE_CAMUNDA_ATTRIBUTES[] = " exclusive modelerTemplate modelerTemplateVersion modelerTemplateIcon"
                                              " diagramRelationId candidateStarterUsers candidateStarterGroups ";

void check_bpmn_attribute(Reader *reader, const XmlElement *element, const XmlAttribute *attribute)
{
    if (!is_in_list(BPMN_ATTRIBUTES, attribute->name))
        reader_refuse(reader, element,
                      "BPMN has no attribute '%s' on a %s. Check its spelling, and whether it needs camunda: before it",
                      attribute->name, element->name);
    for (size_t i = 0; i < G_N_ELEMENTS(FIXED); i++) {
        if (strcmp(attribute->name, FIXED[i].name) == 0 && !is_in_list(FIXED[i].values, attribute->value))
            reader_warn(reader, element, "%s=\"%s\" is ignored", attribute->name, attribute->value);
    }
}

static void check_attributes(Reader *reader, const XmlElement *element)
{
    bool is_bpmns = strcmp(element->uri, BPMN_URI) == 0;
    for (size_t i = 0; i < element->attribute_count; i++) {
        const XmlAttribute *attribute = &element->attributes[i];
        bool is_plain = attribute->uri[0] == '\0';
        if (g_hash_table_contains(reader->read, attribute) || attribute->value[0] == '\0')
            continue;
        if (is_plain && is_bpmns)
            check_bpmn_attribute(reader, element, attribute);
        else if (is_plain && strcmp(attribute->name, "id") != 0)
            reader_warn(reader, element, "The attribute '%s' has no effect on this %s", attribute->name, element->name);
        else if (is_camunda_uri(attribute->uri) && !is_in_list(IDLE_CAMUNDA_ATTRIBUTES, attribute->name))
            reader_warn(reader, element, "camunda:%s has no effect on this %s", attribute->name, element->name);
        else if (strcmp(attribute->uri, FLOWABLE_URI) == 0)
            reader_warn(reader, element, "flowable:%s is ignored. Use Camunda's attribute", attribute->name);
    }
}

static void report_bpmn(Reader *reader, const XmlElement *element)
{
    const char *name = element->name;
    if (is_in_list(SKIPPED, name))
        reader_warn(reader, element, "This %s is ignored", name);
    else if (strcmp(name, "standardLoopCharacteristics") == 0)
        reader_refuse(reader, element,
                      "A loop marker cannot run, and Camunda would run the activity just once. Remove the marker, or "
                      "loop with a gateway or with multi-instance");
    else if (strcmp(name, "eventDefinitionRef") == 0)
        reader_refuse(reader, element, "An eventDefinitionRef cannot run. Put the definition inside the event");
    else
        reader_refuse(reader, element,
                      "A %s cannot run in this %s. Check its spelling and its prefix, and that it is there only once",
                      name, element->parent->name);
}

static void report_element(Reader *reader, const XmlElement *element)
{
    const XmlElement *parent = element->parent;
    bool is_extension = is_bpmn(parent, "extensionElements");
    if (strcmp(element->uri, BPMN_URI) == 0)
        report_bpmn(reader, element);
    else if (!is_extension && strcmp(parent->uri, BPMN_URI) == 0)
        reader_refuse(reader, element,
                      "This %s is not in BPMN's namespace. Correct its prefix, or move it into extensionElements",
                      element->name);
    else if (strcmp(element->uri, FLOWABLE_URI) == 0)
        reader_warn(reader, element, "flowable:%s is ignored. Use Camunda's element", element->name);
    else if (!is_camunda_uri(element->uri) || is_in_list(IDLE_CAMUNDA_ELEMENTS, element->name))
        return;
    else if (is_in_list(CAMUNDA_ELEMENTS, element->name))
        reader_warn(reader, element, "camunda:%s has no effect in this %s", element->name,
                    is_extension ? parent->parent->name : parent->name);
    else
        reader_refuse(reader, element, "camunda:%s is unknown, and so cannot run. Check its spelling, or remove it",
                      element->name);
}

void report_leftovers(Reader *reader, const XmlElement *element)
{
    check_attributes(reader, element);
    for (const XmlElement *child = element->first_child; child != NULL; child = child->next) {
        bool is_bpmns = strcmp(child->uri, BPMN_URI) == 0;
        if (g_hash_table_contains(reader->settled, child) || (is_bpmns && is_in_list(DESCRIPTIVE, child->name)))
            continue;
        if (g_hash_table_contains(reader->read, child) || (is_bpmns && is_in_list(TRANSPARENT, child->name)))
            report_leftovers(reader, child);
        else
            report_element(reader, child);
    }
}
