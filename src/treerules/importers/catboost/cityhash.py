"""CityHash64, version 1.0.2 (Pike and Alakuijala, 2011), by which CatBoost knows a category."""

from collections.abc import Callable

_MASK = 2**64 - 1
_K0, _K1, _K2, _K3 = 0xC3A5C85C97CB3127, 0xB492B66FBE98F273, 0x9AE16A3B2F90404F, 0xC949D7C7509E6557
_MULTIPLIER = 0x9DDFEA08EB382D69

Words = Callable[[int], int]
"""The 64-bit word at an offset, which counts from the end if it is negative."""


def city_hash(text: bytes) -> int:
    def word(at: int) -> int:
        return int.from_bytes(text[at:][:8], "little")

    size = len(text)
    if size <= 16:
        return _short(text, word) & _MASK
    return (_medium if size <= 32 else _long if size <= 64 else _longest)(word, size) & _MASK


def _rotate(value: int, by: int) -> int:
    value &= _MASK
    return (value >> by | value << 64 - by) & _MASK


def _mix(value: int) -> int:
    value &= _MASK
    return value ^ value >> 47


def _pair(low: int, high: int) -> int:
    return _mix((high ^ _mix((low ^ high) * _MULTIPLIER)) * _MULTIPLIER) * _MULTIPLIER & _MASK


def _short(text: bytes, word: Words) -> int:
    size = len(text)
    if size > 8:
        return _pair(word(0), _rotate(word(-8) + size, size)) ^ word(-8)
    if size >= 4:
        return _pair(size + (word(0) % 2**32 << 3), word(-4))
    if size:
        return _mix((text[0] + (text[size // 2] << 8)) * _K2 ^ (size + (text[-1] << 2)) * _K3) * _K2
    return _K2


def _medium(word: Words, size: int) -> int:
    a, b, c, d = word(0) * _K1, word(8), word(-8) * _K2, word(-16) * _K0
    return _pair(_rotate(a - b, 43) + _rotate(c, 30) + d, a + _rotate(b ^ _K3, 20) - c + size)


def _long(word: Words, size: int) -> int:
    def half(a: int, first: int, second: int, z: int) -> tuple[int, int]:
        total = a + first + second
        return total + z, _rotate(a + z, 52) + _rotate(total, 31) + _rotate(a, 37) + _rotate(a + first, 7)

    v = half(word(0) + (size + word(-16)) * _K0, word(8), word(16), word(24))
    w = half(word(16) + word(-32), word(-24), word(-16), word(-8))
    return _mix(_mix((v[0] + w[1]) * _K2 + (w[0] + v[1]) * _K0) * _K0 + v[1]) * _K2


def _longest(word: Words, size: int) -> int:
    def block(at: int, a: int, b: int) -> tuple[int, int]:
        a += word(at)
        total = a + word(at + 8) + word(at + 16)
        return total + word(at + 24), _rotate(b + a + word(at + 24), 21) + _rotate(total, 44) + a

    y = word(-16) ^ _K1
    v, w = block(size - 64, size, y), block(size - 32, size * _K1, _K0)
    z = (word(-56) ^ _K0) + _mix(v[1]) * _K1
    x, y = _rotate(z + word(0), 39) * _K1, _rotate(y, 33) * _K1
    for at in range(0, size - 64, 64):
        x = (_rotate(x + y + v[0] + word(at + 16), 37) * _K1 ^ w[1]) & _MASK
        y = (_rotate(y + v[1] + word(at + 48), 42) * _K1 ^ v[0]) & _MASK
        z = _rotate(z ^ w[0], 33)
        v, w = block(at, v[1] * _K1 & _MASK, x + w[0] & _MASK), block(at + 32, z + w[1] & _MASK, y)
        x, z = z, x
    return _pair(_pair(v[0], w[0]) + _mix(y) * _K1 + z, _pair(v[1], w[1]) + x)
