"""Prints docs/parts.md from what each part declares in conf/."""

import json

from trpo_lab.config.declarations import OWN, built_in_parts

print("# Variants, solvers, regions and schedules\n")
print(
    "What each one reads. [Methods](methods.md) has the equations, and a task's preset may change a default."
)
print("`python scripts/parts_page.py` writes this page from the files in `conf/`.\n")
print("| Choice | Setting | Default | Range | Meaning |\n| --- | --- | --- | --- | --- |")
for choice, part in built_in_parts().items():
    uses = [
        f"{verb.capitalize()} {', '.join(f'`{key}`' for key in part[verb])}."
        for verb in ("reads", "ignores")
        if verb in part
    ]
    print(f"| `{choice}` | | | | {' '.join(uses)} |")
    for name, declared in part.get(OWN, {}).items():
        key, values = (
            f"{choice.partition('=')[0]}.{name}",
            f"{declared['type']} {declared.get('range', '')}".strip(),
        )
        print(f"| | `{key}` | {json.dumps(part[name])} | {values} | {declared['means']} |")
