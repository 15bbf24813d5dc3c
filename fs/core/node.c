/* The inode table. The kernel knows a node by its address. */
#include "fs/core/node.h"

#include "base/digest.h"
#include "base/file.h"
#include "base/metrics.h"

#define INODES_GAUGE "bergfs_inodes"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map shared_nodes;
static LIST_HEAD(, node) known_nodes = LIST_HEAD_INITIALIZER(known_nodes);

/* Below 2^63, for programs that hold it signed, and clear of 0 and the root's 1. */
static uint64_t inode_number(uint64_t bits)
{
    return bits >> 1 | 2;
}

uint64_t node_entry_number(const struct node *directory, const char *name)
{
    const uint64_t parts[] = {directory->number, hash_bytes(slice_of(name))};
    return inode_number(hash_bytes((struct slice){(const char *)parts, sizeof(parts)}));
}

/* Scattered, so that a number is unlikely to be that of another mount's file. */
static uint64_t new_inode_number(void)
{
    static _Atomic uint64_t seed, count;
    if (!seed)
        seed = random_u64();
    const uint64_t parts[] = {seed, count++};
    return inode_number(hash_bytes((struct slice){(const char *)parts, sizeof(parts)}));
}

struct node *node_new(const struct node_kind *kind, struct node *parent, const char *name)
{
    struct node *node = mem_zalloc(1, MAX(kind->size, sizeof(*node)));
    node->kind = kind;
    node->name = mem_strdup(name);
    node->number = 1;
    node->references = 1;
    if (parent) {
        node->parent = node_ref(parent);
        node->table = parent->table;
        node->generation = parent->generation;
        node->modified_ms = parent->modified_ms;
        node->number = new_inode_number();
    }
    metrics_add(INODES_GAUGE, 1);
    return node;
}

/* Takes over `key`. */
static struct node *share_by_key(struct node *node, struct buffer *key)
{
    struct node *existing;
    buffer_add(key, &node->generation, sizeof node->generation);
    {
        HOLD(&lock);
        existing = map_get(&shared_nodes, buffer_slice(key));
        if (!existing) {
            node->key = (struct slice){mem_resize(key->data, key->size, 1), key->size};
            map_put(&shared_nodes, node->key, node);
            return node;
        }
        existing->references++;
    }
    buffer_free(key);
    node_unref(node);
    return existing;
}

struct node *node_share(struct node *node, const char *variant)
{
    struct buffer key = {0};
    buffer_add(&key, &node->kind, sizeof(node->kind));
    buffer_add(&key, &node->parent, sizeof(node->parent));
    buffer_add(&key, node->name, strlen(node->name) + 1);
    buffer_add_text(&key, variant ? variant : "");
    node->number = node_entry_number(node->parent, node->name);
    return share_by_key(node, &key);
}

struct node *node_share_as(struct node *node, const char *key)
{
    struct buffer whole_key = {0};
    buffer_add(&whole_key, &node->kind, sizeof(node->kind));
    buffer_add_text(&whole_key, key);
    node->number = inode_number(hash_bytes(slice_of(key)));
    return share_by_key(node, &whole_key);
}

struct node *node_ref(struct node *node)
{
    HOLD(&lock);
    node->references++;
    return node;
}

struct node *node_try_ref(struct node *node)
{
    HOLD(&lock);
    if (!node->references)
        return NULL;
    node->references++;
    return node;
}

static bool drop_reference(struct node *node)
{
    HOLD(&lock);
    if (--node->references)
        return false;
    if (node->key.size)
        map_remove(&shared_nodes, node->key);
    if (!shared_nodes.count)
        map_free(&shared_nodes);
    return true;
}

void node_unref(struct node *node)
{
    while (node && drop_reference(node)) {
        struct node *parent = node->parent;
        if (node->kind->destroy)
            node->kind->destroy(node);
        free((char *)node->key.data);
        free(node->name);
        free(node);
        metrics_add(INODES_GAUGE, -1);
        node = parent;
    }
}

void node_lend(struct node *node)
{
    HOLD(&lock);
    if (node->lookups++)
        node->references--;
    else
        LIST_INSERT_HEAD(&known_nodes, node, known);
}

void node_forget(struct node *node, uint64_t lookups)
{
    {
        HOLD(&lock);
        if (!node->lookups) /* the root */
            return;
        node->lookups -= MIN(lookups, node->lookups);
        if (node->lookups)
            return;
        LIST_REMOVE(node, known);
    }
    node_unref(node);
}

static struct node *any_known_node(void)
{
    HOLD(&lock);
    return LIST_FIRST(&known_nodes);
}

void node_forget_all(void)
{
    for (struct node *node; (node = any_known_node());)
        node_forget(node, UINT64_MAX);
}

char *node_path(const struct node *node, const char *name)
{
    char *path = node->parent ? node_path(node->parent, node->name) : mem_strdup("/");
    if (!name)
        return path;
    AUTO(free) char *directory = path;
    return path_join(directory, name);
}
