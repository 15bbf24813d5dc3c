#include "txn/draft/warning.h"

void warning_add(struct json **details, const char *sentence)
{
    if (!*details)
        *details = json_new_object();
    const char *earlier = warning_of(*details);
    if (earlier && strstr(earlier, sentence))
        return;
    AUTO(free) char *all = earlier ? mem_printf("%s; %s", earlier, sentence) : mem_strdup(sentence);
    json_set_string(*details, "warning", all);
}

const char *warning_of(const struct json *details)
{
    return json_string(json_get(details, "warning"));
}
