from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from auricle import Segment, Transcript, editing
from tests.editing.made_up import agrees, talk, times

CLEANED = {
    "en": """
        Um, I, uh, think so. | I think so.
        Well, um, we left, uh. | Well, we left.
        So uh I I went to the, the store. | So I went to the store.
        I, I, I don't know. | I don't know.
        It it was in the in the garden. | It was in the garden.
        We were, we were going home. | We were going home.
        I wen- I went there. | I went there.
        Th- the w-w-whole thing b-but not that. | The whole thing but not that.
        I saw the— I met her once. | I met her once.
        And th the rest, erm, hmm, stayed. | And the rest, stayed.
        What about, um? | What about?
        I uh I was there. | I was there.
    """,
    "de": """
        Ähm, ich, äh, ich war um acht da. | Ich war um acht da.
        Wir wir haben eine eine Idee. | Wir haben eine Idee.
        Das ist, das ist ge- gestern passiert. | Das ist gestern passiert.
    """,
    "es": """
        Eh, yo yo creo que, em, sí. | Yo creo que sí.
        ¿Eh, qué es la la casa? | ¿Qué es la casa?
        Es una pre- pregunta. | Es una pregunta.
    """,
    "fr": """
        Euh, je je pense que, euh, oui. | Je pense que oui.
        C'est c'est une une idée, heu. | C'est une idée.
    """,
}
MEANT = {
    "en": """
        She had had enough, and it was very, very cold.
        I know that that is true. What it is is a trap. No, no, no.
        Uh-huh. Hmm. Mm-hmm. Uh huh. Uh oh. Nice, eh?
        She went to the ER with a 5 mm cut. To err is human. He said "um" twice.
        I told you you were right, and I like it, it is good.
        A friend of a friend of mine went on and on and on.
        If you can, you can go. So do I, I think. I know, I know.
        He said he said nothing. Plan A, a good one, is the one I talked to to get it.
        The pre- and post-war T-test was so-so, so re-read it. Bye-bye.
        Call 5 5 5 1 1 2 in Bora Bora, New York, New York.
        I love her— I really do.
    """,
    "de": """
        Er kommt um acht, das ist eh klar.
        Die Frau, die die Zeitung liest, weiß, dass das das Beste ist, wenn sie sie sieht.
        Das weiß ich, ich war da. Ein- und Ausgang sind sehr, sehr eng.
    """,
    "es": """
        Este libro es muy, muy bueno, ¿eh? Pues sí, sí. Lo que es es esto.
    """,
    "fr": """
        Nous nous levons et vous vous couchez très, très tard. Eh bien, oui.
    """,
}


def cases(texts):
    return [
        (code, line.strip()) for code, text in texts.items() for line in text.strip().splitlines()
    ]


@pytest.mark.parametrize(("language", "case"), cases(CLEANED))
def test_what_was_not_meant_goes(language, case):
    said, expected = case.split(" | ")
    found = editing.clean(talk(f"Ann> {said}", language=language))
    assert found.text == expected
    assert agrees(found)


@pytest.mark.parametrize(("language", "text"), cases(MEANT))
def test_what_may_be_meant_stays(language, text):
    assert editing.clean(talk(text, language=language)).text == text


def test_words_keep_their_times_and_an_empty_segment_goes():
    before = talk("Ann> Um, we, uh, left", "Bo> Uh.")
    (segment,) = (found := editing.clean(before)).segments
    assert times(found) == {"We": times(before)["we,"], "left": times(before)["left"]}
    assert (segment.start, found.turns) == (1.5, before.turns)


def test_each_segment_goes_by_its_own_language_or_by_that_of_the_text():
    english, german = talk("We, um, left.", "Er kommt, äh, um acht.").segments
    mixed = Transcript((english, replace(german, language="de")), language="en")
    assert editing.clean(mixed).text == "We left. Er kommt, um acht."
    subtitles = Transcript((Segment(0, 3, "Ähm, er kommt morgen um acht Uhr nach Hause."),))
    assert editing.clean(subtitles).segments == (
        Segment(0, 3, "Er kommt morgen um acht Uhr nach Hause."),
    )


def test_a_language_without_lists_is_named():
    notes = []
    found = editing.clean(talk("Tenho, ehm, um gato.", language="pt"), report=notes.append)
    assert (found.text, "Portuguese" in notes[0]) == ("Tenho, um gato.", True)


WORDS = "I the um, uh Uh. cat cat, dog. - … th- I, and 7 ¿ a"


@given(st.lists(st.sampled_from(WORDS.split()), min_size=1))
def test_no_content_word_is_lost(words):
    found = editing.clean(talk(" ".join(words)))
    assert agrees(found)
    assert [found.text.lower().count(x) for x in ("cat", "dog", "7")] == [
        " ".join(words).count(x) for x in ("cat", "dog", "7")
    ]
