"""Variants and geometries, spelt as bergfs shows them."""

import json

VARIANTS = [
    *"true false 0 -128 128 32768 2147483648 -9223372036854775808 9223372036854775808".split(),
    *"2.50 -0.001 12345678901.23456789012345678901 1e+100 -0.0".split(),
    *['""', '"é\\"\\n😀"', f'"{"long" * 30}"', "[]", "{}", '[1,[null,{"a":[]}],"x"]'],
    '{"":1,"a":{"a":null,"b":2.0},"z":[true]}',
    json.dumps({f"k{n:03}": n for n in range(300)}, separators=(",", ":")),
]
GEOMETRIES = [
    "POINT (30 10.5)",
    "POINT EMPTY",
    "POINT Z (1 2 3)",
    "POINT M (1 2 -3)",
    "LINESTRING ZM (1 2 3 4, 5 6 7 8)",
    "LINESTRING EMPTY",
    "POLYGON ((0 0, 9 0, 0 9, 0 0), (1 1, 2 1, 1 2, 1 1))",
    "MULTIPOINT ((1 2), (0.1 -4))",
    "MULTILINESTRING ((1 2, 3 4), (5 6, 7 8))",
    "MULTIPOLYGON (((0 0, 1 0, 0 1, 0 0)))",
    "GEOMETRYCOLLECTION (POINT (1 2), GEOMETRYCOLLECTION (LINESTRING (1 2, 3 4)))",
]
