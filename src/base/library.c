#include "base/library.h"

#include <dlfcn.h>
#include <string.h>

#include "base/lock.h"

int library_load(struct library *library, struct error *err)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    HOLD(&lock);
    if (library->is_loaded)
        return 0;
    void *handle = dlopen(library->file, RTLD_NOW);
    for (size_t i = 0; library->names[i]; i++) {
        void *function = handle ? dlsym(handle, library->names[i]) : NULL;
        if (!function)
            return error_set(err, EIO, "cannot load %s: %s", library->file, dlerror());
        memcpy((char *)library->functions + i * sizeof function, &function, sizeof function);
    }
    library->is_loaded = true;
    return 0;
}
