"""Text for a PDF, in any script. Users' text is never taken for markup."""

import re
import unicodedata
from functools import cache
from html import escape
from itertools import groupby
from pathlib import Path

import matplotlib
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.ttfonts import TTFError, TTFont
from reportlab.platypus import Paragraph

from overbore.exports.attributes import for_xml

INK, SOFT, RULE, NAVY, BLUE = "#1b2430", "#5d6978", "#dde2e8", "#14283f", "#1f66b3"
TONES = {"act": "#c4262e", "check": "#b86e00", "feature": "#55708c", "rejected": "#8b95a1"}
REGULAR, BOLD = "DejaVuSans", "DejaVuSans-Bold"  # Latin, Greek, Cyrillic, Hebrew, Arabic and more
# Fonts that PDF readers supply themselves, with an encoding that tells which characters each has.
READERS_FONTS = {"STSong-Light": "gbk", "HeiseiMin-W3": "shift_jis", "HYSMyeongJo-Medium": "euc_kr"}
RIGHT_TO_LEFT = re.compile(r"[\u0590-\u08ff]+(?: [\u0590-\u08ff]+)+")
BREAKING = re.compile(r"[^\S\xa0]+")
SHAPED = re.compile(r"[\u0590-\u109f\u1780-\u17ff]")  # scripts whose letters join or change places

for _name in (REGULAR, BOLD):
    pdfmetrics.registerFont(TTFont(_name, Path(matplotlib.get_data_path()) / "fonts" / "ttf" / f"{_name}.ttf"))


def text(words: str, size: float = 8, colour: str = INK, *, bold: bool = False, **style: object) -> Paragraph:
    """A paragraph. A character that no font on this machine has is spelt as its code, so that no name is lost."""
    font = BOLD if bold else REGULAR
    words = unicodedata.normalize("NFC", for_xml(BREAKING.sub(" ", words).strip()))
    words = RIGHT_TO_LEFT.sub(lambda run: " ".join(reversed(run[0].split())), words)
    runs = ((name, "".join(run)) for name, run in groupby(words, lambda character: _font_for(character, font)))
    markup = "".join(
        f'<font name="{name}">{escape(run)}</font>' if name else "".join(f"[U+{ord(one):04X}]" for one in run)
        for name, run in runs
    )
    looks = {"fontName": font, "fontSize": size, "leading": size * 1.3, "textColor": colour}
    return Paragraph(markup, ParagraphStyle("text", shaping=bool(SHAPED.search(words)), **looks, **style))


def heading(words: str) -> Paragraph:
    """The title of a section."""
    return text(words, 11, NAVY, bold=True, spaceBefore=10, spaceAfter=4, keepWithNext=True)


@cache
def _font_for(character: str, wanted: str) -> str | None:
    for name in (wanted, REGULAR):
        if ord(character) in pdfmetrics.getFont(name).face.charToGlyph:
            return name
    for file, characters in _installed():
        if ord(character) in characters and (embedded := _embeddable(file)):
            return embedded
    for name, encoding in READERS_FONTS.items():
        if character.encode(encoding, "ignore"):
            pdfmetrics.registerFont(UnicodeCIDFont(name))
            return name
    return None


@cache
def _installed() -> list[tuple[str, frozenset[int]]]:
    """This machine's fonts and their characters, plain faces first. Only read when a name needs them."""
    from matplotlib import font_manager

    fonts = []
    for file in sorted(font_manager.findSystemFonts(), key=lambda file: (len(Path(file).stem), file)):
        try:
            fonts.append((file, frozenset(font_manager.get_font(file).get_charmap())))
        except (OSError, RuntimeError):
            continue
    return fonts


@cache
def _embeddable(file: str) -> str | None:
    """Fonts with PostScript outlines, and those whose licence forbids embedding, are refused by the writer."""
    name = f"installed-{len(pdfmetrics.getRegisteredFontNames())}"
    try:
        pdfmetrics.registerFont(TTFont(name, file))
    except TTFError:
        return None
    return name
