"""Text files as one table. What their words mean is settled over all of them."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa

from perpend.blocks.base import Chunk, Outcome, Wanted
from perpend.blocks.local import Files, Part, in_waves, lacking, numbered
from perpend.blocks.text import Block, TextFile, cut, is_packed, unit_error
from perpend.errors import InputError
from perpend.formats import numbers
from perpend.formats.columns import ColumnType
from perpend.formats.evidence import spelled_gaps
from perpend.formats.grid import matching
from perpend.formats.header import NAMING
from perpend.formats.options import ReadOptions
from perpend.formats.twins import twin_notes, usual_spellings

# A column with more spellings than this holds names, among which only gaps are looked for.
_MOST_LEVELS = 1000
_BLOCKS_IN_PART = 16
_MOST_NOTES = 16

Words = Mapping[Hashable, ColumnType]


def _opened(path: Path, options: ReadOptions, *, alone: bool) -> TextFile | None:
    """Among several files, one without rows is passed over: writers of parts leave such files."""
    try:
        return TextFile.open(path, options)
    except InputError:
        if alone or len(next(cut(path)).data.strip().splitlines()) > 1:
            raise
        return None


def _chunk(file: TextFile, block: Block, wanted: Wanted, words: Words) -> Chunk | None:
    wanted = list(file.types if wanted is None else wanted)
    if absent := [name for name in wanted if name not in file.types]:
        raise lacking(Path(file.name), absent[0])
    grid, rows, notes = file.split(block)
    if not len(rows):
        return None
    frame = file.convert(grid, rows, wanted, words)
    return Chunk(frame, frame.index, f"{file.name}, line", grid.lines[rows], tuple(notes))


@dataclass(frozen=True)
class _Blocks:
    """So many blocks of a file, from the one that `start` places; or with no `count`, all."""

    file: TextFile
    start: Block
    count: int | None
    words: Words
    first: int

    def __call__(self, wanted: Wanted, start: int) -> Iterator[Chunk]:
        blocks = islice(cut(self.file.path, self.start.offset, self.start.line), self.count)
        chunks = (_chunk(self.file, block, wanted, self.words) for block in blocks)
        return _numbered(chunks, start, self.first)


def _numbered(chunks: Iterator[Chunk | None], start: int, first: int) -> Iterator[Chunk]:
    for chunk in filter(None, chunks):
        yield replace(chunk, index=numbered(start, len(chunk.index), first))
        start += len(chunk.index)


class TextFiles(Files):
    """Each file has its own header, and is read as its first block shows."""

    def __init__(self, paths: Sequence[Path], first: int, options: ReadOptions) -> None:
        super().__init__(paths, first)
        opened = (_opened(path, options, alone=len(paths) == 1) for path in paths)
        self._files, self._options = list(filter(None, opened)), options
        notes = dict.fromkeys(note for file in self._files for note in file.notes)
        self.notes = tuple(notes)[:_MOST_NOTES]
        self.columns = list(dict.fromkeys(name for file in self._files for name in file.types))
        self._words: dict[Hashable, ColumnType] = {}
        self._settled: set[Hashable] = set()
        self._files = self._with_shared_text()

    def chunks(self, wanted: Wanted) -> Iterator[Chunk]:
        self._settle(wanted or ())
        chunks = self._each_block(lambda file, block: _chunk(file, block, wanted, self._words))
        return _numbered(chunks, self.first, self.first)

    def first_frames(self, rows: int) -> Iterator[pd.DataFrame]:
        blocks = ((file, block) for file in self._files for block in cut(file.path))
        chunks = (_chunk(file, block, None, self._words) for file, block in blocks)
        return (chunk.frame for chunk in _numbered(chunks, self.first, self.first))

    def parts(self) -> list[Part]:
        """A packed file is one part, because it can be read only from its start."""
        self._settle(self.columns)
        parts: list[Part] = []
        for file in self._files:
            packed = is_packed(file.path)
            for block in islice(cut(file.path), 0, 1 if packed else None, _BLOCKS_IN_PART):
                count = None if packed else _BLOCKS_IN_PART
                parts.append(
                    _Blocks(file, replace(block, data=b""), count, self._words, self.first)
                )
        return parts

    def _each_block(self, work: Callable[[TextFile, Block], Outcome]) -> Iterator[Outcome]:
        blocks = ((file, block) for file in self._files for block in cut(file.path))
        return in_waves(lambda pair: work(*pair), blocks)

    def _with_shared_text(self) -> list[TextFile]:
        """Return the files. A column that is text in one is so in all: 2.0 must not become 2."""
        text = set(filter(self._is_text, self.columns))
        return [file.as_text(text) for file in self._files]

    def _settle(self, wanted: Sequence[Hashable]) -> None:
        """Make the files agree on the columns that are about to be read."""
        names = [name for name in wanted if name not in self._settled]
        self._files = [file.looked_ahead(names) for file in self._files]
        self._files = self._with_shared_text()
        for name in names:
            units = [(f.types[name].unit, f) for f in self._files if f.kind(name)]
            for unit, file in units:
                if unit != units[0][0]:
                    raise unit_error(name, units[0][0], unit, f"in {file.name}")
        self._settle_words(list(filter(self._is_text, names)))
        self._settled.update(names)

    def _settle_words(self, names: list[Hashable]) -> None:
        """Find, in one pass over all the files, the gaps and variant spellings of text columns."""
        if not names:
            return
        counts: dict[Hashable, Counter[str]] = {name: Counter() for name in names}
        many = set()
        for found in self._each_block(lambda file, block: _spellings(file, block, names)):
            for name, (tally, whole) in found.items():
                counts[name].update(tally)
                if not whole or len(counts[name]) > _MOST_LEVELS:
                    many.add(name)
                    counts[name] = Counter(self._gaplike(counts[name]))
        typed = {name.strip().casefold() for name in self._options.text}
        for name, tally in counts.items():
            insisted = str(name).casefold() in typed
            gaps = {*self._options.gap, *(() if insisted else self._gaps_among(tally))}
            words = {word: count for word, count in tally.items() if word not in gaps}
            apart = insisted or name in many or NAMING.fullmatch(str(name))
            usual = () if apart else usual_spellings(words)
            self._words[name] = ColumnType("text", tuple(gaps & set(tally)), levels=usual)
            self.notes += () if apart else tuple(twin_notes({str(name): (words, usual)}))

    def _is_text(self, name: Hashable) -> bool:
        return any(file.kind(name) == "text" for file in self._files)

    def _gaplike(self, words: Mapping[str, int]) -> tuple[str, ...]:
        return spelled_gaps(pa.array(list(words), pa.string()), self._options)

    def _gaps_among(self, words: Mapping[str, int]) -> Iterator[str]:
        """Among words, NA is a gap only if numbers somewhere use it so."""
        known = {gap for file in self._files for each in file.types.values() for gap in each.gaps}
        for word in self._gaplike(words):
            failed = matching(pa.array([word]), numbers.SHEET_ERROR)[0]
            if failed or word in known or any(self._each_block(partial(_among_numbers, word))):
                yield word


def _spellings(
    file: TextFile, block: Block, names: list[Hashable]
) -> dict[Hashable, tuple[dict[str, int], bool]]:
    """Count the words of each column, and tell whether those are all or only the possible gaps."""
    grid, rows, _ = file.split(block)
    found = {}
    for name in (name for name in names if name in file.types and len(rows)):
        words, counts = file.cells(grid, rows, name).drop_null().value_counts().flatten()
        if not (whole := len(words) <= _MOST_LEVELS):
            gaplike = numbers.gaps(words, file.options.gap)
            words, counts = words.filter(gaplike), counts.filter(gaplike)
        found[name] = dict(zip(words.to_pylist(), counts.to_pylist(), strict=True)), whole
    return found


def _among_numbers(word: str, file: TextFile, block: Block) -> bool:
    """Tell whether a block has `word` in a column that is not text."""
    if word.isascii() and word.encode() not in block.data:
        return False
    grid, rows, _ = file.split(block)
    names = [name for name, each in file.types.items() if each.kind != "text" and len(rows)]
    return any(numbers.among(file.cells(grid, rows, name), [word]).any() for name in names)
