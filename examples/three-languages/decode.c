/* Decodes what a meter sends each day: the time of its first hour, 24 readings in watt-hours, and a checksum. */
#include <pawl.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    TIME_SIZE = 4,
    HOURS = 24,
    READING_SIZE = 2,
    FRAME_SIZE = TIME_SIZE + HOURS * READING_SIZE + 1
};

static int64_t big_endian(const uint8_t *bytes, size_t size)
{
    int64_t number = 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | bytes[i];
    return number;
}

static json_t *decode(pawl_task *task, const uint8_t *frame, size_t size)
{
    if (size != FRAME_SIZE)
        return pawl_task_reject(task, "damaged-frame", pawl_none(), "A frame has %zu bytes, not %d", size, FRAME_SIZE);
    uint8_t sum = 0;
    for (size_t i = 0; i < FRAME_SIZE - 1; i++)
        sum += frame[i];
    if (sum != frame[FRAME_SIZE - 1])
        return pawl_task_reject(task, "damaged-frame", pawl_none(), "A frame has the wrong checksum");
    json_t *readings = json_array();
    for (size_t hour = 0; hour < HOURS; hour++)
        json_array_append_new(readings,
                              json_integer(big_endian(frame + TIME_SIZE + hour * READING_SIZE, READING_SIZE)));
    return json_pack("{s:o, s:o}", "start", pawl_date(big_endian(frame, TIME_SIZE) * 1000000), "watt_hours", readings);
}

static json_t *decode_frame(pawl_task *task, json_t *input)
{
    size_t size = 0;
    uint8_t *frame = pawl_get_bytes(input, &size);
    if (frame == NULL)
        return pawl_task_fail(task, "The input must be bytes");
    json_t *day = decode(task, frame, size);
    free(frame);
    return day;
}

int main(void)
{
    pawl_error *error = NULL;
    pawl_agent *agent = pawl_agent_new(&(pawl_agent_options){.stops_on_signals = true}, &error);
    if (agent != NULL) {
        pawl_agent_add_task(agent, &(pawl_task_definition){.name = "DecodeFrame", .function = decode_frame});
        pawl_agent_run(agent, &error);
        pawl_agent_free(agent);
    }
    if (error == NULL)
        return 0;
    (void)fprintf(stderr, "%s\n", error->message);
    pawl_error_free(error);
    return 1;
}
