/* Reads S3's listings. No I/O. */
#ifndef BERGFS_STORE_S3_REPLY_H
#define BERGFS_STORE_S3_REPLY_H

#include "store/remote/remote.h"

/* One page of ListObjectsV2. */
int s3_list_page_parse(struct slice text, struct list_page *page, struct error *err);

#endif
