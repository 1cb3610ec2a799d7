/* An XML file as a tree, read by expat, and the problems that are found in it. Names match by namespace, never by
 * prefix. */
#pragma once

#include "base/text.h"

typedef struct {
    char *file;
    int line;
    int column;
    char *element; /* Its id, or NULL. */
    char *reason;
} Problem;

/* An array of Problem that owns them. */
GArray *problems_new(void);

typedef struct {
    const char *uri; /* "" for none. */
    const char *name;
    const char *value;
} XmlAttribute;

typedef struct XmlElement XmlElement;
struct XmlElement {
    const char *uri;
    const char *name;
    const char *text; /* Its own character data, in UTF-8, without the white space around it. Never NULL. */
    const char *file;
    int line;
    int column;
    const XmlAttribute *attributes;
    size_t attribute_count;
    XmlElement *parent;
    XmlElement *first_child;
    XmlElement *next;
};

typedef struct XmlDocument XmlDocument;

/* NULL, with a problem added, if it is malformed, nested too deeply or has a DOCTYPE that declares entities. */
XmlDocument *xml_read(const char *file, const Text *bytes, GArray *problems);
void xml_free(XmlDocument *document);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(XmlDocument, xml_free)
const XmlElement *xml_root(const XmlDocument *document);
/* A file that xml_read takes, as UTF-8 with no byte order mark. Its declaration says so too. */
Text *xml_to_utf8(const Text *bytes);

/* NULL if it is absent, or if `element` is NULL. */
const char *xml_attribute(const XmlElement *element, const char *uri, const char *name);
/* The first child of that name past `after`, which may be NULL. So may `element`. */
const XmlElement *xml_child(const XmlElement *element, const char *uri, const char *name, const XmlElement *after);
#define FOR_EACH_CHILD(child, element, uri, name)                                                                      \
    for (const XmlElement *(child) = NULL; ((child) = xml_child((element), (uri), (name), (child))) != NULL;)

/* Adds a problem at `element`, under the id of the nearest element around it that has one. */
void xml_complain(GArray *problems, const XmlElement *element, const char *format, ...) G_GNUC_PRINTF(3, 4);
