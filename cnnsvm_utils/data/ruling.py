"""Find the printed lines of ruled paper, squared paper and boxes, and take them out of the ink."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from .ink import FAINTEST

STEEPEST = 0.27  # the slope of a page that is turned by 15 degrees
SHORTEST = 0.3  # of the image's shorter side
ACROSS = np.arange(-12, 13)  # the distances from a line's middle at which its ink is measured


@dataclass(frozen=True, eq=False)
class Line:
    """A thin straight line: the `rows` and `columns` of its middle, and its ink at each distance ACROSS."""

    is_vertical: bool
    rows: np.ndarray
    columns: np.ndarray
    profile: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def width(self) -> int:
        return int((self.profile > self.profile.max() / 2).sum())

    def distance_to(self, row: int, column: int) -> float:
        return float(np.hypot(self.rows - row, self.columns - column).min())

    def draw_on(self, layer: np.ndarray) -> None:
        """Draw it one pixel wider on each side than it was measured, since no real line is quite straight."""
        rows, columns = self.rows, self.columns
        if self.is_vertical:
            layer, rows, columns = layer.T, columns, rows
        band = (rows + ACROSS[:, None]).clip(0, len(layer) - 1), columns
        np.maximum.at(layer, band, ndimage.maximum_filter1d(self.profile, 3)[:, None])


def printed_lines(ink: np.ndarray, desk: np.ndarray) -> list[Line]:
    """A straight line is printed if it is one of four or more alike, or if it has no free end."""
    lines = _horizontal_lines(ink)
    lines += [Line(True, line.columns, line.rows, line.profile) for line in _horizontal_lines(ink.T)]
    if not lines:
        return []
    ruling = [line for line in lines if sum(_are_alike(line, other) for other in lines) >= 4]
    while True:  # dropping one line can leave another with a free end
        kept = [line for line in lines if line in ruling or not _has_free_end(line, lines, desk)]
        if len(kept) == len(lines):
            return lines
        lines = kept


def erase_lines(ink: np.ndarray, lines: list[Line]) -> np.ndarray:
    """The ink without the lines. A stroke that crosses a line, or is darker than it, stays whole."""
    if not lines:
        return ink
    horizontal, vertical = np.zeros_like(ink), np.zeros_like(ink)
    for line in lines:
        line.draw_on(vertical if line.is_vertical else horizontal)
    printed = 1 - (1 - horizontal) * (1 - vertical)
    rest = ((ink - printed) / (1 - printed)).clip(0)
    rest[(printed > 0) & (rest < FAINTEST + printed / 4)] = 0
    gap = int(np.median([line.width for line in lines])) + 4
    rejoined = np.minimum(ink, ndimage.grey_closing(rest, gap | 1))
    return np.where(printed > 0, rejoined, ink)


def _horizontal_lines(ink: np.ndarray) -> list[Line]:
    height, width = ink.shape
    shortest = max(SHORTEST * min(height, width), 16)
    is_inked = ndimage.maximum_filter1d(ink, 3, axis=0) > FAINTEST / 2
    reach = int(ACROSS.max())
    padded = np.pad(ink, ((reach, reach), (0, 0)))
    found = np.zeros_like(ink)
    lines = []
    for slope, middle in _hough_peaks(ink, shortest):
        columns = np.arange(width)
        rows = np.round(middle + slope * (columns - width / 2)).astype(int)
        inside = (rows >= 0) & (rows < height)
        rows, columns = rows[inside], columns[inside]
        run = _longest_run(is_inked[rows, columns])
        rows, columns = rows[run], columns[run]
        if len(rows) < shortest or np.mean(found[rows, columns] > 0) > 0.5:
            continue
        line = Line(False, rows, columns, _profile(padded[rows + ACROSS[:, None] + reach, columns]))
        if line.profile.any() and line.width <= max(4, len(line) / 16):
            line.draw_on(found)
            lines.append(line)
    return lines


def _hough_peaks(ink: np.ndarray, shortest: float) -> list[tuple[float, int]]:
    """The slope and middle row of likely lines, best first. Each pixel votes for every line through it."""
    height, width = ink.shape
    thin = ndimage.white_tophat(ink, (max(7, width // 24), 1))
    rows, columns = np.nonzero(thin > FAINTEST / 2)
    weights = thin[rows, columns].clip(0, 2 * FAINTEST)  # so that a dark stroke does not outvote a faint line
    slopes = np.linspace(-STEEPEST, STEEPEST, 2 * int(STEEPEST * width / 2) + 1)
    votes = np.zeros((len(slopes), height + 2 * width))  # with room for middles above and below the image
    for number, slope in enumerate(slopes):
        middles = np.round(rows - slope * (columns - width / 2)).astype(int)
        votes[number] = np.bincount(middles + width, weights, votes.shape[1])
    best = votes.max(0)
    is_peak = (best == ndimage.maximum_filter1d(best, 3)) & (best > shortest * FAINTEST / 2)
    peaks = sorted(np.flatnonzero(is_peak).tolist(), key=lambda peak: -best[peak])
    return [(float(np.median(slopes[votes[:, peak] >= 0.99 * best[peak]])), peak - width) for peak in peaks]


def _longest_run(present: np.ndarray) -> slice:
    """The longest stretch of True that has no gap of more than a few pixels."""
    places = np.flatnonzero(present)
    if not len(places):
        return slice(0)
    runs = np.split(places, np.flatnonzero(np.diff(places) > 3 + len(present) // 40) + 1)
    longest = max(runs, key=len)
    return slice(longest[0], longest[-1] + 1)


def _profile(strip: np.ndarray) -> np.ndarray:
    """A line's usual ink at each distance across it, and zero beyond its own edges."""
    typical = np.median(strip, 1)
    numbers = ndimage.label(typical > FAINTEST / 2)[0]
    own = numbers[np.abs(ACROSS) <= 1].max()
    if not own:
        return np.zeros_like(typical)
    return np.where(numbers == own, np.minimum(np.quantile(strip, 0.75, 1), 1.3 * typical), 0)


def _are_equally_dark(a: Line, b: Line) -> bool:
    return 0.5 < a.profile.sum() / b.profile.sum() < 2


def _are_alike(a: Line, b: Line) -> bool:
    return a.is_vertical == b.is_vertical and _are_equally_dark(a, b) and 0.7 < len(a) / len(b) < 1.4


def _has_free_end(line: Line, lines: list[Line], desk: np.ndarray) -> bool:
    """Whether an end is neither at the page's edge nor on a line that crosses this one."""
    near_edge = 2 + len(line) / 30
    near_line = 2 + len(line) / 12  # a box may have round corners
    crossing = [other for other in lines if other.is_vertical != line.is_vertical]
    crossing = [other for other in crossing if _are_equally_dark(line, other)]
    ends = np.array([line.rows[[0, -1]], line.columns[[0, -1]]]).T
    for end, other_end in (ends, ends[::-1]):
        beyond = np.round(end + (end - other_end) * near_edge / len(line)).astype(int)
        leaves_page = (beyond < 0).any() or (beyond >= desk.shape).any() or desk[tuple(beyond)]
        if not leaves_page and all(other.distance_to(end[0], end[1]) > near_line for other in crossing):
            return True
    return False
