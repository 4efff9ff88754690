import json
from typing import get_args

from talewright.settings import Settings
from talewright.settings_form import describe_settings
from tools.settings_reference import PAGE, render

FORM = json.loads(json.dumps(describe_settings()))
FIELDS = FORM["schema"]["properties"]


def test_every_setting_is_in_one_group_with_a_title_of_its_own_and_help():
    grouped = [name for group in FORM["groups"] for name in group["settings"]]
    assert sorted(grouped) == sorted(Settings.model_fields)
    assert len({field.title for field in Settings.model_fields.values()}) == len(grouped)
    assert all(field["description"].endswith(".") for field in FIELDS.values())


def test_every_choice_has_a_label():
    for name, field in Settings.model_fields.items():
        if "enum" in FIELDS[name]:
            values = [option["value"] for option in FIELDS[name]["x-options"]]
            assert sorted(values) == sorted(get_args(field.annotation))


def test_a_slider_offers_only_valid_values_and_has_the_default_among_them():
    for name, field in FIELDS.items():
        if slider := field.get("x-slider"):
            ends = [getattr(Settings(**{name: slider[end]}), name) for end in ("min", "max")]
            assert ends[0] <= field["default"] <= ends[1]


def test_a_preset_undoes_any_other_and_leaves_the_writers_words_alone():
    mine = Settings(phrase_biases=[{"phrase": "owl", "score": 1.0}], banned_token_ids=[1])
    steady, *others = FORM["presets"]
    for preset in others:
        changed = mine.changed(preset["values"])
        assert changed != mine == changed.changed(steady["values"])


def test_the_page_is_up_to_date():
    page = PAGE.read_text(encoding="utf-8")
    assert page == render(page), "Run `python -m tools.settings_reference`."
