"""write_seeds.py DIRECTORY NAME...: fills DIRECTORY/NAME from seeds() of seeds_NAME.py."""

import hashlib
import importlib
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))

for name in sys.argv[2:]:
    folder = Path(sys.argv[1], name)
    folder.mkdir(parents=True, exist_ok=True)
    for seed in importlib.import_module(f"seeds_{name}").seeds():
        (folder / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
