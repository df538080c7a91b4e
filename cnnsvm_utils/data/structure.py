"""Work out which folders are classes and which are splits, from the way that they are arranged.

Splits show as the same names repeated in several folders: train/{cat,dog} beside test/{cat,dog}, or
cat/{train,test} beside dog/{train,test}. Sizes and a few English words then say which level is which.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from .listing import files_in, folders_in, name_of, shown

PART_WORDS = {
    "train": "train",
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "validation": "validation",
    "test": "test",
    "testing": "test",
}
MOST_PARTS = 3
CERTAIN = 3  # the highest value of _evidence_of_splits
LARGER = 1.5  # a training split has at least so many times the files of another split, if its name is no help

type Counts = dict[str, dict[str, int]]  # the number of files by one level's name, then by the other's


@dataclass
class Structure:
    """The files of each class in each part, what is in no class, and the guesses to tell the user about."""

    parts: dict[str, dict[str, list[Path]]] = field(default_factory=dict)
    left_out: dict[Path, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    spellings: dict[str, str] = field(default_factory=dict)  # the first name that was met for each class_key

    def add(self, part: str, folder: Path, files: list[Path]) -> None:
        """Put files in the class that `folder` names."""
        spelling = name_of(folder)
        name = self.spellings.setdefault(class_key(spelling), spelling.strip())
        note = f"Took {spelling!r} and {name!r} for one class."
        if spelling.strip() != name and note not in self.notes:
            self.notes.append(note)
        self.parts.setdefault(part, {}).setdefault(name, []).extend(files)

    def add_classes(self, part: str, folders: list[Path]) -> None:
        for folder in folders:
            self.add(part, folder, files_in(folder))


def class_key(name: str) -> str:
    """Equal for "Bag" and "bag ". A last letter that stands alone keeps its case: "A" and "a" differ."""
    name = " ".join(name.split())
    if name[-2:-1].isalpha():
        return name.casefold()
    return name[:-1].casefold() + name[-1:]


def find_structure(root: Path) -> Structure:
    """Raises, with the cause, unless there are two classes or more and every part has all of them."""
    found = Structure()
    folders = _without_second_copies(folders_in(_unwrapped(root)), found)
    inside = {folder: folders_in(_unwrapped(folder)) for folder in folders}
    for arrangement in (_splits_beside_classes, _repeated_names, _unlabelled_test):
        arrangement(inside, found)
        if found.parts:
            break
    else:
        _classes_only(inside, found)
    _check_classes(shown(root), found)

    placed = {path for classes in found.parts.values() for files in classes.values() for path in files}
    for folder in found.left_out:
        placed.update(files_in(folder))
    for path in files_in(root):
        if path not in placed:
            found.left_out[path] = "not in a class's folder"
    return found


def _key(folder: Path) -> str:
    return class_key(name_of(folder))


def _keys(folders: list[Path]) -> set[str]:
    return {_key(folder) for folder in folders}


def _named_part(name: str) -> str | None:
    """The part that one of the name's words stands for, as in "seg_train" or "TestSet"."""
    for word in re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name):
        if part := PART_WORDS.get(word.lower().removesuffix("set")):
            return part
    return None


def _named_parts(names: Iterable[str]) -> set[str]:
    return {part for name in names if (part := _named_part(name))}


def _unwrapped(folder: Path) -> Path:
    """Go down through folders that only wrap another, as unzipping often leaves them."""
    inner = folders_in(folder)
    if len(inner) == 1 and folders_in(inner[0]):
        return _unwrapped(inner[0])
    return folder


def _holders(inside: dict[Path, list[Path]]) -> list[Path]:
    """The folders whose subfolders are named after the folders beside them, as test/cat is after cat."""
    names = _keys(list(inside))
    holders = [folder for folder in inside if _keys(inside[folder]) & (names - {_key(folder)})]
    others = names - _keys(holders)
    return [folder for folder in holders if len(_keys(inside[folder]) & others) >= 2]


def _digests(folders: list[Path]) -> set[bytes]:
    files = [path for folder in folders for path in files_in(folder) if path.is_file()]
    return {hashlib.sha256(path.read_bytes()).digest() for path in files}


