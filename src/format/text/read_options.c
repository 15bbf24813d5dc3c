#include "format/text/read_options.h"

struct read_options read_options_copy(const struct read_options *options)
{
    if (!options)
        return (struct read_options){0};
    struct read_options copy = *options;
    copy.nulls = (struct strings){0};
    strings_add_all(&copy.nulls, &options->nulls);
    return copy;
}

void read_options_free(struct read_options *options)
{
    strings_free(&options->nulls);
}

bool read_options_is_null(const struct read_options *options, struct slice text)
{
    for (size_t i = 0; i < options->nulls.count; i++)
        if (slice_is(text, options->nulls.items[i]))
            return true;
    return false;
}
