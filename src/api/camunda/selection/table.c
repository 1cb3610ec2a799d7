#include "api/camunda/selection/table.h"

#include "engine/queries.h"

void put_cells(GString *out, const Kind *kind, const Row *row)
{
    FOR_EACH_COLUMN (column, kind) {
        if (column->name == NULL)
            continue;
        g_autoptr(Value) cell = column->read(row);
        put_member(out, column->name);
        value_write_json(out, cell);
    }
}

Value *cell_text(const Text *text)
{
    return value_text((Text *)text);
}

Value *cell_date(int64_t time)
{
    return time == 0 ? value_null() : value_whole(VALUE_DATE, time);
}

Value *cell_place(const Row *row, Place place)
{
    return place.token == 0 && place.step == 0 ? value_null() : value_string(place_format(&row->run, place).text);
}

Value *cell_number(int64_t number)
{
    return value_whole(VALUE_LONG, number);
}

Value *cell_amount(int64_t amount)
{
    return amount < 0 ? value_null() : cell_number(amount);
}

Value *cell_made(Text *text)
{
    Value *cell = value_text(text);
    text_unref(text);
    return cell;
}

Row row_source(const Row *row)
{
    Row source = {0};
    memcpy(&source, row, offsetof(Row, deployment));
    return source;
}

const Text *row_load(const Row *row, const Text *text)
{
    if (text == NULL || text->data != NULL)
        return text;
    return *row->error == NULL && query_fill(row->store, &row->run.address, (Text *)text, row->error) ? text : NULL;
}
