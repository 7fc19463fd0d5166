"""What the masker misses and damages, and how fast it is.

    python -m benchmarks.masking cases.jsonl

Each line is {"right": "mask" or "keep", "text": ..., "secret": the part of the text that must go}.
"""

import json
import sys
import time
from pathlib import Path

from rag_quality.ingest.privacy.masking import Masker

SURVIVING_PIECE = 6  # characters of a secret, in a row
# Each is repeated, to show that time grows no faster than the text.
WORST_CASES = [
    *("token=", "password: ", 'password="', "password='", "password is ", "Cookie: a=", "Authorization: ", "Bearer "),
    *("-----BEGIN PRIVATE KEY-----", "eyJ", "sk-", "://a:", "mysql ", "a@", "a@a.", "a@b.co ", "pw", "pw:[", "pw "),
    *("1 ", "1", "1.", "1-", "01 ", "+1", "(1", "DE89 ", "010-1234-5678 ", "tel 1234567 ", "A1", "abcd:"),
    *("a", "A", " ", "\\", '\\"', "\\n", "\\uac00", ":", '"', "가"),
]


def is_missed(case, masked):
    """A vendor's prefix or an address's domain is no secret, so only the second half is searched for pieces."""
    secret = case.get("secret") or case["text"]
    if masked == case["text"] or secret in masked:
        return True
    tail, rest = secret[len(secret) // 2 :], case["text"].replace(secret, " ")
    pieces = (tail[start : start + SURVIVING_PIECE] for start in range(len(tail) - SURVIVING_PIECE + 1))
    return bool(case.get("secret")) and any(piece in masked and piece not in rest for piece in pieces)


def cpu_seconds(masker, texts):
    started = time.process_time()
    for text in texts:
        masker.mask(text)
    return max(time.process_time() - started, 1e-6)


def main(path):
    masker = Masker("benchmark")
    cases = [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line.strip()]
    results = [(case, masker.mask(case["text"])["text"]) for case in cases]
    missed = [is_missed(case, masked) for case, masked in results if case["right"] == "mask"]
    damaged = [masked != case["text"] for case, masked in results if case["right"] == "keep"]
    print(f"missed {sum(missed)} of {len(missed)}, damaged {sum(damaged)} of {len(damaged)}")

    texts = [case["text"] for case in cases] * 5
    seconds = cpu_seconds(masker, texts)
    print(f"{len(''.join(texts).encode()) / seconds / 1e6:.2f} MB/s of CPU, {seconds / len(texts) * 1e6:.0f} µs a text")

    print("CPU seconds for 50,000 and for 200,000 characters of:")
    for piece in WORST_CASES:
        short, long = (cpu_seconds(masker, [piece * (length // len(piece))]) for length in (50_000, 200_000))
        print(f"  {piece!r:32} {short:6.3f} {long:6.3f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
