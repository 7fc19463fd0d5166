"""How far a log has been read, so that one that has only grown is read on from there."""

from io import BufferedIOBase

import xxhash

BLOCK_BYTES = 2 * 2**20


class Bookmark:
    """It holds a digest of all that came before it: an export that is made again may differ anywhere."""

    def __init__(self, stored: str | None) -> None:
        self._stored, self._digest = stored, xxhash.xxh3_128()
        self._size, self._line = 0, 1
        self.first_line = 1

    def __str__(self) -> str:
        return f"{self._size}/{self._line}/{self._digest.hexdigest()}"

    def seek(self, file: BufferedIOBase) -> None:
        """Go to the stored place if the file is the same up to there, and else to its start."""
        self._size, self._line, self._digest, self.first_line = 0, 1, xxhash.xxh3_128(), 1
        if not self._stored:
            return
        size, line, expected = self._stored.split("/")
        digest = xxhash.xxh3_128()
        while block := file.read(min(int(size) - file.tell(), BLOCK_BYTES)):
            digest.update(block)
        if digest.hexdigest() == expected:
            self._size, self._line, self._digest, self.first_line = int(size), int(line), digest, int(line)
        file.seek(self._size)

    def advance(self, line: int, data: memoryview, lines: int) -> None:
        """Past whole lines only, and never past one that was skipped for its length."""
        if line == self._line and data[-1] == ord("\n"):
            self._digest.update(data)
            self._size, self._line = self._size + len(data), line + lines
