"""Conditions on the columns of tests/unit/support/sample_table.h."""

CONDITIONS = [
    "i = 1 and (l < -5 or not s >= 'it''s')",
    "d is not nan or f in (1.5e3, 'NaN', null)",
    "price not between -1.25 and .5",
    "day = date '2026-01-05' or '2026-01-05 10:00' <= ts",
    '"the place".zip <> 3 and `tags` is null',
    "b or b = false or true",
    "u not in ('f79c3e09-677c-4bbd-a479-3f349cb785e7')",
    "s like 'a_%b' or s not like %ab!%% escape '!'",
    "s=eu and day in (2026-01-05,2026-01-06) or 2026-01-05T10:00:00<ts",
    "month between 2026-01 and 2026-03 and ts_day!=2026-01-05 or `9col`>=10 or a.b=3",
]


def seeds():
    for condition in CONDITIONS:
        yield condition.encode()
