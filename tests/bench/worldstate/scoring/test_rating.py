import json
import re

import pytest

from stateworld.core import StateworldError


def sheet_of(page):
    return json.loads(re.search(r'<script id="sheet"[^>]*>(.*?)</script>', page.read_text(encoding="utf-8"))[1])


def key_of(run, sheet):
    return json.loads((run / "rating-keys" / f"{sheet['id']}.json").read_bytes())["items"]


def export(run, rater, endings, saved="1"):
    """A rater who sees each clip end "a", "b" or "u", and sees nothing else happen. "." leaves a clip unrated."""
    sheet = sheet_of(run / "rate.html")
    key, answers = key_of(run, sheet), {}
    for item in sheet["items"]:
        seen = [endings.split()[int(clip[1:3])]["AB".index(clip[-1])] for clip in key[item["id"]]["clips"]]
        if "." not in seen:
            answers[item["id"]] = [q["options"].index(reply(q["text"], seen)) for q in item["questions"]]
    file = run.parent / "exports" / f"{rater}-{saved}.json"
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps({"format": 1, "sheet": sheet["id"], "rater": rater, "saved": saved, "answers": answers}))
    return file


def reply(question, seen):
    if "moment" in question:
        return "Yes" if seen == ["a" if "red" in question else "b"] else "No"
    if "switch" in question:
        return "Yes"
    if "u" in seen:
        return "I cannot tell"
    if len(seen) == 2:
        return "In the same way" if seen[0] == seen[1] else "In different ways"
    return "All is red" if seen == ["a"] else "All is blue"


@pytest.fixture
def run(bench):
    run = bench.run("secret-model", "a+b+ a+b+ b-b+ a+u+")
    bench.film(run, frames=2)
    (run / "manifest.json").write_text('{"model": "secret-model"}')
    (run / "rating-keys").mkdir()
    (run / "rating-keys/secret.json").write_text('"a secret"')
    bench.call("rate", run)
    return run


def test_the_page_tells_nothing_of_sides_models_or_expected_answers(bench, run):
    source = re.sub(r"base64,[\w+/=]+", "", (run / "rate.html").read_text(encoding="utf-8"))
    assert not re.search(r"secret|c0\d-[AB]|\"c0\d\"|OVER|UNDER|wiring|umpire|expected|forbidden|counter", source)
    sheet = sheet_of(run / "rate.html")
    key, clips = key_of(run, sheet), sheet["items"][:8]
    order = [key[item["id"]]["subject"] for item in clips]
    assert order != sorted(order)
    assert [len(item["videos"]) for item in sheet["items"]] == [1] * 8 + [2] * 4
    assert len({frozenset(question["text"] for question in item["questions"]) for item in clips}) == 1
    firsts = {(clip[-1], item["questions"][1]["options"][0]) for clip, item in zip(order, clips, strict=True)}
    assert len(firsts) == 4
    assert {key[item["id"]]["clips"][0][-1] for item in sheet["items"][8:]} == {"A", "B"}

    assert bench.json("rate", run)["sheet"] == sheet["id"]
    (run / "rating-keys/secret.json").unlink()
    assert bench.json("rate", run, "--sample", 2) | {"page": "", "sheet": ""} == {
        "page": "",
        "sheet": "",
        "clips": 4,
        "pairs": 2,
    }
    assert not sheet_of(run / "rate.html")["videos"].keys() & sheet["videos"].keys()


def test_agreement_with_three_raters(bench, run):
    export(run, "one", "ab ab ab ab")
    export(run, "two", "ab ab bb aa")
    exports = export(run, "three", "ab ab ab a.").parent
    found = bench.json("agreement", run, exports)
    assert found == json.loads((run / "agreement.json").read_bytes())
    # The judge gives 6 expected, 1 forbidden and 1 unclear, and "two" 6 and 2: kappa is (56 - 38) / (64 - 38).
    assert found["by_rater"]["two"]["outcome"]["agreed"]["rate"] == 7 / 8
    assert found["by_rater"]["two"]["outcome"]["kappa"] == 0.6923
    assert found["by_rater"]["two"]["strict"]["kappa"] == 1
    assert found["by_rater"]["one"]["action"]["kappa"] is None
    assert found["ties"] == {"outcome": 1, "counter": 1, "strict": 1, "action": 0, "pair": 1}
    counts = {topic: (each["agreed"]["count"], each["agreed"]["total"]) for topic, each in found["majority"].items()}
    assert counts == {"outcome": (6, 7), "counter": (6, 7), "strict": (6, 7), "action": (8, 8), "pair": (2, 3)}
    assert {"subject": "c02-A", "topic": "outcome", "judge": "forbidden", "majority": "expected"} in found["disputes"]
    between = {tuple(each["raters"]): each["topics"]["outcome"]["agreed"]["rate"] for each in found["between_raters"]}
    assert between == {("one", "three"): 1, ("one", "two"): 0.75, ("three", "two"): 0.8571}
    said = bench.call("agreement", run, exports).stdout
    assert re.search(r"The judge and two\n.*\nEnding +87.5% .* 7 of 8 +0.69", said)
    assert "Strict is 85.7% by the judge and 100.0% by people" in said


def test_a_later_export_wins_and_a_changed_clip_is_left_out(bench, run):
    files = export(run, "one", "ab ab .. ..", saved="2"), export(run, "one", "ba .. bb ..", saved="1")
    (run / "videos/c01-A.mp4").write_bytes((run / "videos/c01-B.mp4").read_bytes())
    found = bench.json("agreement", run, *files)
    assert [found["majority"]["outcome"]["agreed"][key] for key in ("count", "total")] == [5, 5]
    assert "changed since they were rated are left out: c01-A" in found["warnings"][-1]


def test_exports_that_do_not_fit_are_named(bench, run):
    file = export(run, "one", "ab .. .. ..")
    good = json.loads(file.read_bytes())
    for change, message in [
        ({"sheet": "0123"}, "these ratings are not of"),
        ({"sheet": "../manifest"}, "not a file that the rating page exported"),
        ({"answers": {"stranger": [0]}}, "do not fit the page"),
        ({"answers": {id_: [7] * len(choices) for id_, choices in good["answers"].items()}}, "do not fit the page"),
        ({"answers": {}}, "no answers to use"),
    ]:
        file.write_text(json.dumps(good | change))
        with pytest.raises(StateworldError, match=message):
            bench.call("agreement", run, file)
    with pytest.raises(StateworldError, match="nothing to rate"):
        bench.call("rate", bench.run("bare", "a+b+"))