def _without_second_copies(folders: list[Path], found: Structure) -> list[Path]:
    """Leave out a folder that only repeats the folders beside it, as photos/photos does."""
    holders = _holders({folder: folders_in(_unwrapped(folder)) for folder in folders})
    for holder in holders:
        if _named_part(holder.name):
            continue
        files = _digests([holder])
        new = files - _digests([folder for folder in folders if folder not in holders])
        if not new:
            found.left_out[holder] = "a second copy of the folders beside it"
        elif len(new) < len(files) / 2:
            raise ValueError(
                f"{shown(holder)} is mostly a second copy of the folders beside it. Keep only one of the two."
            )
    return [folder for folder in folders if folder not in found.left_out]


def _splits_beside_classes(inside: dict[Path, list[Path]], found: Structure) -> None:
    """cat, dog and test/{cat,dog}."""
    holders = _holders(inside)
    if not holders:
        return
    classes = [folder for folder in inside if folder not in holders]
    for holder in holders:
        part = _named_part(holder.name)
        is_smaller = len(files_in(holder)) <= sum(len(files_in(folder)) for folder in classes)
        holds_splits = len(_named_parts(folder.name for folder in inside[holder])) > 1
        if part == "train" or (part is None and (holds_splits or len(holders) > 1 or not is_smaller)):
            raise ValueError(
                f"{shown(holder)} repeats the names of the folders beside it. If it holds test images, "
                "name it test. If not, move it elsewhere."
            )
    found.add_classes("train", classes)
    for holder in holders:
        found.add_classes(_named_part(holder.name) or "test", inside[holder])
        if not _named_part(holder.name):
            found.notes.append(f"Took {name_of(holder)!r} for the test split.")


def _repeated_names(inside: dict[Path, list[Path]], found: Structure) -> None:
    """train/{cat,dog} beside test/{cat,dog}, or cat/{train,test} beside dog/{train,test}."""
    outer, inner = _count_repeated(inside)
    if not outer:
        return
    few_folders = len(outer) <= MOST_PARTS and len(inside) <= len(outer) + 1
    for_outer, for_inner = _evidence_of_splits(outer), _evidence_of_splits(inner)
    if for_outer < CERTAIN and len(outer) < len(inside):  # weak evidence is no reason to leave a folder out
        for_outer = 0
    if for_inner < CERTAIN and len(outer) < len(inside):
        for_inner = 0

    if for_outer > for_inner or for_outer == CERTAIN:
        _add_splits_of_classes(inside, _assign_parts(outer, found), found)
    elif for_inner > for_outer:
        _add_classes_of_splits(inside, _assign_parts(inner, found), found)
    elif few_folders and len(inner) >= 2:
        first, second = list(outer)[:2]
        raise ValueError(
            f"Cannot tell the classes from the splits in {shown(next(iter(inside)).parent)}: {first!r} and "
            f"{second!r} both hold {_listed(list(inner))}. Name the splits train and test. If there are no "
            "splits, put the images directly in one folder for each class."
        )


def _count_repeated(inside: dict[Path, list[Path]]) -> tuple[Counts, Counts]:
    """The files in subfolders whose name is repeated, by the outer name first and by the inner name first."""
    uses = Counter(key for subfolders in inside.values() for key in _keys(subfolders))
    outer: Counts = {}
    inner: Counts = {}
    for folder, subfolders in inside.items():
        named_parts = _named_parts(subfolder.name for subfolder in subfolders)
        for subfolder in subfolders:
            if uses[_key(subfolder)] > 1 or (len(named_parts) > 1 and _named_part(subfolder.name)):
                count = len(files_in(subfolder))
                outer.setdefault(name_of(folder), {})[_key(subfolder)] = count
                inner.setdefault(_key(subfolder), {})[name_of(folder)] = count
    return outer, inner


def _evidence_of_splits(level: Counts) -> int:
    """Two names such as train and test make it certain. Otherwise one name adds 1, and so do the sizes."""
    named_parts = _named_parts(level)
    if len(named_parts) > 1:
        return CERTAIN
    if len(level) > MOST_PARTS:
        return 0
    if len(level) == 1:
        return len(named_parts - {"train"})
    return len(named_parts) + int(_has_a_large_split(level))


def _by_size(level: Counts) -> list[str]:
    return sorted(level, key=lambda name: sum(level[name].values()), reverse=True)


