/* Works out how an XML file is encoded. */
#pragma once

#include "base/text.h"

/* The file as UTF-8 with no byte order mark, or NULL with the reason. What claims to be UTF-8 is not checked. */
Text *xml_decode(const Text *bytes, GError **error);
