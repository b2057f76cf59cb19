"""Makes up catalogues, and replies that list many of their values, of which one may be wrong or all unsourced."""

import json

from scenes import context_of, reply_of

THINGS = {
    "en": [
        "backpack, tent, headlamp, stove, compass, sleeping bag, rain jacket, flask, hammock, cooler, tarp, paddle",
        "monitor, keyboard, router, webcam, printer, dock, tablet, speaker, projector, scanner, charger, headset",
        "drill, ladder, sander, hose, wheelbarrow, chainsaw, toolbox, generator, mower, spade, workbench, pump",
        "Aster, Birch, Cobalt, Dune, Ember, Fjord, Garnet, Harbor, Indigo, Juniper, Kestrel, Lumen, Mistral, Nova",
        "A120, B45, C300, D18, E7, F220, G60, H910, K35, M500, P80, R12, T640, X9",
    ],
    "zh": [
        "背包, 帐篷, 头灯, 炉具, 睡袋, 冲锋衣, 保温杯, 吊床, 登山杖, 防潮垫, 折叠椅, 天幕",
        "显示器, 键盘, 路由器, 摄像头, 打印机, 平板, 音箱, 投影仪, 扫描仪, 充电器, 耳机, 硬盘",
        "电饭煲, 洗衣机, 冰箱, 空调, 热水器, 吸尘器, 微波炉, 加湿器, 洗碗机, 净水器, 豆浆机, 油烟机",
        "青松款, 云海款, 星河款, 晨曦款, 远山款, 清风款, 暖阳款, 碧波款, 霜叶款, 飞鸿款, 竹影款, 流光款",
    ],
}
# A field's key, how its value is written, and ways to say it.
FIELDS = {
    "en": [
        ("price", "${}", ["{} costs {}", "{} is {}", "{} sells for {}", "{} is priced at {}"]),
        ("deposit", "£{}", ["{} needs a deposit of {}", "{} has a {} deposit"]),
        ("weight", "{} kg", ["{} weighs {}", "{} has a weight of {}"]),
        ("stock", "{} units", ["{} has {} in stock", "{} is down to {}"]),
        ("warranty", "{} months", ["{} has a warranty of {}", "{} is covered for {}"]),
        ("discount", "{}%", ["{} is {} off", "{} has a {} discount"]),
    ],
    "zh": [
        ("价格", "{}元", ["{}售价{}", "{}的价格是{}", "{}卖{}", "{}只要{}"]),
        ("押金", "{}元", ["{}的押金是{}", "{}需付押金{}"]),
        ("重量", "{}公斤", ["{}重{}", "{}的重量为{}"]),
        ("库存", "{}件", ["{}还剩{}", "{}的库存有{}"]),
        ("保修", "{}个月", ["{}保修{}", "{}的保修期是{}"]),
    ],
}
ASKED = {
    "en": ["What do you have?", "Can you list them?", "Give me the details."],
    "zh": ["都有哪些？", "请列一下详情。"],
}


def sentence(lang, form, thing, value):
    return f"The {form.format(thing, value)}." if lang == "en" else f"{form.format(thing, value)}。"


def source(lang, table, fields, chance):
    """The catalogue as prose, a Markdown table or a tool's result, and the code of a fault against it."""
    shape, asked = chance.choice(["prose", "table", "tool"]), ["u", chance.choice(ASKED[lang])]
    if shape == "tool":
        items = json.dumps([{"name": thing, **row} for thing, row in table.items()], ensure_ascii=False)
        return {"turns": [asked, ["t", "list_items", {}, items]]}, "record-conflict"
    if shape == "table":
        rows = [["", *(key for key, *_ in fields)], ["---"] * (len(fields) + 1)]
        rows += [[thing, *row.values()] for thing, row in table.items()]
        text = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    else:
        forms = {key: chance.choice(ways) for key, _, ways in fields}
        text = " ".join(sentence(lang, forms[key], thing, row[key]) for thing, row in table.items() for key in row)
    return {"docs": [text], "turns": [asked][: chance.randint(0, 1)]}, "refuted"


def catalogue(chance):
    lang = chance.choice(["en", "zh"])
    stranger, *things = chance.sample(chance.choice(THINGS[lang]).split(", "), chance.randint(4, 12))
    fields = chance.sample(FIELDS[lang], chance.randint(1, 2))

    def value(key, unit):
        return unit.format(chance.randint(2, 900 if key == FIELDS[lang][0][0] else 90))

    table = {thing: {key: value(key, unit) for key, unit, _ in fields} for thing in things}
    scene, code = source(lang, table, fields, chance)
    forms = {key: chance.choice(ways) for key, _, ways in fields}
    listed = things[: chance.randint(3, len(things))] if chance.random() < 0.5 else chance.sample(things, len(things))
    said = [(thing, key, unit) for thing in listed for key, unit, _ in fields]
    lines = [sentence(lang, forms[key], thing, table[thing][key]) for thing, key, _ in said]
    at, fault = (
        chance.randrange(len(said)),
        chance.choices(["", "swap", "change", "stranger", "all"], [9, 6, 2, 1, 2])[0],
    )
    thing, key, unit = said[at]
    wrong = table[chance.choice(things)][key] if fault == "swap" else value(key, unit)
    if fault == "all":
        scene, lines = {"turns": scene["turns"][:1]}, [f"⟦unsupported|{line}⟧" for line in lines]
    elif fault == "stranger":
        lines[at] = f"⟦unsupported|{sentence(lang, forms[key], stranger, wrong)}⟧"
    elif fault and wrong != table[thing][key]:
        lines[at] = sentence(lang, forms[key], thing, f"⟦{code}|{wrong}⟧")
    reply = "\n".join(f"- {line}" for line in lines) if chance.random() < 0.4 else (" " * (lang == "en")).join(lines)
    return {"id": "catalogue", "lang": lang, **reply_of(reply), "context": context_of(scene)}
