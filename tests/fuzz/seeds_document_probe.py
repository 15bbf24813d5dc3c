"""Documents, and rows that look like them."""

import json


def seeds():
    document = {"message": 'a "}" é', "actions": [{"action": "append", "rows": [{"id": 1.5e3}]}]}
    yield json.dumps(document).encode()
    yield json.dumps(document, indent=1, ensure_ascii=False).encode("utf-8-sig")
    yield b'{"actions": null}\n{"actions": []}\n'
    yield b"id,actions\n1,[]\n"
