/* What the parts of the DMN reader share. It goes on after a problem, so as to report them all. */
#pragma once

#include "bpmn/dmn/logic.h"

#define DMN_1_1 "20151101"

typedef struct {
    GArray *problems;
    guint earlier_problems; /* Those of other files. */
    const char *uri;        /* Of the file's version of DMN. */
    const char *language;   /* The file's expressionLanguage, or NULL for FEEL. */
    GHashTable *cells;      /* Language and text -> DmnCell. */
    size_t compiled_bytes;
} DmnReader;

void dmn_refuse(DmnReader *reader, const XmlElement *element, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* NULL if it is absent or empty. */
const char *dmn_attribute(const XmlElement *element, const char *name);
const char *dmn_camunda_attribute(const XmlElement *element, const char *name);

bool dmn_is_feel(const char *language);
/* NULL if `element` is NULL, has no text or is refused. */
const DmnCell *dmn_read_cell(DmnReader *reader, const XmlElement *element, bool is_tests);
void dmn_cell_free(DmnCell *cell);

/* Never NULL. It has no requirements yet. */
DmnLogic *dmn_read_logic(DmnReader *reader, const XmlElement *decision, const XmlElement *expression);
void dmn_logic_free(DmnLogic *logic);