def _has_a_large_split(level: Counts) -> bool:
    """Whether one folder is much the largest, and the largest in every class."""
    largest, second = (level[name] for name in _by_size(level)[:2])
    in_every_class = len(largest) > 1 and all(largest.get(name, 0) > second[name] for name in second)
    return in_every_class and sum(largest.values()) >= LARGER * sum(second.values())


def _assign_parts(level: Counts, found: Structure) -> dict[str, str]:
    """The part of each name. Those that name none take the parts that are left, largest first."""
    parts = {name: part for name in level if (part := _named_part(name))}
    free = [part for part in ("train", "test", "validation") if part not in parts.values()]
    unnamed = [name for name in _by_size(level) if name not in parts]
    if len(unnamed) > len(free):
        raise ValueError(
            f"There are more splits than train, val and test: {_listed(list(level))}. "
            f"Move {unnamed[-1]!r} elsewhere."
        )
    for name, part in zip(unnamed, free):
        parts[name] = part
        found.notes.append(f"Took {name!r} for the {part} split.")
    return parts


def _add_splits_of_classes(inside: dict[Path, list[Path]], parts: dict[str, str], found: Structure) -> None:
    for folder in sorted(inside, key=lambda folder: parts.get(name_of(folder)) != "train"):
        if name_of(folder) in parts:
            found.add_classes(parts[name_of(folder)], inside[folder])
        elif (part := _named_part(folder.name)) and len(inside[folder]) > 1:
            found.add_classes(part, inside[folder])  # its classes differ, which _check_classes reports
        else:
            found.left_out[folder] = "it has no folders for the classes"


def _add_classes_of_splits(inside: dict[Path, list[Path]], parts: dict[str, str], found: Structure) -> None:
    for folder, subfolders in inside.items():
        held_out: set[Path] = set()
        for subfolder in subfolders:
            part = parts.get(_key(subfolder), "train")
            if part != "train":
                held_out.update(files_in(subfolder))
                found.add(part, folder, files_in(subfolder))
        found.add("train", folder, [path for path in files_in(folder) if path not in held_out])


def _unlabelled_test(inside: dict[Path, list[Path]], found: Structure) -> None:
    """train/{cat,dog} beside a test folder that has no classes."""
    parts = {name_of(folder): _named_part(folder.name) for folder in inside}
    training = [folder for folder in inside if parts[name_of(folder)] == "train"]
    if len(training) != 1 or len(inside) > MOST_PARTS + 1:
        return
    train = training[0]
    if {"test", "validation"} & set(parts.values()) and (inside[train] or all(parts.values())):
        _add_splits_of_classes(inside, {name_of(train): "train"}, found)
        found.parts.setdefault("train", {})
    elif len(inside[train]) > 1 and sum(len(subfolders) > 1 for subfolders in inside.values()) == 1:
        other = next((folder for folder in inside if folder != train), None)
        if other is not None:
            raise ValueError(
                f"Cannot tell whether {shown(train)} is a split or a class. If it is a split, give its path "
                f"alone. If it is a class like {name_of(other)!r}, put its images directly in it."
            )


def _classes_only(inside: dict[Path, list[Path]], found: Structure) -> None:
    for folder, subfolders in inside.items():
        if len(inside) > 2 and folder.name.lower() in ("test", "testing"):
            found.left_out[folder] = "it has no folders for the classes"
            continue
        found.add("train", folder, files_in(folder))
        if len(subfolders) > 1 and len(inside) <= MOST_PARTS and not all(inside.values()):
            found.notes.append(f"Took {name_of(folder)!r}, with the folders in it, for one class.")


def _check_classes(root: Path, found: Structure) -> None:
    if found.parts and "train" not in found.parts:
        raise ValueError(f"{root} has no train folder beside its {next(iter(found.parts))} folder. Add one.")
    names = sorted(found.spellings.values())
    if len(names) < 2:
        what = f"only one class, {names[0]!r}" if names else "no class folders"
        raise ValueError(f"{root} has {what}. It needs at least two, as in {root / 'cat' / '1.jpg'}.")
    for part, classes in found.parts.items():
        if missing := [name for name in names if name not in classes]:
            raise ValueError(
                f"The {part} folder of {root} has no class {_listed(missing)}. Each needs every class."
            )


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - 4:,} more" if len(names) > 4 else ""
    return ", ".join(repr(name) for name in names[:4]) + more
