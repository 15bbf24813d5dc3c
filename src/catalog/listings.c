#include "catalog/listings.h"

#include "base/clock.h"
#include "base/lock.h"

/* Long enough to stat every entry of a large folder. Looking inside an entry still asks. */
#define LISTING_LIFE_MS 5000

static void listing_clear(struct listing *listing)
{
    free(listing->folder);
    strings_free(&listing->children);
    *listing = (struct listing){0};
}

void listings_init(struct listings *listings)
{
    pthread_mutex_init(&listings->lock, NULL);
}

void listings_free(struct listings *listings)
{
    for (size_t i = 0; i < COUNT_OF(listings->slots); i++)
        listing_clear(&listings->slots[i]);
    pthread_mutex_destroy(&listings->lock);
}

static struct listing *find_listing(struct listings *listings, const struct strings *folder)
{
    AUTO(free) char *key = strings_join(folder, "/");
    for (size_t i = 0; i < COUNT_OF(listings->slots); i++)
        if (text_equal(listings->slots[i].folder, key))
            return &listings->slots[i];
    return NULL;
}

static struct listing *oldest_listing(struct listings *listings)
{
    struct listing *oldest = &listings->slots[0];
    for (size_t i = 1; i < COUNT_OF(listings->slots); i++)
        if (listings->slots[i].listed_ms < oldest->listed_ms)
            oldest = &listings->slots[i];
    return oldest;
}

void listings_remember(struct listings *listings, const struct strings *folder,
                       const struct strings *children)
{
    HOLD(&listings->lock);
    struct listing *listing = find_listing(listings, folder);
    if (!listing)
        listing = oldest_listing(listings);
    listing_clear(listing);
    listing->folder = strings_join(folder, "/");
    strings_add_all(&listing->children, children);
    listing->listed_ms = clock_monotonic_ms();
}

void listings_forget(struct listings *listings, const struct strings *folder)
{
    HOLD(&listings->lock);
    struct listing *listing = find_listing(listings, folder);
    if (listing)
        listing_clear(listing);
}

static int compare_child(const void *key, const void *item)
{
    return strcmp(key, *(char *const *)item);
}

bool listings_have(struct listings *listings, const struct strings *folder, const char *child)
{
    HOLD(&listings->lock);
    const struct listing *listing = find_listing(listings, folder);
    return listing && listing->children.count &&
           clock_monotonic_ms() - listing->listed_ms < LISTING_LIFE_MS &&
           bsearch(child, listing->children.items, listing->children.count, sizeof(char *),
                   compare_child);
}
