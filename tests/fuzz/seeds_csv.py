"""Seeds for fuzz_csv: a byte that picks the schema, then the text."""

import gzip

SCHEMAS = 6  # with inference
TEXTS = [
    'a\nx\n\n""\n"a"\n',
    "2026-01-05 10:00:00.5+01:00\n4 Mar 2026 1:30 PM\n-0001-12-31\n31/01/2026\n",
    'Report, May\n,\nb,a\n"x\r\n""y",é\nb,a\n',
    "sep=;\r\nA;B;C\r\n1;x;1.234,5\r\n2;;1,234\r\n",
    "1\tx\t1e-7\n-9223372036854775808\t\tNaN",
    'a, b, c, d, e, f\n1.5, 2026/1/5, "", TRUE, 0.1, f79c3e09-677c-4bbd-a479-3f349cb785e7\n',
]


def seeds():
    for text in TEXTS:
        for schema in range(SCHEMAS):
            yield bytes([schema]) + text.encode()
        for encoded in (text.encode("utf-16"), text.encode("utf-8-sig")):
            yield bytes([SCHEMAS - 1]) + encoded
            yield bytes([SCHEMAS - 1]) + gzip.compress(encoded, mtime=0)
