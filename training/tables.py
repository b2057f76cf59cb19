"""Fills the schemas in `tables.jsonl.gz` with random values, and makes replies that may quote the wrong cell."""

import gzip
import json
from pathlib import Path

from scenes import context_of, reply_of

SCHEMAS = [
    json.loads(line) for line in gzip.decompress(Path(__file__).with_name("tables.jsonl.gz").read_bytes()).splitlines()
]


def drawn(column, chance):
    return chance.choice(column["choices"]) if "choices" in column else chance.randint(*column["range"])


def sentence(lang, clause):
    return f"{clause[0].upper()}{clause[1:]}. " if lang == "en" else f"{clause}。"


def source(schema, columns, table, chance):
    """The table in one of the forms that a context has it in, and the code of a fault against it."""
    shape = chance.choices(["rows", "columns", "tool", "named", "prose"], [6, 2, 5, 3, 3])[0]
    if shape == "tool":
        keys = [schema["key"], *(column["key"] for column in columns)]
        items = [dict(zip(keys, [name, *values], strict=True)) for name, values in table.items()]
        return {"turns": [["t", f"get_{schema['key']}", {}, json.dumps(items, ensure_ascii=False)]]}, "record-conflict"
    grid = [[schema["head"], *(column["head"] for column in columns)]]
    for name, values in table.items():
        grid.append([name, *(c.get("cell", "{}").format(value) for c, value in zip(columns, values, strict=True))])
    if shape == "prose":
        ways = [chance.choice(column["says"]) for column in columns]
        clauses = ([way.format(v, row=name) for way, v in zip(ways, table[name], strict=True)] for name in table)
        lines = ["".join(sentence(schema["lang"], clause) for clause in own) for own in clauses]
    elif shape == "named":
        lines = ["; ".join(map(": ".join, zip(grid[0], row, strict=True))) for row in grid[1:]]
    else:
        head, *rows = grid if shape == "rows" else zip(*grid, strict=True)
        lines = [f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows)]
    return {"docs": ["\n".join(lines)], "turns": []}, "refuted"


def wrong_value(columns, table, name, at, chance):
    """A value from a like column of the same row, from another row, or from nowhere; None if it is the right one."""
    column = columns[at]
    alike = [
        value
        for other, value in zip(columns, table[name], strict=True)
        if other is not column and other.get("choices") == column.get("choices")
    ]
    pools = [alike, [values[at] for values in table.values()], [drawn(column, chance)]]
    pool = [value for value in chance.choices(pools, [6, 3, 1])[0] if value != table[name][at]]
    return chance.choice(pool) if pool else None


def table_case(schema, chance):
    lang = schema["lang"]
    columns = chance.sample(schema["columns"], chance.randint(3, len(schema["columns"])))
    names = chance.sample(schema["rows"], chance.choice([2, 2, 3, 3, 4, 5, 8]))
    table = {name: [drawn(column, chance) for column in columns] for name in names}
    scene, code = source(schema, columns, table, chance)
    topic = chance.choice(names)
    if chance.random() < 0.6:
        scene["turns"].insert(0, ["u", chance.choice(schema["asks"]).format(row=topic)])
    said = chance.sample(range(len(columns)), chance.randint(1, 3))
    faulty = chance.choice(said) if chance.random() < 0.6 else None
    reply = ""
    for at in said:
        name = topic if chance.random() < 0.8 else chance.choice(names)
        wrong = wrong_value(columns, table, name, at, chance) if at == faulty else None
        value = table[name][at] if wrong is None else f"⟦{code}|{wrong}⟧"
        reply += sentence(lang, chance.choice(columns[at]["says"]).format(value, row=name))
    return {"id": "table", "lang": lang, **reply_of(reply.strip()), "context": context_of(scene)}
