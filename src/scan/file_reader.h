/* The formats of data and delete files. Adding one takes a row in file_reader.c. */
#ifndef BERGFS_SCAN_FILE_READER_H
#define BERGFS_SCAN_FILE_READER_H

#include "format/file_reader.h"

/* ENOTSUP if the file's format has none. */
const struct file_reader *file_reader_for(const struct data_file *file, struct error *err);

#endif
