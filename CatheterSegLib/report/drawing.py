"""Marks on a picture of echo. Each has a black edge, so that it shows on white and on black."""

from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from io import BytesIO

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy.ndimage import binary_dilation

from ..core.result import instrument_colour

Colour = tuple[int, ...]

SIDE_PIXELS = 440
WHITE = (255, 255, 255)
_SCALE_BAR_MM = 10


class Canvas:
    """A picture whose places are (column, row) in the array that it was enlarged from."""

    def __init__(self, pixels: np.ndarray, pixel_mm: float, width: int = SIDE_PIXELS) -> None:
        self._zoom, self._pixel_mm = width / pixels.shape[1], pixel_mm
        size = width, round(self._zoom * len(pixels))
        self.image = Image.fromarray(pixels).resize(size, Image.Resampling.BICUBIC).convert("RGB")
        self._draw = ImageDraw.Draw(self.image)

    @classmethod
    def of_grey(cls, grey: np.ndarray, pixel_mm: float, width: int = SIDE_PIXELS) -> "Canvas":
        """From levels between 0 and 1."""
        return cls((255 * grey).round().astype(np.uint8), pixel_mm, width)

    def outline(self, inside: np.ndarray, colour: Colour) -> None:
        """Just outside the places where `inside` is over a half, so that it hides none of them."""
        larger = Image.fromarray(inside).resize(self.image.size, Image.Resampling.BICUBIC)
        is_inside = np.asarray(larger) > 0.5
        for width, fill in ((3, (0, 0, 0)), (2, colour)):
            ring = binary_dilation(is_inside, iterations=width) & ~is_inside
            self.image.paste(fill, mask=Image.fromarray(ring))

    def line(self, places: np.ndarray, colour: Colour) -> None:
        """Through the places."""
        for width, fill in ((4, "black"), (2, colour)):
            self._draw.line(self._pixels(places), fill, width)

    def dots(self, places: np.ndarray, colour: Colour, radius: float = 1.5) -> None:
        """One at each place. The radius is in the picture's pixels."""
        for x, y in self._pixels(places):
            for size, fill in ((radius + 1, "black"), (radius, colour)):
                self._draw.ellipse((x - size, y - size, x + size, y + size), fill)

    def ring(self, place: np.ndarray, colour: Colour, text: str = "", side: int = 1) -> None:
        """Around a place, which stays visible. The text is to the right, or with -1 the left."""
        ((x, y),) = self._pixels(place)
        for size, width, fill in ((14, 4, "black"), (13, 2, colour)):
            self._draw.ellipse((x - size, y - size, x + size, y + size), None, fill, width)
        self._write((x + 19 * side, y), text, WHITE, "lm" if side > 0 else "rm")

    def cross(self, place: np.ndarray, text: str) -> None:
        """With an open middle. A place outside the picture is marked at its edge, and says so."""
        inner = place.clip(14 / self._zoom, (np.array(self.image.size) - 14) / self._zoom)
        is_outside = np.abs(inner - place).max() > 14 / self._zoom
        if not is_outside:
            for way in np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]]) / self._zoom:
                self.line(place + np.outer([3, 9], way), WHITE)
        ((x, y),) = self._pixels(inner)
        side = 1 if x < self.image.width / 2 else -1
        text += " (outside)" * bool(is_outside)
        self._write((x + 14 * side, y), text, WHITE, "lm" if side > 0 else "rm")

    def title(self, text: str) -> None:
        """In the top left corner."""
        self._write((8, 6), text, WHITE, "la")

    def scale_bar(self) -> None:
        """In the bottom left corner."""
        y = self.image.height - 12
        ends = np.array([[10, y], [10 + _SCALE_BAR_MM * self._zoom / self._pixel_mm, y]])
        self.line(ends / self._zoom - 0.5, WHITE)
        self._write((ends[1, 0] + 6, y), f"{_SCALE_BAR_MM} mm", WHITE, "lm")

    def _write(self, xy: tuple[float, float], text: str, colour: Colour, anchor: str) -> None:
        self._draw.text(xy, text, colour, _font(), anchor, stroke_width=2, stroke_fill="black")

    def _pixels(self, places: np.ndarray) -> list[tuple[float, float]]:
        return [(x, y) for x, y in (np.reshape(places, (-1, 2)) + 0.5) * self._zoom]


def colour_of(label: int) -> Colour:
    """An instrument's, from 0 to 255."""
    return tuple(round(255 * part) for part in instrument_colour(label))


def side_by_side(images: Sequence[Image.Image]) -> Image.Image:
    """Images of one height as one."""
    return Image.fromarray(np.hstack(list(map(np.asarray, images))))


def data_url(images: Sequence[Image.Image], durations_ms: Sequence[int] = ()) -> str:
    """A picture as a page can hold it, or with `durations_ms` a clip that repeats."""
    file = BytesIO()
    if durations_ms:
        options = {"append_images": images[1:], "duration": list(durations_ms), "method": 0}
        images[0].save(file, "WEBP", save_all=True, quality=75, **options)
    else:
        images[0].save(file, "JPEG", quality=90, subsampling=0)
    kind = "webp" if durations_ms else "jpeg"
    return f"data:image/{kind};base64,{b64encode(file.getvalue()).decode()}"


@cache
def _font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(14)
