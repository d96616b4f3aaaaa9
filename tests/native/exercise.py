"""Run under the sanitizers: each chunk fills an allocation, so any stray read is seen."""

import ctypes
import hashlib
import random

from review_wave import digest

libc = ctypes.CDLL(None)
libc.malloc.restype = ctypes.c_void_p
libc.free.argtypes = [ctypes.c_void_p]
chance = random.Random(0)


def check(chunks):
    places = [libc.malloc(len(chunk)) for chunk in chunks]
    views = []
    for place, chunk in zip(places, chunks, strict=True):
        ctypes.memmove(place, chunk, len(chunk))
        views.append(memoryview((ctypes.c_char * len(chunk)).from_address(place)))
    data = b"".join(chunks)
    text = data.decode(errors="ignore")
    points = len(text) if text.encode() == data else None
    assert digest.measure(*views) == (hashlib.sha256(data).hexdigest(), len(data), points)
    for place in places:
        libc.free(place)


lib = digest._native().lib
source = "".join(chance.choices("aé検🙂", k=6000)).encode()
for avx2 in {lib.rw_avx2, False}:
    lib.rw_avx2 = avx2
    for size in [*range(140), *range(4060, 4135), 8191, 8192, 8193]:
        cut = chance.randint(0, size)
        check([source[:size]])
        check([source[:cut], source[cut:size]])
        check([chance.randbytes(size)])
    print(digest.backend())
