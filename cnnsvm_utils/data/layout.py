"""Lay one object out on 28 × 28 pixels, light on dark, as MNIST and Fashion-MNIST do.

Finding the object gives its *ink*: an array with 0 for the background and 1 for the strongest mark.
"""

import numpy as np
from PIL import Image
from scipy import ndimage

from .decoding import Blank
from .handwriting import find_digit
from .ink import bounding_box, ink_on_plain_background, large_marks, stroke_width

SIDE = 28
DIGIT_SIDE = 20
TYPICAL_INK = 0.75
WORKING_SIDE = 512  # a larger image is reduced to this first


def lay_out_digit(image: Image.Image) -> Image.Image:
    """The digit fits 20 × 20 pixels and has its centre of mass in the middle. MNIST's own are left alone."""
    if _is_like_mnist(image):
        return image
    ink, marks = find_digit(_colours(image))
    # A pen's line is uneven, and most of it is much fainter than its darkest point.
    gain = max(1, TYPICAL_INK / float(np.median(ink[marks])))
    ink = (gain * ink[bounding_box(marks)]).clip(0, 1)
    # A thin line would fade away in 20 pixels, so widen it to a tenth of the digit's size.
    radius = max(0, int((max(ink.shape) / 10 - stroke_width(marks)) / 2))
    ink = ndimage.maximum_filter(np.pad(ink, radius), 2 * radius + 1)
    small = _scaled_to(ink, DIGIT_SIDE)
    return _placed(small, SIDE / 2 - np.array(ndimage.center_of_mass(small)))


def lay_out_garment(image: Image.Image) -> Image.Image:
    """The garment fills the square. Fashion-MNIST's own images are left alone."""
    if _is_like_fashion_mnist(image):
        return image
    ink = ink_on_plain_background(_colours(image))
    if not ink.any():
        raise Blank("blank: nothing stands out from its background")
    small = _scaled_to(ink[bounding_box(large_marks(ink, 0.05))], SIDE)
    return _placed(small, (SIDE - np.array(small.shape)) / 2)


def _is_like_mnist(image: Image.Image) -> bool:
    if image.size != (SIDE, SIDE):
        return False
    grey = np.asarray(image.convert("L"))
    if grey.max() <= 127:
        return False
    size = max(grey[bounding_box(grey > 63)].shape)
    off_centre = np.abs(np.array(ndimage.center_of_mass(grey)) - SIDE / 2).max()
    return 14 <= size <= DIGIT_SIDE and off_centre < 1


def _is_like_fashion_mnist(image: Image.Image) -> bool:
    if image.size != (SIDE, SIDE):
        return False
    grey = np.asarray(image.convert("L"))
    corners = grey[:: SIDE - 1, :: SIDE - 1]
    return bool(grey.max() > 127 and (corners < 32).sum() >= 2)


def _colours(image: Image.Image) -> np.ndarray:
    image.thumbnail((WORKING_SIDE, WORKING_SIDE))
    return np.asarray(image, np.float32)


def _scaled_to(ink: np.ndarray, side: int) -> np.ndarray:
    """The ink with its proportions kept, and `side` pixels along its longer side."""
    height, width = (max(1, round(length * side / max(ink.shape))) for length in ink.shape)
    return np.asarray(Image.fromarray(ink.astype(np.float32)).resize((width, height))).clip(0)


def _placed(ink: np.ndarray, corner: np.ndarray) -> Image.Image:
    top, left = corner.round().astype(int).tolist()
    square = Image.new("L", (SIDE, SIDE))
    square.paste(Image.fromarray((255 * ink / ink.max()).round().astype(np.uint8)), (left, top))
    return square
