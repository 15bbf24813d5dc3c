/* Reads ORC data and delete files in column batches. */
#ifndef BERGFS_FORMAT_ORC_READER_H
#define BERGFS_FORMAT_ORC_READER_H

#include "format/file_reader.h"

extern const struct file_reader orc_file_reader;

#endif
