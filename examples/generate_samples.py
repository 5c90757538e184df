"""Writes a small tree and a small boosted model to `generated`, in each language and in SQL."""

from pathlib import Path

import treerules as tr

HERE = Path(__file__).parent
ENDINGS = {"python": "py", "javascript": "mjs", "java": "java", "c": "c", "go": "go"}


def samples():
    models = {
        "Species": tr.fit(HERE / "data" / "penguins.csv", "species", tr.Cart(max_depth=2)),
        "Boosted": tr.load(HERE / "data" / "boosted.json"),
    }
    files = {}
    for name, model in models.items():
        for language, ending in ENDINGS.items():
            own = name if language == "java" else name.lower()
            files[f"{own}.{ending}"] = tr.to_code(model, language, name=own)
        outputs = ["prediction", "probability"]
        files[f"{name.lower()}.sql"] = tr.to_select(model, "postgres", "penguins", outputs=outputs) + "\n"
    return files


if __name__ == "__main__":
    (HERE / "generated").mkdir(exist_ok=True)
    for name, text in samples().items():
        (HERE / "generated" / name).write_text(text, encoding="utf-8")
