"""Fits the weights by which OCR names a script that it cannot read: python scripts/fit_scripts.py

Lines are drawn from Babel's names of countries, languages, currencies and months, in the fonts that `fc-list` finds
for each language, and then worn. It needs the Noto and DejaVu fonts, and a Pillow with Raqm.
"""

import json
import random
import subprocess
from pathlib import Path

import cv2
import numpy as np
from babel import Locale
from PIL import Image, ImageDraw, ImageFont
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from quoth.parsers.ocr import scripts
from quoth.parsers.ocr.engine import load_engine, strip_of

LANGUAGES = {
    scripts.READABLE: "en en en en de fr es pl tr cs fi pt zh ja",
    "Greek": "el",
    "Cyrillic": "ru ru uk bg",
    "Arabic": "ar ar fa ur",
    "Hebrew": "he",
    "Korean": "ko",
    "Thai": "th",
    "Devanagari": "hi mr",
    "Bengali": "bn",
    "Tamil": "ta",
    "Telugu": "te",
    "Gujarati": "gu",
    "Armenian": "hy",
    "Georgian": "ka",
    "Ethiopic": "am",
    "Khmer": "km",
}
LINES = {scripts.READABLE: 6000, "Cyrillic": 1600, "Greek": 800, "Arabic": 600}
OTHERS = 300


def fonts_for(language: str) -> list[str]:
    tag = "zh-cn" if language == "zh" else language
    listed = subprocess.run(["fc-list", f":lang={tag}", "-f", "%{file}\n"], capture_output=True, text=True, check=True)
    return sorted({path for path in listed.stdout.splitlines() if path.endswith(("tf", "ttc"))})


def words_of(language: str) -> list[str]:
    locale = Locale(language)
    tables = locale.territories, locale.languages, locale.currencies, locale.months["format"]["wide"]
    return sorted({word for table in tables for name in table.values() for word in name.split()})


def figure(rng: random.Random) -> str:
    a, b, c = rng.randrange(100), rng.randrange(100), rng.randrange(100_000)
    return rng.choice(
        [f"{c:,}.{a:02}", f"{a}/{b}/{c}", f"({a})", f"{c}-{a}X", f"${a}.{b}", f"#{c}", f"{a}% *", f"{a}:{b}"]
    )


def worn(text: str, font: str, rng: random.Random) -> np.ndarray:
    face = ImageFont.truetype(font, size := rng.randrange(13, 40))
    left, top, right, bottom = face.getbbox(text)
    margin = round(size * rng.uniform(0.1, 0.4))
    picture = Image.new("L", (int(right - left) + 2 * margin, int(bottom - top) + 2 * margin), rng.randrange(190, 256))
    ImageDraw.Draw(picture).text((margin - left, margin - top), text, rng.randrange(120), face)
    pixels: np.ndarray = cv2.resize(np.asarray(picture), None, fx=rng.uniform(0.7, 1.2), fy=1).astype(np.float32)
    pixels = cv2.GaussianBlur(pixels, (0, 0), size * rng.uniform(0.005, 0.05))
    pixels = pixels + np.random.default_rng(rng.randrange(2**32)).normal(0, rng.choice([0, 5, 12, 25]), pixels.shape)
    height, width = pixels.shape
    rgb = cv2.cvtColor(pixels.clip(0, 255).astype(np.uint8), cv2.COLOR_GRAY2RGB)
    return strip_of(rgb, np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32))


def lines(name: str, rng: random.Random) -> list[np.ndarray]:
    languages, strips = LANGUAGES[name].split(), []
    sources = {language: (words_of(language), fonts_for(language)) for language in languages}
    for _ in range(LINES.get(name, OTHERS)):
        language = rng.choice(languages)
        words, fonts = sources[language]
        chosen = rng.sample(words, rng.randrange(1, 5))
        if name == scripts.READABLE:
            chosen = [figure(rng) if rng.random() < 0.25 else word for word in chosen]
            chosen = [word[: rng.randrange(2, 9)] for word in chosen] if rng.random() < 0.2 else chosen
        elif rng.random() < 0.4:  # short words among figures, as in a form
            chosen = [each for word in chosen for each in (word[: rng.randrange(2, 9)], str(rng.randrange(3000)))]
        text = " ".join(chosen)
        strip = worn(text.upper() if rng.random() < 0.3 and language != "ka" else text, rng.choice(fonts), rng)
        # Which way is up cannot be told from a script that is not read.
        strips.append(strip[::-1, ::-1].copy() if name != scripts.READABLE and rng.random() < 0.3 else strip)
    return strips


def main() -> None:
    rng, features, names = random.Random(0), list[np.ndarray](), []
    for name in LANGUAGES:
        readings = load_engine().read(lines(name, rng))
        features += (scripts.features_of(reading)[:-1] for reading in readings)
        names += [name] * len(readings)
    scaler = StandardScaler().fit(features)
    scaled, labels, held = scaler.transform(features), np.array(names), np.arange(len(names)) % 10 == 0
    model = LogisticRegression(C=0.3, max_iter=3000).fit(scaled[~held], labels[~held])
    for name in LANGUAGES:
        own = held & (labels == name)
        print(f"{name}: {model.score(scaled[own], labels[own]):.0%} of the lines that were held out")
    weights = model.coef_ / scaler.scale_
    rows = np.c_[weights, model.intercept_ - weights @ scaler.mean_].round(4).tolist()
    written = (f"{json.dumps(name)}: {json.dumps(row)}" for name, row in zip(model.classes_, rows, strict=True))
    Path(scripts.__file__).with_suffix(".json").write_text("{\n" + ",\n".join(written) + "\n}\n")


if __name__ == "__main__":
    main()
