#include "values/marks.h"

#include <glib.h>

/* Jansson neither frees nor copies a null that has this count. */
#define STATIC_NULL                                                                                                    \
    {                                                                                                                  \
        JSON_NULL, SIZE_MAX                                                                                            \
    }

static struct {
    json_t value;
    const char *fault;
} marks[] = {
    [MARK_NO_VALUE] = {STATIC_NULL, NULL},
    [MARK_NULL_POINTER] = {STATIC_NULL, "is NULL, which is what Jansson makes of NaN and of text that is not UTF-8. "
                                        "For no value, give pawl_none()"},
    [MARK_BAD_BIGINT] = {STATIC_NULL, "is a pawl_bigint() of something other than decimal digits"},
    [MARK_BAD_DATE] = {STATIC_NULL, "is a pawl_date() outside the years 1 to 9999"},
};

json_t *marked(Mark mark)
{
    return &marks[mark].value;
}

const char *fault_marked_by(const json_t *value)
{
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++)
        if (value == &marks[i].value)
            return marks[i].fault;
    return NULL;
}

json_t *pawl_none(void)
{
    return marked(MARK_NO_VALUE);
}
