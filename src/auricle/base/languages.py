"""Language codes and names, and the ways that people write them."""

from auricle.errors import OptionError

LANGUAGES = {
    "af": "afrikaans", "am": "amharic", "ar": "arabic", "as": "assamese", "az": "azerbaijani",
    "ba": "bashkir", "be": "belarusian", "bg": "bulgarian", "bn": "bengali", "bo": "tibetan",
    "br": "breton", "bs": "bosnian", "ca": "catalan", "cs": "czech", "cy": "welsh", "da": "danish",
    "de": "german", "el": "greek", "en": "english", "es": "spanish", "et": "estonian",
    "eu": "basque", "fa": "persian", "fi": "finnish", "fo": "faroese", "fr": "french",
    "gl": "galician", "gu": "gujarati", "ha": "hausa", "haw": "hawaiian", "he": "hebrew",
    "hi": "hindi", "hr": "croatian", "ht": "haitian creole", "hu": "hungarian", "hy": "armenian",
    "id": "indonesian", "is": "icelandic", "it": "italian", "ja": "japanese", "jw": "javanese",
    "ka": "georgian", "kk": "kazakh", "km": "khmer", "kn": "kannada", "ko": "korean",
    "la": "latin", "lb": "luxembourgish", "ln": "lingala", "lo": "lao", "lt": "lithuanian",
    "lv": "latvian", "mg": "malagasy", "mi": "maori", "mk": "macedonian", "ml": "malayalam",
    "mn": "mongolian", "mr": "marathi", "ms": "malay", "mt": "maltese", "my": "burmese",
    "ne": "nepali", "nl": "dutch", "nn": "nynorsk", "no": "norwegian", "oc": "occitan",
    "pa": "punjabi", "pl": "polish", "ps": "pashto", "pt": "portuguese", "ro": "romanian",
    "ru": "russian", "sa": "sanskrit", "sd": "sindhi", "si": "sinhala", "sk": "slovak",
    "sl": "slovenian", "sn": "shona", "so": "somali", "sq": "albanian", "sr": "serbian",
    "su": "sundanese", "sv": "swedish", "sw": "swahili", "ta": "tamil", "te": "telugu",
    "tg": "tajik", "th": "thai", "tk": "turkmen", "tl": "tagalog", "tr": "turkish", "tt": "tatar",
    "uk": "ukrainian", "ur": "urdu", "uz": "uzbek", "vi": "vietnamese", "yi": "yiddish",
    "yo": "yoruba", "yue": "cantonese", "zh": "chinese",
}  # fmt: skip
"""The English name for each code that options and transcripts use. A recogniser may know fewer."""
_OTHER_NAMES = {
    "bangla": "bn", "castilian": "es", "farsi": "fa", "fil": "tl", "filipino": "tl",
    "flemish": "nl", "haitian": "ht", "iw": "he", "jv": "jw", "letzeburgesch": "lb",
    "mandarin": "zh", "moldavian": "ro", "moldovan": "ro", "myanmar": "my", "nb": "no",
    "panjabi": "pa", "pushto": "ps", "sinhalese": "si", "slovene": "sl", "valencian": "ca",
}  # fmt: skip
_CODES = {code: code for code in LANGUAGES} | {n: c for c, n in LANGUAGES.items()} | _OTHER_NAMES
# Country codes that are often typed for a language.
_MISTAKES = {"jp": "ja", "cn": "zh", "kr": "ko", "gr": "el", "dk": "da", "cz": "cs", "ua": "uk"}


def language_code(name: str) -> str:
    """The code in `LANGUAGES` for a code (`en`), a tag (`en-US`) or an English name (`English`)."""
    key = name.strip().lower().replace("_", "-").partition("-")[0]
    if key in _CODES:
        return _CODES[key]
    if meant := _MISTAKES.get(key):
        raise OptionError(f"unknown language {name!r}; {LANGUAGES[meant].title()} is {meant!r}")
    raise OptionError(
        f"unknown language {name!r}; give a code such as en, or a name such as German"
    )


def language_name(code: str) -> str:
    """The English name of a language, for messages."""
    return LANGUAGES[code].title()


def script_of(code: str) -> str:
    """The word that the Unicode names of a European language's letters begin with."""
    if code in ("be", "bg", "mk", "ru", "uk"):
        return "CYRILLIC"
    return "GREEK" if code == "el" else "LATIN"
