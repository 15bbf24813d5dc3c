/* Reads Avro data and delete files in column batches. */
#ifndef BERGFS_FORMAT_AVRO_READER_H
#define BERGFS_FORMAT_AVRO_READER_H

#include "format/file_reader.h"

extern const struct file_reader avro_file_reader;

#endif
