/*
 * A deletion vector is a length, a magic number, a count of 32-bit Roaring bitmaps, each after the
 * high half of its positions, and a checksum. A bitmap splits its positions again, into containers
 * of 65536: a sorted array if there are few, else plain bits, or runs where its header says so.
 */
#ifndef BERGFS_FORMAT_ROARING_H
#define BERGFS_FORMAT_ROARING_H

#define VECTOR_MAGIC SLICE("\xD1\xD3\x39\x64")
#define COOKIE_WITHOUT_RUNS 12346
#define COOKIE_WITH_RUNS 12347
#define CONTAINER_SPAN 65536
#define MOST_IN_ARRAY 4096
#define OFFSETS_FROM_COUNT 4

#endif
