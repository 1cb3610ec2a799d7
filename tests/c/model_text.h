/* Reads BPMN that a test writes in line. BPMN is the default namespace, and c: is Camunda's. */
#pragma once

#include "bpmn/model/model.h"

#define START "<startEvent id='start'/>"
#define FLOW(from, to) "<sequenceFlow id='" from "_" to "' sourceRef='" from "' targetRef='" to "'/>"
#define FLOW_IF(from, to, condition)                                                                                   \
    "<sequenceFlow id='" from "_" to "' sourceRef='" from "' targetRef='" to "'><conditionExpression>" condition       \
    "</conditionExpression></sequenceFlow>"
#define EXTENDED(content) "<extensionElements>" content "</extensionElements>"
#define TIMER(kind, time) "<timerEventDefinition><" kind ">" time "</" kind "></timerEventDefinition>"
#define BOUNDARY(id, host, definition)                                                                                 \
    "<boundaryEvent id='" id "' attachedToRef='" host "'>" definition "</boundaryEvent>"
#define EVENT_SUB_PROCESS(id, definition)                                                                              \
    "<subProcess id='" id "' triggeredByEvent='true'><startEvent id='" id "Start'>" definition                         \
    "</startEvent></subProcess>"

typedef struct {
    GPtrArray *models;
    const Model *model; /* The first. */
    GArray *problems;
    GArray *warnings;
} Reading;

void reading_clear(Reading *reading);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reading, reading_clear)

/* The deployment's only other file is sum.js. */
Reading reading_of_file(const char *file);
Reading reading_of_definitions(const char *content);
/* A process `p` with this content. The file also has the message `paid`, the signal `alarm`, the error `broken` and the
 * escalation `late`, whose names and codes are their ids in capitals. */
Reading reading_of_process(const char *content);
/* The same, for one that must be accepted. */
Reading reading_accepted(const char *content);

/* The node must be there. */
const Node *reading_node(const Reading *reading, const char *id);
/* Fails unless there is a problem at that element which says `phrase`. */
void assert_finding(const GArray *findings, const char *element, const char *phrase);
