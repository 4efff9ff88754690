import pytest

from talewright.story.lore import Entry, Lorebook, LoreWatch, fold


def fires(entry, text):
    book = Lorebook({1: entry})
    return 1 in book.fired_by(dict(book.find_keys(fold(text))))


@pytest.mark.parametrize(
    ("key", "text", "expected"),
    [
        ("mill", "The MILL.", True),
        ("mill", "a million", False),
        ("mill", "the windmill", False),
        ("old mill", "an Old Mill's wheel", True),
        ("straße", "STRASSE", True),
        ("café", "cafe\u0301 noir", True),
        ("cafe", "cafe\u0301 noir", False),
        ("d'Arc", "d’Arc", True),
        ("маяк", "Там маякнули.", False),
        ("灯塔", "他走向灯塔的门", True),
        ("Vey", "これはVeyです", True),
        ("C++", "I like C++.", True),
        ("a.c", "abc", False),
        (" ", "a b", False),
    ],
)
def test_keys_are_whole_words_in_any_case(key, text, expected):
    assert fires(Entry(keys=[key]), text) is expected


@pytest.mark.parametrize(
    ("text", "expected"), [("The mill.", False), ("At night.", False), ("Night. The mill.", True)]
)
def test_secondary_keys_need_one_of_each(text, expected):
    assert fires(Entry(keys=["mill"], secondary_keys=["dusk", "night"]), text) is expected


def fired_at_each_step(entry, preceding, pieces, known=()):
    watch = LoreWatch(Lorebook({1: entry}), preceding, known)
    text, steps = "", []
    for piece in pieces.split("|"):
        steps.append(bool(watch.fired(text + piece, len(text))))
        text += piece
    return steps


def test_a_written_key_fires_once_its_word_is_over():
    cat = Entry(keys=["cat"])
    assert fired_at_each_step(cat, "A", " c|at| sat") == [False, False, True]
    assert fired_at_each_step(cat, "A", " cat|alogue|.") == [False, False, False]
    assert fired_at_each_step(cat, "A bob", "cat|.") == [False, False]
    assert fired_at_each_step(Entry(keys=["灯塔"]), "他", "灯|塔") == [False, True]


def test_a_key_can_begin_in_the_story_and_end_in_the_reply():
    assert fired_at_each_step(Entry(keys=["Dr. Vey"]), "It was Dr.", " Vey|.") == [False, True]


def test_the_reply_can_supply_the_key_that_the_story_lacked():
    entry = Entry(keys=["mill"], secondary_keys=["night"])
    assert fired_at_each_step(entry, "The mill", " at| night|.", ["mill"]) == [False, False, True]


def test_what_the_story_fired_does_not_fire_again():
    assert fired_at_each_step(Entry(keys=["mill"]), "The mill", " mill|.", ["mill"]) == [False] * 2
