"""Changes that keep JSON and safetensors well formed, which flipping bytes seldom does."""

import json

_TYPES = "BOOL U8 I8 I16 U16 I32 U32 I64 F4 F8_E4M3 F8_E5M2 F8_E8M0 F16 BF16 F32 F64 C64"
_ODD = [
    *(None, True, 0, 1, 2, -1, 0.5, 1.0, 2.0, 4.0, 1e7, 2**31, 2**63, 10**400),
    *(float("nan"), float("inf"), "", "1", "a\nb", "\0", "\ud800", "..", "/", "x" * 1200),
    *([], [[]], [0], [1] * 70, [0, 2**62], {}, {"": None}),
]


def mutated(content, rng):
    """With one value of its JSON changed. Raises ValueError where it finds no JSON."""
    if content[4:9] == b"\0\0\0\0{":
        end = 8 + int.from_bytes(content[:8], "little")
        header = mutated(content[8:end], rng)
        return len(header).to_bytes(8, "little") + header + content[end:]
    try:
        holder = [json.loads(content)]
    except ValueError:
        first, end, rest = content.partition(b"\n")
        if not end:
            raise
        return mutated(first, rng) + end + rest
    places = list(_places(holder))
    parent, key = rng.choice(places)
    match rng.randrange(6):
        case 0 if parent is not holder:
            del parent[key]
        case 1:
            other, at = rng.choice(places)
            parent[key] = json.loads(json.dumps(other[at]))
        case 2 if isinstance(parent[key], list):
            parent[key].insert(0, rng.choice([1, *parent[key]]))
        case 3 if isinstance(parent[key], dict):
            parent[key][str(rng.choice(_ODD))] = rng.choice(_ODD)
        case _:
            parent[key] = rng.choice(_TYPES.split() if key == "dtype" else _ODD)
    return json.dumps(holder[0]).encode()


def _places(parent):
    for key, value in parent.items() if isinstance(parent, dict) else enumerate(parent):
        yield parent, key
        if isinstance(value, dict | list):
            yield from _places(value)
